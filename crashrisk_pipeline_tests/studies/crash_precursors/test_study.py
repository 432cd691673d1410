"""The whole study, on the simulated region and on real freeways."""

import shutil
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

from crashrisk_pipeline.config import load_project
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.orchestration.predict import predict
from crashrisk_pipeline.simulate import effects, traffic

STUDY = "crash_precursors"
QUICK = f"[studies.{STUDY}]\nsplits = 3"


@pytest.fixture(scope="module")
def project(demo_project):
    return demo_project(QUICK)


@pytest.fixture(scope="module")
def result(project, run_study):
    return run_study(project, STUDY)


def headline(result):
    return result.sql("select html from page where part = 'headline'").fetchall()[0][0]


def test_the_planted_queue_is_found(result):
    assert result.sql("select beats_baseline, low > 0.7 from verdict").fetchall() == [(True, True)]
    chosen = result.sql("select variable from variable_ranking where split = -1 and is_chosen").fetchall()
    assert {("speed_downstream_kmh",), ("occupancy_upstream_pct",)} <= set(chosen)
    assert headline(result).startswith(("Speed downstream tends to be lower", "Occupancy upstream tends to be higher"))


def test_a_risk_that_builds_favours_the_dynamic_network(result):
    auc = dict(result.sql("select cell, mean from leaderboard where metric = 'auc' and status = 'ok'").fetchall())
    assert len(auc) == 22
    assert auc["dynamic_1234"] > auc["dynamic_12"] > auc["static_1"] + 0.02


def test_a_crash_and_its_controls_are_held_out_together(result):
    rows, folds = result.table("dataset").df().set_index("row"), result.table("folds").df()
    for _, test in folds.groupby("split"):
        is_tested = rows.index.isin(test["row"])
        assert is_tested.mean() == pytest.approx(0.36, abs=0.01)
        assert set(rows["crash_id"][is_tested]).isdisjoint(rows["crash_id"][~is_tested])


def test_a_pattern_only_after_the_crash_gives_no_skill(demo_project, run_study, monkeypatch):
    monkeypatch.setattr(traffic, "simulate_readings", partial(traffic.simulate_readings, precursor_share=0))
    result = run_study(demo_project(QUICK), STUDY)
    assert result.sql("select beats_baseline, abs(value - 0.5) < 0.04 from verdict").fetchall() == [(False, True)]
    assert "does not beat the baseline" in headline(result)
    assert "too few" not in headline(result)


@pytest.fixture
def latest():
    """Half an hour of ordinary traffic, but for the planted queue at km 12.4."""
    times = pd.DataFrame({"start_time": pd.date_range("2024-03-05 14:00", periods=6, freq="5min")})
    readings = traffic.detectors().query("direction == 'increasing'").merge(times, how="cross")
    readings = readings.assign(speed_kmh=100.0, flow=200, occupancy_pct=8.8)
    readings.loc[readings["position_km"].isin([12.8, 13.6]), "speed_kmh"] -= effects.PRECURSOR_SPEED_DROP_KMH
    readings.loc[readings["position_km"].isin([11.2, 12]), "occupancy_pct"] += effects.PRECURSOR_OCCUPANCY_RISE_PCT
    return readings


def scored(project, readings, folder):
    readings.to_csv(folder / "latest.csv", index=False)
    return predict(project, STUDY, folder / "latest.csv")


def test_predict_finds_the_queue_at_real_odds(project, result, latest, tmp_path):
    sites = scored(project, latest, tmp_path)
    worst = sites.iloc[0]
    assert (worst.from_km, worst.to_km, worst.alarm) == (12, 12.8, True)
    assert worst.risk_from == pd.Timestamp("2024-03-05 14:35")
    assert "downstream" in worst.reasons or "upstream" in worst.reasons
    # Some 570 crashes at 60 sites in 8 years are about one in 100,000 intervals.
    assert 3e-5 < worst.probability < 3e-3
    assert sites["probability"].median() < 1e-5
    assert sites["probability"].isna().equals(sites["direction"] == "decreasing")


def test_predict_says_what_the_file_lacks(project, result, latest, tmp_path):
    with pytest.raises(UserError, match="needs: speed_kmh"):
        scored(project, latest.drop(columns="speed_kmh"), tmp_path)
    with pytest.raises(UserError, match="last 25 minutes"):
        scored(project, latest[latest["start_time"] > "2024-03-05 14:15"], tmp_path)


def test_orange_county_has_too_few_crashes_to_tell(real_data, run_study, tmp_path):
    example = Path("data/examples/orange-county/crashrisk.toml").read_text(encoding="utf-8")
    (tmp_path / "crashrisk.toml").write_text(f"workers = 1\n{example}", encoding="utf-8")
    shutil.copytree(real_data / "pems-orange-county-2022", tmp_path / "raw" / "pems-orange-county-2022")
    result = run_study(load_project(tmp_path), STUDY)
    funnel = result.table("funnel").df().set_index("step")
    assert funnel["lost"].sum() + funnel["remaining"].iloc[-1] == 130 + 40
    assert funnel.loc["repeat", "lost"] == pytest.approx(32 + 11, abs=2)
    assert "too few to tell" in headline(result)
