"""The Replay sheet lays out a past update as the Step sheet does, from values of its own."""

from dataclasses import replace

from xlnn.book.block import Block
from xlnn.project.cells import Cells
from xlnn.project.names import ANCHOR, BY_NEURON, OWN
from xlnn.project.types import ParsedWorkbook, RenderContext
from xlnn.sheets.page import Page
from xlnn.sheets.step.engine_values import ShownUpdate, engine_values
from xlnn.sheets.step.source import Source
from xlnn.sheets.step.spec import StepSpec, make_spec

KEY = "replay"
EDITION = 3


def layout(context: RenderContext) -> object | None:
    """Return all that the drawing depends on, or None with no update to show or erase."""
    if context.replayed:
        return _spec(context)
    is_stale = context.parsed.has_lost_rows and Cells(context.book).intact(ANCHOR + KEY)
    return "erased" if is_stale else None


def _spec(context: RenderContext) -> StepSpec | None:
    assert context.replayed
    sources = {name: Source((f"{OWN}ReplayKept{name}",)) for name in _record(context, places=1)}
    batch = len(context.replayed[1].rows)
    return make_spec("Replay", _as_it_was(context), context.training.scaling, batch, sources)


def draw(page: Page, context: RenderContext) -> None:
    """Draw the sheet."""
    from xlnn.sheets.step.drawing import draw_update

    if context.replayed:
        draw_update(page, *_spec_and_values(context))
    else:
        page.widths(1, 110)
        page.header(page.words("title"), page.words("gone"))
        page.finish()


def values(context: RenderContext) -> dict[str, Block]:
    """Return the engine's values by their names."""
    if not context.replayed:
        return {}
    spec, blocks = _spec_and_values(context)
    return {spec.value_name(key): block for key, block in blocks.items()}


def _spec_and_values(context: RenderContext) -> tuple[StepSpec, dict[str, Block]]:
    spec = _spec(context)
    assert spec and context.replayed
    shown = [ShownUpdate(context.replayed[1].start, context.replayed[1].rows)]
    blocks = engine_values(spec, context, _as_it_was(context), shown)
    return spec, blocks | _record(context, spec.places)


def _as_it_was(context: RenderContext) -> ParsedWorkbook:
    assert context.replayed
    checkpoint = context.replayed[0]
    return replace(context.parsed, layers=checkpoint.layers, settings=checkpoint.settings)


def _record(context: RenderContext, places: int) -> dict[str, Block]:
    """Return what the record's names held after that update, for the batch's first rows."""
    assert context.replayed
    checkpoint, update = context.replayed
    record = {"Loss": Block.of_numbers(update.loss)}
    for n, layer in enumerate(checkpoint.layers):
        blocks = {kind: getattr(update, kind.lower())[n][:, :places] for kind in BY_NEURON}
        blocks["Before"] = update.start.weights[n][:, : layer.columns]
        blocks["Change"] = update.change[n][:, : layer.columns]
        record |= {f"{kind}_{n + 1}": Block.of_numbers(blocks[kind]) for kind in blocks}
    return record
