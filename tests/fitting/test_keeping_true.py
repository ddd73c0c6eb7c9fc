"""A fitted model is checked on later rows, fitted again with them, and handed on without any."""

import json
import shutil
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.metrics import log_loss, root_mean_squared_error

import xlnn
from tests.books import retype
from tests.fitting.samples import named, sales
from xlnn.book.opening import open_book
from xlnn.errors import BadInput
from xlnn.project.cells import Cells
from xlnn.project.codec import expand_lines
from xlnn.project.journal import read_journal

pytestmark = pytest.mark.usefixtures("small")


def orders(rows, seed=0):
    ids = [f"ZQ-{seed}-{row}" for row in range(rows)]
    frame = sales(rows, seed).drop(columns=["id", "currency"])
    return frame.assign(customer_ref=ids, margin_note=np.arange(rows) % 3)


def with_regions(rows, *regions):
    """The first of the new regions earns 8 more, and the second 16."""
    frame = orders(rows, seed=2)
    which = np.arange(rows) % len(regions)
    revenue = 2 * (frame.price - 5).abs() + 8 * (which + 1)
    return frame.assign(region=np.array(regions)[which], revenue=revenue)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory, small):
    frame = orders(150)
    frame.loc[:20, "weather"] = 7.654321 + np.arange(21) / 1e6
    path = tmp_path_factory.mktemp("fitted") / "m.xlsx"
    return xlnn.fit(frame, "revenue", path, drop="margin_note", split="random"), frame


@pytest.fixture
def book(fitted, tmp_path):
    path = tmp_path / "copy.xlsx"

    shutil.copy(fitted[0].book, path)
    return path


def answers(book, cases):
    columns = xlnn.predict(book, cases).columns
    return np.array([columns[name] for name in ("prediction", "low", "high")])


def test_a_table_with_its_target_is_measured_beside_the_promise(fitted):
    result, frame = fitted
    later = frame.assign(revenue=frame.revenue + 3)
    scored = xlnn.predict(result.book, later)
    columns, checked = scored.columns, scored.checked
    assert checked.error == pytest.approx(
        root_mean_squared_error(later.revenue, columns["prediction"])
    )
    assert checked.coverage == [later.revenue.between(columns["low"], columns["high"]).mean()]
    assert checked.promised_error == pytest.approx(result.errors["network"])
    assert "Consider fitting again" in scored.summary()
    assert scored.drifted == ()
    assert xlnn.predict(result.book, later.drop(columns="revenue")).checked is None


def test_the_columns_that_have_drifted_are_named(fitted):
    result, frame = fitted
    later = frame.assign(price=frame.price + 3, region=["east", "north"] * 75)
    assert xlnn.predict(result.book, later).drifted == ("price", "region")


def test_classes_are_measured_by_log_loss_and_a_new_one_is_not_learnt(tmp_path):
    frame = sales(60).assign(revenue=lambda f: np.where(f.revenue > 6, "high", "low"))
    xlnn.new(path := tmp_path / "c.xlsx", data=frame, target="revenue")
    frame.loc[0, "revenue"] = "pending"
    scored = xlnn.predict(path, frame)
    assert scored.checked.error == pytest.approx(
        log_loss(frame.revenue[1:], scored.predictions[1:])
    )
    assert "usable target: 1" in scored.summary()
    with pytest.raises(BadInput, match=r'row 0.*"pending" is none of the classes'):
        xlnn.fit(path, data=frame)


@pytest.mark.slow
@pytest.mark.parametrize("regions", [("east",), ("east", "isles")])
def test_new_rows_teach_new_categories_and_undo_takes_that_back(book, regions):
    new = with_regions(100, *regions)
    before = answers(book, new)
    result = xlnn.fit(book, data=new)
    assert (result.added, sum(result.rows.values()), result.validation) == (100, 250, "random")
    assert result.compared.new < result.compared.old / 3
    after = answers(book, new)
    assert root_mean_squared_error(new.revenue, after[0]) < 2
    assert not any("region" in flag for flag in xlnn.predict(book, new).columns["flag"])
    xlnn.undo(book)
    np.testing.assert_allclose(answers(book, new), before)
    np.testing.assert_allclose(xlnn.predict(book).predictions[150:, 0], before[0])
    xlnn.redo(book)
    np.testing.assert_allclose(answers(book, new), after)
    np.testing.assert_allclose(xlnn.predict(book).predictions[150:, 0], after[0])
    again = xlnn.fit(book, data=new)
    assert (again.added, again.validation) == (0, "random")
    assert "work of yours" not in again.summary()


@pytest.mark.slow
def test_pasted_rows_are_taken_in_and_a_typed_value_on_the_fit_sheet_is_kept(book):
    sheets = openpyxl.load_workbook(book)
    new = orders(30, seed=3).assign(price=lambda frame: frame.price + 20, region="north")
    for row in new.itertuples(index=False):
        sheets["Table"].append(row)
    retype(sheets, "IntervalBase", 123.0)
    assert xlnn.fit(sheets).added == 30
    assert named(sheets, "Inputs")[150:, 0].tolist() == new.price.tolist()
    assert 123.0 in [value for row in sheets["Fit"].values for value in row]
    assert named(sheets, "IntervalBase") != 123.0


@pytest.mark.slow
def test_later_dates_are_compared_forward_in_time(tmp_path):
    months = pd.date_range("2015-01-01", periods=84, freq="MS")
    level = 100 + np.arange(84) + 3 * np.maximum(np.arange(84) - 59, 0)
    frame = pd.DataFrame(
        {"month": months, "sold": level + np.random.default_rng(0).normal(size=84)}
    )
    xlnn.fit(frame[:60], "sold", path := tmp_path / "t.xlsx")
    result = xlnn.fit(path, data=frame[60:])
    assert (result.validation, result.rows["train"]) == ("time", 84)
    assert result.compared.new < result.compared.old
    assert xlnn.load(path).predict(frame[-1:])[0, 0] == pytest.approx(level[-1], rel=0.05)


@pytest.mark.slow
def test_effects_forget_the_rows_that_are_later_marked_test(tmp_path):
    chance = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"kind": np.repeat([f"k{n}" for n in range(70)], 5), "x": chance.random(350)}
    )
    frame["y"] = np.repeat(chance.normal(size=70), 5) + chance.normal(0, 0.1, 350)
    sheets = openpyxl.load_workbook(xlnn.fit(frame, "y", tmp_path / "e.xlsx", split="random").book)
    assert abs(named(sheets, "Inputs")[:50, 0].astype(float)).max() > 0.5
    for row in range(50):
        retype(sheets, "Split", "test", row)
    assert xlnn.fit(sheets).compared is None
    assert abs(named(sheets, "Inputs")[:50, 0].astype(float)).max() < 1e-4


def test_an_exported_model_predicts_the_same_and_holds_no_row(fitted, tmp_path):
    result, frame = fitted
    xlnn.export(result.book, out := tmp_path / "alone.xlsx")
    cases = orders(30, seed=4).assign(weather=np.linspace(-50, 50, 30))
    np.testing.assert_allclose(answers(out, cases), answers(result.book, cases), 1e-12)
    mine, theirs = (xlnn.predict(each, cases) for each in (result.book, out))
    assert (theirs.checked, theirs.drifted) == (mine.checked, ("weather",))
    xlnn.predict(out)

    planted = ["ZQ-", "customer_ref", "margin_note", "7.6543", *(str(v)[:9] for v in frame.revenue)]
    for path, leaks in ((result.book, True), (out, False)):
        with zipfile.ZipFile(path) as parts:
            text = "".join(parts.read(name).decode() for name in parts.namelist())
        assert {each in text for each in planted[:4]} == {leaks}
        assert any(each in text for each in planted[4:]) == leaks
    with open_book(out, reading=True) as sheets:
        journal = read_journal(Cells(sheets))
    assert journal.rows[0] == 1 and not journal.earlier and journal.training.last is None
    copies = [line for s in journal.sheets.values() for line in expand_lines(s.formulas)]
    assert copies and not any(each in json.dumps(copies) for each in planted)
    for command in (xlnn.step, xlnn.train, xlnn.fit):
        with pytest.raises(BadInput, match="exported model"):
            command(out)
    with pytest.raises(BadInput, match="would replace"):
        xlnn.export(result.book, result.book, force=True)


def test_an_exported_model_of_two_classes_keeps_its_threshold(tmp_path):
    frame = sales(60).assign(revenue=lambda f: np.where(f.revenue > 8, "high", "low"))
    sheets = openpyxl.load_workbook(xlnn.fit(frame, "revenue", tmp_path / "c.xlsx").book)
    retype(sheets, "Threshold", 0.0)
    xlnn.export(sheets, out := tmp_path / "alone.xlsx")
    assert named(out, "Threshold") == 0
    assert set(xlnn.predict(out, frame).columns["prediction"]) == {"high"}
