"""A workbook that starts from a user's table gets its recipe and its Table sheet here."""

import numpy as np

from xlnn.book.protocol import Edit
from xlnn.data import ORIGINAL_HEADERS
from xlnn.data.column import Column
from xlnn.data.encoders import learn, rounded
from xlnn.data.examples import Examples, examples_in
from xlnn.data.options import NO_OPTIONS, ReadOptions
from xlnn.data.preprocessing import Preparation
from xlnn.data.reader import TableSource, read_table
from xlnn.data.table import Table
from xlnn.errors import BadInput
from xlnn.nn.dataset import Dataset
from xlnn.project.names import SettingValue
from xlnn.project.recipe import Notes, Recipe
from xlnn.sheets import theme
from xlnn.sheets.captions import Captions
from xlnn.sheets.layout import Layout
from xlnn.sheets.page import Page, width_for
from xlnn.sheets.preparation import KEY, draw_preparation
from xlnn.sheets.tables import Columns, LongTable

# A little under what a sheet holds, which leaves room for the captions and the targets.
MAX_ROWS, MAX_INPUTS = 1_048_000, 16_000
HIDDEN = 16
LAST_ACTIVATION = {"regression": "identity", "binary": "sigmoid", "multiclass": "softmax"}


def table_as_it_is(
    source: TableSource, targets: list[str], options: ReadOptions = NO_OPTIONS
) -> tuple[Examples, Preparation]:
    """Read a table, and prepare it so that its owner knows the numbers again."""
    examples = examples_in(read_table(source, targets, options=options), targets)
    return examples, learn(examples, np.arange(examples.table.rows), reshape=False)


def table_recipe(examples: Examples, preparation: Preparation, language: str) -> Recipe:
    """Return an untrained network for the examples, with settings that suit their size."""
    inputs, words = preparation.apply(examples.table), Captions(language, KEY)
    _check_size(inputs.shape, examples.table.label)
    about = words(
        "about",
        targets=", ".join(target.name for target in examples.targets),
        columns=len(preparation.fields),
        rows=f"{len(inputs):,}",
    )
    return Recipe(
        sizes=(inputs.shape[1], HIDDEN, examples.values.shape[1]),
        activations=("tanh", LAST_ACTIVATION[examples.task]),
        data=Dataset(
            inputs,
            examples.values,
            preparation.input_names,
            examples.target_names,
            row_weights=examples.row_weights,
        ),
        settings=_settings(len(inputs), inputs.shape[1], examples.task),
        notes={language: Notes(examples.table.label, about)},
    )


def _check_size(shape: tuple[int, ...], label: str) -> None:
    for count, most, what in zip(shape, (MAX_ROWS, MAX_INPUTS), ("rows", "inputs"), strict=True):
        if count > most:
            problem = f"The table gives {count:,} {what}, and the limit is {most:,}."
            raise BadInput(problem, "Leave some out.", label)


def _settings(rows: int, inputs: int, task: str) -> dict[str, SettingValue]:
    """Choose settings for the plain delta rule, which is the easiest to follow on Step.

    A short table gets a higher rate and more epochs. A row's pull grows with the number of
    inputs, so the rate is capped by that to stay stable.
    """
    rate = min(max(3 / rows, 0.001), 0.05, 0.3 / inputs)
    return {
        "LearningRate": rounded(rate, 1),
        "WeightDecay": rounded(min(0.5 / rows, 0.002), 1),
        "Epochs": int(rounded(min(max(200_000 / rows, 20), 1000), 1)),
        "LossFunction": "squared" if task == "regression" else "cross-entropy",
        "Scaling": "standard",
        "Shuffle": True,
    }


def draw_table(edit: Edit, examples: Examples, preparation: Preparation, language: str) -> None:
    """Draw the preprocessing, and the table itself unless the Data sheet shows all of it."""
    draw_preparation(edit, preparation, language)
    name_headers(edit)
    shown = {*preparation.input_names, *examples.target_names}
    table = examples.original
    whole = all(c.name in shown and not np.isnan(c.numbers).any() for c in table.columns)
    if not whole or any(column.dated for column in table.columns):
        _draw_original(edit, table, Captions(language, KEY))


def name_headers(edit: Edit) -> None:
    """Name the Data sheet's headers, so that one such as 2020 cannot be taken for an added row."""
    for headers, data in (("InputNames", "Inputs"), ("TargetNames", "Targets")):
        if area := edit.names[data]:
            edit.names[headers] = area.part(-1, 0, 1, area.columns)


def _draw_original(edit: Edit, table: Table, words: Captions) -> None:
    page = Page(edit, words("table_tab"), words)
    page.header(words("table_title"), words("table_note"))
    sheet = Layout(page)
    sheet.add(LongTable(list(map(_as_it_came, table.columns)), table.rows, by_column=True))
    page.name(ORIGINAL_HEADERS, page.area(sheet.row - 1, 1, 1, len(table.columns)))
    sheet.finish(frozen_rows=sheet.row - 1)


def _as_it_came(column: Column) -> Columns:
    is_text = column.kind == "category"
    texts = column.words[:100] if is_text else [column.number_format]
    width = width_for(max([column.name, *map(str, texts)], key=len), theme.COLUMN_HEAD)
    style = theme.Style(align="left" if is_text else "right", indent=1, number=column.number_format)
    return Columns("", [column.name], style, values=column.cells(), width=width)
