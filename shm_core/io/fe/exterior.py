"""The outside of a solid mesh, and a solution's displacements at any point on it."""

import numpy as np
from scipy.spatial import KDTree

from shm_core.io.fe.mesh import FeMesh
from shm_core.io.fe.shapes import SHAPES
from shm_core.records.arrays import Array

_CANDIDATES = 24  # triangles tried for each point


def outer_faces(mesh: FeMesh) -> list[Array]:
    """The faces that only one element has: triangles (t, 3, 3), then quadrilaterals (q, 4, 3).

    Each side is a corner and the two nodes whose mean is its middle: a midside node twice, or else its ends.
    """
    found: dict[int, list[Array]] = {3: [np.empty((0, 3, 3), int)], 4: [np.empty((0, 4, 3), int)]}
    for name, cells in mesh.cells.items():
        shape = SHAPES[name]
        middle = {frozenset(edge): shape.corners + k for k, edge in enumerate(shape.edges)}
        for face in shape.faces:
            sides = list(zip(face, (*face[1:], face[0])))
            slots = [(a, a, b) if name == shape.linear else (a, *[middle[frozenset((a, b))]] * 2) for a, b in sides]
            found[len(face)].append(cells[:, slots])
    outer = []
    for faces in map(np.concatenate, found.values()):
        keys = np.sort(faces[..., 0], axis=1)[:, :3] @ len(mesh.nodes) ** np.arange(3)
        _, first, uses = np.unique(keys, return_index=True, return_counts=True)
        outer.append(faces[first[uses == 1]])
    return outer


def values_on_exterior(mesh: FeMesh, values: Array, points: Array) -> tuple[Array, Array]:
    """Nodal `values` (n, c) at the places on the outside that are nearest to `points`, and how far off those are."""
    patches = _quadratic_triangles(mesh, np.hstack([mesh.nodes, values]))
    corners = patches[:, :3, :3]
    count = min(_CANDIDATES, len(patches))
    near = KDTree(corners.mean(axis=1)).query(points, range(1, count + 1))[1]
    to_weights = np.linalg.pinv(corners[:, 1:] - corners[:, :1])
    found = np.zeros((len(points), values.shape[1]))
    gaps = np.full(len(points), np.inf)
    for candidates in near.T:
        patch, weights = patches[candidates], np.full((len(points), 3), 1 / 3)
        for _ in range(3):  # the first step is exact on a flat triangle with straight sides
            step = np.einsum("nj,nji->ni", points - _interpolate(patch[..., :3], weights), to_weights[candidates])
            weights = weights + np.column_stack([-step.sum(axis=1), step])
            inside = weights.clip(0) / weights.clip(0).sum(axis=1, keepdims=True)
            weights = np.where(weights.min(axis=1, keepdims=True) < -0.5, inside, weights)
        gap = np.linalg.norm(_interpolate(patch[..., :3], inside) - points, axis=1)
        is_nearer = gap < gaps
        found[is_nearer], gaps[is_nearer] = _interpolate(patch[..., 3:], weights)[is_nearer], gap[is_nearer]
    return found, gaps


def _quadratic_triangles(mesh: FeMesh, values: Array) -> Array:
    """(t, 6, c): the values at each triangle's corners, then at the middles of its sides."""
    triangles, quadrilaterals = (
        np.concatenate([values[faces[..., 0]], values[faces[..., 1:]].mean(axis=2)], axis=1)
        for faces in outer_faces(mesh)
    )
    centres = quadrilaterals[:, 4:].sum(axis=1, keepdims=True) / 2 - quadrilaterals[:, :4].mean(axis=1, keepdims=True)
    nine = np.concatenate([quadrilaterals, centres], axis=1)
    return np.concatenate([triangles, nine[:, [0, 1, 2, 4, 5, 8]], nine[:, [0, 2, 3, 8, 6, 7]]])


def _interpolate(patches: Array, weights: Array) -> Array:
    shape_functions = np.hstack([weights * (2 * weights - 1), 4 * weights * np.roll(weights, -1, axis=1)])
    return np.einsum("nk,nkc->nc", shape_functions, patches)
