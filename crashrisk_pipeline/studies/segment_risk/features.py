"""How each section is built: the paper's features, by length-weighted overlay, and the inventory's own."""

import pandas as pd

from crashrisk_pipeline.enrich.linear import TOLERANCE_KM, Network
from crashrisk_pipeline.store import Connection

# The paper's Table 2, with its codes.
LABELS = {
    "curve_change_points": "Curve starts and ends",  # HPNE
    "curve_share": "Share in curves",  # CULR
    "straight_share": "Share straight",  # STLR
    "sharpest_curve_index": "Sharpest curve",  # RIMX
    "total_curve_index": "Total curve sharpness",  # RICU
    "grade_change_points": "Changes of grade",  # VPNE
    "mean_grade_pct": "Average grade",  # GAE
    "max_grade_pct": "Maximum grade",  # GMX
    "grade_range_pct": "Range of grades",  # GDF
    "downhill_share": "Share downhill",  # DWLR
    "pavement_condition": "Pavement condition",  # PCI
    "pavement_ride_quality": "Ride quality",  # RQI
    "pavement_rutting": "Rutting index",  # RDI
    "pavement_skid_resistance": "Skid resistance",  # SRI
    "has_tunnel": "Tunnel",  # TNN
    "has_interchange": "Interchange",  # ITC
    "has_service_area": "Service area",  # SVA
    "weather": "Weather",  # WET
}
MAX_TEXT_VALUES = 30  # more than this, and a column is a name or an id


def section_features(db: Connection, network: Network, reference_radius_m: float) -> pd.DataFrame:
    """Indexed by section_id. A feature that the data cannot support is absent."""
    network.sections().create_view("built")
    queries = {
        "curves": _curves(reference_radius_m),
        "grades": _GRADES,
        "pavement": _PAVEMENT,
        "structures": _STRUCTURES,
    }
    parts = []
    for table, query in queries.items():
        db.register("pieces", network.overlay(table).df())
        if db.sql("from pieces limit 1").fetchall():
            parts.append(db.sql(query).df().set_index("section_id").astype(float).round(6))
    inventory = network.road_features().df().set_index("section_id").drop(columns="name")
    is_name = [inventory[c].dtype == "str" and inventory[c].nunique() > MAX_TEXT_VALUES for c in inventory]
    inventory = inventory.drop(columns=[*inventory.columns[is_name], *LABELS], errors="ignore")
    return pd.concat([*parts, inventory], axis=1).dropna(axis=1, how="all")


def _is_inside(km: str) -> str:
    return f"{km} >= s.from_km - {TOLERANCE_KM} and {km} < s.to_km - {TOLERANCE_KM}"


def _curves(reference_radius_m: float) -> str:
    """A curve without an end counts as two change points, and leaves its section's lengths unknown."""
    index = f"if(p.radius_m is null, null, greatest({reference_radius_m} / p.radius_m, 1))"
    ends_inside = f"p.to_km is null or p.to_km <= s.to_km + {TOLERANCE_KM}"
    return f"""
        select section_id,
            count(p.from_km) filter ({_is_inside("p.from_km")}) + count(p.from_km) filter ({ends_inside})
                as curve_change_points,
            if(count(p.to_km) = count(p.from_km) and any_value(have_ends),
               least(coalesce(sum(overlap_km), 0) / any_value(s.length_km), 1), null) as curve_share,
            1 - curve_share as straight_share,
            if(count(p.from_km) = 0, 0, max({index})) as sharpest_curve_index,
            if(count(p.from_km) = 0, 0, sum({index})) as total_curve_index
        from built s left join pieces p using (section_id),
            (select count(to_km) > count(*) / 2 as have_ends from pieces)
        group by section_id"""


_GRADES = f"""
    with travelled as (
        select section_id, overlap_km, p.grade_pct as listed, {_is_inside("p.from_km")} as starts_inside,
            s.direction is not null as is_directed,
            case s.direction when 'increasing' then listed when 'decreasing' then -listed else abs(listed) end as grade
        from built s join pieces p using (section_id)
    )
    select section_id, count(*) filter (starts_inside) as grade_change_points,
        weighted_avg(grade, overlap_km) as mean_grade_pct, max(grade) as max_grade_pct,
        max(listed) - min(listed) as grade_range_pct,
        weighted_avg(if(is_directed, (grade < 0)::int, null), overlap_km) as downhill_share
    from travelled group by section_id"""

_PAVEMENT = """
    select section_id, weighted_avg(pci, overlap_km) as pavement_condition,
        weighted_avg(rqi, overlap_km) as pavement_ride_quality, weighted_avg(rdi, overlap_km) as pavement_rutting,
        weighted_avg(sri, overlap_km) as pavement_skid_resistance
    from pieces group by section_id"""

_STRUCTURES = """
    select section_id, count(*) filter (kind = 'tunnel') > 0 as has_tunnel,
        count(*) filter (kind = 'interchange') > 0 as has_interchange,
        count(*) filter (kind = 'service area') > 0 as has_service_area
    from built left join pieces using (section_id) group by section_id"""
