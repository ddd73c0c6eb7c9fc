"""Layers are proposed here: neurons that are evenly spaced, of which one may be wrong."""

from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from xlnn.arrays import Flags, Floats, Ints
from xlnn.auditing.discovery.typed.figures import Run
from xlnn.auditing.discovery.typed.neurons import SPARSEST, Neurons, NeuronSearch
from xlnn.auditing.discovery.typed.results import LINEAR
from xlnn.auditing.discovery.typed.window import DOWN, least, parts_of
from xlnn.book.area import Area

_NEIGHBOURS, _WIDEST = 6, 8
_MAX_COPIES, _EACH_COPY = 3, 3  # that are sought, and their evidence
_FULL_WEIGHT = 3  # neurons, beyond which a layer may be one neuron on many cases


class FoundLayer(NamedTuple):
    """These are the cells of one layer, for one case."""

    inputs: Run
    weights: tuple[Run, ...]
    biases: Run
    sign: int  # with which the biases are added, or 0
    nets: Run
    outputs: Run
    activation: str
    wrong: int  # neurons

    @property
    def has_biases_apart(self) -> bool:
        """Tell whether the biases lie away from the weights."""
        row = self.weights[0]
        down, across = row[1 % len(row)].offset_in(row[0])
        return not {*self.biases[:1]} <= {row[-1].part(down, across), row[0].part(-down, -across)}

    @property
    def cells(self) -> set[Area]:
        """Return every cell of the layer."""
        return {*self.inputs, *self.biases, *self.nets, *self.outputs}.union(*self.weights)


class LayerSearch(NeuronSearch):
    """This grows each likely neuron into a layer."""

    def layers(self, count: int) -> list[tuple[float, FoundLayer]]:
        """List about this many of the likeliest layers, each with its evidence."""
        seeds = self.seeds(count)
        if not len(seeds.costs):
            return []
        evidence, slips = self.judged(seeds, *np.zeros((3, 1), np.int64))
        alone = evidence - seeds.costs - 1
        best, found = least(-alone, 8 * count), []
        for slipped in range(1 + self.expected.may_be_wrong):
            for n in least(np.where(slips == slipped, -alone, np.inf), count // 2):
                found.append((alone[n], self._layer(seeds(n), np.zeros((3, 1), np.int64), slipped)))
        pairs, steps = self._pairs(seeds(best), alone[best], slips[best], count)
        if not self.expected.may_be_wrong:
            pairs = pairs._replace(costs=pairs.costs - _EACH_COPY * self._copies(pairs, steps))
        is_even = ~np.any([part % 2 for part in parts_of(steps)], axis=(0, 1))
        # A neuron that shows little may lie between the two.
        both = np.append(np.arange(len(is_even)), np.flatnonzero(is_even))
        found += self._grown(pairs(both), np.hstack([steps, steps[:, is_even] // 2]))
        return [(float(evidence), layer) for evidence, layer in found if layer]

    def _pairs(
        self, seeds: Neurons, alone: Floats, slips: Ints, count: int
    ) -> tuple[Neurons, Ints]:
        """Give each seed a neighbour. Return the likeliest, with the three steps that lead there.

        The axes are the seed, forwards or back, and the steps to the result, weights and bias.
        """
        window, size = self.window, len(alone)
        shape = window.none + 1, 2, -1
        steps, costs = window.steps[0].reshape(shape), window.steps[1].reshape(shape)
        to_result, of_result = steps[seeds.results], costs[seeds.results]
        at = (
            seeds.kinds[:, None, None],
            window.at(window.keys[seeds.results, None, None] + to_result),
        )
        merits = np.minimum(self.results.link[at], 2) + 0 * self.results.high[at] - of_result
        nearest = np.argsort(-merits, axis=-1)[..., :_NEIGHBOURS]
        to_result = np.take_along_axis(to_result, nearest, -1)[..., None, None]
        of_result = np.take_along_axis(of_result, nearest, -1)[..., None, None]
        at_weights = np.s_[seeds.weights[:, 0], :, None, :, None]
        to_weights, of_weights = steps[at_weights], costs[at_weights]
        wide = seeds(np.s_[:, None, None, None, None])
        length, along = seeds.weights.shape[1], np.abs(to_weights / wide.steps)
        is_inline = (np.abs(to_weights) < DOWN) == (wide.steps < DOWN)
        is_packed = is_inline & ((along == length) | (along == length + abs(wide.signs)))
        of_weights = np.where(is_packed, 0.3, of_weights)
        is_woven = is_inline & np.isin(1 / along, range(2, SPARSEST + 1))  # input by input
        of_weights = np.where(is_woven, 0.3 + 0.9 * np.log(along), of_weights)
        of_weights[is_inline & (along < length) & (along % 1 == 0)] = np.inf  # they would overlap
        next_ones = window.steps[0][seeds.biases, :, None, None, :, 0]
        to_bias = np.concatenate([to_weights, 0 * to_weights, next_ones + 0 * to_weights], axis=-1)
        is_other = (to_bias != to_weights) & ((to_bias != 0) | [False, True, False, False])
        of_bias = np.where(is_other & (wide.signs != 0), 0.7, [0, np.inf, np.inf, np.inf])

        evidence, more = self.judged(wide, to_weights, to_bias, to_result)
        costs = np.where(to_result == to_weights, 0, of_result) + of_weights + of_bias
        scores = np.nan_to_num(alone.reshape(wide.costs.shape) + evidence - costs, nan=-np.inf)
        more = more + slips.reshape(wide.costs.shape)
        found = []
        for allowed, most in ((more == 0, count), ((more > 0) & (more < 3), count // 2)):
            each = np.where(allowed, scores, -np.inf).reshape(size * 2, -1)
            best = each.argmax(axis=1) + np.arange(size * 2) * each.shape[1]
            found += [best[least(-each.ravel()[best], 2 * most)], least(-each, most // 2)]
        chosen = np.unravel_index(np.unique(np.concatenate(found)), scores.shape)
        *ways, cost = (
            np.broadcast_to(each, scores.shape)[chosen]
            for each in (to_weights, to_bias, to_result, costs)
        )
        pairs = seeds(chosen[0])
        return pairs._replace(costs=pairs.costs + cost), np.array(ways)

    def _copies(self, pairs: Neurons, steps: Ints) -> Ints:
        """Count the other cases and updates nearby that bear out each pair's inputs and weights.

        The axes are the pair, the step to the copy, how its parts move, and the two neurons.
        """
        window, results = self.window, self.results
        shifts = window.steps[0][pairs.results, :, :, :_MAX_COPIES].reshape(
            -1, 4 * _MAX_COPIES, 1, 1
        )
        ways = np.sign(shifts) * np.array([[0], [1], [DOWN], [0], [0]])
        to_inputs, moves = (
            ways + shifts * [[1], [0], [0], [1], [0]],
            shifts * [[0], [0], [0], [1], [1]],
        )
        to_weights, to_bias, to_result = steps[:, :, None, None, None] * [0, 1]
        wide = pairs(np.s_[:, None, None, None])
        totals = self.totals(wide, to_weights + moves, to_bias + moves, to_inputs)
        own, cells = (window.at(window.keys[wide.results] + to_result + n) for n in (0, shifts))
        at, slack = (wide.kinds, cells), (wide.slacks + 1) * results.units[cells]
        fits = (totals >= results.low[at] - slack) & (totals <= results.high[at] + slack)
        is_other = (window.values[cells] != window.values[own]) & (window.values[cells] != 0)
        is_copy = fits.all(axis=-1) & is_other.any(axis=-1) & (cells != own[..., ::-1]).all(axis=-1)
        return np.asarray(np.minimum(is_copy.sum(axis=1).max(axis=-1), _MAX_COPIES))

    def _grown(self, pairs: Neurons, steps: Ints) -> Iterator[tuple[float, FoundLayer | None]]:
        """Carry each pair on at both ends, and yield the widest layers with and without a slip."""
        places = np.arange(2 - _WIDEST, _WIDEST)
        steps, seed = steps[..., None] * places, _WIDEST - 2
        evidence, slips = self.judged(pairs(np.s_[:, None]), *steps)
        seen = Counter[Any]()
        for n, (own, slipped) in enumerate(zip(evidence.tolist(), slips.tolist(), strict=True)):
            starts, ends = _ends(own, slipped, seed, -1), _ends(own, slipped, seed + 1, 1)
            for start, end in product(starts, ends):
                span = slice(start, end + 1)
                if (count := sum(map(bool, slipped[span]))) > 1 or not own[seed + 1] > -np.inf:
                    continue
                ranked = sorted(own[span], reverse=True)
                rest = (min(each, each / 2) for each in ranked[_FULL_WEIGHT:])
                total = sum(ranked[:_FULL_WEIGHT]) + sum(rest) - float(pairs.costs[n])
                ways = steps[:, n, span] if steps[0, n, end] > 0 else steps[:, n, span][:, ::-1]
                seen[layer := self._layer(pairs(n), ways, count)] += 1
                yield from [(total, layer)] * (seen[layer] == 1)

    def _layer(self, seed: Neurons, steps: Ints, slips: int) -> FoundLayer | None:
        """Return the layer whose neurons lie these steps from a seed, if each cell has one use."""
        window, kind, sign = self.window, self.results.kinds[int(seed.kinds)], int(seed.signs)
        weights = window.at(window.keys[seed.weights] + steps[0, :, None])
        biases = window.at(window.keys[seed.biases] + steps[1])[: None if sign else 0]
        results = window.at(window.keys[seed.results] + steps[2])
        nets, outputs = (
            results[: None if kind.step else 0],
            self.results.outputs[seed.kinds, results],
        )
        cells = np.concatenate([seed.inputs, *weights, nets, outputs]).tolist()
        if len({*cells, *biases.tolist()}) < len(cells) + len(set(biases.tolist())):
            return None
        is_binary = set(window.values[weights].flat) == {0, 1}  # so they are inputs
        if is_binary or window.none in cells:
            return None
        name = kind.activation
        if name == LINEAR:
            totals = window.values[weights] @ self.fed[seed.inputs]
            totals = (
                window.values[nets]
                if kind.step
                else totals + (sign and sign * window.values[biases])
            )
            is_dead: Flags = (window.values[outputs] == 0) & (totals < -self.results.units[outputs])
            if is_dead.any() and window.values[outputs].min() < 0:
                return None
            name = "relu" if is_dead.any() else name
        run = window.run
        rows = tuple(map(run, weights))
        return FoundLayer(
            run(seed.inputs), rows, run(biases), sign, run(nets), run(outputs), name, slips
        )


def _ends(evidence: list[float], slips: list[int], at: int, way: int) -> list[int]:
    """List where a layer could end: before each of its first two slips, or the first gap."""
    found: list[int] = []
    while 0 <= at + way < len(evidence) and evidence[at + way] > -np.inf and len(found) < 2:
        if slips[at + way] or evidence[at + way] < 4:  # which may fit by chance
            found.append(at)
        at += way
    return [*found, at] if len(found) < 2 or not slips[at] else found
