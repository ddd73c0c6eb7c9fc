"""The blocks of a backward pass are placed among the figures that are still free.

A block usually has the shape of one in the forward pass, and then some of its cells may be wrong.
In any other shape, only its right figures can be found. Each place is judged on several updates.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from xlnn.arrays import Floats, Ints
from xlnn.auditing.discovery.typed.figures import BLANK, MIN_DECIMALS, Grid, Shift, cells_of, times
from xlnn.auditing.discovery.typed.update import TypedUpdate
from xlnn.auditing.discovery.typed.votes import FACTORS
from xlnn.auditing.discovery.typed.window import Window, key_of, length_of
from xlnn.auditing.rules import BY_ROW, Quantity
from xlnn.book.area import Area

_KINDS = ("After", "Change", "Gradient", "Delta", "Error")  # the larger blocks first
_STRANGE, _OTHER, _SCATTERED = 0.1, -1.2, 0.8  # the merit of a cell, where a right one has 1
_ZERO = 0.6  # how well a 0 fits
_MAX_OFFSETS, _SMALL = 6, 4

_Place = tuple[float, Ints]  # a merit, and a block of indices


def with_blocks(
    updates: list[TypedUpdate], free: list[Area], shift: Shift, kinds: Sequence[str] = _KINDS
) -> TypedUpdate:
    """Give the first of some updates, each this far from the last, the blocks that it shows."""
    first = updates[0]
    taken = cells_of(first.cells.values()) - first.carried | {first.rate_cell}
    placing = _Placing(updates, [cell for cell in free if cell not in taken], shift)
    kinds = [kind for kind in kinds if first.scale or kind not in ("After", "Change")]
    for is_shaped, kind in product((True, False), kinds):
        placing.place(kind, is_shaped)
    blocks = {q: placing.grid(block) for q, block in placing.blocks.items()}
    return _with_errors_first(replace(first.having(blocks), factors=placing.factors))


def _with_errors_first(update: TypedUpdate) -> TypedUpdate:
    """Where a delta is its error, two blocks are taken in that order, and one as the error.

    That is so for one block unless it is right as a delta, or the last layer shows only deltas.
    """
    last = {q.kind for q in update.cells if q.k == update.depth}
    has_no_errors = "Error" not in last and update.layers[-1].activations[0] != "identity"
    for k in range(1, update.depth + 1):
        error, delta = Quantity("Error", k), Quantity("Delta", k)
        if delta not in update.cells or not update.carried.isdisjoint(
            cells_of(update.grids("Error", "Delta"))
        ):
            continue
        gaps = np.abs(update.block(delta) - update.right(error)[0]) - update.right(error)[1]
        if (gaps <= 2 * update.unit).all() and error in update.cells:
            one, other = sorted((update.cells[error], update.cells[delta]))
            update = update.having({error: one, delta: other})
        elif (
            (gaps <= 2 * update.unit).all()
            and update.mistakes
            and not has_no_errors
            and k < update.depth
        ):
            factors = {"Error": update.factors["Delta"]} | update.factors
            update = replace(
                update.having({error: update.cells[delta]}).without(delta), factors=factors
            )
    return update


class _Placing:
    """This holds the blocks that have been placed so far."""

    def __init__(self, updates: list[TypedUpdate], free: list[Area], shift: Shift) -> None:
        self.updates, self.first, figures = updates, updates[0], updates[0].figures
        self.window = window = Window(figures, free)
        self.blocks: dict[Quantity, Ints] = {}
        self.factors = dict(self.first.factors)
        self._is_free = np.isfinite(window.values)
        moved = (
            [*(figures.moved(cell, times(shift, n)) for cell in window.cells), BLANK]
            for n in range(len(updates))
        )
        shown = [(figures.values(cells), self.first.units(cells)) for cells in moved]
        self._values, self._units = map(np.array, zip(*shown, strict=True))
        is_strange = (window.decimals > 1) & ~self.first.are_steps([*window.cells, BLANK])
        self._if_wrong = np.where(is_strange, _STRANGE, _OTHER)
        self._is_long = (np.round(self._values, MIN_DECIMALS - 1) != self._values) & self._is_free

    def grid(self, block: Ints) -> Grid:
        """Return the cells that have these indices."""
        cells = [*self.window.cells, BLANK]
        return [[cells[n] for n in row] for row in block.tolist()]

    def place(self, kind: str, is_shaped: bool) -> None:
        """Place each layer's block of one kind, with the factor that suits them all best."""
        usual = (1,) if kind == "After" else FACTORS[: 2 if kind == "Change" else None]
        found = []
        for factor in [self.factors[kind]] if kind in self.factors else usual:
            merit, blocks, is_free = 0.0, {}, self._is_free.copy()
            for quantity in (Quantity(kind, k) for k in range(self.first.depth, 0, -1)):
                hits, gaps = self._hits(quantity, factor, is_free)
                places = (self._shaped if is_shaped else self._scattered)(quantity, hits, gaps)
                if best := max(places, key=lambda place: place[0], default=None):
                    merit, blocks[quantity] = merit + best[0], best[1]
                    is_free[best[1]] = False
            found.append((merit, factor, blocks, is_free))
        _, factor, blocks, self._is_free = max(found, key=lambda each: each[0])
        self.blocks |= blocks
        self.factors |= {kind: factor} if blocks else {}

    def _hits(
        self, quantity: Quantity, factor: float, is_free: np.ndarray
    ) -> tuple[Floats, Floats]:
        """Return how often each figure fits each cell of a block, or NaN if it is not free."""
        middle, slack = map(np.array, zip(*(u.right(quantity) for u in self.updates), strict=True))
        values, units = self._values.T[..., None, None], self._units.T[..., None, None]
        gaps = np.abs(values - factor * middle) / (abs(factor) * slack + units)
        # A 0 would fit many a block, so it counts only where it is 0 in every update.
        telling = np.isfinite(values) & ((values != 0) | (gaps > 1))
        hits = ((gaps <= 1) & telling).sum(axis=1) / telling.sum(axis=1)
        hits[~telling.any(axis=1)] = _ZERO
        own = self.first.cells.get(quantity, [])
        for (h, i), cell in np.ndenumerate([self.window.indices(row) for row in own]):
            if cell != self.window.none:  # it is carried
                hits[:, h, i], hits[cell] = 0, 0
                hits[cell, h, i] = 1
        others = self.first.carried - cells_of([own])
        hits[~is_free | self.window.among(set(others))] = np.nan
        return hits, np.minimum(gaps[:, 0], 1)

    def _shaped(self, quantity: Quantity, hits: Floats, gaps: Floats) -> Iterator[_Place]:
        """Yield the places of a block that is shaped like the forward pass, and is mostly right."""
        window, (kind, k) = self.window, quantity
        like = self.first.cells[Quantity("Output" if kind in BY_ROW else "Before", k)]
        keys = np.array([list(map(key_of, row)) for row in like])
        widths = {
            keys.shape[1],
            keys.shape[1] if kind in BY_ROW else self.first.layers[k - 1].inputs,
        }
        for width in widths:
            own = keys[:, :width]
            cells, *where = np.nonzero(hits[:, :, :width] >= 0.5)
            votes = Counter((window.keys[cells] - own[tuple(where)]).tolist())
            is_shared = len(set(own.flat)) < own.size
            for offset, count in votes.most_common(_MAX_OFFSETS * (not is_shared)):
                block = window.at(own + offset)
                at = block, *np.indices(own.shape)
                if 2 * count < own.size + (own.size != 2) or np.isnan(hits[at]).any():
                    continue
                wrong = block[hits[at] < 0.5]
                size = own.size - (hits[at] == _ZERO).sum()
                may_be_others = 4 * len(wrong) > size and (self._if_wrong[wrong] < 0).any()
                # A small block has another shape, if its wrong figure is right elsewhere.
                is_elsewhere = (hits[:, :, :width][:, hits[at] < 0.5] > _ZERO).any()
                may_be_others |= own.size <= _SMALL and is_elsewhere
                if self._is_long[:, block[hits[at] >= 0.5]].any() and not may_be_others:
                    merits = hits[at] + (1 - hits[at]) * self._if_wrong[block] - gaps[at] / 100
                    merits[hits[at] == _ZERO] = _STRANGE
                    whole = np.full(keys.shape, window.none)
                    whole[:, :width] = block
                    yield float(merits.sum()), whole

    def _scattered(self, quantity: Quantity, hits: Floats, gaps: Floats) -> Iterator[_Place]:
        """Yield a block with its missing figures taken from anywhere, if nearly all are found."""
        window, (kind, k) = self.window, quantity
        block = self.blocks.get(quantity, np.full(hits.shape[1:], window.none)).copy()
        width = block.shape[1] if kind in BY_ROW else self.first.layers[k - 1].inputs
        # A bias's gradient is its delta, whose cell it must not take.
        is_own = kind == "After" or (kind == "Change" and self.first.scale not in FACTORS)
        is_open = (block == window.none) & ((np.arange(block.shape[1]) < width) | is_own)
        before = self.first.cells[Quantity("Before", k)]
        is_open[:, width:] &= len({row[-1] for row in before}) == len(
            before
        )  # or else it is shared
        fits = (hits > 0.5) & is_open
        counts, known = fits.sum(axis=0), block[block != window.none].tolist()
        is_telling, found = False, 0
        for at in sorted(map(tuple, np.argwhere(counts)), key=counts.__getitem__):
            if len(cells := np.flatnonzero(fits[:, at[0], at[1]])):
                away = length_of(window.keys[cells, None] - window.keys[known or cells]).min(axis=1)
                block[at] = best = cells[np.argmin(np.log1p(away) + 3 * gaps[cells, at[0], at[1]])]
                fits[best], found = False, found + 1
                known.append(best)
                is_telling |= bool(self._is_long[:, best].any())
        missing = int((block[:, :width] == window.none).sum())
        if is_telling and missing <= (kind == "After") and missing < block[:, :width].size:
            yield _SCATTERED * found, block
