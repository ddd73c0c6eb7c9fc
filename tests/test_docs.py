"""The manual keeps up with the program."""

import re
from pathlib import Path

import pytest

import xlnn
from xlnn.cli import main
from xlnn.project import names

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("command", main.commands.values(), ids=lambda command: command.name)
def test_every_command_and_option_is_explained(command):
    manual = "".join(map(text, PAGES))
    assert command.help
    assert f"`xlnn {command.name}" in text("docs/reference/commands.md")
    for option in command.params:
        if option.param_type_name == "option":
            assert option.help
            assert any(spelling in manual for spelling in option.opts), option.name


def test_every_name_and_word_is_on_the_reference_page():
    words = [word for s in (names.ACTIVATION, *names.SETTINGS.values()) for word in s.words]
    listed = (*names.DATA_NAMES, *names.LAYER_NAMES, *names.SETTINGS, *names.ENGINE_NAMES, *words)
    assert [name for name in listed if f"`{name}`" not in text("docs/reference/names.md")] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    for link, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", text(page)):
        target = page.parent / link if link else page
        assert target.exists(), link
        assert not heading or heading in anchors(target), f"{link}#{heading}"


def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    example = re.findall(r"```python\n(.*?)```", text("docs/reference/python.md"), re.DOTALL)[0]
    exec(example, {})
    assert re.fullmatch(
        r"400 0\.\d+ epochs\nThere is no update 10,000.*\n", capsys.readouterr().out
    )


def test_every_public_name_loads():
    assert [getattr(xlnn, name).__name__ for name in xlnn.__all__] == xlnn.__all__


def test_every_public_name_is_in_the_python_reference():
    page = text("docs/reference/python.md")
    assert [name for name in xlnn.__all__ if not re.search(rf"\b{name}\b", page)] == []
