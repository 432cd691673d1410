"""The units (section x direction x weather class), their Pts and their risk levels."""

import numpy as np
import pandas as pd
from scipy.stats import gamma

from crashrisk_pipeline.config import Project, suggest
from crashrisk_pipeline.enrich.extent import COVERED_ROADS
from crashrisk_pipeline.enrich.linear import Network
from crashrisk_pipeline.errors import MissingInputsError, UserError
from crashrisk_pipeline.modelling.dataset import dataset_tables
from crashrisk_pipeline.schema import TABLES
from crashrisk_pipeline.store import Connection, Tables
from crashrisk_pipeline.studies.segment_risk.features import LABELS, section_features
from crashrisk_pipeline.studies.segment_risk.settings import LEVELS, SegmentSettings
from crashrisk_pipeline.studies.segment_risk.weather_days import ANY_WEATHER, MOST, classify_days

MIN_DIRECTED_SHARE = 0.8
NEEDS = "It needs a road inventory (`roads`), and crashes with a route and position on it or coordinates near it."


def build_units(db: Connection, project: Project, settings: SegmentSettings) -> Tables:
    network = _network(db, settings)
    db.register("placed", network.crashes().df())
    if not db.sql("from placed limit 1").fetchall():
        raise MissingInputsError(NEEDS)
    sections = _located(db, network)
    db.register("stations", sections[["section_id"]].assign(station=classify_days(db, project, sections)))
    traffic = _traffic(network, sections)
    db.register("traffic", traffic)
    counted = db.sql(_COUNTS).df()

    rows = sections.drop(columns="geometry").merge(_with_pts(counted, settings), on="section_id")
    rows["group_id"] = rows["route"] + ":" + rows["cell"].astype(str)  # both directions share their geometry
    attributes = db.sql("from attributes where \"table\" = 'roads'").df()
    features = section_features(db, network, settings.reference_radius_m)
    features = features.drop(columns=attributes["name"][attributes["is_outcome"]], errors="ignore")
    predictors = features.loc[rows["section_id"]].reset_index(drop=True)
    if rows["weather"].nunique() > 1:
        predictors["weather"] = rows["weather"]
    labels = {column.name: column.label for column in TABLES["roads"].columns}
    labels |= dict(zip(attributes["name"], attributes["label"], strict=True)) | LABELS

    totals = counted.groupby("section_id", as_index=False)[["crashes", "exposure"]].sum()
    accounts = {
        "on_network": len(db.table("placed")),
        "in_units": int(counted["crashes"].sum()),
        "has_traffic": bool((traffic["aadt"] != 1).any()),
        "sections_left_out": len(sections) - len(totals),
    }
    return {
        **dataset_tables(
            rows.drop(columns="cell"), predictors, labels=labels, classes=LEVELS, trusted=settings.trusted
        ),
        "sections": sections.drop(columns="cell").merge(_with_pts(totals, settings).drop(columns="target")),
        "accounts": pd.DataFrame([accounts]),
    }


def _network(db: Connection, settings: SegmentSettings) -> Network:
    known = [route for (route,) in db.sql("select distinct route from roads order by 1").fetchall()]
    years = [year for (year,) in db.sql("select year from years where days > 0").fetchall()]
    if not known or not years:
        raise MissingInputsError(NEEDS)
    for route in set(settings.routes or ()) - set(known):
        raise UserError(
            f"studies.segment_risk.routes: the roads have no route '{route}'. {suggest(route, known[:500])}"
        )
    routes = list(settings.routes or known)
    db.execute(f"create table chosen as from {COVERED_ROADS} where list_contains(?, route)", [routes])
    ((directed_share,),) = db.sql("""
        select avg(coalesce(direction in ('increasing', 'decreasing'), false)::int)
        from crashes semi join chosen using (route)""").fetchall()
    by_direction = (directed_share or 0) >= MIN_DIRECTED_SHARE
    return Network(db, settings.section_km, years, roads="chosen", by_direction=by_direction)


def _located(db: Connection, network: Network) -> pd.DataFrame:
    """The sections, each at its midpoint or, where the roads have no geometry, among its crashes."""
    sections = network.sections().df().merge(network.shapes(), how="left").set_index("section_id")
    among_crashes = db.sql("""
        select section_id, median(latitude) as latitude, median(longitude) as longitude
        from placed join crashes using (year, crash_id) group by all""").df()
    return sections.fillna(among_crashes.set_index("section_id")).reset_index()


def _traffic(network: Network, sections: pd.DataFrame) -> pd.DataFrame:
    """Each section's length and AADT by year. One never counted takes its neighbour's; with few counts, all have 1."""
    traffic = sections[["section_id", "route", "direction"]].merge(network.exposure().df())
    if traffic["aadt"].notna().mean() <= MOST:
        return traffic.assign(aadt=1.0)
    along_route = traffic.groupby(["route", "direction", "year"], dropna=False)["aadt"]
    return traffic.assign(aadt=along_route.ffill().fillna(along_route.bfill())).dropna(subset="aadt")


# A year with months missing has fewer days than its span, and each weather class loses its share of them.
_COUNTS = f"""
    with days as (
        select station, year, weather, count(*) * any_value(days / (last_date - first_date + 1)) as days
        from weather_days join years using (year) group by station, year, weather
    ), exposed as (
        select section_id, weather, round(sum(d.days), 3) as days, round(sum(length_km * aadt * d.days), 3) as exposure
        from traffic join stations using (section_id) join days d using (station, year) group by section_id, weather
    ), seen as (
        select section_id, coalesce(w.weather, '{ANY_WEATHER}') as weather, count(*) as crashes
        from placed join crashes c using (year, crash_id) join stations s using (section_id)
        left join weather_days w on w.station = s.station and w.date = c.date
        group by all
    )
    select section_id, weather, days, exposure, coalesce(crashes, 0) as crashes
    from exposed left join seen using (section_id, weather) where exposure > 0 order by all"""


def _with_pts(counts: pd.DataFrame, settings: SegmentSettings) -> pd.DataFrame:
    """Pts is a row's crashes over those that the network's own rate would give it."""
    expected = counts["exposure"] * counts["crashes"].sum() / counts["exposure"].sum()
    pts = (counts["crashes"] / expected).round(9)
    target = np.digitize(pts, settings.level_cuts)
    # One crash on a quiet sliver of road has a huge Pts. Its exact Poisson lower bound does not.
    low = np.nan_to_num(gamma.ppf(0.025, counts["crashes"])) / expected
    return counts.assign(pts=pts, pts_low=low.round(6), target=target, level=np.array(LEVELS)[target])
