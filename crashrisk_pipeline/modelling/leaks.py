"""Finds predictors that were filled in after the outcome was known."""

import numpy as np
import pandas as pd
from scipy.stats import binom

from crashrisk_pipeline.modelling.metrics import auc

MIN_ROWS_IN_CLASS = 10  # with fewer, an honest column separates the classes by luck
GIVEAWAY_AUC = 0.98  # strong honest predictors, such as vehicle type for injury, reach about 0.9
MAX_LEVELS = 64
MIN_BLANK_SHARE = 0.15  # rarer blanks are usually "does not apply", like a pedestrian's vehicle
GIVEAWAY_RATIO = 20


def leak_in(column: pd.Series, y: np.ndarray) -> str | None:
    """A sentence on how the column gives the outcome away, or None where it does not."""
    outcomes = [y == value for value, rows in enumerate(np.bincount(y)) if rows >= MIN_ROWS_IN_CLASS]
    if len(outcomes) < 2:
        return None
    blank = column.isna().to_numpy()
    if any(_is_absent(outcome, blank) or _is_absent(outcome, ~blank) for outcome in outcomes):
        return "Whether it is blank gives the outcome away."
    levels = _levels(column)
    alone = np.mean([_held_out_auc(levels, outcome) for outcome in outcomes])
    return f"Its values alone give the outcome away (AUC {alone:.3f})." if alone >= GIVEAWAY_AUC else None


def _is_absent(outcome: np.ndarray, rows: np.ndarray) -> bool:
    """Whether an outcome all but never occurs in these rows, which are many, though it does in the others."""
    if not MIN_BLANK_SHARE <= rows.mean() < 1:
        return False
    is_far_rarer = outcome[rows].mean() * GIVEAWAY_RATIO < outcome[~rows].mean()
    return bool(is_far_rarer and binom.cdf(outcome[rows].sum(), outcome.sum(), rows.mean()) < 1e-4)


def _levels(column: pd.Series) -> np.ndarray:
    if column.dtype == float and column.nunique() > MAX_LEVELS:
        # Right-closed bins keep a pile of zeros apart from the small values beside it.
        edges = np.quantile(column.dropna(), np.linspace(0, 1, min(MAX_LEVELS, len(column) // 20) + 1))
        column = pd.Series(np.searchsorted(np.unique(edges), column))
    return pd.factorize(column, use_na_sentinel=False)[0]


def _held_out_auc(levels: np.ndarray, outcome: np.ndarray) -> float:
    """Score each half of the rows by its level's outcome rate in the other half."""
    half = np.random.default_rng(0).permutation(len(levels)) % 2 == 0
    rate = np.empty(len(levels))
    for seen in (half, ~half):
        hits = np.bincount(levels[seen], outcome[seen], minlength=levels.max() + 1)
        rows = np.bincount(levels[seen], minlength=levels.max() + 1)
        rate[~seen] = ((hits + outcome.mean()) / (rows + 1))[levels[~seen]]
    return float(auc(outcome, rate, np.ones((1, len(levels))))[0])
