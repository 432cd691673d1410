import csv
import shutil
import subprocess
from pathlib import Path

import openpyxl
import pyogrio
import pytest
import shapely

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.reports import write_exports
from crashrisk_pipeline.reports.exports import geopackage, workbook
from crashrisk_pipeline.store import connect
from crashrisk_pipeline_tests.reports.samples import fill

FORMULA = '=HYPERLINK("x","中山路")'


def fill_with_studies(db, project):
    fill(db, project, FORMULA)
    db.execute("""alter table crashes add fid text default '-1'; alter table crashes add "@a,b" text default ' +1'""")
    lines = [shapely.LineString([(0, 0), (1, 1)]).wkb, shapely.MultiLineString([[(1, 1), (2, 2)]]).wkb]
    db.execute(
        """
        create table screening.sections as
        from (values ('005', 0, 1.609344, ?::blob), ('005', 1.609344, 3, ?::blob), ('007', 0, 1, null))
            _(route, from_km, to_km, geometry)
        """,
        lines,
    )
    db.execute("""
        create table segment_risk.levels as
        from (values ('005', 0, 2, 'low', 0.2), ('005', 0, 2, 'high', 0.9), ('005', 2, 3, 'medium', 0.5))
            _(route, from_km, to_km, predicted_level, risk_score);
        create table segment_risk.places as select 'L3' as location_id, 'inf'::double as score, [1, 2] as folds,
            null::int as geometry;
        insert into exported values ('screening', 'sections'), ('segment_risk', 'levels'), ('segment_risk', 'places');
    """)


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    project = Project(folder=tmp_path_factory.mktemp("exports"), name=FORMULA, display_units="us", simulated=True)
    with connect() as db, pytest.MonkeyPatch.context() as patch:
        patch.setattr(geopackage, "_BATCH_ROWS", 32)
        fill_with_studies(db, project)
        write_exports(db, project)
    return project.output / "exports"


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_workbook_has_no_formula_and_uses_display_units(exports):
    book = openpyxl.load_workbook(exports / "crashrisk.xlsx")
    assert {"Contents", "Sections", "Segment risk levels", "Hot spots", "Verdicts", "Reconciliation"} <= set(
        book.sheetnames
    )
    assert {cell.data_type for sheet in book for row in sheet for cell in row} <= {"s", "n", "b", "d"}
    assert book["Hot spots"]["B2"].value == book["Contents"]["A1"].value == FORMULA
    assert book["Contents"]["A2"].value.startswith("Simulated")
    header, first, *_ = book["Sections"].values
    assert (header[:3], first[:3]) == (("Route", "From (mi)", "To (mi)"), ("005", 0, 1))


def test_a_cut_sheet_says_where_the_rest_is(db, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_ROWS", 15)
    fill(db, project := Project(folder=tmp_path))
    db.execute("update hotspots set rank = 41 - rank")
    write_exports(db, project)
    book = openpyxl.load_workbook(project.output / "exports/crashrisk.xlsx")
    assert [cell.value for cell in book["Hot spots"]["F"]] == ["Rank", *range(1, 16)]
    assert ("Hot spots", 40, "The sheet has the first 15, and hotspots.csv has them all.") in book["Contents"].values
    assert len(read_csv(project.output / "exports/hotspots.csv")) == 40


def test_csv_disarms_formulas_and_leaves_numbers_alone(exports):
    rows = read_csv(exports / "crashes.csv")
    assert len(rows) == 600
    assert (rows[40]["street"], rows[40]["'@a,b"]) == (f"'{FORMULA}", "' +1")
    assert (rows[40]["longitude"], rows[40]["fid"]) == ("-1.6", "-1")
    assert (exports / "crashes.csv").read_bytes().startswith(b"\xef\xbb\xbfcrash_id,")


def test_the_geopackage_keeps_every_crash(exports):
    path = exports / "crashrisk.gpkg"
    assert dict(pyogrio.list_layers(path)) == {
        "crashes": "Point",
        "locations": "Point",
        "sections": "MultiLineString",
        "segment_risk_levels": None,
        "segment_risk_places": None,
    }
    meta, table = pyogrio.read_arrow(path, layer="crashes")
    rows = table.to_pylist()
    assert (meta["crs"], len(rows), table["geom"].null_count) == ("EPSG:4326", 600, 10)
    assert shapely.from_wkb(rows[40]["geom"]).x == -1.6
    assert (rows[40]["street"], rows[40]["time"], rows[40]["fid"]) == (FORMULA, "16:00:00", "-1")


def test_gdal_opens_the_geopackage_without_a_warning(exports):
    ogrinfo = shutil.which("ogrinfo") or pytest.skip("ogrinfo is not on PATH")
    done = subprocess.run([ogrinfo, "-so", "-al", exports / "crashrisk.gpkg"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Feature Count: 600" in done.stdout


def test_scores_are_joined_onto_sections_and_locations(exports):
    sections = read_csv(exports / "sections.csv")
    scores = [(row["segment_risk_predicted_level"], row["segment_risk_risk_score"]) for row in sections]
    assert scores == [("high", "0.9"), ("medium", "0.5"), ("", "")]
    locations = read_csv(exports / "locations.csv")
    assert len(locations) == 40
    assert [row["location_id"] for row in locations if row["segment_risk_score"]] == ["L3"]


def test_an_open_workbook_is_named_and_holds_up_nothing_else(db, tmp_path, monkeypatch):
    fill_with_studies(db, project := Project(folder=tmp_path))
    write_exports(db, project)
    folder, replace = project.output / "exports", Path.replace
    before = (folder / "crashrisk.xlsx").read_bytes()

    def replace_as_windows_does(draft, target):
        if target.suffix == ".xlsx":
            raise PermissionError(13, "Access is denied")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", replace_as_windows_does)
    db.execute("delete from exported")
    with pytest.raises(UserError, match=r"crashrisk\.xlsx\. Close it in Excel"):
        write_exports(db, project)
    assert (folder / "crashrisk.xlsx").read_bytes() == before
    assert set(dict(pyogrio.list_layers(folder / "crashrisk.gpkg"))) == {"crashes", "locations"}
    assert not (folder / "sections.csv").exists()
