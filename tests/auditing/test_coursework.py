"""Sheets in the manner of published coursework, right and with the slips that learners make."""

import re

import openpyxl
import pytest

import xlnn
from tests.auditing.coursework import (
    SHARED_BIASES,
    grid,
    in_matrices,
    linked_weights,
    logistic,
    table,
    two_two_two,
    worked_example,
    xor_by_case,
)
from tests.auditing.layouts import Sheet, outcome, sheet_for
from tests.auditing.test_unnamed import book_of, causes
from tests.books import typed
from xlnn.auditing.discovery import search
from xlnn.auditing.discovery.formulas import Formulas
from xlnn.auditing.discovery.resweeping import swept

MOMENTUM = [("$B$1", "$B$2*N({c@-})+$B$1")]
DECAY = "@-$B$1*(#+0.01*@)"
LOOKED_UP = {
    "d1": "{d}*INDEX({v1}:{v2},1)*{h1}*(1-{h1})",
    "d2": "{d}*OFFSET({v1},0,1)*{h2}*(1-{h2})",
}


def by_label(label):
    """Fetch one weight for the backward pass from a table of labels."""
    cells = worked_example() | grid("P1", ["w5", 0.4], ["w6", 0.45]) | {"C1": "=Q1", "C2": "=Q2"}
    return cells | {"A14": f'=A12*A13*VLOOKUP("{label}",P1:Q2,2,FALSE)'}


def unanchored():
    """One weight's rate is filled down without its $ signs."""
    return two_two_two(w3=(0.25, "{w3-}-{rate-}*{g3-}"), rate=(0.5, None))


def keyed(*names, **changes):
    """These inputs or targets are numbers in the formulas."""
    numbers = {"t1": "0.01", "t2": "0.99", "i1": "0.05", "i2": "0.1"}
    return two_two_two(rows=2, swap=[(f"{{{n}}}", numbers[n]) for n in names], **changes)


def perceptron(update, fires, targets):
    columns = {"x1": [0, 0, 1, 1], "x2": [0, 1, 0, 1], "t": targets}
    for w, x, start in (("w1", "{x1-}", 0.3), ("w2", "{x2-}", -0.1), ("b", "1", 0.2)):
        columns[w] = start, update.replace("@", f"{{{w}-}}").replace("#", x)
    return {"B1": 0.1} | table(columns | {"n": "{x1}*{w1}+{x2}*{w2}+{b}", "y": fires}, 5)


def first_row_typed():
    cells = two_two_two(rows=3)
    return cells | {a: 0.0123 for a, v in cells.items() if a[-1] == "6" and isinstance(v, str)}


RIGHT = {
    "a running total beside the weights": xor_by_case(
        3, n="{h1}*{v1}+{h2}*{v2}", b3=(0, "{b3-}+{E-}"), cb3=None
    ),
    "a first row that is typed": first_row_typed(),
    "a layer frozen by typing": two_two_two(rows=3, i1=3, i2=4, w1=0.15, w2=0.2, w3=0.25, w4=0.3),
    "a perceptron that learns when wrong": perceptron(
        "IF({y-}={t-},@,@+$B$1*{t-}*#)", "IF({n}>=0,1,-1)", [-1, -1, -1, 1]
    ),
    "an expanded square": xor_by_case(2, E="{t}^2-2*{t}*{y}+{y}^2"),
    "numbers where no new weight is": worked_example() | grid("K3", [0.7], [0.8]),
    "targets keyed in": keyed("t1", "t2"),
    "a target of 1 keyed in": xor_by_case(2, x1=0.4, x2=0.7, e="1-{y}"),
    "e^x over 1 + e^x": two_two_two("EXP(@)/(1+EXP(@))", "@-0.5*#", rows=3),
    "a column of differences": two_two_two(rows=3, moved=(None, "{w1}-{w1-}")),
    "weight decay": two_two_two(update=DECAY, rows=3),
    "lookups": xor_by_case(3, **LOOKED_UP),
    "a lookup by label": by_label("w5"),
    "scaled targets": xor_by_case(3, t="{mark}/100", mark=[75, 82, 93], off="{mark}-{y}*100"),
    "shared biases": worked_example() | SHARED_BIASES,
    "shared biases, averaged": worked_example() | {a: f"{v}/2" for a, v in SHARED_BIASES.items()},
    "cross-entropy": logistic(),
    "kept from LN(0)": logistic(L="-{t}*LN({p}+0.00001)-(1-{t})*LN(1-{p}+0.00001)"),
    "a penalty in the loss": logistic(L="-{t}*LN({p})-(1-{t})*LN(1-{p})+$A$1*$A$1"),
    "softmax in MMULT": in_matrices(),
    "weights that are links": linked_weights(),
    "a net typed in, rounded": worked_example() | {"B7": 0.3925},
}

WRONG = {
    "I7 wrong-reference": two_two_two(rows=2) | {"I7": "=E7*C7+F6*D7"},
    "Q9 wrong-reference": two_two_two(rows=5) | {"Q9": "=M9*J8+N9*L9"},
    "J9 wrong-reference": two_two_two(rows=5) | {"J9": "=1/(1+EXP(-I8))"},
    "U8 wrong-reference": xor_by_case(5) | {"U8": "=S8*R7*(1-R8)"},
    "Q6 missing-input": xor_by_case(3, n="{h1}*{v1}+{h2}*{v2}"),
    "U6 wrong-loss": two_two_two(rows=2, E1="0.5*{t1}-{a_o1}^2"),
    "X6 unknown Y6 unknown Z6 unknown AA6 unknown": two_two_two(
        rows=2, swap=[("(({a_o1}-{t1})", "({a_o1}-{t1})"), ("7})*", "7}*"), ("8})*", "8}*")]
    ),
    "T6 wrong-loss": xor_by_case(2, E="{t}^2+2*{t}*{y}+{y}^2"),
    "AG6 wrong-reference": xor_by_case(2, F="SUMXMY2({t},{n})"),
    "T8 typed-over": xor_by_case(5) | {"T8": 0.9},
    "AB6 missing-derivative": keyed("t1", "t2", g5="({a_o1}-0.01)*{a_h1}"),
    "AA6 unknown": keyed("i1", "i2", g4="({a_o1}-{t1})*{a_h2}*0.1"),
    "G8 wrong-reference": unanchored(),
    "N8 wrong-reference": two_two_two(w6=(0.45, "$N$6-$B$1*{g6-}")),
    "N7 typed-over": two_two_two(w6=0.45),
    "T6 wrong-reference": two_two_two(rows=3, a_o2="1/(1+EXP(-{o1}))"),
    "T6 unknown": two_two_two(rows=3, a_o2="1/(1-EXP(-{o2}))"),
    "Q6 wrong-reference S6 wrong-reference": two_two_two(
        rows=3, o1="{w5}*{a_h1}+{w7}*{a_h2}", o2="{w6}*{a_h1}+{w8}*{a_h2}"
    ),
    "V6 wrong-loss": two_two_two(rows=2, E2="0.5*({t2}-{a_o2})"),
    "W6 wrong-loss": two_two_two(rows=2, E="{E1}+{E1}"),
    "F6 wrong-loss": logistic(L="-{t}*LN({p})+(1-{t})*LN(1-{p})"),
    "I9 wrong-reference": in_matrices() | {"I9": "=-G5*LN(E9)-G6*LN(E9)"},
    "E10 wrong-reference": in_matrices() | {"E10": "=D10/SUM(D10:D11)"},
    "W6 missing-derivative": xor_by_case(6, MOMENTUM, d2="{d}*{v2}"),
    "Y8 unknown": xor_by_case(6, MOMENTUM, cw2="$B$2*N({cw1-})+$B$1*{d1}*{x2}"),
    "W6 wrong-reference": xor_by_case(3, d2="{d}*INDEX({v1}:{v2},1)*{h2}*(1-{h2})"),
    "A14 unknown": by_label("w6"),
    "M2 sign": worked_example() | SHARED_BIASES | {"M2": "=D2+F1*(A12*A13+B12*B13)"},
    "B7 typed-over": worked_example() | {"B7": 0.41},
    "A9 typed-over": worked_example() | {"A9": 1.3},
    "A10 typed-over": worked_example() | {"A10": 0.7},
}

SLID = [
    (linked_weights(), "D8", "=T6"),
    (linked_weights(), "O8", "=1/(1+EXP(-M8))"),
    (linked_weights(), "J8", "=A8*C8+B8*E8"),
    (linked_weights(), "J8", "=A8*D7+B8*E8"),
    (linked_weights(), "T8", "=D7+$B$1*R8*A8"),
    (linked_weights(), "P8", "=C7-O8"),
    (xor_by_case(6), "D8", "=D6+X7"),
    (two_two_two(), "AB11", "=(R11-A11)*R11*(1-R11)*J10"),
]


@pytest.mark.parametrize("kind", RIGHT)
def test_right_sheets_pass(kind):
    result = xlnn.audit(book_of(RIGHT[kind]))
    assert (causes(result), result.updates > 0) == ([], True)
    assert not any("not checked" in note for note in result.notes)


@pytest.mark.parametrize("found", WRONG)
def test_the_wrong_cell_is_named(found):
    assert " ".join(map(" ".join, causes(xlnn.audit(book_of(WRONG[found]))))) == found


@pytest.mark.parametrize(("cells", "cell", "formula"), SLID)
def test_a_reference_that_slid_by_one_cell_is_named(cells, cell, formula):
    assert causes(xlnn.audit(book_of(cells | {cell: formula}))) == [(cell, "wrong-reference")]


@pytest.mark.parametrize(
    ("cell", "entry", "cause"),
    [
        ("I19", 0.3, "typed-over"),
        ("J6", 0.3, "typed-over"),
        ("X6", 0.3, "typed-over"),
        ("I37", 0.3, "typed-over"),
        ("J19", "=1/(1+EXP(-I18))", "wrong-reference"),
    ],
)
def test_a_slip_in_a_long_run_costs_one_reading(monkeypatch, cell, entry, cause):
    readings = []
    monkeypatch.setattr(search, "swept", lambda graph: readings.append(graph) or swept(graph))
    assert causes(xlnn.audit(book_of(two_two_two(rows=32) | {cell: entry}))) == [(cell, cause)]
    assert len(readings) == 1


class LongSheet(Sheet):
    def _build(self):
        self.updates = 34
        super()._build()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "layout"),
    [(20135, "columns"), (20140, "rows"), (20456, "rows")],
    ids=["a starting value", "stray numbers in the last row", "two cells swapped"],
)
def test_a_right_cell_that_breaks_a_long_run_passes(seed, layout):
    assert outcome(LongSheet(seed, layout), is_scrambled=True) == "right, passed"


def test_an_input_is_not_taken_for_a_neuron_with_products():
    assert outcome(sheet_for(10117)) == "wrong, named"


def test_a_circular_sheet_is_checked_up_to_its_changes():
    names = ["w1", "w2", "b1", "w3", "w4", "b2", "v1", "v2", "b3"]
    weights = {w: f"IF($B$2=1,0.5,{{{w}}}+{{c{w}}})" for w in names} | {"x1": 0.4, "x2": 0.7}
    right = xlnn.audit(book_of(xor_by_case(1, **weights)))
    assert (right.layers, right.wrong) == ((2, 2, 1), False)
    assert "D6" in right.notes[0]


@pytest.mark.parametrize("seed", [12, 14, 28, 7030, 9006, 9012, 10008, 10022, 10100, 10118])
def test_a_right_sheet_passes_however_it_is_scrambled(seed):
    assert outcome(sheet_for(seed), is_scrambled=True) == "right, passed"


@pytest.mark.parametrize("seed", [449, 521])
def test_a_false_mend_does_not_hide_a_scrambled_sheets_mistake(seed):
    assert outcome(sheet_for(seed), is_scrambled=True) == "wrong, named"


@pytest.mark.parametrize("seed", [105, 203, 225, 233, 10125, 10221, 10389, 10965, 11007, 11253])
def test_a_cell_that_is_cut_off_is_named_without_a_run_of_copies(seed):
    layout = sheet_for(seed).layout if seed > 1000 else ""
    assert outcome(Sheet(seed, layout, "typed-over")) == "wrong, named"


@pytest.mark.parametrize("seed", [13363, 13643])
def test_a_last_layer_is_not_accused_of_being_unlike_the_others(seed):
    assert outcome(sheet_for(seed)) == "wrong, named"


def test_a_lost_neuron_gets_no_verdict():
    with pytest.raises(xlnn.Refusal, match="a neuron was not found"):
        xlnn.audit(book_of(two_two_two(rows=3, o2="{w7}*{a_h1}*{w8}*{a_h2}")))


def test_a_slope_of_1_may_be_left_out_of_every_neuron_but_not_of_one():
    relu = {"h1": "MAX(0,{n1})", "h2": "MAX(0,{n2})", "x1": 0.4, "x2": 0.7, "d1": "{d}*{v1}"}
    assert causes(xlnn.audit(book_of(xor_by_case(2, **relu, d2="{d}*{v2}")))) == []
    one = xlnn.audit(book_of(xor_by_case(2, **relu, d2="{d}*{v2}*({n2}>0)")))
    assert causes(one) == [("V6", "missing-derivative")]


@pytest.mark.parametrize(
    ("cells", "name", "right", "other", "first"),
    [
        (worked_example(), "TrainBias", False, True, "D1"),
        (worked_example() | SHARED_BIASES, "TrainBias", True, False, "M2"),
        (two_two_two(update=DECAY, rows=2), "WeightDecay", 0.01, 0, "M7"),
        (two_two_two(rows=2), "WeightDecay", 0, 0.01, "M7"),
        (xor_by_case(3, MOMENTUM), "Momentum", 0.9, 0.5, "AF7"),
    ],
)
def test_given_settings_decide(cells, name, right, other, first):
    assert not xlnn.audit(book_of(cells), ranges={name: right}).wrong
    assert first in dict(causes(xlnn.audit(book_of(cells), ranges={name: other})))


@pytest.mark.parametrize("seed", [1149, 1433, 1521, 1581, 1703, 2351])
def test_generated_sheets_that_need_a_second_reading(seed):
    assert outcome(sheet_for(seed)) == "wrong, named"


@pytest.mark.parametrize("seed", [3038, 3039, 3056, 3086, 3150])
def test_a_number_typed_over_the_last_change_or_gradient(seed):
    assert outcome(Sheet(seed, mistake="typed-over")) == "wrong, named"


@pytest.mark.parametrize("names", [("i1", "i2"), ("i1", "i2", "t1", "t2")])
def test_keyed_inputs_hide_no_layer(names, tmp_path):
    book = book_of(keyed(*names))
    result = xlnn.audit(book)
    assert (result.layers, result.updates, causes(result)) == ((2, 2, 2), 2, [])
    book.save(path := tmp_path / "sheet.xlsx")
    with pytest.raises(xlnn.Refusal, match="typed into a formula"):
        xlnn.adopt(path)


def test_keyed_targets_with_an_unknown_loss_get_no_verdict():
    with pytest.raises(xlnn.Refusal):
        xlnn.audit(book_of(xor_by_case(2, x1=0.4, x2=0.7, e="SIGN(0.9-{y})")))


@pytest.mark.parametrize(("rate", "said"), [("$E$1", "rate in E1"), ("0.1", "rate 0.1")])
def test_a_summed_batch_is_said_to_have_its_own_rate(rate, said):
    new = [f"={w}1-{rate}*SUM({g}6:{g}11)" for w, g in zip("ABC", "HIG", strict=True)]
    (found,) = xlnn.audit(book_of(logistic() | grid("A2", new))).found
    assert f"{said}, 6 rows, summed" in found


def test_a_suggested_formula_has_no_run_of_signs():
    book = typed(
        Inputs=[[0.5]],
        Targets=[[1]],
        Weights_1=[[0.4]],
        LearningRate=0.3,
        Activation_1="identity",
        Delta_1=[[-0.8]],
        After_1=[[0.9]],
    )
    (finding,) = xlnn.audit(book).findings
    assert re.fullmatch(r"=\w+-[^-+]+", finding.formula)


def test_a_trained_shared_bias_is_not_adopted(tmp_path):
    book_of(worked_example() | SHARED_BIASES).save(path := tmp_path / "sheet.xlsx")
    before = path.read_bytes()
    with pytest.raises(xlnn.Refusal, match=r"D1.*several neurons"):
        xlnn.adopt(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("seed", [12033, 12083, 12093, 12683, 1187])
def test_a_link_is_blamed_only_where_it_is_out_of_place(seed):
    assert outcome(sheet_for(seed)) == "wrong, named"


@pytest.mark.parametrize("seed", [12139, 12349, 12719])
def test_a_wrong_product_is_blamed_and_not_the_sum_of_it(seed):
    assert outcome(sheet_for(seed)) == "wrong, named"


@pytest.mark.parametrize("seed", [2246, 2556, 2746])
def test_a_run_of_copies_by_chance_accuses_nothing(seed):
    assert outcome(sheet_for(seed)) == "right, passed"


@pytest.mark.parametrize("seed", [8278, 8458, 8478])
def test_starting_weights_beside_row_numbers_are_not_typed_over(seed):
    assert outcome(sheet_for(seed)) == "right, passed"


@pytest.mark.parametrize("seed", [8458, 8478])
def test_a_false_mend_accuses_no_cell_whose_own_formula_is_right(seed, monkeypatch):
    monkeypatch.setattr(Formulas, "_starts_run", lambda *_: False)
    assert outcome(sheet_for(seed)) == "right, passed"


@pytest.mark.parametrize("seed", [8037, 8733, 8757])
def test_a_number_typed_over_a_last_new_weight_is_named(seed):
    assert outcome(sheet_for(seed)) == "wrong, named"


@pytest.mark.parametrize("seed", [9036, 9038])
def test_an_activation_may_subtract_its_net_from_0_or_double_a_fraction(seed):
    assert outcome(sheet_for(seed)) == "right, passed"


@pytest.mark.parametrize("seed", [9159, 9135])
def test_a_wrong_loss_is_named_as_a_product_and_after_a_net_times_1(seed):
    assert outcome(sheet_for(seed)) == "wrong, named"


def test_a_gradient_tested_by_nudging_a_weight(shared):
    result = xlnn.audit(shared / "corpus" / "nn-layers-array-formulas.xlsx")
    assert (result.layers, causes(result)) == ((3, 4, 3, 2), [])


@pytest.mark.slow
def test_an_adopted_books_own_formulas_are_still_checked(tmp_path):
    book_of(two_two_two(rows=3)).save(path := tmp_path / "sheet.xlsx")
    xlnn.adopt(path)
    xlnn.step(path)
    result = xlnn.audit(path)
    assert (result.wrong, result.updates) == (False, 3)
    book = openpyxl.load_workbook(path)
    book["netA"]["AB7"] = "=(R7-A7)*J7"
    assert ("AB7", "missing-derivative") in causes(xlnn.audit(book))
