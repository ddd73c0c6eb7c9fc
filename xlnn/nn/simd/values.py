"""A `Value` stands for a number, or a vector of them, that compiled code will work out.

Arithmetic on one works nothing out: it adds the instruction to the function being written, which
is called tracing. Only `multiply_add` fuses and only a `Product` reorders, so Before +
Change is exactly the new weight.
"""

import math
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir

from xlnn.nn.simd.processor import VECTOR_BYTES

INTEGER, LANE_NUMBER, POINTER = ir.IntType(64), ir.IntType(32), ir.PointerType()
REALS = {4: ir.FloatType(), 8: ir.DoubleType()}  # by their size in bytes


@dataclass
class Trace:
    """A trace is a function that is being written, whose floats are all of one size."""

    builder: ir.IRBuilder
    dtype: np.dtype[Any]
    batch: Any = None  # the rows that are being gone through, and the place reached among them

    @property
    def real(self) -> ir.Type:
        """Return LLVM's type for its floats."""
        return REALS[self.dtype.itemsize]


TRACE: ContextVar[Trace] = ContextVar("trace")

Number = Any  # a Value, or a Python number where it is known while tracing


def width_for(size: int, dtype: np.dtype[Any]) -> int:
    """Return how many lanes a vector has, along a row of that many cells."""
    return min(VECTOR_BYTES // dtype.itemsize, 1 << (size - 1).bit_length())


def vector_type(element: ir.Type, width: int) -> ir.Type:
    """Return the type of a vector, which for one lane is a plain number."""
    return ir.VectorType(element, width) if width > 1 else element


class Value:
    """A value takes the operators and NumPy functions that a rule may use."""

    def __init__(self, instruction: ir.Value) -> None:
        self.instruction = instruction

    @property
    def width(self) -> int:
        """Count its lanes."""
        return getattr(self.instruction.type, "count", 1)

    def __add__(self, other: Number) -> Number:
        return self if known(other) == 0 else _apply("add", self, other)

    def __mul__(self, other: Number) -> Number:
        if known(other) == 0 and _are_whole(self, other):
            return 0
        return self if known(other) == 1 else _apply("mul", self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: Number) -> Number:
        return _apply("sub", self, other)

    def __rsub__(self, other: Number) -> Number:
        return _apply("sub", other, self)

    def __truediv__(self, other: Number) -> Number:
        return emit("fdiv", self, other)

    def __rtruediv__(self, other: Number) -> Number:
        return emit("fdiv", other, self)

    def __rpow__(self, base: float) -> Number:
        return np.exp(self * math.log(base))

    def __neg__(self) -> Number:
        return emit("fneg", self)

    def __eq__(self, other: Number) -> Number:
        return _compare("==", self, other)

    def __gt__(self, other: Number) -> Number:
        return _compare(">", self, other)

    def __lt__(self, other: Number) -> Number:
        return _compare("<", self, other)

    def __le__(self, other: Number) -> Number:
        return _compare("<=", self, other)

    def __bool__(self) -> bool:
        raise TypeError("A rule cannot branch on a value: use np.where.")

    def __array_ufunc__(self, function: np.ufunc, method: str, *operands: Number) -> Number:
        return FUNCTIONS[function](*operands)

    def __array_function__(self, function: Any, kinds: Any, operands: Any, keywords: Any) -> Number:
        return FUNCTIONS[function](*operands)


class Product(Value):
    """A multiple of this product scales the first factor, which many vectors share."""

    def __init__(self, shared: Value, other: Value) -> None:
        super().__init__((shared * other).instruction)
        self._shared, self._other = shared, other

    def __rmul__(self, factor: Number) -> Number:
        return factor * self._shared * self._other


def known(number: Number) -> Any:
    """Return a number if it is known while tracing, or else None."""
    return None if isinstance(number, Value) else number


def as_vector(number: Number, width: int, element: ir.Type | None = None) -> ir.Value:
    """Return a number as floats, or as `element`s. A plain one is repeated in every lane."""
    trace = TRACE.get()
    element = element or trace.real
    if not isinstance(number, Value):
        return _constant(element, width, number)
    builder, found = trace.builder, number.instruction
    if found.type == INTEGER != element:
        found = builder.sitofp(found, element)
    if number.width == width:
        return found
    first = builder.insert_element(ir.VectorType(found.type, 1)(None), found, LANE_NUMBER(0))
    return builder.shuffle_vector(first, first, ir.VectorType(LANE_NUMBER, width)(None))


@cache
def _constant(element: ir.Type, width: int, number: float) -> ir.Constant:
    return vector_type(element, width)(number if element == INTEGER else float(number))


def _are_whole(*numbers: Number) -> bool:
    return all(
        n.instruction.type == INTEGER if isinstance(n, Value) else isinstance(n, int)
        for n in numbers
    )


def _alike(*numbers: Number, element: ir.Type | None = None) -> list[ir.Value]:
    width = max(number.width if isinstance(number, Value) else 1 for number in numbers)
    return [as_vector(number, width, element) for number in numbers]


def emit(instruction: str, *numbers: Number, element: ir.Type | None = None) -> Value:
    """Write the instruction that LLVM's builder has under this name."""
    return Value(getattr(TRACE.get().builder, instruction)(*_alike(*numbers, element=element)))


def _apply(operation: str, a: Number, b: Number) -> Value:
    return (
        emit(operation, a, b, element=INTEGER) if _are_whole(a, b) else emit(f"f{operation}", a, b)
    )


def _compare(sign: str, a: Number, b: Number) -> Value:
    builder = TRACE.get().builder
    if _are_whole(a, b):
        return Value(builder.icmp_signed(sign, *_alike(a, b, element=INTEGER)))
    return Value(builder.fcmp_ordered(sign, *_alike(a, b)))


def where(flags: Value, a: Number, b: Number) -> Value:
    """Pick `a` in the lanes that are flagged, and `b` in the others."""
    return emit("select", flags, a, b, element=INTEGER if _are_whole(a, b) else None)


def _intrinsic(name: str) -> Callable[..., Value]:
    def call(*numbers: Number) -> Value:
        builder, operands = TRACE.get().builder, _alike(*numbers)
        kind, module = operands[0].type, builder.module
        full_name = f"llvm.{name}.{f'v{kind.count}' if hasattr(kind, 'count') else ''}"
        full_name += TRACE.get().real.intrinsic_name
        signature = ir.FunctionType(kind, [kind] * len(operands))
        function = module.globals.get(full_name) or ir.Function(module, signature, full_name)
        return Value(builder.call(function, operands))

    return call


multiply_add = _intrinsic("fmuladd")  # a × b + c, rounded only once where the processor can

# A NaN survives if it is the first operand of the maximum or minimum, as in NumPy.
FUNCTIONS: dict[object, Callable[..., Number]] = {
    np.where: where,
    np.maximum: lambda a, b: where(b > a, b, a),
    np.minimum: lambda a, b: where(a > b, b, a),
    np.abs: _intrinsic("fabs"),
    np.sqrt: _intrinsic("sqrt"),
    np.ones_like: lambda like: 1.0,
}


def shuffled(a: Value, b: Value, lanes: range) -> Value:
    """Pick these lanes from those of `a` followed by those of `b`."""
    builder = TRACE.get().builder
    if len(lanes) == 1:
        return Value(builder.extract_element(a.instruction, LANE_NUMBER(lanes[0])))
    picks = ir.VectorType(LANE_NUMBER, len(lanes))(list(lanes))
    return Value(builder.shuffle_vector(a.instruction, b.instruction, picks))


def joined(parts: list[Value]) -> Value:
    """Put values side by side in one vector."""
    if len(parts) == 1:
        return parts[0]
    if parts[0].width > 1:
        a, b = joined(parts[: len(parts) // 2]), joined(parts[len(parts) // 2 :])
        return shuffled(a, b, range(2 * a.width))
    vector = as_vector(0.0, len(parts))
    for lane, part in enumerate(parts):
        vector = TRACE.get().builder.insert_element(vector, part.instruction, LANE_NUMBER(lane))
    return Value(vector)


def first_lanes(count: Number, width: int) -> Number:
    """Return a flag for each lane, true in the first `count`."""
    lanes = joined([Value(as_vector(lane, 1)) for lane in range(width)])
    return lanes < count


def loop(
    stop: Number, step: int = 1, unrolled: int = 1, carried: list[Number] | None = None
) -> Iterator[Number]:
    """Count from 0 in compiled code, which goes round at least once. It is traced only once.

    Up to `unrolled` rounds are written out in full instead. Whatever one round hands to the next
    must be kept in the list `carried`.
    """
    if known(stop) is not None and stop <= step * unrolled:
        yield from range(0, stop, step)
        return
    builder, carried = TRACE.get().builder, carried or []
    before, body = builder.block, builder.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    starts = [INTEGER(0), *(each.instruction for each in carried)]
    nodes = [builder.phi(start.type) for start in starts]
    index, *carried[:] = map(Value, nodes)
    yield index
    ends = [index + step, *carried]
    for node, start, end in zip(nodes, starts, ends, strict=True):
        node.add_incoming(start, before)
        node.add_incoming(end.instruction, builder.block)
    after = builder.append_basic_block()
    builder.cbranch((ends[0] < stop).instruction, body, after)
    builder.position_at_end(after)


def tiles(count: int, size: int) -> Iterator[tuple[Number, int]]:
    """Cut a count into tiles of that size and one of the rest. Yield each one's start and size."""
    rest = count % size
    yield from ((start, size) for start in loop(count - rest, size))
    if rest:
        yield count - rest, rest
