"""The page frame, charts, maps and exports. This package knows no study, and computes nothing but counts."""

from crashrisk_pipeline.reports.blocks import (
    Block,
    Callout,
    Content,
    KeyFigures,
    Node,
    Sentences,
    Sheet,
    SideBySide,
    Tabs,
    Tree,
)
from crashrisk_pipeline.reports.charts import Bars, Boxes, Histogram, Lines, Scatter
from crashrisk_pipeline.reports.colour_charts import Matrix, Strip
from crashrisk_pipeline.reports.colours import risk_palette
from crashrisk_pipeline.reports.columns import counted
from crashrisk_pipeline.reports.crash_maps import choropleth, heat_map
from crashrisk_pipeline.reports.exports import write_exports
from crashrisk_pipeline.reports.maps import Areas, Heat, Map, Paths, Points
from crashrisk_pipeline.reports.page import Page, Section, render_page
from crashrisk_pipeline.reports.report import write_report
from crashrisk_pipeline.reports.tables import Table, ThresholdSlider
from crashrisk_pipeline.reports.units import Units

__all__ = [
    "Areas",
    "Bars",
    "Block",
    "Boxes",
    "Callout",
    "Content",
    "Heat",
    "Histogram",
    "KeyFigures",
    "Lines",
    "Map",
    "Matrix",
    "Node",
    "Page",
    "Paths",
    "Points",
    "Scatter",
    "Section",
    "Sentences",
    "Sheet",
    "SideBySide",
    "Strip",
    "Table",
    "Tabs",
    "ThresholdSlider",
    "Tree",
    "Units",
    "choropleth",
    "counted",
    "heat_map",
    "render_page",
    "risk_palette",
    "write_exports",
    "write_report",
]
