"""Choosing columns by what they say about the class.

Numeric columns are first cut by the minimum description length rule. Rows with a missing value are spread over the
column's values in proportion, so that being missing tells nothing.
"""

import heapq
import math
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr

from .discretise import discretise
from .table import build_table

PATIENCE = 5  # best-first search ends after this many expansions in a row that find nothing better
CLASS = -1


def information_gain(X: Any, y: Any, sample_weight: Any = None) -> pd.Series:
    """By how many bits each column lowers the entropy of the class."""
    columns = _Columns(X, y, sample_weight)
    return pd.Series([columns.entropies(i, CLASS)[0] for i in range(len(columns.names))], columns.names)


def gain_ratio(X: Any, y: Any, sample_weight: Any = None) -> pd.Series:
    """Each column's information gain over its own entropy, which takes away the advantage of having many values."""
    columns = _Columns(X, y, sample_weight)
    entropies = (columns.entropies(i, CLASS) for i in range(len(columns.names)))
    return pd.Series([shared / own if shared else 0.0 for shared, own, _ in entropies], columns.names)


def cfs(X: Any, y: Any, sample_weight: Any = None) -> list[Any]:
    """Correlation-based feature selection (Hall, 1999): columns that say much about the class and little of each other.

    Searches forward, best first. The names come in the order of the table; there are none if no column says anything.
    """
    columns = _Columns(X, y, sample_weight)
    correlation = cache(columns.symmetric_uncertainty)
    useful = [i for i in range(len(columns.names)) if correlation(i, CLASS) > 0]
    best: tuple[int, ...] = ()
    best_merit, stale, seen = 0.0, 0, set()
    frontier = [(0.0, best, 0.0, 0.0)]  # minus merit, subset, sum of correlations with the class, sum within it
    while frontier and stale < PATIENCE:
        _, subset, relevance, redundancy = heapq.heappop(frontier)
        stale += 1
        for added in useful:
            larger = tuple(sorted({*subset, added}))
            if added in subset or larger in seen:
                continue
            seen.add(larger)
            new_relevance = relevance + correlation(added, CLASS)
            new_redundancy = redundancy + sum(correlation(min(i, added), max(i, added)) for i in subset)
            merit = new_relevance / math.sqrt(len(larger) + 2 * new_redundancy)
            heapq.heappush(frontier, (-merit, larger, new_relevance, new_redundancy))
            if merit > best_merit + 1e-5:
                best, best_merit, stale = larger, merit, 0
    return [columns.names[i] for i in best]


class _Columns:
    """The discretised columns and then the class, as codes in which 0 means missing."""

    def __init__(self, X: Any, y: Any, sample_weight: Any) -> None:
        self.table, coding, _ = build_table(X, y, sample_weight)
        bins = discretise(self.table)
        self.names = coding.names
        self.codes = [
            bins.of_slot[slots] - start for slots, start in zip(self.table.slots.T, bins.starts, strict=False)
        ]
        self.codes.append(self.table.labels.astype(np.int64) + 1)
        self.sizes = [*np.diff(bins.starts), self.table.n_classes + 1]

    def entropies(self, a: int, b: int) -> tuple[float, float, float]:
        """The bits per row that two columns share, then the entropy of each."""
        counts = _spread_missing(self.table.cross_tabulate(self.codes[a], self.sizes[a], self.codes[b], self.sizes[b]))
        total = counts.sum()
        if not total:
            return 0.0, 0.0, 0.0
        shares = counts / total
        first, second, joint = (entr(part).sum() / math.log(2) for part in (shares.sum(1), shares.sum(0), shares))
        return max(round(first + second - joint, 12), 0.0), first, second

    def symmetric_uncertainty(self, a: int, b: int) -> float:
        shared, first, second = self.entropies(a, b)
        return 2 * shared / (first + second) if shared else 0.0


def _spread_missing(counts: np.ndarray) -> np.ndarray:
    """Share out the first line and the first column of a table of counts among the others."""
    known = counts[1:, 1:]
    if not known.any() or not (counts[0].any() or counts[:, 0].any()):
        return known
    lines, columns = counts[1:].sum(axis=1), counts[:, 1:].sum(axis=0)
    spread = np.outer(lines / lines.sum(), counts[0, 1:]) + np.outer(counts[1:, 0], columns / columns.sum())
    return known * (1 + counts[0, 0] / known.sum()) + spread
