"""Sheets written out formula by formula in the manner of published coursework, model-labelled.

In a table, `{name}` is that column's cell in the same row, `{name-}` the one above, and `{name*}`
the whole column.
"""

import re

from openpyxl.utils import get_column_letter

from xlnn.book.calc.references import translate

TOP = 6  # the first row of a table


def table(columns, rows=6, top=TOP):
    """Lay out columns. A pair is the first row's entry and the others'; a list is repeated."""
    letters = {name: get_column_letter(n) for n, name in enumerate(columns, 1)}
    cells = {f"{letter}{top - 1}": name for name, letter in letters.items()}
    for r in range(top, top + rows):

        def address(match, r=r):
            letter, whole = letters[match[1]], match[2] == "*"
            row = r + {"-": -1, "+": 1}.get(match[2], 0)
            return f"{letter}${top}:{letter}${top + rows - 1}" if whole else f"{letter}{row}"

        for name, entry in columns.items():
            entry = entry[r > top] if isinstance(entry, tuple) else entry
            entry = entry[(r - top) % len(entry)] if isinstance(entry, list) else entry
            if isinstance(entry, str):
                entry = "=" + re.sub(r"\{(\w+)([-+*]?)\}", address, entry)
            if entry is not None:
                cells[f"{letters[name]}{r}"] = entry
    return cells


def filled(area, formula):
    """Copy a formula from the first cell of a range, such as "B2:C3", to all of it."""
    (left, top), (right, bottom) = ((c[0], int(c[1:])) for c in area.split(":"))
    return {
        f"{chr(ord(left) + c)}{top + r}": translate(formula, r, c)
        for r in range(bottom - top + 1)
        for c in range(ord(right) - ord(left) + 1)
    }


def grid(corner, *rows):
    """Put rows of entries from this cell on."""
    return {
        f"{chr(ord(corner[0]) + c)}{int(corner[1:]) + r}": entry
        for r, row in enumerate(rows)
        for c, entry in enumerate(row)
        if entry is not None
    }


def two_two_two(sigmoid="1/(1+EXP(-@))", update="@-$B$1*#", rows=6, swap=(), **changes):
    """The commonest sheet: 2-2-2, a row an update, and each gradient one long formula."""

    def weights(*numbers):
        start = (0.15, 0.2, 0.25, 0.3, 0.4, 0.45, 0.5, 0.55)
        return {
            f"w{n}": (start[n - 1], update.replace("@", f"{{w{n}-}}").replace("#", f"{{g{n}-}}"))
            for n in numbers
        }

    def neuron(name, net):
        return {name: net, f"a_{name}": sigmoid.replace("@", f"{{{name}}}")}

    d1, d2 = (f"({{a_o{n}}}-{{t{n}}})*{{a_o{n}}}*(1-{{a_o{n}}})" for n in (1, 2))
    back1 = f"({d1}*{{w5}}+{d2}*{{w7}})*{{a_h1}}*(1-{{a_h1}})"
    back2 = f"({d1}*{{w6}}+{d2}*{{w8}})*{{a_h2}}*(1-{{a_h2}})"
    columns = {"t1": 0.01, "t2": 0.99, "i1": 0.05, "i2": 0.1} | weights(1, 2, 3, 4)
    columns |= neuron("h1", "{w1}*{i1}+{w2}*{i2}") | neuron("h2", "{w3}*{i1}+{w4}*{i2}")
    columns |= weights(5, 6, 7, 8)
    columns |= neuron("o1", "{w5}*{a_h1}+{w6}*{a_h2}") | neuron("o2", "{w7}*{a_h1}+{w8}*{a_h2}")
    columns |= {"E1": "1/2*({t1}-{a_o1})^2", "E2": "0.5*POWER({t2}-{a_o2},2)", "E": "{E1}+{E2}"}
    gradients = [f"{back}*{{i{n}}}" for back in (back1, back2) for n in (1, 2)]
    gradients += [f"{d}*{{a_h{n}}}" for d in (d1, d2) for n in (1, 2)]
    columns |= {f"g{n}": text for n, text in enumerate(gradients, 1)}
    for old, new in swap:
        columns = {k: v.replace(old, new) if isinstance(v, str) else v for k, v in columns.items()}
    return {"A1": "eta", "B1": 0.5} | table(columns | changes, rows)


def xor_by_case(rows=9, swap=(), **changes):
    """2-2-1 with biases, a case a row, with the changes in columns of their own."""
    feeds = {"w1": "d1 x1", "w2": "d1 x2", "b1": "d1", "w3": "d2 x1", "w4": "d2 x2", "b2": "d2"}
    feeds |= {"v1": "d h1", "v2": "d h2", "b3": "d"}
    columns = {"x1": [0, 0, 1, 1], "x2": [0, 1, 0, 1], "t": [0, 1, 1, 0]}
    for n, w in enumerate(feeds):
        columns[w] = round(0.83 - 0.17 * n, 2), f"{{{w}-}}+{{c{w}-}}"
    columns |= {
        "n1": "SUMPRODUCT({x1}:{x2},{w1}:{w2})+{b1}",
        "n2": "SUMPRODUCT({x1}:{x2},{w3}:{w4})+{b2}",
        "h1": "1/(1+EXP(-{n1}))",
        "h2": "1/(1+EXP(-{n2}))",
        "n": "SUMPRODUCT({h1}:{h2},{v1}:{v2})+{b3}",
        "y": "1/(1+EXP(-{n}))",
        "e": "{t}-{y}",
        "E": "{e}^2",
        "d": "{e}*{y}*(1-{y})",
        "d1": "{d}*{v1}*{h1}*(1-{h1})",
        "d2": "{d}*{v2}*{h2}*(1-{h2})",
    }
    for w, factors in feeds.items():
        columns[f"c{w}"] = "*".join(["$B$1", *(f"{{{f}}}" for f in factors.split())])
        for old, new in swap:
            own = new.replace("@", w)
            columns[f"c{w}"] = columns[f"c{w}"].replace(old, own)
    return {"B1": 0.5, "B2": 0.9} | table(columns | changes, rows)


def linked_weights(rows=6):
    """2-2-1, a case a row, whose weights are links to the new weights of the row above."""
    feeds = {"w1": "d1 x1", "w2": "d1 x2", "w3": "d2 x1", "w4": "d2 x2", "v1": "d h1", "v2": "d h2"}
    columns = {"x1": [0.2, 0.9, 0.4], "x2": [0.7, 0.1, 0.6, 0.3], "t": [0.8, 0.25, 0.5, 0.1, 0.9]}
    columns |= {w: (round(0.71 - 0.23 * n, 2), f"{{new_{w}-}}") for n, w in enumerate(feeds)}
    columns |= {"n1": "{x1}*{w1}+{x2}*{w2}", "n2": "{x1}*{w3}+{x2}*{w4}"}
    columns |= {"h1": "1/(1+EXP(-{n1}))", "h2": "1/(1+EXP(-{n2}))", "n": "{h1}*{v1}+{h2}*{v2}"}
    columns |= {"y": "1/(1+EXP(-{n}))", "e": "{t}-{y}", "d": "{e}*{y}*(1-{y})"}
    columns |= {"d1": "{d}*{v1}*{h1}*(1-{h1})", "d2": "{d}*{v2}*{h2}*(1-{h2})"}
    for w, factors in feeds.items():
        columns[f"new_{w}"] = f"{{{w}}}+$B$1*" + "*".join(f"{{{f}}}" for f in factors.split())
    return {"B1": 0.5} | table(columns, rows)


def worked_example():
    """One update of 2-2-2 down a column, a partial derivative a cell, with a bias a layer."""
    cells = grid("A1", [0.05, 0.15, 0.4, 0.35, 0.01, 0.5], [0.1, 0.2, 0.45, 0.6, 0.99])
    cells |= grid("B3", [0.25, 0.5], [0.3, 0.55])
    cells |= grid(
        "A7",
        ["=B1*A1+B2*A2+D1*1", "=B3*A1+B4*A2+D1*1"],
        ["=1/(1+EXP(-A7))", "=1/(1+EXP(-B7))"],
        ["=C1*A8+C2*B8+D2*1", "=C3*A8+C4*B8+D2*1"],
        ["=1/(1+EXP(-A9))", "=1/(1+EXP(-B9))"],
        ["=(E1-A10)^2/2", "=(E2-B10)^2/2", "=A11+B11"],
        ["=-(E1-A10)", "=-(E2-B10)"],
        ["=A10*(1-A10)", "=B10*(1-B10)"],
        ["=A12*A13*C1", "=A12*A13*C2"],
        ["=B12*B13*C3", "=B12*B13*C4"],
        ["=A14+A15", "=B14+B15"],
        ["=A8*(1-A8)", "=B8*(1-B8)"],
    )
    for n, (neuron, signal) in enumerate([(a, b) for a in "AB" for b in (0, 1)], 1):
        cells[f"H{n}"] = f"={neuron}16*{neuron}17*A{signal + 1}"
        cells[f"I{n}"] = f"={neuron}12*{neuron}13*{'AB'[signal]}8"
    return cells | filled("K1:L4", "=B1-$F$1*H1")


SHARED_BIASES = {"M1": "=D1-F1*(A16*A17+B16*B17)", "M2": "=D2-F1*(A12*A13+B12*B13)"}


def logistic(**changes):
    """One sigmoid neuron on six cases under cross-entropy, with the new weights at the top."""
    columns = {"x1": [0.5, 1.5, 2.1, 3, 0.2, 2.6], "x2": [1.2, 0.4, 2, 0.7, 0.9, 1.1]}
    columns |= {"t": [0, 0, 1, 1, 0, 1], "z": "$A$1*{x1}+$B$1*{x2}+$C$1", "p": "1/(1+EXP(-{z}))"}
    columns |= {"L": "-({t}*LN({p})+(1-{t})*LN(1-{p}))", "e": "{p}-{t}"}
    columns |= {"g1": "{e}*{x1}", "g2": "{e}*{x2}"}
    new = ["=A1-$E$1*AVERAGE(H6:H11)", "=B1-$E$1*AVERAGE(I6:I11)", "=C1-$E$1*AVERAGE(G6:G11)"]
    top = grid("A1", [0.3, -0.2, 0.1, None, 0.1, "=AVERAGE(F6:F11)"], new)
    return top | table(columns | changes)


def in_matrices():
    """3-2-2 on one case as columns, with tanh and softmax, in MMULT."""
    cells = grid("A1", [0.5, None, 0.1, 0.4, -0.3, 0.2], [-1.2, None, 0.7, -0.5, 0.6, -0.1], [0.8])
    cells |= grid("C5", [0.3, -0.8, 0.05, None, 1], [0.9, 0.25, -0.15, None, 0]) | {"A5": 0.1}
    cells |= {"A9:A10": "=MMULT(C1:E2,A1:A3)+F1:F2", "C9:C10": "=MMULT(C5:D6,B9:B10)+E5:E6"}
    cells |= filled("B9:B10", "=TANH(A9)") | filled("D9:D10", "=EXP(C9)")
    cells |= filled("E9:E10", "=D9/SUM(D$9:D$10)") | filled("F9:F10", "=E9-G5")
    cells |= {"G9:G10": "=MMULT(TRANSPOSE(C5:D6),F9:F10)"} | filled("H9:H10", "=G9*(1-B9^2)")
    cells |= {"I9": "=-SUMPRODUCT(G5:G6,LN(E9:E10))"}
    cells |= {"C12:E13": "=MMULT(H9:H10,TRANSPOSE(A1:A3))"} | filled("F12:F13", "=H9")
    cells |= {"C15:D16": "=MMULT(F9:F10,TRANSPOSE(B9:B10))"} | filled("E15:E16", "=F9")
    return cells | filled("C18:F19", "=C1-$A$5*C12") | filled("C21:E22", "=C5-$A$5*C15")
