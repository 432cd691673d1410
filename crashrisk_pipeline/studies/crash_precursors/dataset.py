"""The study's rows: a window of readings before each crash and each of its controls."""

import numpy as np
import pandas as pd

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.errors import MissingInputsError
from crashrisk_pipeline.modelling.dataset import MIN_GROUPS, dataset_tables
from crashrisk_pipeline.modelling.leaks import leak_in
from crashrisk_pipeline.store import Connection, Tables
from crashrisk_pipeline.studies.crash_precursors import sampling
from crashrisk_pipeline.studies.crash_precursors.settings import PrecursorSettings
from crashrisk_pipeline.studies.crash_precursors.states import by_slice, profiles, traffic_states
from crashrisk_pipeline.studies.crash_precursors.variables import FEATURES, VARIABLES, feature, window_features

CLASSES = ("Control", "Crash")


def build_dataset(db: Connection, project: Project, settings: PrecursorSettings) -> Tables:
    sampling.match(db, settings, project.timezone)
    funnel = sampling.funnel(db)
    if (matched := funnel["remaining"].iloc[-1]) < MIN_GROUPS:
        losses = "".join(f" {step.reason}: {step.lost:,}." for step in funnel.itertuples() if step.lost)
        raise MissingInputsError(
            f"It needs at least {MIN_GROUPS} crashes with readings before them, and {matched} are left.{losses}"
        )
    rows = db.sql("select * exclude (window_id, slot) from samples order by window_id").df()
    features = window_features(db, "samples")
    target = rows["target"].to_numpy()
    slices = by_slice(features, np.array(CLASSES)[target])
    # Every reading precedes the reported time, so a giveaway means that the times are late. Dropping that variable
    # would leave the same jam in its neighbours: the page names it instead.
    latest = [feature(name, 1) for name in VARIABLES]
    giveaways = [name for name in latest if name not in settings.trusted and leak_in(features[name], target)]
    return {
        **dataset_tables(rows, features, labels=FEATURES, classes=CLASSES, trusted=FEATURES),
        "giveaways": pd.DataFrame({"feature": giveaways}, dtype="str"),
        **traffic_states(slices),
        "profiles": profiles(slices),
        "funnel": funnel,
        "lost_crashes": db.sql(
            "select year, crash_id, lost_at as step from crash_fates where step is not null order by all"
        ),
        "exposure": sampling.exposure(db),
        "detector_sites": db.sql("select * exclude (along_km, along_end_km, first_day, last_day) from detector_sites"),
    }
