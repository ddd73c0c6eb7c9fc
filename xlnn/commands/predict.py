"""`xlnn predict` fills `Predictions`, or scores another table."""

import os
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path

from xlnn.arrays import Floats
from xlnn.book.opening import BookSource, FilePath, open_book
from xlnn.book.saving import check_writable
from xlnn.commands.monitoring import Checked, check_predictions, drifted
from xlnn.data.durations import duration_text
from xlnn.data.preprocessing import Preparation
from xlnn.data.reader import TableSource
from xlnn.data.table import NewColumns, Table, some_of
from xlnn.errors import BadInput
from xlnn.project.loader import load_project
from xlnn.sheets.row_summary import model_and_baseline

SHOWN = 10  # rows in the summary of a table that was scored but not saved


@dataclass(frozen=True)
class Predicted:
    """This holds the predictions, and says which rows deserve less trust."""

    book: str
    rows: int
    # Rows × outputs: amounts in their own units, or probabilities.
    predictions: Floats = field(repr=False, compare=False)
    # Those added to a table, by header: `frame.assign(**columns)`.
    columns: NewColumns = field(repr=False, compare=False)
    table: str | None = None
    out: str | None = None
    flagged: int = 0
    first_flag: str | None = None
    notes: tuple[str, ...] = ()
    checked: Checked | None = None  # if the table has the target
    drifted: tuple[str, ...] = ()  # the columns that are no longer as they were in training

    def summary(self) -> str:
        """Return the lines that the command prints."""
        rows = f"{self.rows:,} row{'s' * (self.rows != 1)}"
        if self.table is None:
            return "\n".join([f"{self.book}: filled Predictions for {rows}.", *self.notes])
        lines = [f"Scored {rows} of {self.table}" + (f" into {self.out}." if self.out else ".")]
        if not self.out:
            lines += [*self._first_rows(), "Add -o OUT to save them all beside the table."]
        if self.flagged:
            lines.append(f"Flagged as unlike the training rows: {self.flagged:,}.")
            lines[-1] += f" The first: {self.first_flag}."
        if self.checked:
            lines.append(self.checked.summary())
        if self.drifted:
            lines.append(f"Drifted from the training rows: {some_of(self.drifted)}.")
        return "\n".join([*lines, *self.notes])

    def _first_rows(self) -> list[str]:
        columns = []
        for header, cells in self.columns.items():
            texts = [header, *(c if isinstance(c, str) else f"{c:.6g}" for c in cells[:SHOWN])]
            columns.append([text.ljust(max(map(len, texts))) for text in texts])
        return ["  " + "  ".join(row).rstrip() for row in zip(*columns, strict=True)]


def predict(
    book: BookSource,
    data: TableSource | None = None,
    *,
    out: FilePath | None = None,
    force: bool = False,
    explain: bool = False,
) -> Predicted:
    """Fill `Predictions` for every row of `Inputs`, in place or in the copy `out`.

    With `data`, a table's path or a pandas frame, the book is left alone: the table's columns are
    matched by header, and `out` is the table with its predictions. `explain` adds the reasons.
    """
    if data is not None:
        return _score(book, data, Path(out) if out else None, force, explain)
    if explain:
        raise BadInput(
            "--explain writes its reasons beside a table, and none was given.",
            "Add --data TABLE, or type one case on the Predict sheet.",
        )
    from xlnn.sheets.publish import publish

    with open_book(book, out, force) as opened:
        project = load_project(opened, learning=False)
        context = project.context("predict")
        notes = tuple(publish(project, context))
    outputs, saved = context.predictions, os.fspath(out) if out else None
    return Predicted(opened.label, len(outputs), outputs, {}, out=saved, notes=notes)


def _score(
    book: BookSource, data: TableSource, out: Path | None, force: bool, explain: bool
) -> Predicted:
    from xlnn.data.writer import write_table
    from xlnn.sheets.preparation import sentences

    with open_book(book, reading=True) as opened:
        if out and isinstance(book, str | os.PathLike) and out.exists() and out.samefile(book):
            problem = "The scored table would replace the workbook that holds the network."
            raise BadInput(problem, "Give -o another name.", str(out))
        if out:
            check_writable(out, force)
        model, baseline = model_and_baseline(opened)
    table = model.read(data)
    inputs = model.inputs(table)
    outputs, flags = model.outputs(inputs), model.preprocessing.flags(table)
    answers = _in_own_form(model.answers(inputs, outputs), model.preprocessing) | {"flag": flags}
    answers |= model.reasons(inputs) if explain else {}
    columns = {_free_header(header, table): cells for header, cells in answers.items()}
    if out:
        write_table(table, columns, out, force)
    flags, notes = list(filter(None, flags)), sentences(table.notes, "en")
    if renamed := [header for header in columns if header not in answers]:
        notes.append(f"Since the table has such headers already, see {', '.join(renamed)}.")
    checked, unchecked = check_predictions(model, baseline, table, inputs, outputs)
    return Predicted(
        book=opened.label,
        rows=table.rows,
        predictions=outputs,
        columns=columns,
        table=table.label,
        out=str(out) if out else None,
        flagged=len(flags),
        first_flag=flags[0] if flags else None,
        notes=(*notes, *unchecked),
        checked=checked,
        drifted=tuple(drifted(model, baseline, table, inputs)),
    )


def _in_own_form(answers: NewColumns, preparation: Preparation) -> NewColumns:
    """Write amounts of time as the table that was learnt from wrote them."""
    forms, written = dict(preparation.options.durations), dict(answers)
    for target in preparation.targets:
        suffix = f"_{target.name}" if len(preparation.targets) > 1 else ""
        for header in answers.keys() & {each + suffix for each in ("prediction", "low", "high")}:
            if form := forms.get(target.name):
                written[header] = [duration_text(float(days), form) for days in answers[header]]
    return written


def _free_header(header: str, table: Table) -> str:
    """Number a header that is taken, as in a table that was scored before."""
    choices = chain([header], (f"{header}_{n}" for n in count(2)))
    return next(choice for choice in choices if choice not in table)
