"""Class counts by value for a set of rows: the inner loop of both tree growing and rule growing.

One pass counts every column. Each column's counts are then taken out in order of slot, so numbers need no sorting.
"""

from typing import NamedTuple

import numpy as np

from .bitsets import add_if, list_members
from .jit import helper, look_ahead
from .table import Table


class Tally(NamedTuple):
    """Working space, reused from one set of rows to the next."""

    by_slot: np.ndarray  # classes by slots; all zero between uses
    marks: np.ndarray  # a bitset of a column's keys; empty between uses
    keys: np.ndarray  # the values of the column last taken out, as places in it
    counts: np.ndarray  # classes by values; for a numeric column, of the rows up to and including each value
    totals: np.ndarray  # the same, of all classes together


def make_tally(table: Table) -> Tally:
    width = np.diff(table.starts).max()
    return Tally(
        np.zeros((table.n_classes, table.starts[-1])),
        np.zeros(width // 64 + 1, np.uint64),
        np.empty(width, np.uint32),
        np.empty((table.n_classes, width)),
        np.empty(width),
    )


@helper
def count_rows(table: Table, rows: np.ndarray, weights: np.ndarray, tally: Tally) -> None:
    """Count every column. Each must then be taken out."""
    for i in range(len(rows)):
        row, weight = rows[i], weights[i]
        label = table.labels[row]
        look_ahead(table.slots, rows, i, 0)
        look_ahead(table.slots, rows, i, table.slots.shape[1] - 1)
        for column in range(table.slots.shape[1]):
            tally.by_slot[label, table.slots[row, column]] += weight


@helper
def take_column(table: Table, column: int, rows: np.ndarray, tally: Tally) -> int:
    """Move the counts of the values that occur, bar "missing", to `tally.counts`. Returns how many there are."""
    first, carried = np.uint64(table.starts[column]), np.float64(table.is_numeric[column])
    size = _list_keys(table, column, rows, tally)
    for label in range(table.n_classes):
        tally.by_slot[label, first] = running = 0.0
        for i in range(size):
            count = tally.by_slot[label, first + tally.keys[i]]
            tally.by_slot[label, first + tally.keys[i]] = 0
            running += count
            tally.counts[label, i] = running if carried else count
            tally.totals[i] = tally.counts[label, i] + (tally.totals[i] if label else 0.0)
    return size


@helper
def _list_keys(table: Table, column: int, rows: np.ndarray, tally: Tally) -> int:
    """List in order the values that occur: by looking at each slot, or at each row if rows are much fewer."""
    first, width = table.starts[column], table.starts[column + 1] - table.starts[column]
    if width < 16 + len(rows):
        size = 0
        for key in range(1, width - 1):
            total = 0.0
            for label in range(table.n_classes):
                total += tally.by_slot[label, np.uint64(first + key)]
            tally.keys[np.uint64(size)] = key
            size += total > 0
        return size

    for i in range(len(rows)):
        key = table.slots[rows[i], column] - first
        add_if(tally.marks, key, key > 0)
    size = list_members(tally.marks, width // 64 + 1, tally.keys)
    for word in range(width // 64 + 1):
        tally.marks[word] = 0
    return size


@helper
def slot_between(table: Table, column: int, low_key: int, high_key: int) -> int:
    """Where to cut between two numbers: at the largest training value that does not pass their midpoint."""
    low, high = table.starts[column] + low_key, table.starts[column] + high_key
    midpoint = table.numbers[low] / 2 + table.numbers[high] / 2
    while high - low > 1:
        middle = (low + high) // 2
        if table.numbers[middle] <= midpoint:
            low = middle
        else:
            high = middle
    return low
