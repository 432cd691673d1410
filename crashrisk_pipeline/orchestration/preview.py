"""`crashrisk check`: the start of a run, rehearsed in a scratch folder and without the network."""

import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.ingest.files import find_files
from crashrisk_pipeline.ingest.parse import mappings_of
from crashrisk_pipeline.ingest.presets import sources_on_disk
from crashrisk_pipeline.orchestration.data_steps import PARSED
from crashrisk_pipeline.orchestration.pipeline import Pipeline
from crashrisk_pipeline.schema import SEVERITIES, TABLES
from crashrisk_pipeline.store import Connection, identifier
from crashrisk_pipeline.studies import STUDIES

EXAMPLES, EXAMPLE_WIDTH, ROWS_LOOKED_AT = 3, 24, 2000


class _Rehearsal(Project):
    scratch: Path

    @property
    def state(self) -> Path:
        return self.scratch


def preview(project: Project) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    sources = sources_on_disk(project)
    if waiting := len(project.sources) - len(sources):
        console.print(f"{waiting} source(s) will be downloaded by the first run, and are left out here.")
    with tempfile.TemporaryDirectory() as scratch:
        given = {name: getattr(project, name) for name in project.model_fields_set}
        pipeline = Pipeline(
            _Rehearsal.model_validate(given | {"scratch": scratch, "sources": sources, "geocoder": None})
        )
        for table in TABLES:
            with pipeline.reach(PARSED[table]) as db:
                _show_table(console, db, project=pipeline.project, table=table)
        with pipeline.reach("located_crashes") as db:
            _show_crashes(console, db)
        console.rule("Studies", align="left")
        for study in STUDIES:
            pipeline.reach(f"{study}/dataset").close()
            (record,) = pipeline.records(f"{study}/dataset").values()
            console.print(f"{study}: {f'will be skipped. {record.skipped}' if record.skipped else 'can run.'}")


def _print(console: Console, names: list[str], rows: list[tuple[Any, ...]]) -> None:
    if not rows:
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, first in zip(names, rows[0], strict=True):
        table.add_column(name, justify="right" if isinstance(first, int) else "left", overflow="fold")
    for row in rows:
        texts = (f"{cell:,}" if isinstance(cell, int) else str(cell or "") for cell in row)
        table.add_row(*("".join(c if c.isprintable() else " " for c in text) for text in texts))
    console.print(table)
    console.line()


def _print_query(console: Console, db: Connection, query: str) -> None:
    rows = db.sql(query)
    _print(console, rows.columns, rows.fetchall())


def _origins(project: Project, table: str) -> dict[str, list[str]]:
    """For each of our columns, the columns of the user's files that it is read from."""
    origins: dict[str, list[str]] = defaultdict(list)
    for file in find_files(project, table)[0]:
        for mapping in mappings_of(file)[0]:
            for mapped in mapping.columns:
                origins[mapped.column.name].append(mapped.theirs)
    return origins


def _show_table(console: Console, db: Connection, project: Project, table: str) -> None:
    if not db.table(f"{table}_files").fetchall():
        return
    console.rule(table, align="left")
    _print_query(console, db, f"from {table}_files")
    origins, columns = _origins(project, table), []
    for name in db.table(table).columns:
        column = f"nullif({identifier(name)}::varchar, '')" if name != "geometry" else "if(geometry is null, null, '')"
        ((share,),) = db.sql(f"select count({column}) / greatest(count(*), 1) from {table}").fetchall()
        first = db.sql(f"select {column} as v from {table} where v is not null limit {ROWS_LOOKED_AT}").fetchall()
        examples = [value[:EXAMPLE_WIDTH] for (value,) in dict.fromkeys(first)][:EXAMPLES]
        if share or name in origins:
            columns.append((name, " / ".join(dict.fromkeys(origins[name])), f"{share:.0%}", " | ".join(examples)))
    _print(console, ["column", "read from", "filled", "for example"], columns)
    _print_query(
        console,
        db,
        f"""select reason as "rejected because", count(*) as "rows", min(file || ', line ' || line) as "for example"
        from {table}_rejected group by all order by 2 desc, 1 limit 8""",
    )
    _print_query(
        console,
        db,
        f"""select coalesce("column", file) as "in", problem, sum("rows")::bigint as "rows",
            arg_max(example, coalesce("rows", 0)) as "for example" from {table}_notes group by all order by all""",
    )


def _show_crashes(console: Console, db: Connection) -> None:
    if not db.sql("from crashes limit 1").fetchall():
        return
    console.rule("Crashes by year and severity", align="left")
    levels = ", ".join(f"count(*) filter (severity = '{level}') as {level}" for level in SEVERITIES)
    _print_query(
        console,
        db,
        f"""select year::varchar as year, count(*) as crashes, {levels}, count(*) filter (severity is null) as unknown,
            count(location_id) as located from crashes group by all order by all""",
    )
