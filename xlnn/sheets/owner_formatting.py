"""These functions tell whether its owner has formatted one of our sheets, or added to it.

Only a run that draws imports this module.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, cast

from xlnn.book.appearance import Feature, Place, cell_looks, features, looks_checksum
from xlnn.book.area import Area
from xlnn.book.calc.references import TOKEN
from xlnn.book.protocol import Book
from xlnn.project.cells import Cells
from xlnn.project.codec import compress_lines, expand_lines

# Saving rounds sizes.
TOLERANCE = {"width": 0.7, "height": 1.6, "chart": 1.1, "page": 1, "series": 0.2}
FITTED_HEIGHT = 21  # up to this, a row may have been fitted to its text by a program
# LibreOffice formats a result by its kind: a number, a flag, or a date as its locale writes one.
_BY_KIND = re.compile(r'General|"TRUE";"TRUE";"FALSE"|(mm\W+dd|dd\W+mm)\W+yy(yy)?')


def record_of(drawing: Any, earlier: Any = None) -> str:
    """Return how a drawing looks, as text. It is drawn over the sheet `earlier`, if any."""
    # Excel gives a new formula with no number format that of a cell that it refers to.
    formulas = (cell for cell in drawing._cells.values() if cell.data_type == "f")
    drawn = {Feature("general", c.coordinate) for c in formulas if c.number_format == "General"}
    drawn |= {Feature("looks", str(looks_checksum(cell_looks(drawing)))), *features(drawing)}
    # A running Excel may leave the page as it was set up.
    drawn |= (
        {feature for feature in features(earlier) if feature.kind == "page"} if earlier else set()
    )
    return compress_lines(
        f"{feature.kind} {feature.size:g} {feature.text}" for feature in sorted(drawn)
    )


def is_as_recorded(sheet: Any, record: str, cells: Cells, fills: Sequence[Area] = ()) -> bool:
    """Tell whether a sheet looks as it was drawn, with nothing added."""
    sizes: dict[tuple[str, str], list[float]] = {}
    for kind, size, text in (line.split(" ", 2) for line in expand_lines(record)):
        sizes.setdefault((kind, text), []).append(float(size))

    has_series = any(kind == "series" for kind, _ in sizes)  # which earlier records lack

    def was_drawn(feature: Feature) -> bool:
        drawn = sizes.get((feature.kind, feature.text))
        if feature.kind == "series" and not has_series:
            return True
        if drawn is None:
            return feature.kind == "height" and feature.size < FITTED_HEIGHT
        return any(abs(feature.size - size) <= TOLERANCE.get(feature.kind, 0) for size in drawn)

    general = (Area.parse(cell) for kind, cell in sizes if kind == "general")
    looks = cell_looks(sheet, _with_inherited_formats(sheet, general, cells), fills)
    return all(map(was_drawn, {Feature("looks", str(looks_checksum(looks))), *features(sheet)}))


def _with_inherited_formats(sheet: Any, general: Iterable[Area], cells: Cells) -> set[Place]:
    """Return those formulas, drawn as General, whose number format a program may have chosen."""

    @cache
    def formats_on(title: str) -> set[str]:
        other: Any = cast(Book, cells.book).openpyxl_sheet(title)
        styled = (*other._cells.values(), *other.column_dimensions.values()) if other else ()
        return {each.number_format for each in styled}

    def formats_read(formula: str) -> Iterator[str]:
        for token in TOKEN.finditer(formula):
            named = cells.intact(token["name"]) if token["name"] else None
            area = Area.parse(token[0], sheet.title) if token["cells"] else named and named.cell()
            if area and area.sheet != sheet.title:
                yield from formats_on(area.sheet) if area.sheet in cells.book.sheets() else ()
            elif area and (first := sheet._cells.get((area.top, area.left))):
                yield first.number_format

    found = (sheet._cells.get((area.top, area.left)) for area in general)
    return {
        (cell.row, cell.column)
        for cell in found
        if cell is not None
        if _BY_KIND.fullmatch(cell.number_format)
        or cell.number_format in formats_read(str(cell.value))
    }
