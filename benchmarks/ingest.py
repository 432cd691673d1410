"""Two million STATS19-shaped rows, read beside a pandas script that does the same.

python benchmarks/ingest.py [--rows 2000000]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measuring import measure

_CHOICES = {
    "police_force": range(1, 56),
    "collision_severity": [1, 2, 2, 3, 3, 3, 3, 3, 3, 3],
    "number_of_vehicles": [1, 2, 2, 3],
    "number_of_casualties": [1, 1, 1, 2],
    "first_road_class": [1, 3, 3, 4, 5, 6],
    "first_road_number": range(0, 900, 7),
    "road_type": [1, 2, 3, 6, 6, 7, 9],
    "speed_limit": [20, 30, 30, 40, 60, 70, -1],
    "junction_detail": [0, 0, 13, 16, 17, 18, 19, 99],
    "junction_control": [-1, 1, 2, 3, 4, 9],
    "light_conditions": [1, 1, 4, 5, 6, 7],
    "weather_conditions": [1, 1, 1, 2, 3, 4, 5, 7, 8, 9],
    "road_surface_conditions": [1, 1, 2, 3, 4, 5, 9],
    "urban_or_rural_area": [1, 2],
    "collision_adjusted_severity_serious": [0, 1],
    **{f"unused_{number}": [-1, 0, 1, 2] for number in range(19)},
}


def write_collisions(folder: Path, rows: int) -> None:
    """A file with the 44 columns' worth of the publisher's collision table."""
    import duckdb

    coded = ", ".join(
        f"{list(values)}[1 + (hash(i, '{name}') % {len(values)})::int] as {name}" for name, values in _CHOICES.items()
    )
    duckdb.sql(
        f"""copy (select year(moment) || lpad(i::varchar, 9, '0') as collision_index, year(moment) as collision_year,
            300000 + hash(i, 1) % 300000 as location_easting_osgr,
            100000 + hash(i, 2) % 600000 as location_northing_osgr,
            round(-3 + hash(i, 3) % 400000 / 1e5, 5) as longitude, round(51 + hash(i, 4) % 400000 / 1e5, 5) as latitude,
            strftime(moment, '%d/%m/%Y') as date, strftime(moment, '%H:%M') as time,
            'E0' || (6000000 + hash(i, 5) % 300) as local_authority_ons_district,
            'E0' || (1000000 + hash(i, 6) % 30000) as lsoa_of_accident_location, {coded}
        from (select i, timestamp '2005-01-01' + to_minutes((hash(i) % 10000000)::int) as moment
              from range({rows}) t(i))
        ) to '{folder / "raw" / "collisions.csv"}'"""
    )
    (folder / "crashrisk.toml").write_text('[[sources]]\npreset = "stats19"\npath = "raw"\n', encoding="utf-8")


def with_crashrisk(folder: Path) -> None:
    from crashrisk_pipeline import ingest
    from crashrisk_pipeline.config import load_project
    from crashrisk_pipeline.store import Store, connect

    project = load_project(folder)
    with connect(folder / "spill") as db:
        Store(project.state).write(db, ingest.load_table(db, project, "crashes"))


def with_pandas(folder: Path) -> None:
    """What the preset does: ids as text, dates, labels, ranges, one row an id, and Parquet."""
    import tomllib

    import pandas as pd

    path = Path(__file__).parents[1] / "crashrisk_pipeline/ingest/presets/stats19.toml"
    preset = tomllib.loads(path.read_text(encoding="utf-8"))
    source = preset["sources"][0]
    unused = ("unused", "location", "lsoa", "police", "collision_year")
    file = folder / "raw" / "collisions.csv"
    raw = pd.read_csv(file, dtype=str, na_values=["-1"], usecols=lambda name: not name.startswith(unused))

    def number(name: str) -> pd.Series:
        return pd.to_numeric(raw[name], errors="coerce")

    date = pd.to_datetime(raw["date"], format="%d/%m/%Y", errors="coerce")
    crashes = pd.DataFrame({"crash_id": raw["collision_index"].str.strip(), "year": date.dt.year, "date": date})
    crashes["time"] = pd.to_datetime(raw["time"], format="%H:%M", errors="coerce").dt.time
    for name, words in (preset["defaults"]["codes"] | source["codes"]).items():
        if name != "mode":
            origin = source["columns"][name]
            column = origin if isinstance(origin, str) else origin.get("column", name)
            labels = {str(code): word for word, codes in words.items() for code in pd.Series(codes)}
            crashes[name] = raw[column].map(labels)
    casualties, is_fatal = number("number_of_casualties"), crashes["severity"] == "K"
    crashes["killed"] = casualties.where(casualties == 1).where(is_fatal, 0)
    crashes["injured"] = casualties - crashes["killed"]
    letter = raw["first_road_class"].map({"1": "M", "2": "A", "3": "A", "4": "B"})
    crashes["route"] = letter + raw["first_road_number"].where(raw["first_road_number"] != "0")
    crashes["district"] = raw["local_authority_ons_district"].str.strip()
    crashes["at_junction"] = (raw["road_type"] == "1") | (raw["junction_detail"] != "0")
    crashes["speed_limit_kmh"] = (number("speed_limit") * 1.609344).where(lambda kmh: kmh.between(1, 200))
    crashes["casualties"] = casualties
    for name in ("latitude", "longitude", "number_of_vehicles", "collision_adjusted_severity_serious"):
        crashes[name] = number(name)
    crashes = crashes.dropna(subset="year").drop_duplicates(["year", "crash_id"], keep="last")
    crashes.to_parquet(folder / "pandas.parquet", compression="zstd")


WAYS = {"crashrisk": with_crashrisk, "pandas": with_pandas}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        WAYS[options.child[0]](Path(options.child[1]))
        return
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "raw").mkdir()
        write_collisions(Path(folder), options.rows)
        ours, peer = (measure(way, sys.executable, __file__, "--child", way, folder) for way in WAYS)
    print(f"{peer.seconds / ours.seconds:.1f}x as fast, in {ours.gigabytes / peer.gigabytes:.2f} of the memory")


if __name__ == "__main__":
    main()
