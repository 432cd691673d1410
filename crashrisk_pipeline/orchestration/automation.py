"""Running unattended: the `refresh` job, its nightly schedule, and the sensor that watches the raw files."""

import json
from pathlib import Path

import dagster as dg

from crashrisk_pipeline.config import CONFIG_NAME, Project, load_project
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.orchestration.listing import noted_listing, raw_listing
from crashrisk_pipeline.orchestration.refresh import refresh

SENSOR_INTERVAL_S = 15


@dg.op(required_resource_keys={"pipeline"})
def refresh_everything(context: dg.OpExecutionContext) -> None:
    try:
        failures = refresh(context.resources.pipeline, context.instance)
    except UserError as error:
        raise dg.Failure(str(error)) from None
    if failures:
        raise dg.Failure(" ".join(f"{name} failed: {cause}" for name, cause in failures.items()))


@dg.job(name="refresh", description="Bring everything up to date. Each stage with work to do is a run of its own.")
def refresh_job() -> None:
    refresh_everything()


def nightly_schedule(project: Project) -> dg.ScheduleDefinition:
    try:
        return dg.ScheduleDefinition(
            name="nightly",
            job=refresh_job,
            cron_schedule=project.nightly,
            execution_timezone=project.timezone,
            default_status=dg.DefaultScheduleStatus.RUNNING,
        )
    except dg.DagsterInvalidDefinitionError:
        raise UserError(
            f"{CONFIG_NAME}: nightly: '{project.nightly}' is not a cron line such as '0 2 * * *'."
        ) from None


def raw_file_sensor(folder: Path) -> dg.SensorDefinition:
    @dg.sensor(
        job=refresh_job,
        minimum_interval_seconds=SENSOR_INTERVAL_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Refreshes when raw files or settings have changed and then stopped changing.",
    )
    def raw_files(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        try:
            project = load_project(folder)
            listing = raw_listing(project)
        except (UserError, FileNotFoundError) as error:
            return dg.SkipReason(str(error))
        last = json.loads(context.cursor or "{}")
        # A project that has never run waits for its user, or for a change.
        requested = last.get("requested", noted_listing(project) or listing)
        # A file that is still being copied differs from one look to the next.
        is_settled = listing == last.get("seen")
        context.update_cursor(json.dumps({"seen": listing, "requested": listing if is_settled else requested}))
        if listing in (requested, noted_listing(project)):
            return dg.SkipReason("No file has changed.")
        return dg.RunRequest() if is_settled else dg.SkipReason("Waiting until the files are completely written.")

    return raw_files
