"""The network is drawn as a chart, with a series of lines for each sign and thickness.

Every series has every weight's line, which shrinks to a point under its neuron unless it belongs.
"""

from dataclasses import replace

from xlnn.book.area import Area
from xlnn.sheets import theme
from xlnn.sheets.chart_drawing import draw_overlay
from xlnn.sheets.charts import Overlay, Series
from xlnn.sheets.pictures.screen import HIGH, LOW, PANEL, POINTS, Screen

WIDTHS = (0.75, 2, 3.5, 5.5)  # of lines, in points
MIN_SCALE = 2  # the thickest line is the largest weight's, unless that is under this
NEURON, INPUT = "D6E6F7", theme.PALE


def draw_diagram(screen: Screen, frame: Area) -> None:
    """Draw the weights as lines, and the neurons with their outputs and deltas."""
    # Programs stack a chart's series in opposite orders, so the neurons have a chart of their own.
    for series in (_lines(screen), _neurons(screen)):
        draw_overlay(screen, frame, Overlay(series))
    legend = [
        screen.words("lines_legend"),
        *[screen.words("row_legend")] * bool(screen.spec.updates),
    ]
    screen.describe(frame, screen.words("network_title"), " ".join(legend))


def _place(sizes: list[int], k: int, h: int) -> tuple[float, float]:
    gap, margin = min(0.42, 1 / sizes[k]), 0.36 / len(sizes)
    x = margin + (1 - 2 * margin) * k / (len(sizes) - 1)
    return round(x, 4), round(0.515 + gap * ((sizes[k] - 1) / 2 - h), 4)


def _lines(screen: Screen) -> list[Series]:
    sizes, words, layers = screen.spec.sizes, screen.words, range(1, screen.spec.last + 1)
    edges = [(k, h, i) for k in layers for h in range(sizes[k]) for i in range(sizes[k - 1])]
    kinds = [sign * n for n in range(1, len(WIDTHS) + 1) for sign in (1, -1)]

    def size(n: int, column: int) -> str:
        k, h, i = edges[n]
        if column == 0:
            return screen.at(f"Weights_{k}", h, i)
        weight, weights = screen.at("Edges", n), screen.column("Edges").a1
        largest = f"MAX({MIN_SCALE},MAX({weights}),-MIN({weights}))"
        return f"SIGN({weight})*MAX(1,ROUND({len(WIDTHS)}*ABS({weight})/{largest},0))"

    def point(row: int, column: int) -> object:
        (n, part), (series, axis) = divmod(row, 3), divmod(column, 2)
        k, h, i = edges[n]
        start, end = _place(sizes, k - 1, i)[axis], _place(sizes, k, h)[axis]
        # An empty row breaks the line.
        return (start, f"IF({screen.at('Edges', n, 1)}={kinds[series]},{end},{start})", None)[part]

    screen.table("Edges", words("lines"), [words("weight"), words("thickness")], len(edges), size)
    heads = [f"{axis} ({kind})" for kind in kinds for axis in "xy"]
    screen.table("Lines", words("lines"), heads, 3 * len(edges) - 1, point)
    return [
        Series(
            str(kind),
            "Lines",
            (2 * n, 2 * n + 1),
            (LOW, HIGH)[kind > 0],
            size=WIDTHS[abs(kind) - 1],
        )
        for n, kind in enumerate(kinds)
    ]


def _neurons(screen: Screen) -> list[Series]:
    spec, sizes = screen.spec, screen.spec.sizes
    neurons = [(k, h) for k, count in enumerate(sizes) for h in range(count)]
    size = min(32, round(0.6 * PANEL * POINTS / max(sizes)))

    def formula(n: int, column: int) -> object:
        k, h = neurons[n]
        if column < 2:
            return _place(sizes, k, h)[column]
        if not spec.updates:
            return f'"{h}"' if column == 2 else None
        if column == 2:
            cells = f"xlnn_RunOutput_{k}" if k else "xlnn_RunInputs"
            return _rounded('""', f"INDEX({cells},{h + 1})", "2")
        delta = f"INDEX(xlnn_RunDelta_{k},{h + 1})"
        # A small delta is the point of several lessons, and must not pass for none.
        prefix = f'IF(AND({delta}<>0,ABS({delta})<5E-5),"δ ≈ ","δ ")'
        return _rounded(prefix, delta, f"IF(ABS({delta})<0.01,4,3)") if k else None

    heads = ["x", "y", "Output", "Delta"]
    area = screen.table("Neurons", screen.words("neurons"), heads, len(neurons), formula)
    series = []
    for n, (k, _) in enumerate(neurons):
        at = screen.plot("Neurons", n, 1)
        dot = Series(
            area.part(n, 2), at, (0, 1), NEURON if k else INPUT, "dots", size=size, label="ctr"
        )
        series.append(dot)
        if k and spec.updates:  # the same dot again, for a second label
            series.append(replace(dot, title=area.part(n, 3), label="b", label_colour=theme.ORANGE))
    return series


def _rounded(prefix: str, cell: str, places: str) -> str:
    """TEXT would need the decimal sign of the reader's country."""
    return f'IFERROR(IF(ABS({cell})<1E+6,{prefix}&ROUND({cell},{places}),"…")," ")'
