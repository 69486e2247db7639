"""A measured area that is long and narrow, and strained only along its length: it may span a whole bar."""

from dataclasses import dataclass

import numpy as np

from shm_core.records import Array

SLENDER = 2.0  # times longer than wide
ONE_WAY = 0.3  # of the strain along it: by how much the strains across and in shear may differ from a bar's
SQUARE = 0.6  # the cosine between an end's normal and the strip


@dataclass(frozen=True)
class Strip:
    """In the plan of a patch."""

    across: Array
    along: Array
    width: float
    length: float

    @classmethod
    def of(cls, plan: Array, strains: Array, poissons_ratio: float) -> "Strip | None":
        """From evenly spread places (n, 2), and the strain (n, 2, 2) at each."""
        variances, axes = np.linalg.eigh(np.cov(plan.T))
        (across, shear), (_, along) = (axes.T @ strains @ axes).mean(axis=0)
        is_a_bars = np.hypot(across + poissons_ratio * along, shear) < ONE_WAY * abs(along)
        if is_a_bars and variances[1] > SLENDER**2 * variances[0]:
            return cls(axes[:, 0], axes[:, 1], *np.sqrt(12 * variances).tolist())
        return None

    def ends(self, outline: Array, normals: Array) -> Array:
        """(2, n): which places of an outline (n, 2) lie on each end."""
        places = np.outer([-1, 1], outline @ self.along)
        facing = np.outer([-1, 1], normals @ self.along) > SQUARE * np.linalg.norm(normals, axis=1)
        return facing & (places > places.max(axis=1, keepdims=True) - self.width / 2)
