"""The key has a row for each student: the roster's cells, the givens and every answer."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from xlnn.arrays import Floats
from xlnn.book.area import Area
from xlnn.book.block import Block
from xlnn.book.protocol import Edit, Readable
from xlnn.book.xlsx.file_book import FileBook
from xlnn.data.table import header_text
from xlnn.errors import BadInput
from xlnn.project.exercise import Exercise
from xlnn.sheets import theme
from xlnn.sheets.captions import Captions
from xlnn.sheets.exercise import frames
from xlnn.sheets.page import Page, width_for
from xlnn.teaching.marking import solve
from xlnn.teaching.roster import Student
from xlnn.teaching.variants import flat_figures
from xlnn.teaching.work import find_stamp

_SETTINGS_ROW, _NAMES_ROW, _HEADS_ROW = 3, 4, 5
_STYLES = {"forward": theme.FORWARD, "backward": theme.BACKWARD, "update": theme.WEIGHT}
_COLOURS = {"forward": theme.BLUE, "backward": theme.ORANGE, "update": theme.GREEN}


@dataclass(frozen=True, eq=False)
class Key:
    """A key pairs each student with an exercise. They differ only in their figures."""

    students: list[Student]
    exercises: list[Exercise]

    @cached_property
    def givens(self) -> Floats:
        """Return a row of given figures for each student."""
        return np.array([flat_figures(exercise) for exercise in self.exercises])

    @cached_property
    def answers(self) -> dict[str, Floats]:
        """Return each blank's right figures, with a row for each student."""
        solved = list(map(solve, self.exercises))
        return {name: np.array([each[name].ravel() for each in solved]) for name in solved[0]}


def draw_key(key: Key) -> Edit:
    """Draw the key as one table."""
    model, edit = key.exercises[0], Edit()
    words, top = Captions(model.language, "marking"), _HEADS_ROW + 1
    page, roster = Page(edit, words("key_tab"), words), [each.row for each in key.students]
    page.header(words("key_title"), words("key_note"))
    settings = (f"{name} = {', '.join(map(str, cells))}" for name, cells in model.fields.items())
    page.put(_SETTINGS_ROW, 1, "; ".join(settings), theme.TEXT)
    for left, head in enumerate(roster[0], 1):
        texts = [row[head] for row in roster]
        page.widths(left, width_for(max(head, *texts, key=len), theme.LABEL))
        page.put(_HEADS_ROW, left, head, theme.COLUMN_HEAD)
        cells = page.area(top, left, len(roster))
        edit.writes.append((page.paint_columns(cells, theme.TEXT), Block.of([[t] for t in texts])))
    left, parts = len(roster[0]) + 1, {blank.name: blank.part for blank in model.blanks}
    figures = np.hstack([key.givens, *key.answers.values()])
    edit.writes.append((page.area(top, left, *figures.shape), Block(figures)))
    for name, (labels, columns) in frames(model).items():
        heads, part = [f"{label}\n{head}" for label in labels for head in columns], parts.get(name)
        page.widths(left, *[max(11, (len(name) + 2) / len(heads))] * len(heads))
        band = theme.band(_COLOURS[part] if part else theme.INK)
        page.band(page.area(_NAMES_ROW, left, 1, len(heads)), name, band)
        page.across(_HEADS_ROW, left, heads, theme.COLUMN_HEAD)
        cells = page.area(top, left, len(roster), len(heads))
        style = _STYLES[part] if part else theme.FIGURE
        page.paint(cells, style)
        left += len(heads)
    page.put(1, left - 1, replace(model, student="").stamp(), theme.UNSEEN)
    page.finish(_HEADS_ROW)
    page.sheet.freeze_panes = page.area(top, 2).a1
    return edit


def is_key(book: Readable) -> bool:
    """Tell whether a workbook has a key's row of heads."""
    heads = (Area.at(title, _HEADS_ROW, 1, 1, book.extent(title).right) for title in book.sheets())
    return any("id" in book.read(area).rows()[0] for area in heads)


def read_key(path: Path) -> Key:
    """Read a key, whose rows may have been sorted or deleted."""
    book = FileBook.open(path, reading=True)
    for title in book.sheets():
        model = find_stamp(book, title)
        rows = book.read(book.extent(title)).rows() if model else []
        for n, row in enumerate(rows[:-1]):
            if model and "Inputs" in row and "id" in rows[n + 1]:
                left, heads, body = row.index("Inputs"), rows[n + 1], rows[n + 2 :]
                body = [cells for cells in body if cells[heads.index("id")] is not None]
                texts = [list(map(header_text, cells[:left])) for cells in (heads, *body)]
                students = [Student(dict(zip(texts[0], t, strict=True))) for t in texts[1:]]
                size = len(flat_figures(model))
                givens = Block.of([cells[left : left + size] for cells in body]).numbers
                if givens.shape[1] != size or np.isnan(givens).any():
                    fix = "Run `xlnn assign` again, with the same roster and --seed."
                    raise BadInput("Some of the key's givens are missing.", fix, str(path))
                pairs = zip(students, givens, strict=True)
                return Key(students, [_issued(model, each.id, flat) for each, flat in pairs])
    raise BadInput("This is not a key.", "Give the key.xlsx that `xlnn assign` made.", str(path))


def _issued(model: Exercise, student: str, flat: Floats) -> Exercise:
    ends = np.cumsum([like.size for like in model.figures.values()])
    blocks = zip(model.figures.items(), np.split(flat, ends[:-1]), strict=True)
    figures = {name: block.reshape(like.shape) for (name, like), block in blocks}
    return replace(model, figures=figures, student=student)
