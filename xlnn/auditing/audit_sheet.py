"""The Audit sheet has the verdict, and each finding with a link to its cell."""

from contextlib import suppress
from typing import NamedTuple

from xlnn.auditing.findings import FOLLOWS, AuditReport, Finding
from xlnn.auditing.marking import marks_for
from xlnn.book.block import Block
from xlnn.book.edited import EditedBook
from xlnn.book.protocol import Book, Edit
from xlnn.errors import Refusal
from xlnn.project.cells import Cells
from xlnn.project.journal import free_title
from xlnn.project.names import FORMAT, STATUS
from xlnn.sheets import theme
from xlnn.sheets.blocks import Heading, Prose
from xlnn.sheets.captions import Captions
from xlnn.sheets.layout import Layout
from xlnn.sheets.owner_edits import fixed_content
from xlnn.sheets.page import Page

KEY = "audit"
STAMP = "xlnn_AuditStamp"  # how the sheet was drawn, and a checksum of it, to tell of edits
_LONGEST_TEXT = 8000  # that can be sent to a running Excel
MAX_FINDINGS = 500

COLUMNS = {
    "cell": 17,
    "range": 13,
    "cause": 21,
    "found": 16,
    "expected": 16,
    "message": 52,
    "formula": 40,
}
ROW = theme.PROSE._replace(border=theme.RULE, align="left", vertical="center", indent=1)
FOLLOWER = ROW._replace(colour=theme.GREY)
LINK = ROW._replace(colour=theme.BLUE, bold=True)
VERDICT = theme.PROSE._replace(size=12, bold=True)


def cause_in_words(finding: Finding, words: Captions) -> str:
    """Return a finding's cause as it is shown in the language of these captions."""
    return Captions(words.language, "causes")(finding.cause)


def verdict(report: AuditReport) -> str:
    """Sum up an audit in a line that stands alone."""
    words = Captions(report.language, KEY)
    causes = [finding for finding in report.findings if finding.cause != FOLLOWS]
    if report.findings:
        first = (causes or report.findings)[0]
        named = ", ".join(dict.fromkeys(cause_in_words(finding, words) for finding in causes))
        line = words("wrong", wrong=len(causes), checked=report.checked, first=first, causes=named)
        lines = [line, *report.doubts]
    else:
        lines = report.doubts or [
            words("right" if report.checked else "empty", checked=report.checked)
        ]
    counts = {"as_a_result": len(report.findings) - len(causes), "blank": report.blank}
    return " ".join([*lines, *(words(key, count=count) for key, count in counts.items() if count)])


def add_audit_sheet(book: Book, report: AuditReport, edit: Edit, *, marked: bool = False) -> None:
    """Write the edit with an Audit sheet, over an earlier one unless that has its owner's work.

    `marked` also marks the wrong cells, except in a book that xlnn keeps: it would take the marks
    for its owner's work.
    """
    cells, words = Cells(book), Captions(report.language, KEY)
    title = _untouched(book, cells) or free_title(words("tab"), set(book.sheets()))
    page = Page(edit, title, words)
    _draw(page, report)
    _stamp(page, book.openpyxl_sheet(title) if title in book.sheets() else None)
    if status := cells.intact(STATUS):
        line = f"{verdict(report)} {words('see', sheet=title)}"
        with suppress(Refusal):  # its sheet is protected
            book.check([status.cell()])
            edit.writes.append((status.cell(), Block.of([[line]])))
    if marked and FORMAT not in cells.names:
        edit.marks = marks_for(report)
    edit.active = title
    book.write(edit)


def _stamp(page: Page, earlier: object) -> None:
    from xlnn.sheets.owner_formatting import record_of

    stamp = page.name(STAMP, page.paint(page.area(1, len(COLUMNS) - 1, 1, 2), theme.UNSEEN))
    checksum = fixed_content(EditedBook(edit=page.edit), page.title, [])
    record = record_of(page.sheet, earlier)
    page.put(stamp.top, stamp.left, record if len(record) <= _LONGEST_TEXT else None, theme.UNSEEN)
    page.put(stamp.top, stamp.right, checksum, theme.UNSEEN)


def _untouched(book: Book, cells: Cells) -> str | None:
    from xlnn.sheets.format_1.looks import looks_as_drawn
    from xlnn.sheets.owner_formatting import is_as_recorded

    if not (stamp := cells.intact(STAMP)):
        return None
    title, held = stamp.cell().sheet, stamp.read(book).rows()[0]
    if fixed_content(book, title, stamp.areas) != held[-1] or book.has_objects(title, charts=0):
        return None
    if (sheet := book.openpyxl_sheet(title)) is None:
        return None
    if isinstance(held[0], str):
        return title if is_as_recorded(sheet, held[0], cells) else None
    return title if looks_as_drawn(sheet, KEY, {}) else None


def _draw(page: Page, report: AuditReport) -> None:
    words, sheet = page.words, Layout(page, *COLUMNS.values())
    page.header(words("title"), words("note"))
    colour = theme.RED if report.findings or report.doubts else theme.GREEN
    sheet.add(Prose(verdict(report), VERDICT._replace(colour=colour)))
    convention = f"{words('convention')}: {'; '.join(report.convention)}."
    sheet.add(Prose(convention), *map(Prose, report.notes))
    if report.findings:
        sheet.add(Heading(words("findings")), _Findings(report.findings))
    if report.edits:
        sheet.add(Heading(words("edits")), *map(Prose, report.edits))
    sheet.finish(frozen_rows=2)


class _Findings(NamedTuple):
    findings: list[Finding]

    def place(self, layout: Layout) -> None:
        """Draw a row for each finding, causes before their consequences."""
        heads = [layout.words(f"{key}_column") for key in COLUMNS]
        layout.page.across(layout.row, 1, heads, theme.COLUMN_HEAD)
        shown = sorted(self.findings, key=lambda finding: finding.cause == FOLLOWS)[:MAX_FINDINGS]
        for row, finding in enumerate(shown, layout.row + 1):
            _draw_finding(layout.page, row, finding)
        layout.row += len(shown) + 1
        if more := len(self.findings) - len(shown):
            layout.add(Prose(layout.words("more", count=more), theme.NOTE))


def _draw_finding(page: Page, row: int, finding: Finding) -> None:
    from openpyxl.worksheet.hyperlink import Hyperlink

    style = FOLLOWER if finding.cause == FOLLOWS else ROW
    for column, key in enumerate(COLUMNS, 1):
        value = getattr(finding, "local_formula" if key == "formula" else key)
        if key == "expected" and value == finding.formula:
            value = None
        elif key == "cause":
            value = cause_in_words(finding, page.words)
        if isinstance(value, str):
            page.paragraph(row, column, value, LINK if key == "cell" else style)
        else:
            number = "0.000000000" if 1e-4 <= abs(value or 0) < 1e4 else "General"
            page.put(row, column, value, style._replace(wrap=False, align="right", number=number))
    link = Hyperlink(page.area(row, 1).a1, location=finding.cell, display=finding.cell)
    page.sheet.cell(row, 1).hyperlink = link
