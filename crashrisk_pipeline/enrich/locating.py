"""Put every crash in its place."""

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.store import Connection, Tables


def locate(db: Connection, project: Project) -> Tables:
    db.execute("""
        create or replace temp table placed as
        select *, case when latitude is not null then 'coordinates' when position_km is not null then 'route' end
                as located_by,
            coalesce(round(latitude, 3) || ',' || round(longitude, 3), route || ' km ' || round(position_km, 1))
                as location_id
        from crashes
    """)
    return {
        "crashes": db.table("placed"),
        "locations": db.sql("""
            select location_id, location_id as name, 'point' as kind, min(latitude) as latitude,
                min(longitude) as longitude, min(route) as route, min(position_km) as position_km,
                bool_or(at_junction) as at_junction, min(district) as district
            from placed where location_id is not null group by all order by 1
        """),
        "unlocated": db.sql("""
            select year, crash_id, date, severity, killed, address as place, 'no coordinates' as reason
            from placed where located_by is null order by 1, 2
        """),
        "location_notes": db.sql("select '' as problem, 0::bigint as crashes, '' as example limit 0"),
    }
