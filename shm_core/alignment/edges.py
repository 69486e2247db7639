"""The edges of the twin's face, seen along z."""

import numpy as np
from scipy.spatial import KDTree

from shm_core.alignment.clouds import expanded, thinned
from shm_core.records import Array
from shm_core.records.arrays import transform
from shm_core.twin import Surface


class Edges:
    """The outline and the holes, as short straight pieces."""

    def __init__(self, surface: Surface) -> None:
        start, end = surface.points[surface.border, :2].transpose(1, 0, 2)
        self.low, self.high = start.min(axis=0), start.max(axis=0)
        lengths = np.linalg.norm(end - start, axis=1)
        cuts = np.ceil(lengths / (self.extent / 400)).astype(int)
        owner, number = expanded(cuts)
        share = (number + 0.5) / cuts[owner]
        self.middles = start[owner] + share[:, None] * (end - start)[owner]
        self.lengths = (lengths / cuts)[owner]
        self._along = ((end - start) / lengths[:, None])[owner]
        self.inward = self._along @ [[0, 1], [-1, 0]]
        self._tree = KDTree(self.middles, leafsize=32)
        touching = surface.contact[surface.border[owner]]
        sides = np.hstack([np.isclose(self.middles, self.low), np.isclose(self.middles, self.high)]).T
        # The sides that lie wholly in a grip or beyond a support, and which a test therefore seldom shows.
        self.held = sides[[touching[side].all() for side in sides]].sum(axis=0) > 0

    @property
    def extent(self) -> float:
        return float((self.high - self.low).max())

    def depth(self, points: Array) -> tuple[Array, Array]:
        """How far points (n, 2 or 3) lie inside the face, negative beside it, and each one's nearest piece."""
        piece = self._tree.query(points[:, :2])[1]
        offset = points[:, :2] - self.middles[piece]
        across = (offset * self.inward[piece]).sum(axis=1)
        beyond = (abs((offset * self._along[piece]).sum(axis=1)) - self.lengths[piece] / 2).clip(0)
        return np.copysign(np.hypot(across, beyond), across), piece

    def is_symmetry(self, matrix: Array, tolerance: float) -> bool:
        """Whether this motion lays the face on itself."""
        moved = transform(matrix, np.pad(thinned(self.middles, 500), ((0, 0), (0, 1))))
        return bool(abs(self.depth(moved)[0]).max() < tolerance)
