"""What a study asks of `modelling`: its cells, how its rows are split, and how the cells are scored."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from crashrisk_pipeline.modelling.metrics import Metric

ALL = "all"  # the subset of every row, and the selection of every feature
FINAL = -1  # the split whose training rows are all the rows

Encoding = Literal[
    "none", "scaled", "rates", "marked"
]  # marked: scaled, with a flag beside each number that has blanks


@dataclass(frozen=True)
class Cell:
    """One way to get from training rows to a model: take a subset, select, encode, resample, fit."""

    key: str  # lower-case letters, digits, `_` and `-`: it names a partition and a file
    label: str
    model: BaseEstimator
    subset: str = ALL
    selection: str = ALL
    encoding: Encoding = "scaled"
    resampler: str = "none"
    max_rows: int | None = None  # a model that does not scale is fitted on a sample, and the leaderboard says so


@dataclass(frozen=True)
class Reduction:
    """What feature reduction learned from one set of training rows."""

    selections: Mapping[str, list[str]]
    evidence: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # stored as tables, with subset and split


@dataclass(frozen=True, kw_only=True)
class Design:
    cells: tuple[Cell, ...]
    metrics: tuple[Metric, ...]  # the first picks the winner, among the cells fitted on all rows
    splits: int
    test_share: float  # with 1/k, each k splits are a k-fold cross-validation
    reduce: Callable[[pd.DataFrame, np.ndarray], Reduction] | None = None
    published: bool = False  # the papers' leaks: groups are ignored, and reduction sees the test rows
    seed: int = 0

    @property
    def metric(self) -> Metric:
        return self.metrics[0]

    def cell(self, key: str) -> Cell:
        return next(cell for cell in self.cells if cell.key == key)
