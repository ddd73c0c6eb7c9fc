"""A neuron's target is told by the operations that compare the two."""

from __future__ import annotations

from typing import TYPE_CHECKING

from xlnn.auditing.discovery.activations import BY_VALUES
from xlnn.auditing.discovery.kinds import Kind
from xlnn.auditing.discovery.operations import NUMBER

if TYPE_CHECKING:
    from xlnn.auditing.discovery.neurons import Sweep


def note_keyed_target(sweep: Sweep, a: int, b: int) -> bool:
    """Tell whether two terms are the difference between a number and an output's cell."""
    for one, other in ((a, b), (b, a)):
        if (taken := sweep.negated(other)) is None:
            continue
        for number, output in ((one, taken), (taken, one)):
            neuron = sweep.neuron_of.get(output) if output in sweep.graph.cells else None
            if neuron and output in neuron.outputs and sweep.graph.operations[number] == NUMBER:
                sweep.keyed[neuron].add(number)
                return True
    return False


def note_comparison(sweep: Sweep, operation: str, a: int, b: int) -> None:
    """A target is subtracted from an output, is divided by it, or multiplies its logarithm."""
    for one, other in ((a, b), (b, a)):
        given, output, votes = one, other, 1
        if operation == "+":
            minus = [sweep.negated(each) for each in (one, other)]
            given = one if minus[0] is None else minus[0]
            output = other if minus[1] is None else minus[1]
            votes = 4 if minus.count(None) == 1 else 0
        elif operation == "*" and sweep.graph.operations[other] == "LN":
            output = sweep.origin[sweep.graph.arguments[other][0]]
        elif operation not in ("/", "=", "<>"):
            return
        if operation != "+" and (negated := sweep.negated(given)) is not None:
            given = negated
        neuron = sweep.neuron_at(output)
        is_cell = given in sweep.graph.cells and sweep.kinds[given] is Kind.GIVEN
        if neuron and votes and is_cell and given not in sweep.updated:
            is_rescaled = sweep.kinds[output] is not Kind.SUM and output not in neuron.outputs
            sweep.compared[neuron][given] += votes / (10 if is_rescaled else 1)
            if operation == "+" and sweep.kinds[output] is Kind.SUM:
                sweep.linear.add(neuron)
                sweep.note_terms(neuron)
            elif operation == "+" and neuron.outputs.get(output) in BY_VALUES:
                values = sweep.trials[output][0]
                sweep.predictions |= {output} if values[0] < values[-1] else set()
