"""A trial runs one stage of the sheet's own formulas at the probes."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from xlnn.arrays import Floats
from xlnn.auditing.discovery.given import Given
from xlnn.auditing.discovery.kinds import Kind
from xlnn.auditing.discovery.neurons import Sweep
from xlnn.auditing.discovery.probes import ALL, GROUP, MAX_GROUPS, Probes, Role
from xlnn.auditing.discovery.stages import Stage


class Claim(NamedTuple):
    """A cell should hold this multiple of a figure. A new weight also holds the old one."""

    role: Role
    scale: float = 1.0
    kept: float = 0.0  # times the old weight
    carried: float = 0.0  # from the update before

    def expected(self, probes: Probes) -> Floats:
        """Return what the cell should hold at each probe."""
        return np.asarray(self.scale * probes.figures[self.role] + self.rest(probes))

    def rest(self, probes: Probes) -> Any:
        """Return the part that is not a multiple of the figure."""
        old = probes.figures[self.role._replace(kind="Before")] if self.kept else 0
        return self.kept * old + self.carried


class Workbench:
    """This is what the trials of one book share."""

    def __init__(self, sweep: Sweep, stages: list[Stage], given: Given) -> None:
        self.sweep, self.graph, self.given = sweep, sweep.graph, given
        self.probes: dict[Any, Probes] = {}
        self.users = self.graph.users
        # A rate times a typed gradient, taken from a weight, looks like a neuron and its target.
        whole = [stage for stage in stages if len(stage.weights) > 1]
        passes = [each for stage in whole for each in stage.passes]
        self.data = {n for each in passes for n in (*each.inputs, *each.targets, *each.weights)}
        self.data |= {node for stage in whole for node in stage.weights.values()}
        layers = [layer for each in passes for layer in each.layers]
        self.nets = {net for layer in layers if len(layer.weights[0]) > 2 for net in layer.nets}
        values: dict[Any, set[float]] = defaultdict(set)
        for stage in stages:
            for each in stage.passes:
                for i, node in enumerate(each.inputs):
                    values[stage.shape, i].add(float(self.graph.evaluate(node, self.graph.today)))
        # An input that is always 1 may stand for a bias, so a formula may leave it out.
        self.ones = {key: min(seen) for key, seen in values.items() if seen in ({1}, {-1})}

    @cached_property
    def first_fed(self) -> dict[int, int]:
        """This is the age of the first new weight that each node feeds, if it feeds any."""
        sweep, found = self.sweep, dict[int, int]()
        for node in reversed(range(self.graph.meant)):
            if sweep.kinds[node] is Kind.WEIGHT and node in sweep.base:
                found[node] = sweep.ages[node]
            for argument in self.graph.arguments[node] if node in found else ():
                found[argument] = min(found[node], found.get(argument, found[node]))
        return found

    def downstream(self, nodes: Iterable[int], enters: Any) -> set[int]:
        """Return these nodes, and those that they feed through nodes that it `enters`."""
        found = set(nodes)
        waiting = list(found)
        while waiting:
            for user in self.users.get(waiting.pop(), ()):
                if user not in found and enters(user):
                    found.add(user)
                    waiting.append(user)
        return found


class Trial:
    """Cells are worked out from the probes, and from the right values of the cells `pinned`."""

    def __init__(self, bench: Workbench, stage: Stage, loss: str, learning: list[int]) -> None:
        self.bench, self.stage, self.loss, self.learning = bench, stage, loss, learning
        self.graph, self.sweep = bench.graph, bench.sweep
        self.age = stage.age(self.sweep)
        self.is_earlier = cache(self._is_earlier)
        self.groups = 1 if len(stage.passes) == 1 else min(1 + len(stage.passes), MAX_GROUPS)
        self.size = GROUP * self.groups
        self.given: dict[int, Role] = {}
        for slot, node in stage.weights.items():
            self.given.setdefault(node, Role("Before", *slot))
        for case, each in enumerate(stage.passes):
            for i, node in enumerate(each.inputs):
                if (stage.shape, i) not in bench.ones:
                    self.given.setdefault(node, Role("Output", 0, i, 0, case))
            for h, target in enumerate(each.targets):
                if target is not None:
                    self.given.setdefault(target, Role("Targets", 0, h, 0, case))
        self.given = {n: r for n, r in self.given.items() if self.graph.operations[n] != "number"}
        self.probes = self._shared_probes()
        self.pinned = {node: self.probes.figures[role] for node, role in self.given.items()}
        self.values: dict[int, Any] = dict(self.pinned)

    def _is_earlier(self, node: int) -> bool:
        """Tell whether a cell belongs to an earlier update, and so keeps today's value."""
        sweep = self.sweep
        if node >= len(sweep.ages) or sweep.origin[node] != node:
            return False
        if sweep.kinds[node] is Kind.WEIGHT:
            is_old = sweep.ages[node] <= self.age and sweep.base.get(node) not in self.given
            return is_old and node in self.graph.cells
        return sweep.kinds[node] is Kind.DERIVED and self.served_earlier(node)

    def served_earlier(self, node: int) -> bool:
        """Tell whether a node is working, or a link to a weight, that an earlier update used."""
        sweep, first_fed = self.sweep, self.bench.first_fed
        if node >= len(sweep.ages) or sweep.ages[node] >= self.age:
            return False
        if sweep.is_link(node) and sweep.is_learnt(sweep.origin[node]):
            return node in first_fed and first_fed[node] <= self.age
        return sweep.is_output(node) and first_fed.get(node, 0) <= self.age

    def value(self, node: int, values: dict[int, Any] | None = None) -> Floats:
        """Return what a node comes to at each probe."""
        value = self.graph.evaluate(
            node, self.values if values is None else values, self.is_earlier
        )
        return value if np.ndim(value) else np.full(self.size, value)

    def supposing(self, node: int, value: Floats) -> dict[int, Any]:
        """Return the values that still hold if a node is given this one."""
        values = dict(self.values)
        for stale in self.bench.downstream([node], lambda n: n in values and n not in self.pinned):
            values.pop(stale, None)
        return values | {node: value}

    def pin(self, node: int, value: Floats) -> None:
        """Give a node this value from now on."""
        self.values = self.supposing(node, value)
        self.pinned[node] = value

    def cone(self, nodes: list[int]) -> list[int]:
        """List these cells, and those that feed them within the stage and are not pinned."""

        def is_open(node: int) -> bool:
            return node not in self.pinned and not self.is_earlier(node)

        found = self.graph.upstream(nodes, is_open)
        return sorted(node for node in found if node in self.graph.cells and is_open(node))

    @cached_property
    def today(self) -> Probes:
        """These are the true figures for the stage's weights and data as they stand."""
        values = {
            node: np.array([self.graph.evaluate(node, self.graph.today)]) for node in self.given
        }
        return self._probes(values, 1)

    def _shared_probes(self) -> Probes:
        stage, order = self.stage, {node: n for n, node in enumerate(self.given)}
        data = [node for each in stage.passes for node in (*each.inputs, *each.targets)]
        nodes = [*stage.weights.values(), *data]
        pattern = [order[n] if n in order else str(self.graph.today.get(n or -1)) for n in nodes]
        signs = [(layer.bias_sign, layer.parameter) for layer in stage.passes[0].layers]
        key = stage.shape, self.loss, *stage.weights, *pattern, *signs, *self.learning
        if key not in self.bench.probes or "step" in self.activations:
            draws = np.random.default_rng(2).uniform(-0.6, 1, (len(order), self.size))
            self.bench.probes[key] = self._probes(dict(zip(order, draws, strict=True)), self.size)
        return self.bench.probes[key]

    @property
    def activations(self) -> list[str]:
        """List the activation of each layer."""
        return [layer.activation for layer in self.stage.passes[0].layers]

    def _probes(self, values: dict[int, Any], size: int) -> Probes:
        def block(rows: list[list[int | None]]) -> Floats:
            filled = np.zeros((size, len(rows), len(rows[0])))
            for r, row in enumerate(rows):
                for c, node in enumerate(row):
                    if node is not None:
                        filled[:, r, c] = self.graph.evaluate(node, values)
            return filled

        def step(k: int, nets: Floats) -> Floats:
            """A threshold and its two levels are the sheet's own choice."""
            outputs, known = (nets > 0) * 1.0, dict(values)
            for case, each in enumerate(passes):
                layer = each.layers[k - 1]
                for h, (net, output) in enumerate(zip(layer.nets, layer.outputs, strict=True)):
                    known |= {} if net is None else {net: nets[:, h, case]}
                    if output is not None and (formula := self.graph.arguments[output]):
                        node = formula[0] if output in self.graph.cells else output
                        outputs[:, h, case] = self.graph.evaluate(node, known, self.is_earlier)
            return np.asarray(outputs, np.float64)

        passes, layers = self.stage.passes, self.stage.passes[0].layers
        weights = [
            block(
                [
                    [self.stage.weights.get((k, h, i)) for i in (*range(len(row) - 1), -1)]
                    for h, row in enumerate(layer.weights)
                ]
            )
            for k, layer in enumerate(layers, 1)
        ]
        inputs = block([[*each.inputs] for each in passes]).mT
        probes = Probes(inputs, weights, layers, step)
        targets, outputs = block([each.targets for each in passes]).mT, probes.outputs[-1]
        if size > 1 and not self.stage.has_keyed_targets(self.graph):
            targets = self._random_targets(targets, outputs)
        unknown = np.array([[target is None for target in each.targets] for each in passes]).T
        probes.learn(np.where(unknown, outputs, targets), self.loss, self.learning)
        for k in (k for k, h, _ in self.stage.distinct_weights if h == ALL):
            probes.share_bias(k)
        return probes

    def _random_targets(self, draws: Floats, outputs: Floats) -> Floats:
        targets = (draws + 0.7) / 1.8
        if self.activations[-1] == "softmax":
            targets /= targets.sum(axis=1, keepdims=True)
        elif self.activations[-1] == "step":
            targets = np.where(targets > 0.5, 1, min(outputs.min(), 0))
        named = [target for each in self.stage.passes for target in each.targets if target]
        if len(set(named)) < len(named):  # cases share a target's cell
            first = {
                target: (h, c)
                for c, each in enumerate(self.stage.passes)
                for h, target in enumerate(each.targets)
            }
            for case, each in enumerate(self.stage.passes):
                for h, target in enumerate(each.targets):
                    targets[:, h, case] = targets[:, first[target][0], first[target][1]]
            return targets
        alone = np.arange(self.size)[:, None, None] // GROUP - 1
        has_error = (alone == ALL) | (alone == np.arange(targets.shape[2]))
        return np.where(has_error, targets, outputs)
