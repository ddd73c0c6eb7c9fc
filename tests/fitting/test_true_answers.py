"""Amounts that are never negative, counts, very many categories and weighted rows."""

import numpy as np
import onnxruntime
import openpyxl
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge

import xlnn
from tests.books import retype
from tests.fitting.samples import named
from xlnn.data.encoders import learn
from xlnn.data.examples import examples_in
from xlnn.data.reader import read_table
from xlnn.data.target_encoding import cross_fitted
from xlnn.errors import BadInput
from xlnn.fitting.linear import LinearSolver
from xlnn.fitting.metrics import scores
from xlnn.fitting.task import TASKS, suited_task
from xlnn.nn.dataset import Dataset

pytestmark = pytest.mark.usefixtures("brief")


def stores(count=150, each=10, seed=0):
    """`cost` is the store's own level, plus 3 × `size`, plus noise of 1."""
    rng, rows = np.random.default_rng(seed), count * each
    level, size = np.random.default_rng(9).uniform(50, 5000, count), rng.uniform(0, 100, rows)
    store = rng.permutation(np.arange(rows) % count)
    cost = level[store] + 3 * size + rng.normal(size=rows)
    return pd.DataFrame({"store": [f"S{n}" for n in store], "size": size, "cost": cost})


def prepared(frame, target):
    examples = examples_in(read_table(frame, [target]), [target])
    preparation = learn(examples, np.arange(len(frame)))
    return Dataset(preparation.apply(examples.table), examples.values), preparation


def exported(book, frame):
    xlnn.export(book, path := book.with_suffix(".onnx"), force=True)
    session = onnxruntime.InferenceSession(path)
    names = [each.name for each in session.get_inputs()]
    whole = names == ["inputs"]
    feed = {name: (frame if whole else frame[[name]]).to_numpy() for name in names}
    return session.run(None, feed)[-1]


def with_case(path, *case):
    """The workbook after this case is typed on the Predict sheet."""
    book = openpyxl.load_workbook(path)
    for row, value in enumerate(case):
        retype(book, "xlnn_PickCase", value, row)
    book.save(path)
    xlnn.predict(path)
    return openpyxl.load_workbook(path, data_only=True)


def carries_on(path):
    xlnn.step(path)
    assert not xlnn.audit(path).findings
    xlnn.train(path, epochs=1)
    return xlnn.fit(path)


@pytest.mark.slow
def test_a_target_that_is_never_negative_stops_at_0_in_every_door(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "m.xlsx"
    x = rng.uniform(0, 10, 100)
    frame = pd.DataFrame({"x": x, "stock": 5 * x + rng.random(100), "change": 2 * x - 5})
    xlnn.fit(frame, ["stock", "change"], path)
    for is_first in (True, False):
        case = pd.DataFrame({"x": [-1.5]})
        found = xlnn.predict(path, case)
        assert found.predictions[0] == pytest.approx([0, -8], abs=1.5)
        assert found.predictions[0, 0] == found.columns["low_stock"][0] == 0
        assert found.columns["low_change"][0] < -6
        sheet = with_case(path, -1.5)["Predict"]
        assert (sheet["B6"].value, sheet["C6"].value) == (0, 0)
        assert exported(path, case) == pytest.approx(found.predictions)
        if is_first:
            carries_on(path)


@pytest.mark.slow
def test_a_jump_is_sharp_in_every_door(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "m.xlsx"
    age = rng.integers(18, 80, 300)
    frame = pd.DataFrame({"age": age, "fare": 10 - 4 * (age >= 65) + rng.normal(0, 0.1, 300)})
    xlnn.fit(frame, "fare", path)
    assert named(path, "InputNames").tolist() == [["age", "age > 64.5"]]
    cases = pd.DataFrame({"age": [64, 64.5, np.nan, 65]})
    found = xlnn.predict(path, cases).predictions
    assert found[:, 0] == pytest.approx([10, 10, 10, 6], abs=0.1)
    assert exported(path, cases) == pytest.approx(found)
    assert with_case(path, 65)["Predict"]["B6"].value == pytest.approx(found[3, 0])
    assert carries_on(path).errors["network"] < 0.15


@pytest.mark.slow
def test_counts_get_a_poisson_loss_and_add_up(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "m.xlsx"
    frame = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b"])
    truth = np.exp(0.5 + frame.a - 0.5 * frame.b).to_numpy()
    frame["trips"] = rng.poisson(truth)
    first = xlnn.fit(frame, "trips", path)
    assert named(path, "LossFunction") == "poisson"
    found, learnt = xlnn.predict(path, frame), named(path, "Split")[:, 0] == "train"
    assert found.predictions[learnt].sum() == pytest.approx(frame.trips[learnt].sum())
    assert np.median(abs(found.predictions[:, 0] / truth - 1)) < 0.15
    assert found.predictions.min() > 0 == found.columns["low"].min()
    assert exported(path, frame[["a", "b"]]) == pytest.approx(found.predictions)
    assert first.errors["linear"] < first.errors["mean"] / 1.5
    assert carries_on(path).errors == pytest.approx(first.errors, rel=0.2)


@pytest.mark.parametrize(
    ("target", "task"),
    [
        (lambda x, noise: np.exp(x + noise), "counts"),
        (
            lambda x, noise: np.exp(0.3 * noise).round() - (noise < 0.5).clip(0, noise > -2),
            "counts",
        ),
        (lambda x, noise: np.exp(x + noise) - 1, "regression"),  # sometimes negative
        (lambda x, noise: 10 + x + noise, "regression"),  # not skewed
        (lambda x, noise: 1 + np.exp(x) + 0.1 * noise, "regression"),  # linear in an input
    ],
)
def test_the_loss_suits_the_target(target, task):
    x, noise = np.random.default_rng(0).normal(size=(2, 500, 1))
    data = Dataset(np.hstack([x, np.exp(x)]), target(x, noise))
    assert suited_task(TASKS["regression"], data) is TASKS[task]


@pytest.mark.parametrize("task", ["regression", "counts", "binary"])
def test_weighted_linear_models_are_those_of_scikit_learn(task):
    rng = np.random.default_rng(0)
    inputs, weights = rng.normal(size=(300, 3)), rng.uniform(0, 2, 300) ** 3
    targets = rng.poisson(np.exp(inputs @ [1, -0.5, 0])).clip(0, 1 if task == "binary" else None)
    peer = {
        "regression": Ridge(alpha=7),
        "counts": PoissonRegressor(alpha=7 / weights.sum(), tol=1e-9),
        "binary": LogisticRegression(C=1 / 7, tol=1e-9),
    }[task].fit(inputs, targets, weights)
    found = LinearSolver(TASKS[task], inputs, 1.0 * targets[:, None], weights).weights_at(7)
    assert found[0] == pytest.approx(np.append(peer.coef_, peer.intercept_), abs=0.02)


def test_weighted_scores_are_those_of_scikit_learn():
    guess, truth, weights = np.random.default_rng(0).random((3, 50))
    flags, given = truth.round(), {"sample_weight": weights}
    assert scores(TASKS["regression"], guess[:, None], truth[:, None], weights) == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(truth, guess, **given),
            "mae": metrics.mean_absolute_error(truth, guess, **given),
            "r2": metrics.r2_score(truth, guess, **given),
        }
    )
    assert scores(TASKS["binary"], guess[:, None], flags[:, None], weights) == pytest.approx(
        {
            "log_loss": metrics.log_loss(flags, guess, **given),
            "accuracy": metrics.accuracy_score(flags, guess.round(), **given),
            "auc": metrics.roc_auc_score(flags, guess, **given),
        }
    )


@pytest.mark.slow
def test_rows_count_as_much_as_their_weights(tmp_path):
    """Half of the rows lie 10 higher and weigh 9 times as much. Those that weigh 0 are wild."""
    x, path = np.random.default_rng(0).uniform(-3, 3, 420), tmp_path / "m.xlsx"
    weights, offsets = np.repeat([[9, 1, 0], [10, 0, 1e6]], [200, 200, 20], axis=1)
    frame = pd.DataFrame({"x": x, "people": weights, "y": 4 * abs(x) - 8 + offsets})
    first = xlnn.fit(frame, "y", path, weight="people")
    fitted = xlnn.load(path)
    assert named(path, "RowWeights")[:, 0].tolist() == weights.tolist()
    for result, model in ((first, fitted), (carries_on(path), xlnn.load(path))):
        assert model.columns == ("x",)
        assert (model.predict(frame)[:, 0] - 4 * abs(x) + 8).mean() == pytest.approx(9, abs=0.5)
        assert result.errors["network"] < 4.5


@pytest.mark.parametrize("cell", [-1, None, "many"])
def test_a_weight_that_is_no_count_is_refused(tmp_path, cell):
    frame = stores(4, 5).assign(people=[1] * 7 + [cell] + [1] * 12)
    with pytest.raises(BadInput, match='"people"'):
        xlnn.fit(frame, "cost", tmp_path / "m.xlsx", weight="people")


@pytest.mark.slow
def test_each_of_many_stores_gets_its_own_answer_in_every_door(tmp_path, libreoffice):
    path, new = tmp_path / "m.xlsx", stores(each=1, seed=1)
    result = xlnn.fit(stores(), "cost", path)
    found = xlnn.predict(path, new)
    assert result.layers[0] == 2
    assert result.errors["network"] < 3
    assert metrics.root_mean_squared_error(new.cost, found.predictions) < 3
    assert exported(path, new) == pytest.approx(found.predictions)
    assert xlnn.predict(path, stores()).predictions == pytest.approx(named(path, "Predictions"))
    unseen = xlnn.predict(path, new[:1].assign(store="S999", size=50))
    assert unseen.columns["flag"] == ["store has a new category"]
    assert unseen.predictions[0, 0] == pytest.approx(stores().cost.mean(), rel=0.05)
    assert with_case(path, "S999", 50)["Predict"]["B6"].value == pytest.approx(
        unseen.predictions[0, 0]
    )
    with_case(path, new.store[0], new["size"][0])
    (theirs,) = libreoffice.recalculate(path)
    assert named(theirs, "xlnn_CaseOutputs") == pytest.approx(found.predictions[0, 0], rel=1e-11)
    assert carries_on(path).errors["network"] < 10


def test_thousands_of_categories_take_an_input_for_each_class():
    frame = stores(3000, 4)
    frame["band"] = np.array(["a", "b", "c"])[frame.store.str[1:].astype(int) % 3]
    data, preparation = prepared(frame.drop(columns="cost"), "band")
    assert len(preparation.input_names) == 4
    assert (data.inputs[:, :3].argmax(axis=1) == data.targets.argmax(axis=1)).all()


@pytest.mark.parametrize("classes", [False, True])
def test_a_row_s_own_target_is_not_in_the_effect_that_it_is_trained_on(classes):
    noise = np.random.default_rng(0).normal(size=3000)
    frame = stores(1000, 3)[["store"]].assign(y=noise > 0 if classes else noise)
    data, preparation = prepared(frame, "y")
    learnt = cross_fitted(data, preparation, 0)
    assert np.corrcoef(data.inputs[:, 0], data.targets[:, 0])[0, 1] > 0.5
    assert abs(np.corrcoef(learnt.inputs[:, 0], data.targets[:, 0])[0, 1]) < 0.07


def test_skewed_amounts_also_get_effects_that_multiply():
    rng = np.random.default_rng(0)
    level, store, x = rng.normal(3, 1.5, 200), np.arange(1000) % 200, rng.normal(size=1000)
    sold = np.exp(level[store] + x)
    data, preparation = prepared(
        pd.DataFrame({"store": [f"S{n}" for n in store], "x": x, "y": sold}), "y"
    )
    assert preparation.input_names[1] == "store: effect on asinh(y)"
    assert np.corrcoef(cross_fitted(data, preparation, 0).inputs[:, 1], level[store])[0, 1] > 0.98
