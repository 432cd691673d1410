"""A study's rows and predictors: vetted on the way into the store, typed on the way out."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crashrisk_pipeline.errors import MissingInputsError
from crashrisk_pipeline.modelling.design import ALL
from crashrisk_pipeline.modelling.leaks import leak_in
from crashrisk_pipeline.store import Connection

MIN_GROUPS = 10
MIN_GROUPS_IN_CLASS = 3


def typed(predictors: pd.DataFrame) -> pd.DataFrame:
    """Numbers and booleans as floats, everything else as categories."""
    columns = {
        name: column.astype(float) if pd.api.types.is_numeric_dtype(column) else column.astype("str").astype("category")
        for name, column in predictors.items()
    }
    return pd.DataFrame(columns, index=predictors.index)


def dataset_tables(
    rows: pd.DataFrame,
    predictors: pd.DataFrame,
    *,
    labels: Mapping[str, str],
    classes: Sequence[str] = (),
    subsets: Mapping[str, np.ndarray] | None = None,
    trusted: Collection[str] = (),
    left_out: Mapping[str, tuple[str, str]] | None = None,
) -> dict[str, pd.DataFrame]:
    """The tables of a dataset, less the predictors that are constant or give the outcome away.

    `rows` has `group_id`, `target` and whatever else the study wants to keep. `target` indexes `classes`, from least
    to most serious; without classes it is a quantity. `subsets` are masks over the rows. `left_out` has the kind and
    the reason for each column that the study itself dropped.
    """
    rows, x = rows.reset_index(drop=True), typed(predictors.reset_index(drop=True))
    _require_enough(rows, classes)
    y = rows["target"].to_numpy()
    outcome = y if classes else (y > np.median(y)).astype(int)
    excluded = dict(left_out or {})
    for name in x:
        if x[name].nunique(dropna=False) < 2:
            excluded[name] = ("constant", "It has one value throughout.")
        elif name not in trusted and (leak := leak_in(x[name], outcome)):
            excluded[name] = ("leak", leak)
    kept = [name for name in x if name not in excluded]
    if not kept:
        raise MissingInputsError("It needs a predictor that varies and is known before the crash.")
    members = [pd.DataFrame({"subset": name, "row": np.flatnonzero(mask)}) for name, mask in (subsets or {}).items()]
    return {
        "dataset": rows.assign(row=rows.index),
        "predictors": x[kept],
        "features": pd.DataFrame({"feature": kept, "label": [labels.get(name, name) for name in kept]}),
        "excluded_features": pd.DataFrame(
            [(name, labels.get(name, name), *why) for name, why in excluded.items()],
            columns=["feature", "label", "kind", "reason"],
            dtype="str",
        ),
        "classes": pd.DataFrame({"target": range(len(classes)), "label": pd.Series(classes, dtype="str")}),
        "subsets": pd.concat([pd.DataFrame({"subset": ALL, "row": rows.index}), *members]),
    }


def is_splittable(target: np.ndarray, groups: np.ndarray, is_quantity: bool) -> bool:
    """Whether training and test rows can both hold different outcomes."""
    if len(np.unique(groups)) < MIN_GROUPS:
        return False
    groups_in_class = pd.Series(groups).groupby(target).nunique()
    return len(groups_in_class) > 1 and (is_quantity or (groups_in_class >= MIN_GROUPS_IN_CLASS).sum() > 1)


def _require_enough(rows: pd.DataFrame, classes: Sequence[str]) -> None:
    if not is_splittable(rows["target"].to_numpy(), pd.factorize(rows["group_id"])[0], not classes):
        found = ", ".join(f"{(rows['target'] == index).sum():,} {name}" for index, name in enumerate(classes))
        raise MissingInputsError(
            f"It needs at least {MIN_GROUPS} independent rows with differing outcomes, "
            f"and there are {found or f'{len(rows):,} in all'}."
        )


@dataclass(frozen=True)
class Dataset:
    x: pd.DataFrame
    y: np.ndarray
    groups: np.ndarray
    classes: list[str]  # empty where the target is a quantity
    subsets: dict[str, np.ndarray]  # row numbers
    labels: dict[str, str]

    @classmethod
    def load(cls, db: Connection) -> "Dataset":
        rows = db.sql("select target, group_id from dataset order by row").df()
        classes = [label for (label,) in db.sql("select label from classes order by target").fetchall()]
        members = db.sql("from subsets order by all").df()
        return cls(
            x=typed(db.sql("from predictors").df()),
            y=rows["target"].to_numpy(dtype=int if classes else float),
            groups=pd.factorize(rows["group_id"])[0],
            classes=classes,
            subsets={str(name): part["row"].to_numpy() for name, part in members.groupby("subset")},
            labels=dict(db.sql("select feature, label from features").fetchall()),
        )
