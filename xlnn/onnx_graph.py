"""A `Model` is turned into an ONNX graph here, in float64 throughout."""

import json
import re
import unicodedata
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from xlnn.data.decision import Decision
from xlnn.data.labels import key_of
from xlnn.data.numbers import TRUTH
from xlnn.data.preprocessing import Field
from xlnn.model import Model
from xlnn.nn.activations import ACTIVATIONS
from xlnn.nn.scaling import ColumnScaling
from xlnn.nn.types import Layer

OPSETS = {"": 17, "ai.onnx.ml": 3}
IR_VERSION = 8
# Regular expressions came later, so only a model with categories asks for these.
TEXT_OPSETS, TEXT_IR_VERSION = OPSETS | {"": 20}, 9
_SPACE = "[\\s\xa0\u2000-\u200a\u202f\u3000]"
_NUMBER = re.compile(r"(-?)(\d+)(?:\.(\d+))?")
_MAX_ALTERNATIVES = 500  # in one pattern, since RE2 refuses a very long one
PREDICTION, PROBABILITIES = OUTPUTS = "prediction", "probabilities"
NEW = -1  # in place of a category's index


class Graph:
    """`graph("Add", x, 1.0)` adds a node and names its result. A number or array is a constant."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._numbers = count()

    def __call__(self, operator: str, *arguments: str | ArrayLike, **attributes: Any) -> str:
        inputs = [each if isinstance(each, str) else self._constant(each) for each in arguments]
        name: str = attributes.pop("result", f"xlnn/{operator}_{next(self._numbers)}")
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def _constant(self, values: ArrayLike) -> str:
        name = f"xlnn/constant_{next(self._numbers)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name


def onnx_model(model: Model) -> ModelProto:
    """Return a graph that takes the table's own columns, and answers in its own units."""
    g, preparation, scaling = Graph(), model.preprocessing, model.scaling
    inputs, columns = _inputs(g, model.fields)
    if model.table_order:
        columns = [columns[at] for at in np.argsort(model.table_order)]
    prepared = [
        result
        for field, column in zip(preparation.fields, columns, strict=True)
        for result in _prepared(g, field, column, preparation.options.missing_in(field.name))
    ]
    values = _scaled(g, g("Concat", *prepared, axis=1), scaling.inputs)
    for layer, weights in zip(model.architecture, model.weights, strict=True):
        net = g("Add", g("MatMul", values, weights[:, :-1].T), weights[:, -1])
        values = _activated(g, net, layer)
    values = _unscaled(g, values, scaling.targets)
    outputs = _outputs(g, values, model)
    has_text = any(field.kind == "category" for field in model.fields)
    opsets = TEXT_OPSETS if has_text else OPSETS
    proto = helper.make_model(
        helper.make_graph(g.nodes, "xlnn", inputs, outputs, g.constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
        ir_version=TEXT_IR_VERSION if has_text else IR_VERSION,
        producer_name="xlnn",
    )
    helper.set_model_props(proto, _described(model))
    return proto


def _described(model: Model) -> dict[str, str]:
    targets = {target.name: target.classes for target in model.preprocessing.targets}
    return {"columns": json.dumps(model.columns), "targets": json.dumps(targets)}


def _tensor(name: str, columns: int, text: bool = False) -> Any:
    kind = TensorProto.STRING if text else TensorProto.DOUBLE
    return helper.make_tensor_value_info(name, kind, ["rows", columns])


def _inputs(g: Graph, fields: tuple[Field, ...]) -> tuple[list[Any], list[str]]:
    """Take one matrix of numbers or, with text among them, an input for each column."""
    if any(field.kind == "category" for field in fields):
        names = [f"{f.name}_input" if f.name in OUTPUTS else f.name for f in fields]
        texts = [field.kind == "category" for field in fields]
        return [_tensor(name, 1, text) for name, text in zip(names, texts, strict=True)], names
    columns = [g("Gather", "inputs", [index], axis=1) for index in range(len(fields))]
    return [_tensor("inputs", len(fields))], columns


def _prepared(g: Graph, field: Field, column: str, missing: frozenset[str]) -> list[str]:
    """`missing` has the keys of the owner's own codes for an empty cell."""
    if field.kind != "category":
        for code in sorted(filter(_NUMBER.fullmatch, missing)):
            column = g("Where", g("Equal", column, float(code)), np.nan, column)
        empty = g("IsNaN", column)
        held = g("Clip", column, *field.limits) if field.limits else column
        return [each.onnx(g, held, empty) for each in field.inputs]
    categories = field.categories
    firsts = {key_of(label): at for at, label in reversed([*enumerate(categories)])}
    number = _matching(g, column, {at: _any_spelling(categories[at]) for at in firsts.values()})
    if field.is_case_sensitive:
        exact = _matching(g, column, dict(enumerate(map(_spaced, categories))))
        number = g("Where", g("Greater", exact, 0), exact, number)
    empty = "|".join([*map(_spaced, sorted(field.gap_words)), *map(_any_spelling, sorted(missing))])
    number = g("Where", _matches(g, column, f"(?i:{empty})"), len(categories) + 1, number)
    lookup = field.prepare(np.array([NEW, *range(len(categories)), np.nan]))
    return [g("Gather", lookup, g("Squeeze", number, [1]), axis=0)]


def _matching(g: Graph, column: str, patterns: dict[int, str]) -> str:
    """Return 1 more than the index of the pattern that a text matches, or else 0.

    Each bit of that is found by one search, so the searches grow far slower than the categories.
    """
    total = g("Cast", _matches(g, column, "$x"), to=TensorProto.INT64)  # which is never so
    for bit in (2**power for power in range((max(patterns, default=0) + 1).bit_length())):
        with_bit = [pattern for index, pattern in patterns.items() if (index + 1) & bit]
        for first in range(0, len(with_bit), _MAX_ALTERNATIVES):
            found = _matches(g, column, "|".join(with_bit[first : first + _MAX_ALTERNATIVES]))
            total = g("Add", total, g("Mul", g("Cast", found, to=TensorProto.INT64), bit))
    return total


def _matches(g: Graph, column: str, pattern: str) -> str:
    return g("RegexFullMatch", column, pattern=f"{_SPACE}*(?:{pattern}){_SPACE}*")


def _spaced(text: str) -> str:
    return f"{_SPACE}+".join(map(re.escape, text.split()))


def _any_spelling(label: str) -> str:
    """Return a pattern for the texts that `key_of` takes for this label."""
    key = key_of(label)
    if number := _NUMBER.fullmatch(key):
        sign, whole, decimals = number.groups()
        ways = [rf"{sign}0*{whole}" + (rf"\.{decimals}0*" if decimals else r"(?:\.0+)?")]
        ways += [word for word in TRUTH if key_of(word) == key]
    else:
        texts = {label.rstrip(".,; ") or label, key, unicodedata.normalize("NFD", key)}
        ways = sorted(map(_spaced, texts))
    return f"(?i:{'|'.join(ways)})" + "[.,; ]*" * bool(key.rstrip(".,; "))


def _scaled(g: Graph, values: str, scaling: ColumnScaling) -> str:
    if scaling.logged.any():
        values = g("Where", scaling.logged, g("Log", values), values)
    return g("Mul", g("Sub", values, scaling.shift), scaling.scale)


def _unscaled(g: Graph, values: str, scaling: ColumnScaling) -> str:
    values = g("Add", g("Div", values, scaling.scale), scaling.shift)
    return g("Where", scaling.logged, g("Exp", values), values) if scaling.logged.any() else values


def _activated(g: Graph, net: str, layer: Layer) -> str:
    first, *others = dict.fromkeys(layer.activations)
    output = ACTIVATIONS[first].onnx(g, net)
    for name in others:
        output = g(
            "Where", np.array(layer.activations) == name, ACTIVATIONS[name].onnx(g, net), output
        )
    return output


def _called(g: Graph, chances: str, decision: Decision | None) -> str:
    """Add the nodes that give the index of each row's class."""
    if decision is None:
        return g("ArgMax", chances, axis=1)
    positive, threshold = decision
    is_positive = g("GreaterOrEqual", g("Gather", chances, [positive], axis=1), threshold)
    return g("Where", is_positive, np.int64(positive), np.int64(1 - positive))


def _outputs(g: Graph, values: str, model: Model) -> list[Any]:
    preparation, width = model.preprocessing, model.layers[-1]
    targets = preparation.targets
    if preparation.task == "regression":
        return [_tensor(g("Identity", values, result=PREDICTION), width)]
    chances, labels = [values], []
    if width == len(targets):
        seconds = [g("Gather", values, [index], axis=1) for index in range(width)]
        chances = [g("Concat", g("Sub", 1.0, second), second, axis=1) for second in seconds]
    for target, own in zip(targets, chances, strict=True):
        classes = np.array(target.classes, object)
        labels.append(g("Gather", classes, _called(g, own, model.decision), axis=0))
    class_count = sum(len(target.classes) for target in targets)
    return [
        _tensor(g("Concat", *labels, axis=1, result=PREDICTION), len(targets), text=True),
        _tensor(g("Concat", *chances, axis=1, result=PROBABILITIES), class_count),
    ]
