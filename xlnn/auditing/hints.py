"""Other settings may make a wrong sheet right. They are found here, and only ever suggested."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from xlnn.auditing.interpretation import Interpretation, conventions
from xlnn.auditing.rules import Quantity
from xlnn.nn.losses import LOSS_FUNCTIONS
from xlnn.nn.settings import NAME_OF_FIELD
from xlnn.project.names import activations_for

Changes = dict[str, float | bool | str]


def better_settings(sheet: Interpretation) -> tuple[Changes, Quantity | None]:
    """Change settings greedily, one at a time. Return them, and the first block still wrong."""
    changes: Changes = {}
    reached = _furthest(sheet, changes)
    quantities = sheet.arrangement.options
    while first_wrong := next((q for q in quantities if q not in reached.checks), None):
        new = (each for each in _candidates(reached, first_wrong) if not each.keys() & changes)
        trials = [{**changes, **each} for each in new]
        outcomes = [(_furthest(sheet, trial), trial) for trial in trials]
        further, trial = max(outcomes, key=lambda o: len(o[0].checks), default=(reached, {}))
        if len(further.checks) <= len(reached.checks):
            break
        reached, changes = further, trial
    return changes, first_wrong


def _furthest(sheet: Interpretation, changes: Changes) -> Interpretation:
    """Apply the changes, and take the convention under which the most blocks are right."""
    layers = tuple(
        replace(layer, activations=(str(changes[name]),) * layer.neurons)
        if (name := f"Activation_{k}") in changes
        else layer
        for k, layer in enumerate(sheet.arrangement.layers, 1)
    )
    fields = {field: changes[name] for field, name in NAME_OF_FIELD.items() if name in changes}
    settings = replace(sheet.settings, **fields)  # type: ignore[arg-type]
    sheet = replace(sheet, arrangement=replace(sheet.arrangement, layers=layers), settings=settings)
    trials = (replace(sheet, convention=each) for each in conventions(sheet.arrangement, settings))
    return max(trials, key=Interpretation.right_blocks)


def _candidates(
    reached: Interpretation, quantity: Quantity
) -> Iterator[Mapping[str, float | bool | str]]:
    truth = reached.truth
    if quantity.kind in ("Net", "Output"):
        for k in range(max(quantity.k - 1, 1), quantity.k + 1):
            for name in activations_for(k == len(truth.layers)):
                yield {f"Activation_{k}": name}
        return
    last = truth.layers[-1].activations
    losses = [name for name, loss in LOSS_FUNCTIONS.items() if all(map(loss.suits, last))]
    yield from ({"LossFunction": name} for name in losses if name != truth.settings.loss_function)
    frozen: Changes = {"TrainBias": not truth.settings.train_bias}
    yield frozen
    for rate in _rates(reached, quantity):
        yield {"LearningRate": rate}
        yield {"LearningRate": rate, **frozen}


def _rates(reached: Interpretation, quantity: Quantity) -> list[float]:
    """Fit the rate to the block's changes, and round it to one, two and three digits."""
    if quantity.kind not in ("Change", "After"):
        return []
    truth, rates = reached.truth, []
    right = truth.worked(Quantity("Change", quantity.k)).middle
    for ids in reached.arrangement.options[quantity]:
        found = reached.numbers[ids]
        if quantity.kind == "After":
            found = found - truth.shown[Quantity("Before", quantity.k)].middle
        ratio = np.nansum(found * found) / np.abs(np.nansum(found * right))
        rates += [float(f"{ratio * truth.settings.learning_rate:.{n}g}") for n in (1, 2, 3)]
    return [rate for rate in dict.fromkeys(rates) if 0 < rate < np.inf]
