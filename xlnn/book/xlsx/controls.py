"""Add and remove a sheet's Form controls, such as buttons and scroll bars, as Excel writes them.

Each is in four places, under one number: a VML shape, a hidden copy in the sheet's drawing, a
control in the sheet, and a part for its properties. The VML alone would do, but it is measured in
pixels, which Excel takes to be those of the screen at hand.
"""

import re
from collections.abc import Callable, Iterable
from html import escape
from typing import NamedTuple

from xlnn.book.xlsx import markup
from xlnn.book.xlsx.markup import Element
from xlnn.book.xlsx.workbook import Workbook
from xlnn.book.xlsx.worksheet import Sheet

GAP = 4  # pixels, at 96 to the inch, left of a control

_EMU_PER_PIXEL = 9525
_SHAPES_PER_BLOCK = 1024  # each VML part numbers its shapes within a block of its own
_OFFICE = "application/vnd.openxmlformats-officedocument"
_X14 = "http://schemas.microsoft.com/office/spreadsheetml/2009/9/main"
_MC = 'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
_XDR = 'xmlns:xdr="http://schemas.openxmlformats.org/drawingml/2006/spreadsheetDrawing"'
VML = (
    'xmlns:v="urn:schemas-microsoft-com:vml" xmlns:o="urn:schemas-microsoft-com:office:office" '
    'xmlns:x="urn:schemas-microsoft-com:office:excel"'
)

VML_SHAPE = re.compile(rb"(?s)<\w+:shape\s.*?</\w+:shape>")
_EMPTY_VML = """<xml {namespaces}>
<o:shapelayout v:ext="edit"><o:idmap v:ext="edit" data="{block}"/></o:shapelayout></xml>"""

_SHAPE_TYPE = f"""<v:shapetype {VML} id="_x0000_t201" coordsize="21600,21600" o:spt="201"
 path="m,l,21600r21600,l21600,xe"><v:stroke joinstyle="miter"/>
<v:path shadowok="f" o:extrusionok="f" strokeok="f" fillok="f" o:connecttype="rect"/>
<o:lock v:ext="edit" shapetype="t"/></v:shapetype>"""

_HIDDEN_SHAPE = """<mc:AlternateContent {namespaces}
 xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"><mc:Choice Requires="a14"
 xmlns:a14="http://schemas.microsoft.com/office/drawing/2010/main">
<xdr:twoCellAnchor editAs="absolute"><xdr:from>{start}</xdr:from><xdr:to>{end}</xdr:to>
<xdr:sp macro="" textlink=""><xdr:nvSpPr><xdr:cNvPr id="{id}" name="{kind} {id}" hidden="1">
<a:extLst><a:ext uri="{{63B3BB69-23CF-44E3-9099-C40C66FF867C}}">
<a14:compatExt spid="_x0000_s{id}"/></a:ext></a:extLst></xdr:cNvPr><xdr:cNvSpPr/></xdr:nvSpPr>
<xdr:spPr bwMode="auto"><a:xfrm><a:off x="0" y="0"/><a:ext cx="0" cy="0"/></a:xfrm>
<a:prstGeom prst="rect"><a:avLst/></a:prstGeom><a:noFill/></xdr:spPr>
<xdr:txBody><a:bodyPr vertOverflow="clip" wrap="square" anchor="ctr" upright="1"/><a:lstStyle/>
<a:p><a:pPr algn="ctr"/><a:r><a:rPr sz="1000"><a:solidFill><a:srgbClr val="000000"/></a:solidFill>
<a:latin typeface="Calibri"/></a:rPr><a:t>{caption}</a:t></a:r></a:p></xdr:txBody></xdr:sp>
<xdr:clientData/></xdr:twoCellAnchor></mc:Choice><mc:Fallback/></mc:AlternateContent>"""

_CONTROL = """<control shapeId="{id}" r:id="{link}" name="{kind} {id}">
<controlPr defaultSize="0" autoFill="0" autoPict="0"{runs}>
<anchor><from>{start}</from><to>{end}</to></anchor></controlPr></control>"""


class Corner(NamedTuple):
    """A control's corner lies in a cell, counted from 0, and so many pixels into it."""

    column: int
    right: int
    row: int
    down: int

    @property
    def xml(self) -> str:
        emus = self.column, self.right * _EMU_PER_PIXEL, self.row, self.down * _EMU_PER_PIXEL
        tags = zip(("col", "colOff", "row", "rowOff"), emus, strict=True)
        return "".join(f"<xdr:{tag}>{number}</xdr:{tag}>" for tag, number in tags)


class Control(NamedTuple):
    """A control lies between two corners. A button also has a caption and a macro."""

    kind: str  # as Excel names it, such as "Button"
    start: Corner
    end: Corner
    shape: str  # its VML, with a field for `namespaces`, `id`, `anchor`, `caption` and `macro`
    properties: str  # the attributes of its part
    caption: str = ""
    macro: str = ""


def add_controls(book: Workbook, sheet: Sheet, new: Iterable[Control]) -> None:
    """Add controls to a sheet, each under the next free number."""
    legacy, first_id = legacy_drawing(book, sheet)
    drawing, controls, shapes = _drawing(book, sheet), _controls(sheet), []
    for number, each in enumerate(new, first_id):
        fields = {"id": number, "kind": each.kind, "caption": escape(each.caption)}
        fields |= {"start": each.start.xml, "end": each.end.xml}
        hidden = _HIDDEN_SHAPE.format(namespaces=f"{_MC} {_XDR}", **fields)
        drawing.append(markup.parse(hidden.encode()))
        link = _properties(book, sheet, each.properties)
        runs = each.macro and f' macro="[0]!{each.macro}"'
        controls.append(_since_2010(_CONTROL.format(link=link, runs=runs, **fields)))
        anchor = ", ".join(map(str, (*each.start, *each.end)))
        shapes.append(each.shape.format(namespaces=VML, anchor=anchor, macro=each.macro, **fields))
    add_shapes(book, legacy, _SHAPE_TYPE, shapes)
    sheet.save()


def remove_controls(book: Workbook, sheet: Sheet, is_chosen: Callable[[bytes], bool]) -> None:
    """Take off a sheet each control that is chosen by its VML shape."""
    if not (part := _part_of(book, sheet, "legacyDrawing")):
        return
    vml = book.package.read(part)
    for shape in filter(is_chosen, VML_SHAPE.findall(vml)):
        if not (number := re.search(rb"_x0000_s(\d+)", shape)):
            continue
        book.package.write(part, vml := vml.replace(shape, b""))
        controls, drawing, id_ = _controls(sheet), _drawing(book, sheet), number[1].decode()
        for holder, tag, key in ((controls, "{*}control", "shapeId"), (drawing, "{*}cNvPr", "id")):
            holder[:] = [e for e in holder if all(c.get(key) != id_ for c in e.iter(tag))]
        if not len(controls):  # the schema does not allow an empty list
            sheet.root[:] = [e for e in sheet.root if controls not in e.iter()]


def _part_of(book: Workbook, sheet: Sheet, tag: str) -> str | None:
    links = {link.id: link.target for link in book.package.links(sheet.part)}
    return links.get(markup.link_of(sheet.section(tag)) or "")


def _attach(book: Workbook, sheet: Sheet, tag: str, kind: str, part: str) -> None:
    link = book.package.link(sheet.part, book.link_type(kind), part)
    sheet.section(tag).set(book.link_attribute, link)


def legacy_drawing(book: Workbook, sheet: Sheet) -> tuple[str, int]:
    """Return the sheet's VML part, which comments share, and the number of its next shape."""
    part = _part_of(book, sheet, "legacyDrawing")
    if part is None:
        sheets = [link for title in book.sheets() if (link := book.sheet_link(title))]
        others = [vml for link in sheets for vml in book.package.links(link.target, "vmlDrawing")]
        last = max((_last_shape(book, other.target) for other in others), default=0)
        empty = _EMPTY_VML.format(namespaces=VML, block=last // _SHAPES_PER_BLOCK + 1)
        part = book.package.free_name("xl/drawings/vmlDrawing{}.vml")
        book.package.write(part, empty.encode(), f"{_OFFICE}.vmlDrawing")
        _attach(book, sheet, "legacyDrawing", "vmlDrawing", part)
    return part, _last_shape(book, part) + 1


def _last_shape(book: Workbook, part: str) -> int:
    vml = book.package.read(part)
    blocks = re.findall(rb'idmap[^>]*data="(\d+)', vml) or [b"1"]
    shapes = map(int, re.findall(rb"_x0000_s(\d+)", vml))
    return max([int(blocks[0]) * _SHAPES_PER_BLOCK, *shapes])


def add_shapes(book: Workbook, part: str, shape_type: str, shapes: list[str]) -> None:
    """Append shapes, and their type if it is new, as text: Excel's VML need not be well-formed."""
    before, end, after = book.package.read(part).rpartition(b"</xml>")
    (type_id,) = re.findall(r'id="_x0000_t\d+"', shape_type)
    new = "".join(shapes if type_id.encode() in before else [shape_type, *shapes])
    book.package.write(part, before + new.encode("ascii", "xmlcharrefreplace") + end + after)


def _drawing(book: Workbook, sheet: Sheet) -> Element:
    """Return the drawing with Excel's prefix, which some readers need and openpyxl omits."""
    part, empty = _part_of(book, sheet, "drawing"), f"<xdr:wsDr {_XDR}/>".encode()
    if part is None:
        part = book.package.free_name("xl/drawings/drawing{}.xml")
        book.package.write(part, empty, f"{_OFFICE}.drawing+xml")
        _attach(book, sheet, "drawing", "drawing", part)
    elif (old := book.package.xml(part)).prefix is None:
        book.package.write(part, empty)
        book.package.xml(part).extend(list(old))
    return book.package.xml(part)


def _controls(sheet: Sheet) -> Element:
    if (found := sheet.root.find(".//{*}controls")) is not None:
        return found
    later = ("webPublishItems", "tableParts", "extLst")
    place = sum(markup.local_name(element) not in later for element in sheet.root)
    sheet.root.insert(place, _since_2010("<controls/>"))
    return _controls(sheet)


def _since_2010(xml: str) -> Element:
    namespaces = f'xmlns="{markup.MAIN}" xmlns:r="{markup.RELATIONSHIPS}" xmlns:x14="{_X14}"'
    choice = f'<mc:Choice Requires="x14">{xml}</mc:Choice>'
    whole = f"<mc:AlternateContent {namespaces} {_MC} {_XDR}>{choice}</mc:AlternateContent>"
    return markup.parse(whole.encode())


def _properties(book: Workbook, sheet: Sheet, attributes: str) -> str:
    part = book.package.free_name("xl/ctrlProps/ctrlProp{}.xml")
    content_type = "application/vnd.ms-excel.controlproperties+xml"
    xml = f'<formControlPr xmlns="{_X14}" {attributes}/>'
    book.package.write(part, markup.DECLARATION + xml.encode(), content_type)
    return book.package.link(sheet.part, book.link_type("ctrlProp"), part)
