import json
import shutil
from dataclasses import asdict

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn import metrics

import xlnn
from tests.books import retype
from tests.fitting.samples import NOISE, named, sales
from xlnn.errors import Refusal


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """By the whole method; the tests that come after `brief` use a shorter one."""
    return xlnn.fit(sales(), "revenue", tmp_path_factory.mktemp("fit") / "sales.xlsx")


@pytest.fixture(scope="module")
def cells(fitted):
    return openpyxl.load_workbook(fitted.book, data_only=True)


def on_test_rows(book, name):
    return named(book, name)[named(book, "Split")[:, 0] == "test"].astype(float)


def test_new_rows_are_predicted_almost_as_well_as_the_noise_allows(fitted):
    new = sales(2000, seed=1)
    columns = xlnn.predict(fitted.book, new).columns
    assert metrics.root_mean_squared_error(new.revenue, columns["prediction"]) < 1.15 * NOISE
    inside = new.revenue.between(columns["low"], columns["high"])
    assert inside.mean() == pytest.approx(0.9, abs=0.05)
    assert fitted.weights < 1500


def test_the_report_measures_the_test_rows(fitted, cells):
    expected, obtained = on_test_rows(cells, "Targets"), on_test_rows(cells, "Predictions")
    error = metrics.root_mean_squared_error(expected, obtained)
    network, linear, mean = named(cells, "xlnn_Errors_1")[:3]
    assert list(network[:2]) == pytest.approx([40, error])
    assert [linear[1], mean[1]] == pytest.approx([3, 3], rel=0.2)  # a V has no slope
    assert fitted.errors["network"] == pytest.approx(error)
    assert cells["Report"]["A4"].value == fitted.verdict
    assert fitted.verdict.startswith("The network beats a linear model")
    assert json.loads(json.dumps(asdict(fitted)))["rows"] == {
        "train": 344,
        "validation": 16,
        "test": 40,
    }


def test_the_report_says_what_was_left_out_and_what_matters(fitted, cells):
    text = " ".join(str(cell.value) for cell in cells["Report"]["A"])
    assert "about it: id." in text and "every row: currency." in text
    price, region, weather = named(cells, "xlnn_Importance")
    assert [price[0], region[0], weather[0]] == ["price", "region", "weather"]
    assert price[3] == pytest.approx(5, abs=0.7)
    assert (region[5], region[4] - region[2]) == ("north", pytest.approx(2, abs=0.2))
    assert weather[1] < 0.02
    assert len(cells["Report"]._charts) == 7


def test_further_training_does_no_harm_and_refreshes_the_report(fitted, tmp_path):
    book = shutil.copy(fitted.book, tmp_path)
    xlnn.train(book, 100)
    after = openpyxl.load_workbook(book, data_only=True)
    expected, obtained = on_test_rows(after, "Targets"), on_test_rows(after, "Predictions")
    error = metrics.root_mean_squared_error(expected, obtained)
    assert named(after, "xlnn_Errors_1")[0, 1] == pytest.approx(error, rel=1e-12)
    assert error != fitted.errors["network"]
    assert error == pytest.approx(fitted.errors["network"], rel=0.05)


def test_a_large_network_gets_its_step_sheet_with_its_first_update(fitted, monkeypatch):
    monkeypatch.setattr("xlnn.sheets.step.spec.MAX_WEIGHTS", 10)
    book = openpyxl.load_workbook(fitted.book)
    if "Step" in book:
        del book["Step"]
    xlnn.predict(book)
    assert "Step" not in book
    assert "comes with the first update" in named(book, "xlnn_Status")[0, 0]
    xlnn.step(book)
    xlnn.reset(book)
    assert "Step" in book
    assert "comes with" not in named(book, "xlnn_Status")[0, 0]


def test_a_changed_row_does_not_change_what_the_weights_mean(fitted, cells):
    book = openpyxl.load_workbook(fitted.book)
    retype(book, "Inputs", 1e4, row=list(named(cells, "Split")[:, 0]).index("train"))
    xlnn.predict(book)
    assert on_test_rows(book, "Predictions") == pytest.approx(on_test_rows(cells, "Predictions"))


def test_an_audit_finds_nothing(fitted):
    assert not xlnn.audit(fitted.book).findings


@pytest.mark.parametrize(("edges", "lang"), [([4], "es"), ([3, 6, 9], "pt")])
def test_classes(brief, tmp_path, edges, lang):
    frame = sales()
    frame["revenue"] = np.array(["a", "b", "c", "d"])[np.digitize(frame.revenue, edges)]
    result = xlnn.fit(frame, "revenue", tmp_path / "m.xlsx", lang=lang)
    book = openpyxl.load_workbook(result.book, data_only=True)
    test = frame[named(book, "Split")[:, 0] == "test"]
    said = xlnn.predict(result.book, test).columns["prediction"]
    assert (named(book, "xlnn_Confusion_1") == metrics.confusion_matrix(test.revenue, said)).all()
    assert result.errors["network"] < result.errors["linear"] / 2
    assert "red" in result.verdict and not result.coverage


def test_several_targets_in_very_different_units(brief, tmp_path):
    frame = sales().assign(cost=lambda rows: 1e6 * rows.price**2)
    result = xlnn.fit(frame, ["revenue", "cost"], tmp_path / "m.xlsx")
    book = openpyxl.load_workbook(result.book, data_only=True)
    assert [named(book, f"xlnn_Errors_{n}")[0, 3] > 0.9 for n in (1, 2)] == [True, True]
    assert len(result.coverage) == 2


def test_an_exact_rule_stays_exact_and_is_pointed_out(brief, tmp_path):
    frame = sales().assign(revenue=lambda rows: 2 * rows.price + 1)
    result = xlnn.fit(frame, "revenue", tmp_path / "m.xlsx")
    assert result.errors["network"] < 1e-5
    assert "no hidden layer" in result.verdict
    assert "almost determines the target: price" in result.summary()


def test_noise_is_called_noise(brief, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 4)), columns=list("abcy"))
    assert "no better than the mean" in xlnn.fit(frame, "y", tmp_path / "m.xlsx").verdict


@pytest.mark.slow
def test_a_search_on_two_processes_lists_its_candidates(brief, tmp_path):
    result = xlnn.fit(sales(60), "revenue", tmp_path / "m.xlsx", search=True, budget=0.5, jobs=2)
    assert len(named(result.book, "xlnn_FitTrials")) > 6


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"seed": -1}, "seed"),
        ({"budget": 0}, "budget"),
        ({"jobs": 0}, "jobs"),
        ({"lang": "fr"}, "captions"),
        ({"watcher": lambda progress: True}, "stopped"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, options, said):
    with pytest.raises(Refusal, match=said):
        xlnn.fit(sales(), "revenue", tmp_path / "m.xlsx", **options)
    assert not list(tmp_path.iterdir())


def test_an_existing_book_is_refused_before_any_training(fitted):
    seen = []
    with pytest.raises(Refusal, match="force"):
        xlnn.fit(sales(), "revenue", fitted.book, watcher=seen.append)
    assert not seen
