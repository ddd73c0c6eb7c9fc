"""Some cells can be told for what they are only once a whole sweep has been made."""

import re
from collections import defaultdict
from itertools import islice

from xlnn.auditing.discovery.analogies import activation_on
from xlnn.auditing.discovery.graph import Graph
from xlnn.auditing.discovery.kinds import Kind, Neuron
from xlnn.auditing.discovery.neurons import Sweep
from xlnn.book.area import Area

_MAX_SWEEPS = 4
_PRODUCTS = re.compile(r"(?i)\*.*\+|\+.*\*|MMULT|SUMPRODUCT")


def swept(graph: Graph) -> Sweep:
    """Sweep a graph, and again for as long as that shows up updates that were cut off."""
    updates: dict[int, int] = {}
    for _ in range(_MAX_SWEEPS):
        sweep = Sweep(graph, updates)
        if not (found := _typed_first_update(sweep) or _cut_off_updates(sweep)):
            break
        updates |= found
    return sweep


def _typed_first_update(sweep: Sweep) -> dict[int, int]:
    """Find the sums that each add one rate times a number to another, and are then worked on."""
    by_factor: dict[int, dict[int, int]] = defaultdict(dict)
    for node, base in sweep.base.items():
        neuron, form = sweep.neuron_of.get(node), sweep.forms[node]
        is_net = neuron and (neuron.outputs or neuron in sweep.compared)
        is_used = any(sweep.kinds[user] is Kind.DERIVED for user in sweep.graph.users[node])
        if sweep.kinds[node] is Kind.SUM and len(form) == 2 and is_used and not is_net:
            for factor in (f for _, pair in form if len(pair) == 2 for f in pair):
                by_factor[factor][base] = node
    most = max(by_factor.values(), key=len, default={})
    return {node: base for base, node in most.items()} if len(most) > 2 else {}


def _cut_off_updates(sweep: Sweep) -> dict[int, int]:
    """Find the sums that start from a weight with no successor, and whose change no net feeds.

    Such a sum looks like a net or like data, as it does when its gradient has been typed over.
    """

    def is_updated(node: int) -> bool:
        return any(sweep.kinds[new] is Kind.WEIGHT for new in sweep.successors.get(node, ()))

    def is_working(node: int) -> bool:
        neuron, form = sweep.neuron_of.get(node), sweep.forms[node]
        factors = {factor for _, pair in form if len(pair) == 2 for factor in pair}
        is_net = neuron and (neuron.outputs or (neuron in sweep.compared and len(form) > 2))
        return bool(is_net) or any(map(sweep.is_learnt, factors))

    if Kind.WEIGHT not in sweep.kinds:
        return {}
    neurons = [n for n in sweep.neurons.values() if n.outputs or n in sweep.compared]
    neurons = [neuron for neuron in neurons if len(neuron.products) + len(neuron.singles) > 1]
    pairs = (pair for neuron in neurons for pair in neuron.products)
    lacking = {factor for pair in pairs if not any(map(is_updated, pair)) for factor in pair}
    biases = {bias for neuron in neurons for _, bias in neuron.singles}
    if any(map(is_updated, biases)):
        lacking |= {bias for bias in biases if not is_updated(bias)}
    found = {}
    for node in sweep.graph.cells if lacking else ():
        if node < sweep.graph.meant and sweep.kinds[node] in (Kind.GIVEN, Kind.SUM):
            terms = [term for each in sweep.graph.arguments[node] for term in sweep.terms(each)]
            bases = lacking.intersection(terms) & sweep.graph.cells.keys()
            if len(terms) > 1 and len(bases) == 1 and not is_working(node):
                found[node] = min(bases)
    return found


def shared_constants(sweep: Sweep) -> dict[Area, float]:
    """Find the cells that scale the nets of several neurons, as a gain or a leak does."""
    graph, scaled = sweep.graph, defaultdict[int, set[Neuron]](set)
    for operation, arguments in zip(graph.operations[: graph.meant], graph.arguments, strict=False):
        for one, other in (arguments, arguments[::-1]) if operation in ("*", "/") else ():
            cell, net = sweep.origin[one], sweep.origin[other]
            if cell in graph.cells and sweep.kinds[cell] is Kind.GIVEN:
                is_net = sweep.kinds[net] is Kind.SUM or graph.operations[net] in ("MIN", "IF")
                neuron = sweep.neuron_at(net) if is_net else None
                if neuron and net not in neuron.outputs and not sweep.is_learnt(cell):
                    scaled[one].add(neuron)
    return {graph.cells[n]: float(graph.today[n]) for n, nets in scaled.items() if len(nets) > 1}


def unknown_activation(sweep: Sweep) -> Area | None:
    """Find a layer of nets that are bent in some unknown way, weighted and added up."""
    graph, written = sweep.graph, sweep.graph.formulas.written

    def factors(node: int) -> set[Area]:
        """Return the cells in the sum of products that a cell is a function of."""
        if graph.is_opaque(node):
            formula = written[graph.cells[node]]
            used = [each for each in formula.operands if isinstance(each, Area)]
            if len(set(used)) > 1:
                return set(used) if "*" in formula.outline and "+" in formula.outline else set()
            net = graph.nodes.get(used[0]) if used else None
            neuron = None if net is None else sweep.neuron_of.get(net)
        else:
            neuron = sweep.neuron_of.get(node) if sweep.is_bent(node) else None
        pairs = neuron.products if neuron else []
        return {graph.cells[f] for pair in pairs for f in pair if f in graph.cells}

    for node in (n for n in range(graph.meant) if graph.operations[n] == "+"):
        products = (graph.arguments[t] for t in sweep.terms(node) if graph.operations[t] == "*")
        cells = (sweep.origin[f] for pair in islice(products, 2) for f in pair if f in graph.cells)
        bent = [(cell, own) for cell in cells if len(own := factors(cell)) > 3]
        if len(bent) == 2 and 1 < len(bent[0][1] & bent[1][1]) < len(bent[0][1]):
            return graph.cells[bent[0][0]]
    return None


def unknown_net(sweep: Sweep) -> Area | None:
    """Find a formula that is not understood, and is squashed as a layer's nets are."""
    graph = sweep.graph
    nets = [
        cell
        for node, cell in graph.cells.items()
        if graph.is_opaque(node)
        and _PRODUCTS.search(graph.formulas.written[cell].outline)
        and activation_on(sweep, node) in ("sigmoid", "tanh")
    ]
    return nets[0] if len(nets) > 1 else None
