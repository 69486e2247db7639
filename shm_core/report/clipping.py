"""Cut any cells along a defect's faces, as tetrahedra: those of the user's mesh lie at any angle to it."""

import numpy as np

from shm_core.records import Array

AS_HEXAHEDRON = [0, 1, 2, 2, 3, 3, 3, 3]
# Around the diagonal from corner 0 to corner 6. Where corners coincide, some have no volume and the rest still fill it.
_OF_HEXAHEDRON = [[0, a, b, 6] for a, b in ((1, 2), (2, 3), (3, 7), (7, 4), (4, 5), (5, 1))]
_OF_WEDGE = np.array([[0, 1, 2, 5], [0, 1, 5, 4], [0, 4, 5, 3]])
# With a tetrahedron's corners in order of height and 1, 2 or 3 of them below a plane: the wedge below it and the one
# above, each corner as the edge that it lies on.
_WEDGES = np.array(
    [
        [[[0, 0], [0, 0], [0, 0], [0, 1], [0, 2], [0, 3]], [[1, 1], [2, 2], [3, 3], [0, 1], [0, 2], [0, 3]]],
        [[[0, 0], [0, 2], [0, 3], [1, 1], [1, 2], [1, 3]], [[2, 2], [0, 2], [1, 2], [3, 3], [0, 3], [1, 3]]],
        [[[0, 0], [1, 1], [2, 2], [0, 3], [1, 3], [2, 3]], [[3, 3], [3, 3], [3, 3], [0, 3], [1, 3], [2, 3]]],
    ]
)
LEAST_VOLUME = 1e-9  # mm³


def clip(cells: Array, local: Array, normals: Array, distances: Array) -> tuple[Array, Array, Array]:
    """Pieces (n, 8, 3) of the cells, whether each lies within all the planes, and the cell that it came from.

    The planes are given in the coordinates that `local` holds for the cells' corners.
    """
    pieces, origin = _solid(np.dstack([cells, local])[:, _OF_HEXAHEDRON], np.arange(len(cells)))
    outside = []
    for normal, distance in zip(normals, distances):
        clear = (pieces[..., 3:] @ normals.T - distances).min(axis=1).max(axis=1) >= 0
        outside.append((pieces[clear], origin[clear]))
        pieces, origin = pieces[~clear], origin[~clear]
        heights = pieces[..., 3:] @ normal - distance
        crossed = heights.max(axis=1) > 0
        below, above = (_solid(half, origin[crossed]) for half in _halves(pieces[crossed], heights[crossed]))
        outside.append(above)
        pieces, origin = np.concatenate([pieces[~crossed], below[0]]), np.concatenate([origin[~crossed], below[1]])
    every, origins = (np.concatenate(column) for column in zip((pieces, origin), *outside))
    return every[:, AS_HEXAHEDRON, :3], np.arange(len(every)) < len(pieces), origins


def _halves(tetrahedra: Array, heights: Array) -> Array:
    """(2, n, 3, 4, k): three tetrahedra below the height zero, and three above it."""
    order, rows = heights.argsort(axis=1), np.arange(len(heights))[:, None, None]
    edges = _WEDGES[(heights <= 0).sum(axis=1) - 1]
    start, end = (order[rows, edges[..., k]] for k in (0, 1))
    share = (start != end) * heights[rows, start] / (heights[rows, start] - heights[rows, end] + (start == end))
    wedges = tetrahedra[rows, start] + share[..., None] * (tetrahedra[rows, end] - tetrahedra[rows, start])
    return wedges[:, :, _OF_WEDGE].swapaxes(0, 1)


def _solid(groups: Array, origin: Array) -> tuple[Array, Array]:
    """Of groups of tetrahedra (n, g, 4, k), those that have a volume, the right way out, with their group's origin."""
    volumes = np.linalg.det(groups[:, :, 1:, :3] - groups[:, :, :1, :3]) / 6
    kept = abs(volumes) > LEAST_VOLUME
    upright = np.where(volumes[..., None, None] < 0, groups[:, :, [1, 0, 2, 3]], groups)
    return upright[kept], origin[np.nonzero(kept)[0]]
