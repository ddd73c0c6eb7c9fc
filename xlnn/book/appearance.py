"""Describe all of an openpyxl sheet but its values, in terms that no program's save changes."""

import re
import zlib
from collections.abc import Container, Iterable, Iterator
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from openpyxl.cell import Cell, MergedCell
from openpyxl.cell.rich_text import CellRichText
from openpyxl.styles.cell_style import StyleArray

from xlnn.book.area import Area
from xlnn.book.formulas import normalised, outline
from xlnn.book.openpyxl_styles import column_dimensions

_FAR = 1024  # LibreOffice writes out the columns that nobody has touched, at least this far
_LARGEST_GRID = 20_000_000
_PLAIN_WIDTH = 8.43
_POINT = 12_700  # in the unit of a drawing's lengths
_CHART_SETTINGS = ("barDir", "logBase", "min", "max", "legendPos", "trendlineType", "errValType")

Place = tuple[int, int]


# Workbooks hold checksums of its repr, so the class and its fields must keep their names.
class Look(NamedTuple):
    """A look is a cell's style. A cell with the workbook's default style has none."""

    font: str
    fill: str
    frame: str  # its borders, alignment and lock
    number: str


class Feature(NamedTuple):
    """A feature is one thing that a sheet has, such as a link, a width or a chart's title."""

    kind: str
    text: str = ""
    size: float = 0


def cell_looks(
    sheet: Any, any_number: Container[Place] = (), fills: Iterable[Area] = ()
) -> dict[Place, Look]:
    """Return the looks of columns, at row 0, of rows, at column 0, and of the cells that differ.

    The number format of the cells in `any_number` is taken to be General. A cell in the body of
    one of the `fills` is left out if it looks as the one in the first row does.
    """

    def look_of(style: Any) -> Look:
        return _look(Cell(sheet, 1, 1, style_array=StyleArray(style)))

    plain = look_of(StyleArray()), look_of(sheet.parent._cell_styles[0])

    @cache
    def unless_plain(style: bytes) -> Look | None:
        return None if (found := look_of(style)) in plain else found

    def look(styled: Any) -> Look | None:
        return unless_plain(styled._style.tobytes()) if styled._style else None

    looks = {(0, n): found for n, run in column_dimensions(sheet) if (found := look(run))}
    looks |= {(n, 0): found for n, row in sheet.row_dimensions.items() if (found := look(row))}
    for (row, column), cell in sheet._cells.items():
        if not isinstance(cell, MergedCell) and (own := look(cell)):
            own = own._replace(number="general") if (row, column) in any_number else own
            if own != (looks.get((row, 0)) or looks.get((0, column))):
                looks[row, column] = own
    for fill in fills:
        for column in range(fill.left, fill.right + 1):
            first = looks.get((fill.top, column))
            for row in range(fill.top + 1, fill.bottom + 1) if first else ():
                if looks.get((row, column)) == first:
                    del looks[row, column]
    return looks


def looks_checksum(looks: dict[Place, Look]) -> int:
    """Return a checksum of how each cell looks, whether by its own style, its row's or column's."""
    rows, columns = (max(ends) + 2 for ends in zip((0, 0), *looks, strict=True))
    if rows * columns > _LARGEST_GRID:
        return zlib.crc32(str(sorted(looks.items())).encode())
    codes = {look: zlib.crc32(str(look).encode()) for look in set(looks.values())}
    grid = np.zeros((rows, columns), "<u4")
    places = np.fromiter(chain.from_iterable(looks), np.int64).reshape(-1, 2)
    grid[places[:, 0], places[:, 1]] = [codes[look] for look in looks.values()]
    grid = np.where(grid, grid, np.where(grid[:, :1], grid[:, :1], grid[:1]))
    grid = grid[1:, 1:]
    for _ in ("rows", "columns"):  # those at the end that only repeat the last are dropped
        differing = np.flatnonzero((grid != grid[-1]).any(axis=1))
        grid = grid[: differing.max(initial=-1) + 2].T
    return zlib.crc32(str(grid.shape).encode() + grid.tobytes())


def features(sheet: Any) -> set[Feature]:
    """Return the sheet's sizes, links, rules, charts and print settings."""
    charts = (feature for chart in sheet._charts for feature in chart_features(chart))
    return {*_sizes(sheet), *_cell_features(sheet), *_rules(sheet), *_page_features(sheet), *charts}


def _look(cell: Any) -> Look:
    font, fill, align = cell.font, cell.fill, cell.alignment
    pattern = getattr(fill, "patternType", "gradient")
    sides = (getattr(cell.border, s) for s in ("left", "right", "start", "end", "top", "bottom"))
    frame: list[object] = [
        f"{side.style} {_colour(side.color)}" for side in sides if side and side.style
    ]
    frame += [align.horizontal or "general", align.vertical or "bottom", bool(align.wrap_text)]
    frame += [int(align.indent), int(align.textRotation or 0), cell.protection.locked is not False]
    number = re.sub(r'[\\"]|\[\$-\w+\]|;general$', "", cell.number_format.lower())
    return Look(
        " ".join([f"{font.name} {font.sz or 0:g} {_colour(font.color)}", *_emphasis(font)]),
        f"{pattern} {_colour(getattr(fill, 'fgColor', None))}" if pattern else "",
        " ".join(map(str, frame)),
        number,
    )


def _emphasis(font: Any) -> list[str]:
    ways = ("b", "i", "u", "strike", "vertAlign")
    return [way for way in ways if getattr(font, way) not in (None, False, "none", "baseline")]


def _colour(colour: Any) -> str:
    if colour is None:
        return ""
    return str(colour.rgb)[-6:].upper() if colour.type == "rgb" else f"{colour.value}{colour.tint}"


def _sizes(sheet: Any) -> Iterator[Feature]:
    plain = sheet.sheet_format.defaultColWidth or _PLAIN_WIDTH
    for column, run in column_dimensions(sheet):
        if run.width and abs(run.width - plain) > 0.4 and (run.max or 0) < _FAR:
            yield Feature("width", str(column), run.width)
        if run.hidden or run.outlineLevel:
            yield Feature("folded", f"column {column}")
    for number, row in sheet.row_dimensions.items():
        if row.height:
            yield Feature("height", str(number), row.height)
        if row.hidden or row.outlineLevel:
            yield Feature("folded", f"row {number}")


def _cell_features(sheet: Any) -> Iterator[Feature]:
    yield from (Feature("merge", merged.coord) for merged in sheet.merged_cells.ranges)
    for cell in sheet._cells.values():
        if link := cell.hyperlink:
            yield Feature("link", f"{cell.coordinate} {link.target or ''}{link.location or ''}")
        # LibreOffice cuts text into runs by itself, to take a symbol from another font.
        if isinstance(cell.value, CellRichText):
            fonts = (getattr(run, "font", cell.font) for run in cell.value)
            if len({(_colour(font.color), *_emphasis(font)) for font in fonts}) > 1:
                yield Feature("rich", cell.coordinate)


def _rules(sheet: Any) -> Iterator[Feature]:
    for formatting in sheet.conditional_formatting:
        for rule in formatting.rules:
            operator = rule.operator if rule.type == "cellIs" else rule.type
            font = rule.dxf and rule.dxf.font
            colour = _colour(font.color) if font else ""
            # LibreOffice saves FALSE as 0 here.
            formulas = (outline(formula).replace("FALSE", "0.0") for formula in rule.formula)
            yield Feature("condition", " ".join([operator, colour, *formulas]))
    for rule in sheet.data_validations.dataValidation:
        terms = " ".join(map(normalised, filter(None, (rule.formula1, rule.prompt))))
        for cells in rule.sqref.ranges if terms else ():
            for corner in cells.coord.split(":"):
                yield Feature("validation", f"{corner} {terms}")


def _page_features(sheet: Any) -> Iterator[Feature]:
    setup, options, pane = sheet.page_setup, sheet.print_options, sheet.sheet_view.pane
    parts = (getattr(sheet.HeaderFooter, name) for name in sheet.HeaderFooter.__elements__)
    texts = [side.text for part in parts if part for side in (part.left, part.center, part.right)]
    fitted = sheet.sheet_properties.pageSetUpPr and sheet.sheet_properties.pageSetUpPr.fitToPage
    pages = [1 if n is None else int(n) for n in (setup.fitToWidth, setup.fitToHeight)]
    switches = ("gridLines", "headings", "horizontalCentered", "verticalCentered")
    settings = {
        "header": " ".join(filter(None, texts)),
        "area": re.sub(r"('.*?'|[^,]*)!|\$", "", sheet.print_area or ""),
        "titles": (sheet.print_title_rows or "") + (sheet.print_title_cols or ""),
        "orientation": setup.orientation or "portrait",
        "scale": pages if fitted else setup.scale or 100,
        "options": [switch for switch in switches if getattr(options, switch)],
        "breaks": sorted(each.id for each in (*sheet.row_breaks.brk, *sheet.col_breaks.brk)),
        "panes": pane and (int(pane.xSplit or 0), int(pane.ySplit or 0)),
        "tab": _colour(sheet.sheet_properties.tabColor),
        "filter": sheet.auto_filter.ref,
    }
    yield from (Feature("page", f"{name} {value}") for name, value in settings.items() if value)
    for side in ("left", "right", "top", "bottom"):
        yield Feature("page", f"margin {side}", 20 * getattr(sheet.page_margins, side))


def chart_features(chart: Any) -> Iterator[Feature]:
    """Yield a chart's kind, texts, settings, series and corners, each after its title."""
    root = chart._write()
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    for text in root.iter("t"):  # openpyxl reads an empty title as "None"
        text.text = "" if text.text == "None" else text.text
    title = "".join(text.text or "" for text in root.iterfind("chart/title//t"))
    found = [plot.tag for plot in root.iterfind("chart/plotArea/*") if plot.tag.endswith("Chart")]
    found += ["".join(t.text or "" for t in each.iter("t")) for each in root.iter("title")]
    found += [
        f"{e.tag} {normalised(e.get('val', ''))}" for e in root.iter() if e.tag in _CHART_SETTINGS
    ]
    found += [f"ink {c.get('val', '').upper()}" for c in root.iterfind("chart/title//r//srgbClr")]
    found += ["labels" for e in root.iter("showVal") if e.get("val") in ("1", "true")]
    for series in root.iter("ser"):
        cells = [f.text or "" for side in ("yVal", "val") for f in series.iterfind(f"{side}//f")]
        name = ",".join(text.rpartition("!")[2] for text in cells)
        found += [f"{name} {f.text.rpartition('!')[2]}" for f in series.iterfind("xVal//f")]
        paths = ("spPr//solidFill/*", "marker//solidFill/*", "dPt//solidFill/*")
        found += [f"{name} {c.get('val').upper()}" for path in paths for c in series.iterfind(path)]
        found.append(name)
        yield from _series_features(series, f"{title}: {name}")
    yield from (Feature("chart", f"{title}: {text}") for text in found)
    if isinstance(chart.anchor, str):
        yield Feature("chart", f"{title}: at {Area.parse(chart.anchor).a1}")
    for end in ("_from", "to"):
        if corner := getattr(chart.anchor, end, None):
            yield Feature("chart", f"{title}: {end} row", corner.row)
            yield Feature("chart", f"{title}: {end} column", corner.col)


def _series_features(series: Any, which: str) -> Iterator[Feature]:
    """Yield the name, line and markers of a series."""
    yield from (Feature("series", f"{which} named {v.text}") for v in series.iterfind("tx/v"))
    for line in series.iterfind("spPr/ln[solidFill]"):
        yield Feature("series", f"{which} line", int(line.get("w", 0)) / _POINT)
    for found in (*series.iterfind("spPr/ln/prstDash"), *series.iterfind("marker/symbol")):
        if found.get("val") not in (None, "solid", "none"):
            yield Feature("series", f"{which} {found.get('val')}")
