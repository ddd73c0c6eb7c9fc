"""Find the cells that a reference stands for: an address, a name, a table, OFFSET or INDEX."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import zip_longest

from xlnn.book.area import Area, unquote_sheet
from xlnn.book.block import Value
from xlnn.book.calc.references import TOKEN, as_call, split
from xlnn.book.protocol import DefinedName, ExcelTable, Readable

MAX_NAMES_FOLLOWED = 50
MAX_BRACKETS = 100

_DELETED = "points to cells that were deleted"
_NOT_CELLS = "is not a range of cells"
_TABLE_ITEM = re.compile(r"\[((?:'.|[^]['])*)\]")


class Unresolved(Exception):
    """A reference cannot be followed. The message follows "it": "points into another file"."""


class NotCells(Unresolved):
    """An expression is not a range of cells, though it may come to a value."""


@dataclass
class Trace:
    """A trace records the names followed to some cells, and the cells whose values placed them."""

    names: list[DefinedName] = field(default_factory=list)
    parameters: list[Area] = field(default_factory=list)


class Resolver:
    """References are resolved as seen from `at`: a formula's cell, or A1 of a name's sheet."""

    def __init__(self, book: Readable, evaluate: Callable[[str, Area, Trace], Value]) -> None:
        self._evaluate = evaluate
        self._sheets = {sheet.casefold(): sheet for sheet in book.sheets()}
        self._tables = {table.name.casefold(): table for table in book.tables()}
        self.definitions: dict[str, list[DefinedName]] = defaultdict(list)
        for defined in book.defined_names():
            self.definitions[defined.name.casefold()].append(defined)
        for key, table in self._tables.items():
            self.definitions[key].append(DefinedName(table.name, f"{table.name}[]"))

    def resolve(self, text: str, at: Area, trace: Trace) -> list[Area]:
        """Return the areas that an expression refers to, or raise `Unresolved`."""
        text = text.strip().removeprefix("=")
        if text.startswith("#REF!"):
            raise Unresolved(_DELETED)
        if token := TOKEN.fullmatch(text):
            return self.resolve_token(token, at, trace)
        if text.count("(") > MAX_BRACKETS:
            raise Unresolved("is too involved to follow")
        if len(parts := split(text, ",")) > 1 and ",".join(parts) == text:
            return [area for part in parts for area in self.resolve(part, at, trace)]
        if len(parts := split(text, ":")) > 1 and ":".join(parts) == text:
            return [spanning([self._one(part, at, trace) for part in parts])]
        if call := as_call(text):
            return self._resolve_call(*call, at, trace)
        raise NotCells(_NOT_CELLS)

    def resolve_token(self, token: re.Match[str], at: Area, trace: Trace) -> list[Area]:
        """Return the areas that one address, name or part of a table refers to."""
        if token["lost"]:
            raise Unresolved(_DELETED)
        if token["cells"]:
            try:
                return [Area.parse(token["cells"], sheet) for sheet in self._sheets_of(token, at)]
            except ValueError:
                raise Unresolved("points beyond the edge of the sheet") from None
        if token["table"]:
            if token["sheet"]:
                self._sheets_of(token, at)  # objects to a table in another file
            return [self._table_part(token["table"], at)]
        if token["name"] and token["name"].upper() not in ("TRUE", "FALSE"):
            defined = self.follow(token, at, trace)
            at = at._replace(sheet=defined.scope or at.sheet)
            return self.resolve(defined.refers_to, at, trace)
        raise NotCells(_NOT_CELLS)

    def follow(self, token: re.Match[str], at: Area, trace: Trace) -> DefinedName:
        """Return the definition of a name: the sheet's own, or else the workbook's."""
        if len(trace.names) > MAX_NAMES_FOLLOWED:
            raise Unresolved("goes round in a circle of names")
        name = token["name"]
        sheet = self._sheets_of(token, at)[0] if token["sheet"] not in (None, "[0]") else at.sheet
        by_scope = {d.scope: d for d in self.definitions.get(name.casefold(), [])}
        defined = by_scope.get(sheet) or by_scope.get(None)
        trace.names.append(defined or DefinedName(name, ""))
        if not defined:
            raise Unresolved(f"uses the name {name}, which is not defined")
        return defined

    def _sheets_of(self, token: re.Match[str], at: Area) -> list[str]:
        prefix = unquote_sheet(token["sheet"] or "").removeprefix("[0]")  # this very file
        if not prefix:
            if not at.sheet:
                raise Unresolved("does not say which sheet it is on")
            return [at.sheet]
        if prefix.casefold() in self._sheets:
            return [self._sheets[prefix.casefold()]]
        if "[" in prefix or ".xls" in prefix.casefold():
            raise Unresolved("points into another file")
        order, ends = list(self._sheets), prefix.casefold().split(":")
        if not all(end in order for end in ends):
            raise Unresolved(f"points to the sheet {prefix}, which is missing")
        places = [order.index(end) for end in ends]
        return list(self._sheets.values())[min(places) : max(places) + 1]

    def _table_part(self, text: str, at: Area) -> Area:
        name, _, inside = text[:-1].partition("[")
        around = (table for table in self._tables.values() if table.body.overlap(at))
        table = self._tables.get(name.casefold()) if name else next(around, None)
        if not table:
            raise Unresolved(f"uses the table {name}, which is missing")
        items = ["#This Row"] if inside.startswith("@") else []
        inside = inside.removeprefix("@")
        items += _TABLE_ITEM.findall(inside) or filter(None, [inside])
        rows = [_table_rows(table.body, item, at) for item in items if item.startswith("#")]
        columns = [_table_column(table, item) for item in items if not item.startswith("#")]
        part = spanning(rows or [table.body])
        return part._replace(left=min(columns), right=max(columns)) if columns else part

    def _one(self, text: str, at: Area, trace: Trace) -> Area:
        area, *others = self.resolve(text, at, trace)
        if others:
            raise Unresolved("uses several areas where one is needed")
        return area

    def _resolve_call(
        self, function: str, arguments: list[str], at: Area, trace: Trace
    ) -> list[Area]:
        def number(text: str) -> int | None:
            value = self._evaluate(f"({text})+0", at, trace) if text.strip() else None
            if not isinstance(value, float | None):
                raise Unresolved(f"gets {value} from {text}, where a number is needed")
            return None if value is None else int(value)

        first, *rest = arguments
        match function, len(rest):
            case "", _:
                return self.resolve(",".join(arguments), at, trace)
            case "OFFSET", 2 | 3 | 4:
                return [_offset(self._one(first, at, trace), *map(number, rest))]
            case "INDEX", 1 | 2:
                return [_index(self._one(first, at, trace), *map(number, rest))]
            case "INDIRECT", 0:
                trace.names.append(DefinedName("", ""))  # text, too, can lead in a circle
                return self.resolve(str(self._evaluate(first, at, trace)), at, trace)
            case "IF", 2:
                return self.resolve(rest[0 if number(f"IF({first},1,0)") else 1], at, trace)
            case "CHOOSE", count if 1 <= (choice := number(first) or 0) <= count:
                return self.resolve(rest[choice - 1], at, trace)
        raise NotCells(_NOT_CELLS)


def spanning(areas: list[Area]) -> Area:
    """Return the smallest area that takes in all of these."""
    sheets, tops, lefts, bottoms, rights = zip(*areas, strict=True)
    if len(set(sheets)) > 1:
        raise Unresolved("starts on one sheet and ends on another")
    return Area(sheets[0], min(tops), min(lefts), max(bottoms), max(rights))


def _table_rows(body: Area, item: str, at: Area) -> Area:
    header = max(body.top - 1, 1)
    top, bottom = {
        "#all": (header, body.bottom),  # a row of totals is never data
        "#data": (body.top, body.bottom),
        "#headers": (header, header),
        "#totals": (body.bottom + 1, body.bottom + 1),
        "#this row": (at.top, at.top) if body.top <= at.top <= body.bottom else (0, 0),
    }.get(item.casefold(), (0, 0))
    if not top:
        raise Unresolved(f"uses {item}, which is no part of the table")
    return body._replace(top=top, bottom=bottom)


def _table_column(table: ExcelTable, item: str) -> int:
    header = re.sub("'(.)", r"\1", item)
    for column, candidate in enumerate(table.columns, table.body.left):
        if candidate.casefold() == header.casefold():
            return column
    raise Unresolved(f"uses the column {header}, which the table {table.name} lacks")


def _offset(start: Area, down: int | None, across: int | None, *size: int | None) -> Area:
    rows, columns = (own if new is None else new for new, own in zip_longest(size, start.shape))
    area = start.part(down or 0, across or 0, rows, columns)
    if not area.is_on_sheet:
        raise Unresolved("comes to no cells at all, or to cells beyond the edge of the sheet")
    return area


def _index(whole: Area, row: int | None, *column_given: int | None) -> Area:
    column = column_given[0] if column_given else None
    if whole.rows == 1 and not column_given:
        row, column = None, row
    area = whole.part(row - 1, 0, 1, whole.columns) if row else whole
    area = area.part(0, column - 1, area.rows, 1) if column else area
    if not area.overlap(whole):
        raise Unresolved("asks INDEX for a cell outside its range")
    return area
