"""Faults become findings here. The copies of one mistake are one finding."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from xlnn.auditing.discovery.blame import Fault
from xlnn.auditing.discovery.causes import calculation, common_mistake, is_right, wrong_reference
from xlnn.auditing.discovery.checking import StageCheck
from xlnn.auditing.discovery.found import FoundUpdate, address
from xlnn.auditing.discovery.probes import ALL, LOSSES, close, differs, multiple
from xlnn.auditing.discovery.trial import Claim
from xlnn.auditing.findings import FOLLOWS, UNKNOWN, WRONG_REFERENCE, Finding
from xlnn.auditing.formula_builder import FormulaBuilder, formula_of
from xlnn.auditing.mistakes import Mistake
from xlnn.auditing.rules import BY_ROW, INPUTS, TARGETS, Calculation, Quantity
from xlnn.equations.terms import Term
from xlnn.sheets.captions import Captions

TYPED_OVER = "typed-over"
_OF_ALL_OR_NONE = ("missing-derivative", "wrong-derivative", "sign", "missing-learning-rate")
_MAX_SEARCHES = 20
_MAX_FORMULA = 1000  # characters
# The steps between quantities are reported under the quantity that they lead to.
_LEADS_TO = {"Slope": "Delta", "Product": "Net", "Before": "Weights"}


@dataclass
class _Mistake:
    """This is one mistake: its first cell, and all the cells that it was copied to."""

    finding: Finding
    follows: list[Finding]
    cells: list[str] = field(default_factory=list)
    shows: bool = False  # in today's values
    is_plain: bool = False  # it cannot be a short cut that today's values allow


class Explainer:
    """This collects the faults of one network's stages."""

    def __init__(self, words: Captions) -> None:
        self.words, self._searches = words, 0
        self._mistakes: dict[Hashable, _Mistake] = {}
        self.is_misread = False  # some fault lies in how the sheet was read, and not in its cell

    def add(self, check: StageCheck, update: FoundUpdate, claims: dict[int, Claim]) -> None:
        """Take in the faults of the next stage."""
        graph = check.graph
        names = [_name(fault.claim) for fault in check.faults]
        for fault in sorted(
            check.faults, key=lambda f: (names.index(_name(f.claim)), graph.cells[f.node])
        ):
            cell, claim = graph.cells[fault.node], fault.claim
            if claim and not claim.role.k:  # the data are the owner's to choose
                continue
            formula = graph.formulas.written.get(cell)
            today = float(graph.today[fault.node])
            key: Hashable = (claim.role, today) if claim else cell
            if formula and claim:
                case = claim.role.case if len(check.stage.passes) == 2 else ALL
                key = claim.role._replace(case=case), formula.outline
            elif formula:
                key = formula.shape
            typed = [x for x in formula.operands if isinstance(x, float)] if formula else [today]
            typed = [x for x in typed if not formula or x != float(f"{x:.2g}")]
            shows = key in self._mistakes and self._mistakes[key].shows
            if not shows:
                shows = not claim or differs(today, claim.expected(check.trial.today)[0], *typed)
            if key not in self._mistakes:
                if not (formula or shows):
                    continue
                if _is_unfounded(check, fault):
                    self.is_misread = True
                    continue
                finding = self._finding(check, update, fault)
                if fault.is_guessed and finding.cause == UNKNOWN:
                    continue
                follows = self._follows(check, fault, claims)
                self._mistakes[key] = _Mistake(finding, follows)
                # What changes nothing today may be left out by choice, but hardly just once.
                is_odd = claim and claim.role.k in check.blame.partly_right and not typed
                is_slip = is_odd and finding.cause in _OF_ALL_OR_NONE
                self._mistakes[key].is_plain = is_slip or finding.cause == WRONG_REFERENCE
            self._mistakes[key].cells.append(str(cell))
            self._mistakes[key].shows |= shows

    def findings(self) -> tuple[list[Finding], list[str]]:
        """Return the findings, and the cells that would be wrong only with other figures."""
        causes, follows, dormant = [], dict[str, Finding](), []
        for mistake in self._mistakes.values():
            finding, copies = mistake.finding, list(dict.fromkeys(mistake.cells))[1:]
            if not (mistake.shows or mistake.is_plain):
                dormant.append(finding.cell)
                continue
            message = [finding.message, *[self.words("hidden")] * (not mistake.shows)]
            message += [self.words("copied", count=len(copies))] * bool(copies)
            causes.append(replace(finding, message=" ".join(message), copies=tuple(copies)))
            follows |= {each.cell: each for each in mistake.follows}
        wrong = {cell for each in causes for cell in (each.cell, *each.copies)}
        results = [each for cell, each in follows.items() if cell not in wrong]
        names = [each.range for each in results]
        return causes + sorted(results, key=lambda each: names.index(each.range)), dormant

    def _follows(self, check: StageCheck, fault: Fault, claims: dict[int, Claim]) -> list[Finding]:
        graph, inside = check.graph, check.trial.values
        later = check.bench.downstream([fault.node], lambda node: node in inside)
        found = []
        for node in sorted(later.intersection(claims) - {fault.node}):
            value, right = (
                float(graph.today[node]),
                float(claims[node].expected(check.trial.today)[0]),
            )
            if differs(value, right):
                place = _name(claims[node]), str(graph.cells[node])
                found.append(Finding(*place, _shown(value), right, FOLLOWS, self.words("follows")))
        return found

    def _finding(self, check: StageCheck, update: FoundUpdate, fault: Fault) -> Finding:
        graph, trial, claim = check.graph, check.trial, fault.claim
        cell, name = graph.cells[fault.node], _name(claim)
        mend = graph.mends.get(cell) or graph.formulas.mends.get(cell)
        formula = mend.text if mend and is_right(trial, fault, mend.text) else None
        cause, message = self._cause(check, update, fault)
        is_first = not (check.is_confirmed or check.earlier)
        if cause == UNKNOWN and fault.may_be_reference and self._searches < _MAX_SEARCHES:
            self._searches += 1
            others = [*trial.given, *check.cells, *check.rates, *check.backward]
            others += check.earlier.rates if check.earlier else []
            others += [node for node in trial.values if node in graph.cells]
            is_backward = bool(claim) and fault.node not in check.forward and name != "Loss"
            sought = fault._replace(has_any_scale=is_first and is_backward)
            if swap := wrong_reference(trial, sought, list(dict.fromkeys(others))):
                cause, formula = WRONG_REFERENCE, formula or swap.formula
                right, used = (
                    each.a1 if each.sheet == cell.sheet else each
                    for each in (swap.right, swap.used)
                )
                message = self.words("wrong_cell", step=name, right=right, used=used)
        if cause == UNKNOWN and not claim:
            has_log = re.search("(?i)LN|LOG", graph.formulas.written[cell].outline)
            cause, message = "wrong-loss", self.words("wrong_entropy" if has_log else "wrong_loss")
        expected = None
        if claim:
            if is_first and (known := common_mistake(trial, fault, check.scale or 1)):
                fault = fault._replace(claim=(claim := claim._replace(scale=known[1])))
            expected = float(claim.expected(trial.today)[0]) + 0.0
            formula = formula or _right_formula(check, update, fault)
        elif formula:
            node = graph.compile(graph.formulas.parse(formula, cell), cell)[0]
            expected = float(graph.evaluate(node, graph.today))
        found = _shown(float(graph.today[fault.node]))
        return Finding(name, str(cell), found, expected, cause, message, formula)

    def _cause(self, check: StageCheck, update: FoundUpdate, fault: Fault) -> tuple[str, str]:
        trial, claim, name = check.trial, fault.claim, _name(fault.claim)
        if claim and claim.kept and claim.role.i < 0:
            if not claim.scale:
                return UNKNOWN, self.words("frozen_bias", step=name)
            if close(fault.values, claim.rest(trial.probes)).all():
                return "bias-not-updated", self.words("bias_not_updated", step=name)
        if check.graph.cells[fault.node] not in check.graph.formulas.written:
            return TYPED_OVER, self.words("typed_over", step=name)
        if claim:
            own = fault.values - claim.rest(trial.probes)
            ratio = multiple(own, trial.probes.figures[claim.role]) / claim.scale
            if np.isclose(ratio, -1):
                return "sign", self.words("climbs" if claim.kept else "sign", step=name)
            if check.rates and np.isclose(ratio * check.graph.today[check.rates[0]], 1):
                return "missing-learning-rate", self.words("missing_rate", step=name)
            # No probe changes an earlier update's figure, so it would pass for a factor left out.
            earlier = filter(trial.served_earlier, trial.cone([fault.node]))
            is_stale = not claim.carried and next(earlier, None) is not None
            if not is_stale and (known := common_mistake(trial, fault, check.scale or 1)):
                return known[0].cause, self._message(known[0], update)
        return UNKNOWN, self.words("unknown", step=name)

    def _message(self, mistake: Mistake, update: FoundUpdate) -> str:
        def place(quantity: Quantity | None) -> str:
            grid = update.cells.get(quantity) if quantity else None
            if not (quantity and grid and all(map(all, grid))):
                return str(quantity)
            if quantity.kind in BY_ROW or not quantity.k:
                return address(grid).replace(f"{home}!", "")
            fed = update.layers[quantity.k - 1].inputs
            return address([row[:fed] for row in grid]).replace(f"{home}!", "")

        home = address(update.cells[Quantity("Before", 1)][:1]).partition("!")[0]
        quantity, operand, _ = mistake.substitution
        activation = update.layers[quantity.k - 1].activations[0]
        fields = {"right": place(operand), "used": place(mistake.used), "activation": activation}
        return self.words(mistake.caption, step=str(quantity), **fields)


class _Builder(FormulaBuilder):
    """This writes a quantity in terms of the cells of the forward pass."""

    def __init__(
        self, values: Calculation, update: FoundUpdate, cases: list[int], home: str
    ) -> None:
        Calculation.__init__(self, update.layers, values.settings, values.convention, values.shown)
        self._terms = {
            quantity: np.array(
                [[Term(c.a1 if c.sheet == home else str(c)) for c in row if c] for row in grid]
            )
            for quantity, grid in update.cells.items()
            if quantity.kind in ("Before", "Net", "Output", "Targets") and all(map(all, grid))
        }
        for quantity in [q for q in self._terms if q.kind != "Before"]:
            self._terms[quantity] = self._terms[quantity][:, cases]

    def value(self, quantity: Quantity) -> Any:
        """Return the addresses of a quantity's cells, or formulas where the sheet has none."""
        return self._terms[quantity] if quantity in self._terms else self.worked(quantity)


def _is_unfounded(check: StageCheck, fault: Fault) -> bool:
    """Tell whether a cell's own formula would mend it, or only its place tells against a number."""
    graph, claim, cell = check.graph, fault.claim, check.graph.cells[fault.node]
    if formula := graph.formulas.written.get(cell):
        return bool(claim) and is_right(check.trial, fault, formula.text)
    if not (fault.is_guessed or cell in graph.mends):
        return False
    if not claim or not np.isfinite(claim.expected(check.trial.today)[0]):
        return True
    return bool(claim.kept) and not (check.is_confirmed or check.earlier)  # so there is no rate


def _right_formula(check: StageCheck, update: FoundUpdate, fault: Fault) -> str | None:
    assert fault.claim
    role, scale, home = fault.claim.role, fault.claim.scale, check.graph.cells[fault.node].sheet
    given = [INPUTS, *(Quantity("Before", k) for k in range(1, len(update.layers) + 1))]
    given += [TARGETS] * (role.kind not in BY_ROW[:2])
    is_whole = all(q in update.cells and all(map(all, update.cells[q])) for q in given)
    if fault.claim.carried or role.h == ALL:
        return None
    if role.kind not in (*BY_ROW, "Gradient") or not is_whole or len(check.stage.weights) > 200:
        return None
    cases = check.trial.learning if role.case == ALL else [role.case]
    builder = _Builder(calculation(check.trial, 0, cases, 1), update, cases, home)
    factor: Term | float = float(f"{scale:.12g}")
    if update.rate_cell and update.rate and np.isclose(abs(scale), check.scale):
        rate = update.rate_cell
        factor = float(f"{scale / update.rate:.10g}") * Term(
            rate.fixed if rate.sheet == home else rate.reference
        )
    for n, figure in enumerate(builder.worked(role.quantity)[role.h]):
        old = builder.value(Quantity("Before", role.k))[role.h, n] if fault.claim.kept else 0
        text = formula_of(old + factor * figure)
        if len(text) <= _MAX_FORMULA and is_right(check.trial, fault, text):
            return text
    return None


def _name(claim: Claim | None) -> str:
    if not claim or claim.role.kind in LOSSES:
        return "Loss"
    kind, k = claim.role.quantity
    if kind == "Path":
        return str(Quantity("Error", k - 1))
    return str(Quantity("After" if claim.kept else _LEADS_TO.get(kind, kind), k))


def _shown(value: float) -> float | None:
    return value if np.isfinite(value) else None
