"""The resamplers, each sized to the training rows that it is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from imblearn import combine, over_sampling, under_sampling
from sklearn.cluster import KMeans

NEIGHBOURS = 5
MAX_CLUSTERED_ROWS = 6000  # k-means with thousands of centres is quadratic


class NotApplicableError(ValueError):
    """The method has nothing to work with on these rows. It is reported, never replaced by another."""


@dataclass(frozen=True)
class Resampler:
    label: str
    make: Callable[[int, list[int]], Any]  # from the number of neighbours and the columns that are categorical
    interpolates: bool = False


def _smote(k: int) -> over_sampling.SMOTE:
    return over_sampling.SMOTE(k_neighbors=k, random_state=0)


RESAMPLERS = {
    "none": Resampler("No resampling", lambda k, flags: None),
    "centroids": Resampler(
        "Cluster centroids",
        lambda k, flags: under_sampling.ClusterCentroids(estimator=KMeans(init="random", n_init=1, random_state=0)),
    ),
    "rus": Resampler("Random under-sampling", lambda k, flags: under_sampling.RandomUnderSampler(random_state=0)),
    "enn": Resampler("ENN", lambda k, flags: under_sampling.EditedNearestNeighbours()),
    "allknn": Resampler("AllKNN", lambda k, flags: under_sampling.AllKNN()),
    "ros": Resampler("Random over-sampling", lambda k, flags: over_sampling.RandomOverSampler(random_state=0)),
    "smote": Resampler("SMOTE", lambda k, flags: _smote(k), True),
    "borderline": Resampler(
        "Borderline-SMOTE", lambda k, flags: over_sampling.BorderlineSMOTE(k_neighbors=k, random_state=0), True
    ),
    "smotenc": Resampler("SMOTENC", lambda k, flags: over_sampling.SMOTENC(flags, k_neighbors=k, random_state=0), True),
    "adasyn": Resampler("ADASYN", lambda k, flags: over_sampling.ADASYN(n_neighbors=k, random_state=0), True),
    "smoteenn": Resampler("SMOTEENN", lambda k, flags: combine.SMOTEENN(smote=_smote(k)), True),
    "smotetomek": Resampler("SMOTE-Tomek", lambda k, flags: combine.SMOTETomek(smote=_smote(k)), True),
}


def sample_rows(y: np.ndarray, size: int) -> np.ndarray:
    """About `size` rows, in their order, with each class in proportion and none lost."""
    random = np.random.default_rng(0)
    strata = [np.flatnonzero(y == value) for value in np.unique(y)] if y.dtype.kind == "i" else [np.arange(len(y))]
    return np.sort(np.concatenate([random.permutation(rows)[: -(-len(rows) * size // len(y))] for rows in strata]))


def resample(name: str, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The resampled rows, and notes on whatever had to give."""
    resampler, notes = RESAMPLERS[name], []
    k = min(NEIGHBOURS, int(np.unique(y, return_counts=True)[1].min()) - 1)
    flags = np.flatnonzero(((x == 0) | (x == 1)).all(axis=0)).tolist()
    if resampler.interpolates and k < 1:
        raise NotApplicableError(f"{resampler.label} needs two training rows of each class.")
    if resampler.interpolates and k < NEIGHBOURS:
        notes.append(f"{resampler.label} used {k} neighbours, as the rarest class is small.")
    if name == "smotenc" and len(flags) in (0, x.shape[1]):
        raise NotApplicableError("SMOTENC needs both categorical and continuous features.")
    if name == "centroids" and len(y) > MAX_CLUSTERED_ROWS:
        rows = sample_rows(y, MAX_CLUSTERED_ROWS)
        x, y = x[rows], y[rows]
        notes.append(f"Clustered a sample of {MAX_CLUSTERED_ROWS:,} rows.")
    try:
        x, y = resampler.make(k, flags).fit_resample(x, y)
    except (RuntimeError, ValueError) as error:
        if name != "adasyn":
            raise
        # ADASYN raises one type when the classes do not touch, and another when they are already balanced.
        cause = "no rare row has a neighbour of another class" if type(error) is RuntimeError else "nothing to resample"
        raise NotApplicableError(f"ADASYN: {cause}.") from None
    return x, y, notes
