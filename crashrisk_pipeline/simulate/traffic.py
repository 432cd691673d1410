"""Detectors on part of the expressway, their readings, and the control room's log of incidents.

To keep the files small there are readings only around each crash, and at the same time in the weeks either side.
"""

import numpy as np
import pandas as pd

from crashrisk_pipeline.simulate import effects
from crashrisk_pipeline.simulate.crashes import TRAFFIC_BY_HOUR

POSITIONS_KM = np.arange(4, 30, 0.8).round(1)
WEEKS = np.array([0, -1, 1, -2, 2, -3, 3])
MINUTES = np.arange(-40, 10, 5)  # starts of the readings, from the start of the crash's own
LANES = 3


def _detector_id(direction: np.ndarray, number: np.ndarray) -> np.ndarray:
    return np.where(direction == "increasing", 1100, 1200) + number


def detectors() -> pd.DataFrame:
    direction = np.repeat(["increasing", "decreasing"], len(POSITIONS_KM))
    number = np.tile(np.arange(len(POSITIONS_KM)), 2)
    return pd.DataFrame(
        {
            "detector_id": _detector_id(direction, number),
            "route": effects.DETECTOR_ROUTE,
            "direction": direction,
            "position_km": POSITIONS_KM[number],
            "lanes": LANES,
        }
    )


def simulate_readings(
    crashes: pd.DataFrame, rng: np.random.Generator, precursor_share: float = effects.PRECURSOR_SHARE
) -> pd.DataFrame:
    """With a `precursor_share` of 0, traffic shows nothing until the crash has happened."""
    is_covered = crashes["position_km"].between(POSITIONS_KM[1], POSITIONS_KM[-2], inclusive="neither")
    crashes = crashes[(crashes["route"] == effects.DETECTOR_ROUTE) & is_covered]
    count = len(crashes)
    # Every array below has these four axes, or broadcasts to them.
    crash, week, minute, offset = np.ix_(np.arange(count), WEEKS, MINUTES, np.arange(-2, 2))
    direction = crashes["direction"].to_numpy()[crash]
    number = np.searchsorted(POSITIONS_KM, crashes["position_km"])[crash] + offset
    is_downstream = (offset >= 0) == (direction == "increasing")
    first = crashes["at"].dt.floor("5min").to_numpy()[crash]
    start = first + (week * 7 * 24 * 60 + minute).astype("timedelta64[m]")
    minutes_left = (crashes["at"].to_numpy()[crash] - start) / np.timedelta64(1, "m") - 5  # from the reading's end

    onset = rng.uniform(*effects.PRECURSOR_ONSET_MIN, count) * (rng.random(count) < precursor_share)
    is_building = (week == 0) & (minutes_left < onset[crash])
    is_passing_wave = rng.random(start.shape) < 0.08
    queue = np.where(is_building, 1.2 - minutes_left / 80, is_passing_wave)
    # The police note the time up to four minutes late, so the jam is already in the last reading before it.
    is_jammed = (week == 0) & (minutes_left < rng.uniform(0, 4, count)[crash]) & ~is_downstream

    def noise(shared: float, own: float) -> np.ndarray:
        """Part is common to the two detectors on one side of the crash."""
        sides = rng.normal(0, shared, (*start.shape[:3], 2)).repeat(2, axis=3)
        return sides + rng.normal(0, own, sides.shape)

    demand = TRAFFIC_BY_HOUR[crashes["at"].dt.hour][crash] * rng.uniform(0.9, 1.1, (count, len(WEEKS), 1, 1))
    speed = 106 - 9 * demand - effects.PRECURSOR_SPEED_DROP_KMH * queue * is_downstream - 55 * is_jammed + noise(5, 9)
    occupancy = 6 + 4 * demand + effects.PRECURSOR_OCCUPANCY_RISE_PCT * queue * ~is_downstream + 25 * is_jammed
    columns = {
        "detector_id": _detector_id(direction, number),
        "start_time": start,
        "speed_kmh": speed.clip(5).round(1),
        "flow": (LANES * (20 + 70 * demand) + noise(10, 8)).clip(0).astype(int),
        "occupancy_pct": (occupancy + noise(1.1, 2)).clip(0.1).round(1),
        "observed_pct": np.where(rng.random(speed.shape) < 0.02, 0, 100),
        "week": np.abs(week),
    }
    readings = pd.DataFrame({name: np.broadcast_to(values, speed.shape).ravel() for name, values in columns.items()})
    # Where two stretches of time overlap, the one around a crash is what happened.
    readings = readings.sort_values(["start_time", "detector_id", "week"], kind="stable")
    return readings.drop_duplicates(["start_time", "detector_id"]).drop(columns="week")


def simulate_incidents(hours: pd.DataFrame, rng: np.random.Generator, count: int = 1500) -> pd.DataFrame:
    at = hours["start"].iloc[np.sort(rng.choice(len(hours), count))] + pd.to_timedelta(
        rng.integers(0, 60, count), "min"
    )
    return pd.DataFrame(
        {
            "date": at.dt.strftime("%Y-%m-%d"),
            "time": at.dt.strftime("%H:%M"),
            "route": effects.DETECTOR_ROUTE,
            "direction": rng.choice(["increasing", "decreasing"], count),
            "position_km": rng.uniform(POSITIONS_KM[0], POSITIONS_KM[-1], count).round(1),
            "duration_min": rng.integers(5, 90, count),
            "kind": rng.choice(["Breakdown", "Debris", "Lane closure"], count),
        }
    )
