"""Scores new rows with a study's chosen model, refitted from its last good tables."""

import codecs
import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import joblib
import pandas as pd

from crashrisk_pipeline.config import CONFIG_NAME, Project, suggest, validate
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.modelling.design import Design
from crashrisk_pipeline.modelling.experiment import Experiment
from crashrisk_pipeline.modelling.winner import Winner
from crashrisk_pipeline.reports.exports.catalogue import Export
from crashrisk_pipeline.reports.exports.csv_files import write_csv
from crashrisk_pipeline.store import Record, Store, connect, replacing
from crashrisk_pipeline.studies import STUDIES
from crashrisk_pipeline.studies.model_study import ModelStudy


def _model_study(name: str) -> ModelStudy:
    models = {name: study for name, study in STUDIES.items() if isinstance(study, ModelStudy)}
    if name in STUDIES.keys() - models.keys():
        raise UserError(f"{name} has no model that scores new rows. These have: {', '.join(models)}.")
    if name not in models:
        raise UserError(f"Unknown study '{name}'. {suggest(name, list(models))}")
    return models[name]


def _last_result(store: Store, name: str, mend: str) -> Record:
    record = store.record(f"{name}/page")
    if record is None:
        raise UserError(f"{name} has no result yet. {mend}")
    if record.skipped:
        raise UserError(f"{name} was skipped, so it has no model. {record.skipped}")
    return record


def _fingerprint(design: Design, key: str) -> str:
    return joblib.hash([cell for cell in design.cells if cell.key == key])


def predict(project: Project, name: str, file: Path, warn: Callable[[str], None] = lambda text: None) -> pd.DataFrame:
    """The rows of `file`, each with its prediction. `warn` is told of any reason to doubt them."""
    study, store = _model_study(name), Store(project.state)
    if not file.is_file():
        raise UserError(f"{file} is not a file. Give the path of a table of rows to score.")
    mend = f"Run: crashrisk run {project.folder} --only {name}"
    with connect() as db:
        store.attach(db, [_last_result(store, name, mend)])
        ((cell, beats_baseline, stored),) = db.sql(
            "select cell, beats_baseline, json from verdict, settings"
        ).fetchall()
        # The stored rows, and the calibration, belong with the settings that made them.
        settings, present = validate(study.settings, json.loads(stored)), study.settings_in(project)
        design = study.design(settings)
        if _fingerprint(design, cell) != _fingerprint(study.design(present), cell):
            raise UserError(f"{CONFIG_NAME} no longer describes {cell}, the model that {name} chose. {mend}")
        rows = study.predict(db, project, settings, Winner.refit(db, Experiment.load(db, design)), file)
    if settings.model_dump() != present.model_dump():
        warn(f"The settings of {name} have changed, and these predictions follow those of its last run. {mend}")
    if not beats_baseline:
        warn(f"The model of {name} did no better than a constant guess, so do not act on these predictions.")
    return rows


def _as_csv(rows: pd.DataFrame) -> bytes:
    with connect() as db, tempfile.TemporaryDirectory() as scratch:
        db.register("scored", rows.replace("", None))
        types = {name: kind for name, kind, *_ in db.sql("describe scored").fetchall()}
        path = Path(scratch) / "scored.csv"
        write_csv(db, Export("scored", "Scored rows", "from scored", types), path)
        return path.read_bytes()


def predict_to_csv(project: Project, name: str, file: Path, output: Path | None) -> None:
    """Write the scored rows as the exports are written, to `output` or else to standard output."""
    if output and output.suffix.lower() != ".csv":
        raise UserError(f"--output writes CSV. Give it a name such as {output.stem or 'scored'}.csv.")
    if output and (output.resolve() == file.resolve() or output.resolve().is_relative_to(project.folder / "raw")):
        raise UserError(f"{output} is among the inputs, which are never written to. Give --output another place.")
    text = _as_csv(predict(project, name, file, lambda warning: print(f"Warning: {warning}", file=sys.stderr)))
    if output is None:
        sys.stdout.buffer.write(text.removeprefix(codecs.BOM_UTF8))
        return
    try:
        with replacing(output) as draft:
            draft.write_bytes(text)
    except OSError as error:
        raise UserError(f"{output} could not be written: {error.strerror}. Close it, or give another name.") from None
