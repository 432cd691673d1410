"""Would each method's list, drawn up on the earlier years alone, have found the crashes of the later years?"""

import numpy as np
import pandas as pd
from scipy import special

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.store import Connection, Tables
from crashrisk_pipeline.studies.screening.basis import OUTCOMES, Basis
from crashrisk_pipeline.studies.screening.scores import score
from crashrisk_pipeline.studies.screening.settings import ScreeningSettings
from crashrisk_pipeline.studies.screening.sites import Sites, main_sites
from crashrisk_pipeline.studies.screening.windows import find_corridors

OURS, STANDARD = "boosted_eb", "spf_eb"
SHARES = (0.01, 0.05, 0.10)
VERDICT_SHARE = 0.05
CURVE_SHARES = np.linspace(0, 0.2, 81)
RESAMPLES = 4000


def run_backtest(db: Connection, project: Project, settings: ScreeningSettings) -> Tables:
    basis = Basis.read(db)
    sites = main_sites(db, basis, basis.earlier) if basis.earlier else None
    if sites is None or sites.crashes.empty:
        return {}
    table = score(sites, settings).table
    later = {outcome: _later_crashes(db, basis, sites, outcome) for outcome in dict.fromkeys([basis.outcome, "ksi"])}
    if not later[basis.outcome].any():
        return {}
    rankings = _rankings(sites, table)
    estimates = {OURS: table.expected, STANDARD: table.spf_expected}
    results = pd.concat(
        judge(rankings, sites.size, crashes).assign(outcome=outcome)
        for outcome, crashes in later.items()
        if crashes.any()
    )
    crashes = later[basis.outcome]
    # Even a list of every site misses the crashes at new places.
    known = {outcome: counts[:-1].sum() / max(counts.sum(), 1) for outcome, counts in later.items()}
    results["chance_share"] = results.length_share * results.outcome.map(known)
    deviances = {name: deviance(crashes[:-1], (rate * table.years).to_numpy()) for name, rate in estimates.items()}
    results["deviance"] = results.method.map(deviances).where(results.outcome == basis.outcome)
    curves = [
        pd.DataFrame({"method": name, "length_share": CURVE_SHARES}).assign(
            captured_share=captured(values, sites.size, crashes[:-1], CURVE_SHARES) / crashes.sum()
        )
        for name, values in rankings.items()
    ]
    tables = {
        "backtest": results[["method", "outcome", *results.columns.drop(["method", "outcome"])]],
        "backtest_curve": pd.concat(curves),
        "verdict": _verdict(results[results.outcome == basis.outcome], sites),
    }
    if sites.are_sections:
        inside = find_corridors(table, table.expected.to_numpy(), settings).notna()
        shares = [np.average(inside, weights=sites.size), crashes[:-1][inside].sum() / crashes.sum()]
        tables["backtest_corridors"] = pd.DataFrame([shares], columns=["length_share", "captured_share"])
    return {name: rows.reset_index(drop=True).round(8) for name, rows in tables.items()}


def _later_crashes(db: Connection, basis: Basis, sites: Sites, outcome: str) -> np.ndarray:
    """The later crashes at each site and, last, those at places that no earlier crash had made known."""
    found = db.sql(f"""
        select site_id, count(*) as crashes from site_crashes join screening_crashes using (year, crash_id)
        where year >= {basis.later[0]} and {OUTCOMES[outcome]} group by all""").df()
    crashes = sites.table.site_id.map(found.set_index("site_id").crashes).fillna(0).to_numpy(float)
    # Road that joined the inventory later is outside the test: it was not there to be ranked.
    return np.r_[crashes, 0 if sites.is_inventoried else found.crashes.sum() - crashes.sum()]


def _rankings(sites: Sites, table: pd.DataFrame) -> dict[str, np.ndarray]:
    rankings = {
        OURS: table.score,
        STANDARD: table.spf_expected / sites.size,
        "all_count": table.crashes / sites.exposure,
        "injury_count": table.injury_crashes / sites.exposure,
        "ksi_count": table.ksi_crashes / sites.exposure,
        "spf_excess": table.spf_excess / sites.size,
        "epdo": table.epdo / sites.exposure,
    }
    if table.crash_rate.notna().any():
        rankings["crash_rate"] = table.crash_rate.fillna(0)
        rankings["critical_rate"] = (table.crash_rate / table.critical_rate).fillna(0)
    if sites.are_sections:
        rankings["sliding_window"] = table.window_per_km
    # Equal counts on sections that are equal but for float noise must tie.
    return {name: values.to_numpy(float).round(9).astype(np.float32) for name, values in rankings.items()}


def _tiers(values: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each site's tier of equal values, from the top; and the share of all length at which each tier starts."""
    tier = np.unique(-values, return_inverse=True)[1]
    return tier, np.r_[0, np.bincount(tier, size).cumsum()] / size.sum()


def captured(values: np.ndarray, size: np.ndarray, crashes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The crashes on the top `shares` of the length. Sites that tie at the cut each count in part."""
    tier, starts = _tiers(values, size)
    return np.interp(shares, starts, np.r_[0, np.bincount(tier, crashes).cumsum()])


def judge(rankings: dict[str, np.ndarray], size: np.ndarray, crashes: np.ndarray) -> pd.DataFrame:
    """Every method's catch, and ours less it, with 95% intervals from one Bayesian bootstrap of the later crashes."""
    listed = {}
    for method, values in rankings.items():
        tier, starts = _tiers(values, size)
        for share in SHARES:
            listed[method, share] = np.r_[np.clip((share - starts[tier]) / np.diff(starts)[tier], 0, 1), 0]
    columns = pd.MultiIndex.from_tuples(list(listed), names=["method", "length_share"])
    # Crashes that the same lists caught are alike, which leaves a few hundred kinds to resample.
    kinds, kind = np.unique(np.column_stack(list(listed.values()))[crashes > 0], axis=0, return_inverse=True)
    counts = np.bincount(kind, crashes[crashes > 0])
    # Two made-up crashes, one caught by our list alone and one by all the others, keep a handful from looking certain.
    is_ours = columns.get_level_values("method") == OURS
    weights = np.random.default_rng(0).dirichlet(np.r_[counts, 1, 1], RESAMPLES)
    resampled = pd.DataFrame(weights @ np.vstack([kinds, is_ours, ~is_ours]), columns=columns)
    caught = pd.Series(counts @ kinds / counts.sum(), columns)
    leads = resampled.rsub(resampled[OURS], level="length_share")
    return pd.DataFrame(
        {
            "captured_share": caught,
            "low": np.minimum(resampled.quantile(0.025), caught),
            "high": np.maximum(resampled.quantile(0.975), caught),
            "our_lead_low": leads.quantile(0.025),
            "our_lead_high": leads.quantile(0.975),
            "later_crashes": int(counts.sum()),
        }
    ).reset_index()


def deviance(crashes: np.ndarray, estimate: np.ndarray) -> float:
    """Mean Poisson deviance, with the estimate scaled to the later total so that a general trend counts for nothing."""
    return float(2 * special.kl_div(crashes, estimate * crashes.sum() / estimate.sum()).mean())


def _verdict(results: pd.DataFrame, sites: Sites) -> pd.DataFrame:
    at_share = results[results.length_share == VERDICT_SHARE].set_index("method")
    ours, standard = at_share.loc[OURS], at_share.loc[STANDARD]
    crashes = {"ksi": "KSI crashes", "injury": "injury crashes", "all": "crashes"}[ours.outcome]
    top = f"{VERDICT_SHARE:.0%} of {'road' if sites.are_sections else 'sites'}"
    verdict = {
        "study": "screening",
        "cell": OURS,
        "metric": f"share of later {crashes} in the top {top}",
        "value": ours.captured_share,
        "low": ours.low,
        "high": ours.high,
        "baseline": standard.captured_share,
        "beats_baseline": bool(standard.our_lead_low > 0),
    }
    return pd.DataFrame([verdict])
