"""A table's cases are told here from what else lies among them and beside them."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xlnn.arrays import Flags
from xlnn.data.column import Column
from xlnn.data.labels import key_of
from xlnn.data.summaries import STATISTIC, statistics, totals
from xlnn.data.table import Note, Table, no_rows

_TOTAL = re.compile(r"((grand )?tota(l|ls|les|is)( general| geral)?|sum|summe|suma|soma):?")
_MAX_FOOTER_ROWS = 6


def trimmed(table: Table, wanted: Sequence[str], learning: bool) -> Table:
    """Drop empty rows and nameless empty columns, and with a note all else that is no case."""
    table = _without_neighbours(table, wanted, learning)
    table = _only(table, np.asarray(table.filled.any(axis=1)))
    finders = (_footers, "totals"), (statistics, "totals"), (_footers, "totals")
    for find, caption in (*finders, (_headings, "headings"), (totals, "totals")):
        dropped = find(table)
        rows = np.flatnonzero(dropped).tolist()
        notes = [Note(caption, table.first_filled(row).place(row)) for row in rows]
        table = _only(replace(table, notes=(*table.notes, *notes)), ~dropped) if rows else table
    return table


def _only(table: Table, kept: Flags) -> Table:
    if not kept.any():
        raise no_rows(table.label)
    return table if kept.all() else table.take(np.flatnonzero(kept))


def _without_neighbours(table: Table, wanted: Sequence[str], learning: bool) -> Table:
    """Beyond an empty column, columns that end at another row are another table."""
    blocks: list[list[Column]] = [[]]
    for column in table.columns:
        if column.has_header or column.filled.any():
            blocks[-1].append(column)
        else:
            blocks.append([])
    if not (blocks := list(filter(None, blocks))):
        raise no_rows(table.label)
    keys = {key_of(part) for name in wanted for part in (name, *name.split(","))}

    def has(block: list[Column]) -> set[str]:
        return keys & {key_of(column.name) for column in block}

    def end(block: list[Column]) -> int:
        return max(int(np.flatnonzero(column.filled).max(initial=0)) for column in block)

    main = max(blocks, key=lambda block: (len(has(block)), end(block)))
    # Targets that stand alone belong with the columns beside them, however far those go.
    whole = has(main) and (len(main) > len(has(main)) or not learning)
    columns, notes = [], list(table.notes)
    for block in blocks:
        if whole and has(block) <= has(main) and abs(end(block) - end(main)) > 1 + end(main) / 20:
            notes += [Note("beside", column.name) for column in block]
        else:
            columns += block
    return replace(table, columns=tuple(columns), notes=tuple(notes))


def _footers(table: Table) -> Flags:
    """Flag the last rows, for as long as their words show that they are no cases."""
    end = table.rows
    labels = [table.row_label(row) for row in range(max(end - _MAX_FOOTER_ROWS, 0), end)]
    has_total = any(map(_TOTAL.fullmatch, labels))
    while end > 1:
        label, cells = table.row_label(end - 1), table.filled[end - 1]
        is_remark = " " in label and (len(cells) > 2 or ": " in label) and not cells[1:].any()
        is_statistic = STATISTIC.fullmatch(label) and has_total
        if not (_TOTAL.fullmatch(label) or is_remark or is_statistic):
            break
        end -= 1
    return np.arange(table.rows) >= end


def _headings(table: Table) -> Flags:
    """Flag the header where it is repeated, the units under it, and the titles of sections."""
    named = [column for column in table.columns if column.has_header]
    echoes = sum((column.holds([column.name]) for column in named), np.zeros(table.rows, int))
    repeats: Flags = echoes > len(named) / 2
    wordy = ~repeats
    for column in sorted(table.columns, key=lambda column: len(column.words)):
        wordy &= np.isnan(column.numbers_or_nan)
        if not wordy.any():
            return repeats
    misplaced, labelled = np.zeros(table.rows, int), np.zeros(table.rows, bool)
    numeric = 0
    for column in table.columns:
        cases = column.take(np.flatnonzero(~wordy & ~repeats))
        if cases.kind == "category":
            labelled |= column.holds(cases.words)
        else:
            numeric += 1
            misplaced += column.holds(column.neither_numbers_nor_dates)
    headers = np.append(True, repeats)
    alone = (table.filled.sum(axis=1) == 1) & (len(table.columns) > 1)
    units = headers[:-1] & ~labelled & (misplaced >= 1) & (numeric >= 2)
    titles = alone & ((misplaced == 1) | np.append(repeats[1:], False))
    return np.asarray(repeats | (wordy & (units | titles)))
