"""A spec says which pictures suit a network, and how finely they can be drawn.

Each command works every formula out again, so the limits here keep their number small.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from xlnn.arrays import Floats
from xlnn.nn.dataset import SPLITS
from xlnn.nn.types import Layer
from xlnn.project.diagnostics import scattered
from xlnn.project.types import ParsedWorkbook, RenderContext, sizes_of
from xlnn.sheets.run.spec import RunSpec, run_spec
from xlnn.sheets.step.source import TABLES, Source, user_sources

SCALING, HISTORY = "xlnn_PictureScaling", "xlnn_PictureHistory"  # the blocks that we fill
HISTORY_POINTS = 20

MAX_FORMULAS, MAX_WITHOUT_RUN = 15_000, 5000  # behind the pixels of a map or the points of a curve
MAX_WEIGHTS = 400  # of a network that rows are fed through
MAX_DIAGRAM, MAX_DIAGRAM_NEURONS = 80, 8  # weights; neurons in a layer
MAX_POINTS, MAX_CODES, MAX_SURFACE_ROWS = 100, 16, 8  # rows of data in each kind of picture
PIXELS = range(25, 10, -2)  # the sides that a map may have
CURVE_POINTS = range(49, 12, -4)

# A map of two inputs, a curve of one, an image to draw on, the outputs of a layer of two neurons.
Kind = Literal["map", "curve", "pad", "code", "weights"]


class Point(NamedTuple):
    """A point is a row of data, with its place from 1 in each of `TABLES`."""

    places: tuple[int, ...]
    split: str


@dataclass(frozen=True)
class PictureSpec:
    """A spec holds all that the drawing of the Pictures sheet depends on."""

    layers: tuple[Layer, ...]
    input_names: tuple[str, ...]
    target_names: tuple[str, ...]
    logged: tuple[bool, ...]  # of the inputs, and then the targets
    updates: int  # that the Run sheet makes; 0 if there is none
    is_scaled: bool
    batch: int  # the rows in each of those
    kind: Kind
    resolution: int  # the side of a map, or the points of a curve
    surface: int  # the side of the error surface; 0 if there is none
    image: tuple[int, int] | None  # the rows and columns that the inputs make
    points: tuple[Point, ...]  # the training rows come first
    validated: bool
    limits: tuple[tuple[float, float], ...]  # of a curve's two axes
    sources: dict[str, Source]
    first_row: tuple[float, ...] = field(repr=False)  # what the pad starts with

    @property
    def sizes(self) -> list[int]:
        """Return the number of inputs, and then of each layer's neurons."""
        return sizes_of(self.layers)

    @property
    def last(self) -> int:
        """The last layer's number is the count of layers."""
        return len(self.layers)

    @property
    def weight_count(self) -> int:
        """Return how many weights and biases the network has."""
        return sum(layer.neurons * layer.columns for layer in self.layers)

    @property
    def has_diagram(self) -> bool:
        """Return whether a line for each weight can be told from the others."""
        return self.weight_count <= MAX_DIAGRAM and max(self.sizes) <= MAX_DIAGRAM_NEURONS

    @property
    def trained(self) -> int:
        """Return how many of the points are training rows."""
        return sum(point.split == "train" for point in self.points)


def make_spec(context: RenderContext) -> PictureSpec:
    """Choose the pictures for a workbook."""
    parsed, scaling = context.parsed, context.training.scaling
    data, sizes, run = parsed.data, parsed.sizes, run_spec(context)
    updates, batch = (run.length, run.batch) if isinstance(run, RunSpec) else (0, 0)
    budget = MAX_FORMULAS if updates else MAX_WITHOUT_RUN
    pass_cost = sizes[0] + 2 * sum(sizes[1:]) + sizes[-1]
    is_single = sizes[1:] == [1] and 2 <= parsed.weight_count <= MAX_DIAGRAM
    surface_cost = 3 * (min(len(data.rows()), MAX_SURFACE_ROWS) + 1) * is_single
    image = _image_shape(data.input_names)

    def finest(choices: range, cost: Callable[[int], int]) -> int:
        return next((n for n in choices if cost(n) <= budget), 0)

    side = finest(PIXELS, lambda n: n * n * (pass_cost * (sizes[0] == 2) + surface_cost))
    side = side or PIXELS[-1] * is_single
    along = finest(CURVE_POINTS, lambda n: n * (pass_cost + sizes[-2]))
    suits: dict[Kind, object] = {
        "weights": parsed.weight_count > MAX_WEIGHTS,
        "map": sizes[0] == 2 and side,
        "curve": sizes[0] == 1 and along,
        "pad": image,
        "code": sizes[0] > 2 and 2 in sizes[1:-1],
    }
    kind: Kind = next((kind for kind, does in suits.items() if does), "weights")
    most = MAX_POINTS if kind in ("map", "curve") else MAX_CODES * (kind == "code" or is_single)
    columns = (data.inputs, data.known_targets) if kind == "curve" else ()
    kinds = (*TABLES, "Weights", "Bias", "Activation", "LossFunction")
    return PictureSpec(
        *(parsed.layers, data.input_names, data.target_names),
        logged=(*scaling.inputs.logged.tolist(), *scaling.targets.logged.tolist()),
        updates=updates,
        is_scaled=scaling.method != "none",
        batch=batch,
        kind=kind,
        resolution=along if kind == "curve" else side,
        surface=side * is_single,
        image=image,
        points=_points(parsed, most),
        validated=len(data.rows("validation")) > 0,
        limits=tuple(_round_limits(values[:, 0]) for values in columns),
        sources={n: s for n, s in user_sources(context).items() if n.partition("_")[0] in kinds},
        first_row=tuple(data.inputs[0].tolist()),
    )


def _image_shape(names: tuple[str, ...]) -> tuple[int, int] | None:
    """Inputs are an image if headers such as r4c3 number them from 0, or if they make a square."""
    if last := re.fullmatch(r"r(\d+)c(\d+)", names[-1]):
        rows, columns = int(last[1]) + 1, int(last[2]) + 1
    else:
        rows = columns = max(4, math.isqrt(len(names)))
    return (rows, columns) if rows * columns == len(names) else None


def _points(parsed: ParsedWorkbook, most: int) -> tuple[Point, ...]:
    data, points = parsed.data, []
    tables = data.input_offsets, data.target_offsets, data.row_weight_offsets
    for split in SPLITS[:2]:
        for row in sorted(scattered(data.rows(split), most)):
            places = (int(offsets[row]) + 1 if len(offsets) else 0 for offsets in tables)
            points.append(Point(tuple(places), split))
    return tuple(points)


def _round_limits(values: Floats) -> tuple[float, float]:
    """Return round numbers that leave a margin about the values."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    span = high - low or 1.0
    unit = 10.0 ** math.floor(math.log10(span / 2))
    unit *= 5 if span > 15 * unit else 2 if span > 7 * unit else 1
    return unit * math.floor((low - span / 12) / unit), unit * math.ceil((high + span / 12) / unit)
