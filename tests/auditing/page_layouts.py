"""Layouts for `layouts.Sheet` that divide the working into pages and tables, with labels."""

from tests.auditing.habit_layouts import write
from tests.auditing.range_layouts import DATA, KEY, OF_WEIGHT

SPELLINGS = {
    "sigmoid": [
        "1/(1+(EXP(-(@))))",
        "(1/(1+EXP((-1)*@)))",
        "1/(1+2.71828183^-@)",
        "1/(1+POWER(EXP(1),-1*@))",
        "EXP(@)/(EXP(@)+1)",
        "1/(1+(1/(2.7183^@)))",
    ],
    "tanh": ["(EXP(@)-EXP(-1*@))/(EXP(@)+EXP(-1*@))", "(2/(1+EXP(-(2*@))))-1", "TANH(@)"],
    "relu": ["IF(@<0,0,@)", "IF(@<=0,0,@)", "MAX(0,(@))"],
    "identity": ["@", "(@)"],
}
SLOPES = {
    "sigmoid": ["@*(1-@)", "(@*(1-@))", "(1-@)*(@)", "(@-(@^2))"],
    "tanh": ["1-@^2", "1-(@*@)"],
    "relu": ["IF(@<=0,0,1)", "IF(@>0,1,0)"],
    "identity": ["1"],
}
FORWARD = ("net", "out", "loss")
BACKWARD = ("error", "slope", "delta", "gradient")
UPDATE = ("change", "new")
STAGES = (DATA, ("w",), FORWARD, BACKWARD, UPDATE)


def numbered(parts):
    """Number the distinct parts in the order in which they come."""
    return {part: n for n, part in enumerate(dict.fromkeys(parts))}


def worked_then_table(sheet, keys):
    """The first update is worked out in five lists side by side, and the rest in a table below."""
    lists = [[key for key in keys if key[0] == 0 and key[1] in stage] for stage in STAGES]
    spots = {key: ("Sheet1", n, 3 * m) for m, own in enumerate(lists) for n, key in enumerate(own)}
    top, later = max(map(len, lists)) + 3, [key for key in keys if key[0]]
    columns = numbered(key[1:5] for key in later)
    return spots | {
        key: ("Sheet1", top + (key[0] - 1) * sheet.cases + key[5], columns[key[1:5]])
        for key in later
    }


def pages(sheet, keys):
    """Each update is a page with a list a layer and a column a case; pages lie two abreast."""
    rows = [numbered(key[1:5] for key in keys if key[2] == k) for k in range(sheet.depth + 1)]
    height, width = max(map(len, rows)) + 3, sheet.cases + 2

    def spot(u, kind, k, h, i, c):
        left = u % 2 * (width * len(rows) + 1)
        return "Hoja1", u // 2 * height + rows[k][kind, k, h, i], left + width * k + c

    return {key: spot(*key) for key in keys}


def stacked_tables(sheet, keys):
    """Data, weights, forward pass, backward pass and changes are five tables, one under another."""
    spots, top = {}, 0
    for stage in STAGES:
        own = [key for key in keys if key[1] in stage]
        rows, columns = numbered((key[0], key[5]) for key in own), numbered(key[1:5] for key in own)
        spots |= {key: ("Tabelle1", top + rows[key[0], key[5]], columns[key[1:5]]) for key in own}
        top += len(rows) + 3
    return spots


def derivatives_beneath(sheet, keys):
    """A forward pass is one row, and beneath each figure lies the loss's derivative by it."""

    def heading(kind, k, h, i):
        if kind in ("t", "loss"):
            return sheet.depth + 1, kind == "loss", h
        return k, h, i if kind in OF_WEIGHT else 8 if kind in ("net", "delta", "one") else 9

    columns, height = numbered(sorted(heading(*key[1:5]) for key in keys)), 3 * sheet.cases + 2
    down = {"error": 1, "delta": 1, "gradient": 1, "slope": 2}
    down |= {"change": height - 3, "new": height - 2}

    def spot(u, kind, k, h, i, c):
        return "BP", height * u + 3 * c + down.get(kind, 0), columns[heading(kind, k, h, i)]

    return {key: spot(*key) for key in keys}


def restated(sheet, keys):
    """Each update has a Forward and a Backward sheet, and the second restates what it needs."""

    def tab(key):
        return f"{'Forward' if key[1] in (*DATA, 'w', *FORWARD) else 'Backward'} {key[0] + 1}"

    spots = {}
    for title in numbered(map(tab, keys)):
        own = sorted((key for key in keys if tab(key) == title), key=lambda key: key[1][0] != "=")
        rows = numbered((*key[1:3], key[5]) for key in own)
        for key in own:
            columns = numbered(each[3:5] for each in own if each[1:3] == key[1:3])
            spots[key] = title, 2 * rows[*key[1:3], key[5]], columns[key[3:5]]
    return spots


def with_copies(sheet):
    """Return the figures, with each backward pass reading its own links to the forward pass."""
    figures = dict(sheet.figures)
    keys = [key for key in figures if key != "rate"]
    for u in range(sheet.updates):
        backward = [key for key in keys if key[0] == u and key[1] in BACKWARD + UPDATE]
        for key in keys if backward else ():
            if key[1] in ("x", "t", "w", "out") and (key[0] == u or sheet.is_fixed(key)):
                figures[copy := (u, f"={key[1]}", *key[2:])] = f"<{key}>"
                for user in backward:
                    if isinstance(figures[user], str):
                        figures[user] = figures[user].replace(f"<{key}>", f"<{copy}>")
    return figures


# Each layout's habits of writing a formula, as patterns and their replacements.
OUT, TARGET, WEIGHT, GRADIENT = (
    rf"(<\(\d+, '{kind}'[^<>]*>)" for kind in ("out", "t", "w", "gradient")
)
SQUARE = rf"0\.5\*(\({KEY}[+-]{KEY}\))\^2"
HABITS = {
    worked_then_table: [(SQUARE, r"(1/2)*(\1^2)"), (rf"\({OUT}-{TARGET}\)", r"-(\2-\1)")],
    pages: [
        (SQUARE, r"(\1^2)/2"),
        (rf"\({GRADIENT}\+({KEY})\+({KEY})\)/3", r"AVERAGE(\1,\2,\3)"),
        (rf"\({GRADIENT}\+({KEY})\+({KEY})\)", r"SUM(\1,\2,\3)"),
    ],
    stacked_tables: [(SQUARE, r"0.5*POWER(\1,2)"), (r"^(.*EXP.*)$", r"ROUND(\1,4)")],
    derivatives_beneath: [
        (SQUARE, r"\1^2*0.5"),
        (rf"^{WEIGHT}-(.+)$", r"\1+(-1*\2)"),
        (rf"<rate>\*({KEY})", r"\1*<rate>"),
    ],
    restated: [(SQUARE, r"1/2*(\1)^2"), (rf"^({KEY}\*{KEY}\+.+)$", r"(\1)")],
}
LAYOUTS = {layout.__name__.replace("_", "-"): layout for layout in HABITS}


def book_of(sheet):
    """Return the workbook, and the addresses of the cells with the mistake."""
    layout = LAYOUTS[sheet.layout]
    figures = with_copies(sheet) if layout is restated else sheet.figures
    spots = layout(sheet, [key for key in figures if key != "rate"])
    book, wrong = write(sheet, figures, spots, HABITS[layout])
    for (_, kind, k, h, *_), (title, row, column) in spots.items():
        left, above = book[title].cell(row + 3, column + 2), book[title].cell(row + 2, column + 3)
        for cell in (left, above):
            if cell.value is None:
                cell.value = f"{kind.lstrip('=')} {k}.{h + 1}"
                break
    return book, wrong
