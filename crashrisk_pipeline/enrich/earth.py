"""Distances on the ground, right at any latitude and across the antimeridian."""

import numpy as np
import pandas as pd

EARTH_RADIUS_M = 6_371_008.8


def in_space(points: pd.DataFrame) -> np.ndarray:
    """Metres from the Earth's centre. Up to 300 km, a straight line is within 0.01% of the distance over the ground."""
    latitude = np.radians(points["latitude"].to_numpy(float, na_value=np.nan))
    longitude = np.radians(points["longitude"].to_numpy(float, na_value=np.nan))
    across = np.cos(latitude)
    return EARTH_RADIUS_M * np.column_stack([across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)])
