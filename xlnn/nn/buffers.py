"""Every array that the update needs is made once, here, and then overwritten.

Neurons run along the columns here, in weights and in activity alike, so that neighbouring neurons
are neighbours in memory. The weights are therefore the transpose of the workbook's.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from xlnn.arrays import Floats
from xlnn.nn.losses import LOSS_FUNCTIONS, Term
from xlnn.nn.optimizers import OPTIMIZERS, Optimizer
from xlnn.nn.types import Layer, Settings

ROWS_AT_ONCE = 256  # when running many rows: few enough to stay in the processor's cache


@dataclass(slots=True)
class Parameters:
    """These are a layer's weights, or its biases, which have one input: inputs × neurons."""

    inputs: int
    decays: bool
    values: Floats
    change: Floats
    gradient: Floats  # Delta × x, or minus the objective's slope, summed over the batch
    first_moment: Floats
    second_moment: Floats


@dataclass(slots=True)
class LayerBuffers:
    """These hold a layer's passes. Each array has a row for each row of the batch."""

    weights: Parameters
    bias: Parameters
    trains_bias: bool
    softmax: bool
    activations: tuple[str, ...]  # each only once
    kinds: Floats  # if there are several, the place of each neuron's among them
    x: Floats  # the output of the layer before
    one: Floats  # the bias's input
    net: Floats
    output: Floats
    error: Floats
    delta: Floats
    # These are empty in all but the last layer.
    target: Floats
    row_weight: Floats
    terms: Floats  # of the loss
    row_max: Floats  # the largest net in the row
    row_sum: Floats


@dataclass
class Setup:
    """The setup holds the training rows, and the settings as plain numbers."""

    inputs: Floats
    targets: Floats
    row_weights: Floats  # in one column
    weighs_rows: bool
    batch_size: int
    rate: float
    momentum: float
    weight_decay: float
    optimizer: Optimizer
    finite_difference: bool
    difference_step: float
    term: Term
    cancels_slope: bool
    averages_rows: bool
    error_scale: float
    loss_scale: float
    objective_scale: float
    # These are set before each call of `backprop.train`.
    first_place: int = 0  # in each epoch's order of rows
    end_place: int = 0
    keeps_change: bool = True
    checks_tolerance: bool = False
    tolerance: float = 0.0
    # These change from one update to the next.
    adam_updates: Floats = field(default_factory=lambda: np.zeros((1, 1)))
    share: float = 1.0  # of each row in the batch's change
    first_correction: float = 1.0
    second_correction: float = 1.0


def new_setup(
    last: Layer, settings: Settings, inputs: Floats, targets: Floats, row_weights: Floats | None
) -> Setup:
    """Look the settings' words up in their records, for a network with this last layer."""
    loss, optimizer = LOSS_FUNCTIONS[settings.loss_function], OPTIMIZERS[settings.optimizer]
    rows, outputs = targets.shape
    weights = np.zeros(0) if row_weights is None else row_weights
    return Setup(
        inputs=np.ascontiguousarray(inputs, np.result_type(inputs, np.float32)),  # may be single
        targets=np.ascontiguousarray(targets, np.float64),
        row_weights=np.array(weights[:, None], np.float64),
        weighs_rows=row_weights is not None,
        batch_size=settings.rows_per_batch(rows),
        rate=settings.learning_rate,
        momentum=float(settings.momentum) if optimizer.takes_momentum else 0.0,
        weight_decay=float(settings.weight_decay),
        optimizer=optimizer,
        finite_difference=settings.method == "finite-difference",
        difference_step=float(settings.difference_step),
        term=loss.term_for(last.activations[0]),
        cancels_slope=loss.cancels_slope,
        averages_rows=loss.averages_rows,
        error_scale=loss.error_scale(outputs),
        loss_scale=loss.loss_scale(outputs),
        objective_scale=loss.objective_scale(outputs),
    )


def new_buffers(
    layers: Sequence[Layer], settings: Settings | None, rows: int
) -> list[LayerBuffers]:
    """Make each layer's buffers, with room for that many rows and all weights zero.

    With no settings they are for the forward pass alone, and have no room for changes.
    """
    buffers: list[LayerBuffers] = []
    for layer in layers:
        x = buffers[-1].output if buffers else np.zeros((rows, layer.inputs))
        buffers.append(_layer_buffers(layer, settings, x, is_last=len(buffers) + 1 == len(layers)))
    return buffers


def _layer_buffers(layer: Layer, given: Settings | None, x: Floats, is_last: bool) -> LayerBuffers:
    settings = given or Settings()

    def parameters(inputs: int, decays: bool) -> Parameters:
        others = (np.zeros((inputs if given else 0, layer.neurons)) for _ in range(4))
        return Parameters(inputs, decays, np.zeros((inputs, layer.neurons)), *others)

    def room(needed: bool = True, columns: int = layer.neurons) -> Floats:
        return np.zeros((len(x) if needed else 0, columns))

    # Softmax is applied afterwards, to a whole row of nets.
    activations = ("identity",) if layer.is_softmax else tuple(dict.fromkeys(layer.activations))
    buffer = LayerBuffers(
        weights=parameters(layer.inputs, bool(settings.weight_decay)),
        bias=parameters(1, False),
        trains_bias=settings.train_bias and layer.has_bias,
        softmax=layer.is_softmax,
        activations=activations,
        kinds=room(len(activations) > 1),
        x=x,
        one=np.ones((len(x), 1)),
        net=room(),
        output=room(),
        error=room(),
        delta=room(),
        target=room(is_last),
        row_weight=room(is_last, 1),
        terms=room(is_last),
        row_max=room(is_last, 1),
        row_sum=room(is_last, 1),
    )
    if len(activations) > 1:
        buffer.kinds[:] = [activations.index(name) for name in layer.activations]
    return buffer


def store(buffers: Sequence[LayerBuffers], name: str, arrays: Sequence[Floats] | None) -> None:
    """Set one field of all the Parameters from arrays in the workbook's shape, or to zero."""
    for k, buffer in enumerate(buffers):
        getattr(buffer.weights, name)[:] = 0 if arrays is None else arrays[k].T[:-1]
        getattr(buffer.bias, name)[:] = 0 if arrays is None else arrays[k].T[-1]


def fetch(buffers: Sequence[LayerBuffers], name: str) -> list[Floats]:
    """Copy one field of all the Parameters, in the workbook's shape."""
    return [
        np.concatenate([getattr(buffer.weights, name), getattr(buffer.bias, name)], dtype=float).T
        for buffer in buffers
    ]
