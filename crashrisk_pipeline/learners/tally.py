"""Class counts by value for a set of rows: the inner loop of both tree growing and rule growing.

One pass counts every column. Each column's counts are then taken out in order of slot, so numbers need no sorting.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from .jit import helper
from .table import Table


class Tally(NamedTuple):
    """Working space, reused from one set of rows to the next."""

    by_slot: np.ndarray  # slots by classes; all zero between uses
    marks: np.ndarray  # a bit for each slot of a column; all zero between uses
    slots: np.ndarray  # the values of the column last taken out,
    counts: np.ndarray  # their class counts
    totals: np.ndarray  # and the sums of those


def make_tally(table: Table) -> Tally:
    width = np.diff(table.starts).max()
    return Tally(
        np.zeros((table.starts[-1], table.n_classes)),
        np.zeros(width // 64 + 1, np.uint64),
        np.empty(width, np.uint32),
        np.empty((width, table.n_classes)),
        np.empty(width),
    )


@helper
def count_rows(table: Table, rows: np.ndarray, weights: np.ndarray, tally: Tally) -> None:
    """Count every column. Each must then be taken out."""
    for i in range(len(rows)):
        row, weight = rows[i], weights[i]
        label = table.labels[row]
        for column in range(table.slots.shape[1]):
            tally.by_slot[table.slots[row, column], label] += weight


@helper
def take_column(table: Table, column: int, rows: np.ndarray, tally: Tally) -> int:
    """Move the counts of the values that occur, bar "missing", to `tally.counts`. Returns how many there are."""
    for label in range(table.n_classes):
        tally.by_slot[table.starts[column], label] = 0
    size = 0
    for i in range(_list_candidates(table, column, rows, tally)):
        slot, total = tally.slots[i], 0.0
        for label in range(table.n_classes):
            tally.counts[size, label] = tally.by_slot[slot, label]
            total += tally.by_slot[slot, label]
            tally.by_slot[slot, label] = 0
        tally.slots[size], tally.totals[size] = slot, total
        size += total > 0
    return size


@helper
def _list_candidates(table: Table, column: int, rows: np.ndarray, tally: Tally) -> int:
    """List in order the slots that may occur: all of them, or for a few rows of a wide column only the rows' own."""
    first, width = table.starts[column], table.starts[column + 1] - table.starts[column]
    if width < 16 + 2 * len(rows):
        for i in range(width - 2):
            tally.slots[i] = first + 1 + i
        return width - 2

    for i in range(len(rows)):
        code = table.slots[rows[i], column] - first
        tally.marks[code >> 6] |= np.uint64(code > 0) << np.uint64(code & 63)
    size = 0
    for word in range(width // 64 + 1):
        bits, tally.marks[word] = tally.marks[word], 0
        while bits:
            tally.slots[size] = first + 64 * word + np.int64(trailing_zeros(bits))
            size += 1
            bits &= bits - np.uint64(1)
    return size


@helper
def slot_between(table: Table, low: int, high: int) -> int:
    """Where to cut between two numbers: at the largest training value that does not pass their midpoint."""
    midpoint = table.numbers[low] / 2 + table.numbers[high] / 2
    while high - low > 1:
        middle = (low + high) // 2
        if table.numbers[middle] <= midpoint:
            low = middle
        else:
            high = middle
    return low
