"""Workbooks as a user would type them, made and read with openpyxl alone."""

from contextlib import closing

import numpy as np
import openpyxl
from openpyxl.utils import absolute_coordinate, get_column_letter, quote_sheetname, range_boundaries
from openpyxl.workbook.defined_name import DefinedName

XOR = {
    "Inputs": [[0, 0], [0, 1], [1, 0], [1, 1]],
    "Targets": [[0], [1], [1], [0]],
    "Weights_1": [[0.5, -0.4, 0.1], [-0.3, 0.8, -0.2]],
    "Weights_2": [[0.7, -0.6, 0.05]],
}


def typed(**blocks):
    """A workbook with each block under its name, side by side from row 2 of the sheet Net."""
    book = openpyxl.Workbook()
    book.active.title = "Net"
    column = 1
    for name, rows in blocks.items():
        rows = rows.tolist() if isinstance(rows, np.ndarray) else rows
        rows = rows if isinstance(rows, list) else [[rows]]
        put(book, name, rows, 2, column)
        column += len(rows[0]) + 1
    return book


def put(book, name, rows, top, left, sheet="Net"):
    for r, row in enumerate(rows):
        for c, value in enumerate(row):
            book[sheet].cell(top + r, left + c).value = value
    first, last = get_column_letter(left), get_column_letter(left + len(rows[0]) - 1)
    point(book, name, f"{first}{top}:{last}{top + len(rows) - 1}", sheet)


def point(book, name, cells, sheet="Net"):
    reference = f"{quote_sheetname(sheet)}!{absolute_coordinate(cells)}"
    book.defined_names[name] = DefinedName(name, attr_text=reference)


def blank(rows, columns):
    return [[None] * columns for _ in range(rows)]


def saved(book, folder, name="book.xlsx"):
    book.save(folder / name)
    return folder / name


def opened(book):
    return book if isinstance(book, openpyxl.Workbook) else openpyxl.load_workbook(book)


def _place(book, name):
    ((sheet, address),) = book.defined_names[name].destinations
    return book[sheet.replace("''", "'")], address.replace("$", "")


def cells(book, name):
    sheet, address = _place(opened(book), name)
    return found if isinstance(found := sheet[address], tuple) else ((found,),)


def value_rows(book, name, data_only=False):
    """The name's rows of values. Of a file only their sheet is read: Run alone takes seconds."""
    if isinstance(book, openpyxl.Workbook):
        return [[cell.value for cell in row] for row in cells(book, name)]
    with closing(openpyxl.load_workbook(book, read_only=True, data_only=data_only)) as lazy:
        sheet, address = _place(lazy, name)
        left, top, right, bottom = range_boundaries(address)
        rows = list(map(list, sheet.iter_rows(top, bottom, left, right, values_only=True)))
    return rows + blank(bottom - top + 1 - len(rows), right - left + 1)


def read(book, name):
    """The name's values as a 2-D array, with NaN for an empty cell."""
    return np.array(value_rows(book, name), dtype=float)


def retype(book, name, value, row=0, column=0):
    cells(book, name)[row][column].value = value
