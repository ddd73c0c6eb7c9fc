"""Reading, checking, drop-downs and the reference page all use this one table of names."""

import re

from xlnn.languages import LANGUAGES
from xlnn.nn.activations import ACTIVATIONS
from xlnn.nn.settings import ACTIVATION as ACTIVATION
from xlnn.nn.settings import TRAINING_SETTINGS
from xlnn.nn.settings import Setting as Setting
from xlnn.nn.settings import SettingValue as SettingValue

SETTINGS = {
    **TRAINING_SETTINGS,
    "RunLength": Setting(0, int, below=1e6),
    "Language": Setting("en", words=LANGUAGES),
}

# "_k" stands for a layer's number.
DATA_NAMES = ("Inputs", "Targets", "Split", "RowWeights", "InputNames", "TargetNames")
LAYER_NAMES = ("Weights_k", "Bias_k", "Activation_k")

# Of a model of two classes: the probability from which a row is called positive, and that class.
THRESHOLD, POSITIVE = "Threshold", "PositiveClass"

# What the engine fills in. Where a layer's biases are kept apart in `Bias_k`, the names that end
# in "Bias_k" hold the column that the block before them then lacks.
ENGINE_NAMES = (
    *("Loss", "Updates", "NextRow", "EpochsDone", "AdamUpdates"),
    *("Net_k", "Output_k", "Error_k", "Delta_k"),
    *("Before_k", "BeforeBias_k", "Change_k", "ChangeBias_k"),
    *("FirstMoment_k", "FirstMomentBias_k", "SecondMoment_k", "SecondMomentBias_k"),
    *("Unscaled_k", "UnscaledBias_k", "InputShift", "InputScale", "TargetShift", "TargetScale"),
    "Predictions",
)

# These kinds of block have a row for each neuron, and show at most so many rows of a batch.
BY_NEURON = ("Net", "Output", "Error", "Delta")
SHOWN_ROWS = 256

# Names that only our own sheets use start with this.
OWN = "xlnn_"
FORMAT = "xlnn_Format"
JOURNAL = "xlnn_Journal"
OWN_TABLE = "xlnn_Data"  # `Inputs` as we laid it out
ADOPTED = "xlnn_Adopted"  # on the sheet that `adopt` adds
ANCHOR = "xlnn_Sheet_"  # and a sheet's key: finds that sheet under any title
STATUS = "xlnn_Status"  # what the last action did; audit and the buttons write there too
PICK = "xlnn_Pick"  # cells of our sheets that are there to be typed in
CASE = f"{PICK}Case"  # on the Predict sheet
STARTING_DECISION = "xlnn_StartingDecision"  # the positive class and the threshold, as first given

MAX_LAYERS = 100
MAX_WEIGHTS = 2_000_000


def of_layer(name: str, k: int) -> str:
    """Put a layer's number into a name, so that `Net_k` becomes `Net_2`."""
    return name.replace("_k", f"_{k}")


def is_engine_name(name: str) -> bool:
    """Return whether the engine fills this name in."""
    return re.sub(r"_\d+$", "_k", name) in ENGINE_NAMES


def holds_weights(name: str) -> bool:
    """Return whether this name holds a layer's weights or biases."""
    return name.startswith(("Weights_", "Bias_"))


def activations_for(is_last: bool) -> list[str]:
    """List the words that `Activation_k` may hold, for the last layer or for a hidden one."""
    return [word for word, each in ACTIVATIONS.items() if is_last or not each.last_layer_only]
