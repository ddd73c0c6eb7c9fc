"""The audit of a book with no names says what it found, what is wrong and what it did not check."""

from collections.abc import Iterator, Sequence

from xlnn.auditing.discovery.formulas import Formulas
from xlnn.auditing.discovery.found import FoundNetwork, FoundUpdate
from xlnn.auditing.discovery.given import Given
from xlnn.auditing.discovery.reading import CheckedNetwork
from xlnn.auditing.discovery.search import search
from xlnn.auditing.discovery.typed import with_typed_networks
from xlnn.auditing.findings import AuditReport
from xlnn.book.area import Area
from xlnn.book.protocol import Readable
from xlnn.errors import BadInput
from xlnn.project.cells import Cells
from xlnn.project.settings import read_settings
from xlnn.sheets.captions import Captions

_MAX_LISTED = 6


def find_networks(book: Readable) -> list[FoundNetwork]:
    """Return the networks that an audit finds, or refuse as it does."""
    words = Captions("en", "audit")
    return [network.updates for network in _networks(Cells(book), words)[0]]


def audit_unnamed(cells: Cells) -> AuditReport:
    """Find the networks in a book, and check every update of each."""
    words = Captions(read_settings(cells)["Language"], "audit")
    networks, notes = _networks(cells, words)
    report = AuditReport(words.language, notes=notes)
    main = max(networks, key=lambda network: len(network.checked)).updates[0]
    report.layers, report.ranges = main.sizes, main.ranges()
    report.checked = len(set().union(*(network.checked for network in networks)))
    for network in networks:
        report.found.append(_description(network.updates, words))
        report.updates += sum(update.learns for update in network.updates)
        report.findings += [each for each in network.findings if each not in report.findings]
        departures = (key for update in network.updates for key in update.departures)
        report.notes += map(words, dict.fromkeys(departures))
        if network.dormant:
            report.notes.append(words("dormant", cells=_listed(network.dormant, words)))
    unchecked = set().union(*(network.unchecked for network in networks))
    if unchecked := unchecked.difference(*(network.checked for network in networks)):
        report.notes.append(words("not_checked", cells=_listed(sorted(unchecked), words)))
    report.found, report.notes = (list(dict.fromkeys(x)) for x in (report.found, report.notes))
    report.convention = [words("own_choices")]
    return report


def _networks(cells: Cells, words: Captions) -> tuple[list[CheckedNetwork], list[str]]:
    formulas = Formulas(book := cells.book)
    try:
        found, unclear = search(formulas, Given.read(cells), words)
    except RecursionError:
        found, unclear = [], []
    found, unclear = with_typed_networks(cells, formulas, found, unclear)
    doubts = [words(why, cell=cell) for why, cell in dict(reversed(unclear)).items()]
    for network in (each for each in found if each.doubt):
        about, unplaced = _description(network.updates, words), sorted(network.unchecked)
        doubts.append(words(str(network.doubt), network=about, cells=_listed(unplaced, words)))
    if sure := [network for network in found if not network.doubt]:
        skipped = [words("too_large", sheet=sheet) for sheet in formulas.skipped]
        return sure, [words("left_out", why=doubt) for doubt in doubts] + skipped
    if found:
        raise BadInput(" ".join(doubts), _ready_to_correct(found[0].updates[0], words), book.label)
    if doubts:
        raise BadInput(" ".join(doubts), words("give_ranges"), book.label)
    raise BadInput(words("found_none"), words("give_ranges"), book.label)


def _ready_to_correct(update: FoundUpdate, words: Captions) -> str:
    ranges = {"Layers": ",".join(map(str, update.sizes)), **update.ranges()}
    ranges |= {f"Activation_{k}": each.activations[0] for k, each in enumerate(update.layers, 1)}
    lines = [f'{name} = "{place}"' for name, place in ranges.items()]
    return "\n".join([words("correct_ranges"), *lines])


def _description(updates: FoundNetwork, words: Captions) -> str:
    return words("found", network=", ".join(_traits(updates, words)))


def _traits(updates: FoundNetwork, words: Captions) -> Iterator[str]:
    first, learning = updates[0], [update for update in updates if update.learns]
    yield "-".join(map(str, first.sizes))
    yield "/".join(dict.fromkeys(layer.activations[0] for layer in first.layers))
    has_biases = any(layer.has_bias for layer in first.layers)
    yield words(
        "no_biases" if not has_biases else "biases" if first.train_bias else "frozen_biases"
    )
    if first.loss:
        yield words("with_loss", loss=first.loss)
    rate = first.rate_cell or first.summed_rate or first.rate
    if isinstance(rate, Area):
        yield words("rate_in", cell=rate.a1)
    elif rate:
        yield words("rate_of", rate=rate)
    if first.summed_rate:
        yield words("summed", rows=first.cases)
    elif first.cases > 1:
        yield words("cases", count=first.cases)
    count = words("update" if len(learning) == 1 else "updates", count=len(learning))
    yield f"{count if learning else words('forward_only')} {_where(learning or updates, words)}"


def _where(updates: FoundNetwork, words: Captions) -> str:
    ends = [
        [
            cell
            for q, grid in each.cells.items()
            if q.k and q.kind not in ("Before", "After")
            for row in grid
            for cell in row
            if cell
        ]
        for each in (updates[0], updates[-1])
    ]
    first, last = min(ends[0], default=None), max(ends[1], default=None)
    if not (first and last):
        return ""
    if first.sheet != last.sheet:
        return words("on_sheets", first=first.sheet, last=last.sheet)
    return words("in_rows", first=first.top, last=last.top, sheet=first.sheet)


def _listed(cells: Sequence[Area | str], words: Captions) -> str:
    more = [words("more", count=len(cells) - _MAX_LISTED)] * (len(cells) > _MAX_LISTED)
    return " ".join([", ".join(map(str, cells[:_MAX_LISTED])), *more])
