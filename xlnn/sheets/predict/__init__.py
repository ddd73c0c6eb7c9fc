"""The Predict sheet works out a new case in plain formulas. Only a table's workbook has one.

The code for tables is imported late, so that other workbooks do not wait for it.
"""

from xlnn.book.block import Block
from xlnn.book.protocol import has_name
from xlnn.data import COLUMNS, SPARE
from xlnn.project.types import RenderContext
from xlnn.sheets.page import Page

KEY = "predict"
EDITION = 4


def layout(context: RenderContext) -> object | None:
    """Return what the formulas depend on, or None for a workbook with no preprocessing."""
    if not has_name(context.book, COLUMNS + SPARE):
        return None
    from xlnn.sheets.predict.plan import plan_of

    return plan_of(context)


def draw(page: Page, context: RenderContext) -> None:
    """Draw the case, its answer and the working."""
    from xlnn.sheets.predict.drawing import Drawing
    from xlnn.sheets.predict.plan import plan_of

    if plan := plan_of(context):
        Drawing(page, plan, context).draw()


def values(context: RenderContext) -> dict[str, Block]:
    """Return the ranges of the columns, and the shifts and scales."""
    from xlnn.sheets.predict.plan import values_of

    return values_of(context)
