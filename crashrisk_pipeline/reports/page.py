"""A study's page, and the rows of HTML in which it is stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd
from markupsafe import Markup, escape

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.reports.blocks import Content, render
from crashrisk_pipeline.reports.units import Units


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Content]


@dataclass(frozen=True)
class Page:
    title: str
    headline: str  # the answer, in a sentence or two of plain words
    summary: Sequence[Content] = ()  # also on the front page, so about one screen
    sections: Sequence[Section | None] = ()


def render_page(page: Page, project: Project) -> pd.DataFrame:
    """One row for the headline, one for the summary, and one for each section that has something to show."""
    units = Units(project)
    rows = [("headline", page.title, escape(page.headline))]
    rows.append(("summary", page.title, render(page.summary, units)))
    for section in filter(None, page.sections):
        if html := render(section.blocks, units):
            rows.append(("section", section.title, html))
    numbered = [(position, part, title, str(html)) for position, (part, title, html) in enumerate(rows)]
    return pd.DataFrame(numbered, columns=["position", "part", "title", "html"])


@dataclass(frozen=True)
class RenderedSection:
    title: str
    html: Markup


@dataclass(frozen=True)
class RenderedPage:
    title: str
    headline: Markup
    summary: Markup
    sections: list[RenderedSection]
    warning: Markup = field(default_factory=Markup)

    @classmethod
    def from_rows(cls, rows: pd.DataFrame) -> "RenderedPage":
        ordered = rows.sort_values("position")
        headline, summary, *sections = map(RenderedSection, ordered["title"], map(Markup, ordered["html"]))
        return cls(headline.title, headline.html, summary.html, sections)
