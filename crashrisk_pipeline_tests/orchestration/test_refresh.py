import shutil

import dagster as dg
import pytest

from crashrisk_pipeline.config import load_project
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.orchestration import instance as history
from crashrisk_pipeline.orchestration import study_steps
from crashrisk_pipeline.orchestration.assets import YEARS
from crashrisk_pipeline.orchestration.build import build_definitions
from crashrisk_pipeline.orchestration.instance import open_instance

GRID = "segment_risk/grid"


def test_a_moved_project_with_nothing_new_builds_nothing(region):
    region.file(2020).touch()
    assert region.refresh() == {}


def test_every_published_table_exists_whichever_studies_ran(region):
    assert region.query("select study, metric from verdicts") == [("segment_risk", "score")]
    assert region.query("select count(distinct cell) from leaderboard") == [(4,)]
    for empty in ("parties", "sites", "readings", "backtest", "rejected_rows"):
        assert region.query(f"from {empty}") == []
    assert "sites" in region.query("select reason from studies where study = 'site_risk'")[0][0]


def test_a_revised_crash_rebuilds_its_year_alone_and_refits_nothing(region):
    parses = {path: path.stat().st_mtime_ns for path in (region.folder / ".crashrisk/parsed").rglob("*.parquet")}
    region.edit(region.file(2021), ",O\n", ",K\n")
    built = region.refresh()
    assert built["crashes_by_year"] == 1
    assert not {"roads", GRID} & built.keys()
    untouched = [path for path, time in parses.items() if path.exists() and path.stat().st_mtime_ns == time]
    assert len(untouched) == len(parses) * 2 / 3  # of three files
    assert region.query("select kind, subject, count from changes") == [("revised", "2021", 1)]


def test_late_new_and_removed_years_end_as_a_build_from_nothing(region, new_region):
    fresh = new_region()
    for project in (region, fresh):
        project.add_year(2018)
        project.add_year(2022, months=3)
        project.file(2020).unlink()
    assert region.refresh()["crashes_by_year"] == 2
    fresh.refresh()
    assert region.results() == fresh.results()
    assert region.query("select year, is_partial from years") == [(2018, False), (2021, False), (2022, True)]
    crash_changes = "select kind, subject, count from changes where kind in ('new', 'removed')"
    assert region.query(crash_changes) == [("new", "2018", 240), ("new", "2022", 60), ("removed", "2020", 240)]
    with open_instance(load_project(region.folder)) as instance:
        assert instance.get_dynamic_partitions(YEARS) == ["2021", "2018", "2022"]
        assert instance.get_materialized_partitions(dg.AssetKey("crashes_by_year")) >= {"2018", "2021", "2022"}


def test_the_analysis_period_limits_the_crashes(region):
    region.edit("crashrisk.toml", "workers", "years = [2021]\nworkers")
    region.refresh("data")
    assert region.query("select distinct year from crashes") == [(2021,)]
    assert region.query("select status from studies where study = 'segment_risk'") == [("stale",)]


def test_a_new_cell_is_the_only_one_fitted(region):
    region.edit("crashrisk.toml", '"none", "rus"', '"none", "rus", "ros"')
    assert region.refresh()[GRID] == 2
    assert region.query("select count(distinct cell) from leaderboard") == [(6,)]


def test_deleted_outputs_and_history_come_back_without_a_fit(region):
    before = region.results()
    shutil.rmtree(region.folder / "output")
    shutil.rmtree(region.folder / ".crashrisk/dagster")
    assert region.refresh().keys() == {"database", "report", "exports"}
    assert region.results() == before


def test_a_failing_study_keeps_its_last_results_marked_stale(region, monkeypatch):
    verdicts = region.query("from verdicts")
    region.add_year(2022)
    with monkeypatch.context() as patch:
        patch.setattr(study_steps, "evaluate", lambda *_: 1 / 0)
        region.refresh()
    trace = region.folder / ".crashrisk/failures/segment_risk.log"
    assert region.failures == {"segment_risk": f"ZeroDivisionError: division by zero (details: {trace})"}
    assert "Traceback" in trace.read_text(encoding="utf-8")
    assert region.query("select count(*) from crashes") == [(720,)]
    assert region.query("from verdicts") == verdicts
    assert "Stale" in (region.folder / "output/report/segment_risk.html").read_text(encoding="utf-8")
    assert GRID not in region.refresh()
    assert region.query("select status from studies where study = 'segment_risk'") == [("done",)]


def test_a_file_that_cannot_be_read_leaves_the_last_good_results(region):
    before = region.results()
    region.file(2022).write_text("no,such,columns\n1,2,3\n")
    with pytest.raises(UserError, match=r"crashes_2022\.csv"):
        region.refresh()
    assert region.results() == before


def test_superseded_files_and_old_runs_are_cleaned_up(region, monkeypatch):
    def count(pattern):
        return len(list((region.folder / ".crashrisk").glob(pattern)))

    monkeypatch.setattr(history, "KEPT_RUNS", 2)
    sizes = []
    for severity in "KAB":
        region.edit(region.file(2021), ",O\n", f",{severity}\n")
        region.refresh("data")
        sizes.append((count("store/objects/*"), count("parsed/**/*"), count("dagster/history/runs/*.db")))
    assert sizes[2] == sizes[1]


def test_one_cell_rerun_alone_shows_its_own_scores(region):
    (region.folder / ".crashrisk/store/assets" / GRID / "rus-fine_knn.json").unlink()
    definitions, key = build_definitions(region.folder), dg.AssetKey(GRID.split("/"))
    with open_instance(load_project(region.folder)) as instance:
        result = dg.materialize(
            [definitions.get_assets_def(key)],
            partition_key="rus-fine_knn",
            resources=definitions.resources,
            instance=instance,
        )
    (metadata,) = [event.metadata for event in result.asset_materializations_for_node("segment_risk__grid")]
    ((score,),) = region.query("select mean from leaderboard where cell = 'rus-fine_knn' and metric = 'score'")
    assert (metadata["status"].value, metadata["score"].value) == ("built", pytest.approx(score))
    assert region.refresh() == {}


def test_the_sensor_waits_until_a_file_stops_growing_and_asks_once(region):
    region.refresh()
    sensor, cursor = build_definitions(region.folder).resolve_sensor_def("raw_files"), None

    def asks():
        nonlocal cursor
        context = dg.build_sensor_context(cursor=cursor)
        answer = sensor(context)
        cursor = context.cursor
        return isinstance(answer, dg.RunRequest)

    assert not asks()
    region.add_year(2022, months=3)
    assert not asks()
    region.add_year(2022)
    assert [asks(), asks(), asks()] == [False, True, False]


def test_the_schedule_is_in_the_projects_time_zone(region):
    region.edit("crashrisk.toml", "workers", 'timezone = "Asia/Taipei"\nworkers')
    definitions = build_definitions(region.folder)
    dg.Definitions.validate_loadable(definitions)
    nightly = definitions.resolve_schedule_def("nightly")
    assert (nightly.cron_schedule, nightly.execution_timezone) == ("0 2 * * *", "Asia/Taipei")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("workers", "wrokers", "Did you mean 'workers'"),
        ("splits", "split", "studies.segment_risk: unknown setting 'split'. Did you mean 'splits'"),
        ("studies.screening", "studies.screning", "Did you mean 'screening'"),
        ('"rus"', '"smot"', "Did you mean 'smote'"),
        ("workers = 1", 'timezone = "Europe/Londn"', "Europe/London"),
        ("workers = 1", "workers =", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_settings_is_named(new_region, old, new, message):
    region = new_region()
    region.edit("crashrisk.toml", old, new)
    with pytest.raises(UserError, match=message):
        region.refresh()
