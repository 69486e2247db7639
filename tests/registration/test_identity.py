import numpy as np
import pytest

from shm_identity.registration import Identity, IdentitySettings


def register(part, camera, **settings):
    return Identity().register(IdentitySettings(**settings), part.measure(lambda x, y: abs(y) < 40, camera), part.twin)


def test_a_slight_misplacement_is_left_to_the_fit(specimen, frame):
    pose = register(specimen("strip"), frame((0.2, 0, 0), (1.0, -1.0, 0.1)))
    assert (pose.matrix == np.eye(4)).all()
    assert (pose.doubts, pose.shift_error[:2], pose.turn_error) == ((), (0.3, 0.3), 3e-3)
    assert pose.residual == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize(
    ("degrees", "shift", "cause"),
    [((0, 0, 0), (0, 0, 300), "above or below"), ((90, 0, 0), (0, 0, 0), "beyond"), ((0, 0, 0), (4, 0, 0), "beyond")],
)
def test_data_in_another_frame_are_doubted(specimen, frame, degrees, shift, cause):
    [doubt] = register(specimen("strip"), frame(degrees, shift)).doubts
    assert cause in doubt and "[registration.identity]" in doubt


def test_a_stated_accuracy_widens_what_is_accepted(specimen, frame):
    pose = register(specimen("strip"), frame(shift=(4, 0, 0)), shift_error="0.05 in")
    assert not pose.doubts and pose.shift_error[0] == pytest.approx(1.27)
