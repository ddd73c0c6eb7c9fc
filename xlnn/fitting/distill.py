"""Distillation trains one small network, the student, to answer as the whole ensemble does."""

from concurrent.futures import CancelledError
from typing import Any, NamedTuple

import numpy as np

from xlnn.arrays import Floats
from xlnn.fitting.augmentation import synthetic_rows
from xlnn.fitting.ensemble import Ensemble
from xlnn.fitting.feature_weights import SAMPLE_ROWS, sensitivity, weights_from
from xlnn.fitting.networks import Hyperparameters, Mlp, initial_mlp
from xlnn.fitting.splitters import spread_over
from xlnn.fitting.training_set import TrainingSet
from xlnn.nn.types import Layer, Settings

SYNTHETIC_ROWS, SYNTHETIC_CELLS = 12_000, 2_400_000  # a wide table gets fewer rows
CHECK_ROWS, CHECK_REACH = 1000, 0.5
ROWS_SEEN, STAGES = 640_000, 8
STUDENT = Hyperparameters((), rate=0.016, hinges=0.5, decay=0.025)
DISTILLING = 1_000_000  # keeps these random numbers apart from the candidates'


class Student(NamedTuple):
    """A student comes with its expected error, as a multiple of the ensemble's."""

    mlp: Mlp
    excess: float


class Distiller:
    """Students learn the teacher's answers on real and synthetic rows, which have no noise."""

    is_finished = False  # once set, a student that is still being trained is given up

    def __init__(
        self, train: TrainingSet, teacher: Ensemble, validation_inputs: Floats, effort: int = 1
    ) -> None:
        """Prepare the rows to learn from. More `effort` is that many times the rows and updates."""
        self.train, self.teacher, self._effort = train, teacher, effort
        ranked = sorted(teacher.candidates, key=lambda candidate: candidate.loss)
        self.starts = [each.final_members[0] for each in ranked]  # to start students from
        rng, real = train.rng(DISTILLING), train.inputs
        most = max(SYNTHETIC_CELLS // real.shape[1], len(real))
        nearby = synthetic_rows(train, CHECK_ROWS, CHECK_REACH, rng)
        count = effort * min(SYNTHETIC_ROWS, 25 * len(real), most)
        synthetic = synthetic_rows(train, count, 1.0, rng)
        self._check_inputs = np.vstack([validation_inputs, nearby])  # never trained on
        ends = len(real), len(real) + count
        nets = np.split(teacher.nets(np.vstack([real, synthetic, self._check_inputs])), ends)
        shortfall = train.task.shortfall(nets[0], train.targets, train.row_weights)
        real_answers, synthetic_answers, self._check_answers = (
            train.task.outputs(each + shortfall) for each in nets
        )
        sample = real[spread_over(np.arange(len(real)), SAMPLE_ROWS)]
        pairs = zip(teacher.shares, teacher.candidates, strict=True)
        slopes = sum(share * sensitivity(m, sample) for share, c in pairs for m in c.members[:3])
        self._scale = weights_from(np.sqrt(slopes))  # the root leaves room for what trees use
        repeats = max(1, len(synthetic) // (2 * len(real)))
        inputs: Any = np.vstack([*[real] * repeats, synthetic], dtype=np.float32)  # as in training
        inputs *= self._scale
        counts = train.row_weights
        if counts is not None:  # the synthetic rows were drawn in proportion to them
            counts = np.concatenate([*[counts] * repeats, np.ones(len(synthetic))])
        self._rows = inputs, np.vstack([*[real_answers] * repeats, synthetic_answers]), counts

    def student(self, layers: tuple[Layer, ...]) -> Student:
        """Train a network of these layers, from the best candidate that has them, if any."""
        train, rng = self.train, self.train.rng(DISTILLING, layers[0].neurons)
        start = initial_mlp(train, layers, self._scale, STUDENT, rng).absorbing(self._scale)
        start = start.ending_in((train.task.activation,) * layers[-1].neurons)
        return self.trained(next((mlp for mlp in self.starts if mlp.layers == start.layers), start))

    def trained(self, start: Mlp) -> Student:
        """Teach this network the teacher's answers."""
        train = self.train
        settings = Settings(
            loss_function=train.task.loss_function,
            batch_size=train.batch_size,  # so that it runs on the candidates' compiled code
            weight_decay=STUDENT.decay,
            seed=train.seed,
        )
        updates = int(ROWS_SEEN * train.length * self._effort) // (STAGES * train.batch_size)
        stages = [(updates, STUDENT.rate * (1 - n / STAGES) ** 1.5) for n in range(STAGES)]
        start = start.absorbing(1 / self._scale)
        for last in start.trained(self._rows, settings, stages):  # noqa: B007
            if self.is_finished:
                raise CancelledError
        return self.scored(last.absorbing(self._scale))

    def scored(self, mlp: Mlp) -> Student:
        """Score a network by the loss that it would add, if the teacher's answers were true."""
        train, task, answers = self.train, self.train.task, self._check_answers
        if task.has_log_link:
            nets = mlp.nets(train.inputs)
            mlp = mlp.raised(task.shortfall(nets, train.targets, train.row_weights))
        losses = task.row_losses(mlp.outputs(self._check_inputs), answers)
        usual = self.teacher.expected_losses(self._check_inputs)
        added = (losses - task.row_losses(answers, answers)) / np.maximum(usual, 1e-12)
        return Student(mlp, task.error(1 + max(0.0, float(added.mean()))))
