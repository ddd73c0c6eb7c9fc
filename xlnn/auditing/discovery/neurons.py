"""One sweep through the graph finds the nets, their activations and the weights' successors."""

from collections import defaultdict
from typing import Any

import numpy as np

from xlnn.auditing.discovery.activations import activation_of, is_softmax, trial_nets
from xlnn.auditing.discovery.bases import base_of
from xlnn.auditing.discovery.forms import Form, shared_scale, times
from xlnn.auditing.discovery.graph import Graph
from xlnn.auditing.discovery.kinds import Kind, Neuron
from xlnn.auditing.discovery.operations import CELL, COMPARISONS, NUMBER, OPERATIONS
from xlnn.auditing.discovery.targets import note_comparison, note_keyed_target

_MAX_TERMS = 1000


class Sweep:
    """The sweep sorts the nodes into kinds, and collects what it sees of networks."""

    def __init__(self, graph: Graph, updates: dict[int, int]) -> None:
        """Take each cell in `updates` for the successor of that weight, whatever it looks like.

        With keyed data, a number times a cell is an input, and one less an output a target.
        """
        self._updates, self.updated = updates, set(updates.values())
        self.graph, self.has_keyed_data = graph, graph.has_keyed_data
        self.keyed: dict[Neuron, set[int]] = defaultdict(set)  # numbers that may be its target
        self.kinds: list[Kind] = []
        self.origin: list[int] = []  # of a cell that only repeats another
        self.neurons: dict[Any, Neuron] = {}
        self.neuron_of: dict[int, Neuron] = {}  # for a net, or a function of one
        self.successors: dict[int, list[int]] = defaultdict(list)  # cells that add to this one
        self.base: dict[int, int] = {}  # the reverse
        self.compared: dict[Neuron, dict[int, float]] = defaultdict(  # votes for its target
            lambda: defaultdict(float)
        )
        self.linear: set[Neuron] = set()  # whose nets themselves are compared with targets
        self.predictions: set[int] = set()  # outputs that rise with their nets, and meet a target
        self.ages: list[int] = []  # how many updates of weights lie behind a node
        self.forms: dict[int, Form] = {}
        self.parameters: dict[int, float] = {}  # of outputs with a gain or a leak of their own
        self.trials: dict[int, tuple[Any, frozenset[Neuron]]] = {}
        self._activations: dict[int, str] = {}
        self.summed: set[int] = set()  # the terms of the nets that have an output or a target
        for node, operation in enumerate(graph.operations):  # which grows by a few numbers
            self.origin.append(node)
            arguments = graph.arguments[node]
            self.ages.append(max([self.ages[each] for each in arguments], default=0))
            if operation == CELL and arguments:
                self.kinds.append(self._cell(node, arguments[0]))
            elif arguments:
                self.kinds.append(self._operation(node, operation, arguments))
            else:
                self.kinds.append(Kind.GIVEN)
                is_number = operation == NUMBER
                self.forms[node] = ((float(graph.today[node]), ()) if is_number else (1, (node,)),)

    def is_signal(self, node: int) -> bool:
        """Tell whether a node could be what a neuron hands to the next layer."""
        neuron = self.neuron_of.get(node)
        return bool(neuron and (neuron.is_plain or node in neuron.outputs))

    def is_bent(self, node: int) -> bool:
        """Tell whether a node is a function of one net, and no straight line."""
        if node not in self.trials or node not in self.neuron_of:
            return False
        slopes = np.diff(self.trials[node][0]) / np.diff(trial_nets(self.neuron_of[node].number))
        return not np.allclose(slopes, slopes[0])

    def is_link(self, node: int) -> bool:
        """Tell whether a node is a cell that only repeats another."""
        return self.origin[node] != node

    def lineage(self, nodes: list[int]) -> set[int]:
        """Return these cells, their successors, and theirs in turn."""
        for node in (found := nodes.copy()):
            found += self.successors.get(node, ())
        return set(found)

    def is_learnt(self, node: int) -> bool:
        """Tell whether a node is a weight's successor, or has one."""
        cells = (node, *self.successors.get(node, ()))
        return any(cell < len(self.kinds) and self.kinds[cell] is Kind.WEIGHT for cell in cells)

    def _cell(self, node: int, formula: int) -> Kind:
        kind = self.kinds[formula]
        if self.graph.operations[formula] == CELL:
            self.origin[node] = self.origin[formula]
            return kind
        neuron = self._neuron(formula) if kind is Kind.SUM else self.neuron_of.get(formula)
        if (base := self._updates.get(node, base_of(self, formula))) is not None:
            self.base[node] = base
            self.successors[base].append(node)
            is_update = kind is Kind.DERIVED or (kind is Kind.SUM and not neuron)
            is_update |= kind is Kind.FUNCTION and base in self.summed  # a linear output's bias
            if is_update or node in self._updates:
                kind, neuron = Kind.WEIGHT, None
                self.ages[node] += 1
        if neuron:
            self.neuron_of[node] = neuron
            if kind is Kind.SUM:
                neuron.nets.append(node)
            elif formula in self._activations:
                neuron.outputs[node] = self._activations[formula]
                if formula in self.parameters:
                    self.parameters[node] = self.parameters[formula]
        if formula in self.trials:
            self.trials[node] = self.trials[formula]
        self.forms[node] = self.forms[formula] if kind is Kind.SUM else ((1, (node,)),)
        if kind is Kind.SUM and neuron and shared_scale(self.forms[node]) != 1:
            neuron.nets.pop()
            del self.neuron_of[node]
        return kind

    def neuron_at(self, node: int) -> Neuron | None:
        """Return the neuron whose net a node is, or is a function of."""
        is_inline_net = self.kinds[node] is Kind.SUM and node not in self.graph.cells
        return self._neuron(node) if is_inline_net else self.neuron_of.get(node)

    def terms(self, node: int) -> list[int]:
        """List what a node adds up."""
        if self.graph.operations[node] != "+":
            return [self.origin[node]]
        return [term for part in self.graph.arguments[node] for term in self.terms(part)]

    def negated(self, node: int) -> int | None:
        """Return what a node is minus. A cell of minus an output counts, as a step to its error."""
        if node in self.graph.cells and self.kinds[node] is Kind.FUNCTION:
            formula = self.graph.arguments[node][0]
            node = node if formula in self._activations else formula
        is_negation = self.graph.operations[node] == "-"
        return self.origin[self.graph.arguments[node][0]] if is_negation else None

    def _operation(self, node: int, operation: str, arguments: tuple[int, ...]) -> Kind:
        arguments = tuple([self.origin[argument] for argument in arguments])
        kinds = {self.kinds[argument] for argument in arguments}
        if Kind.DERIVED in kinds or node >= self.graph.meant:
            return Kind.DERIVED
        if all(map(self._is_number, arguments)):
            self.forms[node] = ((float(self.graph.evaluate(node, self.graph.today)), ()),)
            return Kind.GIVEN
        if len(arguments) == 2 and Kind.GIVEN in kinds:
            note_comparison(self, operation, *arguments)
            if self.has_keyed_data and operation == "+" and note_keyed_target(self, *arguments):
                return Kind.DERIVED
        form = None if self._is_of_one_net(arguments) else self._form(operation, arguments)
        if form and len(form) <= _MAX_TERMS:
            self.forms[node] = form
            if any(len(factors) == 2 for _, factors in form):
                return Kind.SUM
        if kinds == {Kind.GIVEN}:
            self.forms.setdefault(node, ((1, (node,)),))
            return Kind.GIVEN
        if self._try(node, operation, arguments):
            return Kind.FUNCTION
        return Kind.WEIGHT if form and kinds <= {Kind.GIVEN, Kind.WEIGHT} else Kind.DERIVED

    def _is_of_one_net(self, arguments: tuple[int, ...]) -> bool:
        """Tell whether a net meets a function of itself, as in net+ABS(net): that is no new net."""
        if {self.kinds[each] for each in arguments} != {Kind.SUM, Kind.FUNCTION}:
            return False
        trials = [self._trial(each, takes_cells=False) for each in arguments]
        sources = {trial and trial[1] for trial in trials}
        return len(sources) == 1 and None not in sources

    def _form(self, operation: str, arguments: tuple[int, ...]) -> Form | None:
        if operation == "*":
            a, b = (self._as_factor(argument) for argument in arguments)
            for number, other in (arguments, arguments[::-1]):
                if self._is_number(number) and other in self.forms:
                    value = self.forms[number][0][0]
                    is_weight = other in self.graph.cells and not self.is_output(other)
                    if self.has_keyed_data and is_weight:
                        return ((1, (self.graph.number(value), other)),)
                    return times(value, self.forms[other])
                is_activation = other in self._activations and other not in self.parameters
                if self._is_number(number) and not is_activation:
                    return None  # part of an activation, as in 2*(1/(1+EXP(-2*net)))-1
            if a and b and not (self.is_output(a[1]) and self.is_output(b[1])):
                return ((a[0] * b[0], (a[1], b[1])),)
        elif all(argument in self.forms for argument in arguments):
            if operation == "-":
                return times(-1, self.forms[arguments[0]])
            if operation == "+":
                if len(form := self.forms[arguments[0]]) > 1 and len(set(arguments)) == 1:
                    return times(len(arguments), form)
                return tuple(term for argument in arguments for term in self.forms[argument])
        return None

    def _is_number(self, node: int) -> bool:
        form = self.forms.get(node, ())
        return len(form) == 1 and not form[0][1]

    def is_output(self, node: int) -> bool:
        """Tell whether a node is worked out from some net, and is no weight."""
        return self.kinds[node] not in (Kind.GIVEN, Kind.WEIGHT)

    def _as_factor(self, node: int) -> tuple[float, int] | None:
        if (negated := self.negated(node)) is not None:
            inner = self._as_factor(negated)
            return inner and (-inner[0], inner[1])
        if not self.is_output(node) or self.is_signal(node):
            return 1, node
        return None

    def _neuron(self, node: int) -> Neuron | None:
        if not (scale := shared_scale(self.forms[node])):
            return None
        form = times(1 / scale, self.forms[node])
        key = tuple(sorted((c, tuple(sorted(factors))) for c, factors in form if c))  # as in 0-net
        if key not in self.neurons:
            products: list[tuple[int, ...]] = [factors for _, factors in form if len(factors) == 2]
            singles = [(c, factors[0]) for c, factors in form if len(factors) == 1]
            if number := sum(c for c, factors in form if not factors):
                singles.append((1, self.graph.number(number)))
            is_plain = all(c > 0 for c, factors in form if factors)
            self.neurons[key] = Neuron(len(self.neurons), products, singles, is_plain)
        return self.neurons[key]

    def _trial(self, node: int, takes_cells: bool) -> tuple[Any, frozenset[Neuron]] | None:
        if self._is_number(node):
            return np.float64(self.forms[node][0][0]), frozenset()
        if self.kinds[node] is Kind.SUM and (neuron := self._neuron(node)):
            scale = shared_scale(self.forms[node])
            assert scale  # or it would be no neuron's net
            return scale * trial_nets(neuron.number), frozenset([neuron])
        if self.kinds[node] is Kind.GIVEN and takes_cells:
            return self.graph.evaluate(node, self.graph.today), frozenset()
        return self.trials.get(node)

    def _try(self, node: int, operation: str, arguments: tuple[int, ...]) -> bool:
        """Work out a function of nets at their trial values, and see if it is an activation."""
        takes_cells = operation in COMPARISONS or operation in ("^", "IF")
        trials = [trial for each in arguments if (trial := self._trial(each, takes_cells))]
        sources = frozenset().union(*(sources for _, sources in trials))
        if len(trials) < len(arguments) or not sources:
            return False
        values = OPERATIONS[operation](*(values for values, _ in trials))
        self.trials[node] = values, sources
        name = parameter = None
        if len(sources) == 1:
            (neuron,) = sources
            self.neuron_of[node] = neuron
            name, parameter = activation_of(values, neuron.number) or (None, None)
        elif operation == "/":
            own = trials[0][1] if len(trials[0][1]) == 1 else sources
            for neuron in own:
                if is_softmax(values, neuron.number, (each.number for each in sources)):
                    self.neuron_of[node], name = neuron, "softmax"
        if name:
            self._activations[node] = self.neuron_of[node].outputs[node] = name
            self.note_terms(self.neuron_of[node])
        if parameter:
            self.parameters[node] = parameter
        return True

    def note_terms(self, neuron: Neuron) -> None:
        """Remember the weights and signals of a net that has shown itself to be a neuron's."""
        self.summed.update(*neuron.products, (node for _, node in neuron.singles))
