"""The array type of the records, and the little arithmetic that they share."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Z95 = 1.96  # standard deviations on each side of a 95% interval


def transform(matrix: Array, points: Array) -> Array:
    """Apply a rigid 4×4 `matrix` to points (…, 3)."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def tangent_axes(normals: Array, along: Array | None = None) -> Array:
    """Right-handed rows (across, along, normal) for unit normals (…, 3); the second is nearest `along`, or y."""
    if along is None:
        along = np.where(abs(normals[..., 1:2]) < 0.9, [0.0, 1.0, 0.0], [0.0, 0.0, 1.0])
    across = np.cross(along, normals)
    across /= np.linalg.norm(across, axis=-1, keepdims=True)
    return np.stack([across, np.cross(normals, across), normals], axis=-2)
