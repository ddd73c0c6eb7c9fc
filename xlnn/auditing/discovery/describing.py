"""A checked stage is described here in the terms of xlnn's names and settings."""

from collections.abc import Iterable
from itertools import product
from math import isclose

from xlnn.auditing.discovery.checking import StageCheck
from xlnn.auditing.discovery.found import FoundUpdate, Grid
from xlnn.auditing.discovery.probes import ALL, Role
from xlnn.auditing.discovery.trial import Claim
from xlnn.auditing.rules import BY_ROW, INPUTS, TARGETS, Quantity
from xlnn.book.area import Area
from xlnn.nn.losses import LOSS_FUNCTIONS
from xlnn.nn.types import Layer


def claims_of(check: StageCheck) -> dict[int, Claim]:
    """Return what each cell of a stage has been shown to be."""
    matched = {node: Claim(*roles[0]) for node, roles in check.roles().items()}
    faulty = {fault.node: fault.claim for fault in check.faults if fault.claim}
    claims = matched | check.forward | check.backward | faulty
    return {node: claim for node, claim in claims.items() if node not in check.blame.unchecked}


def describe(check: StageCheck, claims: dict[int, Claim]) -> FoundUpdate:
    """Say which cell is which quantity, and under which settings."""
    stage, cells, passes = check.stage, check.graph.cells, check.stage.passes
    held: dict[Role, int] = {Role("Before", *slot): node for slot, node in stage.weights.items()}
    for node, claim in claims.items():
        role = claim.role
        if role.kind == "Gradient" and role.case == ALL:
            is_change = check.scale != 1 and isclose(abs(claim.scale), check.scale, rel_tol=1e-5)
            role = role._replace(
                kind="After" if claim.kept else "Change" if is_change else "Gradient"
            )
        held.setdefault(role, node)
    held |= {claim.role: node for node, claim in check.forward.items()}
    has_backward = check.has_targets and bool(check.backward)

    def grid(rows: Iterable[Iterable[int | None]]) -> Grid:
        return [[None if node is None else cells.get(node) for node in row] for row in rows]

    one = _bias_input(check)
    inputs = [i for i in range(len(passes[0].inputs)) if i != one]
    found = {INPUTS: grid([each.inputs[i] for each in passes] for i in inputs)}
    found[TARGETS] = grid(zip(*(each.targets for each in passes), strict=True))
    layers = []
    for k, layer in enumerate(passes[0].layers, 1):
        columns = inputs.copy() if k == 1 else list(range(len(layer.weights[0]) - 1))
        neurons, fed = range(len(layer.nets)), len(columns)
        if k == 1 and one is not None:
            columns.append(one)
        elif any((k, h, -1) in stage.weights for h in neurons):
            columns.append(-1)
        layers.append(Layer(fed, (layer.activation,) * len(neurons), len(columns) > fed))
        for kind in ("Before", *BY_ROW, *("Gradient", "Change", "After") * has_backward):
            places = (
                [(0, c) for c in range(len(passes))]
                if kind in BY_ROW
                else [(i, ALL) for i in columns]
            )
            rows = ([held.get(Role(kind, k, h, *place)) for place in places] for h in neurons)
            found[Quantity(kind, k)] = grid(rows)
    data = (INPUTS, TARGETS)[: 1 + has_backward]  # even if they are keyed into formulas
    shown = {q: g for q, g in found.items() if q in data or any(map(any, g))}
    update = FoundUpdate(tuple(layers), shown)
    update.departures = list(dict.fromkeys(check.departures))
    signs = [layer.bias_sign for layer in passes[0].layers]
    if min(*signs, check.bench.ones.get((stage.shape, one), 1)) < 0:
        update.departures.append("biases_subtracted")
    if any(layer.parameter for layer in passes[0].layers):
        update.departures.append("own_activation")
    if has_backward:
        _settle_rate(check, update)
    return update


def _bias_input(check: StageCheck) -> int | None:
    """Return the input that is always 1 and stands in for the first layer's bias."""
    stage, ones = check.stage, check.bench.ones
    biased = {k for k, _, i in stage.weights if i < 0}
    inputs = range(len(stage.passes[0].inputs))
    found = [i for i in (inputs[-1], *inputs) if (stage.shape, i) in ones]
    is_plain = len(stage.passes[0].layers) == 1 or biased or len(stage.passes) > 1
    return found[0] if found and 1 not in biased and is_plain and len(inputs) > 1 else None


def _rates(check: StageCheck) -> list[tuple[float, Area | None]]:
    """List what may be the rate: cells, or with none, the fractions that are keyed into updates."""
    graph = check.graph
    if check.rates:
        return [(float(graph.today[node]), graph.cells[node]) for node in check.rates]
    nodes = *check.cells, *check.backward
    formulas = (graph.formulas.written.get(graph.cells[node]) for node in nodes)
    numbers = {x for each in formulas if each for x in each.operands if isinstance(x, float)}
    return [(number, None) for number in sorted(numbers) if number < 1]


def _settle_rate(check: StageCheck, update: FoundUpdate) -> None:
    """Choose the loss under which the sheet's rate is the one in its cell."""
    update.loss = check.trial.loss
    if not check.scale:
        return
    cases, outputs = len(check.trial.learning), update.sizes[-1]
    factors = {
        name: loss.error_scale(outputs) / (cases if loss.averages_rows else 1)
        for name, loss in LOSS_FUNCTIONS.items()
        if name == update.loss or (update.loss == "squared" and not loss.paired)
    }
    update.rate = float(f"{check.scale / factors[update.loss]:.9g}")
    for rows, (rate, cell), name in product((1, cases), _rates(check), factors):
        may_be = cell or rows > 1 or name == update.loss  # a keyed 0.5 may be that of the loss
        if may_be and isclose(rate * rows * factors[name], check.scale, rel_tol=1e-5):
            update.loss, update.rate = name, float(f"{rate * rows:.15g}")
            if rows == 1:
                update.rate_cell = cell
            else:
                update.summed_rate = cell or rate
            break
    trained = {claim.role.i for claim in check.backward.values()}
    update.train_bias = -1 in trained or all(i >= 0 for _, _, i in check.stage.weights)
