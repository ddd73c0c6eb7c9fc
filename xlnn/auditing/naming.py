"""A network that was found in a sheet is given our names here."""

from xlnn.auditing.discovery.found import FoundNetwork, Grid, runs_of
from xlnn.auditing.rules import INPUTS, TARGETS, Quantity
from xlnn.book.area import Area, AreaList
from xlnn.book.protocol import Edit, Readable
from xlnn.errors import BadInput
from xlnn.project.cells import LAYERS, Cells
from xlnn.project.journal import free_title
from xlnn.project.names import ADOPTED
from xlnn.project.settings import read_settings
from xlnn.sheets import theme
from xlnn.sheets.captions import Captions
from xlnn.sheets.page import FIRST_ROW, Page

Rows = list[list[Area]]


def name_network(book: Readable, network: FoundNetwork) -> tuple[Edit, list[str]]:
    """Return an edit that names the owner's cells, with a new sheet for all that they lack."""
    first, edit, cells = network[0], Edit(), Cells(book)
    if "own_activation" in first.departures:
        raise BadInput(
            "This network's activation has a gain or a leak that xlnn cannot train with.",
            "Use a plain sigmoid or tanh, or a leak of 0.01.",
        )
    language = read_settings(cells)["Language"]
    sheet = _AddedSheet(edit, book, Captions(language, "adopt"))
    settings: dict[str, float | str | None] = {
        LAYERS: ",".join(map(str, first.sizes)),
        **{f"Activation_{k}": layer.activations[0] for k, layer in enumerate(first.layers, 1)},
        "LossFunction": first.loss,
        "LearningRate": None if first.rate_cell else first.rate,
        "BatchSize": first.cases,
        "TrainBias": first.train_bias,
    }
    for name, value in settings.items():
        if value is not None and name not in cells.names:
            sheet.setting(name, value)
    if first.rate_cell:
        edit.names["LearningRate"] = first.rate_cell
    for name, rows in _cases(book, network).items():
        edit.names[name] = _rectangle(rows) or sheet.link(name, rows)
    for k, layer in enumerate(first.layers, 1):
        rows, bias = _whole(first.cells[Quantity("Before", k)]), f"Bias_{k}"
        edit.names[bias] = None
        if layer.has_bias and len({row[-1] for row in rows}) < len(rows) and not first.train_bias:
            edit.names[bias] = sheet.link(bias, [row[-1:] for row in rows])
            rows = [row[:-1] for row in rows]
        edit.names[f"Weights_{k}"] = _rectangle(rows) or _listed(rows)
    edit.names[ADOPTED] = sheet.page.area(1, 1)
    sheet.page.finish()
    departures = dict.fromkeys(key for update in network for key in update.departures)
    return edit, list(map(Captions(language, "audit"), departures))


class _AddedSheet:
    """The sheet has a block under another, each with its name to the left."""

    def __init__(self, edit: Edit, book: Readable, words: Captions) -> None:
        self.page = Page(edit, free_title(words("tab"), set(book.sheets())), words)
        self.page.widths(1, 18, *[14] * 8)
        self.page.header(words("tab"), words("note"))
        self._row = FIRST_ROW

    def setting(self, name: str, value: float | str) -> None:
        cell = self._block(name, 1, 1)
        self.page.put(cell.top, cell.left, value, theme.TYPED._replace(number="General"))

    def link(self, name: str, rows: Rows) -> Area:
        area = self._block(name, len(rows), len(rows[0]))
        for r, row in enumerate(rows, area.top):
            for c, cell in enumerate(row, area.left):
                self.page.formula(r, c, f"={cell.reference}", theme.COMPUTED)
        return area

    def _block(self, name: str, rows: int, columns: int) -> Area:
        self.page.put(self._row, 1, name, theme.CAPTION)
        area = self.page.name(name, self.page.area(self._row, 2, rows, columns))
        self._row = area.bottom + 2
        return area


def _cases(book: Readable, network: FoundNetwork) -> dict[str, Rows]:
    """Return the cells of each case's inputs and targets, up to where the cases start over."""
    sides = {"Inputs": INPUTS, "Targets": TARGETS}
    sides = {name: side for name, side in sides.items() if side in network[0].cells}
    batches = [
        {
            name: [list(case) for case in zip(*_whole(update.cells[side]), strict=True)]
            for name, side in sides.items()
        }
        for update in network
        if all(side in update.cells for side in sides.values())
    ]
    values = [
        [book.read(cell)[0, 0] for cases in batch.values() for case in cases for cell in case]
        for batch in batches
    ]
    epoch = next(n for n in range(1, len(values) + 1) if values[n:] == values[:-n])
    return {name: [case for batch in batches[:epoch] for case in batch[name]] for name in sides}


def _whole(grid: Grid) -> Rows:
    if not all(map(all, grid)):
        raise BadInput(
            "A weight, an input or a target of this network is typed into a formula, or missing.",
            "Give each a cell of its own.",
        )
    return [[cell for cell in row if cell] for row in grid]


def _rectangle(rows: Rows) -> Area | None:
    top_left = rows[0][0]
    fits = all(c == top_left.part(r, i) for r, row in enumerate(rows) for i, c in enumerate(row))
    return top_left.part(0, 0, len(rows), len(rows[0])) if fits else None


def _listed(rows: Rows) -> Area:
    cells = [cell for row in rows for cell in row]
    for shared in (cell for cell in cells if cells.count(cell) > 1):
        problem = "This cell is a weight of several neurons, and xlnn trains each one's apart."
        raise BadInput(problem, "Give each a cell of its own.", str(shared))
    return AreaList.of(runs_of(cells))
