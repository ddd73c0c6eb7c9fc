"""Forward passes are proposed here: a first layer, and then layers that take its outputs."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from xlnn.arrays import Flags, Floats
from xlnn.auditing.discovery.typed.figures import MIN_DECIMALS, Run
from xlnn.auditing.discovery.typed.layers import FoundLayer, LayerSearch
from xlnn.auditing.discovery.typed.neurons import Expected
from xlnn.auditing.discovery.typed.results import LINEAR, SMOOTH, STRONGEST, Results
from xlnn.auditing.discovery.typed.window import Runs, key_of, least, length_of
from xlnn.auditing.rules import activate
from xlnn.book.area import Area

_MAX_INPUTS, _MAX_DEPTH, _MAX_WEIGHT, _MAX_RUNS = 6, 4, 100, 60
_FIRST_LAYERS, _LATER_LAYERS = 24, 2  # that are followed up
_MAX_ACCOUNTS = 6  # of the same outputs
_USED, _CHOICE = 0.6, 3  # the evidence of a given figure that is used, and a layer's least cost
_WEAKEST_LAYER, _CLEARLY_MORE = -6, 4  # evidence

_Layers = list[tuple[float, FoundLayer]]


class ForwardPass(NamedTuple):
    """A forward pass takes one case through some layers."""

    evidence: float
    layers: tuple[FoundLayer, ...]

    @property
    def cells(self) -> set[Area]:
        """Return every cell of the pass."""
        return set().union(*(layer.cells for layer in self.layers))

    @property
    def given(self) -> set[Area]:
        """Return the cells of the inputs, the weights and the biases."""
        runs = (run for layer in self.layers for run in (*layer.weights, layer.biases))
        return set(self.layers[0].inputs).union(*runs)

    @property
    def fit(self) -> float:
        """This is the evidence against chance, to which using many figures adds nothing."""
        return self.evidence - _USED * len(self.given)

    @property
    def wrong(self) -> int:
        """Count the neurons that do not fit."""
        return sum(layer.wrong for layer in self.layers)

    @property
    def is_network(self) -> bool:
        """Any sheet may have sums of products. A network also has activations, or more layers."""
        first = self.layers[0]
        is_deep = len(self.layers) > 1 and len(first.inputs) > 1
        return is_deep or first.activation in (*SMOOTH, "softmax")


class ForwardSearch:
    """This searches some figures. Weights have fewer decimals than the rest, or else any."""

    def __init__(self, results: Results, any_weights: bool) -> None:
        self.results, self.window, self._any_weights = results, results.window, any_weights
        values, decimals = self.window.values, self.window.decimals
        self._fed_by: dict[object, _Layers] = {}
        self._is_long = decimals >= MIN_DECIMALS
        self._is_fine = decimals >= min(results.places, 7)
        self._given = 0.5 * self._is_long + 0.5 * np.isin(values, (0, 1)) - _USED
        is_net = results.link > 2 * _CHOICE
        self._given += 2.5 * is_net[is_net.sum(axis=1).argmax()]
        self._given[~(np.abs(values) < _MAX_WEIGHT) | (self._is_fine > any_weights)] = np.inf
        # A figure with few decimals is seldom a result, unless its output shows it to be a net.
        self._short = 2.0 * (~self._is_long & (results.link <= 1)) + _CHOICE - 1

    def first_layers(self, outputs: Run = (), at_zero: bool = False) -> list[ForwardPass]:
        """List the likeliest layers that take a sheet's inputs, perhaps to these outputs.

        Inputs that are all 0 show nothing of the weights, so they may be asked for alone.
        """
        window, allowed = self.window, np.isfinite(self._given)
        # A sheet begins with what is given, and works out its layers in order.
        early = np.sort(np.log1p(window.ranks(allowed)), axis=0).T @ [0.45, 0.1]
        results = np.log1p(window.ranks(self._is_long).min(axis=0)) + self._short
        if at_zero:  # which is the first case
            results[:, window.ranks(self._is_long).min(axis=0) > _MAX_INPUTS] = np.inf
        if outputs:
            results = np.where(window.among({*outputs})[self.results.outputs], _CHOICE, np.inf)
        expected = Expected(self._given, early, results, np.array([1.5, 0.7, 0]), 2, np.inf, False)
        each = self._is_long * 1.5 + 0.4 * (window.values == 0) - _USED
        is_input = np.isfinite(window.values) & (allowed | ~self._is_fine)
        is_input &= (window.values == 0) | (not at_zero)
        found = []
        for length in range(1, _MAX_INPUTS + 1):
            runs = window.runs(is_input, length, 2)
            costs = runs.costs + early[runs.cells[:, 0]] + each[runs.cells].sum(axis=1)
            costs -= np.isin(window.values[runs.cells], (0, 1)).all(axis=1)
            ends = window.at(window.keys[runs.cells[:, [-1, 0]]] + np.outer(runs.steps, [1, -1]))
            costs += 1.5 * allowed[ends].all(axis=1)  # as they are in the midst of other figures
            if length == 1:  # and any copy of a figure would fit an input of 1
                costs += np.where(np.isin(window.values[runs.cells[:, 0]], (0, 1)), np.inf, 2)
                costs[1::2] = np.inf  # each is listed along its row and down its column
            if not len(best := least(costs, _MAX_RUNS)):
                continue
            inputs = Runs(runs.cells[best], runs.steps[best], costs[best])
            found += LayerSearch(self.results, inputs, expected, window.values).layers(
                _FIRST_LAYERS // 2
            )
        alone = [pair for pair in found if len(pair[1].outputs) == 1]
        layers = _likeliest([pair for pair in found if len(pair[1].outputs) > 1], _FIRST_LAYERS)
        layers += _likeliest([pair for pair in alone if len(pair[1].inputs) == 1], _LATER_LAYERS)
        layers = sorted(layers + _likeliest(alone, _LATER_LAYERS + 1), key=lambda pair: -pair[0])
        return [ForwardPass(evidence, (layer,)) for evidence, layer in layers]

    def onwards(self, so_far: ForwardPass) -> Iterator[ForwardPass]:
        """Yield a pass, and each longer one that starts with it."""
        yield so_far
        last = so_far.layers[-1]
        if softmax := self._with_softmax(so_far):
            yield softmax
        if len(so_far.layers) < _MAX_DEPTH and len(last.outputs) >= min(len(last.inputs), 2):
            key = so_far.layers[0]._replace(inputs=()), so_far.layers[1:]
            if key not in self._fed_by:
                self._fed_by[key] = self._next_layers(so_far)
            for evidence, layer in self._fed_by[key]:
                longer = ForwardPass(so_far.evidence + evidence, (*so_far.layers, layer))
                yield from self.onwards(longer) if evidence > 0 else [longer]

    def _next_layers(self, so_far: ForwardPass) -> _Layers:
        """List the likeliest layers after a pass. They come next, and are laid out like it."""
        window, last, used = self.window, so_far.layers[-1], self.window.among(so_far.cells)
        fed = window.indices(last.outputs)
        if not window.values[fed].any() and not last.sign:
            return []
        ranks = window.ranks(self._is_long & ~used)
        ranks -= ranks[:, fed[:1]]
        results = np.where(ranks < 0, 3, 0) + 1.5 * np.log1p(np.abs(ranks))
        is_unlike = [[bool(kind.step) != bool(last.nets)] for kind in self.results.kinds]
        results = results.min(axis=0) + self._short + 1.5 * np.array(is_unlike)
        finest = max(window.figures.decimals(cell) for row in last.weights for cell in row)
        is_longer = (window.decimals > max(finest, MIN_DECIMALS - 1)) & (not self._any_weights)
        is_taken: Flags = used | used[self.results.outputs]
        away = 1.3 * np.log(length_of(window.keys - key_of(last.weights[-1][-1])))
        away += 2 * (window.keys < key_of(last.weights[0][0]))
        signs = np.where(np.arange(-1, 2) == last.sign, 0, [4, 1.5, 1.5 + 2.5 * abs(last.sign)])
        expected = Expected(
            np.where(used, np.inf, self._given + 2 * is_longer),
            away,
            np.where(is_taken, np.inf, results),
            signs,
            2 if last.has_biases_apart else 5,
            _CHOICE,
            not so_far.wrong,
        )
        inputs = Runs(fed[None], fed[:1], np.array([2.0 * (len(fed) == 1)]))
        found = []
        # A sheet may go on from a wrong figure, or from the one that was meant.
        for values in [window.values, *self._mended(last)]:
            found += LayerSearch(self.results, inputs, expected, values).layers(4 * _LATER_LAYERS)
        found = [
            (evidence, layer)
            for evidence, layer in found
            if evidence > _WEAKEST_LAYER * (1 + layer.wrong) and layer.wrong + so_far.wrong <= 1
        ]
        alone = [pair for pair in found if len(pair[1].outputs) == 1]
        right, slipped = ([pair for pair in alone if pair[1].wrong == n] for n in (0, 1))
        kept = _likeliest(found, _LATER_LAYERS) + _likeliest(right, 1) + _likeliest(slipped, 2)
        return list(dict.fromkeys(kept))

    def _mended(self, layer: FoundLayer) -> Iterator[Floats]:
        """Yield the figures with a wrong layer's outputs put right."""
        if layer.wrong:
            figures, values = self.window.figures, self.window.values.copy()
            nets = figures.block(layer.weights) @ figures.values(layer.inputs)
            nets += layer.sign * figures.values(layer.biases) if layer.sign else 0
            values[self.window.indices(layer.outputs)] = activate(
                [layer.activation], nets[:, None]
            ).T
            yield values

    def _with_softmax(self, so_far: ForwardPass) -> ForwardPass | None:
        """Take a linear layer's outputs as nets, if their softmax is shown in the same order."""
        *earlier, last = so_far.layers
        if last.activation != LINEAR or last.nets or len(last.outputs) < 2:
            return None
        window, units = self.window, self.results.units
        nets = window.indices(last.outputs)
        shares = activate(["softmax"], window.values[nets, None])
        fits = np.abs(shares - window.values) <= units + units[nets].max() / 2
        is_free = ~window.among(so_far.cells) & np.isfinite(window.values)
        neurons, cells = np.nonzero(fits & self._is_long & is_free)
        steps = Counter((window.keys[cells] - window.keys[nets[neurons]]).tolist())
        for step, count in steps.most_common(2):
            outputs, slips = window.at(window.keys[nets] + step), len(nets) - count
            if is_free[outputs].all() and slips + so_far.wrong <= 1:
                layer = last._replace(nets=last.outputs, outputs=window.run(outputs))
                layer = layer._replace(activation="softmax", wrong=last.wrong + slips)
                each = min(-math.log(10 * units[outputs].max()), STRONGEST)
                return ForwardPass(so_far.evidence + each * count - 5 * slips, (*earlier, layer))
        return None


def _likeliest(layers: _Layers, count: int) -> _Layers:
    """Keep the best, but no part of a clearly better one, and few accounts of the same outputs."""
    kept: _Layers = []
    accounts: Counter[tuple[Run, int]] = Counter()
    for evidence, layer in sorted(layers, key=lambda pair: -pair[0]):
        cells, account = layer.cells, (layer.outputs, layer.wrong)
        is_part = any(
            layer == other or (more > evidence + _CLEARLY_MORE and cells < other.cells)
            for more, other in kept
        )
        if not is_part and accounts[account] < _MAX_ACCOUNTS:
            accounts[account] += 1
            kept.append((evidence, layer))
        if len(kept) == count:
            break
    return kept
