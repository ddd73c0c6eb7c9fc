"""A book's named cells are found and read here, as regions of numbers."""

import re
from collections.abc import Collection
from functools import cached_property
from itertools import takewhile

import numpy as np

from xlnn.arrays import Floats, Ints
from xlnn.book.area import Area
from xlnn.book.block import Block, CellError, Value
from xlnn.book.calc.defined_names import Names
from xlnn.book.edited import EditedBook
from xlnn.book.protocol import DefinedName, Readable
from xlnn.data.numbers import NO_NUMBER, as_numbers, readings
from xlnn.errors import BadInput
from xlnn.project.names import OWN, is_engine_name
from xlnn.project.region import Region, WrappedRegion

LAYERS = "Layers"
_LIKE_WEIGHTS = re.compile(r"(Weights|Before|Gradient|Change|After)?(?P<bias>Bias)?_(?P<k>\d+)")
_MAX_CAPTIONS = 30  # rows of titles and headers above the numbers
_NO_VALUE = (NO_NUMBER - {"nat"}) | {"#n/a", "s/d"}  # "NAT" is a fair header


class Cells:
    """This finds a book's names, and remembers in `places` where each one asked for is."""

    def __init__(self, book: Readable) -> None:
        self.book = book
        self.names = Names(_WithoutCopiedNames(book))
        self.places: dict[str, Region] = {}

    def find(self, name: str) -> Region | None:
        """Return the name's region, or None if the book has no such name."""
        if name in self.names and name not in self.places:
            self.places[name] = self._region(name)
        return self.places.get(name)

    def require(self, name: str, meaning: str) -> Region:
        """Return the name's region, or refuse with how to define it."""
        region = self.find(name)
        if region is None:
            raise BadInput(
                f"{self.book.label} has no name {name}.",
                f"Select {meaning} and type {name} in the Name Box, left of the formula bar; "
                "or start from `xlnn new`.",
            )
        return region

    def intact(self, name: str) -> Region | None:
        """Return the region of one of our own names, unless its cells have been deleted."""
        if name not in self.names or self.names.is_broken(name):
            return None
        return self._region(name)

    def value(self, name: str) -> Value:
        """Return what the first cell of one of our own names holds, or None if it is gone."""
        region = self.intact(name)
        return self.book.read(region.cell())[0, 0] if region else None

    @cached_property
    def layers(self) -> list[int]:
        """Return the sizes in the setting `Layers`, or none if it does not list several."""
        value = self.names.constant(LAYERS)
        value = self.value(LAYERS) if value is None else value
        sizes = re.findall(r"[1-9]\d*", f"{value:.15g}" if isinstance(value, float) else str(value))
        return [int(size) for size in sizes] if len(sizes) > 1 else []

    def _region(self, name: str) -> Region:
        """With `Layers`, a layer's weights may be listed in any cells, neuron by neuron."""
        areas, block = self.names.areas(name), _LIKE_WEIGHTS.fullmatch(name)
        if block and 1 <= (k := int(block["k"])) < len(self.layers):
            inputs, neurons = self.layers[k - 1 : k + 1]
            width, spare = divmod(sum(area.rows * area.columns for area in areas), neurons)
            fits = not spare and width in ((1,) if block["bias"] else (inputs, inputs + 1))
            is_block = len(areas) == 1 and (areas[0].rows == neurons or 1 not in areas[0].shape)
            if fits and not is_block:
                return WrappedRegion.of(name, areas, width)
        return Region.join(name, areas)


class _WithoutCopiedNames(EditedBook):
    """This view hides the copies of our names that a copy of one of our sheets brings with it."""

    def defined_names(self) -> list[DefinedName]:
        names = self._book.defined_names()
        copies = {each.scope for each in names if each.scope and each.name.startswith(OWN)}
        copied = [each for each in names if each.scope in copies]
        ours = {each for each in copied if each.name.startswith(OWN) or is_engine_name(each.name)}
        return [each for each in names if each not in ours]


class Rows:
    """These are a region's rows of numbers, without any header or empty rows that it takes in."""

    def __init__(self, book: Readable, region: Region, totals: Collection[Area] = ()) -> None:
        self.region = region
        block = region.read(book)
        if skipped := [total.top for total in totals if total.sheet == region.cell().sheet]:
            is_total = np.isin(region.sheet_rows, skipped)
            kept = {cell: other for cell, other in block.others.items() if not is_total[cell[0]]}
            block = Block(np.where(is_total[:, None], np.nan, block.numbers), kept)
        filled = np.flatnonzero(block.filled.any(axis=1))
        head, columns = filled[:_MAX_CAPTIONS].tolist(), range(block.shape[1])
        captions = list(takewhile(lambda row: _is_caption([block[row, c] for c in columns]), head))
        self.first = captions[-1] + 1 if captions else 0
        self.header = [block[row, c] for row in captions[-1:] for c in columns]
        self.offsets: Ints = filled[len(captions) :]
        self._others = block.others
        others = {cell: other for cell, other in block.others.items() if cell[0] >= self.first}
        self._numbers = as_numbers(Block(block.numbers, others), self._place, region.name)
        # A row of spaces looks as empty as any.
        self.offsets = self.offsets[np.any(~np.isnan(self._numbers)[self.offsets], axis=1)]

    def numbers(self) -> Floats:
        """Return the rows, and refuse any cell among them that lacks a number."""
        self.refuse_missing(self.offsets)
        whole = len(self.offsets) == len(self._numbers)
        return self._numbers if whole else self._numbers[self.offsets]

    def refuse_missing(self, offsets: Ints) -> None:
        """Refuse the first cell in these rows that lacks a number."""
        missing = np.isnan(self._numbers)[offsets]
        if missing.any():
            row, column = map(int, np.argwhere(missing)[0])
            found = self._others.get((offsets[row], column))
            holds = "is empty" if found is None else f"holds {describe(found)}"
            fix = "Type the number in (0 if that is what you mean)."
            if found is None and len(offsets) > 1 and missing[:, column].all():
                fix = f"So is its whole column: fill it in, or leave it out of {self.region.name}."
            problem = f"This cell of {self.region.name} {holds}, where a number is expected."
            raise BadInput(problem, fix, self._place(offsets[row], column))

    def _place(self, row: int, column: int) -> str:
        return str(self.region.cell(row, column))


def _is_caption(row: list[Value]) -> bool:
    """Tell whether a row is a title or a header. One of `n/a` is a case that lacks its numbers."""
    words = {str(value).strip().casefold() for value in row if value is not None} - {""}
    return all(map(_is_word, row)) and not (words and words <= _NO_VALUE)


def _is_word(value: Value) -> bool:
    """Tell whether a cell is a word or empty. `1.2.3` is no word, but a number gone wrong."""
    if not isinstance(value, str):
        return value is None
    wordlike = any(map(str.isalpha, value)) or not any(map(str.isdigit, value))
    return wordlike and not readings(value)


def describe(value: Value) -> str:
    """Describe a cell's content, for a message."""
    if isinstance(value, CellError):
        return f"the error {value}"
    if isinstance(value, bool):
        return str(value).upper()
    return f'"{value[:60]}"' if isinstance(value, str) else f"{value:.15g}"


def size(shape: tuple[int, ...]) -> str:
    """Format rows and columns as `3 × 2`, for a message."""
    return f"{shape[0]} × {shape[1]}"
