"""Read a book as if an edit had been made, without writing anything."""

from collections.abc import Mapping
from typing import Any

from xlnn.book.area import Area
from xlnn.book.block import Block
from xlnn.book.protocol import DefinedName, Edit, ExcelTable, Readable


class EditedBook(Readable):
    """A view shows a book, or an empty one, with the edit as it stands now laid over it.

    `names` redefines more names, by the text that each refers to; None hides one. Nothing is
    recalculated: the book's formulas keep their values, and a drawn formula reads as empty.
    """

    def __init__(
        self,
        book: Readable | None = None,
        edit: Edit | None = None,
        names: Mapping[str, str | None] | None = None,
    ) -> None:
        edit = edit or Edit()
        self.label = book.label if book else "The new workbook"
        self._book: Any = book
        # The public ways to look at a worksheet's cells create those that are missing.
        self._drawn = {sheet.title: sheet._cells for sheet in edit.drawings}
        self._writes = list(edit.writes)
        self._names = {name: area and area.reference for name, area in edit.names.items()}
        self._names |= names or {}

    def __getattr__(self, member: str) -> Any:
        """Leave to the book what an edit does not change, such as `check` and `has_objects`."""
        return getattr(self._book, member)

    def sheets(self) -> list[str]:
        return list(dict.fromkeys([*(self._book.sheets() if self._book else ()), *self._drawn]))

    def defined_names(self) -> list[DefinedName]:
        replaced = {name.casefold() for name in self._names}
        before = self._book.defined_names() if self._book else ()
        kept = [each for each in before if each.name.casefold() not in replaced]
        return kept + [DefinedName(name, to) for name, to in self._names.items() if to]

    def tables(self) -> list[ExcelTable]:
        return list(self._book.tables()) if self._book else []

    def extent(self, sheet: str) -> Area:
        areas = [area for area, _ in self._writes if area.sheet == sheet]
        areas += [] if sheet in self._drawn else [self._book.extent(sheet)]
        corners = [(1, 1), *((a.bottom, a.right) for a in areas), *self._drawn.get(sheet, ())]
        return Area(sheet, 1, 1, max(corners)[0], max(column for _, column in corners))

    def read(self, area: Area) -> Block:
        block = self._drawn_values(area) if area.sheet in self._drawn else self._book.read(area)
        return self._with_writes(block, area)

    def stored(self, area: Area) -> Block:
        block = self._drawn_values(area) if area.sheet in self._drawn else self._book.stored(area)
        return self._with_writes(block, area)

    def formulas(self, area: Area) -> dict[Area, str]:
        drawn = area.sheet in self._drawn
        found = self._drawn_cells(area, formulas=True) if drawn else self._book.formulas(area)
        written = [cells for cells, _ in self._writes if cells.overlap(area)]
        if not written:
            return found
        return {cell: text for cell, text in found.items() if not any(map(cell.overlap, written))}

    def hidden_rows(self, sheet: str) -> list[int]:
        return [] if sheet in self._drawn else self._book.hidden_rows(sheet)

    def _drawn_cells(self, area: Area, formulas: bool) -> dict[Area, Any]:
        sheet, top, left, bottom, right = area
        return {
            Area(sheet, row, column, row, column): cell.value
            for (row, column), cell in self._drawn[sheet].items()
            if top <= row <= bottom and left <= column <= right
            if (cell.data_type == "f") == formulas and cell.value not in (None, "")
        }

    def _drawn_values(self, area: Area) -> Block:
        block = Block.empty(*area.shape)
        for cell, value in self._drawn_cells(area, formulas=False).items():
            if isinstance(value, str | int | float):
                block[cell.offset_in(area)] = value
        return block

    def _with_writes(self, block: Block, area: Area) -> Block:
        """Lay the writes over a block. Since one may be handed out as it is, none is changed."""
        writes = [(at, values, both) for at, values in self._writes if (both := at.overlap(area))]
        if not writes:
            return block
        if writes[-1][0] == area:  # a long table is then in memory only once
            return writes[-1][1]
        block = block.part(0, 0, *area.shape)
        for written, values, both in writes:
            block.paste(*both.offset_in(area), values.part(*both.offset_in(written), *both.shape))
        return block


def unedited(book: Readable) -> Readable:
    """Return the book that lies under any views of it."""
    return unedited(book._book) if isinstance(book, EditedBook) else book
