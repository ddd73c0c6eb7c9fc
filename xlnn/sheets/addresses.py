"""An owner's reference by address to one of our sheets follows its quantity through a redraw."""

import re
from dataclasses import dataclass
from functools import cache, cached_property

from xlnn.book.area import Area
from xlnn.book.block import Value
from xlnn.book.formulas import normalised
from xlnn.book.protocol import Readable

Shift = tuple[int, int]  # in rows and columns

_BIAS = re.compile(r"i = \d+(:| \().*")  # its number changes with the layer's inputs


@dataclass(frozen=True, eq=False)
class Drawing:
    """A drawing is a sheet of a book, with the places of its blocks."""

    book: Readable
    title: str
    blocks: dict[str, Area]

    @cached_property
    def extent(self) -> Area:
        """Return the area from A1 that holds every cell and block."""
        areas = (self.book.extent(self.title), *self.blocks.values())
        return Area(self.title, 1, 1, max(a.bottom for a in areas), max(a.right for a in areas))

    def heads(self, block: Area) -> list[Value]:
        """Return what stands over each column of a block."""
        (heads,) = self.book.stored(block.part(-1, 0, 1, block.columns)).rows()
        return ["bias" if _BIAS.fullmatch(str(head)) else head for head in heads]

    def labels(self, block: Area) -> list[Value]:
        """Return what stands in column A beside each row of a block, unless that is the block."""
        column = self.book.stored(block._replace(left=1, right=1)).rows()
        return [label if block.left > 1 else None for (label,) in column]

    def content(self, area: Area) -> tuple[list[list[Value]], dict[Area, str]]:
        """Return the area's fixed values and its formulas."""
        values, formulas = self.book.stored(area), self.book.formulas(area)
        for cell in formulas:
            values[cell.offset_in(area)] = None
        return values.rows(), {cell: normalised(text) for cell, text in formulas.items()}


class Redraw:
    """A redraw knows where each cell of the old drawing is in the new one, of the same title."""

    def __init__(self, old: Drawing, new: Drawing) -> None:
        self._old, self._new = old, new
        self._offsets = cache(self._match)

    def follow(self, area: Area) -> Area | None:
        """Return the cells that mean what these meant, or None if there are no such cells."""
        keys = [key for key, block in self._old.blocks.items() if block.overlap(area)]
        if not keys:
            return self._follow_caption(area)
        shifts = {shift for key in keys for shift in self._shifts(key, area)}
        if len(shifts) > 1 or not (shift := shifts.pop()):
            return None
        moved = area.part(*shift, *area.shape)
        met = {key for key, block in self._new.blocks.items() if block.overlap(moved)}
        # A block that lies within one of those is only another name for the same cells.
        others = [self._new.blocks[key] for key in met.difference(keys)]
        within = (any(self._new.blocks[k].overlap(b) == b for k in keys) for b in others)
        return moved if moved.is_on_sheet and all(within) else None

    def is_beside_blocks(self, area: Area) -> bool:
        """Tell whether these cells hold nothing that we work out."""
        blocks = self._old.blocks.values()
        return not any(map(area.overlap, blocks)) and not self._old.book.formulas(self._cut(area))

    def _shifts(self, key: str, area: Area) -> set[Shift | None]:
        """Return how far the cells of the area move that lie in this block."""
        old, new = self._old.blocks[key], self._new.blocks.get(key)
        both = old.overlap(area)
        if not (new and both):
            return {None}
        (down, right), (top, left) = new.offset_in(old), both.offset_in(old)
        rows, columns = self._offsets(key)
        return {
            None if row is None or column is None else (down + row, right + column)
            for row in set(rows[top : top + both.rows])
            for column in set(columns[left : left + both.columns])
        }

    def _match(self, key: str) -> tuple[list[int | None], list[int | None]]:
        """Return how far each row, and each column, moves within a block."""
        old, new = self._old.blocks[key], self._new.blocks[key]
        rows = _moves(self._old.labels(old), self._new.labels(new), by_place=True)
        if new.bottom == self._new.extent.bottom:  # a table's lost rows read as empty
            rows[new.rows :] = [0 if move is None else move for move in rows[new.rows :]]
        return rows, _moves(self._old.heads(old), self._new.heads(new), by_place=False)

    def _follow_caption(self, area: Area) -> Area | None:
        """Follow cells that stay as they were, or a labelled row's label or first formula."""
        old, new, cut = self._old, self._new, self._cut(area)
        is_free = not any(map(area.overlap, new.blocks.values()))
        if is_free and old.content(cut) == new.content(cut):
            return area
        if area.shape != (1, 1) or area.left > 2 or area.top > old.extent.bottom:
            return None
        before, after = (each.labels(each.extent._replace(left=2)) for each in (old, new))
        label = before[area.top - 1]
        if label is None or (before.count(label), after.count(label)) != (1, 1):
            return None
        moved = Area.at(area.sheet, after.index(label) + 1, area.left)
        are_formulas = old.book.formulas(area) and new.book.formulas(moved)
        return moved if area.left == 1 or are_formulas else None

    def _cut(self, area: Area) -> Area:
        extents = self._old.extent, self._new.extent
        bottom, right = max(e.bottom for e in extents), max(e.right for e in extents)
        return area.overlap(Area(area.sheet, 1, 1, bottom, right)) or area.part(0, 0)


def _moves(old: list[Value], new: list[Value], by_place: bool) -> list[int | None]:
    """Match rows or columns by their captions, or else by place if that is asked for or sure."""
    are_distinct = all(None not in each and len(set(each)) == len(each) for each in (old, new))
    places, same_size = {caption: n for n, caption in enumerate(new)}, len(old) == len(new)
    if are_distinct and any(caption in places for caption in old):
        moves: list[int | None] = [
            places[c] - n if c in places else None for n, c in enumerate(old)
        ]
        # A new caption in the place of an old one was only retyped.
        was = set(old)
        return [
            0 if m is None and same_size and new[n] not in was else m for n, m in enumerate(moves)
        ]
    is_sure = by_place or same_size or 1 in (len(old), len(new))
    return [0 if is_sure and n < len(new) else None for n in range(len(old))]
