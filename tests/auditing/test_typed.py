"""Sheets of typed figures, with no formulas and no names."""

from dataclasses import replace

import numpy as np
import openpyxl
import pytest

import xlnn
from tests.auditing.homework import Homework
from tests.auditing.typed_sheets import LAYOUTS, TypedSheet, outcome, sheet_for
from tests.auditing.worked_examples import EXAMPLES, MAZUR, typed_in
from xlnn.auditing.discovery.typed import search

PASTED = TypedSheet(2, None, "rows", "sigmoid", "sigmoid", 6, 1, 15, ("net", "delta", "new"))


def with_slip(sheet, *place):
    sheet.slip = place
    sheet.work()
    return sheet


def causes(book):
    return [f for f in xlnn.audit(book).findings if f.cause != "follows"]


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_update_is_checked(layout):
    sheet = replace(PASTED, layout=layout)
    assert outcome(sheet) == "right, passed"
    book, wrong = with_slip(sheet, 4, "delta", 1).book()
    assert {finding.cell for finding in causes(book)} == wrong


@pytest.mark.parametrize(
    "changes",
    [
        {"updates": 0},
        {"updates": 0, "cases": 4},
        {"updates": 2, "cases": 4},
        {"hidden": "relu", "last": "identity", "seed": 36},
        {"hidden": "tanh", "places": 4},
        {"shown": ()},
        {"shown": ("delta",), "places": 4, "updates": 1},
    ],
    ids=str,
)
def test_right_sheets_pass(changes):
    assert outcome(replace(PASTED, **changes)) == "right, passed"


def test_a_mistake_in_every_update_is_one_finding():
    book, _ = replace(PASTED, mistake="no-slope", shown=("net",)).book()
    found = causes(book)
    assert {finding.cause for finding in found} == {"missing-derivative"}
    assert {len(finding.copies) for finding in found} == {5}


@pytest.mark.slow
@pytest.mark.parametrize("places", [4, 15])
def test_momentum_passes_and_a_slip_under_it_is_named(places):
    sheet = replace(PASTED, momentum=0.9, places=places, updates=4)
    assert outcome(sheet) == "right, passed"
    right = sheet.blocks[2, "new", 1][0, 0]
    book, wrong = with_slip(sheet, 2, "new", 1).book()
    (finding,) = causes(book)
    assert {finding.cell} == wrong
    assert finding.expected == pytest.approx(right, abs=3e-4)


@pytest.mark.parametrize("name", EXAMPLES)
@pytest.mark.parametrize("arrangement", ["one column", "a row a section"])
def test_published_examples_pass(name, arrangement):
    sections, layers = EXAMPLES[name]
    result = xlnn.audit(typed_in(sections, arrangement)[0])
    assert (result.layers, result.updates, result.findings) == (layers, 1, ())


@pytest.mark.parametrize(
    ("name", "label", "wrong"),
    [
        ("Mazur", "out h2", 0.569884378),  # miscopied, and the rest is right
        ("Mazur", "net o1", 1.150905967),
        ("Han and Kamber", "w46+", -0.23),
        ("Negnevitsky", "th5+", 0.2873),
    ],
)
def test_a_wrong_figure_in_a_published_example_is_named(name, label, wrong):
    sections = EXAMPLES[name][0]
    book, places = typed_in(sections, "a row a section", **{label: wrong})
    (finding,) = causes(book)
    printed = next(section[label] for section in sections if label in section)
    assert (finding.cell, finding.found) == (f"Sheet!{places[label]}", wrong)
    assert finding.expected == pytest.approx(printed, abs=1e-3)


@pytest.mark.parametrize("text", ["{figure}", "{label} = {figure}"])
def test_figures_may_be_text(text):
    def written(label, figure):
        return text.format(label=label, figure=str(figure).replace(".", ","))

    book, places = typed_in(MAZUR, "one column", written, **{"w7+": 0.48869873})
    assert [finding.cell for finding in causes(book)] == [f"Sheet!{places['w7+']}"]


@pytest.mark.parametrize("layers", [1, 2])
def test_typed_figures_may_go_on_from_formulas(layers):
    rounded = [{label: round(figure, 4) for label, figure in each.items()} for each in MAZUR]
    book, at = typed_in(rounded, "one column")
    nets = {"h1": "w1 i1 w2 i2 b1", "h2": "w3 i1 w4 i2 b1"}
    nets |= {"o1": "w5 h1 w6 h2 b2", "o2": "w7 h1 w8 h2 b2"} if layers == 2 else {}
    for neuron, terms in nets.items():
        cells = [at.get(term) or at[f"out {term}"] for term in terms.split()]
        book.active[at[f"net {neuron}"]] = "={}*{}+{}*{}+{}".format(*cells)
        book.active[at[f"out {neuron}"]] = f"=1/(1+EXP(-{at[f'net {neuron}']}))"
    result = xlnn.audit(book)
    assert (result.layers, result.updates, result.findings) == ((2, 2, 2), 1, ())
    book.active[at["w6+"]] = 0.4913
    assert [finding.cell for finding in causes(book)] == [f"Sheet!{at['w6+']}"]


@pytest.mark.parametrize("mistake", [None, ("missing-derivative", 1), ("updated-weights", 1)])
def test_a_softmax_output_is_checked(mistake):
    shown = ("Net", "Output", "Delta", "After")
    homework = Homework(1, (2, 2, 3), ("sigmoid", "softmax"), "cross-entropy", shown=shown)
    book = replace(homework, decimals=6, mistake=mistake).book()
    book.defined_names.clear()
    assert "2-2-3, sigmoid/softmax" in xlnn.audit(book).found[0]
    assert {finding.cause for finding in causes(book)} == set((mistake or ())[:1])


@pytest.mark.parametrize("slip", [("net", 1), ("out", 1), ("net", 2), ("out", 2), ("delta", 2)])
def test_a_slip_in_the_only_update_is_named(slip):
    sheet = replace(PASTED, updates=1, shown=("net", "error", "delta", "new"))
    book, wrong = with_slip(sheet, 0, *slip).book()
    assert {finding.cell for finding in causes(book)} == wrong


def test_an_input_of_0_keeps_its_weights():
    assert outcome(sheet_for(83)) == "wrong, named"


def test_neurons_with_no_weights_are_pointed_out():
    book = openpyxl.Workbook()
    for net in (0.3775, 0.7925):
        book.active.append([net, round(1 / (1 + np.exp(-net)), 4)])
    with pytest.raises(xlnn.Refusal, match="B1 looks like a neuron"):
        xlnn.audit(book)


def test_a_log_of_every_other_update_is_not_accused():
    book, _ = replace(PASTED, shown=("net", "delta"), updates=7).book()
    for row in (8, 6, 4):
        book.active.delete_rows(row)
    with pytest.raises(xlnn.Refusal, match="fit no step") as refusal:
        xlnn.audit(book)
    assert 'Inputs = "Sheet!B3:E3"' in refusal.value.fix


def test_a_short_table_of_data_is_no_network():
    book, chance = openpyxl.Workbook(), np.random.default_rng(0)
    for _ in range(12):
        book.active.append([round(chance.uniform(), places) for places in (1, 2, 2, 4, 4)])
    with pytest.raises(xlnn.Refusal, match="found none"):
        xlnn.audit(book)


def test_a_long_table_with_gaps_is_not_searched(monkeypatch):
    monkeypatch.delattr(search, "ForwardSearch")
    book, chance = openpyxl.Workbook(), np.random.default_rng(0)
    for figures in chance.uniform(size=(300, 8)).round(4).tolist():
        book.active.append([None if n % 3 and x < 0.6 else x for n, x in enumerate(figures)])
    with pytest.raises(xlnn.Refusal, match="found none"):
        xlnn.audit(book)


def test_a_given_rate_decides():
    sheet = replace(PASTED, updates=1)
    assert not xlnn.audit(sheet.book()[0], ranges={"LearningRate": sheet.rate}).wrong
    assert xlnn.audit(sheet.book()[0], ranges={"LearningRate": sheet.rate / 4}).wrong


@pytest.mark.slow
def test_a_little_momentum_is_not_accused():
    sheet = TypedSheet(207, None, None, "sigmoid", "sigmoid", 2, 1, 4, momentum=0.2)
    sheet.is_binary = False
    sheet.work()
    assert outcome(sheet) == "right, refused"
