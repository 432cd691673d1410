"""The level of an injury crash on the user's road, in the weather that they give or else both dry and in rain."""

from pathlib import Path

import pandas as pd

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.modelling.winner import Winner
from crashrisk_pipeline.store import Connection
from crashrisk_pipeline.studies import scoring
from crashrisk_pipeline.studies.weather_severity import road
from crashrisk_pipeline.studies.weather_severity.dataset import ALIGNMENT, WEATHER
from crashrisk_pipeline.studies.weather_severity.scenarios import Scenarios
from crashrisk_pipeline.studies.weather_severity.settings import WeatherSettings


def predict(db: Connection, project: Project, settings: WeatherSettings, winner: Winner, file: Path) -> pd.DataFrame:
    like, labels = winner.training, winner.experiment.dataset.labels
    needed = {*road.GEOMETRY, ALIGNMENT} - ({"is_curve"} if "radius_m" in like else set())
    optional = set(like) - needed
    rows = scoring.read_rows(project, file, like, labels, tables=["crashes", "parties"], optional=optional)
    has_weather = any(name in WEATHER for name in rows.x)
    if has_weather:  # rain from the user and a surface from elsewhere would not agree
        scoring.require_columns(file, rows, [name for name in WEATHER if name in like], labels)
    known = _with_curves(rows.x).filter(list(like))

    scenarios = Scenarios.load(db, winner)
    results = {"predicted_level": scenarios.level(known, in_rain=True)}
    if not has_weather:
        results = {"predicted_dry": scenarios.level(known, False), "predicted_in_rain": results["predicted_level"]}
    assumed = [name for name in like if name not in known]
    x = known.merge(scenarios.typical(1, in_rain=True)[assumed], how="cross")
    return rows.given.assign(
        **pd.DataFrame(results).round(4),
        reasons=scoring.reasons(project, winner, x, assumed),
        outside_training=winner.outside_training(x),
        averaged_over="; ".join(assumed),
    )


def _with_curves(x: pd.DataFrame) -> pd.DataFrame:
    """A row without a radius is a tangent, unless the file says otherwise."""
    if "radius_m" in x:
        x = x.assign(radius_m=x["radius_m"].mask(x["radius_m"] == 0))
        by_radius = (x["radius_m"] < road.STRAIGHT_M).astype(float)
        x = x.assign(is_curve=x.get("is_curve", by_radius).fillna(by_radius))
    return road.with_tangents(x) if "is_curve" in x else x
