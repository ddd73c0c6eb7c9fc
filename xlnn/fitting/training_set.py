"""Every stage of fitting works on the same scaled training rows and the same folds."""

from copy import copy

import numpy as np

from xlnn.arrays import Flags, Floats, Ints
from xlnn.data.preprocessing import Preparation
from xlnn.fitting.forecasting import Timeline, forward_folds
from xlnn.fitting.splitters import Splitter, spread_over
from xlnn.fitting.structure import Structure
from xlnn.nn.dataset import Dataset
from xlnn.nn.scaling import fit_scaling

FEW_VALUES = 4  # an input with no more than these is an indicator, or nearly
GROUP_FOLDS, PAST_FOLDS = 5, 4
# Scoring more held-out rows after each stage would take longer than training, and tell no more.
MOST_SCORED, FEWEST_OF_A_CLASS = 40_000, 2000

Rows = tuple[Floats, Floats, Floats | None]  # inputs, targets and any row weights


class TrainingSet:
    """A training set is a dataset's training rows, standardised and divided into folds."""

    timeline: Timeline | None = None  # if the folds go forward in time
    group: str | None = None  # the column whose inputs tell a row's group

    def __init__(
        self, data: Dataset, splitter: Splitter, preparation: Preparation | None = None
    ) -> None:
        self.task, self.seed, rows = splitter.task, splitter.seed, data.rows()
        inputs, targets = data.inputs[rows], data.known_targets[rows]
        self.scaling = fit_scaling("standard", inputs, targets, self.task.has_classes)
        counts = data.weights_of(rows)
        self.row_weights = None if counts is None else np.maximum(counts / counts.mean(), 1e-12)
        if self.task.has_log_link:  # amounts go in as multiples of their mean
            means = np.average(targets, 0, self.row_weights)
            self.scaling.targets.shift[:] = 0
            self.scaling.targets.scale[:] = 1 / np.where(means > 0, means, 1)
        values = 1 + (np.diff(np.sort(inputs, axis=0), axis=0) > 0).sum(axis=0)
        # Standardised, a rare category would be the largest input of all.
        self.scaling.inputs.scale[values == 2] = 2 / np.ptp(inputs[:, values == 2], axis=0)
        self.inputs = self.scaling.inputs.apply(inputs)
        self.targets = self.scaling.targets.apply(targets)
        self.continuous = values > FEW_VALUES
        self.floor = np.where(data.known_targets.min(axis=0) >= 0, 0, -np.inf)  # in own units
        # A long table gets this many times the usual updates.
        self.length = float(max(1, len(rows) / 4000) ** 0.6)
        self.batch_size = min(max(len(rows) // 8, 32), 128)
        self.structure, self._splitter, self._rows = splitter.structure, splitter, rows
        known = zip(preparation.fields, preparation.spans, strict=True) if preparation else ()
        self._fields = {field.name: (field, span) for field, span in known}
        if self.structure.groups and self.structure.units_are != "groups":
            self.group = self.structure.groups.name
        if self.structure.periods:
            self._go_forward()
        else:
            self._set_folds(splitter.folds(rows))

    def _set_folds(self, folds: list[Flags], learnt: list[Flags] | None = None) -> None:
        self.folds, self.learnt = folds, learnt or [~fold for fold in folds]
        # A row is listed once for each fold that holds it out.
        self.held_out, self.fold_of = np.nonzero(np.transpose(folds))
        if learnt is None and len(self.held_out) > (most := self._most_scored()):
            kept = np.sort(self.rng(MOST_SCORED).permutation(len(self.held_out))[:most])
            self.held_out, self.fold_of = self.held_out[kept], self.fold_of[kept]
        # For each fold, the entries of `held_out` that are none of its own rows, if there are any.
        apart = ~np.array(folds[: self.fold_of.max() + 1])[:, self.held_out]
        self.apart = apart | ~apart.any(axis=1, keepdims=True)
        _, self.held_out_targets, self.held_out_weights = self.take(self.held_out)

    def _most_scored(self) -> int:
        """Return how many held-out rows are enough: more if a class is rare, or few rows count."""
        shares = np.append(self.targets.mean(axis=0), 1 - self.targets.mean(axis=0))
        rarest = max(shares.min(), 1e-9) if self.task.has_classes else 1.0
        spread = 1.0 if self.row_weights is None else (self.row_weights**2).mean()
        return int(spread * max(MOST_SCORED, FEWEST_OF_A_CLASS / rarest))

    def _go_forward(self) -> None:
        """Add folds that hold nothing out to those that go forward. They make the final model."""
        found = self.structure
        assert found.periods is not None and found.series_numbers is not None
        periods = found.periods.take(self._rows)
        # A target encoding is cross-fitted, and so differs between the rows of one series.
        exact = [n for n, (field, _) in self._fields.items() if not field.inputs[0].effects]
        series = self.columns_of(*(name for name in found.series if name in exact))
        self.timeline = Timeline(
            periods,
            self.task,
            (self.inputs, self.targets),
            self.columns_of(periods.name)[0],
            series,
            found.series_numbers[self._rows],
        )
        learnt, folds = forward_folds(periods)
        final = [np.full(len(self.inputs), True)] * (2 if len(self.inputs) < 1500 else 1)
        self._set_folds([*folds, *(~each for each in final)], [*learnt, *final])

    def losses(self, nets: Floats) -> Floats:
        """Return each held-out row's part of the mean loss, given their nets."""
        losses = self.task.row_losses(self.task.outputs(nets), self.held_out_targets)
        counts = np.ones(len(losses)) if self.held_out_weights is None else self.held_out_weights
        return np.asarray(losses * counts / counts.sum())

    def columns_of(self, *names: str) -> list[int]:
        """Return the numbers of the inputs that these columns of the table make."""
        return [at for name in names for at in range(self.inputs.shape[1])[self._fields[name][1]]]

    def prepared(self, name: str, values: Floats) -> Floats:
        """Return the scaled inputs that these values of one of the table's columns make."""
        (field, span), scaling = self._fields[name], self.scaling.inputs
        return np.asarray((field.prepare(values) - scaling.shift[span]) * scaling.scale[span])

    def of_new_groups(self, inputs: Floats) -> Flags:
        """Flag the rows whose group's inputs are those of a new category."""
        assert self.group is not None
        new = self.prepared(self.group, np.array([-1.0]))[0, 0]
        return np.asarray(abs(inputs[:, self.columns_of(self.group)[0]] - new) < 1e-12)

    def without_group(self, inputs: Floats) -> Floats:
        """Return these rows without their group's inputs, and no later than the last time."""
        assert self.group is not None
        inputs = inputs.copy()
        if self.timeline:
            time = self.timeline.column
            inputs[:, time] = np.minimum(inputs[:, time], self.inputs[:, time].max())
        others = np.delete(inputs, self.columns_of(self.group), axis=1)
        return others if others.size or not len(others) else np.zeros((len(others), 1))

    def for_new_groups(self) -> "TrainingSet":
        """Return the same rows without their group's inputs, in folds of whole groups."""
        assert self.structure.groups is not None
        other, splitter = copy(self), self._splitter
        other.inputs, other.timeline, other.group = self.without_group(self.inputs), None, None
        other.continuous = np.delete(self.continuous, self.columns_of(self.structure.groups.name))
        other.continuous.resize(other.inputs.shape[1], refcheck=False)
        whole = Structure(units=self.structure.groups.numbers)
        splitter = Splitter(splitter.targets, self.task, self.seed, whole)
        other._set_folds(splitter.folds(self._rows, GROUP_FOLDS))
        return other

    def for_the_past(self) -> "TrainingSet":
        """Return the same rows in random folds, which test how well a gap among them is filled."""
        other = copy(self)
        other.timeline, other.group = None, None
        splitter = Splitter(self._splitter.targets, self.task, self.seed)
        other._set_folds(splitter.folds(self._rows, PAST_FOLDS))
        return other

    def learnt_rows(self, most: int) -> list[Ints]:
        """Return, for each fold, the rows that it learns from, or that many of them."""
        return [spread_over(np.flatnonzero(rows), most) for rows in self.learnt]

    def take(self, rows: Ints | Flags, scale: Floats | float = 1.0) -> Rows:
        """Return these rows, with their inputs multiplied by `scale`."""
        counts = None if self.row_weights is None else self.row_weights[rows]
        inputs = self.inputs[rows]
        inputs *= scale
        return inputs, self.targets[rows], counts

    def rng(self, *purpose: int) -> np.random.Generator:
        """Return random numbers that depend on neither the other draws nor the machine."""
        return np.random.default_rng([self.seed, *purpose])
