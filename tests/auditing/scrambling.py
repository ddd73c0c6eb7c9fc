"""Any generated sheet can be scrambled here, in ways that leave its arithmetic as it was."""

import random
from collections import defaultdict
from itertools import count, product

import openpyxl
from openpyxl.worksheet.formula import ArrayFormula

from xlnn.book.area import Area
from xlnn.book.calc.references import TOKEN, translate

HELPERS = ("@", "ROUND(@,2)", "IF(@>0.5,1,0)", "ABS(@)", "100*@", "@-#", "AVERAGE(@,#)", "MAX(@,#)")


class Scrambler:
    """Formulas name cells by where they began, and `places` says where each one is now."""

    def __init__(self, book, seed):
        self.random, self.book = random.Random(seed), book
        self.values, self.places, self.arrays = {}, {}, set()
        self._spare = (Area.at("Notes", 1 + n // 4, 1 + n % 4 * 5) for n in count(0))
        for sheet in book:
            for cell in (cell for row in sheet.rows for cell in row if cell.value is not None):
                at, value = Area.at(sheet.title, cell.row, cell.column), cell.value
                if isinstance(value, ArrayFormula):
                    value = value.text
                    self.arrays.add(at)
                self.values[at], self.places[at] = value, at
        self.formulas = [at for at, value in self.values.items() if str(value).startswith("=")]
        runs = defaultdict(list)
        for at in self.formulas:
            runs[translate(self.values[at], 5000 - at.top, 5000 - at.left)].append(at)
        self.runs = list(runs.values())

    def some(self, items, most):
        return self.random.sample(items, min(len(items), self.random.randint(1, most)))

    def add(self, value, place=None):
        """Put an entry in a new cell, at the first free place from this one to the right."""
        taken, name = set(self.places.values()), next(self._spare)
        place = place or name
        while place in taken:
            place = place.part(0, 1)
        self.values[name], self.places[name] = value, place
        return name

    def rewritten(self, at, change):
        """Return a formula with `change(area, token)` for each of its references."""

        def each(token):
            return change(Area.parse(token[0], at.sheet), token[0]) if token["cells"] else token[0]

        return TOKEN.sub(each, self.values[at])

    def links(self):
        """Some formulas, or whole runs of them, read a cell through a link."""
        cells = [at for run in self.some(self.runs, 2) for at in run]
        for at in dict.fromkeys(cells + self.some(self.formulas, 4)):
            first = next((t for t in TOKEN.finditer(self.values[at]) if t["cells"]), None)
            if first and (used := Area.parse(first[0], at.sheet)) in self.values:
                link = self.add(f"={used}", self.random.choice([self.places[at], None]))
                self.values[at] = self.rewritten(
                    at, lambda area, text, used=used, link=link: str(link) if area == used else text
                )

    def irregular_ends(self):
        """The first or the last of some copies is spelt in another way."""
        for run in self.some(self.runs, 8):
            at = run[self.random.choice([0, -1])]
            self.values[at] = self.random.choice(["=({})", "=SUM({})", "=1*({})"]).format(
                self.values[at][1:]
            )

    def helpers(self):
        """Columns for a chart or a score are worked out from runs of cells, beside a counter."""
        for run in self.some(self.runs, 3):
            helper, counter = self.random.choice(HELPERS), None
            for before, at in zip(run[:1] + run, run, strict=False):
                counter = self.add(f"={counter}+1" if counter else 1, self.places[at])
                if before != at or "#" not in helper:
                    text = helper.replace("@", str(at)).replace("#", str(before))
                    self.add(f"={text}", self.places[at])

    def moved_cells(self):
        """A few cells are cut and pasted elsewhere, or change places."""
        for at in self.some(list(self.places), 6):
            other = self.random.choice([*self.some(list(self.places), 1), self.add("moved")])
            self.places[at], self.places[other] = self.places[other], self.places[at]

    def moved_block(self):
        """A rectangle is cut and pasted to another sheet."""
        corner = self.random.choice(list(self.places.values()))
        for at, place in self.places.items():
            down, across = place.top - corner.top, place.left - corner.left
            if place.sheet == corner.sheet and abs(down) < 4 and abs(across) < 6:
                self.places[at] = Area.at("Moved", down + 5, across + 7)

    def scattered(self):
        """Every cell changes places with another."""
        places = list(self.places.values())
        self.places = dict(zip(self.places, self.random.sample(places, len(places)), strict=True))

    def inserted_lines(self):
        """Empty rows and columns are inserted."""
        lines = self.some(list(self.places.values()), 3)
        for at, place in self.places.items():
            down = sum(place.top >= line.top for line in lines)
            self.places[at] = place.part(down, int(place.left >= lines[0].left))

    def transposed(self):
        """Rows become columns."""
        self.places = {at: Area.at(p.sheet, p.left, p.top) for at, p in self.places.items()}

    def decoys(self):
        """Numbers and labels that nothing uses fill the gaps between the cells."""
        taken = set(self.places.values())
        near = {p.part(*way) for p in taken for way in product((-2, -1, 0, 1), (-1, 0, 1))}
        for place in sorted(p for p in near - taken if min(p.top, p.left) > 0):
            number, name = round(self.random.random(), 2), next(self._spare)
            self.values[name] = self.random.choice([number, number, place.top, "note"])
            self.places[name] = place

    def written(self):
        """Return the workbook. A range that was torn apart is gathered again by links."""
        book, rows = openpyxl.Workbook(), count(1)
        book.remove(book.active)
        for title in dict.fromkeys([*self.book.sheetnames, "Notes", "Moved", "Gathered"]):
            book.create_sheet(title)

        def address(area, text, home):
            now = [self.places.get(cell, cell) for cell in area.cells()]
            whole = now[0].part(0, 0, *area.shape)
            if now != list(whole.cells()):
                top = min(next(rows) for _ in range(area.rows))
                whole = Area.at("Gathered", top, 1).part(0, 0, *area.shape)
                for link, place in zip(whole.cells(), now, strict=True):
                    book["Gathered"][link.a1] = f"={place}"
            own = whole.fixed if "$" in text else whole.a1
            return own if whole.sheet == home else f"'{whole.sheet}'!{own}"

        for at, value in self.values.items():
            place = self.places[at]
            if str(value).startswith("="):
                value = self.rewritten(at, lambda *each, p=place: address(*each, p.sheet))
            is_array = at in self.arrays
            book[place.sheet][place.a1] = ArrayFormula(place.a1, value) if is_array else value
        for name, defined in self.book.defined_names.items():
            defined.attr_text = address(Area.parse(defined.attr_text), "$", None)
            book.defined_names[name] = defined
        return book


# In the order in which they are made, each with its chance.
CHANGES = {"links": 0.4, "irregular_ends": 0.4, "helpers": 0.5, "moved_cells": 0.3}
CHANGES |= {"moved_block": 0.3, "scattered": 0.15, "inserted_lines": 0.3, "transposed": 0.3}
CHANGES |= {"decoys": 0.5}


def scrambled(book, wrong, seed, changes=None):
    """Return a workbook after these changes or random ones, and where its wrong cells now are."""
    scrambler, chance = Scrambler(book, seed), random.Random(f"changes {seed}").random
    for change in changes or [name for name, odds in CHANGES.items() if chance() < odds]:
        getattr(scrambler, change)()
    cells = (at for at in scrambler.places if str(at).replace("'", "") in wrong)
    return scrambler.written(), {str(scrambler.places[at]).replace("'", "") for at in cells}
