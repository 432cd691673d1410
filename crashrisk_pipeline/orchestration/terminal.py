"""A refresh as it looks in a terminal."""

import sqlite3

import dagster as dg
import duckdb
import sqlalchemy.exc
from filelock import Timeout
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.orchestration.instance import open_instance
from crashrisk_pipeline.orchestration.pipeline import Pipeline
from crashrisk_pipeline.orchestration.refresh import refresh

# What DuckDB, and Dagster's history, raise in place of an OSError.
STORAGE_ERRORS = (duckdb.IOException, sqlite3.OperationalError, sqlalchemy.exc.OperationalError)


def refresh_with_progress(project: Project, only: str | None) -> dict[str, str]:
    console = Console(markup=False, highlight=False, soft_wrap=True)
    columns = (
        TextColumn("{task.description:<16}"),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[doing]}"),
    )
    bars = Progress(*columns, console=console, disable=not console.is_terminal)
    tasks: dict[str, TaskID] = {}

    def show(asset: str, done: int, total: int) -> None:
        """A bar for each group of assets, naming the one at work."""
        group = pipeline.steps[asset].group
        members = [step.name for step in pipeline.steps.values() if step.group == group]
        if group not in tasks:
            for task in bars.tasks:
                bars.update(task.id, completed=task.total, doing="")
            tasks[group] = bars.add_task(group, total=len(members), doing="")
            if bars.disable:
                console.print(f"Running {group}")
        doing = asset.rpartition("/")[2] + (f" {done}/{total}" if total > 1 else "") if done < total else ""
        bars.update(tasks[group], completed=members.index(asset) + done / total, doing=doing)

    pipeline = Pipeline(project, show)
    try:
        pipeline.lock.acquire(blocking=False)
    except Timeout:
        console.print("Waiting for another run of this project to finish.")
        pipeline.lock.acquire()
    try:
        with open_instance(project) as instance, bars:
            failures = refresh(pipeline, instance, only)
    except dg.DagsterExecutionInterruptedError:
        console.print("Stopped. The next run keeps what is finished.")
        raise KeyboardInterrupt from None
    except STORAGE_ERRORS as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"{project.folder} could not be written to. Is the disk full? ({cause})") from None
    finally:
        pipeline.lock.release()

    if not tasks:
        console.print("Nothing has changed.")
    for study in pipeline.read("summary", "studies"):
        if study["status"] == "skipped" and only in (None, study["study"]):
            console.print(f"Skipped {study['study']}. {study['reason']}", style="dim")
    for name, failure in failures.items():
        Console(stderr=True).print(f"Failed {name}: {failure}", markup=False, soft_wrap=True)
    console.print(f"Report: {project.output / 'report' / 'index.html'}")
    return failures
