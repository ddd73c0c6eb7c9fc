"""`xlnn train` makes updates for whole epochs."""

from xlnn.book.opening import BookSource, FilePath, open_book
from xlnn.commands.arguments import require_count
from xlnn.commands.progress import Watcher
from xlnn.commands.results import Trained
from xlnn.commands.training_run import run
from xlnn.nn.trainer import updates_in
from xlnn.project.loader import load_project


def train(
    book: BookSource,
    epochs: int | None = None,
    *,
    out: FilePath | None = None,
    force: bool = False,
    freeze: bool = False,
    watcher: Watcher | None = None,
) -> Trained:
    """Train until the loss reaches `Tolerance`, or for `epochs` (by default, the book's)."""
    if epochs is not None:
        require_count("The number of epochs", epochs)
    with open_book(book, out, force) as opened:
        project = load_project(opened)
        parsed, state = project.parsed, project.training.state
        rows = len(parsed.data.rows())
        updates = updates_in(parsed.settings, state, rows, epochs or parsed.epochs)
        return run(opened, project, "train", updates, out, freeze, watcher)
