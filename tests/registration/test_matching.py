import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shm_core.alignment import level, planar
from shm_core.records.arrays import transform
from shm_laser_scan.files import read_targets
from shm_laser_scan.matching import best_matches


@given(st.integers(0, 10_000), st.integers(4, 14), st.floats(-3.14, 3.14), st.booleans())
def test_shuffled_markers_are_paired_despite_extras_on_both_sides(seed, count, turn, flipped):
    rng = np.random.default_rng(seed)
    markers = rng.uniform(-1, 1, (count + 3, 3)) * [30, 80, 0]
    truth, order = planar(turn, (40, -7), flipped), rng.permutation(count + 1)
    seen = transform(np.linalg.inv(truth), markers[order]) + rng.normal(0, 0.02, (count + 1, 3))
    [match] = best_matches(seen, markers[1:], error=0.04)
    assert len(match.pairs) == count and (order[match.pairs[:, 0]] == match.pairs[:, 1] + 1).all()
    assert abs(transform(match.matrix, seen) - markers[order]).max() < 0.25


def test_a_rectangle_matches_in_two_ways():
    markers = np.array([[-8, 50, 0], [8, 50, 0], [8, -50, 0], [-8, -50, 0.0]])
    turns = sorted(match.matrix[0, 0] for match in best_matches(markers, markers, error=0.04))
    assert turns == pytest.approx([-1, 1])


@pytest.mark.parametrize("seed", range(10))
def test_real_nearly_coplanar_markers_give_a_rotation_and_no_mirror_image(shared, seed):
    folder, rng = shared / "real" / "scan", np.random.default_rng(seed)
    expected = json.loads((folder / "expected.json").read_text())["simple.fpos"]["rigid_fit_from_simple_fiducial"]
    first, second = (read_targets(folder / name) for name in ("simple.fiducial", "simple.fpos"))
    first = rng.permutation(first) + rng.normal(0, 0.1, first.shape)
    a, b = level(first), level(second)
    [match] = best_matches(transform(a, first), transform(b, second), error=0.1)
    found = np.linalg.inv(b) @ match.matrix @ a
    assert found[:3, :3] == pytest.approx(np.array(expected["R"]), abs=0.02)
    assert found[:3, 3] == pytest.approx(expected["t_mm"], abs=0.5)
