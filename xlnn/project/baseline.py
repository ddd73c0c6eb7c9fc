"""A baseline is what later tables are compared with. An exported model keeps it, and no rows."""

from typing import NamedTuple

import numpy as np

from xlnn.arrays import Floats
from xlnn.book.block import Block
from xlnn.project.cells import Cells

MODEL_ALONE = "xlnn_Baseline"  # only an exported model has this name
MIN_ROWS = 20  # fewer show no drift, and their means could give one of them away


class Baseline(NamedTuple):
    """This sums up the training rows, with the error that the test promised, or else NaN."""

    rows: int
    error: float
    means: Floats  # of each input
    spreads: Floats  # their standard deviations
    units: Floats  # those of the targets

    @classmethod
    def of(cls, figures: Floats, inputs: int) -> "Baseline":
        """Take apart the figures of a `block`, for a network with so many inputs."""
        means, spreads, units = np.split(figures[2:], [inputs, 2 * inputs])
        return cls(int(np.nan_to_num(figures[0])), float(figures[1]), means, spreads, units)

    def block(self) -> Block:
        """Return the figures as one column."""
        figures = np.hstack(self)
        if self.rows < MIN_ROWS:
            figures[2 : -len(self.units)] = 0
        return Block(figures[:, None])


def read_baseline(cells: Cells, sizes: list[int]) -> Baseline | None:
    """Return an exported model's baseline, given its numbers of inputs and of neurons."""
    region = cells.intact(MODEL_ALONE)
    if region is None or region.shape != (2 + 2 * sizes[0] + sizes[-1], 1):
        return None
    return Baseline.of(region.read(cells.book).numbers[:, 0], sizes[0])
