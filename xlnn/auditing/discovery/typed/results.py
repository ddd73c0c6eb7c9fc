"""Each figure could be a neuron's result in several ways, and each way needs a certain net."""

import math
from collections import Counter
from itertools import product
from typing import NamedTuple

import numpy as np

from xlnn.arrays import Floats, Ints
from xlnn.auditing.discovery.typed.figures import MIN_DECIMALS
from xlnn.auditing.discovery.typed.window import DOWN, Window, length_of
from xlnn.auditing.rounding import ROUNDED_E
from xlnn.book.area import Area
from xlnn.nn.activations import ACTIVATIONS

LINEAR = "identity"  # or ReLU, which the signs of a whole layer decide
SMOOTH = ("sigmoid", "tanh")
STRONGEST = 12  # the most evidence that one figure gives
_USUAL_STEPS = (1, 2, DOWN, 2 * DOWN)  # from a net to its output
_MAX_STEPS = 10
_NEAR, _APART = 12, 0.01  # cells, and the gap between outputs that are plainly two


class Kind(NamedTuple):
    """A kind of result is an output, or with a step it is a net whose output lies that far on."""

    activation: str
    e: float | None
    step: int


class Results:
    """The arrays are kinds × figures. They bound each net, and give the evidence of a fit."""

    def __init__(self, window: Window) -> None:
        self.window, decimals = window, window.decimals
        # What was worked out has more decimals than what was given.
        self.places = max(int(np.sort(decimals)[-3:][0]), MIN_DECIMALS)
        # A short figure has dropped its zeros, unless it is an output that was rounded more.
        usual = min(self.places, MIN_DECIMALS + 1)
        self.units = 10.0 ** -np.where(decimals < MIN_DECIMALS, usual, decimals)
        self._coarse = np.where((decimals == 2) & (self.places < 6), 0.005, self.units)
        es = [None, *(e for e in ROUNDED_E if abs(math.e - e) > 4 * 10.0**-self.places)]
        plain = [Kind(LINEAR, None, 0), *(Kind(name, e, 0) for e, name in product(es, SMOOTH))]
        self._links = {kind: self._linked(kind) for kind in plain}
        self.kinds = plain + self._kinds_with_nets()
        self.outputs = window.at(window.keys + [[kind.step] for kind in self.kinds])
        tables = (self._table(*each) for each in zip(self.kinds, self.outputs, strict=True))
        self.low, self.high, self.fit, self.link = map(np.array, zip(*tables, strict=True))
        self.is_linear = np.array([kind.activation == LINEAR for kind in self.kinds])
        self.costs = np.array([_cost(kind) for kind in self.kinds])

    def lone_output(self) -> Area | None:
        """Return the first of two neighbours that are the sigmoids or tanhs of figures close by."""
        window = self.window
        for kind, links, outputs in zip(self.kinds, self.link, self.outputs, strict=True):
            is_close = 0 < length_of(np.array(kind.step)) <= _NEAR
            is_inline = abs(kind.step) <= _NEAR or not kind.step % DOWN
            if kind.activation in SMOOTH and not kind.e and is_close and is_inline:
                is_sure = (links > 1) & (window.decimals[outputs] >= MIN_DECIMALS)
                for net, step in product(np.flatnonzero(is_sure), (1, DOWN)):
                    other = window.at(window.keys[net] + step)
                    gap = abs(window.values[outputs[net]] - window.values[outputs[other]])
                    if is_sure[other] and gap > _APART:
                        return window.cells[int(outputs[net])]
        return None

    def _linked(self, kind: Kind) -> Floats:
        """Return the evidence that each figure (down) is the net of each other (across)."""
        nets, outputs, grain = self.window.values[:, None], self.window.values, self._grain()
        if kind.activation == LINEAR:
            gaps, dead = np.abs(nets - outputs), (nets < 0) & (outputs == 0)
            copies = np.minimum(np.log1p(np.minimum(np.abs(outputs), 1) / grain), 4)
            return np.where(dead, 1.5, np.where(gaps == 0, copies + 0.1, wrong(gaps)))
        power = nets * math.log(kind.e or math.e)
        gaps = np.abs(ACTIVATIONS[kind.activation].function(power) - outputs)
        slack = self._coarse + self.units[:, None] / 2
        evidence = np.log1p(np.minimum(np.abs(outputs), 0.5) / np.maximum(2 * gaps, grain))
        evidence[np.abs(nets - outputs) <= 3 * slack] = 0.1  # as a small net and its tanh are
        return np.where(gaps <= slack, np.clip(evidence, 0.1, STRONGEST), wrong(gaps))

    def _kinds_with_nets(self) -> list[Kind]:
        """List the steps from a net to its output that the figures bear out, and the usual ones."""
        keys, votes = self.window.keys, Counter[Kind]()
        for kind, links in self._links.items():
            nets, outputs = np.nonzero(links > 1)
            steps = keys[outputs] - keys[nets]
            # Outputs follow their nets, and a copy or a 0 could be anywhere.
            kept = (steps > 0) & (length_of(steps) <= _NEAR) if kind.activation == LINEAR else steps
            for step, link in zip(steps[kept != 0], links[nets, outputs][kept != 0], strict=True):
                votes[kind._replace(step=int(step))] += link
        found = []
        for names in ((LINEAR,), SMOOTH):
            own = (kind for kind in votes if kind.activation in names)
            found += sorted(own, key=lambda kind: 3 * _cost(kind) - votes[kind])[:_MAX_STEPS]
        usual = (Kind(name, None, step) for name in (LINEAR, *SMOOTH) for step in _USUAL_STEPS)
        return list(dict.fromkeys((*found, *usual)))

    def _table(self, kind: Kind, outputs: Ints) -> tuple[Floats, Floats, Floats, Floats]:
        values, links = self.window.values, np.zeros(len(outputs))
        low, high = values, values
        if kind.step:
            links = self._links[kind._replace(step=0)][np.arange(len(outputs)), outputs]
        elif kind.activation == LINEAR:
            low = np.where(values == 0, -np.inf, values)
        else:
            floor, power = ACTIVATIONS[kind.activation].bounds[0], math.log(kind.e or math.e)
            low, high = (
                np.log((y - floor) / (1 - y)) / (1 - floor) / power
                for y in (values - self.units / 2, values + self.units / 2)
            )
        chance = np.maximum(3 * self.units, self._grain())
        fit = np.log(2 + np.minimum(np.abs(values), 1) / chance)
        return low, high, np.minimum(fit, STRONGEST), links

    def _grain(self) -> Floats:
        return np.asarray(10.0**-self.window.decimals)


def wrong(gaps: Floats) -> Floats:
    """Return the evidence of figures that are this far out. It is always below 0."""
    return -5 - np.log(0.01 + np.abs(gaps))


def _cost(kind: Kind) -> float:
    cost = 0.5 * bool(kind.e) + 0.5 * (kind.activation != "sigmoid") + 2 * (kind.step < 0)
    return cost + (1 + math.log(length_of(np.array(kind.step))) if kind.step else 0)
