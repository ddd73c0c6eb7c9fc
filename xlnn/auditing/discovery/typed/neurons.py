"""Single neurons are sought here: a run of inputs and one of weights, whose sum gives a result.

Some always fit by chance, so each has its *evidence*: the logarithm of how unlikely its fit is,
less the *cost* of what is unusual in its layout. Each given figure that it uses adds a little, so
an input of 0 is taken in although it leaves no trace.
"""

from typing import Any, NamedTuple

import numpy as np

from xlnn.arrays import Floats, Ints
from xlnn.auditing.discovery.typed.results import Results, wrong
from xlnn.auditing.discovery.typed.window import Runs, least, length_of, parts_of

_MAX_SUMS, _MAX_APART, _MAX_RESULTS, _MAX_FITS = 6000, 30_000, 160, 400  # the last for each result
_MAX_WRONG = 16  # sums that are each tried against as many results, though they do not fit
SPARSEST = 4  # a neuron's weights may be every fourth figure of a line


class Expected(NamedTuple):
    """These are the costs that a layer would have, by what is known before it is sought."""

    given: Floats  # of each figure as a weight or a bias; infinite where it cannot be one
    start: Floats  # of each figure as the first weight
    results: Floats  # kinds × figures
    signs: Floats  # of biases that are subtracted, absent and added
    apart: float  # of a bias that is not beside its weights
    link: float  # the most evidence that a net and its output give, as they may be another's
    may_be_wrong: bool  # a neuron, even if none beside it is right


class Neurons(NamedTuple):
    """Each array has an entry for each neuron that a layer may be grown from."""

    costs: Floats  # of all that the layer's other neurons will share
    inputs: Ints
    weights: Ints
    steps: Ints  # between its weights
    biases: Ints
    signs: Ints
    slacks: Floats
    kinds: Ints
    results: Ints

    def __call__(self, at: Any) -> "Neurons":
        """Index every array alike."""
        return Neurons(*(each[at] for each in self))


class NeuronSearch:
    """This seeks the neurons that take any of some runs of inputs."""

    def __init__(self, results: Results, inputs: Runs, expected: Expected, fed: Floats) -> None:
        """Take in `fed` what each figure stands for as an input."""
        self.results, self.window = results, results.window
        self.inputs, self.expected, self.fed = inputs, expected, fed
        self._link = np.minimum(results.link, expected.link)
        self._link[np.isinf(expected.results)] = np.nan
        self._is_rounded = self.window.decimals >= min(results.places, 7)

    def seeds(self, count: int) -> Neurons:
        """Find single neurons that fit, among the likeliest sums and results."""
        results, expected = self.results, self.expected
        sums, totals = self._sums()
        merits = np.minimum(results.fit, 6) + self._link - expected.results - results.costs[:, None]
        merits[np.isnan(results.high)] = np.nan
        order, reach = np.argsort(totals), results.units * sums.slacks.max(initial=0)
        starts, ends = totals[order].searchsorted([results.low - reach, results.high + reach])
        is_usual = np.array([[not kind.e] for kind in results.kinds])
        best = least(np.where(is_usual, -merits, np.inf), _MAX_WRONG * expected.may_be_wrong)
        best = np.append(best, least(np.where(starts < ends, -merits, np.inf), _MAX_RESULTS))
        kinds, cells = np.unravel_index(list(dict.fromkeys(best)) or best, merits.shape)
        fitting = [order[starts[at] : ends[at]] for at in zip(kinds, cells, strict=True)]
        fitting = [
            at[least(sums.costs[at], _MAX_FITS)] if len(at) > _MAX_FITS else at for at in fitting
        ]
        if expected.may_be_wrong:
            likeliest = least(sums.costs, _MAX_WRONG)
            fitting[:_MAX_WRONG] = (np.union1d(at, likeliest) for at in fitting[:_MAX_WRONG])
        result = np.repeat(np.arange(len(fitting)), list(map(len, fitting)))
        seeds = sums(np.concatenate([order[:0], *fitting]))
        kinds, cells = kinds[result], cells[result]
        costs = seeds.costs + expected.results[kinds, cells] + results.costs[kinds]
        for source in (seeds.inputs[:, 0], seeds.weights[:, 0]):  # which come before, and near
            down, across = parts_of(self.window.keys[cells] - self.window.keys[source])
            costs += 2 * ((down <= 0) & (across <= 0)) + np.log1p((abs(down) + abs(across)) / 8) / 2
        given = np.column_stack([seeds.inputs, seeds.weights, seeds.biases])
        for worked in (cells, results.outputs[kinds, cells]):
            costs[(given == worked[:, None]).any(axis=1)] = np.inf
        likelihoods = results.fit[kinds, cells] + self._link[kinds, cells] - costs
        seeds = seeds._replace(costs=costs - self._own_cost(seeds), kinds=kinds, results=cells)
        return seeds(least(-likelihoods, 50 * count))

    def _sums(self) -> tuple[Neurons, Floats]:
        """List sums of products with no bias, with one beside the weights, and with one apart."""
        window, expected, inputs = self.window, self.expected, self.inputs
        allowed = np.isfinite(expected.given)
        rows = window.runs(allowed, inputs.cells.shape[1], SPARSEST)
        own = (
            0.6 * rows.costs
            + expected.start[rows.cells[:, 0]]
            + expected.given[rows.cells].sum(axis=1)
        )
        own[~window.values[rows.cells].any(axis=1)] = np.inf
        costs = inputs.costs[:, None] + own
        members = np.eye(window.none + 1, dtype=np.float32)
        costs[members[inputs.cells].sum(axis=1) @ members[rows.cells].sum(axis=1).T > 0] = np.inf
        x, row = np.unravel_index(least(costs, _MAX_SUMS), costs.shape)
        fed, weights, steps, costs = (
            inputs.cells[x],
            rows.cells[row],
            rows.steps[row],
            costs[x, row],
        )
        a, b = self.fed[fed], window.values[weights]
        rounded = np.abs(a) * self._is_rounded[weights] + np.abs(b) * (window.decimals[fed] > 1)
        slacks = (1 + (1 + rounded).sum(axis=1)) / 2

        beside = window.at(window.keys[weights[:, [-1, 0]]] + steps[:, None] * [1, -1])
        apart = np.flatnonzero(allowed)[least(expected.given[allowed], 48)]
        every, first = np.arange(len(x)), np.arange(min(len(x), _MAX_APART // max(len(apart), 1)))
        at = np.concatenate([np.repeat(every, 2), np.repeat(first, len(apart))])
        biases = np.concatenate([beside.ravel(), np.tile(apart, len(first))])
        away = length_of(window.keys[biases] - window.keys[weights[at, 0]])
        extra = np.where(np.arange(len(at)) < beside.size, 0.7, expected.apart + np.log(away) / 2)
        is_again = (beside[at] == biases[:, None]).any(axis=1) & (extra > 1)
        is_own = (np.hstack([fed, weights])[at] == biases[:, None]).any(axis=1)
        kept = allowed[biases] & ~is_own & ~is_again
        at, biases, extra = at[kept], biases[kept], extra[kept] + expected.given[biases[kept]]

        signs = np.repeat([0, 1, -1], [len(every), len(at), len(at)])
        biases, at = (
            np.concatenate([weights[:, 0], biases, biases]),
            np.concatenate([every, at, at]),
        )
        costs = costs[at] + np.concatenate([0 * every, extra, extra]) + expected.signs[signs + 1]
        totals = (a * b).sum(axis=1)[at] + signs * window.values[biases]
        sums = Neurons(costs, fed[at], weights[at], steps[at], biases, signs, slacks[at], at, at)
        return sums, totals

    def _own_cost(self, seeds: Neurons) -> Floats:
        given = self.expected.given
        return np.asarray(
            given[seeds.weights].sum(axis=-1) + given[seeds.biases] * abs(seeds.signs)
        )

    def judged(
        self, seeds: Neurons, to_weights: Ints, to_bias: Ints, to_result: Ints
    ) -> tuple[Floats, Ints]:
        """Return the evidence of the neurons that lie these steps away, and their wrong figures."""
        window, results, given = self.window, self.results, self.expected.given
        weights = window.at(window.keys[seeds.weights] + to_weights[..., None])
        biases = window.at(window.keys[seeds.biases] + to_bias)
        at = seeds.kinds, window.at(window.keys[seeds.results] + to_result)
        totals = (window.values[weights] * self.fed[seeds.inputs]).sum(axis=-1)
        totals = totals + np.where(seeds.signs, seeds.signs * window.values[biases], 0)
        is_new = (seeds.signs != 0) & ((to_bias != 0) | (to_weights == 0))
        costs = given[weights].sum(axis=-1) + np.where(is_new, given[biases], 0)
        gaps = np.maximum(results.low[at] - totals, totals - results.high[at])
        fits, link = gaps <= seeds.slacks * results.units[at[1]], self._link[at]
        # A net and its output may be any neuron's, so they count for little unless the sum fits.
        # A sheet has many copies of its figures, so a sum of one term shows little.
        terms = np.count_nonzero(window.values[seeds.inputs], axis=-1) + abs(seeds.signs)
        is_copy = (terms < 2) & results.is_linear[seeds.kinds]
        fit = np.minimum(results.fit[at], np.where(is_copy, 3, np.inf))
        costs = np.where(window.values[weights].any(axis=-1), costs, np.inf)
        evidence = np.where(fits, fit + link, wrong(gaps) + np.minimum(link, 2))
        return evidence - costs, ~fits + (link < 0).astype(np.int64)

    def totals(self, seeds: Neurons, to_weights: Ints, to_bias: Ints, to_inputs: Ints) -> Floats:
        """Return the nets of the neurons whose parts lie these steps away."""

        def values(cells: Ints, steps: Ints) -> Floats:
            return np.asarray(self.window.values[self.window.at(self.window.keys[cells] + steps)])

        terms = values(seeds.weights, to_weights[..., None]) * values(
            seeds.inputs, to_inputs[..., None]
        )
        biases = np.where(seeds.signs, seeds.signs * values(seeds.biases, to_bias), 0)
        return np.asarray(terms.sum(axis=-1) + biases)
