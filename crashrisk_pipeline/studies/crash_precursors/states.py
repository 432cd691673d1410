"""Describes the traffic before crashes and controls, slice by slice. No model uses these tables."""

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from crashrisk_pipeline.studies.crash_precursors.variables import SLICES, VARIABLES, feature

STATES = ("Congested", "Changing", "Free")
SPEEDS = ["speed_upstream_kmh", "speed_downstream_kmh"]


def by_slice(features: pd.DataFrame, kinds: np.ndarray) -> pd.DataFrame:
    """One row a window and slice, with the window's `kind`: crash or control."""
    return pd.concat(
        pd.DataFrame({"window": range(len(kinds)), "kind": kinds, "slice": k}).assign(
            **{name: features[feature(name, k)].to_numpy() for name in VARIABLES}
        )
        for k in SLICES
    ).reset_index(drop=True)


def profiles(slices: pd.DataFrame) -> pd.DataFrame:
    """Each variable's mean by kind and slice, with its 95% interval."""
    values = slices.melt(["kind", "slice"], list(VARIABLES)).groupby(["variable", "kind", "slice"])["value"]
    mean, margin = values.mean(), 1.96 * values.sem()
    return pd.DataFrame({"mean": mean, "low": mean - margin, "high": mean + margin}).round(6).reset_index()


def traffic_states(slices: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Cluster up- and downstream speed. Both tables are empty where there are too few speeds to cluster."""
    rows = slices[["window", "kind", "slice", *SPEEDS]].dropna()
    if len(rows.drop_duplicates(SPEEDS)) < len(STATES):
        rows = rows.iloc[:0].assign(state="")
    else:
        clusters = KMeans(len(STATES), n_init=3, random_state=0).fit(rows[SPEEDS])
        rank = clusters.cluster_centers_.sum(axis=1).argsort().argsort()
        rows["state"] = np.array(STATES)[rank[clusters.labels_]]
    pairs = rows.merge(rows.assign(slice=rows["slice"] - 1), on=["window", "kind", "slice"], suffixes=("", "_before"))
    changes = (pairs["state"] != pairs["state_before"]).groupby([pairs["kind"], pairs["slice"]])
    return {
        "traffic_states": rows,
        "state_changes": changes.agg(windows="size", changed_share="mean").reset_index(),
    }
