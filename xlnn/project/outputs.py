"""The engine's results are turned here into blocks for named cells."""

import numpy as np

from xlnn.arrays import Flags, Floats
from xlnn.book.area import Area
from xlnn.book.block import Block
from xlnn.errors import BadInput
from xlnn.nn.optimizers import OPTIMIZERS
from xlnn.nn.scaling import unscaled_weights
from xlnn.project.cells import describe, size
from xlnn.project.checkpoints import SAVING_ERROR
from xlnn.project.data_names import beside
from xlnn.project.fingerprint import BlockFingerprint
from xlnn.project.journal import Journal
from xlnn.project.names import BY_NEURON, ENGINE_NAMES, SHOWN_ROWS, of_layer
from xlnn.project.region import Region
from xlnn.project.types import ParsedWorkbook, RenderContext

Writes = list[tuple[Area, Block]]


def engine_blocks(context: RenderContext) -> dict[str, Floats]:
    """Return each block that the engine fills in, by name, with NaN for what is not known yet."""
    parsed, training = context.parsed, context.training
    state, last = training.state, training.last
    keeps_moments = OPTIMIZERS[parsed.settings.optimizer].keeps_moments
    counts = {
        "Loss": last.loss if last else np.nan,
        "Updates": state.updates,
        "NextRow": state.next_row + 1,
        "EpochsDone": state.epochs,
        **({"AdamUpdates": state.adam_updates} if keeps_moments else {}),
    }
    blocks = {name: np.array([[count]], np.float64) for name, count in counts.items()}

    batch = min(parsed.settings.rows_per_batch(len(parsed.data.rows())), SHOWN_ROWS)
    like_weights = {"Before": last.start.weights if last else None, "Change": state.change}
    if keeps_moments:
        like_weights |= {"FirstMoment": state.first_moment, "SecondMoment": state.second_moment}
    unscaled = unscaled_weights(parsed.layers, state.weights, training.scaling)
    for k, layer in enumerate(parsed.layers, 1):
        for stem in BY_NEURON:
            known = getattr(last, stem.lower())[k - 1] if last else np.empty((layer.neurons, 0))
            padded = Block(known).part(0, 0, layer.neurons, max(batch, known.shape[1]))
            blocks[f"{stem}_{k}"] = padded.numbers
        for stem, arrays in like_weights.items():
            array = arrays[k - 1] if arrays else np.full(layer.shape, np.nan)
            blocks |= _as_laid_out(parsed, k, array, f"{stem}_{k}", f"{stem}Bias_{k}")
        if k in unscaled and (parsed.scaling_method != "none" or f"Unscaled_{k}" in parsed.places):
            blocks |= _as_laid_out(parsed, k, unscaled[k], f"Unscaled_{k}", f"UnscaledBias_{k}")

    for stem, columns in (("Input", training.scaling.inputs), ("Target", training.scaling.targets)):
        for name, values in ((f"{stem}Shift", columns.shift), (f"{stem}Scale", columns.scale)):
            blocks[name] = np.where(training.has_learnt, values, np.nan)[np.newaxis]
    blocks["Predictions"] = context.predictions
    return blocks


def weight_writes(context: RenderContext, typed: list[Floats], overwritable: list[Area]) -> Writes:
    """Return writes for weights that are new or replace formulas, and for any erasures."""
    parsed, writes = context.parsed, [*context.parsed.erasures]
    for k, (new, old) in enumerate(zip(context.weights, typed, strict=True), 1):
        names = f"Weights_{k}", f"Bias_{k}"
        held = _as_laid_out(parsed, k, old, *names)
        for name, block in _as_laid_out(parsed, k, new, *names).items():
            region = parsed.places[name]
            if region.areas[0] in overwritable or not np.array_equal(block, held[name]):
                writes += region.writes(Block(block.reshape(region.shape)))
    return writes


def own_outputs(parsed: ParsedWorkbook) -> list[Region]:
    """Return those of the engine's names that the user has placed."""
    names = (of_layer(name, k) for name in ENGINE_NAMES for k in range(1, len(parsed.layers) + 1))
    return [parsed.places[name] for name in dict.fromkeys(names) if name in parsed.places]


def for_own_output(parsed: ParsedWorkbook, region: Region, blocks: dict[str, Floats]) -> Floats:
    """Return the values for a user's range. Predictions beside Inputs keep to their rows."""
    block = blocks.get(region.name, np.empty((0, 0)))
    if region.name == "Predictions":
        rows = beside(region, parsed.places["Inputs"], parsed.data.input_offsets)
        if rows is not None and rows[0] == 0:
            spread = np.full((rows.max() + 1, block.shape[1]), np.nan)
            spread[rows] = block
            return spread
    return block


def check_own_outputs(context: RenderContext, journal: Journal) -> None:
    """Refuse an output range of the user's that is too small, or holds what we did not write."""
    regions = own_outputs(context.parsed)
    blocks = engine_blocks(context) if regions else {}
    for region in regions:
        block = for_own_output(context.parsed, region, blocks)
        if block.shape[0] > region.shape[0] or block.shape[1] > region.shape[1]:
            raise BadInput(
                f"{region.name} is {size(region.shape)} cells, "
                f"too small for its {size(block.shape)} values.",
                "Make the range larger, or delete the name and xlnn will find a place for it.",
                str(region),
            )
        held = region.read(context.book)
        if _was_moved_off_our_sheet(region.name, held, journal):
            continue
        # With the journal lost, what we would write again is all that is known to be ours.
        is_lost = journal.training is None and context.training.state.updates
        ours = block.ravel() if is_lost else journal.written.get(region.name, np.empty(0))
        for row, column in np.argwhere(held.filled & ~among(held.numbers, ours))[:1].tolist():
            raise BadInput(
                f"{region.name} is xlnn's to fill in, but this cell holds "
                f"{describe(held[row, column])}, which xlnn did not write.",
                f"Clear {region} or point the name at empty cells. "
                "To have your own working checked, run `xlnn audit`.",
                str(region.cell(row, column)),
            )


def _was_moved_off_our_sheet(name: str, held: Block, journal: Journal) -> bool:
    ours = [sheet.blocks[name] for sheet in journal.sheets.values() if name in sheet.blocks]
    return any(map(BlockFingerprint.of(held).matches, ours))


def among(numbers: Floats, pool: Floats) -> Flags:
    """Tell which numbers are anywhere in the pool, since rows get inserted and sorted."""
    pool = np.sort(pool[~np.isnan(pool)])
    margin = SAVING_ERROR * np.abs(numbers)
    first = pool.searchsorted(numbers - margin)
    return np.greater(pool.searchsorted(numbers + margin, "right"), first)


def _as_laid_out(
    parsed: ParsedWorkbook, k: int, array: Floats, name: str, bias: str
) -> dict[str, Floats]:
    """Split an array of the weights' shape, if the user keeps the biases apart."""
    layer = parsed.layers[k - 1]
    if f"Bias_{k}" in parsed.places:
        return {name: array[:, :-1], bias: array[:, -1:]}
    return {name: array[:, : layer.columns]}
