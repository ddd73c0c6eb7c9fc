"""Neurons are put together here into layers, and layers into forward passes of one case each."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from xlnn.auditing.discovery.kinds import Kind, Neuron
from xlnn.auditing.discovery.neurons import Sweep
from xlnn.auditing.discovery.wiring import MAX_DEPTH, Wiring


class Unclear(Exception):
    """Some cells look like a network, and cannot be read as one. It holds a caption and a node."""


@dataclass
class PassLayer:
    """These are the nodes of one layer for one case. None stands where the sheet has none."""

    activation: str
    nets: list[int | None]
    outputs: list[int | None]
    weights: list[list[int | None]]  # a row for each neuron, with a place for its bias last
    bias_sign: float
    parameter: float | None = None  # the activation's gain or leak, unless it is the usual one


@dataclass
class Pass:
    """A pass takes one case through the layers."""

    inputs: list[int]
    layers: list[PassLayer]
    targets: list[int | None]
    slid: tuple[int, ...] = ()  # other data that its formulas take in place of its targets

    @property
    def weights(self) -> list[int | None]:
        """List the weights of all layers, neuron by neuron."""
        return [weight for layer in self.layers for row in layer.weights for weight in row]


class Assembler(Wiring):
    """The assembler works back from the last layers, and forgives a neuron a wrong reference."""

    def __init__(self, sweep: Sweep) -> None:
        super().__init__(sweep)
        self.unclear: list[tuple[str, int]] = []
        self._compared = {node for nodes in sweep.compared.values() for node in nodes}

    def passes(self) -> Iterator[Pass]:
        """Yield each forward pass. What cannot be read is left in `unclear`."""
        for neuron in sorted(self.last, key=lambda each: -self.depth(each)):
            if neuron not in self.taken:
                try:
                    yield self._pass(self._with_siblings(neuron))
                except Unclear as unclear:
                    if self._is_surely_neuron(neuron):
                        self.unclear.append((unclear.args[0], self.node(neuron)))

    def _is_surely_neuron(self, neuron: Neuron) -> bool:
        """Tell whether a sum is squashed or has weights that learn, or adds up such sums."""
        own = [neuron, *self.sources(neuron)] if len(neuron.products) > 1 else [neuron]
        names = {name for each in own for name in each.outputs.values()}
        learns = all(any(map(self.sweep.is_learnt, pair)) for pair in neuron.products)
        return bool(names & {"sigmoid", "tanh", "softmax"} or (names and learns))

    def _with_siblings(self, neuron: Neuron) -> list[Neuron]:
        """Find the rest of a last layer: the neurons that take the same signals."""
        signals: list[Hashable] = [*self.sources(neuron)]
        if signals:
            layer = [other for signal in signals for other in self.unfed[signal]]
            layer = [other for other in layer if self.age(other) == self.age(neuron)]
        else:
            signals = [signal for _, signal in self.oriented([neuron])[0]]
            learnt = any(self.sweep.is_learnt(f) for pair in neuron.products for f in pair)
            layer = [n for n in self.orphans(signals, neuron) if learnt or neuron.outputs]
        layer = [n for n in dict.fromkeys([neuron, *layer]) if n not in self.taken]
        self.taken.update(layer)
        layer = [n for n in layer if not any(self._is_nudged(n, other) for other in layer)]
        return sorted(layer, key=self.place)

    def _is_nudged(self, neuron: Neuron, other: Neuron) -> bool:
        """Tell whether a neuron is another with a little added to a weight, to test a gradient."""
        own, others = ({f for pair in n.products for f in pair} for n in (neuron, other))
        if len(own - others) != 1 or len(others - own) != 1:
            return False
        (new,), (old,) = own - others, others - own
        return any(old in self.sweep.terms(formula) for formula in self.graph.arguments[new])

    def _pass(self, last: list[Neuron]) -> Pass:
        layers: list[PassLayer] = []
        neurons, shown = last, dict[Neuron, int]()
        while len(layers) < MAX_DEPTH:
            terms = self.oriented(neurons)
            biases = self._take_biases(neurons, terms)
            signals = self._signals(terms)
            is_first = 2 * sum(isinstance(signal, Neuron) for signal in signals) < len(signals)
            below = {} if is_first else self._layer_below(neurons, terms, signals)
            columns: list[Hashable] = [*below] or signals
            rows = [
                [*row, bias] for row, (_, bias) in zip(_rows(terms, columns), biases, strict=True)
            ]
            sign = Counter(sign for sign, bias in biases if bias is not None).most_common(1)
            activation, outputs = self._outputs(neurons, shown)
            nets = [next(iter(neuron.nets), None) for neuron in neurons]
            layer = PassLayer(activation, nets, outputs, rows, sign[0][0] if sign else 1)
            own = Counter(self.sweep.parameters.get(node or -1) for node in outputs)
            layer.parameter = max(own, key=lambda each: (own[each], each is None))
            layers.insert(0, layer)
            if is_first:
                inputs = [self.node(s) if isinstance(s, Neuron) else s for s in signals]
                return Pass([n for n in inputs if isinstance(n, int)], layers, self._targets(last))
            neurons, shown = list(below), {n: node for n, node in below.items() if node is not None}
        raise Unclear("unclear_layer")

    def _take_biases(
        self, neurons: list[Neuron], terms: list[list[tuple[int, Hashable]]]
    ) -> list[tuple[float, int | None]]:
        """A bias stands alone, or multiplies a cell of 1 that cannot be an input."""
        counts = Counter(signal for row in terms for _, signal in row)
        is_hidden = any(isinstance(signal, Neuron) for signal in counts)

        def ones(row: list[tuple[int, Hashable]]) -> list[tuple[int, Hashable]]:
            given = [(w, s) for w, s in row if isinstance(s, int) and s in self.graph.today]
            own = [(w, s) for w, s in given if is_hidden or counts[s] == 1 < len(terms)]
            return [(w, s) for w, s in own if abs(self.graph.today[s]) == 1]

        biases: list[tuple[float, int | None]] = []
        have_ones = is_hidden or all(map(ones, terms))
        for neuron, row in zip(neurons, terms, strict=True):
            found = [(c, node) for c, node in neuron.singles if node not in self.sweep.neuron_of]
            if len(found) > 1:
                raise Unclear("unclear_layer")
            if not found and have_ones:
                for weight, signal in ones(row)[:1]:
                    assert isinstance(signal, int)
                    row.remove((weight, signal))
                    found = [(float(self.graph.today[signal]), weight)]
            biases.append(found[0] if found else (1, None))
        return biases

    def _signals(self, terms: list[list[tuple[int, Hashable]]]) -> list[Hashable]:
        counts = Counter(signal for row in terms for signal in dict.fromkeys(s for _, s in row))
        lengths = Counter(map(len, terms))
        width = max(lengths, key=lambda length: (lengths[length], length))

        def rank(signal: Hashable) -> tuple[bool, int, bool, int]:
            if not isinstance(signal, int):
                return True, counts[signal], True, 0
            is_input = not (self.graph.is_empty(signal) or self.sweep.is_learnt(signal))
            is_input &= signal not in self._compared
            return is_input, counts[signal], False, -self._distance(signal, counts)

        ranked = sorted(counts, key=rank, reverse=True)
        if not width or (len(ranked) > width and rank(ranked[width]) == rank(ranked[width - 1])):
            raise Unclear("unclear_layer")
        return sorted(ranked[:width], key=self.place)

    def _distance(self, signal: int, counts: Counter[Hashable]) -> int:
        """Measure how far a cell is from the signal that most neurons agree on."""
        here, there = self.place(signal), self.place(counts.most_common(1)[0][0])
        return sum(abs(a - b) for a, b in zip(here, there, strict=True))

    def _layer_below(
        self, above: list[Neuron], terms: list[list[tuple[int, Hashable]]], signals: list[Hashable]
    ) -> dict[Neuron, int | None]:
        """Return its neurons, each with the node that the layer above takes from it."""
        neurons = [signal for signal in signals if isinstance(signal, Neuron)]
        inputs = [signal for _, signal in self.oriented(neurons)[0]]
        orphans = [n for n in self.orphans(inputs, neurons[0]) if n not in neurons]
        orphans = [n for n in orphans if n not in self.sweep.compared]
        taken: dict[Hashable, list[int]] = defaultdict(list)
        for factor in dict.fromkeys(f for n in above for pair in n.products for f in pair):
            if self.sweep.kinds[factor] is not Kind.SUM:
                taken[self.identity(factor)].append(factor)
        # An output that was typed over, or that takes another neuron's net, leaves a net unused.
        strays = [node for n in neurons for node in sorted(taken[n], key=self.place)[1:]]
        strays += [s for s in signals if isinstance(s, int) and not self.graph.is_empty(s)]
        below: dict[Neuron, int | None] = {
            n: min(taken[n], key=self.place, default=None) for n in neurons
        }
        for orphan in orphans:
            below[orphan] = strays.pop() if strays and not orphan.outputs else None
        if len(below) < len(signals):
            raise Unclear("unclear_layer")
        self.taken.update(orphans)
        order = sorted(below, key=self.place)
        outputs = [node for node in below.values() if node is not None]
        if any(not orphan.outputs for orphan in orphans) and len(outputs) == len(order):
            below = dict(zip(order, sorted(outputs, key=self.place), strict=True))
            owner = {node: neuron for neuron, node in below.items()}
            for neuron, row in zip(above, terms, strict=True):
                factors = {a: b for pair in neuron.products for a, b in (pair, pair[::-1])}
                row[:] = [(w, owner.get(factors[w], signal)) for w, signal in row]
        return {neuron: below[neuron] for neuron in order}

    def _outputs(
        self, neurons: list[Neuron], shown: dict[Neuron, int]
    ) -> tuple[str, list[int | None]]:
        """Return the layer's activation, and the node of each neuron's output."""
        chosen: list[int | None] = []
        for neuron in neurons:
            # A step beside another activation is its slope, or a class that is read off.
            cells, items = self.graph.cells, neuron.outputs.items()
            # In 1-1/(1+EXP(net)), the fraction alone looks like a sigmoid with a slip of sign.
            used, odd = self.sweep.predictions, self.sweep.parameters
            ranked = sorted(
                (f == "step", n not in cells, f != "softmax", n not in used, n in odd, n)
                for n, f in items
            )
            nodes = [rank[-1] for rank in ranked]
            chosen.append(shown.get(neuron, next(iter(nodes), None)))
        pairs = list(zip(neurons, chosen, strict=True))
        names = Counter(n.outputs[node] for n, node in pairs if node in n.outputs)
        if not names and any(node is not None for node in chosen):
            raise Unclear("unclear_activation")
        if not names or ("step" in names and all(n in self.sweep.linear for n in neurons)):
            return "identity", [next(iter(neuron.nets), None) for neuron in neurons]
        (name, count), *others = names.most_common()
        if others and others[0][1] == count:
            raise Unclear("unclear_activation")
        return name, [
            self._output_by_place(n, pairs) if node is None else node for n, node in pairs
        ]

    def _output_by_place(
        self, neuron: Neuron, layer: list[tuple[Neuron, int | None]]
    ) -> int | None:
        """Find a garbled output, which lies from its net as the others do from theirs."""
        cells, formulas = self.graph.cells, self.graph.formulas
        for other, output in layer:
            if neuron.nets and other.nets and output in cells:
                step = formulas.step(cells[other.nets[0]], cells[output])
                there = formulas.moved(cells[neuron.nets[0]], step)
                node = self.graph.nodes.get(there) if there else None
                if node is not None and self.sweep.kinds[node] is Kind.FUNCTION:
                    return node
        return None

    def _targets(self, last: list[Neuron]) -> list[int | None]:
        votes = sorted(
            (-count, node in self.sweep.summed, h, node)
            for h, neuron in enumerate(last)
            for node, count in self.sweep.compared.get(neuron, {}).items()
            if not self.graph.is_empty(node)
        )
        targets: list[int | None] = [None] * len(last)
        for *_, h, node in votes:
            if targets[h] is None and node not in targets:
                targets[h] = node
        return targets if any(n in self.sweep.compared for n in last) else [*map(self._keyed, last)]

    def _keyed(self, neuron: Neuron) -> int | None:
        """Return the target that is keyed into formulas. A 1 may be only that of the slope."""
        numbers = self.sweep.keyed.get(neuron, set())
        others = {node for node in numbers if self.graph.today[node] != 1}
        learns = any(self.sweep.is_learnt(factor) for pair in neuron.products for factor in pair)
        found = others or (numbers if learns else set())
        return min(found) if len(found) == 1 else None


def _rows(
    terms: list[list[tuple[int, Hashable]]], columns: list[Hashable]
) -> Iterator[list[int | None]]:
    """Put each weight under its signal, and one whose signal is wrong in the place left over."""
    orders = [[signal for _, signal in row] for row in terms]
    usual = next((order for order in orders if Counter(order) == Counter(columns)), columns)
    for row in terms:
        placed: dict[Hashable, int] = {}
        in_place = [(w, s) for (w, s), column in zip(row, usual, strict=False) if s == column]
        for weight, signal in (*in_place, *row):
            if signal in columns:
                placed.setdefault(signal, weight)
        left = [weight for weight, _ in row if weight not in placed.values()]
        yield [placed[c] if c in placed else left.pop(0) if left else None for c in columns]
