"""A typed forward pass may be repeated further on, for more cases or for more updates."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice, product, takewhile
from typing import NamedTuple

from xlnn.auditing.discovery.typed.figures import BLANK, STILL, Grid, Shift, cells_of, times
from xlnn.auditing.discovery.typed.update import FORWARD, TypedUpdate
from xlnn.auditing.rules import BY_ROW, INPUTS, TARGETS, Quantity
from xlnn.equations.intervals import IntervalArray

_REACH = 200  # rows or columns from one update to the next
_MAX_SHIFTS = 20
_SIDEWAYS = ((0, 1, 0), (0, 0, 1))


class Repeat(NamedTuple):
    """This says how far each part of an update moves from one copy to the next."""

    worked: Shift
    inputs: Shift
    weights: Shift | None  # None where each update takes the new weights where they stand
    biases: Shift

    def times(self, n: int) -> "Repeat":
        """Return the way to the copy that is n further on."""
        worked, inputs, biases = (times(s, n) for s in (self.worked, self.inputs, self.biases))
        return Repeat(worked, inputs, self.weights and times(self.weights, n), biases)


def with_more_cases(update: TypedUpdate, shifts: list[Shift]) -> tuple[TypedUpdate, Shift]:
    """Add the other cases that go through the same weights, and say how far apart they are."""
    repeats = (
        Repeat(shift, inputs, weights, weights)
        for shift in shifts
        for inputs, weights in product(dict.fromkeys((shift, *_SIDEWAYS)), (shift, STILL))
    )
    for repeat in repeats:
        back, on = (
            list(takewhile(bool, (_case(update, repeat.times(n)) for n in count(way, way))))
            for way in (-1, 1)
        )
        cases = [case for case in (*reversed(back), update, *on) if case]
        others = [case for case in cases if _differ(update, case, [INPUTS])]
        if 2 * sum(bool(case.forward_slips()) for case in others) < len(others):
            cells = {
                q: [[case.cells[q][h][0] for case in cases] for h in range(len(grid))]
                for q, grid in update.cells.items()
                if q.kind in BY_ROW
            }
            return cases[0].having(cells), repeat.inputs
    return update, STILL


def find_next_update(update: TypedUpdate, shifts: list[Shift]) -> Repeat | None:
    """Return the way to the nearest copy of the forward pass that has other weights."""
    for shift in shifts:
        weights = (shift, shift), (shift, STILL), (None, STILL)
        inputs = dict.fromkeys((shift, STILL, *_SIDEWAYS[: 2 * (update.cases == 1)]))
        repeats = [Repeat(shift, x, *w) for x, w in product(inputs, weights)]
        found = [
            (copy.forward_slips(), n)
            for n, each in enumerate(repeats)
            for way in (each, each.times(-1))[: 2 if each.weights else 1]
            if (copy := copy_of(update, way)) and _has_new_weights(update, copy)
        ]
        if found and min(found)[0] <= (_slips_allowed(update) > 1):
            return repeats[min(found)[1]]
    return None


def first_update(update: TypedUpdate, repeat: Repeat) -> TypedUpdate:
    """Go back as far as the forward pass is repeated."""
    return [update, *copies(update, repeat.times(-1))][-1] if repeat.weights else update


def copies(update: TypedUpdate, repeat: Repeat) -> Iterator[TypedUpdate]:
    """Yield the updates after this one, as far as the forward pass is repeated."""
    allowed = _slips_allowed(update)
    while (copy := copy_of(update, repeat)) and copy.forward_slips() <= allowed:
        if TARGETS in update.cells:
            copy = _with_settings(update, following(update, copy), repeat).carrying()
        yield (update := copy)


def following(last: TypedUpdate, update: TypedUpdate) -> TypedUpdate:
    """Give an update the changes of the one before, as worked out or as they were made."""
    changes = {}
    for k in range(1, last.depth + 1) if last.momentum else ():
        made = update.block(Quantity("Before", k)) - last.block(Quantity("Before", k))
        changes[k] = IntervalArray.between(made - last.unit, made + last.unit)
        if last.grids("After", "Change") and last.misfits:
            changes[k] = changes[k].hull(last.own.value(Quantity("Change", k)))
    return replace(update, last_changes=changes)


def shifts_of(update: TypedUpdate) -> list[Shift]:
    """List the shifts that put the nets and the outputs on other figures, the nearest first."""
    figures, cells = update.figures, cells_of(update.grids(*FORWARD))
    sheet, row, column = min(cells)[:3]
    shifts = [(1, 0, 0)]
    for n in range(1, _REACH):
        for down, across in ((n, 0), (0, n)):
            ends = ((row + way * down, column + way * across) for way in (1, -1))
            shifts += [(0, down, across)] * any((sheet, *e, *e) in figures.numbers for e in ends)

    def lands(shift: Shift) -> bool:
        moved = (figures.moved(cell, shift) for cell in cells)
        if not all(cell in figures.numbers and cell not in cells for cell in moved):
            return False
        blocks = {q: figures.moved_grid(grid, shift) for q, grid in update.worked.items()}
        return update.having(blocks).activation_slips() <= 1

    return list(islice((s for s in shifts if lands(s) or lands(times(s, -1))), _MAX_SHIFTS))


def _case(update: TypedUpdate, repeat: Repeat) -> TypedUpdate | None:
    """Return a copy of one case, unless it does not fit or is as likely the next update."""
    copy = copy_of(update, repeat)
    if not copy or _has_new_weights(update, copy):
        return None
    if (slips := copy.forward_slips()) > min(_slips_allowed(update), 1):
        return None
    for biases in (repeat.worked, STILL):
        rival = copy_of(update, repeat._replace(weights=repeat.worked, biases=biases))
        if rival and _has_new_weights(update, rival) and rival.forward_slips() <= slips:
            return None
    return copy


def _slips_allowed(update: TypedUpdate) -> int:
    """A copy is still one where fewer than half of its nets and outputs are wrong."""
    return (len(cells_of(update.grids(*FORWARD))) - 1) // 2


def _has_new_weights(update: TypedUpdate, copy: TypedUpdate) -> bool:
    return _differ(update, copy, [q for q in update.cells if q.kind == "Before"])


def _differ(one: TypedUpdate, other: TypedUpdate, quantities: list[Quantity]) -> bool:
    return any((one.block(q) != other.block(q)).any() for q in quantities)


def copy_of(update: TypedUpdate, repeat: Repeat) -> TypedUpdate | None:
    """Move the blocks. Those of the backward pass are left out where they meet no figures."""
    figures, cells = update.figures, {}
    for q, grid in update.cells.items():
        shift = repeat.inputs if q == INPUTS else STILL if q == TARGETS else repeat.worked
        if q.kind != "Before":
            cells[q] = figures.moved_grid(grid, shift)
        elif repeat.weights:
            layer = update.layers[q.k - 1]
            shifts = [repeat.weights] * layer.inputs + [repeat.biases] * layer.has_bias
            cells[q] = [list(map(figures.moved, row, shifts)) for row in grid]
        elif new := update.cells.get(Quantity("After", q.k)):
            pairs = (zip(*rows, strict=True) for rows in zip(new, grid, strict=True))
            cells[q] = [[old if cell == BLANK else cell for cell, old in row] for row in pairs]
        else:
            return None
        if not figures.holds(cells[q]):
            if q.kind in ("Before", *FORWARD):
                return None
            del cells[q]
    return replace(update, cells=cells, carried=frozenset())


def _with_settings(last: TypedUpdate, copy: TypedUpdate, repeat: Repeat) -> TypedUpdate:
    """The targets and the rate may each move along with the working, or stay where they are."""
    figures, shift = last.figures, repeat.worked
    moved = (figures.moved_grid(last.cells[TARGETS], s) for s in target_shifts(repeat))
    options = [copy.having({TARGETS: targets}) for targets in moved if figures.holds(targets)]
    if last.rate_cell and figures.numbers.get(cell := figures.moved(last.rate_cell, shift)):
        scale = last.scale * figures.numbers[cell] / figures.numbers[last.rate_cell]
        options += [replace(each, scale=scale, rate_cell=cell) for each in options]
    blocks = {}
    if (
        len(options) > 1
        and last.scale
        and not copy.grids("After")
        and (later := copy_of(copy, repeat))
    ):
        blocks = {Quantity("After", k): g for k, g in enumerate(later.grids("Before"), 1)}
        blocks = {q: without_biases(copy, q, grid) for q, grid in blocks.items()}
    judged = {each: each.having(blocks) if blocks else each for each in options}
    right = next((each for each in options if not judged[each].misfits), None)
    return right or min(options, key=lambda each: len(judged[each].carrying().misfits))


def without_biases(update: TypedUpdate, quantity: Quantity, grid: Grid) -> Grid:
    """Return a block that is shaped like a layer's weights, with any biases left blank."""
    layer = update.layers[quantity.k - 1]
    return [row[: layer.inputs] + [BLANK] * layer.has_bias for row in grid]


def target_shifts(repeat: Repeat) -> list[Shift]:
    """List the ways in which the targets may move from one update to the next."""
    return list(
        dict.fromkeys(
            (repeat.inputs if any(repeat.inputs) else repeat.worked, repeat.worked, STILL)
        )
    )
