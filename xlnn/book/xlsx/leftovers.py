"""Erase the copies of former values that a file keeps outside its cells."""

from xlnn.book.area import unquote_sheet
from xlnn.book.calc.references import TOKEN
from xlnn.book.xlsx import markup
from xlnn.book.xlsx.markup import intact
from xlnn.book.xlsx.workbook import Workbook


def erase_chart_caches(book: Workbook, titles: set[str]) -> None:
    """Empty the charts' copies of cells on these sheets. Excel fills them in on opening."""
    package = book.package
    sheets = [link.target for title in book.sheets() if (link := book.sheet_link(title))]
    drawings = [link.target for sheet in sheets for link in package.links(sheet, "drawing")]
    for chart in (link.target for each in drawings for link in package.links(each, "chart")):
        for formula in package.xml(chart).iter("{*}f") if chart in package else ():
            tokens = TOKEN.finditer(formula.text or "")
            if any(unquote_sheet(token["sheet"] or "") in titles for token in tokens):
                for cache in formula.itersiblings():
                    cache[:] = [each for each in cache if not each.tag.endswith(("}pt", "}lvl"))]


def erase_unused_texts(book: Workbook) -> None:
    """Empty each shared string that no cell uses. The others keep their numbers."""
    package, used = book.package, set[int]()
    if (part := package.linked(book.part, "sharedStrings")) is None:
        return
    with intact(book.label):
        for link in filter(None, map(book.sheet_link, book.sheets())):
            for cell in markup.elements(package.chunks(link.target), "c"):
                if cell.get("t") == "s" and (number := cell.findtext("{*}v")):
                    used.add(int(number))
                cell.clear()
        texts = markup.parse(package.read(part))
    unused = [text for at, text in enumerate(texts.iterfind("{*}si")) if at not in used]
    for text in unused:
        text.clear()
        markup.add(text, "t")
    if unused:
        package.write(part, markup.serialise(texts))
