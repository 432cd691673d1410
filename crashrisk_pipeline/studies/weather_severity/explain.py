"""What the chosen model leans on, how many trees a forest needs, and the road dry and in rain."""

import numpy as np
import pandas as pd

from crashrisk_pipeline.modelling import explanation
from crashrisk_pipeline.modelling.dataset import typed
from crashrisk_pipeline.modelling.metrics import MSE
from crashrisk_pipeline.modelling.winner import Winner
from crashrisk_pipeline.modelling.workers import fan_out
from crashrisk_pipeline.store import Connection, Tables
from crashrisk_pipeline.studies.weather_severity.grid import forest
from crashrisk_pipeline.studies.weather_severity.scenarios import Scenarios
from crashrisk_pipeline.studies.weather_severity.settings import WeatherSettings

TREES = (25, 50, 100, 200, 300, 400, 500)
OOB_ROWS = 10_000
OOB_RUNS, PUBLISHED_OOB_RUNS = 3, 10


def explain(db: Connection, winner: Winner, settings: WeatherSettings) -> Tables:
    data = winner.experiment.dataset
    losses = explanation.permutation_importance(winner.experiment, winner.cell, MSE)
    x = explanation.sample(data.x, OOB_ROWS)
    runs = settings.oob_runs or (PUBLISHED_OOB_RUNS if settings.is_published else OOB_RUNS)
    tasks = [(winner.fitted.encode(x), data.y[x.index], settings.seed + run) for run in range(runs)]
    errors = pd.DataFrame(fan_out(out_of_bag_errors, tasks), columns=TREES)
    curve = {"trees": TREES, "mse": errors.mean(), "lowest": errors.min(), "highest": errors.max(), "runs": runs}
    return {
        "importance": explanation.importance_table({"permutation": losses / data.y.var()}, data.labels),
        "levels": _levels(db, winner),
        "out_of_bag": pd.DataFrame(curve).assign(mse_of_mean=data.y[x.index].var()).round(9),
    }


def out_of_bag_errors(x: np.ndarray, y: np.ndarray, seed: int) -> list[float]:
    """The MSE of the first so many trees of one forest, each row predicted by the trees that did not draw it."""
    model, x = forest(max(TREES), seed).fit(x, y), x.astype(np.float32)
    totals, votes, errors = np.zeros(len(y)), np.zeros(len(y)), []
    for count, (tree, drawn) in enumerate(zip(model.estimators_, model.estimators_samples_, strict=True), 1):
        is_out = np.bincount(drawn, minlength=len(y)) == 0
        totals += is_out * tree.predict(x, check_input=False)
        votes += is_out
        if count in TREES:
            errors.append(float(np.mean((totals[votes > 0] / votes[votes > 0] - y[votes > 0]) ** 2)))
    return errors


def _levels(db: Connection, winner: Winner) -> pd.DataFrame:
    """Each place's predicted level, dry and in rain, the highest in rain first."""
    probes, scenarios = db.table("probes").df(), Scenarios.load(db, winner)
    known = typed(probes.drop(columns="place_id"))
    for name, in_rain in {"predicted_in_rain": True, "predicted_dry": False}.items():
        probes[name] = scenarios.level(known, in_rain) if len(probes) else np.nan
    levels = probes.groupby("place_id")[["predicted_in_rain", "predicted_dry"]].mean().round(6)
    if not db.table("account").df()["has_sections"].iloc[0]:
        levels["crashes"] = probes["place_id"].value_counts()
    places = db.table("places").df().merge(levels.reset_index(), on="place_id")
    return places.sort_values(["predicted_in_rain", "place_id"], ascending=[False, True]).drop(columns="place_id")
