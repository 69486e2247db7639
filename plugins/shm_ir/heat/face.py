"""A field on the twin's face, as cells of pixels read it, and how it spreads along that face."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from shm_core.records import Array, Sampling
from shm_core.twin import SparseFactor, Surface, Twin

POINTS = np.eye(3) / 2 + 1 / 6  # barycentric, in each triangle: exact for a quadratic
SHORTEST_WAVE = 12.0  # the square of its wave number, on linear elements of unit size


class Solved(LinearOperator):
    """x to Re(reading · solve(source · x)), where `solve` acts on complex rows, and is symmetric."""

    def __init__(self, reading: sparse.sparray, solve: Callable[[Array], Array], source: sparse.sparray) -> None:
        super().__init__(float, (reading.shape[0], source.shape[1]))
        self._reading, self._solve, self._source = reading, solve, source

    def _matmat(self, columns: Array) -> Array:
        return (self._reading @ self._solve((self._source @ columns).T.astype(complex)).T).real

    def _rmatmat(self, columns: Array) -> Array:
        return self._source.T @ self._solve((self._reading.T @ columns).T.astype(complex)).T.real


def factored(matrix: sparse.sparray, like: SparseFactor | None = None) -> SparseFactor:
    return SparseFactor.of(sparse.tril(matrix, format="csc").astype(complex), like and like.ordering)


def cell_means(surface: Surface) -> sparse.csr_array:
    """(cells, t). A cell is a pair of triangles."""
    areas = surface.areas.reshape(-1, 2)
    shares = (areas / areas.sum(axis=1, keepdims=True)).ravel()
    return sparse.csr_array((shares, np.arange(len(shares)), 2 * np.arange(len(areas) + 1)))


@dataclass(frozen=True)
class Face:
    """Where m readings lie."""

    twin: Twin
    of_triangles: sparse.csr_array  # (m, t): from a value for each triangle
    of_nodes: sparse.csr_array  # (m, nodes): from values at the nodes

    @classmethod
    def at(cls, twin: Twin, points: Array) -> "Face":
        surface, where = twin.surface, twin.surface.locate(points)
        return cls(twin, cell_means(surface)[where.triangles // 2], surface.interpolation(where))

    @cached_property
    def nodes(self) -> Array:
        return np.unique(self.twin.surface.triangles)

    @cached_property
    def _corners(self) -> sparse.csr_array:
        """(3·t, nodes of the face)."""
        numbers = np.searchsorted(self.nodes, self.twin.surface.triangles).ravel()
        return sparse.csr_array((np.ones(len(numbers)), numbers, np.arange(len(numbers) + 1)))

    def _by_triangle(self, blocks: Array) -> sparse.csr_array:
        steps = np.arange(len(blocks) + 1)
        return sparse.bsr_array((blocks, steps[:-1], steps)).tocsr()

    @cached_property
    def _load(self) -> sparse.csr_array:
        """(nodes of the face, 3·t): the integrals of each shape function times a field that is given at POINTS."""
        return self._corners.T @ self._by_triangle(self.twin.surface.areas[:, None, None] * POINTS / 3)

    @cached_property
    def mass(self) -> sparse.csr_array:
        return self._load @ self._by_triangle(np.tile(POINTS, (len(self.twin.surface.areas), 1, 1))) @ self._corners

    @cached_property
    def laplacian(self) -> sparse.csr_array:
        surface = self.twin.surface
        blocks = surface.areas[:, None, None] * surface.gradients @ surface.gradients.mT
        return self._corners.T @ self._by_triangle(blocks) @ self._corners

    @cached_property
    def projection(self) -> SparseFactor:
        return factored(self.mass)

    def spread(self, mixing: sparse.csr_array, source: sparse.csr_array, area: complex, passes: int = 1) -> Any:
        """The readings of T, where T − area·∇²T is what the `source` (3·t, …) gives at POINTS.

        In several `passes`, each with a share of the area, it nears a Gaussian blur.
        `mixing` (m·c, m) takes complex readings to channels, as the real parts of its products.
        """
        # What is too fine for the nodes fades as their shortest wave does.
        fine = (1 + SHORTEST_WAVE / self.twin.surface.element_size**2 * area / passes) ** -passes
        thirds = sparse.kron(self.of_triangles, np.full((1, 3), 1 / 3), format="csr")
        plain = (fine * mixing @ thirds @ source).real
        if not area:
            return plain
        factor = factored(self.mass + area / passes * self.laplacian, self.projection)

        def coarse(loads: Array) -> Array:
            spread = factor.solve(loads)
            for _ in range(passes - 1):
                spread = factor.solve(spread @ self.mass)
            return spread - fine * self.projection.solve(loads)

        return aslinearoperator(plain) + Solved(mixing @ self.of_nodes[:, self.nodes], coarse, self._load @ source)

    def sampling(self, mixing: sparse.csr_array, tensors: Array, area: complex, passes: int = 1) -> Sampling:
        """For a strain that is even through the wall. `tensors` (t, 3, 3) give its signal on each triangle."""
        surface = self.twin.surface
        source = self._by_triangle(tensors.repeat(3, axis=0).reshape(-1, 1, 9))
        points = POINTS @ surface.points[surface.triangles]
        spacing = float(np.sqrt(np.median(surface.areas) / 3))
        return Sampling(points.reshape(-1, 3), "strain", self.spread(mixing, source, area, passes), spacing)
