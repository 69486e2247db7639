import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shm_core.mapping import Status, map_to_nodes


def patchy(x, y):
    return (abs(y) < 35) & (np.hypot(x + 4, y - 20) > 6)


def nodes_of(part, mapping):
    return part.twin.surface.points[mapping.nodes]


@settings(max_examples=10)
@given(st.floats(0.4, 1.5), st.floats(-45, 45), st.floats(0, 0.2), st.tuples(*[st.floats(-9, 9)] * 3))
def test_a_linear_field_is_mapped_exactly(specimen, step, roll, jitter, slopes):
    part, rng = specimen("holed"), np.random.default_rng(0)
    points = part.grid(patchy, step=step, roll=roll)
    points = points[rng.random(len(points)) > 0.003]
    points[:, :2] += rng.uniform(-jitter, jitter, (len(points), 2)) * step
    mapping = map_to_nodes(points, part.twin.surface)
    known = mapping.status != Status.NOT_INSPECTED
    mapped, expected = mapping(points @ slopes + 3), nodes_of(part, mapping) @ slopes + 3
    assert mapped[known] == pytest.approx(expected[known], abs=1e-9)
    assert np.isnan(mapped[~known]).all() and (mapping.status == Status.FILLED).any()
    assert np.mean(mapping.status[mapping.surrounded] == Status.MEASURED) >= 0.98


def test_each_node_is_marked(specimen):
    part = specimen("strip")
    mapping = map_to_nodes(part.grid(patchy), part.twin.surface)
    x, y, _ = nodes_of(part, mapping).T
    patch = np.hypot(x + 4, y - 20)
    assert set(mapping.status[(abs(x) < 10) & (abs(y) < 34) & (patch > 7)]) == {Status.MEASURED}
    assert set(mapping.status[(abs(x) == 12) & (abs(y) < 10)]) == {Status.FILLED}
    assert set(mapping.status[(patch < 4) | (abs(y) > 37)]) == {Status.NOT_INSPECTED}
    assert Status.MEASURED not in mapping.status[patch < 5.5]


def test_nothing_is_carried_across_a_slot_narrower_than_the_spacing(specimen):
    part = specimen("slotted")
    points = part.grid(lambda x, y: abs(y) < 20, margin=0.01, step=0.9)
    jump, errors = np.sign(points[:, 0]), {}
    for method in ("barycentric", "three-nearest"):
        mapping = map_to_nodes(points, part.twin.surface, method)
        x, y, _ = nodes_of(part, mapping).T
        beside = (abs(x) < 2) & (abs(y) < 4)
        errors[method] = abs(mapping(jump) - np.sign(x))[beside].max()
    assert errors["barycentric"] < 1e-9 and errors["three-nearest"] > 0.1


def test_the_published_method_interpolates_inside_and_copies_to_the_edges(specimen):
    part = specimen("strip")
    points = part.grid(lambda x, y: abs(y) < 30)
    mapping = map_to_nodes(points, part.twin.surface, "three-nearest")
    x, y, _ = nodes_of(part, mapping).T
    mapped, measured = mapping(points[:, :2]), mapping.status == Status.MEASURED
    edge, inner = (abs(x) == 12) & (abs(y) < 25), np.unique(abs(x))[-2]
    assert measured[(abs(x) < 10) & (abs(y) < 29)].all()
    assert mapped[measured] == pytest.approx(np.column_stack([x, y])[measured])
    assert set(mapping.status[edge]) == {Status.FILLED} and abs(mapped[edge, 0]) == pytest.approx(inner)


@pytest.mark.parametrize("method", ["barycentric", "three-nearest"])
@pytest.mark.parametrize("count", [0, 5, 200])
def test_points_in_a_line_cover_nothing(specimen, method, count):
    points = np.outer(np.linspace(-30, 30, count), [0, 1, 0]) + [0.3, 0, 0]
    assert set(map_to_nodes(points, specimen("strip").twin.surface, method).status) == {Status.NOT_INSPECTED}
