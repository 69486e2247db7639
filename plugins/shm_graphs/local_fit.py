"""Values, slopes and curvatures of scattered readings, from a weighted quadratic around each place."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from shm_core.records import Array
from shm_core.records.arrays import tangent_axes

POWERS = np.array([(0, 0), (1, 0), (0, 1), (2, 0), (0, 2), (1, 1)])  # of the derivatives across and along


def derivatives(
    readings: Array, places: Array, normals: Array, radius: float, count: int, unit: float, along: Array | None = None
) -> sparse.csr_array:
    """(places·6, readings): the derivatives in POWERS, from the `count` nearest readings, with lengths in `unit`."""
    gaps, near = KDTree(readings).query(places, list(range(1, min(count, len(readings)) + 1)))
    axes = tangent_axes(normals, along)
    offsets = (readings[near] - places[:, None]) @ axes[:, :2].transpose(0, 2, 1) / radius
    terms = np.stack([np.ones_like(offsets), offsets, offsets**2 / 2], axis=-1)
    basis = terms[:, :, 0, POWERS[:, 0]] * terms[:, :, 1, POWERS[:, 1]]
    weighted = basis.transpose(0, 2, 1) * np.exp(-0.5 * (gaps / radius) ** 2)[:, None]
    # The ridge keeps one-sided and collinear neighbourhoods tame.
    rows = np.linalg.solve(weighted @ basis + 0.01 * np.diag([0.01, 1, 1, 3, 3, 3]), weighted)
    rows *= (unit / radius) ** POWERS.sum(axis=1)[:, None]
    columns = np.broadcast_to(near[:, None], rows.shape).astype(np.int32)
    starts = near.shape[1] * np.arange(rows.shape[0] * rows.shape[1] + 1, dtype=np.int32)
    return sparse.csr_array(
        (rows.astype(np.float32).ravel(), columns.ravel(), starts), (len(starts) - 1, len(readings))
    )


def spacing_of(points: Array) -> float:
    return float(np.median(KDTree(points).query(points, [min(2, len(points))])[0]))
