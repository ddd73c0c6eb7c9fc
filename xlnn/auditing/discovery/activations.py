"""An activation is told by its values at a few trial nets, however it is spelt."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

import numpy as np

from xlnn.arrays import Floats
from xlnn.nn.activations import ACTIVATIONS, Activation

_TRIALS = np.sort(np.random.default_rng(0).uniform(-3, 3, (16, 10)))
_TRIALS[:, 0], _TRIALS[:, -1] = _TRIALS[:, 0] - 9, _TRIALS[:, -1] + 9
BY_VALUES = ("sigmoid", "tanh", "relu", "leaky-relu", "softplus", "silu")


def trial_nets(neuron: int) -> Floats:
    """Return the nets at which the neuron of this number is tried, in rising order."""
    return np.asarray(_TRIALS[neuron % len(_TRIALS)])


def activation_of(values: Floats, neuron: int) -> tuple[str, float | None] | None:
    """Name the activation that gives these values at a neuron's trial nets, or at minus them.

    With the name comes its parameter, a gain or a leak, unless that is the usual one.
    """
    return _identified(values.tobytes(), neuron % len(_TRIALS))


def with_parameter(name: str, parameter: float | None) -> Activation:
    """Return an activation with this gain, or this leak, in its function and its slope."""
    usual = ACTIVATIONS[name]
    if parameter is None:
        return usual
    if name == "leaky-relu":
        return replace(
            usual,
            function=lambda net: np.maximum(net, parameter * net),
            slope=lambda net, _: np.where(net > 0, 1.0, parameter),
        )
    return replace(
        usual,
        function=lambda net: usual.function(parameter * net),
        slope=lambda net, output: parameter * usual.slope(parameter * net, output),
    )


def is_softmax(values: Floats, neuron: int, layer: Iterable[int]) -> bool:
    """Tell whether these values are a neuron's share of its layer's softmax."""
    total = sum(np.exp(trial_nets(each)) for each in layer)
    return np.allclose(values, np.exp(trial_nets(neuron)) / total, rtol=1e-9, atol=0)


@cache
def _identified(packed: bytes, trial: int) -> tuple[str, float | None] | None:
    values, nets = np.frombuffer(packed), _TRIALS[trial]
    if set(values) in ({0, 1}, {-1, 1}) and (np.diff(values) >= 0).all():
        return "step", None
    n = np.abs(nets).argmin()
    parameters = {
        "sigmoid": abs(2 * np.arctanh(2 * values[n] - 1) / nets[n]),
        "tanh": abs(np.arctanh(values[n]) / nets[n]),
        "leaky-relu": values[0] / nets[0],
    }
    own = [(name, float(f"{x:.11g}")) for name, x in parameters.items() if 1e-4 < x < np.inf]
    for name, parameter in [*((name, None) for name in BY_VALUES), *own]:
        activation = with_parameter(name, parameter)
        for sign in (1, -1)[: 1 + activation.saturates]:
            if np.allclose(values, activation.function(sign * nets), rtol=0, atol=1e-10):
                return None if (name, parameter) == ("leaky-relu", 1) else (name, parameter)
    return None
