"""The GeoPackage: a layer a table, in WGS 84. A table with no place to draw becomes an attribute layer."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import shapely

from crashrisk_pipeline.reports.exports.catalogue import Export
from crashrisk_pipeline.reports.geometry import points, wkb_array
from crashrisk_pipeline.store import Connection, identifier

_BATCH_ROWS = 100_000


def write_geopackage(db: Connection, exports: list[Export], path: Path) -> None:
    import pyogrio

    for export in exports:
        shape, (kind, wkb) = _unused("geom", export), _shapes(db, export)
        rows = db.sql(f"select {', '.join(map(identifier, export.columns))} from ({export.query})")
        batches = rows.to_arrow_reader(_BATCH_ROWS)
        pyogrio.write_arrow(
            _with_column(batches, shape, wkb) if kind else batches,
            path,
            layer=export.name,
            driver="GPKG",
            dataset_options={"VERSION": "1.2"},  # newer ones make older QGIS and ArcGIS warn
            layer_options={"FID": _unused("fid", export), "GEOMETRY_NAME": shape},
            **({"geometry_name": shape, "geometry_type": kind, "crs": "EPSG:4326"} if kind else {}),
        )


def _unused(name: str, export: Export) -> str:
    """A name for one of the format's own columns, which a user's attribute may have taken."""
    return _unused(f"{name}_", export) if name in map(str.lower, export.types) else name


def _shapes(db: Connection, export: Export) -> tuple[str | None, pa.Array]:
    """The layer's geometry type, if it has any place, and each row's WKB."""
    shapes = np.array([])
    if export.types.get("geometry") == "BLOB":
        shapes = shapely.from_wkb(wkb_array(db.sql(f"select geometry from ({export.query})").df()["geometry"]))
    if not shapely.is_geometry(shapes).any() and {"latitude", "longitude"} <= export.types.keys():
        places = db.sql(f"select longitude, latitude from ({export.query})").df().to_numpy(float, na_value=np.nan)
        shapes = points(places)
    if not shapely.is_geometry(shapes).any():
        return None, pa.array([])
    types = shapely.get_type_id(shapes)
    if shapely.GeometryType.MULTILINESTRING in types:  # GIS programs want one type a layer
        is_single = types == shapely.GeometryType.LINESTRING
        shapes[is_single] = [shapely.MultiLineString([line]) for line in shapes[is_single]]
    _, firsts = np.unique(shapely.get_type_id(shapes), return_index=True)
    kinds = [shape.geom_type for shape in shapes[firsts] if shape is not None]
    return kinds[0] if len(kinds) == 1 else "Unknown", pa.array(shapely.to_wkb(shapes), pa.binary())


def _with_column(batches: pa.RecordBatchReader, name: str, values: pa.Array) -> pa.RecordBatchReader:
    def extended() -> Iterator[pa.RecordBatch]:
        start = 0
        for batch in batches:
            yield batch.append_column(name, values.slice(start, len(batch)))
            start += len(batch)

    return pa.RecordBatchReader.from_batches(batches.schema.append(pa.field(name, values.type)), extended())
