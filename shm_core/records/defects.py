"""A defect, free of any mesh. `thinning` and `sheets` hold the shapes that are not a plain prism.

A twin knows two bodies: a *volume* whose stiffness changes, and a *sheet* across which the displacement jumps. Every
shape lies in the prism that a plain `Defect` describes, so whatever needs only a place and an extent treats all alike.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, ClassVar, Literal, Self

import numpy as np

from shm_core.records import cylinder
from shm_core.records.arrays import Array, tangent_axes
from shm_core.records.quads import strips

Triple = tuple[float, float, float]
Body = Literal["volume", "sheet"]

FACET_ANGLE = 0.1  # radians: the most that a curved face turns along one side of a footprint
FACET_SAG = 0.015  # mm by which the polygon of an ellipse may miss it


@lru_cache(maxsize=64)
def _axes(*vectors: float) -> Array:
    axes = tangent_axes(*np.reshape(vectors, (-1, 3)))
    axes.flags.writeable = False
    return axes


def overlap_share(offset: Array, half: Array | float, cell: Array) -> Array:
    """The share of a `cell` whose middle is at `offset` that lies within `half` of zero."""
    return np.clip((np.minimum(offset + cell / 2, half) - np.maximum(offset - cell / 2, -half)) / cell, 0, 1)


@dataclass(frozen=True)
class Defect:
    """A prism under a place on a visible face, which follows that face if it is curved."""

    outline: Literal["rectangle", "circle"]  # a circle with two different sizes is an ellipse
    place: Triple  # the point of the face above its centre
    size: tuple[float, float]  # along the first two of `axes`
    depth: tuple[float, float]  # of its top and its bottom, below the face; (0, 0) where nothing is known of it
    normal: Triple = (0.0, 0.0, 1.0)
    material: str | None = None  # what fills it; None is the part's own, with a share of its `stiffness`
    curvature: float = 0.0  # of the face along the first of `axes`: one over its radius, and negative if it is hollow
    ply: int | None = None  # the one that it replaces, in a laminate
    along: Triple | None = None  # the direction of the second of `axes`, where that is not as near to y as it can be
    stiffness: float = 0.0  # the share that is left; 0 is a void

    body: ClassVar[Body] = "volume"

    @staticmethod
    def around(points: Array, normal: Array, margin: float = 0.0) -> "Defect":
        """The extent of some points (n, 3) of a face, with nothing known of its depth."""
        axes, middle = tangent_axes(normal), points.mean(axis=0)
        plan = (points - middle) @ axes[:2].T
        place = middle + (plan.min(axis=0) + plan.max(axis=0)) / 2 @ axes[:2]
        width, length = (np.ptp(plan, axis=0) + margin).tolist()
        return Defect("rectangle", as_triple(place), (width, length), (0.0, 0.0), as_triple(normal))

    @property
    def axes(self) -> Array:
        """Rows across, along and normal: x, y and z on a flat face."""
        return _axes(*self.normal, *(self.along or ()))

    @property
    def center(self) -> Array:
        return np.array(self.place) - np.mean(self.depth) * np.array(self.normal)

    @property
    def extent(self) -> Array:
        """Width, length and height."""
        return np.array([*self.size, self.depth[1] - self.depth[0]])

    @property
    def has_depth(self) -> bool:
        return any(self.depth)

    def local(self, points: Array) -> Array:
        """Points (…, 3) relative to the centre, along `axes`."""
        offset = (points - self.place) @ self.axes.T
        if self.curvature:
            height = cylinder.height(offset, self.curvature)
            offset[..., :2] = cylinder.unroll(offset, self.curvature)
            offset[..., 2] = height
        offset[..., 2] += (self.depth[0] + self.depth[1]) / 2
        return offset

    def to_space(self, plan: Array, depth: Array | float = 0.0) -> Array:
        """Places (…, 2) along the first two of `axes`, at a depth below the face, as points (…, 3)."""
        return self.place + cylinder.bend(plan, -np.asarray(depth), self.curvature) @ self.axes

    def shifted(self, shift: Array) -> Self:
        """Moved across and along the face that it follows."""
        normal = cylinder.frames(np.asarray(shift[0]), self.curvature)[2] @ self.axes if self.curvature else self.normal
        return replace(self, place=as_triple(self.to_space(np.asarray(shift))), normal=as_triple(normal))

    def moved(self, matrix: Array) -> Self:
        """After a rigid motion (4, 4)."""
        place, normal, along = np.array([self.place, self.normal, self.axes[1]]) @ matrix[:3, :3].T
        return replace(self, place=as_triple(place + matrix[:3, 3]), normal=as_triple(normal), along=as_triple(along))

    def rim(self) -> Array:
        """The corners (2n, 2) of its outline in plan, anticlockwise. An ellipse becomes a polygon of the same area."""
        half = np.array(self.size) / 2
        if self.outline == "rectangle":
            side = np.linspace(half, half * [-1, 1], 2 + int(abs(self.curvature) * self.size[0] / FACET_ANGLE))
            return np.vstack([side, -side])
        count = 4 * max(6, math.ceil(math.pi / 4 * math.sqrt(half.max() / (2 * FACET_SAG))))
        step = 2 * math.pi / count
        angles = step * (np.arange(count) + 0.5)
        return math.sqrt(step / math.sin(step)) * half * np.stack([np.cos(angles), np.sin(angles)], axis=1)

    def footprint(self) -> Array:
        """A closed loop (n, 3) on the face, around all that lies beneath. That of a crack has no area."""
        return self.to_space(self.rim())

    def facets(self) -> Array:
        """Quadrilaterals (n, 4, 3) to draw: a sheet itself, or a volume's surface, anticlockwise from outside."""
        top, bottom = (self.to_space(self.rim(), depth) for depth in self.depth)
        sides = np.stack([bottom, np.roll(bottom, -1, axis=0), np.roll(top, -1, axis=0), top], axis=1)
        return np.concatenate([strips(top), strips(bottom)[:, ::-1], sides])

    def clearances(self, offset: Array) -> Array:
        """How far `local` points (…, 3) lie beyond each of a volume's faces (…, faces). Inside, none is positive."""
        plan, height, half = offset[..., :2], offset[..., 2:], self.extent / 2
        if self.outline == "rectangle":
            # Under a curved face, an arc is shorter than the one above it.
            shrunk = 1 + np.array([self.curvature, 0]) * (height - np.mean(self.depth))
            sides = [shrunk * (plan - half[:2]), shrunk * (-plan - half[:2])]
        else:
            # With r = 1 on the ellipse, (r - 1) / |∇r| is the distance from it, to first order.
            scaled = abs(plan) / half[:2] + 1e-12
            radius = np.linalg.norm(scaled, axis=-1, keepdims=True)
            sides = [(radius - 1) * radius / np.linalg.norm(scaled / half[:2], axis=-1, keepdims=True)]
        return np.concatenate([*sides, -height - half[2], height + half[2] - self.height_at(plan)[..., None]], axis=-1)

    def height_at(self, plan: Array) -> Array:
        """How far a volume reaches up from its bottom, at places (…, 2) within its outline."""
        return np.full(plan.shape[:-1], self.depth[1] - self.depth[0])

    def particulars(self) -> dict[str, Any]:
        """What a place and an extent leave out of its shape, as keys of result.json."""
        return {}

    def occupancy(self, points: Array, cell: Array | float = 1e-9) -> Array:
        """The share of a small cell around each point (…, 3) that lies inside; `cell` holds its sides along `axes`.

        A sheet counts as being one cell thick.
        """
        offset = self.local(points)
        return self._occupancy(offset, np.broadcast_to(cell, offset.shape))

    def rough_share(self, points: Array, cell: Array) -> Array:
        """Like `occupancy` for a large cell: 0 only where it misses that wholly, and 1 only where it fills it."""
        margin = 1.001 if self.outline == "rectangle" else 1.4
        return self.occupancy(points, cell * [margin, margin, 1.001]).round(9)

    def _occupancy(self, offset: Array, cell: Array) -> Array:
        return self._plan_share(offset, cell) * overlap_share(offset[..., 2], self.extent[2] / 2, cell[..., 2])

    def _plan_share(self, offset: Array, cell: Array) -> Array:
        half = np.array(self.size) / 2
        if self.outline == "rectangle":
            shares = overlap_share(offset[..., :2], half, cell[..., :2])
            return shares[..., 0] * shares[..., 1]
        scaled = abs(offset[..., :2]) / half + 1e-12
        radius = np.hypot(scaled[..., 0], scaled[..., 1])
        step = scaled * cell[..., :2] / half
        ramp = np.hypot(step[..., 0], step[..., 1]) / radius
        return np.clip((1 - radius) / ramp + 0.5, 0, 1)


def as_triple(vector: Array | Triple) -> Triple:
    x, y, z = map(float, vector)
    return x, y, z
