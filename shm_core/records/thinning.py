"""A wall that has lost material from its back face."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from shm_core.records.arrays import Array
from shm_core.records.defects import Defect, overlap_share
from shm_core.records.quads import quadrilaterals


@dataclass(frozen=True)
class Thinning(Defect):
    """Material lost from the back face, to a depth that varies from place to place."""

    # How deep the loss is, on a regular grid (across, along) whose outer points lie on the sides of `size`.
    loss: tuple[tuple[float, ...], ...] = field(default=((0.0, 0.0), (0.0, 0.0)), repr=False)

    SHALLOWEST: ClassVar[float] = 0.15  # of the deepest loss: where the footprint is drawn

    @cached_property
    def _grid(self) -> Array:
        return np.array(self.loss)

    def loss_at(self, plan: Array) -> Array:
        """Interpolated at places (…, 2) along the first two of `axes`; zero beyond the grid."""
        last = np.array(self._grid.shape) - 1
        index = (plan / self.size + 0.5) * last
        low = index.astype(int).clip(0, last - 1)
        i, j = low[..., 0], low[..., 1]
        across, along = index[..., 0] - i, index[..., 1] - j
        near = self._grid[i, j] * (1 - across) + self._grid[i + 1, j] * across
        far = self._grid[i, j + 1] * (1 - across) + self._grid[i + 1, j + 1] * across
        return (near * (1 - along) + far * along) * ((index >= 0) & (index <= last)).all(axis=-1)

    def grid_places(self) -> Array:
        """(across, along, 2): where the values of `loss` lie."""
        lines = [np.linspace(-side / 2, side / 2, count) for side, count in zip(self.size, self._grid.shape)]
        return np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1)

    def moments(self) -> tuple[Array, Array, float]:
        """The middle (2,) of the loss in plan, its variance (2,) along each axis, and its volume."""
        places, loss = self.grid_places(), self._grid.ravel()
        middle = np.average(places.reshape(-1, 2), axis=0, weights=loss)
        variances = np.average((places.reshape(-1, 2) - middle) ** 2, axis=0, weights=loss)
        return middle, variances, float(loss.sum() * np.prod(places[1, 1] - places[0, 0]))

    def rim(self) -> Array:
        """The smallest polygon of 24 sides that holds all but the shallowest loss."""
        deep = self.grid_places()[self._grid >= self.SHALLOWEST * self._grid.max()]
        angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
        normals = np.column_stack([np.cos(angles), np.sin(angles)])
        reach = (deep @ normals.T).max(axis=0)
        sides = np.stack([normals, np.roll(normals, -1, axis=0)], axis=1)
        return np.linalg.solve(sides, np.column_stack([reach, np.roll(reach, -1)])[..., None])[..., 0]

    def facets(self) -> Array:
        """The corroded surface, and the back face that it has replaced. They meet where the loss is slight."""
        loss = np.pad(np.where(self._grid > 0.02 * self._grid.max(), self._grid, 0), 1)
        places = np.pad(self.grid_places(), ((1, 1), (1, 1), (0, 0)), mode="edge")
        lost = quadrilaterals(loss).max(axis=1) > 0
        floor, back = (self.to_space(places, self.depth[1] - depth) for depth in (loss, np.zeros_like(loss)))
        return np.concatenate([quadrilaterals(floor)[lost], quadrilaterals(back)[lost, ::-1]])

    def clearances(self, offset: Array) -> Array:
        return Defect.clearances(replace(self, outline="rectangle"), offset)  # its grid's sides bound it

    def height_at(self, plan: Array) -> Array:
        half = np.array(self.size) / 2
        return self.loss_at(plan.clip(-half, half))

    def particulars(self) -> dict[str, Any]:
        places = self.to_space(self.grid_places())
        return {"wall_map": {"places": places.round(3), "remaining_wall": (self.depth[1] - self._grid).round(4)}}

    def rough_share(self, points: Array, cell: Array) -> Array:
        offset = self.local(points)
        steps = np.array([(across, along) for across in (-0.5, 0, 0.5) for along in (-0.5, 0, 0.5)])
        deepest = self.loss_at(offset[..., None, :2] + steps * cell[..., None, :2]).max(axis=-1)
        height = offset[..., 2] + self.extent[2] / 2
        return ((deepest > 0) & (height - cell[..., 2] / 2 < 1.1 * deepest) & (height > -cell[..., 2] / 2)) / 2

    def _occupancy(self, offset: Array, cell: Array) -> Array:
        loss = self.loss_at(offset[..., :2])
        return overlap_share(offset[..., 2] + (self.extent[2] - loss) / 2, loss / 2, cell[..., 2])
