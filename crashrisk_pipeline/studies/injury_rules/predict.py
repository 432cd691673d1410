"""`crashrisk predict`: new rows go through the cleaning that the training rows went through."""

from pathlib import Path

import pandas as pd

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.modelling.winner import Winner
from crashrisk_pipeline.store import Connection
from crashrisk_pipeline.studies import scoring
from crashrisk_pipeline.studies.injury_rules import cleaning
from crashrisk_pipeline.studies.injury_rules.settings import InjurySettings

NEEDED_FROM = 0.02  # the AUC that is lost without an attribute, from which a file must have it


def predict(db: Connection, project: Project, settings: InjurySettings, winner: Winner, file: Path) -> pd.DataFrame:
    """A file of parties seldom has their crashes' columns, so the model does without those that hardly matter."""
    features, labels = winner.fitted.features, winner.experiment.dataset.labels
    inputs, rare = db.table("inputs").df().set_index("feature").loc[features], db.table("merged_values").df()
    tables = ("parties", "crashes") if db.table("accounts").df()["unit"][0] == "parties" else ("crashes",)
    like = _as_recorded(winner.training, inputs["is_number"], rare)
    rows = scoring.read_rows(project, file, like, labels, tables=tables, optional=list(like))
    recorded = cleaning.with_calendar(rows.x).filter(features)
    needed = db.sql(f"select feature from importance where method = 'permutation' and value >= {NEEDED_FROM}").df()
    required = [name for name in needed["feature"] if name in features] if len(recorded.columns) else features
    scoring.require_columns(file, scoring.NewRows(rows.given, recorded), required, labels)

    codes = [name for name in recorded if inputs["is_code"][name]]
    x = cleaning.tidied(cleaning.banded(recorded, codes, settings), rare)
    absent = winner.training.drop(columns=x.columns)
    x = x.join(absent.head(0).reindex(x.index))[features]
    return rows.given.assign(
        probability=winner.risk(x).round(4),
        reasons=scoring.reasons(project, winner, x, assumed=list(absent)),
        outside_training=winner.outside_training(x.fillna({name: absent[name].mode()[0] for name in absent})),
        not_given="; ".join(absent),
    )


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
