"""A fault's cause is the common mistake, or the changed reference, that gives the cell's values."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from xlnn.arrays import Floats
from xlnn.auditing.discovery.blame import Fault
from xlnn.auditing.discovery.probes import ALL, LOSSES, close, multiple
from xlnn.auditing.discovery.stages import Slot
from xlnn.auditing.discovery.trial import Trial
from xlnn.auditing.mistakes import Mistake, common_mistakes
from xlnn.auditing.rules import BY_ROW, INPUTS, RATE, TARGETS, Calculation, Convention, Quantity
from xlnn.book.area import Area
from xlnn.book.calc.references import TOKEN
from xlnn.equations.intervals import IntervalArray
from xlnn.nn.types import Layer, Settings

_PROBES = 4  # at which the common mistakes are worked out; twice as many where neurons can be dead
_MAX_SWAPS = 1500


class Swap(NamedTuple):
    """A formula is right once one cell takes another's place in it."""

    formula: str
    right: Area
    used: Area


def calculation(trial: Trial, probe: int, cases: list[int], rate: float) -> Calculation:
    """Return the audit's own calculation of a stage at one probe."""
    probes, exact = trial.probes, IntervalArray.exact
    shown = {INPUTS: exact(probes.outputs[0][probe][:, cases]), RATE: exact(rate)}
    shown[TARGETS] = exact(probes.targets[probe][:, cases])
    layers = []
    for k, (name, block) in enumerate(zip(probes.activations, probes.weights, strict=True), 1):
        weights = block[probe].copy()
        weights[:, -1] *= probes.bias_signs[k - 1]
        shown[Quantity("Before", k)] = exact(weights)
        layers.append(Layer(weights.shape[1] - 1, (name,) * len(weights)))
    settings = Settings(learning_rate=rate, loss_function=trial.loss)
    return Calculation(layers, settings, Convention(averaged_in=None), shown)


def _mistaken(trial: Trial, quantity: Quantity, cases: list[int], rate: float) -> Any:
    """List each common mistake, with the block that it gives at the first few probes."""
    key, kept = (quantity, rate, *cases), trial.probes.mistaken
    if key not in kept:
        count = _PROBES * (2 if "relu" in trial.activations else 1)
        right = [calculation(trial, probe, cases, rate) for probe in range(count)]
        truth = np.array([each.worked(quantity).middle for each in right])
        kept[key] = []
        for mistake in common_mistakes(right[0], quantity):
            wrong = (each.with_substitution(mistake.substitution) for each in right)
            blocks = np.array([each.worked(quantity).middle for each in wrong])
            if mistake.cause != "sign" or mistake.caption == "net_sign":
                kept[key].append((mistake, blocks, truth))
    return kept[key]


def _fitted(values: Floats, wrong: Floats, right: Floats) -> float:
    """Return the factor by which a mistake gives these values, if it makes a difference."""
    is_telling = np.count_nonzero(np.abs(wrong) > 1e-12) > 1 and not multiple(wrong, right)
    return multiple(values[: len(wrong)], wrong) if is_telling else 0.0


def common_mistake(trial: Trial, fault: Fault, rate: float) -> tuple[Mistake, float] | None:
    """Return the mistake of which the cell holds a multiple, with the factor."""
    assert fault.claim
    role, values = fault.claim.role, fault.values - fault.claim.rest(trial.probes)
    if role.kind == "Slope":
        values = values * trial.probes.figures[role._replace(kind="Error")]
        role = role._replace(kind="Delta")
    if not role.k or role.h == ALL or role.kind not in (*BY_ROW, "Gradient"):
        return None
    is_whole = role.case == ALL or (role.kind in BY_ROW and role.case in trial.learning)
    cases = trial.learning if is_whole else [role.case]
    column = cases.index(role.case) if role.kind in BY_ROW else role.i
    sign = trial.probes.bias_signs[role.k - 1] if column < 0 else 1
    for mistake, blocks, truth in _mistaken(trial, role.quantity, cases, rate):
        if scale := _fitted(values, blocks[:, role.h, column], truth[:, role.h, column]):
            return mistake, sign * scale
    return None


def mistaken_roles(
    trial: Trial, nodes: list[int], slots: list[Slot]
) -> Iterator[tuple[int, Slot, float]]:
    """Yield the nodes that are one of these weights' gradients under some common mistake."""
    for k in sorted({slot[0] for slot in slots}) if nodes else ():
        tried = _mistaken(trial, Quantity("Gradient", k), trial.learning, 1.0)
        own = [slot for slot in slots if slot[0] == k]
        table = np.array([[blocks[:, h, i] for _, h, i in own] for _, blocks, _ in tried])
        lengths = np.linalg.norm(table, axis=2)
        for node in nodes:
            values = trial.value(node)[: table.shape[2]]
            likeness = np.abs(table @ values) / (lengths * np.linalg.norm(values))
            for m, n in np.argwhere(likeness > 1 - 1e-12):
                if scale := _fitted(values, table[m, n], tried[m][2][:, own[n][1], own[n][2]]):
                    yield node, own[n], scale
                    break


def is_right(trial: Trial, fault: Fault, text: str) -> bool:
    """Tell whether a formula would be right in a faulty cell."""
    cell = trial.graph.cells[fault.node]
    for node in trial.graph.compile(trial.graph.formulas.parse(text, cell), cell):
        values = trial.value(node)
        if fault.claim and fault.has_any_scale:
            own = values - fault.claim.rest(trial.probes)
            return multiple(own, trial.probes.figures[fault.claim.role]) != 0
        if fault.claim:
            return bool(close(values, fault.claim.expected(trial.probes)).all())
        return any(role.kind in LOSSES for role, _ in trial.probes.matches(values))
    return False


def wrong_reference(trial: Trial, fault: Fault, others: list[int]) -> Swap | None:
    """Search for one reference, or all the like ones, that should point at another cell."""
    graph, home = trial.graph, trial.graph.cells[fault.node]
    text = graph.formulas.written[home].text
    tokens = [token for token in TOKEN.finditer(text) if token["cells"]]
    areas = [Area.parse(token[0], home.sheet) for token in tokens]
    groups = [
        [n for n, other in enumerate(areas) if other == area] for area in dict.fromkeys(areas)
    ]
    groups += [[n] for group in groups if len(group) > 1 for n in group]
    later = trial.bench.downstream([fault.node], lambda node: node in trial.values)
    cells = [graph.cells[node] for node in others if node in graph.cells and node not in later]
    trials = [
        (group, cell.part(0, 0, *areas[group[0]].shape)) for group in groups for cell in cells
    ]
    trials.sort(key=lambda each: _distance(areas[each[0][0]], each[1]))
    for group, right in islice(trials, _MAX_SWAPS):
        formula = text
        for token in (tokens[n] for n in reversed(group)):
            address = right.a1 if right.sheet == home.sheet else str(right)
            formula = formula[: token.start()] + address + formula[token.end() :]
        if is_right(trial, fault, formula):
            return Swap(formula, right, areas[group[0]])
    return None


def _distance(one: Area, other: Area) -> int:
    return 1000 * (one.sheet != other.sheet) + sum(map(abs, one.offset_in(other)))
