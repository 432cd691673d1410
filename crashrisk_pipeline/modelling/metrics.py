"""Scores under many row weightings at once, so that a bootstrap is one call and not a thousand.

A score takes the targets (n), the predictions (n, classes; or n, 1 for a quantity) and weights (b, n). It returns b
values, NaN where one is undefined.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

Score = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    score: Score
    sign: int = 1  # -1 where lower is better

    def __call__(self, y: np.ndarray, predicted: np.ndarray) -> float:
        return float(self.score(y, predicted, np.ones((1, len(y))))[0])


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, np.nan)


def confusion(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted counts, indexed by weighting, observed class and most probable class."""
    classes = predicted.shape[1]
    cell = np.eye(classes * classes, dtype=weights.dtype)[y * classes + predicted.argmax(axis=1)]
    return (weights @ cell).reshape(-1, classes, classes)


def _by_score(is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weight of positives and of negatives at each distinct score, highest first."""
    distinct, level = np.unique(-scores, return_inverse=True)
    column = level + len(distinct) * ~is_positive.astype(bool)
    rows = csr_array((np.ones(len(level), weights.dtype), (column, range(len(level)))), (2 * len(distinct), len(level)))
    totals = (rows @ weights.T).T
    return totals[:, : len(distinct)], totals[:, len(distinct) :]


def auc(is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    positives, negatives = _by_score(is_positive, scores, weights)
    ranked_above = positives.cumsum(axis=1) - positives / 2
    return ratio((ranked_above * negatives).sum(axis=1), positives.sum(axis=1) * negatives.sum(axis=1))


def _average_precision(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    positives, negatives = _by_score(y, predicted[:, 1], weights)
    precision = ratio(positives.cumsum(axis=1), (positives + negatives).cumsum(axis=1))
    return ratio(np.nansum(precision * positives, axis=1), positives.sum(axis=1))


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return ratio(weights @ values.astype(weights.dtype), weights.sum(axis=1))


def _one_against_rest(
    name: str, label: str, formula: Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]
) -> Callable[..., Metric]:
    def of_class(index: int = 1, class_name: str = "") -> Metric:
        def score(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
            counts = confusion(y, predicted, weights)
            found = counts[:, index, index]
            missed, false = counts[:, index].sum(axis=1) - found, counts[:, :, index].sum(axis=1) - found
            return formula(found, missed, false, counts.sum(axis=(1, 2)) - found - missed - false)

        return Metric(f"{name}_{class_name}".rstrip("_"), f"{label} {class_name}".rstrip(), score)

    return of_class


# Each makes the metric of one class: `recall()` of a binary target, `recall(2, "L3")` of a level.
precision = _one_against_rest("precision", "Precision", lambda tp, fn, fp, tn: ratio(tp, tp + fp))
recall = _one_against_rest("recall", "Recall", lambda tp, fn, fp, tn: ratio(tp, tp + fn))
specificity = _one_against_rest("specificity", "Specificity", lambda tp, fn, fp, tn: ratio(tn, tn + fp))
f1 = _one_against_rest("f1", "F1", lambda tp, fn, fp, tn: ratio(2 * tp, 2 * tp + fn + fp))

ACCURACY = Metric("accuracy", "Accuracy", lambda y, p, w: _mean(p.argmax(axis=1) == y, w))
AUC = Metric("auc", "AUC", lambda y, p, w: auc(y, p[:, 1], w))
AVERAGE_PRECISION = Metric("average_precision", "Average precision", _average_precision)
MSE = Metric("mse", "MSE", lambda y, p, w: _mean((p[:, 0] - y) ** 2, w), sign=-1)
RMSE = Metric("rmse", "RMSE", lambda y, p, w: np.sqrt(MSE.score(y, p, w)), sign=-1)
