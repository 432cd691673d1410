import numpy as np
import pandas as pd
import pytest

from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.orchestration.predict import predict
from crashrisk_pipeline.simulate import effects

QUICK = "[studies.weather_severity]\ntrees = 30\noob_runs = 1\n"
PLANNED = (
    "option,radius_m,curve_length_m,superelevation_pct,grade_pct\nbend,450,300,6,0\nstraight,,,,0\ncliff,450,300,6,30\n"
)


@pytest.fixture(scope="module")
def project(demo_project):
    return demo_project(QUICK)


@pytest.fixture(scope="module")
def demo(project, run_study):
    return run_study(project, "weather_severity")


def test_all_three_models_beat_the_mean_and_find_critical_crashes(demo):
    means = demo.table("leaderboard").df().pivot(index="cell", columns="metric", values="mean")
    ((baseline, beats),) = demo.sql("select baseline, beats_baseline from verdict").fetchall()
    assert beats
    assert len(means) == 3
    assert (means["rmse"] < baseline).all()
    assert (means["critical_auc"] > 0.6).all()


def test_rain_and_curves_matter_and_what_was_not_planted_does_not(demo):
    importance = demo.table("importance").df().set_index("feature")["value"]
    rain = importance[["rain_hour_mm", "rain_day_mm", "surface"]].sum()
    curves = importance[["radius_m", "superelevation_pct", "curve_length_m", "is_curve"]].sum()
    assert min(rain, curves) > 3 * importance[["age", "sex", "light", "grade_pct"]].max()


def test_every_section_is_worse_in_rain_and_the_worst_have_tight_curves(demo):
    levels = demo.sql(f"""
        select *, exists (
            from curves c where c.route = l.route and c.from_km < l.to_km - 0.001 and c.to_km > l.from_km + 0.001
                and radius_m < {effects.TIGHT_RADIUS_M}) as is_tight
        from levels l order by predicted_in_rain desc""").df()
    assert (levels["to_km"] - levels["from_km"]).sum() == pytest.approx(210, abs=2)
    assert (levels["predicted_in_rain"] > 1.2 * levels["predicted_dry"]).all()
    assert levels["is_tight"].head(30).all()


def test_a_planned_road_is_scored_dry_and_in_rain(demo, project, tmp_path):
    (file := tmp_path / "planned.csv").write_text(PLANNED)
    rows = predict(project, "weather_severity", file).set_index("option")
    assert (
        rows.loc["bend", "predicted_in_rain"]
        > rows.loc["bend", "predicted_dry"]
        > rows.loc["straight", "predicted_dry"]
    )
    assert "Curve radius (m): 450" in rows.loc["bend", "reasons"]
    assert rows["outside_training"].tolist() == ["", "", "grade_pct"]
    assert "sex" in rows.loc["bend", "averaged_over"]


@pytest.mark.parametrize(
    ("old", "new", "named"), [("grade_pct", "slope", "grade_pct"), ("option", "surface", "rain_hour_mm")]
)
def test_missing_geometry_or_half_of_the_weather_is_named(demo, project, tmp_path, old, new, named):
    (file := tmp_path / "planned.csv").write_text(PLANNED.replace(old, new))
    with pytest.raises(UserError, match=f"lacks columns that the model needs: {named}"):
        predict(project, "weather_severity", file)


def test_severity_by_chance_and_without_places_gives_a_page_that_says_so(make_project, run_study):
    random = np.random.default_rng(0)
    crashes = pd.DataFrame(
        {"year": 2020, "severity": random.choice(list("KABC"), 400), "surface": random.choice(["dry", "wet"], 400)}
    )
    toml = f'workers = 1\n[[sources]]\ntable = "crashes"\nfiles = "raw/crashes.csv"\n{QUICK}'
    db = run_study(make_project(toml, {"crashes.csv": crashes.to_csv(index=False)}), "weather_severity")
    page = str(db.table("page").fetchall())
    assert "does not beat the baseline" in page
    assert "is counted as one death" in page
