"""The Step and Replay sheets share one layout, which makes grids in the network's shapes."""

import re
from collections.abc import Callable, Hashable, Sequence

from xlnn.book.area import Area, column_letters
from xlnn.book.block import Block
from xlnn.equations.terms import Term
from xlnn.project.names import OWN
from xlnn.sheets import theme
from xlnn.sheets.blocks import Grid, Prose, numbered
from xlnn.sheets.captions import Captions
from xlnn.sheets.layout import Caption, Layout
from xlnn.sheets.page import MAX_STYLED_BY_WEIGHT, Page
from xlnn.sheets.step.spec import MAX_FIGURE, StepSpec
from xlnn.sheets.theme import Style

LABEL_WIDTH, NUMBER_WIDTH = 15, 12
PROSE_COLUMNS = 12

WORD = theme.COMPUTED._replace(number="General", align="center", size=9)
_PICKED = theme.TYPED._replace(align="center", bold=True)
_SOFTMAX_SUM = re.compile(r"SUMPRODUCT\(EXP\([\w:]+-MAX\([\w:]+\)\)\)")

Formula = Callable[..., Term | str | int]  # of the cell's place in its grid


class StepLayout(Layout):
    """This layout is as wide as the network's widest layer, and has thin gaps."""

    def __init__(self, page: Page, spec: StepSpec) -> None:
        widest = max(spec.width(k) for k in spec.numbers) if spec.whole else 0
        super().__init__(page, LABEL_WIDTH, *[NUMBER_WIDTH] * max(PROSE_COLUMNS - 1, widest + 4))
        self.spec, self.prose_columns, self.max_styled = spec, PROSE_COLUMNS, MAX_STYLED_BY_WEIGHT
        self.words = Captions(page.words.language, "step")
        self._templates: dict[Hashable, Term] = {}
        self.last_read_row = 0  # below it are the workings
        self._asides: dict[str, str] = {}

    def aside(self, formula: object) -> str:
        """Work a formula out in a cell under all the blocks, and return that cell's address."""
        if (text := str(formula)) not in self._asides:
            down, across = divmod(len(self._asides), PROSE_COLUMNS - 1)
            self._asides[text] = self.page.formula(self.row + down, 2 + across, f"={text}", WORD).a1
        return self._asides[text]

    def figure(self, row: int, formula: str) -> str:
        """Keep a figure's formula short: set aside softmax's sum, or else all of it."""
        if row > self.last_read_row or len(formula) < MAX_FIGURE:
            return formula
        formula = _SOFTMAX_SUM.sub(lambda found: self.aside(found[0]), formula)
        return formula if len(formula) < MAX_FIGURE else self.aside(formula)

    def repeated(self, key: Hashable, formula: Callable[..., Term], /, **cells: Term) -> Term:
        """Apply a formula to cells by filling in a template, which is made once for each key."""
        if key not in self._templates:
            self._templates[key] = Term.of(formula(**{n: Term(f"{{{n}}}") for n in cells}))
        template = self._templates[key]
        return Term(template.text.format(**{n: cells[n].text for n in cells}), template.binding)

    def own_caption(self, key: str, /, **formulas: str) -> str:
        """Return a formula for one of the page's own captions, and not one of the Step sheet's."""
        return self.filled_in(self.page.words, key, formulas)

    def gap(self) -> None:
        """Leave a thin row free."""
        self.page.sheet.row_dimensions[self.row].height = 7
        self.row += 1

    def cell(self, key: str, row: int = 0, column: int = 0) -> Term:
        """Return one cell of a block as a term."""
        return Term(self.at(key, row, column))

    def either(self, last: object, coming: object) -> str:
        """Return a formula that is one thing if the last update is shown, another if the next."""
        return f"IF({self.at('IsLast')},{last},{coming})" if self.spec.live else str(last)

    def unless_run(self, of_run: str, otherwise: str) -> str:
        """Return a formula that is one thing if an update of the Run sheet is shown."""
        if not self.spec.follows_run:
            return otherwise
        return f"IF({self.at('IsRun')},{of_run},{otherwise})"

    def prose(self, caption: str, style: Style = theme.PROSE) -> Prose:
        """Make a paragraph of one of the sheet's captions."""
        return Prose(self.words(caption), style)

    def per_neuron(
        self, key: str, k: int, formula: Formula, style: Style, title: Caption = ""
    ) -> Grid:
        """Make a column with a cell for each neuron h of layer k."""
        title, rows = title or f"{key}_{k}[h]", self.spec.neurons(k)
        return Grid(f"{key}_{k}", title, rows, 1, lambda h, _: formula(h), style)

    def per_weight(self, key: str, k: int, formula: Formula, style: Style, title: str = "") -> Grid:
        """Make a grid with a cell for each weight i of each neuron whose changes are shown."""
        title, shape = title or f"{key}_{k}[h, i]", (self.spec.shown(k), self.spec.width(k))
        return Grid(f"{key}_{k}", title, *shape, formula, style, self.weight_heads(k))

    def weight_heads(self, k: int) -> list[str]:
        """Return the captions of a neuron's weights."""
        layer = self.spec.layer(k)
        return numbered("i", layer.inputs) + [self.words("bias", i=layer.inputs)] * layer.has_bias

    def shown_labels(self, k: int) -> Sequence[Caption]:
        """Return the captions of the neurons whose changes are shown."""
        if self.spec.whole:
            return numbered("h", self.spec.neurons(k))
        return [lambda: '"h = "&' + self.at(f"Neuron_{k}")]

    def name(self, *keys: str) -> None:
        """Give these blocks their defined names, once they are placed."""
        self.later(lambda: [self.page.name(OWN + self.spec.sheet + key, self[key]) for key in keys])

    def engine_grids(self, values: dict[str, Block], **heads: Sequence[str]) -> list[Grid]:
        """Make a named grid for each block of the engine's values, with any heads by its key."""
        name = self.spec.value_name
        self.later(lambda: [self.page.name(name(key), self[f"Engine{key}"]) for key in values])
        return [
            Grid(f"Engine{key}", key, *block.shape, None, WORD, heads.get(key, ()))
            for key, block in values.items()
        ]

    def picker(
        self, key: str, title: str, default: int | str, choices: range | Sequence[str]
    ) -> Grid:
        """Make a cell with a drop-down."""

        def finish() -> None:
            cell = self[f"Picked{key}"]
            self.page.put(cell.top, cell.left, default, _PICKED)
            self.page.picker(self.spec.pick_name(key), cell, choices)
            if isinstance(choices, range):
                self.page.drop_down(cell, self["Numbers"].part(0, choices.start, 1, len(choices)))
            else:
                self.page.drop_down(cell, choices)

        self.later(finish)
        return Grid(f"Picked{key}", title, 1, 1, None, WORD)

    def picked(self, key: str, least: object, most: object) -> str:
        """Return a formula for the number in a drop-down, brought within bounds."""
        return f"MEDIAN({least},INT(N({self.at(f'Picked{key}')})),{most})"


class _Gap:
    def place(self, layout: Layout) -> None:
        """Leave a row free."""
        layout.gap()


GAP = _Gap()


def nth(line: Area, n: int) -> Term:
    """Return one cell of a row or a column."""
    row, column = (line.top, line.left + n) if line.rows == 1 else (line.top + n, line.left)
    return Term(f"{column_letters(column)}{row}")
