import gzip

import numpy as np
import pandas as pd
import pytest

from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.studies.scoring import read_rows

LIKE = pd.DataFrame({"lane_width_m": [3.0, 3.5], "is_lit": [0.0, 1.0], "kerb": pd.Categorical(["Low", "02"])})
LABELS = {"lane_width_m": "Lane width", "is_lit": "Street lighting", "kerb": "Kerb"}
PLAIN = "id,lane_width_m,is_lit,kerb\n007,3.25,1,Low\nPré,,0,02\n"
EXPECTED = {"lane_width_m": [3.25, np.nan], "is_lit": [1, 0], "kerb": ["Low", "02"]}
SOURCE = """
[[sources]]
table = "roads"
files = "raw/roads.csv"
encoding = "cp1252"
units = "us"
missing = ["-9"]
where = "Region = 'North'"
[sources.columns]
route = "Strasse"
lane_width_m = { sql = "try_cast(Breite as double) / 2" }
is_lit = { column = "Licht", label = "Street lighting" }
kerb = { column = "Bord", label = "Kerb" }
[sources.codes]
kerb = { Low = "flach", "02" = "mäßig" }
"""


@pytest.fixture
def read(make_project, tmp_path):
    def read_file(content, name="new.csv", toml="", like=LIKE, **options):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_rows(make_project(toml), tmp_path / name, like, LABELS, tables=["roads", "crashes"], **options)

    return read_file


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("new.csv", PLAIN),
        ("new.csv", "\ufeff" + PLAIN.replace("\n", "\r\n") + "\r\n,,,\r\nSource: our survey\r\n"),
        ("new.csv", "Planned roads\n\nid; LANE WIDTH ;street lighting;KERB\n007;3,25;Yes;low\nPré;NA;false;2\n"),
        ("new.csv.gz", gzip.compress(PLAIN.encode(), mtime=0)),
    ],
)
def test_any_saved_form_gives_the_same_rows(read, name, content):
    rows = read(content, name)
    np.testing.assert_equal(rows.x.to_dict("list"), EXPECTED)
    assert rows.given["id"].tolist() == ["007", "Pré"]


def test_parquet_is_read_like_text(read, tmp_path):
    pd.DataFrame(EXPECTED).astype({"is_lit": bool}).to_parquet(tmp_path / "new.parquet")
    np.testing.assert_equal(read(None, "new.parquet").x.to_dict("list"), EXPECTED)


@pytest.mark.parametrize(
    ("heading", "toml", "metres"),
    [
        ("Lane width (ft)", "", 3.048),
        ("Lane width (m)", 'display_units = "us"', 10),
        ("Lane width", 'display_units = "us"', 3.048),
        ("lane_width_m", 'display_units = "us"' + SOURCE, 10),
    ],
)
def test_a_heading_says_its_unit(read, heading, toml, metres):
    assert read(f"{heading},is_lit,kerb\n10,1,Low\n", toml=toml).x["lane_width_m"][0] == pytest.approx(metres)


def test_another_export_of_a_source_gets_its_columns_codes_and_units_and_loses_no_row(read):
    rows = read("Region,Breite,Licht,Bord\nSüd,20,1,flach\nNorth,24,-9,mäßig\n".encode("cp1252"), toml=SOURCE)
    np.testing.assert_allclose(rows.x[["lane_width_m", "is_lit"]], [[3.048, 1], [3.6576, np.nan]])
    assert rows.x["kerb"].tolist() == ["Low", "02"]


def test_dates_and_times_are_read_as_the_source_reads_them(read):
    toml = '[[sources]]\ntable = "crashes"\nfiles = "a.csv"\ndate_format = "%d/%m/%Y"\ncolumns.time = ["H", "M"]'
    like = pd.DataFrame({"date": pd.to_datetime([]), "time": pd.to_timedelta([])})
    rows = read("date,H,M\n03/04/2020,17,05\n", toml=toml, like=like)
    assert rows.x.iloc[0].tolist() == [pd.Timestamp(2020, 4, 3), pd.Timedelta(hours=17, minutes=5)]


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ("id,kerb\n1,Low\n", r"needs: lane_width_m \(Lane width\), is_lit \(Street lighting\)\."),
        ("a,b\n1,2\n", "needs: lane_width_m"),
        (PLAIN + "3,wide,1,Low\n", "line 4: 'wide' in 'lane_width_m' is not a number"),
        (PLAIN + "3,inf,1,Low\n", "line 4: 'inf' in 'lane_width_m' is not a number"),
        (PLAIN + "3,3,5,1,Low\n", "line 4 has 5 cells"),
        (PLAIN.splitlines()[0], "no rows"),
        ("", "no rows"),
        (PLAIN.encode("cp1252"), "not utf-8"),
    ],
)
def test_a_bad_file_gets_one_clear_line(read, content, error):
    with pytest.raises(UserError, match=error):
        read(content)


def test_an_absent_optional_column_is_left_out(read):
    assert list(read("id,kerb\n1,Low\n", optional=["lane_width_m", "is_lit"]).x) == ["kerb"]
