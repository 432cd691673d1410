"""A random forest, a perceptron and a pruned tree, ranked by RMSE."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from crashrisk_pipeline.modelling import metrics
from crashrisk_pipeline.modelling.design import Cell, Design
from crashrisk_pipeline.studies.weather_severity.settings import WeatherSettings

MAX_ROWS = 40_000
LABELS = {"random_forest": "Random forest", "perceptron": "Perceptron", "cart": "Pruned CART"}


def forest(trees: int, seed: int = 0) -> RandomForestRegressor:
    # Severity is mostly luck, which small leaves would learn by heart: a leaf holds 1% of the crashes.
    leaves = {"min_samples_leaf": 5, "min_weight_fraction_leaf": 0.01}
    return RandomForestRegressor(trees, max_features=1 / 3, random_state=seed, n_jobs=1, **leaves)


def _standardised(model: Any) -> TransformedTargetRegressor:
    """The penalties below are relative to the target's variance, so they suit any weights."""
    return TransformedTargetRegressor(model, transformer=StandardScaler())


def _perceptron() -> TransformedTargetRegressor:
    network = MLPRegressor(
        hidden_layer_sizes=(8,), activation="logistic", solver="lbfgs", alpha=10, max_iter=150, random_state=0
    )
    return _standardised(make_pipeline(StandardScaler(), network))


def _cart() -> TransformedTargetRegressor:
    search = GridSearchCV(
        DecisionTreeRegressor(min_samples_leaf=7, max_depth=8, random_state=0),
        {"ccp_alpha": [1, 0.03, 0.01, 0.003, 0.001, 0.0003]},
        scoring="neg_mean_squared_error",
        cv=KFold(3, shuffle=True, random_state=0),
    )
    return _standardised(search)


def _critical_auc(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, critical_level: float) -> np.ndarray:
    return metrics.auc(y >= critical_level, predicted[:, 0], weights)


def design(settings: WeatherSettings) -> Design:
    models = {"random_forest": forest(settings.trees), "perceptron": _perceptron(), "cart": _cart()}
    critical = partial(_critical_auc, critical_level=settings.critical_level)
    return Design(
        cells=tuple(
            Cell(key, LABELS[key], models[key], encoding="marked", max_rows=MAX_ROWS)
            for key in dict.fromkeys(settings.models)
        ),
        metrics=(metrics.RMSE, metrics.MSE, metrics.Metric("critical_auc", "AUC for critical crashes", critical)),
        splits=settings.splits,
        test_share=settings.test_share,
        published=settings.is_published,
        seed=settings.seed,
    )
