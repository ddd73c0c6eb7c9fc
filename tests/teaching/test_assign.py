import re
import zipfile

import numpy as np
import openpyxl
import pytest

import xlnn
from tests.books import cells, read
from tests.teaching.students import RULES, SLIPS, class_list, givens, worked, write_roster
from xlnn.project.recipe_file import template_names
from xlnn.teaching.key import read_key


def assigned(folder, students=None, out="set", **options):
    roster = write_roster(folder / "class.csv", students or class_list(2))
    return xlnn.assign(roster, folder / out, **options or {"template": "mazur"})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    assigned(folder, class_list(8))
    return folder / "set"


def exercises(folder):
    return [openpyxl.load_workbook(path) for path in sorted(folder.glob("0*.xlsx"))]


def test_the_figures_differ_are_friendly_and_show_each_mistake(folder):
    drawn = list(map(givens, exercises(folder)))
    assert len({given["Weights_1"].tobytes() for given in drawn}) == 8
    for given in drawn:
        assert given["Inputs"].all()
        assert all(np.array_equal(np.round(each, 2), each) for each in given.values())
        right = worked(given)
        assert abs(np.append(right["Net_1"], right["Net_2"])).max() <= 2.5
        for slip in SLIPS:
            assert max(abs(worked(given, slip)[n] - right[n]).max() for n in RULES) > 5e-4, slip


def test_audit_says_what_a_key_is_for(folder):
    with pytest.raises(xlnn.BadInput, match="key to a class's exercises"):
        xlnn.audit(folder / "key.xlsx")


def test_the_key_has_every_worked_answer(folder):
    rows = list(openpyxl.load_workbook(folder / "key.xlsx").active.values)
    for book, row in zip(exercises(folder), rows[5:], strict=True):
        for name, right in worked(givens(book), places=15).items():
            left = rows[3].index(name)
            assert row[left : left + right.size] == pytest.approx(right.ravel(), abs=1e-12)
    assert rows[5][:2] == ("0001", "José López")


def test_a_students_file_is_locked_and_has_no_answer_nor_anyone_elses_figures(folder):
    book = exercises(folder)[1]
    assert book.active.protection.sheet
    assert cells(book, "Weights_1")[0][0].protection.locked
    assert not cells(book, "Net_1")[0][0].protection.locked
    assert book.active["A3"].value == "Issued to 0002 (Zoë López)"
    with zipfile.ZipFile(folder / "0002.xlsx") as parts:
        xml = "".join(parts.read(n).decode() for n in parts.namelist() if "theme" not in n)
    assert not re.search("<f[ >]|0001", xml)
    held = {float(number) for number in re.findall(r"<v>(-?\d*\.\d+)</v>", xml)}
    assert held <= {n for each in givens(book).values() for n in np.ravel(each)}


def test_the_seed_and_the_id_alone_decide_the_figures(folder, tmp_path):
    assigned(tmp_path, class_list(3)[::-1])
    assigned(tmp_path, out="other", template="mazur", seed=1)
    first, again, other = (
        read_key(f / "key.xlsx").givens for f in (folder, tmp_path / "set", tmp_path / "other")
    )
    assert np.array_equal(first[:3], again[::-1])
    assert not np.array_equal(first[0], other[0])


@pytest.mark.slow
@pytest.mark.parametrize("template", [name for name in template_names() if name != "digits"])
def test_the_key_of_two_updates_agrees_with_the_engine(template, tmp_path):
    assigned(tmp_path, class_list(1), template=template, length="two", lang="pt")
    book = openpyxl.load_workbook(tmp_path / "set/0001.xlsx")
    book.active.protection.sheet = False
    book.defined_names["BatchSize"] = openpyxl.workbook.defined_name.DefinedName(
        "BatchSize", attr_text='"all"'
    )
    xlnn.step(book, 2)
    answers = read_key(tmp_path / "set/key.xlsx").answers
    for name in ("Net_1", "Delta_1", "Change_1"):
        assert answers[f"Second_{name}"][0] == pytest.approx(np.ravel(read(book, name)))


@pytest.mark.slow
def test_a_network_too_wide_for_unsaturated_figures_is_refused(tmp_path):
    with pytest.raises(xlnn.BadInput, match="from saturating"):
        assigned(tmp_path, class_list(1), template="digits", length="two")


def test_the_forward_pass_alone_from_layers_in_spanish(tmp_path):
    result = assigned(tmp_path, layers="3,2,1", length="forward", lang="es")
    book = openpyxl.load_workbook(tmp_path / "set/0001.xlsx")
    assert (result.cells, book.sheetnames) == (6, ["Ejercicio"])
    assert "Error_2" not in book.defined_names


@pytest.mark.parametrize(
    ("id_", "message"),
    [
        *(
            (bad, "cannot be a file's name")
            for bad in ("a/b", "..", "x.", "CON", "nul.1", "Key", "~$a")
        ),
        ("AB", "repeated"),
        ("", "no id"),
    ],
)
def test_a_bad_id_is_refused_before_anything_is_written(id_, message, tmp_path):
    with pytest.raises(xlnn.BadInput, match=f"line 3.*{message}"):
        assigned(tmp_path, [("ab", "A"), (id_, "B"), ("c", "C")])
    assert not (tmp_path / "set").exists()


def test_ids_stay_as_typed(tmp_path):
    assigned(tmp_path, [("7", ""), ("007", ""), ("1.10", "")], layers="1,1")
    assert {p.stem for p in (tmp_path / "set").iterdir()} == {"7", "007", "1.10", "key"}


def test_one_file_in_the_way_stops_them_all(tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set/0002.xlsx").write_text("mine")
    with pytest.raises(xlnn.FileTrouble, match="--force"):
        assigned(tmp_path)
    assert [path.read_text() for path in (tmp_path / "set").iterdir()] == ["mine"]
    assert assigned(tmp_path, template="xor", force=True).students == 2
