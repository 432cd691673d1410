"""Sliding windows along routes, and the corridors of the High Injury Network."""

import numpy as np
import pandas as pd
import shapely

from crashrisk_pipeline.enrich.earth import in_space
from crashrisk_pipeline.studies.screening.settings import ScreeningSettings
from crashrisk_pipeline.studies.screening.sites import runs

_SUMMED = ["length_km", "crashes", "injury_crashes", "ksi_crashes", "fatal_crashes", "observed", "expected"]


def worst_window(table: pd.DataFrame, yearly: np.ndarray, width: int) -> pd.DataFrame:
    """For each section, the window of `width` sections over it that has most of `yearly` per km.

    Windows step by one section and cross no gap. A run shorter than a window is one window.
    """
    row, run = np.arange(len(table)), runs(table)
    first, last = np.searchsorted(run, run), np.searchsorted(run, run, "right") - 1
    start = np.minimum(row, np.maximum(first, last - width + 1))
    end = np.minimum(start + width - 1, last)
    crashes, km = np.r_[0, yearly.cumsum()], np.r_[0, table.length_km.cumsum()]
    shortest = width * table.length_km.median() / 2  # so that a stub of road cannot win by being short
    density = ((crashes[end + 1] - crashes[start]) / np.maximum(km[end + 1] - km[start], shortest)).round(9)
    worst = row
    for back in range(1, width):
        other = np.maximum(row - back, first)
        worst = np.where(density[other] > density[worst], other, worst)
    return pd.DataFrame(
        {
            "window_per_km": density[worst],
            "window_from_km": table.from_km.to_numpy()[start[worst]],
            "window_to_km": table.to_km.to_numpy()[end[worst]],
        }
    )


def find_corridors(table: pd.DataFrame, yearly: np.ndarray, settings: ScreeningSettings) -> pd.Series:
    """Each section's corridor, 1 for the one that expects most; missing off the network.

    The worst windows are taken until they cover `network_share` of the length, and a gap of one section is closed.
    """
    width = max(1, round(settings.corridor_km / table.length_km.median()))
    density = worst_window(table, yearly, width).window_per_km
    covered = table.length_km.groupby(density).sum()[::-1].cumsum()
    chosen = density >= covered.index[max(1, (covered <= settings.network_share * table.length_km.sum()).sum()) - 1]
    run = runs(table)
    beside = chosen.groupby(run)
    chosen |= beside.shift(1, fill_value=False) & beside.shift(-1, fill_value=False)
    corridor = (chosen & ~chosen.groupby(run).shift(1, fill_value=False)).cumsum().where(chosen)
    return corridor.map(pd.Series(yearly).groupby(corridor).sum().rank(method="first", ascending=False)).astype("Int64")


def describe_corridors(table: pd.DataFrame, corridor: pd.Series) -> pd.DataFrame:
    """A row a corridor, with its shares of all the sections' length and of the crashes that they are ranked by."""
    members = table.groupby(corridor.rename("rank"))
    found = members.agg(
        route=("route", "first"), from_km=("from_km", "min"), to_km=("to_km", "max"), district=("district", "first")
    ).join(members[_SUMMED].sum())
    found["length_share"] = found.length_km / table.length_km.sum()
    found["observed_share"] = found.observed / max(table.observed.sum(), 1)
    found["geometry"] = pd.array([_line(rows) for _, rows in members], dtype="binary[pyarrow]")
    return found.reset_index()


def _line(sections: pd.DataFrame) -> bytes | None:
    """The sections' own geometry, or else a line through where their crashes were, less the strays."""
    if len(drawn := sections.geometry.dropna()):
        parts = shapely.get_parts(shapely.from_wkb(drawn.to_numpy(object)))
        return shapely.line_merge(shapely.multilinestrings(parts), directed=True).wkb
    seen = sections.dropna(subset=["latitude", "longitude"])
    if len(seen) < 2:
        return None
    places, km = in_space(seen) / 1000, seen.from_km.to_numpy()
    slack = 2 * sections.length_km.max()
    fits = np.linalg.norm(places[:, None] - places, axis=2) <= np.abs(km[:, None] - km) + slack
    seen = seen[fits[fits.sum(axis=1).argmax()]]  # no two points are further apart than the road between them
    return shapely.LineString(seen[["longitude", "latitude"]].to_numpy(float)).wkb if len(seen) > 1 else None
