"""Solve a stiffness that differs in one patch from one that is already factored.

The patch is solved exactly, by a small factor of its own, which takes care of the thin and loose material at a void.
The rest is found by block conjugate gradients with the old factor as the preconditioner, in a few passes.
"""

import numpy as np
from scipy import sparse

from shm_core.records import Array
from shm_core.twin.fem.solver import Solver, SparseFactor, Unstable

SETTLED = 1e-4  # the share of a solution's energy that its last pass may add; what is then left is far less
MAX_PASSES = 30


class PatchedFactor:
    """`rows` are the new matrix's for the `patch` of unknowns, and `change` is the new matrix less the old."""

    def __init__(self, old: Solver, change: sparse.csr_array, patch: Array, rows: sparse.csr_array) -> None:
        self._old, self._change, self._patch, self._columns = old, change, patch, rows.T
        self._local = SparseFactor.of(sparse.tril(rows[:, patch], format="csc"))
        # The displacements that have been searched, of unit energy and doing no work on each other, and their forces.
        self._ways, self._forces = np.zeros((2, 0, change.shape[0]))

    def _relax(self, moved: Array, unbalanced: Array) -> None:
        """Move the patch alone until it is in balance, in place."""
        step = self._local.solve(unbalanced[:, self._patch])
        moved[:, self._patch] += step
        unbalanced -= (self._columns @ step.T).T

    def solve(self, loads: Array) -> Array:
        found, left = np.zeros_like(loads), np.array(loads)
        self._relax(found, left)
        unsettled = np.flatnonzero(loads.any(axis=1))
        ways, forces = self._ways, self._forces
        for count in range(MAX_PASSES):
            amounts = left @ ways.T
            found += amounts @ ways
            left -= amounts @ forces
            if count:
                gains = (amounts**2).sum(axis=1)
                energies = np.einsum("kn,kn->k", found, loads)
                unsettled = unsettled[gains[unsettled] > SETTLED * energies[unsettled]]
            if not len(unsettled):
                return found
            ways, forces = self._search(left[unsettled])
        raise Unstable

    def _search(self, unbalanced: Array) -> tuple[Array, Array]:
        """Add the ways in which the old structure would give to these forces, and return them with their forces."""
        ways = np.ascontiguousarray(self._old.solve(unbalanced))
        scales = np.sqrt(np.einsum("kn,kn->k", ways, unbalanced)) + 1e-300
        reactions = -unbalanced - (self._change @ ways.T).T
        self._relax(ways, reactions)
        known = reactions @ self._ways.T
        ways += known @ self._ways
        forces = known @ self._forces - reactions
        energies, mixes = np.linalg.eigh(ways @ forces.T / scales / scales[:, None])
        if energies[0] < -1e-4:
            raise Unstable
        new = energies > 1e-7
        mixes = mixes[:, new].T / scales / np.sqrt(energies[new, None])
        ways, forces = mixes @ ways, mixes @ forces
        self._ways, self._forces = np.vstack([self._ways, ways]), np.vstack([self._forces, forces])
        return ways, forces
