"""The banded solver, held against NumPy's dense one."""

import numpy as np
import pytest

from shm_core.twin.fem.solver import ROUGH, Unstable, system_for


def beam(nodes):
    """A cantilever by finite differences, three times over. Its condition grows with the fourth power of its length."""
    bending = np.eye(nodes) - 2 * np.eye(nodes, k=-1) + np.eye(nodes, k=-2)
    stiffness = np.pi * bending.T @ bending
    rows, columns = np.nonzero(stiffness)
    system = system_for(np.arange(3 * nodes).reshape(-1, 3), rows, columns)
    return system, stiffness[rows, columns][:, None, None] * np.eye(3), np.kron(stiffness, np.eye(3))


@pytest.mark.parametrize("loads", [1, 7])
@pytest.mark.parametrize("nodes", [6, 40, 300])
@pytest.mark.parametrize(("rough", "tolerance"), [(False, 1e-6), (True, 2 * ROUGH)])
def test_a_factor_is_as_exact_as_was_asked_however_slender_the_part(nodes, loads, rough, tolerance):
    system, blocks, dense = beam(nodes)
    forces = np.random.default_rng(0).normal(size=(loads, len(dense)))
    expected = np.linalg.solve(dense, forces.T).T
    for _ in range(2):  # the second is not checked again
        assert abs(system.factor(blocks, rough).solve(forces) - expected).max() < tolerance * abs(expected).max()


def test_a_rough_factor_is_unstable_where_an_exact_one_is():
    system, blocks, _ = beam(6)
    with pytest.raises(Unstable):
        system.factor(-blocks, rough=True)
