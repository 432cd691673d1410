"""Averaged one-dependence estimators (Webb, Boughton and Wang, 2005)."""

from numbers import Real

import numpy as np
from sklearn.utils import check_scalar

from .base import TableClassifier
from .coding import Column
from .discretise import discretise
from .jit import kernel
from .table import Table


class AODEClassifier(TableClassifier):
    """Averages naive Bayes models, in each of which one column is a parent of all the others.

    Numeric columns are discretised by the minimum description length rule. Missing and unseen values are left out of
    the product, and all counts have Laplace's correction.

    Parameters
    ----------
    min_frequency : the number of training rows that a value needs to act as a parent. A row with no such value is
        scored by plain naive Bayes.
    """

    def __init__(self, *, min_frequency: float = 1) -> None:
        self.min_frequency = min_frequency

    def _fit(self, table: Table) -> None:
        check_scalar(self.min_frequency, "min_frequency", Real, min_val=0)
        self._bins = discretise(table)
        starts, missing = self._bins.starts, self._bins.starts[:-1]
        column_of = np.repeat(np.arange(len(missing)), np.diff(starts))
        n_values = np.maximum(np.diff(starts) - 1, 1)[column_of]

        pairs = np.zeros((table.n_classes, starts[-1], starts[-1]))
        _count_pairs(self._bins.of_slot[table.slots], table.labels, table.weights, pairs)
        singles = pairs.diagonal(axis1=1, axis2=2).copy()
        pairs += pairs.transpose(0, 2, 1)
        classes = np.bincount(table.labels, table.weights, table.n_classes)[:, None]
        known = classes - singles[:, missing[column_of]]

        # Entry [class, parent, child] is log P(child | class, parent), and on the diagonal log P(class, parent).
        child_known = np.maximum(singles[:, :, None] - pairs[:, :, missing], 0)
        pairs += 1
        pairs /= child_known[:, :, column_of] + n_values
        np.einsum("cii->ci", pairs)[:] = (singles + 1) / (known.sum(axis=0) + table.n_classes * n_values)
        self._log_factors = np.log(pairs, out=pairs)
        self._log_factors[:, :, missing] = 0
        self._is_parent = singles.sum(axis=0) >= self.min_frequency
        self._is_parent[missing] = False

        self._log_prior = np.log(classes + 1)
        self._log_naive = np.log((singles + 1) / (known + n_values))
        self._log_naive[:, missing] = 0

    def _probabilities(self, columns: list[Column]) -> np.ndarray:
        bins = self._bins.of_slot[self._coding.encode(columns)]
        scores = np.zeros((len(bins), len(self.classes_)))
        _sum_over_parents(bins, self._log_factors, self._is_parent, scores)
        orphans = ~self._is_parent[bins].any(axis=1)
        naive = (self._log_prior + self._log_naive[:, bins[orphans]].sum(axis=2)).T
        scores[orphans] = np.exp(naive - naive.max(axis=1, keepdims=True))
        return scores / scores.sum(axis=1, keepdims=True)


@kernel
def _count_pairs(bins: np.ndarray, labels: np.ndarray, weights: np.ndarray, pairs: np.ndarray) -> None:
    """Fill the lower triangle of each class's table of pairs."""
    for row in range(len(bins)):
        label, weight = labels[row], weights[row]
        for first in range(bins.shape[1]):
            parent = bins[row, first]
            for second in range(first + 1):
                pairs[label, parent, bins[row, second]] += weight


@kernel
def _sum_over_parents(bins: np.ndarray, log_factors: np.ndarray, is_parent: np.ndarray, scores: np.ndarray) -> None:
    """Add up each row's joint probabilities under its parents, relative to the largest so that none underflows."""
    n_classes, n_columns = len(log_factors), bins.shape[1]
    logs = np.empty((n_classes, n_columns), np.float64)
    for row in range(len(bins)):
        largest = -np.inf
        for label in range(n_classes):
            for first in range(n_columns):
                parent = bins[row, first]
                total = 0.0 if is_parent[parent] else -np.inf
                for second in range(n_columns):
                    total += log_factors[label, parent, bins[row, second]]
                logs[label, first] = total
                largest = total if total > largest else largest
        for label in range(n_classes):
            for first in range(n_columns):
                scores[row, label] += np.exp(logs[label, first] - largest)
