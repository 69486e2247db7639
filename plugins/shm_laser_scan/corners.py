"""The face's own axes and corners, with no twin: for people who align in their DIC software."""

from dataclasses import dataclass

import numpy as np

from shm_core.alignment import Outline, planar, thinned
from shm_core.records import Array
from shm_core.records.arrays import transform
from shm_laser_scan.face import Face

CORNERS = {"A": (-1, -1), "B": (1, -1), "C": (1, 1), "D": (-1, 1)}


@dataclass(frozen=True)
class MarkerPlan:
    """The face in its own frame: the origin at its centre, y along its length, and z out of it."""

    size: Array  # width and length of the rectangle around it
    rim: Array
    markers: Array

    @property
    def origins(self) -> dict[str, Array]:
        """The centre and the rectangle's corners."""
        corners = {f"corner {name}": np.append(self.size / 2 * signs, 0) for name, signs in CORNERS.items()}
        return {"centre": np.zeros(3), **corners}


def plan_markers(face: Face) -> MarkerPlan:
    matrix = planar(-_exact_direction(face.outline))
    if np.diff(np.ptp(transform(matrix, face.outline.rim)[:, :2], axis=0))[0] < 0:
        matrix = planar(np.pi / 2) @ matrix
    rim = transform(matrix, face.outline.rim)
    low, high = np.array([[sign * _side(sign * rim[:, k], face.outline.spacing) for k in (0, 1)] for sign in (-1, 1)])
    matrix = planar(0, -(low + high) / 2) @ matrix
    if transform(matrix, face.markers)[:, 1].sum() < 0:  # so that two scans of one part give the same frame
        matrix = planar(np.pi) @ matrix
    return MarkerPlan(high - low, transform(matrix, face.outline.rim), transform(matrix, face.markers))


def _exact_direction(outline: Outline) -> float:
    """Turn until pairs of points on one straight side lie level with each other."""
    angle, rim = outline.direction, thinned(outline.rim, 600) @ [1, 1j, 0]
    chords = (rim[:, None] - rim)[np.triu_indices(len(rim), 1)]
    for width in outline.spacing * np.array([1, 0.7, 0.5, 0.3, 0.3, 0.3]):
        sides = np.r_[chords, 1j * chords] * np.exp(-1j * angle)
        sides = sides[(abs(sides.imag) < width) & (abs(sides.real) > 10 * width)]
        angle += sides.real @ sides.imag / (sides.real @ sides.real + width**2)
    return float(angle)


def _side(along: Array, spacing: float) -> float:
    """Where the outermost side lies, whatever a few burrs do."""
    return float(np.median(along[along > np.quantile(along, 0.99) - spacing / 2]))
