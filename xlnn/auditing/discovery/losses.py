"""A sheet's own loss is called wrong only where it is plainly meant to be one that we know."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from xlnn.auditing.discovery.blame import Fault
from xlnn.auditing.discovery.probes import ALL, Role, close, multiple
from xlnn.auditing.discovery.trial import Trial


def wrong_losses(trial: Trial, cells: list[int]) -> Iterator[Fault]:
    """Yield the cells, among these, that get a term of the loss wrong, or the sum of the terms."""
    wrong: set[int] = set()
    for node in cells:
        values, found = trial.value(node), None
        if node in trial.pinned:
            continue
        if (term := _odd_term(trial, node)) is not None and (term == node or term in cells):
            found = Fault(term, None, trial.value(term), may_be_reference=False)
        elif trial.probes.matches(values):
            continue
        elif (square := _wrong_square(trial, node, cells)) is not None:
            found = Fault(square, None, trial.value(square))
        elif _has_wrong_logarithm(trial, node):
            found = Fault(node, None, values)
        elif _is_uneven(trial, node):
            found = Fault(node, None, values, may_be_reference=False)
        if found and not wrong.intersection(trial.cone([node])):
            wrong.add(found.node)
            yield found


def _roles(trial: Trial, node: int) -> dict[str, Role]:
    return {role.kind: role for role, _ in trial.probes.matches(trial.value(node))}


def _odd_term(trial: Trial, cell: int) -> int | None:
    """In a sum of a cell for each output, find a repeated square, or an unsquared error."""
    formula, outputs = trial.graph.really(cell), len(trial.stage.passes[0].targets)
    terms = trial.sweep.terms(formula[0]) if formula and cell not in trial.graph.written else []
    if not len(terms) == outputs > 1 or not all(term in trial.graph.cells for term in terms):
        return None
    roles = {term: _roles(trial, term) for term in terms}
    squares = [roles[term]["Square"] for term in terms if "Square" in roles[term]]
    if not squares or any(role.h == ALL for role in squares):
        return None
    repeated = cell if len(set(squares)) < len(squares) else None
    return next((term for term in terms if "Error" in roles[term]), repeated)


def _wrong_square(trial: Trial, cell: int, cells: list[int]) -> int | None:
    """If a cell squares the wrong thing, return it, or the one of `cells` that holds that thing."""
    graph, origin = trial.graph, trial.sweep.origin
    layers = [each.layers[-1] for each in trial.stage.passes]
    outputs = {node for layer in layers for node in (*layer.nets, *layer.outputs)}
    neurons = (trial.sweep.neuron_of.get(node) for node in outputs if node is not None)
    outputs |= {net for neuron in neurons if neuron for net in neuron.nets}  # as in =1*net
    targets = {node for each in trial.stage.passes for node in each.targets}

    def source(node: int) -> int:
        return origin[node] if node < len(origin) else node

    def bare(node: int) -> int:
        """Leave out what a square is blind to, or is only scaled by."""
        operation, arguments = graph.operations[node], graph.arguments[node]
        varying = [each for each in arguments if np.ptp(trial.value(each)) != 0]
        is_scaled = operation == "*" or (operation == "/" and varying == [arguments[0]])
        if len(varying) == 1 and (is_scaled or operation in ("-", "ABS")):
            return bare(varying[0])
        return source(node)

    def squared(node: int) -> int | None:
        operation, arguments = graph.operations[node], graph.arguments[node]
        if operation == "*":
            first, last = map(bare, arguments)
            return first if first == last else None
        return bare(arguments[0]) if operation == "^" and arguments[1] == graph.number(2) else None

    def sides(node: int) -> list[int]:
        if node in graph.cells and graph.really(node):
            node = bare(graph.really(node)[0])
        terms = graph.arguments[node] if graph.operations[node] == "+" else ()
        return [source(graph.arguments[t][0] if graph.operations[t] == "-" else t) for t in terms]

    for node in graph.upstream([cell], lambda n: n not in graph.cells) - graph.cells.keys():
        pair = sides(node)
        if targets.intersection(map(bare, pair)) and any(
            squared(side) in outputs - {None} for side in pair
        ):
            return cell
        if (base := squared(node)) is not None and len(pair := sides(base)) == 2:
            is_meant = any(side in targets or graph.is_empty(side) for side in pair)
            kinds = {role.kind for role, _ in trial.probes.matches(trial.value(base))}
            if is_meant and outputs.intersection(pair) and "Error" not in kinds:
                return base if base in cells else cell
    return None


def _has_wrong_logarithm(trial: Trial, cell: int) -> bool:
    """Tell whether a cell has the terms of a cross-entropy, and does not come to one."""
    figures, depth = trial.probes.figures, len(trial.activations)
    terms = _weighed_logarithms(trial, cell)
    if trial.activations[-1] == "softmax":
        return any(
            role[2:] != target[2:] and multiple(trial.value(logarithm), np.log(output))
            for (target, is_rest), logarithm in terms.items()
            for role, output in figures.items()
            if not is_rest and role[:2] == ("Output", depth)
        )
    targets = {target for target, _ in terms}
    if trial.activations[-1] != "sigmoid" or (len(terms), len(targets)) != (2, 1):
        return False
    ratios = trial.value(cell) / figures[targets.pop()._replace(kind="Likelihood", k=depth)]
    return not np.allclose(ratios, ratios[0], rtol=0.01)  # a little may be added, to avoid LN(0)


def _weighed_logarithms(trial: Trial, cell: int) -> dict[tuple[Role, bool], int]:
    """If each term of a sum is a target, or 1 less it, times a logarithm, return those."""
    graph = trial.graph

    def parts(node: int) -> list[int]:
        """List the terms of a sum, leaving out signs and constant factors."""
        operation, arguments = graph.operations[node], graph.really(node)
        varying = [each for each in arguments if np.ptp(trial.value(each)) != 0]
        if operation in ("+", "-") or (operation in ("*", "/") and len(varying) == 1):
            return [part for each in varying for part in parts(each)]
        return [node]

    inside = graph.upstream([cell], lambda node: node not in graph.cells)
    if not any(graph.operations[node] == "LN" for node in inside):
        return {}
    terms = parts(graph.really(cell)[0])
    if any(graph.operations[term] != "*" for term in terms):
        return {}
    targets = [role for role in trial.given.values() if role.kind == "Targets"]
    found = {}
    for term, way, is_rest, role in product(terms, (1, -1), (True, False), targets):
        one, other = graph.arguments[term][::way]
        if close(np.abs(trial.value(one)), np.abs(is_rest - trial.probes.figures[role])).all():
            found[term] = (role, is_rest), other
    return dict(found.values()) if len(found) == len(terms) else {}


def _is_uneven(trial: Trial, cell: int) -> bool:
    """Tell whether a cell has each t², t·y and y² of one case's squares, with wrong factors."""
    values, probes = trial.value(cell), trial.probes
    t, y = probes.targets[:, :, 0], probes.outputs[-1][:, :, 0]
    terms = np.hstack([t * t, -2 * t * y, y * y])
    is_finite = np.isfinite(values).all() and np.isfinite(terms).all()
    if len(trial.stage.passes) > 1 or not is_finite or terms.shape[1] >= len(values):
        return False
    factors = np.linalg.lstsq(terms, values)[0]
    used = factors.reshape(3, -1)[:, np.abs(factors).reshape(3, -1).max(axis=0) > 1e-6]
    is_square = used.size and (np.abs(used) > 1e-6).all() and np.allclose(*np.abs(used[::2]))
    return bool(is_square and close(values, terms @ factors).all() and np.ptp(used) > 1e-6)
