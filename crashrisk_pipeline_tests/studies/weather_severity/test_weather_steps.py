import numpy as np
import pandas as pd
import pytest

from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.modelling import metrics
from crashrisk_pipeline.modelling.design import Cell
from crashrisk_pipeline.modelling.explanation import shuffling_losses
from crashrisk_pipeline.modelling.fitting import fit_cell
from crashrisk_pipeline.studies.weather_severity.explain import out_of_bag_errors
from crashrisk_pipeline.studies.weather_severity.grid import forest

SOURCES = "workers = 1\n" + "".join(
    f'[[sources]]\ntable = "{table}"\nfiles = "raw/{table}.csv"\n' for table in ("crashes", "curves", "grades")
)
ROAD = {
    "curves.csv": "route,from_km,to_km,radius_m\nA,1,1.25,300\nA,4,4.5,9000\n",
    "grades.csv": "route,from_km,to_km,grade_pct\nA,0,2,4\nA,2,9,-1\n",
}
HEADER = "crash_id,year,severity,killed,injured,route,position_km,direction,surface\n"
OTHERS = "".join(f"z{n},2020,C,0,{1 + n % 2},A,{n / 10},increasing,{'dry' if n % 3 else 'wet'}\n" for n in range(60))


@pytest.fixture
def rows_of(make_project, run_study):
    def build(crashes, settings="", others=OTHERS):
        toml = f"{SOURCES}[studies.weather_severity]\n{settings}"
        db = run_study(
            make_project(toml, ROAD | {"crashes.csv": HEADER + crashes + others}), "weather_severity", "dataset"
        )
        return db.sql("from dataset positional join predictors").df().set_index("crash_id"), db

    return build


def test_the_level_weighs_deaths_and_injuries_and_a_bare_class_is_one_person(rows_of):
    crashes = {"four": "C,0,4", "mixed": "K,2,1", "fatal": "K,,", "serious": "A,,", "unhurt": "O,0,0", "unknown": ",,"}
    rows, db = rows_of("".join(f"{name},2020,{outcome},A,3,increasing,dry\n" for name, outcome in crashes.items()))
    assert rows["target"].filter(list(crashes)).to_dict() == {"four": 1.2, "mixed": 2.7, "fatal": 1.2, "serious": 0.3}
    assert db.sql("select from_class, rain_means from account").fetchall() == [(2, "the road was reported wet")]


def test_geometry_is_that_at_the_crash_in_its_direction_and_unknown_off_the_inventory(rows_of):
    places = {
        "up": "A,1.1,increasing",
        "down": "A,1.1,decreasing",
        "tangent": "A,3,increasing",
        "ramp": "B,1,increasing",
    }
    rows, _ = rows_of("".join(f"{name},2020,C,0,1,{place},dry\n" for name, place in places.items()))
    found = rows.loc[list(places), ["is_curve", "radius_m", "curve_length_m", "grade_pct"]]
    np.testing.assert_array_equal(found, [[1, 300, 250, 4], [1, 300, 250, -4], [0, 5000, 0, -1], [np.nan] * 4])
    assert "superelevation_pct" not in rows


def test_crashes_without_any_sign_of_rain_skip_the_study(rows_of):
    with pytest.raises(AssertionError, match="in rain and as many in the dry"):
        rows_of("", others=OTHERS.replace("wet", ""))


def test_an_outcome_cannot_be_asked_for_as_a_feature(rows_of):
    with pytest.raises(UserError, match="'killed' is not a column of the crashes that is known before"):
        rows_of("", 'extra_features = ["killed"]')


@pytest.mark.parametrize(("mse", "rmse"), [(0.047, 0.217), (0.102, 0.319), (0.079, 0.281)])
def test_the_papers_errors(mse, rmse):
    assert round(metrics.RMSE(np.zeros(2), np.array([[1], [-1]]) * mse**0.5), 3) == rmse


def test_no_reading_is_neither_dry_nor_an_effect_of_rain():
    x = pd.DataFrame({"rain_hour_mm": np.tile([0, 0, 0, 2, np.nan], 40)})
    y = np.where(x["rain_hour_mm"].isna(), 0.9, 0.3)
    fitted = fit_cell(Cell("forest", "", forest(10), encoding="marked"), x, y, 0)
    np.testing.assert_allclose(fitted.predict(x)[:, 0], y, atol=0.05)
    assert shuffling_losses(fitted, x, y, metrics.MSE)["rain_hour_mm"] == pytest.approx(0, abs=1e-3)


def test_the_out_of_bag_curve_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    x = random.normal(size=(100, 3))
    y = x[:, 0] + random.normal(size=100)
    peer = forest(100, seed=3).set_params(oob_score=True).fit(x, y)
    assert out_of_bag_errors(x, y, 3)[2] == pytest.approx(np.mean((peer.oob_prediction_ - y) ** 2))
