"""Shapes as maps draw them. x is the longitude, and y the latitude stretched as Web Mercator stretches it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely

_MOST_VERTICES = 40_000
_MERCATOR_LIMIT = 85.05


def mercator(lon_lat: np.ndarray) -> np.ndarray:
    latitude = np.radians(np.clip(lon_lat[:, 1], -_MERCATOR_LIMIT, _MERCATOR_LIMIT))
    return np.column_stack([lon_lat[:, 0], np.degrees(np.arcsinh(np.tan(latitude)))])


def wkb_array(values: Iterable[Any]) -> np.ndarray:
    """DuckDB hands pandas a BLOB as a bytearray, which Shapely refuses."""
    return np.array([bytes(value) if isinstance(value, bytes | bytearray) else None for value in values], dtype=object)


def read_shapes(wkb: Iterable[Any]) -> np.ndarray:
    return shapely.transform(shapely.from_wkb(wkb_array(wkb)), mercator)


def simplified(shapes: np.ndarray) -> np.ndarray:
    """The shapes, with as much detail as a page can draw quickly."""
    for tolerance in 1e-5 * 3.0 ** np.arange(9):  # from a metre up
        shapes = shapely.simplify(shapes, tolerance, preserve_topology=True)
        if shapely.get_num_coordinates(shapes).sum() <= _MOST_VERTICES + 2 * len(shapes):
            break
    return shapes


def outline(shapes: np.ndarray) -> dict[str, Any]:
    """One Plotly trace of all the lines and rings, with a gap after each."""
    parts = shapely.get_parts(shapes)
    is_area = shapely.get_dimensions(parts) == 2
    lines = np.concatenate([parts[~is_area], shapely.get_rings(parts[is_area])])
    places, line = shapely.get_coordinates(lines, return_index=True)
    places = np.insert(places.round(5), np.flatnonzero(np.diff(line)) + 1, np.nan, axis=0)
    return {"mode": "lines", "x": places[:, 0], "y": places[:, 1], "hoverinfo": "skip"}
