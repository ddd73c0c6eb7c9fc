"""The Score sheet is kept up to date here. Pasting and filling down are no edits of it."""

from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from xlnn.book.area import Area
from xlnn.book.block import Block
from xlnn.book.edited import EditedBook
from xlnn.book.formulas import outline
from xlnn.book.protocol import Edit, Readable
from xlnn.data.reader import with_options
from xlnn.errors import BadInput
from xlnn.project.fingerprint import BlockFingerprint, SheetFingerprint
from xlnn.sheets.own_sheet import OwnSheet
from xlnn.sheets.owner_edits import fixed_content, read_copy
from xlnn.sheets.page import Page
from xlnn.sheets.score.carrying import carry_over, without_rows
from xlnn.sheets.score.drawing import HEAD_ROW, named_part, table_names
from xlnn.sheets.score.pasted import (
    ANSWERS,
    CHECKSUM,
    PREDICTIONS,
    READY_ROWS,
    WORKING,
    YELLOW,
    Pasted,
)

_FRAME = YELLOW, ANSWERS, WORKING, CHECKSUM
_NO_VALUES = BlockFingerprint.of(Block.empty(1, 1))


class ScoreSheet(OwnSheet):
    """Only the sheet's frame is compared with its drawing. Its rows go with it through a redraw."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.pasted = Pasted.find(self.book)
        self._is_whole = bool(self.drawn) and all(name in self.blocks for name in _FRAME)
        if self._is_whole:
            self.blocks |= {name: area for name, area in self._names.items() if area}

    @property
    def _names(self) -> dict[str, Area | None]:
        assert self.pasted
        head = self.pasted.head
        headers = named_part(head, self.pasted.headers.rows()[0])
        return table_names(head, self.blocks[ANSWERS], headers, self.pasted)

    def can_be_filled(self) -> bool:
        """Return whether its formulas are today's, with enough rows of them and none half there."""
        drawn, pasted = self.drawn, self.pasted
        if not (drawn and pasted and self._is_whole) or self._has_edited_blocks:
            return False
        return (
            (drawn.edition, drawn.layout) == (self.module.EDITION, self.layout)
            and drawn.shapes[ANSWERS] == self.blocks[ANSWERS].shape
            and len(pasted.live) >= READY_ROWS
            and pasted.live <= pasted.with_formulas(WORKING)
        )

    @cached_property
    def _has_edited_blocks(self) -> bool:
        """Tell whether a value among the answers is not one that we filled in."""
        if not (self.drawn and self._is_whole):
            return False
        now = BlockFingerprint.of(self._values_under(self.blocks[ANSWERS]))
        return now.shows_typing_since(self.drawn.blocks.get(PREDICTIONS, _NO_VALUES))

    def _values_under(self, head: Area) -> Block:
        assert self.pasted
        area = self.pasted.under(head)
        values = self.book.stored(area)
        for cell in self.book.formulas(area):
            values[cell.offset_in(area)] = None
        return values

    @cached_property
    def has_owners_work(self) -> bool:
        """Return whether it has anything of its owner's that a redraw would not carry over."""
        from xlnn.sheets.owner_formatting import is_as_recorded

        drawn, pasted = self.drawn, self.pasted
        if not (drawn and pasted and self._is_whole) or self._has_edited_blocks:
            return True
        return (
            any(r.cell().sheet == self.title for r in self.project.parsed.places.values())
            or (pasted.head.top, pasted.head.left) != (HEAD_ROW, 1)
            or self._fixed_content(self.book, self.title, self.blocks) != drawn.fixed
            or bool(self._values_under(self.blocks[WORKING]).filled.any())
            or self._has_other_formulas(pasted)
            or self.book.has_objects(self.title, drawn.charts)
            or self.styled is None
            or not is_as_recorded(
                without_rows(self.styled, pasted.head), drawn.appearance or "", self.project.cells
            )
        )

    def _has_other_formulas(self, pasted: Pasted) -> bool:
        """Tell whether any row has a formula that is not a copy of the first row's, as drawn."""
        ours = self.own_formulas()
        return ours is None or not self.book.formulas(pasted.under(self._worked)).keys() <= ours

    @property
    def _worked(self) -> Area:
        return self.blocks[ANSWERS]._replace(right=self.blocks[WORKING].right)

    def own_formulas(self) -> set[Area] | None:
        """Return the rows' cells that have a copy of the first row's formula, as drawn."""
        if not (self.drawn and self.pasted and self._is_whole):
            return None
        formulas, _ = read_copy(self.drawn.formulas or "", self.title)
        ours = [
            outline(text) for cell, text in sorted(formulas.items()) if cell.top == HEAD_ROW + 1
        ]
        if len(ours) != (head := self._worked).columns:
            return None
        found = self.book.formulas(self.pasted.under(head))
        # Copies that differ only in their row's number need one look between them.
        kinds = {cell: (cell.left, text.replace(str(cell.top), "")) for cell, text in found.items()}
        samples = {kind: found[cell] for cell, kind in kinds.items()}
        is_ours = {k: outline(text) == ours[k[0] - head.left] for k, text in samples.items()}
        return {cell for cell, kind in kinds.items() if is_ours[kind]}

    def draw(self, page: Page) -> tuple[SheetFingerprint, dict[str, Area]]:
        """Draw the sheet, and carry the owner's rows over."""
        drawn, blocks = super().draw(page)
        if self.pasted:
            styled = self.styled if self.title == self.pasted.head.sheet else None
            carry_over(self.pasted, styled, page, blocks[YELLOW], blocks[WORKING].right)
        return drawn, blocks

    def finish(self, edit: Edit) -> list[str]:
        """Fill in values for the rows that have no formulas, and stretch the names over them."""
        pasted, sheets = self.pasted, self.project.journal.sheets
        if not pasted:
            return []
        live, blocks = pasted.live, self.blocks
        if edit.names.get(YELLOW):  # it was drawn again
            live = set(range(max(READY_ROWS - 1, *live, 0) + 1))
            blocks = {name: area for name in _FRAME if (area := edit.names[name])}
        else:
            # A library such as openpyxl saves no results. Each row's working starts with a count.
            counts = pasted.under(blocks[WORKING].part(0, 0))
            if not self.book.stored(counts).filled[sorted(live)].all():
                edit.recalculated.append(counts)
            was = self.project.cells.intact
            for name, area in self._names.items():
                if not (region := was(name)) or region.areas[0] != area:
                    edit.names[name] = area
        rows, head, notes = sorted(pasted.filled - live), blocks[ANSWERS], []
        values = Block.empty(len(pasted.cells.numbers), head.columns)
        try:
            self._answer(pasted, rows, values)
            checksum = pasted.checksum if rows else None
        except BadInput as refusal:
            if self.context.action == "predict":
                raise
            checksum, notes = None, [f"The rows with no formulas have no answers. {refusal}"]
        edit.writes.append((blocks[CHECKSUM], Block.of([[checksum]])))
        before = sheets[self.module.KEY].blocks.get(PREDICTIONS, _NO_VALUES)
        if rows or before != _NO_VALUES:
            for is_live, group in groupby(range(values.shape[0]), live.__contains__):
                if not is_live and (run := list(group)):
                    size = len(run), head.columns
                    edit.writes.append(
                        (head.part(1 + run[0], 0, *size), values.part(run[0], 0, *size))
                    )
        written = {PREDICTIONS: BlockFingerprint.of(values)}
        sheets[self.module.KEY] = replace(sheets[self.module.KEY], blocks=written)
        if rows and checksum is not None and self.context.action == "predict":
            count = f"{len(rows):,} row{'s' * (len(rows) != 1)}"
            notes.append(
                f"Filled in the answers for {count} with no formulas on sheet {head.sheet}."
            )
        return notes

    def _answer(self, pasted: Pasted, rows: list[int], values: Block) -> None:
        if not rows:
            return
        model = self.context.model
        table = with_options(pasted.table(rows), model.preprocessing.options)
        inputs = model.inputs(table)
        answers = model.answers(inputs, model.outputs(inputs))
        for column, cells in enumerate([*answers.values(), model.preprocessing.flags(table)]):
            if isinstance(cells, np.ndarray):
                values.numbers[rows, column] = cells
            else:
                values.others.update(
                    {(r, column): c for r, c in zip(rows, cells, strict=True) if c}
                )

    def _fixed_content(self, book: Readable, title: str, blocks: dict[str, Area]) -> int:
        """Return the checksum of all but the yellow headers, and the rows under the header row."""
        head, right = blocks[YELLOW], blocks[WORKING].right
        rows = head.part(1, 0, max(book.extent(title).bottom - head.top, 1))._replace(right=right)
        blanks = [(area, Block.empty(*area.shape)) for area in (head, rows, blocks[CHECKSUM])]
        return fixed_content(EditedBook(book, Edit(writes=blanks)), title, ())

    def _compared_part(self, sheet: Any, blocks: dict[str, Area]) -> Any:
        return without_rows(sheet, blocks[YELLOW])
