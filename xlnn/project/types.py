"""These records hold what a workbook's cells say, and how far its training has got."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from xlnn.arrays import Floats, Ints
from xlnn.book.area import Area
from xlnn.book.block import Block
from xlnn.book.protocol import Readable
from xlnn.nn.dataset import Dataset
from xlnn.nn.scaling import Scaling
from xlnn.nn.trainer import predict
from xlnn.nn.types import Layer, Settings, State, Update
from xlnn.project.region import Region

if TYPE_CHECKING:
    from xlnn.model import Model

# Named blocks as they once were: the numbers, and each text with its row and column.
KeptCells = dict[str, tuple[Floats, tuple[tuple[int, int, str], ...]]]


@dataclass(frozen=True, eq=False, kw_only=True)
class SheetDataset(Dataset):
    """A workbook's dataset also knows each row's offset within the region of each name."""

    input_offsets: Ints
    target_offsets: Ints
    row_weight_offsets: Ints


@dataclass(frozen=True, eq=False)
class ParsedWorkbook:
    """This is all that the user filled in: the network, the settings and the rows."""

    layers: tuple[Layer, ...]
    typed: list[Floats]  # the weights in the cells, with NaN where a block is empty
    weights: list[Floats]  # the same, with those blocks initialised
    settings: Settings
    scaling_method: str
    epochs: int
    tolerance: float | None
    language: str
    data: SheetDataset
    # Where the user's names are, in their usual letter case: those that they filled in, and the
    # engine's names that they defined for themselves. A setting that is absent has its default.
    places: dict[str, Region]
    run_length: int = 0  # how many updates the Run sheet makes
    # Rows typed under our own Data sheet's table make these names longer.
    grown: dict[str, Area] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # what the user may not expect about how the cells were taken
    has_lost_rows: bool = False  # some were deleted or typed over since the last command
    erasures: list[tuple[Area, Block]] = field(default_factory=list)  # writes that follow from that

    def place(self, name: str) -> str | None:
        """Return the address of one of the user's names, for a message."""
        return str(self.places[name]) if name in self.places else None

    @property
    def sizes(self) -> list[int]:
        """Return the number of inputs, and then of each layer's neurons."""
        return sizes_of(self.layers)

    @property
    def weight_count(self) -> int:
        """Return how many weights and biases the network has."""
        return sum(layer.neurons * layer.columns for layer in self.layers)


@dataclass(frozen=True, eq=False)
class Ledger:
    """The log of updates has a row of each array, and a note, for each one, oldest first."""

    updates: Ints
    epochs: Ints  # the epoch that the update belongs to, from 1
    first_rows: Ints  # the row of the table that its batch starts with, from 1
    batch_loss: Floats  # `Loss`: of its batch, before its change
    training_loss: Floats  # after its change, over the training rows (a sample, if they are many)
    validation_loss: Floats  # likewise; NaN with no validation rows
    weights: Floats  # after its change, layer after layer, no absent biases; no columns if many
    notes: tuple[str, ...]  # the names that the user changed just before it, such as "Weights_1"


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """A checkpoint holds enough to replay the updates that followed it."""

    state: State
    layers: tuple[Layer, ...]
    settings: Settings
    data_fingerprint: Floats  # see `checkpoints.data_fingerprint`
    compiled: bool  # which path made those updates
    edits: tuple[str, ...] = ()  # the names that the user changed just before it
    reach: int | None = None  # the last update that it leads to, if later edits were forgotten


@dataclass(frozen=True, eq=False)
class TrainingState:
    """This is how far training has got, with its history. `undo` puts an earlier one back."""

    state: State
    scaling: Scaling
    last: Update | None  # its `rows` are rows of the table, from 0
    ledger: Ledger
    checkpoints: tuple[Checkpoint, ...] = ()  # oldest first; the first is the start
    edits: tuple[str, ...] = ()  # the weights that were retyped since the last update
    fitted: bool = False  # the starting weights came trained, from `fit` or from a `Model`
    # The headers of the columns that the weights stand for.
    input_names: tuple[str, ...] = ()
    target_names: tuple[str, ...] = ()
    cells: KeptCells | None = None  # of an undo or redo step, if a fit has changed them

    @property
    def has_learnt(self) -> bool:
        """Tell whether the weights depend on the scaling and on the order of the columns."""
        return self.fitted or self.state.updates > 0


@dataclass(frozen=True, eq=False)
class RenderContext:
    """This is what a command leaves for the sheets to show."""

    book: Readable
    parsed: ParsedWorkbook
    training: TrainingState
    action: str  # "new", "step", "train", "predict", "replay", "undo", "reset", "fit" or "setup"
    stopped: str | None = None  # why training did: "count", "epochs", "tolerance", "interrupted"
    replayed: tuple[Checkpoint, Update] | None = None  # an update, with the settings that made it
    is_lesson: bool = False  # a new book is for a learner, who gets pictures even with no run

    @property
    def weights(self) -> list[Floats]:
        """Return the weights as the command left them."""
        return self.training.state.weights

    @cached_property
    def model(self) -> Model:
        """Return the workbook's model, as the command left it."""
        # Imported late, so that a small step does not wait for the code that handles tables.
        from xlnn.project.binding import read_model

        return read_model(self.book, self.parsed, self.training)

    @cached_property
    def predictions(self) -> Floats:
        """Return the outputs for every row of `Inputs`, in the user's own units."""
        parsed = self.parsed
        return predict(parsed.layers, self.weights, self.training.scaling, parsed.data.inputs)


def sizes_of(layers: Sequence[Layer]) -> list[int]:
    """Return the number of inputs, and then of each layer's neurons."""
    return [layers[0].inputs, *(layer.neurons for layer in layers)]
