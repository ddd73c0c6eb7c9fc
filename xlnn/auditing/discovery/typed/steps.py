"""A sheet may show any figure that its calculation passes through, and these are listed here."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from xlnn.arrays import Floats
from xlnn.auditing.rounding import ROUNDED_E
from xlnn.auditing.rules import INPUTS, TARGETS, Calculation, Quantity
from xlnn.equations.intervals import IntervalArray

_Step = tuple[ArrayLike, ArrayLike]  # figures, and how far the rounding before may move them


def steps_of(
    own: Calculation, scale: float, multiple: float, added: list[IntervalArray]
) -> tuple[Floats, Floats]:
    """Return the size of each figure on the way, in order, and how far rounding may move each.

    The sheet shows this `multiple` of the errors and gradients, and momentum has `added` these.
    """
    steps: list[_Step] = [([math.e, *ROUNDED_E], 0), *_forward(own)]
    if TARGETS in own.shown:
        cases = own.shown[INPUTS].shape[1]
        factors = {1, multiple, scale, multiple / cases, scale * cases}
        steps += _scaled(_backward(own), factors)
        steps += _scaled(losses_in(own), {1, 0.5, 0.5 / cases})
        steps += [(own.shown[TARGETS].middle, 0), (scale, 0)]
        steps += map(_pair, added)
        steps += _updated(own, scale) if scale else ()
    sizes = np.abs(np.concatenate([np.ravel(figures) for figures, _ in steps]))
    slacks = np.concatenate([np.broadcast_to(b, np.shape(a)).ravel() for a, b in steps])
    order = np.argsort(sizes)[: np.isfinite(sizes).sum()]
    return sizes[order], np.nan_to_num(slacks[order])


def _scaled(steps: Iterable[_Step], factors: set[float]) -> Iterator[_Step]:
    return ((f * np.asarray(a), f * np.asarray(b)) for (a, b), f in product(steps, factors))


def _pair(figures: IntervalArray) -> tuple[Floats, Floats]:
    return figures.middle, figures.radius


def _forward(own: Calculation) -> Iterator[_Step]:
    yield own.shown[INPUTS].middle, 0
    for k, layer in enumerate(own.layers, 1):
        weights, fed = own.value(Quantity("Before", k)), own.value(Quantity("Output", k - 1))
        terms, name = weights[:, : layer.inputs, None] * fed, layer.activations[0]
        (net, spread), (y, slack) = (_pair(own.value(Quantity(q, k))) for q in ("Net", "Output"))
        yield from map(_pair, (weights, terms, terms.sum(1)))
        yield from ((net, spread), (y, slack))
        if name in ("sigmoid", "tanh", "softmax"):
            down, up = ((own.e or math.e) ** (sign * net) for sign in (-1, 1))
            if name == "sigmoid":
                powers, slopes = [down, 1 + down, (1 + down) ** 2], [1 - y, y * (1 - y)]
            elif name == "tanh":
                powers, slopes = [down, up, up - down, up + down], [y * y, 1 - y * y]
            else:
                powers, slopes = [up, up.sum(axis=0)], [1 - y, y * (1 - y), y * y[:, None]]
            yield from ((each, 2 * np.abs(each) * spread.max()) for each in powers)
            yield from ((each, slack.max()) for each in slopes)


def _backward(own: Calculation) -> Iterator[_Step]:
    for k in range(1, len(own.layers) + 1):
        error, delta, gradient, weights = (
            own.value(Quantity(kind, k)) for kind in ("Error", "Delta", "Gradient", "Before")
        )
        fed = own.value(Quantity("Output", k - 1))
        yield from map(_pair, (error, delta, gradient, delta[:, None] * fed, delta.sum(1)))
        if k > 1:
            yield _pair(weights[:, : fed.shape[0], None] * delta[:, None])


def losses_in(own: Calculation) -> Iterator[_Step]:
    """Yield the loss, by output, by case and in all, and the figures on the way to it."""
    t, (y, slack) = own.shown[TARGETS].middle, _pair(own.value(Quantity("Output", len(own.layers))))
    losses = [((t - y) ** 2, 2 * np.abs(t - y).max() * slack.max())]
    if own.settings.loss_function == "cross-entropy":
        is_softmax, slack = own.layers[-1].activations[0] == "softmax", slack / (y * (1 - y))
        losses += [(-t * np.log(y) - (1 - t) * np.log(1 - y) * (not is_softmax), slack.max())]
        slope = t / y - (1 - t) / (1 - y) * (not is_softmax)
        yield from ((np.log(y), slack), (slope, np.abs(slope) * slack))
    for loss, most in losses:
        for each in (loss, loss.sum(axis=0), loss.sum(), loss.mean(), loss.sum(axis=0).mean()):
            yield each, most * len(y)


def _updated(own: Calculation, scale: float) -> Iterator[_Step]:
    """Yield the new weights, and what the same inputs then give."""
    frozen, trained = ({q: own.shown[q] for q in (INPUTS, TARGETS)} for _ in range(2))
    for k, layer in enumerate(own.layers, 1):
        before = Quantity("Before", k)
        old, change, new = (own.value(Quantity(q, k)) for q in ("Before", "Change", "After"))
        yield from map(_pair, (change, new))
        if layer.has_bias and np.ptp(old.middle[:, -1]) == 0:  # it may be one that is shared
            total = change[:, -1:].sum(0)
            yield from (_pair(old[:1, -1:] + total / n) for n in (1, layer.neurons))
        trained[before], frozen[before] = new, new.where(own.no_bias(k) == 1, old)
    for shown in (frozen, trained):
        again = replace(own, shown=shown, substitutions=(), done={}, decimals=None)
        for k in range(1, len(own.layers) + 1):
            yield from (_pair(again.value(Quantity(kind, k))) for kind in ("Net", "Output"))
        yield _pair(again.value(Quantity("Error", len(own.layers))))
        yield from _scaled(losses_in(again), {1, 0.5})
