"""These loops multiply matrices, in the way that suits their shapes and how they lie in memory.

Each keeps several sums going at once, since a processor can start a multiplication long before
the one before has finished.
"""

import math
from collections.abc import Callable, Iterator
from functools import reduce
from operator import add

import numpy as np

from xlnn.nn.simd.matrices import At, Matrix
from xlnn.nn.simd.processor import REGISTERS
from xlnn.nn.simd.values import (
    Number,
    Value,
    as_vector,
    first_lanes,
    joined,
    known,
    loop,
    multiply_add,
    shuffled,
    tiles,
    where,
)

SUMS = 3 * REGISTERS // 4  # in a tile: the other registers hold the factors
PARALLEL_SUMS = 8  # with fewer sums than this going at once, the processor waits
TILE_ROWS = 4  # a tile's usual rows
MANY_ROWS = 16  # from here on, it pays to copy a strip of the right factor into the panel
BLOCK = 128  # terms are added in blocks of this many, so that a strip stays in the fastest cache
SMALL_BLOCK = 16  # and of this many for few rows, so that the right factor is read nearly in order
PANEL_ARGUMENT = 1  # of the compiled function: the memory that a strip is copied into


def multiply(left: Matrix, right: Matrix, out: Matrix, start: Matrix | None = None) -> None:
    """Fill `out` with start + left @ right."""
    if out.is_sideways:
        multiply(right.T, left.T, out.T, start and start.T)
    elif right.is_sideways and out.shape[0] < MANY_ROWS:
        _by_dot_products(left, right, out, start)
    else:
        by_tiles(left, right, out, start)


def by_tiles(
    left: Matrix,
    right: Matrix,
    out: Matrix,
    start: Matrix | None = None,
    before_reading: Callable[..., None] = lambda *places: None,  # is told those in a row of `right`
) -> None:
    """Keep a tile of `out` in registers, and add cells of `left` times rows of `right` to it."""
    rows, width, vectors = out.shape[0], out.width, math.ceil(out.shape[1] / out.width)
    height = min(rows, PARALLEL_SUMS if vectors == 1 else TILE_ROWS)
    strips = math.ceil(vectors / min(SUMS // height, PARALLEL_SUMS))
    block = left.shape[1]
    if rows > height:
        block = BLOCK
    elif right.is_large and strips > 1:
        block = SMALL_BLOCK
    if left.shape[1] > block:
        for at in out.places():
            out[at] = start[at] if start else 0.0
        start = out
    for first, terms in _blocks(left, block):
        for vector, count in tiles(vectors, math.ceil(vectors / strips)):
            column, places = vector * width, [At(0, n * width, 1, width) for n in range(count)]
            cells = [at.moved(row, 0) for row in range(height) for at in places]
            strip = right.moved(first, column)
            if rows >= MANY_ROWS and (right.is_sideways or right.is_large):
                strip = _copied(strip, terms, places)
            for row in loop(out.used[0], height):
                starts = [start[at.moved(row, column)] if start else 0.0 for at in cells]
                sums, factors = Sums(starts, width, terms, 1), left.moved(row, first)
                for term in sums.terms():
                    before_reading(*(at.moved(first + term, column) for at in places))
                    _add_outer_product(sums, factors.moved(0, term), strip.row(term), places)
                tile = out.moved(row, column)
                for at, total in zip(cells, sums.totals(), strict=True):
                    tile[at] = total


def _blocks(left: Matrix, size: int) -> Iterator[tuple[Number, Number]]:
    """Yield the first term of each block, and how many it has."""
    depth = left.used[1]
    if left.shape[1] <= size:
        yield 0, depth
        return
    is_even = known(depth) and depth % size == 0
    for first in loop(depth, size):
        yield first, size if is_even else np.minimum(depth - first, size)


def _add_outer_product(sums: "Sums", column: Matrix, row: Matrix, places: list[At]) -> None:
    vectors = [row[at] for at in places]
    for number in range(sums.size // len(places)):
        factor = Value(as_vector(column[number, 0], places[0].width))
        for n, vector in enumerate(vectors, number * len(places)):
            sums.add(n, factor, vector)


def _copied(strip: Matrix, terms: Number, places: list[At]) -> Matrix:
    shape = BLOCK, len(places) * places[0].width
    panel = Matrix(PANEL_ARGUMENT, 0, shape, (shape[1], 1), shape)
    for term in loop(terms):
        source, copy = strip.row(term), panel.row(term)
        for at in places:
            copy[at] = source[at]
    return panel


def _by_dot_products(left: Matrix, right: Matrix, out: Matrix, start: Matrix | None) -> None:
    """Run vectors along the terms, and add up their lanes at the end."""
    depth, width = left.used[1], left.width
    for at in out.places():
        row, columns = left.row(at.row), right.moved(0, at.column)
        size = min(at.width, out.shape[1])
        sums = Sums([0.0] * size, width, depth, width)
        for term in sums.terms():
            factor = row[At(0, term, 1, width)]
            if known(depth) is None:  # the rows past a short batch's end are an earlier one's
                factor = where(first_lanes(depth - term, width), factor, 0.0)
            for n in range(size):
                sums.add(n, factor, columns[At(term, n, 0, width)])
        lanes = joined(sums.totals() + [Value(as_vector(0.0, width))] * (at.width - size))
        while (count := lanes.width) > at.width:
            lanes = reduce(add, (shuffled(lanes, lanes, range(n, count, 2)) for n in (0, 1)))
        out[at] = lanes + start[at] if start else lanes


class Sums:
    """These are sums of products, kept in registers. If they are few, each is split into parts."""

    def __init__(self, starts: list[Number], width: int, depth: Number, step: int) -> None:
        self.size, self._depth, self._step, self._part = len(starts), depth, step, 0
        count = math.ceil((known(depth) or 1) / step)
        self._parts = max(1, min(PARALLEL_SUMS // len(starts), count // 2))
        self._rest = count % self._parts
        starts = starts + [0.0] * (self._parts - 1) * len(starts)
        self._sums = [Value(as_vector(start, width)) for start in starts]

    def terms(self) -> Iterator[Number]:
        """Loop over the terms, which go to each part in turn."""
        stop = self._depth - self._rest * self._step if self._rest else self._depth
        unrolled = 2 if self.size < PARALLEL_SUMS else 1
        for first in loop(stop, self._parts * self._step, unrolled, self._sums):
            yield from self._one_for_each_part(first, self._parts)
        if self._rest:
            yield from self._one_for_each_part(stop + -stop % self._step, self._rest)

    def _one_for_each_part(self, first: Number, count: int) -> Iterator[Number]:
        for part in range(count):
            self._part = part
            yield first + part * self._step

    def add(self, number: int, a: Value, b: Value) -> None:
        """Add a × b to the sum of that number."""
        place = self._part * self.size + number
        self._sums[place] = multiply_add(a, b, self._sums[place])

    def totals(self) -> list[Value]:
        """Return each sum."""
        return [_sum(self._sums[number :: self.size]) for number in range(self.size)]


def _sum(values: list[Value]) -> Value:
    half = len(values) // 2
    return _sum(values[:half]) + _sum(values[half:]) if half else values[0]
