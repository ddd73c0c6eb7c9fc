"""A recipe is all that a new workbook starts from."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from xlnn.arrays import Floats
from xlnn.errors import BadInput
from xlnn.nn.dataset import Dataset
from xlnn.nn.initializers import initial_weights
from xlnn.nn.optimizers import OPTIMIZERS
from xlnn.nn.rng import uniform
from xlnn.nn.types import Layer
from xlnn.project.names import ACTIVATION, MAX_LAYERS, MAX_WEIGHTS, SETTINGS, SettingValue

SAMPLE_ROWS = 6
RUN_LENGTH, MAX_RUN_WORK, MAX_RUN_ROWS = 200, 50, 100  # the work is weights × rows of a batch
MAX_WIDTH = 16_000  # a layer's weights, with their captions, have to fit across a sheet


@dataclass(frozen=True)
class Notes:
    """Notes are what a workbook says about itself, in one language."""

    title: str = ""
    about: str = ""
    to_try: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Recipe:
    """A recipe gives a network's shape, its rows and its settings, and perhaps its weights."""

    sizes: tuple[int, ...]  # the inputs, then each layer's neurons
    activations: tuple[str | tuple[str, ...], ...]  # for each layer: one word, or one per neuron
    data: Dataset
    split_column: bool = False  # draw `Split` even if no row is held out
    settings: dict[str, SettingValue] = field(default_factory=dict)  # the others have defaults
    weights: list[Floats] | None = None  # bias last; None draws them from `Seed`
    notes: dict[str, Notes] = field(default_factory=dict)  # by language
    source: str = ""  # whom the figures are credited to

    @property
    def layers(self) -> list[Layer]:
        """Return the layers that the sizes and the activations describe."""
        layers = zip(pairwise(self.sizes), self.activations, strict=True)
        return [Layer(i, (each,) * h if isinstance(each, str) else each) for (i, h), each in layers]

    def setting(self, name: str) -> SettingValue:
        """Return the recipe's value for a setting, or else the default."""
        if name == "LearningRate":
            return self.settings.get(name, OPTIMIZERS[str(self.setting("Optimizer"))].default_rate)
        return self.settings.get(name, SETTINGS[name].default)

    def starting_weights(self) -> list[Floats]:
        """Return the recipe's weights, or else draw them from its seed."""
        if self.weights is not None:
            return self.weights
        seed, method = int(self.setting("Seed") or 0), str(self.setting("Initializer") or "")
        return [initial_weights(x, k, seed, method or None) for k, x in enumerate(self.layers, 1)]

    def notes_in(self, language: str) -> Notes:
        """Return the notes in that language, or else in the first that the recipe has."""
        return self.notes.get(language) or next(iter(self.notes.values()), Notes())

    def with_a_run(self) -> "Recipe":
        """Return the recipe with a `RunLength`, if it gives none and its network is small."""
        rows, size = len(self.data.inputs), self.setting("BatchSize")
        work = weight_count(self.sizes) * (min(size, rows) if isinstance(size, int) else rows)
        if work > MAX_RUN_WORK or rows > MAX_RUN_ROWS or self.setting("Method") != "backprop":
            return self
        return replace(self, settings={"RunLength": RUN_LENGTH, **self.settings})

    def with_layers(self, sizes: tuple[int, ...]) -> "Recipe":
        """Return the recipe with other hidden layers, which take the activation of its first."""
        check_sizes(sizes)
        inputs, outputs = self.sizes[0], self.sizes[-1]
        if (sizes[0], sizes[-1]) != (inputs, outputs):
            raise BadInput(
                f"The layers are {_listed(sizes)}, but this data needs {inputs} first, "
                f"for its inputs, and {outputs} last, for its outputs.",
                f"Start and end with those, as in {_listed((inputs, *sizes[1:-1], outputs))}.",
            )
        activations = (*self.activations[:1] * (len(sizes) - 2), self.activations[-1])
        return replace(self, sizes=sizes, activations=activations, weights=None)


def sample_recipe(sizes: tuple[int, ...]) -> Recipe:
    """Return a recipe with a few rows to type over: each target tells if an input is large."""
    check_sizes(sizes)
    draws = uniform(0, 0, SAMPLE_ROWS * sizes[0]).reshape(SAMPLE_ROWS, -1)
    inputs = draws.argsort(axis=0) / (SAMPLE_ROWS - 1)
    targets = inputs[:, np.arange(sizes[-1]) % sizes[0]].round()
    data = Dataset(inputs, targets, column_names("x", sizes[0]), column_names("o", sizes[-1]))
    return Recipe(sizes, (str(ACTIVATION.default),) * (len(sizes) - 1), data).with_a_run()


def weight_count(sizes: tuple[int, ...]) -> int:
    """Count the weights and biases of a network of these sizes."""
    return sum(neurons * (inputs + 1) for inputs, neurons in pairwise(sizes))


def column_names(letter: str, count: int) -> tuple[str, ...]:
    """Name columns by a letter and a number from 0, as in `x0`."""
    return tuple(f"{letter}{n}" for n in range(count))


def check_sizes(sizes: tuple[int, ...]) -> None:
    """Refuse sizes that make no network, or one too large for a workbook."""
    if len(sizes) < 2 or min(sizes) < 1:
        fix = "Give the number of inputs and then of each layer's neurons, all from 1, as in 2,3,1."
        raise BadInput(f"The layers are {_listed(sizes) or 'missing'}.", fix)
    weights = weight_count(sizes)
    if len(sizes) - 1 > MAX_LAYERS or weights > MAX_WEIGHTS or max(sizes) > MAX_WIDTH:
        raise BadInput(
            f"This network has {len(sizes) - 1:,} layers, up to {max(sizes):,} wide, "
            f"and {weights:,} weights.",
            f"Keep to {MAX_LAYERS} layers, a width of {MAX_WIDTH:,} and {MAX_WEIGHTS:,} weights.",
        )


def _listed(sizes: tuple[int, ...]) -> str:
    return ",".join(map(str, sizes))
