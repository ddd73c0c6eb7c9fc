"""The plan holds all that the formulas of the Predict and Score sheets are made from."""

import math
from dataclasses import dataclass, replace

import numpy as np

from xlnn import equations
from xlnn.book.area import Area
from xlnn.book.block import Block
from xlnn.data.labels import key_of
from xlnn.data.options import ReadOptions
from xlnn.data.preprocessing import Field, Input, Target
from xlnn.equations.terms import Term
from xlnn.nn.types import Layer
from xlnn.project.region import Region
from xlnn.project.types import RenderContext

SEEN = "xlnn_CaseRange"
INPUT_SCALING = "xlnn_CaseInputScaling"
TARGET_SCALING = "xlnn_CaseTargetScaling"
TYPICAL = "xlnn_CaseTypical"
STALE = "xlnn_CaseStale"  # a warning, once an activation has been retyped
# Each of these is followed by the number, from 1, of a column of the table or of a target.
CATEGORIES, FIGURES, CLASSES = "xlnn_CaseCategories_", "xlnn_CaseFigures_", "xlnn_CaseClasses_"
NO_VALUE = "xlnn_CaseMissing_"  # and the number of one of `Plan.lists_of_missing`


@dataclass(frozen=True)
class Wiring:
    """This says which cells hold a layer."""

    layer: Layer
    weights: Region
    biases: Region | None  # if they are kept apart
    activations: tuple[tuple[Area, str], ...]  # each cell of `Activation_k`, with its text

    def row(self, neuron: int) -> Area:
        """Return the cells of a neuron's weights, without its bias."""
        return self.weights.cell(neuron).part(0, 0, 1, self.layer.inputs)

    def net(self, neuron: int, feed: Term) -> Term:
        """Return a neuron's net, from the range of its layer's inputs."""
        bias = self.bias(neuron)
        total: Term = equations.net(Term(self.row(neuron).reference, lies="across"), feed)
        return total + (Term(bias.reference) if bias else 0)

    def bias(self, neuron: int) -> Area | None:
        """Return the cell of a neuron's bias, if it has one."""
        if self.biases:
            return self.biases.cell(*((neuron, 0) if self.biases.shape[1] == 1 else (0, neuron)))
        return self.weights.cell(neuron, self.layer.inputs) if self.layer.has_bias else None


@dataclass(frozen=True)
class Plan:
    """The sheet is drawn again whenever any of this changes."""

    fields: tuple[Field, ...]
    targets: tuple[Target, ...]
    layers: tuple[Wiring, ...]
    logged_inputs: bool
    logged_targets: bool
    has_interval: bool
    time: str | None  # the column by which the interval widens
    group: str | None  # the column whose new values have an interval of their own
    never_negative: tuple[bool, ...]
    positive: int | None  # the class that `Threshold` is about, if there is one
    numbers: tuple[int, ...]  # of each field among the table's columns, from 1
    explained: tuple[int | None, bool]  # see `Model.explained_output`
    missing: tuple[tuple[str, ...], ...]  # the texts that count as empty, in the table's order

    @property
    def lists_of_missing(self) -> list[tuple[str, ...]]:
        """Return each distinct list of the texts that count as empty."""
        return list(dict.fromkeys(self.missing))

    @property
    def in_table_order(self) -> list[Field]:
        """Return the fields in the order of their numbers."""
        return [self.fields[at] for at in np.argsort(self.numbers).tolist()]

    @property
    def inputs(self) -> list[tuple[Field, int, Input]]:
        """Return each input, after its field and that field's number."""
        numbered = zip(self.fields, self.numbers, strict=True)
        return [(field, number, each) for field, number in numbered for each in field.inputs]


def plan_of(context: RenderContext) -> Plan | None:
    """Return the plan, or None where formulas cannot reach a neuron's weights as one row."""
    model = context.model
    layers = tuple(_wiring(context, k) for k in range(1, len(model.architecture) + 1))
    if any(wiring.weights.side_by_side for wiring in layers):
        return None
    _, growth, new_groups = model.interval or (None, None, None)
    return Plan(
        # The ranges grow with the data, so they are values and need no redrawing.
        fields=tuple(replace(f, low=math.nan, high=math.nan) for f in model.preprocessing.fields),
        targets=model.preprocessing.targets,
        layers=layers,
        logged_inputs=bool(model.scaling.inputs.logged.any()),
        logged_targets=bool(model.scaling.targets.logged.any()),
        has_interval=model.interval is not None,
        time=growth.column if growth else None,
        group=new_groups.column if new_groups else None,
        never_negative=model.never_negative,
        positive=model.decision.positive if model.decision else None,
        numbers=tuple((np.argsort(model.table_order or range(len(model.fields))) + 1).tolist()),
        explained=model.explained_output(0),
        missing=tuple(_missing(field, model.preprocessing.options) for field in model.fields),
    )


def _missing(field: Field, options: ReadOptions) -> tuple[str, ...]:
    """Return the usual texts, and those that `--missing` gave for every column or for this one."""
    pairs = (value.partition("=") for value in options.missing)
    own = {
        value or name for name, _, value in pairs if not value or key_of(name) == key_of(field.name)
    }
    return tuple(sorted({*field.gap_words, *own} - {""}))


def _wiring(context: RenderContext, k: int) -> Wiring:
    places, typed = context.parsed.places, []
    if region := places.get(f"Activation_{k}"):
        block = region.read(context.book)
        typed = [
            (region.cell(*at), str(block[at[0], at[1]] or "")) for at in np.ndindex(region.shape)
        ]
    layer = context.parsed.layers[k - 1]
    return Wiring(layer, places[f"Weights_{k}"], places.get(f"Bias_{k}"), tuple(typed))


def values_of(context: RenderContext) -> dict[str, Block]:
    """Return the numbers that may change on any run, by the names of their blocks."""
    fields, scaling = context.model.fields, context.model.scaling
    return {
        SEEN: Block.of_numbers([[field.low, field.high] for field in fields]),
        INPUT_SCALING: Block(np.column_stack([scaling.inputs.shift, scaling.inputs.scale])),
        TYPICAL: Block(context.model.typical_inputs[:, None]),
        TARGET_SCALING: Block(np.column_stack([scaling.targets.shift, scaling.targets.scale])),
    }
