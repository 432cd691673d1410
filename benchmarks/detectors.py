"""A year of five-minute readings from 500 simulated detectors: wall time and peak memory, from CSV files to samples.

    python benchmarks/detectors.py [--days 365] [--daily]

The files are gzipped, one a month or one a day. Writing them takes a few minutes and 1 GB of disk, and is not timed.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import pandas as pd
from measuring import measure

from crashrisk_pipeline.config import CONFIG_NAME, load_project
from crashrisk_pipeline.orchestration.pipeline import Pipeline
from crashrisk_pipeline.store import connect, literal

DETECTORS = 500
CRASHES_A_DAY = 14  # with 250 km of carriageway, about the rate of an urban freeway
MATCH = """
import pathlib, sys
from crashrisk_pipeline.config import load_project
from crashrisk_pipeline.orchestration.pipeline import Pipeline
Pipeline(load_project(pathlib.Path(sys.argv[1]))).reach("crash_precursors/dataset")
"""
SOURCES = {"crashes": "crashes.csv", "detectors": "detectors.csv", "readings": "readings_*.csv.gz"}


def write_project(folder: Path, days: int, is_daily: bool) -> None:
    sources = [f'[[sources]]\ntable = "{table}"\nfiles = "{files}"\n' for table, files in SOURCES.items()]
    (folder / CONFIG_NAME).write_text('timezone = "America/Los_Angeles"\n' + "".join(sources), encoding="utf-8")
    with connect() as db:
        db.execute(f"""
            create macro road(n) as {{'route': 'R' || n % 5, 'direction': if(n % 10 < 5, 'increasing', 'decreasing')}};
            copy (
                select 400000 + n as detector_id, unnest(road(n)), n // 10 * 0.5 as position_km
                from range({DETECTORS}) as ids(n)
            ) to {literal(folder / "detectors.csv")};
            copy (
                select n as crash_id, unnest(road(n)), hash(n, 1) % 2500 / 100 as position_km,
                    date '2023-01-01' + (n // {CRASHES_A_DAY})::int as date,
                    time '00:00' + to_minutes((hash(n, 2) % 1440)::int) as time
                from range({days * CRASHES_A_DAY}) as ids(n)
            ) to {literal(folder / "crashes.csv")}
        """)
        dates = pd.Series(pd.date_range("2023-01-01", periods=days))
        for name, span in dates.groupby(dates.dt.strftime("%m-%d" if is_daily else "%m")):
            db.execute(f"""
                copy (
                    select 400000 + n as detector_id, start_time, 60 + hash(n, start_time, 1) % 600 / 10 as speed_kmh,
                        hash(n, start_time, 2) % 500 as flow, hash(n, start_time, 3) % 300 / 10 as occupancy_pct,
                        if(hash(n, start_time, 4) % 20 = 0, 0, 100) as observed_pct
                    from range(timestamp '{span.min()}', timestamp '{span.max()}' + interval 1 day, interval 5 minute)
                        as times(start_time), range({DETECTORS}) as ids(n)
                ) to {literal(folder / f"readings_{name}.csv.gz")}
            """)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--daily", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_project(Path(folder), options.days, options.daily)
        measure("readings, ingested and matched", sys.executable, "-c", MATCH, folder)
        pipeline = Pipeline(load_project(Path(folder)))
        funnel = pipeline.read("crash_precursors/dataset", "funnel")
        print(f"{sum(file['kept'] for file in pipeline.read('readings', 'readings_files')):,} readings")
        print(f"{funnel[-1]['remaining']:,} of {funnel[0]['remaining'] + funnel[0]['lost']:,} crashes matched")


if __name__ == "__main__":
    main()
