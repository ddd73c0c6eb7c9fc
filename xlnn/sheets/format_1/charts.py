"""This module tells whether a sheet's charts are as format 1 drew them."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from xlnn.book.appearance import chart_features
from xlnn.book.area import Area
from xlnn.sheets.format_1.traits import TEXT, are_known, without_digits

_SERIES = re.compile(
    r"(\S+\$\d+)(?: \S+\$\d+| (?:1F5C99|B8560F|22703D|B42318|7048A8|1F2933|616E7C))?"
)
_SETTINGS = {
    "history": r"scatterChart|logBase 10\.0",
    "report": r"(scatter|bar)Chart|barDir BAR|logBase 10\.0|min 0\.0|max 1\.0",
}
_FRAMES = {"history": {(0, 5, 17)}, "report": {(0, 4, 16), (4, 9, 16), (0, 9, 16)}}  # and heights


def are_as_drawn(sheet: Any, key: str, blocks: Collection[Area], names: Collection[str]) -> bool:
    """Tell whether each has format 1's frame, settings and texts. `names` are the columns'."""
    found = [_facts(chart) for chart in sheet._charts]
    if key == "history" and sum("logBase 10.0" in facts for _, facts in found) != 1:
        return False
    return all(
        _is_in_its_frame(sheet, key, chart)
        and "ink 1F2933" in facts
        and ("legendPos B" in facts) == (len({f for f in facts if re.fullmatch(r"\$\S+", f)}) > 1)
        and all(_is_ours(fact, key, title in names, blocks, names) for fact in facts)
        for chart, (title, facts) in zip(sheet._charts, found, strict=True)
    )


def _facts(chart: Any) -> tuple[str, set[str]]:
    """Return a chart's title, and its features without that."""
    texts = [feature.text for feature in chart_features(chart) if feature.kind == "chart"]
    title = texts[0].rpartition(": ")[0]  # the first is its kind
    return title, {text[len(title) + 2 :] for text in texts}


def _is_in_its_frame(sheet: Any, key: str, chart: Any) -> bool:
    start, end = getattr(chart.anchor, "_from", None), getattr(chart.anchor, "to", None)
    if not (start and end):
        return False
    # A program may save a corner as the far edge of the cell before it.
    frames = _FRAMES.get(key, ())
    found = start.col, end.col, end.row - start.row
    covered = ((r, c) for r in range(start.row + 2, end.row) for c in range(start.col + 2, end.col))
    return any(
        all(0 <= a - b <= 1 for a, b in zip(f, found, strict=True)) for f in frames
    ) and not any(sheet._cells[place].has_style for place in covered if place in sheet._cells)


def _is_ours(
    fact: str, key: str, is_of_a_column: bool, blocks: Iterable[Area], names: Collection[str]
) -> bool:
    if series := _SERIES.fullmatch(fact):
        cells = Area.parse(series[1])
        return any((cells.top, cells.bottom) == (block.top, block.bottom) for block in blocks)
    settings = rf"{_SETTINGS[key]}|ink 1F2933|legendPos B|(_from|to) (row|column)"
    if re.fullmatch(settings + r"|(min|max) \S+" * is_of_a_column, fact):
        return True
    plain = {fact, *(fact.replace(name, "", 1) for name in names), *map(fact.removesuffix, names)}
    return any(are_known([(TEXT, without_digits(text))]) for text in plain)
