import pandas as pd
import pyarrow as pa
import pytest

from crashrisk_pipeline import enrich
from crashrisk_pipeline.config import Project
from crashrisk_pipeline.schema import TABLES
from crashrisk_pipeline.store import connect


@pytest.fixture
def run(tmp_path):
    """Run a step on tables given as lists of rows, and return its tables in the same form.

    Crashes are numbered from "1", and are of 2024 unless they have a date or a year.
    """

    def run_step(step, settings=None, **tables):
        tables["crashes"] = [
            {"crash_id": str(number), "year": int(str(row.get("date", "2024"))[:4]), **row}
            for number, row in enumerate(tables.get("crashes", []), 1)
        ]
        with connect() as db:
            for table in TABLES.values():
                db.execute(f"create table {table.name} ({', '.join(f'{c.name} {c.type}' for c in table.columns)})")
                if rows := tables.get(table.name):
                    names = {name for row in rows for name in row}
                    for name in names - set(table.names):
                        db.execute(f"alter table {table.name} add column {name} double")
                    db.register("given", pa.table({name: [row.get(name) for row in rows] for name in names}))
                    db.execute(f"insert into {table.name} by name from given")
            made = step(db, Project(folder=tmp_path, **(settings or {})))
            relations = {name: db.from_df(t) if isinstance(t, pd.DataFrame) else t for name, t in made.items()}
            return {name: relation.to_arrow_table().to_pylist() for name, relation in relations.items()}

    return run_step


@pytest.fixture
def locate(run):
    return lambda crashes, settings=None, **tables: run(enrich.locate, settings, crashes=crashes, **tables)
