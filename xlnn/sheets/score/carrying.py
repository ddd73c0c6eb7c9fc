"""The owner's rows go from the old Score sheet to its new drawing here, with their formats."""

from copy import copy
from typing import Any

from xlnn.book.area import Area, column_letters, column_number
from xlnn.book.fills import repeat_down
from xlnn.book.openpyxl_styles import column_dimensions, copy_style
from xlnn.sheets.page import Page
from xlnn.sheets.score.pasted import READY_ROWS, Pasted


def carry_over(pasted: Pasted, old: Any, page: Page, head: Area, right: int) -> None:
    """Fill down as far as before, and copy the yellow columns. `old` is their openpyxl sheet."""
    last, sheet = head.top + max(READY_ROWS - 1, *pasted.live, 0) + 1, page.sheet
    repeat_down(sheet, Area(page.title, head.top + READY_ROWS, head.left, last, right))
    was = pasted.under(pasted.head)
    formulas = pasted.book.formulas(was)
    if not (pasted.filled or formulas):
        return
    values = pasted.cells.part(0, 0, pasted.rows, was.columns)
    # On a sheet that has been rearranged, a formula's references would no longer be right.
    if (was.top, was.left) == (head.top + 1, head.left):
        for cell, text in formulas.items():
            sheet.cell(cell.top, cell.left).value = text
        if old is not None:
            _copy_formats(old, sheet, pasted.head)
    else:
        formulas = {}
    for column in range(was.columns):  # around the formulas, which a write would replace
        ends = sorted(cell.top - was.top for cell in formulas if cell.left == was.left + column)
        for start, end in zip([-1, *ends], [*ends, pasted.rows], strict=True):
            if (rows := min(end, pasted.rows) - start - 1) > 0:
                block = values.part(start + 1, column, rows, 1)
                page.edit.writes.append((head.part(start + 2, column, rows), block))


def _copy_formats(old: Any, new: Any, head: Area) -> None:
    styles: dict[tuple[int, ...], Any] = {}
    for (row, column), cell in old._cells.items():
        if row >= head.top and column <= head.right and cell.has_style:
            copy_style(cell, new.cell(row, column), styles)
    for column, run in column_dimensions(old):
        if column <= head.right:
            carried = new.column_dimensions[column_letters(column)]
            carried.width, carried.hidden = run.width, run.hidden


def _look(cell: Any) -> tuple[int, ...]:
    """Leave out the number format, which programs give a formula by what it comes to."""
    style = cell._style
    return (style.fontId, style.fillId, style.borderId, style.alignmentId) if style else ()


def without_rows(sheet: Any, head: Area) -> Any:
    """Return an openpyxl sheet's view without the formats that pasting and filling down bring."""

    def is_kept(row: int, column: int, cell: Any) -> bool:
        if row < head.top or cell.hyperlink:
            return True
        if column <= head.right:
            return False
        first = sheet._cells.get((head.top + 1, column))
        return row <= head.top + 1 or first is None or _look(cell) != _look(first)

    view = copy(sheet)
    view._cells = {at: cell for at, cell in sheet._cells.items() if is_kept(at[0], at[1], cell)}
    view.row_dimensions = {
        row: own for row, own in sheet.row_dimensions.items() if row < head.top or own.hidden
    }
    view.column_dimensions = {
        letters: run
        for letters, run in sheet.column_dimensions.items()
        if column_number(letters) > head.right
    }
    return view
