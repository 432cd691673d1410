"""Checks on coordinates: placeholders, impossible values, swaps, and points far from where they should be.

Nothing here knows a country. "Far" is measured against the spread of the project's own crashes, so that a city's
stray point is cleared and a nation's remote island is not.
"""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from crashrisk_pipeline.enrich.earth import group_points, in_space
from crashrisk_pipeline.enrich.places import among, clear, move, note
from crashrisk_pipeline.store import Connection

SPREADS = 15  # far is this many times the distance from the middle that holds three quarters of the crashes
FAR_M = (50_000, 1_000_000)  # but within these bounds
COMPANY = 3  # this many different points together are not a slip of the pen
ISLAND_SHARE = 0.01  # of all points: what a far group needs when its crashes state no district
STAND_IN_M = 30  # a device left at the station wanders this far
# At roughly and at exactly one point: more streets than meet at any junction, and different names for each crash.
STAND_INS = {"rough": (14, 0.5), "exact": (6, 0.1)}


def _possible(latitude: str, longitude: str) -> str:
    return f"({latitude} between -60 and 84 and {longitude} between -180 and 180)"  # no roads lie nearer the poles


def clear_impossible(db: Connection) -> None:
    clear(db, "Only one coordinate", "(latitude is null) <> (longitude is null)")
    clear(db, "Placeholder coordinates, such as 0, 0", "abs(latitude) = abs(longitude)")
    swapped = f"not {_possible('latitude', 'longitude')} and {_possible('longitude', 'latitude')}"
    _swap(db, db.sql(f"select point, latitude, longitude from places where {swapped}").df())
    clear(db, "Impossible coordinates", f"not {_possible('latitude', 'longitude')}")


def clear_stand_ins(db: Connection) -> None:
    """A police station or the middle of a long road, given to whatever could not be placed, would top the hot spots.

    It is known by the many junctions that its crashes name, whereas a real junction's few names repeat.
    """
    spots = db.sql("""
        select distinct latitude, longitude from places where kind = 'junction' and latitude is not null order by all
    """).df()
    db.register("spots", spots.assign(exact=spots.index, rough=group_points(in_space(spots), STAND_IN_M)))
    for spot, (streets, share) in STAND_INS.items():
        shared = f"""(latitude, longitude) in (
            select (latitude, longitude) from spots where {spot} in (
                select {spot} from places join spots using (latitude, longitude) where kind = 'junction' group by 1
                having count(distinct key) >= greatest(4, {share} * count(*))
                    and len(list_distinct(flatten(list(string_split(key, ' & '))))) >= {streets}))"""
        clear(db, "Stand-in coordinates, shared by many different junctions", f"latitude is not null and {shared}")


def clear_outliers(db: Connection) -> None:
    # Towns share names. A stated route tells them apart, and so does the county in a Chinese address.
    points = db.sql("""
        select point, latitude, longitude, coalesce(area, district) is not null as has_district,
            hash(area, district, if(position_km is not null, route, null)) as district
        from places where latitude is not null order by point
    """).df()
    if len(points) < COMPANY:
        return
    xyz = in_space(points)
    spread = np.quantile(np.linalg.norm(xyz - np.median(xyz, axis=0), axis=1), 0.75, method="lower")
    far_m = float(np.clip(SPREADS * spread, *FAR_M))
    is_away = _away_from_district(points, xyz, max(FAR_M[0], spread / 4))
    cut_off = _cut_off(points.assign(is_away=is_away), xyz, far_m)
    _swap(db, cut_off[cut_off["is_swapped"]])
    clear(db, "Far from all other crashes", among(db, cut_off[~cut_off["is_swapped"]]))

    away = points[is_away].drop(cut_off.index, errors="ignore")
    # A group of them may be a second town of the same name, so it is flagged and not cleared.
    away = away.assign(group=group_points(in_space(away), FAR_M[0]))
    is_alone = away.groupby(["district", "group"])["latitude"].transform("nunique") < COMPANY
    clear(db, "Far outside its stated district", among(db, away[is_alone]))
    note(db, "Outside its stated district; coordinates kept", among(db, away[~is_alone]), "coalesce(area, district)")


def _swapped(points: pd.DataFrame) -> pd.DataFrame:
    return points.assign(latitude=points["longitude"], longitude=points["latitude"])


def _swap(db: Connection, points: pd.DataFrame) -> None:
    move(db, _swapped(points), "swapped coordinates")


def _away_from_district(points: pd.DataFrame, xyz: np.ndarray, at_least_m: float) -> np.ndarray:
    """Whether each point is far from the middle of the crashes that state the same district."""
    districts = pd.factorize(points["district"])[0]
    middles = pd.DataFrame(xyz).groupby(districts).transform("median").to_numpy()
    distance = np.linalg.norm(xyz - middles, axis=1)
    spreads = pd.Series(distance).groupby(districts).quantile(0.75, interpolation="lower").to_numpy()
    return points["has_district"].to_numpy() & (distance > np.maximum(SPREADS * spreads[districts], at_least_m))


def _cut_off(points: pd.DataFrame, xyz: np.ndarray, far_m: float) -> pd.DataFrame:
    """The points that no chain of crashes links to the main body and that form no island, with `is_swapped`."""
    cell, _ = pd.factorize(np.floor(xyz / (far_m / 4)) @ np.array([1, 1e4, 1e8]))
    samples = xyz[pd.Series(cell).drop_duplicates().index]
    links = KDTree(samples).query_pairs(far_m, output_type="ndarray")
    _, bodies = connected_components(coo_array((np.ones(len(links)), links.T), shape=(len(samples),) * 2))
    body = bodies[cell]
    main = np.bincount(body).argmax()
    main_body = KDTree(samples[bodies == main])

    def fits(moved: pd.DataFrame) -> np.ndarray:
        return main_body.query(in_space(moved))[0] <= far_m

    apart = points[body != main].assign(body=body[body != main])
    apart["is_swapped"] = fits(_swapped(apart))
    latitude, longitude = apart["latitude"], apart["longitude"]
    signs = [
        fits(apart.assign(latitude=latitude * a, longitude=longitude * b)) for a, b in ((1, -1), (-1, 1), (-1, -1))
    ]
    is_slip = apart["is_swapped"] | np.any(signs, axis=0) | (latitude == 0) | (longitude == 0) | apart["is_away"]

    sound = apart[~is_slip].groupby("body")
    different = sound["latitude"].transform("nunique")
    has_standing = sound["has_district"].transform("any") | (different >= ISLAND_SHARE * len(points))
    return apart.drop(different.index[(different >= COMPANY) & has_standing])
