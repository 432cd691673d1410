"""Linear referencing: sections of route, and the crashes and stretches that lie on them.

A stretch includes its start and not its end, except at a route's end or a gap. Each year is served by the
route's inventory of that year, or else of the nearest; a row without a year or a direction serves all.
"""

import uuid
from collections.abc import Sequence

import numpy as np
import pandas as pd
import shapely
from duckdb import DuckDBPyRelation

from crashrisk_pipeline.store import Connection, identifier

TOLERANCE_KM = 1e-4  # positions this close are one: converting miles leaves noise on both sides of a boundary
_NOT_FEATURES = {"route", "from_km", "to_km", "year", "direction", "geometry", "section_id"}
_PER_CARRIAGEWAY = {"aadt", "lanes"}  # they add up across directions; every other measure is averaged
_NUMERIC = {"double", "float", "decimal", "tinyint", "smallint", "integer", "bigint"}


def _same_way(a: str, b: str) -> str:
    return f"coalesce({a}.direction = {b}.direction, true)"


def _stretches(table: str, wanted: str, cell_km: float, runs_on: bool) -> str:
    """SQL for the rows of `table` that serve `wanted` (route, year, last_km), once for each cell that they touch.

    Joining on the cell makes a range join a hash join. Our own columns start with _, as the user's may have any name.
    """
    next_start = """coalesce(min(from_km) over (partition by route, year, direction order by from_km
                    groups between 1 following and 1 following), 'infinity')"""
    return f"""
        with listed as (
            select *, least(from_km, to_km) as _start,
                   greatest(from_km, coalesce(to_km, {next_start if runs_on else "from_km"})) as _end
            from {table} where route in (select route from {wanted})
        ), editions as (
            select w.route, w.year, any_value(w.last_km) as last_km,
                   first(e.year order by abs(e.year - w.year), e.year desc) as edition
            from {wanted} w left join (select distinct route, year from listed where year is not null) e using (route)
            group by all
        ), serving as (
            select t.*, e.year as _year, e.last_km as _last
            from listed t join editions e on t.route = e.route and t.year = e.edition
            union all
            select t.*, e.year, e.last_km from listed t join editions e on t.route = e.route and t.year is null
        )
        select *, unnest(generate_series(
            floor((_start - {TOLERANCE_KM}) / {cell_km})::bigint,
            floor((least(_end, _last) + {TOLERANCE_KM}) / {cell_km})::bigint)) as _cell
        from serving"""


def stretch_at_crashes(db: Connection, table: str, crashes: str = "crashes") -> DuckDBPyRelation:
    """For each crash on a stretch of `table`: its year and crash_id, and that stretch's other columns."""
    wanted = f"(select route, year, max(position_km) as last_km from {crashes} where position_km >= 0 group by all)"
    return db.sql(f"""
        select c.year, c.crash_id, t.* exclude (year, _start, _end, _year, _last, _cell)
        from {crashes} c join ({_stretches(table, wanted, 0.5, runs_on=table == "grades")}) t
            on c.route = t.route and c.year = t._year and floor(c.position_km / 0.5)::bigint = t._cell
        where c.position_km between t._start - {TOLERANCE_KM} and t._end + {TOLERANCE_KM} and {_same_way("c", "t")}
        qualify row_number() over (
            partition by c.year, c.crash_id
            order by c.position_km + {TOLERANCE_KM} < t._end desc, t.year, t._start desc, t._end, t.direction, hash(t)
        ) = 1
        order by c.year, c.crash_id""")


class Network:
    """The inventory of `years`, cut at every multiple of `section_km` so that a section keeps its id from year to year.

    `roads`, like every table named here, is a table of `db` or a subquery in brackets.
    """

    def __init__(
        self,
        db: Connection,
        section_km: float,
        years: Sequence[int],
        *,
        roads: str = "roads",
        by_direction: bool = False,
    ) -> None:
        self.db, self.section_km, self.years = db, section_km, sorted(years)
        name = f"network_{uuid.uuid4().hex}"
        self._roads, self._pieces, self._yearly, self._sections = (
            f"{name}_{part}" for part in ("roads", "pieces", "yearly", "sections")
        )
        db.execute(f"""
            create temp table {self._roads} as
            select *, row_number() over () as _row from {roads} where abs(to_km - from_km) > 2 * {TOLERANCE_KM}""")
        self._cut(by_direction)

    def _cut(self, by_direction: bool) -> None:
        directions = "['increasing', 'decreasing']" if by_direction else "[null::varchar]"
        wanted = f"""(select route, unnest({self.years}::int[]) as year, 'infinity'::double as last_km
                      from (select distinct route from {self._roads}))"""
        places = f"(select route, year, direction, from_km, to_km, _row from {self._roads})"

        def uncounted(partition: str) -> str:
            """The part of a piece that no earlier one covers, so that overlapping rows add no length."""
            reached = f"""max(end_km) over (partition by {partition} order by start_km, end_km, _row
                          rows between unbounded preceding and 1 preceding)"""
            return f"greatest(end_km - greatest(start_km, {reached}), 0)"

        self.db.execute(f"""
            create temp table {self._pieces} as
            with pieces as (
                select concat_ws(':', t.route, _cell, s.direction) as section_id, t.route, s.direction, _cell as cell,
                       _year as year, _row, t.direction as carriageway,
                       greatest(_start, _cell * {self.section_km}::double) as start_km,
                       least(_end, (_cell + 1) * {self.section_km}::double) as end_km
                from ({_stretches(places, wanted, self.section_km, runs_on=False)}) t
                join (select unnest({directions}) as direction) s on {_same_way("s", "t")}
                where end_km - start_km > {TOLERANCE_KM}
            )
            select *, end_km - start_km as overlap_km, {uncounted("route, cell, direction, year")} as road_km,
                   {uncounted("route, cell, direction, year, carriageway")}
                       * if(direction is not null and carriageway is null, 0.5, 1) as carriageway_km
            from pieces;

            create temp table {self._yearly} as
            select section_id, route, direction, cell, year, min(start_km) as from_km, max(end_km) as to_km,
                   sum(road_km) as length_km, sum(carriageway_km) / sum(road_km) as carriageways
            from {self._pieces} group by all;

            create temp table {self._sections} as
            select section_id, route, direction, cell, year, round(from_km, 7) as from_km, round(to_km, 7) as to_km,
                   round(length_km, 7) as length_km
            from {self._yearly} qualify year = max(year) over (partition by section_id)""")

    def sections(self) -> DuckDBPyRelation:
        """section_id, route, direction, cell (its number along the route), from_km, to_km, length_km (less gaps)."""
        return self.db.sql(f"select * exclude (year) from {self._sections} order by route, direction, cell")

    def shapes(self) -> pd.DataFrame:
        """section_id, geometry (WKB) and the midpoint's latitude and longitude, where the roads have geometry."""
        pieces = self.db.sql(f"""
            select p.section_id, _row, (p.start_km - r.from_km) / (r.to_km - r.from_km) as start,
                   (p.end_km - r.from_km) / (r.to_km - r.from_km) as stop
            from {self._pieces} p semi join {self._sections} using (section_id, year) join {self._roads} r using (_row)
            where r.geometry is not null and p.road_km > {TOLERANCE_KM} order by p.section_id, p.start_km""").df()
        drawn = self.db.sql(f"select _row, geometry from {self._roads} where geometry is not null").fetchall()
        lines = {row: line for row, wkb in drawn if (line := _measured(wkb)) is not None}
        pieces = pieces[pieces._row.isin(lines)]
        parts = [_part(lines[row], a, b) for row, a, b in zip(pieces._row, pieces.start, pieces.stop, strict=True)]
        owner, ids = pd.factorize(pieces.section_id)
        shapes = shapely.line_merge(shapely.multilinestrings(parts, indices=owner), directed=True) if parts else []
        middles = shapely.line_interpolate_point(np.asarray(shapes, dtype=object), 0.5, normalized=True)
        return pd.DataFrame(
            {
                "section_id": pd.array(ids, dtype="str"),
                "geometry": pd.array(shapely.to_wkb(np.asarray(shapes, dtype=object)), dtype="binary[pyarrow]"),
                "latitude": shapely.get_y(middles),
                "longitude": shapely.get_x(middles),
            }
        )

    def crashes(self, crashes: str = "crashes") -> DuckDBPyRelation:
        """year, crash_id and section_id of each crash on the network, once. Directed sections need its direction."""
        chosen = f"(from {crashes} where list_contains({self.years}::int[], year))"
        places = f"(select route, year, direction, from_km, to_km from {self._roads})"
        nudge = 1.5 * TOLERANCE_KM  # off a boundary and into the stretch, past any sliver that was dropped
        return self.db.sql(f"""
            with placed as (
                select c.year, c.crash_id, c.route, c.direction,
                       least(c.position_km + {nudge}, greatest(from_km, to_km) - {nudge}) as km
                from {chosen} c join ({stretch_at_crashes(self.db, places, chosen).sql_query()}) using (year, crash_id)
            )
            select c.year, c.crash_id, s.section_id
            from placed c
            join {self._sections} s on c.route = s.route and floor(km / {self.section_km})::bigint = s.cell
            where s.direction is null or s.direction = c.direction
            order by c.year, c.crash_id""")

    def overlay(self, table: str) -> DuckDBPyRelation:
        """A table's latest stretches, cut at section ends: section_id, start_km, end_km, overlap_km, its columns.

        A grade without an end runs to the next. Any other row without one is a point, in one section, of no length.
        """
        wanted = f"(select route, {self.years[-1]} as year, max(to_km) as last_km from {self._sections} group by all)"
        start, end = "greatest(_start, s.from_km)", "least(_end, s.to_km)"
        return self.db.sql(f"""
            select s.section_id, {start} as start_km, {end} as end_km,
                   round(greatest({end} - {start}, 0), 7) as overlap_km,
                   t.* exclude (_start, _end, _year, _last, _cell)
            from ({_stretches(table, wanted, self.section_km, runs_on=table == "grades")}) t
            join {self._sections} s on s.route = t.route and s.cell = t._cell and {_same_way("s", "t")}
            left join {self._sections} next
                on next.route = s.route and next.cell = s.cell + 1 and next.direction is not distinct from s.direction
            where {end} - {start} > {TOLERANCE_KM} or (
                _end - _start <= {TOLERANCE_KM}
                and _start between s.from_km - {TOLERANCE_KM} and s.to_km + {TOLERANCE_KM}
                and coalesce(_start < next.from_km - {TOLERANCE_KM}, true))
            order by all""")

    def _yearly_means(self, names: Sequence[str]) -> str:
        """SQL for each section and year, with the length-weighted mean of each of `names` as v0, v1, ..."""
        means = "".join(
            f", weighted_avg(r.{identifier(name)}, p.overlap_km)"
            f"{' * y.carriageways' if name in _PER_CARRIAGEWAY else ''} as v{i}"
            for i, name in enumerate(names)
        )
        return f"""select p.section_id, p.year, y.length_km {means}
                   from {self._pieces} p join {self._yearly} y using (section_id, year)
                   join {self._roads} r on r._row = p._row group by p.section_id, p.year, y.length_km, y.carriageways"""

    def road_features(self) -> DuckDBPyRelation:
        """section_id and every measure of the roads, from the latest year that states it.

        Numbers are weighted by length; of other values, the one that covers most of the section wins.
        """
        roads = self.db.sql(f"select * exclude (_row) from {self._roads}")
        kinds = {name: kind.id for name, kind in zip(roads.columns, roads.types, strict=True)}
        features = [name for name in kinds if name not in _NOT_FEATURES]
        numbers = [name for name in features if kinds[name] in _NUMERIC]
        latest = "".join(f", round(arg_max(v{i}, year), 6) as v{i}" for i in range(len(numbers)))
        joins = (
            f"join (select section_id {latest} from ({self._yearly_means(numbers)}) group by 1) n using (section_id)"
        )
        values = {name: f"n.v{i}" for i, name in enumerate(numbers)}
        for i, name in enumerate(name for name in features if name not in numbers):
            values[name] = f"t{i}.value"
            joins += f"""
                left join (
                    select section_id, arg_max(value, (year, km, value)) as value
                    from (select p.section_id, p.year, r.{identifier(name)} as value, round(sum(p.overlap_km), 6) as km
                          from {self._pieces} p join {self._roads} r on r._row = p._row group by all)
                    group by 1) t{i} using (section_id)"""
        columns = "".join(f", {values[name]} as {identifier(name)}" for name in features)
        return self.db.sql(f"select s.section_id {columns} from {self._sections} s {joins} order by 1")

    def exposure(self, coverage: str = "years") -> DuckDBPyRelation:
        """section_id, year, days, length_km, aadt and vehicle_km, for each year of `coverage` (year, days).

        A year without a traffic count takes that of the section's nearest year with one.
        """
        return self.db.sql(f"""
            with yearly as ({self._yearly_means(["aadt"])})
            select y.section_id, y.year, c.days, round(y.length_km, 7) as length_km,
                   round(arg_min(o.v0, (abs(o.year - y.year), -o.year)), 6) as aadt,
                   round(arg_min(o.v0, (abs(o.year - y.year), -o.year)) * y.length_km * c.days, 3) as vehicle_km
            from yearly y join yearly o using (section_id) join {coverage} c on c.year = y.year
            group by y.section_id, y.year, c.days, y.length_km order by 1, 2""")


def _measured(wkb: bytes) -> np.ndarray | None:
    """A line's vertices as rows of (share of its length, longitude, latitude), or None for what has no length."""
    points = shapely.get_coordinates(shapely.line_merge(shapely.from_wkb(wkb), directed=True))
    steps = np.diff(points, axis=0)
    along = np.r_[0, np.hypot(steps[:, 0] * np.cos(np.radians(points[1:, 1])), steps[:, 1]).cumsum()]
    return np.c_[along / along[-1], points] if along[-1] > 0 else None


def _part(line: np.ndarray, start: float, stop: float) -> shapely.LineString:
    """The line between two shares of its length. (Shapely's `substring` walks every vertex in Python.)"""
    low, high = sorted((start, stop))
    inner = line[np.searchsorted(line[:, 0], low, "right") : np.searchsorted(line[:, 0], high), 0]
    shares = np.r_[low, inner, high][:: 1 if start <= stop else -1]
    return shapely.LineString(
        np.c_[np.interp(shares, line[:, 0], line[:, 1]), np.interp(shares, line[:, 0], line[:, 2])]
    )
