"""The cells of the preparation, and `Inputs` with them, are cleared of rows that have gone."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from xlnn.arrays import Floats
from xlnn.book.block import Block
from xlnn.data.forgetting import without_gone_rows
from xlnn.data.preprocessing import Field, Preparation
from xlnn.data.table import Table, header_text
from xlnn.errors import BadInput
from xlnn.nn.dataset import Dataset
from xlnn.project.cells import Cells
from xlnn.project.input_cells import column_of_inputs, renamed_input
from xlnn.project.names import CASE
from xlnn.project.original_table import read_original
from xlnn.project.outputs import Writes
from xlnn.project.preparation_cells import learnt_blocks, read_preparation
from xlnn.project.region import Region
from xlnn.project.row_marks import are_among, marks_of, total_of
from xlnn.project.types import ParsedWorkbook


class PreparationCleaning:
    """This collects the writes, and has the data before them in `found`, and after in `parsed`."""

    def __init__(self, cells: Cells, parsed: ParsedWorkbook) -> None:
        self.cells, self.parsed, self.found = cells, parsed, parsed.data
        self.writes: Writes = []
        self.table_rows: Floats | None = None  # the total of the Table sheet's marks
        self.is_in_table = False  # that sheet still has every row that was learnt from
        # Each old input is about this slope times the new one, plus this offset.
        self.slopes, self.offsets = np.ones(parsed.sizes[0]), np.zeros(parsed.sizes[0])
        self.last_times: dict[str, float] = {}  # the latest that remains, by column

    def clear(self, whole: Dataset, learnt_from: Floats | None, is_ours: bool) -> None:
        """Clear it, unless the Table sheet still has all the rows whose marks have this total.

        One that is not ours came with a model, and only its ranges follow the rows.
        """
        stored = None
        with suppress(BadInput):  # a damaged preparation is refused where it is needed
            stored = read_preparation(self.cells.book)
        if stored is None:
            return
        original = read_original(self.cells.book, stored, self.parsed.language)
        table, sizes = original[0] if original else None, self.parsed.sizes
        if table and learnt_from is not None:
            self.table_rows = learnt_from
            marks = self._marks(stored, table)
            self.is_in_table = are_among(learnt_from, marks, sizes[0] + sizes[-1])
            if self.is_in_table:
                return
        new = self._cleared(stored, whole, table, is_ours)
        self.table_rows = total_of(self._marks(new, table)) if table else None
        if new.fields != stored.fields:
            for name, block in learnt_blocks(new).items():
                self.write(self.cells.intact(name), block)
            self._clear_case(stored, new)

    def accept_table(self) -> Floats | None:
        """Return the total of the Table sheet's marks as it is now."""
        stored = read_preparation(self.cells.book)
        original = stored and read_original(self.cells.book, stored, self.parsed.language)
        return total_of(self._marks(stored, original[0])) if stored and original else None

    def _marks(self, preparation: Preparation, table: Table) -> Floats:
        with suppress(BadInput):  # then nothing shows that it has the rows
            targets = preparation.actual(table, self.parsed.sizes[-1])
            rows = np.hstack([preparation.apply(table), targets])
            return marks_of(rows[~np.isnan(rows).any(axis=1)])
        return np.empty((0, 2))

    def _cleared(
        self, stored: Preparation, whole: Dataset, table: Table | None, is_ours: bool
    ) -> Preparation:
        """Clear each field that `Inputs` still has, wherever its columns now are."""
        data, places = self.found, {name: at for at, name in enumerate(self.found.input_names)}
        fields = [f for f in stored.fields if all(each.name in places for each in f.inputs)]
        if not fields:
            return stored
        old = replace(stored, fields=tuple(fields))
        columns = [places[name] for name in old.input_names]
        whole = replace(whole, inputs=whole.inputs[:, columns])
        new, inputs = without_gone_rows(old, data.inputs[:, columns], whole, table)
        cleared = {}
        for was, now, span in zip(old.fields, new.fields, old.spans, strict=True):
            areas = [a for at in columns[span] for a in column_of_inputs(self.parsed, at).areas]
            if is_ours and not any(map(self.cells.book.formulas, areas)):
                self._change_inputs(now, columns[span], inputs[:, span])
                self.last_times[now.name] = float(inputs[:, span.start].max())
                cleared[now.name] = now
            else:
                cleared[now.name] = replace(now, inputs=was.inputs, categories=was.categories)
        return replace(stored, fields=tuple(cleared.get(f.name, f) for f in stored.fields))

    def _change_inputs(self, field: Field, columns: list[int], values: Floats) -> None:
        for each, at, new in zip(field.inputs, columns, values.T, strict=True):
            data = self.parsed.data
            names, old = list(data.input_names), data.inputs[:, at]
            if each.name != names[at]:
                self.writes += renamed_input(self.cells, self.parsed, at, each.name)
                names[at] = each.name
                data = replace(data, input_names=tuple(names))
            if (new != old).any():
                self.writes += column_of_inputs(self.parsed, at).writes(Block(new[:, None]))
                data = replace(data, inputs=data.inputs.copy())
                data.inputs[:, at] = new
                if each.step == "asinh":
                    self.slopes[at] = old.std() / new.std() if np.ptp(new) else 1
                    self.offsets[at] = old.mean() - self.slopes[at] * new.mean()
            self.parsed = replace(self.parsed, data=data)

    def _clear_case(self, old: Preparation, new: Preparation) -> None:
        """The Predict sheet's case starts out with medians and categories."""
        region, swaps = self.cells.intact(CASE), dict[tuple[str, object], str | float | None]()
        for was, now in zip(old.fields, new.fields, strict=True):
            gone = set(was.categories) - set(now.categories)
            swaps |= {(was.name, label): None for label in gone}
            if not was.categories and was.inputs[0].fill != now.inputs[0].fill:
                swaps[was.name, was.inputs[0].fill] = now.inputs[0].fill
        if region and (area := region.areas[0]).left > 1:
            rows = self.cells.book.read(area.part(0, -1, area.rows, 2)).rows()
            for row, (name, value) in enumerate(rows):
                if (key := (header_text(name), value)) in swaps:
                    self.write(Region(CASE, (area.part(row, 0),)), Block.of([[swaps[key]]]))

    def write(self, region: Region | None, block: Block) -> None:
        """Write a block that fits, around any formulas of the owner's."""
        if region is None or np.less(region.shape, block.shape).any():
            return
        for area, part in region.writes(block):
            if formulas := self.cells.book.formulas(area):
                free = (cell for cell in area.cells() if cell not in formulas)
                self.writes += [(cell, part.part(*cell.offset_in(area), 1, 1)) for cell in free]
            else:
                self.writes.append((area, part))
