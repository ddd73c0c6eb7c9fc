"""The Predict sheet says why, in a sentence and a chart. `nn/attribution.py` has the method."""

import math
from typing import NamedTuple

import numpy as np

from xlnn import equations
from xlnn.book.area import Area
from xlnn.book.calc.values import is_plain
from xlnn.data.preprocessing import Field
from xlnn.equations.terms import Term
from xlnn.nn.activations import ACTIVATIONS
from xlnn.nn.attribution import NEAR
from xlnn.project.types import RenderContext
from xlnn.sheets import theme
from xlnn.sheets.blocks import Heading, Prose
from xlnn.sheets.charts import Axis, Chart, Charts, Series
from xlnn.sheets.layout import Layout, text_formula
from xlnn.sheets.predict.answer_formulas import likeliest
from xlnn.sheets.predict.plan import CLASSES, TYPICAL, Plan, Wiring
from xlnn.sheets.predict.style import FIGURE, NAME, WORKED, headed_block
from xlnn.sheets.tables import ShortTable

REASONS = "xlnn_CaseReasons"  # a row for each of the table's columns
START = "xlnn_CaseTypicalAnswer"
SENTENCE = "xlnn_CaseSentence"
MAX_SAID, MAX_BARS = 3, 8
SAID = theme.PROSE._replace(size=11)
PHRASE = theme.UNSEEN  # a part of the sentence, out of sight


class ForwardPass(NamedTuple):
    """These are the blocks of the forward pass, each from its column of labels."""

    case: Area
    readings: Area
    inputs: Area
    layers: list[Area]
    outputs: Area


class Reasons:
    """This draws the reasons for the first target: what the owner reads, and then the working."""

    def __init__(self, layout: Layout, plan: Plan, context: RenderContext) -> None:
        self.layout, self.plan, self.page, self.words = layout, plan, layout.page, layout.words
        self.target, self.output_names = plan.targets[0], context.model.output_names
        size = np.abs(context.predictions[:, 0]).max() or 1
        self.places = max(3 - math.floor(math.log10(size)), 0) if math.isfinite(size) else 0
        number = "0.0%" if self.target.classes else theme.number_for(size, 4)
        self.amount = WORKED._replace(number=number)
        self.move = theme.BACKWARD._replace(number=f"+{number};-{number};{number}")

    def add_sentence(self) -> None:
        """Keep room for the sentence."""
        self.layout.add(Prose(self._sentence, SAID, SENTENCE, lines=3))
        self.page.name(SENTENCE, self.layout[SENTENCE])

    def add_chart(self) -> None:
        """Draw the chart, and keep room for its table, from the typical answer to this one."""
        layout, words, columns = self.layout, self.words, len(self.plan.fields)
        bars = min(columns, MAX_BARS) + (columns > MAX_BARS)
        series = Series(words("moves"), "bars", kind="bars", colour=theme.ORANGE)
        axis = Axis("", number="0%" if self.target.classes else "General")
        heads = [words("column"), words("moves")]
        layout.add(
            Heading(words("why", target=self.target.name)),
            Charts([Chart(words("why_chart"), Axis(""), axis, [series])]),
            ShortTable("", heads, [NAME, self.move], rows=bars + 2),
        )
        layout.areas["bars"] = layout[""].part(1, 0, bars, 2)

    def add_working(self, forward: ForwardPass) -> None:
        """Draw the typical case's forward pass, with the multipliers that come back beside it."""
        layout, plan = self.layout, self.plan
        heads = ("column", "moves", "share", "rank", "label")
        reasons = headed_block(layout, "by_column", heads, len(plan.fields))
        heads = ("input", "typical", "scaled", "multiplier", "moves")
        inputs = headed_block(layout, "typical_inputs", heads, forward.inputs.rows)
        heads = ("neuron", "net", "output", "output_multiplier", "net_multiplier")
        pulls = "pull", "lead"
        layers = [
            headed_block(layout, "typical_layer", heads + pulls * own.is_softmax, own.neurons, k=k)
            for k, own in enumerate((wiring.layer for wiring in plan.layers), 1)
        ]
        outputs = headed_block(
            layout, "typical_outputs", ("target", "unscaled", "explained"), forward.outputs.rows
        )
        self._inputs(inputs, forward.inputs, layers[0])
        for k, (feed, area) in enumerate(zip([inputs, *layers], layers, strict=False)):
            self._forward(plan.layers[k], _column(feed, 2), area)
            for h in range(area.rows) if k + 1 < len(layers) else ():
                self._put(area.part(h, 3), _passed_back(plan.layers[k + 1], h, layers[k + 1]))
            self._rescale(plan.layers[k], area, forward.layers[k], _column(outputs, 2))
        self._outputs(outputs, forward.outputs, layers[-1])
        self._by_column(reasons, inputs, forward)
        self._table(reasons, outputs, forward.outputs)

    def _put(self, cell: Area, formula: object, style: theme.Style = theme.BACKWARD) -> str:
        return self.page.formula(cell.top, cell.left, f"={formula}", style).a1

    def _inputs(self, area: Area, case: Area, first_layer: Area) -> None:
        self.page.name(TYPICAL, self.page.paint(_column(area, 1), FIGURE))
        sign = "-" * self.plan.explained[1]
        for i, (_, _, each) in enumerate(self.plan.inputs):
            self.page.put(area.top + i, 1, each.name, NAME)
            figures = map(Term.of, (area.part(i, 1), case.part(i, 2), case.part(i, 3)))
            typical = self._put(
                area.part(i, 2), equations.scaled(self.plan.logged_inputs, *figures), WORKED
            )
            multiplier = self._put(
                area.part(i, 3), _passed_back(self.plan.layers[0], i, first_layer)
            )
            self._put(area.part(i, 4), f"{sign}{multiplier}*({case.part(i, 4).a1}-{typical})")

    def _forward(self, wiring: Wiring, feed: Area, area: Area) -> None:
        nets = Term(_column(area, 1).fixed)
        for h, activation in enumerate(wiring.layer.activations):
            self.page.put(area.top + h, 1, f"h = {h}", NAME)
            net = self._put(area.part(h, 1), wiring.net(h, Term(feed.fixed, lies="down")), WORKED)
            self._put(
                area.part(h, 2), equations.output(ACTIVATIONS[activation], Term(net), nets), WORKED
            )

    def _rescale(self, wiring: Wiring, typical: Area, case: Area, explained: Area) -> None:
        """Pass each multiplier back through its activation, along the secant."""

        def chosen(area: Area, column: int) -> str:
            return f"SUMPRODUCT({_column(area, column).fixed},{explained.fixed})"

        p, p0 = chosen(case, 2), chosen(typical, 2)
        for h, activation in enumerate(wiring.layer.activations):
            net0, output0, multiplier = (typical.part(h, n).a1 for n in (1, 2, 3))
            net, output = case.part(h, 1).a1, case.part(h, 2).a1
            if wiring.layer.is_softmax:
                # Each other class pulls on the chosen one, whose own net pulls against them all.
                lead = f"{net}-{net0}-{chosen(case, 1)}+{chosen(typical, 1)}"
                rise, run = f"{p}*{output0}-{p0}*{output}", self._put(typical.part(h, 6), lead)
                own = self._put(typical.part(h, 5), _secant(rise, run, f"-{p}*{output}"))
                pulls = f"{own}-{explained.part(h, 0).a1}*SUM({_column(typical, 5).fixed})"
                self._put(typical.part(h, 4), f"SUM({_column(typical, 3).fixed})*({pulls})")
            else:
                slope = equations.slope(ACTIVATIONS[activation], Term(net), Term(output))
                secant = _secant(f"{output}-{output0}", f"{net}-{net0}", slope)
                self._put(typical.part(h, 4), f"{multiplier}*{secant}")

    def _outputs(self, area: Area, case: Area, last: Area) -> None:
        output = self.plan.explained[0]
        for h, label in enumerate(self.output_names):
            self.page.put(area.top + h, 1, label, NAME)
            scaled0, (scaled, shift, scale, value) = (
                last.part(h, 2).a1,
                (case.part(h, n).a1 for n in (1, 2, 3, 4)),
            )
            unscaled = equations.unscaled(
                self.plan.logged_targets, *map(Term, (scaled0, shift, scale))
            )
            value0 = self._put(area.part(h, 1), unscaled, FIGURE)
            if output is None:
                is_chosen = f"{likeliest(_column(case, 4).fixed)}={h + 1}"
                self._put(area.part(h, 2), f"IF({is_chosen},1,0)", FIGURE)
            else:
                self.page.put(area.top + h, 3, int(h == output), FIGURE)
            slope = f"1/{scale}"
            if self.plan.logged_targets:
                slope = _secant(f"{value}-{value0}", f"{scaled}-{scaled0}", f"{value}/{scale}")
            self._put(last.part(h, 3), f"{area.part(h, 2).a1}*{slope}")

    def _by_column(self, area: Area, inputs: Area, forward: ForwardPass) -> None:
        moves, shares = self.page.name(REASONS, _column(area, 1)).fixed, _column(area, 2)
        owners = [number for _, number, _ in self.plan.inputs]
        for n, field in enumerate(self.plan.in_table_order):
            self.page.put(area.top + n, 1, field.name, NAME)
            own = inputs.part(owners.index(n + 1), 4, len(field.inputs))
            move = self._put(area.part(n, 1), f"SUM({own.a1})", self.move)
            # Rounding keeps the order from depending on last digits. Ties go by place.
            share = f"IF({move}=0,0,ROUND(ABS({move})/SUMPRODUCT(ABS({moves})),6))"
            share = self._put(area.part(n, 2), share, theme.SHARE)
            ties = f"SUMPRODUCT(--({shares.part(0, 0, n + 1).fixed}={share}))"
            self._put(area.part(n, 3), f"SUMPRODUCT(--({shares.fixed}>{share}))+{ties}", FIGURE)
            label = _label(
                field,
                area.part(n, 0).a1,
                forward.case.part(n, 1).a1,
                forward.readings.part(n, 1).a1,
            )
            self._put(area.part(n, 4), label, NAME)

    def _table(self, reasons: Area, typical: Area, case: Area) -> None:
        """Fill in the chart's table, with the largest reasons first, and the sentence's phrases."""
        layout, words, bars = self.layout, self.words, self.layout["bars"]
        explained, is_complement = _column(typical, 2).fixed, self.plan.explained[1]
        ends = (-1, "typical_case", _column(typical, 1)), (bars.rows, "this_case", _column(case, 4))
        for row, caption, values in ends:
            self.page.put(bars.top + row, 1, words(caption), theme.LABEL)
            answer = f"{'1-' * is_complement}SUMPRODUCT({values.fixed},{explained})"
            self._put(bars.part(row, 1), answer, self.amount._replace(bold=True))
        self.page.name(START, bars.part(-1, 1))
        moves, ranks, labels = (_column(reasons, n).fixed for n in (1, 3, 4))
        for n in range(min(bars.rows, MAX_BARS)):
            place = f"MATCH({n + 1},{ranks},0)"
            label = self._put(bars.part(n, 0), f"INDEX({labels},{place})", NAME._replace(indent=1))
            move = self._put(bars.part(n, 1), f"INDEX({moves},{place})", self.move)
            if n < MAX_SAID:
                self._put(
                    bars.part(n, 2), self._phrase(move, "raises", "lowers", column=label), PHRASE
                )
        if bars.rows > MAX_BARS:
            self.page.put(bars.bottom, 1, words("others"), NAME._replace(indent=1))
            self._put(
                bars.part(MAX_BARS, 1), f"SUMPRODUCT(({ranks}>{MAX_BARS})*{moves})", self.move
            )
        if bars.rows > MAX_SAID:
            others = f"SUM({bars.part(MAX_SAID, 1, bars.rows - MAX_SAID).a1})"
            self._put(
                bars.part(MAX_SAID, 2), self._phrase(others, "rest_raise", "rest_lower"), PHRASE
            )
        start, end = (self._figure(bars.part(row, 1).a1) for row, _, _ in ends)
        name = text_formula(self.target.name)
        if self.target.classes:
            is_lone = typical.rows == len(self.plan.targets)
            # A lone output is the second class's probability.
            place = str(2 - is_complement) if is_lone else likeliest(explained)
            label = f"INDEX({CLASSES}1,{place})"
            said = layout.caption("class_is", target=name, label=label, typical=start, answer=end)
        else:
            said = layout.caption("amount_is", target=name, typical=start, answer=end)
        self._put(bars.part(-1, 2), said, PHRASE)

    def _phrase(self, move: str, up: str, down: str, **fields: str) -> str:
        size = self._figure(f"ABS({move})")
        size = self.layout.caption("points", figure=size) if self.target.classes else size
        raises, lowers = (self.layout.caption(key, by=size, **fields) for key in (up, down))
        return f'IF({self._rounded(move)}=0,""," "&IF({move}>0,{raises},{lowers}))'

    def _rounded(self, value: str) -> str:
        return f"ROUND(100*{value},1)" if self.target.classes else f"ROUND({value},{self.places})"

    def _figure(self, value: str) -> str:
        """Joined to text, a rounded number takes the reader's decimal mark, and needs no format."""
        is_tiny = self.places > 4 and not self.target.classes
        return f'TEXT({value},"0.000E+00")' if is_tiny else self._rounded(value)

    def _sentence(self) -> str:
        bars = self.layout["bars"]
        parts = bars.part(-1, 2, 1 + min(bars.rows, MAX_SAID + 1)).cells()
        return f'IFERROR({"&".join(cell.a1 for cell in parts)},"")'


def _column(area: Area, column: int) -> Area:
    return area.part(0, column, area.rows)


def _secant(rise: str, run: str, tangent: object) -> str:
    return f"IF(ABS({run})<{NEAR:G},{tangent},({rise})/({run}))"


def _passed_back(wiring: Wiring, i: int, layer: Area) -> object:
    """Return the multiplier of a layer's input, from those of the layer's nets."""
    first, last = wiring.weights.cell(0, i), wiring.weights.cell(layer.rows - 1, i)
    if first.part(layer.rows - 1, 0) == last and len(wiring.weights.areas) == 1:
        weights = Term(first.part(0, 0, layer.rows).reference, lies="down")
        return equations.hidden_error(weights, Term(_column(layer, 4).fixed, lies="down"))
    cells = ((wiring.weights.cell(h, i), layer.part(h, 4)) for h in range(layer.rows))
    return "+".join(f"{weight.reference}*{multiplier.a1}" for weight, multiplier in cells)


def _label(field: Field, name: str, cell: str, read: str) -> str:
    """Add the case's value to a column's name, unless it would show as a serial or an exponent."""
    if not field.categories and (field.kind == "date" or not is_plain(field.inputs[0].fill or 0)):
        return name
    return f'IF({read}="",{name},{name}&" = "&{f"TRIM({cell})" if field.categories else read})'
