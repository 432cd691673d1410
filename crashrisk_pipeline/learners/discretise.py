"""Makes every column nominal, with few values, for the methods that count pairs of values.

Numbers are cut by Fayyad and Irani's minimum description length rule (1993).
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .entropy import TINY, n_log_n, tabulate_n_log_n
from .jit import helper, kernel
from .table import Table

MAX_VALUES = 256  # a table of pairs grows with the square of this; rare categories and neighbouring bins are merged


class Bins(NamedTuple):
    """Bins are numbered across columns as slots are, and a column's first bin holds its missing and unseen values."""

    of_slot: np.ndarray
    starts: np.ndarray


def discretise(table: Table) -> Bins:
    of_slot, starts = np.empty(table.starts[-1], np.uint32), [0]
    logs = tabulate_n_log_n(table.weights.sum())
    for column, (first, end) in enumerate(pairwise(table.starts.tolist())):
        bins = np.arange(end - first)
        bins[-1] = 0
        if table.is_numeric[column] or len(bins) - 2 > MAX_VALUES:
            counts = table.cross_tabulate(table.slots[:, column] - first, len(bins), table.labels, table.n_classes)
            counts[0] = 0
            if table.is_numeric[column]:
                _cut_numbers(counts.cumsum(axis=0), logs, bins)
                if bins[-1] > MAX_VALUES:
                    bins = np.ceil(bins * MAX_VALUES / bins[-1]).astype(np.int64)
            else:
                ranks = np.argsort(np.argsort(-counts[1:-1].sum(axis=1), kind="stable"))
                bins[1:-1] = np.minimum(ranks + 1, MAX_VALUES)
        of_slot[first:end] = starts[-1] + bins
        starts.append(starts[-1] + bins.max() + 1)
    return Bins(of_slot, np.array(starts, np.int64))


@kernel
def _cut_numbers(running: np.ndarray, logs: np.ndarray, bins: np.ndarray) -> None:
    """Write the bin of each of a column's slots, given the class counts up to and including each."""
    ends = np.empty(len(bins), np.int64)  # a stack: where each stretch that may yet be cut ends
    ends[0], height, start = len(bins) - 2, 1, np.int64(0)
    while height:
        end = ends[height - 1]
        cut = _worthwhile_cut(running, int(start), end, logs)
        if cut:
            ends[height] = cut
            height += 1
            continue
        for key in range(start + 1, end + 1):
            bins[key] = bins[start] + 1
        start, height = end, height - 1
    bins[-1] = bins[-2]


@helper
def _worthwhile_cut(running: np.ndarray, start: int, end: int, logs: np.ndarray) -> int:
    """The most informative cut after `start` and before `end`, or 0 if it saves fewer bits than it takes to state."""
    best, least = 0, np.inf
    for cut in range(start + 1, end):
        remaining = _describe(running, start, cut, logs)[0] + _describe(running, cut, end, logs)[0]
        if remaining < least - TINY:
            best, least = cut, remaining
    if not best:
        return 0
    bits, total, classes = _describe(running, start, end, logs)
    cost = math.log2(end - start - 1) + math.log2(3.0**classes - 2) - classes * bits / total
    for low, high in ((start, best), (best, end)):
        side_bits, side_total, side_classes = _describe(running, low, high, logs)
        cost += side_classes * side_bits / side_total
    return best if bits - least > max(cost, TINY) else 0


@helper
def _describe(running: np.ndarray, start: int, end: int, logs: np.ndarray) -> tuple[float, float, float]:
    """The rows after `start` up to `end`: their entropy times their weight, their weight, and how many classes."""
    bits = total = classes = 0.0
    for label in range(running.shape[1]):
        count = running[end, label] - running[start, label]
        bits -= n_log_n(count, logs)
        total += count
        classes += count > 0
    return bits + n_log_n(total, logs), total, classes
