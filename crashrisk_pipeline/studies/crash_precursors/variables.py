"""From a site's readings to the 30 variables of each five-minute slice. Training and `predict` share this."""

from itertools import product

import numpy as np
import pandas as pd

from crashrisk_pipeline.store import Connection
from crashrisk_pipeline.studies.crash_precursors.settings import PrecursorSettings

SLOT_S = 300  # a slot is a five-minute interval, numbered from 1970 in local time
SLOTS_A_DAY = 288
SLOT_END = f"make_timestamp_ms((slot::bigint + 1) * {SLOT_S} * 1000)"
SLICES = (1, 2, 3, 4, 5)  # counted back from the crash. Slice 0 may hold the crash itself, and is never read
PLACES = ("u2", "u1", "d1", "d2")  # a site's detectors, in the order in which traffic passes them
MEASURES = {"speed": "_kmh", "flow": "", "occupancy": "_pct"}  # and their units
# Of a window's 20 readings. One dead detector passes; readings at longer intervals, which could span the crash, do not.
MIN_READINGS = 14

_SIDES = {"upstream": ("u1", "u2"), "downstream": ("d1", "d2")}
_PAIRS = tuple(product(*_SIDES.values()))
_WHERE = {
    **{place: f"at {place.upper()}" for place in PLACES},
    **{f"{up}_minus_{down}": f"at {up.upper()} minus {down.upper()}" for up, down in _PAIRS},
    **{side: side for side in _SIDES},
}
VARIABLES = {
    f"{measure}_{where}{unit}": f"{measure.capitalize()} {words}"
    for (measure, unit), (where, words) in product(MEASURES.items(), _WHERE.items())
}


def feature(variable: str, slice_: int) -> str:
    return f"slice{slice_}_{variable}"


FEATURES = {feature(name, k): f"{label}, slice {k}" for k in SLICES for name, label in VARIABLES.items()}


def define_measured(db: Connection, settings: PrecursorSettings, readings: str = "readings") -> None:
    """The view `measured`: the readings that were not imputed. One that starts between slots takes the later."""
    db.execute(f"""
        create or replace temp view measured as
        select detector_id, ceil(epoch(start_time) / {SLOT_S})::int as slot,
            speed_kmh as speed, flow, occupancy_pct as occupancy
        from {readings}
        where coalesce(observed_pct, 100) >= {settings.min_observed_pct}
            and coalesce(speed_kmh, flow, occupancy_pct) is not null
    """)


def readings_in(windows: str) -> str:
    """SQL for the readings of each window. A window has `window_id`, `site_id`, and the `slot` of its slice 1."""
    return f"""(
        with wanted as materialized (
            select window_id, slice, place, detector_ids[place] as detector_id, slot - slice + 1 as slot
            from {windows} join detector_sites using (site_id),
                unnest({list(SLICES)}) as slices(slice), generate_series(1, {len(PLACES)}) as places(place)
        )
        from measured join wanted using (detector_id, slot)
    )"""


def complete_windows(windows: str) -> str:
    """SQL for the ids of the windows that have enough readings."""
    return f"""(
        select window_id from {readings_in(windows)} group by window_id
        having bit_count(bit_or(1 << ((slice - 1) * {len(PLACES)} + place - 1))) >= {MIN_READINGS}
    )"""


def window_features(db: Connection, windows: str) -> pd.DataFrame:
    """One row a window, in the order of their ids, and a column for each of `FEATURES`."""
    ids = db.sql(f"select window_id from {windows} order by 1").df()["window_id"]
    means = ", ".join(f"avg({measure}) as {measure}" for measure in MEASURES)
    found = db.sql(f"select window_id, slice, place, {means} from {readings_in(windows)} group by all").df()
    grid = pd.MultiIndex.from_product([ids, SLICES, range(1, len(PLACES) + 1)])
    found = found.set_index(["window_id", "slice", "place"]).reindex(grid)
    columns = {}
    for measure, unit in MEASURES.items():
        at = pd.DataFrame(found[measure].to_numpy(float).reshape(-1, len(PLACES)), columns=PLACES)
        at = at.assign(
            **{f"{up}_minus_{down}": at[up] - at[down] for up, down in _PAIRS},
            **{side: at[list(places)].mean(axis=1) for side, places in _SIDES.items()},
        )
        for (where, values), k in product(at.items(), SLICES):
            columns[feature(f"{measure}_{where}{unit}", k)] = np.round(values.to_numpy()[k - 1 :: len(SLICES)], 6)
    return pd.DataFrame(columns, index=ids)[list(FEATURES)]
