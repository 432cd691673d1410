"""Makes every column nominal, with few values, for the methods that count pairs of values.

Numbers are cut by Fayyad and Irani's minimum description length rule (1993).
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from .table import Table

MAX_VALUES = 256  # a table of pairs grows with the square of this; a column's rarer values share one bin


class Bins(NamedTuple):
    """Bins are numbered across columns as slots are, and a column's first bin holds its missing and unseen values."""

    of_slot: np.ndarray
    starts: np.ndarray


def discretise(table: Table) -> Bins:
    of_slot = np.empty(table.starts[-1], np.uint32)
    starts = [0]
    for column, is_numeric in enumerate(table.is_numeric):
        first, end = table.starts[column : column + 2]
        counts = cross_tabulate(table.slots[:, column] - first, end - first, table.labels, table.n_classes, table)[1:-1]
        bins = _cut_numbers(counts) if is_numeric else _pool_rare_values(counts)
        n_bins = bins.max(initial=0)
        beyond_training = n_bins if is_numeric else 0
        of_slot[first:end] = starts[-1] + np.concatenate(([0], bins, [beyond_training]))
        starts.append(starts[-1] + n_bins + 1)
    return Bins(of_slot, np.array(starts, np.int64))


def cross_tabulate(first: np.ndarray, n_first: int, second: np.ndarray, n_second: int, table: Table) -> np.ndarray:
    """The weight of the table's rows with each pair of codes."""
    return np.bincount(first * n_second + second, table.weights, n_first * n_second).reshape(n_first, n_second)


def information(counts: np.ndarray) -> np.ndarray:
    """Entropy in bits times total weight, along the last axis."""
    totals = counts.sum(axis=-1)
    return (xlogy(totals, totals) - xlogy(counts, counts).sum(axis=-1)) / math.log(2)


def _pool_rare_values(counts: np.ndarray) -> np.ndarray:
    ranks = np.argsort(np.argsort(-counts.sum(axis=1), kind="stable"))
    return np.minimum(ranks + 1, MAX_VALUES)


def _cut_numbers(counts: np.ndarray) -> np.ndarray:
    """The bin, from 1, of each distinct number, given the class counts of each."""
    opens_bin = np.zeros(len(counts), np.int64)
    stretches = [(0, len(counts))]
    while stretches:
        start, end = stretches.pop()
        if cut := _worthwhile_cut(counts[start:end]):
            opens_bin[start + cut] = 1
            stretches += [(start, start + cut), (start + cut, end)]
    return 1 + opens_bin.cumsum()


def _worthwhile_cut(counts: np.ndarray) -> int:
    """How many values lie below the most informative cut, or 0 if it saves fewer bits than it takes to state."""
    if len(counts) < 2:
        return 0
    running = counts.cumsum(axis=0)
    whole, below = running[-1], running[:-1]
    remaining = information(below) + information(whole - below)
    best = int(remaining.round(9).argmin())

    parts = np.array([whole, below[best], whole - below[best]])
    bits, classes = information(parts), np.count_nonzero(parts, axis=1)
    entropies = bits / np.maximum(parts.sum(axis=1), 1e-300)
    cost = math.log2(len(below)) + math.log2(3 ** int(classes[0]) - 2) - (classes * entropies) @ [1, -1, -1]
    return best + 1 if bits[0] - remaining[best] > max(cost, 1e-9) else 0
