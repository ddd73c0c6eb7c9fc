"""The Exercise sheet has blanks to work out by hand: ticked for practice, or locked for marking."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

from xlnn.book.block import Block
from xlnn.book.protocol import Edit
from xlnn.nn.activations import ACTIVATIONS
from xlnn.nn.losses import LOSS_FUNCTIONS
from xlnn.project.exercise import Blank, Exercise
from xlnn.project.types import sizes_of
from xlnn.sheets import theme
from xlnn.sheets.blocks import (
    BlockRow,
    Definition,
    Field,
    Grid,
    Heading,
    Prose,
    named_grid,
    numbered,
    weight_heads,
)
from xlnn.sheets.captions import Captions
from xlnn.sheets.exercise_ticks import colour_ticks, hint_formula, tick_formula, ticks_key
from xlnn.sheets.layout import Layout, SheetBlock
from xlnn.sheets.page import Page

KEY = "exercise"
_TICK = theme.LABEL._replace(size=12, align="center")
_HINT = theme.NOTE._replace(colour=theme.RED)


class Frame(NamedTuple):
    """A frame is the captions of a block's rows and columns, by which it can be found again."""

    labels: Sequence[str]
    heads: Sequence[str]


def frames(exercise: Exercise) -> dict[str, Frame]:
    """Return the frame of each block of figures, given or blank, by its name."""
    words = Captions(exercise.language, KEY)
    rows = [words("row", n=n + 1) for n in range(exercise.rows)]
    found = {"Inputs": Frame(rows, exercise.input_names)}
    found["Targets"] = Frame(rows, exercise.target_names)
    for k, layer in enumerate(exercise.layers, 1):
        heads = weight_heads(exercise.language, layer)
        found[f"Weights_{k}"] = Frame(numbered("h", layer.neurons), heads)
    for blank in exercise.blanks:
        like = found[f"Weights_{blank.k}"]
        found[blank.name] = like if blank.part == "update" else like._replace(heads=rows)
    return found


def draw_exercise(edit: Edit, exercise: Exercise, source: str = "", locked: bool = False) -> Layout:
    """Draw an exercise for practice, or a `locked` one with no formula, to be handed in.

    The layout has the cells `stamp` and, if locked, `issued`, for a line that says whose it is.
    """
    words, framed = Captions(exercise.language, KEY), frames(exercise)
    page = Page(edit, words("tab"), words)
    sheet = Layout(page, 18, *[14] * 7)
    sizes = sizes_of(exercise.layers)
    title = "title" if exercise.length == "one" else f"title_{exercise.length}"
    page.header(words(title, shape="-".join(map(str, sizes))), words("note"))
    page.keep_for_buttons(KEY)
    stamp = None if locked else exercise.stamp()
    sheet.areas["stamp"] = page.put(1, sheet.columns, stamp, theme.UNSEEN)
    if locked:
        sheet.areas["issued"] = page.put(sheet.row - 1, 1, None, theme.LABEL._replace(size=12))
    how = [words("fill_in"), words("hand_in" if locked else "ticks")]
    how += [words("signs")] * (exercise.length != "forward")
    how += [words("source", source=source)] * bool(source)
    sheet.add(Prose(" ".join(how)), *_given(words, exercise, framed))
    for part, blanks in groupby(exercise.blanks, lambda b: b.part if b.update == 1 else "second"):
        sheet.add(Heading(words(part)))
        for blank in blanks:
            sheet.add(Definition(blank.name, _rule(words, exercise, blank), theme.LEGEND))
            if locked:
                sheet.add(named_grid(blank.name, *framed[blank.name], theme.TYPED))
            else:
                _add_with_ticks(sheet, exercise, blank, framed[blank.name])
    sheet.finish()
    (_lock if locked else colour_ticks)(sheet, exercise)
    return sheet


def _given(words: Captions, exercise: Exercise, framed: dict[str, Frame]) -> Iterator[SheetBlock]:
    yield Heading(words("given"))
    for name, values in (exercise.fields | {"Language": [words.language]}).items():
        number = theme.SWITCH if isinstance(values[0], bool) else "General"
        yield Field(name, theme.FIGURE._replace(number=number), values=Block.of([values]))
    yield Prose("")
    for name, numbers in exercise.figures.items():
        yield Definition(name, words(name.partition("_")[0]), theme.LEGEND)
        yield named_grid(name, *framed[name], theme.FIGURE, Block(numbers))


def _add_with_ticks(sheet: Layout, exercise: Exercise, blank: Blank, frame: Frame) -> None:
    shape = len(frame.labels), len(frame.heads)
    answers = Grid(blank.name, "", *shape, None, theme.TYPED, frame.heads, named=True)
    ticks = Grid(ticks_key(blank), "", *shape, partial(tick_formula, sheet, exercise, blank), _TICK)
    sheet.add(BlockRow(frame.labels, answers, ticks, together=True))
    sheet.write(sheet.row - 1, 2, partial(hint_formula, sheet, exercise, blank), _HINT)


def _lock(sheet: Layout, exercise: Exercise) -> None:
    """There is no password: the lock prevents slips, and marking does not rely on it."""
    from openpyxl.styles import Protection

    drawn = sheet.page.sheet
    for blank in exercise.blanks:
        for cell in sheet[blank.name].cells():
            drawn.cell(cell.top, cell.left).protection = Protection(locked=False)
    drawn.protection.sheet = True
    drawn.protection.formatCells = drawn.protection.formatColumns = False
    drawn.protection.formatRows = False


def _rule(words: Captions, exercise: Exercise, blank: Blank) -> str:
    """Say how to work out this block."""
    kind, k, update = blank
    if update > 1:
        return words("again", name=Blank(kind, k).name)
    layer, is_last, key = exercise.layers[k - 1], k == len(exercise.layers), kind
    loss = LOSS_FUNCTIONS[exercise.settings["LossFunction"]]
    if kind == "Net" and k == 1:
        key = "first_net"
    elif kind == "Error" and is_last:
        key = "last_error"
    elif kind == "Delta" and is_last and loss.cancels_slope:
        key = "plain_delta"
    elif kind == "Delta" and layer.is_softmax:
        key = "softmax_delta"
    elif kind == "Change" and exercise.rows > 1:
        key = "averaged_change" if loss.averages_rows else "summed_change"
    scale = loss.error_scale(layer.neurons)
    names = dict.fromkeys(layer.activations)
    f = "; ".join(f"{ACTIVATIONS[name].text}  [{name}]" for name in names)
    slope = "; ".join(f"{ACTIVATIONS[name].slope_text}  [{name}]" for name in names)
    fields = {"k": k, "before": k - 1, "next": k + 1, "f": f, "slope": slope}
    rule = words(key, scale="" if scale == 1 else f"{scale:.6g} × ", **fields)
    is_frozen = kind == "Change" and not exercise.settings["TrainBias"]
    return f"{rule} {words('frozen')}" if is_frozen else rule
