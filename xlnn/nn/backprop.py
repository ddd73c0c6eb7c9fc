"""Backpropagation is written once: NumPy runs it as it is, and it is compiled for long runs.

Each small function that takes `at` is a rule: one formula for every cell of a layer, which
`primitives.py` applies. An error is o − y, so a gradient here points the way that lowers the loss.
docs/internals/engine.md explains both paths.
"""

from collections.abc import Callable, Sequence

import numpy as np

from xlnn.arrays import Floats, Ints
from xlnn.nn import primitives as ops
from xlnn.nn.activations import ACTIVATIONS, Activation
from xlnn.nn.buffers import ROWS_AT_ONCE, LayerBuffers, Parameters, Setup
from xlnn.nn.optimizers import FIRST_DECAY, SECOND_DECAY
from xlnn.nn.primitives import At

Layers = Sequence[LayerBuffers]


def train(setup: Setup, layers: Layers, scratch: Layers, orders: Ints) -> int:
    """Learn from the setup's places in each of `orders`, which has a row for each epoch.

    Returns how many epochs it took to reach the tolerance, or 0 if that was not met. Losses are
    worked out in `scratch`, so that `layers` are left holding the last update.
    """

    def epoch(order: Ints) -> bool:
        for batch in ops.batches(order[setup.first_place : setup.end_place], setup.batch_size):
            update(setup, layers, scratch, batch)
        if not setup.checks_tolerance:
            return False
        return loss(setup, order.size, sum_of_terms(setup, scratch, order)) <= setup.tolerance

    return ops.epochs_until(orders, epoch)


def update(setup: Setup, layers: Layers, scratch: Layers, batch: Ints) -> None:
    """Learn from one batch of rows. Every delta is found before any weight changes."""
    rows = batch.size
    setup.share = _row_share(setup, rows)
    if setup.optimizer.keeps_moments:
        count = setup.adam_updates[0, 0] = setup.adam_updates[0, 0] + 1
        setup.first_correction = 1 / (1 - FIRST_DECAY**count)
        setup.second_correction = 1 / (1 - SECOND_DECAY**count)
    forward(setup, layers, batch)
    backward(setup, layers, rows)
    if setup.finite_difference:
        _change_by_differences(setup, layers, scratch, batch)
        return
    for layer in layers:
        ops.each_gradient(setup, _change, layer.weights, layer.x, layer.delta, rows)
        if layer.trains_bias:
            ops.each_gradient(setup, _change, layer.bias, layer.one, layer.delta, rows)


def _row_share(setup: Setup, rows: int) -> float:
    return 1 / rows if setup.averages_rows else 1.0


def forward(setup: Setup, layers: Layers, batch: Ints) -> None:
    """Work out Net and Output for these rows, from the first layer to the last."""
    rows, last = batch.size, layers[-1]
    ops.take(setup.inputs, batch, layers[0].x)
    ops.take(setup.targets, batch, last.target)
    if setup.weighs_rows:
        ops.take(setup.row_weights, batch, last.row_weight)
    for layer in layers:
        ops.each_net(setup, _activate, layer, rows)
    if last.softmax:
        ops.row_maxima(last.net, last.row_max, rows)
        ops.each_cell(setup, _exponentiate, last, last.net, rows)
        ops.row_sums(last.output, last.row_sum, rows)
        ops.each_cell(setup, _normalise, last, last.output, rows)


def _activate(setup: Setup, layer: LayerBuffers, at: At, net: Floats) -> None:
    layer.net[at] = net
    layer.output[at] = _by_neuron(layer, at, lambda activation: activation.function(net))


def _by_neuron(layer: LayerBuffers, at: At, result: Callable[[Activation], Floats]) -> Floats:
    """Try each of the layer's activations in turn, of which each neuron keeps its own."""
    found, *others = (result(ACTIVATIONS[name]) for name in layer.activations)
    for kind, other in enumerate(others, 1):
        found = np.where(layer.kinds[at] == kind, other, found)
    return found


def _exponentiate(setup: Setup, last: LayerBuffers, at: At, net: Floats) -> None:
    last.output[at] = np.exp(net - last.row_max[at])


def _normalise(setup: Setup, last: LayerBuffers, at: At, power: Floats) -> None:
    last.output[at] = power / last.row_sum[at]


def backward(setup: Setup, layers: Layers, rows: int) -> None:
    """Work out Error and Delta, from the last layer to the first."""
    last = layers[-1]
    ops.each_cell(setup, _output_delta, last, last.output, rows)
    if last.softmax and not setup.cancels_slope:
        ops.row_sums(last.delta, last.row_sum, rows)
        ops.each_cell(setup, _softmax_delta, last, last.output, rows)
    for k in range(len(layers) - 1, 0, -1):
        ops.each_error(setup, _hidden_delta, layers[k - 1], layers[k], rows)


def _output_delta(setup: Setup, last: LayerBuffers, at: At, output: Floats) -> None:
    error = setup.term.error(last.target[at], output)
    if setup.error_scale != 1:  # NumPy takes as long to multiply by 1
        error = setup.error_scale * error
    if setup.weighs_rows:
        error = last.row_weight[at] * error
    last.error[at] = error
    if setup.cancels_slope:
        last.delta[at] = error
    elif last.softmax:
        last.delta[at] = output * error
    else:
        last.delta[at] = _slopes(last, at) * error


def _softmax_delta(setup: Setup, last: LayerBuffers, at: At, output: Floats) -> None:
    """Apply the rest of softmax's Jacobian: each net moves every output."""
    last.delta[at] = output * (last.error[at] - last.row_sum[at])


def _hidden_delta(setup: Setup, layer: LayerBuffers, at: At, error: Floats) -> None:
    layer.error[at] = error
    layer.delta[at] = _slopes(layer, at) * error


def _slopes(layer: LayerBuffers, at: At) -> Floats:
    return _by_neuron(layer, at, lambda each: each.slope(layer.net[at], layer.output[at]))


def _change(setup: Setup, block: Parameters, at: At, gradient: Floats) -> None:
    """Change the weights, given Delta × x summed over the batch."""
    before = block.values[at]
    step = setup.optimizer.step(gradient, setup, block, at)
    if setup.momentum:
        step = step + setup.momentum * block.change[at]
    if block.decays:
        step = step - setup.rate * setup.weight_decay * before
    if setup.keeps_change:
        block.change[at] = step
    block.values[at] = before + step


def _change_by_differences(setup: Setup, layers: Layers, scratch: Layers, batch: Ints) -> None:
    """Measure every gradient by a finite difference, and only then change the weights."""
    start = sum_of_terms(setup, scratch, batch)
    for layer in layers:
        _measure_gradient(setup, layer.weights, scratch, batch, start)
        if layer.trains_bias:
            _measure_gradient(setup, layer.bias, scratch, batch, start)
    for layer in layers:
        ops.each_cell(setup, _change, layer.weights, layer.weights.gradient, layer.weights.inputs)
        if layer.trains_bias:
            ops.each_cell(setup, _change, layer.bias, layer.bias.gradient, layer.bias.inputs)


def _measure_gradient(
    setup: Setup, block: Parameters, scratch: Layers, batch: Ints, start: float
) -> None:
    for cell in ops.cells(block.values):
        weight = block.values[cell]
        block.values[cell] = weight + setup.difference_step
        rise = setup.objective_scale * (sum_of_terms(setup, scratch, batch) - start)
        block.values[cell] = weight
        block.gradient[cell] = -rise / setup.difference_step


def loss(setup: Setup, rows: int, terms: float) -> float:
    """Turn the sum of that many rows' terms into their loss."""
    return setup.loss_scale * _row_share(setup, rows) * terms


def sum_of_terms(setup: Setup, scratch: Layers, chosen: Ints) -> float:
    """Feed the chosen rows forward, and add up their loss terms."""

    def terms(batch: Ints) -> float:
        forward(setup, scratch, batch)
        return batch_terms(setup, scratch[-1], batch.size)

    return ops.sum_over_batches(chosen, ROWS_AT_ONCE, terms)


def batch_terms(setup: Setup, last: LayerBuffers, rows: int) -> float:
    """Add up the loss terms of the rows that were last fed forward."""
    ops.each_cell(setup, _loss_term, last, last.net, rows)
    return ops.total(last.terms, rows)


def _loss_term(setup: Setup, last: LayerBuffers, at: At, net: Floats) -> None:
    if last.softmax and setup.cancels_slope:
        net = net - last.row_max[at] - np.log1p(last.row_sum[at] - 1.0)  # which is ln(output)
    term = setup.term.function(last.target[at], last.output[at], net)
    last.terms[at] = last.row_weight[at] * term if setup.weighs_rows else term
