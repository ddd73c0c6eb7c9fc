"""A backward pass is sought among the figures that lie with a forward pass, as right or wrong."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress, islice, product
from statistics import median_high
from typing import NamedTuple

import numpy as np

from xlnn.arrays import Floats
from xlnn.auditing.discovery.typed.blocks import with_blocks
from xlnn.auditing.discovery.typed.figures import STILL, Grid, Shift, cells_of, times
from xlnn.auditing.discovery.typed.repeats import Repeat, target_shifts
from xlnn.auditing.discovery.typed.slips import with_each_mistake, with_each_slip, with_lone_slip
from xlnn.auditing.discovery.typed.update import FORWARD, TypedUpdate
from xlnn.auditing.discovery.typed.votes import (
    Ballot,
    losses_of,
    rates_of,
    targets_of,
    with_momentum,
    with_settings,
)
from xlnn.auditing.rules import TARGETS, Quantity
from xlnn.book.area import Area

_MAX_RATED, _MAX_PLACED, _MAX_DOUBTED = 5, 3, 2  # trials; the last are searched for mistakes
_ROUGH_RATES = 24  # that are tried with every target
_MIN_VOTES, _MOST = 0.5, 0.6  # and the share of all that ends a vote
_WRONG = 1.5  # figures that a wrong one counts against

_Trial = list[TypedUpdate]  # the first few updates, with the same settings


class _Rated(NamedTuple):
    votes: float
    trial: _Trial


def support(update: TypedUpdate) -> float:
    """Count the figures that fit, less those that do not."""
    fitting = len(update.figures.long(cells_of(update.worked.values())))
    wrong = len(update.misfits) + bool(update.mistakes)
    usual = 0.5 * bool(update.rate_cell) + 0.2 * bool(update.scale) - 0.7 * update.is_doubled
    usual -= len(update.figures.long(cells_of([update.cells.get(TARGETS, [])])))
    return fitting - _WRONG * wrong + usual


class BackwardSearch:
    """This searches the free cells of the first of a few forward passes, and those as far on."""

    def __init__(
        self, passes: _Trial, free: list[Area], next_case: Shift, repeat: Repeat | None = None
    ) -> None:
        figures, self._shift = passes[0].figures, repeat.worked if repeat else STILL
        self._target_shifts = target_shifts(repeat) if repeat else [STILL]
        used = cells_of(grid for each in passes for grid in each.cells.values())
        self._free, self._next_case = [cell for cell in free if cell not in used], next_case
        # The backward pass may have been typed with fewer decimals than the forward pass.
        usual = median_high(map(figures.decimals, figures.long(self._free) or [passes[0].start]))
        decimals = min(passes[0].decimals, max(usual, 3))
        self._passes = [replace(each, decimals=decimals) for each in passes]
        self._ballots = []
        self._next_weights = sorted(cells_of(passes[1].grids("Before"))) if passes[1:] else []
        for n, each in enumerate(self._passes):
            cells = [figures.moved(cell, times(self._shift, n)) for cell in self._free]
            new = [grid for later in passes[n + 1 : n + 2] for grid in later.grids("Before")]
            self._ballots.append(Ballot(each, [*cells, *cells_of(new)]))
        self._rates = rates_of(self._passes[0], self._free)
        self._scales = np.array([rate.scale for rate in self._rates])
        self._rated = self._vote() if any(ballot.size for ballot in self._ballots) else []
        self.best = max([self._passes[0], *self._placed(self._rated)], key=self._merit)

    def with_a_mistake(self) -> TypedUpdate:
        """Return the reading with the one mistake that accounts for the most, if any does."""
        best, placed = self.best, cells_of(self.best.cells.values()) | {self.best.rate_cell}
        trouble, unplaced = self._trouble(best), [c for c in self._free if c not in placed]
        if any(q.kind in FORWARD for q in best.misfits.values()):
            return best
        if len(trouble) < 2:
            return with_lone_slip(best, trouble, unplaced) if len(self._passes) == 1 else best
        unplaced = best.figures.long(unplaced)
        trials: list[_Trial] = []
        for _, trial in self._rated[:_MAX_DOUBTED]:
            for mistakes in with_each_mistake(trial[0]):
                trials.append([replace(each, mistakes=mistakes) for each in trial])
        if len(self._passes) == 1:
            # A wrong delta hides its target, so the nearest ones are tried too.
            starts = [trial[0] for _, trial in self._rated[:_MAX_DOUBTED]]
            near = islice(targets_of(self._passes[0], self._free, self._next_case), _MAX_DOUBTED)
            grids = [*(each.cells[TARGETS] for each in starts[:1]), *near]
            starts += (with_settings(self._passes[0], g, losses_of(best)[0]) for g in grids)
            for start in {(u.loss, u.block(TARGETS).tobytes()): u for u in starts[::-1]}.values():
                trials += ([each] for each in with_each_slip(start, best, trouble, unplaced))
        rated = sorted(self._quickly_rated(trials), key=lambda each: -each.votes)
        better = (each for each in self._placed(rated) if self._is_better(each, len(trouble)))
        return max(better, key=self._merit, default=best)

    def _merit(self, update: TypedUpdate) -> float:
        is_unusual = update.loss != losses_of(update)[0]
        return support(update) - len(self._trouble(update)) / 2 - 0.01 * is_unusual

    def _is_better(self, update: TypedUpdate, trouble: int) -> bool:
        """A mistake must account for more than itself, and have the targets and the rate known."""
        left = set(self._trouble(update)) - update.carried
        gain = support(update) - support(self.best)
        has_rate = update.rate_cell or update.scale in (0, self.best.scale)
        return (
            bool(has_rate)
            and self._has_targets(update)
            and len(left) + 2 <= trouble
            and gain >= (2 if left else -_WRONG - 0.1)
        )

    def _has_targets(self, update: TypedUpdate) -> bool:
        """A wrong error or delta of the only output hides its target, unless more shows that."""
        last = [Quantity(kind, update.depth) for kind in ("Error", "Delta")]
        figures, error = update.figures, update.right(last[0])[0]
        shown = cells_of(update.cells.get(quantity, []) for quantity in last)
        if error.size > 1 or update.carried.isdisjoint(shown):
            return True
        placed = cells_of(update.cells.values()) | {update.rate_cell}
        spare = [c for c in self._free if c not in placed and not figures.long([c])]
        gaps = np.abs(figures.values(self._free)[:, None]) - np.abs([error, error**2 / 2]).ravel()
        return bool(np.abs(gaps).min() <= update.unit or update.are_steps(spare).all())

    def _trouble(self, update: TypedUpdate) -> list[Area]:
        """List the cells that do not fit their blocks, and then those that fit no step."""
        placed = cells_of(update.cells.values()) | {update.rate_cell}
        left = update.figures.long(c for c in (*self._free, *self._next_weights) if c not in placed)
        return [*update.misfits, *compress(left, ~update.are_steps(left))]

    def _vote(self) -> list[_Rated]:
        """Rate the targets and the losses that a rough count speaks for."""
        first, choices = self._passes[0], dict[bytes, list[Grid]]()
        figures, places = first.figures, targets_of(first, self._free, self._next_case)
        for targets, shift in product(places, self._target_shifts):
            grids = [figures.moved_grid(targets, times(shift, n)) for n in range(len(self._passes))]
            if all(map(figures.holds, grids)):
                choices.setdefault(np.array(list(map(figures.block, grids))).tobytes(), grids)
        if not (options := list(product(losses_of(first), choices.values()))):
            return []
        values = np.array([list(map(figures.block, grids)) for grids in choices.values()])
        rates, rated = sorted(self._rates, key=lambda rate: rate.cost)[:_ROUGH_RATES], []
        votes = [
            [b.rough_count(values[:, n], loss, rates) for n, b in enumerate(self._ballots)]
            for loss in losses_of(first)
        ]
        for n in np.argsort(-np.sum(votes, axis=1).ravel(), kind="stable")[:_MAX_RATED]:
            loss, grids = options[n]
            trial = [with_settings(*pair, loss) for pair in zip(self._passes, grids, strict=True)]
            pairs = zip(self._ballots, trial, strict=True)
            total = np.sum([ballot.count(each, self._scales) for ballot, each in pairs], axis=0)
            rated.append(self._with_rate(trial, total))
            if total.max() > max(_MOST * sum(ballot.size for ballot in self._ballots), 4):
                break
        return sorted(rated, key=lambda each: -each.votes)

    def _quickly_rated(self, trials: list[_Trial]) -> Iterator[_Rated]:
        """Rate trials on the first update that has about as many figures as any."""
        sizes = np.array([ballot.size for ballot in self._ballots])
        n = int(np.argmax(sizes >= _MOST * sizes.max()))
        for trial in trials:
            yield self._with_rate(trial, self._ballots[n].count(trial[n], self._scales))

    def _with_rate(self, trial: _Trial, votes: Floats) -> _Rated:
        merits = votes - [rate.cost for rate in self._rates]
        scale, cell, _ = self._rates[n := int(np.argmax(merits))]
        if cell and cell in (targets := cells_of([trial[0].cells[TARGETS]])):
            numbers = trial[0].figures.numbers
            alike = (c for c in self._free if c not in targets and numbers[c] == numbers[cell])
            cell = next(alike, None)
        return _Rated(merits[n], [replace(each, scale=scale, rate_cell=cell) for each in trial])

    def _placed(self, rated: Iterable[_Rated]) -> Iterator[TypedUpdate]:
        """Place the blocks of the trials that have about the most votes."""
        best = list(islice(rated, _MAX_PLACED))
        for votes, trial in best:
            if votes >= max(best[0].votes - 0.7, _MIN_VOTES):
                update = with_blocks(with_momentum(trial, self._ballots), self._free, self._shift)
                has_rate = len(trial) > 1 or update.grids("Change", "After")
                yield update if has_rate else replace(update, scale=0, rate_cell=None)
