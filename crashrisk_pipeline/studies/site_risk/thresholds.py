"""From probabilities to decisions: what each threshold finds and costs, and four ways to choose one."""

import numpy as np
import pandas as pd

from crashrisk_pipeline.modelling.metrics import ratio
from crashrisk_pipeline.studies.site_risk.settings import SiteSettings

THRESHOLDS = np.r_[np.arange(20) / 1000, np.arange(2, 101) / 100]  # finer where a rare outcome's probabilities lie
COUNTS = ["tp", "fp", "fn", "tn"]
CHEAPEST = "Cheapest"
MIN_RECALL = 0.1  # the precision of a handful of sites is luck


def confusion(y: np.ndarray, is_flagged: np.ndarray) -> dict[str, int]:
    cells = np.bincount(2 * ~is_flagged + (y == 0), minlength=4)
    return dict(zip(COUNTS, cells.tolist(), strict=True))


def with_rates(counts: pd.DataFrame, settings: SiteSettings) -> pd.DataFrame:
    tp, fp, fn, tn = counts[COUNTS].to_numpy().T
    return counts.assign(
        precision=ratio(tp, tp + fp),
        recall=ratio(tp, tp + fn),
        f1=ratio(2 * tp, 2 * tp + fp + fn),
        accuracy=ratio(tp + tn, tp + fp + fn + tn),
        cost=fn * settings.miss_cost + fp * settings.false_alarm_cost,
    )


def sweep(y: np.ndarray, probability: np.ndarray, settings: SiteSettings) -> pd.DataFrame:
    """One row a threshold, lowest first. A site is flagged from the threshold up."""
    counts = pd.DataFrame({"threshold": at, **confusion(y, probability >= at)} for at in THRESHOLDS)
    return with_rates(counts, settings)


def choose(swept: pd.DataFrame, settings: SiteSettings) -> dict[str, float]:
    """Each rule's threshold. Where no threshold is precise enough, the most precise stands in."""
    table = swept.set_index("threshold")
    precision = table["precision"][table["recall"] >= MIN_RECALL]
    return {
        "High recall": table.index[table["recall"] >= settings.high_recall].max(),
        "Best F1": table["f1"].idxmax(),
        "High precision": precision.clip(upper=settings.high_precision).idxmax(),
        CHEAPEST: table["cost"].idxmin(),
    }
