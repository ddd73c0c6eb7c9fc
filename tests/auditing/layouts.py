"""Sheets with no names, in random layouts and spellings, right or with one planted mistake.

`python -m tests.auditing.layouts FIRST LAST [scrambled]` counts the outcomes for those seeds.
"""

import random
import re
import sys
from collections import Counter
from dataclasses import dataclass, field

import openpyxl
from openpyxl.utils import get_column_letter

import xlnn
from tests.auditing import habit_layouts, held_out, linked_layouts, page_layouts, range_layouts
from tests.auditing.scrambling import scrambled

LAYOUTS = ("rows", "columns", "blocks", "sheets", "by-neuron", "alternating", "scattered")
MORE_LAYOUTS = ("upwards", "right-to-left", "staircase", "shuffled", "blocks-across")
# Added after the audit was written.
LATER_LAYOUTS = ("spaced", "wrapped", "shuffled-columns", "turned-blocks", "backward-apart")
# By first seed. A module has five LAYOUTS, its SPELLINGS and SLOPES, and `book_of`.
MODULES = {7000: range_layouts, 9000: habit_layouts, 10000: page_layouts}
MODULES |= {12000: linked_layouts, 13000: held_out}
WRITERS = {layout: module for module in MODULES.values() for layout in module.LAYOUTS}
# The first seed of each set of five layouts.
SETS = {1000: MORE_LAYOUTS, 2000: LATER_LAYOUTS} | {
    first: [*module.LAYOUTS] for first, module in MODULES.items()
}
MISTAKES = (
    *("no-slope", "other-slope", "one-path", "sign", "no-rate", "no-input", "nets", "loss"),
    *("wrong-weight", "wrong-input", "typed-over", "slid"),
)
SPELLINGS = {
    "sigmoid": ["1/(1+EXP(-@))", "1/(1+2.718^(-@))", "EXP(@)/(1+EXP(@))", "(1+EXP(-1*@))^-1"],
    "tanh": ["TANH(@)", "(EXP(@)-EXP(-@))/(EXP(@)+EXP(-@))", "2/(1+EXP(-2*@))-1"],
    "relu": ["MAX(0,@)", "IF(@>0,@,0)"],
    "identity": ["@"],
}
SLOPES = {
    "sigmoid": ["@*(1-@)", "(@-@^2)"],
    "tanh": ["(1-@^2)", "(1-@)*(1+@)"],
    "relu": ["IF(@>0,1,0)"],
    "identity": ["1"],
}


@dataclass
class Sheet:
    """Figures are keyed by (update, kind, layer, neuron, column, case), and written as <key>."""

    seed: int
    layout: str = ""
    mistake: str | None = None
    figures: dict = field(default_factory=dict)
    wrong: list = field(default_factory=list)  # keys of the cells with the mistake

    def __post_init__(self):
        self.random = r = random.Random(self.seed)
        self.layout = self.layout or r.choice(LAYOUTS)
        self.writer = WRITERS.get(self.layout)
        self.spellings = self.writer.SPELLINGS if self.writer else SPELLINGS
        self.slopes = self.writer.SLOPES if self.writer else SLOPES
        self.sizes = [r.randint(2, 3) for _ in range(r.choice([2, 2, 2, 3]))] + [r.randint(1, 2)]
        hidden = r.choice(["sigmoid", "sigmoid", "tanh", "relu"])
        self.depth = len(self.sizes) - 1
        self.activations = [hidden] * (self.depth - 1) + [r.choice(["sigmoid"] * 2 + ["identity"])]
        self.bias = r.choice(["none", "own", "own", "frozen", "shared", "ones"])
        self.cases = r.choice([1, 1, 1, 3])
        self.updates = 1 if self.layout == "scattered" else r.choice([1, 2, 4, 6])
        self.sign, self.factor = r.choice([1, -1]), r.choice(["", "", "2*"])
        self.shown = {
            kind
            for kind in ("net", "error", "slope", "delta", "gradient", "change", "new")
            if r.random() < 0.6
        }
        self.shown |= {"new"} if self.layout == "scattered" else set()
        self.rate = r.choice(["0.3", "<rate>", "<rate>"])
        self.spelling = r.randrange(12)
        self.fixed_data = self.cases == 1 and r.random() < 0.3
        self.at = r.randint(1, self.depth), r.randrange(2), r.randrange(self.updates)
        self.figures["rate"] = 0.4
        self._build()
        if self.mistake in ("typed-over", "slid"):
            self._slip()

    def put(self, key, text, is_wrong=False):
        """Give a figure a cell, or return its formula for use inside another."""
        kind = key[1]
        if kind in self.shown or kind in ("x", "t", "w", "out", "loss", "one"):
            self.figures[key] = text
            if is_wrong or "!" in str(text):
                self.wrong.append(key)
                self.figures[key] = text.replace("!", "")
            return f"<{key}>"
        return f"({text}{'!' * is_wrong})"

    def _is(self, mistake, k, h, layers=None):
        layers = layers or range(1, self.depth + 1)
        return (
            self.mistake == mistake
            and k == layers[self.at[0] % len(layers)]
            and h == self.at[1] % self.sizes[k]
        )

    def _spelt(self, table, k, of):
        options = table[self.activations[k - 1]]
        return options[self.spelling % len(options)].replace("@", of)

    def _build(self):
        weights, r = {}, self.random
        for k in range(1, self.depth + 1):
            for h in range(self.sizes[k]):
                for i in range(self.sizes[k - 1] + (self.bias != "none")):
                    if i == self.sizes[k - 1] and self.bias == "shared" and h:
                        weights[k, h, i] = weights[k, 0, i]
                    else:
                        start = round(r.uniform(0.1, 0.9) * r.choice([1, 1, 1, -0.4]), 2)
                        weights[k, h, i] = self.put((0, "w", k, h, i, 0), start)
        for u in range(self.updates):
            gradients = {slot: [] for slot in weights}
            for c in range(self.cases):
                self._case(u, c, weights, gradients)
            weights = {
                slot: self._update(u, slot, w, gradients[slot]) for slot, w in weights.items()
            }

    def _case(self, u, c, w, gradients):
        r, put, sizes, depth = self.random, self.put, self.sizes, self.depth
        first = 0 if self.fixed_data else u
        data = [
            ((first, kind, 0, n, 0, c))
            for kind, count in (("x", sizes[0]), ("t", sizes[-1]))
            for n in range(count)
        ]
        data = [put(key, self.figures.get(key, round(r.uniform(0.1, 0.9), 2))) for key in data]
        outs, nets, targets = [data[: sizes[0]]], [None], data[sizes[0] :]
        one = put((first, "one", 0, 0, 0, c), 1) if self.bias == "ones" else None
        for k in range(1, depth + 1):
            nets.append([])
            outs.append([])
            for h in range(sizes[k]):
                signals, own = list(outs[k - 1]), [w[k, h, i] for i in range(sizes[k - 1])]
                if takes_nets := "net" in self.shown and self._is(
                    "nets", k, h, range(2, depth + 1)
                ):
                    signals = nets[k - 1]
                if wrong_weight := self._is("wrong-weight", k, h):
                    own[0] = own[1]
                if wrong_input := self._is("wrong-input", k, h):
                    signals[1] = signals[0]
                terms = [
                    "*".join(pair[:: 1 - 2 * (self.spelling % 2)])
                    for pair in zip(own, signals, strict=True)
                ]
                if self.bias != "none":
                    terms.insert(
                        self.spelling % 3 and len(terms),
                        w[k, h, sizes[k - 1]] + f"*{one}" * bool(one),
                    )
                text = f"SUM({','.join(terms)})" if self.spelling > 8 else "+".join(terms)
                nets[k].append(
                    put((u, "net", k, h, 0, c), text, takes_nets or wrong_weight or wrong_input)
                )
                outs[k].append(
                    put((u, "out", k, h, 0, c), self._spelt(self.spellings, k, nets[k][h]))
                )
        is_wrong = self.mistake == "loss"
        squares = [
            f"0.5*({t}{'+' if is_wrong else '-'}{y})^2"
            for t, y in zip(targets, outs[-1], strict=True)
        ]
        put((u, "loss", depth, 0, 0, c), "+".join(squares), is_wrong)
        deltas = []
        for k in range(depth, 0, -1):
            above, deltas = deltas, []
            for h in range(sizes[k]):
                if k == depth:
                    error, short = (
                        self.factor + "({}-{})".format(*(targets[h], outs[k][h])[:: self.sign]),
                        False,
                    )
                else:
                    paths = [f"{delta}*{w[k + 1, g, h]}" for g, delta in enumerate(above)]
                    short = len(paths) > 1 and self._is("one-path", k, h, range(1, depth))
                    error = "+".join(paths[:1] if short else paths)
                error = put((u, "error", k, h, 0, c), error, short)
                other = self._is("other-slope", k, h, range(1, depth))
                slope = put(
                    (u, "slope", k, h, 0, c), self._spelt(self.slopes, k, outs[k][h - other]), other
                )
                bare, flipped = (
                    self._is(name, k, h, range(1, depth)) for name in ("no-slope", "sign")
                )
                text = "-" * flipped + (error if bare else f"{error}*{slope}")
                deltas.append(put((u, "delta", k, h, 0, c), text, bare or flipped))
                for i, signal in enumerate(
                    [*outs[k - 1], one or "1"][: sizes[k - 1] + (self.bias != "none")]
                ):
                    lacks = i == 0 and self._is("no-input", k, h)
                    if i < sizes[k - 1] or self.bias in ("own", "ones"):
                        text = deltas[h] + f"*{signal}" * (not lacks and signal != "1")
                        gradients[k, h, i].append(put((u, "gradient", k, h, i, c), text, lacks))

    def _update(self, u, slot, weight, gradients):
        if not gradients:
            return weight
        total = (
            gradients[0]
            if self.cases == 1
            else f"({'+'.join(gradients)})" + "/3" * (self.spelling % 2)
        )
        lacks = self.rate != "0.3" and slot[2] == 0 and self._is("no-rate", *slot[:2])
        change = self.put(
            (u, "change", *slot, 0), total if lacks else f"{self.rate}*{total}", lacks
        )
        text = f"{weight}{'+' if self.sign > 0 else '-'}{change}"
        if "new" in self.shown:
            text = self.put((u, "new", *slot, 0), text)
            if u == self.updates - 1:
                return text
        return self.put((u + 1, "w", *slot, 0), text)

    def _slip(self):
        """Type over one formula, or have one of its references point at the wrong cell."""
        slides_back = self.writer in (linked_layouts, held_out)
        if self.mistake == "slid" and slides_back and self.random.random() < 0.5:
            slides = [
                each for each in linked_layouts.slides_back(self.figures) if each[0][1] != "loss"
            ]
            if slides:
                key, self.figures[key] = self.random.choice(slides)
                self.wrong = [key]
                return
        keys = [key for key, text in self.figures.items() if isinstance(text, str) and "<" in text]
        key = self.random.choice([key for key in keys if key[1] != "loss"])
        self.wrong = [key]
        if self.mistake == "typed-over":
            self.figures[key] = 0.0777
        else:
            used = self.random.choice(re.findall(f"<rate>|{range_layouts.KEY}", self.figures[key]))
            self.figures[key] = self.figures[key].replace(used, "ZZ9")

    def places(self):
        """Give each figure a sheet, a row and a column."""
        r, places = random.Random(self.seed), {"rate": (0, 1, 2)}
        keys = [key for key in self.figures if key != "rate"]
        parts = list(dict.fromkeys(key[1:] for key in keys))
        if self.layout == "by-neuron":
            parts.sort(key=lambda p: (p[0] not in ("x", "t", "one", "w", "net", "out"), p[1], p[2]))
        elif self.spelling % 4 == 0:  # weights listed input by input
            kinds = list(dict.fromkeys(p[0] for p in parts))
            parts.sort(key=lambda p: (kinds.index(p[0]), p[1], p[3], p[2]))
        if self.layout.startswith("shuffled"):
            r.shuffle(parts)
        columns = {part: n for n, part in enumerate(dict.fromkeys(p[:4] for p in parts))}
        tops, spots, top = {}, [(a, b) for a in range(12) for b in range(12)], 0
        r.shuffle(spots)
        for block in dict.fromkeys(p[:2] for p in parts):
            tops[block], top = top, top + 4
        for key in keys:
            u, kind, k, h, i, c = key
            row, column = u * self.cases + c, columns[key[1:5]]
            if self.layout == "alternating":
                row = u * (self.cases + 1) + (self.cases if kind in ("change", "new") else c)
            if self.layout in ("blocks", "sheets", "scattered", "blocks-across", "turned-blocks"):
                row, column = tops[kind, k] + h, i + 5 * c
                if self.layout == "scattered":
                    down, across = spots[tops[kind, k] // 4]
                    row, column = 5 * down + h, 16 * across + column
                row += u * top * (self.layout in ("blocks", "turned-blocks"))
            if self.layout == "blocks-across":
                column += 16 * u
            row = {"upwards": 30 - row, "staircase": 4 * row + h}.get(self.layout, row)
            column = {"right-to-left": 400 - column, "staircase": column + u}.get(
                self.layout, column
            )
            if self.layout in ("columns", "shuffled-columns", "turned-blocks"):
                row, column = column, row
            if self.layout == "spaced":
                row, column = 2 * row, 3 * column
            if self.layout == "wrapped":
                row, column = row * (len(columns) // 10 + 2) + column // 10, column % 10
            sheet = u * (self.layout == "sheets")
            if self.layout == "backward-apart":
                sheet = int(kind in ("error", "slope", "delta", "gradient", "change", "new"))
            places[key] = sheet, row + 4, column + 2
        return places

    def is_fixed(self, key):
        """Say whether every update reads this one cell, so that references to it are locked."""
        if key == "rate" or (key[1] in ("x", "t", "one") and self.fixed_data):
            return True
        is_bias = key[1] == "w" and key[4] == self.sizes[key[2] - 1]
        return is_bias and self.bias in ("frozen", "shared")

    def book(self):
        """Return the workbook, and the addresses of the cells with the mistake."""
        if self.writer:
            return self.writer.book_of(self)
        book, places = openpyxl.Workbook(), self.places()
        book.active.title = "step0"
        for n in range(1, max(place[0] for place in places.values()) + 1):
            book.create_sheet(f"step{n}")
        written = {str(key): key for key in places}

        def address(key, home=None):
            sheet, row, column = places[key]
            lock = "$" * (self.is_fixed(key) and home is not None)
            return (
                f"step{sheet}!" * (sheet != home) + f"{lock}{get_column_letter(column)}{lock}{row}"
            )

        for key, text in self.figures.items():
            sheet, row, column = places[key]
            if isinstance(text, str):
                text = "=" + re.sub(
                    r"<(rate|\(.*?\))>", lambda m, s=sheet: address(written[m[1]], s), text
                )
            book[f"step{sheet}"].cell(row, column, text)
        return book, {address(key) for key in self.wrong}


def outcome(sheet, is_scrambled=False):
    """Audit a sheet, and say how that went."""
    book, wrong = scrambled(*sheet.book(), sheet.seed) if is_scrambled else sheet.book()
    try:
        result = xlnn.audit(book)
    except xlnn.Refusal:
        return "wrong, refused" if wrong else "right, refused"
    causes = [finding for finding in result.findings if finding.cause != "follows"]
    named = {cell.replace("'", "") for each in causes for cell in (each.cell, *each.copies)}
    if not wrong:
        updates = sheet.updates * (2 if sheet.layout == "two-drawings" else 1)
        is_whole = (list(result.layers), result.updates) == (sheet.sizes, updates)
        return "right, ACCUSED" if named else "right, passed" if is_whole else "right, misread"
    if named & wrong:
        return "wrong, named" if named <= wrong else "wrong, named with others"
    is_noted = any(
        cell in note.replace("'", "") for note in result.notes for cell in wrong if "today" in note
    )
    return (
        "wrong, other cell"
        if named
        else "wrong, noted as harmless today"
        if is_noted
        else "wrong, MISSED"
    )


def sheet_for(seed):
    """Plant a mistake in every other sheet, in a layout from the set that the seed falls in."""
    layout = next((SETS[first][seed % 5] for first in reversed(SETS) if seed >= first), "")
    return Sheet(seed, layout, MISTAKES[seed // 2 % len(MISTAKES)] if seed % 2 else None)


if __name__ == "__main__":
    counts = Counter()
    for seed in range(*map(int, sys.argv[1:3])):
        counts[result := outcome(sheet := sheet_for(seed), "scrambled" in sys.argv)] += 1
        if result not in ("right, passed", "wrong, named"):
            print(
                seed,
                result,
                sheet.mistake,
                sheet.layout,
                sheet.sizes,
                sheet.updates,
                sheet.cases,
                sheet.bias,
                sheet.wrong[:1],
            )
    print(dict(sorted(counts.items())))
