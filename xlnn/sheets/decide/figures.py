"""The engine gives the Decide sheet its held-out rows, and the figures that nothing typed moves."""

import math
from typing import NamedTuple

import numpy as np

from xlnn.arrays import Floats
from xlnn.book.area import Area
from xlnn.book.block import Block
from xlnn.book.calc.defined_names import Names
from xlnn.book.protocol import has_name
from xlnn.project.cells import Cells
from xlnn.project.names import ANCHOR, POSITIVE, THRESHOLD
from xlnn.project.types import RenderContext
from xlnn.sheets.captions import Captions
from xlnn.sheets.decide import KEY
from xlnn.sheets.report import LINEAR
from xlnn.sheets.report.evaluation import Evaluation, evaluation_of

ROWS, CUTS, MISTAKES = "xlnn_DecisionRows", "xlnn_GainsFrom", "xlnn_DecisionMistakes"
BASIS = "xlnn_DecisionBasis"
TENTHS = 10
# The thresholds whose costs are compared, closer together where a rare class needs them.
CANDIDATES = np.array([1, 2, 3, 5, 7, *range(10, 100, 10), *range(100, 1000, 20), 990]) / 1000


class Plan(NamedTuple):
    """The sheet is drawn again whenever any of this changes."""

    target: str
    classes: tuple[str, ...]
    positive: int
    rows: int  # that there is room for; 0 if the model was not fitted here
    elsewhere: tuple[str, ...]  # the names that the owner keeps in cells of their own


def plan_of(context: RenderContext) -> Plan:
    """Return the plan. It keeps the room that the sheet has, for as long as that is enough."""
    model, cells, room = context.model, Cells(context.book), 0
    assert model.decision
    if LINEAR in cells.names:
        needed, old = max(len(_rows(evaluation_of(context))), 1), cells.intact(ROWS)
        room = old.shape[0] if old and old.shape[0] >= needed else 20 * math.ceil(needed / 16)
    anchor = cells.intact(ANCHOR + KEY)
    title = anchor.cell().sheet if anchor else ""
    elsewhere = tuple(n for n in (POSITIVE, THRESHOLD) if _is_elsewhere(cells, n, title))
    target = model.preprocessing.targets[0]
    return Plan(target.name, target.classes, model.decision.positive, room, elsewhere)


def _is_elsewhere(cells: Cells, name: str, title: str) -> bool:
    if name in cells.names and cells.names.constant(name) is not None:
        return True
    region = cells.intact(name)
    return bool(region and region.cell().sheet != title)


def own_cell(context: RenderContext, name: str) -> Area | None:
    """Return the cell that has a name now, unless that is a constant."""
    names = Names(context.book)
    return None if names.constant(name) is not None else names.areas(name)[0]


def values_of(context: RenderContext) -> dict[str, Block]:
    """Return the numbers that may change on any run, by the names of their blocks."""
    if not has_name(context.book, LINEAR):
        return {}
    found, words = evaluation_of(context), Captions(context.parsed.language, KEY)
    rows = _rows(found)
    if not len(rows):
        nothing = dict.fromkeys((ROWS, CUTS, MISTAKES), Block.empty(1, 1))
        return nothing | {BASIS: Block.of([[found.verdict]])}
    probabilities, positives, negatives = rows.T
    shares = (positives + negatives).cumsum() / len(rows)
    ends = np.searchsorted(shares, np.arange(1, TENTHS + 1) / TENTHS - 1e-9)
    called = probabilities >= CANDIDATES[:, None]
    said = [words("basis", rows=f"{len(rows):,}")]
    said += [words("weighted")] * bool(np.ptp(positives + negatives) > 0)
    said += [words("as_fitted")] * found.is_stale
    return {
        ROWS: Block(rows),
        CUTS: Block(probabilities[ends, None]),
        MISTAKES: Block(np.column_stack([CANDIDATES, ~called @ positives, called @ negatives])),
        BASIS: Block.of([[" ".join(said)]]),
    }


def _rows(found: Evaluation) -> Floats:
    """Return each row's probability, and its count as a positive and as a negative, top first."""
    if found.obstacle or not found.decision:
        return np.empty((0, 3))
    probabilities, actual = map(found.decision.probabilities, (found.outputs(), found.actual()))
    weights = found.row_weights()
    counts = np.ones(len(actual)) if weights is None else weights / weights.mean()
    rows = np.column_stack([probabilities, counts * actual, counts * (1 - actual)])
    return rows[np.argsort(-probabilities, kind="stable")]
