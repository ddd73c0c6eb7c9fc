"""The Start, Record, Predictions and History sheets."""

import subprocess

import numpy as np
import openpyxl
import pytest

import xlnn
from tests.books import XOR, blank, cells, read, retype, typed
from tests.sheets.starters import starter, values
from xlnn.languages import LANGUAGES


def beside(book, name, rows, columns):
    """What is at this offset from the name's first cell."""
    return cells(book, name)[0][0].offset(rows, columns).value


def linear(rows, **more):
    inputs = np.random.default_rng(0).uniform(1, 9, (rows, 2))
    blocks = {"Inputs": inputs, "Targets": inputs @ [[-3], [0.5]] - 7, "Weights_1": blank(1, 3)}
    settings = {"Activation_1": "identity", "Scaling": "standard", "LearningRate": 0.1}
    return typed(**blocks | settings | more)


def test_the_status_says_what_the_last_action_did(tmp_path):
    book = starter(tmp_path, "xor")
    result = xlnn.train(book, epochs=5)
    (status,) = values(book, "xlnn_Status")
    assert "update 20." in status
    assert f"{result.loss:.6g}" in status
    assert values(book, "xlnn_Facts")[:4] == ["2-2-1, with 9 weights", 4, 20, 5]
    xlnn.reset(book)
    assert values(book, "xlnn_Status") == ["Back at the starting weights."]


def test_the_record_captions_its_blocks():
    book = typed(**XOR)
    xlnn.step(book)
    assert [beside(book, "Change_1", -1, i) for i in range(3)] == ["i = 0", "i = 1", "i = 2 (bias)"]
    assert [beside(book, "Change_1", h, -1) for h in range(2)] == ["h = 0", "h = 1"]
    assert beside(book, "Change_1", -2, -1) == "Change_1"
    assert beside(book, "Delta_2", -2, 0) == "Delta_2"


def test_the_record_leaves_out_what_the_user_placed_and_keeps_biases_apart():
    apart = {"Weights_2": [[0.7, -0.6]], "Bias_2": 0.05, "Net_1": blank(2, 1)}
    book = typed(**XOR | apart, Optimizer="adam")
    xlnn.step(book)
    assert "Net_1" not in {value for row in book["Record"].values for value in row}
    assert values(book, "BeforeBias_2") == [0.05]
    assert beside(book, "SecondMomentBias_2", -1, 0) == "i = 2 (bias)"


@pytest.mark.parametrize(("rows", "is_cut"), [(256, False), (257, True)])
def test_the_record_says_when_a_batch_is_cut_short(rows, is_cut):
    book = linear(rows, BatchSize="all")
    xlnn.step(book)
    assert read(book, "Net_1").shape == (1, 256)
    assert ("first 256 rows" in book["Record"]["A2"].value) == is_cut


def test_predictions_stand_beside_their_rows():
    book = typed(**XOR, Split=[["train"], ["train"], ["train"], ["test"]])
    xlnn.step(book)
    obtained = read(book, "Predictions")[3, 0]
    assert list(book["Predictions"].values)[-1] == (4, "test", 1, 1, 0, obtained, -obtained)


def test_a_users_own_predictions_need_no_sheet():
    book = typed(**XOR, Predictions=blank(4, 1))
    xlnn.step(book)
    assert "Predictions" not in book.sheetnames


def test_a_large_table_is_styled_by_column_and_charted_by_sample():
    book = linear(1500)
    xlnn.step(book)
    assert book["Predictions"].max_column == 3
    assert book["Predictions"].column_dimensions["C"].number_format == "0.00000"
    points = read(book, "xlnn_Points")
    rows = points[:, 0].astype(int) - 1
    assert len(set(rows)) == 200
    assert np.diff([0, *rows, 1500]).max() < 25
    assert (points[:, 2] == read(book, "Targets")[rows, 0]).all()
    assert (points[:, 3] == read(book, "Predictions")[rows, 0]).all()


def test_the_ledger_has_each_update_and_the_owners_edits():
    book = typed(**XOR)
    xlnn.step(book, 5)
    retype(book, "Weights_2", 0.3)
    xlnn.step(book)
    log = read(book, "xlnn_Log")
    assert log[:6, :3].T.tolist() == [[1, 2, 3, 4, 5, 6], [1, 1, 1, 1, 2, 2], [1, 2, 3, 4, 1, 2]]
    assert log[5, 3] == values(book, "Loss")[0]
    assert np.isnan(log[6:]).all()
    assert values(book, "xlnn_LogEdits")[4:7] == [None, "Weights_2", None]
    weights = values(book, "Weights_1") + values(book, "Weights_2")
    assert read(book, "xlnn_LogWeights")[5].tolist() == weights


def test_the_charts_show_the_ledger_and_the_points(tmp_path):
    book = openpyxl.load_workbook(xlnn.step(starter(tmp_path, "softmax", RunLength=0)).book)

    def header_of(source):
        sheet, _, address = source.numRef.f.partition("!")
        return book[sheet.strip("'")][address.replace("$", "")][0][0].offset(-1, 0).value

    loss, points = (
        [(header_of(series.xVal), header_of(series.yVal)) for series in chart.series]
        for chart in book["Training history"]._charts
    )
    assert loss == [("Update", "Training loss, after"), ("Update", "Validation loss, after")]
    assert points[1:] == [("Expected (o)", "Obtained (y)"), ("Expected (o)", "Obtained, held out")]


def test_the_equation_is_in_the_tables_own_units():
    book = linear(20, InputNames=[["price", "size"]], TargetNames="sales")
    xlnn.train(book, epochs=100)
    assert values(book, "xlnn_Equation") == ["sales = −3 × price + 0.5 × size − 7"]


def test_the_equation_shows_logarithms():
    inputs = np.random.default_rng(0).uniform(1, 9, (20, 2))
    power_law = np.e * inputs[:, :1] ** 2 / inputs[:, 1:]
    book = linear(20, Inputs=inputs, Targets=power_law, Scaling="log")
    xlnn.train(book, epochs=100)
    assert values(book, "xlnn_Equation") == ["ln(o0) = 2 × ln(x0) − 1 × ln(x1) + 1"]


def test_training_draws_no_sheet_again(tmp_path, monkeypatch):
    book = starter(tmp_path, "softmax")
    monkeypatch.delattr("xlnn.book.protocol.Edit.draw")
    xlnn.step(book)
    assert xlnn.train(book, epochs=200).updates == 3600


def test_every_language_prints_on_few_pages_with_no_hashes(tmp_path, libreoffice):
    huge = {"Scaling": "none", "Method": "finite-difference", "RunLength": 0}
    books = [xlnn.step(starter(tmp_path, "scaling", each, **huge), 8).book for each in LANGUAGES]
    for book, pdf in zip(books, libreoffice.convert(books, "pdf"), strict=True):
        text = subprocess.run(["pdftotext", pdf, "-"], capture_output=True, check=True).stdout
        assert b"###" not in text
        assert 7 <= text.count(b"\f") <= 12
        shown = [sheet for sheet in openpyxl.load_workbook(book) if sheet.sheet_state == "visible"]
        assert all(sheet.freeze_panes for sheet in shown)
