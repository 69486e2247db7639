"""How a camera sees a face of the twin. Pixels are (column, row), counted from the centre of the top left one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from shm_core.alignment.clouds import expanded
from shm_core.errors import ShmError
from shm_core.records import Array
from shm_core.twin import Twin

LIT = 0.35  # the least brightness that is surely the part's


@dataclass(frozen=True)
class Camera:
    """A pinhole, described by how it shows the surroundings of `target`, which holds for any distance."""

    axes: Array  # rows: the image's right and up, and towards the camera, in the twin's frame
    target: Array  # (3,): a point on the optical axis
    scale: float  # pixels per mm at the target
    distance: float  # to the target
    centre: Array  # (2,): the pixel on the optical axis
    barrel: float = 0.0  # a point r pixels from the centre is drawn in by barrel·r³

    @property
    def position(self) -> Array:
        return self.target + self.distance * self.axes[2]

    def depths(self, points: Array) -> Array:
        return (self.position - points) @ self.axes[2]

    def project(self, points: Array) -> Array:
        """The pixels (…, 2) that show points (…, 3)."""
        zoom = self.scale * self.distance / np.maximum(self.depths(points), 0.05 * self.distance)
        offsets = (points - self.target) @ self.axes[:2].T * zoom[..., None] * [1, -1]
        return self.centre + offsets * (1 - self.barrel * (offsets**2).sum(axis=-1, keepdims=True))

    def render(self, corners: Array, shape: tuple[int, ...], first: ArrayLike = 0.0, pitch: float = 1.0) -> Array:
        """The nearest point (rows, columns, 3) of the triangles (t, 3, 3) that face it, or nan.

        The grid starts at the pixel `first`, with `pitch` pixels between its points.
        """
        flat = (self.project(corners) - first) / pitch
        sides = np.roll(flat, 1, axis=1) - np.roll(flat, -1, axis=1)
        areas = _cross(sides[:, 0], sides[:, 1])
        low = np.ceil(flat.min(axis=1)).clip(0, shape[::-1]).astype(int)
        spans = (np.floor(flat.max(axis=1)) + 1).clip(0, shape[::-1]).astype(int) - low
        counts = spans.prod(axis=1) * (areas < 0)  # rows run downward, so anticlockwise is negative
        owner, number = expanded(counts)  # of each pixel in the box around each triangle
        row, column = np.divmod(number, spans[owner, 0])
        cells = low[owner] + np.column_stack([column, row])
        weights = _cross(sides[owner], cells[:, None] - np.roll(flat, -1, axis=1)[owner]) / areas[owner, None]
        inside = (weights >= -1e-9).all(axis=1)
        owner, cells = owner[inside], cells[inside]
        # Barycentric weights over the depth interpolate in perspective, and their sum is one over the pixel's depth.
        weights = weights[inside] / self.depths(corners)[owner]
        nearness = weights.sum(axis=1)
        index = cells @ [1, shape[1]]
        nearest = np.zeros(shape[0] * shape[1])
        np.maximum.at(nearest, index, nearness)
        top = nearness == nearest[index]
        points = np.full((len(nearest), 3), np.nan)
        points[index[top]] = np.einsum("ni,nij->nj", weights[top] / nearness[top, None], corners[owner[top]])
        return points.reshape(*shape, 3)


def _cross(a: Array, b: Array) -> Array:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def brightness(image: Array) -> Array:
    """A finite image of a response to load, smoothed: about one on the part, and zero on the background."""
    size = abs(ndimage.uniform_filter(ndimage.median_filter(image, 3), 3))
    level = np.quantile(size, 0.99)
    for _ in range(4):
        level = np.median(size[size >= LIT * level])
    return size / (level or 1)


def lit(image: Array) -> Array:
    return brightness(image) > LIT


def exposed_triangles(twin: Twin, back: bool = False) -> Array:
    """Which triangles of `twin.surface` belong to its front or its back face, and lie outside the grips."""
    _check_face(twin, back)
    surface = twin.surface
    on_face = (np.arange(len(surface.triangles)) >= len(twin.front.triangles)) == back
    return np.flatnonzero(on_face & (abs(surface.centres[:, 1]) < twin.spec.geometry.free_length / 2))


def rolled(twin: Twin, places: Array, back: bool = False) -> Array:
    """Points (n, 3) of a face, from their places (n, 2): x and y, or on a panel the outer face's arc and y."""
    _check_face(twin, back)
    return twin.rolled(places, back)


def _check_face(twin: Twin, back: bool) -> None:
    if back and not twin.part.back:
        raise ShmError("an inner face was measured, but only the twin of a panel has one")
