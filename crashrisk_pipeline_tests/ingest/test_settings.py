import pytest

from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.ingest import load_table, preset_names, sources_of
from crashrisk_pipeline.schema import TABLES

SOURCE = '[[sources]]\ntable = "crashes"\nfiles = "raw/a.csv"\n'
PEOPLE = "Ref,Date,Driver,Road type,Road width\n1,2020-01-02,Secret Name,A,7\n2,never,Secret Name,B,8\n"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('encodng = "utf-8"', "Did you mean 'encoding'"),
        ('encoding = "klingon"', "unknown encoding"),
        ('columns = { severty = "S" }', "Did you mean 'severity'"),
        ('columns = { killed = { sql = "1", value = "2" } }', "only one of"),
        ('codes.severity = { fatal = ["1"] }', "not one of K, A"),
        ('codes.severity = { K = ["1"], A = ["1"] }', "two meanings"),
        ('units = { position_km = "mph" }', "Known: km, m, mi, ft"),
        ('columns = { x = "E", y = "N" }', "crs"),
        ('timezone = "London"', "Europe/London"),
    ],
)
def test_a_mistaken_setting_is_named(make_project, settings, message):
    with pytest.raises(UserError, match=message):
        sources_of(make_project(SOURCE + settings))


@pytest.mark.parametrize(
    "expression",
    [
        "(select content from read_text('crashrisk.toml'))",
        "exists (from 'crashrisk.toml')",
        "true; copy (select 1) to 'out.csv'",
        "true) or (true",
        "true from texts",
        "current_setting('home_directory') = ''",
        "random() < 0.5",
        "row_number() over () = 1",
        "count(Ref) > 0",
        "columns(*) is null",
    ],
)
def test_an_expression_sees_only_its_row(make_project, expression):
    with pytest.raises(UserError, match="where"):
        sources_of(make_project(f'{SOURCE}where = "{expression}"'))


def test_every_preset_is_valid(make_project):
    toml = "".join(f'[[sources]]\npreset = "{name}"\npath = "raw"\n' for name in preset_names())
    assert {source.preset for source in sources_of(make_project(toml))} == set(preset_names())


def test_an_unknown_preset_suggests_one(make_project):
    with pytest.raises(UserError, match="Did you mean 'stats19'"):
        sources_of(make_project('[[sources]]\npreset = "stats20"\npath = "raw"'))


def test_a_table_without_a_source_is_empty_and_typed(db, make_project):
    project = make_project()
    for name, table in TABLES.items():
        rows = load_table(db, project, name)[name]
        assert (rows.columns, rows.fetchall()) == (table.names, [])
        assert [str(kind) for kind in rows.types] == [column.type for column in table.columns]


def test_only_mapped_and_listed_columns_go_further(read, tmp_path):
    crashes = read(PEOPLE, 'attributes = ["road *"]\ncolumns = { crash_id = "ref" }')
    assert crashes.attributes == [("Road type", "Road type", False, False), ("Road width", "Road width", True, False)]
    assert crashes.rejected == [("raw/a.csv", 3, "date 'never' is not a date")]
    assert not any(b"Secret" in path.read_bytes() for path in (tmp_path / ".crashrisk").rglob("*.*"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('columns = { crash_id = "Reff" }', "no column 'Reff'.*Did you mean 'Ref'"),
        ('attributes = ["Weather*"]', "which attributes names"),
        ("where = \"County = 'King'\"", "no column 'County'"),
        ('where = "Ref > 1"', "try_cast"),
        ('codes.lite = { day = ["1"] }', "codes.lite"),
        ('columns = { date = "Driver" }', "no row can be used"),
    ],
)
def test_a_file_that_does_not_fit_its_source_stops_the_run(read, settings, message):
    with pytest.raises(UserError, match=f"raw/a.csv.*{message}"):
        read(PEOPLE, settings)


def test_expressions_constants_and_joined_columns(read):
    settings = """
        where = "Area <> 'out'"
        outcomes = ["cost"]
        [sources.columns]
        date = ["Y", "M", "D"]
        killed = { sql = "try_cast(deaths_24h as int) + try_cast(\\"Deaths 30d\\" as int)" }
        route = { value = "O'Neil Road" }
        street = { sql = "_file" }
        cost = { sql = "list_sum(list_transform([M, D], lambda part: part::int))", label = "Cost" }
    """
    crashes = read("Y,M,D,Deaths_24h,Deaths 30d,Area\n2020,2,3,1,2,in\n2020,2,4,0,0,out\n2020,2,5,0,0,\n", settings)
    assert crashes.rows("date::varchar, killed, severity, route, street, cost") == [
        ("2020-02-03", 3, "K", "O'Neil Road", "a.csv", 5)
    ]
    assert crashes.counts == (3, 1, 0, 2, 0)
    assert crashes.attributes == [("cost", "Cost", True, True)]


def test_awkward_names_stay_text(read):
    text = 'date,"a""b\'; --",location_id,Weather\n2020-01-01,x\'); drop table t; --,7,rain\n'
    crashes = read({"it's [1].csv": text}, 'attributes = ["*", "Weather"]')
    assert [name for name, *_ in crashes.attributes] == ["a\"b'; --", "reported location_id"]
    assert crashes.rows()[0][-2:] == ("x'); drop table t; --", 7)
