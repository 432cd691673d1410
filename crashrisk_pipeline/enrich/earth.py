"""Distances and groups on the ground, right at any latitude and across the antimeridian."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

EARTH_RADIUS_M = 6_371_008.8
_CELL_HASH = np.sqrt([2, 3, 5, 7])  # one number for a grid cell: no two whole combinations of these are equal


def in_space(points: pd.DataFrame) -> np.ndarray:
    """Metres from the Earth's centre. Up to 300 km, a straight line is within 0.01% of the distance over the ground."""
    latitude = np.radians(points["latitude"].to_numpy(float, na_value=np.nan))
    longitude = np.radians(points["longitude"].to_numpy(float, na_value=np.nan))
    across = np.cos(latitude)
    return EARTH_RADIUS_M * np.column_stack([across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)])


def group_points(points: np.ndarray, radius: float) -> np.ndarray:
    """For each point, the row of its group's leader.

    In row order, a point joins the nearest leader within `radius` or else becomes one. So groups do not chain, and
    later rows never change the groups of earlier ones.
    """
    leader_of = np.arange(len(points))
    if len(points):
        leaders = _leaders(points, radius)
        others = np.delete(leader_of, leaders)
        # Leaders are more than `radius` apart, so at most five lie within `radius` of a point on the ground.
        _, near = _tree(points[leaders]).query(points[others], k=5, distance_upper_bound=radius * (1 + 1e-9))
        candidates = np.append(leaders, len(points))[near]
        leader_of[others] = candidates[np.arange(len(others)), (candidates < others[:, None]).argmax(axis=1)]
    return leader_of


def _tree(points: np.ndarray) -> KDTree:
    return KDTree(points, balanced_tree=False, compact_nodes=False)


def _leaders(points: np.ndarray, radius: float) -> np.ndarray:
    _, in_cell = np.unique(np.floor(points / (2 * radius)) @ _CELL_HASH[: points.shape[1]], return_counts=True)
    if in_cell @ in_cell > 16 * len(points):
        # Too crowded to list every close pair. The leaders of the first half leave little of the second.
        half = len(points) // 2
        first = _leaders(points[:half], radius)
        distance, _ = _tree(points[first]).query(points[half:], distance_upper_bound=2 * radius)
        rest = half + np.flatnonzero(distance > radius)
        return np.concatenate([first, rest[_leaders(points[rest], radius)]])
    pairs = _tree(points).query_pairs(radius, output_type="ndarray")
    leads = [True] * len(points)
    for earlier, later in zip(*pairs[np.argsort(pairs[:, 0])].T.tolist(), strict=True):
        if leads[earlier]:
            leads[later] = False
    return np.flatnonzero(leads)
