"""Each sheet of typed figures is searched here for the network that accounts for the most."""

from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from operator import attrgetter

import numpy as np

from xlnn.auditing.discovery.formulas import Formulas
from xlnn.auditing.discovery.reading import CheckedNetwork
from xlnn.auditing.discovery.typed.figures import Figures, cells_of, figures_in
from xlnn.auditing.discovery.typed.forward import ForwardPass, ForwardSearch
from xlnn.auditing.discovery.typed.readings import MAX_FIGURES, Reading, Repeated, first_figures
from xlnn.auditing.discovery.typed.results import Results
from xlnn.auditing.discovery.typed.slips import with_wrong_net
from xlnn.auditing.discovery.typed.update import TypedUpdate
from xlnn.auditing.discovery.typed.verdict import check
from xlnn.auditing.discovery.typed.window import Window
from xlnn.auditing.rules import Quantity
from xlnn.book.area import Area
from xlnn.book.protocol import Readable
from xlnn.errors import Refusal
from xlnn.project.cells import Cells
from xlnn.project.names import FORMAT

_SEARCHED = 160  # figures by rows, and by columns, among which the forward pass is sought
_FIRST_ROWS = 1000  # that tell whether a sheet is worth searching
_BATCHES = (slice(2), slice(2, 8), slice(8, None))  # of first layers
_MAX_DEEP, _MAX_FLAT, _MAX_PASSES = 4, 2, 24  # that are followed through in a batch, and in all
_CERTAIN, _LIKELY, _WEAKEST, _EACH_COPY, _EACH_LAYER, _RIVAL = 14, 8, -1, 4, 3, 6  # evidence
_MAX_SOUGHT = 2  # readings that are searched for a mistake
_HALF, _MOST = 0.45, 0.8  # of the figures, which a certain pass must account for, and any other
_MAX_SPARE, _FEW = 8, 40  # different short figures: that such a pass leaves, and on its sheet
_PLAUSIBLE = 3  # evidence of a first layer among many figures
_MAX_DOUBTS = 4

_Unclear = list[tuple[str, Area]]


@np.errstate(all="ignore")
def with_typed_networks(
    cells: Cells, formulas: Formulas, found: list[CheckedNetwork], unclear: _Unclear
) -> tuple[list[CheckedNetwork], _Unclear]:
    """Add to what the formulas gave the networks that are typed, in whole or in part."""
    is_settled = any(n.findings or (n.updates[0].learns and not n.doubt) for n in found)
    if is_settled or FORMAT in cells.names:  # training replaces the weights behind the figures
        return found, unclear
    grids = (grid for network in found for grid in network.updates[0].cells.values())
    known = {cell for grid in grids for row in grid for cell in row if cell}
    begun = {cell.sheet for cell in (*known, *(cell for _, cell in unclear))}
    sheets = [sheet for sheet in formulas.sheets if sheet not in formulas.skipped]
    sheets = [s for s in sheets if _is_worth_searching(cells.book, formulas, s, known, s in begun)]
    numbers = dict(each for s in sheets for each in _figures_on(cells.book, s, s in begun))
    typed, neurons = _search(cells, Figures(numbers, formulas.sheets), sheets)
    for network in typed:
        # It takes the place of what the formulas gave if it goes further, and leaves no doubt.
        first = network.updates[0]
        same = [each for each in found if not network.checked.isdisjoint(each.checked)]
        is_deeper = all(len(first.layers) > len(each.updates[0].layers) for each in same)
        if (first.learns or is_deeper) and any(_is_typed(formulas, c) for c in network.checked):
            found = [*(each for each in found if network.doubt or each not in same), network]
            unclear = [each for each in unclear if network.doubt or each[1] not in network.checked]
    return found, unclear + [each for each in neurons if each[1].sheet not in begun]


def _is_typed(formulas: Formulas, cell: Area) -> bool:
    """A formula that refers to no cell is only a calculator."""
    formula = formulas.written.get(cell)
    return not (formula and any(isinstance(each, Area) for each in formula.operands))


def _is_worth_searching(
    book: Readable, formulas: Formulas, sheet: str, known: Container[Area], is_begun: bool
) -> bool:
    """Tell whether a sheet begins with long typed figures that are not a table.

    They must be most of its long figures, unless its formulas have begun a network.
    """
    extent = book.extent(sheet)
    head = figures_in(extent._replace(bottom=min(extent.bottom, _FIRST_ROWS)), book.stored)
    figures = Figures(dict(islice(head, MAX_FIGURES)), [sheet])
    long = figures.long(figures.numbers)
    typed = sum(_is_typed(formulas, cell) and cell not in known for cell in long)
    return 2 * typed > len(long) * (not is_begun) and not figures.is_table([*figures.numbers])


def _figures_on(book: Readable, sheet: str, is_begun: bool) -> Iterable[tuple[Area, float]]:
    """Return a sheet's figures. Formulas with no saved results count if they begin a network."""
    with suppress(Refusal):  # one of them cannot be evaluated
        if is_begun:
            return list(figures_in(book.extent(sheet), book.read))
    return figures_in(book.extent(sheet), book.stored)


def _search(
    cells: Cells, figures: Figures, sheets: list[str]
) -> tuple[list[CheckedNetwork], _Unclear]:
    """Return the network on each sheet that has one, and the neurons that make none."""
    networks: dict[str, CheckedNetwork] = {}
    doubts, unclear = 0, []
    for sheet in sheets:
        # The first case may show too little, as when its inputs are 0, so a doubt is tried again.
        if sheet in networks and not (networks[sheet].doubt and doubts < _MAX_DOUBTS):
            continue
        search = _SheetSearch(figures, sheet)
        if reading := search.best_reading() or search.fragment:
            covered = dict.fromkeys(each.start.sheet for each in reading.updates)
            around = [cell for each in covered for cell in figures.on_sheet[each]]
            is_doubtful = reading is search.fragment or reading.accounted < _HALF
            network = check(cells, reading.updates, figures.long(around), is_doubtful)
            doubts += bool(network.doubt)
            for each in covered:
                if each not in networks or (len(covered) > 1 and not network.doubt):
                    networks[each] = network
        elif output := search.results.lone_output():
            unclear.append(("unclear_layer", output))
    found = list({id(network): network for network in networks.values()}.values())
    return found, [(why, cell) for why, cell in unclear if cell.sheet not in networks]


class _SheetSearch:
    """This follows the likeliest forward passes through, until one leaves nothing over."""

    def __init__(self, figures: Figures, sheet: str) -> None:
        self._figures, self._seen = figures, first_figures(figures.on_sheet[sheet], _SEARCHED)
        self._short = {figures.numbers[cell] for cell in self._seen if not figures.long([cell])}
        self.results = Results(Window(figures, self._seen))
        self.fragment: Reading | None = None  # plainly a network, but too little of it to judge
        self._best: Reading | None = None
        self._evidence, self._sought = 0.0, 0
        self._tried: set[object] = set()

    def best_reading(self) -> Reading | None:
        """Return the reading that accounts for the most, if it is more than chance would."""
        for passes in self._batches():
            for found in passes:
                self._follow(found)
                if self._best and self._best.is_clean:
                    return self._best
            if self._best and self._sought < 2 * _MAX_SOUGHT:
                self._sought += self._best.seek_mistake()
            if len(self._tried) > _MAX_PASSES:
                break
        return self._best

    def _is_settled(self) -> bool:
        """Tell whether the best reading so far has more than one layer, and most of the figures."""
        if not (best := self._best) or best.start.depth == 1:
            return False
        return 3 * len(best.strange) < len(self._figures.long(self._seen)) - len(best.left)

    def _batches(self) -> Iterator[list[ForwardPass]]:
        for any_weights in (False, True):
            search = ForwardSearch(self.results, any_weights)
            is_small = len(self._short) <= _FEW and not any_weights
            firsts = [each for each in search.first_layers() if is_small or each.fit > _PLAUSIBLE]
            for n, batch in enumerate(_BATCHES):
                yield self._likeliest(search, firsts[batch])
                if firsts and not n and not self._is_settled():
                    # A later layer outshines a first one that shows little.
                    earlier = search.first_layers(firsts[0].layers[0].inputs)
                    yield self._likeliest(search, earlier[: 2 * batch.stop])
                if not (n or any_weights or self._is_settled()):
                    at_zero = search.first_layers(at_zero=True)
                    yield self._likeliest(search, at_zero[: 2 * batch.stop])
            if self._is_settled():
                return

    def _likeliest(self, search: ForwardSearch, firsts: list[ForwardPass]) -> list[ForwardPass]:
        """List the passes to follow: after a settled reading, its rivals for the same outputs."""
        weakest, best = float(_WEAKEST), self._best if self._is_settled() else None
        if best:
            outputs = cells_of([best.start.cells[Quantity("Output", 1)]])
            firsts = [each for each in firsts if outputs <= {*each.layers[0].outputs}]
            weakest = self._evidence - _RIVAL * (1 + bool(best.strange))
        passes = (each for first in firsts if first.evidence > 0 for each in search.onwards(first))
        passes = (each for each in passes if each.is_network and each.evidence > weakest)
        new = [each for each in passes if each.layers not in self._tried]
        new.sort(key=lambda each: _EACH_LAYER * len(each.layers) - each.evidence)
        # One neuron on many cases looks like a wide layer on one, so deep passes go first.
        deep = [each for each in new if len(each.layers) > 1]
        flat = [each for each in new if len(each.layers) == 1 and not best]
        return deep[:_MAX_DEEP] + flat[: _MAX_FLAT if not deep else 1]

    def _follow(self, found: ForwardPass) -> None:
        """Keep a pass's reading if it is the best so far. One that is not certain must do more."""
        self._tried.add(found.layers)
        start = TypedUpdate.of(self._figures, found)
        is_outdone = self._is_settled() and found.evidence < self._evidence - 2 * _RIVAL
        if len(start.carrying().misfits) > 1 or is_outdone:
            return
        forward = Repeated.of(start)
        fit = found.fit + _EACH_COPY * forward.copies * (start.depth > 1)
        used = set(self._figures.values(found.given))
        if fit < _CERTAIN and len(self._short - used) > max(len(used), _MAX_SPARE):
            return
        reading = max(self._readings(forward), key=attrgetter("merit"))
        if not reading.is_borne_out:
            return
        if self._sought < _MAX_SOUGHT and start.depth > 1 and fit > 0:
            self._sought += reading.seek_mistake()
        # Any product of matrices looks like linear layers, unless they learn.
        is_blind = start.is_linear and not reading.updates[0].scale
        is_plain = sum(len(each.misfits) for each in reading.updates) <= (not is_blind)
        if (fit >= _CERTAIN and not is_blind) or (is_plain and reading.accounted >= _MOST):
            lead = min((self._evidence - found.evidence) / _EACH_COPY, 3)
            if not self._best or reading.merit > self._best.merit + lead:
                self._best, self._evidence = reading, found.evidence
        elif fit >= _LIKELY and not (start.is_linear or start.misfits):
            self.fragment = max(filter(None, (self.fragment, reading)), key=attrgetter("merit"))

    def _readings(self, forward: Repeated) -> Iterator[Reading]:
        """Yield the plain reading of a pass and, if that leaves anything wrong, the others."""
        yield (plain := Reading(forward, self._seen))
        start, others = forward.start, list[TypedUpdate]()
        if forward.copies and (plain.strange or any(each.misfits for each in plain.updates)):
            others += start.twins()
        if plain.left and plain.updates[0].carried:
            yield Reading(forward, self._seen, is_carried=False)
        elif plain.left and not start.misfits:
            others += islice(with_wrong_net(start), 1)
        yield from (Reading(Repeated.of(each), self._seen) for each in others)
