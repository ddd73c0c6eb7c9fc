"""`fit` gives a column a 0-or-1 input wherever the target jumps."""

import numpy as np
import pandas as pd
import pytest

from xlnn.commands.splitting import SplitOptions, split_table
from xlnn.data.examples import examples_in
from xlnn.data.reader import read_table
from xlnn.fitting.task import TASKS
from xlnn.nn.dataset import TRAIN


def table(rule, rows=1000):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((rows, 5)), columns=list("abcde"))
    frame = frame.assign(age=rng.integers(18, 80, rows), plot=rng.lognormal(5, 1.5, rows))
    return frame.assign(y=rule(frame, rng.normal(0, 0.2, rows)))


def prepared(frame):
    examples = examples_in(read_table(frame), ["y"])
    _, split, preparation = split_table(examples, TASKS[examples.task], 0, SplitOptions())
    inputs = [(field.name, each) for field in preparation.fields for each in field.inputs]
    return split, [(name, each.centre) for name, each in inputs if each.step == "above"]


@pytest.mark.parametrize(
    ("rule", "jumps"),
    [
        (lambda t, e: 2 * (t.age >= 65) + np.sin(5 * t.a) + e, {"age": 64.5}),
        (lambda t, e: (t.a > 0.3) * (t["plot"] < 200) * 2 + t.c + e, {"a": 0.3, "plot": 200}),
        (lambda t, e: np.where((t.a > 0.5) ^ (t.b > 0.5), "yes", "no"), {"a": 0.5, "b": 0.5}),
        (lambda t, e: (t.d > 0.7) + e + 3 * (abs(e) > 0.5), {"d": 0.7}),  # with outliers
        (lambda t, e: 5 * abs(t.a - 0.5) + 3 * t.b * t.c + np.log(t["plot"]) + e, {}),
        (lambda t, e: 20 * abs(t.a - 0.5) + e, {}),
        (lambda t, e: e, {}),
    ],
)
def test_jumps_are_found_and_slopes_are_not(rule, jumps):
    _, found = prepared(table(rule))
    assert len(found) == len(jumps)
    assert dict(found) == pytest.approx(jumps, rel=0.02)


def test_held_out_rows_move_no_threshold_and_no_row_lies_on_one():
    frame = table(lambda t, e: 3 * (t.a > 0.3) + e)
    split, found = prepared(frame)
    frame.loc[split != TRAIN, "y"] = 50 * (frame.b > 0.5)
    assert prepared(frame)[1] == found
    assert found[0][1] not in set(frame.a)
