"""What a fitted model leans on. All of it is association, not cause."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product

import numpy as np
import pandas as pd

from crashrisk_pipeline.modelling.design import Cell
from crashrisk_pipeline.modelling.experiment import Experiment
from crashrisk_pipeline.modelling.fitting import Fitted, fit_cell
from crashrisk_pipeline.modelling.metrics import Metric
from crashrisk_pipeline.modelling.workers import fan_out

Predict = Callable[[pd.DataFrame], np.ndarray]

SHUFFLES = 3
MAX_SHUFFLED_ROWS = 4000


def sample(x: pd.DataFrame, size: int) -> pd.DataFrame:
    return x.sample(size, random_state=0) if len(x) > size else x


def importance_table(by_method: Mapping[str, pd.Series], labels: Mapping[str, str]) -> pd.DataFrame:
    parts = [
        pd.DataFrame({"method": method, "feature": values.index, "value": values.to_numpy(dtype=float).round(9)})
        for method, values in by_method.items()
    ]
    table = pd.concat(parts).sort_values(["method", "value", "feature"], ascending=[True, False, True])
    return table.assign(label=[labels.get(name, name) for name in table["feature"]])


def permutation_importance(experiment: Experiment, cell: Cell, metric: Metric, splits: int = 5) -> pd.Series:
    """The loss of score on held-out rows when a feature is shuffled; zero on a split that did not select it."""
    x, y, tasks = experiment.dataset.x, experiment.dataset.y, []
    for split in experiment.splits_of(cell.subset)[: min(splits, experiment.design.splits)]:
        test = sample(x.iloc[experiment.test_rows(split, cell.subset)], MAX_SHUFFLED_ROWS)
        training = (cell, *experiment.training(cell, split), len(experiment.dataset.classes))
        tasks.append((training, test, y[test.index], metric))
    return pd.concat(fan_out(_fit_and_shuffle, tasks), axis=1).fillna(0).mean(axis=1)


def _fit_and_shuffle(training: tuple, x: pd.DataFrame, y: np.ndarray, metric: Metric) -> pd.Series:
    return shuffling_losses(fit_cell(*training), x, y, metric)


def shuffling_losses(fitted: Fitted, x: pd.DataFrame, y: np.ndarray, metric: Metric) -> pd.Series:
    random = np.random.default_rng(0)
    intact = metric(y, fitted.predict(x))
    copies = x.iloc[np.tile(np.arange(len(x)), SHUFFLES)]
    losses = {}
    for name in fitted.features:
        # Where blanks are marked they stay in place: that a road has no gauge nearby is no effect of rain.
        moves = x[name].notna().to_numpy() | (not (fitted.encoder and fitted.encoder.marks_blanks))
        order = np.tile(np.arange(len(x)), (SHUFFLES, 1))
        order[:, moves] = [random.permutation(np.flatnonzero(moves)) for _ in range(SHUFFLES)]
        shuffled = fitted.predict(_with(copies, name, x[name].array.take(order.ravel())))
        losses[name] = metric.sign * (intact - metric(np.tile(y, SHUFFLES), shuffled))
    return pd.Series(losses)


def _with(x: pd.DataFrame, name: str, values: object) -> pd.DataFrame:
    changed = x.copy(deep=False)
    changed[name] = values
    return changed


def _by_feature(fitted: Fitted, values: np.ndarray) -> pd.DataFrame:
    """Add up the encoded columns that came from one feature."""
    sources = fitted.encoder.sources if fitted.encoder else fitted.features
    return pd.DataFrame(values, columns=sources).T.groupby(level=0, sort=False).sum().T


def impurity_importance(fitted: Fitted) -> pd.Series:
    """A tree ensemble's mean decrease in impurity (Gini, for a classifier)."""
    return _by_feature(fitted, fitted.model.feature_importances_[None]).iloc[0]


def shap_values(fitted: Fitted, x: pd.DataFrame) -> tuple[pd.DataFrame, float]:
    """Each feature's push towards the most serious class, and the base value that the pushes start from.

    The unit is the model's own: probability for a forest, log-odds for XGBoost.
    """
    import shap

    explanation = shap.TreeExplainer(fitted.model)(fitted.encode(x), check_additivity=False)
    if explanation.values.ndim == 3:  # one output a class; binary XGBoost and regressors have just the one
        explanation = explanation[:, :, -1]
    return _by_feature(fitted, explanation.values).set_axis(x.index), float(explanation.base_values[0])


def _grid(column: pd.Series, points: int) -> list:
    if column.dtype == "category":
        return list(column.value_counts().index[:points])
    return list(np.unique(np.nanquantile(column, np.linspace(0.02, 0.98, points), method="nearest")))


def partial_dependence(predict: Predict, x: pd.DataFrame, features: Sequence[str], points: int) -> pd.DataFrame:
    """The mean prediction with these features set to each point of a grid: columns `at0`, `at1`, ... and `mean`."""
    grid = pd.DataFrame(product(*(_grid(x[name], points) for name in features))).add_prefix("at")
    rows = sample(x, 150)
    copies = rows.iloc[np.tile(np.arange(len(rows)), len(grid))]
    for name, at in zip(features, grid, strict=True):
        copies = _with(copies, name, grid[at].repeat(len(rows)).astype(x[name].dtype).array)
    return grid.assign(mean=predict(copies).reshape(len(grid), -1).mean(axis=1).round(9))


def contributions(predict: Predict, x: pd.DataFrame, training: pd.DataFrame, draws: int = 8) -> pd.DataFrame:
    """How much higher each row's prediction is than with one feature at the values usual in training."""
    own, copies = predict(x), x.iloc[np.tile(np.arange(len(x)), draws)]
    lifts = {}
    for name, column in training.items():
        # Categories go in the order in which they first appear, which no spelling can change.
        order = np.argsort(pd.factorize(column)[0] if column.dtype == "category" else column.to_numpy())
        spread = column.array.take(order[((np.arange(draws) + 0.5) / draws * len(column)).astype(int)])
        usual = predict(_with(copies, str(name), spread.repeat(len(x))))
        lifts[name] = own - usual.reshape(draws, -1).mean(axis=0)
    return pd.DataFrame(lifts, index=x.index)
