"""The road's geometry at a point, and the points at which the road is judged dry and in rain."""

import pandas as pd

from crashrisk_pipeline.enrich.linear import Network, stretch_at_crashes
from crashrisk_pipeline.store import Connection

STRAIGHT_M = 5000  # the radius given to a tangent; a wider curve drives like one
CURVE = {
    "is_curve": "On a curve",
    "radius_m": "Curve radius",
    "curve_length_m": "Curve length",
    "superelevation_pct": "Superelevation",
}
GEOMETRY = CURVE | {"grade_pct": "Grade"}


def geometry_at(db: Connection, points: str, is_directed: bool) -> pd.DataFrame:
    """The geometry at each of `points` (year, crash_id, route, direction, position_km), in the order of their keys.

    Road that lists no curve is a tangent only where the inventory covers it: a ramp, say, is unknown.
    """
    curves, grades, roads = (stretch_at_crashes(db, name, points).sql_query() for name in ("curves", "grades", "roads"))
    uphill = "case p.direction when 'increasing' then g.grade_pct when 'decreasing' then -g.grade_pct end"
    geometry = db.sql(f"""
        select case when c.route is not null then 1
                    when exists (from curves) and r.route is not null then 0
                    when p.route in (select route from curves) and p.position_km is not null then 0 end as is_curve,
            c.radius_m, round(1000 * abs(c.to_km - c.from_km), 1) as curve_length_m, c.superelevation_pct,
            {uphill if is_directed else "abs(g.grade_pct)"} as grade_pct
        from {points} p
        left join ({curves}) c using (year, crash_id)
        left join ({grades}) g using (year, crash_id)
        left join ({roads}) r using (year, crash_id)
        order by p.year, p.crash_id""").df()
    return with_tangents(geometry.astype(float))


def with_tangents(geometry: pd.DataFrame) -> pd.DataFrame:
    """Give tangents the measures of no curve at all, so that a blank is left to mean unknown."""
    geometry = geometry.copy()
    for name, straight in {"radius_m": STRAIGHT_M, "curve_length_m": 0, "superelevation_pct": 0}.items():
        if name in geometry:
            geometry[name] = geometry[name].mask(geometry[name].isna() & (geometry["is_curve"] == 0), straight)
    if "radius_m" in geometry:
        geometry["radius_m"] = geometry["radius_m"].clip(upper=STRAIGHT_M)
    return geometry


def sections(db: Connection, year: int, section_km: float, is_directed: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The sections, and for each direction of each the geometry at its sharpest curve, or else at its middle.

    An inventory may reach far beyond the crash files, so each route is kept from its first crash to its last.
    """
    network = Network(db, section_km, [year])
    places = db.sql(f"""
        select section_id, route, from_km, to_km from ({network.sections().sql_query()})
        join (select route, min(position_km) as first_km, max(position_km) as last_km from crashes group by route)
            using (route)
        where from_km <= last_km and to_km >= first_km order by route, from_km""").df()
    db.register("cut_road", places)
    db.register("cut_curves", network.overlay("curves").df())
    directions = "['increasing', 'decreasing']" if is_directed else "[null::varchar]"
    db.execute(f"""
        create or replace temp table probed as
        select {year} as year, row_number() over (order by section_id, direction) as crash_id, *
        from (
            select section_id, route, coalesce(sharpest_km, (from_km + to_km) / 2) as position_km,
                unnest({directions}) as direction
            from cut_road left join (
                select section_id, first((start_km + end_km) / 2 order by radius_m, start_km) as sharpest_km
                from cut_curves group by section_id) using (section_id))""")
    probes = db.sql("select section_id as place_id from probed order by crash_id").df()
    places = places.merge(network.shapes(), how="left", on="section_id").rename(columns={"section_id": "place_id"})
    return places, probes.join(geometry_at(db, "probed", is_directed))
