"""A stage's rate, momentum and weight decay are those that most of its new weights bear out."""

from collections import Counter
from math import isclose

import numpy as np

from xlnn.auditing.discovery.probes import ALL, Role, close, multiple
from xlnn.auditing.discovery.stages import Slot
from xlnn.auditing.discovery.trial import Claim, Trial

_LEAST_CHANGE = 1e-7  # that momentum's share of can be measured


def scale_of(trial: Trial, slot: Slot, node: int) -> float:
    """Return the multiple of a weight's gradient that a node adds to it, or 0 if there is none."""
    old, gradient = (trial.probes.figures[Role(kind, *slot)] for kind in ("Before", "Gradient"))
    return multiple(trial.value(node) - old, gradient)


def lift_condition(trial: Trial, slot: Slot, node: int) -> None:
    """An IF may skip an update at the owner's choice, so take its branch that learns."""
    graph, sweep = trial.graph, trial.sweep
    for formula in graph.really(sweep.origin[node] if node < len(sweep.origin) else node):
        if graph.operations[formula] == "IF" and not scale_of(trial, slot, node):
            test, *branches = graph.arguments[formula]
            learns = [graph.operations[branch] == "+" for branch in branches]
            if learns.count(True) == 1:
                trial.pin(test, np.full(trial.size, float(learns[0])))


class UpdateRule:
    """The rule has a claim for each new weight, or None for one that cannot be judged."""

    def __init__(
        self,
        trial: Trial,
        places: dict[Slot, int],
        rate: float | None,
        usual: float,
        wrong: set[int],
    ) -> None:
        """Take the rate in its cell, and the scale and the `wrong` weights of the stage before."""
        self._wrong = wrong
        self._trial, self._given, self._rate = trial, trial.bench.given, rate
        self.departures: list[str] = []
        fits = {slot: self._fit(slot, node) for slot, node in places.items()}
        self._fits = {slot: fit for slot, fit in fits.items() if fit}
        self.is_confirmed = bool(self._fits)
        scales = {slot: fit.scale if fit else 0.0 for slot, fit in fits.items() if slot[1] != ALL}
        self.scale = self._commonest_scale(scales, usual)
        self._scales = {} if self._given.rate else self._own_scales(scales)
        self.claims = {node: self._claim(slot, node) for slot, node in places.items()}

    def _fit(self, slot: Slot, node: int) -> Claim | None:
        """At the probes, momentum adds a constant, and weight decay keeps less of the weight."""
        role, figures = Role("Gradient", *slot), self._trial.probes.figures
        if scale := scale_of(self._trial, slot, node):
            return Claim(role, scale, 1.0)
        old, values = figures[Role("Before", *slot)], self._trial.value(node)
        terms = np.column_stack([figures[role], old, np.ones_like(old)])
        if np.isfinite(values).all() and np.isfinite(terms).all():
            scale, kept, carried = fit = np.linalg.lstsq(terms, values)[0]
            if close(values, terms @ fit).all() and abs(scale) > 1e-9 and 0.5 < kept < 2 - 1e-6:
                return Claim(role, scale, round(kept, 12), round(carried, 14))
        return None

    def _lacks_rate(self, scale: float, than: float) -> bool:
        if any(layer.parameter for layer in self._trial.stage.passes[0].layers):
            return False  # a slope that leaves out its gain gives each layer a rate of its own
        return bool(self._rate and self._rate != 1 and _same(scale * self._rate, than))

    def _commonest_scale(self, scales: dict[Slot, float], usual: float) -> float:
        sizes = [abs(scale) for scale in scales.values() if scale]
        counts = Counter(float(f"{size:.8g}") for size in sizes)
        with_rate = [s for s in counts if not any(self._lacks_rate(s, other) for other in counts)]
        best = max(with_rate, key=lambda s: (counts[s], _same(s, usual)), default=0.0)
        scale = next((size for size in sizes if _same(size, best)), usual or self._rate or 1.0)
        if self._given.rate:
            allowed = [self._given.rate * factor for factor in self._factors()]
            fitting = [each for each in allowed if _same(each, scale)]
            self.departures += ["other_rate"] * bool(sizes and not fitting)
            return (fitting or allowed)[0]
        return scale

    def _factors(self) -> list[float]:
        trial = self._trial
        return self._given.factors(len(trial.stage.passes[0].targets), len(trial.learning))

    def _own_scales(self, scales: dict[Slot, float]) -> dict[Slot, float]:
        """A whole layer or all the biases may have their own rate, or else every weight."""
        usual = sum(_same(abs(scale), self.scale) for scale in scales.values())
        own = {slot: s for slot, s in scales.items() if s > 0 and not _same(s, self.scale)}
        own = {slot: s for slot, s in own.items() if not self._lacks_rate(s, self.scale)}
        if 2 * usual > len(scales):  # unlike Adagrad
            groups = [[s for s in scales if s[0] == k] for k in {slot[0] for slot in scales}]
            groups.append([slot for slot in scales if slot[2] < 0])
            even = [g for g in groups if all(_same(scales[s], scales[g[0]]) for s in g)]
            own = {s: own[s] for group in even if len(group) > 1 for s in group if s in own}
        self.departures += ["several_rates"] * bool(own)
        return own

    def _claim(self, slot: Slot, node: int) -> Claim | None:
        role, fit = Role("Gradient", *slot), self._fits.get(slot)
        scale = self._scales.get(slot, self.scale)
        if slot[2] < 0 and self._given.train_bias is False:
            return Claim(role, 0.0, 1.0)
        if slot[1] == ALL:  # a shared bias follows the sum of its neurons' deltas, or their mean
            neurons = range(len(self._trial.stage.passes[0].layers[slot[0] - 1].nets))
            if any(self._fit((slot[0], h, -1), node) for h in neurons):
                return None
            if fit and (_same(fit.scale * len(neurons), scale) or self._is_bias_rate(fit.scale)):
                scale = fit.scale
        if fit and _same(fit.scale, scale):
            scale = fit.scale
        kept, carried = self._kept(slot), self._carried(slot)
        if kept is None or carried is None:
            self.departures.append("extra_terms")
            return fit and fit._replace(scale=scale)
        if fit and _same(fit.kept - 1, kept - 1) and isclose(fit.carried, carried, abs_tol=1e-10):
            kept, carried = fit.kept, fit.carried
        self.departures += ["even_terms"] * bool(kept != 1 or carried != 0)
        return Claim(role, scale, kept, carried)

    def _is_bias_rate(self, scale: float) -> bool:
        shared = [fit.scale for slot, fit in self._fits.items() if slot[1] == ALL]
        is_even = len(shared) > 1 and all(_same(each, scale) for each in shared)
        return is_even and scale > 0 and not self._lacks_rate(scale, self.scale)

    def _kept(self, slot: Slot) -> float | None:
        """Return the share of the old weight that a new one should keep."""
        kept = _usual(slot, {s: fit.kept - 1 for s, fit in self._fits.items()})
        if self._given.decay is not None and (kept or 0) <= 0:
            rates = [self._given.rate] if self._given.rate else [self._rate or self.scale]
            rates += [] if self._given.rate else [self.scale / each for each in self._factors()]
            allowed = [-rate * self._given.decay * (slot[2] >= 0) for rate in rates]
            kept = next((each for each in allowed if _same(each, kept or 0)), allowed[0])
        return None if kept is None else 1 + kept

    def _carried(self, slot: Slot) -> float | None:
        """Return what momentum should add to a new weight."""
        if not (self._given.momentum or any(fit.carried for fit in self._fits.values())):
            return 0.0
        last = self._last_changes()
        shares = {
            s: fit.carried / last[s]
            for s, fit in self._fits.items()
            if abs(last.get(s, 0)) > _LEAST_CHANGE
        }
        if slot not in last or not shares:
            is_lone = sum(bool(fit.carried) for fit in self._fits.values()) < 2
            return 0.0 if is_lone and slot not in last else None
        share = _usual(slot, shares) if self._given.momentum is None else self._given.momentum
        return None if share is None else share * last[slot]

    def _last_changes(self) -> dict[Slot, float]:
        """Where momentum is written as (weight − earlier weight), the weight counts as kept."""
        stage, today = self._trial.stage, self._trial.graph.today
        earlier = stage.previous.distinct_weights if stage.previous else {}
        is_kept = 2 * sum(fit.kept > 1 for fit in self._fits.values()) > len(self._fits)
        return {
            slot: float(today[node] * (not is_kept) - today[earlier[slot]])
            for slot, node in stage.distinct_weights.items()
            if node in today and node not in self._wrong and earlier.get(slot) in today
        }


def _same(one: float, other: float) -> bool:
    return isclose(one, other, rel_tol=1e-5, abs_tol=1e-12)


def _usual(slot: Slot, values: dict[Slot, float]) -> float | None:
    """Return what a weight's whole layer agrees on, or else most weights, or most biases."""
    kin = {s: value for s, value in values.items() if (s[2] < 0) == (slot[2] < 0)} or values
    if not any(kin.values()):
        return 0.0
    layer = [value for s, value in kin.items() if s[0] == slot[0]]
    if len(layer) > 1 and all(_same(value, layer[0]) for value in layer):
        return layer[0]
    middle = sorted(kin.values())[len(kin) // 2]
    return middle if 2 * sum(_same(value, middle) for value in kin.values()) > len(kin) else None
