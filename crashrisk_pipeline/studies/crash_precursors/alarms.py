"""What the chosen model would do in a control room, where crashes are thousands of times rarer than in the sample."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from crashrisk_pipeline.modelling.experiment import predicted_in
from crashrisk_pipeline.modelling.explanation import importance_table, permutation_importance
from crashrisk_pipeline.modelling.metrics import AUC, ratio
from crashrisk_pipeline.modelling.winner import Winner
from crashrisk_pipeline.store import Connection, Tables
from crashrisk_pipeline.studies.crash_precursors.settings import PrecursorSettings
from crashrisk_pipeline.studies.crash_precursors.variables import SLOTS_A_DAY

RECALLS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


def explain(db: Connection, winner: Winner, settings: PrecursorSettings) -> Tables:
    experiment = winner.experiment
    by_method = {"permutation": permutation_importance(experiment, winner.cell, AUC)}
    held_out = db.table("winner_predictions").df()
    held_out["risk"] = winner.calibrate(predicted_in(held_out))[:, 1]
    held_out["is_crash"] = experiment.dataset.y[held_out["row"]] == 1
    recalls = sorted({*RECALLS, settings.recall})
    return {
        "importance": importance_table(by_method, experiment.dataset.labels),
        "alarms": alarm_rates(held_out, recalls, crash_rate(db)),
    }


def crash_rate(db: Connection) -> float:
    """The chance of a crash at one site in one five-minute interval."""
    exposure = db.table("exposure").df().iloc[0]
    return exposure["crashes"] / (exposure["site_days"] * SLOTS_A_DAY)


def at_real_rate(risk: np.ndarray, sample_rate: float, real_rate: float) -> np.ndarray:
    """Probabilities among cases and controls, with the sample's odds of a crash exchanged for the road's."""
    crash, calm = risk * real_rate / sample_rate, (1 - risk) * (1 - real_rate) / (1 - sample_rate)
    return crash / (crash + calm)


def alarm_rates(held_out: pd.DataFrame, recalls: list[float], real_rate: float) -> pd.DataFrame:
    """What aiming at each recall costs. Each split's threshold is set on the crashes that it does not test."""
    crashes = held_out[held_out["is_crash"]]

    def thresholds(without: Collection[int] = ()) -> np.ndarray:
        return np.quantile(crashes["risk"][~crashes["row"].isin(without)], 1 - np.array(recalls), method="lower")

    tests = [test for _, test in held_out.groupby("split")]
    raised = np.vstack([test[["risk"]].to_numpy() >= thresholds(test["row"]) for test in tests])
    is_crash = np.concatenate([test["is_crash"] for test in tests])
    recall, false_share = raised[is_crash].mean(axis=0), raised[~is_crash].mean(axis=0)
    return pd.DataFrame(
        {
            "target_recall": recalls,
            "threshold": thresholds(),
            "recall": recall,
            "false_alarm_share": false_share,
            "false_alarms_per_site_day": false_share * SLOTS_A_DAY * (1 - real_rate),
            "false_alarms_per_crash": ratio(false_share * (1 - real_rate), recall * real_rate),
        }
    ).round(9)
