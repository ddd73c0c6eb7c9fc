"""The examples are the rows of a table that have a target, with their targets encoded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from xlnn.arrays import Flags, Floats
from xlnn.data import headers
from xlnn.data.ambiguity import refuse_ambiguous, spellings_told_apart
from xlnn.data.column import Column
from xlnn.data.durations import form_of
from xlnn.data.labels import key_of
from xlnn.data.numbers import readings
from xlnn.data.preprocessing import Target, task_of
from xlnn.data.roles import hardly_repeat
from xlnn.data.table import Note, Table
from xlnn.errors import BadInput

MAX_CLASSES = 100


@dataclass(frozen=True, eq=False)
class Examples:
    """Examples hold the usable rows, and what `Targets` will hold for them."""

    original: Table  # with the rows that have no target too
    table: Table
    targets: tuple[Target, ...]
    values: Floats  # what `Targets` holds
    notes: tuple[Note, ...]
    weight: Column | None = None  # says how much each row counts

    @property
    def row_weights(self) -> Floats | None:
        """Return what `RowWeights` holds, if anything."""
        return None if self.weight is None else self.weight.values

    @property
    def task(self) -> str:
        """Return `regression`, `binary` or `multiclass`."""
        return task_of(self.targets)

    @property
    def target_names(self) -> tuple[str, ...]:
        """Return the header of each column of `Targets`."""
        return tuple(name for target in self.targets for name in target.output_names)


def examples_in(table: Table, names: Sequence[str], weight: str | None = None) -> Examples:
    """Find the rows that have these targets, and one-hot encode any classes."""
    if not names:
        raise BadInput("No target was given.", "Name the column to predict with --target.")
    names = [part for name in names for part in ([name] if name in table else name.split(","))]
    # Only writing a table back needs the text of its file, which is as large again.
    original = Table(table.label, table.columns, notes=table.notes, options=table.options)
    table = _to_learn_from(original, names)
    columns = list(dict.fromkeys(map(table.column, names)))
    refuse_ambiguous(table.columns)
    known = np.logical_and.reduce([_is_known(column) for column in columns])
    notes = list(table.notes)
    if not known.any():
        problem = f'No row has a value under "{columns[0].name}".'
        raise BadInput(problem, "Give a table whose rows have their targets.", table.label)
    if not known.all():
        notes.append(Note("no_target", ", ".join(c.name for c in columns), int((~known).sum())))
    usable = table if known.all() else table.take(np.flatnonzero(known))
    columns = [usable.column(column.name) for column in columns]
    classes = all(map(_looks_like_classes, columns)) and (
        len(columns) == 1 or all(len(column.categories[1]) == 2 for column in columns)
    )
    if (
        not classes
        and len(columns) == 1
        and not columns[0].declared
        and _is_few_whole_numbers(columns[0])
    ):
        notes.append(Note("as_amounts", columns[0].name))
    encoded = [
        _classes(c) if classes or c.kind == "category" else (Target(c.name), c.as_numbers[:, None])
        for c in columns
    ]
    targets = tuple(target for target, _ in encoded)
    _check_alike(targets, table.label)
    weights = None if weight is None else checked_weights(usable.column(weight))
    values = np.hstack([v for _, v in encoded])
    aside = [target.name for target in targets] + ([weights.name] if weights else [])
    usable = spellings_told_apart(replace(usable, notes=tuple(notes)), aside, values)
    return Examples(original, usable, targets, values, usable.notes, weights)


def _to_learn_from(table: Table, targets: Sequence[str]) -> Table:
    """Leave out the dropped columns, and record which others hold amounts of time."""
    options, dropped = table.options, set(map(key_of, table.options.drop))
    for name in (*options.drop, *options.category, *options.number):
        if name not in table:
            table.column(name)  # refuses, with the headers that there are
    aimed = list(map(table.column, targets))
    columns, notes = [], list(table.notes)
    for column in table.columns:
        if key_of(column.name) in dropped and column in aimed:
            problem = f'The target "{column.name}" is given to --drop too.'
            raise BadInput(problem, "Drop other columns only.", table.label)
        if key_of(column.name) in dropped:
            notes.append(Note("dropped", column.name))
        elif column in aimed and column.kind == "date" and np.nanmax(column.values) <= 1:
            # As a target, 2:50 is an amount of time and no time of day.
            columns.append(replace(column, known_form=form_of(map(str, column.words))))
        else:
            columns.append(column)
    forms = tuple((c.name, c.duration) for c in columns if c.kind == "number" and c.duration)
    options = options._replace(durations=forms)
    return replace(table, columns=tuple(columns), notes=tuple(notes), options=options)


def checked_weights(column: Column) -> Column:
    """Return a column of row weights, or refuse one that has anything else."""
    unfit = ~(column.numbers_or_nan >= 0)
    if column.kind != "number" or unfit.any() or not column.values.any():
        problem = f'The weights under "{column.name}" must be numbers from 0, and not all 0.'
        fix = "Give every row a weight. One of 0 leaves its row out."
        raise BadInput(problem, fix, column.place(int(unfit.argmax())))
    return column


def _is_known(column: Column) -> Flags:
    if column.kind == "date":
        problem = f'The target "{column.name}" holds dates.'
        fix = "Predict a number instead, such as the days from some start."
        raise BadInput(problem, fix, column.place(0))
    return ~np.isnan(column.values)


def _looks_like_classes(column: Column) -> bool:
    if column.kind == "category":
        return True
    if column.declared or column.duration:
        return False
    values = np.unique(column.as_numbers)
    if len(values) < 2 or (values != values.round()).any():
        return False
    recur = len(column.numbers) >= 5 * len(values) and len(values) <= MAX_CLASSES
    named = bool(headers.CLASS.fullmatch(key_of(column.name)))
    # scikit-learn numbers its classes from 0, under the header "target".
    named |= key_of(column.name) == "target" and values.tolist() == list(range(len(values)))
    return values.tolist() == [0, 1] or (recur and (len(values) == 2 or named))


def _is_few_whole_numbers(column: Column) -> bool:
    values = np.unique(column.as_numbers)
    return 2 < len(values) <= min(10, len(column.numbers) / 5) and not (values % 1).any()


def _classes(column: Column) -> tuple[Target, Floats]:
    codes, labels = column.categories
    if len(labels) < 2:
        problem = f'The target "{column.name}" is "{labels[0]}" in every row.'
        raise BadInput(problem, "Give rows of at least two classes.", column.place(0))
    if len(labels) > MAX_CLASSES or hardly_repeat(len(labels), len(codes), at_least=9):
        row = int(np.isnan(column.numbers_or_nan).argmax())
        problem = (
            f'The target "{column.name}" holds text like "{labels[codes[row]]}", '
            f"but has {len(labels):,} different values in {len(codes):,} rows."
        )
        fix = f"Make them plain numbers, or at most {MAX_CLASSES} classes that recur."
        raise BadInput(problem, fix, column.place(row))
    order = sorted(range(len(labels)), key=lambda code: label_order(labels[code]))
    one_hot = (codes[:, None] == order[len(labels) == 2 :]).astype(float)
    return Target(column.name, tuple(labels[code] for code in order)), one_hot


def label_order(label: str) -> tuple[float, str]:
    """Return a key that sorts numbers by their value, and then words."""
    return min(readings(label).values(), default=np.inf), key_of(label)


def _check_alike(targets: tuple[Target, ...], label: str) -> None:
    counts = {len(target.classes) for target in targets}
    if len(targets) > 1 and counts not in ({0}, {2}):
        odd = max(targets, key=lambda target: len(target.classes))
        raise BadInput(
            f'Several targets must all be numbers, or all have two classes, but "{odd.name}" has '
            f"{len(odd.classes)} classes and the others differ.",
            "Make a workbook for it alone. Two classes written as 0 and 1 can go beside numbers.",
            label,
        )
