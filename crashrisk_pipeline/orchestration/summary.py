"""The tables that speak of all the studies at once."""

import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from crashrisk_pipeline import ingest
from crashrisk_pipeline.config import Project
from crashrisk_pipeline.orchestration.step import library_versions
from crashrisk_pipeline.orchestration.study_steps import ANALYSIS
from crashrisk_pipeline.schema import TABLES
from crashrisk_pipeline.store import Connection, Tables, has_table, literal
from crashrisk_pipeline.studies import STUDIES

if TYPE_CHECKING:
    from crashrisk_pipeline.orchestration.pipeline import Pipeline

Rows = list[tuple[str | None, ...]]

# Each published table, the studies' table that feeds it, and the columns that it has even when no study ran.
GATHERED = {
    "verdicts": (
        "verdict",
        "cell text, metric text, value double, low double, high double, baseline double, beats_baseline boolean",
    ),
    "leaderboard": ("leaderboard", "cell text, status text, metric text, mean double, sd double"),
    "importance": ("importance", "method text, feature text, value double"),
    "backtest": ("backtest", "method text, outcome text, length_share double, captured_share double"),
}
OTHERS = "columns(lambda name: name <> 'study')"


def failure_note(project: Project, study: str) -> Path:
    return project.state / "failures" / f"{study}.txt"


def study_statuses(pipeline: "Pipeline") -> Rows:
    """Study, title, status and reason. A study that is not up to date is stale if it has earlier results."""
    statuses: Rows = []
    for name, study in STUDIES.items():
        page, note = pipeline.store.record(f"{name}/page"), failure_note(pipeline.project, name)
        if page and not any(pipeline.outdated(step) for step in pipeline.steps.values() if step.study == name):
            statuses.append((name, study.title, "skipped" if page.skipped else "done", page.skipped))
            continue
        failure = note.read_text(encoding="utf-8") if note.exists() else None
        status = "stale" if page and not page.skipped else "failed" if failure else "pending"
        statuses.append((name, study.title, status, failure or "It has not been run on the present data and settings."))
    return statuses


def manifest(project: Project) -> Rows:
    """Section, name and value of what decides the results."""
    settings = project.model_dump(mode="json", include=ANALYSIS)
    settings |= {
        f"studies.{name}": study.settings_in(project).model_dump(mode="json") for name, study in STUDIES.items()
    }
    versions = {"crashrisk": version("crashrisk"), "python": platform.python_version(), **library_versions()}
    return [
        *(
            ("inputs", table, ingest.fingerprint(project, table))
            for table in TABLES
            if ingest.source_files(project, table)
        ),
        *(("settings", name, json.dumps(value, ensure_ascii=False)) for name, value in _flat(settings).items()),
        *(("versions", name, number) for name, number in versions.items()),
    ]


def _flat(settings: dict, prefix: str = "") -> dict[str, object]:
    flat: dict[str, object] = {}
    for name, value in settings.items():
        flat |= _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


def summarise(db: Connection, statuses: Rows, inputs: Rows) -> Tables:
    tables = {}
    for name, (source, columns) in GATHERED.items():
        db.execute(f"create table {name} (study text, {columns})")
        parts = [
            f"select {literal(s)} as study, {OTHERS} from {s}.{source}" for s in STUDIES if has_table(db, source, s)
        ]
        tables[name] = db.sql(" union all by name ".join([f"from {name}", *parts]))
    exported = [
        (name, table) for name, study in STUDIES.items() for table in study.exports if has_table(db, table, name)
    ]
    return tables | {
        "studies": pd.DataFrame(statuses, columns=["study", "title", "status", "reason"], dtype="str"),
        "manifest": pd.DataFrame(inputs, columns=["section", "name", "value"], dtype="str"),
        "exported": pd.DataFrame(exported, columns=["study", "table"], dtype="str"),
    }
