"""Publishes `crashrisk.duckdb`: a copy of the store's tables, so an analyst who has it open never blocks a run."""

from pathlib import Path

from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.store import Connection, identifier, literal, replacing

DATABASE_NAME = "crashrisk.duckdb"


def publish(db: Connection, path: Path) -> None:
    views = db.execute(
        "select schema_name, view_name from duckdb_views() where not internal and not temporary order by all"
    ).fetchall()
    ledgers = {f"{name}_{suffix}" for _, name in views for suffix in ("files", "rejected", "notes", "attributes")}
    try:
        with replacing(path) as draft:
            # The oldest storage format, so that every DuckDB client opens it.
            db.execute(f"attach {literal(draft)} as published (storage_version 'v1.0.0')")
            for schema, name in views:
                if name not in {"page", "seen", "seen_before", "top", "top_before"} | ledgers:
                    table = f"{identifier(schema)}.{identifier(name)}"
                    db.execute(f"create schema if not exists published.{identifier(schema)}")
                    db.execute(f"create table published.{table} as from memory.{table}")
            db.execute("detach published")
            # A log left by someone who wrote to the old file would make the new one unopenable.
            path.with_name(f"{path.name}.wal").unlink(missing_ok=True)
    except PermissionError:
        raise UserError(f"{path} could not be replaced. Close the program that has it open, and run again.") from None
