"""This module tells whether a sheet looks as format 1 drew it, from tables of all that it drew."""

import re
import textwrap
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from xlnn.book.appearance import Feature, Look, cell_looks, features
from xlnn.book.area import Area
from xlnn.project.names import PICK
from xlnn.sheets.format_1 import charts
from xlnn.sheets.format_1.traits import are_known, font_traits
from xlnn.sheets.owner_formatting import FITTED_HEIGHT, TOLERANCE
from xlnn.sheets.page import BUTTON_ROW, FIRST_ROW

_FILLS = {  # by font
    "9 1F2933": "E3EFFB F3F5F7",
    "9 1F2933 b": "none E3EFFB FDEBDC",
    "10 0000C0": "FFF9DB",
    "10 0000C0 b": "FFF9DB",
    "10 1F2933": "none E3EFFB E6F4EA F3F5F7 FDEBDC",
    "10 1F2933 b": "none E3EFFB E4E7EB E6F4EA FDEBDC",
    "10 FFFFFF b": "1F2933 1F5C99 616E7C B8560F",
    "12 1F2933 b": "E3EFFB",
    "12 FFFFFF b": "1F2933 1F5C99 22703D 616E7C B8560F",
    **dict.fromkeys(("9 616E7C", "10 616E7C", "10 616E7C i", "10 22703D", "10 B42318"), "none"),
    **dict.fromkeys(("10 B8560F", "10 1F5C99 b", "10 22703D b", "10 B8560F b"), "none"),
    **dict.fromkeys(("11 1F2933 b", "11 616E7C b", "12 1F5C99 b", "16 1F2933 b"), "none"),
    **dict.fromkeys(("12 B42318 b", "12 22703D b"), "none"),
}
_FRAME = r"((thin (C9D1D9|616E7C) ){4})?\w+ \w+ \w+ [01] 0 True"
_NUMBERS = {
    "start": r"general|0\.0{6}",
    "record": r"general|#,##0|(\[<.*)?0\.0{9}",
    "step": r"general|0\.0{6,8}|0\.0e\+00|true;true;false",
    "predict": r".*",  # as its table's columns had them
    "": r"general|#,##0|0\.0+(e\+00)?|0\.0%|;;;|\[<.*",
}
_WIDTHS: dict[str, Sequence[Sequence[float]]] = {  # by column, the last for all the rest
    "start": ([24], [104]),
    "record": ([21], [14]),
    "step": ([15], [12]),
    "history": ([8], [8], [18], [18], [18], [2], (10.5, 13, 15, 24)),
    "report": ([28], [12]),
    "predict": (range(22, 51), range(16, 41), [16], [16], [16], range(18, 57)),
    "audit": ((13, 16, 17, 21, 40, 52),),
}
_HEADER_ROW, _GAP, _BUTTONS = 5, 7, 30  # the row of Predictions' headers, and two heights
_MAX_LINES = 8  # that were kept for a text that changes
_PAGE = r"page (orientation|scale \[\d+, 0|panes \(0|titles)"
_FEATURES = {
    "step": r"merge|page breaks|page area A1:([L-Z]|[A-Z]{2,})\d+$|"
    r"condition (notBetween  -(999|10000000)\.0 |between  -?1E-|expression (22703D|B42318|B8560F))",
    "report": r"merge|page breaks|page area A1:[I-Z]+\d+$|chart",
    "history": r"chart",
    "audit": r"merge|link A\d+ (?!\w+:)",
}


def looks_as_drawn(
    sheet: Any, key: str, blocks: Mapping[str, Area], names: Collection[str] = ()
) -> bool:
    """Tell whether format 1 would have drawn all that a sheet has. `names` are the columns'."""
    key = "step" if key == "replay" else key
    numbers = _NUMBERS.get(key, _NUMBERS[""])
    known = "|".join(filter(None, (_PAGE, _FEATURES.get(key))))
    picks = [area for name, area in blocks.items() if name.startswith(PICK)]
    looks, found = cell_looks(sheet), features(sheet)
    heights = _Heights(sheet, found)

    def is_our_look(look: Look) -> bool:
        fills = _FILLS.get(look.font.removeprefix("Calibri "), "").split()
        patterns = (_FRAME, look.frame), (numbers, look.number)
        fill = look.fill.removeprefix("solid ") or "none"
        return fill in fills and all(re.fullmatch(*pair) for pair in patterns)

    def is_our_feature(feature: Feature) -> bool:
        if feature.kind in ("width", "height"):
            place = int(feature.text)
            sizes = (
                _widths(sheet, key, place)
                if feature.kind == "width"
                else heights.of(place, feature)
            )
            return any(abs(feature.size - size) <= TOLERANCE[feature.kind] for size in sizes)
        if feature.kind == "series":
            is_our_line = (
                feature.text.endswith(" line") and min(abs(feature.size - 1.5), feature.size) < 0.2
            )
            return is_our_line or " named " in feature.text or feature.text.endswith(" circle")
        if feature.kind == "validation":
            return any(map(Area.parse(feature.text.split()[0], sheet.title).overlap, picks))
        if feature.text.startswith("margin"):
            return abs(feature.size - 10) <= TOLERANCE["page"]
        return bool(re.match(known, f"{feature.kind} {feature.text}"))

    # On these sheets, each column of a block had one look from top to bottom.
    even = blocks.values() if key in ("record", "predictions", "history") else ()
    fonts = font_traits(sheet, key, looks, blocks)
    return (
        all(map(is_our_look, set(looks.values())))
        and all(map(is_our_feature, found))
        and are_known(trait for trait in fonts if trait[0].partition("|")[2] not in names)
        and charts.are_as_drawn(sheet, key, blocks.values(), names)
        and all(
            len({looks.get((row, column)) for row in range(area.top, area.bottom + 1)}) == 1
            for area in even
            for column in range(area.left, area.right + 1)
        )
    )


def _widths(sheet: Any, key: str, column: int) -> Sequence[float]:
    if key == "predictions":
        header = sheet._cells.get((_HEADER_ROW, column))
        return [min(26, max(14, len(str(header and header.value)) * 0.94 + 2.5))]
    return _WIDTHS[key][min(column, len(_WIDTHS[key])) - 1]


class _Heights:
    """Format 1 made a row just tall enough for the lines of its texts."""

    def __init__(self, sheet: Any, found: set[Feature]) -> None:
        self._widths = {
            int(feature.text): feature.size for feature in found if feature.kind == "width"
        }
        self._ends = {(m.min_row, m.min_col): m.max_col for m in sheet.merged_cells.ranges}
        self._rows: dict[int, list[Any]] = {}
        for (row, _), cell in sheet._cells.items():
            if cell.value is not None or cell.alignment.wrap_text:
                self._rows.setdefault(row, []).append(cell)

    def of(self, row: int, found: Feature) -> Iterator[float]:
        """Yield the heights that format 1, or a program that fits rows, could have given a row."""
        cells = self._rows.get(row, [])
        needed = [[n * cell.font.sz * 1.35 + 3 for n in self._lines(cell)] for cell in cells]
        wrapped = [
            min(n) for n, cell in zip(needed, cells, strict=True) if cell.alignment.wrap_text
        ]
        yield from (h for each in needed for h in each if h >= max(wrapped, default=0))
        yield from [_BUTTONS] * (row == BUTTON_ROW) + [_GAP] * (not cells)
        if found.size < FITTED_HEIGHT and max(wrapped, default=0) < FITTED_HEIGHT:
            yield found.size

    def _lines(self, cell: Any) -> Collection[int]:
        if not cell.alignment.wrap_text:
            return [1]
        if cell.data_type != "s" or cell.row == FIRST_ROW:  # where Start has its status
            return range(1, _MAX_LINES + 1)
        end = self._ends.get((cell.row, cell.column), cell.column)
        width = sum(self._widths.get(column, 8.43) for column in range(cell.column, end + 1))
        letters = width / cell.font.sz / (0.094 if cell.font.b else 0.088)
        fits = {max(1, int(letters * error)) for error in (0.99, 1, 1.01)}  # saves round widths
        lines = str(cell.value).split("\n")
        return {sum(len(textwrap.wrap(line, fit)) or 1 for line in lines) for fit in fits}
