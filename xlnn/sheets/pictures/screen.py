"""The screen has large panels in a row, small pictures under them, and the workings out of sight.

A pixel is a square cell whose number is hidden and shown as a colour.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from openpyxl.formatting.rule import ColorScaleRule, Rule
from openpyxl.styles import Font
from openpyxl.styles.differential import DifferentialStyle

from xlnn.book.area import Area
from xlnn.equations.terms import Term
from xlnn.sheets import theme
from xlnn.sheets.layout import Layout
from xlnn.sheets.page import FIRST_ROW, Page
from xlnn.sheets.pictures.spec import PictureSpec

# In the screen's own pixels.
WIDTH, MARGIN, PANEL, SMALL = 1280, 64, 330, 104
PER_WIDTH, POINTS = 7, 0.75  # in the unit of column widths; points in one

CONTROL_ROW, TITLE_ROW = FIRST_ROW, FIRST_ROW + 1
WORKINGS_ROW = 80  # under the narrow rows
LONG_TABLES_ROW = 600  # under all the other tables, since a fill needs rows of its own

LOW, MIDDLE, HIGH = "F2A45C", "FFFFFF", "5B9BD5"
PIXEL = theme.UNSEEN
RULED_PIXEL = PIXEL._replace(border=theme.PALE)  # so that a picture of zeros can be seen
PANEL_TITLE = theme.LABEL._replace(size=11, vertical="bottom")
TICK = theme.CAPTION._replace(number="0.0#", shrink=True)
LEGEND = theme.LEGEND._replace(size=9)

Formula = Callable[[int, int], object]  # of a row and a column: a formula, a number or None


class Thumbnail(NamedTuple):
    """A thumbnail has a caption, a shape, and a formula for each pixel."""

    caption: str
    shape: tuple[int, int]
    formula: Formula
    centred: bool = False  # whether white is 0, and not half way between its ends


class Screen(Layout):
    """A screen hands out its panels from left to right, and keeps the tables behind them."""

    def __init__(self, page: Page, spec: PictureSpec, rows: int, unit: int) -> None:
        """A large picture has this many `rows`, and a small one's pixels are `unit` wide."""
        super().__init__(page)
        self.spec, self.rows, self.unit = spec, rows, unit
        self._edges = [0]  # of the columns so far, from the left of the screen
        self._tables, self._long_row = 0, LONG_TABLES_ROW  # the next free column, and row
        self._small_left = self._small_top = 0
        self._heights(TITLE_ROW + 1, rows, PANEL // rows)
        self._heights(TITLE_ROW, 1, 26)
        self._heights(TITLE_ROW + rows + 2, 1, 50)

    def square(self, columns: int) -> Area:
        """Return the cells of a large picture, with a margin on their left."""
        self._columns(1, MARGIN)
        return self._columns(columns, PANEL // self.rows)

    def frames(self, shares: Sequence[int]) -> list[Area]:
        """Divide the rest of the width among charts. Call it after the last `square`."""
        self._columns(1, 20 if self.right else MARGIN)
        rest = self._columns((WIDTH - self._edges[-1]) // self.unit, self.unit)
        self._tables, self._small_left = rest.right + 2, rest.left
        self._small_top = rest.bottom + 3
        ends = [rest.columns * sum(shares[:n]) // sum(shares) for n in range(len(shares) + 1)]
        return [rest.part(0, start, rest.rows, end - start - 1) for start, end in pairwise(ends)]

    @property
    def right(self) -> int:
        """Return the screen's last column."""
        return len(self._edges) - 1

    def describe(self, panel: Area, title: str, legend: str) -> Area:
        """Write a title over a panel and a legend under it, and return the legend's cells."""
        self.page.put(TITLE_ROW, panel.left, title, PANEL_TITLE)
        self.merged(under := panel.part(panel.rows + 1, 0, 1, panel.columns), LEGEND, text=legend)
        return under

    def spans(self, row: int, *widths: int) -> list[Area]:
        """Divide a row after its first cell into about these widths. A 0 takes what is left."""
        spare = self._edges[-1] - self._edges[1] - sum(widths)
        ends = accumulate((width or spare for width in widths), initial=self._edges[1])
        columns = [bisect_left(self._edges, end) for end in ends]
        return [self.page.area(row, a + 1, 1, b - a) for a, b in pairwise(columns)]

    def warn_if(self, area: Area, condition: str) -> None:
        """Show some text as a warning while a condition holds."""
        look = DifferentialStyle(Font(color=theme.RED, bold=True))
        self.colour(area, Rule("expression", dxf=look, formula=[condition]))

    def ticks(self, panel: Area, names: Sequence[str], ends: Callable[[int, int], object]) -> None:
        """Name a picture's x (0) and y (1) axes, and number their low (0) and high (1) ends."""
        span, rows, columns = panel.columns // 4, panel.rows, panel.columns
        for end, side in enumerate(("left", "right")):
            under = panel.part(rows, end * (columns - span), 1, span)
            self.merged(under, TICK._replace(align=side), ends(0, end))
            beside = panel.part((1 - end) * (rows - 2), -1, 2, 1)
            style = TICK._replace(align="right", vertical=("bottom", "top")[end])
            self.merged(beside, style, ends(1, end))
        name = theme.CAPTION._replace(bold=True, wrap=True)
        self.merged(panel.part(rows, span, 1, columns - 2 * span), name, text=names[0])
        self.merged(panel.part(2, -1, rows - 4, 1), name, text=names[1])

    def merged(self, area: Area, style: theme.Style, formula: object = "", text: str = "") -> None:
        """Write a formula or a text across several cells."""
        self.page.sheet.merge_cells(area.a1)
        if formula:
            self.page.formula(area.top, area.left, f"={formula}", style)
        else:
            self.page.put(area.top, area.left, text, style)

    def fill(self, area: Area, formula: Formula, style: theme.Style = PIXEL) -> None:
        """Write a formula or a number in each cell."""
        for row in range(area.rows):
            for column in range(area.columns):
                content, place = formula(row, column), (area.top + row, area.left + column)
                if isinstance(content, int | float):
                    self.page.put(*place, content, style)
                elif content is not None:
                    self.page.formula(*place, f"={content}", style)

    def colour(self, area: Area, rule: Rule) -> None:
        """Give pixels their colours."""
        self.page.sheet.conditional_formatting.add(area.a1, rule)

    def thumbnails(self, title: str, pictures: Sequence[Thumbnail]) -> None:
        """Draw small pictures in a line under the charts, as many as fit."""
        top, left = self._small_top, self._small_left
        self.page.put(top, left, title, PANEL_TITLE)
        for picture in pictures:
            rows, columns = picture.shape
            span = max(columns, 56 // self.unit)
            if left + span - 1 > self.right:
                break
            self.page.put(top + 1, left, picture.caption, theme.CAPTION._replace(align="left"))
            self._heights(top + 2, rows, self.unit)
            area = self.page.area(top + 2, left, rows, columns)
            self.fill(area, picture.formula, RULED_PIXEL if picture.centred else PIXEL)
            middle = ("num", 0) if picture.centred else ("percent", 50)
            self.colour(area, scale(("min", None), middle, ("max", None)))
            self._small_top, left = max(self._small_top, area.bottom + 1), left + span + 1

    def table(
        self, key: str, title: str, heads: Sequence[str], rows: int, formula: Formula | None
    ) -> Area:
        """Add a table to the workings. Its formulas may refer to it, and to those before it."""
        area = self.areas[key] = self._headed(WORKINGS_ROW, self._tables, title, heads, rows)
        self._tables = area.right + 2
        if formula:
            self.fill(area, formula, theme.FIGURE)
        return area

    def long_table(
        self,
        key: str,
        title: str,
        heads: Sequence[str],
        rows: int,
        formula: Callable[[int], object],
    ) -> None:
        """Add a table that counts its lines from 1, and then has each column's formula filled down.

        Commands work such a table out many times faster than one of separate formulas.
        """
        area = self._headed(
            self._long_row, self.right + 2, title, [self.words("line"), *heads], rows
        )
        self.areas[key], self._long_row = area._replace(left=area.left + 1), area.bottom + 2
        line = f"N({area.part(-1, 0).a1})+1"
        first = area.part(0, 0, 1, area.columns)
        self.fill(first, lambda _, column: formula(column - 1) if column else line, theme.FIGURE)
        if rows > 1:
            self.page.fill_down(f"Pictures{key}", area)

    def line_number(self, key: str) -> str:
        """Return the cell of a long table's first line that counts it."""
        return self.at(key, 0, -1)

    def fixed(self, key: str, row: int = 0, column: int = 0, columns: int = 1) -> Term:
        """Return a term for cells of a table's row, which stays as it is when filled down."""
        if columns == 1:
            return Term(self[key].part(row, column).fixed)
        cells = self[key].part(0, column, self[key].rows, columns)
        return Term(f"INDEX({cells.fixed},{row + 1},0)", lies="across")

    def cell(self, key: str, row: int = 0, column: int = 0) -> Term:
        """Return a term for one cell of a table."""
        return Term(self.at(key, row, column))

    def cells(self, key: str, row: int, column: int, columns: int) -> Term:
        """Return a term for part of a table's row."""
        return Term.of(self[key].part(row, column, 1, columns))

    def plot(self, key: str, first: int, rows: int) -> str:
        """Return a key for some rows of a table, for a series to plot."""
        self.areas[part := f"{key}:{first}"] = self[key].part(first, 0, rows, self[key].columns)
        return part

    def close(self) -> None:
        """Print the screen alone, on one page."""
        self.finish(frozen_rows=0)
        sheet = self.page.sheet
        sheet.freeze_panes = None
        sheet.print_area = self.page.area(1, 1, self._small_top, self.right).a1
        sheet.page_setup.orientation = "landscape"
        sheet.page_setup.fitToWidth = sheet.page_setup.fitToHeight = 1

    def _headed(self, top: int, left: int, title: str, heads: Sequence[str], rows: int) -> Area:
        self.page.widths(left, *[13] * (len(heads) + 1))
        self.page.put(top, left, title, theme.LABEL)
        self.page.across(top + 1, left, heads, theme.COLUMN_HEAD)
        return self.page.area(top + 2, left, rows, len(heads))

    def _columns(self, count: int, width: int) -> Area:
        area = self.page.area(TITLE_ROW + 1, self.right + 1, self.rows, count)
        self.page.widths(area.left, *[width / PER_WIDTH] * count)
        self._edges += [self._edges[-1] + width * (n + 1) for n in range(count)]
        return area

    def _heights(self, top: int, count: int, height: int) -> None:
        for row in range(top, top + count):
            self.page.sheet.row_dimensions[row].height = height * POINTS


def scale(*stops: tuple[str, float | None], colours: Sequence[str] = (LOW, MIDDLE, HIGH)) -> Rule:
    """Return a colour scale through three stops, each a kind such as "num" and its value."""
    parts = (part for stop, colour in zip(stops, colours, strict=True) for part in (*stop, colour))
    rule: Rule = ColorScaleRule(*parts)  # type: ignore[no-untyped-call]
    return rule
