"""A book's typed numbers are kept here, with their decimals and how they lie."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from math import nan
from typing import TypeAlias

import numpy as np

from xlnn.arrays import Floats
from xlnn.book.area import Area
from xlnn.book.block import Block
from xlnn.data.numbers import readings

MIN_DECIMALS = 3  # with fewer, figures would fit by chance
ALL_DECIMALS = 11  # with this many, a figure was not rounded
BLANK = Area("", 0, 0, 0, 0)  # stands in a block for a figure that the sheet does not show
STILL = (0, 0, 0)
_ROWS_AT_ONCE = 64
_TEXT_FIGURE = re.compile(r"(?:^|[=≈])\s*([-−–+]?\s?\d*[.,]?\d+(?:[eE][-+]?\d+)?)\s*$")
_MIN_ROWS, _MIN_TABLE, _FULL = 8, 200, 0.85  # a table of fewer figures has few gaps
_FIRST_FIGURES, _MIN_WEIGHTS = 40, 6
_DRIFT = 0.05  # of a weight, at each update

Run: TypeAlias = tuple[Area, ...]  # cells that are evenly spaced along a row or down a column
Grid: TypeAlias = list[list[Area]]
Shift: TypeAlias = tuple[int, int, int]  # sheets, rows and columns


class Figures:
    """These are the numbers of a book, in reading order."""

    def __init__(self, numbers: dict[Area, float], sheets: Sequence[str]) -> None:
        self.numbers, self.sheets = numbers, list(sheets)
        self.on_sheet = {name: list(own) for name, own in groupby(numbers, lambda cell: cell.sheet)}

    def decimals(self, cell: Area) -> int:
        """Count the decimals of a cell's number."""
        return decimals(self.numbers.get(cell, 0))

    def long(self, cells: Iterable[Area]) -> list[Area]:
        """Keep the cells that have enough decimals to be told from chance."""
        return [cell for cell in cells if self.decimals(cell) >= MIN_DECIMALS]

    def values(self, cells: Iterable[Area]) -> Floats:
        """Return the numbers in these cells, with NaN where there is none."""
        return np.array([self.numbers.get(cell, nan) for cell in cells])

    def block(self, grid: Sequence[Sequence[Area]]) -> Floats:
        """Return the numbers in these rows of cells, with NaN where there is none."""
        return np.array([[self.numbers.get(cell, nan) for cell in row] for row in grid])

    def holds(self, grid: Grid) -> bool:
        """Tell whether each of these cells has a number."""
        return all(cell in self.numbers or cell == BLANK for row in grid for cell in row)

    def moved(self, cell: Area, shift: Shift) -> Area:
        """Return the cell that lies this far from another. It may be off the book."""
        if not cell.sheet:
            return cell
        sheet, row, column = cell.sheet, cell.top + shift[1], cell.left + shift[2]
        if shift[0]:
            at = self.sheets.index(sheet) + shift[0]
            sheet = self.sheets[at] if 0 <= at < len(self.sheets) else ""
        return Area(sheet, row, column, row, column)

    def moved_grid(self, grid: Grid, shift: Shift) -> Grid:
        """Return the cells that lie this far from a block's."""
        return [[self.moved(cell, shift) for cell in row] for row in grid]

    def is_table(self, cells: list[Area]) -> bool:
        """Tell whether cells are rows of data: alike but for gaps, and not slowly drifting."""
        by_row = groupby(cells, lambda cell: cell.top)
        rows = {top: {cell.left: self.numbers[cell] for cell in row} for top, row in by_row}
        if len(rows) < _MIN_ROWS:
            return False
        columns, first = sorted({cell.left for cell in cells}), min(rows)
        block = np.array([[row.get(c, nan) for c in columns] for row in rows.values()])[:-1]
        filled = ~np.isnan(block)
        recurs = filled[len(block) // 4 :].any(axis=0)
        has_heading = filled[:, ~recurs].sum() > 3  # as weights above a table of cases would be
        is_spaced = max(rows) - first > 1.1 * len(rows)
        is_small = len(cells) < _MIN_TABLE and (len(columns) < 3 or filled.mean() < _FULL)
        if has_heading or is_small or (is_spaced and not filled[:, recurs].all()):
            return False
        block = block[:, recurs]
        return not (
            _starts_short(block) or _drifts(block) or (block.shape[1] > 2 and _drifts(block.T))
        )


def _starts_short(block: Floats) -> bool:
    """Tell whether columns of long figures begin with short ones, as given weights are."""
    counts = np.where(np.abs(block) > 0, np.vectorize(decimals)(block), nan)
    is_short = counts <= np.nanmax(counts, axis=0, initial=0).clip(max=6) - 2
    return bool(is_short[np.isfinite(counts)][:_FIRST_FIGURES].sum() >= _MIN_WEIGHTS)


def _drifts(block: Floats) -> bool:
    """Tell whether several figures change a little each time that the rows repeat, like weights."""
    filled, lags = ~np.isnan(block), range(1, len(block) // 2 + 1)
    period = next((n for n in lags if (filled[n:] != filled[:-n]).sum() < 3), 1)
    series = block[: len(block) // period * period].reshape(-1, period * block.shape[1])
    steps = np.abs(np.diff(series, axis=0))
    is_small = (steps > 0) & (steps < _DRIFT * np.abs(series[1:]))
    return bool((2 * is_small.sum(axis=0) > np.isfinite(steps).sum(axis=0).clip(2)).sum() > 2)


def figures_in(area: Area, read: Callable[[Area], Block]) -> Iterator[tuple[Area, float]]:
    """Yield each cell that has a number, or text such as "0,5933" or "net = 0.3775"."""
    for top in range(area.top, area.bottom + 1, _ROWS_AT_ONCE):
        part = area._replace(top=top, bottom=min(top + _ROWS_AT_ONCE - 1, area.bottom))
        block = read(part)
        numbers = block.numbers.copy()
        for at, text in block.others.items():
            if isinstance(text, str) and (figure := _TEXT_FIGURE.search(text)):
                # In a worked example, 1,875 has a decimal comma.
                numbers[at] = min(readings(figure[1]).values(), key=abs, default=nan)
        for row, column in np.argwhere(np.isfinite(numbers)).tolist():
            yield part.part(row, column), float(numbers[row, column])


def times(shift: Shift, n: int) -> Shift:
    """Return a shift made n times over."""
    return n * shift[0], n * shift[1], n * shift[2]


def distance(one: Area, other: Area) -> int:
    """Count the rows and columns between two cells."""
    return abs(one.top - other.top) + abs(one.left - other.left)


def cells_of(grids: Iterable[Grid]) -> set[Area]:
    """Return every cell of these grids."""
    return {cell for grid in grids for row in grid for cell in row} - {BLANK}


@lru_cache(1 << 16)
def decimals(number: float) -> int:
    """Count a number's decimals, up to `ALL_DECIMALS`."""
    shortest = float(f"{number:.14g}")
    return next((n for n in range(ALL_DECIMALS) if round(shortest, n) == shortest), ALL_DECIMALS)
