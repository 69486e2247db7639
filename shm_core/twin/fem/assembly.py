"""From elements to global sparse matrices and back. The pattern is worked out once for a mesh."""

import numpy as np
from scipy import sparse

from shm_core.records import Array
from shm_core.twin.fem.hexahedra import Integrals


class Assembler:
    def __init__(self, elements: Array, count: int) -> None:
        self.elements = elements
        self.count = count
        self._pairs = elements.shape[1] ** 2
        pairs = (self.elements[:, :, None] * self.count + self.elements[:, None]).ravel()
        order = np.argsort(pairs)
        starts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
        self.rows, self.columns = np.divmod(pairs[order[starts]], self.count)
        self._element, self._local = np.divmod(order, self._pairs)
        self._starts = np.append(starts, len(pairs))
        self.row_starts = np.searchsorted(self.rows, np.arange(self.count + 1))
        corners = np.arange(self.elements.size)
        self._to_nodes = sparse.csr_array(
            (np.ones(len(corners)), (self.elements.ravel(), corners)), (count, len(corners))
        )

    def blocks(self, table: Array, row: Array) -> Array:
        """Sum `table` (rows, 8, 8, …) over the elements: one entry for each pair of nodes that touch."""
        entries = (np.ones(len(self._element)), self._pairs * row[self._element] + self._local, self._starts)
        size = self._pairs * len(table)
        summed = sparse.csr_array(entries, shape=(len(self.rows), size)) @ table.reshape(size, -1)
        return summed.reshape(-1, *table.shape[3:])

    def stiffness(self, integrals: Integrals) -> sparse.bsr_array:
        return self.matrix(self.blocks(integrals.stiffness, integrals.row))

    def matrix(self, blocks: Array) -> sparse.bsr_array:
        """(3n, 3n)."""
        return sparse.bsr_array((blocks, self.columns, self.row_starts), shape=(3 * self.count,) * 2)

    def geometric(self, gradients: Array, stress_volumes: Array) -> sparse.csr_array:
        """The (n, n) stress-stiffening matrix, which acts on each direction alike."""
        table = gradients @ stress_volumes @ gradients.transpose(0, 2, 1)
        return sparse.csr_array(
            (self.blocks(table, np.arange(len(table))), self.columns, self.row_starts), (self.count,) * 2
        )

    def to_nodes(self, per_corner: Array) -> Array:
        """Sum (e, 8, k) into (n, k)."""
        return self._to_nodes @ per_corner.reshape(self.elements.size, -1)
