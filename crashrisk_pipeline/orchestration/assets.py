"""Each step as a Dagster asset, with its checks and the metadata worth seeing in the UI."""

import warnings
from itertools import islice
from pathlib import Path
from typing import Any

import dagster as dg
import pyarrow.parquet as pq

from crashrisk_pipeline.orchestration.checks import CHECKS
from crashrisk_pipeline.orchestration.pipeline import Pipeline
from crashrisk_pipeline.orchestration.step import Partitions, Step
from crashrisk_pipeline.schema import TABLES
from crashrisk_pipeline.store import WHOLE, Record, connect

YEARS = "crash_years"
PREVIEW_ROWS, PREVIEW_COLUMNS, PREVIEW_WIDTH = 8, 14, 40

# Single-run backfills are what let a grid share its workers. An analyst can do nothing about their being in beta.
warnings.filterwarnings("ignore", "Parameter `backfill_policy`", dg.BetaWarning)


def key_of(asset: str) -> dg.AssetKey:
    return dg.AssetKey(asset.split("/"))


def raw_assets() -> list[dg.AssetSpec]:
    return [
        dg.AssetSpec(["raw", table], group_name="raw", description=f"The user's files of {table}. Never written to.")
        for table in TABLES
    ]


def _partitions_of(step: Step, pipeline: Pipeline) -> dg.PartitionsDefinition | None:
    if not isinstance(step.run, Partitions):
        return None
    if step.run.are_years:
        return dg.DynamicPartitionsDefinition(name=YEARS)
    return dg.StaticPartitionsDefinition(list(pipeline.partitions(step)))


def as_asset(declared: Step, pipeline: Pipeline) -> dg.AssetsDefinition:
    partitions, checks = _partitions_of(declared, pipeline), CHECKS.get(declared.name, ())

    @dg.asset(
        key=key_of(declared.name),
        deps=[key_of(dep) for dep in declared.deps],
        group_name=declared.group,
        description=declared.description,
        code_version=declared.code_version,
        partitions_def=partitions,
        backfill_policy=dg.BackfillPolicy.single_run() if partitions else None,
        check_specs=[dg.AssetCheckSpec(c.name, asset=key_of(declared.name), description=c.description) for c in checks],
        required_resource_keys={"pipeline"},
    )
    def materialise(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        # The run's own pipeline, so that a change to crashrisk.toml needs no reload.
        current: Pipeline = context.resources.pipeline
        step = current.steps[declared.name]
        built = current.build(step, context.partition_keys if partitions else None)
        records = current.records(step.name)
        if partitions:
            for key in records.keys() & set(context.partition_keys):
                context.add_asset_metadata(_describe(current, records[key], key in built), partition_key=key)
        elif step.name == "parsed_crashes":
            register_years(current, context.instance)
        return dg.MaterializeResult(
            data_version=dg.DataVersion(current.version(step.name)),
            metadata={} if partitions else _describe(current, records[WHOLE], bool(built)) | _links(current, step),
            check_results=_run_checks(current, step) if checks else None,
        )

    return materialise


def register_years(pipeline: Pipeline, instance: dg.DagsterInstance) -> list[str]:
    """Make Dagster's years those of the data, and return them in Dagster's order: that of their arrival."""
    years = pipeline.partitions(pipeline.steps["crashes_by_year"])
    for gone in set(instance.get_dynamic_partitions(YEARS)) - years.keys():
        instance.delete_dynamic_partition(YEARS, gone)
    instance.add_dynamic_partitions(YEARS, list(years))
    return list(instance.get_dynamic_partitions(YEARS))


def _run_checks(pipeline: Pipeline, step: Step) -> list[dg.AssetCheckResult]:
    results = []
    with connect() as db:
        pipeline.store.attach(db, list(pipeline.records(step.name).values()))
        for check in CHECKS[step.name]:
            found = [finding for (finding,) in db.sql(check.findings).limit(20).fetchall()]
            results.append(
                dg.AssetCheckResult(
                    check_name=check.name,
                    passed=not found,
                    severity=dg.AssetCheckSeverity.WARN if check.is_advice else dg.AssetCheckSeverity.ERROR,
                    metadata={"findings": "\n".join(found) or "None."},
                )
            )
    return results


def _describe(pipeline: Pipeline, record: Record, was_built: bool) -> dict[str, Any]:
    metadata: dict[str, Any] = {"status": "skipped" if record.skipped else "built" if was_built else "unchanged"}
    if record.skipped:
        return metadata | {"reason": record.skipped}
    paths = {table: pipeline.store.objects / name for table, name in record.files.items()}
    if "cell_status" in paths:
        return metadata | _cell_scores(paths)
    if paths and "page" not in paths:
        rows = {table: pq.read_metadata(path).num_rows for table, path in paths.items()}
        first = next(iter(paths))
        columns = [dg.TableColumn(field.name, str(field.type)) for field in pq.read_schema(paths[first])]
        metadata |= {
            "dagster/table_name": first,
            "dagster/row_count": rows[first],
            "dagster/column_schema": dg.TableSchema(columns),
            "rows by table": rows,
            "preview": _preview(paths[first]),
        }
    if "verdict" in paths:
        (verdict,) = pq.read_table(paths["verdict"]).to_pylist() or [{}]
        metadata |= {f"verdict {name}": verdict.get(name) for name in ("cell", "value", "baseline", "beats_baseline")}
    return metadata


def _cell_scores(paths: dict[str, Path]) -> dict[str, Any]:
    (status,) = pq.read_table(paths["cell_status"]).to_pylist()
    scores = pq.read_table(paths["scores"]).to_pandas().groupby("metric")["value"].mean() if "scores" in paths else {}
    means = {metric: float(mean) for metric, mean in scores.items() if mean == mean}
    return {"fit": status["status"], "note": status["note"]} | means


def _preview(path: Path) -> dg.MetadataValue:
    """A table of records and not Markdown, so that users' text stays text."""
    with pq.ParquetFile(path) as file:
        columns = [name for name in file.schema_arrow.names if name != "geometry"][:PREVIEW_COLUMNS]
        batches = islice(file.iter_batches(PREVIEW_ROWS, columns=columns), 1)
        rows = [row for batch in batches for row in batch.to_pylist()]
    records = [{name: "" if v is None else str(v)[:PREVIEW_WIDTH] for name, v in row.items()} for row in rows]
    schema = dg.TableSchema([dg.TableColumn(name) for name in columns])
    return dg.MetadataValue.table([dg.TableRecord(record) for record in records], schema)


def _links(pipeline: Pipeline, step: Step) -> dict[str, Any]:
    if not step.writes:
        return {}
    path = pipeline.project.output / step.writes
    index = {"report": dg.MetadataValue.url((path / "index.html").as_uri())} if step.name == "report" else {}
    return {"path": dg.MetadataValue.path(path)} | index
