"""A road-safety inspection: the defects found at each site, and which sites proved dangerous."""

import numpy as np
import pandas as pd

from crashrisk_pipeline.simulate import effects
from crashrisk_pipeline.simulate.network import point_in

SITES = 1200
UNLABELLED = 100
HARMLESS_DEFECTS = (
    *("unlit", "potholes", "blocked_drain", "damaged_sign", "missing_sign", "overgrown_verge", "narrow_shoulder"),
    *(
        "edge_drop",
        "loose_gravel",
        "bus_stop",
        "lay_by",
        "advertising",
        "missing_studs",
        "damaged_fence",
        "kerb_damage",
    ),
)
HARMLESS_COUNTS = ("roadside_trees", "utility_poles", "culverts", "patches")


def simulate_sites(cells: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    found = pd.DataFrame(index=range(SITES))
    for name in ("short_sight_distance", "missing_barrier", "worn_markings", *HARMLESS_DEFECTS):
        found[name] = rng.binomial(1, rng.uniform(0.15, 0.3), SITES)
    for name in ("access_points", *HARMLESS_COUNTS):
        found[name] = rng.poisson(3, SITES)
    for name in effects.SITE_QUASI_CONSTANT:
        found[name] = (rng.permutation(SITES) < 4).astype(int)
    for name, original in effects.SITE_DUPLICATES.items():
        found[name] = found[original]
    for name, original in effects.SITE_CORRELATED.items():
        found[name] = np.where(rng.random(SITES) < 0.1, rng.permutation(found[original]), found[original])

    log_odds = -5.6 + sum(weight * found[name] for name, weight in effects.SITE_LOG_ODDS.items())
    status = np.where(rng.logistic(size=SITES) < log_odds, "Proven", rng.choice(["Testimony", "Potential"], SITES))
    status[rng.choice(SITES, UNLABELLED, replace=False)] = ""
    places = cells.iloc[np.sort(rng.choice(len(cells), SITES, replace=False))].reset_index(drop=True)
    sites = pd.DataFrame(
        {
            "site_id": [f"S{number:04}" for number in range(1, SITES + 1)],
            "name": places["name"] + ", km " + places["from_km"].astype(str),
            **point_in(places, np.zeros(SITES)),
            "Status": status,
        }
    )
    return sites.join(found)
