"""The targets, the loss and the rate are those that account for the most figures."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, product
from typing import NamedTuple

import numpy as np

from xlnn.arrays import Floats
from xlnn.auditing.discovery.typed.figures import BLANK, MIN_DECIMALS, Grid, Shift, cells_of, times
from xlnn.auditing.discovery.typed.repeats import following
from xlnn.auditing.discovery.typed.steps import losses_in
from xlnn.auditing.discovery.typed.update import FORWARD, TypedUpdate
from xlnn.auditing.discovery.typed.window import Window, key_of, least, length_of
from xlnn.auditing.rules import INPUTS, TARGETS, Quantity, quantities
from xlnn.book.area import Area
from xlnn.equations.intervals import IntervalArray
from xlnn.nn.activations import ACTIVATIONS

FACTORS = (1, -1, 2, -2)  # either sign, of a squared error with or without its half
# For a sheet that does not show its own.
_USUAL_RATES = (0.5, 0.1, 1.0, 0.01, 0.05, 0.2, 0.25, 0.3, 0.4, 0.6, 0.7, 0.75, 0.8, 0.9, 0.001)
_MOMENTA = np.array([0, *np.arange(1, 20) / 20, 0.99])
_MAX_RATE, _MAX_RATES, _MAX_TARGETS = 20, 16, 40


class Rate(NamedTuple):
    """A rate is the multiple of the summed gradient that an update adds."""

    scale: float
    cell: Area | None
    cost: float  # in votes, for being unusual or not shown


class Ballot:
    """The long figures that lie with a forward pass vote for the backward pass that gives them."""

    def __init__(self, forward: TypedUpdate, cells: list[Area]) -> None:
        self.forward, figures = forward, forward.figures
        long = sorted(figures.long(cells), key=figures.numbers.__getitem__)
        self._values, units = np.append(figures.values(long), np.inf), forward.units([*long, BLANK])
        self._units = units + forward.unit / 2
        # A figure of few digits would fit many a calculation, so it has less of a vote.
        self._weights = (np.log10(np.abs(self._values) / units).clip(0, 3) / 3).clip(0.1)
        self._weights[-1] = 0
        self.size = float(self._weights.sum())
        fed = (q for q in quantities(forward.depth) if q.kind in FORWARD)
        self._fed = forward.own.shown | {q: forward.own.value(q) for q in fed}

    def count(self, trial: TypedUpdate, scales: Floats, momenta: bool = False) -> Floats:
        """Return the votes for a backward pass, at each scale or else with each usual momentum."""
        shown, layers = dict(self._fed), range(1, trial.depth + 1)
        for quantity in (q for q in trial.worked if q.kind not in FORWARD and not momenta):
            values = trial.block(quantity)  # of a carried cell
            shown[quantity] = IntervalArray.between(values - trial.unit, values + trial.unit)
        own = trial.calculation(shown)

        def flat(kind: str) -> tuple[Floats, Floats]:
            blocks = {q: own.value(q) for q in (Quantity(kind, k) for k in layers)}
            middles = [(block.middle * trial.signs(q)).ravel() for q, block in blocks.items()]
            return np.concatenate(middles), np.concatenate(
                [b.radius.ravel() for b in blocks.values()]
            )

        losses = np.concatenate([np.ravel(each) for each, _ in losses_in(own)])
        votes = self._votes(np.concatenate([losses, losses / 2])[None], 0)[0]
        for middle, slack in map(flat, ("Error", "Delta", "Gradient")):
            each = np.maximum(self._votes(np.outer(FACTORS, middle), slack), votes)
            votes = each[np.argmax(each.sum(axis=1) - (np.abs(FACTORS) > 1))]
        (before, rounded), (after, slack) = flat("Before"), flat("After")
        multiples = scales[:, None] / (trial.scale or 1)
        changes, slack = multiples * (after - before), rounded + multiples * (slack - rounded)
        if momenta:
            last = [
                trial.last_changes[k].middle * trial.signs(Quantity("Change", k)) for k in layers
            ]
            changes = changes + np.outer(_MOMENTA - trial.momentum, np.concatenate(last, axis=None))
        changes[np.abs(changes) <= 2 * trial.unit] = np.nan  # any rate would fit these
        votes = np.maximum(votes, self._votes(before + changes, slack))
        either = (np.maximum(votes, self._votes(sign * changes, slack)) for sign in (1, -1))
        return np.asarray(np.max([each.sum(axis=1) for each in either], axis=0))

    def rough_count(self, targets: Floats, loss: str, rates: list[Rate]) -> Floats:
        """Return the votes for each of many targets at once, without the biases or any mistake."""
        depth, unit, shown = self.forward.depth, self.forward.unit, self._fed
        errors = targets - shown[Quantity("Output", depth)].middle
        steps, gradients, before = [errors**2, (errors**2).sum(axis=1)], [], []
        steps += [each / 2 for each in steps]
        for k, layer in reversed(list(enumerate(self.forward.layers, 1))):
            net, y, weights = (shown[Quantity(kind, k)].middle for kind in (*FORWARD, "Before"))
            name, weights = layer.activations[0], weights[:, : layer.inputs]
            slope = y * (1 - y) if name == "softmax" else ACTIVATIONS[name].slope(net, y)
            deltas = errors * (slope if loss == "squared" or k < depth else 1)
            gradients.append(deltas @ shown[Quantity("Output", k - 1)].middle.T)
            steps += [sign * each for each in (errors, deltas, gradients[-1]) for sign in (1, -1)]
            before.append(weights)
            errors = weights.T @ deltas
        figures, gradient = (
            np.hstack([a.reshape(len(a), -1) for a in x]) for x in (steps, gradients)
        )
        plain = self._votes(figures, unit).sum(axis=-1)
        changes = np.multiply.outer([rate.scale for rate in rates], gradient)
        changes = np.where(np.abs(changes) > 2 * unit, changes, np.nan).reshape(
            -1, gradient.shape[1]
        )
        moved = [np.concatenate(before, axis=None) + changes, changes, -changes]
        new, up, down = (
            self._votes(each, unit).sum(axis=-1).reshape(len(rates), -1) for each in moved
        )
        costs = [[rate.cost] for rate in rates]
        return np.asarray(plain + (new + np.maximum(up, down) - costs).max(axis=0))

    def _votes(self, figures: Floats, slack: Floats | float) -> Floats:
        """Return, for each row of figures, the vote of each cell that holds one of them."""
        near = np.searchsorted(self._values, figures).clip(1, len(self._values) - 1) - [
            [[0]],
            [[1]],
        ]
        gaps = np.abs(figures - self._values[near]) / (self._units[near] + slack)
        votes, fits = np.zeros((len(figures), len(self._values))), gaps <= 1
        shares = self._weights[near[fits]] * (1 - gaps[fits] ** 2 / 2)
        np.maximum.at(votes, (np.nonzero(fits)[1], near[fits]), shares)
        return votes


def with_momentum(updates: list[TypedUpdate], ballots: list[Ballot]) -> list[TypedUpdate]:
    """Add a share of each change to the next, if the later updates' figures bear that out."""

    def given(momentum: float) -> list[TypedUpdate]:
        return list(accumulate((replace(each, momentum=momentum) for each in updates), following))

    if len(updates) == 1 or not updates[0].scale:
        return updates
    later = list(zip(ballots, given(1), strict=False))[1:]
    votes = np.sum([b.count(u, np.array([u.scale]), momenta=True) for b, u in later], axis=0)
    best = np.flatnonzero(votes == votes.max())
    return given(_MOMENTA[best[len(best) // 2]]) if votes.max() > votes[0] + 1.5 else updates


def rates_of(update: TypedUpdate, cells: list[Area]) -> list[Rate]:
    """List the rates that an update may have, with those that the sheet shows first."""
    figures, shown = update.figures, dict[float, Area]()
    for cell in _short(update, cells):
        is_round = figures.decimals(cell) < MIN_DECIMALS or figures.numbers[cell] < 0.1
        if is_round and 0 < figures.numbers[cell] <= _MAX_RATE and len(shown) < _MAX_RATES:
            shown.setdefault(figures.numbers[cell], cell)
    given = [Rate(rate, cell, 0.4 + n / 25) for n, (rate, cell) in enumerate(shown.items())]
    given += (Rate(rate, None, 1.2) for rate in _USUAL_RATES)
    rates = [
        Rate(round(rate * doubled / rows, 14), cell, cost + 0.5 * (doubled > 1) + 0.1 * (rows > 1))
        for (rate, cell, cost), doubled, rows in product(given, (1, 2), {1, update.cases})
    ]
    cheapest: dict[float, Rate] = {}
    for each in sorted(rates, key=lambda rate: rate.cost):
        cheapest.setdefault(each.scale, each)
    return [Rate(0, None, 0), *cheapest.values()]


def losses_of(update: TypedUpdate) -> list[str]:
    """List the losses that the last layer may have, the usual one first."""
    name, both = update.layers[-1].activations[0], ["squared", "cross-entropy"]
    return both if name == "sigmoid" else both[::-1] if name == "softmax" else both[:1]


def targets_of(update: TypedUpdate, cells: list[Area], next_case: Shift) -> Iterator[Grid]:
    """Yield where the targets may be, beginning near the inputs and the outputs."""
    figures, last, used = update.figures, update.layers[-1], cells_of(update.cells.values())
    low, high = ACTIVATIONS[last.activations[0]].bounds
    window = Window(figures, _short(update, cells))
    runs = window.runs((window.values >= min(low, -1)) & (window.values <= high), last.neurons, 2)
    ends = update.cells[INPUTS][-1][0], update.grids("Output")[-1][0][0]
    away = np.min([length_of(window.keys[runs.cells[:, 0]] - key_of(end)) for end in ends], axis=0)
    best = least(np.where(runs.costs < 2, np.log(away) + runs.costs, np.inf), 2 * _MAX_TARGETS)
    for run in list(dict.fromkeys(map(window.run, runs.cells[best])))[:_MAX_TARGETS]:
        for step in dict.fromkeys((next_case, (0, 1, 0), (0, 0, 1))[: 1 + 2 * any(next_case)]):
            grid = [[figures.moved(c, times(step, n)) for n in range(update.cases)] for c in run]
            own = cells_of([grid])
            if figures.holds(grid) and used.isdisjoint(own) and len(own) == len(run) * update.cases:
                yield grid


def with_settings(update: TypedUpdate, targets: Grid, loss: str) -> TypedUpdate:
    """Return a forward pass with these targets and this loss."""
    return replace(update.having({TARGETS: targets}), loss=loss)


def _short(update: TypedUpdate, cells: list[Area]) -> list[Area]:
    return [cell for cell in cells if update.figures.decimals(cell) < min(update.decimals, 5)]
