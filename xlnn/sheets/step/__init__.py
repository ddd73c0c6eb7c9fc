"""The Step sheet works out the last update, or the next one, in live formulas.

Every run needs `spec` and `engine_values`. The other modules are loaded only to draw.
"""

from dataclasses import replace

from xlnn.book.block import Block
from xlnn.nn.trainer import next_rows
from xlnn.project.cells import Cells
from xlnn.project.names import ANCHOR, holds_weights
from xlnn.project.types import RenderContext
from xlnn.sheets.page import Page
from xlnn.sheets.step.engine_values import ShownUpdate, engine_values
from xlnn.sheets.step.source import user_sources
from xlnn.sheets.step.spec import StepSpec, is_laid_out_whole, make_spec

KEY = "step"
EDITION = 4


def layout(context: RenderContext) -> StepSpec | None:
    """Return all that the drawing depends on, or None if there is no update to show."""
    parsed, last = context.parsed, _last(context)
    rows = len(parsed.data.rows())
    if parsed.data.targets is None or not rows or is_deferred(context):
        return None
    batch = max(parsed.settings.rows_per_batch(rows), len(last.rows) if last else 1)
    spec = make_spec("Step", parsed, context.training.scaling, batch, user_sources(context))
    weights = (region for name, region in parsed.places.items() if holds_weights(name))
    has_text = (region.read(context.book).others for region in weights)
    if spec and parsed.run_length and spec.direction != "engine":
        from xlnn.sheets.run.spec import RunSpec, run_spec

        run = run_spec(context)
        spec = replace(spec, follows_run=isinstance(run, RunSpec) and run.feeds_step)
    return spec and replace(spec, text_weights=spec.whole and any(has_text))


def is_deferred(context: RenderContext) -> bool:
    """Tell whether the sheet waits for the first update, as it does for a large fitted network.

    Few such networks are trained further, and the sheet would double the time to write the book.
    """
    training = context.training
    if not training.fitted or training.state.updates or context.action == "new":
        return False
    return not (is_laid_out_whole(context.parsed) or Cells(context.book).intact(ANCHOR + KEY))


def draw(page: Page, context: RenderContext) -> None:
    """Draw the sheet."""
    from xlnn.sheets.step.drawing import draw_update

    draw_update(page, *_spec_and_values(context), shown="last" if _last(context) else "next")


def values(context: RenderContext) -> dict[str, Block]:
    """Return the engine's values by their names."""
    (spec, by_key), last = _spec_and_values(context), _last(context)
    blocks = {spec.value_name(key): block for key, block in by_key.items()}
    # Only where there was a last update before this run is the drop-down the user's own choice.
    if not (last and Cells(context.book).value(spec.value_name("Made"))):
        blocks[spec.pick_name("Update")] = Block.of([["last" if last else "next"]])
    return blocks


def _spec_and_values(context: RenderContext) -> tuple[StepSpec, dict[str, Block]]:
    parsed, state, spec = context.parsed, context.training.state, layout(context)
    assert spec
    rows, last = parsed.data.rows(), _last(context)
    coming = ShownUpdate(state, rows[next_rows(parsed.settings, state, len(rows))])
    blocks = engine_values(spec, context, parsed, [last or coming, coming])
    return spec, blocks | {"Made": Block.of([[last is not None]])}


def _last(context: RenderContext) -> ShownUpdate | None:
    """Return the last update, unless rows that it used have since been deleted."""
    last, rows = context.training.last, len(context.parsed.data.inputs)
    return ShownUpdate(last.start, last.rows) if last and last.rows.max() < rows else None
