"""The grid: a forest picks the variables, and each run of slices gets a Bayesian network and a challenger."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from xgboost import XGBClassifier

from crashrisk_pipeline.learners import DynamicBayesClassifier
from crashrisk_pipeline.modelling import metrics
from crashrisk_pipeline.modelling.design import Cell, Design, Reduction
from crashrisk_pipeline.modelling.metrics import Metric
from crashrisk_pipeline.studies.crash_precursors.settings import PrecursorSettings
from crashrisk_pipeline.studies.crash_precursors.variables import SLICES, VARIABLES, feature

# Slice 1 alone, then the ten runs of consecutive slices: 12, 23, ... 12345.
RUNS = ("1", *("12345"[start : start + length] for length in range(2, 6) for start in range(6 - length)))
TREES = 100
MAX_TREE_ROWS = 2000  # both to grow a tree and to test it: the ranking is settled long before


def _geometric_mean(name: str, label: str, first: Metric, second: Metric) -> Metric:
    return Metric(name, label, lambda *scored: np.sqrt(first.score(*scored) * second.score(*scored)))


_NPV = Metric("npv", "Negative predictive value", metrics.precision(0).score)
METRICS = (
    metrics.AUC,
    metrics.ACCURACY,
    metrics.recall(),
    metrics.specificity(),
    metrics.precision(),
    _NPV,
    metrics.f1(),
    _geometric_mean("g_mean", "G-mean", metrics.recall(), metrics.specificity()),
    _geometric_mean("g_predictive", "G of predictive values", metrics.precision(), _NPV),
)


def design(settings: PrecursorSettings) -> Design:
    cells = []
    for run in RUNS:
        kind, slices = ("static", "slice 1") if run == "1" else ("dynamic", f"slices {run[0]} to {run[-1]}")
        network = DynamicBayesClassifier(n_slices=len(run), n_bins=settings.bins)
        boosted = XGBClassifier(n_estimators=60, max_depth=2, learning_rate=0.15, max_bin=32, n_jobs=1)
        cells += [
            Cell(f"{kind}_{run}", f"{kind.capitalize()} network, {slices}", network, selection=run, encoding="none"),
            Cell(f"xgboost_{run}", f"XGBoost, {slices}", boosted, selection=run, encoding="none"),
        ]
    return Design(
        cells=tuple(cells),
        metrics=METRICS,
        splits=settings.splits,
        test_share=settings.test_share,
        reduce=partial(select_variables, count=settings.variables, seed=settings.seed),
        published=settings.is_published,
        seed=settings.seed,
    )


def select_variables(x: pd.DataFrame, y: np.ndarray, count: int, seed: int) -> Reduction:
    """Rank the variables on slice 1, and give each run the best of them, earliest slice first."""
    usable = [name for name in VARIABLES if all(feature(name, k) in x for k in SLICES)]
    losses = out_of_bag_importance(x[[feature(name, 1) for name in usable]], y, seed) if usable else np.empty(0)
    ranking = pd.DataFrame({"variable": usable, "importance": losses}).round(9)
    ranking = ranking.sort_values("importance", ascending=False, kind="stable", ignore_index=True)
    chosen = ranking["variable"].head(count)
    selections = {run: [feature(name, int(k)) for k in reversed(run) for name in chosen] for run in RUNS}
    return Reduction(selections, {"variable_ranking": ranking.assign(is_chosen=ranking.index < count)})


def out_of_bag_importance(x: pd.DataFrame, y: np.ndarray, seed: int) -> np.ndarray:
    """Breiman's measure: how much each tree's squared error on its out-of-bag rows grows when a column is shuffled."""
    values = x.fillna(x.median().fillna(0)).to_numpy(np.float32)
    forest = RandomForestClassifier(
        TREES, min_samples_leaf=5, max_samples=min(len(y), MAX_TREE_ROWS), random_state=seed
    )
    forest.fit(values, y)
    random, columns, losses = np.random.default_rng(seed), np.arange(x.shape[1]), []
    for tree, in_bag in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        rows = random.permutation(np.setdiff1d(np.arange(len(y)), in_bag))[:MAX_TREE_ROWS]
        copies = np.tile(values[rows], (len(columns) + 1, 1, 1))  # the last stays intact
        copies[columns, :, columns] = values[random.permutation(rows)].T
        risk = tree.predict_proba(copies.reshape(-1, len(columns)), check_input=False)[:, 1]
        errors = ((risk.reshape(len(copies), -1) - y[rows]) ** 2).mean(axis=1)
        losses.append(errors[:-1] - errors[-1])
    return np.mean(losses, axis=0)
