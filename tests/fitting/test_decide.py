"""The threshold and its sheet, against scikit-learn's metrics, LibreOffice and ONNX Runtime."""

import zipfile

import numpy as np
import onnxruntime
import openpyxl
import pandas as pd
import pytest
from sklearn import metrics

import xlnn
from tests.books import retype
from tests.fitting.samples import named
from tests.sheets.step_books import retyped
from xlnn.errors import BadInput

pytestmark = pytest.mark.slow


def loans(rows=600):
    """About one loan in seven is bad, which is the first class in alphabetical order."""
    chance = np.random.default_rng(0)
    debt, age = chance.normal(size=(2, rows)).round(2)
    is_bad = chance.random(rows) < 1 / (1 + np.exp(2.3 - 1.3 * debt + 0.4 * age))
    return pd.DataFrame({"debt": debt, "age": age, "status": np.where(is_bad, "bad", "good")})


def held_out(book, frame):
    test = frame[named(book, "Split")[:, 0] == "test"]
    return test, xlnn.predict(book, test).columns["p_bad"]


@pytest.fixture(scope="module")
def fitted(brief, tmp_path_factory):
    frame = loans().assign(size=np.arange(600) % 3 + 1)
    return xlnn.fit(frame, "status", tmp_path_factory.mktemp("fit") / "m.xlsx", weight="size")


def test_fit_starts_the_threshold_where_the_rarer_class_is_found(fitted):
    assert fitted.positive == "bad" and 0.14 < fitted.threshold < 0.35
    assert named(fitted.book, "Threshold") == fitted.threshold
    frame = loans()
    said = xlnn.predict(fitted.book, frame).columns["prediction"]
    assert metrics.recall_score(frame.status, said, pos_label="bad") > 0.45


def test_the_workbook_opens_on_the_summary(fitted):
    book = openpyxl.load_workbook(fitted.book, data_only=True)
    assert book.sheetnames[:3] == ["Summary", "Decide", "Predict"]
    assert book.active.title == "Summary"
    assert named(book, "xlnn_DecisionOutcome")[0, 0] in [c.value for c in book.active["A"]]
    assert named(book, "xlnn_SummaryColumns")[0, 0] == "debt"
    assert "Accuracy" not in [value for row in book["Report"].values for value in row]


def test_every_door_follows_the_threshold(fitted, tmp_path):
    path, frame = retyped(fitted.book, tmp_path / "m.xlsx", Threshold=0.05), loans()
    columns = xlnn.predict(path, frame).columns
    expected = np.where(columns["p_bad"] >= 0.05, "bad", "good").tolist()
    assert columns["prediction"] == expected and expected.count("bad") > 300
    xlnn.predict(path)
    assert named(path, "xlnn_RowCalled")[:, 0].tolist() == expected
    cells = openpyxl.load_workbook(path, data_only=True)["Predict"]
    assert "bad" in [row[1] for row in cells.values if row[0] == "status"]
    xlnn.export(path, tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    said, _ = session.run(None, {"inputs": frame[["debt", "age"]].to_numpy()})
    assert said[:, 0].tolist() == expected
    xlnn.new(tmp_path / "copy.xlsx", model=xlnn.load(path))
    xlnn.export(path, tmp_path / "alone.xlsx")
    for book in (tmp_path / "copy.xlsx", tmp_path / "alone.xlsx"):
        assert (xlnn.load(book).positive, named(book, "Threshold")) == ("bad", 0.05)


@pytest.mark.parametrize("typed", [30, -0.1, "high"])
def test_a_mistyped_threshold_is_refused_with_its_cell(fitted, tmp_path, typed):
    with pytest.raises(BadInput, match="Threshold holds") as refusal:
        xlnn.predict(retyped(fitted.book, tmp_path / "m.xlsx", Threshold=typed), loans())
    assert "Decide!B6" in refusal.value.place


def test_libreoffice_follows_what_is_typed(fitted, libreoffice, tmp_path):
    path = retyped(
        fitted.book, tmp_path / "m.xlsx", Threshold=0.1, MissCost=900, FalseAlarmCost=100
    )
    test, chances = held_out(fitted.book, loans().assign(size=np.arange(600) % 3 + 1))
    weights, actual = test["size"] / test["size"].mean(), test.status == "bad"
    book = openpyxl.load_workbook(*libreoffice.recalculate(path), data_only=True)
    matrix = metrics.confusion_matrix(~actual, chances < 0.1, sample_weight=weights)
    assert named(book, "xlnn_Confusion_1").astype(float) == pytest.approx(matrix)
    recall = metrics.recall_score(actual, chances >= 0.1, sample_weight=weights)
    precision = metrics.precision_score(actual, chances >= 0.1, sample_weight=weights)
    cost = 900 * matrix[0, 1] + 100 * matrix[1, 0]
    names = "Recall", "Precision", "Cost", "BestThreshold"
    shown = [named(book, f"xlnn_{name}")[0, 0] for name in names]
    assert shown == pytest.approx([recall, precision, cost, 0.1])
    for cut, _, found, *_ in named(book, "xlnn_Gains"):
        is_called = chances >= cut - 1e-12
        assert found == pytest.approx(
            metrics.recall_score(actual, is_called, sample_weight=weights)
        )
    texts = [str(value) for row in openpyxl.load_workbook(path)["Decide"].values for value in row]
    assert max(map(len, texts)) <= 255


def test_what_was_typed_survives_a_refit_and_a_redraw(fitted, tmp_path):
    path = retyped(fitted.book, tmp_path / "m.xlsx", Threshold=0.4, MissCost=900, Language="es")
    assert xlnn.fit(path).threshold == 0.4
    assert (named(path, "Threshold"), named(path, "MissCost")) == (0.4, 900)
    sheets = openpyxl.load_workbook(path).sheetnames
    assert xlnn.fit(path, positive="GOOD").positive == "good"
    assert named(path, "Threshold") > 0.5 and named(path, "MissCost") == 900
    assert openpyxl.load_workbook(path).sheetnames == sheets


def test_every_formula_has_a_cached_value(fitted):
    formulas, values = (openpyxl.load_workbook(fitted.book, data_only=is_so) for is_so in (0, 1))
    cells = [c for title in ("Summary", "Decide") for row in formulas[title].rows for c in row]
    shown = [c for c in cells if c.data_type == "f" and not c.value.endswith(',"")')]
    shown = [c for c in shown if "must be" not in c.value]
    assert len(shown) > 100
    assert [c.coordinate for c in shown if values[c.parent.title][c.coordinate].value is None] == []


def test_a_threshold_that_its_owner_moved_stays_there(fitted, tmp_path):
    book, path = openpyxl.load_workbook(fitted.book), tmp_path / "m.xlsx"
    book.create_sheet("Mine")["B2"] = 0.6
    book.defined_names["Threshold"].attr_text = "Mine!$B$2"
    book.save(path)
    for _ in range(2):
        assert not xlnn.predict(path).notes
    assert "Mine" in openpyxl.load_workbook(path).defined_names["Threshold"].attr_text
    assert named(path, "xlnn_Gains")[0, 0] == xlnn.load(path).threshold == 0.6


def test_a_positive_class_must_be_one_of_two(tmp_path):
    with pytest.raises(BadInput, match="no class of"):
        xlnn.fit(loans(), "status", tmp_path / "m.xlsx", positive="late")
    with pytest.raises(BadInput, match="two classes"):
        xlnn.fit(loans(), "debt", tmp_path / "m.xlsx", positive="bad")


@pytest.mark.parametrize("way", ["time", "group"])
def test_tables_with_dates_or_groups_decide_on_their_cross_validation(brief, tmp_path, way):
    marks = np.arange(400) // 10
    key = pd.Timestamp("2020-01-01") + pd.to_timedelta(7 * marks, "D")
    frame = loans(400).assign(key=key if way == "time" else [f"shop {n}" for n in marks])
    result = xlnn.fit(frame, "status", tmp_path / "m.xlsx", **{way: "key"})
    rows = pd.DataFrame(named(result.book, "xlnn_FitBacktest")[:, [0, 7, 8]], dtype=float).dropna()
    _, is_good, good = rows[rows[0] == rows[0].max()].to_numpy().T
    expected = metrics.confusion_matrix(is_good, 1 - good < result.threshold)
    assert result.validation == way
    assert (named(result.book, "xlnn_Confusion_1") == expected).all()
    if way == "time":
        xlnn.predict(retyped(result.book, result.book, Inputs=0.123))
        assert not named(result.book, "xlnn_DecisionRows").any()
        assert "erased" in named(result.book, "xlnn_SummaryPredicts")[0, 0]


def test_a_deleted_row_leaves_the_backtest(brief, tmp_path):
    frame = loans(60).drop(columns="status")
    frame["y"] = (frame.debt + np.random.default_rng(1).normal(5000, 1, 60)).round(6)
    path = xlnn.fit(frame, "y", tmp_path / "m.xlsx").book
    assert "On average it misses y by" in named(path, "xlnn_SummaryHeadline")[0, 0]
    row = named(path, "Split")[:, 0].tolist().index("train")
    book = openpyxl.load_workbook(path)
    retype(book, "Targets", 5000.5, row)
    book.save(path)
    secret = f"{frame.y[row]:.9f}"[:10].encode()

    def holders():
        with zipfile.ZipFile(path) as parts:
            return [name for name in parts.namelist() if secret in parts.read(name)]

    assert holders()
    xlnn.predict(path)
    assert not holders() and not named(path, "xlnn_FitBacktest").any()
    assert "cross-validation" in xlnn.fit(path).tested and named(path, "xlnn_FitBacktest").any()
