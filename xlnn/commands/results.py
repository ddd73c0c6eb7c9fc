"""These are the results that several commands share."""

from dataclasses import dataclass
from typing import Protocol


class Result(Protocol):
    """Every command returns a frozen dataclass like this."""

    def summary(self) -> str:
        """Return the text that the command line prints."""


_WHY = {
    "count": "it made the updates that were asked for",
    "epochs": "it reached the limit of epochs",
    "tolerance": "the loss reached Tolerance",
    "interrupted": "it was interrupted; the last whole update is saved",
}


@dataclass(frozen=True)
class Trained:
    """`step` and `train` return where training stands, and why it stopped."""

    book: str
    loss: float  # over all the training rows with the weights now, in scaled units
    batch_loss: float  # the cell `Loss`
    updates: int  # the cell `Updates`
    updates_made: int  # by this run
    epochs: int  # finished so far
    seconds: float
    stopped: str  # "count", "epochs", "tolerance" or "interrupted"
    compiled: bool
    advice: tuple[str, ...]
    notes: tuple[str, ...]

    def summary(self) -> str:
        """Return the text that the command line prints."""
        made = f"{self.updates_made:,} update{'s' * (self.updates_made != 1)}"
        lines = (
            f"{self.book}: {made} in {self.seconds:.2f} s, {self.updates:,} in all.",
            f"Loss {self.loss:.6g} on the training rows, {self.batch_loss:.6g} on the last batch.",
            f"Stopped because {_WHY[self.stopped]}.",
        )
        return "\n".join((*lines, *self.notes, *self.advice))


@dataclass(frozen=True)
class Restored:
    """`undo`, `redo` and `reset` return the update that the workbook is back at."""

    book: str
    updates: int
    notes: tuple[str, ...]
    fitted: bool  # the starting weights came trained, as from `fit`

    def summary(self) -> str:
        """Return the text that the command line prints."""
        start = "the fitted weights" if self.fitted else "the starting weights"
        where = f"update {self.updates:,}" if self.updates else start
        return "\n".join((f"{self.book}: back at {where}.", *self.notes))
