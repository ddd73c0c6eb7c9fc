"""The Report's figures compare the network with a linear model and the mean."""

from functools import cached_property, lru_cache

import numpy as np

from xlnn.arrays import Flags, Floats, Ints
from xlnn.data import NOTES
from xlnn.data.decision import Decision
from xlnn.data.interval import Interval
from xlnn.data.preprocessing import Preparation, Target
from xlnn.fitting.backtest import PREDICTORS, Backtest
from xlnn.fitting.metrics import clearly_lower, scores
from xlnn.fitting.splitters import spread_over
from xlnn.fitting.task import Task, mean_of, task_of
from xlnn.project.cells import Cells
from xlnn.project.fit_record import read_fit_record
from xlnn.project.recovery import FIT_CHECKSUM, starts_from_the_fit, weights_checksum
from xlnn.project.types import RenderContext
from xlnn.sheets.captions import Captions
from xlnn.sheets.report import KEY, LINEAR, backtest_cells

MAX_ROWS = 10_000  # of each split, so that a refresh takes no longer on a huge table
MODELS, COPIES = PREDICTORS[:3], PREDICTORS[3:]


class Evaluation:
    """This works out each of the Report's figures when it is first asked for.

    A split is one that `Split` marks, or the name of a backtest. By default it is the headline's.
    """

    def __init__(self, context: RenderContext) -> None:
        self.context, self.cells = context, Cells(context.book)
        self.words = Captions(context.parsed.language, KEY)
        self.targets, self._linear = context.parsed.data.known_targets, self.stored(LINEAR)
        self.record = read_fit_record(self.cells)

    @cached_property
    def task(self) -> Task:
        """Return the kind of problem: regression or classification."""
        task = task_of(self.context.parsed.layers[-1], self.targets)
        assert task is not None
        return task

    @property
    def preparation(self) -> Preparation:
        """Return how the table's columns became inputs."""
        return self.context.model.preprocessing

    @property
    def target_spans(self) -> list[tuple[Target, slice]]:
        """Return each target with its outputs."""
        return list(zip(self.preparation.targets, self.preparation.output_spans, strict=True))

    @property
    def table_notes(self) -> list[str]:
        """Return the Preparation sheet's notes on the table."""
        region = self.cells.intact(NOTES)
        return list(map(str, region.read(self.context.book).others.values())) if region else []

    @cached_property
    def obstacle(self) -> str | None:
        """Return the key of the caption that says why there can be no report, if there cannot."""
        parsed, training = self.context.parsed, self.context.training
        is_fitted = training.fitted and starts_from_the_fit(self.cells, training)
        same_shape = self._linear.shape == (parsed.layers[0].inputs + 1, parsed.layers[-1].neurons)
        if not (is_fitted and same_shape and task_of(parsed.layers[-1], self.targets)):
            return "not_fitted"
        if self.count(self.headline):
            return None
        return "test_erased" if self.has_lost_backtests and not self.is_resplit else "no_test_rows"

    @property
    def has_lost_backtests(self) -> bool:
        """Tell whether the test was by cross-validation, whose rows have been erased since."""
        region = self.cells.intact(backtest_cells.NAME)
        return bool(region and region.shape[0] > 1 and not self._stored_backtests)

    @cached_property
    def _stored_backtests(self) -> dict[str, Backtest]:
        return backtest_cells.read_backtests(self.cells, self.targets.shape[1])

    @property
    def decision(self) -> Decision | None:
        """Return the positive class and the threshold, if the book has them."""
        return self.context.model.decision

    @cached_property
    def is_resplit(self) -> bool:
        """Tell whether `Split` holds out other rows than it did at the fit."""
        return bool(self.record and not self.record.describes(self.context.parsed.data))

    @cached_property
    def has_changed(self) -> bool:
        """Tell whether the weights are no longer the fitted ones."""
        now = weights_checksum(self.context.weights)
        return not np.isclose(self.stored(FIT_CHECKSUM), now, 1e-12, 0).any()

    @property
    def is_stale(self) -> bool:
        """Tell whether the headline is of the fitted weights, which have changed since."""
        return self.has_changed and self.headline != "test"

    @cached_property
    def backtests(self) -> dict[str, Backtest]:
        """Return the stored backtests, unless the test rows now say more."""
        if self.record is None or self.is_resplit:
            return {}
        if self.has_changed and self.record.method in ("random", "given"):
            return {}
        return self._stored_backtests

    @cached_property
    def headline(self) -> str:
        """Return the split whose error is the one to expect on the next rows."""
        if self.record and self.record.method == "group" and "new_groups" in self.backtests:
            return "new_groups"
        return "folds" if "folds" in self.backtests else "test"

    @property
    def predictors(self) -> tuple[str, ...]:
        """Return the network, and the simpler ways to predict that it is compared with."""
        backtest = self.backtests.get(self.headline)
        return tuple(backtest.predicted) if backtest else MODELS

    @property
    def naive(self) -> str:
        """Return the better way to copy, or nothing if the test did not go forward in time."""
        copies = (name for name in COPIES if name in self.predictors)
        return min(copies, key=lambda name: self.error(self.headline, name), default="")

    def count(self, split: str) -> int:
        """Count the rows that a split's figures come from."""
        return len(self.actual(split))

    def stored(self, name: str) -> Floats:
        """Return the filled rows of one of the Fit sheet's blocks."""
        region = self.cells.intact(name)
        numbers = region.read(self.context.book).numbers if region else np.empty((0, 0))
        return np.asarray(numbers[~np.isnan(numbers).any(axis=1)])

    def rows(self, split: str) -> Ints:
        """Return the rows of a split, or a sample if there are very many."""
        return spread_over(self.context.parsed.data.rows(split), MAX_ROWS)

    def outputs(self, predictor: str = "network", split: str = "") -> Floats:
        """Return what one of `predictors` gives for the rows of a split."""
        if backtest := self.backtests.get(split := split or self.headline):
            return backtest.predicted[predictor]
        data, rows = self.context.parsed.data, self.rows(split)
        if predictor == "network":
            return self.context.predictions[rows]
        if predictor == "linear":
            return self.task.outputs(data.inputs[rows] @ self._linear[:-1] + self._linear[-1])
        mean = np.average(self.targets[data.rows()], 0, data.weights_of(data.rows()))
        return np.tile(mean, (len(rows), 1))

    def row_weights(self, split: str = "") -> Floats | None:
        """Return how much each row of a split counts, or None if they count alike."""
        if backtest := self.backtests.get(split := split or self.headline):
            return backtest.row_weights
        weights = self.context.parsed.data.weights_of(self.rows(split))
        return weights if weights is not None and weights.any() else None

    def actual(self, split: str = "") -> Floats:
        """Return the targets of the rows of a split."""
        backtest = self.backtests.get(split := split or self.headline)
        return backtest.actual if backtest else self.targets[self.rows(split)]

    def scores(self, span: slice, predictor: str, split: str) -> dict[str, float]:
        """Return the metrics of one target, whose outputs are `span`."""
        outputs, weights = self.outputs(predictor, split), self.row_weights(split)
        actual = self.actual(split)
        found = scores(self.task, outputs[:, span], actual[:, span], weights)
        if not self.decision:
            return found
        # An accuracy would depend on the threshold, and flatter a model of a rare class.
        brier = mean_of((outputs - actual)[:, -1] ** 2, weights)
        return {"log_loss": found["log_loss"], "brier": brier, "auc": found["auc"]}

    @cached_property
    def units(self) -> Floats:
        """Return the divisors that make the errors of several targets comparable."""
        spread = self.actual("train").std(axis=0)
        as_they_are = self.task.has_classes or len(spread) == 1
        return np.where(as_they_are | (spread == 0), 1.0, spread)

    def losses(self, split: str, predictor: str) -> Floats:
        """Return the loss of each row of a split."""
        outputs = self.outputs(predictor, split)
        return self.task.row_losses(outputs / self.units, self.actual(split) / self.units)

    def error(self, split: str, predictor: str, rows: Flags | slice = slice(None)) -> float:
        """Return a predictor's error on a split, or on some of its rows."""
        weights = self.row_weights(split)
        losses = self.losses(split, predictor)[rows]
        return self.task.error(mean_of(losses, None if weights is None else weights[rows]))

    @cached_property
    def errors(self) -> dict[str, float]:
        """Return the headline error of each model, and the network's for seen and new groups."""
        errors = {name: self.error(self.headline, name) for name in MODELS}
        if self.naive:
            errors["naive"] = self.error(self.headline, self.naive)
        seen = "folds" if "folds" in self.backtests else "test"
        if self.record and self.record.method != "given" and "new_groups" in self.backtests:
            errors["new_groups"] = self.error("new_groups", "network")
            if self.record.group in self.context.model.columns and self.count(seen):
                errors["seen_groups"] = self.error(seen, "network")
        return errors

    @property
    def measure(self) -> str:
        """Return the name of the metric that `errors` are in."""
        several = self.targets.shape[1] > 1
        return "log_loss" if self.task.has_classes else "scaled_rmse" if several else "rmse"

    @cached_property
    def interval(self) -> Interval | None:
        """Return the prediction interval, if the book has one."""
        return None if self.task.has_classes else self.context.model.interval

    @cached_property
    def half_widths(self) -> Floats | None:
        """Return how far the interval reaches for each of the headline's rows."""
        if backtest := self.backtests.get(self.headline):
            return backtest.half_widths
        inputs = self.context.parsed.data.inputs[self.rows("test")]
        interval = self.interval
        return interval.for_rows(self.preparation, inputs, self.outputs()) if interval else None

    @property
    def coverage(self) -> Floats | None:
        """Return, for each target, the share of the headline's rows within their interval."""
        if self.half_widths is None:
            return None
        return np.asarray((abs(self.actual() - self.outputs()) <= self.half_widths).mean(axis=0))

    @property
    def loses_to_copying(self) -> bool:
        """Tell whether copying an earlier period does as well as the network."""
        return self.errors["network"] >= self.errors.get("naive", np.inf)

    @property
    def is_useless(self) -> bool:
        """Tell whether the network does hardly better than the mean."""
        return self.errors["network"] >= 0.99 * self.errors["mean"]

    @property
    def verdict(self) -> str:
        """Return a sentence that says whether the network beats the simpler models."""
        if self.obstacle:
            return self.words(self.obstacle)
        errors = self.errors
        losses = {name: self.losses(self.headline, name) for name in ("network", "linear")}
        if self.loses_to_copying:
            caption = "verdict_copying"
        elif self.is_useless:
            caption = "verdict_useless"
        elif len(self.context.parsed.layers) == 1:
            caption = "verdict_linear"
        elif errors["network"] >= errors["linear"]:
            caption = "verdict_no_better"
        else:
            is_clear = clearly_lower(losses["network"], losses["linear"], self.row_weights())
            caption = "verdict_better" if is_clear else "verdict_unclear"
        fields = {name: figure(error) for name, error in errors.items()}
        fields["measure"] = self.words(f"{self.measure}_in_prose")
        fields["copy"] = self.naive and self.words(self.naive)
        said = self.words(caption, rows=self.count(self.headline), **fields)
        if self.naive and caption != "verdict_copying":
            said += " " + self.words("beats_copying", **fields)
        return self.words("changed_since", verdict=said) if self.is_stale else said


@lru_cache(maxsize=1)
def evaluation_of(context: RenderContext) -> Evaluation:
    """Return the evaluation that the sheets of one command share."""
    return Evaluation(context)


def figure(error: float) -> str:
    """Write an error as a sentence shows it."""
    return f"{error:.0f}" if 1000 <= error < 1e12 else f"{error:.4g}"
