"""The heat map and the choropleth of any table with `latitude` and `longitude`, at any number of rows."""

import h3
import numpy as np
import pandas as pd
import shapely

from crashrisk_pipeline.reports.geometry import wkb_array
from crashrisk_pipeline.reports.maps import Areas, Heat
from crashrisk_pipeline.store import Connection, has_table

_MOST_PLACES = 50_000
_MOST_CELLS = 900


def _located(rows: str) -> str:
    return f"(select latitude, longitude from {rows} where latitude is not null and longitude is not null)"


def binned_places(db: Connection, rows: str, most: int = _MOST_PLACES) -> pd.DataFrame:
    """The rows counted on the finest grid that leaves at most `most` places, each at its rows' centre."""
    for step in 1e-4 * 2.0 ** np.arange(20):  # degrees, from 11 m up
        cell = f"floor(latitude / {step}), floor(longitude / {step})"
        if db.sql(f"select count(distinct ({cell})) from {_located(rows)}").fetchall()[0][0] <= most:
            break
    return db.sql(f"""
        select round(avg(latitude), 5) as latitude, round(avg(longitude), 5) as longitude, count(*) as weight
        from {_located(rows)} group by {cell} order by all
    """).df()


def heat_map(db: Connection, rows: str = "crashes", title: str = "Heat map") -> Heat:
    """`rows` is a table's name, or a query in brackets."""
    return Heat(binned_places(db, rows), title=title)


def choropleth(db: Connection, rows: str = "crashes", label: str = "Crashes") -> Areas:
    """Counts by the user's `districts`, where `db` has some, and else by H3 cell."""
    places = db.sql(f"select *, count(*) as weight from {_located(rows)} group by all order by all").df()
    if not has_table(db, "districts") or (districts := db.table("districts").df()).empty:
        return Areas(_by_cell(places), "crashes", title="By area", labels={"crashes": label})
    counts = _by_district(places, districts)
    outside = places["weight"].sum() - counts["crashes"].sum()
    note = f"{outside:,.0f} outside every district are not counted." if outside else ""
    return Areas(counts, "crashes", title="By district", note=note, hover=["district"], labels={"crashes": label})


def _by_district(places: pd.DataFrame, districts: pd.DataFrame) -> pd.DataFrame:
    parts = pd.Series(shapely.from_wkb(wkb_array(districts["geometry"]))).groupby(districts["district"])
    shapes = parts.agg(lambda part: shapely.multipolygons(shapely.get_parts(part.to_numpy())))
    points = shapely.STRtree(shapely.points(places[["longitude", "latitude"]].to_numpy(float)))
    district, place = points.query(shapes.to_numpy(), predicate="intersects")
    place, first = np.unique(place, return_index=True)  # a crash on a border counts once
    counts = np.bincount(district[first], places["weight"].to_numpy()[place], minlength=len(shapes))
    return pd.DataFrame({"district": shapes.index, "crashes": counts, "geometry": shapely.to_wkb(shapes.to_numpy())})


def _by_cell(places: pd.DataFrame) -> pd.DataFrame:
    def cells(rows: pd.DataFrame, resolution: int) -> list[str]:
        return [h3.latlng_to_cell(lat, lon, resolution) for lat, lon in zip(rows.latitude, rows.longitude, strict=True)]

    sample = places.iloc[:: max(1, len(places) // 5000)]
    most = min(_MOST_CELLS, max(10, places["weight"].sum() // 10))  # or most cells would hold one crash
    resolution = next((finest for finest in range(9, 0, -1) if len(set(cells(sample, finest))) <= most), 0)
    counts = places["weight"].groupby(np.array(cells(places, resolution), dtype=object)).sum()
    hexagons = [shapely.Polygon([corner[::-1] for corner in h3.cell_to_boundary(cell)]).wkb for cell in counts.index]
    return pd.DataFrame({"crashes": counts.to_numpy(), "geometry": hexagons})
