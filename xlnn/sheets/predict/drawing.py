"""The Predict sheet has the answer and the case at the top, and the working under them."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from xlnn import equations
from xlnn.book.area import Area
from xlnn.book.block import CellError
from xlnn.book.protocol import Readable
from xlnn.data.preprocessing import Field
from xlnn.data.table import header_text
from xlnn.equations.terms import Term
from xlnn.nn.activations import ACTIVATIONS
from xlnn.nn.scaling import ColumnScaling
from xlnn.project.cells import Cells
from xlnn.project.names import CASE
from xlnn.project.types import RenderContext
from xlnn.sheets import theme
from xlnn.sheets.layout import Layout, text_formula
from xlnn.sheets.page import Page, width_for
from xlnn.sheets.predict import answer_formulas, transform_formulas
from xlnn.sheets.predict import plan as names
from xlnn.sheets.predict.plan import Plan, Wiring
from xlnn.sheets.predict.reasons import ForwardPass, Reasons
from xlnn.sheets.predict.style import ANSWER, FIGURE, FLAG, NAME, PROBABILITY, WORKED, headed_block


class Drawing:
    """This draws the sheet's blocks, one under another."""

    def __init__(self, page: Page, plan: Plan, context: RenderContext) -> None:
        self.page, self.plan, self.context, self.words = page, plan, context, page.words
        self.model, self.warnings = context.model, list[Area]()
        self.prepared: dict[str, str] = {}  # each column's first input
        self.layout = Layout(page, *self._widths())
        self._block = partial(headed_block, self.layout)

    def draw(self) -> None:
        """Draw the whole sheet."""
        page, plan = self.page, self.plan
        page.header(self.words("title"), self.words("note"))
        interval = ("low", "high") if plan.has_interval else ()
        rows = sum(1 + len(target.classes) for target in plan.targets) + 1
        answer = self._block("answer", ("target", "prediction", *interval), rows)
        reasons = Reasons(self.layout, plan, self.context)
        reasons.add_sentence()
        heads = ("column", "value", "lowest", "highest", "flag")
        case = self._block("case", heads, len(plan.fields))
        reasons.add_chart()
        readings = self._block("readings", ("column", "reading"), len(plan.fields))
        heads = ("input", "prepared", "shift", "scale", "scaled")
        inputs = self._block("inputs", heads, plan.layers[0].layer.inputs)
        layers, values = [], inputs.part(0, 4, inputs.rows)
        for k, wiring in enumerate(plan.layers, 1):
            layers.append(self._layer(k, wiring, values))
            values = layers[-1].part(0, 2, layers[-1].rows)
        outputs = self._outputs(values)
        reasons.add_working(ForwardPass(case, readings, inputs, layers, outputs))
        self._case(case, readings, self._categories())
        self._inputs(inputs, readings)
        self._answer(answer.top, outputs.part(0, 4, outputs.rows), case.part(0, 4, case.rows))
        self.layout.finish()

    def _widths(self) -> tuple[float, ...]:
        fields, targets = self.plan.fields, self.plan.targets
        classes = [label for target in targets for label in target.classes]
        labels = [*self.model.preprocessing.input_names, *(target.name for target in targets)]
        labels += [self.words("chance", label=label) for label in classes]
        typed = [*classes, *(category for field in fields for category in field.categories), ""]
        flags = [f"{field.name} {self.words('is_outside')}" for field in fields]
        return (
            width_for(max(labels, key=len), NAME, least=22, most=50),
            width_for(max(typed, key=len), ANSWER, least=16, most=40),
            *[16] * 3,
            width_for(max(flags, key=len), FLAG, least=32, most=70) - 14,  # flags run on into it
        )

    def _case(self, area: Area, readings: Area, categories: dict[str, Area]) -> None:
        page = self.page
        typed = _typed_case(self.context.book)
        page.name(CASE, area.part(0, 1, area.rows))
        page.name(names.SEEN, area.part(0, 2, area.rows, 2))
        for row, field in enumerate(self.model.fields, area.top):
            number = field.number_format
            page.put(row, 1, field.name, NAME)
            start = typed.get(field.name, _typical(field))
            # In any but a text cell, picking 01, 1-2 or =x would enter a number, date or formula.
            style = theme.TYPED._replace(number="@" if field.categories else number)
            case = page.put(row, 2, start, style)
            page.paint(page.area(row, 3, 1, 2), FIGURE._replace(number=number))
            index = row - area.top
            page.put(readings.top + index, 1, field.name, NAME)
            formula = transform_formulas.reading(self.plan, field, index + 1, case.a1)
            read = page.formula(readings.top + index, 2, f"={formula}", FIGURE)
            flag = transform_formulas.flag(field, index + 1, read.a1, partial(self._says, row))
            page.formula(row, 5, f"={flag}", FLAG)
            if listed := categories.get(field.name):
                page.drop_down(case, listed, strict=False)

    def _says(self, row: int, caption: str) -> str:
        return f"A{row}&{text_formula(' ' + self.words(caption))}"

    def _inputs(self, area: Area, readings: Area) -> None:
        page = self.page
        styles = self._scaling(names.INPUT_SCALING, area, self.model.scaling.inputs)
        for i, (field, number, each) in enumerate(self.plan.inputs):
            row, read = area.top + i, readings.part(number - 1, 1).a1
            formula = transform_formulas.prepared(field, number, each, i + 1, read)
            page.put(row, 1, each.name, NAME)
            self.prepared.setdefault(field.name, page.formula(row, 2, f"={formula}", styles[i]).a1)
            scaled = equations.scaled(self.plan.logged_inputs, *(Term(f"{c}{row}") for c in "BCD"))
            page.formula(row, 5, f"={scaled}", WORKED)

    def _scaling(self, name: str, area: Area, scaling: ColumnScaling) -> list[theme.Style]:
        """Lay out the shifts and scales, and give a style to suit each row's unscaled values."""
        block = self.page.name(name, area.part(0, 2, area.rows, 2))
        for at, figure in np.ndenumerate(np.column_stack([scaling.shift, scaling.scale])):
            self.page.paint(block.part(*at), _sized(FIGURE, figure))
        return [_sized(WORKED, size) for size in scaling.undo(np.ones(area.rows))]

    def _layer(self, k: int, wiring: Wiring, feed: Area) -> Area:
        layer, page = wiring.layer, self.page
        named = ", ".join(dict.fromkeys(layer.activations))
        heads = ("neuron", "net", "output")
        area = self._block("layer", heads, layer.neurons, k=k, activation=named)
        nets = area.part(0, 1, area.rows)
        for h, activation in enumerate(layer.activations):
            row = area.top + h
            page.put(row, 1, f"h = {h}", NAME)
            net = page.formula(row, 2, f"={wiring.net(h, Term(feed.fixed, lies='down'))}", WORKED)
            output = equations.output(ACTIVATIONS[activation], Term.of(net), Term(nets.fixed))
            page.formula(row, 3, f"={output}", WORKED)
        # Activations are fixed when the sheet is drawn, so it owns up when one is retyped.
        stale = text_formula(self.words("stale"))
        for row, (cell, text) in enumerate(wiring.activations, area.top):
            page.formula(row, 4, f'=IF({cell.reference}&""={text_formula(text)},"",{stale})', FLAG)
        self.warnings.append(area.part(0, 3, area.rows))
        return area

    def _outputs(self, last: Area) -> Area:
        page = self.page
        area = self._block("outputs", ("target", "output", "shift", "scale", "unscaled"), last.rows)
        styles = self._scaling(names.TARGET_SCALING, area, self.model.scaling.targets)
        for h, label in enumerate(self.model.output_names):
            row = area.top + h
            page.put(row, 1, label, NAME)
            page.formula(row, 2, f"={last.part(h, 0).a1}", WORKED)
            figures = (Term(f"{column}{row}") for column in "BCD")
            value = equations.unscaled(self.plan.logged_targets, *figures)
            page.formula(row, 5, f"={value}", styles[h])
        page.name("xlnn_CaseOutputs", area.part(0, 4, area.rows))
        return area

    def _categories(self) -> dict[str, Area]:
        """List each column's categories, the classes, and the texts that count as empty."""
        plan, page, lists = self.plan, self.page, {}
        total = sum(len(field.categories) for field in plan.fields)
        total += sum(len(target.classes) for target in plan.targets)
        total += sum(map(len, plan.lists_of_missing))
        effects = max(sum(bool(each.effects) for each in f.inputs) for f in plan.fields)
        heads = ("column", "category", "input_number", *["effect"] * effects)
        row = self._block("categories", heads, total).top

        def put(title: str, name: str, rows: Sequence[Sequence[str | float]]) -> Area:
            page.put(row, 1, title, NAME)
            for at, (category, *figures) in enumerate(rows, row):
                page.put(at, 2, category, FIGURE._replace(align="left"))
                for column, figure in enumerate(figures, 3):
                    page.put(at, column, figure, FIGURE)
            return page.name(name, page.area(row, 2, len(rows)))

        spans = self.model.preprocessing.spans
        for field, number, span in zip(plan.fields, plan.numbers, spans, strict=True):
            if rows := field.category_rows(span):
                lists[field.name] = put(field.name, f"{names.CATEGORIES}{number}", rows)
                page.name(f"{names.FIGURES}{number}", page.area(row, 3, len(rows), 1 + effects))
                row += len(rows)
        for number, target in enumerate(plan.targets, 1):
            if target.classes:
                row += put(target.name, f"{names.CLASSES}{number}", [*zip(target.classes)]).rows
        for number, texts in enumerate(plan.lists_of_missing, 1):
            row += put(self.words("no_value"), f"{names.NO_VALUE}{number}", [*zip(texts)]).rows
        return lists

    def _answer(self, row: int, outputs: Area, flags: Area) -> None:
        several = len(self.plan.targets) > 1
        for index, target in enumerate(self.plan.targets):
            own = outputs.part(index, 0) if several else outputs
            self.page.put(row, 1, target.name, theme.LABEL)
            self.page.make_room(row, 1, ANSWER)
            if target.classes:
                self._probabilities(row, index, own)
            else:
                self._amount(row, index, own)
            row += 1 + len(target.classes)
        retyped = "+".join(f"SUMPRODUCT(LEN({area.a1}))" for area in self.warnings)
        stale, flagged = (text_formula(self.words(caption)) for caption in ("stale", "flagged"))
        # The Score sheet reads this cell, which is out of sight beside the last warning.
        cell = self.page.formula(
            self.warnings[-1].top - 1, 6, f'=IF({retyped}>0,{stale},"")', theme.UNSEEN
        )
        doubt = f'IF(SUMPRODUCT(LEN({flags.a1}))>0,{flagged},"")'
        cell = self.page.name(names.STALE, cell)
        self.page.formula(row, 1, f'=IF({cell.a1}="",{doubt},{cell.a1})', FLAG._replace(indent=0))

    def _amount(self, row: int, index: int, output: Area) -> None:
        style = _sized(ANSWER, np.abs(self.context.predictions[:, index]).max())
        cell = self.page.formula(row, 2, f"={output.a1}", style).a1
        if self.plan.has_interval:
            usual = answer_formulas.width(index, cell)
            reach = answer_formulas.half_width(self.plan, index, cell, usual, self.prepared)
            for column, end in enumerate(answer_formulas.bounds(self.plan, index, cell, reach), 3):
                self.page.formula(row, column, f"={end}", WORKED._replace(number=style.number))

    def _probabilities(self, row: int, index: int, outputs: Area) -> None:
        page, classes = self.page, self.plan.targets[index].classes
        cells = answer_formulas.chances([cell.a1 for cell in outputs.cells()])
        for below, (label, cell) in enumerate(zip(classes, cells, strict=True), row + 1):
            page.put(below, 1, self.words("chance", label=label), NAME._replace(indent=1))
            page.formula(below, 2, f"={cell}", PROBABILITY)
        chances = page.area(row + 1, 2, len(cells)).a1
        page.formula(row, 2, f"={answer_formulas.called(self.plan, index, chances)}", ANSWER)


def _typed_case(book: Readable) -> dict[str, float | str | None]:
    """Return what is typed on the sheet that this one replaces, by column."""
    region = Cells(book).intact(CASE)
    if region is None or region.areas[0].left == 1:
        return {}
    area = region.areas[0]
    rows = book.read(area.part(0, -1, area.rows, 2)).rows()
    typed = {header_text(name): float(v) if isinstance(v, bool) else v for name, v in rows}
    return {name: v for name, v in typed.items() if not isinstance(v, CellError)}


def _typical(field: Field) -> float | str | None:
    """Return the median, or the commonest category."""
    if field.kind != "category":
        return field.low if field.inputs[0].fill is None else field.inputs[0].fill
    alone = [each for each in field.inputs if len(each.categories) == 1]
    shares = {field.categories[each.categories[0]]: each.fill or 0 for each in alone}
    shares.setdefault(field.categories[0], 0.5 if len(field.categories) == 2 else 0)
    return max(shares, key=shares.__getitem__)


def _sized(style: theme.Style, size: float) -> theme.Style:
    return style._replace(number=theme.number_for(size))
