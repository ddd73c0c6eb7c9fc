"""The wiring says which neurons feed which, and which factor of each product is the weight."""

from collections import Counter, defaultdict
from collections.abc import Hashable

from xlnn.auditing.discovery.kinds import Kind, Neuron
from xlnn.auditing.discovery.neurons import Sweep

MAX_DEPTH = 12


class Wiring:
    """These are the links between a sweep's neurons, and the neurons that feed no other."""

    def __init__(self, sweep: Sweep) -> None:
        self.sweep, self.graph = sweep, sweep.graph
        neurons = [n for n in sweep.neurons.values() if n.nets or n.outputs or n in sweep.compared]
        candidates = self._without_partial_sums([n for n in neurons if self._could_be_last(n)])
        fed = {sweep.neuron_of.get(f) for n in candidates for pair in n.products for f in pair}
        self.last = [neuron for neuron in candidates if neuron not in fed]
        self._uses = Counter(f for n in candidates for pair in n.products for f in set(pair))
        self.unfed: dict[Hashable, list[Neuron]] = defaultdict(list)  # by each of their factors
        for neuron in self.last:
            for factor in {self.identity(f) for pair in neuron.products for f in pair}:
                self.unfed[factor].append(neuron)
        self.taken: set[Neuron] = set()  # into a layer

    def _could_be_last(self, neuron: Neuron) -> bool:
        names = set(neuron.outputs.values())
        if names - {"step"} or (names and (neuron.is_plain or len(neuron.products) > 1)):
            return True
        functions = [f for pair in neuron.products for f in pair if f in self.sweep.neuron_of]
        known = [f for f in functions if self._is_known_signal(f)]
        targets = self.sweep.compared.get(neuron, ())  # a weight less its change has none
        is_whole = len(neuron.products) > 1 or not all(map(self.sweep.is_learnt, targets))
        return neuron.is_plain and is_whole and 2 * len(known) >= len(functions)

    def _is_known_signal(self, node: int) -> bool:
        return self.sweep.kinds[node] is Kind.SUM or node in self.sweep.neuron_of[node].outputs

    def _without_partial_sums(self, neurons: list[Neuron]) -> list[Neuron]:
        holders: dict[tuple[int, ...], list[Neuron]] = defaultdict(list)
        for neuron in neurons:
            for pair in neuron.products:
                holders[pair].append(neuron)

        def is_part(part: Neuron) -> bool:
            terms = {*part.products, *part.singles}
            wholes = min((holders[pair] for pair in part.products), key=len)
            return any(terms < {*whole.products, *whole.singles} for whole in wholes)

        return [neuron for neuron in neurons if neuron.outputs or not is_part(neuron)]

    def identity(self, node: int) -> Hashable:
        """A neuron is the same signal whether its net or its output is taken."""
        neuron = self.sweep.neuron_of.get(node)
        is_neuron = neuron and (
            neuron.outputs
            or neuron.singles
            or len(neuron.products) > 1
            or any(map(self.sweep.is_learnt, neuron.products[0]))
        )
        return neuron if is_neuron else node

    def sources(self, neuron: Neuron) -> list[Neuron]:
        """List the neurons that feed this one."""
        found = (self.identity(factor) for pair in neuron.products for factor in pair)
        return [each for each in found if isinstance(each, Neuron)]

    def depth(self, neuron: Neuron) -> int:
        """Count the layers up to a neuron."""
        depth = 1
        while depth < MAX_DEPTH and (sources := self.sources(neuron)):
            neuron, depth = sources[0], depth + 1
        return depth

    def node(self, neuron: Neuron) -> int:
        """Return a node by which to speak of a neuron."""
        cells = [node for node in (*neuron.nets, *neuron.outputs) if node in self.graph.cells]
        return (cells or neuron.products[0])[0]

    def place(self, each: Hashable) -> tuple[int, int, int]:
        """Return what sorts neurons and nodes in reading order."""
        node = self.node(each) if isinstance(each, Neuron) else each
        assert isinstance(node, int)
        cell = self.graph.cells.get(node)
        return self.graph.formulas.position(cell) if cell else (-1, node, 0)

    def orphans(self, signals: list[Hashable], like: Neuron) -> list[Neuron]:
        """Find the neurons that take all these signals, at the same stage, and feed no other."""
        others = min((self.unfed.get(signal, []) for signal in signals), key=len)
        return [
            other
            for other in others
            if other not in self.taken
            and set(signals) <= {self.identity(f) for pair in other.products for f in pair}
            and self.age(other) == self.age(like)
        ]

    def age(self, neuron: Neuron) -> int:
        """Count the updates that lie behind a neuron."""
        return max(self.sweep.ages[factor] for pair in neuron.products for factor in pair)

    def oriented(self, layer: list[Neuron]) -> list[list[tuple[int, Hashable]]]:
        """Tell the weight from the signal in each product."""
        shared = Counter(f for neuron in layer for f in {f for p in neuron.products for f in p})

        ones = self._ones_of_shared_bias(layer, shared)

        def weightiness(node: int) -> tuple[bool, bool, int, int]:
            is_neuron = isinstance(self.identity(node), Neuron)
            is_signal = is_neuron or node in ones
            return not is_signal, self.sweep.is_learnt(node), -shared[node], self._uses[node]

        pairs = [[(weightiness(a), weightiness(b)) for a, b in n.products] for n in layer]
        lead = sum((a > b) - (a < b) for row in pairs for a, b in row)  # for those that tie
        return [
            [
                (a, self.identity(b)) if (p > q if p != q else lead >= 0) else (b, self.identity(a))
                for (a, b), (p, q) in zip(neuron.products, row, strict=True)
            ]
            for neuron, row in zip(layer, pairs, strict=True)
        ]

    def _ones_of_shared_bias(self, layer: list[Neuron], shared: Counter[int]) -> set[int]:
        """Find the cells of 1, one for each neuron, that multiply a bias for the whole layer."""
        pairs = [
            (one, bias)
            for neuron in layer
            for pair in neuron.products
            for one, bias in (pair, pair[::-1])
            if self.graph.today.get(one) == 1 != self.graph.today.get(bias)
            and shared[one] == 1 < shared[bias]
            and len(neuron.products) > 2
            and not (neuron.singles or self.sweep.is_learnt(one) or bias in self.sweep.neuron_of)
        ]
        is_one_each = len(pairs) == len(layer) and len({bias for _, bias in pairs}) == 1
        return {one for one, _ in pairs} if is_one_each else set()
