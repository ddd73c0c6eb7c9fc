"""The spreadsheet functions that networks are built from are reduced here to a few operations."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from xlnn.auditing.discovery.formulas import Operand
from xlnn.book.area import Area
from xlnn.book.calc.syntax import Node
from xlnn.book.calc.values import Uncertain

if TYPE_CHECKING:
    from xlnn.auditing.discovery.graph import Graph

CELL, NUMBER = "cell", "number"  # in place of an operation
MAX_RANGE = 5000  # cells
_NEARLY_E = 0.02  # 2.7 is the shortest that people write
_TEXT = -1  # in place of a node


def _power(base: Any, exponent: Any) -> Any:
    is_e = np.ndim(base) == 0 and abs(base - math.e) < _NEARLY_E
    return np.exp(exponent) if is_e else base**exponent


def _choose(test: Any, yes: Any, no: Any) -> Any:
    chosen: Any = np.where(test != 0, yes, no)
    return chosen[()]


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda a, b: compare(a, b) * np.float64(1)


_ORDERS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
COMPARISONS = {**_ORDERS, "=": np.equal, "<>": np.not_equal}
_OF_ONE = {"EXP": np.exp, "TANH": np.tanh, "LN": np.log, "ABS": np.abs, "SQRT": np.sqrt}
_OF_ONE |= {"SIGN": np.sign, "COSH": np.cosh, "SINH": np.sinh, "LOG10": np.log10}
OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": lambda *terms: reduce(operator.add, terms),
    "-": operator.neg,
    "*": operator.mul,
    "/": operator.truediv,
    "^": _power,
    "MAX": lambda *values: reduce(np.maximum, values),
    "MIN": lambda *values: reduce(np.minimum, values),
    "IF": _choose,
    **{name: _comparison(compare) for name, compare in COMPARISONS.items()},
    **_OF_ONE,
}
_UNCHANGED = ("ROUND", "IFERROR", "VALUE", "N", "SINGLE", "ARRAYFORMULA")
_NOT_UNDERSTOOD = "is not a formula of a network"


class Compiler:
    """A formula's tree becomes a node of the graph, or an array of nodes."""

    def __init__(self, graph: Graph, add: Callable[..., int]) -> None:
        self._graph, self._add = graph, add

    def compile(self, tree: Node, operands: tuple[Operand, ...]) -> Any:
        """Return the node or nodes, or raise `Uncertain` or `ValueError`."""
        result = self._compile(tree, operands)
        if isinstance(result, int) and result == _TEXT:
            raise Uncertain(_NOT_UNDERSTOOD)
        return result

    def _compile(self, tree: Node, operands: tuple[Operand, ...]) -> Any:
        if tree.kind == "operand":
            return self._operand(operands[tree.number])
        if tree.kind == "omitted":
            return self._graph.number(0)
        parts = [self._compile(part, operands) for part in tree.parts]
        if tree.kind == "brackets":
            return parts[0]
        if tree.kind == "array":
            return np.reshape(parts, (-1, tree.number))
        if tree.kind == "call":
            return self._call(tree.name, parts)
        result = parts[0]
        for sign, part in zip(tree.operators, parts[1:], strict=True):
            if sign == "-":
                sign, part = "+", self._each("-", part)
            result = self._each(sign, result, part)
        return result

    def _operand(self, operand: Operand) -> Any:
        if isinstance(operand, float):
            return self._graph.number(operand)
        if isinstance(operand, str):
            return _TEXT
        if isinstance(operand, Area) and operand.shape == (1, 1):
            constant = self._graph.constants.get(operand)
            return self._graph.cell(operand) if constant is None else self._graph.number(constant)
        if operand is None or operand.rows * operand.columns > MAX_RANGE:
            raise Uncertain(_NOT_UNDERSTOOD)
        return np.reshape([self._graph.cell(cell) for cell in operand.cells()], operand.shape)

    def _each(self, operation: str, *parts: Any) -> Any:
        if not all(type(part) is int for part in parts):
            cells = np.broadcast(*parts)
            return np.reshape([self._each(operation, *map(int, c)) for c in cells], cells.shape)
        if _TEXT in parts:  # as in IF(A2="","",…), which only blanks unused rows
            if operation in ("=", "<>"):
                return self._graph.number(float(operation == "<>"))
            if operation == "IF" and parts.count(_TEXT) == 1 and parts[0] != _TEXT:
                return max(parts[1:])
        if _TEXT in parts or operation not in OPERATIONS:
            raise Uncertain(_NOT_UNDERSTOOD)
        return self._add(operation, *parts)

    def _gathered(self, operation: str, nodes: list[int]) -> int:
        if not nodes:
            return self._graph.number(0)
        return nodes[0] if len(nodes) == 1 else int(self._each(operation, *nodes))

    def _filled(self, parts: list[Any]) -> list[int]:
        nodes = (node for part in parts for node in np.ravel(part).tolist())
        return [node for node in nodes if not self._graph.is_empty(node)]

    def _call(self, name: str, parts: list[Any]) -> Any:
        each, number = self._each, self._graph.number
        match name, parts:
            case _, [part] if name in _OF_ONE or name == "-":
                return each(name, part)
            case _, [part, *_] if name in _UNCHANGED:
                return part
            case "TRUNC" | "ROUNDDOWN" | "ROUNDUP" | "MROUND", [part, _]:
                return part
            case "INT", [int(part)] if self._graph.operations[part] in COMPARISONS:
                return part
            case "ISBLANK" | "ISNUMBER", [int(part)] if part != _TEXT:
                return number(float(self._graph.is_empty(part) == (name == "ISBLANK")))
            case "AND" | "OR", [_, *_]:
                tests = [each("<>", node, number(0)) for node in self._filled(parts)]
                return self._gathered("MIN" if name == "AND" else "MAX", tests)
            case "MEDIAN", [a, b, c]:
                return each("MAX", each("MIN", a, b), each("MIN", each("MAX", a, b), c))
            case "IFS", [test, yes, *rest]:
                return self._call("IF", [test, yes, *([self._call(name, rest)] if rest else [])])
            case "IF", [int(test), yes, no] if test in (number(0), number(1)):
                return yes if test == number(1) else no
            case "%", [part]:
                return each("*", part, number(0.01))
            case "SECH", [part]:
                return each("/", number(1), each("COSH", part))
            case "NOT", [part]:
                return each("=", part, number(0))
            case "GESTEP", [part, *step] if len(step) < 2:
                return each(">=", part, step[0] if step else number(0))
            case "POWER", [base, exponent]:
                return each("^", base, exponent)
            case "LOG", [part, *base]:
                return each("/", each("LN", part), each("LN", base[0] if base else number(10)))
            case "IF", [test, yes, *no] if len(no) < 2:
                return each("IF", test, yes, no[0] if no else number(0))
            case "SUM" | "MAX" | "MIN", _:
                return self._gathered(name.replace("SUM", "+"), self._filled(parts))
            case "COUNT", _:
                return number(len(self._filled(parts)))
            case "AVERAGE", _:
                return each("/", self._call("SUM", parts), self._call("COUNT", parts))
            case "PRODUCT", _:
                return reduce(lambda a, b: each("*", a, b), self._filled(parts) or [number(0)])
            case "SUMSQ", _:
                return self._call("SUM", [each("^", part, number(2)) for part in parts])
            case "SUMXMY2", [a, b]:
                return self._call("SUMSQ", [each("+", np.ravel(a), each("-", np.ravel(b)))])
            case "SUMPRODUCT", [_, *_] if len({np.shape(part) for part in parts}) == 1:
                return self._call("SUM", [reduce(lambda a, b: each("*", a, b), parts)])
            case "TRANSPOSE", [part]:
                return part if isinstance(part, int) else part.T
            case "MMULT", [a, b]:
                rows, columns = np.atleast_2d(a), np.atleast_2d(b).T
                sums = [[self._call("SUMPRODUCT", [r, c]) for c in columns] for r in rows]
                return sums[0][0] if np.size(sums) == 1 else np.array(sums)
        raise Uncertain(_NOT_UNDERSTOOD)
