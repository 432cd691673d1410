"""The roads: their alignment, traffic and condition, and the inventory files that describe them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

CELL_KM = 0.1  # the road is simulated in cells of this length, and everything about it changes between cells
ORIGIN = (-3.9, 52.1)  # longitude and latitude of the region's south-west corner
KM_PER_DEGREE = (68.2, 111.2)


@dataclass(frozen=True)
class Route:
    route: str
    name: str
    road_class: str
    length_km: int
    start_km: tuple[float, float]  # east and north of the origin
    bearing_deg: float  # anticlockwise from east
    aadt: int
    lanes: int
    speed_limit_kmh: int


ROUTES = (
    Route("R1", "Harrowmere Expressway", "Expressway", 70, (2, 20), 8, 30_000, 6, 110),
    Route("R2", "Quillon Valley Road", "Trunk road", 56, (8, 27), 25, 20_000, 4, 100),
    Route("R3", "Ashfell Pass", "Trunk road", 48, (14, 14), -12, 16_000, 4, 90),
    Route("R4", "Tarnwick Coast Road", "Regional road", 36, (70, 4), 88, 13_000, 2, 80),
)


def simulate_cells(rng: np.random.Generator) -> pd.DataFrame:
    """One row for each 100 m of road, with its true properties."""
    return pd.concat([_route_cells(route, rng) for route in ROUTES], ignore_index=True)


def _route_cells(route: Route, rng: np.random.Generator) -> pd.DataFrame:
    count = round(route.length_km / CELL_KM)

    def in_stretches(values: np.ndarray, shortest: int, longest: int) -> np.ndarray:
        return np.repeat(values, rng.integers(shortest, longest + 1, len(values)))[:count]

    def condition_index(mean: float, spread: float) -> np.ndarray:
        return in_stretches(rng.normal(mean, spread, count).clip(35, 100).round(), 10, 30)

    is_winding = in_stretches(rng.random(count) < 0.25, 15, 40)
    radius_m, heading = _alignment(is_winding, np.radians(route.bearing_deg), rng)
    pci = condition_index(78, 14)
    cells = pd.DataFrame(
        {
            "route": route.route,
            "from_km": (np.arange(count) * CELL_KM).round(1),
            "to_km": (np.arange(1, count + 1) * CELL_KM).round(1),
            "name": route.name,
            "road_class": route.road_class,
            "aadt": in_stretches((route.aadt * rng.uniform(0.7, 1.3, count)).round(-2).astype(int), 30, 70),
            "lanes": route.lanes,
            "right_shoulder_m": in_stretches(rng.choice([1.5, 2.5, 3.0], count), 40, 90),
            "speed_limit_kmh": route.speed_limit_kmh,
            "radius_m": radius_m,
            "grade_pct": in_stretches(rng.normal(0, 2.6, count).clip(-7, 7).round(1), 7, 22),
            "pci": pci,
            "rqi": (0.8 * pci + 0.2 * condition_index(80, 15)).round(),
            "rdi": condition_index(85, 7),
            "sri": condition_index(80, 8),
        }
    )
    for axis, (name, step) in enumerate({"longitude": np.cos(heading), "latitude": np.sin(heading)}.items()):
        km = route.start_km[axis] + CELL_KM * np.r_[0, step.cumsum()]
        degrees = (ORIGIN[axis] + km / KM_PER_DEGREE[axis]).round(6)
        cells[f"from_{name}"], cells[f"to_{name}"] = degrees[:-1], degrees[1:]
    return cells


def _alignment(is_winding: np.ndarray, bearing: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's radius (NaN on a straight) and heading. Curves turn back towards the route's bearing."""
    radius_m = np.full(len(is_winding), np.nan)
    turn = np.zeros(len(is_winding))
    start = 3
    while start < len(is_winding):
        radii, longest_straight = ((300, 650), 3) if is_winding[start] else ((900, 4000), 12)
        curve = slice(start, start + int(rng.integers(2, 6)))
        radius_m[curve] = round(rng.uniform(*radii), -1)
        turn[curve] = (-1 if turn.sum() > 0 else 1) * CELL_KM * 1000 / radius_m[curve]
        start = curve.stop + int(rng.integers(1, longest_straight + 1))
    return radius_m, bearing + turn.cumsum()


def point_in(cells: pd.DataFrame, share: np.ndarray) -> dict[str, np.ndarray]:
    """The coordinates of a point in each cell, `share` of the way along it."""
    return {
        name: (cells[f"from_{name}"] * (1 - share) + cells[f"to_{name}"] * share).to_numpy().round(6)
        for name in ("latitude", "longitude")
    }


def _runs(cells: pd.DataFrame, columns: list[str]) -> pd.Series:
    keys = cells[["route", *columns]]
    return keys.ne(keys.shift()).any(axis=1).cumsum()


def stretches(cells: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """An inventory: one row for each run of cells over which `columns` do not change."""
    ends = {"route": "first", "from_km": "first", "to_km": "last"}
    return cells.groupby(_runs(cells, columns)).agg(ends | dict.fromkeys(columns, "first")).dropna()


def curves(cells: pd.DataFrame) -> pd.DataFrame:
    listed = stretches(cells.fillna({"radius_m": 0}), ["radius_m"]).query("radius_m > 0")
    return listed.assign(superelevation_pct=(2 + 1500 / listed["radius_m"]).round(1))


def structures(rng: np.random.Generator) -> pd.DataFrame:
    rows = []
    for route in ROUTES:
        for start in range(2, route.length_km - 3, 5):
            kind, length_km = [("IC", 0.4), ("IC", 0.4), ("TUN", 0.9), ("SA", 0.3)][rng.integers(4)]
            from_km = start + rng.uniform(0, 2)
            rows.append((route.route, round(from_km, 1), round(from_km + length_km, 1), kind))
    return pd.DataFrame(rows, columns=["route", "from_km", "to_km", "kind"])


def road_layer(cells: pd.DataFrame) -> dict:
    columns = ["name", "road_class", "aadt", "lanes", "right_shoulder_m", "speed_limit_kmh"]
    lines = [
        [
            *run[["from_longitude", "from_latitude"]].to_numpy().tolist(),
            [*run[["to_longitude", "to_latitude"]].iloc[-1]],
        ]
        for _, run in cells.groupby(_runs(cells, columns))
    ]
    return _layer("LineString", lines, stretches(cells, columns).to_dict("records"))


def district_layer(cells: pd.DataFrame) -> dict:
    """Six districts that tile the region."""
    names = ["Brackenholt", "Eldermoor", "Saltreach", "Quillon", "Highmarrow", "Tarnwick"]
    x = np.linspace(cells["from_longitude"].min() - 0.03, cells["from_longitude"].max() + 0.03, 4).round(4).tolist()
    y = np.linspace(cells["from_latitude"].min() - 0.02, cells["from_latitude"].max() + 0.02, 3).round(4).tolist()
    corners = [(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]
    rings = [[[[x[column + i], y[row + j]] for i, j in corners]] for row in range(2) for column in range(3)]
    return _layer("Polygon", rings, [{"district": name} for name in names])


def _layer(kind: str, shapes: list, properties: list[dict]) -> dict:
    features = [
        {"type": "Feature", "properties": values, "geometry": {"type": kind, "coordinates": shape}}
        for shape, values in zip(shapes, properties, strict=True)
    ]
    return {"type": "FeatureCollection", "features": features}
