"""Rows are held out as their table asks, and the Report and the interval follow."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.metrics import root_mean_squared_error as rmse

import xlnn
from tests.books import retype
from tests.fitting.samples import NOISE, named, sales
from xlnn.commands.splitting import SplitOptions, split_table
from xlnn.data.examples import examples_in
from xlnn.data.reader import read_table
from xlnn.errors import BadInput
from xlnn.fitting.forecasting import forward_folds
from xlnn.fitting.task import TASKS
from xlnn.nn.dataset import TEST, TRAIN

pytestmark = pytest.mark.slow


def monthly(months=72):
    """A trend of 1 a month, a December of +20, and noise of 1."""
    dates = pd.date_range("2015-01-01", periods=months, freq="MS")
    noise = np.random.default_rng(0).normal(size=months)
    return pd.DataFrame(
        {"month": dates, "y": 100 + np.arange(months) + 20 * (dates.month == 12) + noise}
    )


def patients(count=40, seed=0):
    """Each patient has a level of their own, with a spread of 3."""
    chance = np.random.default_rng(seed)
    frame = pd.DataFrame({"patient": np.repeat([f"P{seed}-{n}" for n in range(count)], 6)})
    frame["dose"] = chance.uniform(0, 5, len(frame))
    levels = np.repeat(chance.normal(0, 3, count), 6)
    return frame.assign(y=frame.dose + levels + chance.normal(0, NOISE, len(frame)))


def plain(rows=300):
    return sales(rows).rename(columns={"revenue": "y"})


def held_out(frame, **options):
    examples = examples_in(read_table(frame, ["y"]), ["y"])
    return split_table(examples, TASKS[examples.task], 0, SplitOptions(**options))


def with_dates(name, span, effect):
    days = np.random.default_rng(1).integers(0, span, 300)
    dates = pd.Timestamp("1960-01-01") + pd.to_timedelta(days, "D")
    return plain().assign(**{name: dates}, y=lambda rows: rows.y + effect * days / span)


@pytest.mark.parametrize(
    ("frame", "method"),
    [
        (plain(), "random"),
        (plain().sort_values("y"), "random"),
        (plain().sort_values("price"), "random"),
        (monthly(), "time"),
        (monthly().sample(frac=1, random_state=0), "time"),
        (monthly(40).assign(year=range(1980, 2020)).drop(columns="month"), "time"),
        (with_dates("sold", 900, 9), "time"),
        (with_dates("sold", 900, 0), "random"),
        (with_dates("birth date", 900, 9), "random"),
        (with_dates("date", 20_000, 9), "random"),
        (patients(), "group"),
        (patients().sample(frac=1, random_state=0), "group"),
        (patients().drop(columns="patient"), "runs"),
    ],
)
def test_the_rows_decide_the_method(frame, method):
    assert held_out(frame)[0].method == method


def test_options_overrule_the_evidence():
    assert held_out(monthly(), split="random")[0].method == "random"
    assert held_out(with_dates("sold", 900, 0), time="SOLD")[0].method == "time"
    assert held_out(plain(), group="region")[0].method == "group"
    assert "id" in held_out(plain(), time="id")[2].input_names
    pairs = plain().assign(pair=[f"p{n * 2 // 3}" for n in range(300)])
    splitter, _, preparation = held_out(pairs, group="pair")
    assert (splitter.method, splitter.structure.units_are) == ("group", "groups")
    assert ("identifier", "pair", 0) in preparation.notes


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"time": "region"}, "does not hold 3 different times"),
        ({"time": "y"}, "not among the inputs"),
        ({"group": "currency"}, "does not mark 3 different groups"),
        ({"split": "region"}, "no part of a split"),
        ({"split": "random", "time": "price"}, "cannot also go by time"),
        ({"group": "regoin"}, "no column"),
    ],
)
def test_an_unusable_option_is_refused(tmp_path, options, said):
    with pytest.raises(BadInput, match=said):
        xlnn.fit(plain(), "y", tmp_path / "m.xlsx", **options)


def test_repeated_rows_stay_on_one_side_of_every_split():
    twice = pd.concat([plain(100)] * 2).assign(id=range(1, 201))
    splitter, split, _ = held_out(twice)
    assert TEST in split and (split[:100] == split[100:]).all()
    for fold in splitter.folds(np.flatnonzero(split == TRAIN)):
        assert np.array_equal(*np.split(fold, 2))


def test_each_fold_learns_only_from_before_its_rows():
    periods = held_out(monthly().sample(frac=1, random_state=0))[0].structure.periods
    learnt, folds = forward_folds(periods)
    assert len(folds) == 4
    for known, fold in zip(learnt, folds, strict=True):
        assert periods.times[known].max() < periods.times[fold].min()


def test_a_year_beside_the_date_is_left_out_with_a_note():
    preparation = held_out(monthly().assign(year=lambda rows: rows.month.dt.year))[2]
    assert [field.name for field in preparation.fields] == ["month"]
    assert ("follows_time", "year", 0) in preparation.notes


def on_the_predict_sheet(path, tmp_path, *case):
    """The prediction and its bounds, from the sheet's formulas."""
    book = openpyxl.load_workbook(path)
    for row, value in enumerate(case):
        retype(book, "xlnn_PickCase", value, row)
    book.save(copy := tmp_path / "case.xlsx")
    xlnn.predict(copy)
    rows = openpyxl.load_workbook(copy, data_only=True)["Predict"].values
    return list(next(row for row in rows if row[0] == "y")[1:4])


@pytest.fixture(scope="module")
def dated(tmp_path_factory):
    return xlnn.fit(monthly()[:60], "y", tmp_path_factory.mktemp("dated") / "m.xlsx")


def test_a_forecast_follows_trend_and_season_with_a_widening_interval(dated, tmp_path):
    later = monthly()[60:]
    found = xlnn.predict(dated.book, later)
    assert (dated.validation, dated.rows["train"], found.flagged) == ("time", 60, 0)
    assert rmse(later.y, found.columns["prediction"]) < 2
    assert dated.errors["network"] < 2.5 and 12 <= dated.errors["naive"] < 18
    assert (np.diff(found.columns["high"] - found.columns["low"])[:10] > 0).all()
    last = [found.columns[name][-1] for name in ("prediction", "low", "high")]
    case = later.month.iloc[-1].to_pydatetime()
    assert on_the_predict_sheet(dated.book, tmp_path, case) == pytest.approx(last, rel=1e-9)
    xlnn.new(tmp_path / "copy.xlsx", model=xlnn.load(dated.book))
    assert xlnn.predict(tmp_path / "copy.xlsx", later).columns["high"][-1] == pytest.approx(last[2])


def test_a_forecaster_also_answers_well_for_a_gap_in_its_past(tmp_path):
    """Each shop drifts on its own, so its latest level says little about its early years."""
    chance = np.random.default_rng(0)
    frame = pd.DataFrame([(y, f"S{n}") for y in range(1990, 2020) for n in range(12)])
    frame.columns = "year", "shop"
    years, shops = np.divmod(np.arange(len(frame)), 12)
    waves = np.sin(years / 6 + chance.uniform(0, 6, 12)[shops])
    frame["y"] = 50 + years + 10 * waves + chance.normal(size=len(frame))
    is_gap = (chance.random(len(frame)) < 0.15) & (years < 25)
    fitted = xlnn.fit(frame[~is_gap], "y", path := tmp_path / "shops.xlsx", time="year")
    predicted = xlnn.predict(path, frame[is_gap].drop(columns="y")).columns["prediction"]
    assert fitted.validation == "time"
    assert rmse(frame.y[is_gap], predicted) < 2  # the noise is 1


def test_the_report_owns_up_to_changed_weights_until_the_next_fit(brief, dated):
    book = openpyxl.load_workbook(dated.book)
    xlnn.train(book, 5)
    assert named(book, "xlnn_Verdict")[0, 0].startswith("The weights have changed")
    sheets, again = book.sheetnames, xlnn.fit(book)
    assert (again.validation, book.sheetnames) == ("time", sheets)
    assert "changed" not in again.verdict
    assert again.errors["naive"] == pytest.approx(dated.errors["naive"])


def test_new_groups_have_their_own_error_and_interval(tmp_path):
    result = xlnn.fit(patients(), "y", tmp_path / "m.xlsx")
    assert result.validation == "group"
    assert result.errors["network"] == result.errors["new_groups"] == pytest.approx(3, rel=0.3)
    assert result.errors["seen_groups"] < 2 * NOISE
    for rows in (patients(), patients(200, seed=1)):
        found = xlnn.predict(result.book, rows).columns
        assert rows.y.between(found["low"], found["high"]).mean() > 0.8
        first = [found[name][0] for name in ("prediction", "low", "high")]
        case = rows.patient[0], rows.dose[0]
        assert on_the_predict_sheet(result.book, tmp_path, *case) == pytest.approx(first, rel=1e-9)
        assert (first[2] - first[1] < 3) == (len(rows) == 240)


def test_the_owners_split_is_kept_and_is_no_input(brief, tmp_path):
    frame = plain(120).assign(Split=["Train"] * 90 + ["Test"] * 30)
    result = xlnn.fit(frame, "y", tmp_path / "m.xlsx")
    assert (result.validation, result.rows) == ("given", {"train": 90, "validation": 0, "test": 30})
    assert "Split" not in xlnn.load(result.book).columns
    predicted = xlnn.predict(result.book, frame[90:]).predictions
    assert result.errors["network"] == pytest.approx(rmse(frame.y[90:], predicted))
    with pytest.raises(BadInput, match="your own split"):
        xlnn.fit(result.book, split="random")


def test_a_small_table_is_judged_on_all_its_training_rows(brief, tmp_path):
    result = xlnn.fit(plain(40), "y", tmp_path / "m.xlsx")
    assert named(result.book, "xlnn_Errors_1")[0, 0] == result.rows["train"] == 34
    assert "cross-validation in 8 folds" in result.tested and "ran from" in result.tested
