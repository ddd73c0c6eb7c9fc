"""A cell that is too wrong to be read as part of a neuron is given a mend like its neighbours.

Each mend is a guess, which stands only if the rest of the sheet then bears it out.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import count, product

from xlnn.auditing.discovery.activations import activation_of, trial_nets
from xlnn.auditing.discovery.formulas import Formula
from xlnn.auditing.discovery.kinds import Kind, Neuron
from xlnn.auditing.discovery.neurons import Sweep
from xlnn.auditing.discovery.operations import CELL
from xlnn.book.area import LAST_COLUMN, Area
from xlnn.book.calc.references import TOKEN
from xlnn.book.calc.syntax import OPERAND
from xlnn.nn.activations import ACTIVATIONS

_MAX_CUT, _MAX_NETS = 3, 3  # cells that are each tried as a neuron, and layers or nets for each
_MAX_NEIGHBOURS = 2000
_OF_ONE_NET = ("sigmoid", "tanh", "relu")


def output_mends(sweep: Sweep) -> dict[Area, Formula]:
    """Where a net has no output, take the cell that lies as other outputs do from their nets."""
    graph, formulas, mends = sweep.graph, sweep.graph.formulas, {}
    models: dict[int, tuple[Area, Area]] = {}  # a net and its output, by its factors and its output
    for neuron in _activated(sweep):
        for held, output in product(neuron.nets[:1], _outputs(sweep, neuron)[:1]):
            keys = [output, *(factor for pair in neuron.products for factor in pair)]
            models |= dict.fromkeys(keys, (graph.cells[held], graph.cells[output]))
    for neuron in sweep.neurons.values():
        if neuron.outputs or len(neuron.nets) != 1 or len(neuron.products) < 2:
            continue
        model = next((models[f] for pair in neuron.products for f in pair if f in models), None)
        if not model or graph.users[neuron.nets[0]] or model[1] not in formulas.written:
            continue
        net = graph.cells[neuron.nets[0]]
        cell = formulas.moved(net, formulas.step(*model))
        node = graph.nodes.get(cell or net, -1)
        text = _repointed(formulas.written[model[1]].text, model[0], net)
        if cell and text and graph.users[node] and cell in formulas and not graph.is_opaque(node):
            mends[cell] = formulas.parse(text, cell)
    return mends


def neuron_mends(sweep: Sweep, settled: set[Area]) -> Iterator[dict[Area, Formula]]:
    """Try each cell that is cut off as the output of a net that leads nowhere, or as a new neuron.

    Empty cells stand in for a new neuron's weights, which are then placed as any lost weight is.
    """
    graph, users = sweep.graph, sweep.graph.users

    def has_slope(node: int) -> bool:
        """Tell whether some formula has a function of this cell alone, such as 1-y."""
        alone = [u for u in users[node] if _leaves(sweep, u) == {node}]
        return any(has_slope(u) if graph.operations[u] in (CELL, "-") else True for u in alone)

    cut = [n for n, cell in graph.cells.items() if cell not in settled and _is_cut_off(sweep, n)]
    nets = {node for node in cut if activation_on(sweep, node)}
    cut.sort(key=lambda n: (n not in nets, not has_slope(n), -_digits(sweep, n), n))
    known = [name for n in _activated(sweep) for name in n.outputs.values() if name in _OF_ONE_NET]
    bare = (n for n in sweep.neurons.values() if not (n.outputs or n in sweep.compared))
    loose = [neuron.nets[0] for neuron in bare if neuron.nets and len(neuron.products) > 1]
    for node in cut[:_MAX_CUT]:
        cell, near = graph.cells[node], _neighbours(sweep, node)
        is_net = node in nets or not (has_slope(node) or graph.arguments[node])
        names = ["identity"] if is_net else [*dict.fromkeys([*known, "sigmoid"])]
        names = ["identity"] if graph.arguments[node] and sweep.is_link(node) else names
        loose.sort(key=lambda net: min(near.get(n, len(near)) for n in _leaves(sweep, net)))
        loose.sort(key=lambda net: bool(users[net]))
        sums = [(str(graph.cells[net]),) for net in loose[:_MAX_NETS]]
        for terms, name in product(dict.fromkeys([*sums, *_sums(sweep, near)]), names):
            empty = (Area.at(cell.sheet, row, LAST_COLUMN).a1 for row in count(1))
            net = "+".join(term.replace(OPERAND, next(empty)) for term in terms)
            text = "=" + ACTIVATIONS[name].formula.format(net=f"({net})")
            if cell not in (mend := graph.formulas.parse(text, cell)).operands:
                yield {cell: mend}


def _is_cut_off(sweep: Sweep, node: int) -> bool:
    """Tell whether a cell that is no weight is used, and is typed or reads only an empty cell."""
    graph = sweep.graph
    if graph.arguments[node]:
        is_cut = all(map(graph.is_empty, leaves := _leaves(sweep, node))) and bool(leaves)
    else:
        is_cut = graph.cells[node] in graph.formulas.numbers and not graph.is_opaque(node)
    return is_cut and bool(graph.users[node]) and not sweep.is_learnt(node)


def _digits(sweep: Sweep, node: int) -> int:
    """Data are usually round numbers, and working is not."""
    return 9 if sweep.graph.arguments[node] else len(f"{abs(sweep.graph.today[node]):.6g}")


def _leaves(sweep: Sweep, node: int) -> set[int]:
    """Return the cells that a formula, or a part of one, refers to."""
    graph = sweep.graph
    found = graph.upstream([node], lambda each: each not in graph.cells) - {node}
    return found & graph.cells.keys()


def _neighbours(sweep: Sweep, start: int) -> dict[int, int]:
    """Rank nodes by the formulas between them and this one, not going through weights or data."""
    graph, ranks, waiting = sweep.graph, {start: 0}, deque([start])
    while waiting and len(ranks) < _MAX_NEIGHBOURS:
        node = waiting.popleft()
        for other in (*graph.users[node], *graph.arguments[node]):
            if other not in ranks and other < graph.meant:
                ranks[other] = len(ranks)
                is_held = sweep.kinds[other] in (Kind.GIVEN, Kind.WEIGHT)
                if not is_held or (other in graph.users[node] and not sweep.is_learnt(other)):
                    waiting.append(other)
    return ranks


def _sums(sweep: Sweep, near: dict[int, int]) -> Iterator[tuple[str, ...]]:
    """Yield the terms of one more net in each near layer, and after it. OPERAND is a weight."""
    cells, layers, neurons = sweep.graph.cells, defaultdict(list), _activated(sweep)
    neurons += [n for n in sweep.linear if n.nets and len(n.products) > 1 and not n.outputs]
    for neuron in sorted(neurons, key=lambda each: each.number):
        factors = {factor for pair in neuron.products for factor in pair if factor in cells}
        signals = frozenset(factors - sweep.successors.keys() - sweep.base.keys())
        layers[signals, max(sweep.ages[factor] for factor in factors or [0])].append(neuron)
    is_shared = any(
        len(layer) > 1 and layer[0].singles and layer[0].singles == layer[1].singles
        for layer in layers.values()
    )

    def distance(layer: list[Neuron]) -> int:
        return min(near.get(n, len(near)) for each in layer for n in (*each.outputs, *each.nets))

    nearest = sorted(layers.items(), key=lambda each: distance(each[1]))[:_MAX_NETS]
    for (signals, _), layer in nearest:
        beside = [f"{OPERAND}*{cells[signal]}" for signal in sorted(signals)]
        bias = [str(cells.get(n) or sweep.graph.today[n]) for _, n in layer[0].singles[:1]]
        yield *beside, *(bias if is_shared else [OPERAND] * len(bias))
        if outputs := [cells[node] for each in layer for node in _outputs(sweep, each)[:1]]:
            has_ones = any(sweep.graph.today.get(signal) == 1 for signal in signals)
            after = [f"{OPERAND}*{output}" for output in outputs]
            yield *after, *[OPERAND] * bool(bias or has_ones)


def activation_on(sweep: Sweep, node: int) -> str | None:
    """Name an activation that some formula applies to a cell which no net feeds."""
    graph, values, waiting = sweep.graph, {node: trial_nets(0)}, [node]
    while waiting:
        for user in graph.users[waiting.pop()]:
            if user < graph.meant and sweep.kinds[user] is Kind.GIVEN and user not in values:
                waiting += [user]
                found = activation_of(graph.evaluate(user, values) + 0 * values[node], 0)
                if found and found[0] != "step":
                    return found[0]
    return None


def _activated(sweep: Sweep) -> list[Neuron]:
    return [neuron for neuron in sweep.neurons.values() if _outputs(sweep, neuron)]


def _outputs(sweep: Sweep, neuron: Neuron) -> list[int]:
    """List the cells that hold a neuron's output, the nearest to its net first."""
    cells = sweep.graph.cells
    found = [n for n, name in neuron.outputs.items() if n in cells and name != "step"]
    for net in neuron.nets[:1]:
        found.sort(key=lambda node: sum(map(abs, cells[node].offset_in(cells[net]))))
    return found


def _repointed(text: str, old: Area, new: Area) -> str | None:
    """Return a formula with one cell in place of another, or None if it does not use that one."""
    changed = TOKEN.sub(lambda t: str(new) if t[0].replace("$", "") == old.a1 else t[0], text)
    return changed if changed != text else None
