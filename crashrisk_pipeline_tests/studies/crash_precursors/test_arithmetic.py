import numpy as np
import pandas as pd
import pytest

from crashrisk_pipeline.studies.crash_precursors.alarms import alarm_rates, at_real_rate
from crashrisk_pipeline.studies.crash_precursors.models import METRICS, RUNS, select_variables
from crashrisk_pipeline.studies.crash_precursors.states import traffic_states
from crashrisk_pipeline.studies.crash_precursors.variables import FEATURES


def test_the_papers_confusion_matrix_under_standard_names():
    counts = [72, 28, 39, 361]
    observed, predicted = np.repeat([1, 1, 0, 0], counts), np.eye(2)[np.repeat([1, 0, 1, 0], counts)]
    published = {
        "accuracy": 0.866,
        "recall": 0.72,
        "precision": 0.649,
        "npv": 0.928,
        "f1": 0.682,
        "g_predictive": 0.776,
    }
    derived = {"specificity": 361 / 400, "g_mean": (0.72 * 361 / 400) ** 0.5, "auc": (0.72 + 361 / 400) / 2}
    assert {m.name: m(observed, predicted) for m in METRICS} == pytest.approx(published | derived, abs=5e-4)


def test_the_runs_are_the_papers():
    assert " ".join(RUNS) == "1 12 23 34 45 123 234 345 1234 2345 12345"


def test_the_forest_picks_on_slice_1_and_runs_are_in_time_order():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(500, len(FEATURES))), columns=list(FEATURES))
    y = (x["slice1_flow_d2"] + x["slice2_flow_u1"] + 2 * x["slice1_flow_u2"] > 1).to_numpy(int)
    x = x.drop(columns="slice4_flow_u2").assign(slice1_flow_d1=np.nan)  # a variable that lacks a slice is not used
    assert select_variables(x, y, count=1, seed=0).selections["23"] == ["slice3_flow_d2", "slice2_flow_d2"]


def test_odds_are_corrected_to_the_real_rate():
    # One half among 1 to 4 is four times the sample's odds.
    corrected = at_real_rate(np.array([0, 0.2, 0.5, 1]), sample_rate=0.2, real_rate=1 / 10_001)
    np.testing.assert_allclose(corrected, [0, 1 / 10_001, 4 / 10_004, 1])


def test_an_alarms_threshold_comes_from_the_other_rows():
    held_out = pd.DataFrame(
        {"split": np.repeat([0, 1], 4), "row": range(8), "is_crash": [True, True, False, False] * 2}
    )
    held_out["risk"] = [0.9, 0.8, 0.7, 0.1, 0.6, 0.5, 0.55, 0.1]
    alarm = alarm_rates(held_out, [0.9], real_rate=0.001).iloc[0]
    # The first half gets 0.5, which its crashes and one control pass. The second gets 0.8, which none does.
    assert (alarm.recall, alarm.false_alarm_share) == (0.5, 0.25)
    assert alarm.false_alarms_per_site_day == pytest.approx(0.25 * 288 * 0.999)
    assert alarm.false_alarms_per_crash == pytest.approx(0.25 * 999 / 0.5)


def test_states_are_named_by_speed_and_their_changes_counted():
    speeds = [20, 60, 22, 21, 100, 101, 99, 100]
    slices = pd.DataFrame({"window": np.repeat(range(4), 2), "kind": np.repeat(["Crash", "Control"], 4)})
    slices = slices.assign(slice=[1, 2] * 4, speed_upstream_kmh=speeds, speed_downstream_kmh=speeds)
    tables = traffic_states(slices)
    assert list(tables["traffic_states"]["state"][:5]) == ["Congested", "Changing", "Congested", "Congested", "Free"]
    assert tables["state_changes"].set_index("kind")["changed_share"].to_dict() == {"Control": 0, "Crash": 0.5}
    assert traffic_states(slices.assign(speed_upstream_kmh=np.nan))["state_changes"].empty
