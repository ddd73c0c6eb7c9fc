"""A workbook's model gives one answer through every door, or the workbook is refused."""

import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import openpyxl
import pandas as pd
import pytest

import xlnn
from tests.books import read, retype
from tests.data.samples import hand_made, houses, reshaped_book

rng = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "age": rng.integers(20, 70, 40) * 1.0,
        "size": rng.integers(500, 3000, 40) * 1.0,
        "city": ["Lima", "Cali", "Quito", "Lima"] * 10,
    }
)
TABLE = PEOPLE.assign(y=3 * PEOPLE["age"] + 0.1 * PEOPLE["size"] + 50 * (PEOPLE["city"] == "Lima"))
XOR = [[0, 0], [0, 10], [10, 0], [10, 10]], [1, 5, 5, 1]


def cells(workbook, name):
    ((sheet, area),) = workbook.defined_names[name].destinations
    found = workbook[sheet][area]
    return found if isinstance(found, tuple) else ((found,),)


def edited(path, change, *arguments):
    workbook = openpyxl.load_workbook(path)
    change(workbook, *arguments)
    workbook.save(path)
    return path


def reorder(workbook, order, names=("InputNames", "Inputs")):
    for row in (row for name in names for row in cells(workbook, name)):
        for cell, value in zip(row, [row[at].value for at in order], strict=True):
            cell.value = value


def new_book(tmp_path, table=TABLE, target="y"):
    return Path(xlnn.new(tmp_path / "book.xlsx", data=table, target=target).book)


def assert_the_doors_agree(path, table):
    """`Predictions` takes the columns by position, so it shows what the weights were trained on."""
    expected = read(path, "Predictions")
    np.testing.assert_allclose(xlnn.predict(path, table).predictions, expected, rtol=1e-10)
    model = xlnn.load(path)
    np.testing.assert_allclose(model.predict(table), expected, rtol=1e-10)
    session = onnxruntime.InferenceSession(xlnn.export(path, path.with_suffix(".onnx")).out)
    feeds = {name: table[[name]].to_numpy() for name in model.columns}
    np.testing.assert_allclose(session.run(None, feeds)[-1], expected, rtol=1e-10)
    shown = openpyxl.load_workbook(path, data_only=True)
    case = {row[0].offset(0, -1).value: row[0].value for row in cells(shown, "xlnn_PickCase")}
    answer = [row[0].value for row in cells(shown, "xlnn_CaseOutputs")]
    np.testing.assert_allclose(answer, model.predict(pd.DataFrame([case]))[0], rtol=1e-10)


@pytest.mark.parametrize("order", [[1, 0, 2, 3, 4], [4, 2, 3, 0, 1]])
def test_columns_moved_before_training_are_found_by_their_headers(tmp_path, order):
    path = edited(new_book(tmp_path), reorder, order)
    xlnn.train(path, epochs=5)
    assert_the_doors_agree(path, TABLE)
    assert read(path, "xlnn_CaseRange")[0].tolist() == [TABLE["age"].min(), TABLE["age"].max()]


def test_onnx_takes_one_matrix_in_the_table_s_order_wherever_the_columns_are(tmp_path):
    table = TABLE.assign(city=np.arange(40) % 7 * 0.5)
    path = edited(new_book(tmp_path, table), reorder, [1, 2, 0])
    expected = xlnn.predict(path).predictions
    session = onnxruntime.InferenceSession(xlnn.export(path, tmp_path / "book.onnx").out)
    (found,) = session.run(None, {"inputs": table.drop(columns="y").to_numpy()})
    np.testing.assert_allclose(found, expected, rtol=1e-10)


def test_a_column_that_is_moved_and_renamed_is_read_under_its_new_header(tmp_path):
    path = edited(new_book(tmp_path), reorder, [1, 0, 2, 3, 4])
    xlnn.step(edited(path, retype, "InputNames", "area"))
    assert_the_doors_agree(path, TABLE.rename(columns={"size": "area"}))
    with pytest.raises(xlnn.BadInput, match='no column "area"'):
        xlnn.predict(path, TABLE)


def test_a_category_whose_inputs_were_parted_is_not_guessed_at(tmp_path):
    path = edited(new_book(tmp_path), reorder, [2, 1, 0, 3, 4])
    with pytest.raises(xlnn.BadInput, match='no column "city = Cali"'):
        xlnn.predict(path, TABLE)


def test_a_transformed_column_cannot_be_given_the_header_of_the_raw_one(tmp_path):
    workbook = openpyxl.load_workbook(reshaped_book(tmp_path / "book.xlsx", "price"))
    (header,) = (cell for cell in cells(workbook, "InputNames")[0] if cell.value == "asinh(plot)")
    header.value = "plot"
    with pytest.raises(xlnn.BadInput, match=r'lost the header "asinh\(plot\)"'):
        xlnn.predict(workbook, houses())


def test_classes_that_were_moved_keep_their_names(tmp_path):
    table = PEOPLE.assign(code=PEOPLE["city"]).drop(columns="size")
    path = edited(new_book(tmp_path, table, "city"), reorder, [2, 0, 1], ("TargetNames", "Targets"))
    xlnn.train(path, epochs=20)
    assert xlnn.predict(path, table).columns["prediction"] == list(table["city"])


def test_columns_moved_after_training_are_refused_until_a_reset(tmp_path):
    path = new_book(tmp_path)
    xlnn.step(path)
    edited(path, reorder, [1, 0, 2, 3, 4])
    for door in (xlnn.step, xlnn.predict, xlnn.load):
        with pytest.raises(xlnn.BadInput, match='"age" is now column 2 of Inputs'):
            door(path)
    xlnn.reset(path)
    assert_the_doors_agree(path, TABLE)


def test_unscaled_columns_may_be_moved_with_their_weights(tmp_path):
    path = hand_made(tmp_path / "book.xlsx", weights=[(2, 3, 1), (1, 0, 0)], scaling="none")
    xlnn.step(path)
    before = xlnn.predict(path).predictions
    workbook = openpyxl.load_workbook(path)
    for a, b in (*workbook["Sheet"]["A1:B4"], *workbook["Sheet"]["A6:B7"]):
        a.value, b.value = b.value, a.value
    np.testing.assert_allclose(xlnn.predict(workbook).predictions, before)


@pytest.mark.parametrize("typed", ["Leaky ReLU", None])
def test_a_run_brings_the_predict_sheet_up_to_date_with_any_spelling(tmp_path, typed):
    path = edited(new_book(tmp_path), retype, "Activation_1", typed)
    xlnn.predict(path)
    assert not openpyxl.load_workbook(path, data_only=True)["Predict"]["A7"].value


@pytest.mark.slow
def test_the_predict_sheet_owns_up_to_a_retyped_activation(tmp_path, libreoffice):
    (path,) = libreoffice.recalculate(edited(new_book(tmp_path), retype, "Activation_1", "relu"))
    said = openpyxl.load_workbook(path, data_only=True)["Predict"]["A7"].value
    assert said.startswith("An activation has changed")


def test_a_loaded_model_describes_itself_and_cannot_be_changed(tmp_path):
    model = xlnn.load(hand_made(tmp_path / "book.xlsx"))
    assert (repr(model), model.layers) == ("<Model 2-1: o0 from a, b>", [2, 1])
    assert model.predict(pd.DataFrame({"b": [10], "a": [2]})).tolist() == [[35]]
    with pytest.raises(ValueError, match="read-only"):
        model.weights[0][0, 0] = 5


@pytest.mark.parametrize("rows", [None, TABLE[:7]])
@pytest.mark.parametrize("target", ["y", "city"])
def test_a_workbook_made_from_a_model_predicts_the_same(tmp_path, target, rows):
    path, copy = new_book(tmp_path, target=target), tmp_path / "copy.xlsx"
    xlnn.step(path)
    model = xlnn.load(path)
    assert xlnn.new(copy, model=model, data=rows).rows == (1 if rows is None else 7)
    ours, theirs = (pd.DataFrame(xlnn.predict(book, TABLE).columns) for book in (copy, path))
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-12)


def test_an_untrained_network_learns_its_scaling_in_the_workbook(tmp_path):
    network, path = xlnn.Network([2, 1], "identity", scaling="standard"), tmp_path / "book.xlsx"
    table = TABLE.drop(columns="city")
    xlnn.new(path, model=network, data=table, target="y")
    update = network.step(table[["age", "size"]], table["y"])
    assert xlnn.step(path).batch_loss == pytest.approx(update.loss)


@pytest.mark.parametrize("headers", [None, ["p", "q"]])
def test_a_workbook_made_from_a_network_predicts_and_trains_the_same(tmp_path, headers):
    network = xlnn.Network([2, 3, 1], ["tanh", "identity"], scaling="standard", batch_size="all")
    network.step(*XOR, count=3)
    frame, path = pd.DataFrame(XOR[0], columns=headers or ["x0", "x1"]), tmp_path / "book.xlsx"
    rows = {"data": frame.assign(y=np.add(XOR[1], 0.5)), "target": "y"} if headers else {}
    xlnn.new(path, model=network, **rows)
    np.testing.assert_allclose(xlnn.load(path).predict(frame), network.predict(XOR[0]), 1e-12)
    if headers:
        assert xlnn.step(path).batch_loss == pytest.approx(
            network.step(XOR[0], rows["data"].y).loss
        )


def test_a_model_s_first_update_is_not_replayed_once_its_settings_are_forgotten(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("xlnn.project.checkpoints._MAX_CHECKPOINTS", 4)
    xlnn.new(tmp_path / "book.xlsx", model=xlnn.load(hand_made(tmp_path / "model.xlsx")))
    workbook = openpyxl.load_workbook(tmp_path / "book.xlsx")
    for rate in (0.1, 0.2, 0.3, 0.4):
        retype(workbook, "LearningRate", rate)
        xlnn.step(workbook)
    with pytest.raises(xlnn.BadInput, match="no checkpoint that leads to update 1"):
        xlnn.replay(workbook, 1)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"model": "book.xlsx"}, "is a str"),
        ({"model": xlnn.Network([2, 1]), "layers": "2,1"}, "layers of its own"),
        ({"model": xlnn.Network([2, 1]), "data": TABLE, "target": "y"}, "gives 5 inputs"),
    ],
)
def test_what_does_not_make_a_workbook_of_a_model_is_refused(tmp_path, options, said):
    with pytest.raises(xlnn.BadInput, match=said):
        xlnn.new(tmp_path / "book.xlsx", **options)


@pytest.mark.parametrize("name", ["fitted", "categories-and-dates"])
def test_a_format_1_model_is_known_to_be_fitted_and_to_have_its_columns_in_order(tmp_path, name):
    path = shutil.copy(Path(__file__).with_name("stored") / f"format-1-{name}.xlsx", tmp_path)
    workbook = openpyxl.load_workbook(path)
    xlnn.reset(path)
    before = xlnn.load(path)
    retype(workbook, "Inputs", 1e4)
    xlnn.reset(workbook)
    rows = read(path, "Inputs")
    np.testing.assert_allclose(xlnn.load(workbook).outputs(rows), before.outputs(rows), 1e-11)
    assert before.interval is not None
    with pytest.raises(xlnn.BadInput, match="is now column"):
        xlnn.load(edited(path, reorder, [1, 0, *range(2, before.layers[0])]))
