"""An update among typed figures is the cells of its blocks, and the settings that fit them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from xlnn.arrays import Flags, Floats
from xlnn.auditing.discovery.typed.figures import (
    ALL_DECIMALS,
    BLANK,
    MIN_DECIMALS,
    Figures,
    Grid,
    cells_of,
)
from xlnn.auditing.discovery.typed.forward import ForwardPass
from xlnn.auditing.discovery.typed.steps import steps_of
from xlnn.auditing.rounding import ROUNDED_E
from xlnn.auditing.rules import (
    BY_ROW,
    INPUTS,
    LIKE_WEIGHTS,
    RATE,
    TARGETS,
    Calculation,
    Convention,
    Quantity,
    Substitution,
    activate,
    quantities,
)
from xlnn.book.area import Area
from xlnn.equations.intervals import IntervalArray
from xlnn.nn.activations import ACTIVATIONS
from xlnn.nn.types import Layer, Settings

FORWARD = ("Net", "Output")
_LINEAR = ("identity", "relu")


@dataclass(frozen=True, eq=False)
class TypedUpdate:
    """This is one set of weights with all that the sheet works out from it."""

    figures: Figures
    layers: tuple[Layer, ...]
    cells: dict[Quantity, Grid]  # shaped as in `FoundUpdate`
    decimals: int
    bias_sign: int = 1  # or -1 for thresholds
    e: float | None = None
    loss: str = "squared"
    scale: float = 0.0  # the multiple of the summed gradient that the update adds
    rate_cell: Area | None = None
    factors: dict[str, float] = field(default_factory=dict)  # of each kind's true figures, as -1
    carried: frozenset[Area] = frozenset()  # wrong cells that the later figures were worked from
    mistakes: tuple[Substitution, ...] = ()  # usual ones, which the later figures follow
    momentum: float = 0.0
    last_changes: dict[int, IntervalArray] = field(default_factory=dict)  # of each layer

    @classmethod
    def of(cls, figures: Figures, found: ForwardPass) -> "TypedUpdate":
        """Start from a forward pass."""
        cells, layers = {INPUTS: [[cell] for cell in found.layers[0].inputs]}, []
        for k, layer in enumerate(found.layers, 1):
            rows = enumerate(layer.weights)
            cells[Quantity("Before", k)] = [[*row, *layer.biases[h : h + 1]] for h, row in rows]
            for kind, run in zip(FORWARD, (layer.nets, layer.outputs), strict=True):
                cells |= {Quantity(kind, k): [[cell] for cell in run]} if run else {}
            name = layer.activation
            if name == "identity" and k < len(found.layers) and min(figures.values(run)) >= 0:
                name = "relu"  # though either would do
            layers.append(Layer(len(layer.inputs), (name,) * len(run), bool(layer.sign)))
        worked = (cell for layer in found.layers for cell in (*layer.nets, *layer.outputs))
        decimals = max(MIN_DECIMALS, *map(figures.decimals, worked))
        sign = min(layer.sign or 1 for layer in found.layers)
        update = cls(figures, tuple(layers), cells, decimals, sign)
        others = (replace(update, e=e) for e in ROUNDED_E if decimals > 4)
        return min([update, *others], key=cls.forward_slips)

    @property
    def depth(self) -> int:
        """Count the layers."""
        return len(self.layers)

    @property
    def cases(self) -> int:
        """Count the cases that are fed through these weights."""
        return len(self.cells[INPUTS][0])

    @property
    def is_linear(self) -> bool:
        """Tell whether every layer is linear or ReLU."""
        return all(layer.activations[0] in _LINEAR for layer in self.layers)

    @property
    def unit(self) -> float:
        """This is the last decimal that the sheet works to."""
        return 10.0**-self.decimals

    @property
    def is_doubled(self) -> bool:
        """Tell whether the sheet differentiates a squared error that has no half."""
        shown = self.figures.numbers[self.rate_cell] if self.rate_cell else np.nan
        is_twice = np.isclose(self.scale / shown, [2, 2 / self.cases]).any() and self.cases != 2
        multiples = [abs(f) for kind, f in self.factors.items() if kind not in ("Change", "After")]
        return max(multiples) == 2 if multiples else bool(is_twice)

    @property
    def start(self) -> Area:
        """This is the first output."""
        return self.cells[Quantity("Output", 1)][0][0]

    @property
    def worked(self) -> dict[Quantity, Grid]:
        """These are the blocks that the sheet works out."""
        return {q: grid for q, grid in self.cells.items() if q.k and q.kind != "Before"}

    def grids(self, *kinds: str) -> list[Grid]:
        """List the blocks of these kinds, layer by layer."""
        found = (self.cells.get(Quantity(kind, k + 1)) for k in range(self.depth) for kind in kinds)
        return [grid for grid in found if grid]

    def having(self, cells: dict[Quantity, Grid]) -> "TypedUpdate":
        """Return the update with these blocks added or moved."""
        return replace(self, cells=self.cells | cells)

    def without(self, *left_out: Quantity) -> "TypedUpdate":
        """Return the update with these blocks left out."""
        return replace(self, cells={q: g for q, g in self.cells.items() if q not in left_out})

    def carrying(self) -> "TypedUpdate":
        """Work on from the first wrong figure, as the sheet may have, unless that fits worse."""
        first = next(iter(self.misfits.values()), None)
        wrong = frozenset(cell for cell, q in self.misfits.items() if q == first)
        if len(wrong) != 1 or not first or self.carried >= wrong:
            return self
        other = replace(self, carried=wrong)
        gain = len(self.misfits) - len(other.misfits)
        return other if gain > 0 or (gain == 0 and first.kind in FORWARD) else self

    def twins(self) -> Iterator["TypedUpdate"]:
        """Yield the pass with ReLU for a linear layer or the reverse, where its figures allow."""
        for k, layer in enumerate(self.layers):
            if layer.activations[0] in _LINEAR and self.block(Quantity("Output", k + 1)).min() > 0:
                other = _LINEAR[layer.activations[0] == "identity"]
                twin = replace(layer, activations=(other,) * layer.neurons)
                yield replace(self, layers=(*self.layers[:k], twin, *self.layers[k + 1 :]))

    def signs(self, quantity: Quantity) -> Floats:
        """Return what turns each column of a block into that of a sheet which adds its biases."""
        if not quantity.k or quantity.kind in BY_ROW:
            return np.ones(1)
        layer = self.layers[quantity.k - 1]
        return np.array([1.0] * layer.inputs + [self.bias_sign] * layer.has_bias)

    def block(self, quantity: Quantity) -> Floats:
        """Return a block's figures as the equations have them, with NaN where there is none."""
        values = self.figures.block(self.cells[quantity])
        return values * self.signs(quantity) / self.factors.get(quantity.kind, 1)

    def units(self, cells: list[Area]) -> Floats:
        """Return each cell's last decimal. A short figure has dropped its zeros."""
        least = min(self.decimals, MIN_DECIMALS + 1)
        decimals = (min(self.figures.decimals(cell), self.decimals) for cell in cells)
        return np.array([10.0 ** -(n if n >= MIN_DECIMALS else least) for n in decimals])

    @cached_property
    def has_rounded_weights(self) -> bool:
        """Tell whether the weights may show fewer decimals than were used."""
        given = cells_of([self.cells[INPUTS], *self.grids("Before")])
        return ALL_DECIMALS > self.decimals <= max(map(self.figures.decimals, given))

    def calculation(self, shown: dict[Quantity, IntervalArray]) -> Calculation:
        """Work on from these figures, with the update's settings, mistakes and momentum."""
        rate, substitutions = self.scale or 1, list(self.mistakes)
        if self.momentum and self.last_changes:
            changes = (Quantity("Change", k) for k in self.last_changes)
            substitutions += [Substitution(q, None, self._with_momentum) for q in changes]
        shown = shown | {RATE: IntervalArray.exact(rate)}
        if TARGETS in self.cells:
            shown[TARGETS] = IntervalArray.exact(self.block(TARGETS))
        settings, summed = Settings(rate, self.loss), Convention(averaged_in=None)
        return Calculation(self.layers, settings, summed, shown, None, (*substitutions,), e=self.e)

    def _with_momentum(self, _: Calculation, k: int, change: IntervalArray) -> IntervalArray:
        return change + self.last_changes[k] * self.momentum

    @property
    def own(self) -> Calculation:
        """This works out the update as the sheet did, with room for its rounding."""
        return self._checked[0]

    @property
    def misfits(self) -> dict[Area, Quantity]:
        """These are the cells that do not hold what they should, in order, with their blocks."""
        return self._checked[1]

    @cached_property
    def _checked(self) -> tuple[Calculation, dict[Area, Quantity]]:
        """Check block after block. The sheet went on from a figure as typed, or in full."""
        radius, misfits = self.unit / 2 * self.has_rounded_weights, dict[Area, Quantity]()
        given = (INPUTS, *(Quantity("Before", k + 1) for k in range(self.depth)))
        own = self.calculation({q: _around(self.block(q), radius) for q in given})
        own.decimals = self.decimals if self.decimals < ALL_DECIMALS else None
        for quantity in filter(self.cells.__contains__, quantities(self.depth)):
            typed, worked = self.block(quantity), own.worked(quantity)
            cells = [cell for row in self.cells[quantity] for cell in row]
            units = self.units(cells)
            if quantity.kind == "Output" and self.decimals < 6:  # which may be rounded further
                units[[self.figures.decimals(cell) == 2 for cell in cells]] = 0.005
            slack = units.reshape(typed.shape) + self._slack(quantity)
            fits = np.abs(typed - worked.middle) <= worked.radius + slack
            misfits |= {cells[n]: quantity for n in np.flatnonzero(~fits) if cells[n] != BLANK}
            shown = worked.hull(_around(typed, 0)).where(fits, own.perhaps_rounded(worked))
            is_carried = np.reshape([cell in self.carried for cell in cells], typed.shape)
            own.shown[quantity] = _around(typed, self.unit).where(is_carried & ~fits, shown)
        return own, misfits

    def _slack(self, quantity: Quantity) -> float:
        """Allow for the roundings on the way to a weight, which may come in any order."""
        largest = max(1, np.abs(self.block(INPUTS)).max())
        return float(self.unit * largest * (quantity.kind in LIKE_WEIGHTS))

    def right(self, quantity: Quantity) -> tuple[Floats, Floats]:
        """Return the figures that a block should hold, and how far rounding may move them."""
        worked = self.own.worked(quantity)
        return worked.middle * self.signs(quantity), worked.radius + self._slack(quantity)

    def activation_slips(self) -> int:
        """Count the outputs that their nets do not give, or that no net could."""
        slips = 0
        for k, layer in enumerate(self.layers, 1):
            outputs, nets = self.block(Quantity("Output", k)), Quantity("Net", k)
            if nets in self.cells:
                slips += self._differ(k, self._activated(layer, self.block(nets)), self.unit)
            else:
                low, high = ACTIVATIONS[layer.activations[0]].bounds
                slips += int(((outputs < low) | (outputs > high)).sum())
        return slips

    def forward_slips(self) -> int:
        """Count the nets and outputs that are not what the cells before them give. It is quick."""
        slips = self.activation_slips()
        for k, layer in enumerate(self.layers, 1):
            weights, fed = self.block(Quantity("Before", k)), self.block(Quantity("Output", k - 1))
            fed = np.vstack([fed, np.ones_like(fed[: int(layer.has_bias)])])
            sizes = len(fed) + np.abs(fed).sum(0).max() + np.abs(weights).sum(1).max()
            if (nets := Quantity("Net", k)) in self.cells:
                slips += int(
                    (np.abs(self.block(nets) - weights @ fed) > self.unit * sizes / 2).sum()
                )
            else:
                slips += self._differ(
                    k, self._activated(layer, weights @ fed), self.unit * sizes / 2
                )
        return slips

    def _differ(self, k: int, outputs: Floats, slack: float) -> int:
        return int((np.abs(self.block(Quantity("Output", k)) - outputs) > slack + self.unit).sum())

    def _activated(self, layer: Layer, nets: Floats) -> Floats:
        is_power = layer.activations[0] not in _LINEAR
        return activate(layer.activations, nets * np.log(self.e or math.e) if is_power else nets)

    def may_be_others(self, wrong: list[Area], size: int) -> bool:
        """Tell whether a block's wrong cells are many, and one is right for some other step."""
        return 4 * len(wrong) > size and bool(self.are_steps(wrong).any())

    def chance_of_steps(self, cells: list[Area]) -> float:
        """Return how often other figures, near those in these cells, would pass for steps."""
        return float(np.mean([self.are_steps(cells, n * self.unit) for n in (-23, -11, 7, 17)]))

    def are_steps(self, cells: list[Area], added: float = 0) -> Flags:
        """Say which cells hold a figure that the calculation passes through."""
        steps, slacks = self._steps
        values, units = np.abs(self.figures.values(cells) + added), self.units(cells) / 2
        near = (np.searchsorted(steps, values)[:, None] + np.arange(-3, 3)).clip(0, len(steps) - 1)
        gaps = np.abs(steps[near] - values[:, None]) - slacks[near]
        return np.asarray(gaps.min(axis=1) <= self.unit + units)

    @cached_property
    def _steps(self) -> tuple[Floats, Floats]:
        multiple = 2 if self.is_doubled or self.decimals > 5 else 1
        added = [change * self.momentum for change in self.last_changes.values()]
        return steps_of(self.own, self.scale, multiple, added)


def _around(values: Floats, radius: float) -> IntervalArray:
    return IntervalArray.between(values - radius, values + radius)
