"""A banded Cholesky solver. On parts that are long and thin it beats general sparse solvers several times over."""

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy.linalg import blas, lapack

from shm_core.errors import ShmError
from shm_core.records import Array

MAX_BAND_BYTES = 4e9


class Unstable(ShmError):
    """The twin has no stable equilibrium under this load."""

    def __init__(self, message: str = "the twin buckles or deforms without bound under this load") -> None:
        super().__init__(message)


class BandedSystem:
    """Where the 3×3 blocks between node `rows` and `columns` go in the band of the unknowns."""

    def __init__(self, equations: Array, rows: Array, columns: Array) -> None:
        row, column = np.broadcast_arrays(equations[rows][:, :, None], equations[columns][:, None])
        self._taken = np.flatnonzero((column >= 0) & (row >= column))
        row, column = row.ravel()[self._taken], column.ravel()[self._taken]
        self.size, self.width = int(equations.max()) + 1, int((row - column).max())
        if 8 * self.size * self.width > MAX_BAND_BYTES:
            raise ShmError(f"the twin would need over {MAX_BAND_BYTES / 1e9:g} GB; raise [analysis] element_size")
        self._places = column * self.width + row

    def factor(self, blocks: Array) -> "Factor":
        band = np.bincount(self._places, blocks.ravel()[self._taken], self.size * (self.width + 1))
        lower, failed = lapack.dpbtrf(band.reshape(self.size, -1).T, lower=1, overwrite_ab=1)
        if failed:
            raise Unstable
        return Factor(lower)


class Factor:
    def __init__(self, lower: Array) -> None:
        self._band = lower

    def solve(self, loads: Array) -> Array:
        """Solve for the rows of `loads` (k, unknowns)."""
        if len(loads) <= 4:
            return lapack.dpbtrs(self._band, loads.T, lower=1)[0].T
        # LAPACK takes one load at a time. Seen as triangular blocks, the band takes them all in one pass.
        width, size = len(self._band) - 1, self._band.shape[1]
        lower = as_strided(self._band, (size, size), (8, 8 * width), writeable=False)
        spans = [slice(start, min(start + width, size)) for start in range(0, size, width)]
        parts = [np.asfortranarray(loads[:, span]) for span in spans]

        def across(index: int, part: Array, forward: bool) -> Array:
            block = lower[spans[index + 1], spans[index]]
            if len(block) == width:
                return blas.dtrmm(1.0, block, part, side=1, trans_a=forward)
            return part @ (np.triu(block).T if forward else np.triu(block))

        for index, span in enumerate(spans):
            known = across(index - 1, parts[index - 1], True) if index else 0
            parts[index] = blas.dtrsm(1.0, lower[span, span], parts[index] - known, side=1, lower=1, trans_a=1)
        for index, span in reversed(list(enumerate(spans))):
            known = across(index, parts[index + 1], False) if index + 1 < len(spans) else 0
            parts[index] = blas.dtrsm(1.0, lower[span, span], parts[index] - known, side=1, lower=1)
        return np.hstack(parts)
