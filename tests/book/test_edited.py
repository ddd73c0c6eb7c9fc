"""An EditedBook reads as the book does once the edit is really written."""

import openpyxl

from xlnn.book.area import Area
from xlnn.book.block import Block
from xlnn.book.edited import EditedBook
from xlnn.book.opening import open_book
from xlnn.book.protocol import Edit


def at(text):
    return Area.parse(text, "Sheet")


def contents(book):
    extents = [book.extent(sheet) for sheet in book.sheets()]
    cells = [(area, book.read(area).rows(), book.formulas(area)) for area in extents]
    return cells, sorted(book.defined_names())


def test_it_reads_as_the_written_book_does():
    workbook = openpyxl.Workbook()
    for row in [["a", 1, "=1+1"], ["b", 2, True]]:
        workbook.active.append(row)
    workbook.create_sheet("Redrawn")["D9"] = "old"
    edit = Edit(names={"MOVED": at("B2"), "gone": None}, overwritable=[at("C1")])
    edit.draw("Redrawn")["A2"] = "new"
    edit.draw("Added")["B1"] = 4
    edit.writes += [
        (at("A1:C1"), Block.of([[5, "five", None]])),
        (at("B1:B3"), Block.of([[6], [None], ["six"]])),
        (at("Added!C3"), Block.of([[7]])),
    ]
    with open_book(workbook) as book:
        book.write(Edit(names=dict.fromkeys(["Moved", "Gone", "Kept"], at("A1"))))
        before, foreseen = contents(book), contents(EditedBook(book, edit))
        assert contents(book) == before != foreseen
        book.write(edit)
        assert contents(book) == foreseen


def test_later_additions_to_the_edit_do_not_show():
    edit = Edit()
    edit.draw("Sheet")["A1"] = 1
    book = EditedBook(edit=edit)
    edit.draw("Later")
    edit.writes.append((at("A1"), Block.of([[2]])))
    assert (book.sheets(), book.read(at("A1")).rows()) == (["Sheet"], [[1]])


def test_a_view_over_a_view_leaves_the_first_edit_as_it_is():
    edit = Edit(writes=[(at("A1:B1"), Block.of([[1, 2]]))])
    edit.draw("Sheet")
    first = EditedBook(edit=edit)
    second = EditedBook(first, Edit(writes=[(at("B1"), Block.of([["two"]]))]))
    assert second.read(at("A1:B1")).rows() == [[1, "two"]]
    assert first.read(at("A1:B1")).rows() == [[1, 2]]
