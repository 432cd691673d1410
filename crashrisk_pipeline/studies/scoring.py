"""What the studies' `predict` hooks share: reading the user's rows, and saying what the chosen model makes of them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.ingest import sources_of
from crashrisk_pipeline.ingest.new_rows import Wanted, read_new_rows
from crashrisk_pipeline.ingest.sheets import fold
from crashrisk_pipeline.modelling.winner import Winner
from crashrisk_pipeline.reports import Units
from crashrisk_pipeline.schema import Column


@dataclass(frozen=True)
class NewRows:
    given: pd.DataFrame  # the file's own columns, as text
    x: pd.DataFrame  # the columns asked for, typed and metric


def _wanted(project: Project, name: str, label: str, seen: pd.Series) -> Wanted:
    """A name is metric, a label with a unit is in that unit, and a bare label is in the units of the report."""
    if seen.dtype == "category":
        return Wanted(Column(name, label, values=tuple(map(str, seen.cat.categories))), {name: 1, label: 1})
    if seen.dtype.kind in "Mm":
        return Wanted(Column(name, label, "DATE" if seen.dtype.kind == "M" else "TIME"), {name: 1, label: 1})
    headings = {name: 1.0}
    for system in ("metric", "us"):
        units = Units(project.model_copy(update={"display_units": system}))
        headings.setdefault(units.label(name, label), 1 / units.value(1, name))
    headings.setdefault(label, 1 / Units(project).value(1, name))
    is_flag = set(seen.dropna()) == {0, 1}
    return Wanted(Column(name, label, "BOOLEAN" if is_flag else "DOUBLE"), headings)


def _as(column: pd.Series, like: pd.Series) -> pd.Series:
    if like.dtype == "category":
        return column.astype("str").astype("category")
    return pd.to_timedelta(column.astype("str")) if like.dtype.kind == "m" else column.astype(like.dtype)


def require_columns(file: Path, rows: NewRows, names: Collection[str], labels: Mapping[str, str]) -> None:
    missing = [name for name in names if name not in rows.x]
    if missing:
        named = ", ".join(n if fold(labels.get(n, n)) == fold(n) else f"{n} ({labels[n]})" for n in missing)
        raise UserError(f"{file.name} lacks columns that the model needs: {named}. Add them, by name or by label.")


def read_rows(
    project: Project,
    file: Path,
    like: pd.DataFrame,
    labels: Mapping[str, str],
    *,
    tables: Sequence[str] = (),
    optional: Collection[str] = (),
) -> NewRows:
    """The file's values for the columns of `like`, in their types: float, category, datetime or timedelta.

    An absent `optional` column is left out.
    The file may also be another export of one of the project's sources of `tables`.
    """
    sources = sources_of(project)
    wanted = [_wanted(project, name, labels.get(name, name), like[name]) for name in like]
    given, x = read_new_rows(file, wanted, [source for table in tables for source in sources if source.table == table])
    rows = NewRows(given, pd.DataFrame({name: _as(x[name], like[name]) for name in x}))
    needed = [name for name in like if name not in optional]
    require_columns(file, rows, needed if needed or len(x.columns) else list(like), labels)
    if rows.x.empty:
        raise UserError(f"{file.name} has no rows below a header. Give it one for each case.")
    return rows


def reasons(project: Project, winner: Winner, x: pd.DataFrame, assumed: Collection[str] = ()) -> pd.Series:
    """For each row, the features that most raise its risk, in the report's units. An `assumed` one is no reason."""
    units, labels = Units(project), winner.experiment.dataset.labels
    named = {name: units.label(name, label) if units.symbol(name) else label for name, label in labels.items()}
    return winner.reasons(x, units.table(x.drop(columns=list(assumed))), named)


def scored(project: Project, winner: Winner, given: pd.DataFrame, x: pd.DataFrame) -> pd.DataFrame:
    """The user's rows, then the predictions, the leading reasons and the features outside the training range."""
    classes, predicted = winner.experiment.dataset.classes, winner.predict(x).round(4)
    results: dict[str, object] = {"predicted_level": predicted[:, 0]}
    if len(classes) == 2:
        results = {"probability": predicted[:, 1]}
    elif classes:
        results = {f"probability_{name}": column for name, column in zip(classes, predicted.T, strict=True)}
    return given.assign(**results, reasons=reasons(project, winner, x), outside_training=winner.outside_training(x))


def score_file(project: Project, winner: Winner, file: Path, tables: Sequence[str] = ()) -> pd.DataFrame:
    """All of `predict`, for a file that holds the model's own features."""
    rows = read_rows(project, file, winner.training, winner.experiment.dataset.labels, tables=tables)
    return scored(project, winner, rows.given, rows.x)
