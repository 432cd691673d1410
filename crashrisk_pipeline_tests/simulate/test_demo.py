import pandas as pd
import pytest

from crashrisk_pipeline import ingest
from crashrisk_pipeline.config import load_project
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.schema import TABLES
from crashrisk_pipeline.simulate import effects, write_demo
from crashrisk_pipeline.store import connect


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    write_demo(folder)
    with connect() as db:
        for table in TABLES:
            for name, rows in ingest.load_table(db, load_project(folder), table).items():
                db.register(name, rows.to_arrow_table())
        yield db


def test_every_call_writes_the_same_bytes(tmp_path):
    write_demo(tmp_path / "a")
    write_demo(tmp_path / "b")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    project = load_project(tmp_path / "a")
    assert (project.simulated, project.timezone) == (True, effects.TIMEZONE)


@pytest.mark.parametrize("name", ["crashrisk.toml", "raw/inspections.csv"])
def test_a_real_project_is_never_overwritten(tmp_path, name):
    (tmp_path / "raw").mkdir()
    (tmp_path / name).write_text('name = "Mine"', encoding="utf-8")
    before = contents(tmp_path)
    with pytest.raises(UserError, match="new folder"):
        write_demo(tmp_path)
    assert contents(tmp_path) == before


def test_only_the_planted_bad_rows_are_rejected(tables):
    for table in TABLES.keys() - {"corrections"}:
        kept, lost = tables.sql(f"select sum(kept), sum(received - kept) from {table}_files").fetchall()[0]
        assert kept > 0
        assert lost == (effects.BAD_ROWS if table == "crashes" else 0), table
    assert len(tables.table("crashes").df()) == effects.CRASHES + sum(count for *_, count in effects.BLACK_SPOTS)


def test_casualties_agree_with_the_parties(tables):
    counted = "count(*) filter (severity = 'K'), count(*) filter (severity in ('A', 'C'))"
    from_parties = tables.sql(f"select crash_id, {counted} from parties group by all order by 1").fetchall()
    assert from_parties == tables.sql("select crash_id, killed, injured from crashes order by 1").fetchall()


def test_injury_rules_hold(tables):
    parties = tables.table("parties").df()
    is_hurt = parties["severity"] != "O"
    for rule in effects.INJURY_RULES:
        applies = (parties[list(rule.conditions)] == pd.Series(rule.conditions)).all(axis=1)
        assert is_hurt[applies].mean() == pytest.approx(rule.hurt_share, abs=0.04)
    assert parties[effects.LEAKING_COLUMN].notna().equals(is_hurt)


def test_the_gauges_show_the_planted_effect_of_rain(tables):
    wet_hours, wet_crashes = tables.sql(f"""
        with hours as (select end_utc, max(rain_mm) > 0 as is_wet from weather where end_utc is not null group by all)
        select (select avg(is_wet::int) from hours), avg(is_wet::int)
        from crashes join hours
            on end_utc = date_trunc('hour', timezone('{effects.TIMEZONE}', date + time)::timestamp) + interval 1 hour
    """).fetchall()[0]
    odds_ratio = wet_crashes / (1 - wet_crashes) / (wet_hours / (1 - wet_hours))
    assert odds_ratio == pytest.approx(effects.RAIN_FACTOR, rel=0.4)  # it rains more in the busy hours
