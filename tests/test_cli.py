import json
import re
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from tests.books import XOR, read, saved, typed
from xlnn.cli import main


@pytest.fixture
def xlnn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(main, map(str, words), catch_exceptions=False)


@pytest.mark.parametrize("name", main.commands)
def test_each_help_has_examples_that_the_command_accepts(name, xlnn):
    examples = xlnn(name, "--help").stdout.partition("Example:")[2].strip().splitlines()
    assert examples
    for program, command, *words in map(str.split, examples):
        assert (program, command) == ("xlnn", name)
        main.commands[name].make_context(name, words)  # raises on an unknown or missing option


def test_templates_are_listed_with_their_titles(xlnn):
    assert re.search(r"^xor +\w", xlnn("templates").stdout, re.MULTILINE)
    assert "xor" in json.loads(xlnn("templates", "--json").stdout)


def test_demo_picks_a_free_name(xlnn, tmp_path):
    assert "xlnn-demo.xlsx" in xlnn("demo").stdout
    assert "xlnn-demo-2.xlsx" in xlnn("demo").stdout
    assert read(tmp_path / "xlnn-demo.xlsx", "Predictions").round().tolist() == XOR["Targets"]


def test_the_summary_gives_loss_updates_time_and_reason(xlnn):
    xlnn("new", "n.xlsx", "--layers", "2,3,1")
    summary = xlnn("step", "n.xlsx", "--count", 12).stdout
    assert "12 updates in" in summary
    assert "Loss 0." in summary
    assert "Stopped because" in summary


def test_json_is_one_object_on_standard_output(xlnn, tmp_path):
    saved(typed(**XOR), tmp_path)
    result = json.loads(xlnn("train", "book.xlsx", "--epochs", 3, "--json").stdout)
    assert (result["book"], result["updates"], result["stopped"]) == ("book.xlsx", 12, "epochs")


def test_a_refusal_exits_2_with_the_place(xlnn, tmp_path):
    saved(typed(**XOR, Optimizer="sgd"), tmp_path)
    result = xlnn("step", "book.xlsx", "--json")
    assert result.exit_code == 2
    assert 'book.xlsx: Net!N2: Optimizer holds "sgd"' in result.stderr
    assert json.loads(result.stdout)["place"] == "Net!N2"


@pytest.mark.parametrize(
    "command", [("new", "out.xlsx", "--template", "xor"), ("step", "book.xlsx", "-o", "out.xlsx")]
)
def test_an_existing_out_needs_force(command, xlnn, tmp_path):
    saved(typed(**XOR), tmp_path)
    (tmp_path / "out.xlsx").write_text("mine")
    assert xlnn(*command).exit_code == 2
    assert (tmp_path / "out.xlsx").read_text() == "mine"
    assert xlnn(*command, "--force").exit_code == 0


def test_long_work_shows_a_bar_with_the_loss_in_a_terminal_alone(xlnn, tmp_path, monkeypatch):
    monkeypatch.setattr("xlnn.console._SECONDS_BEFORE_BAR", 0)
    saved(typed(**XOR), tmp_path)
    assert xlnn("train", "book.xlsx", "--epochs", 3).stderr == ""
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda self: True)
    assert "100% loss 0.2" in click.unstyle(xlnn("train", "book.xlsx", "--epochs", 3).stderr)


def test_one_bad_book_does_not_stop_the_rest(xlnn, tmp_path):
    for name in ("a.xlsx", "c.xlsx", "~$a.xlsx.txt"):
        saved(typed(**XOR), tmp_path, name)
    (tmp_path / "b.xlsx").write_text("not a workbook")
    result = xlnn("step", "*.xlsx", ".", "--json")
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.exit_code == 2
    assert [line.get("updates") for line in lines] == [1, None, 1]
    assert "3 books: 2 done, 1 refused." in result.stderr


def test_out_takes_one_book(xlnn, tmp_path):
    books = [saved(typed(**XOR), tmp_path, name) for name in ("a.xlsx", "b.xlsx")]
    assert "one BOOK" in xlnn("step", *books, "-o", "out.xlsx").stderr


def test_a_small_step_imports_no_heavy_library(xlnn):
    xlnn("new", "xor.xlsx", "--template", "xor")
    xlnn("step", "xor.xlsx")
    command = [sys.executable, "-X", "importtime", "-m", "xlnn", "step", "xor.xlsx"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "numpy" in imported
    assert not imported & {"openpyxl", "llvmlite", "rich", "xlwings", "pandas", "scipy"}
