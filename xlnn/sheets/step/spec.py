"""A spec holds all that the drawing of a Step or Replay sheet depends on.

The limits here keep the number of formulas in step with the neurons, and never with the weights
of a large network or the rows of a large batch.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Literal

from xlnn.book.area import LAST_COLUMN
from xlnn.nn.activations import ACTIVATIONS
from xlnn.nn.losses import LOSS_FUNCTIONS
from xlnn.nn.optimizers import OPTIMIZERS
from xlnn.nn.scaling import Scaling
from xlnn.nn.types import Layer
from xlnn.project.names import OWN, PICK, SHOWN_ROWS, activations_for
from xlnn.project.types import ParsedWorkbook
from xlnn.sheets.step.source import Source

MAX_WEIGHTS, MAX_NEURONS = 300, 20  # of a network that is laid out whole; neurons in a layer
FEW_WEIGHTS = 100  # of a network that also has the blocks of settings that are off
MAX_WORKINGS = 6000  # cells spent on the other rows of a batch, or on finite differences
MAX_ENGINE_WEIGHTS = 12_000  # of a layer, in each block that the engine leaves

MAX_FIGURE = 80  # characters in the formula of a figure that a learner reads

EXTRAS = ("Momentum", "WeightDecay", "Optimizer")  # the settings that add to the delta rule

# Where the gradient comes from: the one row of the batch, all its rows, a forward pass for each
# weight, or the engine, when those would be too many.
Direction = Literal["row", "rows", "differences", "engine"]


@dataclass(frozen=True)
class StepSpec:
    """A spec tells which blocks the sheet has, their shapes, and which cells they read."""

    sheet: str  # "Step" or "Replay", as in our defined names
    layers: tuple[Layer, ...]
    input_names: tuple[str, ...]
    target_names: tuple[str, ...]
    logged: tuple[tuple[bool, ...], tuple[bool, ...]] | None  # inputs, targets; None: no scaling
    weighted: bool  # whether there are RowWeights
    live: bool  # whether it follows the user's cells, and so can show the next update too
    whole: bool  # otherwise the changes are shown for one neuron of each layer
    batched: bool
    places: int  # the rows of the batch that can be picked
    all_rows: bool  # whether every row of a batch is worked out
    direction: Direction
    extras_on: tuple[str, ...]  # of EXTRAS
    extras: tuple[str, ...]  # those laid out: one that is off can then be switched on
    sources: dict[str, Source]  # by defined name; what is not here, the engine leaves
    loss_function: str  # whose rules the figures show, until another is typed
    text_weights: bool = False
    follows_run: bool = False  # whether it shows the update that is picked for the Run sheet

    @property
    def last(self) -> int:
        """The last layer's number is the count of layers."""
        return len(self.layers)

    @property
    def cancels(self) -> bool:
        """Tell whether the loss cancels the last layer's slope."""
        return LOSS_FUNCTIONS[self.loss_function].cancels_slope

    @property
    def numbers(self) -> range:
        """Layers are numbered from 1."""
        return range(1, self.last + 1)

    @cached_property
    def weights(self) -> list[tuple[int, int, int]]:
        """Each weight is listed as its k, h and i."""
        shapes = ([[k], range(self.neurons(k)), range(self.width(k))] for k in self.numbers)
        return [(k, h, i) for shape in shapes for k, h, i in product(*shape)]

    def possible(self, k: int, whole_layer: bool = False) -> list[str]:
        """Return the activations that a layer may be given, or only those that take it whole."""
        return [
            name
            for name in activations_for(k == self.last)
            if (self.neurons(k) > 1 if ACTIVATIONS[name].whole_layer else not whole_layer)
        ]

    def layer(self, k: int) -> Layer:
        """Return layer k."""
        return self.layers[k - 1]

    def neurons(self, k: int) -> int:
        """Return how many neurons a layer has."""
        return self.layer(k).neurons

    def width(self, k: int) -> int:
        """Return how many weights each neuron of a layer has."""
        return self.layer(k).columns

    def shown(self, k: int) -> int:
        """Return how many of a layer's neurons have their changes laid out."""
        return self.neurons(k) if self.whole else 1

    def available(self, k: int) -> int:
        """Return how many neurons the engine leaves values for, so that they can be picked."""
        if self.direction == "engine" or {"Momentum", "Optimizer"} & set(self.extras):
            return min(self.neurons(k), max(1, MAX_ENGINE_WEIGHTS // self.width(k)))
        return self.neurons(k)

    def value_name(self, key: str) -> str:
        """Return the defined name of a block of the engine's values."""
        return f"{OWN}{self.sheet}Kept{key}"

    def pick_name(self, key: str) -> str:
        """Return the defined name of a drop-down."""
        return f"{PICK}{'' if self.live else self.sheet}{key}"


def is_laid_out_whole(parsed: ParsedWorkbook) -> bool:
    """Tell whether the network is small enough for the change of every weight to be shown."""
    return parsed.weight_count <= MAX_WEIGHTS and max(parsed.sizes) <= MAX_NEURONS


def make_spec(
    sheet: str, parsed: ParsedWorkbook, scaling: Scaling, batch: int, sources: dict[str, Source]
) -> StepSpec | None:
    """Decide what is laid out. Return None if a layer is too wide for a row of the sheet."""
    layers, data, settings = parsed.layers, parsed.data, parsed.settings
    neurons = sum(layer.neurons for layer in layers)
    if max(parsed.sizes) + 3 > LAST_COLUMN:
        return None
    whole = is_laid_out_whole(parsed)
    row_cells = layers[0].inputs + layers[-1].neurons
    row_cost = 3 * row_cells + 5 * neurons + parsed.weight_count // 50
    all_rows = 1 < batch <= SHOWN_ROWS and batch * row_cost <= MAX_WORKINGS
    direction: Direction = "row" if batch == 1 else "rows" if all_rows else "engine"
    if settings.method == "finite-difference" and direction != "engine":
        fits = whole and parsed.weight_count * batch * 3 * neurons <= MAX_WORKINGS
        direction = "differences" if fits else "engine"
    logged = tuple(scaling.inputs.logged.tolist()), tuple(scaling.targets.logged.tolist())
    optimizer = OPTIMIZERS[settings.optimizer]
    on = (
        settings.momentum * optimizer.takes_momentum,
        settings.weight_decay,
        optimizer.keeps_moments,
    )
    extras_on = tuple(name for name, is_on in zip(EXTRAS, on, strict=True) if is_on)
    return StepSpec(
        *(sheet, layers, data.input_names, data.target_names),
        logged=None if scaling.method == "none" else logged,
        weighted=data.row_weights is not None,
        live=sheet == "Step",
        whole=whole,
        batched=batch > 1,
        places=min(batch, SHOWN_ROWS, max(1, MAX_WORKINGS // row_cells)),
        all_rows=all_rows,
        direction=direction,
        extras_on=extras_on,
        extras=EXTRAS if sheet == "Step" and parsed.weight_count <= FEW_WEIGHTS else extras_on,
        sources=sources,
        loss_function=settings.loss_function,
    )
