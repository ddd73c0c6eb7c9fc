"""Sheets with no names, as their owners left them."""

import tomllib

import openpyxl
import pytest
from openpyxl.worksheet.formula import ArrayFormula

import xlnn
from tests.auditing.layouts import LAYOUTS, Sheet, outcome, sheet_for
from xlnn.book.calc.references import translate


def causes(result):
    return [(f.cell.partition("!")[2], f.cause) for f in result.findings if f.cause != "follows"]


def book_of(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for n, cells in enumerate(sheets):
        sheet = book.create_sheet(f"net{'ABC'[n]}")
        for address, value in cells.items():
            first = address.partition(":")[0]
            sheet[first] = ArrayFormula(address, value) if ":" in address else value
    return book


def row(number, columns, *values):
    return {f"{c}{number}": value for c, value in zip(columns.split(), values, strict=True)}


def filled_down(cells, source, last, step=1):
    """Copy a row's formulas and numbers down, where a cell is not already filled."""
    own = {
        a.removesuffix(str(source)): v
        for a, v in cells.items()
        if a.lstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZ") == str(source)
    }
    copies = {
        f"{column}{r}": translate(value, r - source, 0) if isinstance(value, str) else value
        for r in range(source + step, last + 1, step)
        for column, value in own.items()
    }
    return copies | cells


def rows(updates=5, rate="$A$1", start=(0.3, -0.4, 0.2, 0.5, -0.3, 0.6)):
    """2-2-1, a row an update."""
    cells = {"A1": 0.5} | row(3, "A B C D E F G H I", 0.6, 0.35, 0.9, *start)
    cells |= row(
        3,
        "J K L",
        "=1/(1+EXP(-A3*D3-B3*E3))",
        "=1/(1+EXP(-A3*F3-B3*G3))",
        "=1/(1+EXP(-J3*H3-K3*I3))",
    )
    cells |= row(
        3, "M N O P", "=(C3-L3)*L3*(1-L3)", "=M3*H3*J3*(1-J3)", "=M3*I3*K3*(1-K3)", "=(C3-L3)^2/2"
    )
    parts = zip("DEFGHI", "NNOOMM", "ABABJK", strict=True)
    cells |= {f"{w}4": f"={w}3+{rate}*{delta}3*{x}3" for w, delta, x in parts}
    return filled_down(filled_down(cells, 4, 2 + updates), 3, 2 + updates)


def matrices(slope="*F1:G4*(1-F1:G4)"):
    """2-2-1 on the four cases of XOR, in array formulas."""
    cells = {}
    for r, case in enumerate([(0, 0, 0), (0, 1, 1), (1, 0, 1), (1, 1, 0)], 1):
        cells |= row(r, "A B C", *case)
    cells |= row(6, "A B D", 0.3, -0.4, 0.7) | row(7, "A B D", 0.2, 0.5, -0.6)
    return cells | {
        "F1:G4": "=1/(1+EXP(-MMULT(A1:B4,A6:B7)))",
        "H1:H4": "=1/(1+EXP(-MMULT(F1:G4,D6:D7)))",
        "I1:I4": "=(H1:H4-C1:C4)*H1:H4*(1-H1:H4)",
        "J1:K4": f"=MMULT(I1:I4,TRANSPOSE(D6:D7)){slope}",
        "A9:B10": "=A6:B7-0.5*MMULT(TRANSPOSE(A1:B4),J1:K4)",
        "D9:D10": "=D6:D7-0.5*MMULT(TRANSPOSE(F1:G4),I1:I4)",
    }


def with_momentum():
    cells = rows(1)
    for w, change, delta, x in zip("DEFGHI", "QRSTUV", "NNOOMM", "ABABJK", strict=True):
        cells |= {f"{change}3": f"=$A$1*{delta}3*{x}3+0.9*{change}2", f"{w}4": f"={w}3+{change}3"}
    return filled_down(filled_down(cells, 4, 7), 3, 7)


def side_by_side():
    first = rows()
    second = {
        translate(a, 20, 0): translate(v, 20, 0) if isinstance(v, str) else v
        for a, v in first.items()
    }
    return first | second


def two_rates():
    linked = [f"=start!A{r}".replace("start", "netC") for r in range(1, 7)]
    return (
        rows(start=linked),
        rows(start=linked) | {"A1": 2},
        {f"A{r}": r / 10 for r in range(1, 7)},
    )


RIGHT = {
    "array formulas": ([matrices()], 1),
    "random weights": ([rows(start=["=RAND()-0.5"] * 6)], 4),
    "a sheet per rate": (two_rates(), 8),
    "two networks on a sheet": ([side_by_side()], 8),
    "momentum": ([with_momentum()], 4),
    "a rate in each row": ([rows(rate="Q3") | {f"Q{r}": 1 / r for r in range(3, 8)}], 4),
    "rounded formulas": (
        [{a: f"=ROUND({v[1:]},4)" if isinstance(v, str) else v for a, v in rows().items()}],
        4,
    ),
    "a right value typed in": ([rows() | {"M3": 0.0873}], 4),
    "inputs typed again": (
        [rows(2) | {"S3": 0.6, "T3": 0.35, "K3": "=1/(1+EXP(-S3*F3-T3*G3))"}],
        1,
    ),
    "a rounded figure keyed in": ([rows(2) | {"N3": "=0.0873*H3*J3*(1-J3)"}], 1),
    "a prediction read off": ([rows() | {f"R{r}": f"=IF(L{r}>0.5,1,0)" for r in range(3, 8)}], 4),
}


@pytest.mark.parametrize("kind", RIGHT)
def test_right_sheets_pass(kind):
    sheets, updates = RIGHT[kind]
    result = xlnn.audit(book_of(*sheets))
    assert (causes(result), result.layers, result.updates) == ([], (2, 2, 1), updates)


@pytest.mark.parametrize(
    ("changes", "found"),
    [
        ({"K5": 0.5}, [("K5", "typed-over")]),
        ({"N5": "=M5*H4*J5*(1-J5)"}, [("N5", "wrong-reference")]),
        ({"L5": "=1/(1+EXP(-J5*H3-K5*I5))"}, [("L5", "wrong-reference")]),
        ({"J3": "=1/(1+EXP(A3*D3+B3*E3))"}, [("J3", "sign")]),
        ({f"P{r}": f"=(C{r}+L{r})^2/2" for r in range(3, 8)}, [("P3", "wrong-loss")]),
        ({f"M{r}": f"=C{r}-L{r}" for r in range(3, 8)}, [("M3", "missing-derivative")]),
        (
            {f"M{r}": f"=(C{r}-L{r})*L{r}*(1+L{r})" for r in range(3, 8)},
            [("M3", "wrong-derivative")],
        ),
        (
            {f"N{r}": f"=M{r}*H{r + 1}*J{r}*(1-J{r})" for r in range(3, 7)},
            [("N3", "updated-weights")],
        ),
    ],
)
def test_a_mistake_is_one_finding(changes, found):
    assert causes(xlnn.audit(book_of(rows() | changes))) == found


def test_a_mistake_in_an_array_formula():
    found = causes(xlnn.audit(book_of(matrices(slope=""))))
    assert found == [("J1", "missing-derivative"), ("K1", "missing-derivative")]


def test_a_table_for_each_neuron():
    cells = dict(
        zip(
            ["A1", "A2", "A3", "A4", "A6", "A7", "H1"],
            (0.05, 0.1, 0.01, 0.99, 0.35, 0.6, "=EXP(1)"),
            strict=True,
        )
    )
    for top in (10, 20, 30, 40):
        *signals, bias = ("A1", "A2", "A6") if top < 30 else ("D14", "D24", "A7")
        pairs = (f"={signals[0]}", top / 70), (f"={signals[1]}", top / 90), (1, f"={bias}")
        for r, pair in enumerate(pairs, top):
            cells |= row(r, "B C D", *pair, f"=B{r}*C{r}")
        cells[f"D{top + 3}"] = f"=SUM(D{top}:D{top + 2})"
        cells[f"D{top + 4}"] = f"=1/(1+POWER($H$1,-D{top + 3}))"
    result = xlnn.audit(book_of(cells))
    assert (result.layers, causes(result)) == ((2, 2, 2), [])
    assert causes(xlnn.audit(book_of(cells | {"D21": "=B21*C20"}))) == [("D21", "wrong-reference")]


def test_a_threshold_above_the_rate_is_no_weight():
    cells = {"K1": 0.2, "K2": 0.1} | row(3, "D E", 0.3, -0.1)
    for r in range(3, 11):
        a, b, fires = r % 2, r // 2 % 2, f"=IF(A{r}*D{r}+B{r}*E{r}-$K$1>=0,1,0)"
        cells |= row(r, "A B C F G", a, b, a & b, fires, f"=C{r}-F{r}")
        cells |= row(r + 1, "D E", f"=D{r}+$K$2*G{r}*A{r}", f"=E{r}+$K$2*G{r}*B{r}")
    result = xlnn.audit(book_of(cells))
    assert (result.wrong, result.updates) == (False, 8)


def test_given_settings_decide():
    assert not xlnn.audit(book_of(rows()), ranges={"LearningRate": 0.5}).wrong
    other = xlnn.audit(book_of(rows()), ranges={"LearningRate": 0.1})
    assert other.wrong
    assert "another rate than the LearningRate" in other.summary()
    assert causes(xlnn.audit(book_of(rows(2)), ranges={"Activation_1": "tanh"}))[0][0] == "J3"


def test_an_unknown_loss_gets_its_ranges_and_no_verdict():
    absolute = {f"M{r}": f"=SIGN(C{r}-L{r})*L{r}*(1-L{r})" for r in range(3, 8)}
    with pytest.raises(xlnn.Refusal, match="fits a loss") as refusal:
        xlnn.audit(book_of(rows() | absolute))
    ranges = tomllib.loads(refusal.value.fix.partition("\n")[2])
    result = xlnn.audit(book_of(rows()), ranges=ranges)
    assert (result.wrong, result.layers, result.checked) == (False, (2, 2, 1), 12)


def test_an_invoice_is_no_network():
    cells = row(1, "A B C", 2, 9.5, "=A1*B1") | row(2, "A B C", 3, 4.25, "=A2*B2")
    with pytest.raises(xlnn.Refusal, match="found none"):
        xlnn.audit(book_of(cells | {"C3": "=SUM(C1:C2)", "D3": 0.2, "E3": "=C3*D3+C3"}))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_generated_layouts(layout):
    assert outcome(Sheet(4, layout)) == "right, passed"
    assert outcome(Sheet(4, layout, "wrong-input")) == "wrong, named"


@pytest.mark.parametrize(
    "seed",
    [10678, 10458, 10669, 10242],
    ids=["starting weight", "starting weight of a batch", "links", "long sheet"],
)
def test_a_right_cell_that_is_unlike_its_neighbours_passes(seed):
    assert outcome(sheet_for(seed)) == "right, passed"


def test_a_wrong_sign_is_not_blamed_on_a_link_to_the_input():
    assert outcome(sheet_for(10279)) == "wrong, named"


@pytest.mark.parametrize(
    ("name", "layers", "updates", "found"),
    [
        ("rows-right", (2, 2, 2), 40, []),
        ("rows-other-slope", (2, 2, 2), 40, [(c, "wrong-derivative") for c in ("X6", "Y6")]),
        ("rows-later-slips", (2, 2, 2), 40, [("G19", "typed-over"), ("M30", "wrong-reference")]),
        ("sheet-per-update", (2, 2, 1), 3, []),
        ("block-per-batch", (2, 2, 1), 12, []),
        ("by-input", (2, 3, 1), 1, [("C4", "wrong-reference")]),
        ("drawn-forward", (2, 2, 1), 0, [("K7", "wrong-reference")]),
        ("perceptron", (2, 1), 15, []),
        ("typed-from-paper", (2, 2, 1), 1, []),
    ],
)
def test_homework(shared, name, layers, updates, found):
    result = xlnn.audit(shared / "failing" / "homework" / f"{name}.xlsx")
    assert (result.layers, result.updates, causes(result)) == (layers, updates, found)


def test_a_wrong_typed_figure_is_named(shared):
    book = openpyxl.load_workbook(shared / "failing" / "homework" / "typed-from-paper.xlsx")
    book.active["C15"] = round(book.active["C15"].value + 0.02, 4)
    assert [cell for cell, _ in causes(xlnn.audit(book))] == ["C15"]


def test_the_best_known_sheet_needs_no_ranges(shared):
    result = xlnn.audit(shared / "corpus" / "nn-backpropagation-by-hand.xlsx")
    assert causes(result) == [("P20", "missing-derivative"), ("P21", "missing-derivative")]
    assert (result.layers, result.ranges["Weights_2"]) == ((4, 3, 4, 3), "Backprop!H24:K27")
