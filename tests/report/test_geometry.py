import numpy as np
import pytest
import pyvista as pv

from shm_core.records import Defect
from shm_core.report.geometry import MOST_FACETS, QuadMesh, face_outline
from shm_core.report.views import View


def area(loops, normal):
    return sum(np.cross(loop, np.roll(loop, -1, axis=0)).sum(axis=0) @ normal for loop in loops) / 2


def test_the_face_is_its_four_corners_less_its_hole(result):
    loops = face_outline(result.part)
    assert len(loops) == 2
    assert min(map(len, loops)) == 4
    assert area(loops, [0, 0, 1]) == pytest.approx(120 * 24 - 9 * np.pi, abs=1)  # the hole is a polygon


def test_facets_enclose_the_parts_volume(result):
    facets = QuadMesh.of_mesh(result.part.nodes, result.part.elements).facets()
    volume = sum(area(loops, normal) * (loops[0][0] @ normal) / 3 for normal, loops in facets)
    assert volume == pytest.approx(3 * (120 * 24 - 9 * np.pi), abs=3)


def test_a_tubes_section_has_its_bore_even_on_a_line_of_nodes(make_result):
    tube = {"shape": "beam", "length": 80, "height": 20, "thickness": 16, "wall": 3}
    part = make_result((), tube, {"force": 1000.0, "span": 60.0}, element_size=2.5).part
    loops = QuadMesh.of_mesh(part.nodes, part.elements).section(0, 0.0)
    assert sorted(abs(area([loop], [1, 0, 0])) for loop in loops) == pytest.approx([14 * 10, 20 * 16])


@pytest.mark.parametrize(("outline", "chord"), [("rectangle", 8), ("circle", 8 * np.sqrt(0.75))])
def test_a_defects_section_is_its_chord(outline, chord):
    loops = QuadMesh.of_facets(Defect(outline, (1, 2, 0), (8, 4), (1, 2.5)).facets()).section(1, 3.0)
    assert abs(area(loops, [0, 1, 0])) == pytest.approx(1.5 * chord, rel=5e-3)


@pytest.mark.parametrize("corner", [(12, 60, 0), (60, 12, 0)])
@pytest.mark.parametrize("back", [False, True])
def test_views_are_to_scale_and_only_the_back_is_mirrored(corner, back):
    origin, x, y = View.facing(np.array([corner]) * [[1], [-1]], 500, 200, back).pixels(np.eye(3, k=-1))
    assert np.linalg.norm(x - origin) == pytest.approx(np.linalg.norm(y - origin))
    assert (np.linalg.det([x - origin, y - origin]) > 0) == back  # pixels count downwards


def test_a_finely_meshed_curved_body_is_drawn_with_fewer_facets_and_keeps_its_volume():
    ball = pv.Sphere(radius=50, theta_resolution=110, phi_resolution=110)
    facets = QuadMesh(np.array(ball.points, float), ball.regular_faces[:, [0, 1, 2, 2]]).facets()
    assert 1000 < len(facets) <= MOST_FACETS < ball.n_cells / 2
    volume = sum(area(loops, normal) * (loops[0][0] @ normal) / 3 for normal, loops in facets)
    assert volume == pytest.approx(4 / 3 * np.pi * 50**3, rel=0.02)
