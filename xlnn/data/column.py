"""A column of a table is read as numbers, as dates or as categories."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from xlnn.arrays import Flags, Floats, Ints
from xlnn.book.area import column_letters
from xlnn.book.block import Block, CellError
from xlnn.data.dates import date_format, date_text, packed_dates, read_dates
from xlnn.data.durations import are_plainly_durations, duration_format, form_of, read_durations
from xlnn.data.kinds import LIKELY_SERIALS, infer_kind
from xlnn.data.labels import key_of, merged
from xlnn.data.numbers import (
    MISSING,
    NO_NUMBER,
    TRUTH,
    USUAL,
    ParsedNumbers,
    not_a_number,
    parse_numbers,
    tidied,
)
from xlnn.errors import BadInput

Word = str | bool | CellError

# Digits that would not survive as a number: 007, or a card's sixteen.
CODE = re.compile(r"0\d+|\d{16,}")
_UNIT = re.compile(r"(?<=\d) ?(?![eE]\d)[^\W\d][\w/²³]*\.?$|(?<=\d) ?°[CF]?$")


def stand_in_header(position: int) -> str:
    """Name a column that has no header after its letters."""
    return f"Column {column_letters(position)}"


def encode(cells: Sequence[Word | None]) -> tuple[Ints, tuple[Word, ...]]:
    """Return each cell's index into the distinct words, with -1 for None, and those words."""
    words = tuple(word for word in dict.fromkeys(cells) if word is not None)
    index = {None: -1} | {word: code for code, word in enumerate(words)}
    return np.fromiter(map(index.__getitem__, cells), np.int64, len(cells)), words


@dataclass(frozen=True, eq=False)
class Places:
    """Places give the address in the user's file of each row's cells."""

    prefix: str
    rows: Ints
    pattern: str = "{letters}{row}"

    def __call__(self, row: int, position: int) -> str:
        cell = self.pattern.format(row=self.rows[row], letters=column_letters(position))
        return self.prefix + cell


@dataclass(frozen=True, eq=False)
class Column:
    """Each cell is a number, or one of `words`, or empty."""

    name: str
    position: int  # from 1
    places: Places
    numbers: Floats  # NaN in every other cell
    codes: Ints  # into `words`; -1 in every other cell
    words: tuple[Word, ...] = ()
    dated: bool = False  # the numbers are dates' serials
    usual: Mapping[str, str] = field(default_factory=lambda: USUAL)  # its file's decimal mark
    categorical: bool = False  # a frame or a number format says so, whatever the cells hold
    declared: str = ""  # the kind that an option gives it; a category is then taken as typed
    missing: frozenset[str] = frozenset()  # the keys of more values that mean an empty cell
    known_form: str = ""  # of amounts of time, where a number format or a model tells it

    def take(self, rows: Ints) -> "Column":
        """Return the column with these rows alone."""
        used, codes = np.unique(np.append(-1, self.codes[rows]), return_inverse=True)
        return replace(
            self,
            places=replace(self.places, rows=self.places.rows[rows]),
            numbers=self.numbers[rows],
            codes=codes[1:] - 1,
            words=tuple(self.words[code] for code in used[1:]),
        )

    def place(self, row: int) -> str:
        """Return the address of this row's cell, for a message."""
        return self.places(row, self.position)

    @property
    def has_header(self) -> bool:
        """Tell whether the file gave the column a name."""
        return self.name != stand_in_header(self.position)

    @cached_property
    def filled(self) -> Flags:
        """Flag the rows whose cell is not empty."""
        return ~np.isnan(self.numbers) | (self.codes >= 0)

    def holds(self, words: Iterable[Word]) -> Flags:
        """Flag the rows that hold one of these words."""
        wanted = set(words)
        flags: Flags = np.array([word in wanted for word in self.words] + [False])[self.codes]
        return flags

    @cached_property
    def kind(self) -> str:
        """Return `number`, `date` or `category`, as it was declared or as the cells suggest."""
        if self.declared or self.categorical:
            return self.declared or "category"
        return infer_kind(self)

    @cached_property
    def numbers_or_nan(self) -> Floats:
        """Return the cells that read as numbers, with NaN in the others."""
        return self._known(self._with(self.parsed.numbers | self.durations))

    @cached_property
    def durations(self) -> dict[str, float]:
        """Return the days that each text stands for, if the column holds amounts of time."""
        texts = [word for word in self.words if isinstance(word, str)]
        if not (self.known_form or len(read_durations(texts[:50])) > len(texts[:50]) / 4):
            return {}
        found = read_durations(texts)
        rest = len(self.unread(found.keys() | self.parsed.numbers.keys()))
        plain = are_plainly_durations(found) and rest <= len(found) / 5
        return found if self.known_form or plain else {}

    @cached_property
    def duration(self) -> str:
        """Return the form in which the column writes amounts of time, if it holds them."""
        return self.known_form or (form_of(self.durations) if self.durations else "")

    @cached_property
    def stray_words(self) -> list[str | CellError]:
        """List the words that are neither numbers, under any decimal mark, nor empty."""
        return self.unread({*self.parsed.numbers, *self.parsed.unclear, *self.durations})

    @property
    def neither_numbers_nor_dates(self) -> set[str]:
        """Return the texts that are out of place among numbers and among dates."""
        dates, unclear = self.dates
        return {word for word in self.stray_words if isinstance(word, str)} - dates.keys() - unclear

    @cached_property
    def as_numbers(self) -> Floats:
        """Return the cells as numbers, and refuse any that is neither a number nor empty."""
        for word in self.unread({*self.parsed.numbers, *self.durations}):
            title = f'The column "{self.name}"'
            raise not_a_number(word, self.parsed, title, self._first(word))
        return self.numbers_or_nan

    @cached_property
    def as_dates(self) -> Floats:
        """Return the cells as dates' serials, and refuse any that is neither a date nor empty."""
        dates, unclear = self.dates
        numbers = {text for text, n in self.parsed.numbers.items() if n >= LIKELY_SERIALS[0]}
        for word in self.unread(dates.keys() | numbers):
            doubt = "whose day and month could be either way round"
            why = doubt if word in unclear else "where a date was expected"
            fix = "Write the dates as year-month-day, like 2024-03-25."
            problem = f'The column "{self.name}" holds "{word}", {why}.'
            raise BadInput(problem, fix, self._first(word))
        return self._known(self._serials)

    @cached_property
    def texts(self) -> tuple[Ints, tuple[str, ...]]:
        """Return each row's index into the cells as text, or -1, and those texts."""
        for word in self.words:
            if isinstance(word, CellError) and not self._is_missing(word.code):
                problem = f'The column "{self.name}" holds the error {word}.'
                raise BadInput(problem, "Mend the formula, or empty the cell.", self._first(word))
        is_number = ~np.isnan(self.numbers)
        numbers, which = np.unique(self.numbers[is_number], return_inverse=True)
        codes = self.codes.copy()
        codes[is_number] = len(self.words) + which
        as_text = date_text if self.dated else "{:.15g}".format
        texts = [*map(label_of, self.words), *map(as_text, numbers.tolist())]
        return _renumbered(codes, texts, self._is_missing)

    @cached_property
    def spellings(self) -> tuple[Ints, tuple[str, ...]]:
        """Return each row's index into the labels as they are typed, or -1, and those labels."""
        # Among words that are declared to be labels, NA is Namibia or North America.
        gaps = MISSING - {"na"} if self.declared == "category" and self.stray_words else MISSING
        return _renumbered(*self.texts, lambda text: text.lower() in gaps)

    @cached_property
    def categories(self) -> tuple[Ints, tuple[str, ...]]:
        """Return each row's index into the labels, or -1, and the labels with variants merged."""
        return merged(*self.spellings, as_typed=self.declared == "category")

    @property
    def has_variants(self) -> bool:
        """Tell whether any category is written in two ways, such as `Lima` and `LIMA`."""
        return self.kind == "category" and len(self.categories[1]) < len(self.spellings[1])

    @property
    def values(self) -> Floats:
        """Return numbers, serials or indexes of labels, as the kind asks, with NaN where empty."""
        if self.kind == "category":
            return np.where(self.categories[0] < 0, np.nan, self.categories[0])
        return self.as_dates if self.kind == "date" else self.as_numbers

    @property
    def number_format(self) -> str:
        """Return the format in which a spreadsheet should show `cells`."""
        if self.kind != "date":
            return duration_format(self.duration) if self.duration else "General"
        serials = self._serials
        return date_format(dated=bool((serials >= 1).any()), timed=bool(np.nansum(serials % 1)))

    def cells(self) -> Block:
        """Return the cells as a spreadsheet would hold them, with numbers and dates parsed."""
        known = self.parsed.numbers | self.durations if self.kind == "number" else {}
        shown = {t: n for t, n in known.items() if not (t.lower() in TRUTH or CODE.fullmatch(t))}
        numbers = np.where(self.holds([True, False]), np.nan, self._with(shown))
        numbers = self._serials if self.kind == "date" else numbers
        return Block.of_codes(np.where(np.isnan(numbers), self.codes, -1), self.words, numbers)

    @cached_property
    def parsed(self) -> ParsedNumbers:
        """Return the numbers among the words. Those of a declared number may share a unit."""
        texts = [word for word in self.words if isinstance(word, str)]
        units = {
            m[0].strip() for t in texts if self.declared == "number" and (m := _UNIT.search(t))
        }
        if len(units) != 1:
            return parse_numbers(texts, self.usual)
        bare = {text: _UNIT.sub("", text) for text in texts}
        found = parse_numbers(bare.values(), self.usual)
        return found._replace(
            numbers={t: found.numbers[b] for t, b in bare.items() if b in found.numbers}
        )

    @cached_property
    def dates(self) -> tuple[dict[str, float], set[str]]:
        """Return the serial of each text that is a date, and the texts that could be two."""
        return read_dates(word for word in self.words if isinstance(word, str))

    @cached_property
    def _serials(self) -> Floats:
        numbers = self._with(self.parsed.numbers | self.dates[0])
        packed = packed_dates(numbers)
        return np.where(np.isnan(packed), numbers, packed)

    def unread(self, read: Iterable[str]) -> list[str | CellError]:
        """List the words that are not among these, and do not mean an empty cell."""
        known = set(read)
        words = [word for word in self.words if not isinstance(word, bool) and word not in known]
        words = [word for word in words if tidied(str(word)).lower() not in NO_NUMBER]
        return [word for word in words if not self._is_missing(str(word))]

    def _is_missing(self, text: str) -> bool:
        return bool(self.missing) and key_of(text) in self.missing

    def _known(self, numbers: Floats) -> Floats:
        """Empty the cells that hold a value which was declared missing."""
        if not self.missing:
            return numbers
        codes = list(parse_numbers(self.missing).numbers.values())
        typed = self.holds(word for word in self.words if self._is_missing(str(word)))
        return np.where(typed | np.isin(numbers, codes), np.nan, numbers)

    def _first(self, word: Word) -> str:
        return self.place(int(self.holds([word]).argmax()))

    def _with(self, read: Mapping[str, float]) -> Floats:
        if not self.words:
            return self.numbers
        values = [w if isinstance(w, bool) else read.get(str(w), np.nan) for w in self.words]
        return np.where(self.codes < 0, self.numbers, np.array(values, float)[self.codes])


def _renumbered(
    codes: Ints, texts: Sequence[str], is_gap: Callable[[str], bool]
) -> tuple[Ints, tuple[str, ...]]:
    """Give equal texts one code, and gaps -1."""
    labels: dict[str, int] = {}
    indexes = [-1 if is_gap(text) else labels.setdefault(text, len(labels)) for text in texts]
    return np.array([*indexes, -1])[codes], tuple(labels)


def label_of(word: Word) -> str:
    """Return a word as a spreadsheet would show it, without stray spaces."""
    return str(word).upper() if isinstance(word, bool) else tidied(str(word))
