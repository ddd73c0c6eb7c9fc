"""The sheet is, from top to bottom: what is shown, the six parts, the checks and the workings."""

from collections.abc import Callable, Iterator

from xlnn.book.block import Block
from xlnn.sheets import theme
from xlnn.sheets.blocks import BlockRow, Grid, Heading, Prose, Subheading, single
from xlnn.sheets.layout import SheetBlock, text_formula
from xlnn.sheets.page import FIRST_ROW, Page
from xlnn.sheets.step import changes, checks, formatting, live, lookups, passes, tables
from xlnn.sheets.step.source import TABLES
from xlnn.sheets.step.spec import EXTRAS, StepSpec
from xlnn.sheets.step.step_layout import WORD, StepLayout

_PARTS = (passes.forward, passes.loss, passes.backward, changes.delta_rule, changes.new_weights)
# Retyping one of these changes which rows or blocks there are, and that takes the engine.
_LAID_OUT = ("BatchSize", "Scaling", "Shuffle", "Seed", "Method")


def draw_update(page: Page, spec: StepSpec, values: dict[str, Block], shown: str = "last") -> None:
    """Draw the sheet, with room for the engine's values."""
    layout = StepLayout(page, spec)
    page.header(page.words("title"), page.words("note"))
    page.keep_for_buttons(spec.sheet.lower())
    layout.add(*_header(layout, shown))
    for part in (*_PARTS, checks.checks):
        layout.add(*part(layout))
    printed = layout.last_read_row = layout.row - 1
    layout.add(*_workings(layout), *_engine_values(layout, values))
    layout.add(Heading(layout.words("cases"), theme.GREY))  # over what is set aside
    layout.finish(frozen_rows=FIRST_ROW + 1)
    formatting.show_extremes(layout)
    formatting.set_up_printing(layout, printed)


def _header(layout: StepLayout, shown: str) -> Iterator[SheetBlock]:
    spec, at, caption = layout.spec, layout.at, layout.caption

    def what_is_shown() -> str:
        cells = {"update": at("Number"), "row": at("TableRow")}
        batch = f"&{caption('shown_batch', place=at('Place'), count=at('Count'))}" * spec.batched
        last = caption("shown_last", **cells) + batch + f"&{caption('shown_hint')}" * spec.live
        coming = layout.unless_run(caption("shown_run", **cells), caption("shown_next", **cells))
        return f'"  "&{layout.either(last, coming + batch)}'

    def headline() -> str:
        text = checks.summary(layout)
        for name in _needing_a_run(spec):
            if name in spec.sources and not (name == "Momentum" and "Optimizer" in spec.extras_on):
                notice = text_formula(layout.words("needs_a_run", name=name))
                text = f"IF({at(name)}<>{at(f'Engine{name}')},{notice},{text})"
        return text

    label, left = theme.LABEL._replace(align="right", wrap=True, size=9), 1
    pickers = [("Update", shown, ("last", "next"))] * spec.live
    for key, default, choices in pickers + [("Row", 1, range(1, spec.places + 1))] * spec.batched:
        layout.page.put(FIRST_ROW, left, layout.words(f"pick_{key.lower()}"), label)
        layout.picker(key, "", default, choices).put(layout, FIRST_ROW, left + 1)
        left += 2
    yield Prose(what_is_shown, theme.Style(wrap=True, align="left"), lines=2, left=left)
    yield from (*checks.verdict(layout, "Check", headline), layout.prose("indices", theme.NOTE))
    if not spec.whole:
        yield layout.prose("large", theme.NOTE)


def _needing_a_run(spec: StepSpec) -> list[str]:
    names = [*_LAID_OUT, *(name for name in EXTRAS if name not in spec.extras)]
    return names + ["DifferenceStep"] * (spec.direction == "engine")


def _workings(layout: StepLayout) -> Iterator[SheetBlock]:
    spec, words, at = layout.spec, layout.words, layout.at

    def place() -> str:
        return layout.picked("Row", 1, f"MIN({at('Count')},{spec.places})") if spec.batched else "1"

    choices: dict[str, Callable[[], str]] = {}
    if spec.follows_run:
        choices["IsRun"] = lambda: "IFERROR(xlnn_RunUpdate>0,FALSE)"
    if spec.live:
        choices["IsLast"] = lambda: layout.unless_run(
            "FALSE", f'AND({at("EngineMade")},TRIM({at("PickedUpdate")})="last")'
        )
    choices |= {
        "Number": lambda: lookups.of_update(layout, 0),
        "Count": lambda: lookups.of_update(layout, 1),
        "Place": place,
        "Slot": lambda: lookups.slot(layout, at("Place")),
        "TableRow": lambda: lookups.row_number(layout, at("Slot")),
        "IsPlain": lambda: changes.is_plain(layout),
        **checks.picked_weight(layout),
    }
    yield from (Heading(words("workings"), theme.GREY), Subheading(words("choices")))
    yield BlockRow([""], *(single(key, words(key), choices[key], WORD) for key in choices))
    yield BlockRow([""], *(lookups.setting(layout, name) for name in _needing_a_run(spec)))
    yield from live.workings(layout)
    if spec.all_rows:
        yield from tables.batch(layout)
    if spec.direction == "differences":
        yield from tables.finite_differences(layout)
    yield from (*tables.gradient_check(layout), *checks.record(layout))
    if off := [name for name in spec.extras if name not in spec.extras_on]:
        yield from (Heading(words("terms_off"), theme.GREY), layout.prose("terms_off_words"))
        yield from (block for name in off for block in changes.extra(layout, name))


def _engine_values(layout: StepLayout, values: dict[str, Block]) -> Iterator[SheetBlock]:
    spec, words = layout.spec, layout.words
    grids = layout.engine_grids(
        values,
        Updates=[words("Number"), words("Count"), "Adam: t"],
        Rows=[words("TableRow"), *(table for table in TABLES if table in values)],
    )
    yield from (Heading(words("engine_values"), theme.GREY), layout.prose("engine_values_words"))
    yield BlockRow([""], *(grid for grid in grids if grid.rows * grid.columns == 1))
    yield BlockRow([""], *(item for g in grids if g.rows * g.columns > 1 for item in (g, "")))
    widest = max(max(spec.width(k), spec.neurons(k)) for k in spec.numbers)
    count = max(widest, spec.places + 1, spec.last + 1)
    yield BlockRow([""], Grid("Numbers", words("numbers"), 1, count, lambda _, n: n, WORD))
