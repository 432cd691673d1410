"""A project's Dagster definitions."""

from collections.abc import Iterator
from pathlib import Path

import dagster as dg

from crashrisk_pipeline.config import load_project
from crashrisk_pipeline.modelling.workers import stop_workers
from crashrisk_pipeline.orchestration.assets import as_asset, raw_assets
from crashrisk_pipeline.orchestration.automation import nightly_schedule, raw_file_sensor, refresh_job
from crashrisk_pipeline.orchestration.pipeline import Pipeline


def build_definitions(folder: Path) -> dg.Definitions:
    pipeline = Pipeline(load_project(folder))

    @dg.resource(description="The project's settings and its store, read afresh for each run.")
    def current_pipeline() -> Iterator[Pipeline]:
        try:
            yield Pipeline(load_project(pipeline.project.folder))
        finally:
            stop_workers()

    return dg.Definitions(
        assets=[*raw_assets(), *(as_asset(step, pipeline) for step in pipeline.steps.values())],
        jobs=[refresh_job],
        schedules=[nightly_schedule(pipeline.project)],
        sensors=[raw_file_sensor(pipeline.project.folder)],
        resources={"pipeline": current_pipeline},
        # Steps hold the project's lock, and their fits have workers of their own.
        executor=dg.in_process_executor,
    )
