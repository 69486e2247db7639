"""A face that is flat, or bent about y. It touches z = 0 at the origin, and its curvature is one over its radius."""

import numpy as np

from shm_core.records.arrays import Array


def frames(arcs: Array, curvature: float) -> Array:
    """(…, 3, 3): the hoop, axial and outward directions, as rows, at each distance along the arc."""
    sine = np.sin(arcs * curvature)
    cosine = np.cos(arcs * curvature)
    zero = np.zeros_like(arcs)
    return np.stack([cosine, zero, -sine, zero, zero + 1, zero, sine, zero, cosine], -1).reshape(*zero.shape, 3, 3)


def bend(flat: Array, z: Array | float, curvature: float) -> Array:
    """Places (…, 2) on the unrolled face, at a height `z` above it, as points in space."""
    arc, y = flat[..., 0], flat[..., 1]
    chord = np.sinc(arc * curvature / (2 * np.pi)) * arc  # in a form that holds for a flat face too
    on_face = np.stack([chord * np.cos(arc * curvature / 2), y, -chord * np.sin(arc * curvature / 2)], axis=-1)
    return on_face + np.asarray(z)[..., None] * frames(arc, curvature)[..., 2, :]


def unroll(points: Array, curvature: float) -> Array:
    """The places (…, 2) on the unrolled face above these points."""
    x, y, z = np.moveaxis(points, -1, 0)
    return np.stack([np.arctan2(curvature * x, 1 + curvature * z) / curvature if curvature else x, y], axis=-1)


def height(points: Array, curvature: float) -> Array:
    """Of points (…, 3) above the face."""
    x, z = points[..., 0], points[..., 2]
    return (np.hypot(curvature * x, 1 + curvature * z) - 1) / curvature if curvature else z
