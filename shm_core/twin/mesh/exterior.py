"""The outer sides of a quadratic mesh as a face that a sensor may see: curved, and with a wall of any thickness."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from shm_core.records import Array, Part
from shm_core.twin.mesh.cells import Cells
from shm_core.twin.surface import HEX_FACES, OUTER, SMOOTH, Location, Surface

MARGIN = 2.0  # walls around the measured points, which count as the face where none is named
ASKEW = 0.3  # of the wall: a point that is deeper than this below the face lies on another
IN_VIEW = np.cos(np.radians(50))  # the steepest that a camera measures a face
MOST_STEPS = 2000  # of a ray, through elements

# What follows is for a side with three corners, then for one with four.
_PLACES = np.array(
    [[0, 1, 2, 1, 0, 0, 0, 0], [0, 0, 0, 1, 2, 1, 0, 0], [0, 1, 2, 2, 2, 1, 0, 0], [0, 0, 0, 1, 2, 2, 2, 1]]
)
_PLACES = _PLACES.reshape(2, 2, 8).swapaxes(1, 2)
_SPLITS = np.array(
    [[0, 1, 5], [1, 2, 3], [3, 4, 5], [1, 3, 5], [0, 1, 7], [1, 2, 3], [3, 4, 5], [5, 6, 7], [1, 3, 5], [5, 7, 1]]
)
_SPLIT_OF_FOUR = np.arange(len(_SPLITS)) > 3
_MEANS = np.array([[0, 4, 0, 4, 0, 4, 0, 0], [-1, 4, -1, 4, -1, 4, -1, 4]]) / 12  # of the shape functions


def _monomials(places: Array) -> Array:
    a, b = places.T
    return np.column_stack([np.ones(len(a)), a, b, a * a, a * b, b * b, a * a * b, a * b * b])


_INVERSES = [np.pad(np.linalg.inv(_monomials(_PLACES[k])[:n, :n]), (0, 8 - n)) for k, n in enumerate((6, 8))]


@dataclass(frozen=True)
class Exterior(Surface):
    """Each side is split into triangles between its nodes; values are interpolated by its own shape functions."""

    rings: Array  # (s, 8): the nodes around each side; one with three corners repeats its first at the end
    walls: Array  # (s,): the thickness under each

    @classmethod
    def of(cls, cells: Cells) -> "Exterior":
        """All the outer sides."""
        sides = np.flatnonzero(cells.facing == OUTER)
        rings = cells.rings(sides)
        repeated = (rings[:, ::2] == rings[:, 1::2]).repeat(2, axis=1)
        rings = np.take_along_axis(rings, repeated.argsort(axis=1, kind="stable"), axis=1)
        rings[repeated.any(axis=1), 6:] = rings[repeated.any(axis=1), :1]
        part = Part(cells.nodes, cells.bricks[:, :8], np.zeros((0, 4), int))
        whole = cls(part, np.zeros(len(cells.nodes), bool), rings, np.full(len(rings), np.inf)).only(slice(None))
        return replace(whole, walls=whole._walls(cells, sides))

    def only(self, sides: Array | slice) -> "Exterior":
        some = replace(self, rings=self.rings[sides], walls=self.walls[sides])
        return replace(some, part=replace(self.part, faces=some.triangles[:, [0, 1, 2, 2]]))

    def around(self, points: Array) -> "Exterior":
        """The sides under and beside measured points (n, 3), that look the same way as those under them."""
        points = points[:: len(points) // 5000 + 1]
        triangles, tree = self.locate(points).triangles, KDTree(points)
        normals = self.normals[triangles]
        # At an edge, a stray point may seem to lie on the face around the corner.
        usual = (normals * normals[tree.query(points, range(1, min(len(points), 16) + 1))[1]].mean(axis=1)).sum(axis=1)
        kept = usual >= min(0.5, usual.max())
        gaps, nearest = KDTree(points[kept]).query(self.centres)
        near = (gaps < MARGIN * np.median(self.thickness[triangles])) & (
            (self.normals * normals[kept][nearest]).sum(axis=1) > SMOOTH
        )
        near[triangles[kept]] = True
        return self.only(np.unique(self._splits[0][near]))

    def continuing(self, seen: "Exterior") -> "Exterior":
        """The sides that join those of `seen` smoothly and look its way: all that one camera could have measured."""
        mean = seen.areas @ seen.normals
        facing = self._side_normals @ mean > IN_VIEW * np.linalg.norm(mean)
        return self.joining(self.inside(np.isin(np.arange(len(self.points)), seen.rings)), facing)

    def joining(self, start: Array, allowed: Array) -> "Exterior":
        """The sides at the `start`, and those that join them smoothly by way of `allowed` ones; both are (s,) bool."""
        sides = np.repeat(np.arange(len(self.rings)), 8)
        corners = self.rings.ravel()
        holding = sparse.csr_array((np.ones(len(corners)), (sides, corners)))
        normals = self._side_normals
        first, second = (holding @ holding.T).nonzero()
        smooth = ((normals[first] * normals[second]).sum(axis=1) > SMOOTH) & allowed[first] & allowed[second]
        links = sparse.coo_array((np.ones(smooth.sum()), (first[smooth], second[smooth])), (len(normals),) * 2)
        labels = connected_components(links, directed=False)[1]
        return self.only(np.isin(labels, labels[start]))

    @property
    def _side_normals(self) -> Array:
        return self.normals[np.searchsorted(self._splits[0], np.arange(len(self.rings)))]

    def inside(self, nodes: Array) -> Array:
        """Which sides have all their corners among these nodes (n,) bool."""
        return nodes[self.rings[:, ::2]].min(axis=1)

    def nodal_areas(self) -> Array:
        """(n,): the forces that an even pull of one per unit area puts on the nodes."""
        shares = _MEANS[self._of_four] * np.bincount(self._splits[0], self.areas)[:, None]
        return np.bincount(self.rings.ravel(), shares.ravel(), len(self.points))

    def nodal_normals(self) -> Array:
        """(n, 3): the forces that an even suction of one puts on the nodes, by three Gauss points in each triangle."""
        triangles = np.arange(len(self.areas)).repeat(3)
        weights = np.tile(np.eye(3) / 2 + 1 / 6, (len(self.areas), 1))
        zeros = np.zeros(len(triangles))
        return self.interpolation(Location(triangles, weights, zeros, zeros)).T @ self._area_vectors[triangles] / 3

    @cached_property
    def _of_four(self) -> Array:
        return (self.rings[:, 6] != self.rings[:, 0]).astype(int)

    @cached_property
    def _splits(self) -> tuple[Array, ...]:
        """Each triangle's side, and its row of _SPLITS."""
        return np.nonzero(self._of_four[:, None] == _SPLIT_OF_FOUR)

    @cached_property
    def triangles(self) -> Array:
        side, split = self._splits
        return self.rings[side[:, None], _SPLITS[split]]

    @cached_property
    def thickness(self) -> Array:
        return self.walls[self._splits[0]]

    @cached_property
    def wall(self) -> float:
        return self._typical(self.thickness)

    @cached_property
    def element_size(self) -> float:
        return 2 * float(np.sqrt(2 * self._typical(self.areas)))

    def _typical(self, values: Array) -> float:
        """The median by area, so that a refined corner has no more say than its size."""
        return float(np.quantile(values, 0.5, weights=self.areas * (self.free + 1e-9), method="inverted_cdf"))

    @property
    def blur(self) -> Array:
        return np.zeros(len(self.areas))

    def interpolation(self, where: Location) -> sparse.csr_array:
        side, split = (column[where.triangles] for column in self._splits)
        kind = self._of_four[side]
        monomials = _monomials((where.weights[:, None] @ _PLACES[kind[:, None], _SPLITS[split]])[:, 0])
        weights = np.where(kind[:, None], monomials @ _INVERSES[1], monomials @ _INVERSES[0])
        entries = (weights.ravel(), self.rings[side].ravel(), 8 * np.arange(len(side) + 1))
        return sparse.csr_array(entries, shape=(len(side), len(self.points)))

    def _may_lie_elsewhere(self, found: Location) -> Array:
        # Where elements are wider than the wall, the nearest centres can all be behind it.
        return found.outside - np.minimum(found.height, 0) > 0.05 * np.sqrt(self.areas[found.triangles])

    def locate(self, points: Array) -> Location:
        found = super().locate(points)
        feet = self.interpolation(replace(found, weights=found.weights.clip(-0.2, 1.2))) @ self.points
        height = np.where(
            found.outside > self.element_size,
            found.height,
            ((points - feet) * self.normals[found.triangles]).sum(axis=1),
        )
        deep = -height - ASKEW * self.thickness[found.triangles].clip(max=self.wall)
        return replace(found, height=height, outside=np.maximum(found.outside, deep))

    def _walls(self, cells: Cells, sides: Array) -> Array:
        """How far a ray from the middle of each side goes, from element to element, before it comes out again."""
        ring = self.points[self.rings]
        starts = np.einsum("sk,ski->si", np.array([[-1, 4] * 3 + [0, 0], [-1, 2] * 4])[self._of_four], ring)
        starts /= np.where(self._of_four, 4, 9)[:, None]
        a, b, c, d = self.points[self.part.elements[:, HEX_FACES]].transpose(2, 0, 1, 3)
        outward = np.cross(c - a, d - b)
        levels = (outward * (a + b + c + d)).sum(axis=2) / 4
        rays = -outward.reshape(-1, 3)[sides]
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        lengths = np.zeros(len(sides))
        going = np.arange(len(sides))
        element = sides // 6
        for _ in range(MOST_STEPS):
            slopes, heights = (np.einsum("rsi,ri->rs", outward[element], some[going]) for some in (rays, starts))
            exits = np.divide(levels[element] - heights, slopes, out=np.full_like(slopes, np.inf), where=slopes > 1e-12)
            lengths[going], beyond = exits.min(axis=1), cells.facing[6 * element + exits.argmin(axis=1)]
            going, element = going[beyond >= 0], beyond[beyond >= 0] // 6
            if not len(going):
                break
        # The walk took the far side for flat.
        bulges = self.locate(starts + lengths[:, None] * rays).height
        return lengths - bulges.clip(-lengths / 4, lengths / 4)
