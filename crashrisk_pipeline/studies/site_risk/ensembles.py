"""The three ensembles, each of which tunes its number of trees and their depth on its own training rows."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.model_selection import StratifiedKFold
from xgboost import XGBClassifier

from crashrisk_pipeline.modelling.metrics import auc
from crashrisk_pipeline.modelling.resampling import resample

INNER_FOLDS = 3
BOOSTING = "gradient_boosting"
LABELS = {"random_forest": "Random forest", BOOSTING: "Gradient boosting", "extra_trees": "Extra trees"}

Size = tuple[int, int]  # trees and depth


def ensemble(kind: str, trees: int, depth: int) -> Any:
    shared = {"n_estimators": trees, "max_depth": depth, "random_state": 0, "n_jobs": 1}
    if kind == BOOSTING:
        return XGBClassifier(learning_rate=0.1, max_bin=64, importance_type="total_gain", **shared)
    return (RandomForestClassifier if kind == "random_forest" else ExtraTreesClassifier)(**shared)


def at_depths(tree: Any, x: np.ndarray, depths: tuple[int, ...]) -> np.ndarray:
    """A fitted tree's probabilities if it had stopped growing at each depth: a row a case, a column a depth."""
    paths = tree.decision_path(x.astype(np.float32), check_input=False)  # each from the root down
    stops = np.minimum(paths.indptr[:-1, None] + depths, paths.indptr[1:, None] - 1)
    return tree.tree_.value[paths.indices[stops], 0, 1]


class TunedEnsemble(ClassifierMixin, BaseEstimator):
    """A grid search by AUC. Resampling happens inside each fold, so that no synthetic row is ever scored.

    After `fit`, `held_out_` has the chosen size's out-of-fold probability for each training row.
    """

    def __init__(self, kind: str, trees: tuple[int, ...], depths: tuple[int, ...], resampler: str = "smote") -> None:
        self.kind, self.trees, self.depths, self.resampler = kind, trees, depths, resampler

    def fit(self, x: np.ndarray, y: np.ndarray) -> Self:
        held_out: dict[Size, np.ndarray] = {}
        for seen, unseen in StratifiedKFold(INNER_FOLDS, shuffle=True, random_state=0).split(x, y):
            for size, predicted in self._every_size(*self._balanced(x[seen], y[seen]), x[unseen]):
                held_out.setdefault(size, np.empty(len(y)))[unseen] = predicted
        self.scores_ = {size: float(auc(y, held_out[size], np.ones((1, len(y))))[0]) for size in sorted(held_out)}
        self.size_ = max(self.scores_, key=self.scores_.__getitem__)
        self.held_out_ = held_out[self.size_]
        self.model_ = ensemble(self.kind, *self.size_).fit(*self._balanced(x, y))
        self.classes_, self.feature_importances_ = self.model_.classes_, self.model_.feature_importances_
        return self

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(x)

    def _balanced(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (x, y) if self.resampler == "none" else resample(self.resampler, x, y)[:2]

    def _every_size(self, x: np.ndarray, y: np.ndarray, unseen: np.ndarray) -> Iterator[tuple[Size, np.ndarray]]:
        """A small ensemble is the first trees of a large one, and a shallow forest is the top of a deep one."""
        if self.kind == BOOSTING:
            for depth in self.depths:
                model = ensemble(self.kind, max(self.trees), depth).fit(x, y)
                for trees in self.trees:
                    yield (trees, depth), model.predict_proba(unseen, iteration_range=(0, trees))[:, 1]
            return
        forest = ensemble(self.kind, max(self.trees), max(self.depths)).fit(x, y)
        votes = np.cumsum([at_depths(tree, unseen, self.depths) for tree in forest.estimators_], axis=0)
        for trees in self.trees:
            for column, depth in enumerate(self.depths):
                yield (trees, depth), votes[trees - 1, :, column] / trees
