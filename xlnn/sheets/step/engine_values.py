"""The engine leaves plain values on the sheet for what no formula can know.

A block about the updates that the sheet can show has the last one's rows, then the next one's.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from xlnn.arrays import Floats, Ints
from xlnn.book.block import Block, Value
from xlnn.errors import Diverged
from xlnn.nn.scaling import Scaling
from xlnn.nn.settings import NAME_OF_FIELD
from xlnn.nn.trainer import Trainer
from xlnn.nn.types import State
from xlnn.project.cells import Cells
from xlnn.project.types import ParsedWorkbook, RenderContext
from xlnn.sheets.step.spec import StepSpec

Layers = list[Floats] | None  # an array for each layer; None is all zeros

# What a setting remembers from one update to the next: the block, and its field of the state.
_REMEMBERED = {
    "Momentum": {"Previous": "change"},
    "Optimizer": {"FirstMoment": "first_moment", "SecondMoment": "second_moment"},
}


class ShownUpdate(NamedTuple):
    """This is an update that the sheet can show."""

    start: State
    rows: Ints  # of the table, from 0


def engine_values(
    spec: StepSpec, context: RenderContext, parsed: ParsedWorkbook, updates: Sequence[ShownUpdate]
) -> dict[str, Block]:
    """Return the blocks by key. `parsed` has the layers and the settings of those updates."""
    scaling = context.training.scaling
    blocks = {name: Block.of([[value]]) for name, value in setting_values(parsed).items()}
    counts = [[start.updates + 1, len(rows), start.adam_updates + 1] for start, rows in updates]
    blocks |= {"Updates": Block.of(counts), **_rows(spec, parsed, updates)}
    if spec.logged:
        for table, columns in (("Input", scaling.inputs), ("Target", scaling.targets)):
            blocks[f"{table}Shift"] = Block.of_numbers(columns.shift)
            blocks[f"{table}Scale"] = Block.of_numbers(columns.scale)
    like_weights: dict[str, list[Layers]] = {}
    if spec.text_weights:
        like_weights["Weights"] = [updates[-1].start.weights]
    if spec.direction == "engine":
        like_weights["Direction"] = [_direction(parsed, scaling, update) for update in updates]
    for key, field in (each for name in spec.extras for each in _REMEMBERED.get(name, {}).items()):
        like_weights[key] = [getattr(update.start, field) for update in updates]
    for k in spec.numbers:
        blocks[f"Activation_{k}"] = Block.of([spec.layer(k).activations])
        first, shape = 0, (spec.available(k), spec.width(k))
        if spare := spec.neurons(k) - shape[0]:  # The values start from the neuron that is picked.
            picked = Cells(context.book).value(spec.pick_name(f"Neuron_{k}"))
            first = max(0, min(int(picked) if isinstance(picked, float) else 0, spare))
            blocks[f"FirstNeuron_{k}"] = Block.of([[first]])
        for key, arrays in like_weights.items():
            parts = [each[k - 1][first:] if each else np.zeros(shape) for each in arrays]
            stacked = np.concatenate([part[: shape[0], : shape[1]] for part in parts])
            blocks[f"{key}_{k}"] = Block.of_numbers(stacked)
    return blocks


def setting_values(parsed: ParsedWorkbook) -> dict[str, Value]:
    """Return the settings as the engine read them, by the names of their cells."""
    values = {name: getattr(parsed.settings, field) for field, name in NAME_OF_FIELD.items()}
    values["RunLength"] = parsed.run_length
    return values | {"BatchSize": values["BatchSize"] or "all", "Scaling": parsed.scaling_method}


def _rows(
    spec: StepSpec, parsed: ParsedWorkbook, updates: Sequence[ShownUpdate]
) -> dict[str, Block]:
    """A short batch repeats its last row, so that no formula meets an empty cell."""
    data = parsed.data
    rows = np.concatenate([each.rows.take(range(spec.places), mode="clip") for each in updates])
    blocks = {"Inputs": data.inputs[rows], "Targets": data.known_targets[rows]}
    offsets = [rows, data.input_offsets[rows], data.target_offsets[rows]]
    if data.row_weights is not None:
        blocks["RowWeights"] = data.row_weights[rows, None]
        offsets.append(data.row_weight_offsets[rows])
    blocks = {"Rows": np.column_stack(offsets) + 1.0} | blocks
    return {key: Block.of_numbers(numbers) for key, numbers in blocks.items()}


def _direction(parsed: ParsedWorkbook, scaling: Scaling, update: ShownUpdate) -> Layers:
    """Return the engine's change under the plain delta rule, per unit of the learning rate."""
    data, rows, start = parsed.data, update.rows, State(update.start.weights)
    inputs = scaling.inputs.apply(data.inputs[rows])
    targets = scaling.targets.apply(data.known_targets[rows])
    row_weights = None if data.row_weights is None else data.row_weights[rows]
    rate = 2.0**-60  # too small to diverge, and dividing by it is exact
    plain = replace(parsed.settings, learning_rate=rate, momentum=0.0, weight_decay=0.0)
    plain = replace(plain, optimizer="delta-rule", batch_size=None, shuffle=False, train_bias=True)
    trainer = Trainer(
        parsed.layers, plain, inputs, targets, start, 1, False, row_weights=row_weights
    )
    try:
        trainer.run(1)
    except Diverged:  # The loss overflows, as the sheet's own formulas will show.
        return None
    return [change / rate for change in trainer.state.change or ()]
