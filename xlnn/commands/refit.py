"""A workbook is fitted again here, with any new rows, and compared with what it was."""

from dataclasses import dataclass, replace

import numpy as np

from xlnn.arrays import Flags, Floats, Ints
from xlnn.book.block import Block
from xlnn.book.protocol import Book, Edit
from xlnn.commands.decision_writer import DecisionWriter
from xlnn.commands.fitter import Fitter
from xlnn.commands.monitoring import MEASURES, error_of, measure_of
from xlnn.commands.new_rows import add_new_rows, raw_rows
from xlnn.commands.refit_cells import kept_cells, model_for_reading, write_inputs, write_preparation
from xlnn.commands.splitting import SplitOptions, split_book
from xlnn.commands.training_run import checked_edit
from xlnn.data.reader import TableSource
from xlnn.errors import BadInput
from xlnn.fitting.networks import for_workbook
from xlnn.fitting.pipeline import Fit
from xlnn.fitting.splitters import MIN_ROWS, Splitter
from xlnn.fitting.task import Task, task_of
from xlnn.model import Model
from xlnn.nn.dataset import SPLITS, TEST, Dataset
from xlnn.project import fit_record
from xlnn.project.fit_record import read_fit_record
from xlnn.project.journal import free_title
from xlnn.project.kept_cells import ROWS_ADDED, as_kept
from xlnn.project.loader import Project, load_project
from xlnn.project.names import OWN_TABLE
from xlnn.project.state import learn_scaling, started
from xlnn.project.types import ParsedWorkbook, RenderContext
from xlnn.sheets import theme
from xlnn.sheets.captions import Captions
from xlnn.sheets.layout import Layout
from xlnn.sheets.page import Page
from xlnn.sheets.publish import compose
from xlnn.sheets.report.evaluation import figure
from xlnn.sheets.report.fit_sheet import KEY, write_fit
from xlnn.sheets.tables import Columns, LongTable


@dataclass(frozen=True)
class Compared:
    """This gives the errors of the old model and the new on rows that neither learnt from."""

    rows: int
    measure: str
    old: float
    new: float

    def summary(self) -> str:
        """Return the line that `fit` prints."""
        rows = f"{self.rows:,} row{'s' * (self.rows != 1)}"
        said = (
            f"On {rows} that neither learnt from, the new model's {MEASURES[self.measure]} is "
            f"{figure(self.new)} and the old one's {figure(self.old)}."
        )
        return said + " `xlnn undo` goes back to the old one." * (self.new > self.old)


@dataclass(frozen=True)
class Refit:
    """This holds a finished fit of a workbook, which `edit` has yet to write."""

    edit: Edit
    context: RenderContext
    seconds: float
    added: int
    compared: Compared | None
    notes: list[str]


def refit(
    book: Book,
    source: TableSource | None,
    seed: int | None,
    fitter: Fitter,
    options: SplitOptions,
    positive: str | None,
) -> Refit:
    """Take in new rows, and replace the weights. The layers and the settings stay as they are."""
    before = load_project(book)
    task, earlier = _task_of_book(before.parsed), before.abandon_training()
    edit = checked_edit(book, before, "fit", freeze=False)
    edit.names |= before.parsed.grown
    edit.writes += before.parsed.erasures
    old, record = model_for_reading(before), read_fit_record(before.cells)
    is_as_split = bool(record and record.describes(before.parsed.data))
    decision = DecisionWriter(old.preprocessing.targets, positive, before.cells)
    taken = add_new_rows(edit, before, old, source)

    project = before.after(edit)
    parsed, data = project.parsed, project.parsed.data
    task = _task_of_book(parsed) if taken.added else task
    seed = parsed.settings.seed if seed is None else seed
    is_new, split = np.arange(len(data.inputs)) >= len(before.parsed.data.inputs), data.split.copy()
    if is_ours := bool(is_as_split and record and record.method != "given"):
        is_new |= _unmarked(project) & (not earlier.state.updates)
        if is_new.sum() >= MIN_ROWS:
            split[is_new] = Splitter(data.known_targets[is_new], task, seed).split()
    is_unseen = is_new | ((data.split == TEST) & is_as_split)

    # The split depends on the categories, and their effects on the split.
    raw = raw_rows(old, data, taken.table)
    draft = raw.relearnt(np.arange(len(split)))
    drafted = replace(data, inputs=raw.prepared_by(draft), split=split)
    splitter, split, options = split_book(
        drafted if record else data,
        draft if record else old.preprocessing,
        Splitter(data.known_targets, task, seed),
        options,
        record and record.of(drafted) if is_ours else record and record._replace(method="given"),
        parsed.place("Split"),
    )
    if "Split" not in parsed.places or (split != data.split).any() or (is_ours and is_new.any()):
        _write_split(edit, project, split)
    preparation = raw.relearnt(replace(data, split=split).rows())
    learnt = replace(
        data, inputs=raw.prepared_by(preparation), split=split, input_names=preparation.input_names
    )
    has_changed = preparation.fields != old.preprocessing.fields
    kept = kept_cells(project.cells, has_changed)
    if taken.added:
        kept |= as_kept({ROWS_ADDED: Block.of_numbers(taken.added)})
    if record and not (is_as_split and (split == data.split)[~is_new].all()):
        outdated = record._replace(checksum=fit_record.OTHER_ROWS)
        kept |= as_kept({fit_record.NAME: outdated.block()})
    if has_changed:
        write_preparation(edit, project, preparation)
        write_inputs(edit, project, preparation, learnt.inputs)
    found, seconds = fitter.train(learnt, splitter, preparation, parsed.layers)

    scaling = learn_scaling(replace(parsed, data=learnt))
    net, scaling = for_workbook(found.chosen, found.train, scaling, parsed.layers[-1].activations)
    record = options.record(splitter, learnt)
    notes = write_fit(edit, found, net.weights, learnt, record, parsed.language, before.cells)
    decision.write(edit, found)
    after = before.after(edit)
    after.remember(replace(earlier, cells=kept))
    context = after.context("fit", started(after.parsed, net.weights, scaling))
    notes = [*taken.notes, *notes, *compose(after, context, edit)]
    compared = None
    if before.training.has_learnt:
        outputs = old.outputs(data.inputs), context.predictions
        compared = _compared(old, outputs, learnt, is_unseen, found)
    return Refit(edit, context, seconds, taken.added, compared, notes)


def _unmarked(project: Project) -> Flags:
    """Flag the rows that were typed under a table that `fit` had split."""
    region, rows = project.parsed.places.get("Split"), len(project.parsed.data.inputs)
    if region is None or region.shape != (rows, 1):
        return np.full(rows, False)
    return ~region.read(project.book).filled[:, 0]


def _compared(
    model: Model, outputs: tuple[Floats, Floats], data: Dataset, is_unseen: Flags, found: Fit
) -> Compared | None:
    """Use test rows. A forecast has none, so its latest prediction from earlier rows stands in."""
    old, new = outputs
    rows = np.flatnonzero(is_unseen & (data.split == TEST))
    if found.train.timeline and (folds := found.backtests.get("folds")):
        trained = data.rows()
        trained = trained if data.row_weights is None else trained[data.row_weights[trained] > 0]
        order = np.argsort(folds.ahead, kind="stable")
        tested, firsts = np.unique(trained[folds.rows.astype(int)][order], return_index=True)
        new = new.copy()
        new[tested] = (folds.predicted["network"] / folds.scales[:, None])[order[firsts]]
        rows = tested[is_unseen[tested]]
    if not len(rows):
        return None
    actual, units = data.known_targets[rows], data.known_targets[data.rows()].std(axis=0)
    errors = (error_of(model, each[rows], actual, units) for each in (old, new))
    return Compared(len(rows), measure_of(model), *errors)


def _task_of_book(parsed: ParsedWorkbook) -> Task:
    def refusal(problem: str, fix: str, name: str) -> BadInput:
        return BadInput(problem, fix, str(parsed.places.get(name, parsed.places["Weights_1"])))

    if parsed.scaling_method == "log":
        raise refusal("Fit cannot work under Scaling log.", "Set it to standard.", "Scaling")
    for k, layer in enumerate(parsed.layers, 1):
        if not layer.has_bias:
            fix = "Make the range one column wider."
            raise refusal(f"Weights_{k} has no biases, and Fit needs them.", fix, f"Weights_{k}")
    name, last = f"Activation_{len(parsed.layers)}", parsed.layers[-1]
    if task := task_of(last, parsed.data.known_targets):
        return task
    problem = f"{name} is {last.activations[0]}, which Fit cannot use for these targets."
    fix = (
        "Make it identity for amounts, relu or exp for those that are never negative, "
        "or sigmoid or softmax for targets that are 0 or 1."
    )
    raise refusal(problem, fix, name)


def _write_split(edit: Edit, project: Project, split: Ints) -> None:
    """Refill `Split`, or put it beside a table that we laid out, or else on a new sheet."""
    labels = [[SPLITS[part]] for part in split.tolist()]
    book, parsed = project.book, project.parsed
    if (old := parsed.places.get("Split")) and old.shape == (len(labels), 1):
        edit.writes += old.writes(Block.of(labels))
        return
    targets = parsed.places["Targets"].areas[-1]
    if project.cells.intact(OWN_TABLE) and targets.rows == len(labels) and targets.top > 1:
        column = targets.part(-1, targets.columns, targets.rows + 1)
        if not book.read(column).filled.any() and not book.formulas(column):
            edit.names["Split"] = area = column.part(1, 0, len(labels))
            edit.writes += [(column.part(0, 0), Block.of([["Split"]])), (area, Block.of(labels))]
            return
    words = Captions(parsed.language, KEY)
    page = Page(edit, free_title(words("split_tab"), set(book.sheets())), words)
    sheet, group = Layout(page, 14, 60), Columns("Split", ["Split"], theme.TYPED, width=14)
    page.header("Split", words("split_note"))
    sheet.add(LongTable([group._replace(values=Block.of(labels))], len(labels), by_column=True))
    sheet.finish(frozen_rows=sheet.row - 1)
