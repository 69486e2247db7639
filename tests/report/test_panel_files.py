import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from report.panels import CURVED, FLAT, INNER, OUTER
from report.test_volume import damage_mesh, sample, volumes
from shm_core.report import as_json, terminal_summary

# Of each ply's middle, from ply 1: ten of 0.3 mm on either side of a 16 mm core.
MIDDLES = np.concatenate([22 - 0.3 * (np.arange(10) + 0.5), 0.3 * (np.arange(10)[::-1] + 0.5)])


def through_the_plies(arc, y, radius=500):
    angle, radii = arc / radius, radius - MIDDLES
    return np.column_stack([radii * np.sin(angle), np.full(20, y), radii * np.cos(angle) - radius])


def test_the_json_names_the_ply_its_rivals_and_the_material(make_panel_result):
    outer, inner = as_json(make_panel_result())["findings"]
    assert (outer["ply"], outer["skin"], outer["material"]) == (14, "outer", "soft")
    assert outer["plies"][:2] == [{"ply": 14, "probability": 0.6}, {"ply": 15, "probability": 0.38}]
    assert (inner["ply"], inner["skin"], inner["material"]) == (3, "inner", "stiff")
    assert inner["unrolled_center"] == pytest.approx([-100, 75])
    assert inner["center"] == pytest.approx(through_the_plies(-100, 75)[2])


def test_the_summary_names_both_plies_only_where_they_cannot_be_told_apart(make_panel_result):
    text = terminal_summary(make_panel_result())
    assert "1. soft insert in ply 14 or 15\n" in text
    assert "14 (0.60) or 15 (0.38), in the outer skin; this test cannot tell them apart\n" in text
    assert "3 (> 0.99), in the inner skin\n" in text
    assert "arc -100.0 ± 1.0, y 75.0 ± 1.2 mm" in text
    assert "0.60 to 0.90 mm below the inner face" in text
    assert "One face only" not in text


def test_with_one_face_it_says_how_much_less_it_sees_of_the_inner_skin(make_panel_result):
    result = make_panel_result(one_face=True)
    coverage = as_json(result)["coverage"]
    assert (coverage["measured_faces"], coverage["inner_skin_factor"]) == (["outer"], 3.5)
    assert [skin["smallest_detectable"]["median"] for skin in coverage["skins"].values()] == [20, 70]
    assert "3.5 times as wide as in the outer skin" in terminal_summary(result)


def test_a_laminate_with_no_core_has_one_skin(make_panel_result):
    result = make_panel_result([INNER], FLAT, core=False)
    assert list(as_json(result)["coverage"]["skins"]) == ["outer"]
    assert "skin" not in terminal_summary(result)
    assert sample(damage_mesh(result), [[-100, 75, -2.25], [-100, 75, -1.95]]) == pytest.approx([0.9, 0])


@pytest.mark.parametrize("verified", [True, False])
def test_each_ply_holds_the_findings_probability_times_its_own(make_panel_result, verified):
    result = make_panel_result([OUTER, INNER[:2] + OUTER[2:]], verified=verified)
    mesh, column = damage_mesh(result), through_the_plies(121, 70)
    expected = np.zeros(20)
    expected[[2, 12, 13, 14]] = 0.9 * np.array([1, 0.02, 0.6, 0.38])
    assert sample(mesh, column) == pytest.approx(expected)
    assert list(sample(mesh, column, "ply")) == list(range(1, 21))
    assert list(np.flatnonzero(sample(mesh, column, "finding")) + 1) == [3, 14]
    assert list(np.flatnonzero(sample(mesh, column, "model_probability")) + 1) == [3, 14]
    assert list(sample(mesh, [[0, 0, -1], [0, 0, -11], [0, 0, -21]], "inspected")) == [1, 0, 1]
    assert mesh.n_cells < 2.5 * len(result.part.elements)


@settings(max_examples=10)
@given(
    radius=st.sampled_from([100, 500, 2000]),
    ply=st.integers(1, 20),
    center=st.tuples(st.floats(-20, 140), st.floats(-90, 90)),
    size=st.tuples(st.floats(10, 90), st.floats(10, 90)),
    outline=st.sampled_from(["rectangle", "circle"]),
)
def test_any_insert_is_in_its_ply_alone_on_any_radius(make_panel_result, radius, ply, center, size, outline):
    geometry = CURVED | {"radius": radius}
    mesh = damage_mesh(make_panel_result([("soft", ((ply, 1.0),), center, size, outline)], geometry))
    for reach, expected in ((0, [ply]), (0.48, [ply]), (0.52, [])):
        for direction in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            column = through_the_plies(*(center + reach * np.multiply(size, direction)), radius)
            assert list(np.flatnonzero(sample(mesh, column) > 0.5) + 1) == expected
    assert volumes(mesh).min() > 0
    assert volumes(mesh).sum() == pytest.approx((400 * 300 - 50 * 50) * 22 * (1 - 11 / radius), rel=5e-3)
