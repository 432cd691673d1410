"""The roads that the crash files do not cover, as where one county's crashes meet a whole state's inventory.

Such roads would pass for safe ones, and flatter every ranking.
"""

from duckdb import DuckDBPyRelation

from crashrisk_pipeline.store import Connection

SILENT_CRASHES = 50  # a gap between crashes is silent if, at the network's rate, it should have had this many
SILENT_SHARE = 0.25  # of the length. With less, the gaps are taken to be safe roads

COVERED_ROADS = """(
    from roads anti join uncovered_roads as gap
        on roads.route = gap.route and least(roads.from_km, roads.to_km) > gap.from_km
        and greatest(roads.from_km, roads.to_km) < gap.to_km
)"""


def uncovered_roads(db: Connection) -> DuckDBPyRelation:
    """route, from_km, to_km and length_share of each gap. There are none where the files cover the inventory."""
    return db.sql(f"""
        with seen as (
            select route, position_km from crashes semi join roads using (route) where position_km is not null
        ), gaps as (
            select route, position_km as from_km,
                lead(position_km, 1, 'infinity') over (partition by route order by position_km) as to_km
            from (from seen union select route, '-infinity'::double from roads)
        ), stretches as (
            select route, least(from_km, to_km) as start_km, greatest(from_km, to_km) as end_km,
                end_km - start_km as km, km * coalesce(aadt, median(aadt) over (), 1) as traffic
            from roads
        ), measured as (
            select gaps.*, sum(km) / (select sum(km) from stretches) as length_share,
                sum(traffic) / nullif((select sum(traffic) from stretches), 0) * (select count(*) from seen)
                    >= {SILENT_CRASHES} as is_silent
            from stretches asof join gaps on stretches.route = gaps.route and start_km > gaps.from_km
            where end_km < gaps.to_km group by all
        )
        select route, from_km, to_km, round(length_share, 9) as length_share from measured
        where (is_silent or isinf(from_km) or isinf(to_km))
            and (select sum(length_share) from measured where is_silent) >= {SILENT_SHARE}
        order by all
    """)
