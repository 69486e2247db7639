"""Take the user's word for the frame, once the points are seen to lie on the twin's face."""

import numpy as np
from pydantic import Field

from shm_core.alignment import measured_points, off_face_doubts, thinned
from shm_core.records import Measurement, Pose
from shm_core.settings import Size, Table
from shm_core.twin import Twin

TOLERATED = 4  # standard deviations
STRAY_SHARE = 0.03  # of the points: stray subsets, or a fixture caught in the area


class IdentitySettings(Table):
    shift_error: Size = Field(default=0.3, description="Standard deviation of the alignment's shift.")
    turn_error: float = Field(default=3e-3, gt=0, le=0.1, description="Standard deviation of its turn, in radians.")


class Identity:
    Settings = IdentitySettings

    def register(self, settings: IdentitySettings, measurement: Measurement, twin: Twin) -> Pose:
        points, shift = measured_points(measurement), settings.shift_error
        where = twin.surface.locate(thinned(points, 1500))
        doubts = off_face_doubts(points, twin.surface, TOLERATED * shift, STRAY_SHARE)
        return Pose(
            np.eye(4),
            residual=float(np.sqrt(np.mean(where.height**2 + where.outside**2))),
            shift_error=(shift, shift, shift),
            turn_error=settings.turn_error,
            doubts=tuple(f"{doubt}, so they are not in its frame as [registration.identity] says" for doubt in doubts),
        )
