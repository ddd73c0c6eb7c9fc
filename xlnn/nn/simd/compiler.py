"""`backprop.train` is traced and compiled for one network's shape and settings."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from threading import Lock
from typing import Any

import numpy as np
from llvmlite import ir

from xlnn.arrays import Ints
from xlnn.nn import backprop
from xlnn.nn.buffers import LayerBuffers, Setup
from xlnn.nn.simd import elementary  # noqa: F401  (it registers its functions)
from xlnn.nn.simd.kernels import Buffers, Orders, TracedSetup
from xlnn.nn.simd.memory import Memory, aligned_zeros, padded_table
from xlnn.nn.simd.processor import FASTEST_CACHE, machine_code
from xlnn.nn.simd.values import INTEGER, POINTER, REALS, TRACE, Trace, Value, as_vector

# The compiled function takes pointers to the buffers, the panel, these tables and the orders;
# then the orders' shape; and then these fields of the Setup. All else is fixed in its code.
TABLES = ("inputs", "targets", "row_weights")
VARYING: dict[str, type] = {"first_place": int, "end_place": int}
VARYING |= {"rate": float, "weight_decay": float, "tolerance": float}
POINTERS = len(TABLES) + 3
WHOLE = INTEGER, ctypes.c_int64

_COMPILING = Lock()  # so that threads which need the same code wait for one to make it


@dataclass(frozen=True)
class Program:
    """A program is what to trace. Those with the same description have the same code."""

    description: str
    dtype: np.dtype[Any]
    parts: tuple[dict[str, Any], list[Buffers], list[Buffers]] = field(compare=False)


class CompiledTraining:
    """This runs `backprop.train` as machine code, on its own copy of the setup and the layers."""

    def __init__(
        self, setup: Setup, layers: list[LayerBuffers], scratch: list[LayerBuffers], dtype: type
    ) -> None:
        self._dtype = np.dtype(dtype)
        tables = [padded_table(getattr(setup, t), n, self._dtype) for n, t in enumerate(TABLES, 2)]
        matrices: Any = {name: own for name, (_, own) in zip(TABLES, tables, strict=True)}
        self._memory = Memory([replace(setup, **matrices), layers, scratch], self._dtype)
        self.setup, self.layers, _ = self._memory.arrays
        panel = aligned_zeros(FASTEST_CACHE, self._dtype)
        self._cells = [self._memory.cells, panel, *(cells for cells, _ in tables)]
        self._pointers = [cells.ctypes.data for cells in self._cells]
        self._functions: dict[tuple[bool, bool], Callable[..., int]] = {}

    def __call__(self, orders: Ints) -> int:
        """Train for these epochs, compiling first if that has not been done."""
        variant = self.setup.keeps_change, self.setup.checks_tolerance
        if variant not in self._functions:
            with _COMPILING:
                self._functions[variant] = _compiled(self._program(*variant))
        fields = (getattr(self.setup, name) for name in VARYING)
        return self._functions[variant](*self._pointers, orders.ctypes.data, *orders.shape, *fields)

    def _program(self, keeps_change: bool, checks_tolerance: bool) -> Program:
        setup, layers, scratch = self._memory.matrices
        fields = vars(setup) | dict.fromkeys(VARYING)
        fields |= {"keeps_change": keeps_change, "checks_tolerance": checks_tolerance}
        parts = fields, layers, scratch if checks_tolerance or setup.finite_difference else []
        return Program(repr(parts), self._dtype, parts)


@lru_cache(maxsize=64)
def _compiled(program: Program) -> Callable[..., int]:
    real = REALS[program.dtype.itemsize], np.ctypeslib.as_ctypes_type(program.dtype)
    kinds = [(POINTER, ctypes.c_void_p)] * POINTERS + [WHOLE] * 2
    kinds += [WHOLE if kind is int else real for kind in VARYING.values()]
    signature = ir.FunctionType(INTEGER, [kind for kind, _ in kinds])
    function = ir.Function(ir.Module(), signature, "train")
    for pointer in function.args[:POINTERS]:
        pointer.add_attribute("noalias")
    TRACE.set(trace := Trace(ir.IRBuilder(function.append_basic_block()), program.dtype))
    epochs, row_count, *varying = map(Value, function.args[POINTERS:])
    fields, layers, scratch = program.parts
    fields = {**fields, **dict(zip(VARYING, varying, strict=True))}
    setup = TracedSetup(**fields)
    setup.first_layer = layers[0]
    orders: Any = Orders(function.args[POINTERS - 1], epochs, row_count)
    trace.builder.ret(as_vector(backprop.train(setup, layers, scratch, orders), 1, INTEGER))
    return machine_code(function, [kind for _, kind in kinds], optimise=setup.batch_size == 1)
