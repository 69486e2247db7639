"""Split hexahedra until they follow a defect's faces. A set of cells is an array of corners (cells, 8, 3)."""

import math

import numpy as np

from shm_core.records import Array, Defect
from shm_core.report.clipping import clip

TOLERANCE = 0.015  # mm by which a cell may cross a face that runs obliquely through it
SLIVER = 1e-3  # mm: nothing thinner is cut off
# For each of a hexahedron's three directions, the corners at which its four edges start and end.
STARTS = np.array([[0, 3, 4, 7], [0, 1, 4, 5], [0, 1, 2, 3]])
ENDS = np.array([[1, 2, 5, 6], [3, 2, 7, 6], [4, 5, 6, 7]])


def split(cells: Array, direction: Array, share: Array | float = 0.5) -> Array:
    """Cut each cell in two, at `share` (cells, 4) of the way along its four edges in `direction` (cells,)."""
    rows, starts, ends = np.arange(len(cells))[:, None], STARTS[direction], ENDS[direction]
    cut = cells[rows, starts] + np.asarray(share)[..., None] * (cells[rows, ends] - cells[rows, starts])
    first, second = cells.copy(), cells.copy()
    first[rows, ends] = second[rows, starts] = cut
    return np.concatenate([first, second])


def rim(defect: Defect) -> Array:
    """The corners (n, 2) of the outline, anticlockwise along `defect.axes`. An ellipse becomes a polygon."""
    half = np.array(defect.size) / 2
    if defect.outline == "rectangle":
        return half * [[1, 1], [-1, 1], [-1, -1], [1, -1]]
    count = 4 * max(6, math.ceil(math.pi / 4 * math.sqrt(half.max() / (2 * TOLERANCE))))
    step = 2 * math.pi / count
    angles = step * (np.arange(count) + 0.5)
    same_area = math.sqrt(step / math.sin(step))
    return same_area * half * np.stack([np.cos(angles), np.sin(angles)], axis=1)


def _planes(defect: Defect) -> tuple[Array, Array]:
    """Outward unit normals (p, 3) of its faces, and each face's distance from its centre, in its own coordinates."""
    corners = rim(defect)
    sides = np.roll(corners, -1, axis=0) - corners
    outward = sides[:, ::-1] * [1, -1] / np.linalg.norm(sides, axis=1, keepdims=True)
    normals = np.vstack([np.pad(outward, ((0, 0), (0, 1))), [0, 0, 1], [0, 0, -1]])
    return normals, np.concatenate([(outward * corners).sum(axis=1), [defect.extent[2] / 2] * 2])


def carve(cells: Array, defect: Defect) -> tuple[Array, Array, Array]:
    """Cells that fill the same space, whether each lies in the defect, and the index of the cell that it came from."""
    normals, distances = _planes(defect)
    local, half = defect.local(cells), defect.extent / 2 + TOLERANCE
    near = ((local.min(axis=1) < half) & (local.max(axis=1) > -half)).all(axis=1) & (defect.extent > 0).all()
    near &= np.ptp(local[..., 0], axis=1) * abs(defect.curvature) < math.pi  # not astride the far side of a tube
    finished = [(cells[~near], np.zeros((~near).sum(), bool), np.flatnonzero(~near))]
    cells, origin = cells[near], np.flatnonzero(near)
    if defect.along:  # it lies in the user's own mesh
        pieces, inside, source = clip(cells, local[near], normals, distances)
        finished.append((pieces, inside, origin[source]))
        cells = cells[:0]
    while len(cells):
        beyond = defect.local(cells) @ normals.T - distances  # (cells, 8, planes)
        farthest = beyond.max(axis=1)
        gap, overshoot = beyond.min(axis=1).max(axis=1), farthest.max(axis=1)
        direction, share, clean = _cut_along(beyond[np.arange(len(cells)), :, farthest.argmax(axis=1)])
        done = np.minimum(-gap, overshoot) < np.where(clean & (not defect.curvature), SLIVER, TOLERANCE)
        finished.append((cells[done], (overshoot < -gap)[done], origin[done]))
        cells, origin = split(cells[~done], direction[~done], share[~done]), np.tile(origin[~done], 2)
    pieces, inside, origins = (np.concatenate(column) for column in zip(*finished))
    return pieces, inside, origins


def _cut_along(beyond: Array) -> tuple[Array, Array, Array]:
    """How to split cells whose corners lie `beyond` (cells, 8) a plane, and whether that cut is the plane itself.

    A plane that crosses four parallel edges leaves two hexahedra. Any other cell is halved, and tried again.
    """
    rows, start, end = np.arange(len(beyond)), beyond[:, STARTS], beyond[:, ENDS]
    direction = abs(end - start).sum(axis=2).argmax(axis=1)
    start, end = start[rows, direction], end[rows, direction]
    clean = (start * end < 0).all(axis=1) & (np.minimum(abs(start), abs(end)).min(axis=1) > SLIVER / 2)
    share = np.divide(start, start - end, out=np.full_like(start, 0.5), where=clean[:, None])
    return direction, share, clean
