"""A trained scikit-learn network becomes a workbook here, to be checked cell by cell."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from xlnn.arrays import Floats
from xlnn.book.protocol import Edit
from xlnn.commands.arguments import checked_language
from xlnn.commands.new import Created, write_new
from xlnn.data.column import label_of
from xlnn.data.frames import target_names
from xlnn.data.preprocessing import Field, Input, Preparation, Target
from xlnn.errors import BadInput
from xlnn.model import Model
from xlnn.nn.scaling import fit_scaling
from xlnn.nn.types import Layer
from xlnn.project.names import SettingValue
from xlnn.sheets.model_start import draw_model

_LOSS_BY_LAST_ACTIVATION = {"identity": "squared", "exp": "poisson"}


def from_sklearn(
    mlp: Any, X: Any, y: Any, out: str | Path, *, force: bool = False, lang: str = "en"
) -> Created:
    """Write a fitted MLPRegressor or MLPClassifier, with the rows `X` and `y` as it takes them."""
    language = checked_language(lang)
    _check(mlp)
    inputs = _inputs(mlp, X)
    targets, values = _targets(mlp, y, len(inputs))
    names = getattr(mlp, "feature_names_in_", [f"x{i}" for i in range(inputs.shape[1])])
    fields = [
        Field(name, "number", (Input(name, fill=float(np.median(v))),), v.min(), v.max())
        for name, v in zip(map(str, names), inputs.T, strict=True)
    ]
    words = [mlp.activation] * (len(mlp.coefs_) - 1) + [mlp.out_activation_]
    layers = tuple(
        Layer(len(weights), ("sigmoid" if word == "logistic" else word,) * weights.shape[1])
        for weights, word in zip(mlp.coefs_, words, strict=True)
    )
    pairs = zip(mlp.coefs_, mlp.intercepts_, strict=True)
    weights = tuple(np.column_stack([slopes.T, biases]) for slopes, biases in pairs)
    scaling = fit_scaling("none", inputs, values, False)
    edit, model = Edit(), Model(Preparation(tuple(fields), targets), scaling, layers, weights)
    draw_model(edit, model, inputs, values, _settings(mlp, len(inputs)), language)
    return write_new(edit, out, force, scaling)[0]


def _check(mlp: Any) -> None:
    if not find_spec("sklearn"):
        problem = "This needs scikit-learn, which is not installed."
        raise BadInput(problem, 'Install xlnn again from its folder, as ".[sklearn]".')
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    if not isinstance(mlp, MLPClassifier | MLPRegressor):
        problem = f"A {type(mlp).__name__} is not an MLPRegressor or an MLPClassifier."
        raise BadInput(problem, "Of a pipeline, pass pipeline[-1] and pipeline[:-1].transform(X).")
    if not hasattr(mlp, "coefs_"):
        raise BadInput("The network has not been trained.", "Call its fit method first.")


def _inputs(mlp: Any, X: Any) -> Floats:
    from sklearn.utils.validation import validate_data

    try:
        inputs: Floats = validate_data(mlp, X, reset=False, dtype=np.float64)
    except (ValueError, TypeError) as error:
        problem = f"X does not suit the network: {str(error).splitlines()[0]}"
        raise BadInput(problem, "Pass dense rows like those that it was trained on.") from None
    return inputs


def _targets(mlp: Any, y: Any, rows: int) -> tuple[tuple[Target, ...], Floats]:
    given = np.asarray(y).reshape(len(y), -1)
    classes = getattr(mlp, "classes_", None)
    one_of_classes = classes is not None and (
        mlp.out_activation_ == "softmax" or mlp.n_outputs_ == 1
    )
    shape = rows, 1 if one_of_classes else mlp.n_outputs_
    if given.shape != shape or (one_of_classes and not np.isin(given, mlp.classes_).all()):
        problem = f"y does not hold {rows:,} rows of the targets that the network was trained on."
        raise BadInput(problem, "Pass a target for each row of X.")
    names = target_names(y, shape[1])
    if not one_of_classes:
        each = () if classes is None else ("0", "1")
        return tuple(Target(name, each) for name in names), given.astype(float)
    labels = tuple(map(label_of, mlp.classes_.tolist()))
    return (Target(names[0], labels),), (given == mlp.classes_[-mlp.n_outputs_ :]).astype(float)


def _settings(mlp: Any, rows: int) -> dict[str, SettingValue]:
    """Return the settings nearest to its own, so that a further step is like those it made."""
    batch = min(200 if mlp.batch_size == "auto" else mlp.batch_size, rows)
    return {
        "LossFunction": _LOSS_BY_LAST_ACTIVATION.get(mlp.out_activation_, "cross-entropy"),
        "Optimizer": "adam" if mlp.solver == "adam" else "delta-rule",
        "LearningRate": mlp.learning_rate_init,
        "Momentum": mlp.momentum if mlp.solver == "sgd" else 0,
        "BatchSize": batch,
        "WeightDecay": mlp.alpha / batch,
        "Shuffle": mlp.shuffle,
    }
