"""One weather for the whole region, which three stations measure a little differently."""

import numpy as np
import pandas as pd

from crashrisk_pipeline.simulate.effects import TIMEZONE, YEARS

STATIONS = {"Brackenholt": (52.25, -3.68), "Highmarrow": (52.42, -3.35), "Saltreach": (52.24, -2.98)}
SKY_SHARES = {"sunny": 0.30, "cloudy": 0.27, "overcast": 0.19, "rainy": 0.24}


def simulate_hours(rng: np.random.Generator) -> pd.DataFrame:
    """One row an hour: its local start, its end in UTC, the day's sky and the hour's rain."""
    starts = pd.date_range(str(YEARS[0]), str(YEARS[-1] + 1), freq="h", tz=TIMEZONE, inclusive="left")
    local = starts.tz_localize(None)
    day, days = pd.factorize(local.normalize())
    sky = rng.choice(list(SKY_SHARES), len(days), p=list(SKY_SHARES.values()))[day]
    rain_from = rng.integers(0, 14, len(days))[day]
    rain_until = rain_from + rng.integers(6, 18, len(days))[day]
    is_raining = (sky == "rainy") & (local.hour >= rain_from) & (local.hour < rain_until)
    return pd.DataFrame(
        {
            "start": local,
            "end_utc": starts.tz_convert(None) + pd.Timedelta(hours=1),
            "sky": sky,
            "rain_mm": is_raining * (0.3 + rng.exponential(1.6, len(starts))),
        }
    )


def station_records(hours: pd.DataFrame, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The stations' daily and hourly records."""
    daily, hourly = [], []
    for station, (latitude, longitude) in STATIONS.items():
        place = {"station": station, "latitude": latitude, "longitude": longitude}
        gauge = hours.assign(rain_mm=(hours["rain_mm"] * rng.uniform(0.7, 1.3, len(hours))).round(1))
        days = gauge.groupby(gauge["start"].dt.normalize()).agg({"rain_mm": "sum", "sky": "first"})
        season = -np.cos(2 * np.pi * (days.index.day_of_year.to_numpy() - 20) / 365)
        days["temperature_c"] = 10 + 7 * season + rng.normal(0, 2.5, len(days))
        daily.append(days.round(1).reset_index(names="date").assign(**place))
        is_working = rng.random(len(gauge)) > 0.005
        hourly.append(gauge.loc[is_working, ["end_utc", "rain_mm"]].assign(**place))
    return pd.concat(daily), pd.concat(hourly)
