"""Resamplers by classifiers, after correlation pruning, ranked by the paper's Score."""

from functools import partial

import numpy as np
import pandas as pd

from crashrisk_pipeline.modelling import metrics
from crashrisk_pipeline.modelling.design import Cell, Design, Reduction
from crashrisk_pipeline.modelling.reduction import prune_correlated, relevance
from crashrisk_pipeline.modelling.resampling import RESAMPLERS
from crashrisk_pipeline.studies.segment_risk.classifiers import CLASSIFIERS
from crashrisk_pipeline.studies.segment_risk.settings import LEVELS, SegmentSettings

PRUNED = "pruned"


def _score(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(accuracy + recall of L2 + recall of L3) / 3, which is what the paper's tables hold; its equation is misprinted.

    A level that no test row has is left out of the mean.
    """
    counts = metrics.confusion(y, predicted, weights)
    found, rows = counts.diagonal(axis1=1, axis2=2), counts.sum(axis=2)
    terms = np.column_stack([metrics.ratio(found.sum(axis=1), rows.sum(axis=1)), metrics.ratio(found, rows)[:, 1:]])
    return metrics.ratio(np.nansum(terms, axis=1), np.isfinite(terms).sum(axis=1))


SCORE = metrics.Metric("score", "Score", _score)
BY_LEVEL = (metrics.precision, metrics.recall, metrics.specificity, metrics.f1)


def continuous(x: pd.DataFrame) -> pd.DataFrame:
    numbers = x.select_dtypes("number")
    return numbers.loc[:, numbers.nunique() > 2]


def prune(x: pd.DataFrame, y: np.ndarray, limit: float) -> Reduction:
    dropped = prune_correlated(continuous(x), relevance(continuous(x), y), limit)
    return Reduction({PRUNED: list(x.columns.drop(dropped["feature"]))}, {"pruned_features": dropped})


def cell(resampler: str, classifier: str) -> Cell:
    chosen = CLASSIFIERS[classifier]
    return Cell(
        f"{resampler}-{classifier}",
        f"{RESAMPLERS[resampler].label} + {chosen.label}",
        chosen.model,
        selection=PRUNED,
        resampler=resampler,
        max_rows=chosen.max_rows,
    )


def design(settings: SegmentSettings) -> Design:
    resamplers, classifiers = dict.fromkeys(settings.resamplers), dict.fromkeys(settings.classifiers)
    return Design(
        cells=tuple(cell(resampler, classifier) for resampler in resamplers for classifier in classifiers),
        metrics=(SCORE, metrics.ACCURACY, *(of(i, level) for of in BY_LEVEL for i, level in enumerate(LEVELS))),
        splits=settings.splits,
        test_share=settings.test_share,
        reduce=partial(prune, limit=settings.max_correlation),
        published=settings.is_published,
        seed=settings.seed,
    )
