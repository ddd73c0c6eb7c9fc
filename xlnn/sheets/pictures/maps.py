"""A network with two inputs is a map: a colour for its output at each point of their plane."""

from functools import partial

from openpyxl.formatting.rule import CellIsRule
from openpyxl.styles import PatternFill

from xlnn.book.area import Area
from xlnn.equations.terms import Term
from xlnn.sheets import theme
from xlnn.sheets.chart_drawing import draw_overlay
from xlnn.sheets.charts import Overlay, Series
from xlnn.sheets.pictures.screen import Screen, Thumbnail, scale
from xlnn.sheets.pictures.workings import Pass, unscaled

CLASSES = (theme.ORANGE, theme.BLUE, theme.GREEN, "6B3FA0", theme.RED, theme.GREY)
SHADES = 8  # of each class, from a probability of 0 to one of 1
MARGIN = 0.15  # about the data, as a share of its span


def small_side(side: int) -> int:
    """Return the side of a hidden neuron's map, which has every other pixel of a fine one."""
    return side if side <= 13 else (side + 1) // 2


def add_axes(screen: Screen, key: str, side: int, names: list[str], ends: str) -> None:
    """Add the middle of each pixel along two axes, whose low and high ends are in a table."""

    def middle(n: int, axis: int) -> str:
        low, high = (screen.at(ends, end, axis) for end in (0, 1))
        return f"{low}+({high}-{low})*{n + 0.5}/{side}"

    screen.table(key, screen.words("axes"), names, side, middle)


def coordinate(axes: Area, pixel: str, axis: int) -> str:
    """Return a pixel's x or y. Pixels are counted from 1 in reading order, and y rises upwards."""
    side = axes.rows
    place = f"{side}-INT(({pixel}-1)/{side})" if axis else f"MOD({pixel}-1,{side})+1"
    return f"INDEX({axes.fixed},{place},{axis + 1})"


def share(screen: Screen, ends: str, axis: int, value: object) -> str:
    """Return how far a value lies from an axis's low end (0) to its high end (1)."""
    low, high = (screen.at(ends, end, axis) for end in (0, 1))
    return f"IFERROR(({value}-{low})/({high}-{low}),0.5)"


def draw_map(screen: Screen, panel: Area) -> None:
    """Draw the output under the data, and a small map of each other neuron."""
    spec, words, side = screen.spec, screen.words, screen.spec.resolution
    names, last, outputs = list(spec.input_names), spec.last, spec.sizes[-1]

    def end(is_high: int, column: int) -> str:
        cells = screen.column("Points", column).a1
        most, least = f"MAX({cells})", f"MIN({cells})"
        if column == 2:  # a lone target is coloured by its place from 0 to 1
            own, wide = (most, f"MAX({cells},1)") if is_high else (least, f"MIN({cells},0)")
            return f"IF({most}>{least},{own},{wide})"
        margin = f"IF({most}>{least},{MARGIN}*({most}-{least}),0.5)"
        return f"{most}+{margin}" if is_high else f"{least}-{margin}"

    screen.table("Ends", words("ends"), [*names, spec.target_names[0]], 2, end)
    add_axes(screen, "Axes", side, names, "Ends")
    fed = Pass(screen, words("pixels"), side**2, partial(coordinate, screen["Axes"]))
    classes = outputs if spec.layers[-1].is_softmax and outputs <= len(CLASSES) else 0

    def pixel(row: int, column: int) -> str:
        if not classes:
            return share(screen, "Ends", 2, fed.output(row * side + column, last))
        each = fed.outputs(row * side + column, last)  # its class, and as a fraction how sure
        return f"MATCH(MAX({each}),{each},0)+0.99*MEDIAN(0,MAX({each}),1)"

    screen.fill(panel, pixel)
    _colour_classes(screen, panel, classes)
    _draw_points(screen, panel, classes)
    screen.ticks(
        panel, names, lambda axis, end: unscaled(screen, axis, screen.cell("Ends", end, axis))
    )
    legend = words("class_legend" if classes else "map_legend")
    legend += f" {words('diamonds')}" * spec.validated
    title = words("class_title") if classes else words("map_title", name=spec.target_names[0])
    screen.describe(panel, title, legend)
    small = small_side(side)
    stride = (side - 1) // (small - 1)

    def of_neuron(k: int, h: int) -> Thumbnail:
        def formula(row: int, column: int) -> Term:
            return fed.output((row * side + column) * stride, k, h)

        return Thumbnail(f"k = {k}, h = {h}", (small, small), formula)

    layers = range(1, last + (outputs > 1))
    if neurons := [of_neuron(k, h) for k in layers for h in range(spec.sizes[k])]:
        screen.thumbnails(words("neuron_maps"), neurons)


def _colour_classes(screen: Screen, panel: Area, classes: int) -> None:
    if not classes:
        screen.colour(panel, scale(("num", 0), ("num", 0.5), ("num", 1)))
    for n in reversed(range(classes)):
        for shade in reversed(range(SHADES)):
            strength = 0.55 * max(0.1, (shade + 1 - SHADES / classes) / (SHADES - SHADES / classes))
            parts = (round(255 - strength * (255 - part)) for part in bytes.fromhex(CLASSES[n]))
            fill = PatternFill("solid", bgColor=bytes(parts).hex().upper())
            rule = CellIsRule(">=", [f"{n + 1 + shade / SHADES}"], True, fill=fill)  # type: ignore[no-untyped-call]
            screen.colour(panel, rule)


def _draw_points(screen: Screen, panel: Area, classes: int) -> None:
    """Each colour is a series of all the points, with those of other colours off the chart."""
    spec, words = screen.spec, screen.words
    colours, rows = CLASSES[: classes or 2], len(spec.points)

    def place(point: int, column: int) -> str:
        x, y, target = (screen.cell("Points", point, n) for n in range(3))
        if column < 2:
            return share(screen, "Ends", column, (x, y)[column])
        if column > 2:
            return (
                f"IF({screen.at('Dots', point, 2)}={column - 2},{screen.at('Dots', point, 1)},-1)"
            )
        targets = screen.cells("Points", point, 2, classes or 1)
        if classes:
            return f"MATCH(MAX({targets}),{targets},0)"
        return f"IF({target}>AVERAGE({screen.column('Ends', 2).a1}),2,1)"

    heads = ["x", "y", words("colour"), *(f"y ({n + 1})" for n in range(len(colours)))]
    screen.table("Dots", words("dots"), heads, rows, place)
    size, trained = 10 if rows <= 12 else 7, spec.trained
    series = [
        Series(heads[n], screen.plot("Dots", 0, trained), (0, n), colour, "dots", size=size)
        for n, colour in enumerate(colours, 3)
    ]
    for n, colour in enumerate(colours if rows > trained else (), 3):
        held_out = screen.plot("Dots", trained, rows - trained)
        series.append(Series(heads[n], held_out, (0, n), colour, "diamonds", size=size + 2))
    draw_overlay(screen, panel, Overlay(series))
