"""Which crashes are at one location, and the coordinates that crashes at one place lend each other.

Crashes are taken year by year, and a location is fixed by the year that first has it, so that its id stays the same
when later years arrive.
"""

import numpy as np
import pandas as pd

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.enrich.earth import group_points, in_space
from crashrisk_pipeline.enrich.places import SAME_PLACE_M, among, move, note
from crashrisk_pipeline.store import Connection

SITE_M = 250  # crashes with one name are at one site if they are this near: a large roundabout, but not the next town
LENDING_SHARE = 0.8  # of the crashes with a name, the share that must agree on where it is
KM_PER_MILE = 1.609344
_NAMED_ID = "key || coalesce(' (' || coalesce(area, district) || ')', '')"


def find_sites(db: Connection) -> None:
    """Create `sites`: for each crash with a name and coordinates, the crash that stands for that junction or address.

    One name can be several sites: two towns each have a Main Street and an Oak Avenue, and a crescent crosses twice.
    A site is centred on the most central crash of its first year.
    """
    named = db.sql("""
        select point, latitude, longitude, dense_rank() over (order by key) as name
        from (
            select *, count(*) over same as company,
                abs(latitude - median(latitude) over same) + abs(longitude - median(longitude) over same) as off
            from places where key is not null and latitude is not null
            window same as (partition by key, area, year)
        )
        order by key, year, company desc, round(off, 9), date, time, crash_id
    """).df()
    points, xyz = named["point"].to_numpy(), in_space(named)
    centre = group_points(
        np.column_stack([xyz, named["name"] * 10.0 * SITE_M]), SITE_M
    )  # names lie apart on a 4th axis
    agrees = np.linalg.norm(xyz - xyz[centre], axis=1) <= SAME_PLACE_M
    db.register("sites", pd.DataFrame({"point": points, "site": points[centre], "agrees": agrees}))


def borrow_coordinates(db: Connection) -> None:
    """Give a crash without coordinates those of the other crashes at its junction or address, if they agree."""
    offers = db.sql("""
        with lenders as (
            select key, coalesce(area, district) as stated, site, count(*) as crashes, count_if(agrees) as agreeing
            from places join sites using (point) group by all
        ), votes as (
            select point, site, sum(crashes) as crashes, sum(agreeing) as agreeing
            from places as p join lenders on p.key = lenders.key and coalesce(coalesce(area, district) = stated, true)
            where latitude is null and not is_ambiguous group by all
        )
        select votes.point, centre.latitude, centre.longitude,
            agreeing / sum(crashes) over (partition by votes.point) as share
        from votes join places as centre on centre.point = site
        qualify row_number() over (partition by votes.point order by crashes desc, site) = 1
    """).df()
    agreed = offers["share"] >= LENDING_SHARE
    move(db, offers[agreed], "same place")
    unsure = among(db, offers[~agreed])
    note(db, "Other crashes put this name in more than one place", unsure, "name", is_reason=True)
    db.execute(f"update places set is_ambiguous = true where {unsure}")


def assign_locations(db: Connection, project: Project) -> None:
    """Create `members` (point, location_id), for the crashes that have a location, and `locations`."""
    km = project.locating.section_km
    # Sections are centred on round positions, where reports heap up. A position that we derived from coordinates
    # joins a section only where reported positions have opened one.
    db.execute(f"""
        create or replace temp table on_routes as
        with positioned as (
            select point, year, route, is_snapped, round(floor(position_km / {km} + 0.5000001) * {km}, 6) as centre_km
            from places
            where route is not null and position_km is not null and kind is distinct from 'junction'
                and (is_snapped or point not in (select point from fixes where position_km is null))
        ), opened as (
            select route, centre_km, min(year) as since from positioned where not is_snapped group by all
        )
        select point, route || ' km ' || centre_km as location_id, route, centre_km
        from positioned join opened using (route, centre_km) where year >= since
    """)
    _group_by_distance(db, project.locating.radius_m)
    db.execute(f"""
        create or replace temp table members as
        with founders as (
            select leader, unit, coalesce({_NAMED_ID}, 'near crash ' || year || '/' || crash_id) as label
            from grouped join places using (point) where point = leader
        ), ids as (
            select leader,
                concat(label, ' #' || nullif(row_number() over (partition by label order by unit), 1)) as location_id
            from founders
        )
        select point, location_id from on_routes
        union all
        select point, location_id from grouped join ids using (leader)
        union all
        select point, {_NAMED_ID} from places anti join on_routes using (point)
        where latitude is null and key is not null and not is_ambiguous
    """)
    _describe(db, project)


def _group_by_distance(db: Connection, radius_m: float) -> None:
    """Create `grouped` (point, unit, leader). A site's crashes move as one unit. A year's busiest junctions lead."""
    db.execute("""
        create or replace temp table units as
        with parts as (
            select point, year, coalesce(site, point) as centre
            from places left join sites using (point) anti join on_routes using (point) where latitude is not null
        ), ordered as (
            select centre, latitude, longitude, row_number() over (
                order by year, if(kind = 'junction', crashes, 0) desc, date, time, crash_id) - 1 as unit
            from (select centre, year, count(*) as crashes from parts group by all)
            join (select point as centre, * from places) using (centre, year)
        )
        from parts join ordered using (centre)
    """)
    units = db.sql("select distinct unit, centre, latitude, longitude from units order by unit").df()
    db.register("leaders", units.assign(leader=units["centre"].to_numpy()[group_points(in_space(units), radius_m)]))
    db.execute(
        "create or replace temp table grouped as select point, unit, leader from units join leaders using (unit)"
    )


def _describe(db: Connection, project: Project) -> None:
    along = (
        f"' mile ' || round(centre_km / {KM_PER_MILE}, 2)" if project.display_units == "us" else "' km ' || centre_km"
    )
    db.execute(f"""
        create or replace temp table locations as
        with labelled as (
            select location_id, case kind when 'junction' then 1 when 'address' then 2 else 3 end as precedence,
                kind, name, count(*) as crashes
            from members join places using (point) where name is not null group by all
        ), names as (
            from labelled
            qualify row_number() over (partition by location_id order by precedence, crashes desc, name) = 1
        ), sections as (
            select distinct location_id, route || {along} as name, route, centre_km from on_routes
        ), summary as (
            select location_id, round(median(latitude), 6) as latitude,
                round(quantile_disc(longitude, 0.5), 6) as longitude,
                min(route) as route, arg_min(position_km, (route, position_km)) as position_km,
                avg(at_junction::int) >= 0.5 as at_junction, min(district) as district
            from members join places using (point) group by location_id
        )
        select location_id,
            coalesce(sections.name, names.name, concat_ws(', ', summary.route, district,
                format('near {{:.4f}}, {{:.4f}}', latitude, longitude))) as name,
            case when sections.name is not null then 'route' else coalesce(kind, 'point') end as kind,
            latitude, longitude, summary.route, coalesce(centre_km, position_km) as position_km,
            if(kind = 'junction', true, at_junction) as at_junction, district
        from summary left join sections using (location_id) left join names using (location_id)
        order by location_id
    """)
