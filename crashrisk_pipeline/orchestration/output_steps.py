"""From the store to what users open: the report, the exports and the database."""

from functools import partial
from typing import TYPE_CHECKING

from crashrisk_pipeline import reports
from crashrisk_pipeline.orchestration.changes import find_changes
from crashrisk_pipeline.orchestration.data_steps import YEARLY
from crashrisk_pipeline.orchestration.database import DATABASE_NAME, publish
from crashrisk_pipeline.orchestration.step import Step
from crashrisk_pipeline.orchestration.study_steps import PRESENTATION
from crashrisk_pipeline.orchestration.summary import manifest, study_statuses, summarise
from crashrisk_pipeline.schema import TABLES
from crashrisk_pipeline.store import Connection, Tables
from crashrisk_pipeline.studies import STUDIES

if TYPE_CHECKING:
    from crashrisk_pipeline.orchestration.pipeline import Pipeline

PAGES = tuple(f"{name}/page" for name in STUDIES)
DATA = (
    *(table for table in TABLES if table not in YEARLY),
    *("data_quality", "parties_by_year", "located_crashes", "crashes", "hotspots", "coverage"),
)


def output_steps(pipeline: "Pipeline") -> list[Step]:
    project = pipeline.project

    def report(db: Connection) -> Tables:
        reports.write_report(db, project)
        return {}

    def exports(db: Connection) -> Tables:
        reports.write_exports(db, project)
        return {}

    def database(db: Connection) -> Tables:
        publish(db, project.output / DATABASE_NAME)
        return {}

    writing = partial(
        Step,
        group="outputs",
        deps=(*DATA, *PAGES, "summary", "changes"),
        code=("reports", "orchestration/database.py"),
        settings=lambda _: project.model_dump(include=PRESENTATION),
    )
    return [
        Step(
            name="summary",
            group="outputs",
            description="Every study's status, verdict, leaderboard and importance, and what went into the run.",
            deps=("data_quality", *PAGES),
            code=("orchestration/summary.py",),
            run=lambda db: summarise(db, study_statuses(pipeline), manifest(project)),
            settings=lambda _: (study_statuses(pipeline), manifest(project)),
        ),
        Step(
            name="changes",
            group="outputs",
            description="New, revised and removed crashes since the last data, and movement in the top list.",
            deps=("crashes_by_year", "hotspots", *PAGES),
            code=("orchestration/changes.py",),
            run=find_changes,
            sees_previous=True,
        ),
        writing(name="database", description="Every table, for SQL and R.", run=database, writes=DATABASE_NAME),
        writing(name="report", description="The HTML report, which opens offline.", run=report, writes="report"),
        writing(name="exports", description="The workbook, GeoPackage and CSV files.", run=exports, writes="exports"),
    ]
