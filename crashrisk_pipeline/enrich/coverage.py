"""The days that each year's files cover, and each year's severity mix."""

from datetime import date

import numpy as np
import pandas as pd

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.enrich.extent import uncovered_roads
from crashrisk_pipeline.enrich.shifts import SEVERITY_COUNTS, find_shifts
from crashrisk_pipeline.store import Connection, Tables

DATED_SHARE = 0.75  # of a year's crashes: with fewer dated, the dates say nothing about the year's span
CHANCE = 1e-5  # a run of days without crashes is missing data if it is less likely than this, and is at least
GAP_DAYS = {"edge": 7, "inner": 28}  # this long, since holidays and weekends empty a few days of any file
NOTES_SHOWN = 3


def year_coverage(db: Connection, project: Project) -> Tables:
    """`years`; `year_shifts`, the sudden changes between them that may be changes of recording; `uncovered_roads`."""
    counted = db.sql("""
        select year, count(*), count(date) filter (year(date) = year),
            list(distinct date order by date) filter (year(date) = year)
        from crashes group by year order by year
    """).fetchall()
    spans = [
        (year, *_span(year, days if dated >= DATED_SHARE * total else [], dated))
        for year, total, dated, days in counted
    ]
    db.register("spans_found", pd.DataFrame(spans, columns=["year", "first_date", "last_date", "days"]))
    db.execute("""
        create or replace temp table spans as
        select year::int as year, first_date::date as first_date, last_date::date as last_date, days::int as days,
            days::int < dayofyear(make_date(year::int, 12, 31)) as is_partial
        from spans_found
    """)
    shifts = find_shifts(db)
    db.register("shifts", shifts.reset_index(names="place"))
    years = db.sql(f"""
        select year, crashes, first_date, last_date, days, is_partial, mix.* exclude (year, crashes),
            note is not null as has_shift, note
        from spans
        join (
            select year, count(*) as crashes, {SEVERITY_COUNTS}, {_adjusted_serious(db)} as adjusted_serious
            from crashes group by year
        ) mix using (year)
        left join (
            select year, concat_ws(' ', array_to_string(list(note order by place)[:{NOTES_SHOWN}], ' '),
                if(count(*) > {NOTES_SHOWN}, format('And {{}} more.', count(*) - {NOTES_SHOWN}), null)) as note
            from shifts group by year
        ) using (year)
        order by year
    """)
    return {"years": years, "year_shifts": shifts, "uncovered_roads": uncovered_roads(db)}


def _adjusted_serious(db: Connection) -> str:
    """A publisher may give each crash's chance of having been serious under one method of recording for all years."""
    if "adjusted_serious" not in db.table("crashes").columns:
        return "null::double"
    chance = "try_cast(adjusted_serious as double)"
    return f"if(count({chance}) > 0, round(sum(coalesce({chance}, (severity = 'A')::int)), 1), null)"


def _span(year: int, days: list[date], crashes: int) -> tuple[date, date, int]:
    """The first and last day covered, and how many days are. No dates means the whole year."""
    first, last = date(year, 1, 1), date(year, 12, 31)
    length = (last - first).days + 1
    if not days:
        return first, last, length

    def is_missing(gap: int, kind: str) -> bool:
        return gap >= GAP_DAYS[kind] and crashes * (1 - gap / length) ** crashes < CHANCE

    # Files tend to be cut at a month's end, which a sparse file's last crash falls short of.
    month_start = days[0].replace(day=1)
    month_end = (pd.Timestamp(days[-1]) + pd.offsets.MonthEnd(0)).date()
    usual_gap = ((days[-1] - days[0]).days + 1) / crashes
    if is_missing((days[0] - first).days, "edge"):
        first = month_start if (days[0] - month_start).days <= 5 * usual_gap else days[0]
    if is_missing((last - days[-1]).days, "edge"):
        last = month_end if (month_end - days[-1]).days <= 5 * usual_gap else days[-1]
    gaps = np.diff([day.toordinal() for day in days]) - 1
    return first, last, (last - first).days + 1 - sum(int(gap) for gap in gaps if is_missing(gap, "inner"))
