"""The paper's classifiers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from xgboost import XGBClassifier

from crashrisk_pipeline.learners import AODEClassifier


class CascadeSVM(ClassifierMixin, BaseEstimator):
    """One machine for the lowest level against the rest, then one for the next against those above it."""

    def __init__(self, kernel: str = "cubic") -> None:
        self.kernel = kernel

    def fit(self, x: np.ndarray, y: np.ndarray) -> Self:
        self.classes_ = np.unique(y)
        # A kernel scale of sqrt(features) / 4 is a gamma of 16 / features.
        settings = {"kernel": "poly", "coef0": 1} if self.kernel == "cubic" else {"gamma": 16 / x.shape[1]}
        self.machines_ = [SVC(**settings).fit(x[y >= level], y[y >= level] > level) for level in self.classes_[:-1]]
        return self

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        """Scores whose largest is the cascade's decision. Only the chosen model's are calibrated."""
        scores = np.ones((len(x), 1))
        for machine in reversed(self.machines_):
            higher = expit(machine.decision_function(x))[:, None]
            scores = np.hstack([1 - higher, higher * scores / scores.max(axis=1, keepdims=True)])
        return scores / scores.sum(axis=1, keepdims=True)


def inverse_square(distances: np.ndarray) -> np.ndarray:
    return 1 / (distances**2 + 1e-12)


@dataclass(frozen=True)
class Classifier:
    label: str
    model: BaseEstimator
    max_rows: int | None = None


CLASSIFIERS = {
    "fine_knn": Classifier("Fine KNN", KNeighborsClassifier(1, algorithm="brute")),
    "weighted_knn": Classifier("Weighted KNN", KNeighborsClassifier(10, weights=inverse_square, algorithm="brute")),
    "cubic_svm": Classifier("Cubic SVM", CascadeSVM("cubic"), max_rows=4000),
    "gaussian_svm": Classifier("Fine Gaussian SVM", CascadeSVM("gaussian"), max_rows=4000),
    "xgboost": Classifier("XGBoost", XGBClassifier(max_bin=32, n_jobs=1), max_rows=20_000),
    "random_forest": Classifier("Random forest", RandomForestClassifier(random_state=0), max_rows=10_000),
    "aode": Classifier("AODE", AODEClassifier()),
    "bagging": Classifier("Bagging", BaggingClassifier(n_estimators=30, random_state=0), max_rows=10_000),
}
