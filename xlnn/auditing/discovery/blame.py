"""A wrong figure is traced here to the cell whose mending puts the most figures right."""

from collections.abc import Hashable, Iterator
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from xlnn.arrays import Flags, Floats
from xlnn.auditing.discovery.probes import ALL, GROUP, LOSSES, Role, close, differs, multiple
from xlnn.auditing.discovery.trial import Claim, Trial

_RETYPED = ("Before", "Targets", "Net", "Output", "Error", "Delta")
_RESTATED = ("Before", "Targets", "Output")
_MAX_CHOICES = 200

_Figure = tuple[Role, float]  # and the multiple of it that a cell holds


class Fault(NamedTuple):
    """A fault is a cell that is wrong even when all that feeds it is right."""

    node: int
    claim: Claim | None  # None for a loss
    values: Floats  # that it gives at the probes
    is_guessed: bool = False  # only its place says what it should be
    may_be_reference: bool = True  # so that a wrong one is worth searching for
    has_any_scale: bool = False  # since no right update shows the rate


class Blame:
    """This checks claims in order, and pins each faulty cell to its right value."""

    def __init__(self, trial: Trial, earlier: list[Fault]) -> None:
        """Look first at the copies of the `earlier` faults, those of the stage before."""
        self.trial, self.graph, self.probes = trial, trial.graph, trial.probes
        self._known = {self._shape(fault.node) for fault in earlier} - {None}
        self.faults: list[Fault] = []
        self.claims: dict[int, Claim] = {}
        self.unchecked: set[int] = set()
        self.rate: int | None = None  # which is never at fault
        self.partly_right: set[int] = set()  # the layers in which some claim holds as it is
        self._figures: dict[int, tuple[Floats, _Figure | None]] = {}

    def check(self, claims: dict[int, Claim], guessed: set[int] | None = None) -> None:
        """Make each claim hold, noting the faults that this takes."""
        trial, expected = self.trial, {n: c.expected(self.probes) for n, c in claims.items()}
        self.claims |= claims
        holding = (n for n in claims if close(trial.value(n), expected[n]).all())
        self.partly_right = {claims[node].role.k for node in holding}
        for node, claim in claims.items():
            while not close(trial.value(node), expected[node]).all():
                cone = trial.cone([node])
                if any(map(self._may_hide_working, cone)):
                    self.unchecked.add(node)
                    trial.pin(node, expected[node])
                    break
                if self._pin_retyped(node, cone):
                    break
                copies = [cell for cell in cone if self._shape(cell) in self._known]
                repairs = [*self._repairs(node, copies, expected)]
                repairs = repairs or [*self._repairs(node, cone, expected)]
                _, culprit, right = max(repairs, default=(0, node, claim))
                if culprit == node and self._blame_products(node):
                    break
                self._blame(culprit, right, node in (guessed or ()))
                self._blame_copies(culprit, right, cone)

    def _shape(self, node: int) -> Hashable:
        formula = self.graph.formulas.written.get(self.graph.cells[node])
        return formula and formula.shape

    def _may_hide_working(self, node: int) -> bool:
        """Tell whether a formula that is not understood stands where a figure is worked out."""
        return self.graph.is_opaque(node) and self.graph.cells[node] not in self.graph.mends

    def _pin_retyped(self, node: int, cone: list[int]) -> bool:
        """Try to make a node right by taking typed cells for the figures that they repeat."""
        trial, formulas, choices = self.trial, self.graph.formulas, {}
        for cell in cone:
            place = self.graph.cells[cell]
            is_typed = place in formulas.numbers and place not in formulas.written
            is_outdated = trial.age and cell in trial.bench.data and trial.sweep.is_learnt(cell)
            if is_typed and not is_outdated and cell != self.rate:
                value, today = formulas.numbers[place], trial.today.figures.items()
                # Another update's weight is no rounded copy of this one's, however near.
                rounded = [] if cell in trial.bench.data else [value]
                roles = [
                    r
                    for r, right in today
                    if r.kind in _RETYPED and not differs(value, right[0], *rounded)
                ]
                choices[cell] = [*roles, None]
        for choice in islice(product(*choices.values()), _MAX_CHOICES):
            pins = {c: self.probes.figures[r] for c, r in zip(choices, choice, strict=True) if r}
            right = self.claims[node].expected(self.probes)
            if (
                pins
                and node not in pins
                and close(trial.value(node, trial.pinned | pins), right).all()
            ):
                for cell, values in pins.items():
                    trial.pin(cell, values)
                return True
        return False

    def _blame(self, node: int, claim: Claim, is_guessed: bool = False) -> None:
        self.faults.append(Fault(node, claim, self.trial.value(node), is_guessed))
        self.trial.pin(node, claim.expected(self.probes))

    def _blame_products(self, node: int) -> bool:
        """Try to make a neuron right through the cells that should hold its products."""
        trial, graph, neuron = self.trial, self.graph, self.claims[node].role
        if neuron.kind not in ("Net", "Output") or neuron.k == 0:  # layer 0 is the inputs
            return False
        inputs = range(len(trial.stage.passes[0].layers[neuron.k - 1].weights[0]) - 1)
        products = [neuron._replace(kind="Product", i=i) for i in (*inputs, -1)]
        behind = graph.upstream([node], lambda n: n not in self.claims)
        own = behind.intersection(trial.cone([node])) - self.claims.keys() - trial.bench.data
        held = {n: dict(self.probes.matches(trial.value(n))) for n in own if not graph.is_empty(n)}
        odd = {n for n in held if not (trial.sweep.is_link(n) or held[n].keys() & products)}
        first = sorted(
            (n for n in odd if not odd & {*trial.cone([n])} - {n}), key=graph.cells.__getitem__
        )
        missing = [r for r in products if not any(r in each for each in held.values())]
        claims = dict(zip(first, map(Claim, missing), strict=False))
        pins = {n: claim.expected(self.probes) for n, claim in claims.items()}
        if not close(trial.value(node, trial.pinned | pins), self.probes.figures[neuron]).all():
            return False
        for cell, claim in claims.items():
            self._blame(cell, claim)
        return True

    def _blame_copies(self, node: int, claim: Claim, cone: list[int]) -> None:
        """Blame the same formula in the other cases of a batch."""
        written, cell = self.graph.formulas.written, self.graph.cells[node]
        if claim.role.case == ALL or cell not in written or len(self.trial.stage.passes) == 1:
            return
        for other in cone:
            there = self.graph.cells[other]
            in_line = there.top == cell.top or there.left == cell.left
            if other != node and in_line and there in written:
                cases = self._cases(other) if written[there].shape == written[cell].shape else ()
                if len(cases) == 1 and claim.role.case not in cases:
                    twin = claim._replace(role=claim.role._replace(case=min(cases)))
                    if not close(self.trial.value(other), twin.expected(self.probes)).all():
                        self._blame(other, twin)

    def _cases(self, node: int) -> set[int]:
        given = self.trial.given
        found = self.graph.upstream([node], lambda n: not (n in given or self.trial.is_earlier(n)))
        return {given[each].case for each in found if each in given} - {ALL}

    def _repairs(
        self, node: int, cone: list[int], expected: dict[int, Floats]
    ) -> Iterator[tuple[tuple[int, int, int], int, Claim]]:
        """Yield each cell that could be at fault, with its rank and what it should hold."""
        trial = self.trial
        right = {n: close(trial.value(n), values) for n, values in expected.items()}
        groups = np.arange(trial.size) // GROUP
        alone = groups[~right[node] & (groups > 0)]
        for cell in cone:
            is_data = cell in trial.bench.data and not self.graph.really(cell)
            is_settled = is_data or cell in self.claims or trial.sweep.origin[cell] == self.rate
            is_settled |= trial.served_earlier(cell)
            if cell != node and (is_settled or self.graph.is_empty(cell)):
                continue
            cases = self._cases(cell) if len(alone) and cell != node else set()
            own = [group for group in alone if len(cases) != 1 or group - 1 in cases]
            if len(alone) and not own:
                continue
            # A figure that no case feeds is wrong even where its own case has no error.
            is_fed = cases or (cell == node and self.graph.really(cell))
            among = groups == (own[0] if own and is_fed else 0)
            for claim in [self.claims[node]] if cell == node else self._needed(cell, node, among):
                oddness = 1 if cell == node else self._oddness(cell, claim)
                if oddness is None:
                    continue
                values = trial.supposing(cell, claim.expected(self.probes))
                then = {n: close(trial.value(n, values), expected[n]) for n in expected}
                harms = any(right[n].all() and not then[n].all() for n in expected)
                if cell == node or (then[node][among].all() and not harms):
                    gain = sum(int(then[n][among].sum() - right[n][among].sum()) for n in expected)
                    yield (gain, oddness, -cell if oddness else cell), cell, claim
                    break

    def _needed(self, cell: int, node: int, among: Flags) -> list[Claim]:
        """List the figures that a cell would have to hold for a node to be right."""
        trial = self.trial
        at_0, at_1 = (
            trial.value(node, trial.supposing(cell, np.full(trial.size, x))) for x in (0.0, 1.0)
        )
        needed = (self.claims[node].expected(self.probes) - at_0) / (at_1 - at_0)
        found = self.probes.matches(needed, among & (np.abs(at_1 - at_0) > 1e-6))
        if cell in self.graph.written:  # it may lie behind an activation, where solving fails
            for mend in self.graph.arguments[cell]:
                found += self.probes.matches(trial.value(mend))
        claim = self.claims[node]
        change = claim._replace(kept=0.0)
        if claim.carried and (sign := multiple(needed, change.expected(self.probes))):
            return [change._replace(scale=sign * claim.scale, carried=sign * claim.carried)]
        if len(trial.stage.passes) > 1:  # where one case alone has an error, it is also the sum
            is_single = len(self._cases(cell)) == 1
            found.sort(key=lambda each: (each[0].case == ALL) == is_single)
        # For one case, a bias's gradient is only its delta again.
        is_sum, deltas = len(trial.stage.passes) > 1, any(r.kind == "Delta" for r, _ in found)
        found = [
            (r, s)
            for r, s in found
            if r.kind != "Gradient" or not deltas or r.h == ALL or (is_sum and r.case == ALL)
        ]
        return [Claim(*each) for each in found]

    def _oddness(self, cell: int, claim: Claim) -> int | None:
        """Rate from 0 to 3 how out of place a cell is, or return None if it must stay as it is."""
        trial, cells = self.trial, self.graph.cells
        used = self.graph.upstream([cell], lambda node: node not in cells)
        if self._shape(cell) in self._known or any(map(self.graph.is_empty, used)):
            return 3
        mends = self.graph.arguments[cell] if cell in self.graph.written else ()
        if any(close(trial.value(mend), claim.expected(self.probes)).all() for mend in mends):
            return 3  # it breaks a run of copies, of which one would be right here
        if not (now := self._figure(cell)) or not self.graph.really(cell) or claim.carried:
            return 1
        is_rescaled = now[0] == claim.role
        if is_rescaled and claim.role.kind in _RESTATED and self.graph.really(cell)[0] in cells:
            return None  # a link has no sign or factor to get wrong
        ages = trial.sweep.ages
        later = trial.bench.downstream([cell], lambda n: n < len(ages) and ages[n] <= trial.age)
        others = {n: each for n in trial.values.keys() & cells.keys() if (each := self._figure(n))}
        needed = claim.role, round(claim.scale, 8)
        if needed not in others.values() and self._is_usual_link(cell, needed, others):
            return None  # no other reference would mend it
        if now in (each for node, each in others.items() if node not in later):
            return 2  # it only repeats another cell
        fed = (self._figure(node) for node in later if node in cells)
        if needed in others.values() or any(each and each[0].kind in LOSSES for each in fed):
            return None

        def count_like(role: Role, scale: float) -> int:
            like = (r for r, s in others.values() if (r.kind, s) == (role.kind, scale))
            like = (r for r in like if (r.case == ALL) == (role.case == ALL))
            return len(
                {r[:4] for r in like if r[:4] != role[:4] and (is_rescaled or r.k == role.k)}
            )

        have, want = count_like(*now), count_like(*needed)
        is_usual = is_rescaled or (have and claim.role.k in self.partly_right)
        return 1 if want > have else None if is_usual else 0

    def _is_usual_link(self, cell: int, needed: _Figure, held: dict[int, _Figure]) -> bool:
        """Tell whether a link is like the right cells of its row or column, as `needed` is not."""
        trial, cells, is_link = self.trial, self.graph.cells, self.trial.sweep.is_link
        if not is_link(cell):
            return False
        claims = self.claims.items()
        right = [
            n for n, claim in claims if close(trial.value(n), claim.expected(self.probes)).all()
        ]
        serving = held.keys() & trial.cone(right)
        for axis in ("top", "left"):
            line = [n for n in serving if getattr(cells[n], axis) == getattr(cells[cell], axis)]
            is_like = any(is_link(n) and held[n][0].kind == held[cell][0].kind for n in line)
            shown = {(held[n][0].kind, held[n][1]) for n in line}
            if is_like and (needed[0].kind, needed[1]) not in shown:
                return True
        return False

    def _figure(self, node: int) -> _Figure | None:
        values = self.trial.value(node)
        if node not in self._figures or self._figures[node][0] is not values:
            found = [(role, round(scale, 8)) for role, scale in self.probes.matches(values)]
            self._figures[node] = values, found[0] if found else None
        return self._figures[node][1]
