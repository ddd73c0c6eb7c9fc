"""A book's formulas are read here, with the places where a run of copies is broken."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from functools import cache, cached_property
from itertools import pairwise
from math import isnan
from typing import NamedTuple

from xlnn.arrays import Floats
from xlnn.auditing.discovery.lookups import Lookups, without_let
from xlnn.book.area import Area, quote_sheet
from xlnn.book.calc.references import TOKEN, translate
from xlnn.book.calc.resolver import Resolver, Trace, Unresolved
from xlnn.book.calc.syntax import OPERAND
from xlnn.book.protocol import Readable
from xlnn.errors import BadInput
from xlnn.project.cells import Cells
from xlnn.project.names import ANCHOR

MAX_CELLS = 2_000_000  # in the extent of a sheet that is searched
MAX_FORMULAS = 200_000
_LONG_RUN = 30  # copies
ACTIVATION_WORDS = re.compile(r"(?i)EXP\(|TANH\(|SINH\(|MAX\(|\^\(?-|POWER\([^,]*,\(?-")

Operand = Area | float | str | None  # None is one that cannot be followed
Step = tuple[int, int, int]  # sheets, rows and columns


class Formula(NamedTuple):
    """A formula is an outline with its operands. Copies of one formula have the same shape."""

    text: str
    outline: str
    operands: tuple[Operand, ...]
    shape: Hashable


class Formulas:
    """These are the numbers and the formulas of every sheet."""

    def __init__(self, book: Readable) -> None:
        self.sheets = book.sheets()
        self._order = {sheet: n for n, sheet in enumerate(self.sheets)}
        self._resolver = Resolver(book, lambda *_: None)
        self._address = cache(self._resolve)
        self._tracks = cache(self._copies_by_track)
        self._stored: dict[str, Floats] = {}
        texts: dict[Area, str] = {}
        cells = Cells(book)
        anchors = (cells.intact(name) for name in cells.names if name.startswith(ANCHOR))
        ours = {anchor.cell().sheet for anchor in anchors if anchor}
        extents = [book.extent(sheet) for sheet in self.sheets if sheet not in ours]
        self.skipped = [each.sheet for each in extents if each.rows * each.columns > MAX_CELLS]
        for extent in (each for each in extents if each.sheet not in self.skipped):
            texts |= book.formulas(extent)
            self._stored[extent.sheet] = book.stored(extent).numbers
        if len(texts) > MAX_FORMULAS:
            raise BadInput(
                f"{book.label} has over {MAX_FORMULAS:,} formulas, too many to search.",
                "Audit a copy with fewer updates, or say where the network is with --range.",
            )
        # Many books are full of lookups, and only one with an activation is worth the time.
        may_be_network = any(map(ACTIVATION_WORDS.search, texts.values()))
        self._lookups = Lookups(book) if may_be_network else None
        self.written = {cell: self.parse(text, cell) for cell, text in texts.items()}

    def __contains__(self, cell: Area | None) -> bool:
        return cell in self.written or cell in self.numbers

    @cached_property
    def numbers(self) -> dict[Area, float]:
        """These are the typed numbers and the formulas' results, in reading order."""
        return dict(each for sheet in self.sheets for each in self.numbers_on(sheet))

    def numbers_on(self, sheet: str) -> Iterator[tuple[Area, float]]:
        """Yield each cell of a sheet that has a number, with that number."""
        for r, row in enumerate(self._stored.get(sheet, ()), 1):
            for c, number in enumerate(row.tolist(), 1):
                if not isnan(number):
                    yield Area(sheet, r, c, r, c), number

    def parse(self, text: str, at: Area) -> Formula:
        """Take apart a formula that stands in this cell, following its lookups."""
        formula = self._parse(text, at)
        followed = without_let(self._lookups.followed(text, at)) if self._lookups else text
        if followed != text:
            return self._parse(followed, at)._replace(text=text, shape=formula.shape)
        return formula

    def _parse(self, text: str, at: Area) -> Formula:
        operands: list[Operand] = []
        shape: list[Hashable] = []
        pieces, end = [], 1
        for token in TOKEN.finditer(text):
            kind, word = token.lastgroup, token[0]
            if kind == "function":
                continue
            pieces.append(text[end : token.start()])
            end = token.end()
            if kind == "cells":
                area, row_fixed, column_fixed = self._address(word, at.sheet)
                operands.append(area)
                if area:
                    top = area.top if row_fixed else area.top - at.top
                    left = area.left if column_fixed else area.left - at.left
                    away = self._order[area.sheet] - self._order[at.sheet]
                    sheet = area.sheet if away and row_fixed and column_fixed else away
                    size = area.bottom - area.top, area.right - area.left
                    shape.append((sheet, top, left, row_fixed, column_fixed, size))
            else:
                is_text = word.startswith('"')
                named = kind != "number" and not is_text
                operands.append(
                    self._named(word, at) if named else word if is_text else float(word)
                )
                shape.append(word)
        outline = OPERAND.join([*pieces, text[end:]])
        return Formula(text, outline, tuple(operands), (outline, *shape))

    def moved(self, cell: Area, step: Step, times: int = 1) -> Area | None:
        """Return the cell that is some steps away, if the book reaches there."""
        sheet = self._order[cell.sheet] + times * step[0]
        row, column = cell.top + times * step[1], cell.left + times * step[2]
        inside = 0 <= sheet < len(self.sheets) and row > 0 and column > 0
        return Area(self.sheets[sheet], row, column, row, column) if inside else None

    def position(self, cell: Area) -> Step:
        """Return what sorts cells in reading order."""
        return self._order[cell.sheet], cell.top, cell.left

    def step(self, start: Area, end: Area) -> Step:
        """Return the step from one cell to another."""
        sheets = self._order[end.sheet] - self._order[start.sheet]
        return sheets, end.top - start.top, end.left - start.left

    @cached_property
    def mends(self) -> dict[Area, Formula]:
        """This is what each cell that breaks a run of copies would hold as one of the run.

        A mend only shows what the cell is for. The verdict is on what the cell really holds.
        """
        copies = self._copies
        steps = {
            shape: Counter(self.step(*pair) for pair in pairwise(cells))
            for shape, cells in copies.items()
        }
        overall: Counter[Step] = Counter()
        for counts in steps.values():
            overall.update(counts)
        usual = {step for step, _ in overall.most_common(2)}
        lines: dict[Hashable, list[Area]] = defaultdict(list)
        for cell in self.written:
            for axis in range(3):
                lines[_line(cell, axis)].append(cell)

        @cache
        def is_copied(line: Hashable, step: Step, times: int) -> bool:
            twins = [self._are_copies(c, self.moved(c, step, times)) for c in lines[line]]
            return 2 * sum(twins) > len(twins) > 1

        def has_own_run(hole: Area, shape: Hashable, axis: int) -> bool:
            """Tell whether a formula is copied along the run that it breaks, or as far across."""
            own = [len(self._run(self.written[hole].shape, hole, n)) for n in range(3)]
            run = len(self._run(shape, hole, axis))
            return own[axis] > 1 or max(own) >= max(run, 2)

        mends = {}
        for shape, cells in sorted(copies.items(), key=lambda each: len(each[1])):
            own = {step for step, count in steps[shape].most_common(1) if count > 1}
            for hole, source, step, way in self._holes(cells, usual | own):
                axis = next(n for n, distance in enumerate(step) if distance)
                if hole in self.written and has_own_run(hole, shape, axis):
                    continue
                line = _line(hole, axis)
                mend = self._copy(source, hole) if is_copied(line, step, -way) else None
                if mend and not self._starts_run(hole, axis, self.written[source], mend):
                    mends[hole] = mend
        return mends

    def mends_of_long_runs(self) -> dict[Area, Formula]:
        """Return the mends of the cells that surely belong to a long run of copies."""
        used = cache(lambda: {each for f in self.written.values() for each in f.operands})

        def belongs(cell: Area, mend: Formula, axis: int) -> bool:
            run = self._run(mend.shape, cell, axis)
            if len(run) < _LONG_RUN:
                return False
            if self.position(run[0]) < self.position(cell) < self.position(run[-1]):
                return True
            # At either end, a cell may rightly hold a starting value, or a number that is not used.
            anchored = self.written[run[0]].operands
            reads = (c for c in mend.operands if isinstance(c, Area) and c not in anchored)
            return all(_line(c, axis) == _line(cell, axis) for c in reads) and cell in used()

        return {c: m for c, m in self.mends.items() if any(belongs(c, m, n) for n in range(3))}

    def _run(self, shape: Hashable, cell: Area, axis: int) -> list[Area]:
        """List the copies of a formula that lie in line with a cell, in reading order."""
        return self._tracks(shape, axis).get(_track(cell, axis), [])

    def _copies_by_track(self, shape: Hashable, axis: int) -> dict[Hashable, list[Area]]:
        tracks = defaultdict(list)
        for cell in self._copies.get(shape, ()):
            tracks[_track(cell, axis)].append(cell)
        return tracks

    @cached_property
    def _copies(self) -> dict[Hashable, list[Area]]:
        copies = defaultdict(list)
        for cell in sorted(self.written, key=self.position):
            copies[self.written[cell].shape].append(cell)
        return copies

    def _starts_run(self, hole: Area, axis: int, source: Formula, mend: Formula) -> bool:
        """Tell whether the run works on from the hole's line, with no working before that line.

        The hole then has a starting value, and its mend would read such numbers as headings.
        """
        return any(
            read in self.written and _line(read, axis) == _line(hole, axis)
            for read, before in zip(source.operands, mend.operands, strict=False)
            if isinstance(read, Area) and before not in self.written
        )

    def _are_copies(self, one: Area, other: Area | None) -> bool:
        return other in self.written and self.written[one].shape == self.written[other].shape

    def _holes(self, cells: list[Area], steps: set[Step]) -> Iterator[tuple[Area, Area, Step, int]]:
        members = set(cells)
        for step in steps if len(cells) > 1 else ():
            for cell in cells:
                for way in (1, -1):
                    hole = self.moved(cell, step, way)
                    if hole and hole not in members and hole in self:
                        beyond = self.moved(cell, step, 2 * way), self.moved(cell, step, -way)
                        if not members.isdisjoint(beyond):
                            yield hole, cell, step, way

    def _copy(self, source: Area, to: Area) -> Formula | None:
        sheets, rows, columns = self.step(source, to)
        text = translate(self.written[source].text, rows, columns)
        if sheets:
            for token in reversed([t for t in TOKEN.finditer(text) if t["sheet"] and t["cells"]]):
                area = self._address(token[0], to.sheet)[0]
                if area and token[0].count("$") < 2:
                    if not (there := self.moved(area, (sheets, 0, 0))):
                        return None
                    text = (
                        text[: token.start()]
                        + quote_sheet(there.sheet)
                        + text[token.end("sheet") :]
                    )
        mend = self.parse(text, to)
        areas = [each for each in mend.operands if isinstance(each, Area)]
        whole = all(cell in self and cell != to for area in areas for cell in area.cells())
        is_array = text == self.written[source].text and not sheets
        return mend if areas and whole and not is_array and None not in mend.operands else None

    def _resolve(self, word: str, sheet: str) -> tuple[Area | None, bool, bool]:
        corner = word.rpartition("!")[2].partition(":")[0]
        area = self._named(word, Area.at(sheet, 1, 1))
        return area if isinstance(area, Area) else None, "$" in corner[1:], corner[0] == "$"

    def _named(self, word: str, at: Area) -> Operand:
        if word.upper() in ("TRUE", "FALSE"):
            return float(word.upper() == "TRUE")
        try:
            area, *others = self._resolver.resolve(word, at, Trace())
        except Unresolved:
            for defined in self._resolver.definitions.get(word.casefold(), []):
                if (token := TOKEN.fullmatch(defined.refers_to)) and token["number"]:
                    return float(token[0])
            return None
        return None if others else area


def _line(cell: Area, axis: int) -> Hashable:
    """Name the sheet, row or column that a cell is in."""
    return cell.sheet, axis, (0, cell.top, cell.left)[axis]


def _track(cell: Area, axis: int) -> Hashable:
    """Name the cells that lie in line with this one: across sheets, in its column or in its row."""
    return tuple(part for n, part in enumerate((cell.sheet, cell.top, cell.left)) if n != axis)
