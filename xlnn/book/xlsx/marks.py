"""Mark a file's cells with a fill and a comment, and take off the marks that it had before."""

import re
from collections.abc import Mapping
from functools import cache, partial

from xlnn.book.area import Area
from xlnn.book.protocol import Mark
from xlnn.book.xlsx import markup, styles
from xlnn.book.xlsx.controls import VML, VML_SHAPE, add_shapes, legacy_drawing
from xlnn.book.xlsx.markup import Element
from xlnn.book.xlsx.workbook import Workbook
from xlnn.book.xlsx.worksheet import Sheet

# In none of Excel's palettes, so that an owner's fill is not taken for a mark.
STRONG, PALE = "FF9D97", "FFE7E4"
_AUTHOR = "xlnn audit"
_OURS = re.compile(rf"(?s)(^|\n\n){_AUTHOR}:\n.*")
_COMMENTS = "application/vnd.openxmlformats-officedocument.spreadsheetml.comments+xml"
_EMPTY = f'<comments xmlns="{markup.MAIN}"><authors/><commentList/></comments>'.encode()
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"

_SHAPE_TYPE = f"""<v:shapetype {VML} id="_x0000_t202" coordsize="21600,21600" o:spt="202"
 path="m,l,21600r21600,l21600,xe"><v:stroke joinstyle="miter"/>
<v:path gradientshapeok="t" o:connecttype="rect"/></v:shapetype>"""

_SHAPE = """<v:shape {namespaces} id="_x0000_s{id}" type="#_x0000_t202" fillcolor="#ffffe1"
 style="position:absolute;width:240pt;height:135pt;visibility:hidden" o:insetmode="auto">
<v:fill color2="#ffffe1"/><v:textbox><div style="text-align:left"></div></v:textbox>
<x:ClientData ObjectType="Note"><x:MoveWithCells/><x:SizeWithCells/><x:AutoFill>False</x:AutoFill>
<x:Row>{row}</x:Row><x:Column>{column}</x:Column></x:ClientData></v:shape>"""


def replace_marks(book: Workbook, marks: Mapping[Area, Mark]) -> None:
    """Mark these cells and no others. A comment of the owner's keeps its text, with ours below."""
    root = book.package.xml(book.package.linked(book.part, "styles") or "")
    fill_of = cache(partial(styles.fill_of, root))
    with_fill = cache(partial(styles.with_fill, root))
    was_marked = any(c.get("rgb", "")[-6:] in (STRONG, PALE) for c in root.iter("{*}fgColor"))

    def new_style(cell: Area, style: int) -> int:
        is_marked = fill_of(style) in (STRONG, PALE)
        if mark := marks.get(cell):
            return with_fill(style, PALE if mark.is_pale else STRONG, is_marked)
        return with_fill(style, "", is_marked) if is_marked else style

    for title in book.worksheets():
        here = {cell: mark.comment for cell, mark in marks.items() if cell.sheet == title}
        if here or was_marked:
            sheet = book.sheet(title)
            _replace_comments(book, sheet, {cell.a1: text for cell, text in here.items() if text})
            sheet.restyle(new_style)


def _replace_comments(book: Workbook, sheet: Sheet, texts: dict[str, str]) -> None:
    part = book.package.linked(sheet.part, "comments")
    if part is None:
        if not texts:
            return
        part = book.package.free_name("xl/comments{}.xml")
        book.package.write(part, book.in_own_namespaces(_EMPTY), _COMMENTS)
        book.package.link(sheet.part, book.link_type("comments"), part)
    root, order = book.package.xml(part), ("authors", "commentList")
    authors, comments = (markup.child(root, tag, order) for tag in order)
    removed = []
    for comment in list(comments):
        if not _rewrite(comment, texts.pop(comment.get("ref", ""), "")):
            comments.remove(comment)
            removed.append(comment.get("ref", ""))
    if texts and _AUTHOR not in [author.text for author in authors]:
        markup.add(authors, "author").text = _AUTHOR
    for cell, text in texts.items():
        author = [author.text for author in authors].index(_AUTHOR)
        comment = markup.add(comments, "comment", ref=cell, authorId=str(author))
        markup.add(markup.add(comment, "text"), "t")
        _rewrite(comment, text)
    if (texts or removed) and not book.is_strict:  # which has no VML
        _replace_boxes(book, sheet, removed, list(texts))


def _rewrite(comment: Element, text: str) -> bool:
    """Put this text in place of ours in a comment, and tell whether the comment is still needed."""
    runs = comment.findall("{*}text/{*}t") + comment.findall("{*}text/{*}r/{*}t")
    if not runs or not (text or _OURS.search(runs[-1].text or "")):
        return True
    last = runs[-1]
    last.text = _OURS.sub("", last.text or "")
    has_owners = any(run.text for run in runs)
    if text:
        last.text += "\n\n" * has_owners + f"{_AUTHOR}:\n{text}"
        last.set(_SPACE, "preserve")
    return has_owners or bool(text)


def _replace_boxes(book: Workbook, sheet: Sheet, removed: list[str], added: list[str]) -> None:
    """Edit the VML as text, because Excel's need not be well-formed XML."""
    part, first_id = legacy_drawing(book, sheet)
    gone = {(cell.top - 1, cell.left - 1) for cell in map(Area.parse, removed)}

    def kept(shape: re.Match[bytes]) -> bytes:
        at = re.search(rb'(?s)"Note".*:Row>\s*(\d+).*:Column>\s*(\d+)', shape[0])
        return b"" if at and (int(at[1]), int(at[2])) in gone else shape[0]

    book.package.write(part, VML_SHAPE.sub(kept, book.package.read(part)))
    shapes = [
        _SHAPE.format(namespaces=VML, id=id_, row=cell.top - 1, column=cell.left - 1)
        for id_, cell in enumerate(map(Area.parse, added), first_id)
    ]
    add_shapes(book, part, _SHAPE_TYPE, shapes)
