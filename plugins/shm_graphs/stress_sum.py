"""The input of the published attention network (Nishioka et al., 2025): the raw field, with no twin subtracted."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from shm_core.records import Graph, Layout, Residual

NEIGHBOURS = 4
NEAR = 1.3  # spacings: past a cell's four neighbours, and short of its diagonal ones


class StressSumGraph:
    """Both faces' cells, each joined to its four neighbours.

    A node has its coordinates and its reading, each standardised, and last a 1 if it is on the outer skin.
    """

    def prepare(self, layout: Layout) -> Callable[[Residual], Graph]:
        sites, places = layout.sites, layout.sites.positions
        outer = np.ones(len(places), bool) if sites.plies is None else sites.plies[:, 0] == sites.plies.max()
        apart = np.column_stack([places, 2 * sites.spacing * outer])  # so that no edge crosses a thin core
        gaps, senders = KDTree(apart).query(apart, range(2, NEIGHBOURS + 2))
        joined = gaps < NEAR * sites.spacing
        edge_index = np.stack([senders[joined], np.nonzero(joined)[0]]).astype(np.int64)
        distances, nearest = KDTree(layout.positions).query(places)
        measured, intact = distances[:, None] < sites.spacing, layout.predicted
        coordinates = (places - places.mean(axis=0)) / np.maximum(places.std(axis=0), 1e-9)

        def build(residual: Residual) -> Graph:
            readings = (intact + residual.raw - intact.mean(axis=0)) / intact.std(axis=0).mean()
            nodes = np.column_stack([coordinates, readings[nearest] * measured, outer]).astype(np.float32)
            return Graph(nodes, edge_index, np.zeros((edge_index.shape[1], 0), np.float32), len(places))

        return build
