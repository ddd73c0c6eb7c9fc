import csv
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

import xlnn
from tests.books import value_rows
from tests.data.samples import hand_made, houses, trained, with_targets, written
from xlnn.cli import main


@pytest.fixture
def book(tmp_path):
    return hand_made(tmp_path / "book.xlsx")


def test_predictions_need_no_targets(book):
    assert xlnn.predict(book).predictions.tolist() == [[33], [95], [67]]
    assert value_rows(book, "Predictions") == [[33], [95], [67]]


def test_a_frame_is_scored_by_header_and_the_book_left_alone(book):
    before = book.read_bytes()
    result = xlnn.predict(book, pd.DataFrame({"B": [10, 50], "note": ["x", "y"], "a": [2, 2]}))
    assert result.columns["prediction"].tolist() == [35, 155]
    assert result.columns["flag"] == ["", "b is outside 10 to 30"]
    assert (result.flagged, result.first_flag) == (1, "b is outside 10 to 30")
    assert book.read_bytes() == before


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_a_scored_file_opens_as_its_table_did(book, tmp_path, encoding):
    text = 'Año 2024\r\nb;A;code;note\r\n10;1,25;007;"é; ok"\r\n\r\n20,0;2;008\r\n'
    xlnn.predict(book, written(tmp_path / "t.csv", text, encoding), out=tmp_path / "o.csv")
    assert (tmp_path / "o.csv").read_bytes() == (
        'Año 2024\r\nb;A;code;note;prediction;flag\r\n10;1,25;007;"é; ok";33,5;\r\n'
        "\r\n20,0;2;008;;65,0;\r\n"
    ).encode("utf-8-sig")


def test_a_scored_workbook_keeps_its_own_cells(book, tmp_path):
    table = openpyxl.Workbook()
    for row in (["Cases"], ["a", "b", "flag"], [1, "=5*2", "x"], [], [2, 20]):
        table.active.append(row)
    table.create_sheet("Notes")
    table.save(tmp_path / "t.xlsx")
    xlnn.predict(book, tmp_path / "t.xlsx", out=tmp_path / "o.xlsx")
    scored = openpyxl.load_workbook(tmp_path / "o.xlsx")
    assert scored.sheetnames == ["Sheet", "Notes"]
    assert list(scored.active.values)[1:] == [
        ("a", "b", "flag", "prediction", "flag_2"),
        (1, "=5*2", "x", 33, None),
        (None,) * 5,
        (2, 20, None, 65, None),
    ]


def test_the_json_has_no_arrays_and_tells_of_a_header_that_was_taken(book, tmp_path):
    table = written(tmp_path / "t.csv", "a,b,Prediction\n1,10,0\n")
    run = CliRunner().invoke(main, ["predict", str(book), "--data", str(table), "--json"])
    result = json.loads(run.stdout)
    assert not {"predictions", "columns"} & result.keys()
    assert result["notes"] == ["Since the table has such headers already, see prediction_2."]


def test_a_row_of_totals_is_kept_but_not_scored(book, tmp_path):
    table = written(tmp_path / "t.csv", "who,a,b\nx,1,10\nTotal,1,10\n")
    result = xlnn.predict(book, table, out=tmp_path / "o.csv")
    assert (tmp_path / "o.csv").read_text().splitlines()[1:] == ["x,1,10,33.0,", "Total,1,10"]
    assert "t.csv, line 3" in result.summary()


def test_one_kind_of_file_into_another(book, tmp_path):
    table = written(tmp_path / "t.csv", "a;b;code;day\n1,5;10;007;25/03/2024\n")
    xlnn.predict(book, table, out=tmp_path / "o.xlsx")
    row = list(openpyxl.load_workbook(tmp_path / "o.xlsx").active.values)[1]
    assert row[:5] == (1.5, 10, "007", pd.Timestamp("2024-03-25"), 34)
    xlnn.predict(book, tmp_path / "o.xlsx", out=tmp_path / "o.tsv")
    assert (tmp_path / "o.tsv").read_text().splitlines()[
        1
    ] == "1.5\t10\t007\t2024-03-25\t34\t\t34.0\t"


def test_text_that_looks_like_a_formula_stays_text(tmp_path):
    lines = [f"{'@x' if n % 2 else '-y'},{-n},{'=1+1' if n % 2 else '+z'}\n" for n in range(20)]
    table = written(tmp_path / "t.csv", "=cmd,n,@y\n" + "".join(lines))
    book = trained(tmp_path / "book.xlsx", table, "@y")
    xlnn.predict(book, table, out=tmp_path / "o.csv")
    rows = list(csv.reader((tmp_path / "o.csv").read_text().splitlines()))
    assert rows[0] == ["'=cmd", "n", "'@y", "prediction", "p_+z", "p_=1+1", "flag"]
    assert rows[2][:4] == ["'@x", "-1", "'=1+1", "'=1+1"]
    assert xlnn.predict(book, tmp_path / "o.csv").flagged == 0
    xlnn.predict(book, table, out=tmp_path / "o.xlsx")
    for path in (book, tmp_path / "o.xlsx"):
        cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet for cell in row]
        assert {cell.data_type for cell in cells if cell.value in ("=cmd", "=1+1")} == {"s"}


@pytest.mark.parametrize(
    ("text", "message"),
    [("a,c\n1,2\n", 'no column "b"'), ("a,b\n1,2\n3,\n", "line 3, column B: .* empty cell")],
)
def test_a_table_that_does_not_suit_is_refused(book, tmp_path, text, message):
    with pytest.raises(xlnn.BadInput, match=message):
        xlnn.predict(book, written(tmp_path / "t.csv", text), out=tmp_path / "o.csv")
    assert not (tmp_path / "o.csv").exists()


def test_nothing_is_replaced_unasked(book, tmp_path):
    table, out = written(tmp_path / "t.csv", "a,b\n1,10\n"), written(tmp_path / "o.csv", "mine")
    with pytest.raises(xlnn.FileTrouble, match="--force"):
        xlnn.predict(book, table, out=out)
    assert out.read_text() == "mine"
    with pytest.raises(xlnn.BadInput, match="holds the network"):
        xlnn.predict(book, table, out=book, force=True)
    xlnn.predict(book, table, out=out, force=True)
    assert out.read_text() == "a,b,prediction,flag\n1,10,33.0,\n"


@pytest.mark.parametrize(
    ("targets", "headers"),
    [
        (["band"], ["prediction", "p_low", "p_mid", "p_top"]),
        (["dear"], ["prediction", "p_no", "p_yes"]),
        (["price", "plot"], ["prediction_price", "prediction_plot"]),
    ],
)
def test_a_table_scores_as_its_own_rows_of_inputs_do(tmp_path, targets, headers):
    frame = with_targets(houses(), *targets)
    book = trained(tmp_path / "book.xlsx", frame, *targets, epochs=60)
    result = xlnn.predict(book, frame.drop(columns=targets))
    assert list(result.columns) == [*headers, "flag"]
    assert result.flagged == 0
    np.testing.assert_allclose(result.predictions, value_rows(book, "Predictions"), rtol=1e-12)
    if len(targets) == 1:
        assert (frame[targets[0]] == result.columns["prediction"]).mean() > 0.85


def test_a_clean_table_of_numbers_appears_as_it_is(tmp_path):
    frame = houses()[["plot", "price"]].assign(n=np.arange(120) % 7)
    xlnn.new(tmp_path / "book.xlsx", data=frame, target="price")
    assert value_rows(tmp_path / "book.xlsx", "Inputs") == frame[["plot", "n"]].to_numpy().tolist()
    assert value_rows(tmp_path / "book.xlsx", "Targets") == frame[["price"]].to_numpy().tolist()
    assert "Table" not in openpyxl.load_workbook(tmp_path / "book.xlsx").sheetnames


def test_headers_that_are_numbers_are_not_learnt_from(tmp_path):
    frame = pd.DataFrame({2020: [1.5, 2, 3], "b": [3, 1, 2], 2021: [5.5, 6, 9]})
    assert xlnn.new(tmp_path / "book.xlsx", data=frame, target="2021").rows == 3
    result = xlnn.predict(tmp_path / "book.xlsx", frame)
    np.testing.assert_allclose(
        result.predictions, value_rows(tmp_path / "book.xlsx", "Predictions")
    )


def test_any_other_table_is_kept_beside_its_inputs(tmp_path):
    frame = with_targets(houses(), "price")
    xlnn.new(tmp_path / "book.xlsx", data=frame, target="price")
    kept = pd.read_excel(tmp_path / "book.xlsx", "Table", header=3, engine="openpyxl")
    pd.testing.assert_frame_equal(kept, frame, check_dtype=False)


def test_a_damaged_preparation_is_refused_with_its_cell(tmp_path):
    frame = with_targets(houses(), "price")
    xlnn.new(tmp_path / "book.xlsx", data=frame, target="price")
    workbook = openpyxl.load_workbook(tmp_path / "book.xlsx")
    cell = next(c for row in workbook["Preparation"] for c in row if c.value == "sine")
    cell.value = "cosine"
    with pytest.raises(xlnn.BadInput, match=f'Preparation!{cell.coordinate}: This holds "cosine"'):
        xlnn.predict(workbook, frame)


def test_deleting_the_preparation_sheet_changes_no_prediction(tmp_path):
    frame = with_targets(houses(), "band")
    xlnn.new(tmp_path / "book.xlsx", data=frame, target="band")
    workbook = openpyxl.load_workbook(tmp_path / "book.xlsx")
    before = xlnn.predict(workbook, frame)
    del workbook["Preparation"]
    assert xlnn.predict(workbook, frame).predictions.tolist() == before.predictions.tolist()


def test_a_header_retyped_in_the_book_leaves_the_classes_their_names(tmp_path):
    frame = houses()[["plot", "dear"]]
    xlnn.new(tmp_path / "book.xlsx", data=frame, target="dear")
    workbook = openpyxl.load_workbook(tmp_path / "book.xlsx")
    next(c for row in workbook["Data"] for c in row if c.value == "plot").value = "area"
    columns = xlnn.predict(workbook, frame.rename(columns={"plot": "area"})).columns
    assert list(columns) == ["prediction", "p_no", "p_yes", "flag"]


def test_a_table_longer_than_a_sheet_is_refused(tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2] * 530_000, "y": 2.5})
    with pytest.raises(xlnn.BadInput, match="1,060,000 rows, and the limit"):
        xlnn.new(tmp_path / "book.xlsx", data=frame, target="y")


def test_a_hand_made_softmax_names_its_classes(tmp_path):
    book = hand_made(tmp_path / "book.xlsx", "softmax", [(0, 0, 0), (0, 0, np.log(3))])
    columns = xlnn.predict(book, pd.DataFrame({"a": [1], "b": [10]})).columns
    assert (columns["prediction"], columns["p_o1"][0]) == (["o1"], pytest.approx(0.75))


def test_concrete_with_the_settings_untouched(shared, tmp_path):
    frame = pd.read_csv(shared / "data" / "concrete.csv")
    held_out = np.random.default_rng(1).random(len(frame)) < 0.25
    book = trained(tmp_path / "c.xlsx", frame[~held_out], "compressive_strength", epochs=200)
    errors = xlnn.predict(book, frame[held_out]).predictions[:, 0] - frame[held_out].iloc[:, -1]
    assert np.sqrt((errors**2).mean()) < 7
