"""Matched case-control sampling: each crash, and the same place and time of day on days without one."""

import pandas as pd

from crashrisk_pipeline.errors import MissingInputsError
from crashrisk_pipeline.store import Connection, literal
from crashrisk_pipeline.studies.crash_precursors.settings import PrecursorSettings
from crashrisk_pipeline.studies.crash_precursors.variables import (
    SLOT_END,
    SLOT_S,
    SLOTS_A_DAY,
    complete_windows,
    define_measured,
)

# Why a crash is lost, in the order in which the steps are taken.
LOSSES = {
    "place": "No position on a route that has detectors",
    "time": "No date and time, or a time beside a change of the clocks",
    "direction": "No direction of travel",
    "repeat": "A repeat call about an earlier crash",
    "site": "Without two working detectors close by on each side",
    "period": "Outside the period of the readings",
    "secondary": "Secondary: traffic was already disturbed by an incident",
    "readings": "Too many readings missing or imputed",
    "controls": "No undisturbed day to compare with",
}


def match(db: Connection, settings: PrecursorSettings, timezone: str) -> None:
    """Make `detector_sites`, `site_days`, `crash_fates` (the step that lost each crash, if any) and `samples`."""
    for table in ("detectors", "readings"):
        if not db.sql(f"select 1 from {table} limit 1").fetchall():
            raise MissingInputsError("It needs a detectors table and their five-minute readings.")
    define_measured(db, settings)
    _find_sites(db, settings)
    _find_events(db, settings)
    _find_cases(db, settings, timezone)
    _draw_controls(db, settings)


def _find_sites(db: Connection, settings: PrecursorSettings) -> None:
    """A site is the road between two neighbouring detectors. `along_km` grows in the direction of travel."""
    db.execute(f"""
        create temp macro along(km, direction) as if(direction = 'decreasing', -km, km);

        create temp table detector_days as
        select detector_id, slot // {SLOTS_A_DAY} as day, count(*) as readings from measured group by all;

        create temp table detector_sites as
        with working as (
            select detector_id, min(day) as first_day, max(day) as last_day, sum(readings) as readings
            from detector_days group by detector_id
        ), placed as (
            select detector_id, route, side as direction, position_km, latitude, longitude, first_day, last_day,
                along(position_km, side) as along_km
            from detectors join working using (detector_id), unnest(['increasing', 'decreasing']) as sides(side)
            where coalesce(direction, side) = side
            qualify row_number() over (partition by route, side, position_km order by readings desc, detector_id) = 1
        ), neighbours as (
            select route, direction, position_km, latitude, longitude, along_km,
                lead(position_km) over road as next_km, lead(along_km) over road as along_end_km,
                lead(along_km, 2) over road - lag(along_km) over road as span_km,
                list(detector_id) over four as detector_ids,
                min(first_day) over four as first_day, max(last_day) over four as last_day
            from placed
            window road as (partition by route, direction order by along_km),
                four as (road rows between 1 preceding and 2 following)
        )
        select concat_ws(':', route, direction, round(position_km, 6)) as site_id, route, direction,
            least(position_km, next_km) as from_km, greatest(position_km, next_km) as to_km, latitude, longitude,
            detector_ids, along_km, along_end_km, first_day, last_day
        from neighbours where span_km <= {settings.max_span_km}
        order by route, direction, from_km;

        -- The days that both the readings and the crash files cover: on any other, a control might hide a crash.
        create temp table site_days as
        select site_id, day
        from detector_sites join (select distinct day from detector_days) on day between first_day and last_day
        semi join years on date '1970-01-01' + day between first_date and last_date;
    """)


def _find_events(db: Connection, settings: PrecursorSettings) -> None:
    """Every crash and incident, timed in seconds from 1970. One without a direction is near both carriageways."""
    db.execute(f"""
        create temp table events as
        select row_number() over (order by second, year, crash_id) as event_id, *,
            second + (60 * (coalesce(duration_min, 0) + {settings.clear_min}))::bigint as clear_second
        from (
            select year, crash_id, route, direction, position_km, epoch_ms(date + time) // 1000 as second from crashes
            union all by name
            select route, direction, position_km, epoch_ms(date + time) // 1000 as second, duration_min from incidents
        )
        where route in (select route from detectors) and position_km is not null;

        -- A row for each day that an event touches, so that joins in time are on equality and stay linear.
        create temp table event_days as
        select *, unnest(range(second // 86400 - 1, clear_second // 86400 + 1)) as day from events;

        create temp macro is_near(a, b, km) as
            coalesce(a.direction = b.direction, true) and abs(a.position_km - b.position_km) <= km + 1e-6;
    """)


def _find_cases(db: Connection, settings: PrecursorSettings, timezone: str) -> None:
    """A crash takes the time of the first call about it, which may be in the incident log."""
    db.execute(f"""
        create temp table cases as
        with earlier as (
            select crash.event_id, other.second as other_second, other.crash_id is not null as is_crash,
                is_near(crash, other, {settings.repeat_km})
                    and crash.second - other.second <= 60 * {settings.repeat_min} as is_same
            from events as crash
            join event_days as other on other.route = crash.route and other.day = crash.second // 86400
            where crash.crash_id is not null and other.event_id < crash.event_id and (is_same or (
                is_near(crash, other, {settings.nearby_km})
                and other.second < crash.second and crash.second < other.clear_second
            ))
        ), history as (
            select event_id, min(other_second) filter (is_same) as first_call,
                bool_or(is_same and is_crash) as is_repeat, bool_or(not is_same) as is_secondary
            from earlier group by event_id
        ), timed as (
            select events.* exclude (second), coalesce(first_call, second) as second, is_repeat, is_secondary,
                along(position_km, direction) as along_km
            from events left join history using (event_id) where crash_id is not null
        )
        select timed.*, site_id, event_id as window_id, second // 86400 as day,
            ((second - 60 * {settings.lead_min}) // {SLOT_S})::int - 1 as slot
        from timed left join detector_sites as site on site.route = timed.route and site.direction = timed.direction
            and timed.along_km >= site.along_km and timed.along_km < site.along_end_km;

        -- Local times cannot be put in order across the hour that repeats.
        create temp macro utc(second) as epoch(timezone({literal(timezone)}, make_timestamp_ms(second * 1000)));
        create temp macro is_clock_steady(second) as utc(second + 3600) - utc(second - 7200) = 10800;

        create temp table crash_fates as
        select year, crash_id, event_id, case
            when event_id is null then 'place'
            when second is null or not is_clock_steady(second) then 'time'
            when direction is null then 'direction'
            when is_repeat then 'repeat'
            when site_id is null then 'site'
            when (site_id, day) not in (select (site_id, day) from site_days) then 'period'
            when is_secondary then 'secondary'
            when window_id not in {complete_windows("cases")} then 'readings'
        end as lost_at
        from (select year, crash_id from crashes) left join cases using (year, crash_id);
    """)


def _draw_controls(db: Connection, settings: PrecursorSettings) -> None:
    """Controls pass the tests that cases pass, or the models would learn the difference between the tests."""
    db.execute(f"""
        create temp macro is_weekend(day) as isodow(date '1970-01-01' + day::int) > 5;

        create temp table candidates as
        with shifted as (
            select event_id, year, crash_id, site_id, route, direction, position_km, shift, day + shift as day,
                second + 86400 * shift as second, slot + {SLOTS_A_DAY} * shift as slot
            from cases semi join (from crash_fates where lost_at is null) using (event_id),
                generate_series(-{settings.control_days}, {settings.control_days}) as shifts(shift)
            where shift <> 0 and is_weekend(cases.day + shift) = is_weekend(cases.day)
        ), disturbed as (
            select control.event_id, shift
            from shifted as control join event_days as other using (route, day)
            where is_near(control, other, {settings.nearby_km})
                and control.second between other.second - 60 * {settings.clear_min} and other.clear_second
        )
        select *, row_number() over (order by event_id, shift) as window_id
        from shifted semi join site_days using (site_id, day) anti join disturbed using (event_id, shift)
        where is_clock_steady(second);

        create temp table controls as
        from candidates semi join {complete_windows("candidates")} using (window_id)
        qualify row_number() over (
            partition by event_id order by md5(concat_ws(':', {settings.seed}, year, crash_id, shift))
        ) <= {settings.controls};

        update crash_fates set lost_at = 'controls'
        where lost_at is null and event_id not in (select event_id from controls);

        create temp table samples as
        select row_number() over (order by event_id, target desc, slot) as window_id,
            year || ':' || crash_id as group_id, target, year, crash_id, site_id, slot,
            make_timestamp_ms(second * 1000) as local_time,
            {SLOT_END} as readings_end
        from (
            select *, 1 as target from cases semi join controls using (event_id)
            union all by name
            select *, 0 as target from controls
        );
    """)


def funnel(db: Connection) -> pd.DataFrame:
    """How many crashes each step lost, and how many it left."""
    counts = dict(db.sql("select lost_at, count(*) from crash_fates group by lost_at").fetchall())
    lost = pd.Series([counts.get(step, 0) for step in LOSSES])
    left = sum(counts.values()) - lost.cumsum()
    return pd.DataFrame({"step": list(LOSSES), "reason": list(LOSSES.values()), "lost": lost, "remaining": left})


def exposure(db: Connection) -> pd.DataFrame:
    """The crashes that happened at the sites, whether or not they could be studied, and the time they had to."""
    return db.sql("""
        select (select count(*) from detector_sites) as sites, (select count(*) from site_days) as site_days,
            count(*) as crashes
        from crash_fates where lost_at is null or lost_at in ('secondary', 'readings', 'controls')
    """).df()
