"""Our estimate: Empirical Bayes upon a prior that has learned from the road, the lesser crashes and the neighbours.

The prior never sees a site's own target crashes, as a feature or in training: Empirical Bayes adds them, once.
"""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from sklearn.linear_model import PoissonRegressor
from threadpoolctl import threadpool_limits

from crashrisk_pipeline.schema import HURT
from crashrisk_pipeline.studies.screening.bayes import Estimate, fit_dispersion
from crashrisk_pipeline.studies.screening.neighbours import blocks, smoothers
from crashrisk_pipeline.studies.screening.sites import ROAD, Sites

FOLDS = 5
FEWEST_CRASHES = 60  # to learn from; with fewer, the first guess stands
ELASTICITY = 0.6  # of the first guess: places with more crashes have slower traffic, so a smaller share is severe
ELASTICITY_RIDGE = 10  # lets the data move it
RIDGE = 100
CRASHES_A_ROUND = 20  # more crashes bear more rounds of boosting
MOST_ROUNDS = 80
TREES = {
    "objective": "count:poisson",
    "max_depth": 4,
    "eta": 0.1,
    "min_child_weight": 20,
    "subsample": 0.7,
    "colsample_bynode": 0.4,
    "max_bin": 64,
    "nthread": 1,  # sums in one order, so the same list on every machine
}
COMMONEST_VALUES = 8
_EITHER_WAY = ("junction", "slippery")  # such crashes may be milder than others; more of any other kind means more risk


def boosted_estimate(sites: Sites, among: pd.Series | None = None) -> Estimate:
    """Of the target crashes; or of those `among` some, such as pedestrians', with all the rest as lesser crashes."""
    is_target = sites.crashes.is_target if among is None else sites.crashes.is_target & among
    observed, lesser = sites.count(is_target), _lesser_crashes(sites, is_target)
    if among is not None:
        lesser["alike"] = sites.count(among & ~is_target)
    # Where a site is known only by its crashes, having no lesser one gives away that it has a target one.
    usable = ~sites.known_by_own_crashes | (lesser.lesser.to_numpy() > 0)
    if not sites.is_inventoried and lesser.lesser.sum() < 0.1 * len(sites.crashes):
        usable, lesser = np.ones(len(observed), bool), lesser * 0  # too few to choose the sites by, so go without them
    counts, rate, guess = _surroundings(sites, lesser, observed)
    road = _road_features(sites)
    logged = pd.concat([np.log(counts + np.maximum(0.3 * counts.mean(), 1e-9)), np.arcsinh(road)], axis=1)
    logged[lesser.columns] = np.log1p(lesser)
    linear = ((logged - logged.mean()) / logged.std().clip(lower=1e-6)).fillna(0).to_numpy()
    features = pd.concat([counts, road], axis=1).to_numpy(np.float32)
    rises = tuple(int(not name.startswith(_EITHER_WAY)) for name in counts) + (0,) * road.shape[1]

    total, fold = max(observed[usable].sum(), 0.5), blocks(sites) % FOLDS

    def predict(test: np.ndarray) -> np.ndarray:
        train = usable & ~test
        if observed[train].sum() < FEWEST_CRASHES:
            return guess[test] * total / guess[usable].sum()
        base = guess * observed[train].sum() / guess[train].sum()
        base *= _linear(np.log(rate)[:, None], observed, base, train, ELASTICITY_RIDGE)
        # Trees find thresholds and interactions but level off at the busiest sites, where the straight line does not.
        factors = _linear(linear, observed, base, train, RIDGE)[test] * _trees(
            features, rises, observed, base, train, test
        )
        return base[test] * np.sqrt(factors)

    prior, tests = np.zeros_like(guess), [fold == number for number in np.unique(fold)]
    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as threads:
        for test, predicted in zip(tests, threads.map(predict, tests), strict=True):
            prior[test] = predicted
    prior *= total / prior[usable].sum()
    return Estimate(prior, observed, fit_dispersion(observed[usable], prior[usable], log_sd=1))


def _lesser_crashes(sites: Sites, is_target: pd.Series) -> pd.DataFrame:
    """The crashes that are not being predicted, by kind."""
    crashes = sites.crashes
    by_type = is_target.groupby(crashes.crash_type.fillna(""))
    kinds = {
        "lesser": 1,
        "injury": crashes.severity.isin(HURT),
        "evident_injury": crashes.severity.isin(["K", "A", "B"]),
        "vulnerable": crashes["mode"].isin(["pedestrian", "cyclist", "motorcycle"]),
        "dark": crashes.light == "dark",
        "junction": crashes.at_junction.fillna(False),
        "slippery": crashes.surface.isin(["wet", "snow or ice"]),
        # Each weighs as often as its type is severe, with 50 average crashes added to steady the rare types.
        "by_type": (by_type.transform("sum") / max(is_target.mean(), 1e-9) + 50) / (by_type.transform("size") + 50),
    }
    return pd.DataFrame({name: sites.count((~is_target * kind).astype(float)) for name, kind in kinds.items()})


def _surroundings(
    sites: Sites, lesser: pd.DataFrame, observed: np.ndarray
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The site's lesser crashes with its neighbours' rates; its own rate, steadied by theirs; and a first guess."""
    exposure = sites.exposure
    values = lesser.drop(columns=["dark", "slippery"]).assign(target=observed, exposure=exposure)
    sums = [pd.DataFrame(smooth(values.to_numpy()), columns=values.columns) for smooth in smoothers(sites)]
    rates = [
        near.drop(columns="exposure").div(near.exposure + 0.01 * exposure.mean(), axis=0).add_suffix(f"_near_{i}")
        for i, near in enumerate(sums)
    ]
    near, overall = sums[1], max(len(sites.crashes), 1) / exposure.sum()
    rate = _steadied(lesser.lesser, exposure, _steadied(near.lesser + near.target, near.exposure, overall))
    guess = exposure * rate**ELASTICITY
    if "alike" in lesser:
        overall = (lesser.alike.sum() + observed.sum()) / len(sites.crashes)
        local = _steadied(near.alike + near.target, near.lesser + near.target, overall)
        guess *= _steadied(lesser.alike, lesser.lesser, local) ** ELASTICITY
    return pd.concat([lesser, *rates], axis=1), rate, guess


def _steadied(count: pd.Series, out_of: "pd.Series | np.ndarray", usual: np.ndarray | float) -> np.ndarray:
    """A rate drawn towards the usual one, by as much as one crash."""
    return ((count + 1) / (out_of + 1 / usual)).to_numpy()


def _road_features(sites: Sites) -> pd.DataFrame:
    table = sites.table
    columns = {"exposure": sites.exposure / sites.exposure.mean() * 100, "aadt": table.aadt.astype(float)}
    for name, values in table.items():
        if name == "at_junction" or (name.startswith(ROAD) and name not in (ROAD + "name", ROAD + "aadt")):
            if pd.api.types.is_float_dtype(values):
                columns[name] = values
            else:
                common = values.value_counts().index[:COMMONEST_VALUES]
                columns |= {f"{name}={value}": values.isin([value]) for value in common}
    features = pd.DataFrame(columns).astype(float)
    return features.loc[:, features.nunique(dropna=False) > 1]


def _linear(x: np.ndarray, y: np.ndarray, base: np.ndarray, train: np.ndarray, ridge: float) -> np.ndarray:
    """The factor on `base` by a Poisson regression, not extended beyond the values that it was fitted on."""
    model = PoissonRegressor(alpha=ridge / base[train].sum(), solver="newton-cholesky")
    model.fit(x[train], y[train] / base[train], sample_weight=base[train])
    return model.predict(np.clip(x, x[train].min(axis=0), x[train].max(axis=0)))


def _trees(
    x: np.ndarray, rises: tuple[int, ...], y: np.ndarray, base: np.ndarray, train: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """The factor on `base` by boosted Poisson trees."""
    import xgboost

    rows = xgboost.QuantileDMatrix(x[train], y[train], base_margin=np.log(base[train]), max_bin=64, nthread=1)
    rounds = min(MOST_ROUNDS, int(y[train].sum()) // CRASHES_A_ROUND)
    model = xgboost.train({**TREES, "monotone_constraints": rises}, rows, rounds)
    return model.inplace_predict(x[test], base_margin=np.zeros(test.sum()))
