"""Cells that could mean two things are settled here from the targets, or refused all at once."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from xlnn.arrays import Flags, Floats, Ints
from xlnn.book.block import CellError
from xlnn.data.column import Column, Word, label_of
from xlnn.data.numbers import unit_of
from xlnn.data.roles import is_margin
from xlnn.data.table import Note, Table, some_of
from xlnn.errors import BadInput

_NINES = re.compile(r"-?9{2,}(\.9+|\.0)")
_MIN_READINGS = 8  # different values, to show where a column's own lie
_PLAIN_DIFFERENCE = 4.0  # in standard errors


class _Finding(NamedTuple):
    """A finding is one kind of doubtful cell in one column."""

    column: Column
    rows: Flags
    problem: str
    fix: str
    missing: tuple[str, ...] = ()  # the values that --missing would have to be given


def refuse_ambiguous(columns: Iterable[Column]) -> None:
    """Refuse, in one message, every doubtful cell of the columns to learn from."""
    numeric = [c for c in columns if c.kind == "number" and not is_margin(c)]
    finders = _words, _mixed_units, _missing_codes
    _refuse([found for find in finders for column in numeric for found in find(column)])


def refuse_unreadable(columns: Iterable[Column]) -> None:
    """Refuse, in one message, every cell that a trained model cannot take as its number."""
    retype = "Type a number there, or empty the cell."
    findings = [each for c in columns for each in (*_words(c), *_mixed_units(c))]
    _refuse([each._replace(fix=retype, missing=()) for each in findings])


def _refuse(findings: Sequence[_Finding]) -> None:
    if not findings:
        return
    fixes = list(dict.fromkeys(each.fix for each in findings))
    if values := list(dict.fromkeys(value for each in findings for value in each.missing)):
        options = some_of([f"--missing {_quoted(value)}" for value in values], " ")
        fixes.append(f"If they stand for empty cells, add {options}.")
    place = findings[0].column.place(int(findings[0].rows.argmax()))
    raise BadInput(some_of([each.problem for each in findings], " "), " ".join(fixes), place)


def _quoted(text: str) -> str:
    return text if re.fullmatch(r"[\w.-]+", text) else f'"{text}"'


def _cells(column: Column, rows: Flags) -> str:
    numbers = column.places.rows[rows].tolist()
    several = "s" * (len(numbers) > 1)
    return f"({len(numbers):,} cell{several}, in row{several} {some_of(list(map(str, numbers)))})"


def _words(column: Column) -> Iterator[_Finding]:
    spellings: dict[str, list[Word]] = defaultdict(list)
    for word in column.stray_words:
        spellings[label_of(word)].append(word)
    if not spellings:
        return
    listed = [
        f"the error {text}" if isinstance(words[0], CellError) else f'the text "{text[:40]}"'
        for text, words in spellings.items()
    ]
    for index, words in zip(range(20), spellings.values(), strict=False):
        listed[index] += " " + _cells(column, column.holds(words))
    problem = f'The column "{column.name}" holds {some_of(listed)}, where a number was expected.'
    fix = "Type a number there, or leave a column out with --drop, or read it with --category."
    yield _Finding(column, column.holds(column.stray_words), problem, fix, tuple(spellings))


def _mixed_units(column: Column) -> Iterator[_Finding]:
    if column.declared or not column.words:
        return
    texts: dict[str, list[Word]] = defaultdict(list)
    for text in column.parsed.numbers:
        texts[unit_of(text)].append(text)
    texts.pop("", None)
    units = {unit: column.holds(words) for unit, words in sorted(texts.items())}
    # Beside a currency, a bare number is more of the same. Beside 12%, so is 0.15, but not 15.
    if column.durations and column.parsed.numbers:
        bare = column.holds(column.parsed.numbers) & (np.abs(column.numbers_or_nan) > 0)
        units = {"amounts of time": column.holds(column.durations), "plain numbers": bare}
    elif "%" in units:
        units["plain numbers"] = ~np.any(list(units.values()), axis=0) & (
            abs(column.numbers_or_nan) > 1
        )
    units = {unit: rows for unit, rows in units.items() if rows.any()}
    if len(units) > 1:
        listed = some_of([f"{unit} {_cells(column, rows)}" for unit, rows in units.items()])
        problem = f'The column "{column.name}" mixes currencies or units: {listed}.'
        fix = f"Convert them to one, or add --number {_quoted(column.name)} if they are one."
        yield _Finding(column, min(units.values(), key=np.count_nonzero), problem, fix)


def _missing_codes(column: Column) -> Iterator[_Finding]:
    """Find a number such as -200 or 9999, far beyond all others, that may mean "no reading"."""
    numbers = column.numbers_or_nan[~np.isnan(column.numbers_or_nan)]
    if column.declared or not len(numbers):
        return
    for code in {float(numbers.min()), float(numbers.max())}:
        nines = bool(_NINES.fullmatch(repr(code)))
        if not (nines or (code < 0 and code.is_integer())):
            continue
        rows, others = column.numbers_or_nan == code, np.unique(numbers[numbers != code])
        if rows.sum() < (1 if nines and code < 0 else 3) or len(others) < _MIN_READINGS:
            continue
        # Among readings that are never negative, a smaller gap is telling.
        lowest = others[max(len(others) // 10, 2)] - others[0]
        usual = min(3 * lowest, np.ptp(others)) if code < 0 <= others[0] else np.ptp(others)
        if np.abs(others - code).min() > usual:
            problem = (
                f'The column "{column.name}" holds {code:.15g} {_cells(column, rows)}, '
                f"far from its other values, {others[0]:.6g} to {others[-1]:.6g}."
            )
            fix = "If those are true values, name their column with --number."
            yield _Finding(column, rows, problem, fix, (f"{code:.15g}",))


def spellings_told_apart(table: Table, names: Sequence[str], targets: Floats) -> Table:
    """Keep labels such as `AA` and `Aa`, or `1.1` and `1.10`, apart if their targets differ."""
    columns, notes = list(table.columns), list(table.notes)
    for index, column in enumerate(table.columns):
        few = column.kind == "number" and len(column.words) <= table.rows / 5
        if column.name in names:
            continue
        if column.words and not column.declared and (column.kind == "category" or few):
            typed = replace(column, declared="category")
            (merged, labels), (apart, spellings) = column.categories, typed.categories
            if len(spellings) > len(labels) and _differ(merged, apart, targets):
                columns[index] = typed
                notes.append(Note("as_typed", column.name))
    apart_now = [note.column for note in notes if note.caption == "as_typed"]
    options = table.options._replace(category=(*table.options.category, *apart_now))
    return replace(table, columns=tuple(columns), notes=tuple(notes), options=options)


def _differ(labels: Ints, spellings: Ints, targets: Floats) -> bool:
    """Tell whether a spelling's mean target lies further from its label's than chance allows."""
    labels, spellings = labels + 1, spellings + 1
    rows, label_rows = np.bincount(spellings)[spellings], np.bincount(labels)[labels]
    for target in targets.T:
        own = np.bincount(spellings, target)[spellings] / rows
        shared = np.bincount(labels, target)[labels] / label_rows
        # Each label has its own spread, since a few large customers vary more than all the rest.
        spread = np.maximum(np.bincount(labels, (target - shared) ** 2)[labels] / label_rows, 1e-20)
        errors = np.sqrt(spread * (1 / rows - 1 / label_rows))
        if ((errors > 0) & (np.abs(own - shared) > _PLAIN_DIFFERENCE * errors)).any():
            return True
    return False
