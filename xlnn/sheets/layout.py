"""A sheet is a list of blocks, and a `Layout` places them down a page. It never reads the book.

Formulas are asked for only once every block has its place, so any block may refer to any other.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Protocol

from xlnn.book.area import Area, column_letters
from xlnn.book.block import Block
from xlnn.sheets.captions import Captions
from xlnn.sheets.page import BUTTON_ROW, FIRST_ROW, MAX_STYLED, Page
from xlnn.sheets.theme import Style

Caption = str | Callable[[], str]  # text, or a function that gives its formula without the "="


class SheetBlock(Protocol):
    """A part of a sheet, such as a heading or a table, knows how to draw itself."""

    def place(self, layout: "Layout") -> None:
        """Draw the block at the layout's next free row, and move that row on."""


class Layout:
    """A layout keeps the next free row of a page and the place of every block so far."""

    def __init__(self, page: Page, *widths: float) -> None:
        """Headings and prose span these first columns. Later ones are as wide as the last."""
        self.page, self.words = page, page.words
        self.row = FIRST_ROW
        self.columns = self.prose_columns = self.last_column = len(widths)
        self.sections: list[int] = []  # the rows that a printed page may start with
        self.areas = page.areas
        self.styles: dict[str, Style] = {}  # of the grids
        self.max_styled = MAX_STYLED  # cells of a grid with no formulas
        self._gap_end = FIRST_ROW
        self._column_width = widths[-1] if widths else 0
        self._pending: list[Callable[[], object]] = []
        page.widths(1, *widths)

    def __getitem__(self, key: str) -> Area:
        return self.areas[key]

    def __contains__(self, key: str) -> bool:
        return key in self.areas

    def add(self, *blocks: SheetBlock) -> None:
        """Place these blocks one under another."""
        for block in blocks:
            block.place(self)

    def gap(self) -> None:
        """Leave a row free, unless one was just left."""
        if self.row != self._gap_end:
            self.row = self._gap_end = self.row + 1

    def at(self, key: str, row: int = 0, column: int = 0) -> str:
        """Return the address of one cell of a block, counting from 0."""
        area = self[key]
        return f"{column_letters(area.left + column)}{area.top + row}"

    def line(self, key: str, row: int = 0) -> Area:
        """Return one row of a block."""
        return self[key].part(row, 0, 1, self[key].columns)

    def column(self, key: str, column: int = 0) -> Area:
        """Return one column of a block."""
        return self[key].part(0, column, self[key].rows, 1)

    def caption(self, key: str, /, **formulas: str) -> str:
        """Return a formula for a caption that has these formulas' results in its fields."""
        return self.filled_in(self.words, key, formulas)

    def filled_in(self, words: Captions, key: str, formulas: dict[str, str]) -> str:
        """Return a formula for one of these captions, with formulas in its fields."""
        marked = words(key, **{field: f"\0{cell}\0" for field, cell in formulas.items()})
        parts = enumerate(marked.split("\0"))
        return "&".join(part if n % 2 else text_formula(part) for n, part in parts if part)

    def write(self, row: int, left: int, caption: Caption, style: Style, columns: int = 1) -> None:
        """Put a caption in a cell: its text now, or its formula once every block is placed."""
        if not isinstance(caption, str):
            self.later(lambda: self.page.formula(row, left, f"={caption()}", style))
        elif caption:
            self.page.paragraph(row, left, caption, style, columns)

    def figure(self, row: int, formula: str) -> str:
        """Return what to write for a grid's formula in this row. A sheet may want it shorter."""
        return formula

    def define(self, name: str, area: Area, values: Block | None = None) -> Area:
        """Keep cells under a key that, unless empty, is their defined name, and fill them."""
        self.areas[name] = self.page.name(name, area) if name else area
        if values is not None:
            self.page.edit.writes.append((area, values))
        return area

    def widen(self, columns: int) -> None:
        """Give a width to every column up to this one."""
        self.page.widths(self.last_column + 1, *[self._column_width] * (columns - self.last_column))
        self.last_column = max(self.last_column, columns)

    def later(self, task: Callable[[], object]) -> None:
        """Put a task off until every block is placed."""
        self._pending.append(task)

    def finish(self, frozen_rows: int = BUTTON_ROW) -> None:
        """Write the formulas, freeze the top rows and set up printing."""
        for task in self._pending:
            task()
        self.page.finish(frozen_rows)

    def break_pages(self, last_row: int, room: float) -> None:
        """Start printed pages, `room` points tall, at sections, so as to keep each one whole."""
        from openpyxl.worksheet.pagebreak import Break

        starts = [row for row in self.sections if row <= last_row]
        filled = 0.0
        for start, end in pairwise([1, *starts, last_row + 1]):
            height = self.page.height(start, end)
            if filled + height > room > height:
                self.page.sheet.row_breaks.append(Break(start - 1))
                filled = 0
            filled = (filled + height) % room


def text_formula(text: str) -> str:
    """Return text as a formula. Excel allows 255 characters between two quotes."""
    pieces = [text[start : start + 250] for start in range(0, len(text) or 1, 250)]
    return "&".join('"' + piece.replace('"', '""') + '"' for piece in pieces)


def word_formula(cell: str) -> str:
    """Return a formula for a setting's word as the engine spells it."""
    return f'SUBSTITUTE(LOWER(TRIM({cell}))," ","-")'
