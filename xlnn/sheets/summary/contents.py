"""The Summary's paragraphs put the Report's figures into plain words."""

import math
from typing import NamedTuple

import numpy as np

from xlnn.book.block import Block, Value
from xlnn.data.preprocessing import Target
from xlnn.fitting.task import mean_of
from xlnn.project.types import RenderContext
from xlnn.sheets import theme
from xlnn.sheets.blocks import Heading, Prose
from xlnn.sheets.captions import Captions
from xlnn.sheets.decide import OUTCOME
from xlnn.sheets.layout import Layout, SheetBlock
from xlnn.sheets.report import blocks_of
from xlnn.sheets.report.contents import FEW_ROWS
from xlnn.sheets.report.evaluation import evaluation_of
from xlnn.sheets.report.report_layout import VERDICT, Verdict
from xlnn.sheets.report.validation import method_of_testing
from xlnn.sheets.summary import KEY
from xlnn.sheets.tables import ShortTable
from xlnn.sheets.theme import FIGURE, NAME, SHARE

MAX_TARGETS, MAX_COLUMNS, MAX_RANGES = 4, 5, 3
FEW_POSITIVES = 30
PLAIN = theme.PROSE._replace(size=11)
LETTERS = 95  # in a line of `PLAIN`, on the safe side


class Outcome(NamedTuple):
    """This shows the Decide sheet's sentence, which follows the threshold as it is typed."""

    lines: int = 2

    def place(self, layout: Layout) -> None:
        """Draw the sentence."""
        layout.add(Prose(lambda: OUTCOME, VERDICT, lines=self.lines))


class Contents:
    """This words each of the Summary's sections."""

    def __init__(self, context: RenderContext) -> None:
        self.context, self.found = context, evaluation_of(context)
        self.words, self._paragraphs = Captions(context.parsed.language, KEY), 0

    def blocks(self) -> list[SheetBlock]:
        """Return the page's blocks, or one sentence if there is nothing to measure."""
        found, words = self.found, self.words
        if found.obstacle:
            return [self._paragraph("Predicts", [found.verdict], 3, VERDICT)]
        targets = found.target_spans[:MAX_TARGETS]
        describe = self._classes if found.task.has_classes else self._amount
        headlines, details = zip(*(describe(*each) for each in targets), strict=True)
        headline = self._paragraph("Headline", list(headlines), 2 * len(headlines), VERDICT)
        tested = f"{method_of_testing(found)} {words('tested_on', rows=self._rows(found.headline))}"
        leading = self._leading_columns()
        return [
            Heading(words("predicts")),
            self._paragraph("Predicts", [self._predicts()], 2),
            Heading(words("how_well")),
            Outcome() if found.decision else headline,
            self._paragraph("HowWell", list(details), 3 * len(details)),
            Heading(words("how_tested")),
            self._paragraph("Tested", [tested], 3),
            Heading(words("matters")),
            Prose(words("matters_legend"), theme.LEGEND),
            leading,
            Heading(words("cautions")),
            self._paragraph("Cautions", [f"• {line}" for line in self._cautions(leading)], 12),
        ]

    def _paragraph(
        self, name: str, lines: list[str], room: int, style: theme.Style = PLAIN
    ) -> Verdict:
        self._paragraphs += 1
        room = max(room, sum(math.ceil(len(line) * style.size / 11 / LETTERS) for line in lines))
        text = Block.of([["\n".join(lines)]])
        return Verdict(f"xlnn_Summary{name}", text, style, room, self._paragraphs)

    def _rows(self, split: str) -> str:
        is_backtest = split in self.found.backtests
        count = (
            self.found.count(split) if is_backtest else len(self.context.parsed.data.rows(split))
        )
        return f"{count:,}"

    def _predicts(self) -> str:
        model, decision = self.context.model, self.found.decision
        targets = model.preprocessing.targets
        fields = {"rows": self._rows("train"), "columns": len(model.columns)}
        if decision:
            label = targets[0].classes[decision.positive]
            return self.words("predicts_chance", target=targets[0].name, label=label, **fields)
        return self.words("predicts_value", target=", ".join(t.name for t in targets), **fields)

    def _amount(self, target: Target, span: slice) -> tuple[str, str]:
        """Return the mean absolute error in units and percent, and what to compare it with."""
        found, words = self.found, self.words
        errors = {
            name: found.scores(span, name, found.headline)["mae"] for name in found.predictors
        }
        size = mean_of(abs(found.actual()[:, span.start]), found.row_weights())
        share = _percent(errors["network"] / size) if size else "–"
        headline = words("off_by", target=target.name, error=_round(errors["network"]), share=share)
        said = [words("against", mean=_round(errors["mean"]), linear=_round(errors["linear"]))]
        if found.naive:
            copy = found.words(found.naive)
            said.append(words("against_copying", copy=copy, error=_round(errors[found.naive])))
        if found.half_widths is not None and found.coverage is not None:
            width, held = found.half_widths[:, span.start].mean(), found.coverage[span.start]
            said.append(words("interval", width=_round(width), share=_percent(held)))
        return headline, " ".join(said)

    def _classes(self, target: Target, span: slice) -> tuple[str, str]:
        """Return an accuracy only if always giving one answer would not match it."""
        found, words, weights = self.found, self.words, self.found.row_weights()
        scores = found.scores(span, "network", found.headline)
        ranks = "" if math.isnan(scores["auc"]) else words("ranks", share=_percent(scores["auc"]))
        if found.decision:
            share = mean_of(found.decision.probabilities(found.actual()), weights)
            label = target.classes[found.decision.positive]
            return "", f"{words('base_rate', label=label, share=_percent(share))} {ranks}"
        shares = np.bincount(found.task.classes(found.actual()[:, span]), weights)
        right, always = scores["accuracy"], shares.max() / shares.sum()
        labels = target.classes or found.context.model.output_names[span]
        label = (labels if len(labels) > 1 else ("0", "1"))[int(shares.argmax())]
        fields = {"target": target.name, "label": label, "always": _percent(always)}
        caption = "right" if round(right, 2) > round(always, 2) else "no_more_right"
        return words(caption, share=_percent(right), **fields), ranks

    def _leading_columns(self) -> ShortTable:
        """Return the top of the Report's table of columns."""
        tables = (block for block in blocks_of(self.context) if isinstance(block, ShortTable))
        whole = next(table for table in tables if table.name == "xlnn_Importance")
        assert whole.values
        rows: list[list[Value]] = [
            [name, share, _bar(share, whole.values.numbers[0, 1]), low, high, *output]
            for name, share, _, low, _, high, *output in whole.values.rows()[:MAX_COLUMNS]
        ]
        heads = ("column", "share", "", "lowest_at", "highest_at", "of")[: len(rows[0])]
        bar = NAME._replace(colour=theme.BLUE, size=8)
        styles = (NAME, SHARE._replace(number="0%"), bar, FIGURE, FIGURE, FIGURE)[: len(heads)]
        titles = [head and self.words(head) for head in heads]
        return ShortTable("xlnn_SummaryColumns", titles, styles, Block.of(rows))

    def _cautions(self, leading: ShortTable) -> list[str]:
        """List what is wrong with this model first, and then what holds for any."""
        found, words, errors = self.found, self.words, self.found.errors
        said = [words("changed")] * found.is_stale
        said += [words("useless")] * found.is_useless
        said += [words("copying_wins")] * found.loses_to_copying
        said += self._leaks()
        rarest = found.actual().sum(axis=0), (1 - found.actual()).sum(axis=0)
        if found.count(found.headline) < FEW_ROWS:
            said.append(words("few_rows"))
        elif found.task.has_classes and np.min(rarest) < FEW_POSITIVES:
            said.append(words("few_of_a_class", rows=int(np.min(rarest))))
        if found.record and errors.get("new_groups", 0) > 1.1 * errors.get("seen_groups", math.inf):
            more = _percent(errors["new_groups"] / errors["seen_groups"] - 1)
            said.append(words("new_groups", group=found.record.group, share=more))
        said += [words("far_ahead")] * bool(found.naive)
        ranges = self._ranges(leading)
        said.append(words("unlike") + (f" {words('ranges', ranges=ranges)}" if ranges else ""))
        return [*said, words("world_changes"), words("no_cause")]

    def _leaks(self) -> list[str]:
        """Return the note, if the table got one, that a column gives the target away."""
        note = Captions(self.words.language, "preparation")("gives_away", columns="\0")
        wording = max(note.split("\0"), key=len)
        return [each for each in self.found.table_notes if wording in each]

    def _ranges(self, leading: ShortTable) -> str:
        assert leading.values
        fields = {field.name: field for field in self.context.model.fields}
        said, record = [], self.found.record
        for field in (fields[str(row[0])] for row in leading.values.rows()):
            if field.kind == "number" and not (record and field.name == record.time):
                ends = {"low": f"{field.low:.10g}", "high": f"{field.high:.10g}"}
                said.append(self.words("range", column=field.name, **ends))
        return "; ".join(said[:MAX_RANGES])


def _round(amount: float) -> str:
    return f"{amount:,.0f}" if 100 <= amount < 1e15 else f"{amount:.3g}"


def _percent(share: float) -> str:
    return f"{share:.0%}" if 0.1 <= share <= 0.99 or share >= 1 else f"{share:.1%}"


def _bar(share: Value, largest: float) -> str | None:
    return (
        "█" * round(8 * share / largest) or None if isinstance(share, float) and share > 0 else None
    )
