"""The GeoPackage: a layer a table, in WGS 84. A table with no place to draw becomes an attribute layer."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import shapely

from crashrisk_pipeline.reports.exports.catalogue import Export
from crashrisk_pipeline.store import Connection, identifier

_BATCH_ROWS = 100_000


def write_geopackage(db: Connection, exports: list[Export], path: Path) -> None:
    import pyogrio

    for export in exports:
        columns = ", ".join(map(identifier, export.columns))
        kind, shape = None, _unused("geom", export)
        if _has(db, export, "geometry") and export.types["geometry"] == "BLOB":
            table = db.sql(f"select {columns}, geometry as {shape} from ({export.query})").to_arrow_table()
            kind, wkb = _one_kind(shapely.from_wkb(table[shape].to_numpy()))
            rows = table.drop_columns(shape).append_column(shape, wkb)
        else:
            rows = db.sql(f"select {columns} from ({export.query})").to_arrow_table()
            if _has(db, export, "latitude") and _has(db, export, "longitude"):
                kind, rows = "Point", rows.append_column(shape, pa.chunked_array(_points(rows)))
        spatial = {"geometry_name": shape, "geometry_type": kind, "crs": "EPSG:4326"} if kind else {}
        pyogrio.write_arrow(
            rows,
            path,
            layer=export.name,
            driver="GPKG",
            dataset_options={"VERSION": "1.2"},  # newer ones make older QGIS and ArcGIS warn
            layer_options={"FID": _unused("fid", export), "GEOMETRY_NAME": shape},
            **spatial,
        )


def _unused(name: str, export: Export) -> str:
    """A name for one of the format's own columns, which a user's attribute may have taken."""
    return _unused(f"{name}_", export) if name in map(str.lower, export.types) else name


def _has(db: Connection, export: Export, column: str) -> bool:
    first_value = f"select 1 from ({export.query}) where {column} is not null limit 1"
    return column in export.types and bool(db.sql(first_value).fetchall())


def _points(rows: pa.Table) -> Iterator[pa.Array]:
    for batch in rows.select(["longitude", "latitude"]).to_batches(_BATCH_ROWS):
        places = batch.to_pandas().to_numpy(float)
        yield pa.array(shapely.to_wkb(shapely.points(places)), pa.binary(), mask=np.isnan(places).any(axis=1))


def _one_kind(shapes: np.ndarray) -> tuple[str, pa.Array]:
    """GIS programs want one geometry type a layer, so lines among multi-lines become multi-lines too."""
    kinds = {shape.geom_type for shape in shapes if shape is not None}
    if kinds == {"LineString", "MultiLineString"}:
        is_single = shapely.get_type_id(shapes) == shapely.GeometryType.LINESTRING
        shapes[is_single] = shapely.multilinestrings(shapes[is_single].reshape(-1, 1))
        kinds = {"MultiLineString"}
    return kinds.pop() if len(kinds) == 1 else "Unknown", pa.array(shapely.to_wkb(shapes), pa.binary())
