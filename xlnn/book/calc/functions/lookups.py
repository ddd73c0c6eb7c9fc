"""Work out the functions that find a value or make a reference."""

import re
from bisect import bisect_right
from functools import partial
from typing import Any

import numpy as np

from xlnn.book.area import Area
from xlnn.book.block import CellError
from xlnn.book.calc.functions.signatures import (
    GRID,
    ONE_NUMBER,
    ONE_VALUE,
    POSITION,
    UNREAD,
    Function,
    Scope,
    as_grid,
    require,
)
from xlnn.book.calc.grid import Grid, check_size
from xlnn.book.calc.resolver import spanning
from xlnn.book.calc.values import NA, NEAR, REF, Failure, Uncertain, is_near, text

WILDCARD = re.compile(r"[*?~]")


def require_no_near_miss(grid: Grid, x: float) -> None:
    """Give up if a number in the grid misses this one by a rounding error."""
    gaps = np.abs(grid.array - x)
    require(not ((gaps > 0) & (gaps <= NEAR * abs(x))).any(), "depends on a rounding error")


def _bands(line: Grid) -> tuple[int, list[float]]:
    """Return where a line's numbers start, and those numbers, if they rise without a gap."""
    if _bands not in line.summaries:
        places = np.flatnonzero(~np.isnan(line.array)).tolist()
        unbroken = places and places[-1] - places[0] + 1 == len(places)
        usable = unbroken and not line.count(CellError) and line.numbers == line.ascending
        line.summaries[_bands] = (places[0], line.numbers) if usable else None
    require(line.summaries[_bands], "looks for the nearest among values that are not in order")
    bands: tuple[int, list[float]] = line.summaries[_bands]
    return bands


def _find(wanted: Any, line: Grid, kind: float = 1) -> int:
    """Return a value's place from 0, or for kind 1 the place of the last that is no larger."""
    require(1 in line.shape and kind in (0, 1) and line.rest is None)
    require(type(wanted) in (float, str) and wanted != "" and not line.count(bool))
    if kind:
        require(type(wanted) is float, "looks for the nearest text")
        first, bands = _bands(line)
        place = bisect_right(bands, wanted)
        missed = place < len(bands) and is_near(wanted, bands[place])
        require(not missed, "depends on a rounding error")
        if place:
            return first + place - 1
    elif type(wanted) is str:
        require(not WILDCARD.search(wanted), "looks for text with * or ? in it")
        if places := line.places.get(wanted.lower()):
            return places[0]
    elif places := line.places.get(wanted):
        return places[0]
    else:
        require_no_near_miss(line, wanted)
    raise Failure(NA)


def _table(table: Any) -> Area | Grid:
    require(type(table) in (Area, Grid))
    found: Area | Grid = table
    return found


def _cell_value(scope: Scope, cell: Area | Grid) -> Any:
    return scope.cells.value(cell) if isinstance(cell, Area) else cell.values[0]


def _look_up(down: bool, scope: Scope, wanted: Any, table: Any, at: int, kind: float = 1) -> Any:
    rows, columns = _table(table).shape
    require(1 <= at <= (columns if down else rows))
    line = table.part(0, 0, rows, 1) if down else table.part(0, 0, 1, columns)
    place = _find(wanted, as_grid(scope.cells, line), bool(kind))
    return _cell_value(scope, table.part(place, at - 1) if down else table.part(at - 1, place))


def _look_up_beside(wanted: Any, line: Grid, results: Grid | None = None) -> Any:
    results = results or line
    require(results.shape == line.shape)
    place = _find(wanted, line)
    return results.values[place] if place < len(results.values) else results.rest


def _index(table: Any, row: int, column: int | None = None) -> Any:
    rows, columns = _table(table).shape
    if column is None:
        require(1 in table.shape, "gives INDEX a table but no column")
        row, column = (1, row) if rows == 1 else (row, 1)
    require(row >= 0 and column >= 0)
    if row > rows or column > columns:
        return REF
    size = 1 if row else rows, 1 if column else columns
    return table.part(max(row - 1, 0), max(column - 1, 0), *size)


def _area(reference: Any) -> Area:
    require(type(reference) is Area)
    area: Area = reference
    return area


def _offset(start: Any, down: int, across: int, *size: int) -> Area:
    area = _area(start).part(down, across, *size, *start.shape[len(size) :])
    require(area.is_on_sheet)
    return area


def _span(first: Any, last: Any) -> Area:
    require(_area(first).sheet == _area(last).sheet)
    return spanning([first, last])


def _indirect(scope: Scope, address: Any) -> Area:
    try:
        area = Area.parse(text(address), scope.at.sheet)
        require(
            address == address.strip()
            and ("'" in address or area.sheet.isalnum() or "!" not in address)
        )
        return area._replace(sheet=scope.cells.sheets[area.sheet.lower()])
    except (ValueError, KeyError):
        raise Uncertain("gives INDIRECT something other than an address") from None


def _numbered(down: bool, scope: Scope, reference: Any = None) -> Any:
    area = scope.at if reference is None else _area(reference)
    first, count = (area.top, area.rows) if down else (area.left, area.columns)
    check_size(count)
    numbers = list(map(float, range(first, first + count)))
    return Grid((count, 1) if down else (1, count), numbers) if count > 1 else first


_TABLE_LOOKUP = (ONE_VALUE, UNREAD, POSITION, ONE_NUMBER)

FUNCTIONS = {
    "MATCH": Function(lambda *given: _find(*given) + 1, (ONE_VALUE, GRID, ONE_NUMBER), optional=1),
    "VLOOKUP": Function(partial(_look_up, True), _TABLE_LOOKUP, optional=1, scoped=True),
    "HLOOKUP": Function(partial(_look_up, False), _TABLE_LOOKUP, optional=1, scoped=True),
    "LOOKUP": Function(_look_up_beside, (ONE_VALUE, GRID, GRID), optional=1),
    "INDEX": Function(_index, (UNREAD, POSITION, POSITION), optional=1),
    "OFFSET": Function(_offset, (UNREAD, *[POSITION] * 4), optional=2),
    "INDIRECT": Function(_indirect, (ONE_VALUE,), scoped=True),
    ":": Function(_span, (UNREAD, UNREAD)),
    "ROW": Function(partial(_numbered, True), (UNREAD,), optional=1, scoped=True),
    "COLUMN": Function(partial(_numbered, False), (UNREAD,), optional=1, scoped=True),
    "ROWS": Function(lambda table: _table(table).shape[0], (UNREAD,)),
    "COLUMNS": Function(lambda table: _table(table).shape[1], (UNREAD,)),
}
