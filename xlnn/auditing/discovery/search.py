"""A book's formulas are searched for networks here, and each one that is found is checked."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from xlnn.auditing.discovery.analogies import neuron_mends, output_mends
from xlnn.auditing.discovery.checking import StageCheck, check_forward
from xlnn.auditing.discovery.describing import claims_of, describe
from xlnn.auditing.discovery.explaining import Explainer
from xlnn.auditing.discovery.formulas import ACTIVATION_WORDS, Formula, Formulas
from xlnn.auditing.discovery.found import FoundNetwork
from xlnn.auditing.discovery.given import Given
from xlnn.auditing.discovery.graph import Graph
from xlnn.auditing.discovery.kinds import Kind
from xlnn.auditing.discovery.neurons import Sweep
from xlnn.auditing.discovery.resweeping import shared_constants, swept, unknown_activation
from xlnn.auditing.discovery.stages import Placed, Stage, find_stages
from xlnn.auditing.discovery.trial import Workbench
from xlnn.auditing.findings import FOLLOWS, UNKNOWN, Finding
from xlnn.book.area import Area
from xlnn.sheets.captions import Captions

_MAX_TO_GUESS_IN, _MAX_GUESSES = 1500, 16  # formulas, and readings of them
_MAX_LINEAR = 8  # lone sums of products that are each tried as a linear neuron


@dataclass
class CheckedNetwork:
    """This is a network that was found, with the outcome of checking it."""

    updates: FoundNetwork = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    checked: set[Area] = field(default_factory=set)
    unchecked: set[Area] = field(default_factory=set)  # formulas that the network feeds
    proven: set[Area] = field(default_factory=set)  # formulas of the updates that are all right
    reach: int = 0  # how many nets, outputs, new weights, gradients and typed losses were found
    dormant: list[str] = field(default_factory=list)  # right only with today's figures
    is_confirmed: bool = False  # some gradient is right as it stands
    doubt: str | None = None  # the caption that says why there can be no verdict


class _Reading(NamedTuple):
    """This is what comes of reading a book with one set of mends."""

    sweep: Sweep
    stages: list[Stage]
    networks: list[CheckedNetwork]
    unclear: list[tuple[str, Area]]

    @property
    def is_doubtful(self) -> bool:
        return bool(self.unclear) or any(network.doubt for network in self.networks)

    @property
    def is_misread(self) -> bool:
        return any(network.doubt == "misread" for network in self.networks)

    @property
    def causes(self) -> list[Finding]:
        return [f for network in self.networks for f in network.findings if f.cause != FOLLOWS]

    @property
    def cost(self) -> tuple[bool, int, int]:
        return self.is_doubtful, len(self.causes), sum(len(n.dormant) for n in self.networks)

    @property
    def proven(self) -> set[Area]:
        return {cell for network in self.networks for cell in network.proven}

    @property
    def reach(self) -> int:
        return sum(network.reach for network in self.networks)

    @property
    def data(self) -> set[Area]:
        """Return the cells that were taken for inputs, targets and weights."""
        passes = [each for stage in self.stages for each in stage.passes if len(each.weights) > 2]
        nodes = {node for each in passes for node in (*each.inputs, *each.targets, *each.weights)}
        return {cell for node, cell in self.sweep.graph.cells.items() if node in nodes}

    @property
    def depth(self) -> int:
        return max((len(stage.passes[0].layers) for stage in self.stages), default=0)

    @property
    def may_have_keyed_data(self) -> bool:
        """Tell whether targets are lacking, or the inputs look like the outputs of a layer."""
        graph, passes = self.sweep.graph, [stage.passes[0] for stage in self.stages]
        cells = (graph.cells.get(node) for each in passes for node in each.inputs)
        texts = (graph.formulas.written[c].text for c in cells if c and c in graph.formulas.written)
        lacks_targets = any(network.doubt == "no_targets" for network in self.networks)
        lacks_targets |= bool(self.networks) and all(None in each.targets for each in passes)
        return lacks_targets or (bool(self.networks) and any(map(ACTIVATION_WORDS.search, texts)))

    @property
    def has_own_activation(self) -> bool:
        return any("own_activation" in each.updates[0].departures for each in self.networks)

    def wanted(self, mends: dict[Area, Formula]) -> dict[Area, Formula]:
        """Keep the mends that could join up working which is not right as it is written."""
        graph, kinds = self.sweep.graph, self.sweep.kinds
        proven = self.proven

        def is_wanted(cell: Area, mend: Formula) -> bool:
            cells = (c for each in mend.operands if isinstance(each, Area) for c in each.cells())
            sources = {kinds[graph.nodes[c]] for c in cells if c in graph.formulas.written}
            if sources - {Kind.GIVEN, Kind.WEIGHT}:
                return True
            is_data = len(mend.operands) == 1 and Kind.WEIGHT not in sources
            return bool(graph.users.get(graph.nodes.get(cell, -1))) and not is_data

        return {c: mend for c, mend in mends.items() if c not in proven and is_wanted(c, mend)}

    def bears_out(self, guessed: set[Area], without: "_Reading") -> bool:
        """Tell whether these mends make a whole network, which then needs fewer other mistakes."""
        own = [network for network in self.networks if network.checked & guessed]
        weights = (node for stage in self.stages for node in stage.weights.values())
        is_whole = own and not self.is_doubtful and not any(map(self.sweep.graph.is_empty, weights))
        others = [each for each in self.causes if Area.parse(each.cell) not in guessed]
        has_fewer = not without.is_doubtful and len(self.causes) < len(without.causes)
        return bool(is_whole) and (has_fewer or not others) and all(n.is_confirmed for n in own)


@np.errstate(all="ignore")
def search(
    formulas: Formulas, given: Given, words: Captions
) -> tuple[list[CheckedNetwork], list[tuple[str, Area]]]:
    """Return the networks, and a caption and a cell for each place that could not be read."""
    reading = _read(swept(Graph(formulas, {})), given, words)
    is_lost = reading.is_doubtful or not reading.networks
    constants = shared_constants(reading.sweep) if is_lost else {}
    if constants:
        other = _read(swept(Graph(formulas, {}, constants=constants)), given, words)
        reading, constants = (other, constants) if other.has_own_activation else (reading, {})

    def read(mends: dict[Area, Formula], is_keyed: bool = False, **options: Any) -> _Reading:
        return _read(swept(Graph(formulas, mends, is_keyed, constants)), given, words, **options)

    if mends := reading.wanted(formulas.mends()):
        mended = read(mends)
        is_whole = reading.reach >= mended.reach or mended.is_doubtful
        if (is_whole and reading.cost < mended.cost) or not mended.stages or mended.is_misread:
            mends = {}
        else:
            reading = mended
    if reading.may_have_keyed_data:
        keyed = read(mends, is_keyed=True)
        is_sure = not keyed.is_doubtful and any(each.is_confirmed for each in keyed.networks)
        if is_sure or keyed.depth > reading.depth:
            return keyed.networks, keyed.unclear
    outputs = reading.wanted(output_mends(reading.sweep))
    guesses: Iterable[dict[Area, Formula]] = [outputs] if outputs else []
    is_unexplained = sum(each.cause == UNKNOWN for each in reading.causes) > 1
    if (reading.is_doubtful or is_unexplained) and len(formulas.written) <= _MAX_TO_GUESS_IN:
        guesses = chain(guesses, islice(neuron_mends(reading.sweep, reading.data), _MAX_GUESSES))
    for guess in guesses:
        other = read(mends | guess, excused=set(guess) if reading.is_doubtful else None)
        if other.bears_out(set(guess), reading):
            return other.networks, other.unclear
    if not (reading.networks or reading.unclear) and (cell := unknown_activation(reading.sweep)):
        return [], [("unclear_activation", cell)]
    return reading.networks, reading.unclear


def _read(
    sweep: Sweep,
    given: Given,
    words: Captions,
    excused: set[Area] | None = None,
    placed: Placed | None = None,
) -> _Reading:
    """Check the stages, giving up at a fault outside `excused` if there are such cells.

    Where the nets and the updates disagree on a weight's place, the fewer mistakes decide.
    """
    stages, unclear = find_stages(sweep, placed or {})
    for each in (each for stage in stages for each in stage.passes):
        for k, layer in enumerate(each.layers, 1):
            if name := given.activation(k, len(layer.nets)):
                layer.activation, layer.parameter = name, None
    bench = Workbench(sweep, stages, given)
    chains: dict[Stage, list[Stage]] = {}
    for stage in stages:
        chains[stage] = chains.pop(stage.previous, []) if stage.previous else []
        chains[stage].append(stage)
    is_crowded = len(chains) > _MAX_LINEAR
    worth = (run for run in chains.values() if not (is_crowded and _is_one_sum(run)))
    found = {run[0]: network for run in worth if (network := _check(bench, run, words, excused))}
    places = [(why, sweep.graph.cells[n]) for why, n in unclear if n in sweep.graph.cells]
    reading = _Reading(sweep, stages, list(found.values()), places)
    if placed is None:
        wrong = [first for first, network in found.items() if network.findings or network.doubt]
        moved = {first: check_forward(bench, first, None).placed_by_updates() for first in wrong}
        if placed := {first.key: first.weights | slots for first, slots in moved.items() if slots}:
            other = _read(sweep, given, words, excused, placed)
            return min(reading, other, key=lambda each: each.cost)
    return reading


def _is_one_sum(stages: list[Stage]) -> bool:
    activations = [layer.activation for layer in stages[0].passes[0].layers]
    return len(stages) == 1 and activations == ["identity"]


def _check(
    bench: Workbench, stages: list[Stage], words: Captions, excused: set[Area] | None
) -> CheckedNetwork | None:
    network, explainer, cells = CheckedNetwork(), Explainer(words), bench.graph.cells
    check: StageCheck | None = None
    is_confirmed = goes_backward = False
    weights = {node for stage in stages for each in stage.passes for node in each.weights}
    for stage in stages:
        check = check_forward(bench, stage, check)
        check.check_backward()
        if excused and not excused.issuperset(cells[fault.node] for fault in check.faults):
            return CheckedNetwork(doubt="other_method")
        claims = claims_of(check)
        network.updates.append(update := describe(check, claims))
        explainer.add(check, update, claims)
        network.checked |= {cells[node] for node in claims}
        feeding = check.trial.cone(list(check.backward)) if not check.blame.unchecked else []
        network.checked |= {cells[node] for node in set(feeding).intersection(check.cells)}
        network.reach += len(check.forward) + len(check.backward) + len(check.lost_losses)
        if (check.is_confirmed or check.earlier) and not check.faults:
            working = (node for node in (*claims, *feeding) if bench.graph.really(node))
            network.proven |= {cells[node] for node in working}
        network.checked |= {cells[fault.node] for fault in check.faults}
        network.unchecked |= {cells[node] for node in (*check.cells, *check.blame.unchecked)}
        is_confirmed |= check.is_confirmed
        goes_backward |= bool(check.backward)
        if check.new_weights and not check.has_targets:
            network.doubt = "no_targets"
        elif len(check.updated_behind_faults() - weights) > 1:
            network.doubt = "lost_neuron"
    network.unchecked |= {cells[node] for node in bench.graph.switches if node in weights}
    network.unchecked -= network.checked
    network.is_confirmed = is_confirmed
    network.findings, network.dormant = explainer.findings()
    causes = {finding.cause for finding in network.findings} - {FOLLOWS}
    if goes_backward and not is_confirmed and (UNKNOWN in causes or network.dormant):
        network.doubt = "other_method"
    # A number that is taken for a target has to be borne out by a gradient.
    if causes and not is_confirmed and check and check.stage.has_keyed_targets(bench.graph):
        network.doubt = "no_targets" if goes_backward else network.doubt
    # A known mistake that is written into each gradient also spoils those of the layers before it.
    known = [_layer(each) for each in network.findings if each.cause not in (UNKNOWN, FOLLOWS)]
    spoilt = max(known, default=0) if is_confirmed else 0
    unknown = sum(each.cause == UNKNOWN and _layer(each) >= spoilt for each in network.findings)
    is_held = is_confirmed and bench.given.sets_update
    if goes_backward and 2 * unknown >= max(len(stages[0].weights), 3) and not is_held:
        network.doubt = "other_method"
    if explainer.is_misread:
        network.doubt = "misread"
    is_learnt = all(map(bench.sweep.is_learnt, stages[0].weights.values()))
    is_network = _looks_like_one(network.updates) or (goes_backward and not network.doubt)
    is_network |= is_learnt and check is not None and "relu" in check.trial.activations
    return network if is_network and network.checked else None


def _layer(finding: Finding) -> int:
    return int(finding.range.partition("_")[2] or 0)


def _looks_like_one(updates: FoundNetwork) -> bool:
    """Any sheet may have sums of products. A network also has activations, or several layers."""
    layers = updates[0].layers
    names = {layer.activations[0] for layer in layers}
    if len(layers) == 1:
        is_smooth = not names & {"identity", "step", "relu"}
        return is_smooth or (names != {"identity"} and layers[0].has_bias and layers[0].inputs > 1)
    return names != {"identity"} or min(updates[0].sizes[:-1]) > 1
