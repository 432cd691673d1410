"""The winner's score, corrected for its having been picked.

Bootstrap bias correction (Tsamardinos, Greasidou and Borboudakis, 2018): pick the best cell on resampled groups, score
it on the groups left out, and repeat. It reuses the stored out-of-fold predictions, so it fits nothing.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from crashrisk_pipeline.modelling.experiment import predicted_in
from crashrisk_pipeline.modelling.metrics import Metric, ratio

MAX_RESAMPLES, MIN_RESAMPLES = 1000, 200
WEIGHT_BUDGET = 10_000_000  # resamples x groups


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    baseline: float
    beats_baseline: bool


def mean_over_splits(
    metric: Metric, y: np.ndarray, groups: np.ndarray, predictions: pd.DataFrame, weights: np.ndarray
) -> np.ndarray:
    """The score under each weighting of the groups. A group keeps its weight in all the splits that test it."""
    split, row, predicted = predictions["split"].to_numpy(), predictions["row"].to_numpy(), predicted_in(predictions)
    parts = [split == one for one in np.unique(split)]
    scores = np.array([metric.score(y[row[p]], predicted[p], weights[:, groups[row[p]]]) for p in parts])
    return ratio(np.nansum(scores, axis=0), np.isfinite(scores).sum(axis=0))


def best_constant(metric: Metric, y: np.ndarray, like: pd.DataFrame, n_classes: int) -> pd.DataFrame:
    """The predictions of whichever constant scores best on the rows of `like`."""
    tested = y[like["row"]]
    constants = np.eye(n_classes) if n_classes else np.array([[tested.mean()]])
    best = max(constants, key=lambda constant: metric.sign * metric(tested, np.tile(constant, (len(tested), 1))))
    return like[["split", "row"]].assign(**{f"p{index}": value for index, value in enumerate(best)})


def corrected_estimate(
    metric: Metric, y: np.ndarray, groups: np.ndarray, cells: list[pd.DataFrame], n_classes: int
) -> Estimate:
    """What picking the best of these cells' predictions is worth on new groups, beside the best constant."""
    n_groups = int(groups.max()) + 1
    resamples = int(np.clip(WEIGHT_BUDGET // n_groups, MIN_RESAMPLES, MAX_RESAMPLES))
    random = np.random.default_rng(0)
    drawn = np.empty((resamples, n_groups), dtype=np.float32, order="F")
    for weights in drawn:
        weights[:] = np.bincount(random.integers(n_groups, size=n_groups), minlength=n_groups)
    left_out = (drawn == 0).astype(np.float32)

    in_bag = np.array([metric.sign * mean_over_splits(metric, y, groups, cell, drawn) for cell in cells])
    picked = np.nan_to_num(in_bag, nan=-np.inf).argmax(axis=0)
    scores = np.empty(resamples)
    for index in np.unique(picked):
        scores[picked == index] = mean_over_splits(metric, y, groups, cells[index], left_out[picked == index])

    constant = best_constant(metric, y, cells[0], n_classes)
    gain = metric.sign * (scores - mean_over_splits(metric, y, groups, constant, left_out))
    low, high = np.nanpercentile(scores, [2.5, 97.5])
    return Estimate(
        value=float(np.nanmean(scores)),
        low=float(low),
        high=float(high),
        baseline=float(mean_over_splits(metric, y, groups, constant, np.ones((1, n_groups)))[0]),
        beats_baseline=bool(np.nanpercentile(gain, 2.5) > 0),
    )
