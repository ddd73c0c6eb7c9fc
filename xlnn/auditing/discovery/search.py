"""A book is read here as it is written, and then with whatever mends may make it whole."""

from collections.abc import Iterable
from itertools import chain, islice

import numpy as np

from xlnn.auditing.discovery.analogies import neuron_mends, output_mends
from xlnn.auditing.discovery.formulas import Formula, Formulas
from xlnn.auditing.discovery.given import Given
from xlnn.auditing.discovery.graph import Graph
from xlnn.auditing.discovery.reading import CheckedNetwork, Reading, reading_of
from xlnn.auditing.discovery.resweeping import (
    shared_constants,
    swept,
    unknown_activation,
    unknown_net,
)
from xlnn.auditing.findings import UNKNOWN
from xlnn.book.area import Area
from xlnn.sheets.captions import Captions

_MAX_TO_GUESS_IN, _MAX_GUESSES = 1500, 16  # formulas, and readings of them


@np.errstate(all="ignore")
def search(
    formulas: Formulas, given: Given, words: Captions
) -> tuple[list[CheckedNetwork], list[tuple[str, Area]]]:
    """Return the networks, and a caption and a cell for each place that could not be read."""
    constants: dict[Area, float] = {}

    def read(
        mends: dict[Area, Formula], is_keyed: bool = False, excused: set[Area] | None = None
    ) -> Reading:
        sweep = swept(Graph(formulas, mends, is_keyed, constants))
        return reading_of(sweep, given, words, excused)

    # Where a cell breaks a long run, starting with its mend saves reading twice.
    mends = formulas.mends_of_long_runs()
    reading = first = read(mends)
    if mends and not reading.accounts_for_mends:
        reading = read(mends := {})
    if reading.is_doubtful or not reading.networks:
        constants = shared_constants(reading.sweep)
        if constants and (other := read(mends)).has_own_activation:
            reading = other
        else:
            constants = {}
    if more := {c: m for c, m in reading.wanted(formulas.mends).items() if c not in mends}:
        is_read = not constants and mends | more == first.sweep.graph.mends
        mended = first if is_read else read(mends | more)
        if mended.improves_on(reading):
            reading, mends = mended, mends | more
    if reading.may_have_keyed_data:
        keyed = read(mends, is_keyed=True)
        is_sure = not keyed.is_doubtful and any(each.is_confirmed for each in keyed.networks)
        if is_sure or keyed.depth > reading.depth:
            return keyed.networks, keyed.unclear
    outputs = reading.wanted(output_mends(reading.sweep))
    guesses: Iterable[dict[Area, Formula]] = [outputs] if outputs else []
    is_unexplained = sum(each.cause == UNKNOWN for each in reading.causes) > 1
    if (reading.is_doubtful or is_unexplained) and len(formulas.written) <= _MAX_TO_GUESS_IN:
        guesses = chain(guesses, islice(neuron_mends(reading.sweep, reading.data), _MAX_GUESSES))
    for guess in guesses:
        other = read(mends | guess, excused=set(guess) if reading.is_doubtful else None)
        if other.bears_out(set(guess), reading):
            return other.networks, other.unclear
    if reading.networks or reading.unclear:
        return reading.networks, reading.unclear
    signs = {"unclear_activation": unknown_activation, "unclear_layer": unknown_net}
    return [], [(why, cell) for why, find in signs.items() if (cell := find(reading.sweep))]
