"""The Highway Safety Manual's measures: safety performance functions (SPFs) with Empirical Bayes, rates and EPDO."""

import numpy as np
import pandas as pd

from crashrisk_pipeline.studies.screening.bayes import Estimate, fit_dispersion
from crashrisk_pipeline.studies.screening.settings import CrashCosts
from crashrisk_pipeline.studies.screening.sites import DAYS_A_YEAR, ROAD, Sites

FEWEST_CRASHES = 30  # of a peer group, or of a slope on traffic
FEWEST_SITES = 20
Z_95 = 1.645
CURE_POINTS = 200


def fit_negative_binomial(observed: np.ndarray, design: np.ndarray, exposure: np.ndarray) -> tuple[np.ndarray, float]:
    """Maximum-likelihood coefficients and dispersion.

    The two are fitted in turn, which also converges on sparse counts, where a joint fit runs off to zero dispersion.
    """
    from statsmodels.genmod.families import NegativeBinomial
    from statsmodels.genmod.generalized_linear_model import GLM

    coefficients, dispersion = None, 1.0
    for _ in range(20):
        fit = GLM(observed, design, NegativeBinomial(alpha=dispersion), exposure=exposure).fit(coefficients)
        coefficients, before, dispersion = fit.params, dispersion, fit_dispersion(observed, fit.mu)
        if np.isclose(dispersion, before, rtol=1e-3):
            break
    return fit.params, dispersion


def peer_groups(sites: Sites) -> pd.Series:
    """Kinds of site. Kinds too small for a function of their own are pooled, or else join the largest."""
    table = sites.table
    road = table.reindex(columns=[ROAD + name for name in ("road_class", "lanes", "median_width_m")])
    road_class, lanes, median = (column for _, column in road.items())
    if sites.are_sections:
        built = np.select([median > 0, lanes <= 2.5, lanes > 2.5], ["Divided", "Two-lane", "Multilane"], "Roads")
        kind = road_class.astype("str").fillna(pd.Series(built))
    else:
        kind = table.at_junction.isin([True]).map({True: "Junctions", False: "Other locations"})
    if table.aadt.notna().any():
        kind = kind.where(table.aadt.notna(), "No traffic count")
    observed = pd.Series(sites.count(sites.crashes.is_target))

    def is_large(kind: pd.Series) -> pd.Series:
        peers = observed.groupby(kind)
        return (peers.transform("sum") >= FEWEST_CRASHES) & (peers.transform("size") >= FEWEST_SITES)

    kind = kind.where(is_large(kind), "Other")
    large = is_large(kind)
    return kind.where(large, kind[large].mode()[0] if large.any() else "All sites")


def fit_spfs(sites: Sites, peers: pd.Series) -> tuple[Estimate, pd.DataFrame]:
    """Crashes a year = size × exp(intercept) × AADT^exponent in each peer group, and Empirical Bayes upon it."""
    observed, exposure = sites.count(sites.crashes.is_target), sites.exposure
    predicted, dispersion, functions = np.zeros_like(observed), np.zeros_like(observed), []
    for name, rows in sorted(peers.groupby(peers).indices.items()):
        seen, log_aadt = observed[rows], np.log(sites.table.aadt.iloc[rows].astype(float))
        has_slope = log_aadt.std() > 0.05 and seen[log_aadt.notna()].sum() >= FEWEST_CRASHES
        log_aadt = log_aadt.fillna(log_aadt.median() if has_slope else 0).to_numpy()
        if has_slope:
            design = np.column_stack([np.ones(len(rows)), log_aadt])
            (intercept, exponent), _ = fit_negative_binomial(seen, design, exposure[rows])
        else:
            intercept, exponent = np.log(max(seen.sum(), 0.5) / exposure[rows].sum()), 0
        predicted[rows] = exposure[rows] * np.exp(intercept + exponent * log_aadt)
        dispersion[rows] = k = fit_dispersion(seen, predicted[rows])
        functions.append((name, len(rows), int(seen.sum()), intercept, exponent if has_slope else np.nan, k))
    columns = ["peer_group", "sites", "crashes", "intercept", "aadt_exponent", "dispersion"]
    return Estimate(predicted, observed, dispersion), pd.DataFrame(functions, columns=columns)


def cure(sites: Sites, peers: pd.Series, spf: Estimate) -> pd.DataFrame:
    """Cumulative residuals against traffic. A sound function stays within ± limit."""
    rows = pd.DataFrame({"peer_group": peers, "aadt": sites.table.aadt, "residual": spf.observed - spf.predicted})
    steps = rows.assign(square=rows.residual**2).groupby(["peer_group", "aadt"]).sum()
    run = steps.groupby("peer_group").cumsum()
    run["limit"] = 2 * np.sqrt(run.square * (1 - run.square / run.square.groupby("peer_group").transform("max")))
    run = run.reset_index()
    place = np.ceil(run.groupby("peer_group").aadt.rank(pct=True) * CURE_POINTS)
    return run.groupby(["peer_group", place]).tail(1).drop(columns="square")


def critical_rate(average: np.ndarray, millions: np.ndarray) -> np.ndarray:
    """The rate that a site with its peers' `average` exceeds by chance one time in twenty."""
    return average + Z_95 * np.sqrt(average / millions) + 1 / (2 * millions)


def rates(sites: Sites, peers: pd.Series) -> pd.DataFrame:
    """All crashes per million vehicle-km (per million vehicles at a location). Missing without a traffic count."""
    millions = sites.table.aadt.astype(float) * sites.exposure * DAYS_A_YEAR / 1e6
    crashes = pd.Series(sites.count()).where(millions.notna())
    average = crashes.groupby(peers).transform("sum") / millions.groupby(peers).transform("sum")
    return pd.DataFrame({"crash_rate": crashes / millions, "critical_rate": critical_rate(average, millions)})


def epdo(sites: Sites, costs: CrashCosts) -> np.ndarray:
    """Equivalent property-damage-only crashes. One of unknown severity counts as one."""
    return sites.count(sites.crashes.severity.map(costs.model_dump()).astype(float).fillna(costs.O) / costs.O)
