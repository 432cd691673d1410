"""Rain at each crash, from the nearest stations that have a reading. No reading is unknown, never dry."""

import numpy as np
import pandas as pd
from duckdb import DuckDBPyRelation
from scipy.spatial import KDTree

from crashrisk_pipeline.config import CONFIG_NAME, Project
from crashrisk_pipeline.enrich.earth import in_space
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.store import Connection, Tables, literal

_READINGS = """(
    select * replace (coalesce(station, format('{:.3f}, {:.3f}', latitude, longitude), 'unnamed') as station)
    from weather
)"""
# A station has one position, although publishers shift it a little from file to file.
_STATIONS = f"""(
    select station, median(latitude) as latitude, quantile_disc(longitude, 0.5) as longitude
    from {_READINGS} group by station order by station
)"""
_HOURS = f"""(
    select station, end_utc, max(rain_mm) as rain_mm, min(sky) as sky
    from {_READINGS} where end_utc is not null group by all
)"""


def add_weather(db: Connection, project: Project) -> Tables:
    """`crashes`, with the rain of the hour that holds each crash and the rain of its local day."""
    if not db.sql("from weather limit 1").fetchall():
        return {"crashes": db.sql("select *, null::double as rain_hour_mm, null::double as rain_day_mm from crashes")}
    is_zone_given = "timezone" in project.model_fields_set
    if not is_zone_given and db.sql("from weather where end_utc is not null limit 1").fetchall():
        raise UserError(
            f'{CONFIG_NAME}: hourly weather needs the zone of the crashes\' times, such as timezone = "Europe/London".'
        )
    db.execute(
        "create or replace temp table moments as "
        "select row_number() over () - 1 as point, date, time, latitude, longitude from crashes"
    )
    points = db.sql("select latitude, longitude from moments").df()
    db.register("in_reach", _stations_within(db, points, project.weather.within_km))
    db.register("days", daily_weather(db, project))
    hourly = f"""
        select point, station, km, rain_mm
        from (select *, {_to_utc("date + time", project)} as utc from in_reach join moments using (point)) as crash
        asof join (from {_HOURS} where rain_mm is not null) as hour
            on crash.near = hour.station and crash.utc <= hour.end_utc
        where hour.end_utc - interval 1 hour < crash.utc
    """
    daily = """
        select point, station, km, rain_mm
        from in_reach join moments using (point) join days on near = station and moments.date = days.date
        where rain_mm is not null
    """
    db.execute(f"""
        create or replace temp table rain as
        select hour.rain_mm as rain_hour_mm, day.rain_mm as rain_day_mm
        from moments
        left join ({_interpolated(hourly, project)}) as hour using (point)
        left join ({_interpolated(daily, project)}) as day using (point)
        order by point
    """)
    return {"crashes": db.sql("from crashes positional join rain")}


def daily_weather(db: Connection, project: Project) -> DuckDBPyRelation:
    """One row a station and local day: its daily reading, or else the sum of its hours if none of them is missing."""
    return db.sql(f"""
        with reported as (
            select station, date, max(rain_mm) as rain_mm, min(sky) as sky
            from {_READINGS} where end_utc is null and date is not null group by all
        ), hours as (
            select *, timezone({literal(project.timezone)}, (end_utc - interval 30 minute)::timestamptz)::date as date
            from {_HOURS}
        ), summed as (
            select station, date,
                date_diff('hour', {_to_utc("date", project)}, {_to_utc("date + 1", project)}) as hours_in_day,
                case when count(rain_mm) >= hours_in_day then round(sum(rain_mm), 3) end as rain_mm,
                case when bool_or(sky = 'rainy') then 'rainy'
                     when count(sky) >= hours_in_day then mode(sky order by end_utc) end as sky
            from hours group by station, date
        )
        select station, latitude, longitude, date,
            coalesce(reported.rain_mm, summed.rain_mm) as rain_mm, coalesce(reported.sky, summed.sky) as sky
        from reported full join summed using (station, date) join {_STATIONS} using (station)
        where coalesce(reported.rain_mm, summed.rain_mm) is not null or coalesce(reported.sky, summed.sky) is not null
        order by station, date
    """)


def nearest_station(db: Connection, points: pd.DataFrame) -> pd.Series:
    """The station nearest to each row's `latitude` and `longitude`, however far; missing where that is unknown."""
    stations = _stations(db)
    nearest = pd.Series(None, index=points.index, dtype="str", name="station")
    if _serves_all(stations, points):
        return nearest.fillna(stations["station"].iloc[0])
    placed = points["latitude"].notna().to_numpy()
    if len(stations):
        _, which = KDTree(in_space(stations)).query(in_space(points[placed]))
        nearest[placed] = stations["station"].to_numpy()[which]
    return nearest


def _stations(db: Connection) -> pd.DataFrame:
    stations = db.sql(f"from {_STATIONS}").df()
    unplaced = stations[stations[["latitude", "longitude"]].isna().any(axis=1)]
    if len(stations) > 1 and len(unplaced):
        raise UserError(
            f"Weather station '{unplaced['station'].iloc[0]}' has no coordinates, so the nearest of the "
            f"{len(stations)} stations cannot be told. Give its source a latitude and a longitude, or keep one station."
        )
    return stations


def _serves_all(stations: pd.DataFrame, points: pd.DataFrame) -> bool:
    """A lone station serves the whole project when no distance to it can be measured."""
    return len(stations) == 1 and (stations.isna().any(axis=None) or points["latitude"].isna().all())


def _stations_within(db: Connection, points: pd.DataFrame, km: float) -> pd.DataFrame:
    """One row a point (by its number) and a station near it."""
    stations = _stations(db)
    names = stations["station"]
    if _serves_all(stations, points):
        return pd.DataFrame({"point": np.arange(len(points)), "near": names.iloc[0], "km": 0.0})
    placed = np.flatnonzero(points["latitude"].notna())
    tree = KDTree(in_space(points.iloc[placed]), balanced_tree=False)
    pairs = tree.sparse_distance_matrix(KDTree(in_space(stations)), km * 1000, output_type="ndarray")
    near = pd.Categorical.from_codes(pairs["j"], names)
    return pd.DataFrame({"point": placed[pairs["i"]], "near": near, "km": pairs["v"] / 1000})


def _interpolated(readings: str, project: Project) -> str:
    """The mean of each point's nearest readings, weighted by inverse distance."""
    return f"""
        select point, round(weighted_avg(rain_mm, 1 / greatest(km, 1e-6)), 6) as rain_mm
        from (
            from ({readings})
            qualify row_number() over (partition by point order by km, station) <= {project.weather.stations}
        )
        group by point
    """


def _to_utc(local: str, project: Project) -> str:
    return f"timezone({literal(project.timezone)}, ({local})::timestamp)::timestamp"
