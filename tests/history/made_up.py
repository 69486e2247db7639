"""Small results with chosen findings, so that what the history should say of them is known beforehand."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np

from shm_core.records import (
    Adjustment,
    Channel,
    Coverage,
    DamageMap,
    Defect,
    Diagnosis,
    Evidence,
    Finding,
    Measurement,
    Occasion,
    Pose,
    Result,
    Sites,
    Survey,
)
from shm_core.twin import Load, Twin, TwinSpec

START = datetime(2025, 1, 1, 9, 30, tzinfo=UTC)
CHANNELS = tuple(Channel(name, "mm", axis) for axis, name in enumerate("uvw"))


@cache
def _twin(hole):
    holes = [] if hole is None else [{"shape": "circle", "center": hole, "size": [4, 4]}]
    spec = TwinSpec(
        geometry={"shape": "plate", "length": 100, "width": 24, "thickness": 3, "grip_length": 20, "holes": holes},
        material={"youngs_modulus": 70000, "poissons_ratio": 0.33},
        analysis={"element_size": 3},
    )
    return spec, Twin(spec, Load(force=5000)).part


def pocket(x=4.0, y=10.0, side=4.0, height=1.0, error=0.03, **fields):
    """`error` is the volume's standard deviation, as a share of it."""
    defect = Defect("rectangle", (x, y, 0.0), (side, side), (3.0 - height, 3.0))
    volume, sides = side * side * height, tuple((error * defect.extent).tolist())
    return replace(
        Finding(defect, "back-face pocket", volume, 0.99, 20.0, (0.05,) * 3, sides, error * volume), **fields
    )


def inspection(
    day=0,
    *findings,
    asset="coupon",
    readings=None,
    verdict=None,
    verified=True,
    view=(-28, 28),
    relative_axes=(),
    hole=None,
    sensor="dic",
    operator=None,
    tags=(),
    **fields,
):
    """A plate measured `day` days after START, between the two `view` values of y."""
    spec, part = _twin(hole)
    x, y = np.meshgrid(np.arange(-10.0, 11, 4), np.arange(view[0], view[1] + 1.0, 4))
    points = np.stack([x.ravel(), y.ravel(), 0 * x.ravel()], axis=1)
    count, values = len(points), points * [-3e-4, 1e-3, 0]
    sites = Sites(points, np.tile([0.0, 0.0, 1.0], (count, 1)), np.full(count, 3.0), np.full(count, 16.0), 4.0)
    if not verified:
        findings = tuple(Finding(f.defect, f.kind, f.volume, f.probability) for f in findings)
    diagnosis = Diagnosis(
        verdict=verdict or ("damaged" if findings else "intact"),
        reasons=(),
        findings=findings,
        verified=verified,
        looked_for=("back-face pockets",),
        coverage=Coverage(sites, np.full(count, 2.0), "a square pocket half the wall deep", 0.9),
        adjustments=(Adjustment("bow", "mm", 0.1, 0.01, 0.2),),
        evidence=(Evidence(sensor, points, CHANNELS, values, values, values, np.full(3, 4e-4)),),
        misfit=1.0,
        peak_stress=80.0,
        intact_peak_stress=70.0,
        stiffness_loss=sum(finding.volume for finding in findings) / 5000,
    )
    pose = Pose(np.eye(4), 0.01, (0.02, 0.02, 0.001), 2e-4, relative_axes)
    measurement = Measurement(points, CHANNELS, values, np.ones(count, bool), quality={"loaded frames": 20})
    result = Result(
        asset=asset,
        occasion=Occasion(START + timedelta(days=day), operator, 1000 * day, tags),
        twin=spec.model_dump(mode="json"),
        part=part,
        surveys=(Survey(sensor, {"force": 5000.0}, measurement, "outline", pose),),
        damage_map=DamageMap(sites, np.zeros((count, 4), np.float32)),
        diagnosis=diagnosis,
        simulated=False,
        model="meshgraphnet",
        provenance={"readings": readings or f"day {day}", "inputs": {}, "settings": {}, "versions": {"shm": "0.1.0"}},
    )
    return replace(result, **fields)


def statuses(changes):
    return {change.label: change.status for change in changes}
