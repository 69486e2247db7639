"""Lay a defect on a face of any form."""

from dataclasses import replace

import numpy as np

from shm_core.records import Array, Defect
from shm_core.records.arrays import tangent_axes
from shm_core.twin.surface import SMOOTH, Surface

ROUND = 0.3  # the most that a cylinder may leave of a face's departure from a plane


def seat(surface: Surface, defect: Defect, lengthwise: Array) -> Defect:
    """The defect laid on the face: along it where it is straight, or else along the first of `lengthwise` that fits."""
    place, (across, along, normal), curvature = _frame(surface, defect, lengthwise)
    turned = abs(across @ defect.axes[0]) < abs(along @ defect.axes[0])
    seated = replace(defect, size=defect.size[::-1] if turned else defect.size, curvature=curvature)
    return replace(seated, place=tuple(place.tolist()), normal=tuple(normal.tolist()), along=tuple(along.tolist()))


def _frame(surface: Surface, defect: Defect, directions: Array) -> tuple[Array, Array, float]:
    """The place, axes and curvature of the cylinder that fits the face at a defect, or else of its plane."""
    where = surface.locate(np.array([defect.place]))
    own = where.triangles[0]
    normal = surface.normals[own]
    radius = max(min(defect.size) / 2, 3 * np.sqrt(2 * surface.areas[own]))
    place = defect.place - where.height * normal
    near = np.array([own, *surface.tree.query_ball_point(place, radius)])
    near = near[surface.normals[near] @ normal > SMOOTH]
    lengthwise = next(axis for axis in directions if abs(axis @ normal) < 0.9)
    axes = tangent_axes(normal, lengthwise)
    x, y, height = ((surface.points[np.unique(surface.triangles[near])] - place) @ axes.T).T
    design, bend = np.column_stack([np.ones(len(x)), x, y, x * x / 2, x * y, y * y / 2]), 0.0
    for _ in range(3):  # a circle is a parabola with one more term, in the height
        terms = np.linalg.lstsq(design, height - bend * height**2 / 2)[0]
        bends, ways = np.linalg.eigh(terms[[[3, 4], [4, 5]]])
        bend = bends[abs(bends).argmax()]
    flat = np.linalg.lstsq(design[:, :3], height)[0]
    if (height - design @ terms).std() + 1e-4 * x.std() > ROUND * (height - design[:, :3] @ flat).std():
        return place, axes, 0.0
    tilted = np.array([-terms[1], -terms[2], 1]) @ axes
    tilted /= np.linalg.norm(tilted)
    straight = ways[:, abs(bends).argmin()]
    along = straight * np.copysign(1, straight[abs(straight).argmax()]) @ axes[:2]
    return place, tangent_axes(tilted, along), -float(bend)
