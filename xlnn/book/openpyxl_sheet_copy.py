"""Copy a drawn sheet into an openpyxl workbook."""

from copy import copy, deepcopy
from typing import Any

from openpyxl.cell import MergedCell
from openpyxl.worksheet.cell_range import MultiCellRange

from xlnn.book.openpyxl_styles import copy_style

_COPIED = (
    *("_charts", "auto_filter", "conditional_formatting", "data_validations", "protection"),
    *("sheet_format", "sheet_properties", "views"),
    *("_print_area", "_print_cols", "_print_rows", "col_breaks", "row_breaks", "HeaderFooter"),
    *("page_margins", "print_options"),
)


def copy_sheet(drawing: Any, sheet: Any) -> None:
    """Replace a sheet's contents with a drawing's, in place, as its owner may be holding it."""
    code_name, selected = sheet.sheet_properties.codeName, sheet.sheet_view.tabSelected
    for part in _COPIED:
        setattr(sheet, part, deepcopy(getattr(drawing, part)))
    sheet.sheet_properties.codeName, sheet.sheet_view.tabSelected = code_name, selected
    sheet.page_setup = copy(drawing.page_setup)
    sheet.page_setup._parent = sheet
    if drawing.sheet_state != "visible":
        sheet.sheet_state = drawing.sheet_state
    styles: dict[tuple[int, ...], Any] = {}
    for kind in ("row_dimensions", "column_dimensions"):
        dimensions = getattr(sheet, kind)
        dimensions.clear()
        for key, source in getattr(drawing, kind).items():
            dimensions[key] = target = copy(source)
            target.parent = sheet
            copy_style(source, target, styles)
    sheet._cells.clear()
    sheet.merged_cells = MultiCellRange()
    for merged in drawing.merged_cells.ranges:
        sheet.merge_cells(merged.coord)
    for (row, column), source in drawing._cells.items():
        cell = sheet.cell(row, column)
        copy_style(source, cell, styles)
        if not isinstance(source, MergedCell):
            cell._value, cell.data_type = source._value, source.data_type
            cell._hyperlink = copy(source.hyperlink)
