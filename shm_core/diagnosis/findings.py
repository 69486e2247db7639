"""Fitted candidates as findings, with their uncertainties."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from shm_core.diagnosis.candidates import BACK, BURIED, FRONT, THROUGH, Candidate, kind_of
from shm_core.diagnosis.proposals import Proposal
from shm_core.diagnosis.verify import DETECTION, FAINT, NEEDED, Verification
from shm_core.diagnosis.views import View
from shm_core.records import Array, Defect, Finding
from shm_core.twin import Twin

# The twin's own error in a size, which no fit can see: a share of an element in plane, and of the wall in depth.
PLANE_ERROR, DEPTH_ERROR, VOLUME_ERROR = 0.25, 0.02, 0.03
ERROR_FACTORS = {BACK: 1, BURIED: 2, FRONT: 3}  # the twin only approximates what a sensor reads inside a front pocket
END_WALL_BIAS = 0.55  # elements; found by fitting voids that were solved on a much finer mesh


def verified_findings(verification: Verification) -> tuple[Finding, ...]:
    """The largest first."""
    fitted, comparison = verification.fit, verification.scan.comparison
    twin, pose = comparison.twin, comparison.views[0].pose
    element = twin.surface.element_size
    placing = [0 if axis in pose.relative_axes else error for axis, error in zip("xyz", pose.shift_error)]
    inflation = max(1.0, float(np.mean(fitted.match.white**2)))
    findings, start = [], 0
    for candidate, gain in zip(fitted.candidates, verification.gains):
        own = slice(start, start := start + len(candidate.values))
        defect = _unbiased(twin, candidate, element)
        volume = _missing_volume(twin, defect)
        errors = _errors(candidate, inflation * fitted.covariance[own, own])
        floor = np.array([PLANE_ERROR * element] * 2 + [DEPTH_ERROR * candidate.wall])
        floor *= ERROR_FACTORS[candidate.kind]
        finding = Finding(
            defect=defect,
            kind=THROUGH if _is_a_hole(candidate, comparison.views) else candidate.kind,
            volume=volume,
            probability=float(expit((gain - NEEDED[candidate.source] + DETECTION - FAINT) / 2)),
            significance=float(np.sqrt(max(gain, 0))),
            center_error=tuple(np.hypot(np.hypot(errors[:3], floor / 2), placing).tolist()),
            size_error=tuple(np.hypot(errors[3:6], floor).tolist()),
            volume_error=float(volume * np.hypot(errors[6], VOLUME_ERROR)),
            known=candidate.source == "history",
        )
        findings.append(finding)
    return tuple(sorted(findings, key=lambda finding: -finding.volume))


def unverified_findings(proposals: Sequence[Proposal]) -> tuple[Finding, ...]:
    return tuple(Finding(p.defect, kind_of(p.defect, p.wall), p.volume, p.probability) for p in proposals)


def _is_a_hole(candidate: Candidate, views: Sequence[View]) -> bool:
    """Nearly as high as the wall, and under a gap in the readings."""
    defect = candidate.defect
    gaps = [np.linalg.norm(view.observation.positions - defect.place, axis=1).min() for view in views]
    unseen = all(gap > max(0.3 * min(defect.size), 0.7 * view.observation.reach) for gap, view in zip(gaps, views))
    return unseen and bool(defect.extent[2] > 0.85 * candidate.wall)


def _unbiased(twin: Twin, candidate: Candidate, element: float) -> Defect:
    """Elements cut by a pocket's end walls are too stiff, so the fit makes it too long in the stress's direction."""
    defect = candidate.defect
    if candidate.kind == BURIED:
        return defect
    drawn = twin.respond()
    stress = drawn.stress[drawn.mechanics.hexahedra.nearby(defect)]
    along = ((defect.axes[:2] @ stress) ** 2).sum(axis=(0, 2))
    width, length = np.maximum(defect.size - END_WALL_BIAS * element * along / along.sum(), np.divide(defect.size, 2))
    return replace(defect, size=(float(width), float(length)))


def _missing_volume(twin: Twin, defect: Defect) -> float:
    drawn = twin.respond()
    left = drawn.mechanics.hexahedra.with_voids([*drawn.voids, defect])
    return float(drawn.volumes.sum() - left.volumes[left.row].sum())


def _errors(candidate: Candidate, covariance: Array) -> Array:
    """Standard deviations of the centre (3), the extent (3) and the logarithm of the volume."""

    def figures(values: Array) -> Array:
        defect = candidate.at(values).defect
        return np.array([*defect.center, *defect.extent, np.log(defect.extent.prod())])

    values = candidate.values
    slopes = np.array([figures(values + step) - figures(values) for step in 1e-5 * np.eye(len(values))]) / 1e-5
    return np.sqrt((slopes * (covariance @ slopes)).sum(axis=0))
