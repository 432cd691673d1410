"""Results on disk: immutable Parquet files behind atomically replaced pointers.

A file is named by its content and never rewritten, so a reader or a killed run cannot meet half of one.
"""

import hashlib
import json
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import duckdb
from pydantic import BaseModel

from crashrisk_pipeline.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
WHOLE = "all"  # the partition key of an asset that has no partitions

Connection: TypeAlias = duckdb.DuckDBPyConnection
Tables: TypeAlias = Mapping[str, "duckdb.DuckDBPyRelation | pd.DataFrame"]


def identifier(name: str) -> str:
    """A user's column name, safe in SQL."""
    return '"' + name.replace('"', '""') + '"'


def literal(text: object) -> str:
    """A user's value or a path, safe in SQL where a parameter is not allowed."""
    return "'" + str(text).replace("'", "''") + "'"


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:24]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def connect(spill: Path | None = None) -> Connection:
    """An in-memory database that never fetches an extension and does not depend on the machine's time zone."""
    config: dict[str, Any] = {"autoinstall_known_extensions": False, "memory_limit": "2GB"}
    if spill:
        config["temp_directory"] = str(spill)
    db = duckdb.connect(config=config)
    db.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
    return db


def has_table(db: Connection, name: str, schema: str = "main") -> bool:
    query = "from information_schema.tables where table_schema = ? and table_name = ?"
    return bool(db.execute(query, [schema, name]).fetchall())


class Record(BaseModel):
    """What a pointer holds: one partition of one asset."""

    fingerprint: str  # of the inputs, settings and code that made it
    files: dict[str, str] = {}  # table name to file name
    outputs: list[str] = []  # what it wrote under output/
    skipped: str | None = None  # what a study without inputs would need

    @property
    def version(self) -> str:
        return digest(self.files, self.skipped)


class Store:
    def __init__(self, state: Path) -> None:
        self.root = state / "store"
        self.objects = self.root / "objects"
        self.objects.mkdir(parents=True, exist_ok=True)
        marker = self.root / "format"
        if not marker.exists():
            with replacing(marker) as draft:
                draft.write_text(str(FORMAT_VERSION))
        elif (found := marker.read_text().strip()) != str(FORMAT_VERSION):
            raise UserError(f"{self.root} has format {found}, and this crashrisk reads {FORMAT_VERSION}. Upgrade it.")

    def _pointer(self, asset: str, partition: str) -> Path:
        return self.root / "assets" / asset / f"{partition}.json"

    def record(self, asset: str, partition: str = WHOLE) -> Record | None:
        """The stored result, or None where there is none or a part of it has been deleted."""
        try:
            record = Record.model_validate_json(self._pointer(asset, partition).read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        return record if all((self.objects / name).is_file() for name in record.files.values()) else None

    def records(self, asset: str) -> dict[str, Record]:
        keys = sorted(path.stem for path in (self.root / "assets" / asset).glob("[!.]*.json"))
        return {key: record for key in keys if (record := self.record(asset, key))}

    def write(self, db: Connection, tables: Tables) -> dict[str, str]:
        """Write each table, and return the names of their files."""
        files = {}
        for name, table in tables.items():
            draft = self.objects / f".draft-{uuid.uuid4().hex}"
            try:
                rows = table if isinstance(table, duckdb.DuckDBPyRelation) else db.from_df(table)
                rows.to_parquet(str(draft), compression="zstd")
                files[name] = f"{file_digest(draft)}.parquet"
                if not (self.objects / files[name]).exists():
                    draft.replace(self.objects / files[name])
            finally:
                draft.unlink(missing_ok=True)
        return files

    def point(self, asset: str, partition: str, record: Record) -> None:
        with replacing(self._pointer(asset, partition)) as draft:
            draft.write_text(record.model_dump_json(), encoding="utf-8")

    def forget(self, asset: str, partition: str) -> None:
        self._pointer(asset, partition).unlink(missing_ok=True)

    def attach(self, db: Connection, records: list[Record], schema: str = "main") -> None:
        """Make each table a view, over all the partitions that have it."""
        paths: dict[str, list[str]] = {}
        for record in records:
            for table, name in record.files.items():
                paths.setdefault(table, []).append(literal(self.objects / name))
        db.execute(f"create schema if not exists {identifier(schema)}")
        for table, files in paths.items():
            db.execute(
                f"create or replace view {identifier(schema)}.{identifier(table)} as "
                f"from read_parquet([{', '.join(files)}], union_by_name = true, hive_partitioning = false)"
            )

    def sweep(self) -> None:
        """Delete the files that no pointer names."""
        assets = {str(path.parent.relative_to(self.root / "assets")) for path in self.root.glob("assets/**/*.json")}
        live = {name for asset in assets for record in self.records(asset).values() for name in record.files.values()}
        for path in self.objects.iterdir():
            if path.name not in live:
                path.unlink(missing_ok=True)
