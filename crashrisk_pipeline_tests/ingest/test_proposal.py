import tomllib

import pytest

from crashrisk_pipeline.config import load_project
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.ingest.proposal import TO_DO, propose
from crashrisk_pipeline.simulate import write_demo


@pytest.fixture
def init(tmp_path):
    def init(files, preset=None):
        for name, content in files.items():
            (tmp_path / "raw").mkdir(exist_ok=True)
            (tmp_path / "raw" / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return propose(tmp_path, preset)

    return init


def to_dos(text):
    return [block.partition("\n# ")[0] for block in text.replace("\n#   ", " ").split(TO_DO)[1:]]


def test_an_unknown_export_is_read_rightly_as_proposed(init, tmp_path, load_project_table):
    rows = [
        "Export of the county's crashes",
        "Case Number;CrashDate;Crash Severity;Hwy;Milepost;Posted Speed (mph);On Street;Driver name",
        "007;25/03/2021;Fatal Injury (K);5;1,5;50;Rue de l'Église;Someone",
        "008;02/04/2021;No Apparent Injury;5;2,5;50;Côte des Neiges à Montréal;Someone",
    ]
    init({"crashes_2021.csv": "\n".join(rows).encode("cp1252")})
    (tmp_path / "raw/crashes_2022.csv").write_text(f"{rows[1]}\n9;13/01/2022;Fatal Injury (K);5;10,0;;;")
    crashes = load_project_table(load_project(tmp_path))
    assert crashes.rows("crash_id, date::varchar, severity, route, position_km, speed_limit_kmh, street") == [
        ("007", "2021-03-25", "K", "5", 2.414016, 80.4672, "Rue de l'Église"),
        ("008", "2021-04-02", "O", "5", 4.02336, 80.4672, "Côte des Neiges à Montréal"),
        ("9", "2022-01-13", "K", "5", 16.09344, None, None),
    ]
    assert "Someone" not in str(crashes.rows())


def test_what_cannot_be_known_is_listed_and_not_guessed(init):
    text = init({"a.csv": "Date,Severity,Easting,Northing,Speed limit\n01/02/2020,1,430000,433000,30\n" * 2})
    (source,) = tomllib.loads(text)["sources"]
    assert not source["codes"]["severity"]
    assert not {"date_format", "crs"} & source.keys()
    for needed in ("time zone", "day-first or month-first", "not degrees", "read in km/h", '"1" (2)'):
        assert any(needed in line for line in to_dos(text)), needed


@pytest.mark.parametrize(("second", "severities"), [("Slight", ["K", "C"]), ("Fatal", [None, None])])
def test_one_row_a_person_gives_parties_with_a_severity_only_if_it_is_theirs(
    init, tmp_path, load_project_table, second, severities
):
    init({"a.csv": f"Crash ID,Date,Severity,Age\n1,2020-01-05,Fatal,30\n1,2020-01-05,{second},8\n"})
    assert load_project_table(load_project(tmp_path)).column("severity") == ["K"]
    assert load_project_table(load_project(tmp_path), "parties").column("severity") == severities


def test_headers_and_values_stay_text(init):
    text = init({"a.csv": 'Date,Severity,"x\x07""]\n[[sources]]"\n2020-01-01,"a\n[[sources]]\x07",1\n'})
    assert len(tomllib.loads(text)["sources"]) == 1


def test_every_table_of_the_demo_is_found(tmp_path):
    write_demo(tmp_path)
    known = tomllib.loads((tmp_path / "crashrisk.toml").read_text(encoding="utf-8"))["sources"]
    (tmp_path / "crashrisk.toml").unlink()
    proposed = tomllib.loads(propose(tmp_path))["sources"]

    def essentials(sources):
        return {source["files"]: (source["table"], source.get("columns")) for source in sources}

    assert essentials(proposed) == essentials(known)


def test_nothing_is_overwritten_and_mistakes_are_named(init, tmp_path):
    with pytest.raises(UserError, match="holds no data files"):
        init({})
    with pytest.raises(UserError, match="Did you mean 'stats19'"):
        init({}, "stats91")
    text = init({}, "stats19")
    assert load_project(tmp_path).sources == ({"preset": "stats19", "path": "raw"},)
    with pytest.raises(UserError, match="exists already"):
        init({}, "nyc")
    assert (tmp_path / "crashrisk.toml").read_text(encoding="utf-8") == text


def test_a_damaged_file_is_named_and_stops_nothing(init):
    text = init({"a.zip": b"PK\x03\x04", "b.csv": "Date,Severity\n2020-01-01,K\n"})
    assert any("a.zip is damaged" in line for line in to_dos(text))
    assert [source["files"] for source in tomllib.loads(text)["sources"]] == ["raw/b.csv"]


@pytest.mark.parametrize(
    ("folder", "presets"),
    [
        ("brazil-prf", {"brazil-prf"}),
        ("brazil-inmet-weather", {"inmet"}),
        ("hsis-washington-2006-2011", {"hsis-washington"}),
        ("nyc-collisions-11234", {"nyc"}),
        ("pems-format-samples", {"pems"}),
        ("stats19-west-yorkshire-2024", {"stats19"}),
        ("taichung-2024", {"taichung"}),
        ("taipei-2019-2021", {"taipei"}),
        ("taiwan-npa", {"taiwan-npa"}),
        ("weather-format-samples", {"noaa-daily", "noaa-lcd", "open-meteo"}),
    ],
)
def test_publishers_are_recognised(real_data, tmp_path, folder, presets):
    (tmp_path / "raw").symlink_to(real_data / folder)
    assert {source.get("preset") for source in tomllib.loads(propose(tmp_path))["sources"]} == presets
