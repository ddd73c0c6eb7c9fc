"""The Report sheet says how well a fitted network does on rows that it never saw."""

from functools import lru_cache

from xlnn.book.block import Block
from xlnn.book.protocol import has_name
from xlnn.project.fit_cells import CURVE as CURVE
from xlnn.project.fit_cells import LINEAR as LINEAR
from xlnn.project.types import RenderContext
from xlnn.sheets.layout import SheetBlock
from xlnn.sheets.page import Page
from xlnn.sheets.report.report_layout import draw_report, values_of

KEY = "report"
EDITION = 4


def layout(context: RenderContext) -> object | None:
    """Return the Report's blocks, or None if the book was never fitted."""
    return blocks_of(context) if has_name(context.book, LINEAR) else None


def draw(page: Page, context: RenderContext) -> None:
    """Draw the Report."""
    draw_report(page, blocks_of(context))
    page.keep_for_buttons(KEY)


def values(context: RenderContext) -> dict[str, Block]:
    """Return the verdict, the tables and the figures behind the charts."""
    return values_of(blocks_of(context))


@lru_cache(maxsize=1)
def blocks_of(context: RenderContext) -> list[SheetBlock]:
    """Return the Report's blocks, which carry their values."""
    # Imported here, so that a book that was not fitted does not wait for it.
    from xlnn.sheets.report.contents import contents

    return contents(context)
