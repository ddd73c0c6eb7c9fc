"""A book's formulas become one graph of operations on single numbers, to be tried at any values.

Rounding is left out and 2.718 is e, so that a formula is judged by what it means.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import Any

import numpy as np

from xlnn.auditing.discovery.algebra import Algebra
from xlnn.auditing.discovery.formulas import Formula, Formulas
from xlnn.auditing.discovery.operations import CELL, MAX_RANGE, NUMBER, OPERATIONS, Compiler
from xlnn.book.area import Area
from xlnn.book.calc.syntax import parse
from xlnn.book.calc.values import Uncertain


class Graph:
    """Nodes are numbered so that each comes after its arguments.

    A cell's one argument is its formula. It has none if it is typed, empty or not understood.
    """

    def __init__(
        self,
        formulas: Formulas,
        mends: dict[Area, Formula],
        has_keyed_data: bool = False,
        constants: dict[Area, float] | None = None,
    ) -> None:
        """Read the cells in `constants` as numbers in the formulas that use them.

        With keyed data, the 1 of `1*w` may be an input, so nothing is simplified.
        """
        self.constants = constants or {}
        self.formulas, self.mends, self.has_keyed_data = formulas, mends, has_keyed_data
        self.operations: list[str] = []
        self.arguments: list[tuple[int, ...]] = []
        self.cells: dict[int, Area] = {}
        self.nodes: dict[Area, int] = {}
        self.today: dict[int, Any] = {}  # the values in the book as it stands
        self.switches: set[int] = set()  # where circular references are cut, and taken as given
        self._shared: dict[Any, int] = {}
        self._parse = cache(parse)
        self._arrays: dict[tuple[str, str], Any] = {}
        self._algebra = Algebra(self)
        self._compiler = Compiler(self, self.add if has_keyed_data else self._algebra.add)
        self._add_all(formulas.written | mends)
        self.meant = len(self.operations)  # later operations are of formulas that were mended
        # The arguments that mended cells really have.
        self.written = {self.nodes[c]: self.compile(formulas.written.get(c), c) for c in mends}
        for node in list(self.cells):
            if node not in self.today:
                self.today[node] = self.evaluate(node, self.today)

    @cached_property
    def users(self) -> dict[int, list[int]]:
        """These are the nodes that take each node as an argument, as written or as mended."""
        users = defaultdict(list)
        for node, arguments in (*enumerate(self.arguments), *self.written.items()):
            for argument in arguments:
                users[argument].append(node)
        return users

    def add(self, operation: str, *arguments: int) -> int:
        """Return the node for an operation, which all formulas that make it share."""
        key = operation, arguments
        if (node := self._shared.get(key)) is None:
            node = self._shared[key] = self._new(operation, arguments)
        return node

    def number(self, value: float) -> int:
        """Return the node for a number that is written in a formula."""
        if value not in self._shared:
            self._shared[value] = node = self._new(NUMBER, ())
            self.today[node] = np.float64(value)
        return self._shared[value]

    def cell(self, cell: Area) -> int:
        """Return a cell's node."""
        node = self.nodes.get(cell)
        return self._add_cell(cell, ()) if node is None else node

    def is_empty(self, node: int) -> bool:
        """Tell whether a node is a cell with neither a number nor a formula."""
        return node in self.cells and self.cells[node] not in self.formulas

    def is_opaque(self, node: int) -> bool:
        """Tell whether a node is a cell whose formula is not understood."""
        return self.cells.get(node) in self.formulas.written and not self.really(node)

    def really(self, node: int) -> tuple[int, ...]:
        """Return a node's arguments in the book as it stands, without any mend."""
        return self.written.get(node, self.arguments[node])

    def compile(self, formula: Formula | None, cell: Area) -> tuple[int, ...]:
        """Return the node of a formula in this cell, or nothing if it is not understood."""
        if formula is None:
            return ()
        try:
            result = self._arrays.get((cell.sheet, formula.text))
            if result is None:
                result = self._compiler.compile(self._parse(formula.outline), formula.operands)
            if isinstance(result, int):
                return (self._algebra.whole(result),)
            self._arrays[cell.sheet, formula.text] = result
            row, column = (self._copies_before(cell, *way) for way in ((1, 0), (0, 1)))
            return (int(result[row % len(result), column % result.shape[1]]),)
        except (Uncertain, ValueError, RecursionError):
            return ()

    def evaluate(
        self, node: int, values: dict[int, Any], is_fixed: Callable[[int], bool] | None = None
    ) -> Any:
        """Work out a node, adding to `values`. A cell that `is_fixed` keeps today's value."""
        if (value := values.get(node)) is not None:
            return value
        operation, arguments = self.operations[node], self.really(node)
        if not arguments or (is_fixed and operation == CELL and is_fixed(node)):
            return self.today.get(node, np.float64(0))
        if operation == CELL:
            values[node] = np.float64(np.nan)  # which ends a circular reference
            value = self.evaluate(arguments[0], values, is_fixed)
        else:
            value = OPERATIONS[operation](*[self.evaluate(a, values, is_fixed) for a in arguments])
        values[node] = value
        return value

    def upstream(self, nodes: list[int], enters: Callable[[int], bool]) -> set[int]:
        """Return these nodes and all that feed them, looking behind those that it `enters`."""
        found, waiting = set(nodes), list(nodes)
        while waiting:
            for argument in self.really(waiting.pop()):
                if argument not in found:
                    found.add(argument)
                    if enters(argument):
                        waiting.append(argument)
        return found

    def _new(self, operation: str, arguments: tuple[int, ...]) -> int:
        self.operations.append(operation)
        self.arguments.append(arguments)
        return len(self.operations) - 1

    def _add_cell(self, cell: Area, arguments: tuple[int, ...]) -> int:
        node = self.nodes[cell] = self._new(CELL, arguments)
        self.cells[node] = cell
        if cell in self.formulas.numbers:
            self.today[node] = np.float64(self.formulas.numbers[cell])
        elif not arguments:  # such as =RAND() that was never calculated
            self.today[node] = np.float64(math.sin(node) / 2 if cell in self.formulas else 0)
        return node

    def _add_all(self, formulas: dict[Area, Formula]) -> None:
        started: dict[Area, int] = {}  # the cells being worked on, with their places in `waiting`
        waiting = list(reversed(formulas))
        while waiting:
            cell = waiting[-1]
            if cell in self.nodes:
                started.pop(waiting.pop(), None)
            elif cell in started:
                self._add_cell(cell, self.compile(formulas[cell], cell))
            else:
                started[cell] = len(waiting)
                used = [c for c in _used(formulas[cell]) if c in formulas and c not in self.nodes]
                waiting += [c for c in used if c not in started]
                first = min((started[c] for c in used if c in started), default=None)
                circle = [c for c, n in started.items() if n >= first] if first else []
                if switch := next((c for c in circle if _is_switch(formulas[c], formulas)), None):
                    self.switches.add(self._add_cell(switch, ()))
                    del waiting[started[switch] :]
                    started = {c: n for c, n in started.items() if n < len(waiting)}

    def _copies_before(self, cell: Area, rows: int, columns: int) -> int:
        """Count the cells of the same array formula that lie above this one, or to its left."""
        written, count = self.formulas.written, 0
        text = written[cell].text if cell in written else None
        while (cell := cell.part(-rows, -columns)) in written and written[cell].text == text:
            count += 1
        return count


def _is_switch(formula: Formula, formulas: dict[Area, Formula]) -> bool:
    """Tell whether a formula is like `IF(reset, start, new)`, as in a circular sheet."""
    is_choice = formula.outline.upper().startswith("IF(")
    return is_choice and formulas.keys().isdisjoint(formula.operands[:1])


def _used(formula: Formula) -> Iterator[Area]:
    for area in formula.operands:
        if isinstance(area, Area):
            if area.top == area.bottom and area.left == area.right:
                yield area
            elif area.rows * area.columns <= MAX_RANGE:
                yield from area.cells()
