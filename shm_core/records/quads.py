"""Quadrilaterals, as arrays of their corners."""

import numpy as np

from shm_core.records.arrays import Array


def area_vectors(corners: Array) -> Array:
    """For quadrilaterals (…, 4, 3): each one's normal times its area, which is half the diagonals' cross product."""
    return np.cross(corners[..., 2, :] - corners[..., 0, :], corners[..., 3, :] - corners[..., 1, :]) / 2


def strips(loop: Array) -> Array:
    """Quadrilaterals that fill a convex loop (2n, 3), from one half of it to the other."""
    first, second = loop[: len(loop) // 2], loop[: len(loop) // 2 - 1 : -1]
    return np.stack([first[:-1], first[1:], second[1:], second[:-1]], axis=1)


def quadrilaterals(grid: Array) -> Array:
    """The corners (cells, 4, …) of each cell of a grid of values (i, j, …)."""
    corners = [grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]]
    return np.stack(corners, axis=2).reshape(-1, 4, *grid.shape[2:])
