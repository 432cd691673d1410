"""What the chosen model would do in a control room, where crashes are thousands of times rarer than in the sample."""

import numpy as np
import pandas as pd

from crashrisk_pipeline.modelling.design import ALL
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
    risk = db.sql("select p1 from out_of_fold order by row").df()["p1"].to_numpy()
    tests = [experiment.test_rows(split) for split in experiment.splits_of(ALL)]
    recalls = sorted({*RECALLS, settings.recall})
    return {
        "importance": importance_table(by_method, experiment.dataset.labels),
        "alarms": alarm_rates(risk, experiment.dataset.y == 1, tests, recalls, crash_rate(db)),
    }


def crash_rate(db: Connection) -> float:
    """The chance of a crash at one site in one five-minute interval."""
    exposure = db.table("exposure").df().iloc[0]
    return exposure["crashes"] / (exposure["site_days"] * SLOTS_A_DAY)


def at_real_rate(risk: np.ndarray, sample_rate: float, real_rate: float) -> np.ndarray:
    """Probabilities among cases and controls, with the sample's odds of a crash exchanged for the road's."""
    crash, calm = risk * real_rate / sample_rate, (1 - risk) * (1 - real_rate) / (1 - sample_rate)
    return crash / (crash + calm)


def alarm_rates(
    risk: np.ndarray, is_crash: np.ndarray, tests: list[np.ndarray], recalls: list[float], real_rate: float
) -> pd.DataFrame:
    """What aiming at each recall costs. Each split's threshold is set on its training crashes and tried on the rest."""

    def thresholds(crash_risk: np.ndarray) -> np.ndarray:
        return np.quantile(crash_risk, 1 - np.array(recalls), method="lower")

    rows = np.concatenate(tests)
    raised = np.vstack(
        [risk[test, None] >= thresholds(np.delete(risk, test)[np.delete(is_crash, test)]) for test in tests]
    )
    recall, false_share = raised[is_crash[rows]].mean(axis=0), raised[~is_crash[rows]].mean(axis=0)
    return pd.DataFrame(
        {
            "target_recall": recalls,
            "threshold": thresholds(risk[is_crash]),
            "recall": recall,
            "false_alarm_share": false_share,
            "false_alarms_per_site_day": false_share * SLOTS_A_DAY * (1 - real_rate),
            "false_alarms_per_crash": ratio(false_share * (1 - real_rate), recall * real_rate),
        }
    ).round(9)
