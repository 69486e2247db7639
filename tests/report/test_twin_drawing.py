import numpy as np
import pytest

from shm_core.report import twin_drawing
from shm_core.report.flattening import Plane
from shm_core.report.geometry import QuadMesh
from shm_core.report.plots import rgb
from shm_core.report.solids import SHARPNESS
from shm_core.testing import specimens
from shm_core.twin import Load, Twin, TwinSpec

PLANE = Plane(np.eye(3))


def painted_area(drawing, view):
    per_mm = SHARPNESS * view.frame.width / abs(view.frame.across.end - view.frame.across.start)
    return (np.array(drawing) < 255).any(axis=2).sum() / per_mm**2


def skin_of(twin):
    return QuadMesh.of_mesh(twin.part.nodes, twin.part.elements)


def test_the_face_has_the_parts_area_less_its_hole():
    twin = specimens.plate()
    area = painted_area(*twin_drawing.face_view(twin, skin_of(twin), PLANE))
    assert area == pytest.approx(100 * 24 - np.pi * 3**2, rel=0.008)  # the hole is 1.2%


def test_a_tubes_section_has_its_bore():
    tube = {"shape": "beam", "length": 80, "height": 20, "thickness": 16, "wall": 3}
    spec = TwinSpec(geometry=tube, material={"youngs_modulus": 70000, "poissons_ratio": 0.33})
    skin = skin_of(Twin(spec, Load(force=1000, span=60)))
    assert painted_area(*twin_drawing.section(skin, PLANE)) == pytest.approx(20 * 16 - 14 * 10, rel=0.03)


def test_one_grip_is_held_and_the_other_is_loaded():
    picture = np.array(twin_drawing.draw_twin(specimens.plate()))
    from_the_front = picture[picture.shape[0] // 2 : -80, : picture.shape[1] // 2]
    held, loaded = (
        np.argwhere((from_the_front == colour).all(axis=2)) for colour in rgb([twin_drawing.HELD, twin_drawing.LOADED])
    )
    assert min(len(held), len(loaded)) > 500
    assert held[:, 1].max() < loaded[:, 1].min()  # y runs to the right, and the moving grip is at its high end


def test_a_known_crack_is_drawn_at_its_length():
    plate = specimens.plate()
    twin = Twin(TwinSpec(**plate.spec.model_dump() | {"cracks": [{"path": [[-4, 20], [4, 20]]}]}), plate.load)
    drawing, view = twin_drawing.face_view(twin, skin_of(twin), PLANE)
    marked = np.argwhere((np.array(drawing) == rgb([twin_drawing.KNOWN])).all(axis=2))[:, ::-1]
    ends = SHARPNESS * view.pixels(np.array([[-4.0, 20, 0], [4, 20, 0]]))
    assert np.array([marked.min(axis=0), marked.max(axis=0)]) == pytest.approx(np.sort(ends, axis=0), abs=3)
