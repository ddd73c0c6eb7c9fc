"""A sheet with no new weights is checked from the cells that are its gradients, or nearly so."""

from collections import Counter, defaultdict

import numpy as np

from xlnn.auditing.discovery.causes import mistaken_roles
from xlnn.auditing.discovery.probes import ALL, Role
from xlnn.auditing.discovery.stages import Slot
from xlnn.auditing.discovery.successors import by_place
from xlnn.auditing.discovery.trial import Claim, Trial

Roles = dict[int, list[tuple[Role, float]]]


def gradient_claims(trial: Trial, cells: list[int], roles: Roles) -> tuple[dict[int, Claim], bool]:
    """Return a claim for each gradient, and whether one of them is right as it stands."""
    bench, stage, inside = trial.bench, trial.stage, set(cells)
    found: dict[Slot, list[tuple[int, float]]] = defaultdict(list)
    for node, matches in roles.items():
        for role, scale in matches:
            if role.kind == "Gradient" and role.case == ALL and role[1:4] in stage.weights:
                found[role.k, role.h, role.i].append((node, float(f"{scale:.9g}")))
    scales = ({own for _, own in each} for slot, each in found.items() if slot[2] >= 0)
    counts = Counter(own for each in scales for own in each)
    scale = max(counts, key=lambda s: (counts[s], abs(s)), default=0.0)
    places = {
        slot: node
        for slot, each in found.items()
        for node, own in each
        if own == scale or (own == -scale and slot[2] >= 0 and scale not in dict(each).values())
    }
    of_weights = {slot: node for slot, node in places.items() if slot[2] >= 0}
    for slot, node in by_place(bench, stage.distinct_weights, of_weights, set(roles)).items():
        if node in inside:
            places.setdefault(slot, node)

    def is_end(node: int) -> bool:
        fed = bench.downstream([node], lambda n: n in inside or n not in trial.graph.cells)
        return len(fed & inside) == 1

    ends = [n for n in cells if n not in roles and n not in places.values() and is_end(n)]
    lacking = [slot for slot in stage.weights if slot not in places]
    for node, slot, own in mistaken_roles(trial, ends, lacking):
        scale = scale or own
        if np.isclose(own, scale):
            places.setdefault(slot, node)
    claims = {node: Claim(Role("Gradient", *slot), scale) for slot, node in places.items()}
    return claims, bool(counts)
