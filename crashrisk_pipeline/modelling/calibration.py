"""Turns a model's raw probabilities into ones that can be shown."""

import numpy as np
from sklearn.linear_model import LogisticRegression

FLOOR = 0.01  # forests and neighbours say 0 and 1 too readily


class Calibrator:
    """Platt scaling for any number of classes, learned from out-of-fold predictions: rows that were not resampled.

    A quantity passes through unchanged.
    """

    def __init__(self, predicted: np.ndarray, y: np.ndarray) -> None:
        self.model = None
        if predicted.shape[1] > 1:
            # Where an outcome is rare, all its probabilities may lie below the usual floor.
            self.floor = min(FLOOR, np.unique(y, return_counts=True)[1].min() / len(y) / 10)
            self.model = LogisticRegression(max_iter=1000).fit(np.log(predicted + self.floor), y)

    def __call__(self, predicted: np.ndarray) -> np.ndarray:
        if self.model is None:
            return predicted
        calibrated = np.zeros_like(predicted)
        calibrated[:, self.model.classes_] = self.model.predict_proba(np.log(predicted + self.floor))
        return calibrated
