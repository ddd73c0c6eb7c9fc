"""A run's buffers are moved into one block of memory, laid out so that vectors fit them."""

import math
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import numpy as np

from xlnn.arrays import Floats
from xlnn.nn.buffers import LayerBuffers, Parameters, Setup
from xlnn.nn.simd.matrices import Matrix
from xlnn.nn.simd.processor import CACHE_LINE
from xlnn.nn.simd.values import width_for

SPARE_ROWS = 16  # a matrix has room for a multiple of this many, since tiles overrun its end
SIDEWAYS = 0.75  # a matrix is kept by columns if it then takes at most this share of the vectors
CRITICAL_STRIDE = 512  # bytes: rows that are a multiple of this apart compete for the cache


class Memory:
    """Memory holds buffers twice over: as arrays for NumPy, and as matrices for tracing."""

    def __init__(self, buffers: list[Any], dtype: np.dtype[Any]) -> None:
        self._dtype, self._size = dtype, 0
        self._placed: dict[int, Matrix] = {}  # by the array's id, since layers share arrays
        self.matrices = _mapped(buffers, self._place)
        self.cells = aligned_zeros(self._size, dtype)
        self.arrays = _mapped(buffers, self._move)

    def _place(self, array: Floats) -> Matrix:
        if id(array) not in self._placed:
            rows, columns = array.shape
            down, across = (math.ceil(n / width_for(n, self._dtype)) for n in array.shape)
            if rows and columns * down <= SIDEWAYS * rows * across:
                self._placed[id(array)] = self._new_matrix(columns, rows).T
            else:
                self._placed[id(array)] = self._new_matrix(rows, columns)
        return self._placed[id(array)]

    def _new_matrix(self, rows: int, columns: int) -> Matrix:
        line, step = CACHE_LINE // self._dtype.itemsize, _padded(columns, self._dtype)
        if step * self._dtype.itemsize % CRITICAL_STRIDE == 0:
            step += line
        strides = step * (rows > 1), int(columns > 1)
        matrix = Matrix(0, self._size, (rows, columns), strides, (rows, columns))
        room = step * (_rounded_up(rows, SPARE_ROWS) if rows > 1 else rows)
        self._size += _rounded_up(room, line) + line
        return matrix

    def _move(self, array: Floats) -> Floats:
        matrix, size = self._placed[id(array)], self._dtype.itemsize
        strides = [size * max(stride, 1) for stride in matrix.strides]
        view = np.ndarray(array.shape, self._dtype, self.cells, size * matrix.start, strides)
        if array.any():  # memory that is never written to is never taken
            view[:] = array
        return view


def aligned_zeros(size: int, dtype: np.dtype[Any]) -> Floats:
    """Make cells that start on a cache line's edge."""
    cells = np.zeros(size + CACHE_LINE, dtype)
    return cells[-cells.ctypes.data % CACHE_LINE // dtype.itemsize :]


def padded_table(table: Floats, argument: int, dtype: np.dtype[Any]) -> tuple[Floats, Matrix]:
    """Copy a table with room beside each row. Its matrix leaves the number of rows open."""
    rows, columns = table.shape
    step = _padded(columns, dtype)
    cells = aligned_zeros(rows * step, dtype)
    cells[: rows * step].reshape(rows, step)[:, :columns] = table
    return cells, Matrix(argument, 0, (0, columns), (step, int(columns > 1)), (0, columns))


def _padded(size: int, dtype: np.dtype[Any]) -> int:
    return _rounded_up(size, width_for(size, dtype))


def _rounded_up(size: int, multiple: int) -> int:
    return size + -size % multiple


def _mapped(item: Any, function: Callable[[Floats], object]) -> Any:
    """Copy buffers, with the function's result in place of each array."""
    if isinstance(item, list):
        return [_mapped(each, function) for each in item]
    if isinstance(item, Setup | LayerBuffers | Parameters):
        return type(item)(*(_mapped(getattr(item, each.name), function) for each in fields(item)))
    return function(item) if isinstance(item, np.ndarray) else item
