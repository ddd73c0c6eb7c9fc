"""`xlnn assign` makes a different exercise for each student on a roster, and one key."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from xlnn.book.block import Block
from xlnn.book.opening import FilePath
from xlnn.book.protocol import Edit
from xlnn.book.saving import Destination
from xlnn.book.xlsx.file_book import FileBook
from xlnn.book.xlsx.sheet_import import blank_workbook
from xlnn.book.xlsx.sparse_cells import SparseCells
from xlnn.commands.arguments import checked_language, layer_sizes
from xlnn.data.reader import TableSource
from xlnn.data.table import some_of
from xlnn.errors import BadInput
from xlnn.project.exercise import Exercise
from xlnn.project.recipe import sample_recipe
from xlnn.project.recipe_file import load_recipe
from xlnn.sheets.exercise import draw_exercise
from xlnn.teaching.folders import check_folder
from xlnn.teaching.key import Key, draw_key
from xlnn.teaching.roster import KEY_NAME, read_roster
from xlnn.teaching.variants import draw_variants


@dataclass(frozen=True)
class Assigned:
    """This says where a class's exercises and their key are."""

    book: str  # the folder
    key: str
    students: int
    layers: list[int]
    length: str
    cells: int  # to fill in, in each exercise
    seed: int
    notes: list[str]

    def summary(self) -> str:
        """Return the lines that the command prints."""
        made = (
            f"Made {self.students:,} exercise{'s' * (self.students != 1)} in {self.book}: "
            f"layers {'-'.join(map(str, self.layers))}, {self.cells:,} cells to fill in."
        )
        keep = f"{self.key} has every answer. Keep it from the class, for `xlnn grade`."
        return "\n".join([made, keep, *self.notes])


def assign(
    roster: TableSource,
    out: FilePath,
    *,
    template: str | Path | None = None,
    layers: str | Sequence[int] | None = None,
    length: str = "one",
    seed: int = 0,
    lang: str = "en",
    force: bool = False,
) -> Assigned:
    """Write `<id>.xlsx` for each row of the roster, and `key.xlsx`, into the folder `out`.

    `length` is "forward" for the forward pass, or "one" or "two" updates.
    """
    if (template is None) == (layers is None):
        fix = "Give either a template (--template mazur) or layers (--layers 2,3,1)."
        raise BadInput("An exercise is made from a template or from layers.", fix)
    recipe = sample_recipe(layer_sizes(layers or ())) if template is None else load_recipe(template)
    model = Exercise.of(recipe, length, checked_language(lang))
    students, skipped = read_roster(roster)
    exercises, hidden = draw_variants(model, [student.id for student in students], seed)
    key, folder = Key(students, exercises), Path(out)
    key_path, *paths = (folder / f"{name}.xlsx" for name in (KEY_NAME, *(s.id for s in students)))
    check_folder(folder, [key_path, *paths], force, [roster])
    FileBook.create(key_path, force).write(draw_key(key))
    for path, data in zip(paths, _workbooks(key), strict=True):
        Destination(path, force).save(data)
    notes = [f"Left out as totals or footnotes: {some_of(skipped)}."] * bool(skipped)
    if hidden:
        mistakes = ", ".join(sorted(hidden)).replace("_", " ")
        notes.append(
            f"In some of them, these mistakes would not show at four decimals: {mistakes}."
        )
    cells = sum(answers.shape[1] for answers in key.answers.values())
    sizes = list(recipe.sizes)
    return Assigned(str(out), str(key_path), len(students), sizes, length, cells, seed, notes)


def _workbooks(key: Key) -> Iterator[bytes]:
    """Draw the sheet once, and put each student's figures into a copy of it."""
    edit, master = Edit(), FileBook(blank_workbook(), "The exercise")
    sheet = draw_exercise(edit, key.exercises[0], locked=True)
    master.apply(edit)
    data = master.package.to_bytes()
    for student, exercise in zip(key.students, key.exercises, strict=True):
        texts = {"stamp": exercise.stamp(), "issued": sheet.words("issued", student=student)}
        writes = [(sheet[name], Block.of([[text]])) for name, text in texts.items()]
        writes += [(sheet[name], Block(figures)) for name, figures in exercise.figures.items()]
        book = FileBook(data, student.id)
        book.sheet(sheet.page.title).put(SparseCells.of_writes(writes))  # `apply` heeds the lock
        yield book.package.to_bytes()
