"""A laminated twin seen as a shell: square cells in a plan, each with a strain at every level of its nodes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage, sparse
from scipy.spatial import KDTree

from shm_core.records import Array, Part
from shm_core.records.arrays import tangent_axes
from shm_core.twin.fem.response import Response
from shm_core.twin.laminate.lattice import CORNERS
from shm_core.twin.laminate.layup import Layup


@dataclass(frozen=True, eq=False)
class Shell:
    """Strains are xx, yy and the engineer's xy, along the plan's axes. Nodes are numbered column by column."""

    layup: Layup
    part: Part
    size: float  # of a cell
    places: Array  # (columns, 2) in plan
    columns: Array  # (cells, 4), anticlockwise
    cells: Array  # (cells, 2): the place (i, j) of each on the lattice
    cell_stiffness: Array  # (sections, 24, 24): of the twin's elements, where they are flat and square
    solved: Callable[[], Response]  # the twin without defects
    curvature: float = 0.0  # about y, where that is even

    @property
    def levels(self) -> int:
        return len(self.layup.levels)

    @cached_property
    def centres(self) -> Array:
        return self.places[self.columns].mean(axis=1)

    @cached_property
    def origin(self) -> Array:
        """The lattice's node (0, 0) in plan. Cells beside an edge may be out of step with the rest."""
        return np.median(self.centres - self.size * (self.cells + 0.5), axis=0)

    @cached_property
    def counts(self) -> Array:
        return self.cells.max(axis=0) + 1

    @cached_property
    def nodes(self) -> Array:
        """(columns, 2): the place (i, j) of each on the lattice."""
        nodes = np.zeros((len(self.places), 2), int)
        nodes[self.columns] = self.cells[:, None] + CORNERS
        return nodes

    def _tangents(self, positions: Array) -> Array:
        """(cells, levels, 2, 3): the slopes of some nodal vectors along the part, at the cells' centres."""
        return self._slopes @ positions.reshape(-1, self.levels, 3)[self.columns].swapaxes(1, 2)

    @cached_property
    def _drawn(self) -> tuple[Array, Array]:
        """Each cell's axes (cells, 3, 3), and the steps (cells, levels, 2, 2) across it along those."""
        steps = (CORNERS - 0.5).T @ self.part.nodes.reshape(-1, self.levels, 3)[self.columns].swapaxes(1, 2)
        along = np.linalg.solve((CORNERS - 0.5).T @ self.places[self.columns], steps[:, 0])
        normals = np.cross(along[:, 0], along[:, 1])
        axes = tangent_axes(normals / np.linalg.norm(normals, axis=1, keepdims=True), along[:, 1])
        return axes, steps @ axes[:, None, :2].mT

    @cached_property
    def _slopes(self) -> Array:
        """(cells, levels, 2, 4)."""
        return np.linalg.inv(self._drawn[1]) @ (CORNERS - 0.5).T

    @cached_property
    def areas(self) -> Array:
        return np.linalg.det(self._drawn[1][:, -1])

    @cached_property
    def _loaded(self) -> Array:
        """The tangents of the part under load, as far as the twin lets it turn."""
        intact = self.solved()
        return self._tangents(self.part.nodes + intact.mechanics.stress_stiffening * intact.displacement)

    @cached_property
    def frames(self) -> Array:
        """(columns, 3, 3): the plan's axes and the normal under load, as rows."""
        tangents = np.zeros((len(self.places), 2, 3))
        np.add.at(tangents, self.columns, self._loaded[:, None, 0])
        normals = np.cross(tangents[:, 0], tangents[:, 1])
        return tangent_axes(normals / np.linalg.norm(normals, axis=1, keepdims=True), tangents[:, 1])

    @cached_property
    def _straining(self) -> sparse.csr_array:
        """(cells · levels · 3, 3 · nodes): from small further displacements to strains."""
        pairs = np.einsum("clan,clbi->clabni", self._slopes, self._loaded)
        entries = np.stack([pairs[:, :, 0, 0], pairs[:, :, 1, 1], pairs[:, :, 0, 1] + pairs[:, :, 1, 0]], axis=2)
        nodes = self.levels * self.columns[:, None, None] + np.arange(self.levels)[:, None, None]
        unknowns = np.broadcast_to(3 * nodes[..., None] + np.arange(3), entries.shape)
        shape = (entries.size // 12, self.part.nodes.size)
        return sparse.csr_array((entries.ravel(), unknowns.ravel(), np.arange(0, entries.size + 1, 12)), shape)

    @cached_property
    def intact(self) -> Array:
        """(cells, levels · 3): Green's strains under load, which a rotation leaves alone."""
        moved = self._tangents(self.solved().displacement)
        products = (self._tangents(self.part.nodes) + self._loaded) / 2 @ moved.mT
        strains = [products[..., 0, 0], products[..., 1, 1], products[..., 0, 1] + products[..., 1, 0]]
        return np.stack(strains, axis=-1).reshape(len(self.cells), -1)

    def strains(self, changes: Array) -> Array:
        """Small further displacements (k, nodes, 3) to strains (k, cells, levels · 3)."""
        return (self._straining @ changes.reshape(len(changes), -1).T).T.reshape(len(changes), len(self.cells), -1)

    def forces(self, stresses: Array) -> Array:
        """The forces (k, nodes, 3) that stand for further stresses (k, cells, levels · 3), given per length."""
        works = (stresses * self.areas[:, None]).reshape(len(stresses), -1)
        return -(works @ self._straining).reshape(len(stresses), -1, 3)

    @cached_property
    def inner(self) -> Array:
        """Which columns lie off the edges."""
        return np.bincount(self.columns.ravel()) == 4

    @cached_property
    def gathering(self) -> sparse.csr_array:
        """(columns, 3 · cells): the transpose of a nodal field's mean and two slopes in each cell, times its area.

        It leaves out the columns along the edges, on which the rest of the structure may pull.
        """
        weights = np.concatenate([np.full((len(self.cells), 1, 4), 0.25), self._slopes[:, -1]], axis=1)
        weights = (weights * self.areas[:, None, None] * self.inner[self.columns][:, None]).swapaxes(0, 1)
        entries = (weights.ravel(), np.tile(self.columns.ravel(), 3), np.arange(0, weights.size + 1, 4))
        return sparse.csr_array(entries, (3 * len(self.cells), len(self.places))).T.tocsr()

    @cached_property
    def nearest(self) -> Array:
        """(i, j): for each place of the lattice its cell, or in a hole the nearest."""
        numbers = np.full(self.counts, -1)
        numbers[*self.cells.T] = np.arange(len(self.cells))
        return numbers[*ndimage.distance_transform_edt(numbers < 0, return_distances=False, return_indices=True)]

    def interpolated(self, values: Array, plan: Array) -> Array:
        """Values (cells, c) at places (q, 2). Beyond an edge they stay as they are there."""
        low, shares = np.divmod(((plan - self.origin) / self.size - 0.5).clip(0, self.counts - 1 - 1e-9), 1)
        weights = np.where(CORNERS, shares[:, None], 1 - shares[:, None]).prod(axis=2)
        cells = self.nearest[*(low.astype(int) + CORNERS[:, None]).T]
        return (weights[:, None] @ values[cells])[:, 0]

    @cached_property
    def _trees(self) -> tuple[KDTree, KDTree]:
        return KDTree(self.centres), KDTree(self._middles.reshape(-1, 3))

    @cached_property
    def _middles(self) -> Array:
        """(cells, 2, 3): of the inner and the outer face."""
        return self.part.nodes.reshape(-1, self.levels, 3)[:, [0, -1]][self.columns].mean(axis=1)

    def cell_at(self, plan: Array) -> Array:
        return self._trees[0].query(plan)[1]

    def plan(self, points: Array) -> Array:
        """The places (…, 2) of points (…, 3) on either face."""
        cell, side = np.divmod(self._trees[1].query(points)[1], 2)
        offsets = points - self._middles[cell, side]
        return self.centres[cell] + np.einsum("...ij,...j", self._drawn[0][cell, :2], offsets)

    def on_face(self, plan: Array, back: bool = False) -> tuple[Array, Array]:
        """The point of a face at a place (2,), and the plan's axes and the outer face's normal there."""
        cell = self.cell_at(plan)
        axes = self._drawn[0][cell]
        return self._middles[cell, 0 if back else 1] + (plan - self.centres[cell]) @ axes[:2], axes
