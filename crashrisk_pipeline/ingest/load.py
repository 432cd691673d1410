"""A table from its files' parses, with the account of every row."""

from pathlib import Path
from typing import Any

import duckdb

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.ingest.cache import cached_parses
from crashrisk_pipeline.ingest.combine import fill, part_repeated_hours, supersede
from crashrisk_pipeline.ingest.files import find_files
from crashrisk_pipeline.ingest.identity import identify_crashes, identify_parties, identify_sites
from crashrisk_pipeline.ingest.ledger import Ledger
from crashrisk_pipeline.ingest.parse import FILTERED
from crashrisk_pipeline.schema import TABLES
from crashrisk_pipeline.store import Connection, identifier, literal

Relation = duckdb.DuckDBPyRelation
_TEXT, _COUNT, _FLAG = "varchar", "bigint", "boolean"


def _relation(db: Connection, rows: list[tuple[Any, ...]], /, **types: str) -> Relation:
    columns = [", ".join("null" if row[n] is None else literal(row[n]) for row in rows) for n in range(len(types))]
    lists = zip(columns, types.values(), map(identifier, types), strict=True)
    return db.sql("select " + ", ".join(f"unnest([{cells}])::{kind} as {name}" for cells, kind, name in lists))


def _files(ledger: Ledger) -> Relation:
    db = ledger.db
    kept = dict(db.sql(f"select _part, count(*) from ({ledger.rows}) group by all").fetchall())
    dropped = f"select _part, count(*) from {ledger.dropped} where _verdict {{}} '{FILTERED}' group by all"
    rejected, filtered = (dict(db.sql(dropped.format(test)).fetchall()) for test in ("<>", "="))
    rows = []
    for part in ledger.accounted:
        parsed = ledger.parts[part][1]
        counts = kept.get(part, 0), rejected.get(part, 0), filtered.get(part, 0) + parsed.filtered
        rows.append((parsed.name, parsed.received, *counts, parsed.received - sum(counts)))
    return _relation(
        db, rows, file=_TEXT, received=_COUNT, kept=_COUNT, rejected=_COUNT, filtered=_COUNT, superseded=_COUNT
    )


def _account(ledger: Ledger, unread: list[str]) -> dict[str, Relation]:
    db, names = ledger.db, [parsed.name for _, parsed in ledger.parts]
    notes: list[tuple[Any, ...]] = [
        (names[part], note.column, note.problem, note.rows, note.example)
        for part, note in sorted(ledger.notes, key=lambda noted: noted[0])
    ]
    notes += [(name, None, "has none of the layouts that its source knows: not read", None, None) for name in unread]
    attributes = [(a.name, a.label, name in ledger.numeric, a.is_outcome) for name, a in ledger.attributes.items()]
    return {
        "files": _files(ledger),
        "rejected": db.sql(
            f"""select [{", ".join(map(literal, names))}][_part + 1]::varchar as file, _line as line, _verdict as reason
            from {ledger.dropped} where _verdict <> '{FILTERED}' and list_contains({ledger.accounted}::int[], _part)
            order by _part, _line"""
        ),
        "notes": _relation(db, notes, file=_TEXT, column=_TEXT, problem=_TEXT, rows=_COUNT, example=_TEXT),
        "attributes": _relation(db, attributes, name=_TEXT, label=_TEXT, is_numeric=_FLAG, is_outcome=_FLAG),
    }


def load_table(db: Connection, project: Project, table: str, cache: Path | None = None) -> dict[str, Relation]:
    """The table, and its `_files`, `_rejected`, `_notes` and `_attributes`. Parties need the view `crashes`.

    Parses are kept in the project's state, or else in `cache`, which must last as long as the relations.
    """
    files, unread = find_files(project, table)
    folder = (cache or project.state / "parsed") / table
    ledger = Ledger(db, TABLES[table], folder, cached_parses(project, folder, files))
    if files and table == "crashes":
        identify_crashes(ledger)
    elif files and table == "parties":
        identify_parties(ledger, _are_crashes_filtered(project))
    elif files and table == "sites":
        identify_sites(ledger)
    elif files and table == "weather":
        part_repeated_hours(ledger, project.timezone)
    supersede(ledger)
    fill(ledger)
    order = "" if ledger.is_in_order else "order by _part, _line"
    rows = db.sql(f"select {', '.join(ledger.columns)} from ({ledger.rows}) {order}")
    return {table: rows} | {f"{table}_{name}": account for name, account in _account(ledger, unread).items()}


def _are_crashes_filtered(project: Project) -> bool:
    """Whether the user chose among the crashes. A preset's own filter only picks one row for each."""
    chosen = [given for given in project.sources if given.get("table", "crashes") == "crashes"]
    return any("where" in given for given in chosen)
