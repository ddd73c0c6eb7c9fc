"""A reading finds and checks the networks of a book, with one set of mends."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from xlnn.auditing.discovery.checking import StageCheck, check_forward
from xlnn.auditing.discovery.describing import claims_of, describe
from xlnn.auditing.discovery.explaining import Explainer
from xlnn.auditing.discovery.formulas import ACTIVATION_WORDS, Formula
from xlnn.auditing.discovery.found import FoundNetwork
from xlnn.auditing.discovery.given import Given
from xlnn.auditing.discovery.kinds import Kind
from xlnn.auditing.discovery.neurons import Sweep
from xlnn.auditing.discovery.stages import Placed, Stage, find_stages
from xlnn.auditing.discovery.trial import Workbench
from xlnn.auditing.findings import FOLLOWS, UNKNOWN, Finding
from xlnn.book.area import Area
from xlnn.sheets.captions import Captions

_MAX_LINEAR = 8  # lone sums of products that are each tried as a linear neuron


@dataclass
class CheckedNetwork:
    """This is a network that was found, with the outcome of checking it."""

    updates: FoundNetwork = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    checked: set[Area] = field(default_factory=set)
    unchecked: set[Area] = field(default_factory=set)  # formulas that the network feeds
    proven: set[Area] = field(default_factory=set)  # formulas of the updates that are all right
    reach: int = 0  # how many nets, outputs, new weights, gradients and lost figures were checked
    dormant: list[str] = field(default_factory=list)  # right only with today's figures
    is_confirmed: bool = False  # some gradient is right as it stands
    doubt: str | None = None  # the caption that says why there can be no verdict


class Reading(NamedTuple):
    """This is what comes of reading a book with one set of mends."""

    sweep: Sweep
    stages: list[Stage]
    networks: list[CheckedNetwork]
    unclear: list[tuple[str, Area]]

    @property
    def is_doubtful(self) -> bool:
        """Tell whether some part of the book could not be read."""
        return bool(self.unclear) or any(network.doubt for network in self.networks)

    @property
    def is_misread(self) -> bool:
        """Tell whether some fault lies in this reading, and not in its cell."""
        return any(network.doubt == "misread" for network in self.networks)

    @property
    def causes(self) -> list[Finding]:
        """List the findings that do not merely follow from others."""
        return [f for network in self.networks for f in network.findings if f.cause != FOLLOWS]

    @property
    def cost(self) -> tuple[bool, int, int, int]:
        """Return what sorts readings, from the one that needs the fewest mistakes."""
        unknown = sum(each.cause == UNKNOWN for each in self.causes)
        dormant = sum(len(network.dormant) for network in self.networks)
        return self.is_doubtful, len(self.causes), unknown, dormant

    @property
    def proven(self) -> set[Area]:
        """Return the formulas of the updates that are right throughout."""
        return {cell for network in self.networks for cell in network.proven}

    @property
    def reach(self) -> int:
        """Count the figures that the networks must have, and were found to."""
        return sum(network.reach for network in self.networks)

    @property
    def data(self) -> set[Area]:
        """Return the cells that were taken for inputs, targets and weights."""
        passes = [each for stage in self.stages for each in stage.passes if len(each.weights) > 2]
        nodes = {node for each in passes for node in (*each.inputs, *each.targets, *each.weights)}
        return {cell for node, cell in self.sweep.graph.cells.items() if node in nodes}

    @property
    def depth(self) -> int:
        """Count the layers of the deepest network."""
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
        """Tell whether some activation has a gain or a leak."""
        return any("own_activation" in each.updates[0].departures for each in self.networks)

    @property
    def is_clear(self) -> bool:
        """Tell whether the whole book was read, and each mistake has a known cause."""
        return not self.is_doubtful and all(each.cause != UNKNOWN for each in self.causes)

    @property
    def blamed(self) -> set[Area]:
        """Return the cells of the causes, with their copies."""
        return {Area.parse(cell) for each in self.causes for cell in (each.cell, *each.copies)}

    @property
    def accounts_for_mends(self) -> bool:
        """Tell whether the mended cells in use were checked, and are all wrong if any cell is.

        A cell that was only moved breaks several runs, and their mends would mislead.
        """
        graph, checked = self.sweep.graph, {c for each in self.networks for c in each.checked}
        used = {cell for cell in graph.mends if graph.users[graph.nodes[cell]]}
        is_explained = not self.causes or self.blamed.issuperset(graph.mends)
        return self.is_clear and used <= checked and is_explained

    def wanted(self, mends: dict[Area, Formula]) -> dict[Area, Formula]:
        """Keep the mends that could join up working which this reading does not account for."""
        graph, kinds = self.sweep.graph, self.sweep.kinds
        settled = self.proven | self.blamed if self.is_clear else self.proven

        def is_wanted(cell: Area, mend: Formula) -> bool:
            cells = (c for each in mend.operands if isinstance(each, Area) for c in each.cells())
            sources = {kinds[graph.nodes[c]] for c in cells if c in graph.formulas.written}
            if sources - {Kind.GIVEN, Kind.WEIGHT}:
                return True
            is_data = len(mend.operands) == 1 and Kind.WEIGHT not in sources
            return bool(graph.users.get(graph.nodes.get(cell, -1))) and not is_data

        return {c: mend for c, mend in mends.items() if c not in settled and is_wanted(c, mend)}

    def improves_on(self, plain: "Reading") -> bool:
        """Tell whether these mends leave fewer mistakes, or show ones that `plain` has missed.

        It has missed one only if it lacks some figure, which a mend supplies and gets right.
        """
        if not self.stages or self.is_misread:
            return False
        if self.cost < plain.cost or (plain.is_doubtful and self.cost == plain.cost):
            return True
        mends, named = self.sweep.graph.mends, {each.cell for each in plain.causes}
        texts = {str(cell): mend.text for cell, mend in mends.items()}
        others = (each for each in self.causes if each.cell not in named)
        is_mended = all(each.formula == texts.get(each.cell, "") for each in others)
        return self.reach > plain.reach and is_mended and self.is_doubtful <= plain.is_doubtful

    def bears_out(self, guessed: set[Area], without: "Reading") -> bool:
        """Tell whether these mends make a whole network, which then needs fewer other mistakes."""
        own = [network for network in self.networks if network.checked & guessed]
        weights = (node for stage in self.stages for node in stage.weights.values())
        is_whole = own and not self.is_doubtful and not any(map(self.sweep.graph.is_empty, weights))
        others = [each for each in self.causes if Area.parse(each.cell) not in guessed]
        has_fewer = not without.is_doubtful and len(self.causes) < len(without.causes)
        return bool(is_whole) and (has_fewer or not others) and all(n.is_confirmed for n in own)


def reading_of(
    sweep: Sweep,
    given: Given,
    words: Captions,
    excused: set[Area] | None = None,
    placed: Placed | None = None,
    barred: Collection[int] = (),
) -> Reading:
    """Check the stages, giving up at a fault outside `excused` if there are such cells.

    Where the nets and the updates disagree on a weight's place, the fewer mistakes decide.
    The `barred` cells fill no place that a net leaves open.
    """
    stages, unclear = find_stages(sweep, placed or {}, barred)
    for each in (each for stage in stages for each in stage.passes):
        for k, layer in enumerate(each.layers, 1):
            if name := given.activation(k, len(layer.nets)):
                layer.activation, layer.parameter = name, None
    bench = Workbench(sweep, stages, given)
    for stage in (stage for stage in stages if stage.guessed):
        if false := check_forward(bench, stage, None).false_weights():
            barred = {*barred, *sweep.lineage(false)}
            return reading_of(sweep, given, words, excused, placed, barred)
    chains: dict[Stage, list[Stage]] = {}
    for stage in stages:
        chains[stage] = chains.pop(stage.previous, []) if stage.previous else []
        chains[stage].append(stage)
    is_crowded = len(chains) > _MAX_LINEAR
    worth = (run for run in chains.values() if not (is_crowded and _is_one_sum(run)))
    found = {run[0]: network for run in worth if (network := _check(bench, run, words, excused))}
    places = [(why, sweep.graph.cells[n]) for why, n in unclear if n in sweep.graph.cells]
    reading = Reading(sweep, stages, list(found.values()), places)
    if placed is None:
        wrong = [first for first, network in found.items() if network.findings or network.doubt]
        moved = {first: check_forward(bench, first, None).placed_by_updates() for first in wrong}
        if placed := {first.key: first.weights | slots for first, slots in moved.items() if slots}:
            other = reading_of(sweep, given, words, excused, placed, barred)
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
        behind = () if check.blame.unchecked else check.feeding
        feeding = {n for n in behind if n in cells and n not in check.trial.given}
        network.checked |= {cells[node] for node in feeding.intersection(check.cells)}
        network.reach += len(check.forward) + len(check.backward) + len(check.lost_figures)
        network.reach -= len(check.blame.unchecked)
        lacks_some = not check.new_weights and 0 < len(check.backward) < len(stage.weights)
        if (check.is_confirmed or check.earlier) and not (check.faults or lacks_some):
            own = (node for node in feeding if not check.trial.is_earlier(node))
            working = filter(bench.graph.really, (*check.forward, *check.backward, *own))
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
    unknown = _count_unexplained(network)
    is_held = is_confirmed and bench.given.sets_update
    if goes_backward and 2 * unknown >= max(len(stages[0].weights), 3) and not is_held:
        network.doubt = "other_method"
    if explainer.is_misread:
        network.doubt = "misread"
    is_learnt = all(map(bench.sweep.is_learnt, stages[0].weights.values()))
    is_network = _looks_like_one(network.updates) or (goes_backward and not network.doubt)
    is_network |= is_learnt and check is not None and "relu" in check.trial.activations
    return network if is_network and network.checked else None


def _count_unexplained(network: CheckedNetwork) -> int:
    """Count the unknown mistakes, of which many suggest another method.

    Where the last layer shows the method, a mistake in the way back may spoil any number.
    """
    causes = [(*each.range.partition("_")[::2], each.cause) for each in network.findings]
    spoilable = {"Error", "Delta", "Gradient"}
    if any(cause not in (UNKNOWN, FOLLOWS) for *_, cause in causes):
        spoilable.add("After")
    last = str(len(network.updates[0].layers))
    unknown = ((kind, k) for kind, k, cause in causes if cause == UNKNOWN)
    return sum(
        not network.is_confirmed or k == last or kind not in spoilable for kind, k in unknown
    )


def _looks_like_one(updates: FoundNetwork) -> bool:
    """Any sheet may have sums of products. A network also has activations, or several layers."""
    layers = updates[0].layers
    names = {layer.activations[0] for layer in layers}
    if len(layers) == 1:
        is_smooth = not names & {"identity", "step", "relu"}
        return is_smooth or (names != {"identity"} and layers[0].has_bias and layers[0].inputs > 1)
    return names != {"identity"} or min(updates[0].sizes[:-1]) > 1
