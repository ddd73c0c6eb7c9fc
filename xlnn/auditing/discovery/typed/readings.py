"""A forward pass is followed through here, to its other cases, backward pass and updates."""

from collections.abc import Iterator
from heapq import nsmallest
from itertools import islice, permutations, product
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from xlnn.auditing.discovery.typed.backward import BackwardSearch, support
from xlnn.auditing.discovery.typed.blocks import with_blocks
from xlnn.auditing.discovery.typed.figures import MIN_DECIMALS, STILL, Shift, cells_of
from xlnn.auditing.discovery.typed.repeats import (
    Repeat,
    copies,
    find_next_update,
    first_update,
    shifts_of,
    with_more_cases,
)
from xlnn.auditing.discovery.typed.slips import CLOSE
from xlnn.auditing.discovery.typed.update import TypedUpdate
from xlnn.auditing.discovery.typed.verdict import strange_figures, unplaced
from xlnn.auditing.discovery.typed.votes import Ballot, with_momentum
from xlnn.auditing.rules import Quantity, activate
from xlnn.book.area import Area

MAX_FIGURES = 600  # by rows and by columns, among which the backward pass is sought
_COMPARED = 4  # updates that decide the settings and the places of the blocks
_MIN_SUPPORT = 4  # further figures that fit


class Repeated(NamedTuple):
    """These are the first few updates of a forward pass, with all their cases."""

    start: TypedUpdate
    passes: list[TypedUpdate]
    next_case: Shift
    repeat: Repeat | None
    shifts: list[Shift]  # at which it may yet be repeated, from its new weights

    @classmethod
    def of(cls, start: TypedUpdate) -> "Repeated":
        """Find the copies of one case's forward pass."""
        batch, next_case = with_more_cases(start, shifts := shifts_of(start))
        repeat = find_next_update(batch, shifts := shifts if batch is start else shifts_of(batch))
        passes = [first_update(batch, repeat) if repeat else batch]
        passes += islice(copies(passes[0], repeat), _COMPARED - 1) if repeat else ()
        return cls(start, passes, next_case, repeat, shifts)

    @property
    def copies(self) -> int:
        """Count the other cases and updates."""
        return len(self.passes) * self.passes[0].cases - 1


class Reading:
    """A reading is all that follows from one forward pass, with the figures that it leaves over."""

    def __init__(self, forward: Repeated, seen: list[Area], is_carried: bool = True) -> None:
        start, passes, next_case, repeat, self._shifts = forward
        self.start, self._seen, self._repeat = start, seen, repeat
        passes = [each.carrying() if is_carried else each for each in passes]
        free = first_figures(start.figures.on_sheet[passes[0].start.sheet], MAX_FIGURES)
        free = [cell for cell in free if not repeat or _is_near(cell, passes[0], repeat.worked)]
        self._backward = BackwardSearch(passes, free, next_case, repeat)
        self._has_sought_mistakes = False
        self._go_on_from(self._backward.best)

    def seek_mistake(self) -> bool:
        """Read the backward pass with a mistake, if it has one. Say if this is the first try."""
        is_first, self._has_sought_mistakes = not self._has_sought_mistakes, True
        if is_first and (first := self._backward.with_a_mistake()) is not self._backward.best:
            self._go_on_from(first)
        return is_first

    @property
    def merit(self) -> float:
        """Count the figures that fit, less those that do not."""
        return self._support - len(self.strange) + self.steps

    @property
    def is_clean(self) -> bool:
        """Tell whether every figure fits, so that no other reading need be tried."""
        first = self.updates[0]
        if first.mistakes or any(each.misfits for each in self.updates):
            return False
        has_backward = bool(first.grids("Delta", "After")) or len(self.updates) > 1
        return len(self.left) - self.steps * has_backward < 0.5

    @property
    def accounted(self) -> float:
        """This is the share of the long figures that are placed, or are steps beyond chance."""
        return 1 - (len(self.left) - self.steps) / len(self.start.figures.long(self._seen))

    @property
    def is_borne_out(self) -> bool:
        """A wrong neuron is one if no other order of its figures fits, and the rest agrees."""
        start, first = self.start, self.updates[0]
        wrong = list(start.carrying().misfits.items())
        if len(wrong) != 1 or len(self.updates) * first.cases > 1:
            return len(wrong) <= 1
        (cell, quantity), figures = wrong[0], start.figures
        h = start.cells[quantity].index([cell])
        spare = [c for c in unplaced(self.updates, self._seen) if not figures.long([c])]
        if any(_other_orders(start, quantity, h, figures.values(spare))):
            return False
        if self._support >= support(start.carrying()) + _MIN_SUPPORT:
            return True
        has_neighbour = start.layers[quantity.k - 1].neurons > 1
        if quantity.k < start.depth or (
            has_neighbour and Quantity("Net", quantity.k) in start.cells
        ):
            return True
        return not spare and abs(start.right(quantity)[0][h, 0] - figures.numbers[cell]) < CLOSE

    def _go_on_from(self, first: TypedUpdate) -> None:
        first, repeat = first.carrying(), self._repeat
        if (
            not repeat
            and first.grids("After")
            and (repeat := find_next_update(first, self._shifts))
        ):
            some = [first, *islice(copies(first, repeat), _COMPARED - 1)]
            first = with_momentum(some, [Ballot(u, [*cells_of(u.grids("After"))]) for u in some])[0]
        self.updates = [first, *copies(first, repeat)] if repeat else [first]
        if repeat:
            self.updates[-1] = _with_last_weights(self.updates, repeat)
        self.left = unplaced(self.updates, first.figures.long(self._seen))
        self.strange = strange_figures(self.updates, self.left)
        # These count for the less, the more that other figures would pass for steps too.
        self.steps = float(len(self.left) - len(self.strange))
        self.steps *= max(1 - 1.5 * first.chance_of_steps(self.left), 0) if self.steps else 0
        self._support = sum(map(support, self.updates))


def first_figures(cells: list[Area], count: int) -> list[Area]:
    """Return this many of a sheet's first figures by rows, and as many by columns."""
    return sorted({*cells[:count], *nsmallest(count, cells, key=attrgetter("left", "top"))})


def _other_orders(
    update: TypedUpdate, quantity: Quantity, h: int, spare: np.ndarray
) -> Iterator[bool]:
    """Tell whether a wrong neuron is right with its weights in each order, or with another bias."""
    layer, shown = update.layers[quantity.k - 1], update.block(quantity)[h, 0]
    if quantity.kind == "Output" and Quantity("Net", quantity.k) in update.cells:
        return
    own = update.block(Quantity("Before", quantity.k))[h]
    fed = np.append(update.block(Quantity("Output", quantity.k - 1)), [1] * layer.has_bias)
    nets = [fed @ order for order in permutations(own)] if len(own) < 7 else []
    biases = (0, *own[layer.inputs :], *spare[:8])
    nets += [fed[: layer.inputs] @ own[: layer.inputs] + s * b for b, s in product(biases, (1, -1))]
    name = layer.activations[0] if quantity.kind == "Output" else "identity"
    yield from np.abs(activate([name], np.array([nets]))[0] - shown) <= 2 * update.unit


def _with_last_weights(updates: list[TypedUpdate], repeat: Repeat) -> TypedUpdate:
    """The last update has no next one to hold its new weights, so they may have a place apart."""
    last = updates[-1]
    if not last.scale or last.grids("After"):
        return last
    near = [c for c in last.figures.on_sheet[last.start.sheet] if _is_near(c, last, repeat.worked)]
    taken = cells_of(grid for each in updates[-2:] for grid in each.cells.values())
    free = [cell for cell in near if cell not in taken][-MAX_FIGURES:]
    return with_blocks([last], free, STILL, ["After"])


def _is_near(cell: Area, update: TypedUpdate, shift: Shift) -> bool:
    """Tell whether a cell may be this update's, and not the same figure of another."""
    if shift[0]:
        return True
    down, across = cell.offset_in(update.start)
    along, period = (down, shift[1]) if shift[1] else (across, shift[2])
    may_be_setting = update.figures.decimals(cell) < MIN_DECIMALS
    return along < period and (may_be_setting or along > -period)
