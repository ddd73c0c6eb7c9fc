"""This module audits a sheet that someone built by hand."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from xlnn.auditing.arrangements import Blocks, is_transposed, read_blocks
from xlnn.auditing.entries import ABSENT
from xlnn.auditing.findings import AuditReport
from xlnn.auditing.hints import better_settings
from xlnn.auditing.interpretation import Interpretation, interpret
from xlnn.auditing.messages import Explainer
from xlnn.auditing.rules import INPUTS, LIKE_WEIGHTS, TARGETS
from xlnn.errors import BadInput
from xlnn.project.cells import Cells, describe
from xlnn.project.names import SETTINGS
from xlnn.project.settings import engine_settings, read_settings
from xlnn.project.types import sizes_of
from xlnn.sheets.captions import Captions


@np.errstate(all="ignore")
def audit_hand_built(cells: Cells, blocks: Blocks | None = None) -> AuditReport:
    """Check the update that a sheet's names, or these blocks, point to."""
    typed = read_settings(cells)
    _refuse_other_methods(cells, typed)
    sheet = interpret(blocks or read_blocks(cells), engine_settings(typed))
    words, entries = Captions(typed["Language"], "audit"), sheet.blocks.entries
    ids = np.concatenate([check.ids[check.ids != ABSENT] for check in sheet.checks.values()])
    blank = int(entries.are_blank(ids).sum())
    layers = sheet.arrangement.layers
    report = AuditReport(
        words.language,
        checked=len(ids) - blank,
        blank=blank,
        findings=list(Explainer(sheet, words).findings()),
        convention=list(_convention(sheet, words)),
        layers=sizes_of(layers),
        updates=int(any(quantity.kind in LIKE_WEIGHTS for quantity in sheet.checks)),
        ranges={name: ",".join(map(str, place.areas)) for name, place in cells.places.items()},
    )
    if defaults := {name: v for name, v in _used(sheet, typed) if name not in cells.names}:
        report.notes.append(words("defaults", settings=_listed(defaults)))
    if report.findings:
        better, first_wrong = better_settings(sheet)
        if better and not first_wrong:
            report.settings = better
            report.notes.append(words("would_be_right", settings=_listed(better)))
        elif better and better.keys() <= defaults.keys():
            note = words("would_go_further", settings=_listed(better), step=first_wrong)
            report.notes.append(note)
    return report


def _used(sheet: Interpretation, typed: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the settings that bear on the blocks that the sheet shows."""
    for k, layer in enumerate(sheet.arrangement.layers, 1):
        yield f"Activation_{k}", layer.activations[0]
    kinds = {quantity.kind for quantity in sheet.checks}
    names = ["LossFunction"] if kinds - {"Net", "Output"} else []
    names += ["LearningRate", "TrainBias"] if kinds & {"Change", "After"} else []
    yield from ((name, typed[name]) for name in names)


def _refuse_other_methods(cells: Cells, typed: dict[str, Any]) -> None:
    for name in ("Optimizer", "Method", "Scaling"):
        if typed[name] != SETTINGS[name].default:
            raise BadInput(
                f"{name} is {typed[name]}, and a hand-built sheet is checked against plain "
                "backpropagation on the figures in Inputs and Targets.",
                f"Set it to {SETTINGS[name].default}, and name the figures that the sheet uses.",
                str(cells.places[name]) if name in cells.places else None,
            )


def _listed(settings: dict[str, Any]) -> str:
    texts = (value if isinstance(value, str) else describe(value) for value in settings.values())
    return ", ".join(map("{} = {}".format, settings, texts))


def _convention(sheet: Interpretation, words: Captions) -> Iterator[str]:
    convention, arrangement, blocks = sheet.convention, sheet.arrangement, sheet.blocks
    kinds = {quantity.kind for quantity in sheet.checks}
    if kinds & {"Error", "Delta"}:
        yield words("o_minus_y" if convention.error > 0 else "y_minus_o")
    if "Gradient" in kinds:
        yield words("gradients_added" if convention.gradient > 0 else "gradients_subtracted")
    if "Change" in kinds:
        yield words("changes_added" if convention.change > 0 else "changes_subtracted")
    if len(arrangement.rows) > 1:
        yield words("averaged" if convention.averaged_in else "summed", rows=len(arrangement.rows))
    else:
        yield words("one_row", row=arrangement.rows.start + 1)
    if not any(layer.has_bias for layer in arrangement.layers):
        yield words("no_biases")
    elif any(pair.biases is not None for pair in blocks.weights):
        yield words("biases_apart")
    else:
        yield words("biases_first" if arrangement.bias_first else "biases_last")
    transposed = [
        blocks.entries.name(ids[0, 0])
        for quantity, ids in sheet.places.items()
        if is_transposed(ids.T if quantity in (INPUTS, TARGETS) else ids)
    ]
    if transposed:
        yield words("turned", names=", ".join(transposed))
    if sheet.rounding.decimals is not None:
        yield words("rounded")
