import numpy as np
import openpyxl
import pytest
from openpyxl.workbook.defined_name import DefinedName

import xlnn
from tests.books import retype, typed
from tests.fitting.samples import named, sales
from tests.test_model import reorder
from xlnn.errors import BadInput, Diverged

pytestmark = pytest.mark.usefixtures("brief")


def bare_book(**ranges):
    """Nothing but named ranges, unscaled: a parabola far from 0."""
    book = openpyxl.Workbook()
    for x in np.linspace(100, 200, 80):
        book.active.append([x, (x - 150) ** 2])
    book.active["D1"], book.active["D2"] = "tanh", "identity"
    usual = {"Inputs": "A1:A80", "Targets": "B1:B80", "Weights_1": "F1:G8", "Weights_2": "F10:N10"}
    for name, cells in (usual | {"Activation_1": "D1", "Activation_2": "D2"} | ranges).items():
        fixed = openpyxl.utils.absolute_coordinate(cells)
        book.defined_names[name] = DefinedName(name, attr_text=f"Sheet!{fixed}")
    return book


def test_a_bare_book_gets_weights_in_its_own_cells_a_split_and_a_report():
    book = bare_book()
    result = xlnn.fit(book)
    hidden, last = (named(book, f"Weights_{k}").astype(float) for k in (1, 2))
    by_hand = np.tanh(hidden @ [120, 1]) @ last[0, :-1] + last[0, -1]
    assert by_hand == pytest.approx(900, abs=100)
    assert list(named(book, "Split")[:, 0]).count("test") == 8
    assert named(book, "xlnn_Verdict") == result.verdict


def test_fitting_again_and_undoing(tmp_path):
    path = tmp_path / "m.xlsx"
    xlnn.new(path, data=sales(100), target="revenue")
    first = xlnn.fit(path)
    sheets = openpyxl.load_workbook(path).sheetnames
    assert first.errors["network"] < first.errors["linear"] / 2
    assert not xlnn.audit(path).findings
    assert xlnn.fit(path).errors == first.errors
    assert openpyxl.load_workbook(path).sheetnames == sheets
    xlnn.undo(path)
    xlnn.undo(path)
    assert "no longer" in named(path, "xlnn_Verdict")[0, 0]


def test_a_book_with_no_test_rows_left_says_so():
    book = bare_book()
    xlnn.fit(book)
    for row in range(80):
        retype(book, "Split", "train", row)
    xlnn.predict(book)
    assert "no row as test" in named(book, "xlnn_Verdict")[0, 0]
    with pytest.raises(BadInput, match="Split"):
        xlnn.fit(book)


@pytest.mark.parametrize(
    ("ranges", "said"),
    [
        ({"Activation_2": "D1"}, "Sheet!D1: Activation_2 is tanh"),
        ({"Weights_1": "F1:F8"}, "Weights_1 has no biases"),
        ({"Inputs": "A1:A4", "Targets": "B1:B4"}, "not 4"),
    ],
)
def test_what_cannot_be_fitted_is_refused(ranges, said):
    book = bare_book(**ranges)
    with pytest.raises(BadInput, match=said):
        xlnn.fit(book)
    assert book.sheetnames == ["Sheet"]


@pytest.fixture(scope="module")
def fitted(tmp_path_factory, brief):
    return xlnn.fit(sales(60), "revenue", tmp_path_factory.mktemp("fitted") / "m.xlsx").book


def test_a_fit_leaves_no_updates_and_every_later_one_can_be_replayed():
    book = bare_book()
    xlnn.fit(book)
    assert named(book, "Updates") == 0
    first = xlnn.step(book)
    assert (first.updates, xlnn.replay(book, 1).batch_loss) == (1, first.batch_loss)


@pytest.mark.parametrize("has_journal", [True, False])
def test_reset_gives_the_fitted_model_back_after_the_rows_have_changed(fitted, has_journal):
    book, cases = openpyxl.load_workbook(fitted), sales(20, seed=1)
    before = xlnn.predict(book, cases).columns
    retype(book, "Inputs", 1e4, row=list(named(book, "Split")[:, 0]).index("train"))
    if has_journal:
        retype(book, "Weights_1", 5.0)
        xlnn.step(book)
    else:
        del book.defined_names["xlnn_Journal"]
    xlnn.reset(book)
    after = xlnn.predict(book, cases).columns
    np.testing.assert_allclose(
        [after["prediction"], after["low"]], [before["prediction"], before["low"]]
    )


def test_moved_columns_are_refused_by_reset_and_mended_by_fitting_again(fitted):
    book = openpyxl.load_workbook(fitted)
    reorder(book, [*range(1, named(book, "Inputs").shape[1]), 0])
    with pytest.raises(BadInput, match="run `xlnn fit`"):
        xlnn.reset(book)
    xlnn.fit(book)
    scored = xlnn.predict(book, sales(60)).predictions
    np.testing.assert_allclose(scored, named(book, "Predictions").astype(float))


def test_a_table_with_no_target_is_not_taken_for_a_workbook(tmp_path):
    for table in (sales(20), tmp_path / "sales.csv", openpyxl.Workbook()):
        with pytest.raises(BadInput, match="No target"):
            xlnn.fit(table)


@pytest.mark.slow
def test_undoing_a_fit_that_held_out_other_rows_owns_up_and_keeps_what_was_typed(tmp_path, small):
    path, frame = tmp_path / "m.xlsx", sales(120).assign(month=np.arange(120) // 2)
    xlnn.fit(frame[:100], "revenue", path, split="random")
    book = openpyxl.load_workbook(path)
    retype(book, "xlnn_FitBacktest", 4242)
    xlnn.fit(book, data=frame[100:], time="month")
    assert any(cell.value == 4242 for cell in book["Fit"]._cells.values())

    def tested():
        is_untested = "no row as test" in named(book, "xlnn_Verdict")[0, 0]
        return named(book, "xlnn_FitValidation")[0, 0], is_untested

    undone = xlnn.undo(book)
    assert "back at the fitted weights" in undone.summary()
    assert "The rows that the fit added stay in the table: 20." in undone.notes
    assert tested() == ("random", True)
    xlnn.redo(book)
    assert tested() == ("time", False)


def test_hidden_layers_that_overflow_are_refused_and_nothing_is_written():
    inputs = np.random.default_rng(0).standard_cauchy(size=(200, 2))
    weights = {f"Weights_{k}": [[0.5] * n] * h for k, h, n in ((1, 4, 3), (2, 3, 5), (3, 1, 4))}
    words = {"Activation_1": "exp", "Activation_2": "exp", "Activation_3": "identity"}
    book = typed(Inputs=inputs.tolist(), Targets=(inputs[:, :1] ** 2).tolist(), **weights, **words)
    sheets = book.sheetnames
    with pytest.raises(Diverged, match="Fitting diverged"):
        xlnn.fit(book)
    assert book.sheetnames == sheets
