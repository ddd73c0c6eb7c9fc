"""These suit many inputs: weights as images, a pad to draw on, and a code of two numbers."""

import math
from dataclasses import replace

from xlnn.book.area import Area
from xlnn.nn.activations import ACTIVATIONS
from xlnn.project.names import PICK
from xlnn.sheets import theme
from xlnn.sheets.chart_drawing import draw_chart
from xlnn.sheets.charts import Axis, Chart, Series
from xlnn.sheets.layout import text_formula
from xlnn.sheets.pictures.screen import PANEL_TITLE, Screen, Thumbnail, scale
from xlnn.sheets.pictures.spec import PictureSpec
from xlnn.sheets.pictures.workings import Pass, scaled, weight

MAX_PIXELS, MAX_SIDE, MAX_LAYERS = 1600, 32, 4  # of the pictures of weights
MAX_CORNER = 16  # the neurons and inputs that are shown of a layer
PAD = theme.TYPED._replace(colour=theme.GREY, align="center")


def weight_pictures(spec: PictureSpec) -> list[Thumbnail]:
    """Return each first-layer neuron's weights as an image, or else a corner of each layer's."""
    if spec.image and max(spec.image) <= MAX_SIDE:
        rows, columns = spec.image
        captions = (
            spec.target_names if spec.last == 1 else [f"h = {h}" for h in range(spec.sizes[1])]
        )

        def image(h: int) -> Thumbnail:
            def pixel(row: int, column: int) -> object:
                return weight(spec, 1, h, row * columns + column)

            return Thumbnail(captions[h], (rows, columns), pixel, centred=True)

        return [image(h) for h in range(min(spec.sizes[1], max(4, MAX_PIXELS // spec.sizes[0])))]

    def corner(k: int) -> Thumbnail:
        shape = min(spec.sizes[k], MAX_CORNER), min(spec.layers[k - 1].columns, MAX_CORNER)
        return Thumbnail(f"k = {k}", shape, lambda h, i: weight(spec, k, h, i), centred=True)

    return [corner(k) for k in range(1, min(spec.last, MAX_LAYERS) + 1)]


def draw_pad(screen: Screen, panel: Area, frame: Area) -> None:
    """Draw cells that the owner fills in as an image, and the network's answer to it."""
    spec, words = screen.spec, screen.words
    screen.fill(panel, lambda row, column: spec.first_row[row * panel.columns + column], PAD)
    screen.page.picker(f"{PICK}Drawing", panel)
    inks = (str(PAD.fill), theme.GREY, theme.INK)
    screen.colour(panel, scale(("num", 0), ("percent", 50), ("max", None), colours=inks))
    screen.describe(panel, words("pad_title"), words("pad_legend"))

    def ink(_: str, i: int) -> object:
        return scaled(screen, i, f"N({panel.part(*divmod(i, panel.columns)).a1})")

    fed = Pass(screen, words("pad_title"), 1, ink)

    def answer(h: int, column: int) -> object:
        return fed.output(0, spec.last, h) if column else text_formula(spec.target_names[h][:60])

    screen.table("Answer", words("answer_title"), ["h", "Output"], spec.sizes[-1], answer)
    limits = (
        (0, 1) if ACTIVATIONS[spec.layers[-1].activations[0]].bounds == (0, 1) else (None, None)
    )
    bars = Series(words("answer_title"), "Answer", kind="bars")
    draw_chart(screen, frame, Chart("", Axis(""), Axis("", limits=limits), [bars]))
    screen.describe(frame, "", words("answer_legend"))
    names, outputs = (screen.column("Answer", column).a1 for column in (0, 1))
    best = f"INDEX({names},MATCH(MAX({outputs}),{outputs},0))"
    if spec.sizes[-1] > 1:
        best = f'IF(MAX({outputs})-MIN({outputs})<1E-9,"?",{best})'
    title = screen.caption("answer_is", name=best)
    screen.page.formula(frame.top - 1, frame.left, f"={title}", PANEL_TITLE)


def draw_code(screen: Screen, frame: Area) -> Thumbnail:
    """Plot the rows as a layer of two neurons puts them, and return a picture of their outputs."""
    spec, words, rows = screen.spec, screen.words, screen.spec.trained
    fed = Pass(
        screen, words("points"), rows, lambda n, i: f"INDEX({screen['Points'].fixed},{n},{i + 1})"
    )
    k = spec.sizes.index(2, 1)
    pair = fed.column(k, 0), fed.column(k, 1)
    dot = Series("", "", pair, "A9CBEE", "dots", size=20, label="ctr", listed=False)
    series = [
        replace(dot, title=str(n + 1), source=screen.plot(fed.key, n, 1)) for n in range(rows)
    ]

    def axis(h: int) -> Axis:
        low, high = ACTIVATIONS[spec.layers[k - 1].activations[h]].bounds
        is_bounded, margin = math.isfinite(high - low), (high - low) / 4
        limits = (low - margin, high + margin) if is_bounded else (None, None)
        return Axis(f"Output_{k}[{h}]", limits=limits)

    draw_chart(screen, frame, Chart("", axis(0), axis(1), series))
    screen.describe(frame, words("code_title"), words("code_legend", k=k))
    shape = rows, min(spec.sizes[-1], MAX_CORNER)
    return Thumbnail(f"Output_{spec.last}", shape, lambda n, h: fed.output(n, spec.last, h), True)
