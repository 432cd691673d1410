"""What is drawn under every map of a report. It is written once, as a script."""

from urllib.parse import urlsplit

import numpy as np
from jinja2.utils import htmlsafe_json_dumps

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.reports.crash_maps import binned_places
from crashrisk_pipeline.reports.figure import Json
from crashrisk_pipeline.reports.geometry import mercator, outline, read_shapes
from crashrisk_pipeline.reports.markup import for_plotly
from crashrisk_pipeline.store import Connection

_SCALE_UNITS = {"metric": [("km", 1000), ("m", 1)], "us": [("mi", 1609.344), ("ft", 0.3048)]}


def base_map_script(db: Connection, project: Project) -> str:
    land = {} if project.base_map else {"fill": "toself", "fillcolor": "white"}
    borders = _lines(db, "districts", {"line": {"color": "#dde2e7", "width": 1}} | land)
    roads = _lines(db, "roads", {"line": {"color": "#9ca8b4", "width": 1.3}})
    base = {
        "traces": for_plotly(borders + (roads or ([] if project.base_map else _crash_dots(db)))),
        "tiles": project.base_map,
        "credit": _credit(project.base_map) if project.base_map else "",
        "units": _SCALE_UNITS[project.display_units],
    }
    return f"const BASE_MAP = {htmlsafe_json_dumps(base, separators=(',', ':'))};\n"


def _credit(tiles: str) -> str:
    host = urlsplit(tiles).hostname or ""
    return "© OpenStreetMap contributors" if host.endswith("openstreetmap.org") else f"Base map: {host}"


def _lines(db: Connection, table: str, style: Json) -> list[Json]:
    rows = db.sql(f"select distinct geometry from {table} where geometry is not null order by all").df()
    return [outline(read_shapes(rows["geometry"])) | style] if len(rows) else []


def _crash_dots(db: Connection) -> list[Json]:
    """Without an inventory, the crashes themselves trace the roads. Tiny strokes draw far faster than markers."""
    places = mercator(binned_places(db, "crashes", 15_000)[["longitude", "latitude"]].to_numpy(float)).round(4)
    x, y = (np.column_stack([at, at + 1e-5, np.full_like(at, np.nan)]).ravel() for at in places.T)
    line = {"color": "#c3cbd3", "width": 2.2, "simplify": False}
    return [{"mode": "lines", "x": x, "y": y, "line": line, "hoverinfo": "skip"}]
