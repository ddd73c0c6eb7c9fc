"""The cell that holds each weight after an update is found here, by its formula or its place."""

from collections import Counter

from xlnn.auditing.discovery.kinds import Kind
from xlnn.auditing.discovery.probes import ALL
from xlnn.auditing.discovery.stages import Slot, Stage
from xlnn.auditing.discovery.trial import Trial, Workbench


def new_weights(bench: Workbench, stage: Stage, age: int) -> dict[Slot, list[int]]:
    """Find the cells that may be each weight's successor."""
    sweep, graph, weights = bench.sweep, bench.graph, stage.distinct_weights
    if stage.after:
        after = {(k, max(h, 0), i): (k, h, i) for k, h, i in weights}
        found = {after[slot]: node for slot, node in stage.after.items() if slot in after}
        typed = [slot for slot, node in found.items() if not graph.really(node)]
        for slot in typed:  # a fresh start, or a frozen bias that is typed each time
            is_frozen = slot[2] < 0 and graph.today[found[slot]] == graph.today.get(weights[slot])
            layer = {each for each in after if each[0] == slot[0] and each[2] >= 0}
            is_frozen |= len(layer) > 1 and layer <= {*typed}
            if is_frozen or 2 * len(typed) > len(stage.after):
                del found[slot]
        return {slot: [node] for slot, node in found.items()}
    own = set(stage.weights.values())

    def may_follow(node: int) -> bool:
        neuron = sweep.neuron_of.get(node)
        is_net = node in bench.nets or (neuron and neuron.outputs)
        uses_weights = any(len(f) == 2 and own.intersection(f) for _, f in sweep.forms[node])
        return sweep.ages[node] >= age and not (is_net or uses_weights)

    later = {s: list(filter(may_follow, sweep.successors.get(n, ()))) for s, n in weights.items()}
    formulas = (each for nodes in later.values() for n in nodes for each in graph.arguments[n])
    if all(sweep.kinds[each] is Kind.WEIGHT for each in formulas):
        return {}  # no net feeds them, as where a column shows how far a weight has moved
    return {slot: nodes for slot, nodes in later.items() if nodes}


def by_half(trial: Trial, places: dict[Slot, int]) -> dict[Slot, int]:
    """Find the missing ones that add a weight's change to an empty cell."""
    sweep, graph, weights, found = trial.sweep, trial.graph, trial.stage.distinct_weights, {}
    missing = {s for s in weights.keys() - places if any((s[2] < 0) == (p[2] < 0) for p in places)}
    if trial.stage.after or 2 * len(missing) > len(places):
        return {}
    for node, base in sweep.base.items() if missing else ():
        if sweep.ages[node] == trial.age + 1 and graph.is_empty(base):
            for role, _ in trial.probes.matches(trial.value(node)):
                if role.kind == "Gradient" and role.case == ALL and role[1:4] in missing:
                    found[role.k, role.h, role.i] = node
    return found


def by_place(
    bench: Workbench, anchors: dict[Slot, int], places: dict[Slot, int], taken: set[int]
) -> dict[Slot, int]:
    """Where the cells all lie one step from their anchors, so do those that are missing.

    The anchors are the weights, or their changes. The step is a layer's, or the whole network's.
    """
    graph, found = bench.graph, {}
    cells, formulas, today = graph.cells, graph.formulas, graph.today
    anchors = {slot: node for slot, node in anchors.items() if node in cells}
    for slot in (slot for slot in anchors.keys() - places.keys() if slot[1] != ALL):
        placed = [s for s in places if s in anchors and (s[2] < 0) <= (slot[2] < 0)]
        for kin in placed, [s for s in placed if s[0] == slot[0]]:
            steps = Counter(formulas.step(cells[anchors[s]], cells[places[s]]) for s in kin)
            for step, count in steps.most_common(1):
                there = formulas.moved(cells[anchors[slot]], step)
                is_even = 3 * count > 2 * len(kin) if kin is placed else count >= len(kin) - 1
                if not (there and there in formulas and is_even):
                    continue
                node = graph.cell(there)
                is_frozen = slot[2] < 0 and today[node] == today[anchors[slot]]
                is_free = node not in taken and node not in places.values()
                if not graph.really(node):  # a typed number needs more than its place
                    is_free &= count > 1 and _is_lone_gap(slot, anchors, places)
                elif not any(s[0] == slot[0] for s in kin):
                    is_free = False
                if is_free and not is_frozen:
                    found[slot] = node
    return found


def _is_lone_gap(slot: Slot, weights: dict[Slot, int], places: dict[Slot, int]) -> bool:
    """Tell whether all the other biases have their cells, or all the layer's other weights."""
    peers = {s for s in weights if (s[2] < 0 if slot[2] < 0 else s[0] == slot[0] and s[2] >= 0)}
    return len(peers) > 1 and peers - places.keys() == {slot}


def by_neighbours(bench: Workbench, stage: Stage, places: dict[Slot, int]) -> dict[Slot, int]:
    """Where just one weight has no new one, find an unused number in the gap that it leaves."""
    graph, formulas = bench.graph, bench.graph.formulas
    missing = [slot for slot in stage.distinct_weights.keys() - places.keys() if slot[2] >= 0]
    if stage.after or len(missing) != 1:
        return {}
    at = {slot: graph.cells[node] for slot, node in places.items() if slot[2] >= 0}
    steps = {
        formulas.step(cell, beside)
        for (k, h, i), cell in at.items()
        if (beside := at.get((k, h, i + 1)))
    }
    k, h, i = missing[0]
    gaps = {
        formulas.moved(cell, step, i - j)
        for step in steps
        for j in (i - 1, i + 1)
        if (cell := at.get((k, h, j)))
    }
    gap = gaps.pop() if len(steps) == len(gaps) == 1 else None
    if not gap or gap in formulas.written or gap not in formulas.numbers:
        return {}
    node = graph.cell(gap)
    return {} if bench.users.get(node) or node in places.values() else {missing[0]: node}
