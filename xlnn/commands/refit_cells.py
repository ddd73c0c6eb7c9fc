"""Fitting again changes the Fit sheet and the preparation. `undo` and `redo` swap them back."""

from dataclasses import replace

from xlnn.arrays import Floats
from xlnn.book.block import Block
from xlnn.book.edited import EditedBook
from xlnn.book.protocol import Edit
from xlnn.commands.new_rows import raw_rows
from xlnn.data import CATEGORIES
from xlnn.data.preprocessing import Preparation
from xlnn.errors import BadInput
from xlnn.model import Model
from xlnn.project import fit_record
from xlnn.project.binding import bound_preparation
from xlnn.project.cells import Cells
from xlnn.project.fit_cells import fit_blocks
from xlnn.project.input_cells import column_of_inputs, renamed_input
from xlnn.project.kept_cells import as_kept, from_kept, has_preparation
from xlnn.project.loader import Project
from xlnn.project.original_table import read_original
from xlnn.project.preparation_cells import LEARNT_NAMES, learnt_blocks, read_preparation
from xlnn.project.types import KeptCells
from xlnn.sheets.captions import Captions


def model_for_reading(project: Project) -> Model:
    """Return a model that reads tables as the workbook does, even if its weights are refused."""
    parsed, training = project.parsed, project.abandon_training()
    preparation = bound_preparation(read_preparation(project.context("fit").book), parsed)
    return Model(
        preparation, project.training.scaling, parsed.layers, tuple(training.state.weights)
    )


def kept_cells(cells: Cells, with_preparation: bool) -> KeptCells:
    """Return what the Fit sheet holds now, and perhaps the preparation, by name."""
    regions = filter(None, map(cells.intact, LEARNT_NAMES * with_preparation))
    blocks = fit_blocks(cells) | {region.name: region.read(cells.book) for region in regions}
    return as_kept(blocks)


def restore_cells(edit: Edit, project: Project, kept: KeptCells) -> None:
    """Write kept cells again, with `Inputs` as their preparation makes it."""
    for name, block in from_kept(kept).items():
        _refill(edit, project.cells, name, block)
    data, region = project.parsed.data, project.cells.intact(fit_record.NAME)
    inputs = _prepare_again(edit, project, kept)
    now = fit_record.read_fit_record(project.cells)
    back = fit_record.read_fit_record(Cells(EditedBook(project.book, edit)))
    if region and now and back and now.describes(data) and back.checksum != fit_record.OTHER_ROWS:
        edit.writes += region.writes(back.of(replace(data, inputs=inputs)).block())


def _prepare_again(edit: Edit, project: Project, kept: KeptCells) -> Floats:
    """Write `Inputs` as any kept preparation makes them, and return them."""
    parsed, model = project.parsed, model_for_reading(project)
    old = read_preparation(EditedBook(project.book, edit)) if has_preparation(kept) else None
    if old is None:
        return parsed.data.inputs
    if [len(f.inputs) for f in old.fields] != [len(f.inputs) for f in model.preprocessing.fields]:
        problem = "Inputs had other columns before that fit."
        raise BadInput(problem, "Put them back, or fit again.", parsed.place("Inputs"))
    original = read_original(project.book, model.preprocessing, parsed.language)
    inputs = raw_rows(model, parsed.data, original[0] if original else None).prepared_by(old)
    write_inputs(edit, project, old, inputs)
    return inputs


def write_preparation(edit: Edit, project: Project, preparation: Preparation) -> None:
    """Refill the Preparation sheet and its hidden copy."""
    for name, block in learnt_blocks(preparation).items():
        _refill(edit, project.cells, name, block)
    if (area := edit.names.get(CATEGORIES)) and (effects := area.columns - 3):
        head = Captions(project.parsed.language, "preparation")("effect")
        if not project.book.stored(heads := area.part(-1, 3, 1, effects)).filled.any():
            edit.writes.append((heads, Block.of([[head] * effects])))


def write_inputs(edit: Edit, project: Project, preparation: Preparation, inputs: Floats) -> None:
    """Write the columns of `Inputs` that have changed, and their names wherever we show them."""
    parsed = project.parsed
    for at, name in enumerate(preparation.input_names):
        if (inputs[:, at] != parsed.data.inputs[:, at]).any():
            edit.writes += column_of_inputs(parsed, at).writes(Block(inputs[:, [at]]))
        if name != parsed.data.input_names[at]:
            edit.writes += renamed_input(project.cells, parsed, at, name)


def _refill(edit: Edit, cells: Cells, name: str, block: Block) -> None:
    """Write a named block, which grows into empty cells or else moves under all the others."""
    if (region := cells.intact(name)) is None:
        return
    old, book = region.areas[0], EditedBook(cells.book, edit)
    area = old.part(0, 0, *map(max, old.shape, block.shape))
    if book.stored(area).filled.sum() > book.stored(old).filled.sum():
        edit.writes.append((old, Block.empty(*old.shape)))
        area = area.part(book.extent(old.sheet).bottom + 3 - old.top, 0, *area.shape)
    if area != old:
        edit.names[name] = area
    edit.writes.append((area, block.part(0, 0, *area.shape)))
