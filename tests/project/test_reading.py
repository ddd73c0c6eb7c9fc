"""Cells as people keep them give the clean result, or a refusal with the place."""

import pytest
from openpyxl.workbook.defined_name import DefinedName

import xlnn
from tests.books import XOR, blank, cells, opened, point, put, read, retype, saved, typed
from tests.sheets.starters import starter
from xlnn.book.openpyxl_book import MemoryBook
from xlnn.project.loader import load_project

POISSON = {"LossFunction": "poisson", "Activation_2": "exp"}
SOFTMAX = {"LossFunction": "cross-entropy", "Activation_2": "softmax", "Weights_2": blank(2, 3)}


@pytest.fixture(scope="module")
def clean():
    book = typed(**XOR)
    xlnn.step(book, 7)
    return book


def header_taken_in(book):
    book["Net"]["A1"], book["Net"]["B1"], book["Net"]["D1"] = "x 1", "x 2", "xor"
    point(book, "Inputs", "A1:B9")
    point(book, "Targets", "D1:D9")


def whole_columns_under_a_title(book):
    sheet = book.create_sheet("Año 1's")
    for row in (["My table"], [], ["a", "b", "o"], [0, 0, 0], [0, 1, 1], [], [1, 0, 1], [1, 1, 0]):
        sheet.append(row)
    point(book, "Inputs", "A:B", sheet.title)
    point(book, "Targets", "C:C", sheet.title)


def several_areas(book):
    book.defined_names["Inputs"] = DefinedName("Inputs", attr_text="Net!$A$2:$A$5,Net!$B$2:$B$5")
    book.defined_names["Targets"] = DefinedName("Targets", attr_text="Net!$D$2:$D$3,Net!$D$4:$D$5")


def other_letter_case(book):
    book.defined_names["INPUTS"] = DefinedName(
        "INPUTS", attr_text=book.defined_names.pop("Inputs").value
    )
    put(book, "activation_1", [[" SIGMOID "]], 20, 1)


def numbers_as_text(book):
    retype(book, "Inputs", "\N{NO-BREAK SPACE}0 ")
    retype(book, "Inputs", True, 1, 1)
    retype(book, "Targets", "100%", 1)
    put(book, "LearningRate", [["0,5"]], 20, 1)


def formulas_never_calculated(book):
    retype(book, "Inputs", "=B3*3-2", 3, 0)


def weights_with_header_and_spare_rows(book):
    put(book, "Weights_1", [["w0", "w1", "bias"], *XOR["Weights_1"], *blank(3, 3)], 20, 1)


def setting_as_a_constant(book):
    book.defined_names["LearningRate"] = DefinedName("LearningRate", attr_text="0.5")
    book.defined_names["Activation_1"] = DefinedName("Activation_1", attr_text='""')


def unneeded_broken_name(book):
    book.defined_names["Old"] = DefinedName("Old", attr_text="#REF!")


def one_spare_row_of_weights(book):
    point(book, "Weights_1", "F2:H4")


def a_row_of_spaces(book):
    put(book, "Inputs", [*XOR["Inputs"], [" ", "\N{NO-BREAK SPACE}"]], 2, 1)


def a_header_of_signs(book):
    book["Net"]["A1"], book["Net"]["B1"] = "#", "%"
    point(book, "Inputs", "A1:B5")


def activations_with_header_and_spare_cells(book):
    put(book, "Activation_1", [["f"], ["sigmoid"], ["sigmoid"], [None]], 20, 1)


def formulas_beyond_us_around_the_data(book):
    book["Net"]["A1"] = book["Net"]["A6"] = "=MyMacro()"


def headers_deleted(book):
    book.defined_names["InputNames"] = DefinedName("InputNames", attr_text="Net!#REF!")


@pytest.mark.parametrize(
    "change",
    [
        header_taken_in,
        whole_columns_under_a_title,
        several_areas,
        other_letter_case,
        numbers_as_text,
        formulas_never_calculated,
        weights_with_header_and_spare_rows,
        setting_as_a_constant,
        unneeded_broken_name,
        one_spare_row_of_weights,
        a_row_of_spaces,
        a_header_of_signs,
        activations_with_header_and_spare_cells,
        formulas_beyond_us_around_the_data,
        headers_deleted,
    ],
)
def test_same_result_as_a_clean_book(change, clean, tmp_path):
    book = typed(**XOR)
    change(book)
    path = saved(book, tmp_path)
    xlnn.step(path, 5)
    xlnn.step(path, 2)
    book = opened(path)
    for name in ("Weights_2", "Delta_1", "Predictions"):
        assert (read(book, name) == read(clean, name)).all()


def without(name):
    return {key: value for key, value in XOR.items() if key != name}


@pytest.mark.parametrize(
    ("blocks", "place", "words"),
    [
        (without("Targets"), None, "no name Targets"),
        (without("Weights_1"), None, "no name Weights_1"),
        (XOR | {"Weights_2": [[1, 2, 3, 4]]}, "Net!J2:M2", "4 columns, where 3"),
        (XOR | {"Weights_2": [[1, 2, 3]] * 2}, "Net!J2:L3", "calls for 1"),
        (XOR | {"Weights_1": [[1, None, 3], [1, 2, 3]]}, "Net!G2", "is empty"),
        (XOR | {"Weights_1": [[1, 2, 3], [None] * 3]}, "Net!F3", "is empty"),
        (XOR | {"Inputs": [[1, None]] * 4}, "Net!B2", "whole column"),
        (XOR | {"Weights_2": [[1], [2], [3]]}, "Net!J2:J4", "on its side"),
        (XOR | {"Activation_1": [["tanh"], [None]]}, "Net!N3", "is empty"),
        (XOR | {"Split": [["trian"], ["train"], [None], ["test"]]}, "Net!N2", "trian"),
        (XOR | {"Weights_2": [["a", "b", "c"]]}, "Net!J2", '"a"'),
        (XOR | {"Weights_2": [["=RAND()", 2, 3]]}, "Net!J2", "--freeze"),
        (XOR | {"Targets": [[0], ["one"], [1], [0]]}, "Net!D3", "one"),
        (XOR | {"Targets": [["zero"], [1], [1], [0]]}, "Net!D2", "zero"),
        (XOR | {"Targets": [[0], ["#N/A"], [1], [0]]}, "Net!D3", "#N/A"),
        (XOR | {"Targets": [[0], ["1,200"], [1], [0]]}, "Net!D3", "1,200"),
        (XOR | {"Targets": [[0], [None], [1], [0]]}, "Net!D3", "is empty"),
        (XOR | {"Targets": [[0], [1], [1]]}, "Net!D2:D4", "4 rows"),
        (XOR | {"Activation_1": "sigmod"}, "Net!N2", "Did you mean sigmoid"),
        (XOR | {"Activation_1": "softmax"}, "Net!N2", "last layer"),
        (XOR | {"LossFunction": "cross-entropy", "Activation_2": "tanh"}, "Net!N2", "tanh"),
        (XOR | {"Activation_1": "step"}, "Net!N2", "last layer only"),
        (XOR | {"Method": "finite-difference", "Activation_2": "step"}, "Net!N2", "no slope"),
        (XOR | {"LossFunction": "poisson"}, "Net!N2", "needs exp last"),
        (XOR | POISSON | {"Targets": [[0], [4], [-1], [2]]}, "Net!D4", "0 or more"),
        (XOR | SOFTMAX | {"Targets": [[0, 1], [0, 0], [1, 0], [1, 0]]}, "Net!D3", "add up to 0"),
        (XOR | {"Tolerance": -1}, "Net!N2", "never negative"),
        (XOR | {"BatchSize": 2.5}, "Net!N2", "whole number from 1 or all"),
        (XOR | {"LearningRate": -1}, "Net!N2", "from 0"),
        (XOR | {"LearningRate": "#DIV/0!"}, "Net!N2", "#DIV/0!"),
        (XOR | {"Shuffle": "maybe"}, "Net!N2", "TRUE or FALSE"),
        (XOR | {"Scaling": "log"}, "Net!A2", "above 0"),
        (XOR | {"Split": [["train"], ["tset"], ["train"], ["test"]]}, "Net!N3", "tset"),
        (XOR | {"Net_1": [[None]]}, "Net!N2", "too small"),
        (XOR | {"Net_1": [[None], [0.25]]}, "Net!N3", "did not write"),
        (XOR | {"Activation_2": "identity", "LearningRate": 1e3}, "Net!P2", "LearningRate"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refused_with_the_place_and_the_file_untouched(blocks, place, words, tmp_path):
    path = saved(typed(**blocks), tmp_path)
    before = path.read_bytes()
    with pytest.raises(xlnn.Refusal) as refusal:
        xlnn.train(path, 50)
    assert refusal.value.place == place
    assert words in str(refusal.value)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("spare", "top", "place"), [(0, 2, "Net!D4"), (3, 2, "Net!D4"), (0, 20, "Net!A3")]
)
def test_holes_on_both_sides_do_not_pair_the_wrong_rows(spare, top, place):
    book = typed(**XOR | {"Inputs": [[0, 0], [None, None], [1, 0], [1, 1]]})
    put(book, "Targets", [[0], [1], [None], [0], *blank(spare, 1)], top, 4)
    with pytest.raises(xlnn.BadInput, match=place):
        xlnn.step(book)


def test_targets_that_are_all_words_are_shown():
    book = typed(**XOR)
    put(book, "Targets", [["no"], ["yes"], ["yes"], ["no"]], 20, 1)
    with pytest.raises(xlnn.BadInput, match=r'Net!A23.*"no"'):
        xlnn.step(book)


def model_of(book):
    return load_project(MemoryBook(book)).parsed


@pytest.mark.parametrize(("address", "top"), [("P:P", 12), ("P1:P30", 2), ("P12:P15", 12)])
def test_the_split_is_read_wherever_it_lies(address, top):
    book = typed(**XOR)
    put(book, "Split", [["train"], ["Test "], ["train"], ["validation"]], top, 16)
    point(book, "Split", address)
    assert model_of(book).data.rows().tolist() == [0, 2]


@pytest.mark.parametrize(("address", "top"), [("P:P", 1), ("P:P", 11), ("P12:P15", 11)])
def test_row_weights_are_read_wherever_they_lie(address, top):
    book = typed(**XOR)
    put(book, "RowWeights", [["weight"], [1], [0], ["2,5"], [4]], top, 16)
    point(book, "RowWeights", address)
    assert model_of(book).data.row_weights.tolist() == [1, 0, 2.5, 4]


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        ([[1], [-2], [1], [1]], "P3: RowWeights holds -2,"),
        ([[0], [0], [0], [0]], "P2:P5: RowWeights is 0 in every training row"),
        ([[1], [1], [1]], "4 rows of numbers and RowWeights has 3"),
        ([[1], [1], [None], [1]], "P4: This cell of RowWeights is empty"),
        ([[1], [1], ["lots"], [1]], 'P4: .*"lots"'),
        ([["lots"], [1], [1], [1]], 'P2: .*"lots"'),
        ([[1, 1]] * 4, "RowWeights is 4 × 2"),
    ],
)
def test_bad_row_weights_are_refused_with_their_place(weights, words):
    book = typed(**XOR)
    put(book, "RowWeights", weights, 2, 16)
    with pytest.raises(xlnn.BadInput, match=words):
        model_of(book)


def test_row_weights_grow_with_our_table(tmp_path):
    book = opened(starter(tmp_path, "xor", RunLength=0))
    last = cells(book, "Inputs")[-1][0]
    for row, weight in enumerate([1, 2, 3, 4, 5], last.row - 3):
        last.parent.cell(row, 4, weight)
    for column in (1, 2, 3):
        last.parent.cell(last.row + 1, column, 0.5)
    point(book, "RowWeights", f"D{last.row - 3}:D{last.row}", last.parent.title)
    parsed = model_of(book)
    assert parsed.data.row_weights.tolist() == [1, 2, 3, 4, 5]
    assert parsed.grown["RowWeights"].rows == 5


def test_a_merged_activation_is_for_the_whole_layer():
    book = typed(**XOR, Activation_1=[["tanh", None, None]])
    book["Net"].merge_cells("N2:P2")
    assert model_of(book).layers[0].activations == ("tanh", "tanh")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("Learning_Rate", "stands for LearningRate"),
        ("epoch", "stands for Epochs"),
        ("Weight3", "stands for Weights_3"),
        ("Activation_3", "from 1 to 2"),
    ],
)
def test_a_name_that_is_nearly_ours_is_pointed_out(name, words):
    (note,) = model_of(typed(**XOR, **{name: 1})).notes
    assert words in note


def test_an_output_may_not_land_on_the_inputs():
    book = typed(**XOR)
    point(book, "Predictions", "B2:B5")
    with pytest.raises(xlnn.BadInput, match="both Inputs and Predictions"):
        xlnn.step(book)


def test_freezing_starts_from_the_formulas_values(tmp_path):
    path = saved(typed(**XOR | {"Weights_2": [["=1/4", 2, 3]]}), tmp_path)
    xlnn.step(path, freeze=True)
    assert read(path, "Before_2").tolist() == [[0.25, 2, 3]]


def test_freezing_takes_in_weights_that_training_leaves_alone(tmp_path):
    weights = {"Weights_2": [["=RAND()", "=RAND()"]], "Bias_2": "=RAND()"}
    path = saved(typed(**XOR | weights, LearningRate=0, TrainBias=False), tmp_path)
    xlnn.step(path, freeze=True)
    assert (read(path, "Weights_2") == read(path, "Before_2")).all()
    assert read(path, "Bias_2") == read(path, "BeforeBias_2")


def test_predictions_may_take_in_a_header_that_inputs_leaves_out():
    book = typed(**XOR)
    put(book, "Predictions", [["obtained"], *blank(4, 1)], 1, 5)
    xlnn.predict(book)
    assert [type(cell.value) for (cell,) in cells(book, "Predictions")] == [str, *[float] * 4]


def test_new_rows_are_predicted_before_they_have_targets_or_a_split():
    book = typed(**XOR, Split=[["train"]] * 4)
    put(book, "Inputs", [*XOR["Inputs"], [2, 2]], 2, 1)
    assert xlnn.predict(book).rows == 5


def test_predictions_beside_the_inputs_keep_to_their_rows():
    book = typed(**XOR)
    whole_columns_under_a_title(book)
    sheet = book["Año 1's"]
    sheet["D3"] = "obtained"
    point(book, "Predictions", "D:D", sheet.title)
    xlnn.step(book)
    xlnn.step(book)
    kinds = [type(sheet.cell(row, 4).value).__name__ for row in range(3, 9)]
    assert kinds == ["str", "float", "float", "NoneType", "float", "float"]


def test_predicting_needs_no_targets():
    book = typed(Inputs=[[1, 2], [3, 4]], Weights_1=[[10, 100, 1]], Activation_1="identity")
    xlnn.predict(book)
    assert read(book, "Predictions").tolist() == [[211], [431]]


def test_rows_added_to_our_own_table_are_taken_in_but_not_its_totals(tmp_path):
    book = opened(path := starter(tmp_path, "xor", RunLength=0))
    for name in ("Inputs", "Targets", "xlnn_Data"):
        first, *_, last = rows = cells(book, name)
        for top, bottom in zip(first, last, strict=True):
            bottom.offset(row=1).value = "0.5"
            bottom.offset(row=2).value = f"=SUM({top.coordinate}:{bottom.coordinate})"
        # As inserting a row under the header leaves it.
        point(book, name, f"{rows[1][0].coordinate}:{last[-1].coordinate}", first[0].parent.title)
    xlnn.step(book)
    before = read(path, "Inputs").tolist()
    assert read(book, "Inputs").tolist() == [*before, [0.5, 0.5]]
    assert len(read(book, "Predictions")) == 5


def test_a_header_of_ours_that_reads_as_numbers_is_no_row(tmp_path):
    (tmp_path / "t.csv").write_text("nm,402,404\n1,3,5\n2,1,6\n3,2,9\n")
    xlnn.new(tmp_path / "t.xlsx", data=tmp_path / "t.csv", target="404")
    book = opened(tmp_path / "t.xlsx")
    assert model_of(book).data.input_names == ("nm", "402")
    cells(book, "Inputs")[0][0].offset(row=-1).value = 400
    assert len(model_of(book).data.inputs) == 3


def test_a_newer_format_is_refused():
    book = typed(**XOR)
    xlnn.step(book)
    retype(book, "xlnn_Format", 3)
    with pytest.raises(xlnn.FileTrouble, match="Upgrade"):
        xlnn.step(book)


def test_too_many_weights_are_refused_before_they_are_read():
    book = typed(**XOR)
    point(book, "Weights_1", "F2:XFC900000")
    with pytest.raises(xlnn.BadInput, match="limit"):
        xlnn.step(book)
