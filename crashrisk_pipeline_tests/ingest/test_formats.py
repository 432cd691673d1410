import bz2
import csv
import datetime as dt
import gzip
import io
import json
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.ingest import formats, source_files

CLEAN = "crash_id,date,street,position_km\n007,2020-01-02,Rue Café,1.5\n8,2020-01-03,,2\n"
ROWS = [("007", dt.date(2020, 1, 2), "Rue Café", 1.5), ("8", dt.date(2020, 1, 3), None, 2)]
COLUMNS = "crash_id, date, street, position_km"


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name.replace("_", "."), content)
    return file.getvalue()


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def parquet():
    file = io.BytesIO()
    pq.write_table(pa.table(list(zip(*ROWS, strict=True)), names=COLUMNS.split(", ")), file)
    return file.getvalue()


SAVED = {
    "semicolons.csv": CLEAN.replace(",", ";").replace(".", ","),
    "tabs.txt": CLEAN.replace(",", "\t"),
    "marked.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac.csv": CLEAN.replace("\n", "\r"),
    "mixed ends.csv": CLEAN.replace("\n", "\r\n", 2),
    "titled.csv": "sep=,\nCrashes by date,,,\n\n" + CLEAN,
    "gaps.csv": CLEAN.replace("\n", "\n\n,,,\n"),
    "padded.csv": CLEAN.replace(",", " , ").replace("crash_id", " Crash ID").replace("1.5", "1.5\u00a0"),
    "trailing.csv": CLEAN.replace("5\n", "5,,\n").rstrip(),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "packed.csv.bz2": bz2.compress(CLEAN.encode()),
    "packed.zip": zipped(a_csv=CLEAN, manifest_csv="name,size\na,1\n", readme_pdf=b"\xff"),
    "zip by another name.csv": zipped(a_csv=CLEAN),
    "book.xlsx": workbook(Notes=[["About"]], Data=[["Title"], [], COLUMNS.split(", "), ROWS[0], [8, *ROWS[1][1:]]]),
    "typed.parquet": parquet(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(read, name):
    crashes = read({name: SAVED[name]})
    assert (crashes.rows(COLUMNS), crashes.counts) == (ROWS, (2, 2, 0, 0, 0))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_an_encoding_is_given_and_never_guessed(read, encoding):
    with pytest.raises(UserError, match=r"raw/a\.csv is not utf-8.*encoding ="):
        read(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), f'encoding = "{encoding}"').rows(COLUMNS) == ROWS


def test_every_sheet_of_data_is_read(read):
    book = workbook(First=[["date"], [dt.date(2020, 1, 1)]], Second=[["Title"], ["date"], ["2021-01-01"], ["soon"]])
    crashes = read({"a.xlsx": book})
    assert crashes.column("year") == [2020, 2021]
    assert crashes.rejected == [("raw/a.xlsx/Second", 4, "date 'soon' is not a date")]
    assert read({"a.xlsx": book}, 'sheet = "first"').column("year") == [2020]


def test_odd_rows_are_rejected_with_their_real_lines(read):
    text = 'Title\n\ndate,street,killed\n2020-01-01,"two\nlines",0\n\n2020-01-02,Smith, J,0\n,x,0\n'
    crashes = read(text + "date,street,killed\n2020-01-03,short\n4 May 2020,,\nSource: police\n")
    assert crashes.column("street") == ["two\nlines", "short", None]
    assert [(line, reason) for _, line, reason in crashes.rejected] == [
        (7, "has 4 cells, and the header has 3"),
        (8, "no date"),
        (9, "repeats the header"),
        (12, "is a note, not a row of data"),
    ]


def test_a_large_file_keeps_its_order_and_lines(read):
    rows = [f"{n},{'never' if n % 50_000 == 7 else '2020-01-01'},{'x' * 60}" for n in range(160_000)]
    crashes = read("\n".join(["Title", "crash_id,date,remark", *rows]))
    assert [line for _, line, _ in crashes.rejected] == [10, 50_010, 100_010, 150_010]
    assert crashes.column("crash_id::int") == [n for n in range(160_000) if n % 50_000 != 7]


def test_a_file_without_a_header_and_one_with_a_preamble(read):
    assert read("2020,K,x\n2021,A,y\n", 'header = ["year", "severity"]').column("severity") == ["K", "A"]
    weather = read("Station:;A8\nLatitude:;-27,5\ndate;rain_mm\n2020-01-01;,6\n", 'preamble = "pairs"', "weather")
    assert weather.rows("station, latitude, rain_mm") == [("A8", -27.5, 0.6)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", 'date,street\n2020-01-01,"High St\n2020-01-02,Low St\n', "line 2 is not closed"),
        ("a.csv", "date,killed,Killed\n2020-01-01,1,2\n", "2 columns named 'killed'"),
        ("a.csv", "when,what\nnow,this\n", "has no year or date"),
        ("a.csv.gz", gzip.compress(CLEAN.encode() * 500)[:-30], "cut short"),
        ("a.xlsx", "not a workbook", "damaged"),
        ("a.parquet", parquet()[:-9], "damaged"),
        ("a.gpkg", "not a layer", "could not be read"),
        ("a.csv", "date\n" * 60 + "x" * 2_000_001, "line 61 is longer than the limit"),
        ("a.csv", "date" + ",c" * 2000, "more columns than the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_understood_is_named(read, name, content, message):
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        read({name: content})


@pytest.mark.parametrize("row", ["2020-01-01,x\n", ",\n"])
def test_a_file_that_unpacks_without_end_is_refused(read, monkeypatch, row):
    monkeypatch.setattr(formats, "_ALWAYS_ALLOWED", 0)
    text = ("date,street\n" + row * 500_000).encode()
    for name, content in {"a.csv.gz": gzip.compress(text), "a.zip": zipped(a_csv=text)}.items():
        with pytest.raises(UserError, match="unpacks to over the limit"):
            read({name: content})


def test_a_workbook_with_a_far_stray_cell_is_refused(read):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["XFD1048576"] = "date", "x"
    book.save(file)
    with pytest.raises(UserError, match="cell XFD1048576"):
        read({"a.xlsx": file.getvalue()})


def test_a_projected_shapefile_becomes_degrees(make_project, load_project_table, tmp_path):
    import pyogrio

    project = make_project('[[sources]]\ntable = "roads"\nfiles = "raw"', {"notes.md": ""})
    line = shapely.LineString([(500_000, 0), (500_000, 110_530.159)])  # UTM 31: one degree north from 3 degrees east
    table = pa.table({"route": ["A1"], "from_km": [0], "to_km": [110.5], "shape": [line.wkb]})
    how = {"geometry_name": "shape", "geometry_type": "LineString", "crs": "EPSG:32631"}
    pyogrio.write_arrow(table, tmp_path / "raw/roads.shp", **how)
    [(route, end, geometry)] = load_project_table(project, "roads").rows("route, to_km, geometry")
    assert (route, end) == ("A1", 110.5)
    assert shapely.from_wkb(geometry).bounds == pytest.approx((3, 0, 3, 1), abs=1e-5)
    assert tmp_path / "raw/roads.dbf" in source_files(project, "roads")


def test_points_give_coordinates_and_a_crash_without_one_is_kept(read):
    points = [{"type": "Point", "coordinates": [-1.5, 53.25]}, None]
    features = [{"type": "Feature", "properties": {"date": "2020-01-02"}, "geometry": point} for point in points]
    crashes = read({"a.geojson": json.dumps({"type": "FeatureCollection", "features": features})})
    assert crashes.rows("year, longitude, latitude") == [(2020, -1.5, 53.25), (2020, None, None)]


def test_shapes_in_wkt_need_their_system(read):
    with pytest.raises(UserError, match=r"a\.csv: its shapes are not in degrees"):
        read('district,geometry\nNorth,"POINT (500000 9)"\n', table="districts")


_STREETS = st.text("ab é中'\",;\t|\n<=", max_size=6).map(lambda text: f"x{text}x")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    rows=st.lists(st.tuples(st.dates(dt.date(1950, 1, 1), dt.date(2050, 1, 1)) | st.none(), _STREETS), max_size=8),
    order=st.permutations(range(7)),
    delimiter=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    spelling=st.sampled_from(["%Y-%m-%d", "%d %b %Y", "%Y%m%d"]),
    titles=st.integers(0, 2),
    gaps=st.booleans(),
)
def test_any_table_written_as_csv_reads_back(read, rows, order, delimiter, ending, quoting, spelling, titles, gaps):
    file, kept, rejected = io.StringIO(newline=""), [], []
    writer = csv.writer(file, delimiter=delimiter, lineterminator=ending, quoting=quoting)
    writer.writerows([["A title"]] * titles + [[["Crash ID", "DATE", "street", *"abcd"][at] for at in order]])
    for number, (date, street) in enumerate([(dt.date(2020, 1, 1), "first"), *rows]):
        if date:
            kept.append((str(number), date, street))
        else:
            rejected.append(file.getvalue().count("\n") + 1)
        cells = [number, date.strftime(spelling) if date else "", street, 1, 2, 3, 4]
        writer.writerows([[cells[at] for at in order]] + [[]] * gaps)
    crashes = read(file.getvalue())
    assert crashes.rows("crash_id, date, street") == kept
    assert [line for _, line, _ in crashes.rejected] == rejected
