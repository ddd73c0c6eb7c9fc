"""The Record sheet holds each of the engine's names that the user has not placed."""

from collections.abc import Iterator
from typing import NamedTuple

from xlnn.book.block import Block
from xlnn.nn.types import Layer
from xlnn.project.names import BY_NEURON, ENGINE_NAMES, SHOWN_ROWS
from xlnn.project.outputs import engine_blocks
from xlnn.project.types import RenderContext
from xlnn.sheets import theme
from xlnn.sheets.blocks import (
    BlockRow,
    Definition,
    Field,
    Grid,
    Heading,
    layer_heading,
    named_grid,
    numbered,
    weight_heads,
)
from xlnn.sheets.captions import Captions
from xlnn.sheets.layout import Layout, SheetBlock
from xlnn.sheets.page import MAX_STYLED_BY_WEIGHT, Page

KEY = "record"
EDITION = 3

COUNTERS = ("Updates", "NextRow", "EpochsDone", "AdamUpdates")

NUMBER = "0.000000000"  # as many digits as published examples print
FILLS = {
    **dict.fromkeys(("Net", "Output"), theme.FORWARD),
    **dict.fromkeys(("Error", "Delta", "Change"), theme.BACKWARD),
    **dict.fromkeys(("Before", "Unscaled"), theme.WEIGHT),
}


class Entry(NamedTuple):
    """An entry is one of the engine's names and the shape of its block."""

    name: str  # "Net_2"
    rows: int
    columns: int

    @property
    def kind(self) -> str:
        """Return the name without its layer."""
        return self.name.partition("_")[0]

    @property
    def k(self) -> int:
        """Return the layer's number, or 0 for what belongs to no layer."""
        return int(self.name.partition("_")[2] or 0)

    @property
    def style(self) -> theme.Style:
        """Return the style of the block's cells."""
        if self.kind in COUNTERS:
            return theme.COUNT
        if self.kind == "Loss":
            return theme.COMPUTED._replace(number=f"[<0.0001]0.00000E+00;{NUMBER}")
        fill = FILLS.get(self.kind.removesuffix("Bias"))
        return fill._replace(number=NUMBER) if fill else theme.FIGURE


def layout(context: RenderContext) -> object | None:
    """Return the entries and what their captions depend on, or None if there are none."""
    entries = _entries(context)
    inputs = [layer.inputs for layer in context.parsed.layers]
    return (entries, inputs, _is_cut(context)) if entries else None


def draw(page: Page, context: RenderContext) -> None:
    """Draw the counters, the blocks of each layer, and the scaling."""
    words, layers, entries = page.words, context.parsed.layers, _entries(context)
    sheet = Layout(page, 21, *[14] * 8)
    sheet.max_styled = MAX_STYLED_BY_WEIGHT
    sheet.widen(1 + max(entry.columns for entry in entries))
    page.header(words("title"), words("cut" if _is_cut(context) else "note", rows=SHOWN_ROWS))
    scaling = [entry for entry in entries if entry.kind.endswith(("Shift", "Scale"))]
    if progress := [entry for entry in entries if not entry.k and entry not in scaling]:
        sheet.add(Heading(words("progress")))
        sheet.add(*(Field(entry.name, entry.style, words(entry.kind)) for entry in progress))
    for k, layer in enumerate(layers, 1):
        if own := [entry for entry in entries if entry.k == k]:
            sheet.add(layer_heading(words.language, k, len(layers)), *_layer(words, own, layer))
    if scaling:
        sheet.add(Heading(words("scaling")))
    for entry in scaling:
        letter = "i" if entry.kind.startswith("Input") else "h"
        heads = numbered(letter, entry.columns) if entry.kind.endswith("Shift") else []
        sheet.add(Field(entry.name, entry.style, shape=(1, entry.columns), heads=heads))
    sheet.finish()


def values(context: RenderContext) -> dict[str, Block]:
    """Return nothing, since the engine's names are written wherever they are."""
    return {}


def _entries(context: RenderContext) -> list[Entry]:
    order = [name.partition("_")[0] for name in ENGINE_NAMES]
    entries = [
        Entry(name, *block.shape)
        for name, block in engine_blocks(context).items()
        if name != "Predictions" and name not in context.parsed.places
    ]
    return sorted(entries, key=lambda entry: (entry.k, order.index(entry.kind)))


def _is_cut(context: RenderContext) -> bool:
    rows = len(context.parsed.data.rows())
    return context.parsed.settings.rows_per_batch(rows) > SHOWN_ROWS


def _layer(words: Captions, entries: list[Entry], layer: Layer) -> Iterator[SheetBlock]:
    # With one row at a time, each block of the two passes is a column, and they stand side by side.
    columns = [entry for entry in entries if entry.kind in BY_NEURON and entry.columns == 1]
    grids = [Grid(e.name, e.name, e.rows, 1, None, e.style, [words(e.kind)], True) for e in columns]
    labels, weights = numbered("h", layer.neurons), weight_heads(words.language, layer)
    if grids:
        yield BlockRow(labels, *grids)
    for entry in entries:
        if entry in columns:
            continue
        if entry.kind in BY_NEURON:
            heads = [words("row", n=n + 1) for n in range(entry.columns)]
        else:
            heads = weights[-1:] if entry.kind.endswith("Bias") else weights[: entry.columns]
        yield Definition(entry.name, words(entry.kind.removesuffix("Bias")))
        yield named_grid(entry.name, labels[: entry.rows], heads, entry.style)
