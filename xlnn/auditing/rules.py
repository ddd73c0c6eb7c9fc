"""One update is a chain of quantities, each worked from the sheet's own cells where it has them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from xlnn import equations
from xlnn.arrays import Floats
from xlnn.equations.intervals import NOISE, IntervalArray, through
from xlnn.nn.activations import ACTIVATIONS, Activation
from xlnn.nn.losses import LOSS_FUNCTIONS
from xlnn.nn.optimizers import OPTIMIZERS
from xlnn.nn.types import Layer, Settings

BY_ROW = ("Net", "Output", "Error", "Delta")  # neurons × rows
LIKE_WEIGHTS = ("Gradient", "Change", "After")
_SIGMOID = ACTIVATIONS["sigmoid"]
_POWERS_OF_E = [ACTIVATIONS[name] for name in ("sigmoid", "tanh", "softmax")]
_LARGEST_POWER = 30  # of e that is worth rounding; far larger ones overflow


class Quantity(NamedTuple):
    """A quantity is one block of figures of layer k, such as Net_1."""

    kind: str
    k: int

    def __str__(self) -> str:
        return f"{self.kind}_{self.k}"


INPUTS, TARGETS, RATE = Quantity("Output", 0), Quantity("Targets", 0), Quantity("LearningRate", 0)
ROW_WEIGHTS = Quantity("RowWeights", 0)  # 1 × rows


def quantities(depth: int) -> list[Quantity]:
    """Return what an update works out, in order."""
    forward = [Quantity(kind, k) for k in range(1, depth + 1) for kind in BY_ROW[:2]]
    back = [Quantity(kind, k) for k in range(depth, 0, -1) for kind in (*BY_ROW[2:], *LIKE_WEIGHTS)]
    return forward + back


class Convention(NamedTuple):
    """A sign is 1 where those figures point down the loss, as o - y does, and otherwise -1."""

    error: int = 1
    gradient: int = 1
    change: int = 1
    averaged_in: str | None = "Gradient"  # the kind of quantity that divides by the rows


class Substitution(NamedTuple):
    """Other figures are taken for an operand of a quantity, or for its result if that is None."""

    quantity: Quantity
    operand: Quantity | None
    instead: "Callable[[Calculation, int, IntervalArray], IntervalArray]"  # of k, the right figures


@dataclass(eq=False)
class Calculation:
    """A calculation applies the equations to a sheet's figures, under the sheet's convention."""

    layers: Sequence[Layer]
    settings: Settings
    convention: Convention
    shown: dict[Quantity, IntervalArray]  # NaN in a blank cell
    decimals: int | None = None  # that the quantities which are not shown may have been rounded to
    substitutions: tuple[Substitution, ...] = ()
    done: dict[Quantity, Any] = field(default_factory=dict)
    e: float | None = None  # what the sheet takes for e, such as 2.718

    @property
    def loss(self) -> equations.Loss:
        """The loss measures the last layer."""
        function, last = LOSS_FUNCTIONS[self.settings.loss_function], self.layers[-1]
        return equations.Loss(function, last.activations[0], last.neurons)

    def operands(self, quantity: Quantity) -> tuple[Quantity, ...]:
        """Return what a quantity is worked out from."""
        kind, k = quantity
        if kind == "Error":
            if k == len(self.layers):
                return TARGETS, Quantity("Output", k), *[ROW_WEIGHTS] * (ROW_WEIGHTS in self.shown)
            return Quantity("Before", k + 1), Quantity("Delta", k + 1)
        return {
            "Net": (Quantity("Before", k), Quantity("Output", k - 1)),
            "Output": (Quantity("Net", k),),
            "Delta": (Quantity("Error", k), Quantity("Net", k), Quantity("Output", k)),
            "Gradient": (Quantity("Delta", k), Quantity("Output", k - 1)),
            "Change": (Quantity("Gradient", k), RATE, Quantity("Before", k)),
            "After": (Quantity("Change", k), Quantity("Before", k)),
        }[kind]

    def worked(self, quantity: Quantity) -> Any:
        """Return what a quantity comes to, from the values of its operands."""
        if quantity not in self.done:
            values = [self._taken(quantity, q, self.value(q)) for q in self.operands(quantity)]
            result = getattr(self, f"_{quantity.kind.lower()}")(quantity.k, *values)
            self.done[quantity] = self._taken(quantity, None, result)
        return self.done[quantity]

    def value(self, quantity: Quantity) -> Any:
        """Return the sheet's own figures for a quantity, with those that it lacks worked out."""
        if self.is_whole(quantity):
            return self.shown[quantity]
        unseen = self.perhaps_rounded(self.worked(quantity))
        shown = self.shown.get(quantity)
        return unseen if shown is None else unseen.where(np.isnan(shown.middle), shown)

    def is_whole(self, quantity: Quantity) -> bool:
        """Return whether the sheet shows every figure of a quantity."""
        return quantity in self.shown and not np.isnan(self.shown[quantity].middle).any()

    def sources(self, quantity: Quantity) -> list[Quantity]:
        """Return a quantity and those that reach it without being shown in full, nearest first."""
        found = [quantity]
        for each in found:
            # A delta's net is looked into by way of the output, which would show its mistakes.
            operands = [q for q in self.operands(each) if (each.kind, q.kind) != ("Delta", "Net")]
            found += [q for q in operands if q not in found and not self.is_whole(q)]
        return found

    def with_substitution(self, substitution: Substitution) -> "Calculation":
        """Return the same calculation with one more mistake in it."""
        order = quantities(len(self.layers))
        earlier = order[: order.index(substitution.quantity)]
        done = {quantity: self.done[quantity] for quantity in earlier if quantity in self.done}
        return replace(self, substitutions=(*self.substitutions, substitution), done=done)

    def no_bias(self, k: int) -> Floats:
        """Return 1 for each of a neuron's weights, and 0 for its bias."""
        layer = self.layers[k - 1]
        return np.array([1.0] * layer.inputs + [0.0] * layer.has_bias)

    def perhaps_rounded(self, figures: Any) -> Any:
        """Widen intervals to take in what they would be once rounded as the sheet rounds."""
        if self.decimals is None:
            return figures
        low, high = figures.bounds
        return IntervalArray.between(
            np.minimum(low, low.round(self.decimals)), np.maximum(high, high.round(self.decimals))
        )

    def _with_rounded_products(self, total: Any, left: Any, right: Any) -> Any:
        """Widen the matrix product of two blocks for a sheet that rounds each of its terms."""
        if self.decimals is None:
            return total
        return total.hull(self.perhaps_rounded(left[:, :, None] * right[None]).sum(1)[:, 0])

    def _taken(self, quantity: Quantity, operand: Quantity | None, figures: Any) -> Any:
        for substitution in self.substitutions:
            if substitution.quantity == quantity and substitution.operand == operand:
                figures = substitution.instead(self, quantity.k, figures)
        return figures

    def _net(self, k: int, weights: Any, inputs: Any) -> Any:
        inputs = self._with_bias_input(k, inputs)
        return self._with_rounded_products(equations.net(weights, inputs), weights, inputs)

    def _output(self, k: int, net: Any) -> Any:
        def output(activation: Activation) -> Any:
            is_power = self.e and activation in _POWERS_OF_E
            power = net * np.log(self.e or math.e) if is_power else net
            result = equations.output(activation, power)
            if self.decimals is None or activation is not _SIGMOID:
                return result
            return result.hull(
                through(np.reciprocal, 1 + self.perhaps_rounded(through(np.exp, -power)))
            ).where(power.middle > -_LARGEST_POWER, result)

        return by_neuron(self.layers[k - 1].activations, output)

    def _error(self, k: int, first: Any, second: Any, row_weights: Any = 1) -> Any:
        if k < len(self.layers):
            weights = first[:, : self.layers[k - 1].neurons]
            summed = equations.hidden_error(weights, second)
            return self._with_rounded_products(summed, weights.T, second)
        target, output = (first, second)[:: self.convention.error]
        error = equations.output_error(self.loss, row_weights, target=target, output=output)
        return self._averaged("Error", error)

    def _delta(self, k: int, error: Any, net: Any, output: Any) -> Any:
        names = self.layers[k - 1].activations
        if k == len(self.layers) and self.loss.function.cancels_slope:
            return error
        if ACTIVATIONS[names[0]].whole_layer:
            return equations.softmax_delta(output, error, output, error)
        slopes = by_neuron(names, lambda f: equations.slope(f, net, output))
        delta = equations.delta(self.perhaps_rounded(slopes), error)
        if self.decimals is None or set(names) != {"sigmoid"}:
            return delta
        return delta.hull(self.perhaps_rounded(error * output) * (1 - output))  # from the left

    def _gradient(self, k: int, deltas: Any, inputs: Any) -> Any:
        inputs = self._with_bias_input(k, inputs)
        summed = self._with_rounded_products(equations.gradient(deltas, inputs), deltas, inputs.T)
        return self._averaged("Gradient", self.convention.error * self.convention.gradient * summed)

    def _change(self, k: int, gradient: Any, rate: Any, weights: Any) -> Any:
        settings, rate = self.settings, self.convention.change * rate
        step = equations.step(OPTIMIZERS["delta-rule"], self.convention.gradient * rate, gradient)
        if self.decimals is not None and Quantity("Gradient", k) not in self.shown:
            step = IntervalArray(step.middle, step.radius + self._lost_in_rate_times_delta(k))
        change = self._averaged("Change", step)
        if settings.weight_decay:
            decay = equations.decay(rate, settings.weight_decay, weights * self.no_bias(k))
            change = equations.change(change, decay=decay)
        return change if settings.train_bias else change * self.no_bias(k)

    def _lost_in_rate_times_delta(self, k: int) -> Any:
        """Return how far a change moves if rate × delta is rounded before the input comes in."""
        exact = self.value(Quantity("Delta", k)) * self.settings.learning_rate
        lost = 2 * (self.perhaps_rounded(exact).radius - exact.radius)
        inputs = self._with_bias_input(k, self.value(Quantity("Output", k - 1)))
        return self._averaged("Gradient", lost @ np.abs(inputs.middle).T)

    def _after(self, k: int, change: Any, weights: Any) -> Any:
        return weights + change if self.convention.change > 0 else weights - change

    def _averaged(self, kind: str, figures: Any) -> Any:
        here = self.convention.averaged_in == kind
        return figures / self.shown[INPUTS].shape[1] if here else figures

    def _with_bias_input(self, k: int, inputs: Any) -> Any:
        if not self.layers[k - 1].has_bias:
            return inputs
        ones = np.ones((1, inputs.shape[1]))
        if not isinstance(inputs, IntervalArray):
            return np.vstack([inputs, ones])
        radius = np.vstack([inputs.radius, NOISE * ones])
        return IntervalArray(np.vstack([inputs.middle, ones]), radius)


def by_neuron(names: Sequence[str], rule: Callable[[Activation], Any]) -> Any:
    """Apply a rule for each activation of a layer, and give each neuron the row of its own."""
    first, *others = dict.fromkeys(names)
    result = rule(ACTIVATIONS[first])
    for name in others:
        chosen, rows = name == np.array([names]).T, rule(ACTIVATIONS[name])
        is_interval = isinstance(rows, IntervalArray)
        result = rows.where(chosen, result) if is_interval else np.where(chosen, rows, result)
    return result


def activate(names: Sequence[str], net: Floats) -> Floats:
    """Return the outputs for nets that are plain numbers, neurons × rows."""
    return np.asarray(by_neuron(names, lambda activation: activation.function(net.T).T))
