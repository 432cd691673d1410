"""Put every crash in its place, by the most trustworthy means that it allows. No crash is dropped."""

from duckdb import DuckDBPyRelation

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.enrich.coordinates import clear_impossible, clear_outliers, clear_stand_ins
from crashrisk_pipeline.enrich.geocoding import geocode
from crashrisk_pipeline.enrich.linear import stretch_at_crashes
from crashrisk_pipeline.enrich.locations import assign_locations, borrow_coordinates, find_sites
from crashrisk_pipeline.enrich.places import note, start_places
from crashrisk_pipeline.enrich.shapes import Districts, Roads, has_shapes
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.store import Connection, Tables

LIMIT_TOLERANCE_KMH = 3  # 50 km/h and 30 mph are one limit


def locate(db: Connection, project: Project) -> Tables:
    """`crashes` with `located_by` and `location_id`, their `locations`, the `unlocated`, and `location_notes`."""
    roads = Roads(db) if has_shapes(db, "roads") else None
    districts = Districts(db) if has_shapes(db, "districts") else None
    start_places(db)
    db.execute("update places set located_by = 'coordinates' where latitude is not null")
    clear_impossible(db)
    clear_stand_ins(db)
    _apply_corrections(db)
    _check(db, districts)

    if roads:
        roads.place_by_position()
        roads.place_at_crossings()
    find_sites(db)
    borrow_coordinates(db)
    if project.geocoder:
        geocode(db, project, project.geocoder)
    if db.sql("from places where located_by in ('road crossing', 'geocoder') limit 1").fetchall():
        _check(db, districts)  # either may have found a place of the same name in another town
    db.execute("update places set located_by = 'route' where located_by is null and route || position_km is not null")

    if roads:
        roads.snap(project.locating.snap_m)
    if districts:
        districts.fill()
    _note_speed_limits(db)
    find_sites(db)
    assign_locations(db, project)
    return {
        "crashes": _located_crashes(db),
        "locations": db.table("locations"),
        "unlocated": _unlocated(db),
        "location_notes": _notes(db),
    }


def _check(db: Connection, districts: Districts | None) -> None:
    clear_outliers(db)
    if districts:
        districts.check()


def _apply_corrections(db: Connection) -> None:
    """Create `fixes`, and apply them. A correction needs a year only where its id is used in several."""
    faults = {
        "needs latitude and longitude, or a position_km": """
            (latitude is null) <> (longitude is null) or coalesce(latitude, position_km) is null""",
        "has impossible coordinates; are they swapped?": "abs(latitude) > 90 or abs(longitude) > 180",
        "fits crashes of several years; add a year column": """
            year is null and crash_id in (
                select crash_id from places semi join corrections using (crash_id) group by 1 having count(*) > 1)""",
    }
    for fault, where in faults.items():
        if rows := db.sql(f"select crash_id from corrections where {where} order by 1 limit 1").fetchall():
            raise UserError(f"The correction of crash '{rows[0][0]}' {fault}")
    db.execute("""
        create or replace temp table fixes as
        select point, c.latitude, c.longitude, c.route, c.position_km
        from (select *, row_number() over () as line from corrections) as c
        join places as p on p.crash_id = c.crash_id and coalesce(c.year = p.year, true)
        qualify line = max(line) over (partition by point);

        update places set located_by = 'correction',
            latitude = coalesce(f.latitude, places.latitude), longitude = coalesce(f.longitude, places.longitude),
            route = coalesce(f.route, places.route), position_km = coalesce(f.position_km, places.position_km)
        from fixes as f where places.point = f.point
    """)


def _note_speed_limits(db: Connection) -> None:
    inventory = "(select route, year, direction, from_km, to_km, speed_limit_kmh as inventory_kmh from roads)"
    limits = stretch_at_crashes(db, inventory, "(from places where speed_limit_kmh is not null)")
    differing = f"""point in (
        select point from places join ({limits.sql_query()}) using (year, crash_id)
        where abs(speed_limit_kmh - inventory_kmh) > {LIMIT_TOLERANCE_KMH})"""
    note(db, "The reported speed limit differs from the inventory's, which road models use", differing)


def _located_crashes(db: Connection) -> DuckDBPyRelation:
    changed = ("latitude", "longitude", "route", "position_km", "district")
    db.execute(f"""
        create or replace temp table located as
        select {", ".join(changed)}, located_by, location_id from places left join members using (point) order by point
    """)
    return db.sql(f"""
        select crashes.* replace ({", ".join(f"located.{name} as {name}" for name in changed)}),
            located.located_by, located.location_id
        from crashes positional join located
    """)


def _unlocated(db: Connection) -> DuckDBPyRelation:
    return db.sql("""
        select year, crash_id, date, severity, killed, coalesce(name, route) as place,
            coalesce(reasons, 'No coordinates') || case
                when key is null then '. No junction, address or position on a route is given'
                when not is_ambiguous then '. No other crash there has coordinates' else '' end as reason
        from places left join (
            select point, string_agg(problem || coalesce(' (' || detail || ')', ''), '. ' order by rowid) as reasons
            from findings where is_reason group by point
        ) using (point)
        where located_by is null
        order by coalesce(killed, (severity = 'K')::int, 0) desc,
            list_position(['K', 'A', 'B', 'I', 'C', 'O'], severity), year, crash_id
    """)


def _notes(db: Connection) -> DuckDBPyRelation:
    note(db, "Latitude and longitude were swapped, and are put right", "located_by = 'swapped coordinates'")
    return db.sql("""
        select problem, count(distinct point) as crashes,
            arg_min(concat('crash ', crash_id, ' of ', year, ': ' || detail), (point, detail)) as example
        from findings join places using (point) group by problem
        union all
        select 'A correction names no crash of the years analysed', count(*), 'crash ' || min(crash_id)
        from corrections as c anti join places as p on p.crash_id = c.crash_id and coalesce(c.year = p.year, true)
        having count(*) > 0
        order by crashes desc, problem
    """)
