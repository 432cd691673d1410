"""What a reader needs to judge and to repeat the report."""

from crashrisk_pipeline.reports.page import Page, Section
from crashrisk_pipeline.reports.tables import Table
from crashrisk_pipeline.store import Connection

_HEADLINE = "These inputs, settings and versions made this report. The same ones make it again."
_VERDICTS = (
    "Each score is from rows that the model was not trained on, unless the study's page says that it follows a "
    "published protocol. A model's baseline is the best that a constant prediction can score, and a ranking's is the "
    "standard method. It is beaten only where "
    "the 95% interval of the difference excludes zero. A factor's importance shows association, not cause."
)


def methods_page(db: Connection) -> Page:
    verdicts = db.sql("""
        select title as study, cell as model, metric, value, low, high, baseline, beats_baseline
        from verdicts join studies using (study) order by title
    """).df()
    scores = Table(
        verdicts,
        labels={"value": "Score", "low": "95% low", "high": "95% high"},
        formats=dict.fromkeys(["value", "low", "high", "baseline"], ".3f"),
    )
    sections = [Section("How far to trust the models", [_VERDICTS, scores] if len(verdicts) else [])]
    notes = {"inputs": "Each value is a fingerprint of the table's files and settings. Data quality lists the files."}
    for section, rows in db.table("manifest").df().groupby("section", sort=False):
        table = Table(rows[["name", "value"]], note=notes.get(section, ""), rows=20, limit=len(rows))
        sections.append(Section(section.capitalize(), [table]))
    return Page("Methods", _HEADLINE, sections=sections)
