"""A preparation turns a table's columns into a network's inputs. `encoders` chooses how."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

import numpy as np

from xlnn.arrays import Flags, Floats
from xlnn.data.dates import date_format, date_text
from xlnn.data.labels import indexes_among, key_of
from xlnn.data.numbers import MISSING, NO_NUMBER
from xlnn.data.options import NO_OPTIONS, ReadOptions
from xlnn.data.table import Note, Table, some_of
from xlnn.data.transforms import TRANSFORMS, Graph, Transform

KINDS = ("number", "date", "category")
# Of a range's ends: a spreadsheet may have rounded them to 15 digits.
SLACK = 1e-13


@dataclass(frozen=True)
class Input:
    """An input is one column of `Inputs`, made from a field by one transform."""

    name: str
    step: str = "as-is"
    fill: float | None = None  # for an empty cell: in the table's units, or a category's share
    centre: float = 0.0
    spread: float = 1.0
    categories: tuple[int, ...] = ()  # which of its field's make it 1
    effects: tuple[float, ...] = ()  # what each of its field's categories makes it

    @property
    def transform(self) -> Transform:
        """Return the record of this input's step."""
        return TRANSFORMS[self.step]

    def of(self, values: Floats) -> Floats:
        """Work the input out from a field's values, with NumPy."""
        empty, fill = np.isnan(values), np.nan if self.fill is None else self.fill
        if self.step == "category":
            x = np.where(empty | (values < 0), fill, np.isin(values, self.categories))
        elif self.step == "effect":
            x = np.append(self.effects, fill)[np.where(empty, -1, values).astype(np.int64)]
        else:
            x = (np.where(empty, fill, values) - self.centre) / self.spread
        return self.transform.numpy(x, empty)

    def formula(self, x: str, empty: str) -> str:
        """Write the input's formula, given those of the filled value and of the test for a gap."""
        if self.transform.centred:
            x = (f"({x}{-self.centre:+})" if self.centre else x) + f"/{self.spread!r}"
        return "=" + self.transform.formula.format(x=x, empty=empty)

    def onnx(self, g: Graph, column: str, empty: str) -> str:
        """Add the ONNX nodes that make the input from a column of numbers, and name the result."""
        x = column if self.fill is None else g("Where", empty, self.fill, column)
        if self.transform.centred:
            x = g("Div", g("Sub", x, self.centre), self.spread)
        return self.transform.onnx(g, x, empty)

    def undo(self, prepared: Floats) -> Floats:
        """Return to the table's units, from the first input of a number or a date."""
        return self.transform.inverse(prepared) * self.spread + self.centre


@dataclass(frozen=True)
class Field:
    """A field is a column of the table that the network uses, with what training saw in it."""

    name: str
    kind: str
    inputs: tuple[Input, ...]
    low: float = math.nan
    high: float = math.nan
    limits: tuple[float, float] | None = None  # a value beyond them counts as the nearer one
    categories: tuple[str, ...] = ()

    @property
    def expects_empty(self) -> bool:
        """Tell whether training saw enough gaps to give them an input."""
        return any(each.step == "empty" for each in self.inputs)

    @property
    def number_format(self) -> str:
        """Return the format in which a spreadsheet should show the field's values."""
        if self.kind != "date":
            return "General"
        timed = any(each.step == "sine" and each.spread == 1 for each in self.inputs)
        return date_format(dated=(self.inputs[0].fill or 0) >= 1, timed=timed)

    def switched(self, span: slice) -> list[int]:
        """Return, for each category, the number from 1 of the input that it makes 1, or else 0."""
        numbered = enumerate(self.inputs, span.start + 1)
        numbers = {index: number for number, each in numbered for index in each.categories}
        return [numbers.get(index, 0) for index in range(len(self.categories))]

    def category_rows(self, span: slice) -> list[list[str | float]]:
        """Return each category with the number of the input that it makes 1, and its effects."""
        effects = [each.effects for each in self.inputs if each.effects]
        return list(map(list, zip(self.categories, self.switched(span), *effects, strict=True)))

    def values(self, table: Table) -> Floats:
        """Read numbers, dates' serials, or indexes into `categories` (-1: new). NaN is empty."""
        column = table.column(self.name)
        if self.kind != "category":
            return column.as_dates if self.kind == "date" else column.as_numbers
        (codes, texts), gaps = column.texts, self.gap_words
        found = zip(texts, indexes_among(self.categories, texts), strict=True)
        indexes = [np.nan if text.lower() in gaps else index for text, index in found]
        return np.array([*indexes, np.nan]).take(codes)

    @property
    def gap_words(self) -> set[str]:
        """Return the texts, in lower case, that mean an empty cell. A category is none of them."""
        return MISSING - set(map(str.lower, self.categories)) if self.categories else NO_NUMBER

    @property
    def is_case_sensitive(self) -> bool:
        """Tell whether some categories differ only in spelling, as `AA` and `Aa` do."""
        return len(set(map(key_of, self.categories))) < len(self.categories)

    def prepare(self, values: Floats) -> Floats:
        """Turn the field's values into its inputs."""
        held = values.clip(*self.limits) if self.limits else values
        return np.column_stack([each.of(held) for each in self.inputs])

    def doubts(self, values: Floats) -> dict[str, Flags]:
        """Flag the rows that are unlike those of training, under the reason for each."""
        doubts = {} if self.expects_empty else {f"{self.name} is empty": np.isnan(values)}
        if self.kind == "category":
            return doubts | {f"{self.name} has a new category": values < 0}
        slack = SLACK * max(abs(self.low), abs(self.high))
        as_text = date_text if self.kind == "date" else "{:.10g}".format
        low, high = as_text(self.low), as_text(self.high)
        outside = (values < self.low - slack) | (values > self.high + slack)
        return doubts | {f"{self.name} is outside {low} to {high}": outside}


@dataclass(frozen=True)
class Target:
    """A target is a column to predict, as an amount or as one of its classes."""

    name: str
    classes: tuple[str, ...] = ()  # none for an amount

    @property
    def output_names(self) -> tuple[str, ...]:
        """Name the target's outputs. Two classes need one, which is 1 for the second."""
        if self.classes in ((), ("0", "1")):
            return (self.name,)
        shown = self.classes[1:] if len(self.classes) == 2 else self.classes
        return tuple(f"{self.name} = {label}" for label in shown)

    def values(self, table: Table) -> Floats:
        """Read the amounts, or a column of 0 and 1 for each class. NaN is unusable."""
        if not self.classes:
            return table.column(self.name).numbers_or_nan[:, None]
        codes = Field(self.name, "category", (), categories=self.classes).values(table)[:, None]
        return np.where(codes >= 0, codes == np.arange(len(self.classes)), np.nan)


def task_of(targets: tuple[Target, ...]) -> str:
    """Return `regression`, `binary` or `multiclass` for these targets."""
    return {0: "regression", 2: "binary"}.get(len(targets[0].classes), "multiclass")


def spans_of(widths: list[int]) -> list[slice]:
    """Return the slices that runs of these widths take up, one after another."""
    return [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]


@dataclass(frozen=True)
class Preparation:
    """A preparation holds the fields that become the inputs, and the targets."""

    fields: tuple[Field, ...]
    targets: tuple[Target, ...]
    notes: tuple[Note, ...] = field(default=(), compare=False)
    options: ReadOptions = NO_OPTIONS  # with which its tables are read

    @property
    def task(self) -> str:
        """Return `regression`, `binary` or `multiclass`."""
        return task_of(self.targets)

    @property
    def input_names(self) -> tuple[str, ...]:
        """Return the header of each column of `Inputs`."""
        return tuple(each.name for field in self.fields for each in field.inputs)

    @property
    def spans(self) -> list[slice]:
        """Return each field's columns of `Inputs`."""
        return spans_of([len(field.inputs) for field in self.fields])

    @property
    def output_spans(self) -> list[slice]:
        """Return each target's columns of `Targets`."""
        return spans_of([len(target.output_names) for target in self.targets])

    @property
    def columns_by_kind(self) -> dict[str, list[str]]:
        """Return the fields' names under `number`, `duration`, `date` and `category`."""
        found: dict[str, list[str]] = {}
        for each in self.fields:
            kind = "duration" if each.name in dict(self.options.durations) else each.kind
            found.setdefault(kind, []).append(each.name)
        return found

    def apply(self, table: Table) -> Floats:
        """Turn a table's rows into inputs, finding each field's column by its header."""
        return np.hstack([field.prepare(field.values(table)) for field in self.fields])

    def actual(self, table: Table, outputs: int) -> Floats:
        """Return a table's targets, as a network with so many outputs takes them."""
        actual = np.hstack([target.values(table) for target in self.targets])
        return actual[:, 1::2] if actual.shape[1] > outputs else actual

    def flags(self, table: Table) -> list[str]:
        """Say for each row why its prediction deserves less trust, or else nothing."""
        doubts: dict[int, list[str]] = defaultdict(list)
        for each in self.fields:
            for doubt, rows in each.doubts(each.values(table)).items():
                for row in np.flatnonzero(rows).tolist():
                    doubts[row].append(doubt)
        return [some_of(doubts.get(row, []), "; ") for row in range(table.rows)]
