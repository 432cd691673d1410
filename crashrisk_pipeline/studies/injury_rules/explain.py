"""Which attributes matter, and which values are usual."""

import pandas as pd

from crashrisk_pipeline.learners import information_gain
from crashrisk_pipeline.modelling import explanation, metrics
from crashrisk_pipeline.modelling.dataset import Dataset
from crashrisk_pipeline.modelling.design import FINAL
from crashrisk_pipeline.modelling.winner import Winner
from crashrisk_pipeline.store import Connection, Tables
from crashrisk_pipeline.studies.injury_rules.cleaning import RARE, UNKNOWN
from crashrisk_pipeline.studies.injury_rules.reduction import KEY_ATTRIBUTES
from crashrisk_pipeline.studies.injury_rules.settings import InjurySettings


def explain(db: Connection, winner: Winner, settings: InjurySettings) -> Tables:
    experiment, dataset = winner.experiment, winner.experiment.dataset
    losses = explanation.permutation_importance(experiment, winner.cell, metrics.AUC, splits=3)
    return {
        "importance": explanation.importance_table({"permutation": losses}, dataset.labels),
        "key_attributes": _key_attributes(db, dataset),
        "common_values": _common_values(dataset),
    }


def _key_attributes(db: Connection, dataset: Dataset) -> pd.DataFrame:
    """What all three stages keep, by information gain, with the share of the training folds that also keep it."""
    chosen = db.execute("from selections where selection = ?", [KEY_ATTRIBUTES]).df()
    splits = dict(db.sql("select subset, count(distinct split) from folds group by all").fetchall())
    ranked = []
    for subset, kept in chosen[chosen["split"] == FINAL].groupby("subset"):
        rows, in_folds = dataset.subsets[subset], chosen[(chosen["subset"] == subset) & (chosen["split"] != FINAL)]
        gains = information_gain(dataset.x[kept["feature"]].iloc[rows], dataset.y[rows])
        for rank, (name, gain) in enumerate(gains.sort_values(ascending=False, kind="stable").items(), 1):
            share = (in_folds["feature"] == name).sum() / splits[subset] if len(in_folds) else None
            ranked.append((subset, rank, name, dataset.labels[name], gain, share))
    types = {"subset": "str", "rank": "int64", "feature": "str", "label": "str"}
    types |= {"information_gain": "float64", "fold_share": "float64"}
    return pd.DataFrame(ranked, columns=list(types)).astype(types).round(6)


def _common_values(dataset: Dataset) -> pd.DataFrame:
    """The values that hold over half of the rows, with the outcome's share among them and among the other rows."""
    common = []
    for name, column in dataset.x.select_dtypes("category").items():
        value = column.mode().iloc[0]
        has = (column == value).to_numpy()
        if has.mean() > 0.5 and value not in (UNKNOWN, RARE):
            common.append((dataset.labels[name], value, has.mean(), dataset.y[has].mean(), dataset.y[~has].mean()))
    types = {"attribute": "str", "value": "str"} | dict.fromkeys(["share", "positive_share", "other_share"], "float64")
    table = pd.DataFrame(common, columns=list(types)).astype(types).round(6)
    return table.sort_values("share", ascending=False, kind="stable")
