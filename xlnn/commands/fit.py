"""`xlnn fit` makes a trained, tested workbook from a raw table, or fits a workbook again."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path

from xlnn.book.opening import BookSource, FilePath, open_book
from xlnn.book.protocol import Edit
from xlnn.book.saving import check_writable
from xlnn.commands.arguments import checked_language, target_columns
from xlnn.commands.decision_writer import DecisionWriter
from xlnn.commands.fitter import Fitter
from xlnn.commands.new import write_new
from xlnn.commands.progress import Watcher
from xlnn.commands.refit import Compared, refit
from xlnn.commands.splitting import SplitOptions
from xlnn.data.examples import Examples, examples_in
from xlnn.data.options import NO_OPTIONS, ReadOptions, Repeated
from xlnn.data.reader import TEXT_SUFFIXES, TableSource, read_table
from xlnn.data.table import some_of
from xlnn.errors import BadInput
from xlnn.fitting.pipeline import Fit
from xlnn.model import Model
from xlnn.nn.dataset import SPLITS
from xlnn.project.cells import Cells
from xlnn.project.names import SettingValue
from xlnn.project.types import RenderContext
from xlnn.sheets.model_start import with_model
from xlnn.sheets.preparation import sentences
from xlnn.sheets.report.evaluation import evaluation_of
from xlnn.sheets.report.fit_sheet import write_fit
from xlnn.sheets.report.validation import how_tested
from xlnn.sheets.starter import draw_starter
from xlnn.sheets.table_start import draw_table

# The network is finished, so further training only nudges it, unless its owner raises the rate.
FINE_TUNING: dict[str, SettingValue] = {
    "Optimizer": "adam",
    "WeightDecay": 0,
    "BatchSize": 8,
    "Epochs": 10,
    "Shuffle": True,
}
_KINDS = {
    "number": "numbers",
    "duration": "amounts of time, in days",
    "date": "dates",
    "category": "categories",
}
MAX_FINE_TUNING_RATE = 1e-5


@dataclass(frozen=True)
class Fitted:
    """This says what network was fitted, and how well it does on rows that were held out."""

    book: str
    layers: list[int]  # the inputs, then each layer's neurons
    weights: int
    rows: dict[str, int]  # by what `Split` marks them
    measure: str  # "rmse", "scaled_rmse" (for several targets) or "log_loss"
    # To expect on the next rows: of the "network", a "linear" model and the "mean". Where they
    # apply, also of copying ("naive"), and the network's for "seen_groups" and "new_groups".
    errors: dict[str, float]
    coverage: list[float]  # of each target's 90% interval, on the held-out rows
    validation: str  # how rows were held out: "random", "time", "group" or "given"
    tested: str  # the same in a sentence
    verdict: str
    seconds: float  # of training, in this process's CPU time
    notes: list[str]
    # The columns of a table that were learnt from, by what they were read as.
    columns: dict[str, list[str]] = field(default_factory=dict)
    # Of two classes: the one that is sought, and the probability from which a row is called so.
    positive: str | None = None
    threshold: float | None = None
    added: int = 0  # raw rows that a workbook took in
    compared: Compared | None = None  # with the model that a workbook had before

    @classmethod
    def of(cls, book: str, context: RenderContext, seconds: float, notes: list[str]) -> "Fitted":
        """Return the figures that the workbook's Report shows."""
        found, parsed = evaluation_of(context), context.parsed
        method = found.record.method if found.record else "given"
        return cls(
            book=book,
            layers=parsed.sizes,
            weights=parsed.weight_count,
            rows={split: len(parsed.data.rows(split)) for split in SPLITS},
            measure=found.measure,
            errors=found.errors,
            coverage=[] if found.coverage is None else found.coverage.tolist(),
            validation={"runs": "group"}.get(method, method),
            tested=how_tested(found),
            verdict=found.verdict,
            seconds=seconds,
            notes=notes,
            positive=context.model.positive,
            threshold=context.model.threshold,
        )

    def summary(self) -> str:
        """Return the lines that the command prints."""
        shape = "-".join(map(str, self.layers))
        lines = [
            f"Fitted {self.book}: layers {shape} and {self.weights:,} weights, "
            f"from {self.rows['train']:,} training rows.",
            self.verdict,
            self.tested,
        ]
        if self.positive is not None:
            lines.append(
                f'A row is called "{self.positive}" from a probability of {self.threshold:g}, '
                "which is the cell Threshold."
            )
        if self.coverage:
            shares = ", ".join(f"{share:.0%}" for share in self.coverage)
            lines.append(f"The 90% prediction interval holds {shares} of the held-out rows.")
        lines += [f"Read as {_KINDS[k]}: {some_of(names)}." for k, names in self.columns.items()]
        if self.added:
            lines.append(f"New rows taken in: {self.added:,}.")
        if self.compared:
            lines.append(self.compared.summary())
        return "\n".join([*lines, *self.notes])


def fit(
    table: TableSource,
    target: str | Sequence[str] | None = None,
    out: str | Path | None = None,
    *,
    data: TableSource | None = None,
    drop: Repeated = (),
    category: Repeated = (),
    number: Repeated = (),
    missing: Repeated = (),
    sheet: str | None = None,
    weight: str | None = None,
    positive: str | None = None,
    time: str | None = None,
    group: str | None = None,
    split: str | None = None,
    search: bool = False,
    budget: float = 60.0,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    lang: str = "en",
    force: bool = False,
    watcher: Watcher | None = None,
) -> Fitted:
    """Train a network to predict `target` from the table's other columns, and test it.

    Given a workbook and no target, fit its own layers to its own rows, in place or into `out`.
    It first takes in the rows of the table `data`, and any that were pasted under its own.
    `drop`, `category`, `number`, `missing` and `sheet` overrule how the table is read.
    `weight` names a column that says how much each row counts.
    `positive` is the one of two classes that `Threshold` is about, by default the rarer.
    `time`, `group` and `split` name a column to hold rows out by, and `split` may be "random".
    `search` tries more sizes and rates for up to `budget` seconds, here or on a cluster.
    `jobs` is how many cores to use, by default all. The model is the same on any number.
    """
    language = checked_language(lang)
    fitter = Fitter(search, budget, jobs, scheduler, watcher)
    fitter.check(seed or 0)
    split_options = SplitOptions(time, group, split)
    split_options.check()

    names = target_columns(target)
    options = ReadOptions.of(drop, category, number, missing, sheet)
    if not names:
        if options != NO_OPTIONS:
            problem = f"--{options.rows()[0][0]} was given with no target."
            raise BadInput(problem, "Add --target for a table. A workbook remembers its options.")
        if weight is not None:
            fix = "Add --target for a table. In a workbook, name the weights' cells RowWeights."
            raise BadInput("A column of weights was given with no target.", fix)
        return _fit_book(table, data, out, force, seed, fitter, split_options, positive)
    if data is not None:
        problem = "--data adds rows to a workbook, which has its target already."
        raise BadInput(problem, "Leave out --target, or else --data.")
    if out is None:
        raise BadInput("The new workbook has no name.", "Give one, as in -o model.xlsx.")
    check_writable(Path(out), force)
    # The table and all that fitting found are let go before the workbook is written.
    edit, model, seconds = _fit_table(
        examples_in(read_table(table, names, options=options), names, weight),
        seed or 0,
        language,
        fitter,
        split_options,
        positive,
    )
    notes = sentences(model.preprocessing.notes, language)
    made, context = write_new(edit, out, force, model.scaling, "fit", notes)
    fitted = Fitted.of(made.book, context, seconds, made.notes)
    return replace(fitted, columns=model.preprocessing.columns_by_kind)


def _fit_table(
    examples: Examples,
    seed: int,
    language: str,
    fitter: Fitter,
    split_options: SplitOptions,
    positive: str | None,
) -> tuple[Edit, Model, float]:
    """Fit a model, and draw the sheets that hold it and its rows. Also return the CPU seconds."""
    decision = DecisionWriter(examples.targets, positive)
    with ThreadPoolExecutor(1) as background:  # training often leaves a core free
        background.submit(import_module, "openpyxl")
        model, recipe, splitter, found, seconds = fitter.fit_table(
            examples, seed, split_options, language
        )
    chosen: dict[str, SettingValue] = {
        "LossFunction": found.train.task.loss_function,
        "LearningRate": _fine_tuning_rate(found),
        "Seed": int(seed),
    }
    edit, data, recipe = Edit(), recipe.data, replace(recipe, settings=FINE_TUNING | chosen)
    draw_starter(edit, with_model(recipe, model), language)
    draw_table(edit, examples, model.preprocessing, language)
    write_fit(
        edit, found, list(model.weights), data, split_options.record(splitter, data), language
    )
    decision.write(edit, found)
    return edit, model, seconds


def _fit_book(
    book: BookSource,
    data: TableSource | None,
    out: FilePath | None,
    force: bool,
    seed: int | None,
    fitter: Fitter,
    split_options: SplitOptions,
    positive: str | None,
) -> Fitted:
    """Replace the weights with newly fitted ones. The layers and the settings stay as they are."""
    no_target = BadInput("No target was given.", "Name the column to predict with --target.")
    is_path = isinstance(book, str | os.PathLike)
    if hasattr(book, "iloc") or (is_path and Path(str(book)).suffix.lower() in TEXT_SUFFIXES):
        raise no_target
    with open_book(book, out, force) as opened:
        if "Inputs" not in Cells(opened).names:
            raise no_target
        done = refit(opened, data, seed, fitter, split_options, positive)
        fitted = Fitted.of(str(out or opened.label), done.context, done.seconds, done.notes)
        opened.write(done.edit)
        return replace(fitted, added=done.added, compared=done.compared)


def _fine_tuning_rate(found: Fit) -> float:
    """Adam moves each weight by about the rate, however little error there is left."""
    error = max(found.train.task.error(found.ensemble.loss), 1e-12)
    return min(MAX_FINE_TUNING_RATE, float(f"1e{math.floor(math.log10(error)) - 4}"))
