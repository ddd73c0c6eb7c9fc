"""Operations are simplified as they are compiled, so that many spellings become one graph.

Numbers are combined, signs move outwards, and what changes nothing is dropped. A factor other
than 1 stays where it is, because `x/255` may be an input. No reference is ever dropped.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from xlnn.auditing.discovery.operations import NUMBER, OPERATIONS

if TYPE_CHECKING:
    from xlnn.auditing.discovery.graph import Graph

_SIMPLIFIED = {NUMBER, "-"}  # an operation on none of these stays as it is


class Algebra:
    """This adds operations to a graph in their simplest form."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def add(self, operation: str, *arguments: int) -> int:
        """Return a node that has this operation's value."""
        graph = self._graph
        if operation == "-":
            return self._negative(arguments[0])
        if _SIMPLIFIED.isdisjoint([graph.operations[each] for each in arguments]):
            return graph.add(operation, *arguments)
        signs, sizes = zip(*map(self._split, arguments), strict=True)
        numbers = [graph.today[n] if graph.operations[n] == NUMBER else None for n in sizes]
        if None not in numbers:
            value = float(OPERATIONS[operation](*np.multiply(signs, np.array(numbers))))
            if np.isfinite(value):
                return self._signed(value, graph.number(abs(value)))
        elif operation in ("*", "/"):
            if numbers[1] == 1 or (operation == "*" and numbers[0] == 1):
                size = sizes[0] if numbers[1] == 1 else sizes[1]
            else:
                size = graph.add(operation, *sizes)
            return self._signed(signs[0] * signs[1], size)
        elif operation == "+":
            terms = [node for node, number in zip(arguments, numbers, strict=True) if number != 0]
            return graph.add("+", *terms) if len(terms) > 1 else terms[0]
        elif operation == "^" and (signs[1], numbers[1]) == (1, 1):
            return arguments[0]
        return graph.add(operation, *arguments)

    def whole(self, formula: int) -> int:
        """Turn a whole formula `-(a-b)` into `b-a`, which shows what it starts from."""
        graph, (sign, size) = self._graph, self._split(formula)
        terms = graph.arguments[size] if sign < 0 and graph.operations[size] == "+" else ()
        if all(self._split(term)[0] > 0 for term in terms):
            return formula
        return graph.add("+", *map(self._negative, reversed(terms)))

    def _split(self, node: int) -> tuple[int, int]:
        """Return a node's sign, and the node without it."""
        is_negation = self._graph.operations[node] == "-"
        return (-1, self._graph.arguments[node][0]) if is_negation else (1, node)

    def _signed(self, sign: float, node: int) -> int:
        return self._negative(node) if sign < 0 else node

    def _negative(self, node: int) -> int:
        sign, size = self._split(node)
        return size if sign < 0 else self._graph.add("-", node)
