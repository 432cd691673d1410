"""C4.5's choice of split (Quinlan, 1993), with its later charge for numeric thresholds (Quinlan, 1996).

Information here is in bits times weight: entropy multiplied by the number of rows.
"""

import math
from typing import NamedTuple

import numpy as np

from .entropy import TINY, n_log_n, tabulate_n_log_n
from .jit import helper
from .table import Table
from .tally import Tally, count_rows, make_tally, slot_between, take_column

LEAF = -1

SPLIT = np.dtype([("gain", float), ("ratio", float), ("low", np.int64), ("high", np.int64)])
"""A column's best split. The gain is negative if it has none; a numeric one cuts between keys `low` and `high`."""


class Splitter(NamedTuple):
    """Settings and working space."""

    min_leaf: float
    sets_average: np.ndarray  # by column
    tally: Tally
    splits: np.ndarray  # by column
    chi_squared: np.ndarray  # by threshold
    logs: np.ndarray


def make_splitter(table: Table, min_leaf: float) -> Splitter:
    # Columns like identifiers have huge gains, which would put the average out of every other column's reach.
    is_ordinary = table.is_numeric | (np.diff(table.starts) - 2 < 0.3 * table.weights.sum())
    sets_average = is_ordinary if is_ordinary.any() else ~is_ordinary
    tally, splits, logs = make_tally(table), np.zeros(len(is_ordinary), SPLIT), tabulate_n_log_n(table.weights.sum())
    return Splitter(float(min_leaf), sets_average, tally, splits, np.empty_like(tally.totals), logs)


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
    return best, slot_between(table, best, splitter.splits[best].low, splitter.splits[best].high)


@helper
def _rate_branches(size: int, total: float, splitter: Splitter, split: np.record) -> None:
    """Rate one branch for each value. At least two must be large enough."""
    counts, totals, logs = splitter.tally.counts, splitter.tally.totals, splitter.logs
    n_large, n_known = 0, 0.0
    for i in range(size):
        n_large += totals[i] >= splitter.min_leaf - TINY
        n_known += totals[i]
    if n_large < 2:
        return
    branches = 0.0
    for i in range(size):
        branches += n_log_n(totals[i], logs)
    gain = n_log_n(n_known, logs) - branches
    for label in range(len(counts)):
        in_class = 0.0
        for i in range(size):
            in_class += counts[label, i]
            gain += n_log_n(counts[label, i], logs)
        gain -= n_log_n(in_class, logs)
    split.gain = gain if gain > 0 else 0.0
    split.ratio = split.gain / (n_log_n(total, logs) - n_log_n(total - n_known, logs) - branches)


@helper
def _rate_thresholds(size: int, total: float, splitter: Splitter, split: np.record) -> None:
    """Rate the threshold with the most gain, less the bits that it takes to say which threshold it is."""
    counts, totals, logs = splitter.tally.counts, splitter.tally.totals, splitter.logs
    n_known, last = totals[size - 1], np.uint64(size - 1)
    min_side = max(splitter.min_leaf, min(25.0, 0.1 * n_known / len(counts))) - TINY
    first, end = 0, size - 1
    while first < end and totals[first] < min_side:
        first += 1
    while first < end and n_known - totals[end - 1] < min_side:
        end -= 1
    if first == end:
        return

    information = n_log_n(n_known, logs)
    for label in range(len(counts)):
        information -= n_log_n(counts[label, last], logs)
    best_gain = charge = math.log2(end - first)
    _fill_chi_squared(size - 1, splitter.tally, splitter.chi_squared)
    for i in range(np.uint64(first), np.uint64(end)):
        # Chi-squared is at least the gain in nats and far cheaper, so it rules most thresholds out.
        if splitter.chi_squared[i] < best_gain * math.log(2):
            continue
        sides = n_log_n(totals[i], logs) + n_log_n(n_known - totals[i], logs)
        gain = information - sides
        for label in range(len(counts)):
            gain += n_log_n(counts[label, i], logs) + n_log_n(counts[label, last] - counts[label, i], logs)
        if gain > best_gain + TINY:
            best_gain, split.gain = gain, gain - charge
            split.ratio = split.gain / (n_log_n(total, logs) - n_log_n(total - n_known, logs) - sides)
            split.low, split.high = splitter.tally.keys[i], splitter.tally.keys[np.int64(i) + 1]


@helper
def _fill_chi_squared(last: int, tally: Tally, chi_squared: np.ndarray) -> None:
    """Pearson's statistic for each threshold."""
    n_known = tally.totals[last]
    for i in range(last):
        chi_squared[i] = 0
    for label in range(len(tally.counts)):
        share = tally.counts[label, last] / n_known
        scale = n_known / share
        for i in range(last if share else 0):
            excess = tally.counts[label, i] - share * tally.totals[i]
            chi_squared[i] += excess * excess * scale
    for i in range(last):
        chi_squared[i] /= tally.totals[i] * (n_known - tally.totals[i])
