"""Serve an `xlwings.Book` as a book. Calls to Excel are slow, so it reads and writes in bulk."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

from xlnn.book.area import Area
from xlnn.book.block import Block
from xlnn.book.excel import changes
from xlnn.book.excel.direct_reader import DirectReader
from xlnn.book.excel.platforms import excel_of
from xlnn.book.excel.repointing import repointed_cells, repointed_names, repointed_series
from xlnn.book.excel.saved_copy import SavedCopy
from xlnn.book.excel.sheet_copy import copy_sheets, is_visible
from xlnn.book.fills import draw_bodies
from xlnn.book.guards import check_edit
from xlnn.book.protocol import Book, DefinedName, Edit, ExcelTable, FormulaText
from xlnn.book.xlsx.buttons import new_bar_places
from xlnn.errors import BadInput, FileTrouble

# Excel gives a name such as =Data!B2 from wherever the user's cursor is.
_RELATIVE = re.compile(r"[!:]([A-Z]|\$[A-Z]+\d)")
_WHILE_WRITING = dict.fromkeys(("screen_updating", "enable_events", "display_alerts"), False)
_WAIT = "Nothing was written. Try again, and leave the workbook as it is until xlnn has finished."


class LiveBook(Book):
    """An open workbook can be typed in while we train, so `write` checks what was read."""

    def __init__(self, book: Any) -> None:
        self.label, self._app = book.name, book.app
        # By name, here and for sheets: a Mac may hold one by its place, which the owner can change.
        self._book = self._app.books[self.label]
        self._excel = excel_of(self._app)
        self._seen: set[Area] = set()
        self._calculate_if_manual()

    def sheets(self) -> list[str]:
        return self._reader.sheets()

    def defined_names(self) -> list[DefinedName]:
        return self._reader.defined_names()

    def tables(self) -> list[ExcelTable]:
        return self._reader.tables()

    def extent(self, sheet: str) -> Area:
        return self._reader.extent(sheet)

    def read(self, area: Area) -> Block:
        block = self._reader.read(area)
        self._seen.add(area)
        return block

    stored = read  # Excel has always worked its formulas out

    def formulas(self, area: Area) -> dict[Area, str]:
        return self._reader.formulas(area)

    def is_filled_down(self, fill: Area) -> bool:
        return isinstance(self._reader, SavedCopy) and self._reader.is_filled_down(fill)

    def hidden_rows(self, sheet: str) -> list[int]:
        return self._reader.hidden_rows(sheet)

    def has_objects(self, sheet: str, charts: int) -> bool:
        return self._reader.has_objects(sheet, charts)

    def openpyxl_sheet(self, sheet: str) -> Any:
        return self._reader.openpyxl_sheet(sheet) if isinstance(self._reader, SavedCopy) else None

    def formula_texts(self) -> list[FormulaText] | None:
        if not isinstance(copy := self._reader, SavedCopy):
            return None

        texts, plotted = copy.formula_texts(), cache(lambda title: Counter(copy.plotted(title)))
        outside_cells = Counter((text.sheet, text.text) for text in texts if not text.cell)

        def can_change(text: FormulaText) -> bool:  # not in a rule, an array or a chart's title
            if text.cell:
                return not copy.sheet(text.cell.sheet).protected
            if not text.sheet:
                return bool(text.name)
            return plotted(text.sheet)[text.text] == outside_cells[text.sheet, text.text]

        return [text._replace(can_change=can_change(text)) for text in texts]

    def check(self, areas: Sequence[Area], overwritable: Sequence[Area] = ()) -> None:
        self._reader.check(areas, overwritable)
        for title, area in {area.sheet: area for area in areas if area.rows > 1}.items():
            if self._reader.is_filtered(title):
                raise BadInput(
                    "A filter is hiding rows of this sheet, and Excel would put the values "
                    "for this range in the wrong rows.",
                    "Clear the filter (Data > Clear).",
                    str(area),
                )

    def write(self, edit: Edit) -> None:
        earlier = vars(self).pop("_reader", None)
        try:
            if earlier:
                self._check_unmoved(earlier)
            check_edit(self, edit, self._reader.is_structure_protected())
            self._check_not_retyped(earlier, edit)
            self._check_not_worked_on(earlier, edit)
            with self._app.properties(**_WHILE_WRITING, calculation="manual"):
                self._apply_or_put_back(edit)
        finally:
            vars(self).pop("_reader", None)
            self._seen.clear()
        self._calculate_if_manual()

    def showing(self) -> str:
        """Return the title of the sheet that the user is looking at."""
        return str(self._book.sheets.active.name)

    def select(self, area: Area) -> None:
        """Show these cells to the user, unless their sheet is hidden or gone."""
        if area.sheet in self._book.sheet_names and is_visible(self._book.sheets[area.sheet]):
            self._show(area.sheet)
            self._book.sheets[area.sheet].range(area.a1).select()

    @cached_property
    def _reader(self) -> SavedCopy | DirectReader:
        return self._read_afresh()

    def _read_afresh(self) -> SavedCopy | DirectReader:
        source = self._book, self._excel, self.label
        return SavedCopy.of(*source) or DirectReader(*source)

    def _show(self, title: str) -> None:
        """`Sheet.activate` would bring Excel to the front, and fail if another Excel is there."""
        self._book.impl.activate()
        if title in self._book.sheet_names:  # a chart sheet is not
            self._book.sheets[title].impl.activate()

    def _check_unmoved(self, earlier: SavedCopy | DirectReader) -> None:
        """Inserting a row or renaming a sheet shows in the names."""
        names, tables = set(self.defined_names()), self.tables()
        fixed = [name for name in earlier.defined_names() if not _RELATIVE.search(name.refers_to)]
        moved = [name.name for name in fixed if name not in names]
        moved += [table.name for table in earlier.tables() if table not in tables]
        if moved:
            raise BadInput(f"The range {moved[0]} was moved while xlnn was working.", _WAIT)

    def _check_not_retyped(self, earlier: SavedCopy | DirectReader, edit: Edit) -> None:
        for destination in (area for area in edit.overwritten if area not in edit.overwritable):
            for area in self._seen:
                if both := area.overlap(destination):
                    then = earlier.read(area).part(*both.offset_in(area), *both.shape)
                    for row, column in changes.differing(then, self._reader.read(both)).tolist():
                        place = str(both.part(row, column))
                        raise BadInput(
                            "This cell was retyped while xlnn was working.", _WAIT, place
                        )

    def _check_not_worked_on(self, earlier: SavedCopy | DirectReader, edit: Edit) -> None:
        """A sheet is only drawn over if the earlier copy showed nothing of its owner's on it."""
        now = self._reader
        if isinstance(earlier, SavedCopy) and isinstance(now, SavedCopy):
            for title in (sheet.title for sheet in edit.drawings):
                if title in now.sheets() and not now.has_same_sheet(earlier, title):
                    raise BadInput("This sheet was changed while xlnn was working.", _WAIT, title)

    def _apply_or_put_back(self, edit: Edit) -> None:
        """Excel has no transaction, so whatever the edit replaces is read first."""
        before, titles = self._reader, self.sheets()
        redrawn = [before.extent(sheet.title) for sheet in edit.drawings if sheet.title in titles]
        values = [(area, before.read(area)) for area in (*redrawn, *edit.overwritten)]
        with_formulas = map(before.formulas_over, (*redrawn, *edit.overwritable))
        formulas = {cells: text for found in with_formulas for cells, text in found.items()}
        formulas |= {cell: before.formulas(cell)[cell] for cell in repointed_cells(self, edit)}
        before.defined_names()  # which a direct reader keeps
        reached: list[str] = []
        moving, moved = repointed_series(self, edit, self._book, self._excel), []
        try:
            self._apply(edit, reached)
            for series, old, new in moving:
                moved.append((series, old))
                self._excel.put(series, "Formula", new)
        except BaseException as failure:
            try:
                self._put_back(edit, reached, values, formulas)
                for series, old in moved:
                    self._excel.put(series, "Formula", old)
            except Exception:
                raise FileTrouble(
                    "Excel failed while xlnn was writing, and the old cells could not be put back.",
                    "Close the workbook without saving it, or restore an earlier version.",
                    self.label,
                ) from failure
            raise

    def _apply(self, edit: Edit, reached: list[str]) -> None:
        contents, showing = [], None
        if edit.drawn and edit.drawings:
            showing = self.showing()
            draw_bodies(edit)
            bars = [(bar, edit.names[bar.name] or bar.cells) for bar in edit.scroll_bars]
            titles = self.sheets()
            contents = copy_sheets(edit.drawn, self._book, self._excel, titles, reached, bars)
        names = [DefinedName(name, area.reference) for name, area in edit.names.items() if area]
        drawn = [Area.whole_sheet(sheet.title) for sheet in edit.drawings]
        self._make(
            *changes.formula_changes(repointed_cells(self, edit)),
            *changes.name_changes(self._reader, (), repointed_names(self, edit)),
            *changes.name_changes(self._reader, edit.names, names),
            *(changes.Change("Formula", area.sheet, area.a1, rows) for area, rows in contents),
            *changes.value_changes(self._reader, edit.writes, drawn + edit.overwritable),
            *(
                change
                for place in new_bar_places(edit, self.sheets())
                for change in changes.button_changes(place, self._reader.buttons(), self.label)
            ),
        )
        if edit.active:
            self._book.sheets[edit.active].visible = True
        if showing := edit.active or showing:
            self._show(showing)

    def _put_back(
        self,
        edit: Edit,
        reached: list[str],
        values: list[tuple[Area, Block]],
        formulas: dict[Area, str],
    ) -> None:
        before, titles = self._reader, self.sheets()
        if redrawn := [title for title in reached if title in titles]:
            formatting = before.formatting(redrawn)
            assert formatting is not None
            for area, _ in copy_sheets(formatting, self._book, self._excel, titles, []):
                blank = [[""] * area.columns] * area.rows
                self._make(changes.Change("Value", area.sheet, area.a1, blank))
        moved = [name.name for name in repointed_names(self, edit)]
        now, replaced = self._read_afresh(), {name.lower() for name in (*edit.names, *moved)}
        names = [name for name in before.defined_names() if name.name.lower() in replaced]
        self._make(
            *changes.name_changes(now, replaced, names),
            *changes.value_changes(now, values),
            *changes.formula_changes(formulas),
        )
        for title in reached:
            if title not in titles and title in now.sheets():
                self._book.sheets[title].visible = True  # Excel will not delete a very hidden one
                self._book.sheets[title].delete()

    def _make(self, *wanted: changes.Change) -> None:
        changes.make_changes(wanted, self._book, self._excel)

    def _calculate_if_manual(self) -> None:
        if self._app.calculation == "manual":
            self._app.calculate()
