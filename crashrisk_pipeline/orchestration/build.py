"""A project's Dagster definitions."""

from pathlib import Path

import dagster as dg

from crashrisk_pipeline.config import load_project
from crashrisk_pipeline.orchestration.assets import as_asset, raw_assets
from crashrisk_pipeline.orchestration.automation import nightly_schedule, raw_file_sensor, refresh_job
from crashrisk_pipeline.orchestration.pipeline import Pipeline


def build_definitions(folder: Path) -> dg.Definitions:
    pipeline = Pipeline(load_project(folder))

    @dg.resource(description="The project's settings and its store, read afresh for each run.")
    def current_pipeline() -> Pipeline:
        return Pipeline(load_project(pipeline.project.folder))

    return dg.Definitions(
        assets=[*raw_assets(), *(as_asset(step, pipeline) for step in pipeline.steps.values())],
        jobs=[refresh_job],
        schedules=[nightly_schedule(pipeline.project)],
        sensors=[raw_file_sensor(pipeline.project.folder)],
        resources={"pipeline": current_pipeline},
        # Steps hold the project's lock, and their fits have workers of their own.
        executor=dg.in_process_executor,
    )
