"""Write the simulated region as a project: a `crashrisk.toml` and the raw files that an agency would hold."""

import json
from importlib import resources
from pathlib import Path

import numpy as np
import pandas as pd

from crashrisk_pipeline.config import CONFIG_NAME, load_project
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.simulate import network, traffic
from crashrisk_pipeline.simulate.crashes import crash_records, party_records, simulate_crashes, simulate_parties
from crashrisk_pipeline.simulate.sites import simulate_sites
from crashrisk_pipeline.simulate.weather import simulate_hours, station_records

SEED = 1


def write_demo(folder: Path) -> None:
    """The same bytes on every call. Settings that the user has changed in an earlier demo are kept."""
    config = folder / CONFIG_NAME
    holds_real_work = not load_project(folder).simulated if config.exists() else any(folder.glob("raw/*"))
    if holds_real_work:
        raise UserError(f"{folder} holds a project of your own. Give the demo a new folder.")
    if not config.exists():
        folder.mkdir(parents=True, exist_ok=True)
        config.write_bytes(resources.files(__package__).joinpath(CONFIG_NAME).read_bytes())
    for name, content in _raw_files().items():
        path = folder / "raw" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            path.write_bytes(json.dumps(content).encode())
        elif path.suffix == ".parquet":
            content.to_parquet(path, index=False, compression="zstd")
        else:
            content.to_csv(path, index=False, lineterminator="\n")


def _raw_files() -> dict[str, pd.DataFrame | dict]:
    # A stream each, so that a change to one part of the region leaves the others as they were.
    road_rng, weather_rng, crash_rng, site_rng, traffic_rng = np.random.default_rng(SEED).spawn(5)
    cells = network.simulate_cells(road_rng)
    hours = simulate_hours(weather_rng)
    daily, hourly = station_records(hours, weather_rng)
    crashes = simulate_crashes(cells, hours, crash_rng)
    parties = simulate_parties(crashes, crash_rng)
    records = crash_records(crashes, parties, crash_rng)
    return {
        **{f"police/crashes_{year}.csv": rows for year, rows in records.groupby(crashes["year"])},
        **{f"police/people_{year}.csv": rows for year, rows in party_records(parties).groupby("year")},
        "inventory/roads.geojson": network.road_layer(cells),
        "inventory/curves.csv": network.curves(cells),
        "inventory/grades.csv": network.stretches(cells, ["grade_pct"]),
        "inventory/pavement.csv": network.stretches(cells, ["pci", "rqi", "rdi", "sri"]),
        "inventory/structures.csv": network.structures(road_rng),
        "districts.geojson": network.district_layer(cells),
        "weather/daily.csv": daily,
        "weather/hourly.parquet": hourly,
        "inspections.csv": simulate_sites(cells, site_rng),
        "traffic/detectors.csv": traffic.detectors(),
        "traffic/readings.parquet": traffic.simulate_readings(crashes, traffic_rng),
        "traffic/incidents.csv": traffic.simulate_incidents(hours, traffic_rng),
    }
