"""Where a backward pass does not fit, these are the single mistakes that it may have."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from heapq import nsmallest
from itertools import product

import numpy as np

from xlnn.auditing.discovery.typed.figures import BLANK, Grid, cells_of, distance
from xlnn.auditing.discovery.typed.update import FORWARD, TypedUpdate
from xlnn.auditing.mistakes import common_mistakes
from xlnn.auditing.rules import BY_ROW, Quantity, Substitution, quantities
from xlnn.book.area import Area

CLOSE = 0.1  # of a wrong figure that little else shows to be one
_MAX_SLIPS = 20
_NEAR = 12  # cells between a new weight and the nearest other


def with_each_mistake(update: TypedUpdate) -> Iterator[tuple[Substitution, ...]]:
    """Yield each usual mistake of a backward pass, as made in one layer and in all."""
    own, seen, in_all = update.own, set(), defaultdict[object, list[Substitution]](list)
    for k in range(update.depth, 0, -1):
        variants = Counter[object]()
        for _, caption, mistake, _ in common_mistakes(own, Quantity("After", k)):
            quantity = mistake.quantity
            if quantity.k != k or quantity.kind in FORWARD:
                continue
            variants[name := (caption, quantity.kind)] += 1
            in_all[name, variants[name]].append(mistake)
            made = own.with_substitution(mistake).worked(quantity).middle
            seen.add((quantity, own.worked(quantity).middle.tobytes()))
            if (key := (quantity, made.tobytes())) not in seen:
                seen.add(key)
                yield (mistake,)
    yield from (tuple(each) for each in in_all.values() if len(each) > 1)


def with_each_slip(
    trial: TypedUpdate, best: TypedUpdate, trouble: list[Area], unplaced: list[Area]
) -> Iterator[TypedUpdate]:
    """Yield a pass as it would go on from each cell that comes near to one of its figures."""
    cells = list(dict.fromkeys([*sorted(trouble), *unplaced]))
    values, slips = trial.figures.values(cells), []
    odds = np.arange(1, len(cells) + 1) ** 2  # a sheet is worked out in order
    for quantity in (q for q in quantities(trial.depth) if q.kind not in (*FORWARD, "After")):
        new = best.cells.get(Quantity("After", quantity.k))
        for at, right in np.ndenumerate(trial.right(quantity)[0]):
            if quantity.kind not in BY_ROW and not (new and new[at[0]][at[1]] in (BLANK, *trouble)):
                continue
            factor = best.factors.get(quantity.kind)
            gaps = np.abs(np.abs(values) - abs(right * (factor or 1))) * odds
            gaps *= 1 if quantity.kind in BY_ROW else 4
            for cell, gap in zip(cells, gaps, strict=True):
                is_there = quantity in best.cells and best.cells[quantity][at[0]][at[1]] == cell
                if gap > 4 * trial.unit:
                    slips.append((0 if is_there else gap, quantity, at, cell))
    order = quantities(trial.depth)
    likeliest = nsmallest(_MAX_SLIPS, slips)
    for _, quantity, at, cell in sorted(likeliest, key=lambda s: (order.index(s[1]), s[3])):
        shape = trial.right(quantity)[0].shape
        wrong = trial.having({quantity: _with_cell([[BLANK] * shape[1]] * shape[0], at, cell)})
        size = abs(best.factors.get(quantity.kind, 1))
        for factor in (size, -size):
            yield replace(wrong, carried=frozenset([cell]), factors={quantity.kind: factor})


def with_lone_slip(update: TypedUpdate, strange: list[Area], unplaced: list[Area]) -> TypedUpdate:
    """Where just one new weight is absent, take for it a figure that lies with the others.

    That is the one strange figure, or else the one next to them that comes close.
    """
    gaps = []
    for quantity, grid in ((q, g) for q, g in update.cells.items() if q.kind == "After"):
        has_biases = any(row[-1] != BLANK for each in update.grids("After") for row in each)
        columns = len(grid[0]) if has_biases else update.layers[quantity.k - 1].inputs
        places = product(range(len(grid)), range(columns))
        gaps += [(quantity, at) for at in places if grid[at[0]][at[1]] == BLANK]
    if len(gaps) != 1 or update.misfits:
        return update
    (quantity, at), new = gaps[0], cells_of(update.grids("After"))
    right = update.right(quantity)[0][at]
    cells = strange or [c for c in unplaced if abs(update.figures.numbers[c] - right) < CLOSE]
    reach = _NEAR if strange else 2
    cells = [cell for cell in cells if any(distance(cell, other) <= reach for other in new)]
    if len(cells) != 1:
        return update
    return update.having({quantity: _with_cell(update.cells[quantity], at, cells[0])})


def with_wrong_net(update: TypedUpdate) -> Iterator[TypedUpdate]:
    """Yield a forward pass with one more layer's nets, one of which was miscopied."""
    figures, used = update.figures, cells_of(update.cells.values())
    pairs = (update.grids("Net", "Output")[:2],) if Quantity("Net", 1) in update.cells else ()
    ways = {(0, *net[0][0].offset_in(output[0][0])) for net, output in pairs}
    for k in range(1, update.depth + 1):
        quantity, outputs = Quantity("Net", k), update.cells[Quantity("Output", k)]
        count = len(outputs)
        before = {(0, -n * down, -n * (1 - down)) for n in (1, count, count + 1) for down in (0, 1)}
        for way in sorted(ways | before if count > 1 else ways) * (quantity not in update.cells):
            nets = figures.moved_grid(outputs, way)
            if figures.holds(nets) and used.isdisjoint(cells_of([nets])):
                gaps = np.abs(figures.block(nets) - update.right(quantity)[0])
                other = update.having({quantity: nets})
                is_sure = count > 1 or gaps.max() < CLOSE
                if is_sure and len(other.misfits) == 1 and not update.are_steps([*other.misfits]):
                    yield other


def _with_cell(grid: Grid, at: tuple[int, ...], cell: Area) -> Grid:
    return [[cell if (h, i) == at else c for i, c in enumerate(row)] for h, row in enumerate(grid)]
