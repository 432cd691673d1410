"""Accounts for every row received, every value cleared and every crash that has no place."""

import pandas as pd

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.reports.blocks import Callout, Content, KeyFigures
from crashrisk_pipeline.reports.columns import counted
from crashrisk_pipeline.reports.page import Page, Section
from crashrisk_pipeline.reports.pages.overview import count
from crashrisk_pipeline.reports.tables import Table
from crashrisk_pipeline.store import Connection

_FATES = ["kept", "rejected", "filtered", "superseded"]
_LISTED = 500
_MOST_FILES = 5000


def data_quality_page(db: Connection, project: Project) -> Page:
    files = db.sql(f'select "table", file, received, {", ".join(_FATES)} from files').df()
    totals = files[["received", *_FATES]].sum()
    unbalanced = files["file"][files["received"] != files[_FATES].sum(axis=1)]
    headline = f"{counted(totals['received'], 'row')} came in {counted(files['file'].nunique(), 'file')}"
    headline += ", and every one is accounted for." if unbalanced.empty else "."
    summary = [
        KeyFigures([(f"{total:,.0f}", f"rows {fate}") for fate, total in totals.items()]),
        None if unbalanced.empty else Callout(f"The rows do not add up in {', '.join(unbalanced)}.", "caution"),
    ]
    sections = [
        Section("Rows received", _reconciliation(db, project, files)),
        Section("Rejected rows", _rejected(db)),
        Section("Cleared values and warnings", [_listing(db, "data_notes", 'rows desc, "table", file, problem')]),
        Section("Locating", _locating(db) if count(db, "crashes") else []),
    ]
    return Page("Data quality", headline, summary, sections)


def _listing(db: Connection, table: str, order: str = "", title: str = "") -> Table:
    rows = db.sql(f"from {table} {'order by ' + order if order else ''} limit {_LISTED}").df()
    total = count(db, table)
    note = "The database and the CSV exports have them all." if total > _LISTED else ""
    return Table(rows, title=title, note=note, limit=_LISTED, total=total)


def _reconciliation(db: Connection, project: Project, files: pd.DataFrame) -> list[Content]:
    by_table = files.groupby("table", sort=False, as_index=False).agg(
        files=("file", "size"), **{name: (name, "sum") for name in ["received", *_FATES]}
    )
    years = db.sql("select year, crashes, first_date, last_date, is_partial from years order by year").df()
    labels = {"first_date": "Covered from", "last_date": "Covered to", "is_partial": "Part year"}
    outside = files["kept"][files["table"] == "crashes"].sum() - years["crashes"].sum()
    chosen = f"The setting `years` leaves out {counted(outside, 'kept crash', 'kept crashes')} of other years."
    return [
        "In each file, received = kept + rejected + filtered + superseded. A rejected row could not be used. "
        "A filtered row was left out by its source's settings. A superseded row has a later version in another file, "
        "or was merged into another row, as where a file has a row for each person in a crash. "
        "A file that feeds two tables is counted for each.",
        Table(by_table, title="By table"),
        Table(files, title="By file", limit=_MOST_FILES),
        Table(years, title="Crashes by year", note=chosen if project.years else "", labels=labels)
        if len(years)
        else None,
    ]


def _rejected(db: Connection) -> list[Content]:
    if not count(db, "rejected_rows"):
        return ["No row was rejected."]
    reasons = db.sql(
        'select "table", reason, count(*) as rows from rejected_rows group by all order by rows desc, 1, 2'
    )
    return [Table(reasons.df(), title="By reason"), _listing(db, "rejected_rows", "file, line", "The rows")]


def _locating(db: Connection) -> list[Content]:
    ways = db.sql("""
        select coalesce(located_by, 'not located') as located_by, count(*) as crashes,
            count(*) / sum(count(*)) over () as share, count(latitude) as on_the_map
        from crashes group by 1 order by crashes desc, 1
    """).df()
    crashes, unlocated = count(db, "crashes"), count(db, "unlocated")
    if unlocated:
        share = min(1 - unlocated / crashes, 0.999)  # never rounded up to all
        text = f"{share:.1%} of the crashes are located. The other {unlocated:,} stay in every total."
    else:
        text = "Every crash is located."
    return [
        text,
        Table(ways, title="How crashes were located", bars=["share"]),
        _listing(db, "location_notes", title="Problems with places") if count(db, "location_notes") else None,
        _listing(db, "unlocated", title="Crashes without a place, deaths first") if unlocated else None,
    ]
