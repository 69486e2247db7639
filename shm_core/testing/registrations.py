"""What a registration must do: above all, never be confident of a wrong pose."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from shm_core import registry
from shm_core.blame import PluginError
from shm_core.errors import InputError, ShmError
from shm_core.inspection import read_inspection
from shm_core.records import Measurement, Pose
from shm_core.records.arrays import transform
from shm_core.testing import specimens
from shm_core.testing.trials import Trial, Untried, expect, expect_pure, settings_are_strict
from shm_core.twin import Twin

SLACK = 1.0  # mm, beyond four of the pose's own standard deviations


@dataclass(frozen=True)
class _Case:
    plugin: Any
    settings: Any
    measurement: Measurement
    twin: Twin

    def register(self, measurement: Measurement) -> Pose:
        return self.plugin.register(self.settings, measurement, self.twin)

    def confident(self, measurement: Measurement) -> Pose | None:
        """None if it doubts or refuses the measurement."""
        try:
            pose = self.register(measurement)
        except PluginError:
            raise
        except ShmError:
            return None
        return None if pose.doubts else pose

    def gap(self, measurement: Measurement, pose: Pose) -> float:
        """How far from the face the points are put, apart from a few strays."""
        placed = measurement.placed(pose)
        where = self.twin.surface.locate(placed.positions[placed.valid])
        return float(np.quantile(np.hypot(where.height, where.outside), 0.95))


@cache
def _case(trial: Trial) -> _Case:
    name = trial.offer.plugin.name
    if trial.inspection:
        inspection = read_inspection(trial.inspection)
        for source in (source for source in inspection.sources if source.registration == name):
            measurement = registry.load("sensor", source.sensor).read(source.settings)
            return _Case(trial.plugin, source.registration_settings, measurement, Twin(inspection.twin, source.load))
        raise InputError(trial.inspection, f"has no [registration.{name}] table")
    if needed := [key for key, field in trial.plugin.Settings.model_fields.items() if field.is_required()]:
        raise Untried(f"it needs {' and '.join(needed)}; give an inspection that uses it")
    if "space" not in trial.plugin.frames:
        raise Untried("it does not place points in space; give an inspection that uses it")
    twin = specimens.plate()
    return _Case(trial.plugin, trial.plugin.Settings(), specimens.Probe(0.6).loaded(twin), twin)


def _in_space(trial: Trial) -> _Case:
    if (case := _case(trial)).measurement.frame != "space":
        raise Untried("the measurement is not of points in space")
    return case


def places_a_measurement(trial: Trial) -> None:
    """it puts a sound measurement in its place"""
    case = _case(trial)
    pose = case.register(case.measurement)
    expect(not pose.doubts, f"it has doubts: {'; '.join(pose.doubts)}")
    expect(np.linalg.det(pose.matrix) > 0, "the matrix is a mirror image")
    expect((gap := case.gap(case.measurement, pose)) < SLACK, f"the points lie up to {gap:.2g} mm off the face")
    if not trial.inspection:  # the specimen is in the twin's frame already
        points = case.measurement.positions
        error = abs(transform(pose.matrix, points) - points).max(axis=0)
        allowed = SLACK + 4 * np.array(pose.shift_error)
        expect((error < allowed).all(), f"the points are moved {error.max():.2g} mm, more than its errors allow")


def is_repeatable(trial: Trial) -> None:
    """it gives the same pose twice, and changes no input"""
    expect_pure(_case(trial).register, _case(trial).measurement)


def follows_or_doubts_a_move(trial: Trial) -> None:
    """a measurement in another frame is placed, doubted or refused"""
    case, matrix = _in_space(trial), np.eye(4)
    matrix[:3] = np.column_stack([Rotation.from_rotvec([0.2, -0.1, 0.6]).as_matrix(), [40, -25, 60]])
    moved = case.measurement.moved(matrix)
    if pose := case.confident(moved):
        expect((gap := case.gap(moved, pose)) < SLACK, f"with no doubts, it puts points {gap:.2g} mm off the face")


def doubts_another_part(trial: Trial) -> None:
    """a measurement of a larger part is doubted or refused"""
    measurement = _in_space(trial).measurement
    larger = replace(measurement, positions=3 * measurement.positions, landmarks=3 * measurement.landmarks)
    expect(_case(trial).confident(larger) is None, "it has no doubts about points that cannot all lie on the twin")


CHECKS = (settings_are_strict, places_a_measurement, is_repeatable, follows_or_doubts_a_move, doubts_another_part)
