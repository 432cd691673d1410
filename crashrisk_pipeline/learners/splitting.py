"""C4.5's choice of split (Quinlan, 1993), with its later charge for numeric thresholds (Quinlan, 1996).

Information here is in bits times weight: entropy multiplied by the number of rows.
"""

import math
from typing import NamedTuple

import numpy as np

from .jit import helper
from .table import Table
from .tally import Tally, count_rows, make_tally, slot_between, take_column

LEAF = -1
TINY = 1e-6  # sums of fractional weights that differ by less are equal

SPLIT = np.dtype([("gain", float), ("ratio", float), ("low", np.int64), ("high", np.int64)])
"""A column's best split. The gain is negative if it has none; a numeric one cuts between slots `low` and `high`."""


class Splitter(NamedTuple):
    """Settings and working space."""

    min_leaf: float
    sets_average: np.ndarray  # by column
    tally: Tally
    splits: np.ndarray  # by column
    known: np.ndarray  # class counts of the rows that have a value
    below: np.ndarray  # and of those below a threshold


def make_splitter(table: Table, min_leaf: float) -> Splitter:
    # Columns like identifiers have huge gains, which would put the average out of every other column's reach.
    is_ordinary = table.is_numeric | (np.diff(table.starts) - 2 < 0.3 * table.weights.sum())
    sets_average = is_ordinary if is_ordinary.any() else ~is_ordinary
    splits = np.zeros(len(is_ordinary), SPLIT)
    return Splitter(float(min_leaf), sets_average, make_tally(table), splits, *np.zeros((2, table.n_classes)))


@helper
def choose_split(
    table: Table, rows: np.ndarray, weights: np.ndarray, total: float, splitter: Splitter
) -> tuple[int, int]:
    """The column (or LEAF) with the best gain ratio among those of at least average gain, and the slot to cut at."""
    count_rows(table, rows, weights, splitter.tally)
    gains, n_gains = 0.0, 0
    for column in range(len(splitter.splits)):
        split = splitter.splits[column]
        split.gain = -1
        size = take_column(table, column, rows, splitter.tally)
        if size > 1 and table.is_numeric[column]:
            _rate_thresholds(size, total, splitter, split)
        elif size > 1:
            _rate_branches(size, total, splitter, split)
        if split.gain >= 0 and splitter.sets_average[column]:
            gains += split.gain
            n_gains += 1

    best, best_ratio = LEAF, 0.0
    for column in range(len(splitter.splits) if n_gains else 0):
        split = splitter.splits[column]
        if split.gain >= 0 and split.gain >= gains / n_gains - 1e-3 * total and split.ratio > best_ratio + TINY:
            best, best_ratio = column, split.ratio
    if best == LEAF or not table.is_numeric[best]:
        return best, 0
    return best, slot_between(table, splitter.splits[best].low, splitter.splits[best].high)


@helper
def _rate_branches(size: int, total: float, splitter: Splitter, split: np.record) -> None:
    """Rate one branch for each value. At least two must be large enough."""
    tally = splitter.tally
    n_large = 0
    for i in range(size):
        n_large += tally.totals[i] >= splitter.min_leaf - TINY
    if n_large < 2:
        return
    n_known, gain = _sum_known(size, splitter)
    split_information = _n_log_n(total) - _n_log_n(total - n_known)
    for i in range(size):
        term = _n_log_n(tally.totals[i])
        split_information -= term
        gain -= term
        for label in range(len(splitter.known)):
            gain += _n_log_n(tally.counts[i, label])
    split.gain = gain if gain > 0 else 0.0
    split.ratio = split.gain / split_information


@helper
def _rate_thresholds(size: int, total: float, splitter: Splitter, split: np.record) -> None:
    """Rate the threshold with the most gain, less the bits that it takes to say which threshold it is."""
    tally, known, below = splitter.tally, splitter.known, splitter.below
    n_known, information = _sum_known(size, splitter)
    min_side = max(splitter.min_leaf, min(25.0, 0.1 * n_known / len(known))) - TINY
    n_below, n_thresholds = 0.0, 0
    for i in range(size - 1):
        n_below += tally.totals[i]
        n_thresholds += min_side <= n_below <= n_known - min_side
    if n_thresholds == 0:
        return

    charge = math.log2(n_thresholds)
    best_gain, n_below = charge, 0.0
    for label in range(len(known)):
        below[label] = 0
    for i in range(size - 1):
        n_below += tally.totals[i]
        n_above, share, deviation = n_known - n_below, n_below / n_known, 0.0
        for label in range(len(known)):
            below[label] += tally.counts[i, label]
            excess = below[label] - share * known[label]
            deviation += excess * excess / (known[label] + 1e-300)
        # Chi-squared is at least the gain in nats and needs no logarithm, so it rules most thresholds out cheaply.
        if n_below < min_side or n_above < min_side or deviation < best_gain * math.log(2) * share * (1 - share):
            continue
        sides = _n_log_n(n_below) + _n_log_n(n_above)
        gain = information - sides
        for label in range(len(known)):
            gain += _n_log_n(below[label]) + _n_log_n(known[label] - below[label])
        if gain > best_gain + TINY:
            best_gain, split.gain = gain, gain - charge
            split.ratio = split.gain / (_n_log_n(total) - _n_log_n(total - n_known) - sides)
            split.low, split.high = tally.slots[i], tally.slots[i + 1]


@helper
def _sum_known(size: int, splitter: Splitter) -> tuple[float, float]:
    """Fill `splitter.known`, and return its total and its information."""
    total = information = 0.0
    for label in range(len(splitter.known)):
        count = 0.0
        for i in range(size):
            count += splitter.tally.counts[i, label]
        splitter.known[label] = count
        total += count
        information -= _n_log_n(count)
    return total, information + _n_log_n(total)


@helper
def _n_log_n(n: float) -> float:
    return n * math.log2(n) if n > TINY else 0.0
