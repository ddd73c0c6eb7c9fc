"""The History sheet has charts on the left and the log of updates on the right.

The log is drawn at its greatest length but styled by column, so that it fills up without a
redraw and its empty rows do not print.
"""

import numpy as np

from xlnn.arrays import Floats, Ints
from xlnn.book.block import Block
from xlnn.nn.losses import LOSS_FUNCTIONS
from xlnn.project.diagnostics import scattered
from xlnn.project.ledger import MAX_ROWS
from xlnn.project.types import RenderContext
from xlnn.sheets import theme
from xlnn.sheets.blocks import Prose
from xlnn.sheets.captions import Captions
from xlnn.sheets.charts import Axis, Chart, Charts, Series
from xlnn.sheets.equation import equation, is_linear
from xlnn.sheets.layout import Layout
from xlnn.sheets.page import FIRST_ROW, Page
from xlnn.sheets.tables import Columns, LongTable, ShortTable

KEY = "history"
EDITION = 2

MAX_POINTS = 200
PANEL_WIDTHS = (8, 8, 18, 18, 18)

WHOLE = theme.TEXT._replace(number="#,##0", shrink=True)
LOSS = theme.TEXT._replace(number="[<0.0001]0.000E+00;[<100000]0.000000;0.000E+00")
WEIGHT = theme.TEXT._replace(colour=theme.GREEN, number=theme.NUMBER, shrink=True)
EQUATION = theme.LABEL._replace(colour=theme.BLUE)
EDIT = theme.TEXT._replace(colour=theme.ORANGE, align="left", indent=1)


def layout(context: RenderContext) -> object | None:
    """Return the log's columns, the lines of the equation, and the chart's points."""
    data, lines = context.parsed.data, len(equation(context)) if is_linear(context.parsed) else 0
    points = None if data.targets is None else _points_table(context)
    return _log(context), lines, points, _has_log_axis(context)


def _can_be_negative(context: RenderContext) -> bool:
    return LOSS_FUNCTIONS[context.parsed.settings.loss_function].can_be_negative


def _has_log_axis(context: RenderContext) -> bool:
    """Excel shows an alert for a chart that has a 0 on a logarithmic axis."""
    ledger = context.training.ledger
    has_zero = (ledger.training_loss <= 0).any() or (ledger.validation_loss <= 0).any()
    return not (has_zero or _can_be_negative(context))


def draw(page: Page, context: RenderContext) -> None:
    """Draw the log, and beside it the equation of a linear model and the charts."""
    words, sheet = page.words, Layout(page, *PANEL_WIDTHS)
    page.widths(len(PANEL_WIDTHS) + 1, 2)
    page.header(words("title"), words("note"))
    page.keep_for_buttons(KEY)
    sheet.add(log := _log(context))
    figures = len(_log_columns(context))
    sheet.define("xlnn_Log", page.area(sheet.row, log.left, log.rows, figures))
    if is_linear(context.parsed):
        page.put(FIRST_ROW, 1, words("equation"), theme.LABEL._replace(vertical="bottom"))
        area = page.paint(page.area(sheet.row, 1, len(equation(context))), EQUATION)
        sheet.row = sheet.define("xlnn_Equation", area).bottom + 2
    losses = [
        Series(words("training_rows"), "xlnn_Log", (0, 4)),
        Series(words("validation_rows"), "xlnn_Log", (0, 5), theme.ORANGE),
    ]
    x = Axis(words("update"), number="#,##0")
    y = Axis(words("loss_axis"), log=True) if _has_log_axis(context) else Axis(words("loss_chart"))
    sheet.add(Charts([Chart(words("loss_chart"), x, y, losses[: figures - 4])]))
    if context.parsed.data.targets is not None:
        points = _points_table(context)
        series = [
            Series(words("ideal"), points.name, (2, 2), theme.GREY),
            Series(words("training_rows"), points.name, (2, 3), kind="dots"),
            Series(words("held_out_rows"), points.name, (2, 4), theme.ORANGE, "dots"),
        ]
        x, y = Axis(words("expected")), Axis(words("obtained"))
        chart = Chart(words("points_chart"), x, y, series[: len(points.heads) - 2])
        sheet.add(Charts([chart]), Prose(words("points", most=MAX_POINTS), theme.NOTE), points)
    sheet.finish(FIRST_ROW)


def values(context: RenderContext) -> dict[str, Block]:
    """Return the log, the equation and the chart's points."""
    ledger, targets = context.training.ledger, context.parsed.data.targets
    figures = np.column_stack(list(_log_columns(context).values())).astype(np.float64)
    edits = Block.of([[names] for names in ledger.notes])
    blocks = {"xlnn_Log": Block(figures), "xlnn_LogEdits": edits}
    if _logged_weights(context):
        blocks["xlnn_LogWeights"] = Block(ledger.weights)
    if is_linear(context.parsed):
        blocks["xlnn_Equation"] = Block.of([[line] for line in equation(context)])
    if targets is not None:
        blocks["xlnn_Points"] = Block(_points(context, targets))
    return blocks


def _log_columns(context: RenderContext) -> dict[str, Floats | Ints]:
    """Return the log's figures by the keys of their captions."""
    ledger = context.training.ledger
    columns: dict[str, Floats | Ints] = {
        "update": ledger.updates,
        "epoch": ledger.epochs,
        "first_row": ledger.first_rows,
        "batch_loss": ledger.batch_loss,
        "training_loss": ledger.training_loss,
    }
    if len(context.parsed.data.rows("validation")):
        columns["validation_loss"] = ledger.validation_loss
    return columns


def _logged_weights(context: RenderContext) -> list[tuple[int, int, int]]:
    """Return the k, h and i of each weight, if the log has them."""
    if context.training.ledger.weights.shape[1] != context.parsed.weight_count:
        return []
    return [
        (k, h, i)
        for k, layer in enumerate(context.parsed.layers, 1)
        for h in range(layer.neurons)
        for i in range(layer.columns)
    ]


def _log(context: RenderContext) -> LongTable:
    words = Captions(context.parsed.language, KEY)
    loss = LOSS._replace(number="0.000000") if _can_be_negative(context) else LOSS
    kinds = {key: (loss, 15) if "loss" in key else (WHOLE, 13) for key in _log_columns(context)}
    groups = [Columns("", [words(key)], style, width=n) for key, (style, n) in kinds.items()]
    if weights := [f"Weights_{k}\nh = {h}, i = {i}" for k, h, i in _logged_weights(context)]:
        groups.append(Columns("xlnn_LogWeights", weights, WEIGHT, width=10.5))
    groups.append(Columns("xlnn_LogEdits", [words("edits")], EDIT, width=24))
    return LongTable(groups, MAX_ROWS, by_column=True, left=len(PANEL_WIDTHS) + 2)


def _points_table(context: RenderContext) -> ShortTable:
    data, words = context.parsed.data, Captions(context.parsed.language, KEY)
    keys = ["row", "output", "expected", "obtained"]
    keys += ["obtained_held_out"] * bool(data.split.any())
    figure = theme.COMPUTED._replace(number=theme.number_for(data.known_targets))
    styles = [theme.COUNT] * 2 + [figure] * (len(keys) - 2)
    return ShortTable("xlnn_Points", list(map(words, keys)), styles, rows=len(_plotted(context)))


def _plotted(context: RenderContext) -> Ints:
    """Return places in the table of targets, counted row after row."""
    cells = len(context.parsed.data.inputs) * context.parsed.layers[-1].neurons
    return np.sort(scattered(np.arange(cells), MAX_POINTS))


def _points(context: RenderContext, targets: Floats) -> Floats:
    rows, outputs = np.divmod(_plotted(context), targets.shape[1])
    obtained, held_out = context.predictions[rows, outputs], context.parsed.data.split[rows] > 0
    columns = [rows + 1, outputs, targets[rows, outputs], np.where(held_out, np.nan, obtained)]
    if context.parsed.data.split.any():
        columns.append(np.where(held_out, obtained, np.nan))
    return np.column_stack(columns)
