"""Coordinates and shapes, from a source's system to longitude and latitude."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from duckdb.func import FunctionNullHandling, PythonUDFType

from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.store import Connection


def _projection(crs: str) -> Callable[..., Any]:
    import pyproj

    try:
        return pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform
    except pyproj.exceptions.ProjError:
        raise UserError(f'crs = "{crs}" is not a known coordinate system. Use a code such as "EPSG:27700".') from None


def _to_degrees(shapes: Any, crs: str | None, name: str) -> Any:
    import shapely

    shapes = shapely.force_2d(shapes)
    if crs:
        return shapely.transform(shapes, _projection(crs), interleaved=False)
    if (np.abs(shapely.get_coordinates(shapes)) > 360).any():
        raise UserError(f'{name}: its shapes are not in degrees. Give their system, such as crs = "EPSG:27700".')
    return shapes


def layer_names(path: Path) -> list[str]:
    import pyogrio

    return [str(name) for name, _ in pyogrio.list_layers(path)]


def read_layer(path: Path, layer: str, crs: str | None, encoding: str | None) -> pa.Table:
    """A GIS layer's fields, with `geometry` as WKT in degrees, and `longitude` and `latitude` for points."""
    import pyogrio
    import shapely

    about, table = pyogrio.read_arrow(path, layer=layer, encoding=encoding)
    if not about["geometry_type"]:
        return table
    stored = about["geometry_name"] or "wkb_geometry"
    shapes = shapely.from_wkb(table[stored].to_numpy(), on_invalid="ignore")
    shapes = _to_degrees(shapes, crs or about["crs"], path.name)
    added = {"geometry": shapely.to_wkt(shapes, rounding_precision=8)}
    if (shapely.get_dimensions(shapes) <= 0).all():
        west, south, _, _ = shapely.bounds(shapes).round(8).T
        added |= {"longitude": west, "latitude": south}
    table = table.drop_columns([name for name in table.column_names if name == stored or name.lower() in added])
    columns = {name: pa.array(values, from_pandas=True) for name, values in added.items()}
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)


def define_geometry_functions(db: Connection, crs: str | None, name: str) -> None:
    """Give SQL `wkb_of(wkt)` and `degrees_of(x, y)`, which is [longitude, latitude]."""
    project = _projection(crs) if crs else None

    def wkb_of(wkt: pa.ChunkedArray) -> pa.Array:
        import shapely

        shapes = shapely.from_wkt(wkt.to_numpy(), on_invalid="ignore")
        return pa.array(shapely.to_wkb(_to_degrees(shapes, crs, name)), pa.binary())

    def degrees_of(x: pa.ChunkedArray, y: pa.ChunkedArray) -> pa.Array:
        assert project
        points = np.column_stack(project(x.to_numpy(), y.to_numpy())).round(8).ravel()
        return pa.FixedSizeListArray.from_arrays(pa.array(points, mask=~np.isfinite(points)), 2)

    how: dict[str, Any] = {"type": PythonUDFType.ARROW, "null_handling": FunctionNullHandling.SPECIAL}
    db.create_function("wkb_of", wkb_of, [db.type("VARCHAR")], db.type("BLOB"), **how)
    db.create_function("degrees_of", degrees_of, [db.type("DOUBLE")] * 2, db.type("DOUBLE[2]"), **how)
