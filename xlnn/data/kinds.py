"""A column's cells and header tell whether it holds numbers, dates or categories."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from xlnn.data.dates import packed_dates, read_dates
from xlnn.data.headers import CLOCK, DATE, names_things

if TYPE_CHECKING:
    from xlnn.data.column import Column, Word

LIKELY_SERIALS = 10_959, 73_051  # 1930 to 2100
_PADDED = re.compile(r"0\d")


def infer_kind(column: Column) -> str:
    """Return `number`, `date` or `category`. A stray word among numbers makes no categories."""
    if column.duration:
        return "number"
    if _is_padded(column):
        return "category"
    numeric = column.parsed.numbers.keys() | column.parsed.unclear.keys()
    unread = column.unread(numeric)
    dates, unclear = column.dates if _could_be_dates(unread) else ({}, set())
    strays = column.unread(numeric | dates.keys() | unclear)
    odd = column.holds(strays).sum()
    is_date = column.holds(dates.keys() | unclear)
    read = (~np.isnan(column.numbers) | is_date | column.holds({*numeric, True, False})).sum()
    if not read or odd >= read or (len(strays) >= 5 and odd > 0.1 * read):
        return "category"
    # As in invoices 536365 and C536379.
    if names_things(column.name) and any(re.search(r"\d", str(word)) for word in strays):
        return "category"
    # As in 0, 1, 2 and "3+": a few values, where every word recurs.
    recur, numbers = strays and odd >= 3 * len(strays), column.numbers[~np.isnan(column.numbers)]
    if recur and len({*column.words, *np.unique(numbers)}) <= 12:
        return "category"
    dated = column.dated or is_date.sum() > read / 2 or _numbers_are_dates(column)
    return "date" if dated else "number"


def _is_padded(column: Column) -> bool:
    """Codes such as 0110 have one width, which zeros fill."""
    first = column.words[:1000]
    texts = [word for word in first if isinstance(word, str) and word.isdigit()]
    padded = len(set(map(len, texts))) == 1 and any(map(_PADDED.match, texts))
    return padded and len(texts) > 0.8 * len(first) - 1 and not CLOCK.search(column.name)


def _numbers_are_dates(column: Column) -> bool:
    """Serials need a date's header. So do digits such as 202101, unless there are many."""
    numbers, headed = (
        column.numbers_or_nan[~np.isnan(column.numbers_or_nan)],
        DATE.fullmatch(column.name),
    )
    if not len(numbers) or numbers.min() < LIKELY_SERIALS[0]:
        return False
    if numbers.max() < LIKELY_SERIALS[1]:
        return bool(headed)
    many = len(np.unique(numbers)) >= 12 and not names_things(column.name)
    return bool(headed or many) and not np.isnan(packed_dates(numbers)).any()


def _could_be_dates(words: Sequence[Word]) -> bool:
    """A look at the first few spares reading a long column of names as dates."""
    return any(read_dates(map(str, words[:50])))
