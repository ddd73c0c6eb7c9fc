"""Raw rows are added to a workbook here, from another table or from under its own."""

from typing import NamedTuple

import numpy as np

from xlnn.arrays import Floats, Ints
from xlnn.book.area import Area
from xlnn.book.block import Block
from xlnn.book.edited import EditedBook
from xlnn.book.protocol import Edit
from xlnn.commands.monitoring import actual_of
from xlnn.commands.splitting import own_marks
from xlnn.data.examples import checked_weights
from xlnn.data.labels import indexes_among
from xlnn.data.reader import TableSource
from xlnn.data.relearning import RawRows, paired, row_keys
from xlnn.data.table import Table, some_of
from xlnn.errors import BadInput
from xlnn.model import Model
from xlnn.nn.dataset import SPLITS, Dataset
from xlnn.project.loader import Project
from xlnn.project.names import OWN_TABLE
from xlnn.project.original_table import read_original

ALL_DIFFERENT = 0.99  # of the rows, from which one that comes again is taken for the same case


class AddedRows(NamedTuple):
    """This says how many rows were added, and which table has the raw values of `Inputs`."""

    added: int
    table: Table | None
    notes: list[str]


def raw_rows(model: Model, data: Dataset, table: Table | None) -> RawRows:
    """Pair the rows of `Inputs` with those of the table that they were made from."""
    found = np.full(len(data.inputs), -1)
    if table is not None:
        found = paired(_rows_of(data), _prepared(model, table))
    return RawRows(model.preprocessing, data, table, found)


def add_new_rows(
    edit: Edit, project: Project, model: Model, source: TableSource | None
) -> AddedRows:
    """Add the rows of `source` to the Table sheet, and all of its last, new rows to `Inputs`."""
    data, language = project.parsed.data, project.parsed.language
    original, notes = read_original(project.book, model.preprocessing, language), list[str]()
    given = None
    if source is not None:
        known = _prepared(model, original[0]) if original else _rows_of(data)
        given = _not_yet_in(known, model, _with_targets(model, model.read(source), notes), notes)
    in_table = raw_rows(model, data, original[0] if original else None).in_table
    if original and 2 * (in_table >= 0).sum() < min(len(in_table), original[0].rows):
        notes.append(f"Sheet {original[1].sheet} no longer matches Inputs, so it was not read.")
        original = None
    if original is None:
        if given:
            _append(edit, project, model, given, None)
        return AddedRows(given.rows if given else 0, given, notes)
    table, area = original
    weight = _weight_column(table, data, in_table)
    if given:
        if weight:
            checked_weights(given.column(weight))
        _write_under(edit, area, table, given, model)
        longer = read_original(EditedBook(project.book, edit), model.preprocessing, language)
        table = (longer or original)[0]
    unused = np.setdiff1d(np.arange(table.rows), in_table)
    has_target = np.asarray(~np.isnan(actual_of(model, table)).any(axis=1))
    if len(inner := unused[(unused < in_table.max()) & has_target[unused]]):
        notes.append(
            f"Rows within the table that Inputs lacks are not used: {len(inner):,}, from "
            f"{table.columns[0].place(inner[0])}. To take them in, move them under the table."
        )
    under = unused[unused > in_table.max()]
    new = _with_targets(model, table.take(under), notes) if len(under) else None
    if new:
        _append(edit, project, model, new, weight)
    return AddedRows(new.rows if new else 0, table, notes)


def _rows_of(data: Dataset) -> Floats:
    return np.hstack([data.inputs, data.known_targets])


def _prepared(model: Model, table: Table) -> Floats:
    return np.hstack([model.preprocessing.apply(table), actual_of(model, table)])


def _with_targets(model: Model, table: Table, notes: list[str]) -> Table | None:
    """Keep the rows that have their targets, and refuse a cell that the network cannot take."""
    model.inputs(table)
    for target in model.preprocessing.targets:
        column = table.column(target.name)
        if not target.classes:
            _ = column.as_numbers  # refuses a word
            continue
        codes, labels = column.categories
        for code in np.flatnonzero(np.array(indexes_among(target.classes, labels)) < 0):
            raise BadInput(
                f'"{labels[code]}" is none of the classes {some_of(target.classes)}.',
                "Retype it. For a new class, fit the whole table with --target, into a new file.",
                column.place(int((codes == code).argmax())),
            )
    known = np.flatnonzero(~np.isnan(actual_of(model, table)).any(axis=1))
    if len(known) < table.rows:
        notes.append(f"New rows with no target are left out: {table.rows - len(known):,}.")
    return table.take(known) if len(known) else None


def _not_yet_in(known: Floats, model: Model, table: Table | None, notes: list[str]) -> Table | None:
    """Pass over rows that the workbook has, as in a new export of the whole table."""
    if table is None:
        return None
    known = known[~np.isnan(known).any(axis=1)]
    is_old = paired(_prepared(model, table), known) >= 0
    all_differ = len(set(row_keys(known))) >= ALL_DIFFERENT * len(known)
    if not is_old.any() or not (all_differ or is_old.sum() == len(known)):
        return table
    notes.append(f"Rows that the workbook has already are not added again: {is_old.sum():,}.")
    return None if is_old.all() else table.take(np.flatnonzero(~is_old))


def _weight_column(table: Table, data: Dataset, in_table: Ints) -> str | None:
    """Name the column that `RowWeights` was made from."""
    if data.row_weights is None:
        return None
    found = in_table >= 0
    for column in table.columns:
        if np.isclose(column.numbers_or_nan[in_table[found]], data.row_weights[found]).mean() > 0.9:
            return column.name
    return None


def _write_under(edit: Edit, area: Area, table: Table, given: Table, model: Model) -> None:
    fields = {field.name: field for field in model.fields if field.kind != "category"}
    for column in table.columns:
        if column.name in given:
            field = fields.get(column.name)
            cells = Block(field.values(given)[:, None]) if field else None
            place = Area.at(area.sheet, area.bottom + 1, column.position, given.rows)
            edit.writes.append((place, cells or given.column(column.name).cells()))


def _append(edit: Edit, project: Project, model: Model, table: Table, weight: str | None) -> None:
    """Write the rows under `Inputs` and its companions, and lengthen their names."""
    parsed, data, marks = project.parsed, project.parsed.data, own_marks(table, model.columns)
    blocks = {
        "Inputs": (Block(model.inputs(table)), data.input_offsets),
        "Targets": (Block(actual_of(model, table)), data.target_offsets),
    }
    if data.row_weights is not None:
        if weight is None:
            problem = "No column of the table is known to hold the new rows' weights."
            fix = "Type the rows under Inputs, with their RowWeights, and fit again without --data."
            raise BadInput(problem, fix, parsed.place("RowWeights"))
        weights = checked_weights(table.column(weight)).values
        blocks["RowWeights"] = Block(weights[:, None]), data.row_weight_offsets
    if "Split" in parsed.places:
        words = [None] * table.rows if marks is None else [SPLITS[part] for part in marks]
        blocks["Split"] = Block.of([[word] for word in words]), data.input_offsets
    for name, (block, offsets) in blocks.items():
        area, *others = parsed.places[name].areas
        place = area.part(int(offsets[-1]) + 1, 0, *block.shape)
        if others or project.book.stored(place).filled.any() or project.book.formulas(place):
            problem = f"There is no room under {name} for {table.rows:,} more rows."
            raise BadInput(problem, "Make it one range, with empty cells under it.", str(place))
        edit.writes.append((place, block))
        edit.names[name] = area._replace(bottom=max(area.bottom, place.bottom))
    if OWN_TABLE in project.names:
        edit.names[OWN_TABLE] = edit.names["Inputs"]
