"""This module lists the Report's blocks, from the verdict down."""

import numpy as np

from xlnn.arrays import Floats
from xlnn.book.block import Block
from xlnn.fitting.intervals import LEVEL
from xlnn.fitting.metrics import calibration, confusion, lift, roc
from xlnn.fitting.splitters import spread_over
from xlnn.project.types import RenderContext
from xlnn.sheets import theme
from xlnn.sheets.blocks import Heading, Prose
from xlnn.sheets.charts import Axis, Chart, Charts
from xlnn.sheets.layout import SheetBlock
from xlnn.sheets.report import CURVE
from xlnn.sheets.report.evaluation import Evaluation, evaluation_of
from xlnn.sheets.report.importance import importance_blocks
from xlnn.sheets.report.report_layout import Verdict, section, series
from xlnn.sheets.report.validation import how_tested, over_time
from xlnn.sheets.tables import ShortTable
from xlnn.sheets.theme import LEGEND, SHARE

FEW_ROWS = 100
MAX_DOTS = 300
MAX_TARGETS = 8  # that get charts
ROC_POINTS = 100
MAX_BINS, ROWS_IN_A_BIN = 10, 20  # of calibration
TOP_SHARES = np.linspace(0.05, 1, 20)
COLOURS = (theme.BLUE, theme.ORANGE, theme.GREEN, theme.RED, "7048A8", theme.INK)

# One class against the rest: its title, its colour, its probabilities and its targets.
Charted = tuple[str, str, Floats, Floats]


def contents(context: RenderContext) -> list[SheetBlock]:
    """Return the blocks of the Report, or the verdict alone if there is nothing to measure."""
    found = evaluation_of(context)
    verdict = Verdict("xlnn_Verdict", Block.of([[found.verdict]]))
    if found.obstacle:
        return [verdict]
    by_task = _classification if found.task.has_classes else _regression
    sections = _table_notes, _errors, over_time, by_task, importance_blocks, _learning
    tested = Verdict("xlnn_HowTested", Block.of([[how_tested(found)]]), theme.PROSE, 4, 2)
    return [verdict, tested, *(block for section in sections for block in section(found))]


def _table_notes(found: Evaluation) -> list[SheetBlock]:
    return [Prose(note) for note in found.table_notes]


def _targets(found: Evaluation) -> list[tuple[str, slice]]:
    return [(target.name, span) for target, span in found.target_spans]


def _errors(found: Evaluation) -> list[SheetBlock]:
    words = found.words
    cases = [(predictor, found.headline) for predictor in found.predictors]
    others = (*found.backtests, "test", "validation", "train")
    cases += [
        ("network", split) for split in others if split != found.headline and found.count(split)
    ]
    legend = "errors_legend" if found.headline == "test" else "folds_legend"
    blocks: list[SheetBlock] = [Heading(words("errors")), Prose(words(legend), LEGEND)]
    blocks += [Prose(words("few_rows"), LEGEND)] * (found.count(found.headline) < FEW_ROWS)
    for number, (name, span) in enumerate(_targets(found), 1):
        scores = [found.scores(span, *case) for case in cases]
        rows = [[found.count(case[1]), *scores[n].values()] for n, case in enumerate(cases)]
        spread = 0.1 if found.task.has_classes else found.actual("train")[:, span].std() / 2
        error = theme.COMPUTED._replace(number=theme.number_for(float(spread), 4))
        second = SHARE if found.task.has_classes and not found.decision else error
        styles = theme.COUNT, error, second, theme.COMPUTED._replace(number="0.000")
        heads = name, words("rows"), *map(words, scores[0])
        labels = [words(f"{predictor}_{split}") for predictor, split in cases]
        blocks.append(ShortTable(f"xlnn_Errors_{number}", heads, styles, Block.of(rows), labels))
    return blocks


def _regression(found: Evaluation) -> list[SheetBlock]:
    words, charts = found.words, []
    shown = spread_over(np.arange(len(found.actual())), MAX_DOTS)
    for name, span in _targets(found)[:MAX_TARGETS]:
        actual, predicted = found.actual()[shown, span.start], found.outputs()[shown, span.start]
        ends = np.array([actual.min(), actual.max()])
        dots = series(words("test_rows"), predicted, actual, kind="dots")
        exact = series(words("exact"), ends, ends, theme.GREY)
        residuals = [series(words("test_rows"), predicted, actual - predicted, kind="dots")]
        if found.interval and not found.interval.growth:
            usual, _, new = found.interval
            width = new.width if new and found.headline == "new_groups" else usual
            along = np.linspace(predicted.min(), predicted.max(), 20)
            band = width.at(along[:, None])[:, span.start]
            for end, edge in (("interval_high", band), ("interval_low", -band)):
                residuals.append(series(words(end), along, edge, theme.ORANGE))
        x = Axis(words("predicted"))
        charts += [Chart(words("agreement", target=name), x, Axis(words("actual")), [dots, exact])]
        charts += [Chart(words("residuals", target=name), x, Axis(words("residual")), residuals)]
    return [*_coverage(found), Heading(words("on_test_rows")), Charts(charts)]


def _coverage(found: Evaluation) -> list[SheetBlock]:
    if found.half_widths is None or found.coverage is None:
        return []
    words, widths = found.words, found.half_widths.mean(axis=0)
    block = Block(np.column_stack([np.full(len(widths), LEVEL), found.coverage, widths]))
    heads = list(map(words, ("target", "aimed_at", "coverage", "half_width")))
    styles = SHARE, SHARE, theme.COMPUTED._replace(number=theme.number_for(widths.min(), 4))
    labels = [name for name, _ in _targets(found)]
    blocks = section(words, "interval", ShortTable("xlnn_Coverage", heads, styles, block, labels))
    if found.headline != "test":
        blocks.insert(2, Prose(words("sized_on_these"), LEGEND))
    return blocks


def _classification(found: Evaluation) -> list[SheetBlock]:
    words, classes = found.words, _charted_classes(found)
    blocks = section(words, "confusion_elsewhere") if found.decision else _confusion(found)
    blocks += section(words, "ranking", _ranking(found, classes))
    return blocks + section(words, "calibration", _calibration(found, classes))


def _confusion(found: Evaluation) -> list[SheetBlock]:
    outputs, actual = found.outputs(), found.actual()
    blocks = section(found.words, "confusion")
    for number, (target, span) in enumerate(found.target_spans, 1):
        labels = target.classes or ("0", "1")
        counts = Block.of_numbers(confusion(found.task, outputs[:, span], actual[:, span]))
        heads, styles = (target.name, *labels), [theme.COUNT] * len(labels)
        blocks.append(ShortTable(f"xlnn_Confusion_{number}", heads, styles, counts, labels))
    return blocks


def _charted_classes(found: Evaluation) -> list[Charted]:
    """Return the positive class, or else the commonest ones."""
    outputs, actual = found.outputs(), found.actual()
    titles, classes = found.context.parsed.data.target_names, found.preparation.targets[0].classes
    if decision := found.decision:
        titles = (classes[decision.positive],)
        outputs, actual = (decision.probabilities(part)[:, None] for part in (outputs, actual))
    elif len(titles) == 1:  # the other class may be the one that is sought
        titles = classes or ("0", "1")
        outputs, actual = (np.hstack([1 - part, part]) for part in (outputs, actual))
    counts = actual.sum(axis=0)
    present = [h for h in np.argsort(-counts, kind="stable") if 0 < counts[h] < len(actual)]
    shown = zip(sorted(present[: len(COLOURS)]), COLOURS, strict=False)
    return [(titles[h], colour, outputs[:, h], actual[:, h]) for h, colour in shown]


def _calibration(found: Evaluation, classes: list[Charted]) -> Charts:
    words, lines = found.words, []
    bins = int(np.clip(found.count(found.headline) // ROWS_IN_A_BIN, 3, MAX_BINS))
    for title, colour, outputs, actual in classes:
        points = calibration(outputs, actual, bins, found.row_weights())
        lines.append(series(title, *points, colour, "diamonds"))
        lines[-1].rows, lines[-1].size = bins, 8
    lines.append(series(words("exact"), (0.0, 1.0), (0.0, 1.0), theme.GREY))
    x, y = (Axis(words(key), number="0%", limits=(0, 1)) for key in ("said", "happened"))
    return Charts([Chart(words("calibration"), x, y, lines)])


def _ranking(found: Evaluation, classes: list[Charted]) -> Charts:
    words, weights, rocs, lifts = found.words, found.row_weights(), [], []
    for title, colour, outputs, actual in classes:
        false, true = roc(outputs, actual, weights)
        points = np.linspace(0, len(false) - 1, ROC_POINTS).round().astype(int)
        rocs.append(series(title, false[points], true[points], colour))
        lifts.append(series(title, TOP_SHARES, lift(outputs, actual, TOP_SHARES, weights), colour))
    ends = np.array([0.0, 1.0])
    rocs.append(series(words("guessing"), ends, ends, theme.GREY))
    lifts.append(series(words("guessing"), ends, np.ones(2), theme.GREY))
    false_axis, true_axis, top_axis = (
        Axis(words(caption), number="0%", limits=(0, 1))
        for caption in ("false_positives", "true_positives", "top_share")
    )
    roc_chart = Chart(words("roc"), false_axis, true_axis, rocs)
    return Charts([roc_chart, Chart(words("lift"), top_axis, Axis(words("lift_axis")), lifts)])


def _learning(found: Evaluation) -> list[SheetBlock]:
    words, curve = found.words, found.stored(CURVE)
    if curve.shape[1:] != (3,) or not len(curve):
        return []
    lines = [
        series(words("training"), curve[:, 0], curve[:, 1]),
        series(words("held_out"), curve[:, 0], curve[:, 2], theme.ORANGE),
    ]
    falls_far = 0 < curve[:, 1:].min() < curve[:, 1:].max() / 20
    error = Axis(words(found.measure), log=bool(falls_far))
    chart = Chart(words("curves"), Axis(words("updates")), error, lines)
    return section(words, "learning", Charts([chart]))
