"""The weather class of each day at each section's station. Crashes and days are counted from this one table."""

import pandas as pd

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.enrich.weather import daily_weather, nearest_station
from crashrisk_pipeline.store import Connection

ANY_WEATHER = "any"
MOST = 0.5


def classify_days(db: Connection, project: Project, sections: pd.DataFrame) -> pd.Series:
    """Create `weather_days` (station, date, year, weather), and return each section's station.

    Where weather cannot be told for most sections and crashes, every day is of one class.
    """
    daily_weather(db, project).create_view("daily")
    db.execute(f"""
        create table weather_days as
        with covered as (select d.*, year from daily d join years on d.date between first_date and last_date)
        select station, date, year,
            if((select count(sky) > {MOST} * count(*) from covered),
               coalesce(sky, if(rain_mm > 0, 'rainy', null)),
               case when rain_mm > 0 then 'rainy' when rain_mm = 0 then 'dry' end) as weather
        from covered where weather is not null""")
    # A section without coordinates has those of the nearest along its route.
    by_route = sections.groupby("route")[["latitude", "longitude"]]
    stations = nearest_station(db, by_route.ffill().fillna(by_route.bfill()))
    recorded = db.sql("select distinct station from weather_days").df()["station"]
    is_dated = db.sql(f"select count(date) > {MOST} * count(*) from crashes").fetchall()[0][0]
    if is_dated and stations.isin(recorded).mean() > MOST:
        return stations
    db.execute(f"""
        create or replace table weather_days as
        select '' as station, unnest(generate_series(first_date, last_date, interval 1 day))::date as date, year,
            '{ANY_WEATHER}' as weather
        from years""")
    return pd.Series("", index=sections.index, dtype="str")
