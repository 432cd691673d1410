"""Hourly weather from Open-Meteo's archive: a file for each grid point and year, never a call for each crash."""

import os
import time
from datetime import date, timedelta
from pathlib import Path

from crashrisk_pipeline.ingest.downloads.http import get, keep_receipt, receipt_of, save
from crashrisk_pipeline.store import Connection

GRID_DEGREES = 0.25  # ERA5's own
DELAY = timedelta(days=7)  # ERA5 is five days behind
PAUSE_S = 20  # a year counts as 26 calls, and the free service allows 5,000 an hour
FREE_HOST = "//archive-api.open-meteo.com"


def fetch_weather(db: Connection, url: str, points: int, folder: Path) -> None:
    """Fetch what is missing for the grid points nearest the most crashes. What is done stays if a later call fails."""
    wanted = db.sql(f"""
        select round(latitude / {GRID_DEGREES}) * {GRID_DEGREES} as y,
            round(longitude / {GRID_DEGREES}) * {GRID_DEGREES} as x, list(distinct year order by year)
        from crashes where latitude is not null and longitude is not null
        group by y, x order by count(*) desc, y, x limit {points}""").fetchall()
    key = os.environ.get("OPEN_METEO_API_KEY")
    address = url.replace(FREE_HOST, "//customer-archive-api.open-meteo.com") if key else url
    pause_s = 0
    for latitude, longitude, years in wanted:
        for year in years:
            start, end = date(year, 1, 1), min(date(year, 12, 31), date.today() - DELAY)
            target = folder / f"{latitude:.2f}_{longitude:.2f}_{year}.csv"
            if end < start or receipt_of(target).get("until") == str(end):
                continue
            time.sleep(pause_s)
            pause_s = PAUSE_S if FREE_HOST in address else 0
            place = {"latitude": latitude, "longitude": longitude, "start_date": start, "end_date": end}
            # GMT, because the service gives a named zone one offset all the year round.
            series = {"hourly": "precipitation,temperature_2m,weather_code", "models": "era5", "timezone": "GMT"}
            with get(address, place | series | {"format": "csv", "apikey": key}, {}) as response:
                save(response, target)
            keep_receipt(target, {"until": str(end)})
