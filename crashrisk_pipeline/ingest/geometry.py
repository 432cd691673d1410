"""Coordinates and shapes, from a source's system to longitude and latitude."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.store import replacing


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


def _with_degrees(rows: pa.Table, crs: str | None, name: str) -> pa.Table:
    import shapely

    added = {}
    if "_x" in rows.column_names and crs:
        point = _projection(crs)(rows["_x"].to_numpy(), rows["_y"].to_numpy())
        for axis, values in zip(("longitude", "latitude"), point, strict=True):
            given = rows[axis].to_numpy() if axis in rows.column_names else np.nan
            values = np.where(np.isnan(given), values.round(8), given)
            added[axis] = pa.array(values, mask=~np.isfinite(values))
    if "_wkt" in rows.column_names:
        try:
            shapes = shapely.from_wkt(rows["_wkt"].to_numpy())
        except shapely.GEOSException as error:
            raise UserError(f"{name}: a shape is not valid WKT ({error}). Correct it, or leave it blank.") from None
        added["geometry"] = pa.array(shapely.to_wkb(_to_degrees(shapes, crs, name)), pa.binary())
    kept = {column: rows[column] for column in rows.column_names if column not in ("_x", "_y", "_wkt")}
    return pa.table(kept | added)


def add_degrees(path: Path, crs: str | None, name: str) -> None:
    """Rewrite a parse with `_x` and `_y` as coordinates, and `_wkt` as WKB. PROJ cannot run in DuckDB's threads."""
    with replacing(path) as draft, pq.ParquetFile(path) as file:
        schema = _with_degrees(file.schema_arrow.empty_table(), crs, name).schema
        with pq.ParquetWriter(draft, schema) as writer:
            for batch in file.iter_batches():
                writer.write_table(_with_degrees(pa.table(batch), crs, name))
