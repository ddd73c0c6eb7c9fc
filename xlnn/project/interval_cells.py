"""The prediction interval is kept in named cells, which the Predict sheet's formulas read too."""

from xlnn.book.block import Block
from xlnn.book.protocol import Readable
from xlnn.data.interval import Growth, Interval, NewGroups, Width
from xlnn.data.table import header_text
from xlnn.project.cells import Cells, Rows

# Each of these has a figure for each target.
WIDTH, NEW_WIDTH = ("IntervalBase", "IntervalShare"), ("IntervalNewBase", "IntervalNewShare")
GROWTH = "IntervalGrowth"
# Each of these is one cell.
TIME, LAST, GROUP = "IntervalTime", "IntervalFrom", "IntervalGroup"


def interval_blocks(interval: Interval) -> dict[str, Block]:
    """Return the blocks by name. Those that do not apply are empty, to clear an earlier fit's."""
    (width, growth, new), targets = interval, len(interval.width.base)
    blocks = dict(zip(WIDTH, map(Block.of_numbers, width), strict=True))
    blocks |= {name: Block.empty(1, 1) for name in (TIME, LAST)} | {GROWTH: Block.empty(1, targets)}
    blocks |= {GROUP: Block.empty(1, 1)} | {name: Block.empty(1, targets) for name in NEW_WIDTH}
    if growth:
        blocks[TIME], blocks[LAST] = Block.of([[growth.column]]), Block.of([[growth.last]])
        blocks[GROWTH] = Block.of_numbers(growth.rate)
    if new:
        blocks[GROUP] = Block.of([[new.column]])
        blocks |= zip(NEW_WIDTH, map(Block.of_numbers, new.width), strict=True)
    return blocks


def read_interval(book: Readable, targets: int) -> Interval | None:
    """Return the interval that a workbook keeps, if it keeps one for this many targets."""
    cells = Cells(book)

    def has(names: tuple[str, ...], columns: int = targets) -> bool:
        return all(found and found.shape == (1, columns) for found in map(cells.intact, names))

    def figures(name: str) -> Rows:
        region = cells.intact(name)
        assert region is not None
        return Rows(book, region)

    def width(names: tuple[str, ...]) -> Width:
        return Width(*(figures(name).numbers()[0] for name in names))

    def column(name: str) -> str:
        return header_text(cells.value(name))

    if not has(WIDTH):
        return None
    growth = new = None
    if column(TIME) and has((GROWTH,)) and has((LAST,), 1):
        last, rate = (figures(name).numbers()[0] for name in (LAST, GROWTH))
        growth = Growth(column(TIME), float(last[0]), rate)
    if column(GROUP) and has(NEW_WIDTH):
        new = NewGroups(column(GROUP), width(NEW_WIDTH))
    return Interval(width(WIDTH), growth, new)
