"""One stage is checked here: its forward pass, its loss, and its update or its gradients."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from xlnn.auditing.discovery.blame import Blame, Fault
from xlnn.auditing.discovery.gradients import Roles, gradient_claims
from xlnn.auditing.discovery.kinds import Kind
from xlnn.auditing.discovery.losses import wrong_losses
from xlnn.auditing.discovery.probes import ALL, LOSSES, Role
from xlnn.auditing.discovery.stages import Slot, Stage
from xlnn.auditing.discovery.successors import by_half, by_neighbours, by_place, new_weights
from xlnn.auditing.discovery.trial import Claim, Trial, Workbench
from xlnn.auditing.discovery.update_rule import UpdateRule, lift_condition, scale_of
from xlnn.nn.losses import LOSS_FUNCTIONS


class StageCheck:
    """This holds the faults of a stage under one loss, and the role of each of its cells."""

    def __init__(
        self, bench: Workbench, stage: Stage, loss: str, earlier: "StageCheck | None"
    ) -> None:
        self.bench, self.stage, self.graph, self.earlier = bench, stage, bench.graph, earlier
        self.age = stage.age(bench.sweep)
        self.forward = dict(self._forward_claims())
        self.cells = sorted(node for node in self._fed() if node in self.graph.cells)
        found = new_weights(bench, stage, self.age).items()
        found_apart = ((slot, [n for n in nodes if n not in self.forward]) for slot, nodes in found)
        self.new_weights = {slot: nodes for slot, nodes in found_apart if nodes}
        self.trial = Trial(bench, stage, loss, self._learning_cases())
        self.blame, self.probes = (
            Blame(self.trial, earlier.faults if earlier else []),
            self.trial.probes,
        )
        self.departures: list[str] = []
        self.scale = 0.0  # of the update: the new weight less the old, over the summed gradient
        self.backward: dict[int, Claim] = {}
        self.feeding: set[int] = set()  # the nodes behind the backward claims
        self.lost_figures: list[int] = []  # cells that stand where a figure is lacking
        self.is_confirmed = False  # some gradient is right as it stands
        self.blame.check(self.forward)

    @property
    def faults(self) -> list[Fault]:
        """List the faults found so far."""
        return self.blame.faults

    @property
    def has_targets(self) -> bool:
        """Tell whether the cases that the update learns from have all their targets."""
        return all(None not in self.stage.passes[case].targets for case in self.trial.learning)

    def roles(self) -> Roles:
        """Return what each cell is a multiple of, with the faults so far mended."""
        found = {node: self.probes.matches(self.trial.value(node)) for node in self.cells}
        return {node: roles for node, roles in found.items() if roles}

    def evidence(self) -> tuple[bool, int]:
        """Tell whether the sheet shows this loss and no other, and count the gradients that fit."""
        roles = [role for found in self.roles().values() for role, _ in found]
        shown = {role.kind for role in roles if role.kind in LOSSES}
        own = LOSSES[self.trial.loss == "cross-entropy"]
        count = sum(role.kind == "Gradient" and role.i >= 0 for role in roles)
        later = ((slot, node) for slot, nodes in self.new_weights.items() for node in nodes)
        return shown == {own}, count + sum(bool(scale_of(self.trial, *each)) for each in later)

    def placed_by_updates(self) -> dict[Slot, int]:
        """Return the weights whose updates take the gradient of another place in their layer."""
        sweep, weights, found = self.bench.sweep, self.stage.weights, {}
        for node in dict.fromkeys(weights.values()):
            for new in sweep.successors.get(node, ()):
                matches = self.probes.matches(self.trial.value(new) - self.trial.value(node))
                slots = [r[1:4] for r, _ in matches if r.kind == "Gradient" and r.case == ALL]
                if len(slots) == 1 and weights.get(slots[0], node) != node:
                    found[slots[0]] = node
        return found if len({*(weights | found).values()}) == len({*weights.values()}) else {}

    def false_weights(self) -> list[int]:
        """List the guessed weights that add no gradient of their layer, as with a running total."""
        successors, value = self.bench.sweep.successors, self.trial.value

        def learns(node: int, k: int) -> bool:
            changes = (self.probes.matches(value(new) - value(node)) for new in successors[node])
            return any(role[:2] == ("Gradient", k) for found in changes for role, _ in found)

        weights = ((self.stage.weights[slot], slot[0]) for slot in self.stage.guessed)
        return [node for node, k in weights if not learns(node, k)]

    def updated_behind_faults(self) -> set[int]:
        """Return the cells that feed the faults, and that are updated as weights are."""
        formulas = [node for fault in self.faults for node in self.graph.really(fault.node)]
        return {node for node in self._feeding(formulas) if self.bench.sweep.successors.get(node)}

    def _feeding(self, nodes: list[int]) -> set[int]:
        trial = self.trial
        return self.graph.upstream(nodes, lambda n: not (n in trial.given or trial.is_earlier(n)))

    def check_backward(self) -> None:
        """Check the loss, and whatever the sheet works out from the errors."""
        if not self.has_targets:
            return
        self._check_mended()
        guessed = self._claim_updates() if self.new_weights else self._claim_gradients()
        self.blame.rate = next((node for node in self.rates if self._is_round(node)), None)
        order = sorted(self.backward, key=lambda n: (-self.backward[n].role.k, n))
        self.blame.check({node: self.backward[node] for node in order}, guessed)
        self._check_lost_figures()
        self.feeding = feeding = self._feeding(order)
        self.faults.extend(wrong_losses(self.trial, [n for n in self.cells if n not in feeding]))
        if self.bench.given.train_bias and self.new_weights:
            self.faults.extend(self._frozen_biases())

    def _forward_claims(self) -> Iterator[tuple[int, Claim]]:
        for case, each in enumerate(self.stage.passes):
            for k, layer in enumerate(each.layers, 1):
                for kind, nodes in (("Net", layer.nets), ("Output", layer.outputs)):
                    for h, node in enumerate(nodes):
                        if node is not None and node in self.graph.cells:
                            yield node, Claim(Role(kind, k, h, 0, case))

    def _fed(self) -> set[int]:
        """Return the nodes that the forward pass feeds, short of the next update's."""
        ages = self.bench.sweep.ages
        outputs = [n for each in self.stage.passes for layer in each.layers for n in layer.outputs]
        return self.bench.downstream(
            [*self.forward, *(node for node in outputs if node is not None)],
            lambda node: node < len(ages) and ages[node] <= self.age,
        )

    def _learning_cases(self) -> list[int]:
        """Leave out the cases that are fed forward only to be looked at."""
        passes, ages = self.stage.passes, self.bench.sweep.ages
        cases = [c for c, each in enumerate(passes) if None not in each.targets]
        ends = [nodes[0] for nodes in self.new_weights.values()]
        if len(cases) > 1 and ends:
            weights = set(self.stage.weights.values())

            def is_own(node: int) -> bool:
                return node >= len(ages) or ages[node] >= self.age or self.bench.sweep.is_link(node)

            feeding = self.graph.upstream(ends, lambda n: n not in weights and is_own(n))
            cases = [c for c in cases if feeding & {*passes[c].targets, *passes[c].slid}] or cases
        return cases or [0]

    def _check_lost_figures(self) -> None:
        """Where no cell holds a figure that a run of copies would, check the one in its place.

        Only a loss can be lost where there are new weights, since the rest shows in those.
        """
        for node in (node for node in self.cells if node in self.graph.written):
            for claim in self._mended_claims(node):
                is_end = claim.role.kind in LOSSES or not self.new_weights
                if is_end and not any(claim.role in dict(own) for own in self.roles().values()):
                    self.blame.check({node: claim}, {node} if self.graph.really(node) else None)
                    self.lost_figures.append(node)

    @cached_property
    def rates(self) -> list[int]:
        """List the cells, other than data, that most new weights use: the rate is among them."""
        ends = [nodes[0] for nodes in self.new_weights.values()][:12]
        sweep, today = self.bench.sweep, self.graph.today

        def given(ends: list[int]) -> list[int]:
            cells = (node for node in self.trial.cone(ends) if sweep.kinds[node] is Kind.GIVEN)
            origins = (sweep.origin[node] for node in cells if today[node] > 0)
            return [node for node in origins if node not in self.bench.data]

        if self.earlier and set(given(ends)) <= set(self.earlier.rates):
            return self.earlier.rates
        uses = Counter(node for end in ends for node in given([end]))
        ranked = sorted(uses, key=lambda n: (not self._is_round(n), today[n] >= 1, -uses[n]))
        return [node for node in ranked if 3 * uses[node] >= len(ends)]

    def _is_round(self, node: int) -> bool:
        value = self.graph.today[node]
        return bool(value == float(f"{value:.2g}")) and node not in self.graph.written

    def _claim_updates(self) -> set[int]:
        """Say what each new weight should be, and return those that only their place shows."""
        trial, places = self.trial, {}
        for slot, nodes in self.new_weights.items():
            fitting = (node for node in nodes if len(nodes) == 1 or scale_of(trial, slot, node))
            places[slot] = next(fitting, nodes[0])
        strays = {n for nodes in self.new_weights.values() for n in nodes} - set(places.values())
        taken, guessed = {*trial.given, *self.forward, *self.rates}, set()
        for slot, node in by_half(trial, places).items():
            if node not in taken:
                places[slot] = node
                guessed.add(node)
        for anchors in self._anchors(places):
            taken |= set(trial.cone([*places.values()]))
            for slot, node in by_place(self.bench, anchors, places, taken).items():
                if node in strays or not self.stage.after:
                    places[slot] = node
                    guessed |= {node} - strays
        for slot, node in by_neighbours(self.bench, self.stage, places).items():
            places[slot] = node
            guessed.add(node)
        for slot, node in places.items():
            lift_condition(trial, slot, node)
        rate = float(self.graph.today[self.rates[0]]) if self.rates else None
        earlier = self.earlier.faults if self.earlier else []
        misplaced = {fault.node for fault in earlier if fault.claim and fault.claim.kept}
        rule = UpdateRule(
            trial, places, rate, self.earlier.scale if self.earlier else 0.0, misplaced
        )
        self.scale, self.departures = rule.scale, rule.departures
        self.is_confirmed = rule.is_confirmed
        self.backward = {node: claim for node, claim in rule.claims.items() if claim}
        self.blame.unchecked |= rule.claims.keys() - self.backward.keys()
        return guessed

    def _anchors(self, places: dict[Slot, int]) -> Iterator[dict[Slot, int]]:
        """Yield the cells from which a missing new weight may be found: weights, then changes."""
        has_biases = any(i < 0 for _, _, i in places)  # or else they are frozen
        weights = {s: n for s, n in self.stage.distinct_weights.items() if s[2] >= 0 or has_biases}
        if weights.keys() - places.keys():
            yield weights
        if weights.keys() - places.keys() and not self.stage.after:
            roles = ((n, r) for n, found in self.roles().items() for r, _ in found if r.case == ALL)
            yield {r[1:4]: node for node, r in roles if r.kind == "Gradient" and r[1:4] in weights}

    def _check_mended(self) -> None:
        """With no right update to show the rate, start from the mended cells behind them."""
        trial, graph = self.trial, self.graph
        ends = [(slot, node) for slot, nodes in self.new_weights.items() for node in nodes]
        if graph.written and not any(scale_of(trial, *each) for each in ends):
            for node in graph.written.keys() & trial.cone([node for _, node in ends]):
                if not (graph.really(node) and self.probes.matches(trial.value(node))):
                    for claim in self._mended_claims(node):
                        self.blame.check({node: claim})

    def _mended_claims(self, node: int) -> list[Claim]:
        """Return the figure that a cell's mend gives, if there is one."""
        values = map(self.trial.value, self.graph.arguments[node])
        return [Claim(*found) for each in values for found in self.probes.matches(each)[:1]]

    def _claim_gradients(self) -> set[int]:
        roles = self.roles()
        self.backward, self.is_confirmed = gradient_claims(self.trial, self.cells, roles)
        return self.backward.keys() - roles.keys()

    def _frozen_biases(self) -> Iterator[Fault]:
        """Yield a fault for each bias that has no successor, though `TrainBias` is on."""
        for slot, node in self.stage.distinct_weights.items():
            if slot[2] < 0 and slot not in self.new_weights and node in self.graph.cells:
                claim = Claim(Role("Gradient", *slot), self.scale, 1.0)
                yield Fault(node, claim, self.trial.value(node))


def check_forward(bench: Workbench, stage: Stage, earlier: StageCheck | None) -> StageCheck:
    """Check a stage's forward pass, under the loss that it, or the stage before it, bears out."""
    last = stage.passes[0].layers[-1].activation
    losses = {"sigmoid": ["squared", "cross-entropy"], "softmax": ["cross-entropy", "squared"]}
    names = [earlier.trial.loss] if earlier else losses.get(last, ["squared"])
    if given := bench.given.loss:
        names = ["cross-entropy" if LOSS_FUNCTIONS[given].cancels_slope else "squared"]
    check, *others = [StageCheck(bench, stage, name, earlier) for name in names]
    for other in others:
        (is_shown, count), (_, other_count) = check.evidence(), other.evidence()
        # A sheet that shows the squared error and drops the sigmoid's slope has made a mistake.
        if other_count > count and not (is_shown and last == "sigmoid"):
            check = other
    return check
