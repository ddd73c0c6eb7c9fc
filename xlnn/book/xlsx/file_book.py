"""Serve an .xlsx or .xlsm file as a book: open it, apply an edit to its package, and save it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from xlnn.book import saving
from xlnn.book.area import LAST_COLUMN, Area
from xlnn.book.block import Block, CellError, Value
from xlnn.book.calc.recalculation import SAVED_ROWS, refresh
from xlnn.book.calc.values import Unknown
from xlnn.book.fills import body_of, drawn_fills
from xlnn.book.guards import check_destination, check_edit
from xlnn.book.protocol import Book, Edit, FormulaText
from xlnn.book.xlsx import leftovers, markup
from xlnn.book.xlsx.cell_xml import ERRORS
from xlnn.book.xlsx.charts import refresh_charts
from xlnn.book.xlsx.formula_texts import formula_texts, repoint
from xlnn.book.xlsx.package import ROOT, Package
from xlnn.book.xlsx.sparse_cells import SparseCells, inside
from xlnn.book.xlsx.workbook import Workbook
from xlnn.errors import FileTrouble

CONTENT_TYPES = {
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml",
    ".xlsm": "application/vnd.ms-excel.sheet.macroEnabled.main+xml",
}

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # the container of .xls files, and of any with a password
_MACROS = ("vbaProject", "xlMacrosheet", "xlIntlMacrosheet")
_SAVE_AS = "Open it in Excel or LibreOffice and save it as .xlsx (File > Save As)."
_CELLS_IN_A_BAND, _MAX_BANDS = 2**17, 48

# Changes the package after an edit and before the save, as adding macros does.
Finish = Callable[["FileBook"], None]


class FileBook(Workbook, Book):
    """A file is held in memory as it was when opened, with no handle kept on it."""

    def __init__(self, data: bytes, label: str) -> None:
        super().__init__(_open_package(data, label))
        self._destination: saving.Destination | None = None
        self._in_place = False

    @classmethod
    def open(
        cls, path: Path, out: Path | None = None, force: bool = False, *, reading: bool = False
    ) -> "FileBook":
        """Load a file, and check now that it can be saved in place or as `out`."""
        data = saving.read_file(path)
        book = cls(data, str(path))
        if out:
            _check_suffix(out, book)
            same = out.exists() and out.samefile(path)
            book._destination = saving.Destination(out, force, data if same else None, copy_of=path)
        elif not reading:
            _check_modifiable(book)
            book._destination, book._in_place = saving.Destination(path, True, data), True
        return book

    @classmethod
    def create(cls, path: Path, force: bool = False) -> "FileBook":
        """Start a workbook with no sheets, and check now that it can be saved at this path."""
        from xlnn.book.xlsx.sheet_import import blank_workbook

        _check_suffix(path)
        with saving.refusing(path):
            book = cls(blank_workbook(), str(path))
        book._destination = saving.Destination(path, force)
        return book

    def visible_sheets(self) -> list[str]:
        """List the titles of the sheets that are not hidden."""
        return [name for name, tab in self.tabs.items() if tab.get("state", "visible") == "visible"]

    def is_structure_protected(self) -> bool:
        """Tell whether the owner has turned on Protect Workbook."""
        return self._flag("workbookProtection", "lockStructure")

    def hidden_rows(self, sheet: str) -> list[int]:
        return self.sheet(sheet).hidden_rows if self.has_cells(sheet) else []

    def has_objects(self, sheet: str, charts: int) -> bool:
        return not self.has_cells(sheet) or self.sheet(sheet).has_objects(charts)

    def openpyxl_sheet(self, sheet: str) -> Any:
        from xlnn.book.xlsx.sheet_export import openpyxl_sheet

        return openpyxl_sheet(self, sheet)

    def formula_texts(self) -> list[FormulaText]:
        return list(formula_texts(self))

    def check(self, areas: Sequence[Area], overwritable: Sequence[Area] = ()) -> None:
        tables = self.tables()
        for area in areas:
            sheet = self.sheet(area.sheet)
            formulas = sheet.formulas.over(area)
            check_destination(area, sheet.protected, sheet.merged, formulas, overwritable, tables)

    def write(self, edit: Edit, finish: Finish | None = None) -> None:
        """Make the edit, let `finish` change the package further, and save once.

        If the save is refused the file is as it was, but this book has the edit: open it again.
        """
        if self._destination is None:
            raise FileTrouble("The workbook was opened for reading.", "Give an OUT.", self.label)
        path = self._destination.path
        self.apply(edit)
        if not self._in_place:  # Excel will not open a file whose type and suffix disagree
            self.package.set_content_type(self.part, CONTENT_TYPES[path.suffix.lower()])
        if finish:
            finish(self)
        if edit.seals:
            self.seal()
        self._destination.save(*self.package.pieces())

    def apply(self, edit: Edit) -> None:
        """Make an edit in the package and bring cached values up to date, without saving."""
        check_edit(self, edit, self.is_structure_protected())
        if edit.moves:
            repoint(self, edit.moves)
        if edit.drawn and edit.drawings:
            from xlnn.book.xlsx import buttons, scroll_bars
            from xlnn.book.xlsx.sheet_import import copy_sheets

            bars = buttons.new_bar_places(edit, self.sheets())
            _drop_calculation_chain(self)
            scroll_bars.remove_scroll_bars(self, [sheet.title for sheet in edit.drawings])
            copy_sheets(edit.drawn, self, drawn_fills(edit))
            for bar in edit.scroll_bars:
                scroll_bars.add_scroll_bar(self, bar, edit.names[bar.name] or bar.cells)
            for place in bars:
                buttons.add_to_bar(self, place, buttons.longest_bar(self))
        texts = {name: area and area.reference for name, area in edit.names.items()}
        renamed = self.define(texts) if texts else []
        changed = [Area.whole_sheet(sheet.title) for sheet in edit.drawings]
        writes = [(area, block) for area, block in edit.writes if block.numbers.size]
        for title in dict.fromkeys(area.sheet for area, _ in writes):
            changed += _write(self, title, [each for each in writes if each[0].sheet == title])
        if changed or renamed or edit.recalculated:
            _recalculate(self, changed + edit.recalculated, renamed)
        if edit.erases:
            leftovers.erase_chart_caches(self, {area.sheet for area in changed})
            leftovers.erase_unused_texts(self)
        if edit.marks is not None:
            from xlnn.book.xlsx.marks import replace_marks

            replace_marks(self, edit.marks)
        refresh_charts(self, edit)
        if edit.active:
            _activate(self, edit.active)
        for area in edit.repeated:  # last, so that nothing reads them all back
            self.sheet(area.sheet).repeat_row(area)
            self.forget(area.sheet)


def _write(book: Workbook, title: str, writes: list[tuple[Area, Block]]) -> list[Area]:
    """Write blocks to one sheet, and return the areas in which something changed."""
    sheet = book.sheet(title)
    overwritten = [cells for area, _ in writes for cells in sheet.formulas.over(area)]
    if overwritten:
        sheet.drop_formulas(overwritten)
        _drop_calculation_chain(book)
    changed: set[Area] = set()
    for band in _in_bands(writes):
        keys = sheet.put(SparseCells.of_writes(band))
        changed.update(a for a, _ in writes if a not in changed and len(inside(keys, a)))
    return [area for area, _ in writes if area in changed] + overwritten


def _in_bands(writes: list[tuple[Area, Block]]) -> Iterator[list[tuple[Area, Block]]]:
    """Cut large writes into bands of rows, since sorting cells takes 50 bytes for each."""
    count = min(sum(block.numbers.size for _, block in writes) // _CELLS_IN_A_BAND, _MAX_BANDS)
    if count < 2:
        yield writes
        return
    top, bottom = min(a.top for a, _ in writes), max(a.bottom for a, _ in writes)
    height = (bottom - top) // count + 1
    for first in range(top, bottom + 1, height):
        rows = Area(writes[0][0].sheet, first, 1, first + height - 1, LAST_COLUMN)
        if band := [
            (both, block.part(*both.offset_in(area), *both.shape))
            for area, block in writes
            if (both := area.overlap(rows))
        ]:
            yield band


def _recalculate(book: Workbook, changed: list[Area], renamed: list[str]) -> None:
    by_sheet: dict[str, dict[Area, Value]] = defaultdict(dict)
    for cell, value in refresh(changed, renamed, book.all_formulas(), book).items():
        unwritable = isinstance(value, CellError) and value.code not in ERRORS
        by_sheet[cell.sheet][cell] = None if isinstance(value, Unknown) or unwritable else value
    if by_sheet:  # our results are for viewers; Excel has the last word
        book.section("calcPr").set("fullCalcOnLoad", "1")
    for title, results in by_sheet.items():
        for body in map(body_of, book.sheet(title).formulas.fills):
            if body.part(0, 0) in results and body.rows > SAVED_ROWS:
                book.sheet(title).drop_results(body._replace(top=body.top + SAVED_ROWS))
        book.sheet(title).put_results(results)


def _drop_calculation_chain(book: Workbook) -> None:
    """Excel builds it again, and asks for a repair if it lists a cell with no formula."""
    book.package.unlink(book.part, book.package.links(book.part, "calcChain"))


def _activate(book: Workbook, title: str) -> None:
    book.tabs[title].attrib.pop("state", "")  # its owner may have hidden it
    view = markup.child(book.section("bookViews"), "workbookView", ["workbookView"])
    view.attrib.update({"activeTab": str(book.sheets().index(title)), "firstSheet": "0"})
    # Sheets that stayed selected would be grouped, and typing on one would change them all.
    for sheet in map(book.sheet, book.worksheets()):
        for view in sheet.root.iterfind("{*}sheetViews/{*}sheetView"):
            if markup.is_on(view.get("tabSelected")) != (sheet.title == title):
                view.set("tabSelected", "1" if sheet.title == title else "0")
                sheet.save()


def _open_package(data: bytes, label: str) -> Package:
    """Go by the content, since files are often misnamed."""
    if data.startswith(_OLD_OFFICE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            fix = "Save a copy without it (File > Info > Protect Workbook > Encrypt with Password)."
            raise FileTrouble("The workbook is encrypted with a password.", fix, label)
        raise FileTrouble("This is an old .xls file, which xlnn cannot change.", _SAVE_AS, label)
    if not data.startswith(b"PK"):
        what = "is not an .xlsx or .xlsm workbook" if data else "is empty"
        raise FileTrouble(f"The file {what}.", _SAVE_AS, label)
    package = Package(data, label)
    if "mimetype" in package:
        raise FileTrouble("This is an .ods file, which xlnn cannot change.", _SAVE_AS, label)
    if (package.linked(ROOT, "officeDocument") or "").endswith(".bin"):
        raise FileTrouble("This is an .xlsb file, which xlnn cannot change.", _SAVE_AS, label)
    return package


def _check_modifiable(book: Workbook) -> None:
    for sharing in book.root.iterfind("{*}fileSharing"):
        if sharing.get("reservationPassword") or sharing.get("hashValue"):
            fix = "Remove it (File > Save As > Tools > General Options), or save a copy with -o."
            raise FileTrouble("The workbook has a password to modify it.", fix, book.label)


def _check_suffix(out: Path, book: Workbook | None = None) -> None:
    suffix = out.suffix.lower()
    if suffix not in CONTENT_TYPES:
        fix = "End its name in .xlsx, or in .xlsm for one with macros."
        raise FileTrouble(f"A workbook cannot be saved as {out.name}.", fix, str(out))
    links = book.package.links(book.part) if book else []
    if suffix == ".xlsx" and any(link.kind in _MACROS for link in links):
        fix = f"Save it as {out.with_suffix('.xlsm').name}."
        raise FileTrouble("The workbook has macros, which an .xlsx file would lose.", fix, str(out))
