"""From raw files to the tables that the studies start from."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from crashrisk_pipeline import enrich, ingest
from crashrisk_pipeline.config import Project
from crashrisk_pipeline.orchestration.step import Partitions, Step
from crashrisk_pipeline.schema import TABLES
from crashrisk_pipeline.store import Connection, Tables, literal

if TYPE_CHECKING:
    from crashrisk_pipeline.orchestration.pipeline import Pipeline

YEARLY = ("crashes", "parties")
PARSED = {table: f"parsed_{table}" if table in YEARLY else table for table in TABLES}
LEDGERS = {"files": "files", "rejected_rows": "rejected", "data_notes": "notes", "attributes": "attributes"}


def data_steps(project: Project) -> list[Step]:
    enriching = partial(Step, group="enrich", code=("enrich",))
    return [
        *(_parse_step(project, table) for table in TABLES),
        Step(
            name="data_quality",
            group="ingest",
            description="What became of every row of every file.",
            deps=tuple(PARSED.values()),
            code=("orchestration/data_steps.py",),
            run=_ledgers,
        ),
        *(_year_step(project, table) for table in YEARLY),
        enriching(
            name="located_crashes",
            description="Each crash in its place, and the places where crashes gather.",
            deps=("crashes_by_year", "roads", "corrections", "districts"),
            run=lambda db: enrich.locate(db, project),
            settings=lambda _: project.model_dump(include={"locating", "geocoder", "display_units"}),
            is_unfinished=lambda: enrich.lookups_pending(project),
        ),
        enriching(
            name="crashes",
            description="Located crashes, with the rain at the time.",
            deps=("located_crashes", "weather"),
            run=lambda db: enrich.add_weather(db, project),
            settings=lambda _: project.model_dump(include={"weather", "timezone"}),
        ),
        enriching(
            name="hotspots",
            description="Locations ranked by their crashes, and the crash-frequency datasets.",
            deps=("located_crashes",),
            run=lambda db: enrich.find_hotspots(db, project),
        ),
        enriching(
            name="coverage",
            description="The days and the roads that the crash files cover, and sudden shifts between years.",
            deps=("crashes", "roads"),
            run=lambda db: enrich.year_coverage(db, project),
        ),
    ]


def _parse_step(project: Project, table: str) -> Step:
    def run(db: Connection) -> Tables:
        tables = dict(ingest.load_table(db, project, table))
        if table in YEARLY:
            # Row order is part of a year's content, so each row's hash takes in its place.
            rows = tables[table].select("year, hash(row(*columns(*))) as content, row_number() over () as place")
            rows = rows.select("year, hash(content, row_number() over (partition by year order by place)) as content")
            tables[f"{table}_years"] = rows.aggregate("year, sum(content)::varchar as content").order("year")
        return tables

    return Step(
        name=PARSED[table],
        group="ingest",
        description=f"{TABLES[table].description} Read, cast and reconciled.",
        deps=(f"raw/{table}", *([PARSED["crashes"]] if table == "parties" else [])),
        code=("ingest",),
        run=run,
    )


def _ledgers(db: Connection) -> Tables:
    def union(suffix: str) -> str:
        return " union all by name ".join(f'select *, {literal(t)} as "table" from {t}_{suffix}' for t in TABLES)

    return {name: db.sql(union(suffix)) for name, suffix in LEDGERS.items()}


def _year_step(project: Project, table: str) -> Step:
    def fingerprints(pipeline: "Pipeline") -> dict[str, object]:
        crashes, own = (pipeline.read(PARSED[name], f"{name}_years") for name in ("crashes", table))
        contents = {row["year"]: row["content"] for row in own}
        columns = pipeline.columns(PARSED[table], table)
        years = [row["year"] for row in crashes if project.years is None or row["year"] in project.years]
        # A project without crashes still has the table, with no rows.
        return {str(year): (contents.get(year), columns) for year in years} or {"none": columns}

    def run(db: Connection, years: Sequence[str]) -> Iterator[tuple[str, Tables]]:
        for year in years:
            yield year, {table: db.table(table).filter(f"year = try_cast({literal(year)} as integer)")}

    return Step(
        name=f"{table}_by_year",
        group="years",
        description=f"The {table} of each year in the analysis period.",
        deps=(PARSED[table],),
        code=("orchestration/data_steps.py",),
        run=Partitions(fingerprints, run, are_years=True),
    )
