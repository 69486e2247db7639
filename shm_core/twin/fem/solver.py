"""Direct solvers. On parts that are long and thin, banded Cholesky beats a general sparse solver several times over."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy import sparse
from scipy.linalg import blas, lapack

from shm_core.errors import ShmError
from shm_core.io import memory
from shm_core.records import Array

# Beyond both of these the sparse solver is quicker, or much smaller.
MAX_BAND_WORK = 3e10  # unknowns times the squared width of the band
NARROW_BAND, MAX_BAND_ENTRIES = 800, 1.5e8
ROUGH = 3e-3  # of the largest displacement: how far off a rough factor's solution may be


class Unstable(ShmError):
    """The twin has no stable equilibrium under this load."""

    def __init__(self, message: str = "the twin buckles or deforms without bound under this load") -> None:
        super().__init__(message)


class Solver(Protocol):
    def solve(self, loads: Array) -> Array:
        """Solve for the rows of `loads` (k, unknowns)."""


def system_for(equations: Array, rows: Array, columns: Array) -> "BandedSystem | SparseSystem":
    """Where the 3×3 blocks between node `rows` and `columns` go among the unknowns."""
    row, column = np.broadcast_arrays(equations[rows][:, :, None], equations[columns][:, None])
    taken = np.flatnonzero((column >= 0) & (row >= column))
    row, column = row.ravel()[taken], column.ravel()[taken]
    size, width = row.max() + 1.0, float((row - column).max())
    narrow = size * width**2 < MAX_BAND_WORK or (width < NARROW_BAND and size * width < MAX_BAND_ENTRIES)
    return (BandedSystem if narrow else SparseSystem)(taken, row, column)


class SparseSystem:
    """For any numbering of the unknowns."""

    def __init__(self, taken: Array, row: Array, column: Array) -> None:
        self._taken = taken
        self._places = (row.astype(np.int32), column.astype(np.int32))
        self.size = int(row.max()) + 1
        self._ordering: Any = None

    @cached_property
    def bytes(self) -> tuple[float, float]:
        """What a factor holds, and the most that it takes to make one."""
        pattern = sparse.csc_array((np.ones(len(self._taken)), self._places), (self.size,) * 2)
        self._ordering = SparseFactor.ordering_of(pattern)
        plan = self._ordering.memory_plan()
        return plan["resident_bytes"], plan["peak_bytes"]

    def factor(self, blocks: Array, rough: bool = False) -> "SparseFactor":
        lower = sparse.csc_array((blocks.ravel()[self._taken], self._places), (self.size,) * 2)
        factor = SparseFactor.of(lower, self._ordering)
        self._ordering = factor.ordering
        return factor


@dataclass(frozen=True)
class SparseFactor:
    """LDLᵀ by rslab. Only this class knows that library, so that another can take its place."""

    factor: Any
    ordering: Any  # serves again for a matrix of the same pattern

    @classmethod
    def of(cls, lower: sparse.csc_array, ordering: Any = None) -> "SparseFactor":
        """From a symmetric matrix's lower triangle. A real one that is not positive definite is `Unstable`."""
        with cls._library() as rslab:
            ordering = ordering or rslab.analyze(lower, path="ldlt")
            if ordering.memory_plan(lower.dtype.name)["factor_peak_bytes"] > memory.free():
                raise MemoryError  # where rslab would end the process
            factor = ordering.factor(lower)
        if lower.dtype.kind != "c" and factor.inertia[0] < lower.shape[0]:
            raise Unstable
        return cls(factor, ordering)

    @classmethod
    def ordering_of(cls, lower: sparse.csc_array) -> Any:
        with cls._library() as rslab:
            return rslab.analyze(lower, path="ldlt")

    def solve(self, loads: Array) -> Array:
        with self._library():
            return self.factor.solve_many(loads.T).T

    @classmethod
    @contextmanager
    def threads(cls, count: int) -> Iterator[None]:
        """rslab keeps threads of its own, which threadpoolctl does not see."""
        with cls._library() as rslab:
            before = rslab.threads()
            rslab.set_threads(count)
        try:
            yield
        finally:
            rslab.set_threads(before)

    @staticmethod
    @contextmanager
    def _library() -> Iterator[Any]:
        import rslab

        try:
            yield rslab
        except (KeyboardInterrupt, SystemExit, MemoryError):
            raise
        except BaseException as error:  # a panic in Rust is no Exception
            if "rank-deficient" in str(error):
                raise Unstable from error
            cause = str(error) or type(error).__name__
            raise ShmError(f"the sparse solver failed, which says nothing of the part ({cause})") from error


class BandedSystem:
    def __init__(self, taken: Array, row: Array, column: Array) -> None:
        self.size, self.width = int(row.max()) + 1, int((row - column).max())
        self._taken, self._places = taken, column * self.width + row
        self.bytes = (8.0 * self.size * (self.width + 1),) * 2
        self._single_suffices: bool | None = None

    def factor(self, blocks: Array, rough: bool = False) -> "BandedFactor":
        """A `rough` one is in single precision, which halves the time, unless the part is too slender for that."""
        entries = blocks.ravel()[self._taken]
        if rough and self._single_suffices is not False:
            with suppress(Unstable):
                single = BandedFactor(self._band(entries.astype(np.float32)))
                self._single_suffices = self._single_suffices or self._error_of(single, entries) < ROUGH
                if self._single_suffices:
                    return single
        return BandedFactor(self._band(entries))

    def _band(self, entries: Array) -> Array:
        band = np.zeros(self.size * (self.width + 1), entries.dtype)
        np.add.at(band, self._places, entries)
        return band.reshape(self.size, -1).T

    def _error_of(self, factor: "BandedFactor", entries: Array) -> float:
        """By one step of iterative refinement. Random loads move a part mostly in its softest ways, the least exact."""
        loads = np.random.default_rng(0).normal(size=(1, self.size))
        moved = factor.solve(loads)
        left = loads - blas.dsbmv(self.width, 1.0, self._band(entries), moved[0], lower=1)
        return float(abs(factor.solve(left)).max() / abs(moved).max())


class BandedFactor:
    def __init__(self, band: Array) -> None:
        """In the precision of the `band`, which it overwrites."""
        self._band, failed = lapack.get_lapack_funcs("pbtrf", [band])(band, lower=1, overwrite_ab=1)
        if failed:
            raise Unstable

    def solve(self, loads: Array) -> Array:
        loads = loads.astype(self._band.dtype, copy=False)
        if len(loads) <= 4:
            return lapack.get_lapack_funcs("pbtrs", [loads])(self._band, loads.T, lower=1)[0].T.astype(float)
        # LAPACK takes one load at a time. Seen as triangular blocks, the band takes them all in one pass.
        width, size = len(self._band) - 1, self._band.shape[1]
        lower = as_strided(self._band, (size, size), (loads.itemsize, loads.itemsize * width), writeable=False)
        trmm, trsm = blas.get_blas_funcs(["trmm", "trsm"], [loads])
        spans = [slice(start, min(start + width, size)) for start in range(0, size, width)]
        parts = [np.asfortranarray(loads[:, span]) for span in spans]

        def across(index: int, part: Array, forward: bool) -> Array:
            block = lower[spans[index + 1], spans[index]]
            if len(block) == width:
                return trmm(1.0, block, part, side=1, trans_a=forward)
            return part @ (np.triu(block).T if forward else np.triu(block))

        for index, span in enumerate(spans):
            known = across(index - 1, parts[index - 1], True) if index else 0
            parts[index] = trsm(1.0, lower[span, span], parts[index] - known, side=1, lower=1, trans_a=1)
        for index, span in reversed(list(enumerate(spans))):
            known = across(index, parts[index + 1], False) if index + 1 < len(spans) else 0
            parts[index] = trsm(1.0, lower[span, span], parts[index] - known, side=1, lower=1)
        return np.hstack(parts, dtype=float)
