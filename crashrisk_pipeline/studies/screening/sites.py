"""The places to rank, as they were known in some years: sections of road, or locations."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from crashrisk_pipeline.enrich.linear import TOLERANCE_KM, Network, stretch_at_crashes
from crashrisk_pipeline.store import Connection
from crashrisk_pipeline.studies.screening.basis import Basis

DAYS_A_YEAR = 365.25
ROAD = "road."  # marks the columns that describe the road, so that no attribute of the user's hides one of ours
LONGEST_QUIET_KM = 20  # without an inventory, a longer stretch with no crash is taken to be someone else's road
_CRASH_FACTS = "year, crash_id, severity, mode, crash_type, light, surface, at_junction, is_target"


@dataclass(frozen=True)
class Sites:
    """`table` has a row a site, sections in order along their routes. `crashes.site` is a row number in it."""

    table: pd.DataFrame
    crashes: pd.DataFrame
    is_inventoried: bool = False

    @property
    def are_sections(self) -> bool:
        return "cell" in self.table

    @property
    def size(self) -> np.ndarray:
        """Kilometres of a section; 1 for a location."""
        return self.table.length_km.to_numpy() if self.are_sections else np.ones(len(self.table))

    @property
    def exposure(self) -> np.ndarray:
        return self.size * self.table.years.to_numpy()

    @property
    def known_by_own_crashes(self) -> np.ndarray:
        """The sites that would not be listed had they had no crash: locations, and the ends of traced routes."""
        if self.is_inventoried or not self.are_sections:
            return np.full(len(self.table), not self.is_inventoried)
        run = pd.Series(runs(self.table))
        return ~(run.duplicated() & run.duplicated(keep="last")).to_numpy()

    def count(self, weights: "pd.Series | np.ndarray | None" = None) -> np.ndarray:
        """The crashes at each site: all, those of a mask, or a weighted sum."""
        return np.bincount(self.crashes.site, weights, len(self.table)).astype(float)

    def keeping(self, mask: pd.Series) -> "Sites":
        return replace(self, crashes=self.crashes[mask])


def runs(table: pd.DataFrame) -> np.ndarray:
    """A number for each unbroken run of sections."""
    follows = (table.route == table.route.shift()) & (table.from_km - table.to_km.shift() < 2 * TOLERANCE_KM)
    return (~follows).cumsum().to_numpy()


def main_sites(db: Connection, basis: Basis, years: list[int]) -> Sites:
    """The sites of the main list, from nothing but the crashes and inventory of `years`."""
    crashes = f"(from screening_crashes where list_contains({years}::int[], year))"
    if basis.layout == "locations":
        return locations(db, crashes, years)
    if basis.layout == "routes":
        return sections(db, Network(db, basis.section_km, years, roads=traced(crashes, basis.section_km)), crashes)
    network = Network(db, basis.section_km, years, roads=_as_of(basis.roads, years))
    sites = sections(db, network, crashes)
    measures = network.road_features().df().set_index("section_id")
    outcomes = db.sql("select name from roads_attributes where is_outcome").df().name
    measures = measures.drop(columns=outcomes).join(_alignment(network).add_prefix("alignment."))
    return replace(sites, table=sites.table.join(measures.add_prefix(ROAD), on="site_id"), is_inventoried=True)


def _as_of(table: str, years: list[int]) -> str:
    """An inventory without what was surveyed after `years`. If all of it was, its first edition has to serve."""
    return f"(from {table} where coalesce(year <= greatest({max(years)}, (select min(year) from {table})), true))"


def traced(crashes: str, section_km: float, longest_quiet_km: float = LONGEST_QUIET_KM) -> str:
    """SQL for a stand-in inventory: each route, from crash to crash."""
    return f"""(
        select route, cell * {section_km}::double as from_km,
               if(next - cell - 1 <= {longest_quiet_km / section_km}, next, cell + 1) * {section_km}::double as to_km,
               null::int as year, null::varchar as direction, null::double as aadt, null::blob as geometry
        from (select *, lead(cell) over (partition by route order by cell) as next
              from (select distinct route, floor((position_km + 1.5 * {TOLERANCE_KM}) / {section_km}) as cell
                    from {crashes} where route is not null and position_km is not null)))"""


def sections(db: Connection, network: Network, crashes: str) -> Sites:
    db.execute(f"""create or replace temp table placed as
                   from {crashes} join ({network.crashes(crashes).sql_query()}) using (year, crash_id)""")
    table = db.sql(f"""
        select section_id as site_id, route, cell, from_km, to_km, length_km, years, aadt, district
        from ({network.sections().sql_query()})
        join (select section_id, sum(days) / {DAYS_A_YEAR} as years,
                     round(weighted_avg(aadt, length_km * days), 3) as aadt
              from ({network.exposure().sql_query()}) group by all) using (section_id)
        left join (select section_id, arg_max(district, (n, district)) as district
                   from (select section_id, district, count(*) as n from placed group by all) group by all)
            using (section_id)
        order by route, cell""").df()
    seen = db.sql("select section_id, median(latitude) latitude, median(longitude) longitude from placed group by all")
    drawn = network.shapes().set_index("section_id")
    points = drawn[["latitude", "longitude"]].combine_first(seen.df().set_index("section_id"))
    table = table.join(points, on="site_id").join(drawn.geometry.astype(object), on="site_id")
    return _with_crashes(table, db.sql(f"select section_id as site_id, {_CRASH_FACTS} from placed").df())


def _alignment(network: Network) -> pd.DataFrame:
    """Curves, grades, pavement and structures by section."""
    measures = {
        "curves": "count(*) as curves, 1000 / min(radius_m) as sharpest_curve",
        "grades": "count(*) as grades, max(abs(grade_pct)) as steepest_grade",
        "pavement": "min(pci) as pci, min(rqi) as rqi, min(rdi) as rdi, min(sri) as sri",
        "structures": "count_if(kind = 'tunnel')::int as tunnels, count_if(kind = 'interchange')::int as interchanges",
    }
    frames = [
        network.overlay(_as_of(table, network.years)).aggregate(f"section_id, {sql}").df().set_index("section_id")
        for table, sql in measures.items()
    ]
    return pd.concat(frames, axis=1).astype(float)


def locations(db: Connection, crashes: str, years: list[int]) -> Sites:
    """The locations of `crashes`. One is a junction if most of its crashes that say so either way are at one."""
    roads = "(select route, from_km, to_km, year, direction, aadt from roads)"
    table = db.sql(f"""
        select location_id as site_id, l.name, l.route, l.position_km, l.latitude, l.longitude, l.district,
               coalesce(avg(c.at_junction::int) >= 0.5, l.at_junction) as at_junction, round(avg(r.aadt), 3) as aadt,
               (select sum(days) from years where list_contains({years}::int[], year)) / {DAYS_A_YEAR} as years
        from {crashes} c join locations l using (location_id)
        left join ({stretch_at_crashes(db, roads, crashes).sql_query()}) r using (year, crash_id)
        group by location_id, l.name, l.route, l.position_km, l.latitude, l.longitude, l.district, l.at_junction
        order by location_id""").df()
    return _with_crashes(table, db.sql(f"select location_id as site_id, {_CRASH_FACTS} from {crashes}").df())


def _with_crashes(table: pd.DataFrame, crashes: pd.DataFrame) -> Sites:
    crashes["site"] = pd.Index(table.site_id).get_indexer(crashes.site_id)
    crashes["at_junction"] = crashes.at_junction.astype("boolean")
    return Sites(table, crashes[crashes.site >= 0].sort_values(["year", "crash_id"], ignore_index=True))
