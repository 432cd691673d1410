import copy
import shutil
import socket
import subprocess
import sys

import duckdb
import numpy as np
import pytest

from crashrisk_pipeline.config import load_project
from crashrisk_pipeline.orchestration.instance import open_instance
from crashrisk_pipeline.orchestration.pipeline import Pipeline
from crashrisk_pipeline.orchestration.refresh import refresh

SETTINGS = """
workers = 1
[[sources]]
table = "crashes"
files = "raw/crashes_*.csv"
[[sources]]
table = "roads"
files = "raw/roads.csv"
[studies.screening]
enabled = false
[studies.injury_rules]
enabled = false
[studies.weather_severity]
enabled = false
[studies.segment_risk]
splits = 2
resamplers = ["none", "rus"]
classifiers = ["fine_knn", "gaussian_svm"]
"""


class Region:
    """One route of 80 km whose narrow stretches have more crashes, with a file a year."""

    def __init__(self, folder):
        self.folder = folder
        self.widths = np.random.default_rng(0).uniform(2.5, 4, 80).round(2)
        (folder / "raw").mkdir(parents=True)
        (folder / "crashrisk.toml").write_text(SETTINGS)
        rows = [f"A,{km},{km + 1},{width}" for km, width in enumerate(self.widths)]
        (folder / "raw/roads.csv").write_text("\n".join(["route,from_km,to_km,lane_width_m", *rows]))
        for year in (2020, 2021):
            self.add_year(year)

    def file(self, year):
        return self.folder / f"raw/crashes_{year}.csv"

    def add_year(self, year, months=12):
        risk = np.exp(-3 * self.widths)
        places = np.random.default_rng(year).choice(80, 20 * months, p=risk / risk.sum())
        rows = [f"{i},{year}-{i % months + 1:02}-{i % 27 + 1:02},A,{km}.5,O" for i, km in enumerate(places)]
        self.file(year).write_text("\n".join(["crash_id,date,route,position_km,severity", *rows, ""]))

    def edit(self, path, old, new):
        (self.folder / path).write_text((self.folder / path).read_text().replace(old, new, 1))

    def refresh(self, only=None, watch=lambda asset, done: None):
        """Returns how many partitions of each asset were built."""
        built = {}

        def progress(asset, done, total):
            built[asset] = done
            watch(asset, done)

        pipeline = Pipeline(load_project(self.folder), progress)
        with open_instance(pipeline.project) as instance:
            self.failures = refresh(pipeline, instance, only)
        return built

    def command(self, name, *options):
        return [sys.executable, "-m", "crashrisk_pipeline", name, str(self.folder), *options]

    def cli(self, name="run", *options, **how):
        return subprocess.run(self.command(name, *options), capture_output=True, text=True, check=False, **how)

    def query(self, sql):
        with duckdb.connect(self.folder / "output/crashrisk.duckdb", read_only=True) as db:
            return db.sql(sql).fetchall()

    def results(self):
        return [
            self.query(f"from {table}") for table in ("crashes", "hotspots", "leaderboard", "verdicts", "importance")
        ]


@pytest.fixture
def new_region(tmp_path_factory):
    return lambda: Region(tmp_path_factory.mktemp("region"))


@pytest.fixture(scope="session")
def built_once(tmp_path_factory):
    region = Region(tmp_path_factory.mktemp("built"))
    region.refresh()
    assert not region.failures
    return region


@pytest.fixture
def region(built_once, tmp_path):
    """A copy of the built project, and so also a project that has been moved."""
    moved = copy.copy(built_once)
    moved.folder = shutil.copytree(built_once.folder, tmp_path / "moved")
    return moved


@pytest.fixture
def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
