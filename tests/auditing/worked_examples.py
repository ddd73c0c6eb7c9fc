"""Three published worked examples, and the ways in which a student might type them in.

An example is a list of sections, and a section maps each label to its figure.
"""

import openpyxl

# Matt Mazur, "A Step by Step Backpropagation Example": 2-2-2, a frozen bias for each layer.
MAZUR = [
    {"i1": 0.05, "i2": 0.1},
    {"t1": 0.01, "t2": 0.99},
    {"w1": 0.15, "w2": 0.2, "w3": 0.25, "w4": 0.3, "w5": 0.4, "w6": 0.45, "w7": 0.5, "w8": 0.55},
    {"b1": 0.35, "b2": 0.6, "eta": 0.5},
    {"net h1": 0.3775, "out h1": 0.593269992, "net h2": 0.3925, "out h2": 0.596884378},
    {"net o1": 1.105905967, "out o1": 0.75136507, "net o2": 1.224921404, "out o2": 0.772928465},
    {"E1": 0.274811083, "E2": 0.023560026, "E": 0.298371109},
    {"dE/do1": 0.74136507, "do1/dnet": 0.186815602, "dnet/dw5": 0.593269992, "dE/dw5": 0.082167041},
    {"w5+": 0.35891648, "w6+": 0.408666186, "w7+": 0.51130127, "w8+": 0.561370121},
    {"dE1/dnet": 0.138498562, "dE1/dh1": 0.055399425, "dE2/dh1": -0.019049119},
    {"dE/dh1": 0.036350306, "dh1/dnet": 0.241300709, "dE/dw1": 0.000438568},
    {"w1+": 0.149780716, "w2+": 0.19956143, "w3+": 0.24975114, "w4+": 0.29950229},
]
# Han and Kamber, "Data Mining: Concepts and Techniques": 3-2-1, to three decimals.
HAN_KAMBER = [
    {"x1": 1, "x2": 0, "x3": 1},
    {"w14": 0.2, "w15": -0.3, "w24": 0.4, "w25": 0.1, "w34": -0.5, "w35": 0.2},
    {"w46": -0.3, "w56": -0.2},
    {"b4": -0.4, "b5": 0.2, "b6": 0.1},
    {"class": 1, "l": 0.9},
    {"I4": -0.7, "O4": 0.332, "I5": 0.1, "O5": 0.525, "I6": -0.105, "O6": 0.474},
    {"Err6": 0.1311, "Err5": -0.0065, "Err4": -0.0087},
    {"w46+": -0.261, "w56+": -0.138},
    {"w14+": 0.192, "w15+": -0.306, "w24+": 0.4, "w25+": 0.1, "w34+": -0.508, "w35+": 0.194},
    {"b6+": 0.218, "b5+": 0.194, "b4+": -0.408},
]
# Negnevitsky, "Artificial Intelligence": 2-2-1 on one case of XOR, with thresholds.
NEGNEVITSKY = [
    {"w13": 0.5, "w14": 0.9, "w23": 0.4, "w24": 1.0, "w35": -1.2, "w45": 1.1},
    {"th3": 0.8, "th4": -0.1, "th5": 0.3},
    {"x1": 1, "x2": 1, "yd": 0, "alpha": 0.1},
    {"y3": 0.525, "y4": 0.8808, "y5": 0.5097, "e": -0.5097},
    {"d5": -0.1274, "dw35": -0.0067, "dw45": -0.0112, "dth5": 0.0127},
    {"d3": 0.0381, "d4": -0.0147},
    {"dw13": 0.0038, "dw23": 0.0038, "dth3": -0.0038},
    {"dw14": -0.0015, "dw24": -0.0015, "dth4": 0.0015},
    {"w13+": 0.5038, "w14+": 0.8985, "w23+": 0.4038, "w24+": 0.9985},
    {"w35+": -1.2067, "w45+": 1.0888},
    {"th3+": 0.7962, "th4+": -0.0985, "th5+": 0.3127},
]
EXAMPLES = {
    "Mazur": (MAZUR, (2, 2, 2)),
    "Han and Kamber": (HAN_KAMBER, (3, 2, 1)),
    "Negnevitsky": (NEGNEVITSKY, (2, 2, 1)),
}
# Each gives the row and column of a figure, from its section, its place in that, and in the whole.
ARRANGEMENTS = {
    "one column": lambda section, n, count: (count + section, 0),
    "one row": lambda section, n, count: (0, count),
    "a row a section": lambda section, n, count: (3 * section, n),
    "label and figure along rows": lambda section, n, count: (section, 2 * n),
    "a column a section": lambda section, n, count: (n, 3 * section),
    "two abreast": lambda section, n, count: (5 * section + n // 2, n % 2),
}


def typed_in(sections, arrangement, written=lambda label, figure: figure, **changes):
    """Return the workbook, and the address of each label's figure."""
    book, places = openpyxl.Workbook(), {}
    for section, figures in enumerate(sections):
        for n, (label, figure) in enumerate(figures.items()):
            row, column = ARRANGEMENTS[arrangement](section, n, len(places))
            cell = book.active.cell(row + 2, column + 2, written(label, changes.get(label, figure)))
            places[label] = cell.coordinate
            beside = (cell.offset(0, -1), cell.offset(-1, 0))
            if room := next((each for each in beside if each.value is None), None):
                room.value = label
    return book, places
