"""A lookup is replaced here by the cells that it picks today, and a LET by what it stands for."""

import re

from xlnn.book.area import Area
from xlnn.book.calc.references import TOKEN, split
from xlnn.book.calc.resolver import Trace, Unresolved
from xlnn.book.calc.rewriter import Rewriter
from xlnn.book.protocol import Readable
from xlnn.errors import Refusal

_LOOKUP = re.compile(r"(?i)(INDEX|OFFSET|[VH]LOOKUP)\(")
_LET = re.compile(r"(?i)(?<![\w.])(?:_xlfn\.)?LET\(")
_MAX_LOOKUPS = 5000
_MAX_FORMULA = 8192  # characters


def without_let(text: str) -> str:
    """Return a formula with each name that a LET defines written out."""
    for call in reversed([*_LET.finditer(text)]):
        *definitions, result = arguments = split(text[call.end() :], ",")
        end = call.end() + len(",".join(arguments)) + 1
        for name, value in reversed([*zip(definitions[::2], definitions[1::2], strict=False)]):
            for token in reversed([*TOKEN.finditer(result)]):
                if token[0].casefold() == name.strip().casefold():
                    result = f"{result[: token.start()]}({value}){result[token.end() :]}"
            if len(result) > _MAX_FORMULA:
                return text
        text = f"{text[: call.start()]}({result}){text[end:]}"
    return text


class Lookups:
    """These follow INDEX, OFFSET, and a VLOOKUP or HLOOKUP that asks for an exact match."""

    def __init__(self, book: Readable) -> None:
        self._resolver = Rewriter(book, book.read).resolver
        self._count = 0

    def followed(self, text: str, at: Area) -> str:
        """Return a formula with an address in place of each lookup that can be followed."""
        for token in TOKEN.finditer(text) if _LOOKUP.search(text) else ():
            if _LOOKUP.fullmatch(token[0]) and self._count < _MAX_LOOKUPS:
                self._count += 1
                arguments = split(text[token.end() :], ",")
                end = token.end() + len(",".join(arguments)) + 1
                if area := self._picked(token[0][:-1].upper(), arguments, at):
                    return text[: token.start()] + str(area) + self.followed(text[end:], at)
        return text

    def _picked(self, function: str, arguments: list[str], at: Area) -> Area | None:
        match function, [argument.strip() for argument in arguments]:
            case "INDEX" | "OFFSET", _:
                call = f"{function}({','.join(arguments)})"
            case "VLOOKUP", [key, table, column, "FALSE" | "0"]:
                call = f"INDEX({table},MATCH({key},INDEX({table},0,1),0),{column})"
            case "HLOOKUP", [key, table, row, "FALSE" | "0"]:
                call = f"INDEX({table},{row},MATCH({key},INDEX({table},1,0),0))"
            case _:
                return None
        call = call.replace("ROW()", str(at.top)).replace("COLUMN()", str(at.left))
        try:
            return self._resolver.resolve(call, at, Trace())[0]
        except (Unresolved, Refusal):
            return None
