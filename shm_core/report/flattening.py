"""Lay a face of any shape flat: unroll it if it is a cylinder, and otherwise look straight at each of its sides."""

from dataclasses import dataclass

import numpy as np

from shm_core.records import Array

AXES = dict(zip(("+z", "-z", "+y", "-y", "+x", "-x"), np.kron(np.eye(3)[::-1], [[1], [-1]])))
ALIGNED, SAME, ALONG_AXIS, IN_VIEW = np.cos(np.radians([0.5, 10, 35, 50]))  # between two directions
LEAST_SIDE, MOST_SIDES = 0.01, 6  # a side with a smaller share of the area is not drawn
OUT_OF_ROUND = 0.02  # of the radius


def nearest_axis(direction: Array) -> str:
    return max(AXES, key=lambda name: AXES[name] @ direction)


def _named(direction: Array, otherwise: str) -> str:
    """The coordinate that a distance along this direction is, if there is one."""
    return nearest_axis(direction)[1] if direction.max() > ALIGNED else otherwise


@dataclass(frozen=True)
class Plane:
    axes: Array  # rows: to the right, up, and toward the reader

    @classmethod
    def facing(cls, normal: Array) -> "Plane":
        """Its axes are two of the twin's wherever they can be, in the order that mirrors nothing."""
        nearest = AXES[nearest_axis(normal)]
        normal = nearest if normal @ nearest > ALIGNED else normal
        up = np.roll(abs(nearest), -1 if nearest.sum() > 0 else 1)
        right = np.cross(up, normal) / np.linalg.norm(np.cross(up, normal))
        return cls(np.array([right, np.cross(normal, right), normal]))

    @property
    def axis_names(self) -> tuple[str, ...]:
        return tuple(map(_named, self.axes, ("across", "along", "height")))

    def flat(self, points: Array) -> Array:
        return points @ self.axes.T


def along_an_axis(normals: Array, areas: Array) -> Plane | None:
    """For a face that looks roughly one way all over. It then keeps the coordinates that findings are given in."""
    axis = AXES[nearest_axis(areas @ normals)]
    return Plane.facing(axis) if areas[normals @ axis < ALONG_AXIS].sum() < LEAST_SIDE * areas.sum() else None


def sides(normals: Array, areas: Array) -> list[tuple[Plane, Array]]:
    """Planes that between them show the facets with these unit `normals` (f, 3), and which facets each shows."""
    left, found = np.ones(len(areas), bool), list[tuple[Plane, Array]]()
    while len(found) < MOST_SIDES and areas[left].sum() > LEAST_SIDE * areas.sum():
        alike = normals[left][:: left.sum() // 200 + 1] @ normals[left].T > SAME
        mean = (alike[(alike @ areas[left]).argmax()] * areas[left]) @ normals[left]
        plane = Plane.facing(mean / np.linalg.norm(mean))
        found.append((plane, own := left & (normals @ plane.axes[2] > IN_VIEW)))
        left = left & ~own
    return found


@dataclass(frozen=True)
class Cylinder:
    centre: Array
    axes: Array  # rows: the way the arc runs where it is 0, the axis, and the way to that place from the centre
    radius: float  # negative where the face is hollow

    @classmethod
    def through(cls, centres: Array, normals: Array, areas: Array) -> "Cylinder | None":
        """The one that the facets lie on, if there is one."""
        spreads, directions = np.linalg.eigh((normals.T * areas) @ normals / areas.sum())
        if spreads[0] > 1e-3 or spreads[1] < 1e-2:
            return None
        axis = directions[:, 0] * AXES[nearest_axis(directions[:, 0])].sum()
        across = centres - np.outer(centres @ axis, axis)
        offsets = across - across.mean(axis=0)
        turns = normals - normals.mean(axis=0)
        radius = float((offsets * turns).sum() / (turns**2).sum())
        centre = across.mean(axis=0) - radius * normals.mean(axis=0)
        if np.linalg.norm(across - centre, axis=1).std() > OUT_OF_ROUND * abs(radius):
            return None
        square = [way for way in AXES.values() if abs(way @ axis) < 0.7]
        zero = max(square, key=lambda way: round(areas @ normals @ way / areas.sum(), 2))
        right = np.cross(axis, zero) / np.linalg.norm(np.cross(axis, zero))
        return cls(centre, np.array([right, axis, np.cross(right, axis)]), radius)

    @property
    def axis_names(self) -> tuple[str, ...]:
        return f"arc from {nearest_axis(self.axes[2])}", _named(self.axes[1], "along"), "height"

    @property
    def girth(self) -> float:
        return 2 * np.pi * abs(self.radius)

    def flat(self, points: Array) -> Array:
        right, along, out = np.moveaxis((points - self.centre) @ self.axes.T, -1, 0)
        sign = np.sign(self.radius)
        arc = abs(self.radius) * np.arctan2(right, sign * out)
        return np.stack([arc, along, sign * np.hypot(right, out) - self.radius], axis=-1)

    def opened(self, nodes: Array, quads: Array) -> tuple[Array, Array]:
        """The mesh laid flat. A facet astride the seam is kept on both sides, and cut off there."""
        flat, count = self.flat(nodes), len(nodes)
        ends = [np.column_stack([np.full(count, side * self.girth / 2), flat[:, 1:]]) for side in (1, -1)]
        astride = np.ptp(flat[quads, 0], axis=1) > self.girth / 2
        before = flat[quads[astride], 0] < 0
        halves = [quads[astride] + count * before, quads[astride] + 2 * count * ~before]
        return np.vstack([flat, *ends]), np.vstack([quads[~astride], *halves])
