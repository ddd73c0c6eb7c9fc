"""A source tells a formula how to reach the cells of one of the workbook's names."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import accumulate

from xlnn.book.area import Area
from xlnn.project.names import BY_NEURON, SETTINGS
from xlnn.project.region import Region, WrappedRegion
from xlnn.project.types import RenderContext

Index = int | str  # counting from 1, as INDEX does: a number, or a formula for one

# A formula lists every area of the table, and may be 8,192 characters long.
MAX_TABLE_AREAS = 30

TABLES = ("Inputs", "Targets", "RowWeights")


@dataclass(frozen=True)
class Source:
    """A source is a name, or its areas' addresses with the rows or columns before each."""

    references: tuple[str, ...]
    passed: tuple[int, ...] = (0,)
    side_by_side: bool = False
    one_row: bool = False
    one_cell: bool = False
    width: int = 0  # of a wrapped region, whose `passed` counts cells

    @classmethod
    def at(cls, region: Region) -> "Source":
        """Return the source for a region's addresses."""
        width = region.width if isinstance(region, WrappedRegion) else 0
        sizes = (max(a.shape) if width else a.shape[region.side_by_side] for a in region.areas[:-1])
        references = tuple(area.reference for area in region.areas)
        one_row, one_cell = region.shape[0] == 1, region.shape == (1, 1)
        return cls(
            references, (0, *accumulate(sizes)), region.side_by_side, one_row, one_cell, width
        )

    def cell(self, row: Index, column: Index, aside: Callable[[str], str] | None = None) -> str:
        """Return a formula for a cell. An index of 0 takes a whole line of one area.

        With `aside`, which gives a formula a cell of its own, a choice among areas stays short.
        """
        split = column if self.side_by_side else row
        if self.width and isinstance(row, int) and isinstance(column, int):
            split = (row - 1) * self.width + column
        elif self.width:
            split = f"({row}-1)*{self.width}+{column}"
        cells = []
        for reference, passed in zip(self.references, self.passed, strict=True):
            within = (
                split - passed if isinstance(split, int) else split + f"-{passed}" * bool(passed)
            )
            place = f"{row},{within}" if self.side_by_side else f"{within},{column}"
            cells.append(f"INDEX({reference},{within if self.width else place})")
        if len(cells) == 1:
            return cells[0]
        if isinstance(split, int):
            return cells[sum(passed < split for passed in self.passed) - 1]
        firsts = ",".join(str(passed + 1) for passed in self.passed)
        area = f"MATCH({split},{{{firsts}}})"
        if aside is None:
            return f"CHOOSE({area},{','.join(cells)})"
        area = aside(f"IFERROR({area},0)")  # a place of the batch may have no row
        cells = [aside(f"IF({area}={n},{cell},0)") for n, cell in enumerate(cells, 1)]
        return aside(f"IF({area}=0,0,CHOOSE({area},{','.join(cells)}))")

    def item(self, index: Index) -> str:
        """Return a formula for a cell of a single row or column."""
        return self.cell(1, index) if self.one_row else self.cell(index, 1)

    def line(self, row: int, column: int, length: int) -> list[tuple[str, int, int]]:
        """Return a row (column 0) or column (row 0) in parts, each with its start and length."""
        if self.width:
            return [(self.cell(row or n + 1, column or n + 1), n, 1) for n in range(length)]
        if self.side_by_side != (column == 0):
            return [(self.cell(row, column), 0, length)]
        ends = (*self.passed[1:], length)
        return [
            (f"INDEX({reference},{row},{column})", start, end - start)
            for reference, start, end in zip(self.references, self.passed, ends, strict=True)
        ]


def user_sources(context: RenderContext) -> dict[str, Source]:
    """Return the sources of the user's cells, and of the record wherever it is or will be."""
    parsed, record = context.parsed, ["Loss"]
    for k in range(1, len(parsed.layers) + 1):
        record += [f"{kind}_{k}" for kind in (*BY_NEURON, "Before", "Change")]
        if f"Bias_{k}" in parsed.places:
            record += [f"BeforeBias_{k}", f"ChangeBias_{k}"]
    sources = {name: Source((name,)) for name in record}
    names = context.book.defined_names()
    defined = {name.name.casefold(): name.refers_to for name in names if name.scope is None}
    for name, whole in parsed.places.items():
        region = _without_spare_cells(context, name, whole)
        if name in TABLES and len(region.areas) > MAX_TABLE_AREAS:
            continue
        sources[name] = Source.at(region)
        # A name reads better than an address, and holds when its block is moved or grows.
        if name in parsed.grown or _refers_to(defined.get(name.casefold(), ""), region):
            sources[name] = replace(sources[name], references=(name,))
    return sources


def _refers_to(reference: str, region: Region) -> bool:
    """Programs differ in when they quote a sheet, and in writing one cell as B2 or B2:B2."""
    try:
        area = Area.parse(reference)
    except ValueError:
        return False
    return (area,) == region.areas and reference.endswith(area.fixed)


def _without_spare_cells(context: RenderContext, name: str, region: Region) -> Region:
    """A setting may be a merged cell, and a user's own Before_k larger than its weights."""
    if name in SETTINGS:
        return Region(name, (region.cell(),))
    kind, _, k = name.partition("_")
    if kind != "Before" or len(region.areas) > 1:
        return region
    shape = context.parsed.places[f"Weights_{k}"].shape
    return replace(region, areas=(region.areas[0].part(0, 0, *shape),))
