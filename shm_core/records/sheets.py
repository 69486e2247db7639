"""Defects across which the displacement jumps: a crack that stands in the wall, and a split between plies."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from shm_core.records.arrays import Array
from shm_core.records.defects import Body, Defect, Triple, as_triple, overlap_share
from shm_core.records.quads import quadrilaterals, strips


@dataclass(frozen=True)
class Crack(Defect):
    """A sheet that stands upright in the wall, along a line on the face.

    With the outline "rectangle" it has the same height all along. With "circle" it is half an ellipse in the back
    face, or a quarter of one if an end is a mouth.
    """

    path: tuple[tuple[float, float], ...] = ()  # from end to end, along the first two of `axes`
    mouths: tuple[bool, bool] = (False, False)  # which ends open at an edge, or leave the view; the others are tips

    body: ClassVar[Body] = "sheet"

    @classmethod
    def through(cls, points: Array, wall: float, normal: Triple = (0.0, 0.0, 1.0)) -> Self:
        """Through the whole wall of a flat face, along `points` (n, 3), with a tip at each end."""
        along = np.cross(normal, points[-1] - points[0])
        frame = cls("rectangle", as_triple(points[0]), (0, 0), (0.0, wall), normal, along=as_triple(along))
        return frame.following(frame.local(points)[:, :2])

    def following(self, path: Array) -> Self:
        """The same crack along another `path` (n, 2), which is given in this one's plan."""
        middle = (path.min(axis=0) + path.max(axis=0)) / 2
        width, length = np.ptp(path, axis=0).tolist()
        return replace(self.shifted(middle), size=(width, length), path=tuple(map(tuple, (path - middle).tolist())))

    @cached_property
    def distances(self) -> Array:
        """Of each point of the path from its start."""
        return np.concatenate([[0], np.linalg.norm(np.diff(self.path, axis=0), axis=1).cumsum()])

    @property
    def is_through(self) -> bool:
        return self.outline == "rectangle"

    @property
    def length(self) -> float:
        return float(self.distances[-1])

    def at(self, distances: Array) -> Array:
        """Places (…, 2) in plan, at these distances along the path."""
        return np.stack([np.interp(distances, self.distances, line) for line in np.transpose(self.path)], axis=-1)

    def heights(self, distances: Array) -> Array:
        """How far it reaches up from its bottom, at these distances along the path."""
        if self.is_through:
            return np.full(np.shape(distances), self.extent[2])
        start, end = (0 if mouth else side for mouth, side in zip(self.mouths, (-1, 1)))
        return self.extent[2] * np.sqrt(np.clip(1 - (start + (end - start) * distances / self.length) ** 2, 0, 1))

    def nearest(self, plan: Array) -> tuple[Array, Array]:
        """For places (…, 2): how far along the path its nearest point lies, and how far away, positive to the left."""
        corners = np.array(self.path) @ [1, 1j]
        steps = np.diff(corners)
        relative = ((plan @ [1, 1j])[..., None] - corners[:-1]) / steps
        share = relative.real.clip(0, 1)
        gaps = abs(relative - share) * abs(steps)
        step = gaps.argmin(axis=-1)[..., None]
        distances = self.distances[:-1] + share * abs(steps)
        signed = np.copysign(gaps, relative.imag)
        return np.take_along_axis(distances, step, -1)[..., 0], np.take_along_axis(signed, step, -1)[..., 0]

    def covers(self, other: "Crack") -> bool:
        """Whether it passes through another's middle, as that one would after growing."""
        middle = self.local(other.to_space(other.at(np.array(other.length / 2))))
        return bool(abs(self.nearest(middle[:2])[1]) < max(self.depth[1] / 2, other.length / 4))

    def rim(self) -> Array:
        return np.vstack([self.path, self.path[::-1]])

    def facets(self) -> Array:
        distances = self.length * (1 - np.cos(np.linspace(0, np.pi, 25))) / 2
        depths = self.depth[1] - np.outer(self.heights(distances), [0, 1])
        return quadrilaterals(self.to_space(self.at(distances)[:, None].repeat(2, axis=1), depths))

    def particulars(self) -> dict[str, Any]:
        return {"path": self.to_space(np.array(self.path))}

    def _occupancy(self, offset: Array, cell: Array) -> Array:
        distances, gaps = self.nearest(offset[..., :2])
        heights = self.heights(distances)
        within = overlap_share(offset[..., 2] + (self.extent[2] - heights) / 2, heights / 2, cell[..., 2])
        return within * np.clip(1 - abs(gaps) / cell[..., 1], 0, 1)


@dataclass(frozen=True)
class Split(Defect):
    """A sheet between two layers of a laminate, at the one depth that both of `depth` give."""

    interface: int = 0  # the number of the ply on its inner side; for a core, that of the ply below the core
    resistance: float = 0.0  # to heat, in m²K/W

    body: ClassVar[Body] = "sheet"

    def facets(self) -> Array:
        return strips(self.to_space(self.rim(), self.depth[0]))

    def particulars(self) -> dict[str, Any]:
        return {"interface": self.interface}

    def _occupancy(self, offset: Array, cell: Array) -> Array:
        return self._plan_share(offset, cell) * np.clip(1 - abs(offset[..., 2]) / cell[..., 2], 0, 1)
