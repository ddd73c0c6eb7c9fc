"""What our sheets still show of rows that have been deleted or typed over is erased here."""

from dataclasses import replace

from xlnn.book.area import Area
from xlnn.book.block import Block
from xlnn.book.protocol import Edit
from xlnn.data import COLUMNS, SPARE
from xlnn.project.fingerprint import BlockFingerprint, SheetFingerprint
from xlnn.project.loader import Project
from xlnn.project.names import ANCHOR, OWN, is_engine_name
from xlnn.project.types import RenderContext
from xlnn.sheets.captions import Captions
from xlnn.sheets.owner_edits import blocks_on, boolean_formulas, has_edited_blocks, is_shared
from xlnn.sheets.page import BUTTON_ROW

_EMPTY = BlockFingerprint.of(Block.empty(1, 1))


def erase_from_idle_sheets(
    project: Project, context: RenderContext, before: dict[str, SheetFingerprint], edit: Edit
) -> list[str]:
    """Empty the sheets that the edit does not fill in, and return notes.

    `before` is what the journal had of each sheet before the edit was composed.
    """
    edit.erases = True
    redrawn, erasures = {s.title for s in edit.drawings}, {*map(id, context.parsed.erasures)}
    edit.writes[:] = [w for w in edit.writes if not (id(w) in erasures and w[0].sheet in redrawn)]
    sheets, theirs = project.journal.sheets, _kept_earlier(project)
    for name in (name for name in project.names if name.startswith(ANCHOR)):
        anchor, key = project.cells.intact(name), name.removeprefix(ANCHOR)
        if anchor is None or key == "score":  # which has its owner's cases
            continue
        title, drawn, successor = anchor.cell().sheet, before.get(key), edit.names.get(name)
        if successor and successor.sheet != title:
            theirs.append(title)
            _leave_no_results(project, title, edit)
        elif sheets.get(key) is not drawn:
            continue
        elif drawn:
            sheets[key] = replace(drawn, blocks=dict.fromkeys(drawn.blocks, _EMPTY))
        if drawn and not _erase_blocks(project, title, drawn, edit):
            theirs.append(title)
        elif project.has_lost_journal:
            _erase_numbers(project, title, edit)
    notes = []
    if titles := ", ".join(dict.fromkeys(theirs)):
        notes.append(f"Before you share the workbook, delete or look over what is kept: {titles}.")
    table = Captions(project.parsed.language, "preparation")("table_tab")
    if table in project.book.sheets() and COLUMNS + SPARE in project.names:
        notes.append(
            f"Sheet {table} still has the table as it came. To share none of it, delete it."
        )
    return notes


def _erase_blocks(project: Project, title: str, drawn: SheetFingerprint, edit: Edit) -> bool:
    """Empty each block that holds only what we wrote, and tell whether all of them did."""
    blocks, book, is_all = blocks_on(project.cells, title, drawn.blocks), project.book, True
    for name, area in blocks.items():
        if has_edited_blocks(book, {name: area}, drawn):
            is_all = False
        elif name not in project.parsed.places:
            edit.overwritable += boolean_formulas(book, area)
            edit.writes.append((area, Block.empty(*area.shape)))
    return is_all


def _erase_numbers(project: Project, title: str, edit: Edit) -> None:
    """With the journal lost, only their names tell which blocks we filled in."""
    names = [
        name
        for name in project.names
        if name.startswith(OWN) or is_engine_name(name)
        if not (name.startswith(ANCHOR) or is_shared(name) or name in project.parsed.places)
    ]
    for area in blocks_on(project.cells, title, names).values():
        if not project.book.formulas(area):
            texts = project.book.stored(area).others
            edit.writes.append((area, Block(Block.empty(*area.shape).numbers, texts)))


def _leave_no_results(project: Project, title: str, edit: Edit) -> None:
    """A sheet that is left to its owner would have our formulas replaced with their results."""
    places = [area for region in project.parsed.places.values() for area in region.areas]
    for at, (area, _) in enumerate(edit.writes):
        if area.sheet == title and area.top != BUTTON_ROW and not any(map(area.overlap, places)):
            edit.writes[at] = area, Block.empty(*area.shape)


def _kept_earlier(project: Project) -> list[str]:
    """List the sheets that say that they were left to their owner."""
    line = Captions(project.parsed.language, "start")("kept", sheet="\0").partition("\0")[0]
    cells = (Area.at(title, BUTTON_ROW, 1) for title in project.book.sheets())
    return [cell.sheet for cell in cells if str(project.book.stored(cell)[0, 0]).startswith(line)]
