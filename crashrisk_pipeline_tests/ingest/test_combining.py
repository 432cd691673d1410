import shutil

import pytest

from crashrisk_pipeline.config import load_project
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.ingest import cache, fingerprint

CRASHES = '[[sources]]\ntable = "crashes"\nfiles = "raw/c*.csv"\n'
PARTIES = '[[sources]]\ntable = "parties"\nfiles = "raw/p*.csv"\n'


def test_the_later_file_wins_by_id_within_a_year(read):
    header = "crash_id,date,severity,street\n"
    files = {
        "b.csv": header + "1,2020-01-02,K,\n2,2021-01-01,O,\n",
        "a.csv": header + "1,2020-01-01,A,Old\n2,2020-01-01,C,\n",
    }
    crashes = read(files)
    assert crashes.rows("crash_id, year, severity, street") == [
        ("2", 2020, "C", None),
        ("1", 2020, "K", None),
        ("2", 2021, "O", None),
    ]
    assert crashes.files == [("raw/a.csv", 2, 1, 0, 0, 1), ("raw/b.csv", 2, 2, 0, 0, 0)]


def test_look_alikes_stay_apart_in_a_file_and_pair_off_across_files(read):
    header, row = "date,time,street,severity\n", "2020-01-01,08:00,High St,{}\n".format
    first = read({"a.csv": header + row("C") * 3}).column("crash_id")
    both = read({"a.csv": header + row("C") * 3, "b.csv": header + row("K") * 2 + "2020-01-01,08:00,Low St,O\n"})
    assert both.column("severity") == ["C", "K", "K", "O"]
    assert len(set(first)) == 3 and set(first) < set(both.column("crash_id"))


def test_crashes_with_only_a_year_are_not_copies(read):
    assert read({"north.csv": "year\n2020\n", "south.csv": "year\n2020\n"}).counts == (2, 2, 0, 0, 0)


def test_ids_that_restart_in_each_file_stop_the_run(read):
    files = {f"{month}.csv": "n,date\n" + "".join(f"{n},2020-0{month}-1{n}\n" for n in range(3)) for month in (1, 2)}
    with pytest.raises(UserError, match=r"1\.csv and raw/2\.csv give the same ids"):
        read(files, 'columns = { crash_id = "n" }')
    assert read(files, 'columns = { crash_id = ["_file", "n"] }').counts[1] == 6


@pytest.mark.parametrize(("settings", "injured"), [("", 1), ('add_up = ["injured"]', 2)])
def test_the_rows_of_one_crash_become_one(read, settings, injured):
    rows = "1,2020-01-01,C,vehicle,1\n2,2020-01-01,O,vehicle,0\n1,2020-01-01,A,vehicle,1\n1,2020-01-01,O,cyclist,0\n"
    crashes = read("crash_id,date,severity,mode,injured\n" + rows + "2,2020-02-02,K,,0\n", settings)
    assert crashes.rows("crash_id, severity, mode, injured") == [
        ("1", "A", "cyclist", injured),
        ("2", "O", "vehicle", 0),
        ("2-2", "K", None, 0),
    ]
    assert crashes.counts == (5, 3, 0, 0, 2)


def test_parties_follow_their_crashes(make_project, load_project_table):
    files = {
        "c.csv": "crash_id,year,latitude\nA,2020,53\nB,2021,\nC,2020,\nC,2021,\n",
        "p1.csv": "crash_id,age\nA,1\nA,2\nB,3\nZ,4\nC,5\n",
        "p2.csv": "crash_id,age\nA,6\n",
    }
    parties = load_project_table(make_project(CRASHES + PARTIES, files), "parties")
    assert parties.rows("crash_id, year, party_id, age") == [("B", 2021, "1", 3), ("A", 2020, "1", 6)]
    assert [(line, reason[:22]) for _, line, reason in parties.rejected] == [
        (5, "its crash is not among"),
        (6, "its crash id is used i"),
    ]
    chosen = load_project_table(make_project(CRASHES + "where = \"crash_id = 'B'\"\n" + PARTIES), "parties")
    assert chosen.counts == (6, 1, 0, 5, 0)


def test_quantities_in_separate_files_merge(read):
    files = {
        "flow.csv": "detector_id,start_time,flow\n1,2022-01-01 00:00,58\n1,2022-01-01 00:05,44\n",
        "later.csv": "detector_id,start_time,flow\n1,2022-02-01 00:00,9\n",
        "speed.csv": "detector_id,start_time,speed_kmh\n1,2022-01-01 00:00,100\n",
    }
    readings = read(files, table="readings")
    assert sorted(readings.rows("flow, speed_kmh")) == [(9, None), (44, None), (58, 100)]
    assert readings.counts == (4, 3, 0, 0, 1)


def test_each_years_inventory_is_kept(read):
    files = {
        f"{name}.csv": f"route,from_km,to_km,year,aadt\nA,0,1,{name[:4]},{n}\n"
        for n, name in enumerate(["2020", "2021", "2021b"], 1)
    }
    assert read(files, table="roads").rows("year, aadt") == [(2020, 1), (2021, 3)]


def test_sites_that_share_an_id_or_have_stray_cells_are_kept(read):
    sites = read("site_id,crashes,lanes,\n9,1,2,\n9,0,4,4\n,2,2,\nTotal,3,8,\n", 'attributes = ["lanes"]', "sites")
    assert sites.column("site_id") == ["9", "9-2", "site-3"]
    assert [(column, rows) for _, column, _, rows, _ in sites.notes] == [(None, 1), ("site_id", 1)]


def test_only_a_changed_file_is_parsed_again(make_project, load_project_table, monkeypatch, tmp_path):
    parsed, parse = [], cache.parse_file
    monkeypatch.setattr(cache, "parse_file", lambda file, *rest: parsed.append(file.name) or parse(file, *rest))
    files = {"c1.csv": "year\n2020\n", "c2.csv": "year\n2021\n"}
    project = make_project(CRASHES, files)
    load_project_table(project)
    before = fingerprint(project, "crashes")
    assert fingerprint(make_project(CRASHES, files), "crashes") == before
    assert fingerprint(make_project(CRASHES, {"c2.csv": "year\n2022\n"}), "crashes") != before
    assert load_project_table(project).column("year") == [2020, 2022]
    assert sorted(parsed) == ["raw/c1.csv", "raw/c2.csv", "raw/c2.csv"]

    (tmp_path / "raw/c1.csv").unlink()
    moved = load_project(shutil.copytree(tmp_path, tmp_path.with_name(tmp_path.name + " [moved]")))
    assert load_project_table(moved).column("year") == [2022]
    assert (len(parsed), len(list(moved.state.rglob("*.parquet")))) == (3, 1)


def test_a_source_without_files_stops_the_run(make_project):
    with pytest.raises(UserError, match=r"sources\[1\]: no file at raw/c\*.csv"):
        fingerprint(make_project(CRASHES), "crashes")
