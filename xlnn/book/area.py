"""Describe rectangles of cells in A1 notation, without the slow import of openpyxl's helpers."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

LAST_ROW = 1_048_576
LAST_COLUMN = 16_384

_ONE_CELL = re.compile(r"\$?([A-W]?[A-Z]{1,2})\$?([1-9][0-9]{0,5})")
_CORNER = re.compile(r"\$?([A-Za-z]{1,3})?\$?(\d{1,7})?")
_BARE_SHEET = re.compile(r"(?![A-Za-z]{1,3}\d+$|(?i:R\d*(C\d*)?|C\d*)$)[A-Za-z_][A-Za-z_\d]*")


@cache
def column_letters(column: int) -> str:
    """Return the letters of a column, counted from 1: 28 gives `AB`."""
    higher, last = divmod(column - 1, 26)
    return (column_letters(higher) if higher else "") + chr(ord("A") + last)


@cache
def column_number(letters: str) -> int:
    """Return the number, counted from 1, of the column with these letters."""
    return sum((ord(c) - 64) * 26**power for power, c in enumerate(reversed(letters.upper())))


def quote_sheet(sheet: str) -> str:
    """Return a sheet's title as a formula needs it, in apostrophes unless it is a plain word."""
    return sheet if _BARE_SHEET.fullmatch(sheet) else "'" + sheet.replace("'", "''") + "'"


def unquote_sheet(text: str) -> str:
    """Return the title that a formula's text for a sheet stands for."""
    return text[1:-1].replace("''", "'") if text.startswith("'") else text


class Area(NamedTuple):
    """An area is a rectangle of cells. Rows and columns count from 1, and include both ends."""

    sheet: str
    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def at(cls, sheet: str, top: int, left: int, rows: int = 1, columns: int = 1) -> "Area":
        """Make the area of this size, one cell by default, that starts at this corner."""
        return cls(sheet, top, left, top + rows - 1, left + columns - 1)

    @classmethod
    def whole_sheet(cls, sheet: str) -> "Area":
        """Make the area of all the cells that a sheet can have."""
        return cls(sheet, 1, 1, LAST_ROW, LAST_COLUMN)

    @classmethod
    def parse(cls, text: str, sheet: str = "") -> "Area":
        """Read `'My data'!$B$2:$C$9`, `B2`, `B:C` or `2:9`; raise ValueError for all else."""
        prefix, _, cells = text.strip().rpartition("!")
        if prefix:
            sheet = unquote_sheet(prefix)
        if cell := one_cell(cells, sheet):  # most are, and this is several times as quick
            return cell
        start, colon, end = cells.partition(":")
        first, last = _CORNER.fullmatch(start), _CORNER.fullmatch(end if colon else start)
        if not (first and last):
            raise ValueError(f"{text} is not a range of cells")
        given = [part is not None for part in first.groups()]
        alike = given == [part is not None for part in last.groups()]
        top, bottom = sorted((int(first[2] or 1), int(last[2] or LAST_ROW)))
        left, right = sorted((column_number(first[1] or "A"), column_number(last[1] or "XFD")))
        on_sheet = top >= 1 and bottom <= LAST_ROW and right <= LAST_COLUMN
        if not (alike and on_sheet and (any(given) if colon else all(given))):
            raise ValueError(f"{text} is not a range of cells")
        return cls(sheet, top, left, bottom, right)

    @property
    def rows(self) -> int:
        """Count the rows from top to bottom."""
        return self.bottom - self.top + 1

    @property
    def columns(self) -> int:
        """Count the columns from left to right."""
        return self.right - self.left + 1

    @property
    def shape(self) -> tuple[int, int]:
        """Return the numbers of rows and columns, as NumPy would."""
        return self.rows, self.columns

    @property
    def is_on_sheet(self) -> bool:
        """Tell whether the area has cells, and none beyond the edges of a sheet."""
        return self.overlap(Area.whole_sheet(self.sheet)) == self

    def part(self, row: int, column: int, rows: int = 1, columns: int = 1) -> "Area":
        """Return the cell, or rectangle, at this offset from the top left corner."""
        top, left = self.top + row, self.left + column
        return Area(self.sheet, top, left, top + rows - 1, left + columns - 1)

    def overlap(self, other: "Area") -> "Area | None":
        """Return the cells that both areas hold, or None if there are none."""
        top, bottom = max(self.top, other.top), min(self.bottom, other.bottom)
        left, right = max(self.left, other.left), min(self.right, other.right)
        if self.sheet != other.sheet or top > bottom or left > right:
            return None
        return Area(self.sheet, top, left, bottom, right)

    def offset_in(self, other: "Area") -> tuple[int, int]:
        """Return how many rows and columns this area starts past another's top left corner."""
        return self.top - other.top, self.left - other.left

    def cells(self, within: "Area | None" = None) -> Iterator["Area"]:
        """Yield each cell in reading order, or just those that are also in another area."""
        if area := self.overlap(within or self):
            for row in range(area.top, area.bottom + 1):
                for column in range(area.left, area.right + 1):
                    yield Area(self.sheet, row, column, row, column)

    def _address(self, lock: str) -> str:
        first = f"{lock}{column_letters(self.left)}{lock}{self.top}"
        last = f"{lock}{column_letters(self.right)}{lock}{self.bottom}"
        return first if first == last else f"{first}:{last}"

    @property
    def a1(self) -> str:
        """Return the relative address, such as `B2:C9`."""
        return self._address("")

    @property
    def fixed(self) -> str:
        """Return the absolute address, such as `$B$2:$C$9`."""
        return self._address("$")

    @property
    def reference(self) -> str:
        """Return the absolute address with its sheet, such as `'My data'!$B$2:$C$9`."""
        return f"{quote_sheet(self.sheet)}!{self.fixed}"

    def __str__(self) -> str:
        return f"{quote_sheet(self.sheet)}!{self.a1}"


def one_cell(address: str, sheet: str) -> Area | None:
    """Return the cell at a plain address such as `B2` or `$B$2`, or None for all else."""
    if not (found := _ONE_CELL.fullmatch(address)):
        return None
    row, column = int(found[2]), column_number(found[1])
    return Area(sheet, row, column, row, column)


class AreaList(Area):
    """One name may list several areas. Such a list has the first one's place."""

    areas: tuple[Area, ...]

    @classmethod
    def of(cls, areas: list[Area]) -> "AreaList":
        """List these areas, in their order."""
        listed = cls(*areas[0])
        listed.areas = tuple(areas)
        return listed

    @property
    def reference(self) -> str:
        return ",".join(area.reference for area in self.areas)
