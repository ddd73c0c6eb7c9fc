"""Serve an `openpyxl.Workbook` as a book, from `_cells`: its public getters create cells."""

import math
import re
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, Cell
from openpyxl.utils.datetime import to_excel
from openpyxl.workbook.defined_name import DefinedName as OpenpyxlName
from openpyxl.worksheet.formula import ArrayFormula

from xlnn.book import limits
from xlnn.book.area import Area
from xlnn.book.block import Block, CellError, Value
from xlnn.book.calc.recalculation import Formula, evaluate
from xlnn.book.fills import draw_bodies
from xlnn.book.guards import check_destination, check_edit
from xlnn.book.openpyxl_charts import refresh_charts
from xlnn.book.openpyxl_formula_texts import formula_texts, repoint
from xlnn.book.openpyxl_sheet_copy import copy_sheet
from xlnn.book.openpyxl_styles import column_dimensions
from xlnn.book.protocol import Book, DefinedName, Edit, ExcelTable, FormulaText
from xlnn.errors import BadInput

# openpyxl cannot hold a control character, so a cell has it escaped, as a file would.
_ESCAPED_CONTROL = re.compile(r"_x00([01][0-9A-F])_")


class _SheetIndex(NamedTuple):
    extent: Area
    formulas: dict[Area, Formula]  # by their own cell
    owners: dict[tuple[int, int], Area]  # each cell that a formula fills, to that formula's cell


class MemoryBook(Book):
    """An openpyxl workbook is wrapped for one command, as changes made elsewhere go unnoticed."""

    label = "the workbook"

    def __init__(self, workbook: Workbook) -> None:
        if workbook.read_only or workbook.write_only:
            option = "read_only" if workbook.read_only else "write_only"
            raise BadInput(
                f"The workbook was made with {option}=True, but xlnn both reads and writes cells.",
                "Leave that option out, or pass the path of the file.",
            )
        self._workbook: Any = workbook
        self.full_precision = getattr(workbook.calculation, "fullPrecision", None) is not False
        self.date_1904 = workbook.epoch.year == 1904
        self._indexes: dict[str, _SheetIndex] = {}
        self._results: dict[Area, Value] = {}

    def sheets(self) -> list[str]:
        return list(self._workbook.sheetnames)

    def defined_names(self) -> list[DefinedName]:
        return [
            DefinedName(name, (defined.attr_text or "").removeprefix("="), scope)
            for scope, names in self._scopes().items()
            for name, defined in names.items()
        ]

    def tables(self) -> list[ExcelTable]:
        sheets = self._workbook.worksheets
        return [self._table(table, s.title) for s in sheets for table in s.tables.values()]

    def extent(self, sheet: str) -> Area:
        return self._index(sheet).extent

    def last_row(self, area: Area) -> int:
        """Return a row below which an area holds nothing."""
        places = *self._cells(area.sheet), *self._index(area.sheet).owners
        return max((row for row, column in places if area.left <= column <= area.right), default=1)

    def uncalculated(self, area: Area) -> list[Area]:
        """List the cells of an area whose formulas have not been worked out yet."""
        return [cell for cell in self.formulas(area) if cell not in self._results]

    def hidden_rows(self, sheet: str) -> list[int]:
        rows = getattr(self._workbook[sheet], "row_dimensions", {})
        return [number for number, row in rows.items() if row.hidden]

    def read(self, area: Area) -> Block:
        limits.check_cells(area)
        if wanted := [cell for cell in self._formulas_in(area) if cell not in self._results]:
            formulas = {c: f for s in self.sheets() for c, f in self._index(s).formulas.items()}
            self._results |= evaluate(wanted, formulas, self)
        return self.stored(area)

    def stored(self, area: Area) -> Block:
        cells, owners = self._cells(area.sheet), self._index(area.sheet).owners
        numbers: list[float] = []
        others: dict[tuple[int, int], str | bool | CellError] = {}
        for place in _places(area):
            if place in owners:
                value = self._results.get(Area.at(area.sheet, *place))
            else:
                value = self._value(cells.get(place))
            if isinstance(value, float):
                numbers.append(value)
            else:
                numbers.append(math.nan)
                if value is not None and value != "":
                    others[place[0] - area.top, place[1] - area.left] = value
        return Block(np.array(numbers).reshape(area.shape), others)

    def formulas(self, area: Area) -> dict[Area, str]:
        found = self._formulas_in(area).items()
        return {cell: f.text for first, f in found for cell in (f.spill or first).cells(area)}

    def has_objects(self, sheet: str, charts: int) -> bool:
        own = self._workbook[sheet]
        if own not in self._workbook.worksheets:
            return True
        objects = own._images or own._pivots or own.tables or own.protection.sheet
        comments = (cell.comment for cell in own._cells.values())
        return bool(objects) or len(own._charts) > charts or any(comments)

    def openpyxl_sheet(self, sheet: str) -> Any:
        return self._workbook[sheet]

    def formula_texts(self) -> list[FormulaText]:
        return list(formula_texts(self._workbook))

    def check(self, areas: Sequence[Area], overwritable: Sequence[Area] = ()) -> None:
        tables = self.tables()
        for area in areas:
            sheet = self._workbook[area.sheet]
            merged = (Area.parse(cells.coord, area.sheet) for cells in sheet.merged_cells.ranges)
            formulas = {f.spill or cell: f.text for cell, f in self._formulas_in(area).items()}
            check_destination(area, sheet.protection.sheet, merged, formulas, overwritable, tables)

    def write(self, edit: Edit) -> None:
        security = self._workbook.security
        check_edit(self, edit, bool(security and security.lockStructure))
        if edit.moves:
            repoint(self._workbook, edit.moves)
            self._indexes.clear()
        draw_bodies(edit)
        for drawing in edit.drawings:
            if drawing.title not in self._workbook:
                self._workbook.create_sheet(drawing.title)
            copy_sheet(drawing, self._workbook[drawing.title])
        self._define(edit.names)
        for area, block in edit.writes:
            _fill(self._workbook[area.sheet], area, block)
        if edit.active:
            self._workbook[edit.active].sheet_state = "visible"
            self._workbook.active = self._workbook[edit.active]
            for sheet in self._workbook.worksheets:
                sheet.sheet_view.tabSelected = sheet.title == edit.active
        self._results.clear()
        for title in (*(s.title for s in edit.drawings), *(a.sheet for a, _ in edit.writes)):
            self._indexes.pop(title, None)
        refresh_charts(self, self._workbook, edit)

    def _cells(self, sheet: str) -> dict[tuple[int, int], Any]:
        return getattr(self._workbook[sheet], "_cells", {})  # a chart sheet has none

    def _scopes(self) -> dict[str | None, dict[str, Any]]:
        own = {sheet.title: sheet.defined_names for sheet in self._workbook.worksheets}
        return {None: self._workbook.defined_names, **own}

    def _index(self, sheet: str) -> _SheetIndex:
        if sheet not in self._indexes:
            cells = self._cells(sheet)
            formulas = {
                Area.at(sheet, *place): _formula(cell.value, sheet)
                for place, cell in cells.items()
                if cell.data_type == "f"
            }
            owners = {p: cell for cell, f in formulas.items() for p in _places(f.spill or cell)}
            bottom = max((row for places in (cells, owners) for row, _ in places), default=1)
            right = max((column for places in (cells, owners) for _, column in places), default=1)
            self._indexes[sheet] = _SheetIndex(Area(sheet, 1, 1, bottom, right), formulas, owners)
        return self._indexes[sheet]

    def _formulas_in(self, area: Area) -> dict[Area, Formula]:
        _, formulas, owners = self._index(area.sheet)
        if len(formulas) < area.rows * area.columns:
            return {cell: f for cell, f in formulas.items() if (f.spill or cell).overlap(area)}
        return {owners[p]: formulas[owners[p]] for p in _places(area) if p in owners}

    def _value(self, cell: Any) -> Value:
        value = cell and cell._value
        if value is None or isinstance(value, bool):
            return value
        match cell.data_type:
            case "n":
                number = float(value)
                return CellError("#NUM!") if math.isinf(number) else number
            case "d":
                return float(to_excel(value, self._workbook.epoch))  # type: ignore[no-untyped-call]
            case "e":
                return CellError(value)
        return _ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)), str(value))

    def _table(self, table: Any, sheet: str) -> ExcelTable:
        whole = Area.parse(table.ref, sheet)
        top = whole.top + (table.headerRowCount != 0)
        body = whole._replace(top=top, bottom=max(top, whole.bottom - (table.totalsRowCount or 0)))
        # A table that has never been saved has not taken its column names from the cells yet.
        headers = table.column_names or self.stored(whole._replace(bottom=whole.top)).rows()[0]
        return ExcelTable(table.displayName, body, tuple(map(str, headers)), top > whole.top)

    def _define(self, areas: dict[str, Area | None]) -> None:
        replaced = {name.casefold() for name in areas}
        for names in self._scopes().values():
            for name in [name for name in names if name.casefold() in replaced]:
                del names[name]
        for name, area in areas.items():
            if area:
                self._workbook.defined_names.add(OpenpyxlName(name, attr_text=area.reference))


def _places(area: Area) -> Iterator[tuple[int, int]]:
    return product(range(area.top, area.bottom + 1), range(area.left, area.right + 1))


def _formula(value: Any, sheet: str) -> Formula:
    if isinstance(value, str):
        return Formula(value)
    if isinstance(value, ArrayFormula):
        text = "=" + (value.text or "").removeprefix("=")
    else:
        text = f"=TABLE({value.r1 or ''},{value.r2 or ''})"
    return Formula(text, Area.parse(value.ref, sheet))


def _fill(sheet: Any, area: Area, block: Block) -> None:
    column_styles = {n: run._style for n, run in column_dimensions(sheet) if run.has_style}
    values = (value for row in block.rows() for value in row)
    for place, value in zip(_places(area), values, strict=True):
        cell = sheet._cells.get(place)
        if cell is None:
            if value is None:
                continue
            row = sheet.row_dimensions.get(place[0])
            style = row._style if row is not None and row.has_style else column_styles.get(place[1])
            cell = Cell(sheet, *place)
            cell._style = copy(style)  # type: ignore[attr-defined]
            sheet._add_cell(cell)
        cell._value, cell.data_type = _value_and_type(value)


def _value_and_type(value: Value) -> tuple[float | str | None, str]:
    """Return a cell's value and type, as openpyxl itself would take `=1+1` for a formula."""
    match value:
        case bool():
            return value, "b"
        case str():
            return ILLEGAL_CHARACTERS_RE.sub(lambda mark: f"_x{ord(mark[0]):04X}_", value), "s"
        case CellError():
            return value.code, "e"
    return value, "n"
