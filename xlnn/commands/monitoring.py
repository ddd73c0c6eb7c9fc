"""A scored table is compared here with the rows that the model learnt from, and with its test."""

from dataclasses import dataclass, field

import numpy as np

from xlnn.arrays import Floats
from xlnn.data.table import Table
from xlnn.errors import BadInput
from xlnn.fitting.task import TASKS
from xlnn.model import Model
from xlnn.project.baseline import MIN_ROWS, Baseline
from xlnn.sheets.report.evaluation import figure

PROMISED_COVERAGE = 0.9
# A mean has drifted if it is this many standard deviations off, and this many standard errors.
DRIFT_DEVIATIONS, DRIFT_STANDARD_ERRORS = 0.25, 4.0
SPREAD = 3.0  # times wider or narrower
UNKNOWN_SHARE, UNKNOWN_ROWS = 0.2, 5  # out of range, of a new category, or with a new gap
WORSE = 1.25  # times the promised error

MEASURES = {"rmse": "RMSE", "scaled_rmse": "scaled RMSE", "log_loss": "log-loss"}


@dataclass(frozen=True)
class Checked:
    """This says how the model did on a table's rows that have their targets."""

    rows: int
    measure: str  # as in `fit`
    error: float
    promised_error: float | None  # `fit`'s headline
    coverage: list[float] = field(default_factory=list)  # of each target's interval
    promised_coverage: float | None = None

    def summary(self) -> str:
        """Return the lines that `predict` prints."""
        rows = f"{self.rows:,} row{'s' * (self.rows != 1)}"
        said = f"On the {rows} with a target, the {MEASURES[self.measure]} is {figure(self.error)}"
        if self.promised_error is None:
            lines = [f"{said}."]
        else:
            lines = [f"{said}, where {figure(self.promised_error)} was promised."]
            if self.rows >= MIN_ROWS and self.error > WORSE * self.promised_error:
                lines[0] += " Consider fitting again with these rows: xlnn fit BOOK --data TABLE."
        if self.coverage:
            shares, promised = ", ".join(map("{:.0%}".format, self.coverage)), PROMISED_COVERAGE
            lines.append(f"The interval holds {shares} of them, where {promised:.0%} was promised.")
        return "\n".join(lines)


def measure_of(model: Model) -> str:
    """Return the name of the metric that a model's errors are in."""
    if model.preprocessing.targets[0].classes:
        return "log_loss"
    return "scaled_rmse" if model.layers[-1] > 1 else "rmse"


def error_of(model: Model, outputs: Floats, actual: Floats, units: Floats) -> float:
    """Return the error of these outputs. `units` make several amounts comparable."""
    task = TASKS["multiclass" if model.architecture[-1].is_softmax else model.preprocessing.task]
    if measure_of(model) == "scaled_rmse":
        outputs, actual = (each / np.where(units > 0, units, 1) for each in (outputs, actual))
    return task.error(float(task.row_losses(outputs, actual).mean()))


def actual_of(model: Model, table: Table) -> Floats:
    """Return the table's targets as `Targets` would hold them, with NaN where one is unusable."""
    return model.preprocessing.actual(table, model.layers[-1])


def check_predictions(
    model: Model, baseline: Baseline, table: Table, inputs: Floats, outputs: Floats
) -> tuple[Checked | None, list[str]]:
    """Measure the predictions, if the table has the targets, and also return notes."""
    names = [target.name for target in model.preprocessing.targets]
    if not all(name in table for name in names):
        return None, []
    try:
        actual = actual_of(model, table)
    except BadInput as refusal:  # which is no reason to withhold the predictions
        return None, [f"The error was not measured. {refusal}"]
    known, notes = ~np.isnan(actual).any(axis=1), []
    unread = ~known & np.logical_and.reduce([table.column(name).filled for name in names])
    if unread.any():
        place = table.column(names[0]).place(int(unread.argmax()))
        notes.append(f"Not measured, for want of a usable target: {unread.sum():,}, from {place}.")
    if not known.any():
        return None, notes
    inputs, outputs, actual, coverage = inputs[known], outputs[known], actual[known], []
    if model.interval is not None and measure_of(model) != "log_loss":
        reach = model.interval.for_rows(model.preprocessing, inputs, outputs)
        coverage = (abs(actual - outputs) <= reach).mean(axis=0).tolist()
    checked = Checked(
        rows=len(actual),
        measure=measure_of(model),
        error=error_of(model, outputs, actual, baseline.units),
        promised_error=None if np.isnan(baseline.error) else baseline.error,
        coverage=coverage,
        promised_coverage=PROMISED_COVERAGE if coverage else None,
    )
    return checked, notes


def drifted(model: Model, baseline: Baseline, table: Table, inputs: Floats) -> list[str]:
    """Name the columns that are no longer distributed as in training. Time is meant to move on."""
    if min(table.rows, baseline.rows) < MIN_ROWS:
        return []
    was, now = baseline.spreads, inputs.std(axis=0)
    standard_error = np.maximum(was, now) * (1 / table.rows + 1 / baseline.rows) ** 0.5
    gap = abs(inputs.mean(axis=0) - baseline.means) - 1e-12 * abs(baseline.means)
    has_moved = gap > np.maximum(DRIFT_DEVIATIONS * was, DRIFT_STANDARD_ERRORS * standard_error)
    time = model.interval and model.interval.growth and model.interval.growth.column
    found = set()
    for each, span in zip(model.preprocessing.fields, model.preprocessing.spans, strict=True):
        if each.kind == "date" or each.name == time:
            continue
        values, first = each.values(table), span.start
        unknown = np.isnan(values) & (not each.expects_empty)
        unknown |= (values < each.low) | (values > each.high)
        has_drifted = has_moved[span].any()
        if each.kind == "category":
            unknown |= values < 0
        elif len(np.unique(values)) > 10:
            has_drifted |= not was[first] / SPREAD < now[first] < was[first] * SPREAD
        if has_drifted or unknown.sum() >= max(UNKNOWN_SHARE * table.rows, UNKNOWN_ROWS):
            found.add(each.name)
    return [name for name in model.columns if name in found]
