"""`fit` decides here how to hold rows out, from a table or a workbook and from its options."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from xlnn.arrays import Floats, Ints
from xlnn.data.column import Column
from xlnn.data.encoders import learn, rounded, with_thresholds
from xlnn.data.examples import Examples
from xlnn.data.labels import key_of
from xlnn.data.preprocessing import KINDS, Field, Input, Preparation
from xlnn.data.roles import role_of
from xlnn.data.table import Note, Table, some_of
from xlnn.errors import BadInput
from xlnn.fitting.evidence import Variable, numbered
from xlnn.fitting.periods import Periods
from xlnn.fitting.splitters import MIN_ROWS, Splitter, check_rows
from xlnn.fitting.structure import Structure, find_copies, find_structure
from xlnn.fitting.task import TASKS, Task
from xlnn.nn.dataset import TEST, TRAIN, VALIDATION, Dataset
from xlnn.project.fit_record import FitRecord, split_checksum

RANDOM = "random"
MAX_SERIES = 250  # that get an input each, so that each can start from its own last level
MULTIPLIES = 0.6  # the power of the level from which trend, season and series are factors
_PARTS = {
    **dict.fromkeys(("train", "training", "entrenamiento", "treino"), TRAIN),
    **dict.fromkeys(("validation", "valid", "val", "dev", "validación", "validação"), VALIDATION),
    **dict.fromkeys(("test", "testing", "holdout", "prueba", "teste"), TEST),
}


class SplitOptions(NamedTuple):
    """These options overrule what `fit` would find for itself. Each names a column."""

    time: str | None = None
    group: str | None = None
    split: str | None = None  # or "random"

    def check(self) -> None:
        """Refuse options that contradict each other."""
        if self.split == RANDOM and (self.time or self.group):
            problem = "A random split cannot also go by time or by groups."
            raise BadInput(problem, "Leave out --split random, or else --time and --group.")
        if self.time and self.group and key_of(self.time) == key_of(self.group):
            problem = f'The column "{self.time}" cannot be both the time and the group.'
            raise BadInput(problem, "Leave out --time or --group.")

    def record(self, splitter: Splitter, data: Dataset) -> FitRecord:
        """Return what the workbook will remember."""
        found = splitter.structure
        return FitRecord(
            splitter.method,
            found.periods.name if found.periods else "",
            found.groups.name if found.groups else "",
            "yes" * (found.units_are == "copies"),
            RANDOM if self.split == RANDOM else "group" * bool(self.group),
            split_checksum(data),
        )


def split_table(
    examples: Examples, task: Task, seed: int, options: SplitOptions
) -> tuple[Splitter, Ints, Preparation]:
    """Return a table's splitter and its split, with the preprocessing that suits them."""
    table, rows = examples.table, np.arange(examples.table.rows)
    check_rows(table.rows)
    aside = [*(table.column(target.name) for target in examples.targets), examples.weight]
    columns = [column for column in table.columns if column not in aside]
    own = _split_column(examples, columns, options.split)
    given = None if own is None or options.split == RANDOM else _given(own)
    time, group = (name and table.column(name).name for name in options[:2])
    variables = [
        Variable(column.name, column.kind, column.values)
        for column in columns
        if column is not own
        and (column.name in (time, group) or _may_tell(column, rows, len(columns) == 1))
    ]
    found = _structure(variables, examples.values, SplitOptions(time, group, options.split), given)

    repeats = _repeats_of(found.periods, variables) if found.periods else []
    notes = [Note("own_split", own.name)] if own else []
    notes += [Note("follows_time", name) for name in repeats]
    grouped = found.groups.name if found.groups else None
    kept = tuple(
        replace(column, categorical=True) if column.name == grouped else column
        for column in table.columns
        if column is not own and column.name not in repeats
    )
    examples = replace(
        examples, table=replace(table, columns=kept), notes=(*examples.notes, *notes)
    )
    splitter = Splitter(examples.values, task, seed, found, given)
    split = splitter.split()
    learnt = rows[split == TRAIN]
    if grouped and role_of(examples.table.column(grouped), learnt, False, False) != "category":
        found = found.without_group_input()
        splitter = replace(splitter, structure=found)
        split = splitter.split()
        if found.units_are == "groups":  # it stays out, whichever rows now train
            others = tuple(column for column in kept if column.name != grouped)
            notes = [*examples.notes, Note("identifier", grouped)]
            examples = replace(examples, table=replace(table, columns=others), notes=tuple(notes))
    preparation = learn(examples, np.flatnonzero(split == TRAIN))
    if periods := found.periods:
        preparation = _for_forecasting(preparation, periods.take(rows[split == TRAIN]), found)
        amounts = [f for f in preparation.fields if not f.categories and f.name != periods.name]
        if found.power > MULTIPLIES and not (task.has_classes or amounts):
            splitter = replace(splitter, task=TASKS["counts"])
    elif splitter.method in ("random", "given"):  # else chance jumps could mark groups or runs
        learnt = rows[split == TRAIN]
        if found.units is not None:
            learnt = learnt[np.unique(found.units[learnt], return_index=True)[1]]
        preparation = with_thresholds(preparation, examples, learnt)
    return splitter, split, preparation


def split_book(
    data: Dataset,
    preparation: Preparation,
    splitter: Splitter,
    options: SplitOptions,
    record: FitRecord | None,
    place: str | None,
) -> tuple[Splitter, Ints, SplitOptions]:
    """Return a workbook's splitter, split and options. `place` is that of its `Split`, if any."""
    if place is None:
        check_rows(len(data.inputs))
    if options.split and key_of(options.split) not in (RANDOM, "split"):
        fix = "Mark the rows in the range named Split, and leave --split out."
        raise BadInput(f'A workbook has no column "{options.split}" to split by.', fix)
    if record:
        is_ours = record.method != "given" and record.describes(data)
    else:  # format 1 always split at random
        is_ours = len(data.inputs) >= MIN_ROWS and np.array_equal(data.split, splitter.split())
    is_ours &= key_of(options.split or "") != "split"
    given = None if is_ours or place is None else data.split
    if given is not None and options.split == RANDOM:
        problem = "Split holds your own split, which a random one would overwrite."
        raise BadInput(problem, "Delete the name Split, or leave --split out.", place)
    if given is not None and not _is_usable(given):
        problem = f"Fit needs Split to mark some rows test, and at least {MIN_ROWS // 2} train."
        raise BadInput(problem, "Mark about one row in ten test, or delete the name Split.", place)
    pairs = zip(preparation.fields, preparation.spans, strict=True)
    variables = [_variable(field, data.inputs[:, span]) for field, span in pairs]
    names = {key_of(each.name): each.name for each in variables}
    if record and not any(options):
        time, group = (names.get(key_of(name)) for name in (record.time, record.group))
        split = RANDOM if record.asked == RANDOM else None
        options = SplitOptions(time, group if record.asked == "group" else None, split)
    time, group = (name and names.get(key_of(name), name) for name in options[:2])
    found = _structure(
        variables, data.known_targets, SplitOptions(time, group, options.split), given
    )
    kinds = {each.name: each.kind for each in variables}
    if found.groups and kinds[found.groups.name] != "category":
        found = found.without_group_input()
    splitter = replace(splitter, structure=found, given=given)
    stays = place and TEST in data.split and not found.periods and found.units is None
    return splitter, data.split if stays else splitter.split(), options


def _structure(
    variables: list[Variable], targets: Floats, options: SplitOptions, given: Ints | None
) -> Structure:
    names = [each.name for each in variables]
    for name in set(filter(None, options[:2])) - set(names):
        problem = f'The column "{name}" is not among the inputs.'
        raise BadInput(problem, f"Give --time or --group one of these: {some_of(names)}.")
    if options.split == RANDOM:
        return find_copies(variables, targets)
    found = find_structure(variables, targets, options.time, options.group)
    if given is not None and found.periods:
        learnt, tested = (found.periods.times[given == part] for part in (TRAIN, TEST))
        if learnt.max() > tested.min() or len(np.unique(learnt)) < 3:  # theirs is no forecast
            return Structure(groups=found.groups)
    return found


def _may_tell(column: Column, rows: Ints, alone: bool) -> bool:
    """Pass over constants, and serial numbers, which differ even between copies of a row."""
    role = role_of(column, rows, trust_numbers=False, alone=alone)
    recurs = role == "identifier" and len(np.unique(column.values)) <= 0.8 * len(rows)
    return role in KINDS or recurs


def _split_column(examples: Examples, columns: list[Column], name: str | None) -> Column | None:
    """Return the column that was named, or else one that holds only words like train and test."""
    if name and name != RANDOM:
        return examples.table.column(name)
    for column in columns:
        labels = column.categories[1] if column.kind == "category" else ()
        parts = {_PARTS.get(key_of(label)) for label in labels[:20]}
        is_named = key_of(column.name) == "split"
        if None not in parts and TEST in parts and (TRAIN in parts or is_named):
            return column
    return None


def own_marks(table: Table, inputs: tuple[str, ...]) -> Ints | None:
    """Return the parts that new rows are marked with, if a column holds only such words."""
    for column in table.columns:
        labels = column.categories[1] if column.kind == "category" else ()
        if labels and column.name not in inputs and all(key_of(s) in _PARTS for s in labels):
            return _parts_in(column)
    return None


def _parts_in(column: Column) -> Ints:
    """Return the part of the split that each row is marked with. A blank is train."""
    codes, labels = column.categories
    parts: Ints = np.array([*(_PARTS[key_of(label)] for label in labels), TRAIN])[codes]
    return parts


def _given(column: Column) -> Ints:
    codes, labels = column.categories
    fix = "Mark each row train, validation or test, or give --split random."
    for code, label in enumerate(labels):
        if key_of(label) not in _PARTS:
            problem = f'The column "{column.name}" holds "{label}", which is no part of a split.'
            raise BadInput(problem, fix, column.place(int((codes == code).argmax())))
    split = _parts_in(column)
    if not _is_usable(split):
        problem = f'"{column.name}" must mark some rows test, and at least {MIN_ROWS // 2} train.'
        raise BadInput(problem, fix, column.place(0))
    return split


def _is_usable(split: Ints) -> bool:
    return bool(TEST in split and (split == TRAIN).sum() >= MIN_ROWS // 2)


def _variable(field: Field, inputs: Floats) -> Variable:
    if field.kind == "category":
        return Variable(field.name, field.kind, numbered(*inputs.T).astype(float))
    return Variable(field.name, field.kind, field.inputs[0].undo(inputs[:, 0]))


def _repeats_of(periods: Periods, variables: list[Variable]) -> list[str]:
    """Name the columns that only tell the time again, as the year does beside a date."""
    names = []
    for name, kind, values in variables:
        if name == periods.name or kind == "category" or not np.ptp(values) > 0:
            continue
        is_function = numbered(periods.times, values).max() == numbered(periods.times).max()
        years = 1900 + periods.times / 365.25
        is_year = abs(values - years + 0.5).max() < 0.51
        if is_function and (is_year or np.corrcoef(periods.times, values)[0, 1] > 0.99999):
            names.append(name)
    return names


def _for_forecasting(preparation: Preparation, periods: Periods, found: Structure) -> Preparation:
    """Give the time its seasons, and each series an input of its own."""
    fields, notes, known = [], preparation.notes, list(preparation.fields)
    if not any(field.name == periods.name and not field.categories for field in known):
        # --time named a column that looked like serial numbers or codes.
        low, middle, high = np.quantile(periods.times, (0, 0.5, 1)).tolist()
        known = [field for field in known if field.name != periods.name]
        known.append(Field(periods.name, "number", (Input(periods.name, fill=middle),), low, high))
        notes = tuple(note for note in notes if note.column != periods.name)
    for field in known:
        count = len(field.categories)
        if field.name == periods.name:
            field = periods.field(field)
        elif field.name in found.series and field.inputs[0].effects and count <= MAX_SERIES:
            share = rounded(1 / count, 4)
            inputs = (
                Input(f"{field.name} = {label}", "category", share, categories=(number,))
                for number, label in enumerate(field.categories)
            )
            field = replace(field, inputs=tuple(inputs))
            notes = tuple(note for note in notes if note[:2] != ("encoded", field.name))
        fields.append(field)
    return replace(preparation, fields=tuple(fields), notes=notes)
