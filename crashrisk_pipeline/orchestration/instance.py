"""The project's own Dagster instance, which holds its run history."""

from pathlib import Path

import dagster as dg

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.store import replacing

SETTINGS = "telemetry:\n  enabled: false\n"


def dagster_home(project: Project) -> Path:
    settings = project.state / "dagster" / "dagster.yaml"
    if not settings.exists():
        with replacing(settings) as draft:
            draft.write_text(SETTINGS, encoding="utf-8")
    return settings.parent


def open_instance(project: Project) -> dg.DagsterInstance:
    return dg.DagsterInstance.from_config(str(dagster_home(project)))
