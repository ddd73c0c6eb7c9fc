"""Ensemble selection (Caruana and others, 2004) finds the best weighted mean of candidates."""

import numpy as np

from xlnn.arrays import Floats, Ints
from xlnn.fitting.cross_validation import Candidate
from xlnn.fitting.networks import Mlp
from xlnn.fitting.training_set import TrainingSet

VOTES = 10  # so few can hardly overfit
NESTED_ROWS = 5000  # on more, the votes cannot flatter the rows that cast them
CLOSE = 1.5  # times the best loss: a forecaster this good counts, since a few periods decide little
HANDOVER = 0.1  # the last share of a table's span, over which a forecaster takes over from its past


class Ensemble:
    """Each vote goes to the candidate that then lowers the out-of-fold loss most."""

    # These answer in its place: for rows whose group is not known, and for a forecaster's past.
    new_groups: "Ensemble | None" = None
    past: "Ensemble | None" = None

    def __init__(self, train: TrainingSet, candidates: list[Candidate]) -> None:
        self.train, self.candidates = train, candidates
        self.shares, self.loss = self._vote(np.arange(len(train.held_out)))

    def nets(self, inputs: Floats) -> Floats:
        """Return the weighted mean of the candidates' last nets."""
        nets = np.zeros((len(inputs), self.train.targets.shape[1]))
        known: dict[Mlp, Floats] = {}  # by the first member, since trees share a candidate's
        for share, each in zip(self.shares, self.candidates, strict=True):
            if share:
                if each.members[0] not in known:
                    known[each.members[0]] = each.members_nets(inputs)
                nets += share * (known[each.members[0]] + each.added_nets(inputs))
        if self.past and (old := (shares := self._past_shares(inputs)) > 0).any():
            nets[old] += shares[old, None] * (self.past.nets(inputs[old]) - nets[old])
        if self.new_groups and (new := self.train.of_new_groups(inputs)).any():
            nets[new] = self.new_groups.nets(self.train.without_group(inputs[new]))
        return nets

    def expected_losses(self, inputs: Floats) -> Floats:
        """Return each row's loss in cross-validation, which is that of whichever answers for it."""
        losses: Floats = np.full(len(inputs), self.loss)
        if self.past:
            losses += self._past_shares(inputs) * (self.past.loss - self.loss)
        if self.new_groups:
            losses[self.train.of_new_groups(inputs)] = self.new_groups.loss
        return losses

    def _past_shares(self, inputs: Floats) -> Floats:
        """Return the past's share of each answer. It fades, since a student cannot learn a leap."""
        assert self.train.timeline is not None
        known, times = (rows[:, self.train.timeline.column] for rows in (self.train.inputs, inputs))
        return np.asarray(((known.max() - times) / (HANDOVER * np.ptp(known))).clip(0, 1))

    def nested(self) -> Floats:
        """Return the held-out rows' nets, with each fold's under the votes of the other rows."""
        fold_of, each = self.train.fold_of, np.array([own.nested for own in self.candidates])
        shares = np.tile(self.shares, (fold_of.max() + 1, 1))
        if len(fold_of) <= NESTED_ROWS and fold_of.any():
            shares = np.array([self._vote(np.flatnonzero(rows))[0] for rows in self.train.apart])
        return np.asarray(np.einsum("rc,cro->ro", shares[fold_of], each))

    def _vote(self, rows: Ints) -> tuple[Floats, float]:
        """Return the shares that these held-out rows give the candidates, and their loss then."""
        _, targets, weights = self.train.take(self.train.held_out[rows])
        nets = [each.out_of_fold[rows] for each in self.candidates]
        votes, total = np.zeros(len(nets)), np.zeros_like(targets)
        for count in range(1, VOTES + 1):
            losses = [self.train.task.loss((total + own) / count, targets, weights) for own in nets]
            winner = int(np.argmin(losses))
            votes[winner] += 1
            total += nets[winner]
        if not self.train.timeline:
            return votes / VOTES, min(losses)
        alone = np.array([self.train.task.loss(own, targets, weights) for own in nets])
        close = alone <= CLOSE * alone.min()
        shares = (votes / VOTES + close / close.sum()) / 2
        return shares, self.train.task.loss(np.tensordot(shares, nets, 1), targets, weights)
