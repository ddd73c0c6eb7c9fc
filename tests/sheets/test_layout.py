"""A layout places blocks down a page, and the manual's example of a sheet works."""

import re
import sys
import textwrap
from pathlib import Path
from types import ModuleType

import xlnn
from tests.books import XOR, read, typed
from xlnn.book.block import Block
from xlnn.book.protocol import Edit
from xlnn.languages import words_of
from xlnn.sheets import captions, publish, theme
from xlnn.sheets.blocks import BlockRow, Heading, Prose, column, numbered, single
from xlnn.sheets.layout import Layout
from xlnn.sheets.page import Page
from xlnn.sheets.tables import Columns, LongTable, ShortTable


def blank_layout(*widths):
    return Layout(Page(Edit(), "Sheet", captions.Captions("en", "step")), *widths)


def test_a_formula_may_refer_to_a_block_further_down():
    layout = blank_layout(10, 10, 10)
    layout.add(
        BlockRow(["sum"], single("total", "", lambda: f"SUM({layout['terms'].a1})")),
        Heading("Terms"),
        BlockRow(numbered("h", 2), column("terms", "Title", 2, lambda h: f"{h}^2", theme.FIGURE)),
    )
    layout.finish()
    assert [row[:2] for row in layout.page.sheet.iter_rows(min_row=4, values_only=True)] == [
        ("sum", "=SUM(B8:B9)"),
        (None, None),
        ("Terms", None),
        (None, "Title"),
        ("h = 0", "=0^2"),
        ("h = 1", "=1^2"),
    ]


def test_grids_that_do_not_fit_go_underneath():
    layout = blank_layout(10, 10, 10)
    layout.add(BlockRow([""], *(single(key, "", lambda: "1") for key in "abc")))
    assert [layout.at(key) for key in "abc"] == ["B4", "C4", "B6"]


def test_a_table_is_named_and_filled_and_its_labels_stay_text():
    layout, values = blank_layout(10, 10), Block.of([[1], [2]])
    layout.add(Prose("Words"), ShortTable("Scores", ["", "x"], [theme.FIGURE], values, ["=a", "b"]))
    edit = layout.page.edit
    assert edit.names["Scores"].a1 == "B6:B7"
    assert edit.writes == [(edit.names["Scores"], values)]
    assert layout.page.sheet["A6"].data_type == "s"


def test_a_long_table_styled_by_column_makes_no_cell_for_its_rows():
    layout = blank_layout()
    groups = [Columns("In", ["a", "b"], theme.TYPED, "Band"), Columns("Out", ["c"], theme.COUNT)]
    layout.add(LongTable(groups, 100_000, by_column=True))
    assert (layout["In"].a1, layout["Out"].a1) == ("A6:B100005", "C6:C100005")
    assert layout.page.sheet.max_row == 5


def test_the_manuals_example_of_a_new_sheet_works(monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/internals/sheets.md").read_text(encoding="utf-8")
    module = ModuleType("xlnn.sheets.scores")
    vars(module).update(
        Block=Block, Heading=Heading, Layout=Layout, ShortTable=ShortTable, theme=theme
    )
    exec(textwrap.dedent(re.search(r"```python\n(.*?)```", manual, re.S)[1]), vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setattr(publish, "SHEETS", (*publish.SHEETS, "scores"))
    for caption in ("tab", "title", "note", "score", "scores"):
        monkeypatch.setitem(words_of("en", "scores"), caption, "Scores")
    book = typed(**XOR)
    xlnn.step(book)
    assert "Scores" in book.sheetnames
    assert read(book, "xlnn_Scores").tolist() == read(book, "Predictions").tolist()
