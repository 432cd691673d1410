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
# A count of the seriously injured settles the outcome of only some rows, and so has a modest AUC.
MIN_SETTLED_SHARE = 0.2  # honest values that settle it, such as a fall from a motorcycle, are much rarer
SETTLING_RATIO = 500  # a car's driver is hurt about 30 times less often than a rider, and that is no leak
MIN_EXPECTED_IN_LEVEL, MIN_EXPECTED = 10, 100  # rows of an outcome, before their absence can be more than luck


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
    if alone >= GIVEAWAY_AUC:
        return f"Its values alone give the outcome away (AUC {alone:.3f})."
    if any(_is_ruled_out(outcome, levels) for outcome in outcomes):
        return "Some of its common values give the outcome away: they all but never occur with one of the outcomes."
    return None


def _is_absent(outcome: np.ndarray, rows: np.ndarray) -> bool:
    """Whether an outcome all but never occurs in these rows, which are many, though it does in the others."""
    if not MIN_BLANK_SHARE <= rows.mean() < 1:
        return False
    is_far_rarer = outcome[rows].mean() * GIVEAWAY_RATIO < outcome[~rows].mean()
    return bool(is_far_rarer and binom.cdf(outcome[rows].sum(), outcome.sum(), rows.mean()) < 1e-4)


def _is_ruled_out(outcome: np.ndarray, levels: np.ndarray) -> bool:
    """Whether the levels with which an outcome all but never occurs hold a good part of the rows without it."""
    rows = np.bincount(levels)
    expected = rows * outcome.mean()
    settles = (expected >= MIN_EXPECTED_IN_LEVEL) & (np.bincount(levels, outcome) * SETTLING_RATIO <= expected)
    return bool(expected[settles].sum() >= MIN_EXPECTED and rows[settles].sum() >= MIN_SETTLED_SHARE * (~outcome).sum())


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
