import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import xlnn
from tests.books import cells, read, retype, saved
from tests.sheets.starters import values
from xlnn.project.names import SETTINGS

RECIPE = """
layers = [2, 1]
activations = ["Identity"]
weights = [[[0.1, 0.30000000000000004, 0]]]

[settings]
optimizer = "Adam"

[data]
input_names = ["=1+1", "año"]
inputs = [[1, 2], [3, 4.5]]
targets = [[1], [0]]
split = ["train", "Test"]

[notes.es]
title = "Mi red"
"""


@pytest.fixture
def out(tmp_path):
    return tmp_path / "new.xlsx"


@pytest.fixture
def table(tmp_path):
    rows = [f"{a},{b},{3 * a - b + 100}" for a in range(0, 60, 10) for b in range(5)]
    (tmp_path / "table.csv").write_text("\n".join(["a,b,y", *rows]))
    return tmp_path / "table.csv"


def from_recipe(out, text):
    out.with_suffix(".toml").write_text(text, encoding="utf-8")
    return xlnn.new(out, template=out.with_suffix(".toml"))


def test_layers_give_the_defaults_beside_sample_rows(out):
    created = xlnn.new(out, layers="2, 3,1")
    assert (created.layers, created.weights, created.rows) == ([2, 3, 1], 13, 6)
    book = openpyxl.load_workbook(out, read_only=True)
    assert {name: values(book, name)[0] for name in SETTINGS} == {
        name: setting.default for name, setting in SETTINGS.items()
    } | {"RunLength": 200}
    assert values(book, "Activation_2") == ["sigmoid"]
    assert book.sheetnames[:3] == ["Network", "Data", "Start"]
    assert book.active.title == "Start"
    assert xlnn.train(out).loss < 0.01


def test_the_starting_weights_are_those_that_the_seed_gives(out, tmp_path):
    book = openpyxl.load_workbook(xlnn.new(out, layers=[1, 1]).book)
    retype(book, "Weights_1", None, 0, 0)
    retype(book, "Weights_1", None, 0, 1)
    cleared = xlnn.step(saved(book, tmp_path)).book
    assert values(cleared, "Before_1") == values(out, "Weights_1")


def test_cells_to_type_in_have_drop_downs_and_a_look_of_their_own(out):
    book = openpyxl.load_workbook(xlnn.new(out, template="XOR").book)
    rules = book["Network"].data_validations.dataValidation
    offered = {str(rule.sqref): rule.formula1 for rule in rules}
    first = {name: cells(book, name)[0][0] for name in book.defined_names}
    assert offered[first["Optimizer"].coordinate] == '"delta-rule,adam"'
    assert "softmax" in offered[first["Activation_2"].coordinate]
    assert "softmax" not in offered[first["Activation_1"].coordinate]
    typed, computed = (
        {first[name].fill.fgColor.rgb for name in names}
        for names in (("Inputs", "Weights_1", "Seed"), ("Net_1", "Before_1", "Predictions", "Loss"))
    )
    assert len(typed) == 1
    assert not typed & computed


def test_the_language_changes_captions_and_no_name(out, tmp_path):
    books = (
        xlnn.new(tmp_path / "en.xlsx", template="sine"),
        xlnn.new(out, template="sine", lang="PT"),
    )
    english, portuguese = (openpyxl.load_workbook(each.book, read_only=True) for each in books)
    assert portuguese.sheetnames[:3] == ["Rede", "Dados", "Início"]
    assert set(portuguese.defined_names) == set(english.defined_names)
    assert values(out, "Activation_1") == ["tanh"]


def test_a_table_may_be_given_other_layers(out, table):
    assert xlnn.new(out, data=table, target="y", layers="2,5,4,1").layers == [2, 5, 4, 1]
    xlnn.train(out, epochs=300)
    assert np.abs(read(out, "Predictions") - read(out, "Targets")).mean() < 5


def test_layers_that_do_not_suit_the_table_are_refused(out, table):
    with pytest.raises(xlnn.BadInput, match="as in 2,8,1"):
        xlnn.new(out, data=table, target="y", layers="3,8,2")


def test_an_xlsm_has_macros(tmp_path):
    book = xlnn.new(tmp_path / "new.xlsm", template="xor").book
    assert "xl/vbaProject.bin" in zipfile.ZipFile(book).namelist()


def test_an_exercise_gives_no_answers_away(out):
    book = openpyxl.load_workbook(xlnn.new(out, template="mazur", exercise=True).book)
    assert len(book.sheetnames) == 1
    assert values(book, "Net_1") == [None, None]


def test_an_existing_file_is_replaced_only_by_force(out):
    out.write_text("mine")
    with pytest.raises(xlnn.Refusal, match="--force"):
        xlnn.new(out, template="xor")
    assert out.read_text() == "mine"
    xlnn.new(out, template="xor", force=True)
    assert values(out, "Targets") == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({}, "nothing to make"),
        ({"template": "xr"}, "Choose one of .*mazur, overfit, perceptron"),
        ({"template": "xor", "layers": "2,1"}, "layers and data of its own"),
        ({"layers": "2,1", "target": "y"}, "Give the table too"),
        ({"data": "table.csv", "exercise": True}, "Leave out --data"),
        ({"layers": "2,x"}, "whole numbers"),
        ({"layers": [2, 1.5]}, "whole numbers"),
        ({"layers": "2"}, "as in 2,3,1"),
        ({"layers": "2,0,1"}, "all from 1"),
        ({"layers": "9000,9000"}, "81,009,000 weights"),
        ({"layers": "20000,1"}, "20,000 wide"),
        ({"layers": "2,1", "lang": "fr"}, "en, es, pt"),
    ],
)
def test_bad_options_are_refused(options, says, out):
    with pytest.raises(xlnn.BadInput, match=says):
        xlnn.new(out, **options)
    assert not out.exists()


def test_a_users_own_recipe(out):
    from_recipe(out, "\ufeff" + RECIPE)
    book = openpyxl.load_workbook(out)
    assert values(book, "Weights_1") == [0.1, 0.30000000000000004, 0]
    assert values(book, "Split") == ["train", "test"]
    assert values(book, "Optimizer") + values(book, "LearningRate") == ["adam", 0.001]
    assert book["Network"]["A1"].value == "Mi red"
    header = cells(book, "Inputs")[0][0].offset(-1, 0)
    assert (header.value, header.data_type) == ("=1+1", "s")


@pytest.mark.parametrize(
    ("right", "wrong", "says"),
    [
        ("layers = [2, 1]", "layers = [2, 1", "not TOML.*line"),
        ("layers = [2, 1]", "", "layers is missing"),
        ("layers =", "layer =", "Did you mean layers"),
        ("layers = [2, 1]", "layers = [3, 1]", "data.inputs row 1 has 2 entries. It needs 3"),
        ("Identity", "identty", "Did you mean identity"),
        (", 0]]]", "]]]", "Layer 1 of weights.* needs 3"),
        ("optimizer", "optimiser", "Did you mean Optimizer"),
        ('optimizer = "Adam"', "Momentum = 2", "Momentum holds 2"),
        ('optimizer = "Adam"', "Epochs = inf", "Epochs is inf"),
        ("4.5", '"x"', "data.inputs row 2 is"),
        ("4.5", "nan", "finite"),
        ("[[1], [0]]", "[[1]]", "data.targets has 1 entries. It needs 2"),
        ('"Test"', '"exam"', "train, validation, test"),
        ("notes.es", "notes.fr", "en, es, pt"),
    ],
)
def test_a_faulty_recipe_is_refused_with_the_place(right, wrong, says, out):
    with pytest.raises(xlnn.BadInput, match=says) as refusal:
        from_recipe(out, RECIPE.replace(right, wrong))
    assert refusal.value.place.endswith("new.toml")
    assert not out.exists()


def test_the_recipe_in_the_manual_trains(out):
    manual = (Path(__file__).parents[2] / "docs/how-to/recipes.md").read_text(encoding="utf-8")
    from_recipe(out, manual.split("```toml")[1].split("```")[0])
    assert xlnn.train(out).stopped == "tolerance"
