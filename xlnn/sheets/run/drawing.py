"""The sheet is, from top to bottom: the verdict, the updates, the picked one, and the workings."""

from collections.abc import Callable, Iterator
from functools import partial

from xlnn.book.block import Block
from xlnn.equations import Loss, output_error
from xlnn.equations.terms import Term
from xlnn.nn.losses import TERMS
from xlnn.sheets import theme
from xlnn.sheets.blocks import BlockRow, Grid, Heading, Prose, Subheading, numbered, single
from xlnn.sheets.layout import Layout, SheetBlock
from xlnn.sheets.page import Page
from xlnn.sheets.run import checks, controls, losses, rows
from xlnn.sheets.run.spec import Obstacle, RunSpec
from xlnn.sheets.run.table import WORKING, FilledTable
from xlnn.sheets.run.training import training_table, weight_column
from xlnn.sheets.step import live, lookups
from xlnn.sheets.step.formatting import colour_verdict
from xlnn.sheets.step.step_layout import WORD, StepLayout

_VERDICT = theme.Style(bold=True, fill=theme.PALE, wrap=True)
_PRINTED_LINES = 40
_LARGEST_POWER = 150  # of e. A weight's square may be its fourth power, and a cell holds e^709


def draw_obstacle(page: Page, obstacle: Obstacle) -> None:
    """Draw a sheet that only says why it has no run."""
    layout = Layout(page, 120)
    page.header(page.words("title"), page.words("note"))
    page.keep_for_buttons("run")
    layout.add(Prose(page.words(obstacle.caption, most=obstacle.most), _VERDICT))
    layout.finish()


def draw_run(page: Page, run: RunSpec, values: dict[str, Block]) -> None:
    """Draw the sheet, with room for the engine's values."""
    layout, words = StepLayout(page, run.step), page.words
    page.header(words("title"), words("note"))
    page.keep_for_buttons("run")
    typed = rows.typed_rows(layout, run)
    data = rows.scaled_rows(layout, run, typed)
    updates = training_table(layout, run, data)
    passes = losses.loss_table(layout, run, updates, data)
    layout.add(Prose(partial(checks.verdict, layout, run), _VERDICT, "Check"), _settings(layout))
    layout.name("Check")
    layout.later(lambda: colour_verdict(layout, "Check"))
    heads = layout.row + 1
    layout.add(updates, Heading(words("picked")), *_picked(layout, run, updates))
    layout.add(Heading(words("losses"), theme.BLUE), losses.losses(layout, run, passes))
    layout.add(Heading(words("workings"), theme.GREY), *_cases(layout))
    layout.add(*checks.progress(layout, run, typed, data, updates))
    layout.add(Subheading(words("obstacles")), *checks.obstacles(layout, run, typed))
    layout.add(Heading(words("rows"), theme.GREY), typed)
    if data is not typed:
        layout.add(Heading(words("scaled"), theme.GREY), *rows.scaling(layout, run, typed), data)
    layout.add(Heading(words("passes"), theme.GREY), passes, *_engine_values(layout, values))
    if data is not typed:
        layout.name("Shift", "Scale", "Unscaled")
    if sum(layer.neurons for layer in run.step.layers) == 1:
        page.name(
            "xlnn_RunPath", updates["Weights_1"].part(-1, 0, run.lines + 1, run.step.width(1))
        )
    layout.finish()
    page.sheet.freeze_panes = page.area(heads + 1, 2).a1
    shown = updates[f"Weights_{run.step.last}"]
    last_line = min(shown.bottom, shown.top + _PRINTED_LINES - 1)
    page.sheet.print_area = page.area(1, 1, last_line, shown.right).a1
    page.sheet.page_setup.fitToWidth = 1 + shown.right // 24


def _settings(layout: StepLayout) -> BlockRow:
    return BlockRow([], *(lookups.setting(layout, name) for name in checks.FOLLOWED))


def _picked(layout: StepLayout, run: RunSpec, updates: FilledTable) -> Iterator[SheetBlock]:
    """Yield the weights after the picked update, and its first row. At 0, that is update 1's."""
    spec, at, words = layout.spec, layout.at, layout.page.words

    def picked() -> str:
        return f"MAX(0,MIN(INT(N({controls.PICKED_UPDATE})),{at('Done')}))"

    def figure(key: str, line: str, n: int) -> str:
        return f"INDEX({updates.from_start(key, n)},{at(line)})"

    def weight(k: int, h: int, i: int) -> str:
        return figure(f"Weights_{k}", "WeightsLine", weight_column(layout, k, h, i))

    def of_neuron(key: str, k: int, style: theme.Style) -> Grid:
        return layout.per_neuron(key, k, partial(figure, f"{key}_{k}", "RowLine"), style)

    lines: dict[str, Callable[[], str]] = {
        "Update": picked,
        "WeightsLine": lambda: str(layout.cell("Update") * run.batch + 1),
        "RowLine": lambda: f"MAX({at('Update')}-1,0)*{run.batch}+2",
        "Row": partial(figure, "Row", "RowLine", 0),
    }
    yield BlockRow([], *(single(key, words(key), lines[key], WORD) for key in lines))
    for key, heads in (("Inputs", spec.input_names), ("Targets", spec.target_names)):
        formula = partial(lambda key, _, n: figure(key, "RowLine", n), key)
        yield BlockRow([key], Grid(key, "", 1, len(heads), formula, theme.COMPUTED, heads))
    layout.name("Update", "Row", "Inputs", "Targets")
    for k in spec.numbers:
        yield BlockRow(
            numbered("h", spec.neurons(k)),
            *(of_neuron("Output", k, theme.FORWARD), of_neuron("Delta", k, theme.BACKWARD)),
            layout.per_weight("Weights", k, partial(weight, k), theme.WEIGHT),
        )
        layout.name(f"Output_{k}", f"Delta_{k}", f"Weights_{k}")


def _cases(layout: StepLayout) -> Iterator[SheetBlock]:
    """Yield the settings, the activations and the weights, as they are typed."""
    spec, at, words = layout.spec, layout.at, layout.page.words
    outputs = spec.neurons(spec.last)

    def second_rate() -> str:
        return f"IF(ISNUMBER({controls.SECOND_RATE}),{controls.SECOND_RATE},{at('LearningRate')}/3)"

    def typed(k: int, _: int, n: int) -> str:
        cell = lookups.weight(layout, "Weights", k, *divmod(n, spec.width(k)))
        return f'IF(ISNUMBER({cell}),{cell},"")'

    def column(k: int, h: int) -> str:
        return at(f"EngineActivation_{k}", 0, h)

    def bound(k: int) -> str:
        has_exp = f'SUMPRODUCT(1*({layout[f"Activation_{k}"].a1}="exp"))>0'
        return f"IF({has_exp},{_LARGEST_POWER},1E+300)"

    by_loss = partial(live.by_loss, layout)
    unit = {"target": Term("1"), "output": Term("0")}
    cells = {
        "SecondRate": second_rate,
        "ErrorFactor": lambda: by_loss(
            lambda loss, name: output_error(Loss(loss, name, outputs), **unit)
        ),
        "LossFactor": lambda: by_loss(
            lambda loss, _: f"1/{outputs}" if loss.averages_outputs else 1
        ),
        "Averages": lambda: by_loss(lambda loss, _: str(loss.averages_rows).upper()),
        "TermCase": lambda: by_loss(lambda loss, name: TERMS.index(loss.term_for(name)) + 1),
    }
    yield BlockRow([], *(single(key, words(key), cells[key], WORD) for key in cells))
    layout.name("SecondRate")
    yield BlockRow([], *(lookups.setting(layout, name) for name in checks.LAID_OUT))
    yield live.flags(layout)
    for k in spec.numbers:
        yield BlockRow(
            numbered("h", spec.neurons(k)),
            layout.per_neuron("Activation", k, partial(lookups.activation, layout, k), WORD),
            live.cases(layout, k),
            layout.per_neuron("EngineColumn", k, partial(column, k), WORD, "xlnn"),
            single(f"Bound_{k}", words("bound"), partial(bound, k), WORD),
        )
        count = spec.neurons(k) * spec.width(k)
        yield BlockRow(
            [f"Weights_{k}"], Grid(f"Typed_{k}", "", 1, count, partial(typed, k), WORKING)
        )


def _engine_values(layout: StepLayout, values: dict[str, Block]) -> Iterator[SheetBlock]:
    grids = layout.engine_grids(values)
    yield Heading(layout.words("engine_values"), theme.GREY)
    yield BlockRow([], *(grid for grid in grids if grid.rows * grid.columns == 1))
    yield from (BlockRow([], grid) for grid in grids if grid.rows * grid.columns > 1)
