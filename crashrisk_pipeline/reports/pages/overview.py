"""How many crashes there are, how severe, when and where."""

import calendar

import pandas as pd

from crashrisk_pipeline.reports import colours
from crashrisk_pipeline.reports.blocks import Callout, Content, KeyFigures, SideBySide
from crashrisk_pipeline.reports.charts import Bars
from crashrisk_pipeline.reports.colour_charts import Matrix
from crashrisk_pipeline.reports.columns import counted
from crashrisk_pipeline.reports.page import Page, Section
from crashrisk_pipeline.reports.tables import Table
from crashrisk_pipeline.schema import TABLES
from crashrisk_pipeline.store import Connection

_SEVERITY_NAMES = {
    "K": "Fatal",
    "A": "Serious injury",
    "B": "Minor injury",
    "C": "Slight or possible injury",
    "I": "Injury, level unknown",
    "O": "Damage only",
    None: "Unknown",
}
_MIX = {
    "fatal": colours.RISK[4],
    "serious": colours.RISK[2],
    "other_injury": colours.BLUES[2],
    "no_injury": colours.BLUES[1],
    "unknown_severity": colours.GREY,
}
_CIRCUMSTANCES = ("district", "mode", "crash_type", "light", "surface")


def count(db: Connection, rows: str) -> int:
    return db.sql(f"select count(*) from {rows}").fetchall()[0][0]


def period(db: Connection) -> str:
    first, last = db.sql("select min(year), max(year) from years").fetchall()[0]
    return "" if first is None else str(first) if first == last else f"{first} to {last}"


def severe(db: Connection) -> str:
    """Some publishers do not tell serious injuries from slight ones."""
    return "fatal or serious" if count(db, "crashes where severity = 'A'") else "fatal"


def crash_figures(db: Connection) -> KeyFigures:
    """A total is shown only where the files can give it: an unknown is never written as 0."""
    totals = db.sql("""
        select count(*), nullif(count(*) filter (severity in ('K', 'A')), 0), sum(killed), sum(injured),
            count(*) - count(killed), count(*) - count(injured)
        from crashes
    """).fetchall()[0]
    crashes, ksi, killed, injured, killed_unknown, injured_unknown = totals
    figures = [
        (crashes, "crashes", period(db)),
        (ksi, f"{severe(db)} crashes", f"{(ksi or 0) / crashes:.1%} of all"),
        (killed, "people killed", f"not stated for {killed_unknown:,} crashes" if killed_unknown else ""),
        (injured, "people injured", f"not stated for {injured_unknown:,} crashes" if injured_unknown else ""),
    ]
    return KeyFigures([(f"{value:,}", label, note) for value, label, note in figures if value is not None])


def crash_headline(db: Connection) -> str:
    text = f"This report covers {counted(count(db, 'crashes'), 'crash', 'crashes')} ({period(db)})."
    for name, crashes in db.sql("select name, crashes from hotspots order by rank, location_id limit 1").fetchall():
        text += f" The location with the most is {name}, with {crashes:,}."
    return text


def top_locations(db: Connection, limit: int) -> Table | None:
    rows = db.sql(f"""
        select rank, name, district, crashes, ksi, killed from hotspots order by rank, location_id limit {limit}
    """).df()
    if rows.empty:
        return None
    if not count(db, "crashes where severity is not null"):
        rows = rows.drop(columns="ksi")
    if not count(db, "crashes where killed is not null"):
        rows = rows.drop(columns="killed")
    return Table(
        rows.dropna(axis=1, how="all"),
        title="Locations with the most crashes",
        note="Plain counts: a busy place can have many crashes without being unusually dangerous.",
        labels={"name": "Location", "ksi": severe(db).capitalize()},
        bars=["crashes"],
        rows=10,
    )


def overview_page(db: Connection) -> Page | None:
    if not count(db, "crashes"):
        return None
    sections = [
        Section("Trend", _trend(db)),
        Section("Severity and circumstances", [SideBySide([_severity(db), *_circumstances(db)])]),
        Section("Time of day", [_hour_by_weekday(db)]),
        Section("Top locations", [top_locations(db, 200)]),
    ]
    return Page("The crashes", crash_headline(db), [crash_figures(db)], sections)


def _trend(db: Connection) -> list[Content]:
    years = db.sql("from years order by year").df().set_index("year")
    notes = [f"{year}: {note}" for year, note in years["note"].dropna().items() if note]
    years = years.reindex(range(years.index.min(), years.index.max() + 1))
    is_missing, is_partial = years["crashes"].isna(), years["is_partial"].eq(True).fillna(False)
    remarks = pd.Series("", years.index).mask(is_partial, " (part\u00a0year)").mask(is_missing, " (no\u00a0data)")
    years = years.assign(label=years.index.astype(str) + remarks, is_partial=is_partial)
    mix = [name for name in _MIX if years[name].sum()]
    # A change of reporting method is no trend, so the publisher's adjustment is used where every year has it.
    serious = "adjusted_serious" if years["adjusted_serious"][~is_missing].notna().all() else "serious"
    worst = [name for name in ("fatal", serious) if years[name].sum()]
    note = "A hatched year is only partly covered by the files, so its bar is no sign of a fall." * bool(
        is_partial.any()
    )
    charts = [
        Bars(
            years,
            "label",
            columns,
            title=title,
            labels={"label": "Year", "no_injury": "Damage only", "adjusted_serious": "Serious, adjusted for method"},
            palette=[_MIX[name.removeprefix("adjusted_")] for name in columns],
            hatch="is_partial",
            stacked=True,
            vertical=True,
            height=290,
            layout={"showlegend": True},
        )
        for title, columns in (("All crashes", mix), ("The most severe", worst))
        if columns and len(years) > 1
    ]
    return [SideBySide(charts) if charts else None, note, *(Callout(text, "caution") for text in notes), _months(db)]


def _months(db: Connection) -> Bars | None:
    """A month without a crash has no bar: it cannot be told from a month without a file."""
    months = db.sql("select date_trunc('month', date) as month, count(*) as crashes from crashes group by all").df()
    crashes = months.dropna().set_index("month")["crashes"].sort_index()
    if len(crashes) < 2:
        return None
    crashes = crashes.asfreq("MS").tail(240)
    rows = pd.DataFrame({"month": crashes.index.strftime("%b %Y"), "crashes": crashes.to_numpy()})
    every = 12 if len(rows) > 36 else 3 if len(rows) > 12 else 1
    ticks = {"tickvals": rows.index[::every], "ticktext": rows["month"][::every]}
    return Bars(rows, "month", "crashes", title="Crashes by month", vertical=True, height=230, layout={"xaxis": ticks})


def _severity(db: Connection) -> Table:
    found = dict(db.sql("select severity, count(*) from crashes group by all").fetchall())
    rows = [(name, found[code]) for code, name in _SEVERITY_NAMES.items() if code in found]
    return _shares(pd.DataFrame(rows, columns=["severity", "crashes"]))


def _circumstances(db: Connection) -> list[Table]:
    tables = []
    for column in TABLES["crashes"].columns:
        if column.name in _CIRCUMSTANCES and count(db, f"crashes where {column.name} is not null"):
            rows = db.sql(f"""
                select coalesce(upper(left({column.name}, 1)) || {column.name}[2:], 'Unknown') as {column.name},
                    count(*) as crashes
                from crashes group by all order by crashes desc, 1
            """)
            tables.append(_shares(rows.df()))
    return tables


def _shares(rows: pd.DataFrame) -> Table:
    return Table(rows.assign(share=rows["crashes"] / rows["crashes"].sum()), bars=["share"], rows=6, limit=50)


def _hour_by_weekday(db: Connection) -> Matrix | None:
    timed = "crashes where date is not null and time is not null"
    if not (known := count(db, timed)):
        return None
    cells = db.sql(f"""
        select day, hour, count(crash.day) as crashes
        from range(7) days(day) cross join range(24) hours(hour)
        left join (select isodow(date) - 1 as day, hour(time) as hour from {timed}) crash using (day, hour)
        group by all order by all
    """).df()
    untimed = count(db, "crashes") - known
    return Matrix(
        cells.assign(day=[calendar.day_abbr[day] for day in cells["day"]]),
        "day",
        "hour",
        "crashes",
        title="Crashes by hour and day of the week",
        note=f"Left out for want of a date or a time: {counted(untimed, 'crash', 'crashes')}." if untimed else "",
        labels={"hour": "Hour (local time)"},
    )
