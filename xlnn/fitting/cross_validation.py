"""Cross-validation trains a network for each fold, and scores it on the rows held out."""

import math
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from xlnn.arrays import Floats
from xlnn.fitting.forecasting import RULES
from xlnn.fitting.networks import Hyperparameters, Mlp, initial_mlp, layers_for
from xlnn.fitting.task import Task
from xlnn.fitting.threads import prefetched, thread_map
from xlnn.fitting.training_set import Rows, TrainingSet
from xlnn.nn.types import Settings

UPDATES = 1200  # a long table gets more
WARM_UP = 12
RATE_DECAY = ((0.6, 1.0), (0.8, 0.5), (1.0, 0.2))  # up to each share of the updates, of the rate
SMOOTHING = 0.25
PATIENCE, GRACE = 1.7, 60  # training stops this much later than its best
USUAL_RESIDUAL = 0.8  # the quantile by which outliers are measured
CURVE_ROWS = 300  # for the training loss of the learning curve


class CurvePoint(NamedTuple):
    """A learning curve has one of these after each stage of training."""

    updates: int
    training_loss: float
    held_out_loss: float


class Candidate:
    """A candidate for the ensemble is one kind of model, fitted once for each fold."""

    hyperparameters: Hyperparameters | None = None  # None is the linear model, or trees
    curve: tuple[CurvePoint, ...] = ()

    def __init__(self, train: TrainingSet, members: list[Mlp], nets: Floats) -> None:
        """Score the members by their nets for the held-out rows: rules × rows × outputs."""
        self.members, self._train = members, train
        losses = np.array([train.losses(each) for each in nets])
        best = int(losses.sum(axis=1).argmin())
        self.rule, self.out_of_fold, self.loss = RULES[best], nets[best], float(losses[best].sum())
        # Choices flatter the rows that they were made on, so `nested` has each fold's nets under
        # the choices that the other rows would make.
        others = losses @ train.apart.T
        self._on_others = others.min(axis=0)
        self.nested = nets[others.argmin(axis=0)[train.fold_of], np.arange(nets.shape[1])]

    def or_better(self, other: "Candidate") -> "Candidate":
        """Return whichever has the lower loss, with the `nested` nets of both to choose from."""
        best = other if other.loss < self.loss else self
        gains = (other._on_others < self._on_others)[self._train.fold_of, None]
        best.nested = np.where(gains, other.nested, self.nested)
        best._on_others = np.minimum(other._on_others, self._on_others)
        return best

    @property
    def final_members(self) -> list[Mlp]:
        """Return those that answer for new rows: all, or those that learnt from the latest rows."""
        pairs = zip(self.members, self._train.learnt, strict=True)
        return [member for member, learnt in pairs if learnt.all()] or self.members

    @property
    def best_point(self) -> CurvePoint:
        """Return the point of the learning curve at which the members were kept."""
        return min(self.curve, key=lambda point: point.held_out_loss)

    def added_nets(self, inputs: Floats) -> Floats | float:
        """Return what the candidate adds to its members' nets, as trees do."""
        return 0.0

    def members_nets(self, inputs: Floats) -> Floats:
        """Return the mean of the final members' last nets."""
        members, timeline = self.final_members, self._train.timeline

        def mean(rows: Floats) -> Floats:
            total = sum(thread_map(lambda member: member.quick_nets(rows), members))
            return np.asarray(total / len(members))

        if timeline is None:
            return mean(inputs)
        return timeline.forecasts(mean, self._train.learnt[-1], inputs)(self.rule)


def candidates_of(train: TrainingSet, runs: list[Iterator[Mlp]]) -> Iterator[Candidate]:
    """Make a candidate of the next network of each fold's run. The runs go on side by side."""
    places = [np.flatnonzero(train.fold_of == fold) for fold in range(len(runs))]
    rules = RULES if train.timeline else RULES[:1]

    def tested(fold: int) -> Iterator[tuple[Mlp, list[Floats]]]:
        inputs = train.inputs[train.held_out[places[fold]]]
        for member in runs[fold]:
            if train.timeline and len(inputs):
                under = train.timeline.forecasts(member.quick_nets, train.learnt[fold], inputs)
                yield member, [under(rule) for rule in rules]
            else:
                yield member, [member.quick_nets(inputs)]

    for folds in zip(*(prefetched(tested(fold)) for fold in range(len(runs))), strict=True):
        nets = np.empty((len(rules), *train.held_out_targets.shape))
        for here, (_, own) in zip(places, folds, strict=True):
            nets[:, here] = own
        yield Candidate(train, [member for member, _ in folds], nets)


def cross_validate(
    train: TrainingSet,
    chosen: Hyperparameters,
    number: int,
    feature_weights: list[Floats],
    deadline: float = math.inf,
    guides: list[Mlp] | None = None,
) -> Candidate:
    """Train the folds' networks side by side, with early stopping on their pooled loss.

    `guides` are earlier networks of the same folds, by which outliers are told.
    """
    stages = list(_stages(int(UPDATES * chosen.length * train.length), chosen.rate))

    def rows_of(fold: int, scale: Floats) -> Rows:
        inputs, targets, counts = train.take(train.learnt[fold], scale)
        if guides and chosen.outliers and not (train.task.has_classes or train.timeline):
            nets = guides[fold].absorbing(1 / scale).quick_nets(inputs)
            targets = _winsorised(train.task, targets, nets, counts, chosen.outliers)
        return inputs, targets, counts

    def training(fold: int, scale: Floats) -> Iterator[Mlp]:
        """Yield a moving average of the weights, which is as steady as a low rate would be."""
        rng = train.rng(number, fold)
        start = initial_mlp(train, layers_for(train, chosen.hidden), scale, chosen, rng)
        settings = Settings(
            loss_function=train.task.loss_function,
            batch_size=train.batch_size,
            weight_decay=chosen.decay,
            seed=int(rng.integers(2**31)),
        )
        mean = start.weights
        for count, mlp in enumerate(start.trained(rows_of(fold, scale), settings, stages), 2):
            share = max(SMOOTHING, 2 / count)
            mean = [old + share * (new - old) for old, new in zip(mean, mlp.weights, strict=True)]
            yield Mlp(mlp.layers, mean).absorbing(scale)

    runs = [training(*each) for each in enumerate(feature_weights)]
    inputs, targets, counts = train.take(train.learnt_rows(CURVE_ROWS)[0])
    best: Candidate | None = None
    best_at, done, curve = 0, 0, []
    for (updates, _), now in zip(stages, candidates_of(train, runs), strict=True):
        done += updates
        loss = train.task.loss(now.members[0].quick_nets(inputs), targets, counts)
        curve.append(CurvePoint(done, loss, now.loss))
        best = best.or_better(now) if best else now
        best_at = done if best is now else best_at
        if done >= PATIENCE * best_at + GRACE or time.time() > deadline:
            break
    assert best is not None
    best.hyperparameters, best.curve = chosen, tuple(curve)
    return best


def _winsorised(
    task: Task, targets: Floats, nets: Floats, counts: Floats | None, limit: float
) -> Floats:
    """Pull in the targets that lie far from what a guide's nets say, and keep their mean."""
    expected = task.outputs(nets)
    spreads = np.sqrt(expected + 1e-12) if task.has_log_link else 1.0
    reach = limit * spreads * np.quantile(abs(targets - expected) / spreads, USUAL_RESIDUAL, axis=0)
    pulled = targets.clip(expected - reach, expected + reach)
    was, now = (np.average(each, 0, counts) for each in (targets, pulled))
    return np.asarray(pulled * was / (now + 1e-12) if task.has_log_link else pulled + was - now)


def _stages(most: int, rate: float) -> Iterator[tuple[int, float]]:
    """Yield each stage's updates and rate. The first are short: a small table overfits fast."""
    done = 0
    while done < most:
        updates = int(min(4 + 0.15 * done, most / 25))
        share = 0.3 if done < WARM_UP else next(s for end, s in RATE_DECAY if done < end * most)
        done += updates
        yield updates, share * rate
