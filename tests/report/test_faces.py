import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from report.test_geometry import area
from shm_core.records import Defect, Part
from shm_core.report.faces import faces_of

TURNS = st.tuples(*[st.floats(-2, 2)] * 3).map(Rotation.from_rotvec)


def swept(profile, closed=False, length=60):
    """A face that follows `profile` (x, z) and runs along y. It looks along +z where the profile runs along +x."""
    nodes = np.array([(x, y, z) for x, z in profile for y in np.linspace(0, length, 13)])
    index = np.arange(len(nodes)).reshape(len(profile), -1)
    index = np.vstack([index, index[:1]]) if closed else index
    quads = np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], axis=-1).reshape(-1, 4)
    return Part(nodes, np.zeros((0, 8), int), quads[:, [0, 1, 2, 2, 0, 2, 3, 3]].reshape(-1, 4))


def arc(degrees, radius=20):
    return radius * np.column_stack([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])


def turned(part, turn):
    return Part(turn.apply(part.nodes) + [5, -7, 9], part.elements, part.faces)


@given(TURNS, st.sampled_from([(90, 1), (200, 1), (360, 1), (150, -1)]))
def test_a_tube_or_a_trough_unrolls_to_its_true_area_unmirrored(turn, shape):
    span, side = shape
    part = swept(arc(np.linspace(0, span, 60, endpoint=span < 360))[::side], closed=span == 360)
    [face] = faces_of(turned(part, turn))
    assert face.unrolled
    assert area(face.outline, [0, 0, 1]) == pytest.approx(np.radians(span) * 20 * 60, rel=0.01)


def test_a_defect_astride_a_tubes_seam_keeps_its_size():
    [face] = faces_of(swept(arc(np.arange(0, 360, 5)), closed=True))
    outline = face.around(Defect("rectangle", (0.0, 30.0, -20.0), (12, 8), (1, 2), (0.0, 0.0, -1.0), curvature=1 / 20))
    assert face.axis_names[:2] == ("arc from +z", "y")
    assert np.ptp(outline[:, :2], axis=0) == pytest.approx([12, 8], rel=0.01)


BRACKET = swept([*((x, 0) for x in range(-40, 0, 2)), *((0, -z) for z in range(0, 31, 2))])


@given(TURNS)
def test_each_leg_of_a_bracket_is_seen_straight_on(turn):
    faces = faces_of(turned(BRACKET, turn))
    assert sorted(area(face.outline, [0, 0, 1]) for face in faces) == pytest.approx([30 * 60, 40 * 60], rel=1e-3)


def test_a_brackets_legs_keep_the_twins_coordinates():
    top, side = faces_of(BRACKET)
    assert (top.name, top.axis_names[:2], side.name, side.axis_names[:2]) == (
        "+z face",
        ("x", "y"),
        "+x face",
        ("y", "z"),
    )
    assert side.placed(np.array([[0.0, 12, -20], [-20, 12, 0]])).ravel() == pytest.approx(
        [12, -20, 0, *[np.nan] * 3], nan_ok=True
    )
