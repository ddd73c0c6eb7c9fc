"""A single neuron's error surface is its loss over the plane of its first two weights."""

from xlnn import equations
from xlnn.book.area import Area
from xlnn.equations import Loss
from xlnn.equations.terms import Term, choose
from xlnn.nn.losses import LOSS_FUNCTIONS
from xlnn.sheets import theme
from xlnn.sheets.chart_drawing import draw_overlay
from xlnn.sheets.charts import Overlay, Series
from xlnn.sheets.layout import word_formula
from xlnn.sheets.pictures.maps import add_axes, coordinate, share
from xlnn.sheets.pictures.screen import Screen, scale
from xlnn.sheets.pictures.spec import MAX_SURFACE_ROWS
from xlnn.sheets.pictures.workings import activated, datum

PATH_POINTS = 60
RUN_PATH = "xlnn_RunPath"  # layer 1's weights at the start, and after each row of each batch
DEPTHS = ("FFFBE6", "8CC7B8", "2F5D7C")  # from the least loss to the greatest


def draw_surface(screen: Screen, panel: Area) -> None:
    """Draw the loss, with the other weights as they are, and the path that training takes."""
    spec, words, side = screen.spec, screen.words, screen.spec.surface
    rows, inputs = min(spec.trained, MAX_SURFACE_ROWS), spec.sizes[0]
    names = [*(words("weight_of", name=name) for name in spec.input_names), words("bias")][:2]

    def end(is_high: int, i: int) -> str:
        path = f"INDEX({RUN_PATH},0,{i + 1})" if spec.updates else screen.at("Weights_1", 0, i)
        margin = f"MAX(0.4*(MAX({path})-MIN({path})),{0.5 if spec.updates else 2})"
        return f"IFERROR({'MAX' if is_high else 'MIN'}({path}){'-+'[is_high]}{margin},0)"

    screen.table("Plane", words("ends"), names, 2, end)
    add_axes(screen, "PlaneAxes", side, names, "Plane")
    _add_rows(screen, rows)
    terms, target = _loss_terms(screen), inputs

    def formula(column: int) -> object:
        if column < 2:
            return coordinate(screen["PlaneAxes"], screen.line_number("Surface"), column)
        part, row = divmod(column - 2, rows)
        net, output = (screen.cell("Surface", 0, 2 + n * rows + row) for n in (0, 1))
        if part == 0:
            pair = equations.net(screen.cells("Surface", 0, 0, 2), screen.fixed("Rows", row, 0, 2))
            return pair + screen.fixed("Rows", row, 2)
        if part == 1:
            return activated(screen, 1, 0, net)
        o, weight = screen.fixed("Points", row, target), screen.fixed("Rows", row, 3)
        squarable = f"MIN({output},1E+150)"  # exp's output may be too large to square
        return terms.format(net=net, output=squarable, target=o, weight=weight)

    parts = ("Net", "Output", "Loss")
    heads = [*names, *(f"{part} ({row + 1})" for part in parts for row in range(rows))]
    screen.long_table("Surface", words("surface_title"), heads, side**2, formula)

    def loss(row: int, column: int) -> str:
        return str(screen.cells("Surface", row * side + column, 2 + 2 * rows, rows).sum())

    screen.fill(panel, loss)
    screen.colour(panel, scale(("min", None), ("percent", 20), ("max", None), colours=DEPTHS))
    screen.ticks(panel, names, lambda axis, end: screen.cell("Plane", end, axis))
    legend = [words("surface_legend")]
    legend += [words("surface_slice")] * (inputs > 1)
    legend += [words("surface_rows", rows=rows)] * (rows < spec.trained)
    screen.describe(panel, words("surface_title"), " ".join(legend))
    _draw_path(screen, panel, names)


def _add_rows(screen: Screen, rows: int) -> None:
    """Add what each row gives the two weights to multiply, the rest of its net, and its weight."""
    spec, inputs = screen.spec, screen.spec.sizes[0]

    def formula(row: int, column: int) -> object:
        if column < 2:
            return screen.cell("Points", row, column) if column < inputs else 1
        if column == 3:
            return datum(spec, row, 0, "RowWeights") if "RowWeights" in spec.sources else 1
        bias = screen.cell("Weights_1", 0, inputs) if inputs > 1 else 0
        if inputs <= 2:
            return bias
        weights, values = (
            screen.cells(*at, 2, inputs - 2) for at in (("Weights_1", 0), ("Points", row))
        )
        return equations.net(weights, values) + bias

    heads = ["i = 0", "i = 1", screen.words("rest"), "RowWeights"]
    screen.table("Rows", screen.words("points"), heads, rows, formula)


def _loss_terms(screen: Screen) -> str:
    """Return a row's loss under whichever function is typed, with a field for each cell."""
    source = screen.spec.sources.get("LossFunction")
    typed = word_formula(source.references[0]) if source else '"squared"'
    screen.table("LossFunction", "LossFunction", [""], 1, lambda *_: typed)
    cells = {name: Term(f"{{{name}}}") for name in ("net", "output", "target")}
    cases = {
        name: equations.loss_term(Loss(function, next(iter(function.paired), ""), 1), **cells)
        for name, function in LOSS_FUNCTIONS.items()
    }
    return str(Term("{weight}") * choose(screen["LossFunction"].fixed, cases))


def _draw_path(screen: Screen, panel: Area, names: list[str]) -> None:
    steps = min(screen.spec.updates, PATH_POINTS)

    def place(n: int, column: int) -> str:
        if column == 0:  # every update while there are few, and then more at the start
            late = f"INT(xlnn_RunUpdate*{n * n}/{steps * steps})"
            return f"MIN(xlnn_RunUpdate,MAX({n},{late}))" if steps else "0"
        if n == steps:
            return share(screen, "Plane", column - 1, screen.at("Weights_1", 0, column - 1))
        line = screen.cell("Path", n) * screen.spec.batch + 1
        return share(screen, "Plane", column - 1, f"INDEX({RUN_PATH},{line},{column})")

    screen.table("Path", screen.words("path"), [screen.words("update"), *names], steps + 1, place)
    series = [
        Series(screen.words("path"), "Path", (1, 2), theme.RED, size=1.75),
        Series("", screen.plot("Path", steps, 1), (1, 2), theme.RED, "dots", size=9),
    ]
    draw_overlay(screen, panel, Overlay(series))
