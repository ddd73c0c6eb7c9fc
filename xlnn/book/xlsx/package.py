"""Keep the parts of a workbook's file, their content types, and their relationships."""

import posixpath
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple
from urllib.parse import unquote

from xlnn.book import limits
from xlnn.book.xlsx import archive, markup
from xlnn.book.xlsx.archive import Archive, Deflated, Entry
from xlnn.book.xlsx.markup import Element, intact

ROOT = ""  # the package itself, as the source of a relationship

_TYPES = "[Content_Types].xml"
_NO_LINKS = b'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"/>'


class Link(NamedTuple):
    """A link is a relationship from one part to another, or to something outside the file."""

    id: str
    type: str
    target: str  # a part's name, unless external
    external: bool

    @property
    def kind(self) -> str:
        """Return the last word of the type, which Strict files share with others: `worksheet`."""
        return self.type.rpartition("/")[2]


class Package:
    """A package names its parts as the zip does, and copies those that are not changed."""

    def __init__(self, data: bytes, label: str) -> None:
        self.label = label
        with intact(label):
            self._archive = Archive(data, label)
        self._names = {name.lower(): name for name in self._archive.entries}
        self._written: dict[str, list[Deflated]] = {}
        self._trees: dict[str, tuple[Element, bytes]] = {}

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._names

    def chunks(self, part: str) -> Iterator[bytes]:
        """Return a part's present bytes, a little at a time."""
        if part not in self:
            raise ValueError(f"the part {part} is missing")
        part = self._names[part.lower()]
        if part in self._trees:
            return iter([markup.serialise(self._trees[part][0])])
        if part in self._written:
            return map(Deflated.plain, self._written[part])
        return self._archive.chunks(part)

    def read(self, part: str) -> bytes:
        """Return a part's present bytes, all at once."""
        with intact(self.label):
            return b"".join(self.chunks(part))

    def xml(self, part: str) -> Element:
        """Return a part's root element. Changes to it are saved."""
        part = self._names.get(part.lower(), part)
        if part not in self._trees:
            with intact(self.label):
                root = markup.parse(joined(self.chunks(part), f"{self.label} ({part})"))
            self._trees[part] = root, markup.serialise(root)
        return self._trees[part][0]

    def write(self, part: str, data: bytes | list[Deflated], content_type: str = "") -> None:
        """Add or replace a part. A new one needs a content type."""
        part = self._names.setdefault(part.lower(), part)
        self._trees.pop(part, None)
        self._written[part] = [Deflated.of(data)] if isinstance(data, bytes) else data
        if content_type:
            self.set_content_type(part, content_type)

    def free_name(self, pattern: str) -> str:
        """Fill in a pattern such as `xl/charts/chart{}.xml` with the first unused number."""
        return next(name for name in map(pattern.format, count(1)) if name not in self)

    def content_type(self, part: str) -> str:
        """Return a part's own media type, or else that of its extension."""
        extension = part.rpartition(".")[2].lower()
        defaults = [t for t in self.xml(_TYPES) if t.get("Extension", "").lower() == extension]
        return next((t.get("ContentType", "") for t in self._overrides(part) + defaults), "")

    def set_content_type(self, part: str, content_type: str) -> None:
        """Declare a part's media type, unless it has that one already."""
        if self.content_type(part) != content_type:
            self._forget_type(part)
            markup.add(self.xml(_TYPES), "Override", PartName=f"/{part}", ContentType=content_type)

    def links(self, source: str, kind: str | None = None) -> list[Link]:
        """List a part's relationships, or just those of one kind."""
        if links_part(source) not in self:
            return []
        elements = self.xml(links_part(source)).iterfind("{*}Relationship")
        links = [self._link(source, element) for element in elements]
        return [link for link in links if kind in (None, link.kind)]

    def linked(self, source: str, kind: str) -> str | None:
        """Return the first part of this kind that the source points to."""
        return next((link.target for link in self.links(source, kind) if link.target in self), None)

    def link(self, source: str, type: str, target: str, external: bool = False) -> str:
        """Add a relationship, and give its id."""
        if links_part(source) not in self:
            self.write(links_part(source), _NO_LINKS)
        root = self.xml(links_part(source))
        taken = {element.get("Id") for element in root}
        id = next(id for id in map("rId{}".format, count(1)) if id not in taken)
        if not external:
            target = posixpath.relpath(f"/{target}", f"/{posixpath.dirname(source)}")
        mode = {"TargetMode": "External"} if external else {}
        markup.add(root, "Relationship", Id=id, Type=type, Target=target, **mode)
        return id

    def unlink(self, source: str, links: Iterable[Link]) -> None:
        """Remove relationships, and the parts that nothing else leads to."""
        ids = {link.id for link in links}
        if not ids:
            return
        before = self._reachable()
        root = self.xml(links_part(source))
        root[:] = [element for element in root if element.get("Id") not in ids]
        if not len(root):
            self._delete(links_part(source))
        for part in before - self._reachable():
            self._delete(part)
            self._delete(links_part(part))

    def checksums(self) -> dict[str, int]:
        """Return each part's checksum, which the zip has without anything being unpacked."""
        with intact(self.label):
            return {part: self._entry(part).crc for part in sorted(self._names.values())}

    def to_bytes(self) -> bytes:
        """Build the whole file, with every change so far."""
        return b"".join(self.pieces())

    def pieces(self) -> list[bytes | memoryview]:
        """Return the same in pieces, which can be saved without a second copy in memory."""
        with intact(self.label):
            entries = {part: self._entry(part) for part in self._names.values()}
        limits.check_size(len(entries), sum(entry.size for entry in entries.values()), self.label)
        return archive.zipped(entries)

    def _entry(self, part: str) -> Entry:
        if part in self._trees:
            root, before = self._trees[part]
            if (now := markup.serialise(root)) != before:
                return Entry.of([Deflated.of(now)])
        if part in self._written:
            return Entry.of(self._written[part])
        return self._archive.entry(part)

    def _link(self, source: str, element: Element) -> Link:
        target, external = element.get("Target", ""), element.get("TargetMode") == "External"
        if not external:
            path = posixpath.join("/", posixpath.dirname(source), target.replace("\\", "/"))
            target = posixpath.normpath(path).lstrip("/")
            target = self._names.get(target.lower()) or unquote(target)
        return Link(element.get("Id", ""), element.get("Type", ""), target, external)

    def _reachable(self) -> set[str]:
        found, waiting = {ROOT}, [ROOT]
        while waiting:
            targets = {link.target for link in self.links(waiting.pop()) if not link.external}
            waiting += targets - found
            found |= targets
        return found

    def _delete(self, part: str) -> None:
        part = self._names.pop(part.lower(), part)
        self._written.pop(part, None)
        self._trees.pop(part, None)
        self._forget_type(part)

    def _overrides(self, part: str) -> list[Element]:
        return [t for t in self.xml(_TYPES) if t.get("PartName", "").lower() == f"/{part.lower()}"]

    def _forget_type(self, part: str) -> None:
        for override in self._overrides(part):
            self.xml(_TYPES).remove(override)


def joined(chunks: Iterable[bytes], place: str) -> bytes:
    """Join XML that is to be parsed whole, refusing it as soon as it grows too long."""
    xml = bytearray()
    for chunk in chunks:
        xml += chunk
        limits.check_tree_size(len(xml), place)
    return bytes(xml)


def links_part(source: str) -> str:
    """Return the name of the part that lists this one's relationships."""
    folder, name = posixpath.split(source)
    return posixpath.join(folder, "_rels", f"{name}.rels")
