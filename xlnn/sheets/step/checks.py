"""The sheet checks itself against the engine's record, and against a finite difference."""

from collections.abc import Callable, Iterator
from functools import partial

from xlnn import equations
from xlnn.equations.terms import Term
from xlnn.nn.activations import ACTIVATIONS
from xlnn.project.names import BY_NEURON
from xlnn.sheets import theme
from xlnn.sheets.blocks import BlockRow, Grid, Heading, Prose, Subheading, numbered, single
from xlnn.sheets.layout import SheetBlock, text_formula
from xlnn.sheets.step import live, lookups
from xlnn.sheets.step.formatting import BAD, colour_verdict, mark_if
from xlnn.sheets.step.step_layout import GAP, StepLayout
from xlnn.sheets.theme import BACKWARD, COMPUTED, FORWARD

_SMALL = COMPUTED._replace(number="0.0E+00", align="center")
_FINE = FORWARD._replace(number="0.00000000", size=9)
_MAX_CASES = 200  # characters


def checks(layout: StepLayout) -> list[SheetBlock]:
    """Return the blocks of both checks."""
    return [Heading(layout.words("checks")), *_record_check(layout), *_gradient_check(layout)]


def record(layout: StepLayout) -> Iterator[SheetBlock]:
    """Yield the engine's figures for what is shown. A cell that differs from them turns red."""
    spec = layout.spec

    def recorded(kind: str, k: int, row: int, i: int | None = None) -> str:
        if i is None:
            cell = spec.sources[f"{kind}_{k}"].cell(row + 1, layout.at("Place"))
        else:
            cell = lookups.weight(layout, kind, k, row, i)
        return layout.either(f"N({cell})", '""')

    def mark(key: str) -> None:
        theirs = layout.at(f"Record{key}")
        differs = f"{_gap(layout.at(key), theirs)}>{layout['Allowed'].fixed}"
        mark_if(layout, key, f"IF(ISNUMBER({theirs}),{differs},FALSE)")

    def grid(make: Callable[..., Grid], kind: str, k: int) -> Grid:
        return make(kind, k, partial(recorded, kind, k), COMPUTED)._replace(key=f"Record{kind}_{k}")

    yield Subheading(layout.words("record"))
    for k in spec.numbers:
        columns = (grid(layout.per_neuron, kind, k) for kind in BY_NEURON)
        yield BlockRow(numbered("h", spec.neurons(k)), *columns)
        grids = (grid(layout.per_weight, kind, k) for kind in _kinds(layout)[len(BY_NEURON) :])
        yield BlockRow(layout.shown_labels(k), *(item for each in grids for item in (each, "")))
    if "Loss" in layout:
        loss = f"N({spec.sources['Loss'].cell(1, 1)})"
        yield BlockRow([""], single("RecordLoss", "Loss", lambda: layout.either(loss, '""')))
    keys = [f"{kind}_{k}" for k in spec.numbers for kind in _kinds(layout)] + ["Loss"] * (
        "Loss" in layout
    )
    layout.name(*keys, *(f"Weights_{k}" for k in spec.numbers))
    for key in keys:
        layout.later(partial(mark, key))


def summary(layout: StepLayout) -> str:
    """Return a formula for both checks in one line. A failure has the line to itself."""
    record, slope = layout.at("RecordCheck"), layout.at("SlopeCheck")
    both = f'IF(LEFT({slope},1)="{BAD}",{slope},{slope}&"   "&{record})'
    return f'IF(LEFT({record},1)="{BAD}",{record},{both})'


def verdict(layout: StepLayout, key: str, formula: Callable[[], str]) -> list[SheetBlock]:
    """Return a named line of text that is coloured by its first sign."""
    layout.name(key)
    layout.later(lambda: colour_verdict(layout, key))
    return [Prose(formula, theme.Style(bold=True, fill=theme.PALE, wrap=True), key, lines=2), GAP]


def picked_weight(layout: StepLayout) -> dict[str, Callable[[], str]]:
    """Return the formulas for the checked weight's k, h and i, each within what the network has."""
    spec, picked = layout.spec, layout.picked
    return {
        "SlopeK": lambda: picked("WeightK", 1, spec.last),
        "SlopeH": lambda: picked("WeightH", 0, _by_layer(layout, lambda k: spec.neurons(k) - 1)),
        "SlopeI": lambda: picked("WeightI", 0, _by_layer(layout, lambda k: spec.width(k) - 1)),
    }


def _kinds(layout: StepLayout) -> tuple[str, ...]:
    return (*BY_NEURON, "Change", *["Weights"] * layout.spec.live)


def _gap(ours: str, recorded: str) -> str:
    return f"ABS({ours}-{recorded})/(1+ABS({recorded}))"


def _by_layer(layout: StepLayout, formula: Callable[[int], object]) -> str:
    """Return the formula of the checked weight's layer. A deep network's are set aside."""
    picked, cases = layout.at("SlopeK"), [str(formula(k)) for k in layout.spec.numbers]
    if len(",".join(cases)) > _MAX_CASES:
        cases = [layout.aside(f"IF({picked}={k},{case},0)") for k, case in enumerate(cases, 1)]
    return f"CHOOSE({picked},{','.join(cases)})"


def _record_check(layout: StepLayout) -> Iterator[SheetBlock]:
    spec, words, kinds, caption = layout.spec, layout.words, _kinds(layout), layout.caption

    def largest(key: str) -> str:
        gaps = _gap(layout[key].a1, layout[f"Record{key}"].a1)
        return layout.either(f"SUMPRODUCT(MAX({gaps}))", '""')

    def gap(row: int, column: int) -> str:
        return largest(f"{kinds[column]}_{row + 1}")

    def allowed() -> str:
        if spec.direction == "differences":  # Dividing by d magnifies the rounding.
            rounding = f"1E-12+1E-14*{layout.at('LearningRate')}*ABS({layout.at('Loss')})"
            return f"MAX(1E-9,({rounding})/{layout.at('DifferenceStep')})"
        return "1E-9"

    def outcome() -> str:
        gaps = ",".join(layout[key].a1 for key in ("Gaps", "LossGap") if key in layout)
        differs = caption("record_differs" if spec.live else "replay_differs")
        text = f"IF(MAX({gaps})<={layout.at('Allowed')},{caption('record_agrees')},{differs})"
        return f"IFERROR({layout.either(text, caption('record_none'))},{caption('check_error')})"

    yield from (Subheading(words("record_check")), layout.prose("record_check_words"))
    yield BlockRow(
        [f"k = {k}" for k in spec.numbers],
        Grid("Gaps", words("gaps"), spec.last, len(kinds), gap, _SMALL, kinds),
        *[single("LossGap", "Loss", lambda: largest("Loss"), _SMALL)] * ("Loss" in layout),
        *("", single("Allowed", words("allowed"), allowed, _SMALL)),
    )
    yield from verdict(layout, "RecordCheck", outcome)


def _gradient_check(layout: StepLayout) -> Iterator[SheetBlock]:
    spec, words, at = layout.spec, layout.words, layout.at

    def by_deltas(k: int) -> object:
        delta = Term(f"INDEX({layout[f'Delta_{k}'].a1},{at('SlopeH')}+1,1)")
        return -equations.gradient(delta, Term(f"INDEX({layout[f'X_{k}'].a1},1,{at('SlopeI')}+1)"))

    def by_difference() -> str:  # Later digits are only rounding.
        return f"ROUND(({at('More')}-{at('Less')})/(2*{at('SlopeStep')}),8)"

    def objective(key: str, w: str, row: int) -> Grid:
        return single(key, words("objective_at", w=w), lambda: at("CheckObjective", row), _FINE)

    def explanation() -> str:
        same, half = layout.caption("objective_loss"), layout.caption("objective_half")
        return live.by_loss(
            layout, lambda loss, _: same if loss.objective_scale(1) == loss.loss_scale(1) else half
        ).text

    yield from (Subheading(words("slope_check")), layout.prose("slope_check_words"))
    yield Prose(explanation, theme.NOTE)
    neurons, width = (max(map(count, spec.numbers)) for count in (spec.neurons, spec.width))
    bold, gradient = _FINE._replace(bold=True), partial(_by_layer, layout, by_deltas)
    yield BlockRow(
        [words("weight")],
        layout.picker("WeightK", words("SlopeK"), 1, spec.numbers),
        layout.picker("WeightH", words("SlopeH"), 0, range(neurons)),
        # A bias has a slope on any row, while the weight on an input of 0 has none.
        layout.picker("WeightI", words("SlopeI"), spec.width(1) - 1, range(width)),
        *("→", single("SlopeStep", "d", lambda: "1E-5", _SMALL)),
        *(objective("Less", "w − d", 0), objective("More", "w + d", 2), "→"),
        *(single("Difference", words("by_difference"), by_difference, bold), "≈"),
        single("Gradient", words("by_deltas"), gradient, bold._replace(fill=BACKWARD.fill)),
    )
    layout.name("Gradient", "Difference")
    yield from verdict(layout, "SlopeCheck", lambda: _gradient_outcome(layout))


def _gradient_outcome(layout: StepLayout) -> str:
    at, caption, last = layout.at, layout.caption, layout[f"Activation_{layout.spec.last}"].a1
    less, same, more = (at("CheckObjective", row) for row in range(3))
    gap = f"ABS({at('Gradient')}-{at('Difference')})"
    allowed = f"1E-8+1E-9*ABS({same})+1E-5*ABS({at('Difference')})"
    # At a corner, such as ReLU's at 0, the slopes to either side differ and both are right.
    bend = f"ABS({more}-2*{same}+{less})/{at('SlopeStep')}"
    weight = {letter.lower(): at(f"Slope{letter}") for letter in "KHI"}
    verdicts = ("slope_agrees", "slope_corner", "slope_differs")
    agrees, corner, differs = (caption(key, **weight) for key in verdicts)
    for name in (name for name, each in ACTIVATIONS.items() if each.surrogate_slope):
        has_it = f'SUMPRODUCT(1*({last}="{name}"))>0'
        notice = text_formula(layout.words("slope_unmeasured", name=name))
        differs = f"IF({has_it},{notice},{differs})"
    # Within what is allowed, the gap and the bend are both rounding, and cannot be compared.
    within = layout.aside(f"{gap}<={allowed}")
    bent = layout.aside(f"IF({within},FALSE,{gap}<={bend})")
    outcome = f"IF({within},{agrees},IF({bent},{corner},{differs}))"
    return f"IFERROR({outcome},{caption('check_error')})"
