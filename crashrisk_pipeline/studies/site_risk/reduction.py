"""The paper's four steps: quasi-constant, duplicate, correlated and unpredictive features go, in that order."""

import numpy as np
import pandas as pd
import xgboost
from sklearn.model_selection import StratifiedKFold

from crashrisk_pipeline.modelling.design import Reduction
from crashrisk_pipeline.modelling.metrics import auc
from crashrisk_pipeline.modelling.reduction import prune_correlated

REDUCED = "reduced"
STEPS = ("quasi-constant", "duplicate", "correlated", "unpredictive")
FOLDS = 3
# XGBoost's random forest: scikit-learn's takes ten times as long on one column, and there is a forest for each.
_FOREST = {"num_parallel_tree": 20, "subsample": 0.63, "max_depth": 3, "eta": 1, "min_child_weight": 5, "nthread": 1}


def lone_auc(column: pd.Series, y: np.ndarray) -> float:
    """The cross-validated AUC of a forest that sees only this feature."""
    is_nominal = column.dtype == "category"
    values = (pd.factorize(column, use_na_sentinel=False)[0] if is_nominal else column.to_numpy())[:, None]
    rows = xgboost.DMatrix(values, y, feature_types=["c" if is_nominal else "q"], enable_categorical=True, nthread=1)
    scores = []
    for seen, unseen in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(values, y):
        predicted = xgboost.train(_FOREST, rows.slice(seen), 1).predict(rows.slice(unseen))
        scores.append(auc(y[unseen], predicted, np.ones((1, len(unseen))))[0])
    return round(float(np.nanmean(scores)), 9)


def _duplicates(x: pd.DataFrame) -> dict[str, str]:
    """Each column that equals an earlier one, and that one."""
    firsts: dict[bytes, str] = {}
    for_each = {name: firsts.setdefault(pd.util.hash_pandas_object(x[name]).to_numpy().tobytes(), name) for name in x}
    return {name: first for name, first in for_each.items() if name != first}


def reduce(x: pd.DataFrame, y: np.ndarray, constant_share: float, max_correlation: float, min_auc: float) -> Reduction:
    fates = pd.DataFrame({"dropped_as": None, "repeats": None}, index=x.columns, dtype="str")

    def drop(step: str, repeats: dict[str, str | None]) -> pd.DataFrame:
        fates.loc[list(repeats), "dropped_as"] = step
        fates.loc[list(repeats), "repeats"] = list(repeats.values())
        return x.loc[:, fates["dropped_as"].isna()]

    commonest = {name: x[name].value_counts(normalize=True, dropna=False).max() for name in x}
    left = drop("quasi-constant", {name: None for name, share in commonest.items() if share >= constant_share})
    left = drop("duplicate", dict(_duplicates(left)))
    fates["auc"] = pd.Series({name: lone_auc(left[name], y) for name in left}, dtype=float)
    pairs = prune_correlated(left.select_dtypes("number"), fates["auc"], max_correlation)
    left = drop("correlated", dict(zip(pairs["feature"], pairs["repeats"], strict=True)))
    left = drop("unpredictive", {name: None for name in left if not fates.loc[name, "auc"] > min_auc})
    return Reduction({REDUCED: list(left)}, {"reduction": fates.rename_axis("feature").reset_index()})
