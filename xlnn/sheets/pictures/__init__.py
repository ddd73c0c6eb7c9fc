"""The Pictures sheet shows the network on one screen, at the update that its owner picks.

Every run needs `spec`. The other modules are loaded only to draw.
"""

import numpy as np

from xlnn.book.block import Block
from xlnn.book.protocol import has_name
from xlnn.project.names import ANCHOR
from xlnn.project.types import RenderContext
from xlnn.sheets.page import Page
from xlnn.sheets.pictures.spec import HISTORY, HISTORY_POINTS, SCALING, PictureSpec, make_spec

KEY = "pictures"
EDITION = 2


def layout(context: RenderContext) -> PictureSpec | None:
    """Return all that the drawing depends on, or None if the book is not a learner's."""
    return make_spec(context) if is_wanted(context) else None


def is_wanted(context: RenderContext) -> bool:
    """Tell whether the book is a learner's, and has rows to learn from."""
    is_learners = (
        context.is_lesson or context.parsed.run_length or has_name(context.book, ANCHOR + KEY)
    )
    return bool(is_learners and len(context.parsed.data.rows()))


def draw(page: Page, context: RenderContext) -> None:
    """Draw the sheet."""
    from xlnn.sheets.pictures.drawing import draw_pictures

    draw_pictures(page, make_spec(context))


def values(context: RenderContext) -> dict[str, Block]:
    """Return the shift and the scale of each input and target, and some of the logged losses."""
    both = context.training.scaling.inputs, context.training.scaling.targets
    scaling = np.vstack([np.column_stack([each.shift, each.scale]) for each in both])
    ledger = context.training.ledger
    log = np.column_stack([ledger.updates, ledger.training_loss, ledger.validation_loss])
    rows = np.linspace(0, len(log) - 1, min(len(log), HISTORY_POINTS)).round().astype(int)
    return {SCALING: Block(scaling), HISTORY: Block(log[rows])}
