"""The Summary is one page about a fitted model, for someone who will not read the Report."""

from functools import lru_cache

from xlnn.book.area import column_letters
from xlnn.book.block import Block
from xlnn.book.protocol import has_name
from xlnn.project.types import RenderContext
from xlnn.sheets.layout import Layout, SheetBlock
from xlnn.sheets.page import Page
from xlnn.sheets.report import LINEAR
from xlnn.sheets.report.report_layout import Verdict, values_of

KEY = "summary"
EDITION = 1

WIDTHS = (28, *[14] * 5)


def layout(context: RenderContext) -> object | None:
    """Return the page's blocks, or None if the book was never fitted."""
    return _blocks(context) if has_name(context.book, LINEAR) else None


def draw(page: Page, context: RenderContext) -> None:
    """Draw the page, and hide the cells that its paragraphs are written to."""
    sheet, blocks = Layout(page, *WIDTHS), _blocks(context)
    page.header(page.words("title"), page.words("note"))
    sheet.add(*blocks)
    sheet.finish()
    for name in (block.name for block in blocks if isinstance(block, Verdict)):
        page.sheet.column_dimensions[column_letters(sheet[name].left)].hidden = True
    page.sheet.print_area = page.area(1, 1, sheet.row, sheet.columns).a1
    page.sheet.page_setup.fitToHeight = 1


def values(context: RenderContext) -> dict[str, Block]:
    """Return the paragraphs, and the columns that matter most."""
    return values_of(_blocks(context))


@lru_cache(maxsize=1)
def _blocks(context: RenderContext) -> list[SheetBlock]:
    # Imported here, so that a book that was not fitted does not wait for it.
    from xlnn.sheets.summary.contents import Contents

    return Contents(context).blocks()
