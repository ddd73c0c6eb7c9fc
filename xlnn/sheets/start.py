"""The Start sheet says what the last command did, how training is going, and what is where."""

import math

from xlnn.book.block import Block, Value
from xlnn.project.names import STATUS
from xlnn.project.types import RenderContext
from xlnn.sheets import pictures, step, theme
from xlnn.sheets.advice import advice
from xlnn.sheets.blocks import Definition, Field, Heading
from xlnn.sheets.captions import Captions
from xlnn.sheets.layout import Layout
from xlnn.sheets.page import Page

KEY = "start"
EDITION = 3

STATUS_BOX = theme.PROSE._replace(fill=theme.COMPUTED.fill, border=theme.GREY)
STATUS_LINES = 8  # the last action and three pieces of advice
TOPIC = theme.LABEL._replace(wrap=True)
FACT = theme.TEXT._replace(align="left", indent=1)
EXPLANATION = theme.PROSE._replace(align="left", indent=1)

FACTS = ("shape", "rows", "updates", "epochs", "training_loss", "validation_loss")
GUIDE = {
    "doing": ("one_update", "many_updates", "going_back", "buttons"),
    "reading": ("step_sheet", "record_sheet", "predictions_sheet", "history_sheet", "indices"),
    "colours": ("typed", "forward", "backward", "weight"),
}
SWATCHES = theme.TYPED, theme.FORWARD, theme.BACKWARD, theme.WEIGHT  # in the order of "colours"


def layout(context: RenderContext) -> object | None:
    """Return the language and the learners' sheets, which are all that the drawing depends on."""
    return context.parsed.language, _learners_sheets(context)


def draw(page: Page, context: RenderContext) -> None:
    """Draw the status, the facts and the guide."""
    words, sheet = page.words, Layout(page, 24, 104)
    learners = _learners_sheets(context)
    page.header(words("title"), words("note_with_run" if "run_sheet" in learners else "note"))
    page.keep_for_buttons(KEY)
    page.make_room(sheet.row, STATUS_LINES, STATUS_BOX)
    sheet.add(
        Field(STATUS, STATUS_BOX, labels=[words("status")]),
        Heading(words("standing")),
        Field("xlnn_Facts", FACT, shape=(len(FACTS), 1), labels=list(map(words, FACTS))),
    )
    for section, topics in (GUIDE | {"reading": learners + GUIDE["reading"]}).items():
        sheet.add(Heading(words(section)))
        for place, topic in enumerate(topics):
            style = SWATCHES[place]._replace(align="center") if section == "colours" else TOPIC
            sheet.add(Definition(words(topic), words(f"{topic}_text"), EXPLANATION, style))
    sheet.finish()


def values(context: RenderContext) -> dict[str, Block]:
    """Return the status, with any advice, and the facts."""
    words = Captions(context.parsed.language, KEY)
    status = "\n".join([_last_action(context, words), *advice(context)])
    facts = [[fact] for fact in _facts(context, words)]
    return {STATUS: Block.of([[status]]), "xlnn_Facts": Block.of(facts)}


def _learners_sheets(context: RenderContext) -> tuple[str, ...]:
    has_pictures, has_run = pictures.is_wanted(context), bool(context.parsed.run_length)
    return ("pictures_sheet",) * has_pictures + ("run_sheet",) * has_run


def _facts(context: RenderContext, words: Captions) -> list[Value]:
    parsed, state, ledger = context.parsed, context.training.state, context.training.ledger
    rows, learnt = len(parsed.data.inputs), len(parsed.data.rows())
    logs = ledger.training_loss, ledger.validation_loss
    return [
        words("shape_is", shape="-".join(map(str, parsed.sizes)), weights=parsed.weight_count),
        words("rows_are", rows=rows, learnt=learnt) if parsed.data.split.any() else rows,
        state.updates,
        state.epochs,
        *(float(f"{log[-1]:.6g}") if len(log) and not math.isnan(log[-1]) else "–" for log in logs),
    ]


def _last_action(context: RenderContext, words: Captions) -> str:
    replayed = context.replayed
    update = replayed[1].start.updates + 1 if replayed else context.training.state.updates
    sentences = [words(f"after_{context.action}", update=update)]
    if context.stopped and context.stopped != "count":
        sentences.append(words(f"stopped_{context.stopped}"))
    losses = context.training.ledger.training_loss
    if context.action in ("step", "train") and len(losses):
        sentences.append(words("loss_now", loss=losses[-1]))
    if step.is_deferred(context):
        sentences.append(words("step_put_off"))
    return " ".join(sentences)
