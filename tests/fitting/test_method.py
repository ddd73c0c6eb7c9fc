import numpy as np
import pytest

from xlnn.errors import BadInput
from xlnn.executors import executor
from xlnn.fitting import boosting, search
from xlnn.fitting.augmentation import synthetic_rows
from xlnn.fitting.ensemble import Ensemble
from xlnn.fitting.pipeline import USUAL, fit_network
from xlnn.fitting.search import Search
from xlnn.fitting.splitters import Splitter
from xlnn.fitting.task import TASKS
from xlnn.fitting.threads import using_threads
from xlnn.fitting.training_set import TrainingSet
from xlnn.nn.dataset import TEST, TRAIN, VALIDATION, Dataset

pytestmark = pytest.mark.slow

AMOUNTS = TASKS["regression"]


def sample(formula, rows=200, columns=3):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(rows, columns))
    targets = formula(inputs) + rng.normal(0, 0.3, (rows, 1))
    return Dataset(inputs, targets, split=Splitter(targets, AMOUNTS, 0).split())


def fitted(data, seed=0, search=None):
    return fit_network(data, Splitter(data.targets, AMOUNTS, seed), search)


def same(one, other):
    return all(map(np.array_equal, one.chosen.weights, other.chosen.weights))


def test_each_class_is_held_out_in_proportion_and_a_rare_one_not_at_all():
    labels = np.repeat([0, 1, 2], [900, 100, 2])
    split = Splitter(np.eye(3)[labels], TASKS["multiclass"], 3).split()
    assert np.bincount(labels[split == TEST], minlength=3).tolist() == [90, 10, 0]
    assert np.bincount(labels[split == VALIDATION], minlength=3).tolist() == [36, 4, 0]


def test_the_folds_hold_out_each_training_row_once_with_classes_in_proportion():
    labels = np.tile([0, 0, 0, 1], 100)
    folds = np.array(Splitter(labels[:, None], TASKS["binary"], 0).folds(np.arange(80, 400)))
    assert (folds.sum(axis=0) == 1).all()
    assert [np.bincount(labels[80:][fold]).tolist() for fold in folds] == [[30, 10]] * 8


def test_too_few_rows_are_refused():
    with pytest.raises(BadInput, match="not 9"):
        Splitter(np.ones((9, 1)), AMOUNTS, 0).split()


def test_a_straight_table_gets_no_hidden_layer(brief):
    data = sample(lambda x: x @ [[1.0], [2.0], [-1.0]], rows=1000)
    assert fitted(data).chosen.sizes == (3, 1)


def test_held_out_rows_are_not_learnt_from_and_the_seed_decides_the_rest(brief):
    data = sample(lambda x: abs(x[:, :1]))
    first = fitted(data)
    data.inputs[data.split == TEST] = np.nan
    data.targets[data.split != TRAIN] = 1e6
    assert same(first, fitted(data))
    assert not same(first, fitted(data, 1))


def test_two_inputs_that_matter_are_found_among_hundreds(brief):
    data = sample(lambda x: x[:, :1] + 2 * abs(x[:, 1:2]), columns=300)
    linear, pilot, *others = fitted(data).ensemble.candidates
    assert min(candidate.loss for candidate in others) < min(linear.loss, pilot.loss) / 3


@pytest.mark.parametrize("task", ["regression", "counts", "binary"])
def test_trees_learn_a_rule_and_answer_as_they_were_scored(task, monkeypatch):
    monkeypatch.setattr(boosting, "STAGES", 6)
    rng = np.random.default_rng(0)
    inputs = rng.integers(10, size=(600, 12)).astype(float)
    targets = 1.0 * ((inputs[:, :1] > 3) & (inputs[:, 7:8] < 6))
    splitter = Splitter(targets, TASKS[task], 0)
    train = TrainingSet(Dataset(inputs, targets, split=splitter.split()), splitter)
    found = boosting.boosted_candidate(train, np.inf, None)
    outputs = train.task.outputs(Ensemble(train, [found]).nets(train.scaling.inputs.apply(inputs)))
    assert abs(train.scaling.targets.undo(outputs) - targets).max() < 0.2
    rows = train.inputs[train.folds[1]]
    nets = found.members[1].nets(rows) + boosting.nets_of(found.trees[1], rows)
    assert nets == pytest.approx(found.out_of_fold[train.fold_of == 1])


def test_outliers_among_the_targets_hardly_bend_the_network():
    data = sample(lambda x: 2 * abs(x[:, :1]), rows=500)
    data.targets[::25] += 15 * np.resize([1, -1], (20, 1))
    found = fitted(data)
    scaling = found.train.scaling
    said = scaling.targets.undo(found.chosen.outputs(scaling.inputs.apply(data.inputs)))
    assert np.std(said - 2 * abs(data.inputs[:, :1])) < 0.25


def test_synthetic_rows_keep_columns_that_move_together_together():
    data = sample(lambda x: x[:, :1])
    data.inputs[:, 2] = data.inputs[:, 1] + 0.01 * data.inputs[:, 2]
    train = TrainingSet(data, Splitter(data.targets, AMOUNTS, 0))
    rows = synthetic_rows(train, 1000, 1, np.random.default_rng(0))
    assert abs(rows[:, 2] - rows[:, 1]).max() < 0.1
    assert len(np.unique(rows, axis=0)) > 600


def test_training_stops_early_on_noise(brief):
    data = sample(lambda x: 0 * x[:, :1], columns=20)
    candidate = fitted(data).ensemble.candidates[1]
    assert candidate.curve[-1].updates < 100
    assert candidate.loss == min(point.held_out_loss for point in candidate.curve)
    assert candidate.loss < candidate.curve[-1].held_out_loss


def test_a_search_finds_the_same_however_it_is_spread(brief, monkeypatch):
    monkeypatch.setattr(search, "UPDATE_COST", 0.03)  # so that the count runs out, not the clock
    data = sample(lambda x: abs(x[:, :1]), rows=60)
    with executor() as pool:
        alone, together = (fitted(data, 0, Search(pool, 60, at_once)) for at_once in (1, 4))
    assert len(alone.ensemble.candidates) > 4 + len(USUAL)
    assert same(alone, together)


def test_any_number_of_threads_finds_the_same(brief):
    data = sample(lambda x: abs(x[:, :1]) * x[:, 1:2])
    with using_threads(1):
        alone = fitted(data)
    with using_threads(3):
        together = fitted(data)
    assert len(alone.chosen.layers) > 1
    assert same(alone, together)
    assert [own.excess for own in alone.students] == [own.excess for own in together.students]
    assert np.array_equal(alone.ensemble.nested(), together.ensemble.nested())
