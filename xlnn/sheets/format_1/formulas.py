"""This module tells whether the formulas of a format 1 sheet are still as they were drawn."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from xlnn.book.area import Area
from xlnn.book.block import Block
from xlnn.book.calc.references import TOKEN
from xlnn.book.edited import unedited
from xlnn.book.protocol import Readable
from xlnn.data.column import Column, Places, encode
from xlnn.data.table import Table
from xlnn.errors import Refusal
from xlnn.model import Model
from xlnn.project.loader import load_project
from xlnn.project.names import CASE
from xlnn.sheets.format_1.traits import are_known, arithmetic_traits, text_traits

_OUTPUTS = "xlnn_CaseOutputs"
_PREDICT_CONSTANTS = 700, 0.01, 1e-13


def are_as_drawn(book: Readable, title: str, key: str, blocks: Mapping[str, Area]) -> bool:
    """Tell whether they have format 1's texts and constants, and give the engine's figures.

    The sheet's fingerprint has to vouch for their operators.
    """
    formulas = set(book.formulas(book.extent(title)).values())
    with suppress(Refusal):  # its figures cannot be worked out here
        if key == "predict":
            return _predicts_as_the_model(unedited(book), formulas, blocks)
        if key in ("step", "replay"):
            return _passes_its_checks(book, formulas, blocks)
        shown = {f"={area.fixed}" for area in blocks.values()}  # as the Report shows its verdict
        return formulas - {"=TRUE()", "=FALSE()"} <= shown
    return False


def _passes_its_checks(book: Readable, formulas: set[str], blocks: Mapping[str, Area]) -> bool:
    checks = (area for name, area in blocks.items() if name.endswith(("RecordCheck", "SlopeCheck")))
    return all(
        are_known([*text_traits(formula), *arithmetic_traits(formula)]) for formula in formulas
    ) and not any(str(book.read(area)[0, 0]).startswith(("✗", "#")) for area in checks)


def _predicts_as_the_model(book: Readable, formulas: set[str], blocks: Mapping[str, Area]) -> bool:
    project = load_project(book, learning=False, forgetting=False)
    model = project.context("predict").model
    if not {CASE, _OUTPUTS} <= blocks.keys() or blocks[CASE].rows != len(model.fields):
        return False
    classes = {label for target in model.preprocessing.targets for label in target.classes}
    inputs, shown = (
        model.inputs(_case(book.read(blocks[CASE]), model)),
        book.read(blocks[_OUTPUTS]),
    )
    # The sheet does not follow an activation that has been retyped since.
    layers = model.architecture, *(last.layers for last in project.training.checkpoints[-1:])
    outputs = (replace(model, architecture=each).outputs(inputs).T for each in layers)
    return (
        all(are_known(text_traits(formula, classes)) for formula in formulas)
        and _are_figures_of(model, formulas)
        and any(o.shape == shown.shape and np.allclose(o, shown.numbers, 1e-9) for o in outputs)
    )


def _case(typed: Block, model: Model) -> Table:
    places = Places("", np.zeros(1, int))
    columns = (
        Column(field.name, 1, places, typed.numbers[row], *encode([typed.others.get((row, 0))]))
        for row, field in enumerate(model.fields)
    )
    return Table(CASE, tuple(columns))


def _are_figures_of(model: Model, formulas: Iterable[str]) -> bool:
    """Tell whether each number is one of the preparation's, or a count of inputs or targets."""
    figures = [*_PREDICT_CONSTANTS, *range(max(model.layers[0], model.layers[-1], 2) + 1)]
    for field in model.fields:
        figures += field.limits or ()
        figures += [n or 0 for each in field.inputs for n in (each.fill, each.centre, each.spread)]
    known, tokens = np.abs(figures), (t for formula in formulas for t in TOKEN.finditer(formula))
    numbers = {float(token[0]) for token in tokens if token["number"]}
    return all(np.isclose(known, number, 1e-12, 0).any() for number in numbers)
