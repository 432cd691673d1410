"""What lies around each site: along its route, or across the map."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from crashrisk_pipeline.enrich.earth import in_space
from crashrisk_pipeline.studies.screening.sites import Sites

REACH_SECTIONS = (1.5, 8, 50)  # the distances over which a neighbour's weight falls to 1/e
REACH_M = (50, 150, 500)
NEAREST = 24
BLOCK_SECTIONS = 100
BLOCK_M = 2000
FEWEST_BLOCKS = 25

Smoother = Callable[[np.ndarray], np.ndarray]


def smoothers(sites: Sites) -> list[Smoother]:
    """From near to far, functions that sum a matrix (a row a site) over each site's neighbours, but not the site."""
    if sites.are_sections:
        return [_along(sites.table, reach) for reach in REACH_SECTIONS]
    points = in_space(sites.table)
    mapped = np.flatnonzero(np.isfinite(points).all(axis=1))
    count = min(NEAREST + 1, len(mapped))
    metres, found = KDTree(points[mapped]).query(points[mapped], k=range(1, count + 1)) if count else ([], [])
    rows, columns, metres = np.repeat(mapped, count), mapped[np.ravel(found).astype(int)], np.ravel(metres)
    shape = (len(points), len(points))
    return [sparse.csr_array((np.exp(-metres / m) * (rows != columns), (rows, columns)), shape).dot for m in REACH_M]


def _along(table: pd.DataFrame, reach: float) -> Smoother:
    """Sums that decay along the route. Each is a recurrence, s[i] = decay × (s[i-1] + x[i-1]), solved as a system."""
    same_route = table.route.to_numpy()[1:] == table.route.to_numpy()[:-1]
    decay = np.exp(-np.abs(np.diff(table.cell.to_numpy())) / reach) * same_route
    forward = (sparse.eye_array(len(table)) - sparse.diags_array(decay, offsets=-1, shape=(len(table),) * 2)).tocsr()

    def smooth(values: np.ndarray) -> np.ndarray:
        behind = sparse.linalg.spsolve_triangular(forward, values, lower=True)
        ahead = sparse.linalg.spsolve_triangular(forward.T, values, lower=False)
        return np.maximum(behind + ahead - 2 * values, 0)

    return smooth


def blocks(sites: Sites) -> np.ndarray:
    """A number for each stretch of road or square of the map: neighbours are left out of a fit together."""
    table = sites.table
    if sites.are_sections:
        length = np.clip(len(table) // FEWEST_BLOCKS, 1, BLOCK_SECTIONS)
        return table.groupby([table.route, table.cell // length]).ngroup().to_numpy()
    squares = pd.DataFrame(in_space(table) // BLOCK_M).groupby([0, 1, 2]).ngroup()
    own = pd.Series(np.arange(len(table)))
    return (squares.fillna(own) if squares.nunique() >= FEWEST_BLOCKS else own).to_numpy(int)
