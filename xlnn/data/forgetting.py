"""A preparation is cleared here of rows that have gone, and changes as little as it can."""

import math
from dataclasses import replace

import numpy as np

from xlnn.arrays import Floats
from xlnn.data.encoders import asinh_inputs, rounded
from xlnn.data.labels import indexes_among
from xlnn.data.preprocessing import Field, Preparation
from xlnn.data.relearning import RawRows, row_keys
from xlnn.data.table import Table
from xlnn.nn.dataset import Dataset

MIN_SHARE = 1e-4  # a share of 0 or 1 could not be told from a category


def without_gone_rows(
    preparation: Preparation, inputs: Floats, whole: Dataset, table: Table | None
) -> tuple[Preparation, Floats]:
    """Return a preparation that tells only of the rows that remain, and `inputs` under it.

    `whole` has those of the rows that have targets. `table` is the one that they came from.
    """
    relearnt = RawRows(preparation, whole, None, np.empty(0, np.int64)).with_effects(whole.rows())
    raw = RawRows(preparation, Dataset(inputs, None), None, np.empty(0, np.int64))
    fields, columns = [], []
    for at, (old, span) in enumerate(zip(preparation.fields, preparation.spans, strict=True)):
        values, trained = raw.values(at, old), whole.inputs[whole.rows(), span]
        trained = trained if len(trained) else inputs[:, span]
        if old.categories:
            new = _unnamed(_with_shares(relearnt.fields[at], trained), old, inputs[:, span], table)
        else:
            new = _narrowed(_with_fill(old, values, trained), old.inputs[0].undo(trained[:, 0]))
        fields.append(new)
        columns.append(_converted(inputs[:, span], values, old, new))
    return replace(preparation, fields=tuple(fields)), np.hstack(columns)


def _converted(inputs: Floats, values: Floats, old: Field, new: Field) -> Floats:
    """Change the cells that the old field made. One that its owner typed stays."""
    inputs = inputs.copy()
    for column, was, now in zip(inputs.T, old.inputs, new.inputs, strict=True):
        if was.step == "category":
            column[(column == was.fill) & (column > 0) & (column < 1)] = now.fill
        elif (changed := was.of(values) != now.of(values)).any():
            column[changed] = now.of(values)[changed]
    return inputs


def _with_shares(field: Field, trained: Floats) -> Field:
    """Give each category its share of the remaining rows, since the old one counts the others."""
    inputs = list(field.inputs)
    for at, column in enumerate(trained.T):
        if inputs[at].step == "category":
            share = (column == 1).sum() / max(np.isin(column, (0, 1)).sum(), 1)
            share = np.clip(share, MIN_SHARE, 1 - MIN_SHARE)
            inputs[at] = replace(inputs[at], fill=rounded(share, 4))
    return replace(field, inputs=tuple(inputs))


def _unnamed(field: Field, old: Field, inputs: Floats, table: Table | None) -> Field:
    """Take the name from each category that no row shows. Rare ones show only in the table."""
    patterns = row_keys(old.prepare(np.arange(len(old.categories), dtype=float)))
    _, kinds, counts = np.unique(np.array(patterns, object), False, True, True)
    present = set(row_keys(inputs))
    shown = {at for at, key in enumerate(patterns) if key in present and counts[kinds[at]] == 1}
    if table is not None and field.name in table:
        shown |= {*indexes_among(field.categories, table.column(field.name).texts[1])}
    labels = [c if at in shown else f"(removed {at + 1})" for at, c in enumerate(field.categories)]
    pairs = zip(field.categories, labels, strict=True)
    names = {f"{field.name} = {was}": f"{field.name} = {now}" for was, now in pairs}
    renamed = (replace(each, name=names.get(each.name, each.name)) for each in field.inputs)
    return replace(field, categories=tuple(labels), inputs=tuple(renamed))


def _with_fill(field: Field, values: Floats, trained: Floats) -> Field:
    """Move a median that only the gone rows explain to the nearest value that remains."""
    first, values = field.inputs[0], values[~np.isnan(values)]
    if first.fill is None:
        return field
    has_gap = trained[:, [each.step == "empty" for each in field.inputs]].any(axis=1)
    learnt = first.undo(trained[~has_gap, 0])
    choices = np.append(values, np.median(learnt) if len(learnt) else 0)
    fill = _nearest(first.fill, choices)
    inputs = [each if each.fill is None else replace(each, fill=fill) for each in field.inputs]
    if first.step == "asinh":  # its spread comes from the lowest value, or from the middle ones
        varies = len(learnt) and np.ptp(learnt)
        spreads = [each.spread for each in asinh_inputs(field.name, learnt, fill)] if varies else []
        spread = _nearest(first.spread, np.array([*spreads, rounded(first.spread, 1)]))
        inputs[0] = replace(inputs[0], centre=first.centre and fill, spread=spread)
    return replace(field, inputs=tuple(inputs))


def _nearest(value: float, choices: Floats) -> float:
    found = float(choices[abs(choices - value).argmin()])
    return value if math.isclose(found, value, rel_tol=1e-11) else rounded(found, 12)


def _narrowed(field: Field, seen: Floats) -> Field:
    """Narrow a range whose lowest or highest is in no row any longer, and blur its limits."""
    low, high, limits = float(seen.min()), float(seen.max()), field.limits
    if not max(low - field.low, field.high - high) > 1e-9 * (field.high - field.low):
        return field
    if limits and limits[0] < limits[1]:
        step = 10.0 ** math.floor(math.log10(limits[1] - limits[0]))
        limits = math.floor(limits[0] / step) * step, math.ceil(limits[1] / step) * step
    return replace(field, low=low, high=high, limits=limits)
