"""The Decide sheet has its yellow cells at the top, and their results in formulas under them."""

from collections.abc import Callable, Sequence
from functools import partial

from xlnn.book.area import Area
from xlnn.book.block import Block, CellError, Value
from xlnn.project.cells import Cells
from xlnn.project.names import PICK, POSITIVE, THRESHOLD
from xlnn.project.types import RenderContext
from xlnn.sheets import theme
from xlnn.sheets.blocks import Heading, Prose
from xlnn.sheets.charts import Axis, Chart, Charts, Series
from xlnn.sheets.decide import IN_FORCE, OUTCOME
from xlnn.sheets.decide.figures import (
    BASIS,
    CANDIDATES,
    CUTS,
    MISTAKES,
    ROWS,
    TENTHS,
    own_cell,
    plan_of,
)
from xlnn.sheets.layout import Layout, text_formula
from xlnn.sheets.page import FIRST_ROW, Page
from xlnn.sheets.report.report_layout import PAGE_HEIGHT, VERDICT, WIDTHS
from xlnn.sheets.tables import ShortTable
from xlnn.sheets.theme import COUNT, FIGURE, LEGEND, SHARE, Style

MISS, FALSE_ALARM = "MissCost", "FalseAlarmCost"
CONFUSION, GAINS = "xlnn_Confusion_1", "xlnn_Gains"
LEVEL = theme.COMPUTED._replace(number="0.000")
COST = theme.COMPUTED._replace(number="#,##0.00")
BEST = theme.FORWARD._replace(number="0.000", bold=True)
HEAD = theme.COLUMN_HEAD._replace(wrap=False)
FLAG = Style(theme.RED, bold=True)
NONE = '"–"'

Formula = Callable[[], str]


class Drawing:
    """This draws the sheet's blocks, one under another, and the working to the right of them."""

    def __init__(self, page: Page, context: RenderContext) -> None:
        self.page, self.context, self.words = page, context, page.words
        self.plan, self.layout = plan_of(context), Layout(page, *WIDTHS)

    def draw(self) -> None:
        """Draw the whole sheet."""
        page, sheet = self.page, self.layout
        page.header(self.words("title"), self.words("note"))
        self._choices()
        if self.plan.rows:
            self._working()
            self._outcome()
            self._gains()
        sheet.finish()
        page.sheet.print_area = page.area(1, 1, sheet.row, sheet.columns).a1
        page.sheet.page_setup.orientation, page.sheet.page_setup.fitToWidth = "portrait", 1
        sheet.break_pages(sheet.row, PAGE_HEIGHT)

    def _line(self, key: str, name: str, style: Style, content: Value | Formula) -> Area:
        """Draw a label, a named cell with a value or a formula, and its meaning."""
        sheet, row = self.layout, self.layout.row
        self.page.put(row, 1, self.words(key), theme.LABEL)
        self.page.put(row, 3, self.words(f"{key}_meaning"), theme.ASIDE)
        cell = self.page.paint(self.page.area(row, 2), style)
        if callable(content):
            sheet.write(row, 2, content, style)
        sheet.row += 1
        sheet.areas[key] = cell
        return sheet.define(name, cell, None if callable(content) else Block.of([[content]]))

    def _choice(self, key: str, name: str, style: Style, value: Value) -> None:
        """Draw a cell that is there to be typed in, or show the owner's own cell of that name."""
        if name not in self.plan.elsewhere:
            self.page.name(PICK + name, self._line(key, name, style, value))
            return
        self._line(key, "", FIGURE, lambda: name)
        if cell := own_cell(self.context, name):
            self.page.name(name, cell)
        else:  # a constant, which must not go with the names of the last drawing
            self.page.edit.names.pop(name, None)

    def _choices(self) -> None:
        sheet, plan, decision = self.layout, self.plan, self.context.model.decision
        assert decision
        threshold = decision.threshold
        sheet.add(Heading(self.words("choices", target=plan.target)))
        self._choice("positive", POSITIVE, FIGURE, plan.classes[plan.positive])
        self._choice("threshold", THRESHOLD, theme.TYPED, threshold)
        implied = float(f"{(1 - threshold) / threshold:.2g}") if threshold else 1.0
        self._choice("miss", MISS, theme.TYPED, self._typed(MISS, implied))
        self._choice("false_alarm", FALSE_ALARM, theme.TYPED, self._typed(FALSE_ALARM, 1.0))
        best = self._if_costs(f"{FALSE_ALARM}/({MISS}+{FALSE_ALARM})")
        self._line("best", "xlnn_BestThreshold", BEST, lambda: best)
        if plan.rows:
            self._line("cheapest", "xlnn_CheapestThreshold", LEVEL, self._cheapest)
        bad_threshold, bad_costs = (text_formula(self.words(f"bad_{k}")) for k in ("level", "cost"))
        costs = f'IF(ISNUMBER({sheet.at("best")}),"",{bad_costs})'
        is_bad = f"ISERROR({IN_FORCE})"
        sheet.write(sheet.row, 1, lambda: f'IF({is_bad},{bad_threshold},"")', FLAG)
        sheet.write(sheet.row + 1, 1, lambda: costs, FLAG)
        sheet.row += 1

    def _typed(self, name: str, default: float) -> Value:
        region = Cells(self.context.book).intact(name)
        value = region.read(self.context.book)[0, 0] if region else default
        return default if isinstance(value, CellError) else value

    @staticmethod
    def _if_costs(formula: str) -> str:
        both = f"{MISS},{FALSE_ALARM}"
        are_numbers = f"AND(ISNUMBER({MISS}),ISNUMBER({FALSE_ALARM}))"
        return f"IF({are_numbers},IF(MIN({both})>0,{formula},{NONE}),{NONE})"

    def _cheapest(self) -> str:
        levels, costs = (self.layout.column("costs", column).fixed for column in (0, 3))
        found = f"INDEX({levels},MATCH(MIN({costs}),{costs},0))"
        return f"IF(ISNUMBER({self.layout.at('best')}),IF({self._total()}>0,{found},{NONE}),{NONE})"

    def _working(self) -> None:
        """Lay out the threshold in force, the costs of other thresholds, and the rows."""
        page, sheet, left, top = self.page, self.layout, self.layout.columns + 2, FIRST_ROW + 1
        page.widths(left, *[18] * 8)
        page.put(2, left, self.words("working"), theme.NOTE)
        heads = "threshold", "misses", "false_alarms", "cost"
        page.across(FIRST_ROW, left, list(map(self.words, heads)), HEAD)
        sheet.areas["now"] = page.area(top, left, 1, 4)
        sheet.areas["costs"] = page.area(top + 2, left, len(CANDIDATES), 4)
        sheet.define(MISTAKES, sheet["costs"].part(0, 0, len(CANDIDATES), 3))
        titles = "probability", "as_positive", "as_negative"
        page.across(FIRST_ROW, left + 5, list(map(self.words, titles)), HEAD)
        sheet.define(ROWS, page.area(top, left + 5, self.plan.rows, 3))
        now = IN_FORCE, self._count(1, "<"), self._count(2, ">=")
        for column, formula in enumerate(now, left):
            page.formula(top, column, f"={formula}", theme.LABEL)
        for row in (top, *range(top + 2, sheet["costs"].bottom + 1)):
            misses, alarms = (page.area(row, left + column).a1 for column in (1, 2))
            page.formula(row, left + 3, f"=N({MISS})*{misses}+N({FALSE_ALARM})*{alarms}", COST)

    def _count(self, column: int, comparison: str, level: str = "") -> str:
        """Count the positive (1) or the negative (2) rows on one side of a threshold."""
        probabilities, counts = (self.layout.column(ROWS, each).fixed for each in (0, column))
        level = level or self.layout.at("now")
        return f"SUMPRODUCT(--({probabilities}{comparison}{level}),{counts})"

    def _total(self, column: int = 1, columns: int = 2) -> str:
        return f"SUM({self.layout[ROWS].part(0, column, self.plan.rows, columns).fixed})"

    def _table(
        self, name: str, heads: Sequence[str], labels: Sequence[str], styles: Sequence[Style]
    ) -> Area:
        self.layout.add(ShortTable(name, heads, styles, labels=labels, rows=len(labels)))
        return self.layout[name]

    def _outcome(self) -> None:
        page, sheet, plan, words = self.page, self.layout, self.plan, self.words
        sheet.add(Heading(words("outcome")))
        basis = sheet.define(BASIS, page.paint(page.area(1, sheet.columns + 2), theme.NOTE))
        sheet.add(
            Prose(self._sentence, VERDICT, "said", 2), Prose(lambda: basis.fixed, LEGEND, lines=2)
        )
        page.name(OUTCOME, sheet["said"])
        heads = [words("actual"), *(words("called", label=label) for label in plan.classes)]
        matrix = self._table(CONFUSION, heads, plan.classes, [COUNT] * 2)
        yes, no = plan.positive, 1 - plan.positive
        hits, misses, alarms = (matrix.part(*at).a1 for at in ((yes, yes), (yes, no), (no, yes)))
        for actual, column in ((yes, 1), (no, 2)):
            for called, comparison in ((yes, ">="), (no, "<")):
                cell = matrix.part(actual, called)
                style = COUNT._replace(fill=theme.WEIGHT.fill) if actual == called else COUNT
                page.formula(cell.top, cell.left, f"={self._count(column, comparison)}", style)
        self._line("recall", "xlnn_Recall", SHARE, partial(_ratio, hits, f"{hits}+{misses}"))
        self._line("precision", "xlnn_Precision", SHARE, partial(_ratio, hits, f"{hits}+{alarms}"))
        positives, negatives = self._total(1, 1), self._total(2, 1)
        self._line("base_rate", "xlnn_BaseRate", SHARE, partial(_ratio, positives, self._total()))
        self._line("cost", "xlnn_Cost", COST, partial(self._if_costs, sheet.at("now", 0, 3)))
        without = f"MIN({MISS}*{positives},{FALSE_ALARM}*{negatives})"
        self._line("cost_without", "xlnn_CostWithout", COST, partial(self._if_costs, without))

    def _sentence(self) -> str:
        sheet = self.layout
        shares = {key: f'TEXT({sheet.at(key)},"0%")' for key in ("recall", "precision")}
        said = sheet.caption("said", label=sheet.at("positive"), **shares)
        return f'IF(ISNUMBER({sheet.at("recall")}),{said},"")'

    def _gains(self) -> None:
        page, sheet, words = self.page, self.layout, self.words
        sheet.add(Heading(words("gains")), Prose(words("gains_legend"), LEGEND))
        heads = "", "from", "share_of_rows", "recall", "precision", "lift", "cost", "is_called"
        labels = [words("top", percent=100 * n // TENTHS) for n in range(1, TENTHS + 1)]
        styles = LEVEL, SHARE, SHARE, SHARE, LEVEL._replace(number="0.0"), COST, FIGURE
        titles = [head and words(head) for head in heads]
        area = self._table(GAINS, titles, [words("at_threshold"), *labels], styles)
        sheet.define(CUTS, area.part(1, 0, TENTHS))
        sheet.areas["gains"], sheet.areas["gain"] = area.part(1, 0, TENTHS, 3), sheet.line(GAINS)
        page.formula(area.top, area.left, f"={sheet.at('now')}", BEST)
        for n in range(area.rows):
            for column, formula in enumerate(self._gain(area.part(n, 0)), 1):
                style = styles[column] if n else styles[column]._replace(fill=BEST.fill, bold=True)
                page.formula(area.top + n, area.left + column, f"={formula}", style)
        sheet.add(Charts(self._charts()))

    def _gain(self, first: Area) -> list[str]:
        """Return the formulas of one row of the gains table, which starts with its threshold."""
        level, share, recall = (first.part(0, column).a1 for column in range(3))
        hits, alarms = (self._count(column, ">=", level) for column in (1, 2))
        positives, everyone, sheet = self._total(1, 1), self._total(), self.layout
        found, called = f"N({recall})*{positives}", f"N({share})*{everyone}"
        cost = f"{MISS}*({positives}-{hits})+{FALSE_ALARM}*{alarms}"
        yes = text_formula(self.words("yes"))
        return [
            _ratio(f"{hits}+{alarms}", everyone),
            _ratio(hits, positives),
            _ratio(found, called),
            _ratio(f"N({recall})", f"N({share})"),
            f"IF(ISNUMBER({sheet.at('best')}),{cost},{NONE})",
            f'IF({level}>={sheet.at("now")},{yes},"")',
        ]

    def _charts(self) -> list[Chart]:
        words, now = self.words, self.words("at_threshold")
        dot = partial(Series, now, colour=theme.ORANGE, kind="diamonds", size=9)
        gains = [
            Series(words("model"), "gains", (1, 2)),
            Series(words("guessing"), "gains", (1, 1), theme.GREY),
            dot(source="gain", columns=(1, 2)),
        ]
        costs = [Series(words("cost"), "costs", (0, 3)), dot(source="now", columns=(0, 3))]
        x, y = (Axis(words(key), number="0%", limits=(0, 1)) for key in ("share_of_rows", "recall"))
        levels, cost = Axis(words("threshold"), limits=(0, 1)), Axis(words("cost"), number="#,##0")
        return [Chart(words("gains"), x, y, gains), Chart(words("costs"), levels, cost, costs)]


def _ratio(part: str, whole: str) -> str:
    return f"IF({whole}>0,({part})/({whole}),{NONE})"
