"""The one wrapper round every step: what it may read, whether it can be skipped, and how its result is kept."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import pyarrow.parquet as pq
from filelock import FileLock

from crashrisk_pipeline import ingest
from crashrisk_pipeline.config import Project, suggest
from crashrisk_pipeline.errors import MissingInputsError, UserError
from crashrisk_pipeline.orchestration.data_steps import data_steps
from crashrisk_pipeline.orchestration.output_steps import output_steps
from crashrisk_pipeline.orchestration.step import Partitions, Step, study_of
from crashrisk_pipeline.orchestration.study_steps import study_steps
from crashrisk_pipeline.store import WHOLE, Connection, Record, Store, Tables, connect, digest
from crashrisk_pipeline.studies import STUDIES

Progress = Callable[[str, int, int], None]  # an asset, its partitions done, and their number


class Pipeline:
    """A project, its store and its steps, for the length of one run."""

    def __init__(self, project: Project, progress: Progress = lambda asset, done, total: None) -> None:
        for name in project.studies.keys() - STUDIES.keys():
            raise UserError(f"crashrisk.toml: unknown study '{name}'. {suggest(name, list(STUDIES))}")
        self.project, self.progress = project, progress
        steps = data_steps(project) + [step for study in STUDIES.values() for step in study_steps(study, project)]
        self.steps = {step.name: step for step in steps + output_steps(self)}  # each after those that it reads
        self.raw_versions: dict[str, str] = {}
        self._fixed_partitions: dict[str, dict[str, object]] = {}

    @cached_property
    def store(self) -> Store:
        return Store(self.project.state)

    @cached_property
    def lock(self) -> FileLock:
        """Held by whoever writes to the project. The system frees it when its holder is killed."""
        return FileLock(self.store.root / "lock", is_singleton=True)

    def partitions(self, step: Step) -> dict[str, object]:
        if not isinstance(step.run, Partitions):
            return {WHOLE: None}
        if step.run.are_years:
            return dict(step.run.fingerprints(self))
        if step.name not in self._fixed_partitions:
            self._fixed_partitions[step.name] = dict(step.run.fingerprints(self))
        return self._fixed_partitions[step.name]

    def records(self, asset: str) -> dict[str, Record]:
        """What is stored of the asset's present partitions."""
        keys = sorted(self.partitions(self.steps[asset]))
        return {key: record for key in keys if (record := self.store.record(asset, key))}

    def version(self, asset: str) -> str:
        """A hash of the asset's content."""
        if asset in self.steps:
            return digest({key: record.version for key, record in self.records(asset).items()})
        if asset not in self.raw_versions:
            self.raw_versions[asset] = ingest.fingerprint(self.project, asset.removeprefix("raw/"))
        return self.raw_versions[asset]

    def read(self, asset: str, table: str) -> list[dict[str, Any]]:
        """The rows of a small table, or none before it is built."""
        record = self.store.record(asset)
        return pq.read_table(self.store.objects / record.files[table]).to_pylist() if record else []

    def columns(self, asset: str, table: str) -> list[str]:
        record = self.store.record(asset)
        return [str(field) for field in pq.read_schema(self.store.objects / record.files[table])] if record else []

    def outdated(self, step: Step) -> dict[str, str]:
        """The partitions whose inputs, settings or code have changed, each with its new fingerprint."""
        are_years = isinstance(step.run, Partitions) and step.run.are_years
        inputs = [] if are_years else [self.version(dep) for dep in step.deps]
        shared = digest(step.code_version, step.settings(self), inputs)
        wanted = {key: digest(shared, own) for key, own in self.partitions(step).items()}
        return {key: fingerprint for key, fingerprint in wanted.items() if not self._holds(step, key, fingerprint)}

    def _holds(self, step: Step, key: str, fingerprint: str) -> bool:
        record = self.store.record(step.name, key)
        return (
            record is not None
            and record.fingerprint == fingerprint
            and all((self.project.output / name).exists() for name in record.outputs)
            and not step.is_unfinished()
        )

    def build(self, step: Step, keys: Sequence[str] | None = None) -> list[str]:
        """Bring the step's partitions up to date, saving each as it finishes. Returns those that needed it."""
        with self.lock:
            due = {key: value for key, value in self.outdated(step).items() if keys is None or key in keys}
            if not due:
                return []
            self.progress(step.name, 0, len(due))
            try:
                with self.open(step) as db:
                    for done, (key, tables) in enumerate(_run(step, db, list(due)), start=1):
                        self.store.point(step.name, key, self._save(step, db, tables, due[key]))
                        self.progress(step.name, done, len(due))
            except MissingInputsError as missing:
                for key, fingerprint in due.items():
                    self.store.point(step.name, key, Record(fingerprint=fingerprint, skipped=str(missing)))
                self.progress(step.name, len(due), len(due))
            return list(due)

    def reach(self, asset: str) -> Connection:
        """Build an asset and all that it needs, without Dagster. Returns a database of their tables."""
        needed, db = {asset}, connect(spill=self.project.state / "spill")
        for step in reversed(self.steps.values()):
            needed |= set(step.deps) if step.name in needed else set()
        for step in self.steps.values():
            if step.name in needed:
                self.build(step)
                self.store.attach(db, list(self.records(step.name).values()))
        return db

    @contextmanager
    def open(self, step: Step) -> Iterator[Connection]:
        """A database of the tables that the step may read. Another study's are in a schema named after it."""
        with connect(spill=self.project.state / "spill") as db:
            for dep in filter(self.steps.__contains__, step.deps):
                records = list(self.records(dep).values())
                study = study_of(dep)
                if study and study != step.study:
                    self.store.attach(db, records, schema=study)
                    continue
                if len(records) < len(self.partitions(self.steps[dep])):
                    raise UserError(
                        f"{step.name} needs all of {dep} first. Launch the refresh job to run them in order."
                    )
                if reason := next((record.skipped for record in records if record.skipped), None):
                    raise MissingInputsError(reason)
                self.store.attach(db, records)
            if step.sees_previous:
                self.store.attach(db, list(self.records(step.name).values()), schema="previous")
            yield db

    def _save(self, step: Step, db: Connection, tables: Tables, fingerprint: str) -> Record:
        files: dict[str, str] = {}
        if step.keeps_deps:
            for dep in step.deps:
                if study_of(dep) == step.study and (record := self.store.record(dep)):
                    files |= record.files
        outputs = []
        if step.writes:
            written = self.project.output / step.writes
            outputs = [os.path.relpath(path, self.project.output) for path in [written, *sorted(written.glob("**/*"))]]
        return Record(fingerprint=fingerprint, files=files | self.store.write(db, tables), outputs=outputs)

    def tidy(self) -> None:
        """Forget the years and cells that are gone, and delete the files that nothing points to."""
        with self.lock:
            for step in self.steps.values():
                for key in self.store.records(step.name).keys() - self.partitions(step).keys():
                    self.store.forget(step.name, key)
            self.store.sweep()
            for folder in (self.project.output, self.project.state):
                for draft in folder.rglob(".draft-*"):
                    draft.unlink(missing_ok=True)


def _run(step: Step, db: Connection, keys: list[str]) -> Iterator[tuple[str, Tables]]:
    if isinstance(step.run, Partitions):
        yield from step.run.run(db, keys)
    else:
        yield WHOLE, step.run(db)
