"""A command that saves a workbook but runs no network still erases the rows that have gone."""

from contextlib import suppress

from xlnn.book.protocol import Book, Edit, has_name
from xlnn.errors import BadInput
from xlnn.project.loader import load_project
from xlnn.project.names import FORMAT
from xlnn.sheets.publish import compose


def without_gone_rows(book: Book, edit: Edit | None = None) -> tuple[Edit, list[str]]:
    """Return the edit and notes. Our sheets stay as they are, unless they tell of gone rows."""
    edit = edit or Edit()
    if has_name(book, FORMAT):
        with suppress(BadInput):  # the cells hold no network just now
            project = load_project(book, learning=False)
            if project.parsed.has_lost_rows:
                return edit, compose(project, project.context("predict"), edit)
    return edit, []
