"""An update of typed figures that does not fit is checked again, as if its blocks had names."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from xlnn.arrays import Floats, Ints
from xlnn.auditing.arrangements import Blocks, Pair
from xlnn.auditing.discovery.found import FoundUpdate
from xlnn.auditing.discovery.typed.figures import BLANK, cells_of
from xlnn.auditing.discovery.typed.update import TypedUpdate
from xlnn.auditing.entries import ABSENT, Entries
from xlnn.auditing.findings import FOLLOWS, LAST_DIGIT, UNKNOWN, Finding
from xlnn.auditing.hand_built import audit_hand_built
from xlnn.auditing.interpretation import BEYOND_CHANCE
from xlnn.auditing.ranges import with_ranges
from xlnn.auditing.rules import INPUTS, LIKE_WEIGHTS, TARGETS, Quantity, quantities
from xlnn.book.area import Area
from xlnn.nn.losses import LOSS_FUNCTIONS
from xlnn.project.cells import Cells
from xlnn.project.layers import read_activations
from xlnn.project.names import ADOPTED
from xlnn.project.settings import read_settings
from xlnn.sheets.captions import Captions

UNEXPLAINED = {UNKNOWN, LAST_DIGIT}  # as figures that were placed by chance would be

_Place = tuple[Quantity, int, int]


def findings_in(cells: Cells, updates: list[TypedUpdate]) -> tuple[list[Finding], list[Area]]:
    """Return the findings, with copies merged, or else the wrong cells that are in doubt."""
    given = _given_settings(cells, updates[0])
    merged: dict[Hashable, Finding] = {}
    usual: dict[_Place, Finding | None] = {}  # under the mistake that every update makes
    seen: set[str] = set()
    allowed = 1 + len(updates) // 8
    for own in updates:
        is_usual = bool(own.mistakes) and not own.misfits
        update = (
            replace(own, carried=frozenset(), mistakes=()) if own.carried or own.mistakes else own
        )
        wrong = list(map(str, update.misfits))
        if not given and seen.issuperset(wrong):
            continue
        places = _places(update)
        found: list[Finding] | None
        if is_usual and not given and all(places[cell] in usual for cell in wrong):
            found = [replace(like, cell=cell) for cell in wrong if (like := usual[places[cell]])]
        else:
            audited = _audit(cells, update, given)
            audited = _following(cells, own, audited) if own.carried and not given else audited
            found = audited if given else _confirmed(update, audited, own is updates[0])
        if found is None:
            return [], list(update.misfits)
        found = [each for each in found if each.cell not in seen]
        unexplained = sum(each.cause in UNEXPLAINED for each in found)
        allowed -= unexplained
        if not given and (unexplained > 1 or allowed < 0):
            return [], list(update.misfits)
        if is_usual:
            usual = dict.fromkeys(map(places.__getitem__, wrong)) | usual
        for each in found:
            seen.add(each.cell)
            usual |= {places[each.cell]: each} if is_usual else {}
            key = each.cause, each.cell if each.cause in UNEXPLAINED else places[each.cell]
            if (first := merged.setdefault(key, each)) is not each:
                merged[key] = replace(first, copies=(*first.copies, each.cell))
    return list(merged.values()), []


def _places(update: TypedUpdate) -> dict[str, _Place]:
    return {
        str(cell): (q, h, i)
        for q, grid in update.worked.items()
        for h, row in enumerate(grid)
        for i, cell in enumerate(row)
        if cell != BLANK
    }


def _following(cells: Cells, update: TypedUpdate, found: list[Finding]) -> list[Finding]:
    """A cell that is right once the wrong one is carried merely follows."""
    wrong, words = (
        set(map(str, update.misfits)),
        Captions(read_settings(cells)["Language"], "audit"),
    )
    follows: dict[str, Any] = {"cause": FOLLOWS, "message": words("follows"), "formula": None}
    return [each if each.cell in wrong else replace(each, **follows) for each in found]


def _confirmed(update: TypedUpdate, found: list[Finding], is_first: bool) -> list[Finding] | None:
    """Keep the findings on cells that are wrong by both checks. With no cause, return None."""
    wrong = set(map(str, update.misfits))
    kept = [each for each in found if each.cell in wrong]
    is_rough = update.has_rounded_weights or update.momentum
    if is_rough and any(each.cause not in (FOLLOWS, LAST_DIGIT) for each in kept):
        kept = [each for each in kept if each.cause != LAST_DIGIT]
    # A new weight that is a little off may have been moved by momentum or, if others are, by decay.
    blocks = (q for q in update.cells if q.kind == "After")
    gaps = (np.abs(update.figures.block(update.cells[q]) - update.right(q)[0]) for q in blocks)
    is_alone = is_first and sum((each > 1.2 * update.unit).sum() for each in gaps) < 2
    new = set(map(str, cells_of(update.grids("After") * (not is_alone))))
    for each in (each for each in kept if each.cause in UNEXPLAINED and each.cell in new):
        if abs(float(each.found or 0) - float(each.expected or 0)) < BEYOND_CHANCE * update.unit:
            return None
    return kept if not found or any(each.cause != FOLLOWS for each in kept) else None


def described(update: TypedUpdate) -> FoundUpdate:
    """Return an update's cells and settings as the rest of the audit has them."""
    figures, cases, found = update.figures, update.cases, FoundUpdate(update.layers, {})
    for q, grid in update.cells.items():
        columns = None
        if q.kind in LIKE_WEIGHTS and update.layers[q.k - 1].has_bias:
            columns = -1 if all(row[-1] == BLANK for row in grid) else None
            found.train_bias &= not (columns and q.kind == "After")
        found.cells[q] = [[None if c == BLANK else c for c in row[:columns]] for row in grid]
    found.departures = ["even_terms"] * bool(update.momentum)
    found.departures += ["biases_subtracted"] * (update.bias_sign < 0)
    if TARGETS not in update.cells:
        return found
    shown = figures.numbers[update.rate_cell] if update.rate_cell else np.nan
    found.loss = "sse" if update.is_doubled and update.loss == "squared" else update.loss
    loss = LOSS_FUNCTIONS[found.loss]
    factor = loss.error_scale(update.layers[-1].neurons) / (cases if loss.averages_rows else 1)
    found.rate = float(f"{update.scale / factor:.9g}") or None
    found.rate_cell = update.rate_cell if found.rate == shown else None
    if cases > 1 and np.isclose(update.scale / factor, shown * cases):
        found.summed_rate = update.rate_cell
    return found


def _settings(update: TypedUpdate) -> dict[str, Any]:
    found = described(update)
    settings: dict[str, Any] = {
        **{f"Activation_{k}": layer.activations[0] for k, layer in enumerate(update.layers, 1)},
        "LossFunction": found.loss,
        "LearningRate": found.rate,
        "TrainBias": found.train_bias,
    }
    return {name: value for name, value in settings.items() if value is not None}


def _given_settings(cells: Cells, update: TypedUpdate) -> set[str]:
    """Return the named settings that overrule the sheet's. An adopted book's are for training."""
    named = read_settings(cells) | {
        f"Activation_{k}": read_activations(cells, k, layer.neurons)[0]
        for k, layer in enumerate(update.layers, 1)
    }
    differing = (name for name, value in _settings(update).items() if named[name] != value)
    return {name for name in differing if name in cells.names and ADOPTED not in cells.names}


def _audit(cells: Cells, update: TypedUpdate, given: set[str]) -> list[Finding]:
    """Check an update as one that adds its biases and has no momentum."""
    chosen = {name: value for name, value in _settings(update).items() if name not in given}
    if any(row[-1] != BLANK for grid in update.grids("After") for row in grid):
        chosen |= {"TrainBias": True} if "TrainBias" in chosen else {}
    entries = Entries(cells := Cells(with_ranges(cells.book, chosen | {"Momentum": 0})))
    ids = {q: _entered(entries, update, q) for q in update.cells}
    weights = [Pair(ids[Quantity("Before", k + 1)]) for k in range(update.depth)]
    worked = {q: Pair(ids[q]) for q in quantities(update.depth) if q in ids}
    targets = ids.get(TARGETS, ids[Quantity("Output", update.depth)])
    blocks = Blocks(entries, ids[INPUTS].T, targets.T, weights, worked, None)
    found, places = audit_hand_built(cells, blocks).findings, _places(update)
    if update.bias_sign > 0 and not update.last_changes:
        return found
    return [_as_typed(update, each, *places[each.cell]) for each in found]


def _entered(entries: Entries, update: TypedUpdate, quantity: Quantity) -> Ints:
    grid = update.cells[quantity]
    shown = [cell for row in grid for cell in row if cell != BLANK]
    values = update.figures.block(grid) * update.signs(quantity)
    if (added := _momentum_in(update, quantity)).any():
        values = (values - added).round(update.decimals)
    ids = np.full(values.shape, ABSENT)
    ids[~np.isnan(values)] = entries.picked(str(quantity).replace("Before", "Weights"), [shown])[0]
    entries.numbers[ids] = values
    for id_ in ids.flat:  # text, whose figure has been read
        entries.others.pop(id_, None)
    return ids


def _momentum_in(update: TypedUpdate, quantity: Quantity) -> Floats:
    if quantity.kind not in ("Change", "After") or not update.last_changes:
        return np.zeros(update.block(quantity).shape)
    share = update.momentum * update.factors.get(quantity.kind, 1)
    return np.asarray(share * update.last_changes[quantity.k].middle)


def _as_typed(update: TypedUpdate, finding: Finding, quantity: Quantity, *at: int) -> Finding:
    """Put back the momentum and the sign of a threshold, which the formula would lack."""
    expected = (float(finding.expected or 0) + _momentum_in(update, quantity)) * update.signs(
        quantity
    )
    found = update.figures.block(update.cells[quantity])
    return replace(finding, found=float(found[at]), expected=float(expected[at]), formula=None)
