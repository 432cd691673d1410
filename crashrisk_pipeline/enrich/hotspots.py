"""Where crashes recur: the ranked hot spots and the crash-frequency (CF) datasets."""

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.schema import KSI
from crashrisk_pipeline.store import Connection, Tables

CF_LEVELS = (2, 3, 4, 5, 8, 10)


def find_hotspots(db: Connection, project: Project) -> Tables:
    """`hotspots`, and the crashes at them. The dataset CF >= n is `cf_crashes` where `location_crashes` >= n."""
    db.execute(f"""
        create or replace temp table recurring as
        select location_id, count(*) as crashes, count(*) filter (severity in {KSI}) as ksi,
            sum(coalesce(killed, (severity = 'K')::int, 0))::bigint as killed,
            min(year) as first_year, max(year) as last_year
        from crashes where location_id is not null
        group by location_id having count(*) >= {min(CF_LEVELS)}
    """)
    return {
        "hotspots": db.sql("""
            select location_id, name, crashes,
                row_number() over (order by crashes desc, ksi desc, killed desc, location_id) as rank,
                ksi, killed, first_year, last_year, locations.* exclude (location_id, name)
            from recurring join locations using (location_id) order by rank
        """),
        "cf_crashes": db.sql("""
            select year, crash_id, location_id, recurring.crashes as location_crashes
            from crashes join recurring using (location_id) order by year, crash_id
        """),
        "cf_datasets": db.sql(f"""
            select min_crashes, count(location_id) as locations, coalesce(sum(crashes), 0)::bigint as crashes
            from unnest({list(CF_LEVELS)}) as levels(min_crashes) left join recurring on crashes >= min_crashes
            group by min_crashes order by min_crashes
        """),
    }
