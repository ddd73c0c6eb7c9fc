"""`xlnn step` makes one update, or a given number."""

from xlnn.book.opening import BookSource, FilePath, open_book
from xlnn.commands.arguments import require_count
from xlnn.commands.progress import Watcher
from xlnn.commands.results import Trained
from xlnn.commands.training_run import run
from xlnn.project.loader import load_project


def step(
    book: BookSource,
    count: int = 1,
    *,
    out: FilePath | None = None,
    force: bool = False,
    freeze: bool = False,
    watcher: Watcher | None = None,
) -> Trained:
    """Make `count` updates, and write every number of the last one into the book."""
    require_count("The count of updates", count)
    with open_book(book, out, force) as opened:
        return run(opened, load_project(opened), "step", count, out, freeze, watcher)
