"""The front page's own parts. `templates/front.html` puts the studies' findings before them."""

from crashrisk_pipeline.reports.blocks import Content, Sentences
from crashrisk_pipeline.reports.columns import counted
from crashrisk_pipeline.reports.page import Page, Section
from crashrisk_pipeline.reports.pages.overview import count, crash_figures, crash_headline, top_locations
from crashrisk_pipeline.store import Connection

_STATUSES = {"skipped": "was skipped", "failed": "failed", "pending": "has not run yet"}


def front_page(db: Connection, reported: list[str]) -> Page:
    """`reported` names the studies that have results."""
    has_crashes = count(db, "crashes") > 0
    crashes: list[Content] = [crash_figures(db), None if reported else top_locations(db, 10)] if has_crashes else []
    changes = _changes(db)
    absent = [
        (f"{title} {_STATUSES.get(status, 'has no results')}.", reason or "")
        for study, title, status, reason in db.sql("select study, title, status, reason from studies").fetchall()
        if study not in reported
    ]
    sections = [
        Section("What changed since the last data", [Sentences(changes, numbered=False)] if changes else []),
        Section("The crashes", crashes if reported else []),
        Section("Studies without results", [Sentences(absent, numbered=False)] if absent else []),
    ]
    return Page(
        "Summary", crash_headline(db) if has_crashes else "This project has no crash records.", crashes, sections
    )


def _changes(db: Connection) -> list[tuple[str, str]]:
    """A sentence for each kind of change, with its years or its sites below."""
    sentences = []
    for kind in ("new", "revised", "removed", "entered", "left"):
        rows = db.execute("select subject, count from changes where kind = ? order by all", [kind]).fetchall()
        if not rows:
            continue
        if kind in ("entered", "left"):
            sentences.append((f"{counted(len(rows), 'site')} {kind} the top list.", "; ".join(str(s) for s, _ in rows)))
        else:
            crashes = counted(sum(number for _, number in rows), f"{kind} crash", f"{kind} crashes")
            sentences.append((f"{crashes}.", "; ".join(f"{number:,} in {year}" for year, number in rows)))
    return sentences
