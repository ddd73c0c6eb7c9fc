"""Rows that sum up the others are told here from cases: totals, subtotals and statistics."""

import re
from collections.abc import Iterator

import numpy as np

from xlnn.arrays import Flags, Floats, Ints
from xlnn.data.column import Column
from xlnn.data.table import Table

# These may be a case's own words ("Total Wine", a rating of "Average"), so they need more proof.
_MAYBE_TOTAL = re.compile(r"(?i)\b(sub)?tota(l|ls|les|is)\b|^(all|overall|tod[oa]s)$")
STATISTIC = re.compile(
    r"(average|avg|mean|median|count|min(imum)?|max(imum)?|promedio|m[eé]dia|m[ií]nimo|m[aá]ximo):?"
)
_MIN_ADDED = 3
_MAX_STATISTICS = 12  # rows


def statistics(table: Table) -> Flags:
    """Flag the last rows if each is unlike a case, and only holds statistics of those above."""
    end = table.rows
    for start in range(max(end - _MAX_STATISTICS, _MIN_ADDED), end):
        proofs = []
        for row in reversed(range(start, end)):
            if (proof := _is_proven_statistic(table, row, start)) is None:
                break
            proofs.append(proof)
        if len(proofs) == end - start and any(proofs):
            return np.arange(end) >= start
    return np.zeros(end, bool)


def _is_proven_statistic(table: Table, row: int, cases: int) -> bool | None:
    """Return None for a case, and False for a row that may be one, such as a tie for highest."""
    label, first = table.row_label(row), table.first_filled(row)
    if not label or not np.isnan(first.take(np.array([row])).numbers_or_nan[0]):
        return None
    matched = []
    for column in table.columns:
        if not np.isnan(value := column.take(np.array([row])).numbers_or_nan[0]):
            matched.append(next(_statistics_equal_to(value, column.numbers_or_nan[:cases]), None))
            if matched[-1] is None:
                return None
    if not matched:
        return None
    # A name of its own sets a row apart only where the other rows' names recur.
    apart = len(first.words) < cases / 2 or np.diff(first.places.rows[cases - 1 : cases + 1]) > 1
    worked_out = "sum" in matched or "moment" in matched
    return bool(STATISTIC.fullmatch(label) or (apart and worked_out) or matched.count("sum") > 1)


def _statistics_equal_to(value: float, numbers: Floats) -> Iterator[str]:
    numbers = numbers[~np.isnan(numbers)]
    if len(numbers) < _MIN_ADDED:
        return
    decimals = len(f"{value:.12f}".rstrip("0").partition(".")[2])
    slack = max(min(0.51 * 10.0**-decimals, 0.005 * abs(value)), 1e-9 * abs(value))
    # A case may equal one of the column's own values, or their count, by chance.
    if value in (numbers.min(), numbers.max(), len(numbers)) or value == np.median(numbers):
        yield "chance"
    if abs(value - numbers.sum()) <= slack and numbers[-1] < 0.49 * value:
        yield "sum"
    moments = numbers.mean(), numbers.std(), numbers.std(ddof=1), numbers.var(ddof=1)
    if any(abs(value - moment) <= slack for moment in moments):
        yield "chance" if value in numbers else "moment"
    if any(
        abs(value - each) <= slack
        for each in (numbers.sum(), *np.quantile(numbers, [0.25, 0.5, 0.75]))
    ):
        yield "chance"


def totals(table: Table) -> Flags:
    """Flag the totals, known by the word "total", their sums, or a gap that no case has."""
    uses = np.max([_uses_of_total(column) for column in table.columns], axis=0)
    found: Flags = uses > 0
    rows = np.union1d(np.flatnonzero(found), [table.rows - 1])
    filled, worded = table.filled, found[rows]
    cases = np.delete(filled, rows, axis=0)
    gap = (~filled[rows] & cases.all(axis=0)).any(axis=1) & (len(cases) >= _MIN_ADDED)
    added = np.column_stack([_terms_added(column, rows, found) for column in table.columns])
    sums = added >= _MIN_ADDED
    sums[-1] &= worded[-1] | ~np.array([_doubles(column) for column in table.columns])
    signs = np.sum([worded, gap, sums.any(axis=1)], axis=0)
    # A text that recurs may be a category, like "Total loss", unless it marks a sum every time.
    recurs = uses[rows] > 1
    each_a_sum = added[recurs].any(axis=1).all() & (signs[recurs] >= 2).any()
    all_sums = sums.all(axis=1) & (len(table.columns) > 1)
    found[rows] = np.where(recurs, each_a_sum, (signs >= 2) | all_sums)
    return found


def _doubles(column: Column) -> bool:
    """In 1, 2, 4, 8 and so on, every row is about the sum of those above it."""
    last = column.take(np.arange(len(column.numbers))[-4:]).numbers_or_nan
    return len(last) == 4 and bool(np.allclose(last[1:], 2 * last[:-1], rtol=0.02))


def _uses_of_total(column: Column) -> Ints:
    """Count, for each cell with the word, the column's cells with its text. Others get 0."""
    worded = column.holds(word for word in column.words if _MAYBE_TOTAL.search(str(word)))
    return np.where(worded, np.bincount(column.codes + 1)[column.codes + 1], 0)


def _terms_added(column: Column, rows: Ints, worded: Flags) -> Floats:
    """Count the numbers that each row sums: all above, those that are no totals, or a group."""
    if np.isnan(column.take(rows).numbers_or_nan).all():
        return np.zeros(len(rows))
    terms = np.nan_to_num(column.numbers_or_nan)
    everything, cases = (_above(each)[rows] for each in (terms, terms * ~worded))
    totals, counts = np.stack([everything, cases, np.diff(cases, axis=0, prepend=0)]).T
    matches = np.isclose(column.numbers_or_nan[rows, None], totals, rtol=1e-4, atol=0) & (
        totals != 0
    )
    added: Floats = np.where(matches, counts, 0).max(axis=1)
    return added


def _above(terms: Floats) -> Floats:
    """Return, for each row, the sum of the terms above it, and how many of them are not 0."""
    both = np.column_stack([terms, terms != 0])
    above: Floats = both.cumsum(axis=0) - both
    return above
