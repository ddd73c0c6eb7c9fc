"""These formulas read the user's cells, the engine's record and the values that the engine left."""

from collections.abc import Callable

from xlnn import equations
from xlnn.book.area import Area
from xlnn.equations.terms import Term, choose
from xlnn.nn.optimizers import OPTIMIZERS
from xlnn.project.names import ACTIVATION, SETTINGS, Setting
from xlnn.sheets.blocks import Grid, single
from xlnn.sheets.layout import word_formula
from xlnn.sheets.step.source import TABLES, Index, Source
from xlnn.sheets.step.step_layout import WORD, StepLayout


def of_update(layout: StepLayout, column: int) -> str:
    """Return the shown update's number (0), its count of rows (1) or Adam's count (2)."""
    last, coming = (layout.at("EngineUpdates", row, column) for row in (0, 1))
    of_run = "xlnn_RunCount" if column == 1 else f"{coming}+xlnn_RunUpdate-1"
    return layout.unless_run(of_run, layout.either(last, coming))


def slot(layout: StepLayout, place: object) -> str:
    """Return the line of the engine's blocks of rows that has this row of the shown batch."""
    return f"{place}+{layout.either(0, layout.spec.places)}" if layout.spec.live else str(place)


def row_number(layout: StepLayout, slot: str, column: int = 0) -> str:
    """Return a row's number in the table or, for a column from 1, within one of `TABLES`."""
    own = f"INDEX({layout.column('EngineRows', column).a1},{slot})"
    if not layout.spec.follows_run:
        return own
    place = f"MIN({slot}-{layout.spec.places},xlnn_RunCount)"
    return layout.aside(layout.unless_run(f"INDEX(xlnn_RunRows,{place},{column + 1})", own))


def setting(layout: StepLayout, name: str) -> Grid:
    """Make a cell that has a setting's value, as the engine would read it."""

    def formula() -> str:
        found, source = layout.at(f"Engine{name}"), layout.spec.sources.get(name)
        default = _constant(SETTINGS[name].default)
        if name == "LearningRate" and layout.spec.live:
            optimizer = layout.at("Optimizer")
            default = str(choose(optimizer, {w: o.default_rate for w, o in OPTIMIZERS.items()}))
            if source is None:
                return f"IF({optimizer}={layout.at('EngineOptimizer')},{found},{default})"
        return (
            _typed(layout, source.references[0], SETTINGS[name], default, found)
            if source
            else found
        )

    return single(name, name, formula, WORD)


def activation(layout: StepLayout, k: int, h: int) -> str:
    """Return the word for a neuron's activation."""
    found = layout.at(f"EngineActivation_{k}", 0, h)
    source = layout.spec.sources.get(f"Activation_{k}")
    if source is None:
        return found
    if source.one_cell and h:
        return layout.at(f"Activation_{k}")
    cell = source.references[0] if source.one_cell else source.item(h + 1)
    return _typed(layout, cell, ACTIVATION, _constant(ACTIVATION.default), found)


def table_value(layout: StepLayout, table: str, slot: str, column: int = 0) -> Term:
    """Return a cell of one of `TABLES`, for the batch's row in this slot of the engine's blocks."""
    found = f"INDEX({layout[f'Engine{table}'].a1},{slot},{column + 1})"
    source = layout.spec.sources.get(table)
    if source is None:
        return Term(found)
    cell = source.cell(row_number(layout, slot, TABLES.index(table) + 1), column + 1, layout.aside)
    return Term(f"IF(ISTEXT({cell}),{found},N({cell}))")


def scaled(layout: StepLayout, table: str, column: int, value: Term) -> Term:
    """Return a value of `Inputs` or `Targets` in the network's units."""
    if not layout.spec.logged:
        return value
    places = [(part, column) if table == "Inputs" else (column, part) for part in (1, 2)]
    shift, scale = (layout.cell(table, *place) for place in places)
    is_logged = layout.spec.logged[table == "Targets"][column]
    return Term.of(equations.scaled(is_logged, value, shift, scale))


def row_weight(layout: StepLayout, key: str = "RowWeight", row: int = 0) -> dict[str, Term]:
    """Return the equations' argument for a row's weight, or nothing where rows have none."""
    return {"row_weight": layout.cell(key, row)} if layout.spec.weighted else {}


def weight(layout: StepLayout, kind: str, k: int, row: int, i: int) -> str:
    """Return a shown neuron's cell of `Weights_k`, `Before_k` or `Change_k`, or of its biases."""
    biases, h = _biases(layout, kind, k), neuron(layout, k, row)
    if biases and i == layout.spec.layer(k).inputs:
        return biases.item(h)
    return layout.spec.sources[f"{kind}_{k}"].cell(h, i + 1, layout.aside)


def starting_weight(layout: StepLayout, k: int, row: int, i: int) -> str:
    """Return a shown neuron's weight before the shown update."""

    def formula(kind: str) -> str:
        cell = weight(layout, kind, k, row, i)
        if kind == "Weights" and layout.spec.text_weights:
            found = f"INDEX({layout[f'EngineWeights_{k}'].a1},{row + 1},{i + 1})"
            return f"IF(ISTEXT({cell}),{found},N({cell}))"
        return cell

    of_run = f"INDEX(xlnn_RunBefore_{k},{row + 1},{i + 1})"
    return layout.unless_run(of_run, _of_starting_weights(layout, formula))


def net(layout: StepLayout, k: int, h: int, inputs: Area) -> str:
    """Return neuron h's net for this row of inputs."""
    if layout.spec.whole:
        return str(equations.net(Term.of(layout.line(f"Before_{k}", h)), Term.of(inputs)))

    def formula(kind: str) -> str:
        biases = _biases(layout, kind, k)
        line = layout.spec.sources[f"{kind}_{k}"].line(h + 1, 0, inputs.columns - bool(biases))
        sums = [
            str(equations.net(Term(w, lies="across"), Term.of(inputs.part(0, at, 1, n))))
            for w, at, n in line
        ]
        return "+".join([*sums, biases.item(h + 1)] if biases else sums)

    return _of_starting_weights(layout, formula)


def hidden_error(layout: StepLayout, k: int, h: int, deltas: Area) -> str:
    """Return neuron h's error for this row or column of the next layer's deltas."""
    if layout.spec.whole:
        return str(equations.hidden_error(Term.of(layout.line(f"Back_{k}", h)), Term.of(deltas)))

    def part(at: int, n: int) -> Term:
        return Term.of(
            deltas.part(at, 0, n, 1) if deltas.columns == 1 else deltas.part(0, at, 1, n)
        )

    def formula(kind: str) -> str:
        line = layout.spec.sources[f"{kind}_{k + 1}"].line(0, h + 1, layout.spec.neurons(k + 1))
        return "+".join(
            str(equations.hidden_error(Term(w, lies="down"), part(at, n))) for w, at, n in line
        )

    return _of_starting_weights(layout, formula)


def neuron(layout: StepLayout, k: int, row: int) -> Index:
    """Return the neuron, from 1, whose changes are in this row of a block."""
    return row + 1 if layout.spec.whole else f"{layout.at(f'Neuron_{k}')}+1"


def remembered(layout: StepLayout, key: str, k: int, row: int, i: int) -> str:
    """Return a cell of a block, shaped like the weights, that the engine left for each update."""
    line = str(neuron(layout, k, row))
    if not layout.spec.whole:
        line += f"-{first_available(layout, k)}"
    if layout.spec.live:
        line += f"+{layout.either(0, layout.spec.available(k))}"
    own = f"INDEX({layout[f'Engine{key}_{k}'].a1},{line},{i + 1})"
    return layout.unless_run(f"INDEX(xlnn_Run{key}_{k},{row + 1},{i + 1})", own)


def first_available(layout: StepLayout, k: int) -> str:
    """Return the first neuron of a layer that the engine left values for."""
    key = f"EngineFirstNeuron_{k}"
    return layout.at(key) if key in layout else "0"


def _of_starting_weights(layout: StepLayout, formula: Callable[[str], str]) -> str:
    return layout.either(formula("Before"), layout.spec.live and formula("Weights"))


def _biases(layout: StepLayout, kind: str, k: int) -> Source | None:
    return layout.spec.sources.get(f"{kind.removeprefix('Weights')}Bias_{k}")


def _typed(layout: StepLayout, cell: str, kind: Setting, default: str, found: str) -> str:
    """Text that only the engine can read, such as "3 %", has the value that it last found."""
    word = word_formula(cell)
    formula = found
    if kind.words:
        word = layout.aside(word)
        words = ",".join(map(_constant, kind.words))
        formula = f"IF(ISNUMBER(MATCH({word},{{{words}}},0)),{word},{formula})"
    if kind.kind is bool:
        parsed = f'IF({word}="true",TRUE,IF({word}="false",FALSE,{found}))'
        formula = f"IF(ISTEXT({cell}),{parsed},N({cell})<>0)"
    elif kind.kind:
        formula = f"IF(ISNUMBER({cell}),{cell},{formula})"
    return f"IF(ISBLANK({cell}),{default},{formula})"


def _constant(value: object) -> str:
    return f'"{value}"' if isinstance(value, str) else str(value).upper()
