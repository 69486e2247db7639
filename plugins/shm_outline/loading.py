"""The direction of loading, for an area whose shape does not give the part's axes."""

import numpy as np
from scipy.spatial import KDTree

from shm_core.alignment import ResponseCheck, thinned
from shm_core.records import Array
from shm_core.records.arrays import transform


def turn_to_load(check: ResponseCheck, matrix: Array) -> float | None:
    """The turn that lays the mean principal strain along the twin's; None where either has no clear direction."""
    if not check.vectors.any():
        return None
    rows = thinned(np.arange(len(check.positions)), 5000)
    points = transform(matrix, check.positions[rows])
    groups = KDTree(points[:, :2]).query(thinned(points[:, :2], 400), 25)[1]
    offsets = points[groups, :2] - points[groups, :2].mean(axis=1, keepdims=True)
    differentiate = np.linalg.pinv(offsets)
    means = []
    for vectors in (check.vectors[rows] @ matrix[:3, :3].T, check.predicted(points)):
        slopes = differentiate @ vectors[groups, :2]
        # As a complex number, the strain's deviator points at twice the principal angle.
        deviators = slopes[:, 0, 0] - slopes[:, 1, 1] + 1j * (slopes[:, 0, 1] + slopes[:, 1, 0])
        if abs(deviators.mean()) <= 0.6 * abs(deviators).mean():
            return None
        means.append(deviators.mean())
    return float(np.angle(means[1] / means[0]) / 2)
