"""The visible face as triangles: where a point lies on it, its edges, and the wall beneath."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from shm_core.records import Array, Defect, Part

# A hexahedron's faces; each is followed by the one opposite.
HEX_FACES = np.array([[0, 3, 2, 1], [4, 5, 6, 7], [0, 1, 5, 4], [3, 7, 6, 2], [0, 4, 7, 3], [1, 2, 6, 5]])
OUTER, COLLAPSED = -1, -2
SMOOTH = np.cos(np.radians(40))  # between the normals of what is still one face


def facing_sides(elements: Array) -> Array:
    """For the six sides of each hexahedron in turn: the side that it touches, OUTER, or COLLAPSED if it has no area."""
    sides = np.sort(elements[:, HEX_FACES].reshape(-1, 4), axis=1)
    new = np.diff(sides, axis=1, prepend=-1) > 0
    whole = np.flatnonzero(new.sum(axis=1) > 2)
    least = sides[whole][(new & (new.cumsum(axis=1) < 4))[whole]].reshape(-1, 3)
    order = np.lexsort(least.T)
    pairs = np.flatnonzero(~np.diff(least[order], axis=0).any(axis=1))
    first, second = whole[order[pairs]], whole[order[pairs + 1]]
    facing = np.full(len(sides), COLLAPSED)
    facing[whole], facing[first], facing[second] = OUTER, second, first
    return facing


@dataclass(frozen=True)
class Location:
    """Where n points lie relative to the face."""

    triangles: Array  # (n,): the nearest
    weights: Array  # (n, 3) barycentric; they extrapolate beyond an edge
    height: Array  # (n,) above the face
    outside: Array  # (n,): distance beyond the face's edge; 0 on it


@dataclass(frozen=True)
class Surface:
    part: Part
    contact: Array  # (nodes,) bool

    @property
    def points(self) -> Array:
        """All the twin's nodes; `triangles` index into them."""
        return self.part.nodes

    @cached_property
    def triangles(self) -> Array:
        """(t, 3), anticlockwise seen from outside. A face whose last two corners are one gives just one."""
        halves = self.part.faces[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
        return halves[halves[:, 1] != halves[:, 2]]

    @cached_property
    def _area_vectors(self) -> Array:
        a, b, c = self.points[self.triangles].transpose(1, 0, 2)
        return np.cross(b - a, c - a) / 2

    @cached_property
    def areas(self) -> Array:
        return np.linalg.norm(self._area_vectors, axis=1)

    @cached_property
    def normals(self) -> Array:
        return self._area_vectors / np.maximum(self.areas, 1e-300)[:, None]

    @cached_property
    def centres(self) -> Array:
        return self.points[self.triangles].mean(axis=1)

    @cached_property
    def free(self) -> Array:
        """Which triangles lie outside the contact zones."""
        return self.contact[self.triangles].sum(axis=1) < 2

    @cached_property
    def border(self) -> Array:
        """Node pairs (b, 2) along the outline and the holes, with the face on their left."""
        edges = self.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
        count = len(self.points)
        return edges[~np.isin(edges @ [count, 1], edges @ [1, count])]

    @cached_property
    def thickness(self) -> Array:
        """Of the wall under each triangle, found by walking through opposite faces of the elements."""
        sides = self.part.elements[:, HEX_FACES].reshape(-1, 4)
        keys = np.sort(np.vstack([sides, self.part.faces]), axis=1)[:, :3] @ len(self.points) ** np.arange(3)
        label = np.unique(keys, return_inverse=True)[1]
        own, number = label[: len(sides)], np.arange(len(sides))
        # Two sides that touch share a label, so each is their numbers' total less the other. `^ 1` gives the opposite.
        total = np.bincount(own, number).astype(int)
        shared = np.bincount(own) == 2
        side = total[label[len(sides) :]] ^ 1
        while (inner := shared[own[side]]).any():
            side = np.where(inner, (total[own[side]] - side) ^ 1, side)
        wall = self.points[self.part.faces].mean(axis=1) - self.points[sides[side]].mean(axis=1)
        return np.linalg.norm(wall, axis=1).repeat(2)

    @cached_property
    def wall(self) -> float:
        """The typical thickness."""
        return float(np.median(self.thickness[self.free]))

    @cached_property
    def element_size(self) -> float:
        """The typical side of an element on the face."""
        return float(np.sqrt(2 * np.median(self.areas[self.free])))

    @property
    def blur(self) -> Array:
        """(t,): the variance by which `interpolation` smooths a field: h²/6 between nodes h apart."""
        return self.areas / 3

    @cached_property
    def gradients(self) -> Array:
        """(t, 3, 3): the gradient of each triangle's three barycentric weights."""
        corners = self.points[self.triangles]
        opposite = np.roll(corners, 1, axis=1) - np.roll(corners, -1, axis=1)
        return np.cross(self.normals[:, None], opposite) / (2 * self.areas[:, None, None])

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.centres)

    @cached_property
    def node_normals(self) -> Array:
        """(n, 3); zero off the face."""
        summed = np.zeros(self.points.shape)
        np.add.at(summed, self.triangles, self._area_vectors[:, None])
        return summed / (np.linalg.norm(summed, axis=1, keepdims=True) + 1e-300)

    def wall_under(self, defect: Defect) -> float:
        near = self.tree.query(defect.place, min(60, len(self.areas)))[1]
        alike = self.normals[near] @ defect.normal
        return float(np.median(self.thickness[near[alike >= min(SMOOTH, alike.max())]]))

    def locate(self, points: Array) -> Location:
        """Find finite points (n, 3) on the face."""
        found = self._locate_among(points, 6)
        # Beside long thin triangles, the nearest centres can all belong to neighbours.
        unsure = np.flatnonzero(self._may_lie_elsewhere(found))
        for chunk in np.array_split(unsure, len(unsure) // 10_000 + 1):
            again = self._locate_among(points[chunk], 40)
            for name in ("triangles", "weights", "height", "outside"):
                getattr(found, name)[chunk] = getattr(again, name)
        return found

    def _may_lie_elsewhere(self, found: Location) -> Array:
        return found.outside > 0

    def _locate_among(self, points: Array, count: int) -> Location:
        near = self.tree.query(points, min(count, len(self.centres)))[1]
        offset = points[:, None] - self.centres[near]
        weights = 1 / 3 + np.einsum("nkij,nkj->nki", self.gradients[near], offset)
        beyond = (-weights / np.linalg.norm(self.gradients, axis=2)[near]).max(axis=2).clip(0)
        heights = np.einsum("nkj,nkj->nk", offset, self.normals[near])
        rows = np.arange(len(points))
        best = (beyond + abs(heights) / 2).argmin(axis=1)
        triangles, outside = near[rows, best], beyond[rows, best]
        return Location(triangles, weights[rows, best], heights[rows, best], np.where(outside > 1e-9, outside, 0))

    def interpolation(self, where: Location) -> sparse.csr_array:
        """(n, nodes): values at the nodes to values at the points."""
        return self._rows(where, where.weights)

    def derivative(self, where: Location, directions: Array) -> sparse.csr_array:
        """(n, nodes): values at the nodes to their slope at the points, along `directions` (n, 3) in the face."""
        return self._rows(where, np.einsum("nij,nj->ni", self.gradients[where.triangles], directions))

    def _rows(self, where: Location, weights: Array) -> sparse.csr_array:
        entries = (weights.ravel(), self.triangles[where.triangles].ravel(), 3 * np.arange(len(weights) + 1))
        return sparse.csr_array(entries, shape=(len(weights), len(self.points)))
