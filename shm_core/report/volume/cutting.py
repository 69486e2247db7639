"""Cut hexahedra until they follow a defect's faces. A set of cells is an array of corners (cells, 8, 3)."""

from collections.abc import Callable
from itertools import product

import numpy as np

from shm_core.records import Array
from shm_core.report.draping import Draped
from shm_core.report.volume.grid import clipped

TOLERANCE = 0.004  # mm by which a face may be out of flat within one cell, or cross a cell that is left whole
CURVED_TOLERANCE = 0.015
SMALLEST = 0.05  # mm: no shorter edge is halved
MOST_CELLS = 100_000  # no further halving beyond this
# For each of a hexahedron's three directions, the corners at which its four edges start and end.
STARTS = np.array([[0, 3, 4, 7], [0, 1, 4, 5], [0, 1, 2, 3]])
ENDS = np.array([[1, 2, 5, 6], [3, 2, 7, 6], [4, 5, 6, 7]])
_CORNERS = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]])
# (27, 8): the corners' weights at a cell's corners, at the middles of its edges and faces, and at its centre.
_SAMPLES = (1 - abs(np.array(list(product((0, 0.5, 1), repeat=3)))[:, None] - _CORNERS)).prod(axis=2)

Levels = Callable[[Array], Array]  # from points (…, 3) to how far they lie beyond each of some faces (…, faces)


def edges(cells: Array) -> Array:
    """(cells, 3, 3): the mean edge in each of a hexahedron's directions."""
    return (cells[:, ENDS] - cells[:, STARTS]).mean(axis=2)


def halved(cells: Array, direction: Array) -> Array:
    """Each cell as two, cut across its four edges in `direction` (cells,)."""
    rows = np.arange(len(cells))[:, None]
    starts = STARTS[direction]
    ends = ENDS[direction]
    first, second = cells.copy(), cells.copy()
    first[rows, ends] = second[rows, starts] = (cells[rows, starts] + cells[rows, ends]) / 2
    return np.concatenate([first, second])


def may_touch(cells: Array, body: Draped) -> Array:
    """Which cells come near the prism around a defect."""
    defect = body.defect
    reach = np.hypot(np.hypot(*defect.size) / 2, defect.depth[1]) + np.linalg.norm(np.ptp(cells, axis=1), axis=1)
    near = np.linalg.norm(cells[:, 0] - defect.place, axis=1) < reach
    local = body.local(_SAMPLES @ cells[near])
    half = defect.extent / 2 + TOLERANCE
    astride = np.ptp(local[..., 0], axis=1) * abs(defect.curvature) > np.pi  # the far side of a tube
    near[near] = ((local.min(axis=1) < half) & (local.max(axis=1) > -half)).all(axis=1) & ~astride
    return near


def holds(body: Draped, points: Array) -> Array:
    return body.defect.clearances(body.local(points)).max(axis=-1) < 0


def carve(cells: Array, body: Draped) -> Array:
    """Cells that fill the same space, each of which lies either in the defect or outside it."""

    def levels(points: Array) -> Array:
        return body.defect.clearances(body.local(points))

    near = may_touch(cells, body)
    # Under a curved face all is bent, not only the rim, and the mesh itself misses that face by more.
    flatness = CURVED_TOLERANCE if body.defect.curvature else TOLERANCE
    finished = [cells[~near]]
    cells = _refined(cells[near], levels, body.defect.axes[:2], flatness)
    for face in range(levels(np.zeros(3)).size):
        values = levels(cells)
        outside = ((values.min(axis=1) > -TOLERANCE) & (levels(cells.mean(axis=1)) > 0)).any(axis=1)
        finished.append(cells[outside])
        cells = sliced(cells[~outside], values[~outside, :, face])
    return np.concatenate([*finished, cells])


def sliced(cells: Array, levels: Array, tolerance: float = TOLERANCE) -> Array:
    """Cut where `levels` (cells, 8) pass through zero."""
    crossed = (levels.min(axis=1) < -tolerance) & (levels.max(axis=1) > tolerance)
    if not crossed.any():
        return cells
    return np.concatenate([cells[~crossed], clipped(cells[crossed], levels[crossed])])


def _refined(cells: Array, levels: Levels, plan_axes: Array, flatness: float) -> Array:
    """Halve cells in plan until each face that crosses one is flat within it, as the clipping takes it to be."""
    finished: list[Array] = []
    while len(cells) and len(cells) + sum(map(len, finished)) < MOST_CELLS:
        points = _SAMPLES @ cells
        values = levels(points)
        bulge = _out_of_flat(points, values)
        reached = (values.min(axis=1) < bulge).all(axis=1)
        bent = ((values.max(axis=1) > -bulge) & (bulge > flatness)).any(axis=1)
        lengths = np.linalg.norm(edges(cells) @ plan_axes.T, axis=2)
        halve = reached & bent & (lengths.max(axis=1) > SMALLEST)
        finished.append(cells[~halve])
        cells = halved(cells[halve], lengths[halve].argmax(axis=1))
    return np.concatenate([*finished, cells])


def _out_of_flat(points: Array, values: Array) -> Array:
    """(cells, faces): how far `values` (cells, samples, faces) depart from the linear function that fits them best."""
    points = points - points.mean(axis=1, keepdims=True)
    values = values - values.mean(axis=1, keepdims=True)
    transposed = points.swapaxes(1, 2)
    slopes = np.linalg.solve(transposed @ points + 1e-12 * np.eye(3), transposed @ values)
    return abs(values - points @ slopes).max(axis=1)
