"""Passes that share their weights make a stage, and stages that hand weights on make a network."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

from xlnn.auditing.discovery.alignment import align, restore_targets
from xlnn.auditing.discovery.graph import Graph
from xlnn.auditing.discovery.kinds import Kind
from xlnn.auditing.discovery.neurons import Sweep
from xlnn.auditing.discovery.passes import Assembler, Pass
from xlnn.auditing.discovery.probes import ALL

Slot = tuple[int, int, int]  # a weight's layer k from 1, neuron and column. Column -1 is the bias
Placed = dict[Hashable, dict[Slot, int]]  # the weights of some stages, by each one's key


@dataclass(eq=False)
class Stage:
    """A stage is the cases that go through one set of weights, and those weights' successors."""

    passes: list[Pass]
    weights: dict[Slot, int]
    after: dict[Slot, int] = field(default_factory=dict)
    previous: "Stage | None" = None
    is_placed: bool = False  # its weights are where their updates say, and not where its nets do
    guessed: set[Slot] = field(default_factory=set)  # filled with a spare weight by place alone

    @property
    def key(self) -> Hashable:
        """Return what tells this stage from the others, however its weights are placed."""
        return tuple(self.passes[0].layers[-1].outputs)

    def age(self, sweep: Sweep) -> int:
        """Count the updates that lie behind its weights."""
        return max(sweep.ages[node] for node in self.weights.values() if node < len(sweep.ages))

    def has_keyed_targets(self, graph: Graph) -> bool:
        """Tell whether the targets are numbers in formulas, which no probe can change."""
        targets = (node for each in self.passes for node in each.targets if node is not None)
        return any(node not in graph.cells for node in targets)

    @cached_property
    def distinct_weights(self) -> dict[Slot, int]:
        """These have a cell to themselves, or are a whole layer's bias, under the neuron ALL."""
        counts = Counter(self.weights.values())
        found = {slot: node for slot, node in self.weights.items() if counts[node] == 1}
        for k, layer in enumerate(self.passes[0].layers, 1):
            bias, *others = [self.weights.get((k, h, -1)) for h in range(len(layer.nets))]
            if bias is not None and set(others) == {bias} and counts[bias] == len(layer.nets):
                found[k, ALL, -1] = bias
        return found

    @property
    def shape(self) -> Hashable:
        """Return what the stages of one network have in common."""
        first = self.passes[0]
        return len(first.inputs), *((each.activation, len(each.nets)) for each in first.layers)


def find_stages(
    sweep: Sweep, placed: Placed, barred: Collection[int]
) -> tuple[list[Stage], list[tuple[str, int]]]:
    """Return the stages, each after the one it starts from, and the places that are unclear."""
    assembler = Assembler(sweep)
    passes = sorted(
        assembler.passes(), key=lambda each: max(n or 0 for n in each.layers[-1].outputs)
    )
    align(passes, sweep.base)
    restore_targets(passes, sweep.graph)
    stages, unclear = _batches(sweep.graph, passes), assembler.unclear
    for stage in (each for each in stages if each.key in placed):
        stage.weights |= placed[stage.key]
        stage.is_placed = True
    used = {weight for stage in stages for weight in stage.weights.values()}
    spare = {base for base in sweep.successors if base not in used and sweep.is_learnt(base)}
    spare.difference_update(barred)
    by_weight: dict[tuple[Slot, int], Stage] = {}
    found: list[Stage] = []
    handing_on = set()
    for stage in stages:
        bases = ((slot, sweep.base.get(node, -1)) for slot, node in stage.weights.items())
        earlier = Counter(by_weight[base] for base in bases if base in by_weight)
        for previous, count in earlier.most_common(1):
            if previous.shape == stage.shape and 2 * count >= _count_learnt(sweep, stage):
                if previous in handing_on:  # as with a sheet for each rate
                    found.append(previous := replace(previous))
                handing_on.add(previous)
                _hand_on(sweep, previous, stage)
                used.update(stage.weights.values())
        if _Geometry(sweep, stage, spare, used).settle():
            found.append(stage)
            by_weight |= dict.fromkeys(stage.weights.items(), stage)
        else:
            unclear.append(("unclear_weights", next(iter(stage.weights.values()))))
    return found, unclear


def _count_learnt(sweep: Sweep, stage: Stage) -> int:
    return sum(sweep.kinds[node] is Kind.WEIGHT for node in stage.weights.values())


def _batches(graph: Graph, passes: list[Pass]) -> list[Stage]:
    """Group passes by their weights. One with a stray reference goes with those that it is like."""
    groups: dict[Hashable, Stage] = {}
    for each in passes:
        weights = {
            (k, h, i if i < len(row) - 1 else -1): node
            for k, layer in enumerate(each.layers, 1)
            for h, row in enumerate(layer.weights)
            for i, node in enumerate(row)
            if node is not None
        }
        stage = Stage([], weights)
        groups.setdefault(tuple(weights.items()), stage).passes.append(each)
    owners: dict[tuple[Slot, int], Stage] = {}
    merged = set()
    for stage in sorted(
        groups.values(), key=lambda s: (-len(s.passes), -len({*s.weights.values()}))
    ):
        like = Counter(owners[item] for item in stage.weights.items() if item in owners)
        for other, count in like.most_common(1):
            lost = sum(map(graph.is_empty, stage.weights.values()))
            is_stray = count > 1 and count + (lost or len(other.passes) > 1) >= len(other.weights)
            if is_stray and other.shape == stage.shape and len(stage.passes) == 1:
                other.passes += stage.passes
                merged.add(stage)
        if stage not in merged:
            owners |= dict.fromkeys(stage.weights.items(), stage)
    return [stage for stage in groups.values() if stage not in merged]


def _hand_on(sweep: Sweep, previous: Stage, stage: Stage) -> None:
    """Take a stage's weights as the new ones of the stage before."""
    stage.previous, previous.after = previous, {}
    stage.is_placed = previous.is_placed
    taken = set() if stage.is_placed else set(stage.weights.values())
    data = {node for each in stage.passes for node in (*each.inputs, *each.targets)}
    age = stage.age(sweep)
    for slot, old in previous.weights.items():
        new = stage.weights.get(slot)
        unused = [
            node
            for node in sweep.successors.get(old, ())
            if sweep.kinds[node] is Kind.WEIGHT and node not in taken and sweep.ages[node] <= age
        ]
        is_typed = new is not None and not sweep.graph.arguments[new] and new not in {old, *data}
        is_lost = new is None or sweep.graph.is_empty(new)
        if len(unused) == 1 and (is_lost or not (is_typed or sweep.base.get(new or -1) == old)):
            new = stage.weights[slot] = unused[0]
        elif is_lost and not unused and slot[2] < 0:  # a frozen bias
            new = stage.weights[slot] = old
        elif new is not None and sweep.graph.is_empty(old):
            old = previous.weights[slot] = sweep.base.get(new, new)
        if new is not None and new != old and new in sweep.graph.cells:
            previous.after[slot] = new


class _Geometry:
    """Where a net takes a wrong weight or none, the right one is told by where the others lie."""

    def __init__(self, sweep: Sweep, stage: Stage, spare: set[int], used: set[int]) -> None:
        self.sweep, self.graph, self.stage = sweep, sweep.graph, stage
        self.weights, self.spare, self.used = stage.weights, spare, used

    def settle(self) -> bool:
        """Mend the stage's weights, and tell whether each now has a cell of its own."""
        for slots, is_needed in sorted(self._doubts(), key=lambda doubt: not doubt[1]):
            options = [(s, n) for s in slots for n in self._candidates(s)]
            held = self.weights.get(slots[0])
            if not options and (is_needed or (held and self.graph.is_empty(held))):
                options = list(product(slots, self._spares()))
            trials = [(self._disorder(s, n), s, n) for s, n in options]
            now = min((self._disorder(s, self.weights.get(s)) for s in slots), default=0)
            if trials and (is_needed or min(trials)[0] <= now):
                _, slot, node = min(trials)
                self.weights[slot] = node
                self.used.add(node)
                self.stage.guessed |= {slot} if node in self.spare and not is_needed else set()
            elif is_needed:
                return False
        return True

    def _doubts(self) -> Iterator[tuple[list[Slot], bool]]:
        """Yield slots of which one may be wrong, and whether one must be."""
        holders: dict[int, list[Slot]] = defaultdict(list)
        for slot, node in self.weights.items():
            holders[node].append(slot)
        first = self.stage.passes[0]
        data = {*first.inputs, *first.targets}
        learns = 2 * sum(map(self.sweep.is_learnt, holders)) > len(holders)
        for node, slots in holders.items():
            are_biases = all(slot[2] < 0 for slot in slots)
            if self.graph.is_empty(node) or (node in data and len(slots) == 1):
                yield slots, not are_biases
            elif len(slots) > 1 and node in self.graph.cells:
                if not are_biases or any(map(self._near_spares, slots)):
                    yield slots, not are_biases
            elif learns and not self.sweep.is_learnt(node) and self._near_spares(slots[0]):
                yield slots, False
        for k, layer in enumerate(first.layers, 1):
            may_have_bias = len(layer.nets) == 1 or any(row[-1] for row in layer.weights)
            columns = range(-may_have_bias, len(layer.weights[0]) - 1)
            for h, i in product(range(len(layer.nets)), columns):
                if (k, h, i) not in self.weights:
                    yield [(k, h, i)], False

    def _near_spares(self, slot: Slot) -> list[int]:
        """List the spare weights that lie among this layer's."""
        others = [n for s, n in self.weights.items() if s[0] == slot[0] and n in self.graph.cells]
        reach = len(others) + 2
        return [node for node in self._spares() if any(self._gap(node, n) <= reach for n in others)]

    def _spares(self) -> list[int]:
        """List the weights that are updated and never used, of the same update as the stage's."""
        ages = self.sweep.ages
        own = {ages[node] for node in self.weights.values() if node < len(ages)}
        return [node for node in self.spare - self.used if ages[node] in own]

    def _gap(self, one: int, other: int) -> int:
        sheets, rows, columns = self.graph.formulas.step(
            *(self.graph.cells[n] for n in (one, other))
        )
        return 1000 * abs(sheets) + abs(rows) + abs(columns)

    def _candidates(self, slot: Slot) -> set[int]:
        if spares := self._near_spares(slot):
            return set(spares)
        formulas, (k, h, i) = self.graph.formulas, slot
        at = {s: self.graph.cells[n] for s, n in self.weights.items() if n in self.graph.cells}
        places = set()
        for (layer, g, j), corner in at.items():
            beside, across = at.get((k, h, j)), at.get((k, g, i))
            if layer == k and g != h and j != i and beside and across:
                places.add(formulas.moved(beside, formulas.step(corner, across)))
            elif (
                slot in self.weights
                and layer == k
                and g == h
                and abs(j - i) == 1
                and min(i, j) >= 0
            ):
                for (_, f, e), start in at.items():  # the step between two other weights
                    if e >= 0 and (end := at.get((_, f, e + i - j))) and end != start:
                        places.add(formulas.moved(corner, formulas.step(start, end)))
        free = (place for place in places if place in formulas.numbers and place)
        return {self.graph.cell(place) for place in free if place not in self.graph.nodes}

    def _disorder(self, slot: Slot, node: int | None) -> int:
        """Count the different steps between neighbouring weights, were this node in this slot."""
        nodes = {**self.weights, slot: node}
        at = {s: self.graph.cells[n] for s, n in nodes.items() if n in self.graph.cells}
        steps = {
            (way, "bias" if i < 0 else k * way[0], self.graph.formulas.step(cell, other))
            for (k, h, i), cell in at.items()
            for way in ((1, 0), (0, 1))
            if (other := at.get((k, h + way[0], i + way[1])))
        }
        backwards = sum(step <= (0, 0, 0) for _, group, step in steps if group != "bias")
        return len(steps) + backwards + 3 * (slot not in at)
