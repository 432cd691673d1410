"""Brings a project up to date. The command line, the schedule, the sensor and the UI's job all call `refresh`."""

import traceback
from collections.abc import Iterator
from itertools import groupby

import dagster as dg

from crashrisk_pipeline import ingest
from crashrisk_pipeline.config import suggest
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.ingest.downloads.fetch import fetch_around_crashes, fetch_files
from crashrisk_pipeline.ingest.presets import remotes_of
from crashrisk_pipeline.orchestration.assets import as_asset, key_of, register_years
from crashrisk_pipeline.orchestration.instance import STAGE_TAG, close_killed_runs, prune_history
from crashrisk_pipeline.orchestration.listing import note_listing
from crashrisk_pipeline.orchestration.pipeline import Pipeline
from crashrisk_pipeline.orchestration.step import Partitions, Step
from crashrisk_pipeline.orchestration.summary import failure_note
from crashrisk_pipeline.schema import TABLES
from crashrisk_pipeline.store import replacing
from crashrisk_pipeline.studies import STUDIES

DATA_VERSION_TAG = "dagster/data_version"
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def refresh(pipeline: Pipeline, instance: dg.DagsterInstance, only: str | None = None) -> dict[str, str]:
    """Run each stage that has work to do, and return why any study or download failed. A bad file stops everything.

    One Dagster run cannot mix years and cells, so each group of assets is a run of its own.
    """
    if only not in (None, "data", *STUDIES):
        raise UserError(f"--only {only}: no such study. {suggest(only or '', ['data', *STUDIES])}")
    if not pipeline.project.sources:
        raise UserError("crashrisk.toml lists no [[sources]]. Add one, or remove the file and run crashrisk init.")
    with pipeline.lock:
        close_killed_runs(instance)
        failures = fetch_files(pipeline.project)
        if only is None:
            note_listing(pipeline.project)
        stages = {name: list(steps) for name, steps in groupby(pipeline.steps.values(), key=lambda step: step.group)}
        outputs = stages.pop("outputs")
        data_stages = [steps for name, steps in stages.items() if name not in STUDIES]
        _run_data(pipeline, instance, data_stages)
        if any(remote.around_crashes for remote in remotes_of(pipeline.project)):
            # Where to ask for weather is known only once the crashes are located.
            with pipeline.open(pipeline.steps["hotspots"]) as located:
                failures |= fetch_around_crashes(located, pipeline.project)
            _run_data(pipeline, instance, data_stages)
        for study in STUDIES:
            if only in (None, study) and (failure := _run_study(pipeline, instance, stages[study])):
                failures[study] = failure
        _run_stage(pipeline, instance, outputs)
        pipeline.tidy()
        prune_history(instance, pipeline.project)
    return failures


def _run_data(pipeline: Pipeline, instance: dg.DagsterInstance, stages: list[list[Step]]) -> None:
    pipeline.raw_versions.clear()
    _observe_raw_files(pipeline, instance)
    for steps in stages:
        _run_stage(pipeline, instance, steps)


def _run_study(pipeline: Pipeline, instance: dg.DagsterInstance, steps: list[Step]) -> str | None:
    """A study that fails must not cost the others their report, so whatever it raises is kept as a note."""
    note = failure_note(pipeline.project, steps[0].group)
    try:
        _run_stage(pipeline, instance, steps)
    except Exception as error:
        cause = str(error) if isinstance(error, UserError) else traceback.format_exception_only(error)[0]
        failure = cause.strip().partition("\n")[0]
        with replacing(note) as draft:
            draft.write_text(failure, encoding="utf-8")
        note.with_suffix(".log").write_text(traceback.format_exc(), encoding="utf-8")
        return failure if isinstance(error, UserError) else f"{failure} (details: {note.with_suffix('.log')})"
    note.unlink(missing_ok=True)
    note.with_suffix(".log").unlink(missing_ok=True)
    return None


def _run_stage(pipeline: Pipeline, instance: dg.DagsterInstance, steps: list[Step]) -> None:
    recorded = _recorded_versions(instance, [step.name for step in steps])
    due: dict[str, Step] = {}
    for step in steps:
        is_recorded = recorded.get(step.name) == pipeline.version(step.name)
        if due.keys() & step.deps or not is_recorded or pipeline.outdated(step):
            due[step.name] = step
    if not due:
        return
    assets = [as_asset(step, pipeline) for step in due.values()]
    for tags in _partition_ranges(pipeline, instance, list(due.values())):
        dg.materialize(
            assets,
            instance=instance,
            resources={"pipeline": pipeline},
            run_config=QUIET,
            tags={STAGE_TAG: steps[0].group, **tags},
        )


def _partition_ranges(pipeline: Pipeline, instance: dg.DagsterInstance, steps: list[Step]) -> Iterator[dict[str, str]]:
    """The tags of each run that the steps need: the whole grid at once, or each unbroken range of changed years."""
    partitioned = [step for step in steps if isinstance(step.run, Partitions)]
    if not partitioned:
        yield {}
        return
    keys = list(pipeline.partitions(partitioned[0]))
    due = set(keys)
    if partitioned[0].group == "years":
        keys = register_years(pipeline, instance)
        known = set.intersection(*(instance.get_materialized_partitions(key_of(step.name)) for step in partitioned))
        changed = {year for step in partitioned for year in pipeline.outdated(step)}
        # When a year has only gone, a run on any other records the new version.
        due = (due - known) | changed or {keys[0]}
    for is_due, run in groupby(keys, key=due.__contains__):
        if is_due and (span := list(run)):
            yield {"dagster/asset_partition_range_start": span[0], "dagster/asset_partition_range_end": span[-1]}


def _recorded_versions(instance: dg.DagsterInstance, assets: list[str]) -> dict[str, str]:
    """The content that Dagster last saw. A new instance has seen none, so skipped assets tell it again."""
    events = instance.get_latest_materialization_events([key_of(asset) for asset in assets])
    return {
        key.to_user_string(): (event.asset_materialization.tags or {}).get(DATA_VERSION_TAG, "")
        for key, event in events.items()
        if event and event.asset_materialization
    }


def _observe_raw_files(pipeline: Pipeline, instance: dg.DagsterInstance) -> None:
    assets = [f"raw/{table}" for table in TABLES]
    recorded = _recorded_versions(instance, assets)
    for asset, table in zip(assets, TABLES, strict=True):
        if recorded.get(asset) != pipeline.version(asset):
            files = [path.name for path in ingest.source_files(pipeline.project, table)]
            instance.report_runless_asset_event(
                dg.AssetMaterialization(
                    key_of(asset), metadata={"files": files}, tags={DATA_VERSION_TAG: pipeline.version(asset)}
                )
            )
