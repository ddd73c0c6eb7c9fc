"""Layouts for `layouts.Sheet` with links, names, look-ups and cells that play no part."""

import re
from ast import literal_eval
from itertools import product

import openpyxl
from openpyxl.utils import get_column_letter
from openpyxl.workbook.defined_name import DefinedName

from tests.auditing.page_layouts import SQUARE, numbered
from tests.auditing.range_layouts import DATA, KEY, OF_NEURON, OF_WEIGHT, address

SPELLINGS = {
    "sigmoid": ["1/(1+EXP(-@))", "1/(1+EXP(-1*(@)))", "1/(1+2.71828^(-@))", "(1/(1+EXP(-@)))"],
    "tanh": ["TANH(@)", "(EXP(@)-EXP(-@))/(EXP(@)+EXP(-@))", "(2/(1+EXP(-2*@)))-1"],
    "relu": ["MAX(0,@)", "IF(@>0,@,0)", "MAX(@,0)"],
    "identity": ["@"],
}
SLOPES = {
    "sigmoid": ["@*(1-@)", "(1-@)*@", "(@)*(1-@)"],
    "tanh": ["(1-@^2)", "1-POWER(@,2)"],
    "relu": ["IF(@>0,1,0)", "IF(@>0,1,0)", "--(@>0)"],
    "identity": ["1"],
}
TERM = rf"(?:{KEY}|ZZ9)(?:\*(?:{KEY}|ZZ9))?"
NET = rf"SUM\({TERM}(?:,{TERM})+\)|{TERM}(?:\+{TERM})+"


def slides_back(figures):
    """Yield each key, with its formula after one reference slid to the update before."""
    for key, text in figures.items():
        for used in dict.fromkeys(re.findall(KEY, str(text))):
            now = literal_eval(used[1:-1])
            before = (now[0] - 1, *now[1:])
            if figures.get(before, figures[now]) != figures[now]:
                yield key, text.replace(used, f"<{before}>")


class Draft:
    """Holds a sheet's figures and its owner's extra cells while they are given places."""

    def __init__(self, sheet):
        self.sheet, self.figures, self.wrong = sheet, dict(sheet.figures), list(sheet.wrong)
        self.figures["rate"] = 0.3 if sheet.rate == "0.3" else sheet.figures["rate"]
        self.title, self.places, self.names = "Sheet1", {}, {}
        self.locked = {key for key in sheet.figures if sheet.is_fixed(key)}
        self.column_locked = set()

    def of(self, u, *kinds):
        """List the figures of these kinds in one update, in the order of working."""
        return [key for key in self.sheet.figures if key[0] == u and key[1] in kinds]

    def place(self, key, row, column):
        self.places[key] = self.title, row, column

    def add(self, row, column, entry, is_locked=False):
        """Put a label, a number or a formula in an extra cell, and return a reference to it."""
        self.figures[key := ("extra", len(self.figures))] = entry
        self.place(key, row, column)
        self.locked |= {key} if is_locked else set()
        return f"<{key}>"

    def rewrite(self, pattern, replacement):
        for key, text in self.figures.items():
            if isinstance(text, str):
                self.figures[key] = re.sub(pattern, replacement, text)

    def reference(self, text, home):
        first, *last = (
            "rate" if each == "<rate>" else literal_eval(each[1:-1]) for each in text.split(":")
        )
        title, row, column = self.places[first]
        if first in self.names and not last and (title == home or first in self.locked):
            return self.names[first]
        if first in self.column_locked and first not in self.locked and title == home:
            return f"${get_column_letter(column)}{row}"
        lock = "$" * (first in self.locked)
        ends = [address(self.places[key], title, lock) for key in last]
        return ":".join([address(self.places[first], home, lock), *ends])

    def written(self):
        """Return the workbook, and the addresses of the cells with the mistake."""
        assert len(set(self.places.values())) == len(self.figures)
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title in dict.fromkeys(place[0] for place in self.places.values()):
            book.create_sheet(title)
        for key, (home, row, column) in self.places.items():
            value = self.figures[key]
            if isinstance(value, str) and (key[0] != "extra" or re.search("<|ZZ9", value)):
                value = "=" + re.sub(
                    f"<rate>|{KEY}(?::{KEY})?", lambda m, h=home: self.reference(m[0], h), value
                )
            book[home].cell(row, column, value)
            if name := self.names.get(key):  # Excel gives a copied sheet names of its own
                scope = book if home == book.sheetnames[0] else book[home]
                cell = address((home, row, column), "", "$")
                scope.defined_names[name] = DefinedName(name, attr_text=cell)
        return book, {address(self.places[key], "").replace("'", "") for key in self.wrong}


def label(key):
    _, kind, k, h, i, _ = key
    if kind in DATA:
        return f"{kind}_{h + 1}"
    return f"{kind}_{k}{h + 1}" + f"{i + 1}" * (kind in OF_WEIGHT)


def normalised(d):
    """Raw data is scaled to 0.1..0.9 on one sheet; on another, small tables lie in bands."""
    s, d.title = d.sheet, "Data"
    width = s.sizes[0] + s.sizes[-1]
    records = [
        [key for key in d.of(u, "x", "t") if key[5] == c]
        for u, c in product(range(1 if s.fixed_data else s.updates), range(s.cases))
    ]
    amounts = [[round(150 + 500 * d.figures[key]) for key in record] for record in records]
    amounts += [[200, *range(310, 360, 11)][:width], [600, *range(480, 530, 9)][:width]]
    raw = [[d.add(4 + n, 2 + m, v, True) for m, v in enumerate(r)] for n, r in enumerate(amounts)]
    whole, foot = f"{raw[0][0]}:{raw[-1][-1]}", len(raw) + 5
    low, high = (d.add(foot + n, 2, f"{f}({whole})", True) for n, f in enumerate(("MIN", "MAX")))
    for row, column, text in (
        *((2, 2, "Data penjualan"), (2, width + 4, "Normalisasi")),
        *((foot, 1, "Min"), (foot + 1, 1, "Max")),
    ):
        d.add(row, column, text)
    for n, m in product(range(len(raw)), range(width)):
        d.locked.discard(literal_eval(raw[n][m][1:-1]))
        text = f"(0.8*({raw[n][m]}-{low})/({high}-{low}))+0.1"
        if n < len(records):
            d.figures[records[n][m]] = text
            d.place(records[n][m], 4 + n, width + 4 + m)
        else:  # kept back for testing
            d.add(4 + n, width + 4 + m, text)
    d.title, top = "Pelatihan", 4
    d.add(1, 1, "Laju pembelajaran")
    d.place("rate", 1, 2)
    d.add(2, 1, "Target error")
    goal = d.add(2, 2, 0.001, True)
    bands = {
        "Bobot": ("w",),
        "Perambatan maju": ("one", "net", "out", "loss"),
        "Perambatan mundur": ("error", "slope", "delta"),
        "Koreksi bobot": ("gradient", "change", "new"),
    }
    for u, (heading, kinds) in product(range(s.updates + 1), bands.items()):
        if not (keys := d.of(u, *kinds)):
            continue
        d.add(top, 1, f"Iterasi {u + 1} - {heading}")
        tables = numbered((key[1], key[2], key[5] * (key[1] in OF_WEIGHT)) for key in keys)
        for (kind, k, _), n in tables.items():
            d.add(top + 1, 2 + 4 * n, f"{kind} {k}")
        for key in keys:
            _, kind, k, h, i, c = key
            down = (i + 1) % (s.sizes[k - 1] + 1) - (s.bias == "none") if kind in OF_WEIGHT else c
            d.place(key, top + 2 + down, 2 + 4 * tables[kind, k, c * (kind in OF_WEIGHT)] + h)
        for *_, c in (key for key in keys if key[1] == "loss"):
            left, out = 2 + 4 * len(tables), (u, "out", s.depth, 0, 0, c)
            d.add(top + 2 + c, left, f"(<{out}>-0.1)*({high}-{low})/0.8+{low}")
            d.add(top + 2 + c, left + 1, f'IF(<{(u, "loss", *out[2:])}><{goal},"Stop","Lanjut")')
        top += 7
    d.rewrite(SQUARE, r"0.5*(\1^2)")


def looked_up(d):
    """One row an update holds its cases side by side, which VLOOKUP fetches from a table above."""
    s = d.sheet
    d.add(1, 1, "Backpropagation demo: try another learning rate")
    d.add(3, 1, "Learning rate")
    d.place("rate", 3, 2)
    d.add(2, 5, "Pattern")
    count, width = 1 if s.fixed_data else s.updates * s.cases, s.sizes[0] + s.sizes[-1]
    numbers = [d.add(3 + n, 5, n + 1, True) for n in range(count)]
    rows, top, losses = [], count + 7, []
    for u in range(s.updates + 1):
        rows.append(d.of(u, "w"))
        for c in range(s.cases * (u < s.updates)):
            data = [key for key in d.of(u, "x", "t") if key[5] == c]
            if s.fixed_data:
                for m, key in enumerate(data):
                    d.place(key, 3, 6 + m)
            else:
                n, pattern = u * s.cases + c, (u, "pattern", 0, 0, 0, c)
                d.figures[pattern] = n + 1
                d.column_locked.add(pattern)
                for m, key in enumerate(data):
                    cell = d.add(3 + n, 6 + m, d.figures[key])
                    d.figures[key] = f"VLOOKUP(<{pattern}>,TABLE,{m + 2},FALSE)"
                rows[u] += [pattern, *data]
            rows[u] += [key for key in d.of(u, "one", *OF_NEURON, "gradient") if key[5] == c]
        rows[u] += d.of(u, "change", "new")
    if not s.fixed_data:
        d.rewrite("TABLE", f"{numbers[0]}:{cell}")
    for m in range(width):
        d.add(2, 6 + m, f"In {m + 1}" if m < s.sizes[0] else "Desired")
    columns, step = numbered(key[1:] for row in rows for key in row), None
    for part, n in columns.items():
        d.add(top - 1, 2 + n, "Pattern" if part[0] == "pattern" else label((0, *part)))
    for u, row in enumerate(filter(None, rows)):
        step = d.add(top + u, 1, f"{step}+1" if step else 1)
        for key in row:
            d.place(key, top + u, 2 + columns[key[1:]])
        if own := d.of(u, "loss"):
            losses.append(d.add(top + u, len(columns) + 3, "+".join(f"<{key}>" for key in own)))
            d.add(top + u, len(columns) + 4, f"ROUND(<{d.of(u, 'out')[-1]}>,0)")
    d.add(top - 1, len(columns) + 3, "Total error")
    d.add(top - 1, len(columns) + 4, "Answer")
    d.add(4, 1, "Lowest error")
    d.add(4, 2, f"MIN({losses[0]}:{losses[-1]})")
    d.rewrite(SQUARE, r"\1^2/2")


def own_names(d):
    """A blogger's list with named cells and notes, on a sheet that is copied for each update."""
    s, d.title = d.sheet, "Pass"
    d.add(2, 2, "eta")
    d.place("rate", 2, 3)
    d.names["rate"] = "eta"
    sections = {
        "What we are given": (*DATA, "w"),
        "The forward pass": ("net", "out", "loss"),
        "The backwards pass": ("error", "slope", "delta", "gradient"),
        "Updating the weights": ("change", "new"),
    }
    notes = {"net": "weighted sum", "out": "squashed", "gradient": "by the chain rule"}
    for u in range(s.updates):
        d.title, top = "Pass" + f" ({u + 1})" * (u > 0), 4
        d.add(1, 2, "Backpropagation, one step at a time")
        for heading, kinds in sections.items():
            keys = d.of(u, *kinds)
            if "new" in kinds and u == s.updates - 1:
                keys += d.of(u + 1, "w")
            d.add(top, 1, heading)
            rows = numbered(key[:5] for key in keys)
            for key in keys:
                row = top + 1 + rows[key[:5]]
                d.place(key, row, 3 + key[5])
                if key[0] == u and key[1] in ("x", "t", "w", "net", "out", "delta"):
                    d.names[key] = label(key) + "abc"[key[5]] * (s.cases > 1)
                if key[5] == 0:
                    d.add(row, 2, label(key))
                    d.add(row, 4 + s.cases, notes.get(key[1]))
            top += len(rows) + 2
    d.rewrite(SQUARE, r"0.5 * \1^2")
    d.rewrite(r"(?<=[>)])([+*])(?=[<(])", r" \1 ")


def chain_rule(d):
    """Under each pass is a table with a row a weight, which repeats the factors that it needs."""
    s, d.title, top = d.sheet, "Tarea 2", 4
    d.add(1, 1, "Regla de la cadena")
    d.add(2, 1, "η")
    d.place("rate", 2, 2)
    factors = ["delta"] if "delta" in s.shown else [k for k in ("error", "slope") if k in s.shown]
    width, slots = len(factors) + 1 + ("gradient" in s.shown), [key[2:5] for key in d.of(0, "w")]
    right, before = 3 + width * s.cases, None
    for u in range(s.updates):
        passes = d.of(u, *DATA, *OF_NEURON)
        columns = numbered(key[1:5] for key in d.of(0, *DATA, *OF_NEURON))
        d.add(top, 1, f"Iteración {u + 1}")
        for key in passes:
            d.place(key, top + 1 + key[5], 2 + columns[key[1:5]])
            if key[5] == 0:
                d.add(top, 2 + columns[key[1:5]], label(key))
        loss = f"<{d.of(u, 'loss')[0]}>"
        if before:
            d.add(top + 1, 3 + len(columns), f"({before}-{loss})/{before}")
        top, before = top + s.cases + 3, loss
        heads = [*factors, "∂net/∂w", "∂E/∂w"][:width] * s.cases
        for n, head in enumerate(["Peso", "Valor", *heads, "η", "Δw", "Nuevo"]):
            d.add(top - 1, 1 + n, head)
        for row, (k, h, i) in enumerate(slots, top):
            own = [key for key in d.of(u, *OF_WEIGHT) if key[2:5] == (k, h, i)]
            for key in own:
                column = {"w": 2, "change": right + 1, "new": right + 2}.get(key[1])
                d.place(key, row, column or 2 + width * (key[5] + 1))
            following = (u + 1, "w", k, h, i, 0)
            users = [key for key in (*own, following) if key in s.figures and key[:2] != (u, "w")]
            if own or users:
                d.add(row, 1, label(following))
            if u == s.updates - 1 and following in users:
                d.place(following, row, right + 2)
            links = {"<rate>": d.add(row, right, "<rate>")} if users else {}
            for c in range(s.cases * bool(users)):
                first = 0 if s.fixed_data else u
                signal = (u, "out", k - 1, i, 0, c) if k > 1 else (first, "x", 0, i, 0, c)
                signal = signal if i < s.sizes[k - 1] else (first, "one", 0, 0, 0, c)
                for n, used in enumerate([*((u, f, k, h, 0, c) for f in factors), signal]):
                    entry = f"<{used}>" if used in s.figures else 1
                    links[f"<{used}>"] = d.add(row, 3 + width * c + n, entry)
            for key, (used, link) in product(users, links.items()):
                if isinstance(d.figures[key], str):
                    d.figures[key] = d.figures[key].replace(used, link)
        top += len(slots) + 2
    d.column_locked = {key for key in s.figures if key[1] == "w"}
    d.rewrite(SQUARE, r"(1/2)*\1^2")


def summed_products(d):
    """Each product has a cell beside its weight, with AutoSum beneath; updates go across."""
    s, d.title = d.sheet, "Feuil1"
    right = type(s)(s.seed, s.layout).figures
    d.add(1, 1, "Pas d'apprentissage")
    d.place("rate", 1, 2)
    for u in range(s.updates + 1):
        left, rows = 1 + u * (s.cases + 4), {}

        def row_of(part, text, left=left, rows=rows):
            if part not in rows:
                rows[part] = 4 + len(rows)
                d.add(rows[part], left, text)
            return rows[part]

        def put(keys, left=left, row_of=row_of):
            for key in keys:
                d.place(key, row_of(key[1:5], label(key)), left + 2 + key[5])

        if d.of(u, "w", "out"):
            d.add(3, left, f"Itération {u + 1}")
        for key in d.of(0, *DATA):
            row_of(key[1:5], label(key) if d.of(u, *DATA) else None)
        put(d.of(u, *DATA))
        for k, h in numbered(key[2:4] for key in d.of(0, "out")):
            row_of((k, h), f"Neurone {k}.{h + 1}")
            order = list(range(s.sizes[k - 1]))
            if s.bias != "none":
                order.insert(s.spelling % 3 and len(order), len(order))
            lines = [row_of((k, h, i), label((u, "w", k, h, i, 0))) for i in order]
            for i, row in zip(order, lines, strict=True):
                if (weight := (u, "w", k, h, i, 0)) in s.figures:
                    d.place(weight, row, left + 1)
                    d.column_locked.add(weight)
            for c in range(s.cases * (u < s.updates)):
                key = (u, "net" if "net" in s.shown else "out", k, h, 0, c)
                is_typed = not isinstance(d.figures[key], str)
                proper = re.findall(TERM, re.search(NET, right[key])[0])
                terms = proper if is_typed else re.findall(TERM, re.search(NET, d.figures[key])[0])
                cells = [d.add(r, left + 2 + c, t) for r, t in zip(lines, terms, strict=True)]
                if not is_typed:
                    text = re.sub(NET, f"SUM({cells[0]}:{cells[-1]})", d.figures[key])
                    d.figures[key] = text
                if terms != proper:  # the mistake now lies in a product
                    d.wrong.remove(key)
                    pairs = zip(cells, terms, proper, strict=True)
                    d.wrong += [literal_eval(cell[1:-1]) for cell, a, b in pairs if a != b]
            put(key for key in d.of(u, "net", "out") if key[2:4] == (k, h))
        put(d.of(u, "loss"))
        row_of("backward", "Rétropropagation" if u < s.updates else None)
        put(d.of(u, "error", "slope", "delta"))
        put(d.of(u, "gradient"))
        put(d.of(u, "change", "new"))
    d.rewrite(SQUARE, r"POWER(\1,2)*0.5")


LAYOUTS = {
    layout.__name__.replace("_", "-"): layout
    for layout in (normalised, looked_up, own_names, chain_rule, summed_products)
}


def drafted(sheet):
    """Return the sheet with every figure in its place."""
    LAYOUTS[sheet.layout](draft := Draft(sheet))
    return draft


def book_of(sheet):
    """Return the workbook, and the addresses of the cells with the mistake."""
    return drafted(sheet).written()
