"""`crashrisk predict`: new rows go through the cleaning that the training rows went through."""

from pathlib import Path

import pandas as pd

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.modelling.winner import Winner
from crashrisk_pipeline.store import Connection
from crashrisk_pipeline.studies import scoring
from crashrisk_pipeline.studies.injury_rules import cleaning
from crashrisk_pipeline.studies.injury_rules.settings import InjurySettings

NEEDED_FROM = 0.02  # the AUC that is lost without an attribute, from which a file must have it


def predict(db: Connection, project: Project, settings: InjurySettings, winner: Winner, file: Path) -> pd.DataFrame:
    """A file of parties seldom has their crashes' columns, so the model does without those that hardly matter."""
    features, labels = winner.fitted.features, winner.experiment.dataset.labels
    rows = _cleaned_rows(db, project, settings, winner, file)
    # Attributes that stand in for each other all lose little when shuffled alone, hence the first key attribute too.
    needed = db.sql(f"""
        select feature from importance where value >= {NEEDED_FROM}
        union select feature from key_attributes where subset = 'all' and rank = 1 order by all""").df()
    required = [name for name in needed["feature"] if name in features] if len(rows.x.columns) else features
    scoring.require_columns(file, rows, required, labels)
    absent = winner.training.drop(columns=rows.x.columns)
    x = rows.x.join(absent.head(0).reindex(rows.x.index))[features]
    return rows.given.assign(
        probability=winner.risk(x).round(4),
        reasons=scoring.reasons(project, winner, x, assumed=list(absent)),
        outside_training=winner.outside_training(x.fillna({name: absent[name].mode()[0] for name in absent})),
        not_given="; ".join(absent),
    )


def _cleaned_rows(
    db: Connection, project: Project, settings: InjurySettings, winner: Winner, file: Path
) -> scoring.NewRows:
    """The file holds values as they are recorded, or else as the table `predictors` has them, already in bands."""
    training, rare = winner.training, db.table("merged_values").df()
    inputs = db.table("inputs").df().set_index("feature").loc[training.columns]
    tables = ("parties", "crashes") if db.table("accounts").df()["unit"][0] == "parties" else ("crashes",)

    def read(like: pd.DataFrame) -> scoring.NewRows:
        labels = winner.experiment.dataset.labels
        return scoring.read_rows(project, file, like, labels, tables=tables, optional=list(like))

    try:
        rows = read(_as_recorded(training, inputs["is_number"], rare))
    except UserError:
        rows = read(training)
        bands = [name for name in rows.x.select_dtypes("category") if inputs["is_number"][name]]
        if not bands or not all(rows.x[name].isin(training[name]).all() for name in bands):
            raise
        return rows
    recorded = cleaning.with_calendar(rows.x).filter(training.columns)
    codes = [name for name in recorded if inputs["is_code"][name]]
    return scoring.NewRows(rows.given, cleaning.tidied(cleaning.banded(recorded, codes, settings), rare))


def _as_recorded(training: pd.DataFrame, is_number: pd.Series, rare: pd.DataFrame) -> pd.DataFrame:
    """Columns with the types and the values that the attributes had before cleaning."""
    columns = {"date": pd.Series(dtype="datetime64[s]"), "time": pd.Series(dtype="timedelta64[s]")}
    for name in training:
        if is_number[name]:
            columns[name] = pd.Series([0, 1] if name == "at_junction" else [], dtype=float)
        else:
            values = [*training[name].cat.categories, *rare["value"][rare["feature"] == name]]
            columns[name] = pd.Series(pd.Categorical([], values))
    return pd.DataFrame(columns)
