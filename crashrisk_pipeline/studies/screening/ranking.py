"""The ranked lists, and the High Injury Network."""

from collections.abc import Iterator

import pandas as pd

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.reports import Units
from crashrisk_pipeline.store import Connection, Tables
from crashrisk_pipeline.studies.screening.basis import Basis
from crashrisk_pipeline.studies.screening.boosted import boosted_estimate
from crashrisk_pipeline.studies.screening.scores import priority, ranks, score
from crashrisk_pipeline.studies.screening.settings import ScreeningSettings
from crashrisk_pipeline.studies.screening.sites import ROAD, Sites, locations, main_sites
from crashrisk_pipeline.studies.screening.streets import corridor_names, street_sites
from crashrisk_pipeline.studies.screening.windows import describe_corridors, find_corridors

MAIN = "all"
FEWEST_CRASHES = 10  # for a list of their own
_RANKS = ["rank", "rank_last_year", "excess_rank", "spf_rank"]
_LEADING = ["list", "rank", "site_id", "name", "route", "from_km", "to_km", "position_km", "district", "peer_group"]


def rank_sites(db: Connection, project: Project, settings: ScreeningSettings) -> Tables:
    basis, units = Basis.read(db), Units(project)
    sites = main_sites(db, basis, basis.years)
    scores = score(sites, settings)
    main = _named(sites, scores.table, units).assign(rank_last_year=_last_years_ranks(db, basis, sites))
    lists = {MAIN: main}
    if not sites.are_sections and (at_junction := main.at_junction.isin([True])).nunique() == 2:
        for name, rows in (("junctions", main[at_junction]), ("segments", main[~at_junction])):
            lists[name] = rows.assign(**rows[_RANKS].rank().astype("Int64"))
    for name, subset, among in _subsets(db, basis, sites):
        if (subset if among is None else subset.keeping(among)).crashes.is_target.any():
            lists[name] = _named(subset, score(subset, settings, among).table, units)

    tables = {}
    if sites.are_sections:
        corridor = find_corridors(main, main.expected.to_numpy(), settings)
        corridors = describe_corridors(main, corridor)
        names = _stretch_names(corridors, _road_names(sites).groupby(corridor).first(), units)
        tables["sections"] = main.assign(corridor=corridor).rename(columns={"site_id": "section_id"})
        tables["corridors"] = corridors.assign(name=names)
    elif streets := street_sites(db, basis):
        along = score(streets, settings).table
        corridor = find_corridors(along, along.expected.to_numpy(), settings)
        corridors = describe_corridors(along, corridor).drop(columns=["route", "from_km", "to_km"])
        tables["corridors"] = corridors.assign(name=corridor_names(along, corridor))
    if scored := [rows for rows in lists.values() if "cell" not in rows]:
        tables["location_scores"] = scored[0].rename(columns={"site_id": "location_id"})
    ranked = pd.concat([rows.nsmallest(settings.list_length, "rank").assign(list=name) for name, rows in lists.items()])
    tables |= {
        "ranked_sites": ranked.drop(columns=["geometry", "score"], errors="ignore"),
        "top_sites": main.nsmallest(settings.sheets, "rank")[["site_id", "name", "rank"]],
        "site_crashes": sites.crashes[["site_id", "year", "crash_id"]],
        "spfs": scores.functions,
        "cure": scores.cure,
    }
    return {name: _tidy(rows) for name, rows in tables.items()}


def _subsets(db: Connection, basis: Basis, sites: Sites) -> Iterator[tuple[str, Sites, pd.Series | None]]:
    """The further lists that the data supports, each with its sites and the crashes to count at them."""
    if sites.are_sections:
        at_junction = sites.crashes.at_junction.fillna(False).astype(bool)
        junctions = locations(db, "(from screening_crashes where at_junction)", basis.years)
        if len(junctions.crashes) >= FEWEST_CRASHES and (~at_junction).sum() >= FEWEST_CRASHES:
            yield "junctions", junctions, None
            yield "segments", sites.keeping(~at_junction), None
        db.register("on_network", sites.crashes[["year", "crash_id"]])
        elsewhere = locations(db, "(from screening_crashes anti join on_network using (year, crash_id))", basis.years)
        if len(elsewhere.crashes) >= max(FEWEST_CRASHES, 0.02 * len(sites.crashes)):
            yield "elsewhere", elsewhere, None
    for mode in ("pedestrian", "cyclist"):
        if (involved := sites.crashes["mode"] == mode).sum() >= FEWEST_CRASHES:
            yield f"{mode}s", sites, involved


def _last_years_ranks(db: Connection, basis: Basis, sites: Sites) -> pd.Series:
    """What each site's rank would have been without the latest year."""
    before = main_sites(db, basis, basis.years[:-1]) if len(basis.years) > 1 else None
    if before is None or before.crashes.empty:
        return pd.Series(pd.NA, sites.table.index, dtype="Int64")
    ranked = pd.Series(ranks(priority(before, boosted_estimate(before))), before.table.site_id)
    return sites.table.site_id.map(ranked).astype("Int64")


def _road_names(sites: Sites) -> pd.Series:
    names = sites.table.reindex(columns=[ROAD + "name"]).squeeze("columns")
    route = sites.table.route.str.replace(r"^(?=\d)", "Route ", regex=True)
    return route.where(names.isna() | (names == sites.table.route), route + " " + names.astype("str"))


def _stretch_names(rows: pd.DataFrame, roads: pd.Series, units: Units) -> list[str]:
    ends = units.value(rows[["from_km", "to_km"]], "km").round(2).to_numpy()
    return [f"{road}, {units.symbol('km')} {a}–{b}" for road, (a, b) in zip(roads, ends, strict=True)]


def _named(sites: Sites, rows: pd.DataFrame, units: Units) -> pd.DataFrame:
    return rows.assign(name=_stretch_names(rows, _road_names(sites), units)) if sites.are_sections else rows


def _tidy(rows: pd.DataFrame) -> pd.DataFrame:
    """Names first, and floats without the last digits, which may differ between machines."""
    rows = rows.drop(columns="cell", errors="ignore").reset_index(drop=True).round(8)
    leading = [name for name in ("section_id", "location_id", *_LEADING) if name in rows]
    return rows[leading + [name for name in rows if name not in leading]]
