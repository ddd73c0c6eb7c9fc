"""A page writes styled cells to a new sheet. Importing this module does not import openpyxl."""

import itertools
import math
import re
import textwrap
from collections.abc import Container, Sequence
from copy import copy
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from xlnn.book.area import Area, column_letters
from xlnn.book.fills import FILL
from xlnn.book.protocol import Edit
from xlnn.sheets import theme
from xlnn.sheets.captions import Captions
from xlnn.sheets.theme import Style

# Under the title and its note there is room for the buttons of a workbook that has them.
BUTTON_ROW = 3
FIRST_ROW = 4

# Past this many cells, a block takes its look from its rows or columns: styling each would be slow.
MAX_STYLED = 2000
MAX_STYLED_BY_WEIGHT = 400  # on a sheet that has many blocks as large as a layer's weights

MAX_FORMULA = 255  # characters, beyond which a formula's longest texts get cells of their own
_TEXT_OR_ARRAY = re.compile(r'"(?:[^"]|"")*"|\{[^}]*\}')

ROW_HEIGHT = 14.25  # in points
LINE_HEIGHT = 1.35  # times the font's size
PAPER_WIDTH = 135  # of a landscape page at full size, in the unit of column widths
SMALLEST_PRINT = 0.45  # of full size; a sheet that is wider still takes more pages across

_STYLED: WeakKeyDictionary[Any, dict[Style, Any]] = WeakKeyDictionary()  # by drawn workbook


class Page:
    """A page is a blank sheet of an edit, with the captions that belong on it."""

    def __init__(self, edit: Edit, title: str, words: Captions) -> None:
        self.edit, self.title, self.words = edit, title, words
        self.sheet = edit.draw(title)
        self.sheet.sheet_view.showGridLines = False
        self.areas: dict[str, Area] = {}  # of the blocks on it, named or not
        self.pickers: dict[str, Container[object] | None] = {}  # each one's choices, by name
        self._too_long: list[Any] = []  # cells
        self._styled = _STYLED.setdefault(self.sheet.parent, {})
        self._widths: dict[int, float] = {}

    def area(self, row: int, column: int, rows: int = 1, columns: int = 1) -> Area:
        """Return these cells of the sheet."""
        return Area.at(self.title, row, column, rows, columns)

    def put(self, row: int, column: int, value: float | str | None, style: Style) -> Area:
        """Write a number or text. Text stays text, whatever it starts with."""
        cell = self._cell(row, column, style)
        if isinstance(value, str):
            # The setter would make a formula of "=x", and would raise on a control character.
            cell._value, cell.data_type = value, "s"
        else:
            cell.value = value
        return self.area(row, column)

    def formula(self, row: int, column: int, formula: str, style: Style) -> Area:
        """Write a formula, given with its equals sign."""
        cell = self._cell(row, column, style)
        cell.value = formula
        self._too_long += [cell] * (len(formula) > MAX_FORMULA)
        return self.area(row, column)

    def fill_down(self, key: str, area: Area) -> None:
        """Repeat the formulas and the styles of an area's first row all the way down it."""
        self.name(FILL + key, area)

    def across(self, row: int, column: int, values: Sequence[str], style: Style) -> None:
        """Write a row of captions. If the style wraps, set the columns' widths first."""
        for place, value in enumerate(values, column):
            self.paragraph(row, place, value, style)

    def paragraph(self, row: int, column: int, text: str, style: Style, columns: int = 1) -> None:
        """Write text, and make its row tall enough for it. Set the columns' widths first."""
        self.put(row, column, text, style)
        if columns > 1:
            self.sheet.merge_cells(self.area(row, column, 1, columns).a1)
        if style.wrap:
            width = sum(self._widths.get(each, 8.43) for each in range(column, column + columns))
            fit = max(1, int(width / _letter_width(style)))
            lines = (textwrap.wrap(t, fit) if len(t) > fit else [t] for t in text.split("\n"))
            self.make_room(row, sum(map(len, lines)), style)

    def make_room(self, row: int, lines: int, style: Style) -> None:
        """Make the row at least this many lines tall."""
        needed = min(409, lines * style.size * LINE_HEIGHT + 3)
        if needed > ROW_HEIGHT + 1:  # a row that has a height of its own is slow to draw
            dimension = self.sheet.row_dimensions[row]
            dimension.height = max(dimension.height or 0, needed)

    def band(self, area: Area, text: str, style: Style) -> None:
        """Colour a row of cells, and write text in the first."""
        self.paint(area, style)
        self.put(area.top, area.left, text, style)
        self.make_room(area.top, 1, style)

    def paint(self, area: Area, style: Style) -> Area:
        """Style every cell of an area."""
        for row in range(area.top, area.bottom + 1):
            for column in range(area.left, area.right + 1):
                self._cell(row, column, style)
        return area

    def paint_columns(self, area: Area, style: Style) -> Area:
        """Style the area's columns from its top row down, at no cost per row."""
        for column in range(area.left, area.right + 1):
            self._apply(style, self.sheet.column_dimensions[column_letters(column)])
            for row in range(1, area.top):
                if not self.sheet.cell(row, column).has_style:
                    self._cell(row, column, theme.TEXT)
        return area

    def paint_rows(self, area: Area, style: Style) -> None:
        """Style the area's rows right across the sheet, at no cost per column."""
        for row in range(area.top, area.bottom + 1):
            self._apply(style, self.sheet.row_dimensions[row])

    def name(self, name: str, area: Area) -> Area:
        """Give an area a defined name."""
        self.edit.names[name] = area
        return area

    def picker(self, name: str, area: Area, choices: Container[object] | None = None) -> None:
        """Name cells that keep their owner's entry through a redraw, if it is among any choices."""
        self.name(name, area)
        self.pickers[name] = choices

    def header(self, title: str, note: str) -> None:
        """Write the sheet's title and the note under it."""
        self.put(1, 1, title, theme.TITLE)
        self.put(2, 1, note, theme.NOTE)
        self.make_room(1, 1, theme.TITLE)

    def keep_for_buttons(self, key: str) -> None:
        """Keep a row for the bar of buttons, which finds it even after the sheet is renamed."""
        self.sheet.row_dimensions[BUTTON_ROW].height = 30
        self.name(f"xlnn_Buttons_{key}", self.area(BUTTON_ROW, 1))

    def widths(self, first_column: int, *widths: float) -> None:
        """Set the widths of the columns from this one on."""
        for column, width in enumerate(widths, first_column):
            self._widths[column] = width
            self.sheet.column_dimensions[column_letters(column)].width = width

    def drop_down(self, area: Area, choices: Sequence[str] | Area, strict: bool = True) -> None:
        """Offer words with no comma, or cells of this sheet. Unless strict, others may be typed."""
        from openpyxl.worksheet.datavalidation import DataValidation

        source = choices.fixed if isinstance(choices, Area) else f'"{",".join(choices)}"'
        rule = DataValidation("list", formula1=source, allow_blank=True, showErrorMessage=strict)
        rule.add(area.a1)
        self.sheet.add_data_validation(rule)

    def finish(self, frozen_rows: int = BUTTON_ROW) -> None:
        """Freeze the headers and set up printing. Call it once the widths are set."""
        from openpyxl.worksheet.properties import PageSetupProperties

        self._set_texts_apart()
        sheet = self.sheet
        sheet.freeze_panes = self.area(frozen_rows + 1, 1).a1
        if frozen_rows > BUTTON_ROW:
            sheet.print_title_rows = f"{frozen_rows}:{frozen_rows}"
        width = sum(self._widths.values())
        sheet.sheet_properties.pageSetUpPr = PageSetupProperties(fitToPage=True)
        sheet.page_setup.orientation = "landscape" if width > PAPER_WIDTH else "portrait"
        sheet.page_setup.fitToWidth = max(1, math.ceil(width / (PAPER_WIDTH / SMALLEST_PRINT)))
        sheet.page_setup.fitToHeight = 0
        margins = sheet.page_margins
        margins.left = margins.right = margins.top = margins.bottom = 0.5

    def height(self, start: int, end: int) -> float:
        """Return the height in points of the rows from `start` up to `end`."""
        rows = self.sheet.row_dimensions
        return sum((row in rows and rows[row].height) or ROW_HEIGHT for row in range(start, end))

    def _set_texts_apart(self) -> None:
        """Shorten the long formulas, by putting texts of theirs unseen under all the rest."""
        places: dict[str, str] = {}
        areas = (*self.areas.values(), *filter(None, self.edit.names.values()))
        ends = (area.bottom for area in areas if area.sheet == self.title)
        rows = itertools.count(max([self.sheet.max_row, *ends]) + 2 if self._too_long else 0)
        for cell in self._too_long:
            texts = [text for text in _TEXT_OR_ARRAY.findall(cell.value) if text[0] == '"']
            for text in sorted(dict.fromkeys(texts), key=len, reverse=True):
                if len(cell.value) <= MAX_FORMULA or len(text) < 8:
                    break
                if text not in places:
                    plain = text[1:-1].replace('""', '"')
                    places[text] = self.put(next(rows), 1, plain, theme.UNSEEN).fixed
                moved = {text: places[text]}
                cell.value = _TEXT_OR_ARRAY.sub(partial(_replaced, moved), cell.value)

    def _cell(self, row: int, column: int, style: Style) -> Any:
        return self._apply(style, self.sheet.cell(row, column))

    def _apply(self, style: Style, target: Any) -> Any:
        # Setting a style part by part is slow in openpyxl, so each is set once and then copied.
        if known := self._styled.get(style):
            target._style = known.__copy__()
        else:
            _set_style(target, style)
            self._styled[style] = copy(target._style)
        return target


def _replaced(replacements: dict[str, str], found: re.Match[str]) -> str:
    return replacements.get(found[0], found[0])


def _letter_width(style: Style) -> float:
    """Return the width of an average letter, on the generous side, in the unit of columns."""
    return style.size * (0.094 if style.bold else 0.088)


def width_for(text: str, style: Style, least: float = 12, most: float = 26) -> float:
    """Return a column's width for this header. Past `most`, the header has to wrap."""
    return min(most, max(least, math.ceil(len(text) * _letter_width(style)) + 2))


def _set_style(target: Any, style: Style) -> None:
    from openpyxl.styles import Alignment, Border, Font, PatternFill, Side

    side = Side("thin", style.border) if style.border else Side()
    target.font = Font(theme.FONT, style.size, style.bold, style.italic, color=style.colour)
    target.fill = PatternFill("solid", fgColor=style.fill) if style.fill else PatternFill()
    target.border = Border(side, side, side, side)
    shrink = style.shrink and style.number != "General" and not style.wrap
    target.alignment = Alignment(
        style.align, style.vertical, wrap_text=style.wrap, shrink_to_fit=shrink, indent=style.indent
    )
    target.number_format = style.number
