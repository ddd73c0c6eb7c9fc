"""Read an open workbook in one call, from a copy that Excel saves and our file reader opens."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from xlnn.book.area import Area
from xlnn.book.excel.platforms import Excel
from xlnn.book.fills import fills_on, formulas_outside_bodies
from xlnn.book.xlsx import markup
from xlnn.book.xlsx.buttons import longest_bar
from xlnn.book.xlsx.file_book import CONTENT_TYPES, FileBook
from xlnn.errors import FileTrouble

if TYPE_CHECKING:
    from openpyxl import Workbook

# A larger file is likely to take longer to save than a few thousand calls do.
_MAX_BYTES = 25_000_000
_SERIES_REFERENCE = "{*}chart/{*}plotArea/*/{*}ser/*/*/{*}f"


class SavedCopy(FileBook):
    """The copy shows the workbook at one moment. It is held in memory, and its file is gone."""

    def __init__(self, data: bytes, label: str) -> None:
        super().__init__(data, label)
        self._data = data

    @classmethod
    def of(cls, book: Any, excel: Excel, label: str) -> SavedCopy | None:
        """Take a copy, or return None if Excel gives none, or one such as an encrypted file."""
        suffix = Path(label).suffix.lower() or ".xlsx"  # a new workbook has none
        if suffix not in CONTENT_TYPES or _is_large(excel.get(book, "FullName")):
            return None
        with excel.temporary_file(suffix) as path, suppress(OSError, FileTrouble):
            excel.try_to_save_copy(book, path)
            return cls(path.read_bytes(), label)
        return None

    def formulas_over(self, area: Area) -> dict[Area, str]:
        """Return the formulas, with an array formula listed once under all its cells."""
        return self.sheet(area.sheet).formulas.over(area)

    def has_same_sheet(self, other: SavedCopy, title: str) -> bool:
        """Tell whether a sheet differs in another copy by no more than its formulas' results."""
        return title in other.sheets() and self._contents(title) == other._contents(title)

    def _contents(self, title: str) -> tuple[object, ...]:
        from xlnn.book.appearance import cell_looks, features

        values, formulas = self.stored(self.extent(title)), formulas_outside_bodies(self, title)
        typed, fills = values.filled, fills_on(self.defined_names(), title)
        for area in (*formulas, *fills):
            typed[area.top - 1 : area.bottom, area.left - 1 : area.right] = False
        constants = {(r, c): values[r, c] for r, c in np.argwhere(typed).tolist()}
        if (sheet := self.openpyxl_sheet(title)) is None:
            return constants, formulas
        has_objects = self.has_objects(title, len(sheet._charts))
        return constants, formulas, cell_looks(sheet, fills=fills), features(sheet), has_objects

    def plotted(self, title: str) -> list[str]:
        """List the references in the series of a sheet's charts, if Excel lets us change them all.

        It does not list a chart that is in a group, nor give the formula of an empty series.
        """
        if not self.has_cells(title) or self.sheet(title).protected:
            return []
        package, texts = self.package, []
        for drawing in package.links(self.sheet(title).part, "drawing"):
            charts = package.links(drawing.target, "chart")
            is_grouped = package.xml(drawing.target).find(".//{*}grpSp") is not None
            if is_grouped or package.links(drawing.target, "chartEx"):
                return []
            for chart in (package.xml(link.target) for link in charts):
                texts += [found.text or "" for found in chart.iterfind(_SERIES_REFERENCE)]
        with suppress(ValueError):  # it is a name, or several areas
            areas = [Area.parse(text) for text in texts]
            if all(
                a.sheet in self.sheets() and self.stored(a.part(0, 0)).filled.any() for a in areas
            ):
                return texts
        return []

    def is_filtered(self, title: str) -> bool:
        """Tell whether a filter is on: the sheet's, an advanced one or a table's."""
        sheet = self.sheet(title)
        tables = [self.package.xml(link.target) for link in self.package.links(sheet.part, "table")]
        modes = [found.get("filterMode") for found in sheet.root.iterfind("{*}sheetPr")]
        return any(map(markup.is_on, modes)) or any(
            root.find("{*}autoFilter/{*}filterColumn/*") is not None
            for root in (sheet.root, *tables)
        )

    def buttons(self) -> dict[str, str]:
        """Return the captions, by macro, of the buttons that a new sheet should get."""
        return longest_bar(self)

    def formatting(self, titles: Iterable[str]) -> Workbook | None:
        """Return these sheets alone as drawings, with their formats and charts."""
        from openpyxl import load_workbook

        drawn = load_workbook(BytesIO(self._data), data_only=True, keep_links=False)
        for title in set(drawn.sheetnames).difference(titles):
            del drawn[title]
        drawn.defined_names.clear()
        for sheet in drawn.worksheets:
            sheet.defined_names.clear()
        drawn.active = 0
        return drawn


def _is_large(full_name: str) -> bool:
    try:
        return Path(full_name).stat().st_size > _MAX_BYTES
    except OSError:  # it is unsaved, or has a URL
        return False
