"""Schema tables in a test's database, without going through files."""

import pandas as pd

from crashrisk_pipeline.schema import TABLES
from crashrisk_pipeline.store import identifier


def put(db, table, **columns):
    """Make `table` with all its schema columns. Those given are filled, and others that are given become attributes."""
    declared = ", ".join(f"{column.name} {column.type}" for column in TABLES[table].columns)
    db.execute(f"create or replace table {table} ({declared})")
    if columns:
        db.register("given", pd.DataFrame(columns))
        for name, kind, *_ in db.sql("describe given").fetchall():
            db.execute(f"alter table {table} add column if not exists {identifier(name)} {kind}")
        db.execute(f"insert into {table} by name from given")
