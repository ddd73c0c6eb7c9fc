"""Layouts for `layouts.Sheet` that were written without sight of the audit, to measure it."""

import re
from ast import literal_eval
from itertools import product

from openpyxl.utils import get_column_letter
from openpyxl.worksheet.formula import ArrayFormula
from openpyxl.worksheet.table import Table, TableColumn

from tests.auditing import linked_layouts
from tests.auditing.linked_layouts import TERM, label
from tests.auditing.page_layouts import SQUARE, numbered
from tests.auditing.range_layouts import DATA, KEY, OF_NEURON, OF_WEIGHT, address

SPELLINGS = {
    "sigmoid": ["1/(1+EXP(-@))", "1/(1+EXP(-(@)))", "1/(1+EXP(-@))", "1/(1+2.718281828^(-@))"],
    "tanh": ["TANH(@)", "TANH(@)", "(EXP(@)-EXP(-@))/(EXP(@)+EXP(-@))"],
    "relu": ["MAX(0,@)", "IF(@>0,@,0)", "IF(@<0,0,@)"],
    "identity": ["@"],
}
SLOPES = {
    "sigmoid": ["@*(1-@)", "@*(1-@)", "(1-@)*@"],
    "tanh": ["(1-@^2)", "(1-@*@)"],
    "relu": ["IF(@>0,1,0)"],
    "identity": ["1"],
}
CELL = rf"(?:{KEY}|ZZ9)"
BATCH = rf"\({CELL}\+{CELL}\+{CELL}\)(?:/3)?"


def key_of(reference):
    return literal_eval(reference[1:-1])


class Draft(linked_layouts.Draft):
    """Also holds the formulas as they should be, array formulas, and the columns of a table."""

    def __init__(self, sheet):
        super().__init__(sheet)
        self.right = type(sheet)(sheet.seed, sheet.layout).figures
        self.arrays, self.headings, self.row_locked = {}, {}, set()

    def of(self, u, *kinds):
        return [key for key in self.figures if key[0] == u and key[1] in kinds]

    def replace(self, keys, old, new):
        for key in keys:
            if isinstance(self.figures[key], str):
                self.figures[key] = self.figures[key].replace(old, new)

    def signal(self, u, k, i, c):
        """Return the key of what enters layer k."""
        key = (u, "x", 0, i, 0, c) if k == 1 else (u, "out", k - 1, i, 0, c)
        return key if key in self.figures else (0, *key[1:])

    def products(self, u, k, h, c):
        """Return a neuron's sum of products as it is written, then its weights and its signals."""
        count, order = self.sheet.sizes[k - 1], 1 - 2 * (self.sheet.spelling % 2)
        weights = [f"<{(u, 'w', k, h, i, 0)}>" for i in range(count)]
        signals = [f"<{self.signal(u, k, i, c)}>" for i in range(count)]
        pairs = zip(weights, signals, strict=True)
        return "+".join("*".join(pair[::order]) for pair in pairs), weights, signals

    def add_with_plus(self):
        self.rewrite(rf"SUM\(({TERM}(?:,{TERM})+)\)", lambda m: re.sub(",(?=[<Z])", "+", m[1]))

    def split(self, key, pattern):
        """Give parts of a formula cells of their own, which take any mistake that lies in them."""
        proper = list(dict.fromkeys(re.findall(pattern, self.right[key])))
        parts = list(dict.fromkeys(re.findall(pattern, str(self.figures[key])))) or proper
        cells = [("extra", len(self.figures) + n) for n in range(len(parts))]
        for cell, part, right in zip(cells, parts, proper, strict=True):
            self.figures[cell] = part
            self.replace([key], part, f"<{cell}>")
            if part != right:
                self.wrong = [*(each for each in self.wrong if each != key), cell]
        return cells

    def pass_again(self, *kinds):
        """Copy these figures of the last update, so that they use the trained weights."""
        s, last = self.sheet, self.sheet.updates - 1
        is_slip = s.mistake in ("typed-over", "slid")
        copied = self.of(last, *kinds)
        copied += self.of(0, "x") * ("x" in kinds and s.fixed_data and last > 0)
        weights = [key for key in self.of(last, "w") if not s.is_fixed(key)]
        for key in weights:
            self.figures.setdefault((last + 1, *key[1:]), f"<{(last, 'new', *key[2:])}>")
        copies = {key: (last + 1, *key[1:]) for key in copied + weights}
        for key in copied:
            value = (self.right if is_slip else s.figures)[key]
            self.figures[copies[key]] = (
                re.sub(KEY, lambda m: f"<{copies.get(key_of(m[0]), key_of(m[0]))}>", value)
                if isinstance(value, str)
                else round(1 - value, 2)
            )
            self.wrong += [copies[key]] * (key in s.wrong and not is_slip)

    def reference(self, text, home):
        keys = [key_of(each) for each in re.findall(KEY, text)]
        if keys and keys[0] in self.row_locked - self.locked and self.places[keys[0]][0] == home:
            places = (self.places[key] for key in keys)
            return ":".join(f"{get_column_letter(column)}${row}" for _, row, column in places)
        return super().reference(text, home)

    def written(self):
        book, wrong = super().written()
        for first, *others in self.arrays.values():
            title, *corner = self.places[first]
            cell = book[title].cell(*corner)
            ends = [address(self.places[key], title) for key in (first, *others[-1:])]
            cell.value = ArrayFormula(":".join(ends), cell.value)
            for key in others:
                book[title].cell(*self.places[key][1:]).value = None
        if self.headings:
            format_as_table(book.active, self.headings)
        return book, wrong


def format_as_table(page, headings):
    """Make a table from row 4 down, whose formulas name the cells of their own row by heading."""
    columns = [TableColumn(id=n, name=name) for n, name in enumerate(headings.values(), 1)]
    area = f"A4:{[*headings][-1]}{page.max_row}"
    page.add_table(Table(displayName="Table1", ref=area, tableColumns=columns))
    for cell in (cell for row in page.iter_rows(5) for cell in row if cell.data_type == "f"):
        cell.value = re.sub(
            rf"(?<![:A-Z])([A-Z]+){cell.row}(?![\d:])",
            lambda m: f"Table1[[#This Row],[{headings[m[1]]}]]" if m[1] in headings else m[0],
            cell.value,
        )


def as_range(d, grid):
    """Return a range that gives each cell of a block the reference that it has, if there is one."""
    first, rows, columns = grid[0][0], range(len(grid)), range(len(grid[0]))
    if all(each == first for line in grid for each in line):
        return first
    _, top, left = d.places[key_of(first)]
    for turn, down, across in product((1, -1), (1, 0), (1, 0)):
        steps = {(r, c): (r * down, c * across)[::turn] for r, c in product(rows, columns)}
        if all(
            d.places[key_of(grid[r][c])][1:] == (top + a, left + b)
            for (r, c), (a, b) in steps.items()
        ):
            return ("{}:{}" if turn > 0 else "TRANSPOSE({}:{})").format(first, grid[-1][-1])
    return None


def as_array(d, grid):
    """Enter a block as one array formula, where one of a handy length does the work."""
    keys, s = [key for line in grid for key in line], d.sheet
    if any(key in d.wrong or not isinstance(d.figures[key], str) for key in keys):
        return
    (u, kind, k, *_), texts, matrix = keys[0], {key: d.figures[key] for key in keys}, ""
    for key in keys:
        h, c = key[3], key[5]
        if kind in ("net", "out"):
            text, weights, signals = d.products(u, k, h, c)
            corner = d.products(u, k, 0, 0)
            matrix = f"MMULT({corner[1][0]}:{weights[-1]},{corner[2][0]}:{signals[-1]})"
        elif kind in ("error", "delta") and k < s.depth and s.sizes[k + 1] > 1:
            above = range(s.sizes[k + 1])
            paths = [((u, "delta", k + 1, g, 0, c), (u, "w", k + 1, g, h, 0)) for g in above]
            text = "+".join("<{}>*<{}>".format(*path) for path in paths)
            delta, weight = ((u, name, k + 1, 0, 0, 0) for name in ("delta", "w"))
            matrix = f"MMULT(TRANSPOSE(<{weight}>:<{paths[-1][1]}>),<{delta}>:<{paths[-1][0]}>)"
        else:
            break
        texts[key] = texts[key].replace(text, "@")
    shape, *other_shapes = {re.sub(KEY, "{}", text) for text in texts.values()}
    if other_shapes or "MAX" in shape or shape.count("{}") > 6:
        return
    ranges = [
        as_range(d, [[re.findall(KEY, texts[key])[n] for key in line] for line in grid])
        for n in range(shape.count("{}"))
    ]
    if None not in ranges and (len(keys) > 1 or "@" in shape):
        d.figures[keys[0]] = shape.format(*ranges).replace("@", matrix)
        d.arrays[keys[0]] = keys


def whole_matrices(d):
    """A blogger's z = Wa + b, a band an update, with each matrix entered as one array formula."""
    s, d.title = d.sheet, "Matrix form"
    d.add(1, 2, "Backpropagation in matrix form (Ctrl+Shift+Enter)")
    d.add(2, 2, "alpha")
    d.place("rate", 2, 3)
    d.add_with_plus()
    blocks = {}
    for key in (key for key in s.figures if key != "rate"):
        u, kind, k, h, i, c = key
        is_bias = kind in OF_WEIGHT and i == s.sizes[k - 1]
        name = kind, k, is_bias, c * (kind in OF_WEIGHT)
        blocks.setdefault((u, name), {}).setdefault(h, []).append(key)
    forward = (*DATA, "w", "net", "out", "loss")
    names = list(dict.fromkeys(name for _, name in blocks))
    bands = (
        numbered(sorted((name for name in names if name[0] in forward), key=lambda n: n[1])),
        numbered(name for name in names if name[0] not in forward),
    )
    for (u, name), lines in blocks.items():
        band = name[0] not in forward
        top, left = 5 + 12 * u + 5 * band, 2 + 4 * bands[band][name]
        d.add(top, left, f"{name[0]}{' (bias)' * name[2]} [{name[1]}]")
        for h, line in lines.items():
            for n, key in enumerate(line):
                d.place(key, top + 1 + h, left + n)
    for lines in blocks.values():
        as_array(d, list(lines.values()))
    for u in range(s.updates):
        d.add(4 + 12 * u, 1, f"Step {u + 1}")


def carried_down(d):
    """Each row is a case with every weight, copied from the row above; a third are Excel tables."""
    s, d.title = d.sheet, "Training"
    d.add(1, 1, "Lab 4: multilayer perceptron")
    d.add(2, 1, "LR")
    d.place("rate", 2, 2)
    given = [key[1:5] for key in d.of(0, *DATA) + d.of(0, "w")]
    worked = [key[1:5] for key in d.of(0, *OF_NEURON) + d.of(0, *OF_WEIGHT[1:])]
    columns, above = {part: 3 + n for part, n in numbered(given + worked).items()}, {}
    headings = ["Epoch", "Sample", *(label((0, *part, 0)) for part in columns), "Abs error", "OK"]
    for n, heading in enumerate(headings, 1):
        d.add(4, n, heading)
        if s.spelling % 3 == 0:
            d.headings[get_column_letter(n)] = heading
    d.locked, gaps = {"rate"}, []
    for u, c in product(range(s.updates), range(s.cases)):
        row, is_last = 5 + u * s.cases + c, c == s.cases - 1
        d.add(row, 1, u + 1)
        d.add(row, 2, c + 1)
        own = [key for key in d.of(u, *OF_NEURON, "gradient") if key[5] == c]
        own += d.of(u, "change", "new") * is_last
        for key in own:
            d.place(key, row, columns[key[1:5]])
        for part in dict.fromkeys(given):
            key = (u, *part, c * (part[0] != "w"))
            if key in s.figures and key not in d.places:
                d.place(key, row, columns[part])
                above[part] = f"<{key}>"
            else:
                above[part] = d.add(row, columns[part], above[part])
                used = key if key in s.figures else (0, *key[1:])
                d.replace(own + d.of(u + 1, "w") * is_last, f"<{used}>", above[part])
        out, target = (u, "out", s.depth, 0, 0, c), above["t", 0, 0, 0]
        gaps.append(d.add(row, len(headings) - 1, f"ABS({target}-<{out}>)"))
        d.add(row, len(headings), f"IF({gaps[-1]}<0.1,1,0)")
    for key in d.of(s.updates, "w"):
        d.place(key, row + 1, columns[key[1:5]])
    d.add(2, 4, "MAE")
    d.add(2, 5, f"AVERAGE({gaps[0]}:{gaps[-1]})")


def totals_beneath(d):
    """An epoch is a sheet with the weights above their gradients; the last tries unseen inputs."""
    s = d.sheet
    d.pass_again("x", "net", "out")
    d.add_with_plus()
    passes = sorted(d.of(0, *DATA, "net", "out"), key=lambda key: (key[2], key[1] == "out"))
    passes += d.of(0, "loss") + d.of(0, "error", "slope", "delta")
    columns = {part: 2 + n for part, n in numbered(key[1:5] for key in passes).items()}
    slots = {key[2:5]: 3 + len(columns) + n for n, key in enumerate(d.of(0, "w"))}
    d.row_locked, foot = {key for key in d.figures if key[1] == "w"}, 7 + s.cases
    for u in range(s.updates + 1):
        d.title = f"Epoch {u + 1}" if u < s.updates else "Test"
        d.add(3, 1, "Parameters")
        for key in d.of(u, *OF_WEIGHT):
            row = {"w": 3, "gradient": 6 + key[5], "change": foot + 1, "new": foot + 2}[key[1]]
            d.place(key, row, slots[key[2:5]])
            if key[1] == "w":
                d.add(2, slots[key[2:5]], label(key))
            elif key[2:5] == (1, 0, 0):
                d.add(row, 1, f"Row {key[5] + 1}" if key[1] == "gradient" else key[1])
        for key in d.of(u, *DATA, *OF_NEURON):
            d.place(key, 6 + key[5], columns[key[1:5]])
            if key[5] == 0:
                d.add(5, columns[key[1:5]], label(key))
            if key[1] in ("net", "out"):
                text, w, x = d.products(u, *key[2:4], key[5])
                d.replace([key], text, f"SUMPRODUCT({x[0]}:{x[-1]},{w[0]}:{w[-1]})")
        if u == s.updates:
            out = f"<{(u, 'out', s.depth, 0, 0, 0)}>"
            d.add(foot, 1, "Prediction")
            d.add(foot, 2, f'IF({out}>=0.5,"Yes","No")')
            break
        losses = d.of(u, "loss")
        d.add(foot, 1, "Total")
        d.add(foot, columns[losses[0][1:5]], f"SUM(<{losses[0]}>:<{losses[-1]}>)")
        for key in d.of(u, "change", "new") + d.of(u + 1, "w"):
            for total in d.split(key, BATCH) if key in d.right else ():
                d.place(total, foot, slots[key[2:5]])
                if total not in d.wrong:
                    first, _, last = re.findall(KEY, d.figures[total])
                    name = "AVERAGE" if d.figures[total].endswith("/3") else "SUM"
                    d.figures[total] = f"{name}({first}:{last})"
    d.title = "Epoch 1"
    d.add(1, 1, "Learning rate")
    d.place("rate", 1, 2)
    d.rewrite(SQUARE, r"(\1^2)/2")


def small_steps(d):
    """A neuron is a column that restates its inputs, with rows for e^-net, 1 - out and its loss."""
    s, d.title, top = d.sheet, "Лист1", 3
    d.add(1, 1, "Скорость обучения")
    d.place("rate", 1, 2)
    neurons = numbered((k, h) for k in range(1, s.depth + 1) for h in range(s.sizes[k]))
    inputs = range(max(s.sizes[:-1]))
    steps = [*product(inputs, ("вход", "w")), (3, "w"), (0, "net"), (0, "exp"), (1, "exp")]
    steps += [(0, name) for name in ("out", "t", "E", "loss", "error", "1-out", "slope", "delta")]
    steps += [(i, kind) for kind in OF_WEIGHT[1:] for i in (*inputs, 3)]
    for u in range(s.updates + 1):
        spots = {}
        for key in d.of(u, "t", *OF_NEURON, *OF_WEIGHT):
            _, kind, k, h, i, c = key
            k = k or s.depth
            spots[key] = (3 if i == s.sizes[k - 1] else i, kind), k, h, c
            pattern, name = {
                "out": (rf"EXP\(-?(?:{CELL}|\({CELL}\))\)", "exp"),
                "slope": (rf"\(1-{CELL}\)", "1-out"),
                "loss": (rf"0\.5\*\({KEY}[+-]{KEY}\)\^2", "E"),
            }.get(kind, ("", ""))
            for n, part in enumerate(d.split(key, pattern) if name else ()):
                spots[part] = ((0, name), k, n, c) if kind == "loss" else ((n, name), k, h, c)
        for _, _, k, h, _, c in d.of(u, "out"):
            users = [(u, kind, k, h, 0, c) for kind in ("net", "out")]
            for i in range(s.sizes[k - 1]):
                link, used = ("extra", len(d.figures)), f"<{d.signal(u, k, i, c)}>"
                d.figures[link], spots[link] = used, ((i, "вход"), k, h, c)
                own = [*users, (u, "gradient", k, h, i, c)]
                d.replace([key for key in own if key in d.figures], used, f"<{link}>")
        rows = numbered(step for step in steps if any(step == at[0] for at in spots.values()))
        d.add(top, 1, f"Шаг {u + 1}" if spots else None)
        for key in d.of(u, "x", "one"):
            column = 2 + key[5] * (len(neurons) + 3) + (key[3] if key[1] == "x" else s.sizes[0])
            d.add(top, column, label(key))
            d.place(key, top + 1, column)
        for (k, h), c in product(neurons, range(s.cases * bool(spots))):
            d.add(top + 2, 2 + c * (len(neurons) + 3) + neurons[k, h], f"Нейрон {k}.{h + 1}")
        for (i, name), n in rows.items():
            d.add(top + 3 + n, 1, f"{name} {'b' if i == 3 else i + 1}")
        for key, (step, k, h, c) in spots.items():
            d.place(key, top + 3 + rows[step], 2 + c * (len(neurons) + 3) + neurons[k, h])
        top += len(rows) + 5


def answer_key(d):
    """A teacher's givens lie on a drawing; the key marks answers, and shows that the loss fell."""
    s, d.title, top = d.sheet, "Aufgabe", 3
    d.pass_again("net", "out", "loss")
    d.add(1, 1, "Übung 7: Rechnen Sie die Backpropagation für dieses Netz durch.")
    d.add(2, 1, "Lernrate")
    d.place("rate", 2, 2)
    for k, h in ((k, h) for k, size in enumerate(s.sizes) for h in range(size)):
        d.add(6 + 6 * h, 1 + 4 * k, f"Neuron {k}.{h + 1}")
    for key in d.of(0, "w"):
        row, column = 4 + 6 * key[3] + key[4], 4 * key[2] - 1
        d.add(row, column - 1, label(key) + " =")
        d.place(key, row, column)
    data = [key for u in range(s.updates) for key in d.of(u, *DATA)]
    rows, columns = numbered((key[0], key[5]) for key in data), numbered(key[1:5] for key in data)
    for part, n in columns.items():
        d.add(23, 2 + n, label((0, *part, 0)))
    for key in data:
        d.place(key, 24 + rows[key[0], key[5]], 2 + columns[key[1:5]])
    d.title, d.locked = "Lösung", d.locked | set(d.places)
    for n, heading in enumerate(("Größe", "Lösung", "Ihre Antwort", "Kontrolle") * s.cases):
        d.add(1, 2 + n, heading)
    for u in range(s.updates + 1):
        d.add(top, 1, f"{u + 1}. Lernschritt" if u < s.updates else "Probe")
        for letter, kinds in zip(
            "abcd",
            (("w",), ("net", "out", "loss"), ("error", "slope", "delta"), OF_WEIGHT[1:]),
            strict=True,
        ):
            keys = [key for key in d.of(u, *kinds) if key not in d.places]
            rows = numbered(key[1:5] for key in keys)
            d.add(top + 1, 1, f"{letter})")
            for key in keys:
                row, left = top + 1 + rows[key[1:5]], 2 + 4 * key[5]
                d.add(row, left, label(key))
                d.place(key, row, left + 1)
                if key[1] in ("out", "delta", "new"):
                    answer = d.add(row, left + 2, None)
                    check = f'IF(ABS({answer}-<{key}>)<0.001,"richtig","falsch")'
                    d.add(row, left + 3, f'IF({answer}="","",{check})')
            top += len(rows) + 1
        top += 2
    before, after = (f"<{d.of(u, 'loss')[0]}>" for u in (s.updates - 1, s.updates))
    d.add(top, 2, f'"Der Fehler sinkt um "&TEXT({before}-{after},"0.0000")')
    if "net" in s.shown:  # slopes are taken at the net, as the textbook writes them
        out = r"<\((\d+), 'out'([^<>]*)>"
        same, net = r"<\(\1, 'out'\2>", r"<(\1, 'net'\2>"
        d.rewrite(rf"{out}\*\(1-{same}\)", f"EXP(-{net})/(1+EXP(-{net}))^2")
        d.rewrite(rf"\(1-{out}\^2\)", f"(1-TANH({net})^2)")
        d.rewrite(rf"IF\({out}>0,1,0\)", f"IF({net}>0,1,0)")
    d.rewrite(SQUARE, r"1/2*\1^2")


LAYOUTS = {
    layout.__name__.replace("_", "-"): layout
    for layout in (whole_matrices, carried_down, totals_beneath, small_steps, answer_key)
}


def drafted(sheet):
    """Return the sheet with every figure in its place."""
    LAYOUTS[sheet.layout](draft := Draft(sheet))
    return draft


def book_of(sheet):
    """Return the workbook, and the addresses of the cells with the mistake."""
    return drafted(sheet).written()
