"""A defect laid on the face as it is meshed.

A `Defect` follows a cylinder at most. A measured skin may curve both ways, and then leaves that cylinder by more than
a ply's thickness within a few centimetres.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial

from shm_core.records import Array, Defect, Part
from shm_core.records.quads import area_vectors

FEWEST_FACETS = 30  # that the face is fitted to
DEGREE = 3
SAME_SIDE = np.cos(np.radians(50))
MISFIT = 0.25  # of the face's departure: a fit that leaves more has met a corner or a step, which is not followed
_TERMS = (np.add.outer(np.arange(DEGREE + 1), np.arange(DEGREE + 1)) <= DEGREE).astype(float)


@dataclass(frozen=True)
class Draped:
    defect: Defect
    # The face's height above the defect's own, as a polynomial in its plan over `reach`; None where they agree.
    heights: Array | None = None
    reach: float = 1.0

    @classmethod
    def on(cls, part: Part, defect: Defect) -> "Draped":
        corners = part.nodes[part.faces]
        normals = area_vectors(corners)
        corners = corners[normals @ defect.normal > SAME_SIDE * np.linalg.norm(normals, axis=1)]
        if len(corners) < FEWEST_FACETS:
            return cls(defect)
        gaps = np.linalg.norm(corners.mean(axis=1) - defect.place, axis=1)
        reach = max(np.hypot(*defect.size) / 2, np.sort(gaps)[FEWEST_FACETS - 1])
        offset = defect.local(corners[gaps <= reach].reshape(-1, 3))
        heights = offset[:, 2] - np.mean(defect.depth)
        terms = polynomial.polyvander2d(offset[:, 0] / reach, offset[:, 1] / reach, [DEGREE, DEGREE]) * _TERMS.ravel()
        fitted = np.linalg.lstsq(terms, heights, rcond=1e-6)[0]
        if abs(heights).max() < 1e-3 or np.linalg.norm(terms @ fitted - heights) > MISFIT * np.linalg.norm(heights):
            return cls(defect)
        return cls(defect, fitted.reshape(_TERMS.shape), float(reach))

    def local(self, points: Array) -> Array:
        """As `Defect.local`, with heights measured from the real face, along its normal."""
        offset = self.defect.local(points)
        if self.heights is not None:
            height, cosine = self._face(self.heights, offset)
            middle = np.mean(self.defect.depth)
            offset[..., 2] = (offset[..., 2] - middle - height) * cosine + middle
        return offset

    def facets(self) -> Array:
        """As `Defect.facets`, at the same depths below the real face."""
        facets = self.defect.facets()
        if self.heights is None:
            return facets
        offset = self.defect.local(_subdivided(facets) if self.defect.body == "sheet" else facets)
        height, cosine = self._face(self.heights, offset)
        depth = np.mean(self.defect.depth) - offset[..., 2]
        return self.defect.to_space(offset[..., :2], depth / cosine - height)

    def _face(self, heights: Array, offset: Array) -> tuple[Array, Array]:
        """Its height over `local` points, and the cosine of its slope there. It is not extrapolated far."""
        across, along = np.moveaxis(offset[..., :2] / self.reach, -1, 0).clip(-1.5, 1.5)
        series = [heights, polynomial.polyder(heights, axis=0), polynomial.polyder(heights, axis=1)]
        height, *slopes = np.array([polynomial.polyval2d(across, along, terms) for terms in series])
        return height, np.cos(np.arctan(np.hypot(slopes[0], slopes[1]) / self.reach))


def _subdivided(facets: Array, count: int = 6) -> Array:
    """Each quadrilateral as `count` by `count` small ones, which can bend."""
    steps = np.indices((count, count)).reshape(2, -1, 1) + np.array([[0, 1, 1, 0], [0, 0, 1, 1]])[:, None]
    u, v = steps / count
    weights = np.stack([(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v], axis=-1)
    return (weights @ facets[:, None]).reshape(-1, 4, 3)
