"""Some of a sheet's figures are held here in arrays, so that many layouts can be tried at once.

A cell is known by its index. Its *key* is its place as one number, so that a step is a difference.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xlnn.arrays import Flags, Floats, Ints
from xlnn.auditing.discovery.typed.figures import Figures, Run
from xlnn.book.area import Area

DOWN = 1 << 20  # the step to the next row
_REACH = 12  # figures along a line, from one neuron's cell to the next neuron's


class Runs(NamedTuple):
    """These are runs of one length, each with its step and the cost of that."""

    cells: Ints  # runs × length
    steps: Ints
    costs: Floats


class Window:
    """These are figures of one sheet. Each array has one more entry, which stands for no figure."""

    def __init__(self, figures: Figures, cells: Iterable[Area]) -> None:
        self.figures, self.cells = figures, sorted(cells)
        self.none = len(self.cells)
        self.keys = np.array([*map(key_of, self.cells), DOWN * DOWN * 4])
        self.values = np.append(figures.values(self.cells), np.nan)
        self.decimals = np.array([*map(figures.decimals, self.cells), 0])

    def at(self, keys: Ints) -> Ints:
        """Return the index of the figure at each of these keys."""
        found = self.keys[:-1].searchsorted(keys)
        return np.where(self.keys[found] == keys, found, self.none)

    def indices(self, cells: Iterable[Area]) -> Ints:
        """Return the index of each of these cells."""
        return self.at(np.array(list(map(key_of, cells)), np.int64))

    def run(self, indices: Ints) -> Run:
        """Return the cells that have these indices."""
        return tuple(self.cells[n] for n in indices.tolist())

    def among(self, cells: set[Area]) -> Flags:
        """Say which figures are in these cells."""
        return np.array([*(cell in cells for cell in self.cells), False])

    def ranks(self, counted: Flags) -> Ints:
        """Count the marked figures before each one, by rows and by columns."""
        found = np.empty((2, len(counted)), np.int64)
        for ranks, order in zip(found, self._orders, strict=True):
            ranks[order] = counted[order].cumsum() - counted[order]
        return found

    def runs(self, allowed: Flags, length: int, sparsest: int) -> Runs:
        """List the runs of allowed figures that take each figure of a line, up to each nth."""
        starts, count = np.flatnonzero(allowed), sparsest if length > 1 else 1
        steps, costs = (each[starts, 0, :, :count] for each in self.steps)
        if length == 1:
            steps, costs = np.where(steps, steps, [[1], [DOWN]]), np.zeros(costs.shape)
        cells = self.at(self.keys[starts, None, None, None] + steps[..., None] * np.arange(length))
        kept = allowed[cells].all(axis=-1) & (steps != 0)
        return Runs(cells[kept], steps[kept], costs[kept])

    @cached_property
    def steps(self) -> tuple[Ints, Floats]:
        """These are the steps to each figure's neighbours, or 0, with how unlikely each is.

        The axes are the figure, forwards or back, along the row or the column, and how far.
        """
        ends = np.full((self.none + 1, 2, 2, _REACH), self.none)
        for way, (order, lines) in enumerate(
            zip(self._orders, divmod(self.keys, DOWN), strict=True)
        ):
            for n in range(1, _REACH + 1):
                is_inline = (lines[order[n:]] == lines[order[:-n]]) & (order[n:] < self.none)
                one, other = order[:-n][is_inline], order[n:][is_inline]
                ends[one, 0, way, n - 1], ends[other, 1, way, n - 1] = other, one
        steps = np.where(ends < self.none, self.keys[ends] - self.keys[:, None, None, None], 0)
        costs = np.log(np.arange(1, _REACH + 1)) + np.log(length_of(steps)) / 2
        return steps, np.where(steps, costs, np.inf)

    @cached_property
    def _orders(self) -> tuple[Ints, Ints]:
        by_columns = np.argsort(self.keys[:-1] % DOWN, kind="stable")
        return np.arange(self.none + 1), np.append(by_columns, self.none)


def key_of(cell: Area) -> int:
    """Return a cell's place on its sheet as one number."""
    return cell.top * DOWN + cell.left


def parts_of(steps: Ints) -> tuple[Ints, Ints]:
    """Return how far each step goes down, and how far across."""
    down, across = divmod(steps + DOWN // 2, DOWN)
    return down, across - DOWN // 2


def length_of(steps: Ints) -> Ints:
    """Count the rows and columns of each step."""
    return np.asarray(np.abs(parts_of(steps)).sum(axis=0))


def least(costs: Floats, count: int) -> Ints:
    """Return the flat indices of the lowest costs, in order, leaving out any that is not finite."""
    costs = costs.ravel()
    found = np.argpartition(costs, count)[:count] if count < len(costs) else np.arange(len(costs))
    found = found[np.isfinite(costs[found])]
    return found[np.lexsort((found, costs[found]))]
