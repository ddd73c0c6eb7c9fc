"""A stage's weights, inputs and targets are given random values, and all else is worked out.

A cell is a quantity if it is the same multiple of it at every one of these probes.
"""

from collections.abc import Callable
from decimal import Decimal
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from xlnn import equations
from xlnn.arrays import Flags, Floats
from xlnn.auditing.discovery.activations import with_parameter
from xlnn.auditing.discovery.passes import PassLayer
from xlnn.auditing.rules import Quantity

GROUP = 24  # probes. In the first group every case has an error, and in each other one case alone
MAX_GROUPS = 9
ALL = -1  # in place of a case or a neuron, for a sum over them
LOSSES = ("Square", "Likelihood")


class Role(NamedTuple):
    """A role is one figure: a quantity's, or a step's between two quantities."""

    kind: str
    k: int
    h: int
    i: int = 0  # the column of a weight, where -1 is the bias
    case: int = ALL

    @property
    def quantity(self) -> Quantity:
        """Return the block that the figure belongs to."""
        return Quantity(self.kind, self.k)


class Probes:
    """These are the true figures of a stage, with the probes along the first axis."""

    def __init__(
        self,
        inputs: Floats,
        weights: list[Floats],
        layers: list[PassLayer],
        step: Callable[[int, Floats], Floats],
    ) -> None:
        self.weights, self.activations = weights, [layer.activation for layer in layers]
        self.bias_signs = [layer.bias_sign for layer in layers]
        self._functions = [with_parameter(each.activation, each.parameter) for each in layers]
        self.nets: list[Floats] = []
        self.outputs, self._fed = [inputs], []
        for k, (name, sign) in enumerate(zip(self.activations, self.bias_signs, strict=True), 1):
            below = self.outputs[-1]
            self._fed.append(np.concatenate([below, np.full_like(below[:, :1], sign)], axis=1))
            self.nets.append(net := equations.net(weights[k - 1], self._fed[-1]))
            function = self._functions[k - 1].function
            self.outputs.append(step(k, net) if name == "step" else function(net.mT).mT)
        self.figures: dict[Role, Floats] = {}
        self.mistaken: dict[Any, Any] = {}  # kept for `causes`

    def learn(self, targets: Floats, loss: str, learning: list[int]) -> None:
        """Work out the backward pass, and list every figure."""
        self.targets, self.loss, self.learning = targets, loss, learning
        output, depth = self.outputs[-1], len(self.nets)
        error = targets - output
        self._add("Output", 0, self.outputs[0])
        self._add("Targets", 0, targets)
        for k in range(1, depth + 1):
            self._add_by_weight("Before", k, self.weights[k - 1])
            self._add("Net", k, self.nets[k - 1])
            self._add("Output", k, self.outputs[k])
        likelihood = -targets * np.log(output)
        if self.activations[-1] != "softmax":
            likelihood -= (1 - targets) * np.log(1 - output)
        for kind, terms in zip(LOSSES, (error**2, likelihood), strict=True):
            self._add(kind, depth, terms)
            for case in range(terms.shape[2]):
                self.figures[Role(kind, depth, ALL, 0, case)] = terms[:, :, case].sum(axis=1)
            self.figures[Role(kind, depth, ALL)] = terms.sum(axis=(1, 2))
        for k in range(depth, 0, -1):
            activation, net, y = self._functions[k - 1], self.nets[k - 1], self.outputs[k]
            slope = activation.slope(net, y)
            if k == depth and loss == "cross-entropy":
                delta = error
            elif activation.whole_layer:
                delta = y * (error - (y * error).sum(axis=1, keepdims=True))
            else:
                delta = equations.delta(slope, error)
            self._add("Delta", k, delta)
            self._add("Error", k, error)
            self._add("Slope", k, slope)
            weights, fed = self.weights[k - 1], self._fed[k - 1]
            self._add_by_weight("Gradient", k, delta[..., learning] @ fed[..., learning].mT)
            for case in range(fed.shape[2]):
                deltas, inputs = delta[:, :, case, None], fed[:, None, :, case]
                if fed.shape[2] > 1:
                    self._add_by_weight("Gradient", k, deltas * inputs, case)
                self._add_by_weight("Product", k, weights * inputs, case)
                if k > 1:
                    self._add_by_weight("Path", k, weights * deltas, case)
            error = weights[:, :, :-1].mT @ delta

    def share_bias(self, k: int) -> None:
        """List the figures of one bias for the whole of layer k, under the neuron ALL."""
        biases = self.weights[k - 1][:, :, -1].T
        gradients = [self.figures[Role("Gradient", k, h, -1)] for h in range(len(biases))]
        self.figures[Role("Before", k, ALL, -1)] = biases[0]
        self.figures[Role("Gradient", k, ALL, -1)] = np.sum(gradients, axis=0)

    def matches(self, values: Floats, among: Flags | None = None) -> list[tuple[Role, float]]:
        """List the figures of which the values are a multiple, at these probes, with the factor."""
        roles, table, prints = self._table
        if among is not None:
            if np.count_nonzero(np.abs(values[among]) > 1e-9) < 3:
                return []
            table, values = table[:, among], values[among]
            prints = fingerprint(table)
        own = fingerprint(values)
        near = np.flatnonzero(np.abs(prints - own) <= 1e-7 * abs(own))
        return [(roles[n], scale) for n in near if (scale := multiple(values, table[n]))]

    @cached_property
    def _table(self) -> tuple[list[Role], Floats, Floats]:
        table = np.array(list(self.figures.values()))
        return list(self.figures), table, fingerprint(table)

    def _add(self, kind: str, k: int, block: Floats) -> None:
        for h, case in product(*map(range, block.shape[1:])):
            self.figures[Role(kind, k, h, 0, case)] = block[:, h, case]

    def _add_by_weight(self, kind: str, k: int, block: Floats, case: int = ALL) -> None:
        for h, i in product(range(block.shape[1]), range(-1, block.shape[2] - 1)):
            self.figures[Role(kind, k, h, i, case)] = block[:, h, i]


_WAVES = np.random.default_rng(1).uniform(0.5, 1.5, (GROUP * MAX_GROUPS, 2))


def fingerprint(values: Floats) -> Any:
    """Return a number that all multiples of these values share."""
    sums = values @ _WAVES[: values.shape[-1]]
    return sums[..., 0] / sums[..., 1]


def close(values: Floats, right: Floats) -> Flags:
    """Say where values are right, apart from the noise of floating point."""
    return np.abs(values - right) <= 1e-11 + 1e-8 * np.abs(right)


def differs(value: float, right: float, *typed: float) -> bool:
    """Tell whether a value is wrong, allowing for the rounding of the typed figures behind it."""
    slack = 1e-13 + 1e-9 * abs(right)
    for figure in typed:
        decimals = -int(Decimal(f"{figure:.15g}").as_tuple().exponent)
        slack += 2 * 10.0**-decimals if decimals > 2 else 0.005 * (figure != 0)
    return not abs(value - right) <= slack


def multiple(values: Floats, of: Floats) -> float:
    """Return the factor between two lists of values, or 0 if there is none."""
    size = of @ of
    scale = float(values @ of / size) if size > 1e-20 else 0.0
    return scale if abs(scale) > 1e-10 and close(values, scale * of).all() else 0.0
