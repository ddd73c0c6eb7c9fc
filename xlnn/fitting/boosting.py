"""Gradient-boosted trees err where networks do not, so the two make a better teacher together.

The trees are oblivious, as CatBoost's are: each level asks all rows the same question, and the
answers spell a row's leaf in binary. All the folds grow theirs in the same arrays.
"""

from typing import NamedTuple

import numpy as np

from xlnn.arrays import Flags, Floats, Ints
from xlnn.fitting.cross_validation import Candidate
from xlnn.fitting.networks import Mlp, layers_for
from xlnn.fitting.training_set import TrainingSet
from xlnn.nn.activations import ACTIVATIONS

DEPTH, BINS = 6, 16
BINNINGS = 3  # of each column, with their edges interleaved; a tree sees one of them
RATE, MAX_STEP = 0.14, 5.0  # the share of a leaf's Newton step that is taken, and its bound
PENALTY = 1.0  # a leaf is shrunk as if it had this many more rows, with no error
STAGE, STAGES, PATIENCE = 10, 30, 2  # trees in a stage; the most stages; those after the best
PROGRESS = 0.998  # times the best loss, under which a stage counts as better
GRACE, HOPELESS = 6, 2.5  # after so many stages, trees with so many times the best loss stop
# A tree chooses its questions from these shares of the columns and rows, within these bounds.
COLUMN_SHARE, FEWEST_COLUMNS, MOST_COLUMNS = 0.25, 8, 64
ROW_SHARE, MOST_ROWS = 0.7, 1000
# A column is tried in proportion to its gains, which fade, plus a share of the mean gain.
FADING, FAIR_CHANCE = 0.9, 0.3
BOOSTING = 2_000_000  # keeps these random numbers apart from the other candidates'

_UP_TO = np.triu(np.ones((BINS, BINS), np.float32))  # a product with it is a quick running total


class Tree(NamedTuple):
    """A tree asks one question at each level, and the answers choose a leaf."""

    columns: Ints
    thresholds: Floats
    leaves: Floats  # by leaf and output


def nets_of(trees: list[Tree], inputs: Floats) -> Floats:
    """Return the sum of the leaves that each row falls in."""
    values = np.ascontiguousarray(inputs.T, np.float32)
    nets = np.zeros((len(inputs), trees[0].leaves.shape[1]))
    for columns, thresholds, leaves in trees:
        leaf = np.zeros(len(inputs), np.uint8)
        for column, threshold in zip(columns, thresholds, strict=True):
            leaf += leaf
            leaf += (values[column] > threshold).view(np.uint8)
        nets += leaves.take(leaf, axis=0)
    return nets


class Boosted(Candidate):
    """In each fold of this candidate, trees add to what the member says."""

    trees: list[list[Tree]]  # by fold

    def added_nets(self, inputs: Floats) -> Floats:
        """Return the mean of what the folds' trees add."""
        return nets_of([tree for own in self.trees for tree in own], inputs) / len(self.trees)


def boosted_candidate(train: TrainingSet, best_loss: float, members: list[Mlp] | None) -> Candidate:
    """Grow trees on each fold's member, or else on a constant, and stop on their pooled loss."""
    booster = _Booster(train, members or [_constant(train, rows) for rows in train.learnt])
    best, waited = booster.grown(), 0
    for stages in range(1, STAGES):
        if waited == PATIENCE or (stages >= GRACE and best.loss > HOPELESS * best_loss):
            break
        now = booster.grown()
        waited = 0 if now.loss < PROGRESS * best.loss else waited + 1
        best = best.or_better(now)
    return best


def _constant(train: TrainingSet, rows: Flags) -> Mlp:
    (layer,) = layers_for(train, ())
    baseline = train.task.baseline_nets(*train.take(rows)[1:])
    return Mlp((layer,), [np.zeros(layer.shape)]).raised(baseline)


class _Booster:
    """The arrays that change go by fold first."""

    def __init__(self, train: TrainingSet, members: list[Mlp]) -> None:
        self.train, self.members, self.rng = train, members, train.rng(BOOSTING)
        columns = train.inputs.T.astype(np.float32)
        # These two have a row for each binning of each column.
        self.edges = np.vstack([_edges(values) for values in columns])
        binned = (own.searchsorted(columns[n // BINNINGS]) for n, own in enumerate(self.edges))
        self.bins = np.array([each.astype(np.uint8) for each in binned])
        weights = 1.0 if train.row_weights is None else train.row_weights
        self.counts = (np.array(train.learnt) * weights)[..., None]  # 0 for a held-out row
        self.learnt = [np.flatnonzero(rows) for rows in train.learnt]
        self.folds = np.arange(len(members))
        self.nets = np.array([member.quick_nets(train.inputs) for member in members])
        self.gains = np.zeros((len(members), len(columns)))
        self.trees: list[list[Tree]] = [[] for _ in members]

    def grown(self) -> Candidate:
        """Add a stage of trees, and return all that there are by then."""
        size = min(int(ROW_SHARE * min(map(len, self.learnt))) + 1, MOST_ROWS)
        shuffled = [np.resize(self.rng.permutation(own), (STAGE, size)) for own in self.learnt]
        for rows in np.stack(shuffled, axis=1):
            self._add_trees(rows)
        held_out = self.nets[None, self.train.fold_of, self.train.held_out]
        found = Boosted(self.train, self.members, held_out)
        found.trees = [own.copy() for own in self.trees]
        return found

    def _add_trees(self, rows: Ints) -> None:
        """Add a tree to each fold, whose questions are chosen on these rows of its own."""
        task, shape = self.train.task, self.nets.shape
        outputs = task.outputs(self.nets.reshape(-1, shape[2])).reshape(shape)
        errors = self.counts * (self.train.targets - outputs)
        activation = ACTIVATIONS["sigmoid" if task.has_classes else task.activation]
        curvatures = self.counts * activation.slope(self.nets, outputs)
        # One random mixture of the outputs chooses the questions for them all.
        binnings, edges = self._questions(errors @ self.rng.normal(size=shape[2]), rows)
        places = self.folds[:, None]
        for binning, edge in zip(binnings.T, edges.T, strict=True):
            places = 2 * places + (self.bins[binning] > edge[:, None])

        def by_leaf(values: Floats) -> Floats:
            each = values.reshape(-1, shape[2]).T
            return np.column_stack(
                [np.bincount(places.ravel(), v, shape[0] << DEPTH) for v in each]
            )

        steps = by_leaf(errors) / (by_leaf(curvatures) + PENALTY * task.curvature)
        leaves = RATE * steps.clip(-MAX_STEP, MAX_STEP)
        self.nets += leaves.take(places, axis=0)
        parts = (
            binnings // BINNINGS,
            self.edges[binnings, edges],
            leaves.reshape(shape[0], -1, shape[2]),
        )
        for own, tree in zip(self.trees, map(Tree, *parts), strict=True):
            own.append(tree)

    def _questions(self, errors: Floats, rows: Ints) -> tuple[Ints, Ints]:
        """Choose each level's binning and edge, from histograms of some rows and columns."""
        rng, folds = self.rng, self.folds
        chances = self.gains + FAIR_CHANCE * self.gains.mean(axis=1, keepdims=True) + 1e-12
        count = min(max(int(COLUMN_SHARE * chances.shape[1]), FEWEST_COLUMNS), MOST_COLUMNS)
        tried = np.argsort(rng.exponential(size=chances.shape) / chances)[:, :count]
        tried = BINNINGS * tried + rng.integers(BINNINGS, size=tried.shape)
        bins = self.bins.take(tried[:, :, None] * self.bins.shape[1] + rows[:, None])
        errors = np.repeat(errors[folds[:, None], rows], tried.shape[1], axis=0).ravel()
        # One histogram holds every leaf, fold, column and bin, in that order.
        places = bins + BINS * np.arange(tried.size).reshape(*tried.shape, 1)
        binnings, edges = np.empty((2, len(folds), DEPTH), np.int64)
        for level in range(DEPTH):
            cells = tried.size * BINS << level
            gains = _gains(places.ravel(), errors, cells)
            gains = gains.reshape(1 << level, len(folds), -1).sum(axis=0)
            best, edges[:, level] = np.divmod(gains.argmax(axis=1), BINS)
            binnings[:, level] = chosen = tried[folds, best]
            self.gains[folds, chosen // BINNINGS] += gains.max(axis=1) - gains[:, BINS - 1]
            places += cells * (bins[folds, best] > edges[:, level, None])[:, None]
        self.gains *= FADING
        return binnings, edges


def _gains(places: Ints, errors: Floats, cells: int) -> Floats:
    """Return what is explained by parting each run of bins after each of them."""
    total, count = (
        np.bincount(places, each, cells).astype(np.float32).reshape(-1, BINS) @ _UP_TO
        for each in (errors, None)
    )
    rest, others = total[:, -1:] - total, count[:, -1:] - count
    return np.asarray(total**2 / (count + PENALTY) + rest**2 / (others + PENALTY))


def _edges(values: Floats) -> Floats:
    """Return each binning's edges, which part bins of about as many rows, and then infinity."""
    distinct = np.unique(values)
    following, count = np.append(distinct[1:], np.inf), BINNINGS * (BINS - 1)
    edges: Floats = np.full((BINNINGS, BINS), np.inf, np.float32)
    if len(distinct) <= BINS:
        edges[:, : len(distinct)] = (distinct + following) / 2
        return edges
    ends = np.quantile(values, np.arange(1, count + 1) / (count + 1), method="lower")
    edges[:, :-1] = ((ends + following[distinct.searchsorted(ends)]) / 2).reshape(-1, BINNINGS).T
    return edges
