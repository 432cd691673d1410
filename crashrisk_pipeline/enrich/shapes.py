"""What the user's road lines and district boundaries say about where a crash is."""

import numpy as np
import pandas as pd
import shapely

from crashrisk_pipeline.enrich.linear import stretch_at_crashes
from crashrisk_pipeline.enrich.names import street_key
from crashrisk_pipeline.enrich.places import among, clear, move, note
from crashrisk_pipeline.store import Connection

TOUCH_M = 2  # lines this near each other meet: a side road is often drawn a little short
CROSSING_M = 60  # the width of one crossing, dual carriageways included
BORDER_M = 200  # a crash this near a boundary may be reported by either side
ASTRAY_M = 5000  # farther than this outside its stated district, the coordinates are not believed


class Shapes:
    """The rows of a query with a `geometry`, on a flat map in metres that is centred on them."""

    def __init__(self, db: Connection, query: str) -> None:
        import pyproj

        self.rows = db.sql(query).df()
        drawn = shapely.from_wkb([bytes(wkb) for wkb in self.rows.pop("geometry")])
        longitude, latitude = np.quantile(shapely.get_coordinates(drawn), 0.5, axis=0, method="lower")
        self._plane = pyproj.Proj(proj="stere", lat_0=latitude, lon_0=longitude, ellps="WGS84")
        self.shapes = shapely.transform(drawn, self._plane, interleaved=False)

    def flatten(self, points: pd.DataFrame) -> np.ndarray:
        return shapely.points(*self._plane(points["longitude"].to_numpy(), points["latitude"].to_numpy()))

    def coordinates(self, points: np.ndarray) -> dict[str, np.ndarray]:
        longitude, latitude = self._plane(shapely.get_x(points), shapely.get_y(points), inverse=True)
        return {"latitude": latitude, "longitude": longitude}


def has_shapes(db: Connection, table: str) -> bool:
    return bool(db.sql(f"select 1 from {table} where geometry is not null limit 1").fetchall())


class Roads(Shapes):
    """Each line is drawn from its `from_km` to its `to_km`."""

    def __init__(self, db: Connection) -> None:
        self.db = db
        db.execute("""
            create or replace temp table lines as
            select *, row_number() over () - 1 as line
            from (
                select route, year, direction, from_km, to_km, name, geometry from roads where geometry is not null
                order by all
            )
        """)
        super().__init__(db, "from lines")
        self.shapes = shapely.line_merge(self.shapes, directed=True)

    def place_by_position(self) -> None:
        """Coordinates from route and position, for crashes that have none or whose position the user corrected."""
        wanting = "(from places where latitude is null or point in (select point from fixes where latitude is null))"
        on_line = stretch_at_crashes(self.db, "(select * exclude (geometry) from lines)", wanting)
        found = self.db.sql(f"""
            select point, line, coalesce((position_km - from_km) / nullif(to_km - from_km, 0), 0) as share
            from places join ({on_line.sql_query()}) using (year, crash_id)
        """).df()
        spots = shapely.line_interpolate_point(self.shapes[found["line"]], found["share"].clip(0, 1), normalized=True)
        move(self.db, found.assign(**self.coordinates(spots)).dropna(), "route")

    def place_at_crossings(self) -> None:
        """Coordinates for a named junction whose two roads cross in one place only."""
        lines: dict[str, set[int]] = {}
        for column in ("name", "route"):
            for line, name in self.rows[column].dropna().items():
                lines.setdefault(street_key(name), set()).add(line)
        wanting = self.db.sql("select point, key from places where latitude is null and kind = 'junction'").df()
        meetings = {}
        for key in wanting["key"].unique():
            first, second = (self.shapes[sorted(lines.get(street, ()))] for street in key.split(" & ")[:2])
            a, b = shapely.STRtree(second).query(first, "dwithin", TOUCH_M)
            touches = shapely.shortest_line(first[a], second[b])
            meetings[key] = shapely.multipoints(
                shapely.get_coordinates([*touches, *shapely.intersection(first[a], second[b])])
            )
        met = wanting.assign(meeting=wanting["key"].map(meetings).astype(object))
        met = met[~shapely.is_empty(met["meeting"].to_numpy())]
        is_single = shapely.minimum_bounding_radius(met["meeting"].to_numpy()) <= CROSSING_M / 2
        single = met[is_single]
        move(
            self.db, single.assign(**self.coordinates(shapely.centroid(single["meeting"].to_numpy()))), "road crossing"
        )
        twice = among(self.db, met[~is_single])
        note(self.db, "The two roads cross in more than one place", twice, "name", is_reason=True)
        self.db.execute(f"update places set is_ambiguous = true where {twice}")

    def snap(self, within_m: float) -> None:
        """Route and position from coordinates. A crash that states its route is put on no other."""
        self.db.execute("""
            update places set route = fixes.route, position_km = null from fixes
            where places.point = fixes.point and fixes.position_km is null and places.route in (select route from lines)
        """)
        points = self.db.sql(
            "select point, latitude, longitude from places where latitude is not null and position_km is null"
        ).df()
        spots = self.flatten(points)
        spot, line = shapely.STRtree(self.shapes).query(spots, "dwithin", within_m)
        near = {
            "point": points["point"].to_numpy()[spot],
            "line": line,
            "metres": shapely.distance(self.shapes[line], spots[spot]).round(2),
            "share": shapely.line_locate_point(self.shapes[line], spots[spot], normalized=True),
        }
        self.db.register("near", pd.DataFrame(near))
        self.db.execute("""
            update places set route = best.route, position_km = best.km, is_snapped = true
            from (
                select point, l.route, round(from_km + coalesce(share, 0) * (to_km - from_km), 4) as km
                from near join places as p using (point) join lines as l using (line)
                where coalesce(p.route = l.route, true) and coalesce(p.direction = l.direction, true)
                qualify row_number() over (
                    partition by point order by metres, abs(l.year - p.year) nulls first, l.year desc, line
                ) = 1
            ) as best
            where places.point = best.point
        """)
        note(
            self.db,
            "Too far from any road of the inventory to take a position",
            f"{among(self.db, points)} and not is_snapped",
        )


class Districts(Shapes):
    def __init__(self, db: Connection) -> None:
        self.db = db
        super().__init__(db, "select district, geometry from districts where geometry is not null order by all")
        self.shapes = shapely.make_valid(self.shapes)
        shapely.prepare(self.shapes)
        db.register("boundaries", self.rows.reset_index(names="shape"))

    def check(self) -> None:
        """Flag the crashes that lie outside the district they state, and clear the coordinates of those far outside."""
        stated = self.db.sql("""
            select point, latitude, longitude, shape
            from places join boundaries on lower(trim(places.district)) = lower(trim(boundaries.district))
            where latitude is not null
        """).df()
        shapes, spots = self.shapes[stated["shape"]], self.flatten(stated)

        def beyond(metres: float) -> str:
            is_near = shapely.intersects(shapes, spots)
            is_near[~is_near] = shapely.dwithin(shapes[~is_near], spots[~is_near], metres)
            return among(self.db, stated[~stated["point"].isin(stated["point"][is_near])]) + " and latitude is not null"

        clear(self.db, "Far outside its stated district", beyond(ASTRAY_M))
        note(self.db, "Outside its stated district; coordinates kept", beyond(BORDER_M), "district")

    def fill(self) -> None:
        """Give each crash the boundary file's name for its district: the one it states, or else the one it lies in."""
        self.db.execute("""
            update places set district = known.district
            from (select lower(trim(district)) as spelled, min(district) as district from boundaries group by 1) known
            where lower(trim(places.district)) = spelled
        """)
        points = self.db.sql("""
            select point, latitude, longitude from places anti join boundaries using (district)
            where latitude is not null
        """).df()
        shape, spot = shapely.STRtree(self.flatten(points)).query(self.shapes, "intersects")
        self.db.register("inside", pd.DataFrame({"point": points["point"].to_numpy()[spot], "shape": shape}))
        self.db.execute("""
            update places set district = holder.district
            from (select point, min(district) as district from inside join boundaries using (shape) group by 1) holder
            where places.point = holder.point
        """)
