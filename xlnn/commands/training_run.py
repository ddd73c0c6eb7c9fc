"""`step` and `train` share this work: make the updates in pieces, log them, and save."""

import time
from collections.abc import Callable
from dataclasses import replace

from xlnn.auditing.weight_order import check_weight_order
from xlnn.book.protocol import Book, Edit
from xlnn.commands.progress import Progress, Watcher, ctrl_c_deferred
from xlnn.commands.results import Trained
from xlnn.errors import BadInput, Diverged
from xlnn.nn.trainer import Trainer
from xlnn.project.checkpoints import checkpointed, for_the_record, scaled_rows
from xlnn.project.ledger import SHORT_RUN, Logger, next_milestone
from xlnn.project.loader import Project
from xlnn.project.names import OWN_TABLE, holds_weights
from xlnn.project.outputs import check_own_outputs, own_outputs
from xlnn.project.types import ParsedWorkbook, TrainingState
from xlnn.sheets.advice import advice, divergence_fix
from xlnn.sheets.publish import check_own_sheets, publish

_PIECE_SECONDS = 0.05
# In products of a weight and an input: about what `replay` should have to do again at most.
_WORK_BETWEEN_CHECKPOINTS = 1e9
# Past this many, the journal is spared the change before the last, unless momentum reads it.
_MANY_WEIGHTS = 1000


def run(
    book: Book,
    project: Project,
    action: str,
    updates: int,
    out: object,
    freeze: bool,
    watcher: Watcher | None,
) -> Trained:
    """Make the updates for the action "step" or "train", and write the result into the book."""
    started = time.perf_counter()
    parsed, before = project.parsed, project.training
    edit = checked_edit(book, project, action, freeze)
    tolerance = parsed.tolerance if action == "train" else None
    job = TrainingRun(parsed, before, updates, tolerance)
    with ctrl_c_deferred() as pressed:
        try:
            stopped = job.run(lambda now: bool(watcher and watcher(now)) or pressed.is_set())
        except Diverged as diverged:
            place = parsed.places.get("LearningRate", parsed.places["Weights_1"])
            raise Diverged(diverged.problem, divergence_fix(parsed, before), str(place)) from None
        stopped = stopped or ("epochs" if action == "train" else "count")
        context = project.context(action, job.training, stopped)
        project.remember(before)
        notes = publish(project, context, edit)
    state = job.training.state
    assert job.training.last is not None
    return Trained(
        book=str(out or book.label),
        loss=job.loss(),
        batch_loss=float(job.training.last.loss),
        updates=state.updates,
        updates_made=state.updates - before.state.updates,
        epochs=state.epochs,
        seconds=time.perf_counter() - started,
        stopped=stopped,
        compiled=job.trainer.compiled,
        advice=tuple(advice(context)),
        notes=tuple(notes),
    )


def checked_edit(book: Book, project: Project, action: str, freeze: bool) -> Edit:
    """Refuse now, and not after an hour's training, what could not be written."""
    parsed = project.parsed
    if not project.training.state.updates and OWN_TABLE not in project.cells.names:
        check_weight_order(book, parsed)
    weights = [name for name in parsed.places if holds_weights(name)]
    learnt = [name for name in weights if parsed.settings.train_bias or name.startswith("Weights_")]
    areas = [area for name in weights for area in parsed.places[name].areas]
    protected = [] if freeze else [area for name in learnt for area in parsed.places[name].areas]
    for area in protected:
        for cell, formula in book.formulas(area).items():
            raise BadInput(
                f"This weight is the formula {formula}, and training would overwrite it.",
                "Pass --freeze to start from the formulas' present values and replace them, "
                "or copy the weights and paste them back as values.",
                str(cell),
            )
    # The last update's batch may have been larger than the next one's will be.
    coming = project.context(action, replace(project.training, last=None))
    check_own_outputs(coming, project.journal)
    book.check(protected + [area for region in own_outputs(parsed) for area in region.areas])
    check_own_sheets(project)
    return Edit(overwritable=areas if freeze else [])


class TrainingRun:
    """A run makes and logs updates. `training` is where it has got to once `run` returns."""

    def __init__(
        self, parsed: ParsedWorkbook, start: TrainingState, updates: int, tolerance: float | None
    ) -> None:
        self._parsed, self._updates, self._tolerance = parsed, updates, tolerance
        self._rows = inputs, targets, weights = scaled_rows(parsed.data, start.scaling)
        self._logger = Logger(parsed, start.scaling, self._rows)
        self.trainer = Trainer(
            parsed.layers, parsed.settings, inputs, targets, start.state, updates, None, weights
        )
        self.training = checkpointed(parsed, start, self.trainer.compiled)

    def run(self, should_stop: Callable[[Progress], bool]) -> str | None:
        """Train in pieces, report progress after each, and return why it stopped early, if it did.

        A piece doubles while it is quick, and ends early at an update that the ledger logs.
        """
        trainer, logger, edits = self.trainer, self._logger, self.training.checkpoints[-1].edits
        first = now = trainer.state.updates
        end, piece, stopped = first + self._updates, 1, None
        while now < end and not stopped:
            # The first update after an edit gets a row of the ledger, to show the edit on.
            every_one = edits or self._updates <= SHORT_RUN
            logged = now + 1 if every_one else min(next_milestone(now), end)
            count, started = min(piece, logged - now), time.perf_counter()
            reached = trainer.run(count, self._tolerance)
            if count == piece and time.perf_counter() - started < _PIECE_SECONDS:
                piece *= 2
            assert trainer.last is not None
            now, loss = trainer.state.updates, logger.training_loss or trainer.last.loss
            if reached:
                stopped = "tolerance"
            elif should_stop(Progress(now - first, self._updates, loss)) and now < end:
                stopped = "interrupted"
            if now == logged or stopped:
                logger.log(trainer.last, trainer.state, edits)
                edits = ()
                if now < end:
                    self._checkpoint_if_due()
        assert trainer.last is not None
        last = for_the_record(trainer.last, self._parsed.data)
        if self._parsed.weight_count > _MANY_WEIGHTS and not self._parsed.settings.momentum:
            last = replace(last, start=replace(last.start, change=None))
        ledger = logger.added_to(self.training.ledger)
        self.training = replace(self.training, state=trainer.state, last=last, ledger=ledger)
        return stopped

    def loss(self) -> float:
        """Return the loss over all the training rows."""
        return float(self._logger.loss(self.trainer.state, self._rows))

    def _checkpoint_if_due(self) -> None:
        parsed, state = self._parsed, self.trainer.state
        updates = state.updates - self.training.checkpoints[-1].state.updates
        rows = updates * parsed.settings.rows_per_batch(len(self._rows[0]))
        if rows * max(parsed.weight_count, 100) > _WORK_BETWEEN_CHECKPOINTS:
            here = replace(self.training, state=state)
            self.training = checkpointed(parsed, here, self.trainer.compiled)
