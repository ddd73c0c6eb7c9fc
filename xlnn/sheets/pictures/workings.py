"""These tables fetch the weights and the data, and feed any rows forward through the network."""

from collections.abc import Callable
from functools import cache, partial
from itertools import product

from xlnn import equations
from xlnn.equations.terms import Term
from xlnn.nn.activations import ACTIVATIONS
from xlnn.project.names import activations_for
from xlnn.sheets.blocks import weight_heads
from xlnn.sheets.layout import word_formula
from xlnn.sheets.pictures.screen import Screen
from xlnn.sheets.pictures.spec import SCALING, PictureSpec
from xlnn.sheets.step.source import TABLES

SOFTMAX = "softmax"


def number(formula: object) -> Term:
    """Return a formula's number, or 0 where it has none, as in a run that has diverged."""
    return Term(f"IFERROR(N({formula}),0)")


def weight(spec: PictureSpec, k: int, h: int, i: int) -> object:
    """Return a weight or, after the last input, a bias: at the picked update, or as it is now."""
    layer = spec.layers[k - 1]
    if i == layer.columns:
        return 0
    if spec.updates:
        return number(f"INDEX(xlnn_RunWeights_{k},{h + 1},{i + 1})")
    if i == layer.inputs and (biases := spec.sources.get(f"Bias_{k}")):
        return f"N({biases.item(h + 1)})"
    return f"N({spec.sources[f'Weights_{k}'].cell(h + 1, i + 1)})"


def add_network(screen: Screen) -> None:
    """Add each layer's weights and the place of each neuron's activation, and the scaling."""
    spec, words = screen.spec, screen.words
    for k in range(1, spec.last + 1):
        _add_layer(screen, k)
    heads, columns = [words("shift"), words("scale")], len(spec.logged)
    area = screen.table(SCALING, words("scaling"), heads, columns, None)
    screen.areas["Scaling"] = screen.page.name(SCALING, area)

    def of_run(n: int, part: int) -> str:
        value = f"INDEX({('xlnn_RunShift', 'xlnn_RunScale')[part]},{n + 1})"
        return value if n < spec.sizes[0] else f"IF(xlnn_RunUnscaled,{part},{value})"

    if spec.updates and spec.is_scaled:  # the run's scaling follows a row that is retyped
        screen.table("Scaling", words("scaling"), heads, columns, of_run)


def _add_layer(screen: Screen, k: int) -> None:
    spec, layer = screen.spec, screen.spec.layers[k - 1]
    names, source = _possible(spec, k), spec.sources.get(f"Activation_{k}")

    def case(h: int, _: int) -> object:
        found = names.index(layer.activations[h]) + 1
        if source is None:
            return found
        cell = source.references[0] if source.one_cell else source.item(h + 1)
        listed = ",".join(f'"{name}"' for name in names)
        return f"IFERROR(MATCH({word_formula(cell)},{{{listed}}},0),{found})"

    heads = weight_heads(screen.words.language, layer)
    key = f"Weights_{k}"
    screen.table(key, key, heads, layer.neurons, lambda h, i: weight(spec, k, h, i))
    screen.table(f"Case_{k}", f"Activation_{k}", [screen.words("case")], layer.neurons, case)


def _possible(spec: PictureSpec, k: int) -> list[str]:
    """List the activations that a layer may be given, with softmax last."""
    return sorted(activations_for(k == spec.last), key=SOFTMAX.__eq__)


def activated(screen: Screen, k: int, h: int, net: Term) -> str:
    """Return a neuron's output under whichever activation is typed. Softmax gives the net."""
    return _cases(tuple(_possible(screen.spec, k))).format(screen.fixed(f"Case_{k}", h), net)


@cache
def _cases(names: tuple[str, ...]) -> str:
    net = Term("{1}")
    cases = (net if name == SOFTMAX else equations.output(ACTIVATIONS[name], net) for name in names)
    return f"CHOOSE({{0}},{','.join(map(str, cases))})"


def scaled(screen: Screen, column: int, value: object) -> Term:
    """Return a value in the network's units. The columns are the inputs and then the targets."""
    shift, scale = (screen.fixed("Scaling", column, part) for part in (0, 1))
    term = equations.scaled(screen.spec.logged[column], Term(str(value)), shift, scale)
    return Term(f"IFERROR({term},0)")


def unscaled(screen: Screen, column: int, value: Term) -> Term:
    """Return a value in the units of its column."""
    shift, scale = (screen.cell("Scaling", column, part) for part in (0, 1))
    return Term(f"IFERROR({equations.unscaled(screen.spec.logged[column], value, shift, scale)},0)")


def datum(spec: PictureSpec, point: int, column: int, table: str = "") -> str:
    """Return a point's cell of a table, by default of the inputs followed by the targets."""
    if not table:
        is_target = column >= spec.sizes[0]
        table, column = TABLES[is_target], column - is_target * spec.sizes[0]
    if table not in spec.sources:
        return "0"
    row = spec.points[point].places[TABLES.index(table)]
    return f"N({spec.sources[table].cell(row, column + 1)})"


def add_points(screen: Screen) -> None:
    """Add the rows of data that are shown, in the network's units."""
    spec = screen.spec

    def formula(point: int, column: int) -> Term:
        return scaled(screen, column, datum(spec, point, column))

    heads = [*spec.input_names, *spec.target_names]
    screen.table("Points", screen.words("points"), heads, len(spec.points), formula)


class Pass:
    """A pass is a table with a line for each row of inputs: those, then the nets and outputs."""

    key = "Pass"

    def __init__(
        self, screen: Screen, title: str, rows: int, inputs: Callable[[str, int], object]
    ) -> None:
        """`inputs` gives a formula for input i, from the cell that counts the lines."""
        self.screen, spec = screen, screen.spec
        heads = list(spec.input_names)
        rules: list[Callable[[], object]] = [
            partial(lambda i: inputs(screen.line_number(self.key), i), i) for i in range(len(heads))
        ]
        self._outputs = [0]  # the column that each layer's outputs start at
        for k, layer in enumerate(spec.layers, 1):
            parts = {"Net": self._net, "Output": self._own}
            # Softmax would make the formula of all the other activations too long.
            if k == spec.last and layer.neurons > 1:
                parts = {"Net": self._net, "f": self._own, "Output": self._shared}
            for (name, rule), h in product(parts.items(), range(layer.neurons)):
                heads.append(f"{name}_{k}[{h}]")
                rules.append(partial(rule, k, h))
            self._outputs.append(len(heads) - layer.neurons)
        screen.long_table(self.key, title, heads, rows, lambda column: rules[column]())

    def column(self, k: int, h: int = 0) -> int:
        """Return the column of a neuron's output or, for layer 0, of an input."""
        return self._outputs[k] + h

    def output(self, row: int, k: int, h: int = 0) -> Term:
        """Return a neuron's output for a row."""
        return self.screen.cell(self.key, row, self.column(k, h))

    def outputs(self, row: int, k: int) -> Term:
        """Return all of a layer's outputs for a row."""
        return self.screen.cells(self.key, row, self.column(k), self.screen.spec.sizes[k])

    def _nets(self, k: int) -> int:
        return self.column(k - 1) + self.screen.spec.sizes[k - 1]

    def _net(self, k: int, h: int) -> str:
        key, inputs = f"Weights_{k}", self.screen.spec.sizes[k - 1]
        net = equations.net(self.screen.fixed(key, h, 0, inputs), self.outputs(0, k - 1))
        return str(net + self.screen.fixed(key, h, inputs))

    def _own(self, k: int, h: int) -> str:
        return activated(self.screen, k, h, self.screen.cell(self.key, 0, self._nets(k) + h))

    def _shared(self, k: int, h: int) -> str:
        screen, first, neurons = self.screen, self._nets(k), self.screen.spec.sizes[k]
        net, own = (screen.cell(self.key, 0, first + n + h) for n in (0, neurons))
        nets = screen.cells(self.key, 0, first, neurons)
        shared = equations.output(ACTIVATIONS[SOFTMAX], net, nets)
        return f"IF({screen.fixed(f'Case_{k}')}={len(ACTIVATIONS)},{shared},{own})"
