"""A workbook that holds a model and none of its rows is drawn here, from nothing."""

from dataclasses import replace

import numpy as np

from xlnn.book.block import Block
from xlnn.book.protocol import Edit
from xlnn.data.encoders import rounded_outwards
from xlnn.data.labels import key_of
from xlnn.data.options import ReadOptions
from xlnn.data.preprocessing import Field, Preparation
from xlnn.data.table import some_of
from xlnn.model import Model
from xlnn.project.baseline import MODEL_ALONE, Baseline
from xlnn.project.names import STATUS, THRESHOLD
from xlnn.sheets import blocks, theme
from xlnn.sheets.captions import Captions
from xlnn.sheets.layout import Layout
from xlnn.sheets.model_start import draw_model, made_up_row
from xlnn.sheets.page import Page


def draw_model_alone(
    edit: Edit, model: Model, baseline: Baseline, verdict: str, loss: str, language: str
) -> None:
    """Draw a summary and the Network sheet, and hide the preparation and one made-up row."""
    model = replace(model, preprocessing=_without_traces(model.preprocessing))
    words, targets = Captions(language, "export"), model.preprocessing.targets
    page = Page(edit, Captions(language, "summary")("tab"), words)
    page.header(words("title"), "")
    summary = Layout(page, 16, *[14] * 6)
    about = words("about", targets=some_of([target.name for target in targets]))
    summary.add(*(blocks.Prose(line) for line in (about, verdict) if line))
    if decision := model.decision:
        choice, positive = Captions(language, "decide"), targets[0].classes[decision.positive]
        summary.add(
            blocks.Heading(choice("choices", target=f"{targets[0].name} = {positive}")),
            blocks.Field(
                THRESHOLD,
                theme.TYPED,
                choice("threshold_meaning"),
                Block.of([[decision.threshold]]),
            ),
        )
    summary.finish()
    edit.active, edit.names[STATUS] = page.title, None
    draw_model(edit, model, *made_up_row(model), {"LossFunction": loss}, language)
    _, network, *others = edit.drawings
    network["A2"] = words("note")
    for sheet in others:
        sheet.sheet_state = "veryHidden"
    edit.draw_hidden("xlnn baseline", {MODEL_ALONE: baseline.block()})


def _without_traces(preparation: Preparation) -> Preparation:
    """Keep what it takes to predict, but no row's extreme value and no other column's name."""
    kept = {key_of(field.name) for field in preparation.fields}
    kept |= {key_of(target.name) for target in preparation.targets}
    old = preparation.options
    options = ReadOptions(
        category=tuple(name for name in old.category if key_of(name) in kept),
        number=tuple(name for name in old.number if key_of(name) in kept),
        missing=tuple(v for v in old.missing if "=" not in v or key_of(v.split("=")[0]) in kept),
        durations=tuple(pair for pair in old.durations if key_of(pair[0]) in kept),
    )
    fields = tuple(map(_blurred, preparation.fields))
    return replace(preparation, fields=fields, notes=(), options=options)


def _blurred(field: Field) -> Field:
    if field.kind == "category" or np.isnan(field.low):
        return field
    low, high = rounded_outwards(field.low, field.high)
    if low <= 0 < field.low:  # which may need a logarithm
        low = 10.0 ** np.floor(np.log10(field.low))
    limits = field.limits
    if limits and not _are_round(*limits):  # format 1 set them exactly a fifth beyond the rows
        limits = rounded_outwards(*limits)
    return replace(field, low=float(low), high=high, limits=limits)


def _are_round(low: float, high: float) -> bool:
    """Tell whether both ends stop at the third digit of the distance between them."""
    steps = np.array([low, high]) / 10.0 ** (np.floor(np.log10(high - low or 1)) - 2)
    return bool(np.allclose(steps, steps.round(), 1e-12, 1e-6))
