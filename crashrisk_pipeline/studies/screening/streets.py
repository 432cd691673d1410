"""Where there are no routes, streets traced through their crashes stand in for them, so a city has corridors too."""

import re
import string
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from crashrisk_pipeline.enrich.earth import in_space
from crashrisk_pipeline.enrich.linear import Network
from crashrisk_pipeline.enrich.names import read_place, street_key
from crashrisk_pipeline.store import Connection
from crashrisk_pipeline.studies.screening.basis import Basis
from crashrisk_pipeline.studies.screening.sites import Sites, sections, traced

LONGEST_QUIET_KM = 2  # locations further apart are on different streets of one name
_HOUSE_NUMBER = re.compile(r"^\d+[a-z]? | \d+[a-z]?$")


def street_sites(db: Connection, basis: Basis) -> Sites | None:
    """Sections of street, with `street` and a `landmark`; None unless a third of the mapped crashes name one.

    A junction belongs to the busiest of its streets. Positions are along a street's main axis, so bends are cut short.
    """
    db.register("streets_named", _streets_named(db))
    places = db.sql("""
        with named as (
            select location_id, unnest([one, another]) as street, unnest([another, one]) as other
            from screening_crashes join streets_named on hash(street, cross_street, address, route) = text
            where location_id is not null
        ), counted as (
            select *, count(*) over (partition by street) as on_street,
                   count(*) over (partition by location_id, street) / count(*) over (partition by location_id) as share,
                   count(other) over (partition by location_id, street, other) as with_other
            from named where street is not null
        )
        select location_id, c.street, other as landmark, latitude, longitude
        from counted c join locations using (location_id) where latitude is not null
        qualify row_number() over (
            partition by location_id order by share >= 0.2 desc, on_street desc, c.street, with_other desc, other) = 1
        order by c.street, location_id""").df()
    if places.empty:
        return None
    db.register("street_places", places.join(_positions(places)))
    crashes = """(select c.* replace (p.route as route, p.position_km as position_km, null::varchar as direction)
                  from screening_crashes c join street_places p using (location_id))"""
    if 3 * len(db.sql(f"from {crashes}")) < len(db.sql("from screening_crashes where latitude is not null")):
        return None
    roads = traced(crashes, basis.section_km, LONGEST_QUIET_KM)
    sites = sections(db, Network(db, basis.section_km, basis.years, roads=roads), crashes)
    names = db.sql(f"""
        select route, floor(position_km / {basis.section_km})::bigint as cell, min(street) as street,
               arg_max(landmark, (crashes, landmark)) as landmark
        from street_places join (select location_id, count(*) as crashes from screening_crashes group by all)
            using (location_id)
        group by all""").df()
    return replace(sites, table=sites.table.merge(names, how="left", on=["route", "cell"]))


def _streets_named(db: Connection) -> pd.DataFrame:
    """The one or two streets of each `text` that crashes describe their place with, in one spelling."""

    def streets(street: str | None, cross_street: str | None, address: str | None, route: str | None) -> list:
        place = read_place(street, cross_street, address)
        if place.kind == "junction" and place.key:
            return string.capwords(place.key).split(" & ")[:2]
        key = street_key(street or place.key or "")
        return [string.capwords(_HOUSE_NUMBER.sub("", key) if place.kind and not street else key) or route, None]

    texts = db.sql("""select distinct hash(street, cross_street, address, route), street, cross_street, address, route
                      from screening_crashes""").fetchall()
    named = pd.DataFrame([streets(*row[1:]) for row in texts], columns=["one", "another"], dtype="str")
    return named.assign(text=np.array([row[0] for row in texts], np.uint64))


def _positions(places: pd.DataFrame) -> pd.DataFrame:
    km = in_space(places) / 1000
    apart = np.c_[km, pd.factorize(places.street)[0] * 2 * LONGEST_QUIET_KM]  # a fourth axis keeps streets apart
    a, b = KDTree(apart).query_pairs(LONGEST_QUIET_KM, output_type="ndarray").T
    _, route = connected_components(sparse.coo_array((np.ones(len(a)), (a, b)), (len(km),) * 2), directed=False)
    position = np.zeros(len(km))
    for rows in pd.Series(route).groupby(route).indices.values():
        centred = km[rows] - km[rows].mean(axis=0)
        axis = np.linalg.eigh(centred.T @ centred).eigenvectors[:, -1]
        along = centred @ axis * np.sign(axis[np.abs(axis).argmax()])
        position[rows] = along - along.min()
    return pd.DataFrame({"route": route.astype(str), "position_km": position.round(3)})


def corridor_names(table: pd.DataFrame, corridor: pd.Series) -> list[str]:
    """Such as "High St, from Mill Ln to Park Rd", as far as crashes name the streets at its ends."""
    ends = table.groupby(corridor).agg(street=("street", "first"), a=("landmark", "first"), b=("landmark", "last"))
    return [
        street if pd.isna(a) else f"{street}, at {a}" if a == b else f"{street}, from {a} to {b}"
        for street, a, b in ends.itertuples(index=False)
    ]
