"""An exercise is audited like any hand-built sheet, and then for what only an exercise can lack."""

from xlnn.auditing.findings import FOLLOWS, AuditReport, Finding
from xlnn.auditing.hand_built import audit_hand_built
from xlnn.book.edited import EditedBook
from xlnn.errors import BadInput
from xlnn.nn.types import Layer
from xlnn.project.cells import Cells
from xlnn.project.exercise import SETTINGS, Exercise
from xlnn.project.layers import read_activations
from xlnn.project.settings import read_settings
from xlnn.sheets.captions import Captions
from xlnn.sheets.exercise import KEY
from xlnn.teaching.key import is_key
from xlnn.teaching.marking import BLANK, RIGHT, ROUGH, mark_answers
from xlnn.teaching.work import Work, find_stamp, find_work


def audit_exercise(cells: Cells) -> AuditReport | None:
    """Audit the exercise that a book holds, or return None if it is no exercise of ours."""
    book = cells.book
    stamped = next(filter(None, (find_stamp(book, title) for title in book.sheets())), None)
    exercise = stamped or _unstamped(cells)
    if not exercise:
        return None
    if not (work := find_work(book, exercise)):
        if is_key(book):
            problem = "This is the key to a class's exercises, so it has no work to check."
            raise BadInput(problem, "Give it to `xlnn grade` as --key.")
        problem = "This is an exercise, but none of its blocks could be found."
        raise BadInput(problem, "Put their captions back, or say where they are with --ranges.")
    words, lost = Captions(exercise.language, "marking"), work.lost(exercise)
    names = dict.fromkeys(lost) | {name: at.area.reference for name, at in work.places.items()}
    report = audit_hand_built(Cells(EditedBook(book, names=names)))
    changed = work.changed(exercise)
    rough = [] if changed else _check_marks(report, exercise, work)
    doubts = {"givens_doubt": changed, "lost_doubt": lost, "rough_doubt": rough}
    report.doubts += [words(key, names=", ".join(each)) for key, each in doubts.items() if each]
    report.notes += [] if stamped else [words("no_record")]
    return report


def _check_marks(report: AuditReport, exercise: Exercise, work: Work) -> list[str]:
    """Add any second update to the report, and list the blocks that have too few digits."""
    marks = mark_answers(exercise, work.answers)
    for mark in (mark for mark in marks if mark.blank.update > 1):
        report.blank += mark.cause == BLANK
        report.checked += mark.cause != BLANK
        if mark.cause not in (RIGHT, BLANK, ROUGH) and (report.findings or mark.cause != FOLLOWS):
            name = mark.blank.name
            cell = str(work.places[name].cell(*mark.at))
            finding = Finding(name, cell, mark.shown, mark.expected, mark.cause, mark.message)
            report.findings.append(finding)
    return list(dict.fromkeys(mark.blank.name for mark in marks if mark.cause == ROUGH))


def _unstamped(cells: Cells) -> Exercise | None:
    """Format 1 kept no record of what was set, so its exercise is read from the cells."""
    if f"xlnn_Buttons_{KEY}" not in cells.names:
        return None
    depth = sum(name.startswith("Weights_") for name in cells.names)
    names = ["Inputs", "Targets", *(f"Weights_{k}" for k in range(1, depth + 1))]
    figures = {name: cells.require(name, "its cells").read(cells.book).numbers for name in names}
    shapes = enumerate((figures[name].shape for name in names[2:]), 1)
    layers = tuple(Layer(i - 1, read_activations(cells, k, h)) for k, (h, i) in shapes)
    typed = read_settings(cells)
    heads = (("?",) * figures[name].shape[1] for name in names[:2])  # these are found by name
    settings = {name: typed[name] for name in SETTINGS}
    return Exercise(layers, settings, figures, next(heads), next(heads), "one", typed["Language"])
