"""`xlnn replay` shows a past update."""

from dataclasses import dataclass

from xlnn.book.opening import BookSource, FilePath, open_book
from xlnn.commands.arguments import require_count
from xlnn.project.checkpoints import replayed
from xlnn.project.loader import load_project
from xlnn.sheets.publish import publish


@dataclass(frozen=True)
class Replayed:
    """This says which update the Replay sheet now shows."""

    book: str
    update: int
    batch_loss: float
    notes: tuple[str, ...]

    def summary(self) -> str:
        """Return the lines that the command prints."""
        shown = f"update {self.update:,}, with a loss of {self.batch_loss:.6g}"
        return "\n".join((f"{self.book}: the Replay sheet shows {shown}.", *self.notes))


def replay(
    book: BookSource, update: int, *, out: FilePath | None = None, force: bool = False
) -> Replayed:
    """Make a past update again and lay it out on the Replay sheet. Training stays where it is."""
    require_count("The update's number", update)
    with open_book(book, out, force) as opened:
        project = load_project(opened)
        checkpoint, made, _ = replayed(project.parsed, project.training, update)
        notes = publish(project, project.context("replay", replayed=(checkpoint, made)))
        return Replayed(str(out or opened.label), update, float(made.loss), tuple(notes))
