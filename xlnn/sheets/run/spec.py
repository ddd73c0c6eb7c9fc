"""A spec holds all that the drawing of the Run sheet depends on."""

from dataclasses import dataclass, replace

from xlnn.book.area import LAST_ROW
from xlnn.book.protocol import has_name
from xlnn.project.names import OWN_TABLE
from xlnn.project.recipe import weight_count
from xlnn.project.types import RenderContext
from xlnn.sheets.step.source import TABLES, user_sources
from xlnn.sheets.step.spec import StepSpec, make_spec

MAX_CELLS = 500_000  # about what a spreadsheet works out in a second or two
MAX_WEIGHTS, MAX_BATCH, MAX_AREAS = 600, 32, 2
SAMPLES = 24  # how often the loss is measured after the start
CHECKED_UPDATES = 20  # how far the engine runs ahead, for the sheet to check itself
ORDER_WIDTH = 50  # of the blocks that have a value for each line of the table


@dataclass(frozen=True)
class RunSpec:
    """A spec tells how long the run is, what it learns from, and which cells it reads."""

    step: StepSpec  # the network, and where its cells are
    length: int
    batch: int
    training_rows: int
    validation_rows: int
    scaling: str
    optimizer: str
    feeds_step: bool  # whether the Step sheet lays the network out whole, and so can follow
    next_row: str  # the address of the empty row under our own table, where rows may be added

    @property
    def lines(self) -> int:
        """The table has a line for each row of each batch."""
        return self.length * self.batch

    @property
    def rows(self) -> int:
        """The loss is measured on the training rows, and then on the validation rows."""
        return self.training_rows + self.validation_rows

    @property
    def samples(self) -> list[int]:
        """Return the numbers of updates after which the loss is measured."""
        return sorted({n * self.length // SAMPLES for n in range(SAMPLES + 1)})

    @property
    def checked(self) -> int:
        """Return the update after which the weights are compared with the engine's."""
        return min(self.length, CHECKED_UPDATES)

    @property
    def is_compact(self) -> bool:
        """Tell whether each weight's update fits in one formula."""
        return self.batch == 1 and "Optimizer" not in self.step.extras_on


@dataclass(frozen=True)
class Obstacle:
    """An obstacle is a reason why the sheet shows no figure: a caption, and a limit for it."""

    caption: str
    most: int = 0


def longest_run(sizes: tuple[int, ...], rows: int, batch: int, cells: int) -> int:
    """Return about how many updates of a network fit in so many formulas."""
    weights = weight_count(sizes)
    if weights > MAX_WEIGHTS or batch > MAX_BATCH:
        return 0
    neurons, columns = sum(sizes[1:]), sizes[0] + sizes[-1]
    line = 6 + columns + 10 * neurons + 2 * weights * (1 if batch == 1 else 3)
    losses = rows * (2 * columns + (SAMPLES + 1) * (5 + 4 * neurons + 2 * sizes[-1]))
    return max(0, cells - losses) // (line * batch)


def run_spec(context: RenderContext) -> RunSpec | Obstacle | None:
    """Decide what is laid out. Return None if the workbook asks for no run."""
    parsed, data = context.parsed, context.parsed.data
    training, validation = len(data.rows()), len(data.rows("validation"))
    if not (parsed.run_length and training and data.targets is not None):
        return None
    batch = parsed.settings.rows_per_batch(training)
    if parsed.settings.method != "backprop":
        return Obstacle("no_method")
    if batch > MAX_BATCH:
        return Obstacle("no_batch", MAX_BATCH)
    most = longest_run(tuple(parsed.sizes), training + validation, batch, MAX_CELLS)
    if parsed.run_length > most:
        return Obstacle("too_long", most) if most else Obstacle("too_large")
    if any(len(region.areas) > MAX_AREAS for region in parsed.places.values()):
        return Obstacle("no_areas", MAX_AREAS)
    step = make_spec("Run", parsed, context.training.scaling, batch, user_sources(context))
    assert step and TABLES[0] in step.sources
    return RunSpec(
        replace(step, live=True, whole=True),
        *(parsed.run_length, batch, training, validation),
        *(parsed.scaling_method, parsed.settings.optimizer, step.whole, _next_row(context)),
    )


def _next_row(context: RenderContext) -> str:
    table = context.parsed.places["Inputs"].areas[-1]
    under = table.part(table.rows, 0, 1, table.columns)
    is_ours = has_name(context.book, OWN_TABLE)
    is_free = is_ours and under.top <= LAST_ROW and not context.book.stored(under).filled.any()
    return under.reference if is_free else ""
