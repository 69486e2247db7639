"""Clouds of points on a nearly flat face: their plane, their rim and their axes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from shm_core.records import Array, Measurement

_MOST_PROBES = 60_000


@dataclass(frozen=True)
class Outline:
    """An area in the plane z = 0."""

    points: Array  # (n, 3) spread over it
    rim: Array  # (b, 3) along its border and its gaps, about one in every `spacing`
    spacing: float

    @property
    def direction(self) -> float:
        """The angle, within 45° of zero, of the axes along which most of the rim runs straight."""
        angles = np.radians(np.arange(-45, 135, 0.25))
        across = thinned(self.rim, 600)[:, :2] @ [np.cos(angles), np.sin(angles)] / (2 * self.spacing)
        bins, share = np.divmod(across - across.min(), 1)
        width = int(bins.max()) + 2
        index = (bins.astype(int) + width * np.arange(len(angles))).ravel()
        counts = np.bincount(np.r_[index, index + 1], np.r_[1 - share.ravel(), share.ravel()], width * len(angles))
        sharpness = (counts.reshape(2, -1, width) ** 2).sum(axis=(0, 2))
        return float(angles[sharpness.argmax()])

    def usual_margin(self, footprint: float) -> float:
        """The farthest that readings of this width stop short of an edge, when they are meant to reach it."""
        return max(footprint, 2.0) + 2 * self.spacing


def measured_points(measurement: Measurement) -> Array:
    return measurement.positions[measurement.valid]


def measured_vectors(measurement: Measurement) -> Array:
    """The vector (n, 3) read at each of `measured_points`; zero for a sensor of scalars."""
    valid = measurement.valid
    if measurement.directions is None or any(channel.axis is None for channel in measurement.channels):
        return np.zeros((valid.sum(), 3))
    return np.einsum("nc,ncj->nj", measurement.values[valid], measurement.directions[valid])


def is_area(points: Array) -> bool:
    """Whether points are many enough, and far enough from a line, to have a plane and an outline."""
    points = np.unique(thinned(points, 2000), axis=0)
    if len(points) < 30:
        return False
    widths = np.subtract(*np.quantile(points @ np.linalg.eigh(np.cov(points.T))[1], [0.9, 0.1], axis=0))
    return bool(np.median(widths) > 3e-3 * widths.max())


def thinned(rows: Array, count: int) -> Array:
    """At most `count` of the rows, drawn at random but the same each time."""
    if len(rows) <= count:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), count, replace=False))]


def expanded(counts: Array) -> tuple[Array, Array]:
    """For items that have so many parts each: every part's item, and its number within that item."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (counts.cumsum() - counts)[owner]


def planar(turn: float = 0.0, shift: ArrayLike = (0, 0), flipped: bool = False) -> Array:
    """The rigid motion that keeps the plane z = 0: a half turn about y if `flipped`, a turn about z, then a shift."""
    cos, sin, side = np.cos(turn), np.sin(turn), -1 if flipped else 1
    matrix = np.diag([1.0, 1.0, side, 1.0])
    matrix[:2, :2], matrix[:2, 3] = [[side * cos, -sin], [side * sin, cos]], shift
    return matrix


def level(points: Array, up: ArrayLike = (0, 0, 1)) -> Array:
    """The rigid motion that lays points (n, 3) about the origin of z = 0, with z towards `up`. Strays have no say."""
    points = thinned(points, 20_000)
    radius = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    kept = radius <= 3 * np.quantile(radius, 0.9)
    for _ in range(5):
        centre = points[kept].mean(axis=0)
        normal = np.linalg.eigh((points[kept] - centre).T @ (points[kept] - centre))[1][:, 0]
        height = abs((points - centre) @ normal)
        kept = height <= 5 * np.median(height[kept]) + 1e-4 * np.median(radius)
    normal *= np.copysign(1, normal @ np.asarray(up))
    across = np.eye(3)[0 if abs(normal[0]) < 0.9 else 1]
    along = np.cross(normal, across) / np.linalg.norm(np.cross(normal, across))
    matrix = np.eye(4)
    matrix[:3, :3] = np.cross(along, normal), along, normal
    matrix[:3, 3] = -matrix[:3, :3] @ centre
    return matrix


def spacing_of(tree: KDTree) -> float:
    """The usual distance between neighbours: the step, for points on a square grid."""
    return float(np.median(tree.query(thinned(tree.data, 500), 5)[0][:, -1]))


def local_slopes(points: Array, values: Array, centres: Array, count: int) -> Array:
    """d/dx and d/dy (k, 2, c) of values (n, c), from a plane through the `count` points nearest to each centre."""
    groups = KDTree(points[:, :2]).query(centres[:, :2], min(count, len(points)))[1]
    offsets = points[groups, :2] - points[groups, :2].mean(axis=1, keepdims=True)
    return np.linalg.pinv(offsets) @ values[groups]


def trace(points: Array, spacing: float | None = None) -> Outline:
    """The outline of levelled points, without those that lie alone. Its rim is what a disc rolled around touches."""
    flat = np.unique(points[:, 0] + 1j * points[:, 1]).view(float).reshape(-1, 2)
    spacing = spacing or spacing_of(KDTree(flat))
    if len(flat) > _MOST_PROBES:
        spacing = max(spacing, spacing_of(KDTree(thinned(flat, _MOST_PROBES // 3))))
    cells = np.floor(flat / (3 * spacing)) @ [1, 1j]
    occupied, cell, counts = np.unique(cells, return_inverse=True, return_counts=True)
    around = np.add.outer([-1, 0, 1], [-1j, 0, 1j]).ravel()
    near = np.searchsorted(occupied, occupied[:, None] + around).clip(max=len(occupied) - 1)
    company = (counts[near] * (occupied[near] == occupied[:, None] + around)).sum(axis=1)
    flat = flat[company[cell] >= min(6, company.max())]
    blocks = np.unique(occupied[:, None] + around)
    probes = spacing * (3 * blocks[:, None] + around + 1.5 + 1.5j).view(float).reshape(-1, 2)
    gap, nearest = KDTree(flat, balanced_tree=False).query(probes, distance_upper_bound=2.6 * spacing)
    rim = flat[np.unique(nearest[(gap > 1.6 * spacing) & np.isfinite(gap)])]
    return Outline(np.pad(flat, ((0, 0), (0, 1))), np.pad(rim, ((0, 0), (0, 1))), spacing)
