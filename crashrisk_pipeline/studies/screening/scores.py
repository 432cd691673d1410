"""Every measure of every site, ours and the standard ones, in one table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from crashrisk_pipeline.schema import HURT, KSI
from crashrisk_pipeline.studies.screening import standard
from crashrisk_pipeline.studies.screening.bayes import Estimate
from crashrisk_pipeline.studies.screening.boosted import boosted_estimate
from crashrisk_pipeline.studies.screening.settings import ScreeningSettings
from crashrisk_pipeline.studies.screening.sites import ROAD, Sites
from crashrisk_pipeline.studies.screening.windows import worst_window


@dataclass(frozen=True)
class Scores:
    table: pd.DataFrame  # in the order of the sites
    functions: pd.DataFrame
    cure: pd.DataFrame


def score(sites: Sites, settings: ScreeningSettings, among: pd.Series | None = None) -> Scores:
    """`among` marks the crashes to count, such as pedestrians'. Our estimate still learns from the others."""
    ours = boosted_estimate(sites, among)
    sites = sites if among is None else sites.keeping(among)
    peers = standard.peer_groups(sites)
    spf, functions = standard.fit_spfs(sites, peers)
    years, severity = sites.table.years.to_numpy(), sites.crashes.severity
    # Locations, picked by their crashes, had more than they will have. The SPF does not allow for that; ours does.
    typical = spf.predicted * ours.expected.sum() / spf.predicted.sum()
    table = sites.table.loc[:, ~sites.table.columns.str.startswith(ROAD)].assign(
        peer_group=peers,
        crashes=sites.count().astype(int),
        injury_crashes=sites.count(severity.isin(HURT)).astype(int),
        ksi_crashes=sites.count(severity.isin(KSI)).astype(int),
        fatal_crashes=sites.count(severity == "K").astype(int),
        observed=ours.observed.astype(int),
        score=priority(sites, ours),
        typical=typical / years,
        **_yearly(ours, typical, years),
        spf_predicted=spf.predicted / years,
        **{f"spf_{name}": values for name, values in _yearly(spf, spf.predicted, years).items()},
        crashes_per_year=sites.count() / years,
        **standard.rates(sites, peers),
        epdo=standard.epdo(sites, settings.crash_costs),
    )
    table["exceeds_critical_rate"] = table.crash_rate > table.critical_rate
    table["rank"] = ranks(table.score)
    table["excess_rank"] = ranks(table.excess)
    table["spf_rank"] = ranks(table.spf_expected / sites.size)
    if sites.are_sections:
        table = table.join(worst_window(table, table.spf_expected.to_numpy(), settings.window_sections))
    return Scores(table, functions, standard.cure(sites, peers, spf))


def priority(sites: Sites, estimate: Estimate) -> np.ndarray:
    """Expected crashes a year, per km of a section. A stub at a route's end counts as half a section."""
    return estimate.expected / sites.table.years.to_numpy() / np.maximum(sites.size, np.median(sites.size) / 2)


def ranks(values: "pd.Series | np.ndarray") -> np.ndarray:
    return pd.Series(values).round(9).rank(method="first", ascending=False).to_numpy(int)


def _yearly(estimate: Estimate, typical: np.ndarray, years: np.ndarray) -> dict[str, np.ndarray]:
    """Crashes a year with a 95% interval, and their excess over those of a typical site of the kind."""
    levels = {"": estimate.expected, "_low": estimate.quantile(0.025), "_high": estimate.quantile(0.975)}
    return {
        name + end: (values - less) / years
        for name, less in (("expected", 0), ("excess", typical))
        for end, values in levels.items()
    }
