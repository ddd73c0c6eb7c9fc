"""`xlnn reset` goes back to the weights that training started from."""

import numpy as np

from xlnn.arrays import Floats
from xlnn.book.opening import BookSource, FilePath, open_book
from xlnn.commands.results import Restored
from xlnn.project.loader import Project, load_project
from xlnn.project.state import restarted
from xlnn.sheets.publish import publish


def reset(book: BookSource, *, out: FilePath | None = None, force: bool = False) -> Restored:
    """Go back to the starting weights and clear the history. A fitted model keeps its scaling."""
    with open_book(book, out, force) as opened:
        project = load_project(opened)
        before = project.abandon_training()
        training = restarted(project.parsed, _starting_weights(project), before)
        # A second reset changes nothing, and must not push the trained weights out of reach.
        if before.state.updates or before.edits or before.fitted != training.fitted:
            project.remember(before)
        notes = publish(project, project.context("reset", training))
        return Restored(str(out or opened.label), 0, tuple(notes), training.fitted)


def _starting_weights(project: Project) -> list[Floats]:
    """Return the first checkpoint's weights, but for a block whose size has changed since."""
    weights, stored = list(project.parsed.weights), project.journal.training
    if stored and stored.checkpoints:
        start = stored.checkpoints[0]
        layers = zip(project.parsed.layers, start.layers, start.state.weights, strict=False)
        for at, (now, then, first) in enumerate(layers):
            if (now.neurons, now.columns) == (then.neurons, then.columns):
                weights[at] = np.zeros(now.shape)
                weights[at][:, : now.columns] = first[:, : now.columns]
    return weights
