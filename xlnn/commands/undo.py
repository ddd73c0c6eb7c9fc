"""`xlnn undo` takes back the last command that changed the weights, and `xlnn redo` an undo."""

from dataclasses import replace

from xlnn.book.opening import BookSource, FilePath, open_book
from xlnn.book.protocol import Edit
from xlnn.commands.results import Restored
from xlnn.errors import BadInput
from xlnn.project.cells import Cells
from xlnn.project.kept_cells import ROWS_ADDED, has_preparation
from xlnn.project.loader import Project, load_project
from xlnn.project.state import has_shape_of, resumed
from xlnn.project.types import TrainingState
from xlnn.sheets.publish import publish


def undo(book: BookSource, *, out: FilePath | None = None, force: bool = False) -> Restored:
    """Go back to before the last `step`, `train`, `reset` or `fit`."""
    with open_book(book, out, force) as opened:
        project = load_project(opened)
        journal = project.journal
        if not journal.earlier:
            raise BadInput(
                f"{opened.label} has nothing to undo.",
                "Undo takes back a step, train, reset or fit; `xlnn reset` goes back to the start.",
            )
        earlier, journal.earlier = journal.earlier[-1], journal.earlier[:-1]
        journal.undone += (_left_for(project, earlier),)
        return _restore(project, earlier, "undo", out)


def redo(book: BookSource, *, out: FilePath | None = None, force: bool = False) -> Restored:
    """Return to where the last `undo` was made, with any weights that had been retyped."""
    with open_book(book, out, force) as opened:
        project = load_project(opened)
        journal = project.journal
        if not journal.undone:
            raise BadInput(
                f"{opened.label} has nothing to redo.",
                "Redo takes back an undo, until the next step, train, reset or fit.",
            )
        later, journal.undone = journal.undone[-1], journal.undone[:-1]
        journal.earlier += (_left_for(project, later),)
        return _restore(project, later, "redo", out)


def _left_for(project: Project, stored: TrainingState) -> TrainingState:
    """Return the state so far, with the cells that going to the stored one will overwrite."""
    if not stored.cells:
        return project.abandon_training()
    from xlnn.commands.refit_cells import kept_cells  # too slow to import for every undo

    cells = stored.cells
    kept = kept_cells(Cells(project.cleared_book), has_preparation(cells))
    kept |= {name: cells[name] for name in cells.keys() & {ROWS_ADDED}}
    return replace(project.abandon_training(), cells=kept)


def _restore(project: Project, stored: TrainingState, action: str, out: object) -> Restored:
    parsed, notes = project.parsed, []
    if not has_shape_of(parsed, stored):
        when = "the last action" if action == "undo" else "the undo"
        problem = f"The network had another shape before {when}."
        fix = "Give it that shape again, or run `xlnn reset`."
        raise BadInput(problem, fix, str(parsed.places["Weights_1"]))
    if project.has_retyped_weights:
        opposite = "redo" if action == "undo" else "undo"
        notes.append(f"You had retyped weights: `xlnn {opposite}` now brings them back.")
    edit = Edit()
    if stored.cells:
        from xlnn.commands.refit_cells import restore_cells

        if action == "undo" and ROWS_ADDED in stored.cells:
            count = stored.cells[ROWS_ADDED][0].item()
            notes.append(f"The rows that the fit added stay in the table: {count:,.0f}.")
        edit.writes += parsed.erasures
        restore_cells(edit, project, stored.cells)
        project = project.after(edit)
    training = resumed(project.parsed, stored.state.weights, replace(stored, cells=None))
    notes += publish(project, project.context(action, training), edit)
    label = str(out or project.book.label)
    return Restored(label, training.state.updates, tuple(notes), training.fitted)
