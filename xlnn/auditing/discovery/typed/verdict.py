"""The updates that were found among typed figures get a verdict, unless they leave a doubt."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from xlnn.auditing.discovery.reading import CheckedNetwork
from xlnn.auditing.discovery.typed.causes import UNEXPLAINED, described, findings_in
from xlnn.auditing.discovery.typed.figures import BLANK, cells_of
from xlnn.auditing.discovery.typed.repeats import without_biases
from xlnn.auditing.discovery.typed.update import FORWARD, TypedUpdate
from xlnn.auditing.rules import INPUTS, LIKE_WEIGHTS, Quantity
from xlnn.book.area import Area
from xlnn.project.cells import Cells

_NEEDED = (*FORWARD, "After")
_TELLING_DECIMALS = 6  # with these, a figure is no step by chance
_SHOWN_AGAIN = 2  # updates whose figures are compared with what was left over, on each side


def check(
    cells: Cells, updates: list[TypedUpdate], around: list[Area], is_doubtful: bool
) -> CheckedNetwork:
    """Check each update. There is no verdict where figures could as well be something else."""
    updates = list(map(_without_doubtful_blocks, _without_frozen_biases(updates)))
    links, first = _links(updates), updates[0]
    shown = [links.get(u, u) if len(u.grids("After")) < u.depth else u for u in updates]
    network, checks = CheckedNetwork(list(map(described, shown))), [*updates, *links.values()]
    network.checked = cells_of(grid for each in checks for grid in each.worked.values())
    network.unchecked = set(unplaced(updates, around)) - network.checked
    strange = strange_figures(updates, sorted(network.unchecked))
    if first.decimals >= _TELLING_DECIMALS:
        network.checked |= network.unchecked.difference(strange)
        network.unchecked = set(strange)
    if is_doubtful or len(strange) > len(network.checked):
        network.doubt, network.unchecked = "unplaced", set(strange or network.unchecked)
        return network
    network.findings, doubtful = findings_in(cells, checks)
    new = shown[0].grids("After")
    is_whole = len(new) == first.depth and not any(BLANK in row for grid in new for row in grid)
    is_explained = network.findings and UNEXPLAINED.isdisjoint(f.cause for f in network.findings)
    allowed = len(network.checked) * (1 if is_explained else 0.25 if is_whole else 0)
    # A wrong cell that the reading is built on may be misplaced, and long inputs a layer's outputs.
    if first.carried or first.figures.long(cells_of([first.cells[INPUTS]])):
        allowed = 0
    if doubtful or len(strange) > allowed:
        network.doubt, network.unchecked = "unplaced", {*doubtful, *strange}
    return network


def unplaced(updates: list[TypedUpdate], cells: Sequence[Area]) -> list[Area]:
    """Keep the cells that are neither given, nor in a block that is worked out."""
    is_chain = all(each.scale for each in updates)  # each update's weights follow from the last's
    placed = cells_of(
        grid
        for each in updates
        for q, grid in each.cells.items()
        if q.kind != "Before" or is_chain or each is updates[0]
    )
    rates = {each.rate_cell for each in updates}
    return [cell for cell in cells if cell not in placed and cell not in rates]


def strange_figures(updates: list[TypedUpdate], cells: list[Area]) -> list[Area]:
    """Keep the cells that hold no figure that the calculation passes through."""
    if not cells:
        return []
    # Each is compared with the updates that lie nearest to it, so the time grows in proportion.
    sheets = updates[0].figures.sheets
    starts = [each.start for each in updates]
    axis = next((n for n in range(3) if starts[0][n] != starts[-1][n]), 0)

    def along(cell: Area) -> int:
        return int(cell[axis]) if axis else sheets.index(cell.sheet)

    nearest = np.searchsorted(list(map(along, starts)), list(map(along, cells)))
    order, left = np.argsort(nearest, kind="stable"), np.ones(len(cells), bool)
    for n, update in enumerate(updates):
        low, high = np.searchsorted(nearest[order], [n - 1, n + _SHOWN_AGAIN + 1])
        if len(near := order[low:high][left[order[low:high]]]):
            left[near] = ~update.are_steps([cells[at] for at in near])
    return [cell for cell, is_strange in zip(cells, left, strict=True) if is_strange]


def _without_doubtful_blocks(update: TypedUpdate) -> TypedUpdate:
    """Leave out each block that a sheet need not show, and that may have been placed by chance."""
    doubtful = []
    misfits = (q for cell, q in update.misfits.items() if cell not in update.carried)
    for quantity in {q for q in misfits if q.kind not in _NEEDED}:
        wrong = [cell for cell, q in update.misfits.items() if q == quantity]
        size = len(cells_of([update.cells[quantity]]))
        is_weak = size < 3 * len(wrong) or update.are_steps(wrong).all()
        has_no_effect = len(wrong) == len(update.misfits)
        if update.may_be_others(wrong, size) or (has_no_effect and is_weak):
            doubtful.append(quantity)
    return update.without(*doubtful) if doubtful else update


def _without_frozen_biases(updates: list[TypedUpdate]) -> list[TypedUpdate]:
    """It is a choice to leave every bias as it was."""
    first, last = updates[0], updates[-1]
    layers = [k for k, layer in enumerate(first.layers, 1) if layer.has_bias]
    later = (q for k in layers for q in (Quantity("Before", k), Quantity("After", k)))
    gaps = [
        last.block(q)[:, -1] - first.block(Quantity("Before", q.k))[:, -1]
        for q in later
        if q in last.cells and (q.kind == "After" or last is not first)
    ]
    if not gaps or np.nan_to_num(np.concatenate(gaps)).any():
        return updates
    return [
        each.having(
            {
                q: without_biases(each, q, grid)
                for q, grid in each.cells.items()
                if q.kind in LIKE_WEIGHTS
            }
        )
        for each in updates
    ]


def _links(updates: list[TypedUpdate]) -> dict[TypedUpdate, TypedUpdate]:
    """Give each update the next one's weights as its new ones, unless it has those figures."""
    block, links = updates[0].figures.block, {}
    ends = zip(
        updates[0].grids("Before"), updates[-1].grids("Before"), updates[0].layers, strict=True
    )
    is_frozen = all((block(a) == block(b))[:, layer.inputs :].all() for a, b, layer in ends)
    for update, following in pairwise(updates):
        blocks = {}
        for k, grid in enumerate(following.grids("Before"), 1):
            is_shared = len({row[-1] for row in grid}) < len(grid)
            own = update.cells.get(new := Quantity("After", k))
            if is_frozen or is_shared:
                grid = without_biases(update, new, grid)
            if not own or not np.array_equal(block(grid), block(own), equal_nan=True):
                blocks[new] = grid
        if update.scale and blocks:
            links[update] = update.having(blocks)
    return links
