"""Define all that xlnn asks of a workbook: find names, read blocks, and write once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol

from xlnn.book.area import Area
from xlnn.book.block import Block

if TYPE_CHECKING:
    from openpyxl import Workbook
    from openpyxl.worksheet.worksheet import Worksheet

SEAL = "xlnnSeal"  # stands for a number, where the names that start with xlnn_ are of cells


class DefinedName(NamedTuple):
    """A defined name stands for cells or a value, in the whole workbook or on one sheet."""

    name: str
    refers_to: str  # as it stands in a file, with no leading "="
    scope: str | None = None  # the sheet that it belongs to


class ExcelTable(NamedTuple):
    """An Excel table (Insert > Table) has a name, rows of data and named columns."""

    name: str
    body: Area  # without the header and totals rows
    columns: tuple[str, ...]
    has_header: bool = True


class FormulaText(NamedTuple):
    """A formula may stand in a cell, a defined name, a conditional format, a list or a chart."""

    text: str
    sheet: str | None  # None for a name's
    cell: Area | None = None  # if it is known to fill just this cell
    name: str | None = None
    can_change: bool = True  # whether it would follow `Edit.moves`


class ScrollBar(NamedTuple):
    """A scroll bar lies over a row of cells, and sets a named cell to a number from 0 to `most`."""

    cells: Area
    name: str
    most: int


class Mark(NamedTuple):
    """A mark draws the eye to a cell by its fill, and may say why in a comment."""

    is_pale: bool
    comment: str = ""


@dataclass
class Edit:
    """An edit holds everything that one command changes, applied in the order of these fields."""

    # A formula of any kind that refers to exactly such an area by its address is pointed at the
    # other, unless it is on that area's own sheet.
    moves: dict[Area, Area] = field(default_factory=dict)
    # Each sheet drawn here replaces the contents of the book's sheet with the same title, which
    # keeps its place and its buttons, or else is added at the end. Its charts, drop-downs and
    # conditional formats refer to its own cells alone, so that it can be carried between books.
    drawn: Workbook | None = None
    # The first row of each area is drawn, and is all that its sheet has in that row. The others are
    # copies that must come to the same results, so a file works out the first alone.
    repeated: list[Area] = field(default_factory=list)
    # Names are workbook-wide and replace any namesake, whatever its letter case. None deletes.
    # One that marks a fill (see fills.py) has its area's first row, as drawn, repeated down it.
    names: dict[str, Area | None] = field(default_factory=dict)
    # Only a file is given these. Each is on a sheet that is drawn.
    scroll_bars: list[ScrollBar] = field(default_factory=list)
    # A cell keeps its style, or takes its row's or column's. An empty cell of the block clears.
    writes: list[tuple[Area, Block]] = field(default_factory=list)
    # Formulas here may be overwritten, because their owner asked. Any other is refused.
    overwritable: list[Area] = field(default_factory=list)
    # Only a file is given these. They replace all its earlier marks, which None leaves alone.
    marks: dict[Area, Mark] | None = None
    # The sheet that the book opens on.
    active: str | None = None
    # No copy of what is overwritten may stay in the file, as in a chart's cache.
    erases: bool = False
    # A file's formulas here, and those that they feed, are worked out even if nothing has changed.
    recalculated: list[Area] = field(default_factory=list)
    # A file is given a checksum of all that it holds, in the name SEAL. See `Readable.is_sealed`.
    seals: bool = False

    def draw(self, title: str) -> Worksheet:
        """Add a blank openpyxl sheet, which will become the book's sheet of this title."""
        from openpyxl import Workbook

        if self.drawn is None:
            self.drawn = Workbook()
            self.drawn.remove(self.drawn.worksheets[0])
        sheet: Worksheet = self.drawn.create_sheet(title)
        return sheet

    def draw_hidden(self, title: str, blocks: dict[str, Block]) -> None:
        """Add a very hidden sheet with these blocks, one under another, and give each its name."""
        self.draw(title).sheet_state, top = "veryHidden", 1
        for name, block in blocks.items():
            self.names[name] = area = Area.at(title, top, 1, *block.shape)
            self.writes.append((area, block))
            top = area.bottom + 1

    @property
    def drawings(self) -> list[Worksheet]:
        """List the openpyxl sheets that have been drawn so far."""
        return list(self.drawn) if self.drawn else []

    @property
    def overwritten(self) -> list[Area]:
        """List the areas in which the writes replace the book's own cells."""
        drawn = {sheet.title for sheet in self.drawings}
        return [a for a, block in self.writes if block.numbers.size and a.sheet not in drawn]


class Readable(Protocol):
    """A book can be read through these methods, given titles exactly as `sheets` lists them."""

    label: str  # what to call the book in a message

    def sheets(self) -> list[str]:
        """List the titles of all sheets, hidden ones too, in the order of their tabs."""

    def defined_names(self) -> list[DefinedName]:
        """List the names of the whole workbook and of each sheet, working or broken."""

    def tables(self) -> list[ExcelTable]:
        """List the Excel tables on all sheets."""

    def extent(self, sheet: str) -> Area:
        """Return the area from A1 to at least the last row and column that hold something."""

    def read(self, area: Area) -> Block:
        """Return an area's values, evaluating any formula that has no cached value."""

    def stored(self, area: Area) -> Block:
        """Return an area's values as they stand: a formula not yet evaluated reads as empty."""

    def formulas(self, area: Area) -> dict[Area, str]:
        """Return the formula, with its "=", of each cell in the area that has one."""

    def is_filled_down(self, fill: Area) -> bool:
        """Tell whether an area is known, without listing its formulas, to repeat its first row."""
        return False

    def is_sealed(self) -> bool:
        """Tell whether the book is known to be just as an edit that `seals` left it."""
        return False

    def hidden_rows(self, sheet: str) -> list[int]:
        """List the numbers of the rows that are hidden or filtered out, where that is known."""
        return []


class Book(Readable, Protocol):
    """A book can also be written to, by one edit at a time."""

    def has_objects(self, sheet: str, charts: int) -> bool:
        """Tell whether a redraw would cost the sheet's owner something that is not in a cell.

        That is comments, pictures, shapes, tables, protection, or more charts than this.
        """

    def openpyxl_sheet(self, sheet: str) -> Worksheet | None:
        """Return a sheet for a look at its styles, rules and charts, or None if there is no way."""

    def formula_texts(self) -> list[FormulaText] | None:
        """List every formula in the book, in a cell or not, or return None if there is no way."""

    def check(self, areas: Sequence[Area], overwritable: Sequence[Area] = ()) -> None:
        """Refuse now what `write` would refuse of these areas, before any work goes into them."""

    def write(self, edit: Edit) -> None:
        """Make the whole edit, and save if the book is a file; or refuse and change nothing.

        Refuses a write that would land on a formula, on merged cells or on a protected sheet.
        """


def has_name(book: Readable, name: str) -> bool:
    """Tell whether a book defines a name, in any letter case, even if its cells are gone."""
    return name.casefold() in (defined.name.casefold() for defined in book.defined_names())
