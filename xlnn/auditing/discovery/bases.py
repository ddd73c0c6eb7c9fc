"""A weight's successor is told by the cell that it starts from, its base."""

from __future__ import annotations

from typing import TYPE_CHECKING

from xlnn.auditing.discovery.kinds import Kind
from xlnn.auditing.discovery.operations import CELL, OPERATIONS

if TYPE_CHECKING:
    from xlnn.auditing.discovery.neurons import Sweep


def base_of(sweep: Sweep, formula: int) -> int | None:
    """Return the cell that a formula adds a change to."""
    terms, held = sweep.terms(formula), (Kind.GIVEN, Kind.WEIGHT)
    if len(terms) > 1 and sweep.kinds[formula] is not Kind.GIVEN and not _is_error(sweep, terms):
        for term in terms:
            if term in sweep.graph.cells and sweep.kinds[term] in held:
                return term
    if sweep.kinds[formula] is not Kind.DERIVED or sweep.graph.operations[formula] == "*":
        return None
    return _kept_weight(sweep, formula, 1)


def _kept_weight(sweep: Sweep, node: int, share: float) -> int | None:
    """Find a weight of which a formula keeps most, as in `w*(1-decay)-g` or `IF(…,w,w-g)`."""
    graph, operation = sweep.graph, sweep.graph.operations[node]
    if operation == CELL:
        node = sweep.origin[node]
        is_weight = node in sweep.summed and not sweep.is_output(node)
        return node if is_weight and 0.8 < share <= 1 else None
    arguments = graph.arguments[node]
    parts = [(each, share) for each in arguments[operation == "IF" :]]
    if operation in ("*", "/"):
        parts = []
        for part, factor in (arguments, arguments[::-1])[: 1 + (operation == "*")]:
            if _is_setting(sweep, factor):
                value = graph.evaluate(factor, graph.today)
                parts.append((part, OPERATIONS[operation](share, value)))
    elif operation not in ("+", "IF"):
        return None
    found = (_kept_weight(sweep, *each) for each in parts)
    return next((weight for weight in found if weight is not None), None)


def _is_setting(sweep: Sweep, node: int) -> bool:
    """Tell whether a node is worked out from no weight and no input."""

    def may_be_one(node: int) -> bool:
        is_derived = node < len(sweep.kinds) and sweep.kinds[node] is Kind.DERIVED
        return not (is_derived or node in sweep.summed)

    return may_be_one(node) and all(map(may_be_one, sweep.graph.upstream([node], may_be_one)))


def _is_error(sweep: Sweep, terms: list[int]) -> bool:
    """Tell whether a sum takes away an output, or by a slip adds one to its target."""
    return len(terms) == 2 and any(
        sweep.negated(one) in sweep.neuron_of
        or (one in sweep.neuron_of and other in sweep.compared.get(sweep.neuron_of[one], ()))
        for one, other in (terms, terms[::-1])
    )
