"""No formula in a saved file shows a value that is out of date."""

from zipfile import ZipFile

import openpyxl
import pytest
from openpyxl.chart import LineChart
from openpyxl.chart.data_source import NumData, NumDataSource, NumRef, NumVal
from openpyxl.chart.series import Series

from tests.book.edits import at, put, read, write
from tests.book.packages import SHEET, WORKBOOK, book_of, edit_xml, faults, parts, repack
from xlnn.book.area import Area
from xlnn.book.block import Block
from xlnn.book.opening import open_book
from xlnn.book.protocol import Edit
from xlnn.book.xlsx.file_book import FileBook


@pytest.fixture
def book(tmp_path):
    """A book that Excel calculated, from each row's cells."""

    def make(*rows):
        xml = "".join(f'<row r="{r}">{cells}</row>' for r, cells in enumerate(rows, 1))
        path = book_of(tmp_path / "book.xlsx", xml)
        return edit_xml(path, WORKBOOK, 'calcId="124519" fullCalcOnLoad="1"', 'calcId="191029"')

    return make


def cell(address, value, formula="", attributes=""):
    formula = f"<f {attributes}>{formula}</f>" if formula or attributes else ""
    return f'<c r="{address}">{formula}<v>{value}</v></c>'


def cached(path):
    return list(openpyxl.load_workbook(path, data_only=True).active.values)


def shared_column():
    yield cell("A1", 1) + cell("B1", 2, "A1*2", 't="shared" ref="B1:B3" si="0"')
    for r in (2, 3):
        yield cell(f"A{r}", r) + cell(f"B{r}", 2 * r, "", 't="shared" si="0"')


def test_formulas_downstream_get_new_values_and_others_are_left_alone(book):
    formulas = {
        "B1": "A1*2",
        "C1": 'IF(B1&gt;5,"big",0)',
        "D1": "B1=6",
        "E1": "1/(A1-3)",
        "F1": "2",
    }
    path = book(cell("A1", 1) + "".join(cell(a, 99, f) for a, f in formulas.items()))
    write(path, put("A1", [[3.0]]))
    assert cached(path) == [(3, 6, "big", True, "#DIV/0!", 99)]
    assert b'fullCalcOnLoad="1"' in parts(path)[WORKBOOK]


def test_what_cannot_be_worked_out_loses_its_value_and_excel_is_told(book):
    path = book(cell("A1", 1) + cell("B1", 2, "MyMacro(A1)") + cell("C1", 3, "B1+1"))
    write(path, put("A1", [[3.0]]))
    assert cached(path) == [(3, None, None)]
    assert openpyxl.load_workbook(path).active["B1"].value == "=MyMacro(A1)"
    assert b'fullCalcOnLoad="1"' in parts(path)[WORKBOOK]


def test_a_moved_name_refreshes_its_readers(book):
    path = book(cell("A1", 1) + cell("B1", 5) + cell("C1", 99, "Loss*2"))
    write(path, Edit(names={"Loss": at("B1")}))
    assert cached(path) == [(1, 5, 10)]


def test_shared_formulas_are_refreshed_and_stay_shared(book):
    path = book(*shared_column())
    write(path, put("A3", [[10.0]]))
    assert cached(path) == [(1, 2), (2, 4), (10, 20)]
    assert parts(path)[SHEET].count(b'"shared"') == 3


def test_every_cell_of_an_array_is_refreshed(book):
    array = cell("B1", 2, "A1:A2*2", 't="array" ref="B1:B2"')
    path = book(cell("A1", 1) + array, cell("A2", 2) + cell("B2", 4))
    write(path, put("A1", [[5.0], [6.0]]))
    assert cached(path) == [(5, 10), (6, 12)]


def test_freezing_the_original_of_a_shared_formula_keeps_the_others(book):
    path = book(*shared_column())
    chain = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/calcChain"
    link = f'<Relationship Id="chain" Type="{chain}" Target="calcChain.xml"/></Relationships>'
    edit_xml(path, "xl/_rels/workbook.xml.rels", "</Relationships>", link)
    repack(path, {"xl/calcChain.xml": '<calcChain><c r="B1" i="1"/></calcChain>'})
    write(path, put("B1", [[2.0]], overwritable=[at("B1")]))
    formulas = [row[1] for row in openpyxl.load_workbook(path).active.values]
    assert formulas == [2, "=A2*2", "=A3*2"]
    assert cached(path) == [(1, 2), (2, 4), (3, 6)]
    assert not faults(path)


def test_stored_values_work_nothing_out(book):
    with open_book(book(cell("A1", "", "MyMacro()") + cell("B1", 2, "1+1"))) as opened:
        assert opened.stored(at("A1:B1")).rows() == [[None, 2]]


def test_a_cached_value_is_believed(book):
    assert read(book(cell("A1", 0, "1+1")), "A1") == [[0]]


def test_the_zero_that_xlsxwriter_stores_for_any_formula_is_not(tmp_path):
    rows = f'<row r="1">{cell("A1", 0, "1+1")}{cell("B1", 0, "A1*3")}</row>'
    assert read(book_of(tmp_path / "book.xlsx", rows), "B1") == [[6]]


def test_a_redrawn_sheet_refreshes_those_that_read_it(book):
    path = book(cell("A1", 99, "Ours!A1+1"))
    for value in (1, 2):
        edit = Edit()
        edit.draw("Ours")["A1"] = f"={value}*10"
        write(path, edit)
        assert cached(path) == [(value * 10 + 1,)]
    with open_book(path) as opened:
        assert opened.formulas(at("Ours!A1")) == {at("Ours!A1"): "=2*10"}


@pytest.mark.parametrize(
    "cells", ["Data!$A$1", "'New! rows'!$A$1", "(Other!$A$1,'New! rows'!$A$1)"]
)
def test_erasing_reaches_a_chart_s_copy_however_it_names_the_sheet(tmp_path, cells):
    book, chart = openpyxl.Workbook(), LineChart()
    copied = NumData(pt=[NumVal(0, v="987654")])
    chart.series.append(Series(val=NumDataSource(NumRef(cells, copied))))
    book.create_sheet("Other").add_chart(chart)
    for title in ("Data", "New! rows"):
        book.create_sheet(title)["A1"] = 987654
    book.save(path := tmp_path / "charted.xlsx")
    assert b"987654" in ZipFile(path).read("xl/charts/chart1.xml")

    writes = [(Area.at(title, 1, 1), Block.of([[1.0]])) for title in ("Data", "New! rows")]
    FileBook.open(path).write(Edit(writes=writes, erases=True))
    assert b"987654" not in ZipFile(path).read("xl/charts/chart1.xml")
