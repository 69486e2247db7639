"""What one stage of a series leaves for the next: where the measurements lay, and what was found."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from shm_core.diagnosis.judge import Examination
from shm_core.diagnosis.sequel import Ending
from shm_core.inspection import Inspection
from shm_core.records import Array, Measurement, Pose, Survey
from shm_core.settings import files_of
from shm_core.surveys import register
from shm_core.twin import Twin

SAME_POINT, SAME_SHARE = 0.05, 0.97  # of the points' spacing; and the share of them that must be where they were
SAME_MOTION = 0.1  # of a patch's displacements: a smaller change is left to the fit of its rim's forces


class Trail:
    def __init__(self) -> None:
        self.ending: Ending | None = None
        self._registered: tuple[object, Sequence[Measurement], list[Pose]] | None = None
        self._built: tuple[Twin, Measurement] | None = None

    def register(self, inspection: Inspection, measurements: Sequence[Measurement], twin: Twin) -> list[Pose]:
        """The earlier poses, if they were sure, the same points were measured, and the method is the same."""
        if self._registered:
            method, earlier, poses = self._registered
            if method == _method(inspection) and all(map(_same_points, earlier, measurements)):
                return poses
        poses = register(inspection, measurements, twin)
        sure = all(pose.positions is None and not pose.doubts for pose in poses)
        self._registered = (_method(inspection), measurements, poses) if sure else None
        return poses

    def twin_like(self, twin: Twin, surveys: Sequence[Survey]) -> Twin:
        """A patch is built under one measurement. An earlier one serves while the same points move much as they did."""
        now = surveys[0].measurement
        if self._built and len(surveys) == 1 and not twin.knows_its_load:
            earlier, then = self._built
            if earlier.spec == twin.spec and _same_points(then, now) and _same_motion(then, now):
                return earlier
        self._built = twin, now
        return twin

    def follow(self, examination: Examination) -> None:
        """A stage that its twin does not fit passes nothing on, and the next starts from the one before it."""
        if examination.faults:
            self._registered = self._built = None
        else:
            self.ending = examination.ending


def _method(inspection: Inspection) -> object:
    ways = [(own.sensor, own.registration, own.registration_settings) for own in inspection.sources]
    files = [inspection.checksums[path] for *_, settings in ways for path in files_of(settings)]
    return inspection.twin, ways, files


def _same_points(first: Measurement, second: Measurement) -> bool:
    """Pixels do not tell whether the part has moved."""
    if {first.frame, second.frame} != {"space"} or not np.array_equal(first.landmarks, second.landmarks):
        return False
    points = [own.positions[own.valid] for own in (first, second)]
    return _lie_among(*points) and _lie_among(*points[::-1])


def _same_motion(first: Measurement, second: Measurement) -> bool:
    if first.values.shape != second.values.shape:
        return False
    before, after = (own.values[first.valid & second.valid] for own in (first, second))
    return bool(np.linalg.norm(after - before) < SAME_MOTION * np.linalg.norm(before))


def _lie_among(points: Array, others: Array) -> bool:
    tree, some = KDTree(others), points[:: len(points) // 2000 + 1]
    gaps = tree.query(some, 2)[0]
    return bool(np.mean(gaps[:, 0] < SAME_POINT * np.median(gaps[:, 1])) >= SAME_SHARE)
