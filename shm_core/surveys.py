"""From an inspection's files to a comparison: build the twin, and read and place each measurement."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from shm_core import defaults, registry
from shm_core.comparison import Comparison, View, make_view
from shm_core.comparison import baseline as baselines
from shm_core.errors import InputError, ShmError
from shm_core.inspection import Inspection, Source
from shm_core.parallel.cache import shared
from shm_core.records import Measurement, Pose, Result, Survey
from shm_core.twin import Load, Twin, slips

FORCE_TOLERANCE = 0.01
OWN_FRAME = Pose(np.eye(4), 0.0, (0.0, 0.0, 0.0), 0.0, relative_axes=("x", "y"))  # a patch stays in the sensor's


def build_twin(inspection: Inspection) -> Twin:
    """The twin, solved under the inspection's load."""
    try:
        twin = shared("twin", (inspection.twin, inspection.load), lambda: Twin(inspection.twin, inspection.load))
        if twin.knows_its_load:
            slips.check_strain(inspection.twin, twin.respond())
    except ShmError as error:
        raise InputError(inspection.twin_path, slips.cause_of(error, inspection.twin)) from error
    return twin


def measure(inspection: Inspection) -> list[Measurement]:
    """Read each sensor's files."""
    measurements = [registry.load("sensor", source.sensor).read(source.settings) for source in inspection.sources]
    for source, measurement in zip(inspection.sources, measurements):
        recorded = measurement.quality.get("force")
        if recorded and source.load.force and abs(float(recorded) / source.load.force - 1) > FORCE_TOLERANCE:
            raise InputError(inspection.path, f"the force is {source.load.force:g} N, but the frames' is {recorded} N")
    return measurements


def register(inspection: Inspection, measurements: Sequence[Measurement], twin: Twin) -> list[Pose]:
    """Find where each measurement lies on the twin."""
    with blamed_on(inspection):
        if not twin.spec.geometry.has_outline:
            return [_patch_pose(source, measured) for source, measured in zip(inspection.sources, measurements)]
        for source, measured in zip(inspection.sources, measurements):
            _check_frame(source.sensor, measured, source.registration)
            if measured.frame != "pixels":
                _check_units(source.sensor, measured, twin)
        return [
            registry.load("registration", source.registration).register(source.registration_settings, measured, twin)
            for source, measured in zip(inspection.sources, measurements)
        ]


def survey(
    inspection: Inspection, measurements: Sequence[Measurement] = (), place: Callable[..., list[Pose]] = register
) -> tuple[Twin, list[Survey]]:
    """The twin, and each measurement in its frame. They are read, unless they are given."""
    measurements = measurements or measure(inspection)
    twin = build_twin(inspection)
    poses = place(inspection, measurements, twin)
    surveys = [
        Survey(
            source.sensor,
            source.load.model_dump(exclude_none=True),
            seen.placed(pose),
            "none" if pose is OWN_FRAME else source.registration,
            replace(pose, positions=None),
            source.case,
        )
        for source, seen, pose in zip(inspection.sources, measurements, poses)
    ]
    with blamed_on(inspection):
        return twin.seen_at([survey.measurement for survey in surveys if not survey.case]), surveys


def compare(twin: Twin, surveys: Sequence[Survey], baseline: Result | None = None) -> Comparison:
    """Set the surveys against the twin, less an earlier inspection or their own baselines if there are any.

    `twin` is that of the first load case.
    """
    twins = {0: twin}
    for case in sorted({survey.case for survey in surveys} - {0}):
        own = [survey for survey in surveys if survey.case == case]
        largest = max((Load.model_validate(survey.load) for survey in own), key=lambda load: abs(load.amount))
        twins[case] = twin.under(largest).seen_at([survey.measurement for survey in own])

    def views(some: Sequence[Survey]) -> list[View]:
        return [
            make_view(s.sensor, registry.load("sensor", s.sensor), s.measurement, s.pose, twins[s.case], Load(**s.load))
            for s in some
            if s.case in twins
        ]

    comparison = Comparison(views(surveys))
    if baseline:
        if not baseline.diagnosis.verified:
            raise ShmError("the baseline was not verified, so it would hide its own findings; run it with --verify")
        found = baseline.diagnosis.findings if baseline.diagnosis.verdict == "damaged" else ()
        defects = [finding.defect for finding in found if twin.carries(finding.defect)]
        return baselines.less_baseline(comparison, views(baseline.surveys), defects)
    own = [replace(s, measurement=s.measurement.baseline) for s in surveys if s.measurement.baseline]
    return baselines.less_baseline(comparison, views(own), ()) if own else comparison


def _patch_pose(source: Source, measurement: Measurement) -> Pose:
    """A patch is built under the data, so only the user can say that their frame is fixed to the part."""
    if measurement.frame != "space":
        raise ShmError(
            f"a patch takes its shape and its load from DIC, and has no outline to place the {source.sensor} data on. "
            "Describe the part as a plate, a panel or a mesh"
        )
    return replace(OWN_FRAME, relative_axes=()) if source.registration == defaults.ALIGNED_REGISTRATION else OWN_FRAME


def _check_frame(sensor: str, measurement: Measurement, registration: str) -> None:
    if measurement.frame not in registry.load("registration", registration).frames:
        held, usual = {
            "space": ("points in space", defaults.ALIGNED_REGISTRATION),
            "unrolled": ("points on the unrolled face", defaults.ALIGNED_REGISTRATION),
            "pixels": ("images", defaults.IMAGE_REGISTRATION),
        }[measurement.frame]
        raise ShmError(f"the {sensor} files hold {held}, which {registration} cannot place; use [registration.{usual}]")


def _check_units(sensor: str, measurement: Measurement, twin: Twin) -> None:
    points = measurement.positions[measurement.valid]
    span, size = (float(np.linalg.norm(np.ptp(some, axis=0))) for some in (points, twin.part.nodes))
    if span > 3 * size or 0 < span < min(size / 30, twin.surface.wall):
        raise ShmError(
            f"the {sensor} points span {span:.3g} mm and the part {size:.3g} mm; "
            f"if the files are in metres, inches or pixels, say so in [sensor.{sensor}]" + twin.size_advice
        )


@contextmanager
def blamed_on(inspection: Inspection) -> Iterator[None]:
    """Name the inspection file in any refusal that names no file of its own."""
    try:
        yield
    except ShmError as error:
        if type(error) is not ShmError:
            raise
        raise InputError(inspection.path, str(error)) from error
