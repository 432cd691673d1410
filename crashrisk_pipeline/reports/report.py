"""Assembles `output/report/` from the data's own pages and the pages that the studies have stored."""

from dataclasses import dataclass, replace
from importlib.resources import files

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.reports.base_map import base_map_script
from crashrisk_pipeline.reports.blocks import Callout
from crashrisk_pipeline.reports.folder import OutputFolder
from crashrisk_pipeline.reports.markup import templates
from crashrisk_pipeline.reports.page import Page, RenderedPage, render_page
from crashrisk_pipeline.reports.pages.crash_map import map_page
from crashrisk_pipeline.reports.pages.data_quality import data_quality_page
from crashrisk_pipeline.reports.pages.front import front_page
from crashrisk_pipeline.reports.pages.methods import methods_page
from crashrisk_pipeline.reports.pages.overview import overview_page, period
from crashrisk_pipeline.reports.units import Units
from crashrisk_pipeline.store import Connection, has_table, identifier


@dataclass(frozen=True)
class Finding:
    name: str
    page: RenderedPage
    beats_baseline: bool | None


def write_report(db: Connection, project: Project) -> None:
    def rendered(**pages: Page | None) -> dict[str, RenderedPage]:
        return {name: RenderedPage.from_rows(render_page(page, project)) for name, page in pages.items() if page}

    findings = _findings(db, project)
    pages = {
        **rendered(index=front_page(db, [finding.name for finding in findings])),
        **{finding.name: finding.page for finding in findings},
        **rendered(overview=overview_page(db), map=map_page(db)),
        **rendered(data_quality=data_quality_page(db, project), methods=methods_page(db)),
    }
    folder = OutputFolder(project.output / "report")
    for asset in (files("plotly") / "package_data/plotly.min.js", *(files(__package__) / "static").iterdir()):
        folder.write_text(f"assets/{asset.name}", asset.read_text(encoding="utf-8"))
    folder.write_text("assets/base_map.js", base_map_script(db, project))
    menu = {name: page.title for name, page in pages.items()}
    shared = {"project": project, "period": period(db), "menu": menu, "findings": findings}
    for name, page in reversed(pages.items()):  # the front page last, when all that it links to is there
        template = templates().get_template("front.html" if name == "index" else "frame.html")
        folder.write_text(f"{name}.html", template.render(name=name, **vars(page), **shared))
    folder.finish()


def _findings(db: Connection, project: Project) -> list[Finding]:
    """The studies that have results, the latest or, if those failed, the last good ones."""
    verdicts = dict(db.sql("select study, beats_baseline from verdicts").fetchall())
    findings = []
    for name, title, status, reason in db.sql("select study, title, status, reason from studies").fetchall():
        if status == "skipped" or not has_table(db, "page", name):
            continue
        page = replace(RenderedPage.from_rows(db.table(f"{identifier(name)}.page").df()), title=title)
        if status != "done":
            text = f"These are from an earlier run, and may not match the data. {reason or ''}"
            page = replace(page, warning=Callout(text, "caution", "Stale results").html(Units(project)))
        findings.append(Finding(name, page, verdicts.get(name)))
    return findings
