"""Shapes as maps draw them. x is the longitude, and y the latitude stretched as Web Mercator stretches it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely

_MOST_VERTICES = 25_000  # of one trace, so that a page of several maps still opens quickly
_MERCATOR_LIMIT = 85.05


def mercator(lon_lat: np.ndarray) -> np.ndarray:
    latitude = np.radians(np.clip(lon_lat[:, 1], -_MERCATOR_LIMIT, _MERCATOR_LIMIT))
    return np.column_stack([lon_lat[:, 0], np.degrees(np.arcsinh(np.tan(latitude)))])


def points(places: np.ndarray) -> np.ndarray:
    """A point for each row of x and y, or None where either is missing."""
    shapes = shapely.points(places)
    shapes[np.isnan(places).any(axis=1)] = None
    return shapes


def wkb_array(values: Iterable[Any]) -> np.ndarray:
    """DuckDB hands pandas a BLOB as a bytearray, which Shapely refuses."""
    return np.array([bytes(value) if isinstance(value, bytes | bytearray) else None for value in values], dtype=object)


def read_shapes(wkb: Iterable[Any]) -> np.ndarray:
    return shapely.transform(shapely.from_wkb(wkb_array(wkb)), mercator)


def outline(shapes: np.ndarray) -> dict[str, Any]:
    """One Plotly trace of all the lines and rings, with a gap after each. Of very many, the longest are kept."""
    parts = shapely.get_parts(shapes)
    kinds = shapely.get_dimensions(parts)
    joined = shapely.line_merge(shapely.MultiLineString(list(parts[(kinds == 1) & (shapely.length(parts) > 0)])))
    lines = np.concatenate([shapely.get_parts(joined), shapely.get_rings(parts[kinds == 2])])
    lines = lines[np.argsort(-shapely.length(lines), kind="stable")[: _MOST_VERTICES // 3]]
    for tolerance in 1e-5 * 2.0 ** np.arange(16):  # degrees, from a metre up
        lines = shapely.simplify(lines, tolerance, preserve_topology=False)
        if shapely.get_num_coordinates(lines).sum() <= _MOST_VERTICES:
            break
    places, line = shapely.get_coordinates(lines, return_index=True)
    places = np.insert(places.round(5), np.flatnonzero(np.diff(line)) + 1, np.nan, axis=0)
    return {"mode": "lines", "x": places[:, 0], "y": places[:, 1], "hoverinfo": "skip"}
