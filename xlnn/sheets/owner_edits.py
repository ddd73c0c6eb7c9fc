"""These functions tell what its owner has done to one of our sheets since we wrote it."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Container, Iterable
from functools import cache

import numpy as np

from xlnn.book.area import Area
from xlnn.book.block import Block
from xlnn.book.calc.references import TOKEN
from xlnn.book.fills import altered_in_bodies, fills_on, formulas_outside_bodies
from xlnn.book.formulas import normalised
from xlnn.book.protocol import Readable
from xlnn.project.cells import Cells
from xlnn.project.codec import expand_lines
from xlnn.project.fingerprint import BlockFingerprint, SheetFingerprint
from xlnn.project.loader import Project
from xlnn.project.names import PICK, STATUS
from xlnn.project.outputs import among

Operations = tuple[str, ...]  # a formula's operators and functions, in order

# How LibreOffice saves a cell that holds TRUE or FALSE.
_BOOLEANS = ("=TRUE()", "=FALSE()")
# Workbooks hold checksums that were made with these two patterns, so they must not change.
_VARYING = re.compile(r"""'[^']*'|"[^"]*"|\dE[-+]\d|(?:TRUE|FALSE)\(\)|_XLFN\.""")
_OPERATION = re.compile(r"[-+*/^&<>=]|[A-Z]+\(")
_ZEROS = str.maketrans("123456789", "0" * 9)


def fixed_content(book: Readable, sheet: str, blocks: Iterable[Area]) -> int:
    """Return a checksum of the cells outside those blocks, wherever they have been moved to."""
    texts, formulas = fixed_cells(book, sheet, blocks)
    alike = [formula.translate(_ZEROS) for formula in formulas.values()]
    return fixed_checksum(texts, Counter(map(cache(operations), alike)))


def fixed_cells(
    book: Readable, sheet: str, blocks: Iterable[Area]
) -> tuple[list[str], dict[Area, str]]:
    """Return the values outside those blocks as sorted texts, and the sheet's formulas."""
    extent = book.extent(sheet)
    cells, present = book.stored(extent), formulas_outside_bodies(book, sheet)
    formulas = {cell: text for cell, text in present.items() if text not in _BOOLEANS}
    fixed = cells.filled
    for area in (*blocks, *formulas, *fills_on(book.defined_names(), sheet)):
        if area.sheet == sheet:
            fixed[area.top - 1 : area.bottom, area.left - 1 : area.right] = False
    values = (cells[row, column] for row, column in np.argwhere(fixed).tolist())
    texts = (f"{v:.9g}" if isinstance(v, float) else str(v).strip() for v in values)
    return sorted(filter(None, texts)), formulas


def operations(formula: str) -> Operations:
    """Return the part of a formula that stays as it is when cells move or a program saves it."""
    return tuple(_OPERATION.findall(_VARYING.sub("", formula.upper())))


def fixed_checksum(texts: list[str], formulas: Counter[Operations]) -> int:
    """Return the checksum of a sheet with these fixed texts, and so many of each formula."""
    listed = "".join(f"{list(each)}, " * count for each, count in sorted(formulas.items()))
    return zlib.crc32(f"({texts}, [{listed[:-2]}])".encode())


def is_shared(name: str) -> bool:
    """Return whether others write into a block too: the user, the audit or the buttons."""
    return name.startswith(PICK) or name == STATUS


def changing_blocks(blocks: dict[str, Area], filled: Container[str]) -> dict[str, Area]:
    """Return the blocks whose values change between drawings."""
    return {name: area for name, area in blocks.items() if name in filled or is_shared(name)}


def blocks_on(cells: Cells, sheet: str, names: Iterable[str]) -> dict[str, Area]:
    """Return the area of each of those names that is still on the sheet."""
    regions = {name: cells.intact(name) for name in names}
    return {name: r.areas[0] for name, r in regions.items() if r and r.areas[0].sheet == sheet}


def has_edited_blocks(
    book: Readable,
    blocks: dict[str, Area],
    then: SheetFingerprint,
    last_values: Callable[[], dict[str, Block]] | None = None,
) -> bool:
    """Return whether a block that we fill holds a formula, or a value that is not ours.

    Where cells were also cleared, that takes the `last_values` that were written.
    """
    partly_cleared = {}
    for name in filter(blocks.__contains__, then.blocks):
        if any(text not in _BOOLEANS for text in book.formulas(blocks[name]).values()):
            return True
        held = book.read(blocks[name])
        if (now := BlockFingerprint.of(held)).shows_typing_since(then.blocks[name]):
            return True
        if not now.matches(then.blocks[name]) and held.filled.any():
            partly_cleared[name] = held
    if not (partly_cleared and last_values):
        return False
    ours = last_values()
    return not all(n in ours and _is_part_of(held, ours[n]) for n, held in partly_cleared.items())


def _is_part_of(held: Block, ours: Block) -> bool:
    are_ours = among(held.numbers[~np.isnan(held.numbers)], ours.numbers).all()
    return bool(are_ours) and {*held.others.values()} <= {*ours.others.values()}


def read_copy(copy: str, title: str) -> tuple[dict[Area, str], list[tuple[str, Area]]]:
    """Return a fingerprint's copy of a sheet's formulas by cell, and where each name then was."""
    lines = [line.split(" ", 1) for line in expand_lines(copy)]
    formulas = {Area.parse(cell, title): text for cell, text in lines if text[0] == "="}
    return formulas, [(name, Area.parse(text, title)) for name, text in lines if text[0] != "="]


def unmoved_ranges(project: Project, names: list[tuple[str, Area]]) -> list[Area]:
    """List the areas of the owner's names that are still where they were."""
    places = project.parsed.places
    return [area for name, area in names if name in places and area in places[name].areas]


def has_edited_formulas(project: Project, title: str, then: SheetFingerprint) -> bool:
    """Return whether a formula differs from the journal's copy, which format 1 did not keep."""
    if not then.formulas:
        return False
    if altered_in_bodies(project.book, title):
        return True
    drawn, names = read_copy(then.formulas, title)
    present, unmoved = formulas_outside_bodies(project.book, title), unmoved_ranges(project, names)

    def differs(formula: str, found: str) -> bool:
        right = as_expected(formula, found, title, lambda area: area, unmoved)
        return normalised(found, title) != normalised(right, title)

    pairs = ((text, present.get(cell, "")) for cell, text in drawn.items())
    return any(formula != found and differs(formula, found) for formula, found in pairs)


def as_expected(
    formula: str, found: str, title: str, moved: Callable[[Area], Area], unmoved: list[Area]
) -> str:
    """Return the formula as it should read now that its owner may have moved cells.

    A reference to another sheet is taken as found, unless it is to a range that has not moved.
    """
    references = (token[0] for token in TOKEN.finditer(found) if token["cells"] or token["lost"])

    def move(token: re.Match[str]) -> str:
        if not token["cells"]:
            return token[0]
        area, as_found = Area.parse(token[0], title), next(references, token[0])
        if area.sheet != title:
            return token[0] if any(map(area.overlap, unmoved)) else as_found
        if moved(area) == area:
            return token[0]
        return moved(area).fixed if "$" in token[0] else moved(area).a1

    return TOKEN.sub(move, formula)


def boolean_formulas(book: Readable, area: Area) -> list[Area]:
    """Return the cells in which LibreOffice has turned TRUE or FALSE into a formula."""
    return [cell for cell, text in book.formulas(area).items() if text in _BOOLEANS]
