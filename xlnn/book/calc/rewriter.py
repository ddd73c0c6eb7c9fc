"""Split a formula into its outline and its operands, and list what it depends on."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from xlnn.book.area import Area, one_cell
from xlnn.book.block import Block, CellError, Value
from xlnn.book.calc.cell_cache import PlainCells
from xlnn.book.calc.evaluator import compiled
from xlnn.book.calc.functions.signatures import Cells, Scope
from xlnn.book.calc.references import PIECES, TOKEN, translate
from xlnn.book.calc.resolver import NotCells, Resolver, Trace, Unresolved
from xlnn.book.calc.syntax import OPERAND
from xlnn.book.calc.values import NUMERAL, Uncertain, checked
from xlnn.book.protocol import Readable

_SHAPE_ONLY = {"ROW(", "ROWS(", "COLUMN(", "COLUMNS("}
_REACHING = {"OFFSET(", "INDIRECT(", "SUMIF(", "AVERAGEIF("}


@dataclass(slots=True)
class Rewritten:
    """A rewritten formula has a mark for each constant and reference, and lists what it reads."""

    outline: str = ""
    operands: list[Any] = field(default_factory=list)  # a value, an area or a list of areas
    reads: list[Area] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # in lower case
    parameters: list[Area] = field(default_factory=list)  # cells that place its dynamic names
    problem: str | None = None  # why it cannot be worked out; follows "it"

    @property
    def sources(self) -> list[Area]:
        """List every area in which a change may alter the result."""
        return self.reads + self.parameters

    def run(self, cells: Cells, at: Area, is_array: bool = False) -> Any:
        """Return the result for the formula that fills this area, or raise `Uncertain`."""
        if self.problem:
            raise Uncertain(self.problem)
        try:
            result = compiled(self.outline, is_array)(Scope(cells, at, self.operands))
        except RecursionError:
            raise Uncertain("is too involved to follow") from None
        return checked(result) if result is NUMERAL else result


class Rewriter:
    """A book's formulas are rewritten for the evaluator, each distinct operand only once."""

    def __init__(self, book: Readable, read: Callable[[Area], Block]) -> None:
        self.sheets = book.sheets()
        self.extent = cache(book.extent)
        self.resolver = Resolver(book, self.evaluate)
        self._cells = PlainCells(book, read)
        self._operands: dict[str, dict[str, Rewritten]] = defaultdict(dict)  # by sheet and text

    def rewrite(self, text: str, at: Area, trace: Trace | None = None) -> Rewritten:
        """Take apart the formula of the cell `at`, and follow its names and tables."""
        pieces, known = PIECES.split(text.removeprefix("=")), self._operands[at.sheet]
        formula, functions, measured = Rewritten(), set(), 0
        for place in range(1, len(pieces), 2):
            if (word := pieces[place])[-1] == "(":
                functions.add(function := word.upper())
                measured = place + 2 if function in _SHAPE_ONLY and not pieces[place + 1] else 0
                continue
            if trace or not (operand := known.get(word)):
                operand = self._operand(word, at, trace or Trace())
                if not (trace or word[-1] == "]"):  # a table's part may depend on the row
                    known[word] = operand
            pieces[place] = operand.outline
            formula.operands += operand.operands
            if place != measured or (pieces[place + 1][:1], operand.outline) != (")", OPERAND):
                formula.reads += operand.reads
            if operand.names or operand.problem:
                formula.names += operand.names
                formula.parameters += operand.parameters
                formula.problem = formula.problem or operand.problem
        formula.outline = "".join(pieces)
        if ":" in formula.outline or not functions.isdisjoint(_REACHING):
            self._allow_for(formula, functions)
        return formula

    def evaluate(self, text: str, at: Area, trace: Trace) -> Value:
        """Return the value of an expression within a name, or raise `Unresolved`."""
        formula = self.rewrite(text, at, trace)
        trace.parameters += formula.sources
        if re.search(r"(?i)\b(ROW|COLUMN)\(\)", text):
            raise Unresolved("depends on the cell that uses it")
        if formula.problem:
            raise Unresolved(formula.problem)
        try:
            value: Value = formula.run(self._cells, at)
        except Uncertain as reason:
            raise Unresolved(f"{reason}, so it does not come to one value or a range") from None
        return 0.0 if value is None else value

    def _operand(self, word: str, at: Area, trace: Trace) -> Rewritten:
        """Rewrite one constant or reference."""
        if at.sheet and (cell := one_cell(word, at.sheet)):
            return Rewritten(OPERAND, [cell], [cell])
        token = TOKEN.fullmatch(word)
        assert token
        if (constant := _constant(token)) is not None:
            return Rewritten(OPERAND, [constant])
        formula, followed = Rewritten(OPERAND, [None]), len(trace.names)
        try:
            try:
                areas = self.resolver.resolve_token(token, at, trace)
                formula = Rewritten(OPERAND, [areas if areas[1:] else areas[0]], areas)
            except NotCells:
                if not token["name"]:
                    raise
                formula = self.rewrite(self.resolver.follow(token, at, trace).refers_to, at, trace)
                formula.outline = f"({formula.outline})"
        except Unresolved as reason:
            formula.problem = str(reason)
        formula.parameters += trace.parameters
        for defined in trace.names[followed:]:
            formula.names.append(defined.name.casefold())
            if at.sheet and translate(defined.refers_to, 1, 1) != defined.refers_to:
                formula.problem = f"uses the name {defined.name}, whose address lacks $ signs"
        return formula

    def _allow_for(self, formula: Rewritten, functions: set[str]) -> None:
        """Add dependencies for functions that reach beyond the references in the formula."""
        reached: set[str] = set()
        if "OFFSET(" in functions or ":" in formula.outline:
            reached = {area.sheet for area in formula.sources}
        if "INDIRECT(" in functions:
            reached = set(self.sheets)
        formula.reads += map(Area.whole_sheet, reached)
        if functions & {"SUMIF(", "AVERAGEIF("} and formula.reads:
            # These stretch their last range to the size of their first.
            rows, columns = map(max, zip(*(area.shape for area in formula.reads), strict=True))
            summed = re.finditer(rf"(?i)IF\([^()]*,.*?,\s*{OPERAND}\)", formula.outline)
            for call in summed:
                area = formula.operands[formula.outline.count(OPERAND, 0, call.end()) - 1]
                if type(area) is Area and area.shape != (rows, columns):
                    formula.reads.append(area.part(0, 0, rows, columns))


def _constant(token: re.Match[str]) -> Value:
    word = token[0]
    if token.lastgroup == "number" and not token["sheet"]:
        return float(word)
    if token.lastgroup == "literal":
        return word[1:-1].replace('""', '"') if word.startswith('"') else CellError(word)
    return {"TRUE": True, "FALSE": False}.get(word.upper())
