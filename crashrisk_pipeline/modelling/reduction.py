"""Reduction steps that more than one study takes. Each sees training rows only."""

import numpy as np
import pandas as pd


def relevance(x: pd.DataFrame, y: np.ndarray) -> pd.Series:
    """How predictive each numeric feature is alone: its absolute correlation with the target."""
    varying = x.loc[:, x.nunique() > 1]
    with np.errstate(invalid="ignore", divide="ignore"):
        return varying.corrwith(pd.Series(y, index=x.index)).abs().reindex(x.columns).fillna(0)


def prune_correlated(x: pd.DataFrame, merit: pd.Series, limit: float) -> pd.DataFrame:
    """The features to drop, each with the feature of more merit that it repeats at |r| >= `limit`."""
    correlation = x.corr()
    kept: list[str] = []
    dropped = []
    for name in merit[x.columns].sort_values(ascending=False, kind="stable").index:
        strength = correlation.loc[name, kept].abs()
        if strength.max() >= limit:
            dropped.append((name, strength.idxmax(), correlation.loc[name, strength.idxmax()]))
        else:
            kept.append(name)
    types = {"feature": "str", "repeats": "str", "correlation": "float64"}
    return pd.DataFrame(dropped, columns=list(types)).astype(types)
