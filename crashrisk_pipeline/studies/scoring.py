"""What the studies' `predict` hooks share: reading the user's rows, and saying what the chosen model makes of them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.ingest.sheets import fold, sheets_of
from crashrisk_pipeline.ingest.source import Reading
from crashrisk_pipeline.modelling.winner import Winner


@dataclass(frozen=True)
class NewRows:
    given: pd.DataFrame  # the file's own columns, as text
    x: pd.DataFrame  # the columns asked for, typed


def read_rows(
    project: Project,
    file: Path,
    like: pd.DataFrame,
    labels: Mapping[str, str],
    *,
    tables: Sequence[str] = (),
    optional: Collection[str] = (),
) -> NewRows:
    """The file's values for the columns of `like`, with their types. An absent `optional` column is left out."""
    sheet = sheets_of(file, file.name, Reading(), [*like, *labels.values()])[0]
    given = pd.DataFrame([cells for _, cells in sheet.rows()], columns=sheet.header, dtype="str")
    theirs = {fold(name): name for name in given}
    found = {name: theirs.get(fold(name)) or theirs.get(fold(labels.get(name, name))) for name in like}
    if missing := [name for name in like if not found[name] and name not in optional]:
        raise UserError(f"{file.name} lacks columns that the model needs: {', '.join(missing)}.")
    columns = {
        name: pd.to_numeric(given[column]).astype(float)
        if like[name].dtype == float
        else given[column].astype("category")
        for name, column in found.items()
        if column
    }
    return NewRows(given, pd.DataFrame(columns))


def scored(project: Project, winner: Winner, given: pd.DataFrame, x: pd.DataFrame) -> pd.DataFrame:
    """The user's rows, then the predictions, the leading reasons and the features outside the training range."""
    classes, predicted = winner.experiment.dataset.classes, winner.predict(x).round(4)
    results: dict[str, object] = {"predicted_level": predicted[:, 0]}
    if len(classes) == 2:
        results = {"probability": predicted[:, 1]}
    elif classes:
        results = {f"probability_{name}": column for name, column in zip(classes, predicted.T, strict=True)}
    return given.assign(**results, reasons=winner.reasons(x), outside_training=winner.outside_training(x))


def score_file(project: Project, winner: Winner, file: Path, tables: Sequence[str] = ()) -> pd.DataFrame:
    rows = read_rows(project, file, winner.training, winner.experiment.dataset.labels, tables=tables)
    return scored(project, winner, rows.given, rows.x)
