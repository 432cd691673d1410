"""Grouped, stratified splits that take turns, so that every row is held out."""

import math

import numpy as np
import pandas as pd

from crashrisk_pipeline.modelling.dataset import Dataset, is_splittable
from crashrisk_pipeline.modelling.design import Design

MAX_STRATA = 20


def splits_in_round(test_share: float) -> int:
    return math.ceil(round(1 / test_share, 6))


def make_folds(dataset: Dataset, design: Design) -> pd.DataFrame:
    """The test rows of each subset and split, for at least one whole round. A subset too small to split has none.

    Each stratum's groups are spread evenly round a circle, and the splits test consecutive arcs of it. scikit-learn has
    no splitter that is grouped, stratified and takes any test share.
    """
    round_size = splits_in_round(design.test_share)
    folds = []
    for subset, rows in dataset.subsets.items():
        y, groups = dataset.y[rows], rows if design.published else dataset.groups[rows]
        if not is_splittable(y, groups, not dataset.classes):
            continue
        random = np.random.default_rng(design.seed)  # anew, so that a subset's folds depend on no other
        for split in range(max(design.splits, round_size)):
            turn = split % round_size
            if turn == 0:
                place = _places(y, groups, random)
            is_test = (place - turn * design.test_share) % 1 < design.test_share
            folds.append(pd.DataFrame({"subset": subset, "split": split, "row": rows[is_test]}))
    return pd.concat(folds, ignore_index=True)


def _places(y: np.ndarray, groups: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each row's place on the circle, from 0 to 1. The rows of a group share one."""
    outcome = pd.Series(y).groupby(groups).mean().sample(frac=1, random_state=random)
    strata = outcome if outcome.nunique() <= MAX_STRATA else (outcome.rank(pct=True) * MAX_STRATA).round()
    peers = outcome.groupby(strata)
    # One offset a stratum, or the first arc would get a group of every small stratum.
    offset = random.random(peers.ngroups)[peers.ngroup()]
    place = (peers.cumcount() / peers.transform("size") + offset) % 1
    return place.loc[groups].to_numpy()
