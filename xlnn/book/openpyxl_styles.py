"""Read and copy an openpyxl sheet's styles, without the slow import of openpyxl itself."""

from collections.abc import Iterator
from copy import copy
from typing import Any

from xlnn.book.area import column_number

_PARTS = ("font", "fill", "border", "alignment", "number_format", "protection")


def column_dimensions(sheet: Any) -> Iterator[tuple[int, Any]]:
    """Yield each column's number with its dimension, which a run of columns may share."""
    for letters, run in sheet.column_dimensions.items():
        first = run.min or column_number(letters)
        yield from ((column, run) for column in range(first, (run.max or first) + 1))


def copy_style(source: Any, target: Any, rebuilt: dict[tuple[int, ...], Any]) -> None:
    """Style a cell, row or column like one of another workbook, which numbers styles its own way.

    Each style is rebuilt once, part by part, and then kept in `rebuilt`.
    """
    target._style = None
    if source.has_style:
        key = tuple(source._style)
        if key not in rebuilt:
            for part in _PARTS:
                setattr(target, part, copy(getattr(source, part)))
            rebuilt[key] = target._style
        target._style = copy(rebuilt[key])
