"""Each function of `primitives.py` has a twin here, which writes loops when it is traced."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import add
from typing import Any

import numpy as np
from llvmlite import ir

from xlnn.nn import primitives
from xlnn.nn.buffers import Setup
from xlnn.nn.simd.matrices import At, Matrix, address
from xlnn.nn.simd.products import by_tiles, multiply
from xlnn.nn.simd.values import INTEGER, TRACE, Number, Product, Value, as_vector, known, loop

ops: Any = primitives  # the twins take other types than the primitives declare

Buffers = Any  # a Setup, LayerBuffers or Parameters with a Matrix for each array
Rule = Callable[[Buffers, Buffers, At, Value], None]

# A loop takes this many vectors in each round: fewer if its rule is long, as exp is.
WIDE_SPAN, NARROW_SPAN = 8, 2


class TracedSetup(Setup):
    """A primitive that is given a setup of this class calls its twin here."""

    inputs: Any  # a Matrix
    first_layer: Buffers

    def looks_ahead(self, block: Buffers) -> bool:
        """Return whether the next row's sums are made while these weights are being changed.

        That reads them once an update and not twice. The sums wait in the unused `gradient`.
        """
        suits = block.values.is_large and not block.values.is_sideways
        by_rows = self.batch_size == 1 and not self.finite_difference
        return block is self.first_layer.weights and suits and by_rows


@dataclass(frozen=True)
class RowNumbers:
    """These stand for an array of the numbers of rows, which may be a batch or a whole epoch."""

    memory: ir.Value
    size: Number

    def __getitem__(self, part: slice) -> "RowNumbers":
        return RowNumbers(address(self.memory, part.start, INTEGER), part.stop - part.start)

    def number(self, place: Number) -> Value:
        """Read one of them."""
        return Value(TRACE.get().builder.load(address(self.memory, place, INTEGER), typ=INTEGER))


@dataclass(frozen=True)
class Orders:
    """These stand for an array with a row for each epoch, which is its order of the rows."""

    memory: ir.Value
    epochs: Value
    row_count: Value


@ops.epochs_until.register
def _epochs_until(orders: Orders, epoch: Callable[[RowNumbers], Number]) -> int:
    builder = TRACE.get().builder
    for number in loop(orders.epochs):
        start = address(orders.memory, number * orders.row_count, INTEGER)
        if (reached := epoch(RowNumbers(start, orders.row_count))) is not False:
            with builder.if_then(reached.instruction):
                builder.ret((number + 1).instruction)
    return 0


@ops.batches.register
def _batches(
    rows: RowNumbers, size: int, carried: list[Number] | None = None
) -> Iterator[RowNumbers]:
    for first in loop(rows.size, size, carried=carried):
        count = 1 if size == 1 or known(rows.size) == 1 else np.minimum(rows.size - first, size)
        TRACE.get().batch = rows, first
        yield RowNumbers(address(rows.memory, first, INTEGER), count)


@ops.sum_over_batches.register
def _sum_over_batches(rows: RowNumbers, size: int, part: Callable[[RowNumbers], Value]) -> Value:
    found = [Value(as_vector(0.0, 1))]
    for batch in _batches(rows, size, found):
        found[0] += part(batch)
    return found[0]


@ops.cells.register
def _cells(values: Matrix) -> Iterator[tuple[Number, Number]]:
    return ((row, column) for row in loop(values.used[0]) for column in loop(values.used[1]))


@ops.take.register
def _take(table: Matrix, chosen: RowNumbers, out: Matrix) -> None:
    for row in loop(chosen.size):
        source, copy = table.row(chosen.number(row)), out.row(row)
        for at in source.places(WIDE_SPAN):
            copy[at] = source[at]


@ops.each_cell.register
def _each_cell(
    setup: TracedSetup, rule: Rule, subject: Buffers, values: Matrix, rows: Number
) -> None:
    for at in values.top(rows).places(NARROW_SPAN, masked=True):
        rule(setup, subject, at, values[at])


@ops.each_net.register
def _each_net(setup: TracedSetup, rule: Rule, layer: Buffers, rows: Number) -> None:
    weights, bias, net = layer.weights, layer.bias.values, layer.net.top(rows)
    if layer is setup.first_layer and setup.looks_ahead(weights):
        (_, place), sums = TRACE.get().batch, weights.gradient.row(0)
        with TRACE.get().builder.if_then((place == 0).instruction):
            by_tiles(layer.x, weights.values, sums)
        for at in net.places(WIDE_SPAN):
            net[at] = sums[at] + bias[at]
    else:
        multiply(layer.x.top(rows), weights.values, net, bias)
    _each_cell(setup, rule, layer, layer.net, rows)


@ops.each_error.register
def _each_error(
    setup: TracedSetup, rule: Rule, layer: Buffers, after: Buffers, rows: Number
) -> None:
    multiply(after.delta.top(rows), after.weights.values.T, layer.error.top(rows))
    _each_cell(setup, rule, layer, layer.error, rows)


@ops.each_gradient.register
def _each_gradient(
    setup: TracedSetup, rule: Rule, block: Buffers, x: Matrix, delta: Matrix, rows: Number
) -> None:
    x, delta = x.top(rows).T, delta.top(rows)

    def change(*places: At) -> None:
        """Change the weights at these places, which have the same x."""
        own = x[places[0]]
        for at in places:
            rule(setup, block, at, Product(own, delta[at]))

    if setup.looks_ahead(block):
        order, place = TRACE.get().batch
        following = setup.inputs.row(order.number(np.minimum(place + 1, order.size - 1)))
        by_tiles(following, block.values, block.gradient.row(0), before_reading=change)
    elif known(rows) == 1:
        for at in block.values.places(WIDE_SPAN):
            change(at)
    else:
        multiply(x, delta, block.gradient)
        _each_cell(setup, rule, block, block.gradient, block.inputs)


def _reduce_rows(combine: Callable[..., Number]) -> Callable[..., None]:
    def reduce_rows(values: Matrix, out: Matrix, rows: Number) -> None:
        for at in out.top(rows).places():
            found = [values[at]]
            for column in loop(values.shape[1] - 1, unrolled=WIDE_SPAN, carried=found):
                found[0] = combine(found[0], values[at._replace(column=column + 1)])
            out[at] = found[0]

    return reduce_rows


ops.row_maxima.register(Matrix, _reduce_rows(np.maximum))
ops.row_sums.register(Matrix, _reduce_rows(add))


@ops.total.register
def _total(values: Matrix, rows: Number) -> Value:
    found = [Value(as_vector(0.0, 1))]
    for row in loop(rows, carried=found):
        for column in loop(values.shape[1], carried=found):
            found[0] += values[row, column]
    return found[0]
