"""A sheet's formulas are compared here with the journal's copy, wherever they have been moved."""

from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from xlnn.book.area import Area
from xlnn.book.calc.references import TOKEN
from xlnn.book.fills import formulas_outside_bodies
from xlnn.book.formulas import normalised, outline
from xlnn.book.protocol import Readable
from xlnn.project.loader import Project
from xlnn.sheets.moves import Pairs, mover, with_cuts
from xlnn.sheets.owner_edits import as_expected, blocks_on, read_copy, unmoved_ranges

Move = Callable[[Area], Area]


class DrawnFormula(NamedTuple):
    """This is the cell in which one of our formulas should now be, and what that holds."""

    cell: Area
    found: str  # empty if it has no formula
    right: str

    @property
    def is_altered(self) -> bool:
        """Tell whether they differ by more than a program's spelling."""
        (title, *_), found, right = self
        return found != right and normalised(found, title) != normalised(right, title)


def drawn_formulas(project: Project, title: str, copy: str) -> list[DrawnFormula]:
    """List each formula of a fingerprint's copy."""
    drawn, names = read_copy(copy, title)
    present = formulas_outside_bodies(project.book, title)
    now = blocks_on(project.cells, title, dict(names))
    blocks = [(then, now[name]) for name, then in names if name in now and then.sheet == title]
    unmoved = unmoved_ranges(project, names)

    def compared(moved: Move | None) -> Iterator[DrawnFormula]:
        for then, right in sorted(drawn.items()):
            found = present.get(cell := moved(then) if moved else then, "")
            if moved or found != right:
                right = as_expected(right, found, title, moved or (lambda area: area), unmoved)
            yield DrawnFormula(cell, found, right)

    # Most sheets are as they were drawn, which is far quicker to tell than what has moved.
    is_in_place = all(then == area for then, area in blocks)
    if is_in_place and not any(formula.is_altered for formula in compared(None)):
        return list(compared(None))
    return list(compared(_moves(project.book, title, drawn, present, blocks)))


def _moves(
    book: Readable, title: str, drawn: dict[Area, str], present: dict[Area, str], blocks: Pairs
) -> Move:
    """Return what takes an area as it was drawn to where insertions, deletions and cuts put it."""
    twins = _same_cells(drawn, present)
    referred = [
        pair
        for then, cell in twins
        for pair in zip(_areas(drawn[then], title), _areas(present[cell], title), strict=False)
    ]

    def is_empty(area: Area) -> bool:
        return not (book.formulas(area) or book.stored(area).filled.any())

    of_values = [pair for pair in blocks if pair[0].part(0, 0) not in drawn]
    moved = mover(twins + of_values, hints=referred)
    expected = set(map(moved, drawn))
    missing = {then: text for then, text in drawn.items() if moved(then) not in present}
    extra = {cell: text for cell, text in present.items() if cell not in expected}
    cuts = _same_cells(missing, extra) + blocks
    return with_cuts(moved, [cut for cut in cuts if is_empty(moved(cut[0]))], is_empty)


def _same_cells(then: dict[Area, str], now: dict[Area, str]) -> Pairs:
    """Pair formulas by their order and outline, which inserting rows or columns leaves alone."""
    old, new = sorted(then), sorted(now)
    outlines = [outline(then[cell]) for cell in old], [outline(now[cell]) for cell in new]
    return [
        (old[first + n], new[second + n])
        for first, second, length in SequenceMatcher(None, *outlines).get_matching_blocks()
        for n in range(length)
    ]


def _areas(formula: str, title: str) -> list[Area]:
    areas = (Area.parse(token[0], title) for token in TOKEN.finditer(formula) if token["cells"])
    return [area for area in areas if area.sheet == title]
