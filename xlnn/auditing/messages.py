"""The checks of a sheet's blocks become findings here, in words and in its own addresses."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from xlnn.auditing.findings import FOLLOWS, LAST_DIGIT, UNKNOWN, WRONG_REFERENCE, Finding
from xlnn.auditing.formula_builder import FormulaBuilder, formula_of
from xlnn.auditing.interpretation import Interpretation
from xlnn.auditing.mistakes import Mistake
from xlnn.auditing.rules import BY_ROW, RATE, Quantity
from xlnn.auditing.wrong_references import ReferenceSearch
from xlnn.book.limits import FORMULA_LENGTH
from xlnn.sheets.captions import Captions


class Explainer:
    """This explains each wrong cell of a checked sheet, and suggests a formula for it."""

    def __init__(self, sheet: Interpretation, words: Captions) -> None:
        self.sheet, self.words = sheet, words
        self.entries, self.places = entries, places = sheet.blocks.entries, sheet.places
        if RATE.kind in entries.cells.places and (rate := entries.worked(RATE.kind)) is not None:
            places[RATE] = rate[:1, :1]
        self._formulas_on = cache(partial(FormulaBuilder, sheet.truth, entries, places))
        self._search = ReferenceSearch(sheet, places)

    def findings(self) -> Iterator[Finding]:
        """Yield a finding for each wrong cell, in the order of the calculation."""
        after_error = False  # an error value or text, which formulas hand on
        for quantity, check in self.sheet.checks.items():
            unreadable = np.isin(check.ids, list(self.entries.others))
            for h, column in np.argwhere(check.differs_from_truth | unreadable).tolist():
                yield self._finding(quantity, (h, column), after_error)
            after_error |= bool(unreadable.any())

    def _finding(self, quantity: Quantity, at: tuple[int, int], after_error: bool) -> Finding:
        entries, check = self.entries, self.sheet.checks[quantity]
        id_ = check.ids[at]
        cell, name = entries.cell(id_), entries.name(id_)
        found = str(entries.others[id_]) if id_ in entries.others else float(entries.numbers[id_])
        expected = float(self.sheet.truth.worked(quantity).middle[at]) + 0.0
        finding = partial(Finding, name, str(cell), found, expected)
        handed_on = after_error and str(found).startswith("#")
        if handed_on if isinstance(found, str) else not check.locally_wrong[at]:
            return finding(FOLLOWS, self.words("follows"))
        formula = formula_of(self._formulas_on(cell.sheet).worked(quantity)[at])
        cause, message = self._cause(quantity, at, formula)
        return finding(cause, message, formula if len(formula) <= FORMULA_LENGTH else None)

    def _cause(self, quantity: Quantity, at: tuple[int, int], formula: str) -> tuple[str, str]:
        check = self.sheet.checks[quantity]
        name = self.entries.name(check.ids[at])
        if not check.locally_wrong[at]:
            return UNKNOWN, self.words("no_number", step=name)
        for mistake, cells in check.mistakes:
            if cells[at]:
                return mistake.cause, self._message(mistake)
        if check.near[at]:
            return LAST_DIGIT, self.words("last_digit", step=name)
        if swap := self._search.find(quantity, at, formula):
            right, used = (", ".join(c.a1 for c in cells) for cells in (swap, swap.values()))
            return WRONG_REFERENCE, self.words("wrong_cell", step=name, right=right, used=used)
        return UNKNOWN, self.words("unknown", step=name)

    def _message(self, mistake: Mistake) -> str:
        quantity, operand, _ = mistake.substitution
        ids = self.places.get(quantity)
        return self.words(
            mistake.caption,
            step=str(quantity) if ids is None else self.entries.name(ids[ids > 0][0]),
            right=operand and self._address(operand),
            used=mistake.used and self._address(mistake.used),
            activation="/".join(dict.fromkeys(self.sheet.truth.layers[quantity.k - 1].activations)),
        )

    def _address(self, quantity: Quantity) -> str:
        """Weights are given without their biases, which send no error back."""
        ids = self.places.get(quantity)
        if ids is not None and quantity.kind not in BY_ROW and quantity.k:
            ids = ids[:, : self.sheet.truth.layers[quantity.k - 1].inputs]
        return self.entries.span(ids) if ids is not None and ids.all() else str(quantity)
