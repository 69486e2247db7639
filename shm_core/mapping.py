"""Carry values from measured points to the nodes of the twin's face. `Surface.interpolation` goes the other way."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.spatial import Delaunay, KDTree

from shm_core.alignment import Edges, spacing_of
from shm_core.records import Array
from shm_core.twin import Surface

Method = Literal["barycentric", "three-nearest"]

NEIGHBOURS = 16
# In units of the points' spacing: a lost point or two is bridged, and anything wider is a gap.
LONGEST_SIDE, FILL_REACH = 3.1, 3.0


class Status(IntEnum):
    MEASURED = 0  # interpolated between three points around it
    FILLED = 1  # carried on from points beside it
    NOT_INSPECTED = 2


@dataclass(frozen=True)
class NodeMapping:
    nodes: Array  # (k,): the face's nodes, as indices into the twin's
    status: Array  # (k,) of Status
    surrounded: Array  # (k,) bool: inside the measured area, with points close by on every side
    weights: sparse.csr_array  # (k, n)

    def __call__(self, values: Array) -> Array:
        """Values (n, …) at the points to values (k, …) at the nodes; nan where a node was not inspected."""
        mapped = self.weights @ values
        mapped[self.status == Status.NOT_INSPECTED] = np.nan
        return mapped


def map_to_nodes(points: Array, surface: Surface, method: Method = "barycentric") -> NodeMapping:
    """The mapping from finite points (n, 3) in the twin's frame.

    "barycentric" is exact for a linear field, at filled nodes too, and never reaches across a hole or a gap.
    "three-nearest" is the method of Yehia et al.: it interpolates where a node's three nearest points enclose it,
    and gives the nodes beside those the mean of their neighbours.
    """
    nodes = np.unique(surface.triangles)
    places, flat = surface.points[nodes, :2], points[:, :2]
    status, shape = np.full(len(nodes), Status.NOT_INSPECTED), (len(nodes), len(points))
    if len(points) < NEIGHBOURS:
        return NodeMapping(nodes, status, np.zeros(len(nodes), bool), sparse.csr_array(shape))
    tree = KDTree(flat)
    spacing = spacing_of(tree)
    gaps, near = tree.query(places, NEIGHBOURS)
    if method == "three-nearest":
        corners = near[:, :3]
    else:
        corners = _enclosing(places, flat, np.unique(near[gaps[:, 0] < FILL_REACH * spacing]))
    weights, solvable = _plane_weights(flat[corners] - places[:, None], np.ones(corners.shape, bool))
    measured = solvable & (weights > -1e-9).all(axis=1)
    if method == "three-nearest":
        direct = _rows(weights * measured[:, None], corners, shape)
        filling = _mean_of_neighbours(surface, nodes, measured) @ direct
    else:
        sides = np.linalg.norm(flat[corners] - flat[np.roll(corners, 1, axis=1)], axis=2)
        measured &= sides.max(axis=1) <= LONGEST_SIDE * spacing
        measured[measured] = _in_sight(places[measured], flat[corners[measured]], surface).all(axis=1)
        direct = _rows(weights * measured[:, None], corners, shape)
        usable = (~measured & (gaps[:, 0] <= FILL_REACH * spacing))[:, None] & (gaps <= 2 * FILL_REACH * spacing)
        rows = usable.any(axis=1)
        usable[rows] &= _in_sight(places[rows], flat[near[rows]], surface)
        weights, solvable = _plane_weights(flat[near] - places[:, None], usable)
        filling = _rows(weights * solvable[:, None], near, shape)
    status[filling.sum(axis=1) > 0.5] = Status.FILLED
    status[measured] = Status.MEASURED
    surrounded = _surrounded(flat[near] - places[:, None], gaps <= LONGEST_SIDE / 2 * spacing)
    return NodeMapping(nodes, status, surrounded, direct + filling)


def _enclosing(places: Array, points: Array, among: Array) -> Array:
    """The corners (k, 3) of the Delaunay triangle around each place; of a triangle with no area where there is none."""
    if len(among) < 3 or np.linalg.matrix_rank(points[among] - points[among[0]], rtol=1e-6) < 2:
        return np.zeros((len(places), 3), int)
    mesh = Delaunay(points[among])
    found = mesh.find_simplex(places, tol=1e-9)
    return among[mesh.simplices[found]] * (found >= 0)[:, None]


def _plane_weights(offsets: Array, used: Array) -> tuple[Array, Array]:
    """Weights (k, j) for the value at the origin of the plane through the used offsets (k, j, 2), and if there is one.

    For three points they are the barycentric coordinates.
    """
    scale = abs(offsets).max(axis=(1, 2), keepdims=True) + 1e-30
    design = np.dstack([np.ones(used.shape), offsets / scale]) * used[..., None]
    return np.linalg.pinv(design)[:, 0], np.linalg.matrix_rank(design, rtol=0.01) == 3


def _rows(weights: Array, columns: Array, shape: tuple[int, int]) -> sparse.csr_array:
    rows, slots = np.nonzero(weights)
    return sparse.csr_array((weights[rows, slots], (rows, columns[rows, slots])), shape=shape)


def _in_sight(places: Array, points: Array, surface: Surface) -> Array:
    """Whether the straight way from each place (k, 2) to each of its points (k, j, 2) stays on the face."""
    if not len(places):
        return np.zeros(points.shape[:2], bool)
    starts, ends = np.repeat(places, points.shape[1], axis=0), points.reshape(-1, 2)
    first, last = surface.points[surface.border, :2].transpose(1, 0, 2)
    radius = (np.linalg.norm(ends - starts, axis=1).max() + np.linalg.norm(last - first, axis=1).max()) / 2
    close = KDTree((starts + ends) / 2).sparse_distance_matrix(
        KDTree((first + last) / 2), radius, output_type="ndarray"
    )
    way, edge = close["i"], close["j"]
    a, b, c, d = (corner @ [1, 1j] for corner in (starts[way], ends[way], first[edge], last[edge]))
    # The face lies to the left of its edges, so a way that comes back onto it crosses one from right to left.
    before, after = ((end - c) * (d - c).conj() for end in (a, b))
    straddled = ((c - a) * (b - a).conj()).imag * ((d - a) * (b - a).conj()).imag <= 0
    seen = Edges(surface).depth(ends)[0] > -1e-6
    seen[way[straddled & (before.imag < -1e-9) & (after.imag >= -1e-9)]] = False
    return seen.reshape(points.shape[:2])


def _mean_of_neighbours(surface: Surface, nodes: Array, known: Array) -> sparse.csr_array:
    """(k, k): gives each node that is not known the mean of the known nodes that share an element with it."""
    faces = np.searchsorted(nodes, surface.part.faces)
    membership = _rows(np.ones(faces.shape), faces, (len(faces), len(nodes)))
    linked = ((membership.T @ membership) > 0) * ~known[:, None] * known
    return sparse.csr_array(linked / np.maximum(linked.sum(axis=1), 1)[:, None])


def _surrounded(offsets: Array, close: Array) -> Array:
    """Whether no half-plane through the origin is free of the close offsets (k, j, 2), the first being the nearest."""
    angles = np.arctan2(offsets[..., 1], offsets[..., 0])
    angles = np.sort(np.where(close, angles, angles[:, :1]), axis=1)
    return np.diff(angles, axis=1, append=angles[:, :1] + 2 * np.pi).max(axis=1) < np.pi - 1e-6
