import shutil
from pathlib import Path

import pandas as pd
import pytest

from crashrisk_pipeline import enrich, ingest
from crashrisk_pipeline.config import load_project


@pytest.fixture
def enriched(db, real_data, tmp_path):
    """Load an example, run `steps` on it, and leave their tables in `db`."""

    def keep(tables):
        for name, table in tables.items():
            db.register("made", table)
            db.execute(f"create or replace table {name} as from made")

    def load(example, *steps):
        shutil.copy(Path(__file__).parents[2] / "data/examples" / example / "crashrisk.toml", tmp_path)
        (tmp_path / "raw").symlink_to(real_data)
        project = load_project(tmp_path)
        for table in ("crashes", "roads", "corrections", "districts", "weather"):
            keep({table: ingest.load_table(db, project, table)[table]})
        for step in steps:
            keep(
                {
                    name: t if isinstance(t, pd.DataFrame) else t.to_arrow_table()
                    for name, t in step(db, project).items()
                }
            )

    return load


def test_santa_catarina_s_gauges_agree_with_the_police(db, enriched):
    enriched("santa-catarina", enrich.locate, enrich.add_weather)
    [(share,)] = db.sql("select avg((rain_hour_mm > 0)::int) from crashes where weather = 'rain'").fetchall()
    assert 0.67 <= share <= 0.71


def test_new_york_s_part_years_and_zeros(db, enriched):
    enriched("nyc", enrich.locate, enrich.year_coverage)
    parts = db.sql("select first_date::text, last_date::text from years where is_partial").fetchall()
    assert parts == [("2012-07-01", "2012-12-31"), ("2021-01-01", "2021-11-12")]
    assert db.sql("select crashes from location_notes where problem like 'Placeholder%'").fetchall() == [(19,)]
    assert len(db.table("crashes")) == 15_753
