import numpy as np
import pandas as pd
import pytest

SOURCES = """
workers = 1
{top}
[[sources]]
table = "crashes"
files = "raw/crashes.csv"
attributes = ["*"]
{parties}
[studies.injury_rules]
{settings}
"""
PARTIES = """
[[sources]]
table = "parties"
files = "raw/parties.csv"
attributes = ["*"]
outcomes = {outcomes}
"""


@pytest.fixture
def town():
    """600 crashes of two parties. Riders are hurt 9 times in 10, and others 2. The first 60 are at 6 places."""
    random, ids = np.random.default_rng(0), np.arange(600)
    place = np.where(ids < 60, ids // 10, ids)
    crashes = pd.DataFrame(
        {
            "crash_id": ids,
            "date": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 360, 600), "D"),
            "time": [f"{hour:02}:30" for hour in random.integers(0, 24, 600)],
            "latitude": 52 + place * 0.002,
            "longitude": -1.0,
        }
    )
    vehicle = random.choice(["bike", "car", "van"], 1200)
    parties = pd.DataFrame(
        {
            "crash_id": ids.repeat(2),
            "vehicle_type": vehicle,
            "age": random.integers(10, 90, 1200),
            "Trip": random.choice(["work", "school", "leisure"], 1200),
            "severity": np.where(random.random(1200) < np.where(vehicle == "bike", 0.9, 0.2), "C", "O"),
        }
    )
    return crashes, parties


@pytest.fixture
def project_of(make_project):
    def make(crashes, parties=None, settings="", top="", outcomes=()):
        tables = {"crashes.csv": crashes} | ({} if parties is None else {"parties.csv": parties})
        source = "" if parties is None else PARTIES.format(outcomes=list(outcomes))
        files = {name: table.to_csv(index=False) for name, table in tables.items()}
        return make_project(SOURCES.format(top=top, parties=source, settings=settings), files)

    return make
