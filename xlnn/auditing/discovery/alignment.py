"""Each pass is brought into line with the others here: its order of neurons, and its targets."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from typing import TypeVar

from xlnn.auditing.discovery.formulas import Step
from xlnn.auditing.discovery.graph import Graph
from xlnn.auditing.discovery.passes import Pass

T = TypeVar("T")


def align(passes: list[Pass], base: dict[int, int]) -> None:
    """Reorder inputs and neurons, so that a weight and its successors keep one place."""
    places: dict[int, tuple[int, int, int]] = {}
    for each in passes:
        votes: list[Counter[tuple[int, int]]] = [Counter() for _ in range(len(each.layers) + 1)]
        for node, (k, h, i) in _weights(each):
            known = places.get(node) or places.get(base.get(node, -1))
            if known and known[0] == k:
                votes[k][known[1], h] += 1
                votes[k - 1][known[2], i] += 1
        sizes = [len(each.inputs), *(len(layer.nets) for layer in each.layers)]
        _reorder(each, list(map(_order, votes, sizes)))
        for node, place in _weights(each):
            places.setdefault(node, place)


def restore_targets(passes: list[Pass], graph: Graph) -> None:
    """Where a case takes other data for a target, give it the one that lies as the others' do."""
    cells, formulas = graph.cells, graph.formulas
    uses: dict[int, set[Hashable]] = defaultdict(set)
    steps: dict[Hashable, dict[tuple[int, int], Step]] = defaultdict(dict)
    for n, each in enumerate(passes):
        for node in each.inputs:
            uses[node].add("input")
        for h, target in enumerate(each.targets):
            if target in cells and each.inputs and each.inputs[0] in cells:
                uses[target].add((h, *each.inputs))
                step = formulas.step(cells[each.inputs[0]], cells[target])
                steps[h, len(each.inputs), len(each.targets)][n, h] = step
    for alike in steps.values():
        ((usual, count),) = Counter(alike.values()).most_common(1)
        for (n, h), step in alike.items() if count > 2 * (len(alike) - count) else ():
            each, taken = passes[n], passes[n].targets[h] or 0
            own = formulas.moved(cells[each.inputs[0]], usual)
            if step != usual and len(uses[taken]) > 1 and own and own in formulas.numbers:
                each.targets[h], each.slid = graph.cell(own), (*each.slid, taken)


def _weights(each: Pass) -> Iterator[tuple[int, tuple[int, int, int]]]:
    for k, layer in enumerate(each.layers, 1):
        for h, row in enumerate(layer.weights):
            yield from ((node, (k, h, i)) for i, node in enumerate(row[:-1]) if node is not None)


def _order(votes: Counter[tuple[int, int]], size: int) -> list[int]:
    """List who should take each place, from votes for pairs of a place and who takes it."""
    taken: dict[int, int] = {}
    for place, who in sorted(votes, key=lambda pair: (-votes[pair], pair[0] != pair[1])):
        if place < size and place not in taken and who not in taken.values():
            taken[place] = who
    left = [who for who in range(size) if who not in taken.values()]
    return [taken[place] if place in taken else left.pop(0) for place in range(size)]


def _reorder(each: Pass, orders: list[list[int]]) -> None:
    each.inputs, each.targets = _picked(each.inputs, orders[0]), _picked(each.targets, orders[-1])
    for layer, below, order in zip(each.layers, orders, orders[1:], strict=False):
        layer.nets, layer.outputs = _picked(layer.nets, order), _picked(layer.outputs, order)
        layer.weights = [_picked(layer.weights[h], [*below, -1]) for h in order]


def _picked(items: list[T], order: list[int]) -> list[T]:
    return [items[n] for n in order]
