"""`xlnn.Regressor` and `xlnn.Classifier` offer `fit`'s method to scikit-learn, with no file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from xlnn.arrays import Floats
from xlnn.commands.fitter import Fitter, TableFit
from xlnn.commands.splitting import SplitOptions
from xlnn.data.column import Column, Places, label_of
from xlnn.data.examples import MAX_CLASSES, Examples
from xlnn.data.frames import read_frame, target_names
from xlnn.data.preprocessing import Target
from xlnn.data.table import Table
from xlnn.errors import BadInput
from xlnn.fitting.splitters import MIN_ROWS
from xlnn.fitting.threshold import starting_decision
from xlnn.model import Model

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import check_array, check_consistent_length, check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise ImportError(
        "xlnn.Regressor and xlnn.Classifier need scikit-learn 1.6 or later. "
        "Install it with: pip install scikit-learn"
    ) from error


class BadValue(BadInput, ValueError):
    """This refusal is also the kind of error that scikit-learn expects of bad input."""


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """The parameters are the options of `xlnn.fit`, with scikit-learn's names for seed and jobs."""

    def __init__(
        self,
        *,
        time: str | None = None,
        group: str | None = None,
        split: str | None = None,
        search: bool = False,
        budget: float = 60.0,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.time, self.group, self.split = time, group, split
        self.search, self.budget, self.n_jobs = search, budget, n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find `model_` from a frame or an array of numbers, as `xlnn.fit` would."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        fitter = Fitter(self.search, self.budget, self.n_jobs)
        split_options = SplitOptions(self.time, self.group, self.split)
        with _as_value_errors():
            fitter.check(seed)
            split_options.check()
            table = self._table(X, fitting=True)
            examples = _examples(table, *self._targets(y), sample_weight)
            self.model_ = self._model(fitter.fit_table(examples, seed, split_options))
        return self

    def _model(self, fitted: TableFit) -> Model:
        return fitted.model

    def _targets(self, y: Any) -> tuple[tuple[Target, ...], Floats]:
        raise NotImplementedError

    def _table(self, X: Any, fitting: bool) -> Table:
        """Read rows whose columns go by their order, as is usual in scikit-learn."""
        if hasattr(X, "iloc") and X.ndim == 2:
            validate_data(self, X, reset=fitting, skip_check_array=True)
            table = read_frame(X)
        else:
            checks = {
                "ensure_all_finite": "allow-nan",
                "ensure_min_samples": fitting * MIN_ROWS or 1,
            }
            numbers = validate_data(self, X, reset=fitting, dtype=np.float64, **checks)
            table = Table("X", tuple(_column(f"x{i}", each) for i, each in enumerate(numbers.T)))
        if fitting:
            self._headers = [column.name for column in table.columns]
        pairs = zip(table.columns, self._headers, strict=True)
        return replace(table, columns=tuple(replace(column, name=name) for column, name in pairs))

    def _outputs(self, X: Any) -> Floats:
        check_is_fitted(self, "model_")
        with _as_value_errors():
            return self.model_.outputs(self.model_.inputs(self._table(X, fitting=False)))


class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """This estimator predicts one amount or several. Once fitted, `model_` is its `Model`."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def predict(self, X: Any) -> Floats:
        """Return each row's amounts, in the shape that `y` had."""
        outputs = self._outputs(X)
        return outputs[:, 0] if self._is_flat else outputs

    def _targets(self, y: Any) -> tuple[tuple[Target, ...], Floats]:
        values = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        self._is_flat = values.ndim == 1
        values = values.reshape(len(values), -1)
        return tuple(map(Target, target_names(y, values.shape[1]))), values


class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """This estimator predicts one of `classes_`. Once fitted, `model_` is its `Model`.

    Of two classes, the rarer is predicted from a probability of `threshold`. "fit" chooses that as
    `xlnn.fit` does; scikit-learn's checks require the default to give the likelier class.
    """

    def __init__(
        self,
        *,
        threshold: float | str = 0.5,
        time: str | None = None,
        group: str | None = None,
        split: str | None = None,
        search: bool = False,
        budget: float = 60.0,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            time=time,
            group=group,
            split=split,
            search=search,
            budget=budget,
            n_jobs=n_jobs,
            random_state=random_state,
        )
        self.threshold = threshold

    def predict(self, X: Any) -> Any:
        """Return each row's class: of two, by the model's threshold, or else the likeliest."""
        outputs, decision = self._outputs(X), self.model_.decision
        return self.classes_[decision.classes(outputs) if decision else outputs.argmax(axis=1)]

    def _model(self, fitted: TableFit) -> Model:
        """Give the model its threshold, so that a workbook made of it calls the same classes."""
        if len(self.classes_) > 2:
            return fitted.model
        decision = starting_decision(fitted.found)
        if not isinstance(self.threshold, str):
            decision = decision._replace(threshold=float(self.threshold))
        return replace(fitted.model, decision=decision)

    def predict_proba(self, X: Any) -> Floats:
        """Return the probabilities, rows × `classes_`."""
        outputs = self._outputs(X)
        return np.hstack([1 - outputs, outputs]) if outputs.shape[1] == 1 else outputs

    def _targets(self, y: Any) -> tuple[tuple[Target, ...], Floats]:
        if self.threshold != "fit" and not (
            isinstance(self.threshold, Real) and 0 <= float(self.threshold) < 1
        ):
            raise ValueError(f'threshold is {self.threshold!r}. Give "fit", or from 0 to below 1.')
        given = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(given)
        self.classes_, codes = np.unique(given, return_inverse=True)
        if not 2 <= (count := len(self.classes_)) <= MAX_CLASSES:
            problem = f"y has {count:,} class{'es' * (count > 1)}."
            raise BadInput(problem, f"Give rows of 2 to {MAX_CLASSES} classes.")
        one_hot = (codes[:, None] == np.arange(count == 2, count)).astype(float)
        labels = tuple(map(label_of, self.classes_.tolist()))
        return (Target(target_names(y, 1)[0], labels),), one_hot


@contextmanager
def _as_value_errors() -> Iterator[None]:
    try:
        yield
    except BadInput as refusal:
        raise BadValue(*refusal.args) from None


def _column(name: str, numbers: Floats) -> Column:
    places = Places(name, np.arange(len(numbers)), ", row {row} (counting from 0)")
    return Column(name, 1, places, numbers, np.full(len(numbers), -1))


def _examples(table: Table, targets: tuple[Target, ...], values: Floats, weights: Any) -> Examples:
    """Put the targets beside the table, under headers that it does not have yet."""
    check_consistent_length(table.columns[0].numbers, values)
    targets = tuple(replace(target, name=_free(target.name, table)) for target in targets)
    added = (_column(target.name, own) for target, own in zip(targets, values.T, strict=False))
    table, weight = replace(table, columns=(*table.columns, *added)), None
    if weights is not None:
        counts = check_array(weights, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
        if counts.shape != (table.rows,) or counts.min() < 0 or not counts.any():
            problem = f"sample_weight is not {table.rows:,} numbers from 0, or all are zero."
            raise BadInput(problem, "Give each row a weight, and some a non-zero one.")
        if targets[0].classes and not np.ptp(values[counts > 0], axis=0).any():
            raise BadInput("Only one class weighs anything.", "Give rows of another a weight.")
        weight = _column("sample_weight", counts)
    return Examples(table, table, targets, values, (), weight)


def _free(name: str, table: Table) -> str:
    return _free(f"{name}_", table) if name in table else name
