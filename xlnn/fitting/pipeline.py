"""Fitting cross-validates a few networks, selects an ensemble of them, and distils it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from xlnn.arrays import Floats
from xlnn.data.interval import Growth, Interval, NewGroups
from xlnn.data.preprocessing import Preparation
from xlnn.errors import Diverged
from xlnn.fitting.backtest import Backtest
from xlnn.fitting.boosting import boosted_candidate
from xlnn.fitting.cross_validation import Candidate, cross_validate
from xlnn.fitting.distill import Distiller, Student
from xlnn.fitting.ensemble import Ensemble
from xlnn.fitting.feature_weights import learnt_weights, screened_weights
from xlnn.fitting.intervals import conformal_width
from xlnn.fitting.linear import linear_candidate
from xlnn.fitting.networks import Hyperparameters, Mlp, layers_for
from xlnn.fitting.search import GRID, Search
from xlnn.fitting.splitters import Splitter
from xlnn.fitting.threads import thread_map
from xlnn.fitting.training_set import TrainingSet
from xlnn.nn.dataset import Dataset
from xlnn.nn.types import Layer

# Each shape is compiled anew, so the candidates and their student share one.
HIDDEN = (48, 32, 16)
PILOT = Hyperparameters(HIDDEN, length=0.4)  # weighs every input alike
WIDE = 0.1  # inputs for each row, from which they are also screened one by one
USUAL = (  # each takes its feature weights from the best so far
    Hyperparameters(HIDDEN, hinges=0.5, length=0.6),
    Hyperparameters(HIDDEN, hinges=0.6, sharpness=8.0, outliers=2.0),
)
LONG = Hyperparameters(HIDDEN, hinges=0.6, sharpness=8.0, length=2, outliers=3.0)
NONLINEAR = 0.6  # times the linear model's loss, under which the long one is worth trying
BOOSTED_ROWS, BOOSTED_TARGETS = 20_000, 100_000  # the most rows and cells that get trees
SMALL_STUDENT = (16, 8)
AS_GOOD = 1.003  # times the ensemble's error
NEARLY_AS_GOOD = 1.006  # so that a larger student, which has some excess too, is not worth trying
FORECAST_AS_GOOD = 1.02  # since a test in time could not tell a smaller difference
LAGGING = 1.025  # so far behind, the last student is taught again, on more rows
MAX_WEIGHTS = 20_000  # so that the workbook opens quickly; the first student may have more
MAX_NET = 1e12  # in standard deviations of a target: beyond it, a network has diverged
FEW_TEST_ROWS = 30  # with fewer, the headline error comes from cross-validation

Tick = Callable[[float], None]  # told the best held-out loss so far, after each piece of work


class Fit(NamedTuple):
    """A fit holds all that was found. Its networks take and give the training set's units."""

    train: TrainingSet
    ensemble: Ensemble
    linear: Mlp
    students: list[Student]  # those that were tried, smallest first
    chosen: Mlp
    interval: Interval | None
    backtests: dict[str, Backtest]  # "folds" and "new_groups", where test rows cannot tell


def fit_network(
    data: Dataset,
    splitter: Splitter,
    search: Search | None = None,
    tick: Tick = lambda loss: None,
    layers: tuple[Layer, ...] | None = None,
    preparation: Preparation | None = None,
) -> Fit:
    """Fit these `layers`, or else the smallest network that is as good as the ensemble.

    The test rows are never looked at, and the validation rows never learnt from. A splitter
    that goes by a time or by groups needs the `preparation`, to find their inputs.
    """
    train, validation = TrainingSet(data, splitter, preparation), data.rows("validation")
    teacher = Ensemble(train, _candidates(train, search, tick))
    if train.group:
        teacher.new_groups = _small_ensemble(train.for_new_groups(), USUAL[0], trees=False)
    # With the time as its only column, a table is there to be forecast, and its past is known.
    if train.timeline and preparation and len(preparation.fields) > 1:
        teacher.past = _small_ensemble(train.for_the_past(), USUAL[-1], _suits_trees(train))
    unseen = train.scaling.inputs.apply(data.inputs[validation])
    members = teacher.candidates[0].final_members  # The mean of linear models is a linear model.
    linear = Mlp(members[0].layers, [np.mean([each.weights[0] for each in members], axis=0)])
    distiller = Distiller(train, teacher, unseen)
    students = [distiller.student(layers)] if layers else _students(distiller, linear, tick)
    if not layers and students[-1].excess > LAGGING:
        again = Distiller(train, teacher, unseen, effort=2).trained(students[-1].mlp)
        students[-1] = min(students[-1], again, key=lambda student: student.excess)
    least = min(student.excess for student in students)
    enough = max(FORECAST_AS_GOOD if train.timeline else AS_GOOD, least * AS_GOOD)
    chosen = next(mlp for mlp, excess in students if excess <= enough)
    if not np.abs(chosen.nets(train.inputs)).max() < MAX_NET:
        fix = "Give the hidden layers another activation, such as silu."
        raise Diverged("Fitting diverged: the weights grow without bound.", fix)
    backtests = {"folds": Backtest.of(train, teacher)}
    if other := teacher.new_groups:
        backtests["new_groups"] = Backtest.of(other.train, other)
    interval = None
    if not train.task.has_classes:
        predicted = np.maximum(train.scaling.targets.undo(chosen.outputs(unseen)), train.floor)
        interval = _interval(train, backtests, predicted, data.known_targets[validation])
        backtests = {name: own.under(interval, name != "folds") for name, own in backtests.items()}
    if train.structure.units_are == "groups":
        backtests = {"new_groups": backtests["folds"]}
    elif splitter.method == "given" or (
        splitter.method in ("random", "group") and len(data.rows("test")) >= FEW_TEST_ROWS
    ):
        del backtests["folds"]
    return Fit(train, teacher, linear, students, chosen, interval, backtests)


def _interval(
    train: TrainingSet, backtests: dict[str, Backtest], predicted: Floats, actual: Floats
) -> Interval:
    """Size the interval on the backtests, and on the final network's validation rows."""
    folds, growth, new_groups = backtests["folds"], None, None
    if train.timeline:
        periods = train.timeline.periods
        width, rate = conformal_width(folds.predicted["network"], folds.actual, folds.ahead)
        growth = Growth(periods.name, float(periods.times.max()), rate)
    else:
        predicted = np.vstack([folds.predicted["network"], predicted])
        width, _ = conformal_width(predicted, np.vstack([folds.actual, actual]))
    if train.group:
        new = backtests["new_groups"]
        new_groups = NewGroups(
            train.group, conformal_width(new.predicted["network"], new.actual)[0]
        )
    return Interval(width, growth, new_groups)


def _small_ensemble(train: TrainingSet, chosen: Hyperparameters, trees: bool) -> Ensemble:
    """Select among fewer candidates, for rows that the main ensemble was not tested on."""
    pilot = cross_validate(train, PILOT, 1, [np.ones(train.inputs.shape[1])] * len(train.folds))
    usual = cross_validate(train, chosen, 2, learnt_weights(train, pilot.members))
    boosted = [boosted_candidate(train, usual.loss, usual.members)] if trees else []
    return Ensemble(train, [linear_candidate(train), pilot, usual, *boosted])


def _suits_trees(train: TrainingSet) -> bool:
    """On a longer table, trees would take longer than the networks."""
    return len(train.inputs) <= BOOSTED_ROWS and train.targets.size <= BOOSTED_TARGETS


def most_ticks(search: Search | None) -> int:
    """Return the most times that fitting can report its progress."""
    return 8 + len(USUAL) + (len(GRID) if search else 0)


def _candidates(train: TrainingSet, search: Search | None, tick: Tick) -> list[Candidate]:
    found: list[Candidate] = []

    def add(candidate: Candidate) -> None:
        found.append(candidate)
        tick(min(each.loss for each in found))

    def best() -> Candidate:
        return min(found[1:], key=lambda candidate: candidate.loss)

    def best_weights() -> list[Floats]:
        return learnt_weights(train, best().members)

    def add_next(chosen: Hyperparameters) -> None:
        add(cross_validate(train, chosen, len(found), best_weights(), guides=best().members))

    rows, inputs = train.inputs.shape
    add(linear_candidate(train))
    add(cross_validate(train, PILOT, len(found), [np.ones(inputs)] * len(train.folds)))
    if inputs > WIDE * rows and not train.timeline:
        add(cross_validate(train, USUAL[0], len(found), screened_weights(train)))
    for chosen in USUAL:
        add_next(chosen)
    still_improving = best().best_point.updates > 0.9 * best().curve[-1].updates
    if (still_improving or best().loss < NONLINEAR * found[0].loss) and not train.timeline:
        add_next(LONG)
    for candidate in search.candidates(train, best_weights()) if search else ():
        add(candidate)
    if _suits_trees(train) and not train.timeline:  # they cannot follow a trend
        for candidate in thread_map(
            partial(boosted_candidate, train, best().loss), (best().members, None)
        ):
            add(candidate)
    return found


def _students(distiller: Distiller, linear: Mlp, tick: Tick) -> list[Student]:
    """Try no hidden layer, a small network and the best candidate's shape, until one will do."""
    train, students = distiller.train, [distiller.scored(linear)]
    plans = [(layers_for(train, SMALL_STUDENT), AS_GOOD)]  # with what the one before may have
    if allowed := [m for m in distiller.starts if m.layers[1:] and m.weight_count <= MAX_WEIGHTS]:
        plans.append((allowed[0].layers, NEARLY_AS_GOOD))
    # An idle thread starts on the next student, in case it is needed.
    trained = thread_map(distiller.student, [layers for layers, _ in plans])
    try:
        for _, good_enough in plans:
            if students[-1].excess <= (FORECAST_AS_GOOD if train.timeline else good_enough):
                break
            students.append(next(trained))
            tick(distiller.teacher.loss)
    finally:
        distiller.is_finished = True
    return students
