import shutil
from pathlib import Path

import numpy as np
import pytest

from crashrisk_pipeline.config import load_project
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.studies.segment_risk.classifiers import CascadeSVM
from crashrisk_pipeline.studies.segment_risk.grid import SCORE, design
from crashrisk_pipeline.studies.segment_risk.settings import SegmentSettings

SMALL_GRID = '[studies.segment_risk]\nsplits = 3\nresamplers = ["none", "rus"]\nclassifiers = ["random_forest", "aode"]'


def test_score_of_constant_predictions():
    y = np.repeat([0, 1, 2], [810, 125, 65])
    assert [SCORE(y, np.tile(call, (1000, 1))) for call in np.eye(3)] == pytest.approx([0.27, 0.375, 0.355])


def test_the_default_grid_is_twelve_by_seven():
    assert len({cell.key for cell in design(SegmentSettings()).cells}) == 84


def test_the_cascade_asks_l1_or_not_and_only_then_l2_or_l3():
    random = np.random.default_rng(0)
    y = random.integers(0, 3, 300)
    x = random.normal(y[:, None], 1.5, (300, 2))
    model = CascadeSVM("gaussian").fit(x, y)
    first, second = (machine.predict(x) for machine in model.machines_)
    assert model.predict_proba(x).argmax(axis=1).tolist() == np.where(first, 1 + second, 0).tolist()


@pytest.fixture
def corridor(make_project):
    """12 km, twice as busy in its second half. Ten days of January are rainy, twenty dry, and the rest unrecorded."""

    def make(settings="", directed=False):
        days = {"rainy": "2020-01-05", "dry": "2020-01-20", "unrecorded": "2020-07-01"}
        places = (
            [(0.5, "rainy")] * 6 + [(1, "dry")] * 2 + [(2.5, "dry"), (12, "dry"), (7.5, "rainy"), (3.5, "unrecorded")]
        )
        crashes = [f"{days[day]},A,{km},{'increasing' if directed else ''}" for km, day in places]
        files = {
            "crashes.csv": "\n".join(["date,route,position_km,direction", *crashes]),
            "roads.csv": "route,from_km,to_km,aadt\nA,0,6,1000\nA,6,12,2000",
            "curves.csv": "route,from_km,to_km,radius_m\nA,0.2,0.4,500\nA,0.9,1.3,5000",
            "grades.csv": "route,from_km,grade_pct\nA,0,4\nA,0.25,-2\nA,1,0",
            "weather.csv": "\n".join(["date,rain_mm", *(f"2020-01-{d:02},{5 * (d <= 10)}" for d in range(1, 31))]),
        }
        sources = "".join(f'[[sources]]\ntable = "{Path(name).stem}"\nfiles = "raw/{name}"\n' for name in files)
        return make_project(f"{sources}[studies.segment_risk]\n{settings}", files)

    return make


def test_pts_by_arithmetic(corridor, run_study):
    db = run_study(corridor(), "segment_risk", until="dataset")
    units = db.table("dataset").df().set_index(["from_km", "weather"])
    network_rate = 11 / (30 * (6 * 1000 + 6 * 2000))  # the crash on an unrecorded day is in neither count
    assert len(units) == 24
    assert units["crashes"].sum() == 11
    assert units.loc[(0, "rainy"), "pts"] == pytest.approx(6 / (10 * 1000) / network_rate, rel=1e-3)
    assert units.loc[(11, "dry"), "pts"] == pytest.approx(1 / (20 * 2000) / network_rate, rel=1e-3)  # the route's end
    assert units.loc[[(0, "dry"), (1, "dry")], "crashes"].tolist() == [0, 2]  # a boundary counts once
    assert units.loc[[(0, "rainy"), (11, "dry"), (4, "dry")], "level"].tolist() == ["L3", "L2", "L1"]


def first_kilometre(db):
    return db.table("predictors").df().join(db.table("dataset").df()[["from_km", "direction"]]).query("from_km == 0")


def test_features_by_arithmetic(corridor, run_study):
    built = first_kilometre(run_study(corridor(), "segment_risk", until="dataset")).iloc[0]
    expected = {
        "curve_change_points": 3,
        "curve_share": 0.3,
        "sharpest_curve_index": 2500 / 500,
        "total_curve_index": 2500 / 500 + 1,
        "mean_grade_pct": 0.25 * 4 + 0.75 * 2,
        "grade_range_pct": 6,
    }
    assert built[list(expected)].to_dict() == pytest.approx(expected)


def test_grades_change_sign_with_direction(corridor, run_study):
    built = first_kilometre(run_study(corridor(directed=True), "segment_risk", until="dataset"))
    by_direction = built.groupby("direction")[["mean_grade_pct", "downhill_share"]].first()
    assert by_direction.loc[["increasing", "decreasing"]].to_numpy().tolist() == [[-0.5, 0.75], [0.5, 0.25]]


def test_a_route_that_does_not_exist_is_named(corridor, run_study):
    with pytest.raises(UserError, match="no route 'B'"):
        run_study(corridor('routes = ["B"]'), "segment_risk", until="dataset")


def test_the_demos_planted_effects_are_recovered(demo_project, run_study):
    db = run_study(demo_project(SMALL_GRID), "segment_risk")
    assert db.table("verdict").df()["beats_baseline"].item()
    leading = " ".join(db.sql("from importance where method = 'shap' order by value desc").df()["feature"].head(7))
    for planted in ("curve", "weather", "pavement_(condition|ride)", "grade|downhill"):
        assert db.execute("select regexp_matches(?, ?)", [leading, planted]).fetchall() == [(True,)]
    assert db.sql(
        "select arg_max(value, l3_share) from dependence where feature = 'weather' and other is null"
    ).fetchall() == [("rainy",)]
    ((predicted, observed),) = db.sql("select avg(predicted_l3_share), avg((level = 'L3')::int) from units").fetchall()
    assert predicted == pytest.approx(observed, abs=0.01)


def test_crashes_scattered_at_random_give_no_skill_and_the_page_says_so_first(make_project, run_study):
    random = np.random.default_rng(0)
    roads = [f"A,{km},{km + 1},{random.integers(2, 5)},{random.uniform(3, 4):.2f}" for km in range(300)]
    risk = random.gamma(0.7, size=300)
    crashes = [f"2020,A,{km}.5" for km in random.choice(300, 2000, p=risk / risk.sum())]
    files = {
        "roads.csv": "\n".join(["route,from_km,to_km,lanes,lane_width_m", *roads]),
        "crashes.csv": "\n".join(["year,route,position_km", *crashes]),
    }
    sources = "".join(f'[[sources]]\ntable = "{Path(name).stem}"\nfiles = "raw/{name}"\n' for name in files)
    db = run_study(make_project(f"workers = 1\n{sources}{SMALL_GRID}", files), "segment_risk")
    assert not db.table("verdict").df()["beats_baseline"].item()
    assert db.table("page").df()["html"][0].startswith("The model does not beat the baseline")


def test_washington(real_data, tmp_path, run_study):
    shutil.copy(Path(__file__).parents[2] / "data/examples/washington/crashrisk.toml", tmp_path)
    (tmp_path / "raw").symlink_to(real_data)
    db = run_study(load_project(tmp_path), "segment_risk", until="dataset")
    assert db.table("crashes").df().groupby("year").size().tolist() == [48967, 47732, 44252, 42450, 42460, 42700]
    on_routes = db.sql("from crashes where route in ('005', '007', '009', '099', '167', '405')").df()
    units = db.table("dataset").df()
    assert units["crashes"].sum() == len(on_routes)
    assert units["level"].value_counts().tolist() == pytest.approx([1050, 450, 240], rel=0.1)
