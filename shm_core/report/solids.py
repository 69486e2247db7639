"""A body's outside, shaded, as seen along each axis."""

import numpy as np
from markupsafe import Markup
from PIL import Image, ImageDraw

from shm_core.records import Array
from shm_core.report.frame import THIRD, tag
from shm_core.report.pages import gallery
from shm_core.report.plots import data_url
from shm_core.report.views import View

_MOST_DRAWN = 200_000  # beyond this, polygons are smaller than pixels
_MOST_OUTLINED = 30_000
SHARPNESS = 2  # image pixels to each of the page's
_COLOUR = np.array([190, 212, 235])


def solid_views(polygons: Array, unit: str) -> Markup:
    """Of flat `polygons` (m, corners, 3), from +z, +x and +y."""
    polygons = polygons[:: len(polygons) // _MOST_DRAWN + 1]
    return gallery(_view(polygons, axes, unit) for axes in ((0, 1), (1, 2), (2, 0)))


def _view(polygons: Array, axes: tuple[int, int], unit: str) -> Markup:
    view = View.around(polygons.reshape(-1, 3), axes, (1, 1), THIRD, 300, unit=unit)
    frame, towards = view.frame, 3 - sum(axes)
    source = data_url(shaded(polygons, _COLOUR, view, towards))
    picture = tag("image", href=source, width=float(frame.width), height=float(frame.height))
    return frame.figure(f"From +{'xyz'[towards]}", [picture], THIRD)


def shaded(polygons: Array, colours: Array, view: View, toward: int) -> Image.Image:
    """Flat `polygons` (m, corners, 3) in `colours` (m, 3), the nearest on top; axis `toward` faces the reader."""
    normals = np.cross(polygons[:, 2] - polygons[:, 0], polygons[:, -1] - polygons[:, 1])
    facing = abs(normals[:, toward]) / np.maximum(np.linalg.norm(normals, axis=1), 1e-30)
    order = np.argsort(polygons[..., toward].mean(axis=1))
    lit = ((0.5 + 0.5 * facing[:, None]) * colours).astype(int)[order].tolist()
    image = Image.new("RGB", (round(SHARPNESS * view.frame.width), round(SHARPNESS * view.frame.height)), "white")
    canvas, outlined = ImageDraw.Draw(image), len(polygons) <= _MOST_OUTLINED
    for corners, colour in zip((SHARPNESS * view.pixels(polygons[order])).reshape(len(order), -1).tolist(), lit):
        canvas.polygon(corners, tuple(colour), tuple(3 * part // 4 for part in colour) if outlined else None)
    return image
