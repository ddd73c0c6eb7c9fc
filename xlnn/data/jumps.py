"""The values of inputs at which the targets jump are found here, by a small model of rules.

The model grows as in MARS (Friedman, 1991): each new term is an old one times a cut, and least
squares weighs the terms. A cut may be a ramp or a step, so that slopes do not pass for jumps.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from xlnn.arrays import Floats

MAX_COLUMNS, MAX_OUTPUTS, MAX_ROUNDS, MAX_FACTORS = 30, 3, 24, 4
QUANTILES = np.array([0.03, *np.arange(1, 12) / 12, 0.97])  # where cuts are first tried
STEP, RAMP, LINE = 0.0, 1.0, 12.0
WIDTHS = STEP, 0.3, RAMP, 3.0, LINE  # of cuts, in standard deviations
NEAR = 0.02  # standard deviations, within which two steps are one
FEW_VALUES = 20  # among which corners and jumps cannot be told apart
WORTHWHILE = 6.0  # what a term must take off the loss, in rows' mean losses; a new cut, twice that
KEPT_TERMS = 400  # whose values are remembered; most are tried once, and new memory is slow
# The standard errors by which a step must beat ramps. Of so many places, one will look like a jump
# by chance, so the bar is high until a table has shown that it has any.
FIRST_JUMP, OTHER_JUMPS = 3.5, 2.4


class Cut(NamedTuple):
    """A cut rises from 0 to 1 around one value of one input."""

    column: int
    at: float
    width: float = STEP


Term = frozenset[tuple[Cut, bool]]  # a product of cuts (True) and of 1 minus cuts (False)


class Rules(NamedTuple):
    """These are terms with their least-squares weights, and what they leave of the targets."""

    terms: list[Term]
    weights: Floats
    residuals: Floats
    loss: float

    @property
    def cuts(self) -> list[Cut]:
        """List the cuts that the terms use."""
        return sorted({cut for term in self.terms for cut, _ in term})


def find_jumps(inputs: Floats, targets: Floats) -> list[tuple[int, float]]:
    """Return each jump's column, and a value that parts the rows before it from the others."""
    search = _Search(inputs, targets)
    rules = search.grown()
    for cut in rules.cuts:
        rules, _ = search.tuned(search.merged(rules, cut), cut)
    scores = {cut: search.evidence(rules, cut) for cut in rules.cuts if cut.width == STEP}
    del search.values, search.sizes, search.order  # these caches refer back to it, and are large
    if max(scores.values(), default=0) < FIRST_JUMP:
        return []
    return [(cut.column, cut.at) for cut, score in scores.items() if score > OTHER_JUMPS]


def _with(terms: list[Term], old: Cut, new: Cut) -> list[Term]:
    sides = {(old, True), (old, False)}
    return [t - sides | {(new, s) for _, s in t & sides} if t & sides else t for t in terms]


def _lead(one: Rules, other: Rules) -> float:
    """Return by how many standard errors one fits better, in a test that no single row decides."""
    gains = (other.residuals**2 - one.residuals**2).sum(axis=1)
    return float(gains.sum() / (np.linalg.norm(gains) + 1e-6))


class _Search:
    def __init__(self, inputs: Floats, targets: Floats) -> None:
        self.columns, self.spreads = np.ascontiguousarray(inputs.T), inputs.std(axis=0) + 1e-300
        standard = (targets - targets.mean(axis=0)) / (targets.std(axis=0) + 1e-300)
        axes, lengths, _ = np.linalg.svd(standard, full_matrices=False)
        self.targets = (axes * lengths)[:, :MAX_OUTPUTS]  # their principal components
        quantiles = np.quantile(self.columns, QUANTILES, axis=1, method="lower").T
        explained = np.array(list(map(self._explained, self.columns, quantiles)))
        best = np.argsort(-explained, kind="stable")[:MAX_COLUMNS].tolist()
        self.grid = [Cut(c, at) for c in best for at in np.unique(quantiles[c]).tolist()]
        self.above = np.array([self.columns[c] > at for c, at, _ in self.grid], np.float32)
        # Two inputs can matter together and neither alone, so any half of the rows may be cut.
        self.halves = [Term({(Cut(c, quantiles[c, len(QUANTILES) // 2]), True)}) for c in best]
        self.values = lru_cache(KEPT_TERMS)(self._values)
        self.sizes = cache(lambda term: self.above @ self.values(term).astype(np.float32) ** 2)
        self.order = cache(lambda column: np.argsort(self.columns[column], kind="stable"))

    def grown(self) -> Rules:
        """Add the best cut, again and again, until it gains too little."""
        rules = self._fitted([Term()])
        for _ in range(MAX_ROUNDS):
            parent, cut = self._best_cut(rules)
            more = self._fitted([*rules.terms, parent, parent | {(cut, True)}])
            for other, _side in sorted(parent):
                more, _ = self.tuned(more, other)
            more, cut = self.tuned(more, cut)
            price = WORTHWHILE * more.loss / (len(self.targets) - len(more.terms)) + 1e-6
            known = [self._swapped(more, cut, c) for c in rules.cuts if c.column == cut.column]
            cost, more = min(
                [(more.loss + 2 * price, more), *((each.loss, each) for each in known)],
                key=lambda pair: pair[0],
            )
            if not cost + price < rules.loss:
                break
            rules = more
        return rules

    def merged(self, rules: Rules, cut: Cut) -> Rules:
        """Put a step in the place of any others that are next to it."""
        for other in rules.cuts:
            is_near = abs(other.at - cut.at) < NEAR * self.spreads[cut.column]
            if other.column == cut.column and other.width == cut.width == STEP and is_near:
                rules = self._swapped(rules, other, cut)
        return rules

    def tuned(self, rules: Rules, cut: Cut) -> tuple[Rules, Cut]:
        """Move a cut to the best place for a step, and give it the best width."""
        effects = np.zeros_like(self.targets)  # of the cut's being 1 and not 0
        for term, weights in zip(rules.terms, rules.weights, strict=True):
            for side, sign in ((True, 1), (False, -1)):
                if (cut, side) in term:
                    effects += np.outer(self.values(term - {(cut, side)}), sign * weights)
        at_zero = rules.residuals + effects * self.values(Term({(cut, True)}))[:, None]
        order = self.order(cut.column)
        values = self.columns[cut.column, order]
        losses = np.cumsum((effects * (2 * at_zero - effects)).sum(axis=1)[order])
        losses[np.diff(values, append=values[-1]) == 0] = np.inf  # no step parts equal values
        at = values[losses.argmin() :][:2].mean()
        moved = [Cut(cut.column, at, width) for width in WIDTHS]
        tried = [(self._swapped(rules, cut, new), new) for new in (*moved, cut)]
        return min(tried, key=lambda pair: pair[0].loss)

    def evidence(self, rules: Rules, cut: Cut) -> float:
        """Return the less of what a step adds to ramps around it, and gains on one in its place."""
        for other in rules.cuts:  # since two false steps that cancel out would need each other
            if other != cut and other.column == cut.column and other.width == STEP:
                rules = self._swapped(rules, other, other._replace(width=RAMP))
        spread, ramp = self.spreads[cut.column], cut._replace(width=RAMP)
        ramps = [ramp._replace(at=cut.at + side * RAMP * spread) for side in (-1, 0, 1)]
        if len(np.unique(self.columns[cut.column])) > FEW_VALUES:  # a corner is no jump either
            ramps += [Cut(cut.column, cut.at + side * LINE * spread, LINE) for side in (-0.5, 0.5)]
        smooth = self._fitted([term for each in ramps for term in _with(rules.terms, cut, each)])
        sharp = self._fitted(smooth.terms + rules.terms)
        return min(_lead(sharp, smooth), _lead(rules, self._swapped(rules, cut, ramp)))

    def _best_cut(self, rules: Rules) -> tuple[Term, Cut]:
        """Find the term, or the other side of one, and the step within it that explain most."""
        others = [t ^ {(c, True), (c, False)} for t in rules.terms for c, _ in sorted(t)]
        terms = dict.fromkeys([*rules.terms, *self.halves, *others])
        parents = [term for term in terms if len(term) < MAX_FACTORS]
        values = np.array([self.values(term) for term in parents], np.float32)
        sizes = np.array([self.sizes(term) for term in parents])
        shares = sizes / ((values**2).sum(axis=1, keepdims=True) + 1e-9)
        gains = np.zeros_like(sizes)
        for residuals in rules.residuals.T.astype(np.float32):
            parts = values * residuals
            gains += (parts @ self.above.T - shares * parts.sum(axis=1, keepdims=True)) ** 2
        gains /= sizes * (1 - shares) + 3  # a few more rows, lest one outlier win
        parent, cut = divmod(int(gains.argmax()), len(self.grid))
        return parents[parent], self.grid[cut]

    def _swapped(self, rules: Rules, old: Cut, new: Cut) -> Rules:
        return rules if new == old else self._fitted(_with(rules.terms, old, new))

    def _fitted(self, terms: list[Term]) -> Rules:
        terms = list(dict.fromkeys(terms))
        values, ridge = np.array([self.values(term) for term in terms]), 1e-6 * np.eye(len(terms))
        weights = np.linalg.solve(values @ values.T + ridge, values @ self.targets)
        residuals = self.targets - values.T @ weights
        return Rules(terms, weights, residuals, float((residuals**2).sum()))

    def _values(self, term: Term) -> Floats:
        if not term:
            return np.ones(len(self.targets))
        if len(term) > 1:
            return self.values(term - {max(term)}) * self.values(Term({max(term)}))
        (((column, at, width), side),) = term
        past = (self.columns[column] - at) / self.spreads[column]
        cut = 1.0 * (past > 0) if width == STEP else (0.5 + past / width).clip(0, 1)
        return np.asarray(cut if side else 1 - cut)

    def _explained(self, values: Floats, edges: Floats) -> float:
        bins = np.searchsorted(edges, values)
        sums = np.array([np.bincount(bins, each) for each in self.targets.T])
        return float((sums**2 / np.maximum(np.bincount(bins), 1)).sum())
