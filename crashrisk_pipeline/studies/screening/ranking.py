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
from crashrisk_pipeline.studies.screening.streets import street_sites
from crashrisk_pipeline.studies.screening.windows import describe_corridors, find_corridors

MAIN = "all"
FEWEST_CRASHES = 10  # for a list of their own
_SUMMED = ["crashes", "injury_crashes", "ksi_crashes", "fatal_crashes", "observed", "expected"]
_LEADING = ["list", "rank", "site_id", "name", "route", "from_km", "to_km", "position_km", "district", "peer_group"]


def rank_sites(db: Connection, project: Project, settings: ScreeningSettings) -> Tables:
    basis, units = Basis.read(db), Units(project)
    sites = main_sites(db, basis, basis.years)
    scores = score(sites, settings)
    main = _named(sites, scores.table, units).assign(rank_last_year=_last_years_ranks(db, basis, sites))
    lists = {MAIN: main}
    if not sites.are_sections and main.at_junction.nunique() == 2:
        lists |= {"junctions": main[main.at_junction.isin([True])], "segments": main[main.at_junction.isin([False])]}
    for name, subset in _subsets(db, basis, sites):
        if subset.crashes.is_target.any():
            lists[name] = _named(subset, score(subset, settings).table, units)

    tables = {}
    along = sites if sites.are_sections else street_sites(db, basis, basis.years)
    if along:
        measures = main if along is sites else _named(along, score(along, settings).table, units)
        corridor = find_corridors(measures, measures.expected.to_numpy(), settings.corridor_km, settings.network_share)
        corridors = describe_corridors(along, measures[_SUMMED], corridor)
        corridors.insert(1, "name", _stretch_names(corridors, _road_names(along).groupby(corridor).first(), units))
        tables["corridors"] = corridors
        if along is sites:
            tables["sections"] = main.assign(corridor=corridor).rename(columns={"site_id": "section_id"})
    if scored := [rows for rows in lists.values() if "cell" not in rows]:
        tables["location_scores"] = scored[0].rename(columns={"site_id": "location_id"})
    ranked = pd.concat([_top(rows, settings.list_length).assign(list=name) for name, rows in lists.items()])
    tables |= {
        "ranked_sites": ranked.drop(columns=["geometry", "score"], errors="ignore"),
        "top_sites": _top(main, settings.sheets)[["site_id", "name", "rank"]],
        "site_crashes": sites.crashes[["site_id", "year", "crash_id"]],
        "spfs": scores.functions,
        "cure": scores.cure,
    }
    return {name: _tidy(rows) for name, rows in tables.items()}


def _subsets(db: Connection, basis: Basis, sites: Sites) -> Iterator[tuple[str, Sites]]:
    """The further lists that the data supports, each with the sites and crashes that it is fitted on."""
    if sites.are_sections:
        at_junction = sites.crashes.at_junction.fillna(False).astype(bool)
        junctions = locations(db, "(from screening_crashes where at_junction)", basis.years)
        if len(junctions.crashes) >= FEWEST_CRASHES and (~at_junction).sum() >= FEWEST_CRASHES:
            yield "junctions", junctions
            yield "segments", sites.keeping(~at_junction)
        db.register("on_network", sites.crashes[["year", "crash_id"]])
        elsewhere = locations(db, "(from screening_crashes anti join on_network using (year, crash_id))", basis.years)
        if len(elsewhere.crashes) >= FEWEST_CRASHES:
            yield "elsewhere", elsewhere
    for mode in ("pedestrian", "cyclist"):
        if (involved := sites.crashes["mode"] == mode).sum() >= FEWEST_CRASHES:
            yield f"{mode}s", sites.targeting(involved)


def _last_years_ranks(db: Connection, basis: Basis, sites: Sites) -> pd.Series:
    """What each site's rank would have been without the latest year."""
    before = main_sites(db, basis, basis.years[:-1]) if len(basis.years) > 1 else None
    if not before:
        return pd.Series(pd.NA, sites.table.index, dtype="Int64")
    ranked = pd.Series(ranks(priority(before, boosted_estimate(before))), before.table.site_id)
    return sites.table.site_id.map(ranked).astype("Int64")


def _top(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    top = rows.nsmallest(count, "rank")
    return top.assign(rank=range(1, len(top) + 1), rank_last_year=top.get("rank_last_year"))


def _road_names(sites: Sites) -> pd.Series:
    names = sites.table.reindex(columns=[ROAD + "name"]).squeeze("columns")
    route = sites.table.route
    return route.where(names.isna() | (names == route), route + " " + names.astype("str"))


def _stretch_names(rows: pd.DataFrame, roads: pd.Series, units: Units) -> list[str]:
    starts, ends = units.value(rows.from_km, "km"), units.value(rows.to_km, "km")
    return [f"{road}, {units.symbol('km')} {a:.2f}–{b:.2f}" for road, a, b in zip(roads, starts, ends, strict=True)]


def _named(sites: Sites, rows: pd.DataFrame, units: Units) -> pd.DataFrame:
    return rows.assign(name=_stretch_names(rows, _road_names(sites), units)) if sites.are_sections else rows


def _tidy(rows: pd.DataFrame) -> pd.DataFrame:
    """Names first, and floats without the last digits, which may differ between machines."""
    rows = rows.drop(columns="cell", errors="ignore").reset_index(drop=True).round(8)
    leading = [name for name in ("section_id", "location_id", *_LEADING) if name in rows]
    return rows[leading + [name for name in rows if name not in leading]]
