"""Damage, described without any mesh."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from shm_core.records.arrays import Array, tangent_axes

Triple = tuple[float, float, float]


@lru_cache(maxsize=64)
def _axes(*vectors: float) -> Array:
    axes = tangent_axes(*np.reshape(vectors, (-1, 3)))
    axes.flags.writeable = False
    return axes


@dataclass(frozen=True)
class Defect:
    """A prism under a place on a visible face, which follows that face if it is curved."""

    outline: Literal["rectangle", "circle"]  # a circle with two different sizes is an ellipse
    place: Triple  # the point of the face above its centre
    size: tuple[float, float]  # along the first two of `axes`
    depth: tuple[float, float]  # of its top and its bottom, below the face
    normal: Triple = (0.0, 0.0, 1.0)
    material: str | None = None  # None is a void
    curvature: float = 0.0  # of the face along the first of `axes`: one over its radius, and negative if it is hollow
    ply: int | None = None  # the one that it replaces, in a laminate
    along: Triple | None = None  # the direction of the second of `axes`, where that is not as near to y as it can be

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

    def local(self, points: Array) -> Array:
        """Points (…, 3) relative to the centre, along `axes`."""
        offset = (points - self.center) @ self.axes.T
        if self.curvature:
            middle = np.mean(self.depth)
            across, up = self.curvature * offset[..., 0], 1 + self.curvature * (offset[..., 2] - middle)
            offset[..., 0] = np.arctan2(across, up) / self.curvature
            offset[..., 2] = (np.hypot(across, up) - 1) / self.curvature + middle
        return offset

    def occupancy(self, points: Array, cell: Array | float = 1e-9) -> Array:
        """The share of a small cell around each point (…, 3) that lies inside; `cell` holds its sides along `axes`."""
        offset, half = abs(self.local(points)), self.extent / 2
        cell = np.broadcast_to(cell, offset.shape)
        share = np.clip((np.minimum(offset + cell / 2, half) - np.maximum(offset - cell / 2, -half)) / cell, 0, 1)
        if self.outline == "rectangle":
            return share[..., 0] * share[..., 1] * share[..., 2]
        scaled = offset[..., :2] / half[:2] + 1e-12
        radius = np.hypot(scaled[..., 0], scaled[..., 1])
        step = scaled * cell[..., :2] / half[:2]
        ramp = np.hypot(step[..., 0], step[..., 1]) / radius
        return np.clip((1 - radius) / ramp + 0.5, 0, 1) * share[..., 2]


@dataclass(frozen=True)
class Finding:
    """A defect that an inspection reports. Errors are standard deviations, and None unless it was verified."""

    defect: Defect
    kind: str  # "back-face pocket", "buried void", "front-face pocket", "through hole", or such as "soft insert"
    volume: float  # of the material that is missing or replaced
    probability: float
    significance: float | None = None  # how much better than noise it explains the data, in standard deviations
    center_error: Triple | None = None
    size_error: Triple | None = None  # of `defect.extent`
    volume_error: float | None = None
    known: bool = False  # it was in the twin before this inspection, which sized it afresh
    plies: tuple[tuple[int, float], ...] = ()  # each ply that may hold it, with its probability; the likeliest first


@dataclass(frozen=True)
class Sites:
    """Evenly spread places on the measured part of the face."""

    positions: Array  # (n, 3)
    normals: Array  # (n, 3)
    thickness: Array  # (n,): of the wall beneath, or of a sandwich's skin
    areas: Array  # (n,)
    spacing: float
    plies: Array | None = None  # (n, depth bins): in a laminate, the number of the ply in each bin

    def beneath(self, bins: int) -> Array:
        """The centres (n, bins, 3) of equal depth bins, from the visible face to the back."""
        depths = self.thickness[:, None] * (np.arange(bins) + 0.5) / bins
        return self.positions[:, None] - depths[..., None] * self.normals[:, None]


@dataclass(frozen=True)
class DamageMap:
    sites: Sites
    probability: Array  # (sites, depth bins)
