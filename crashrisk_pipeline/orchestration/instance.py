"""The project's own Dagster instance, which holds its run history."""

import shutil
from pathlib import Path

import dagster as dg

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.store import replacing

STAGE_TAG = "crashrisk/stage"
KEPT_RUNS = 200
SETTINGS = "telemetry:\n  enabled: false\n"


def dagster_home(project: Project) -> Path:
    settings = project.state / "dagster" / "dagster.yaml"
    if not settings.exists():
        with replacing(settings) as draft:
            draft.write_text(SETTINGS, encoding="utf-8")
    return settings.parent


def open_instance(project: Project) -> dg.DagsterInstance:
    return dg.DagsterInstance.from_config(str(dagster_home(project)))


def close_killed_runs(instance: dg.DagsterInstance) -> None:
    """Stages run under the project's lock, so with the lock in hand any unfinished one is dead."""
    unfinished = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTED]
    for run in instance.get_runs(dg.RunsFilter(statuses=unfinished)):
        if STAGE_TAG in run.tags:
            instance.report_run_failed(run, "Its process ended before it finished.")


def prune_history(instance: dg.DagsterInstance, project: Project) -> None:
    """Forget old runs, except those that last built an asset. An instance that is not the project's is left alone."""
    home = dagster_home(project)
    if Path(instance.root_directory) != home or instance.get_runs_count() <= KEPT_RUNS:
        return
    latest = instance.get_latest_materialization_events(instance.get_asset_keys()).values()
    needed = {event.run_id for event in latest if event}
    for run in instance.get_runs()[KEPT_RUNS:]:
        if run.is_finished and run.run_id not in needed:
            instance.delete_run(run.run_id)
            # Dagster empties a run's event database but keeps the file, and its logs.
            shutil.rmtree(home / "storage" / run.run_id, ignore_errors=True)
            for shard in (home / "history" / "runs").glob(f"{run.run_id}.db*"):
                shard.unlink()
