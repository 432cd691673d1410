"""The days that each year's files cover."""

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.store import Connection, Tables


def year_coverage(db: Connection, project: Project) -> Tables:
    return {
        "years": db.sql("""
            select year, count(*) as crashes, make_date(year, 1, 1) as first_date, make_date(year, 12, 31) as last_date,
                last_date - first_date + 1 as days, false as is_partial, count(*) filter (severity = 'K') as fatal,
                count(*) filter (severity = 'A') as serious,
                count(*) filter (severity in ('B', 'C', 'I')) as other_injury,
                count(*) filter (severity = 'O') as no_injury, count(*) filter (severity is null) as unknown_severity,
                false as has_shift, null::varchar as note
            from crashes group by year order by year
        """),
        "year_shifts": db.sql("select 0 as year, '' as district, '' as measure, '' as note limit 0"),
    }
