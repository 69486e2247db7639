"""The content of result.json."""

from typing import Any

import numpy as np

from shm_core.records import Array, Change, Coverage, Finding, Result, Survey
from shm_core.report.files import plain

FORMAT_VERSION = 1
Z95 = 1.96  # standard deviations on each side of a 95% interval


def as_json(result: Result) -> dict[str, Any]:
    """The result without its fields and meshes, in JSON's own types."""
    diagnosis = result.diagnosis
    return plain(
        {
            "format_version": FORMAT_VERSION,
            "asset": result.asset,
            "verdict": diagnosis.verdict,
            "reasons": diagnosis.reasons,
            "verified": diagnosis.verified,
            "simulated": result.simulated,
            "units": {"length": "mm", "force": "N", "stress": "MPa", "angle": "rad"},
            "findings": [_finding(finding) for finding in diagnosis.findings],
            "looked_for": diagnosis.looked_for,
            "coverage": coverage_figures(diagnosis.coverage),
            "changes": [_change(change) for change in result.changes],
            "misfit": diagnosis.misfit,
            "peak_stress": diagnosis.peak_stress,
            "intact_peak_stress": diagnosis.intact_peak_stress,
            "stiffness_loss": diagnosis.stiffness_loss,
            "registration": _registration(result.surveys[0]),
            "surveys": [_survey(survey) for survey in result.surveys],
            "noise": [
                {"sensor": evidence.sensor, "channel": channel.name, "unit": channel.unit, "deviation": noise}
                for evidence in diagnosis.evidence
                for channel, noise in zip(evidence.channels, evidence.noise)
            ],
            "adjustments": diagnosis.adjustments,
            "occasion": result.occasion,
            "model": result.model,
            "twin": result.twin,
            "provenance": result.provenance,
        }
    )


def coverage_figures(coverage: Coverage) -> dict[str, Any]:
    """How much was inspected, and how well. A size is None where no reference defect would be found."""
    areas, seen = coverage.sites.areas, np.isfinite(coverage.smallest)
    sizes = coverage.smallest[seen]
    return plain(
        {
            "share": coverage.share,
            "area": areas.sum(),
            "reference": coverage.reference,
            "blind_share": areas[~seen].sum() / areas.sum() if len(areas) else 1.0,
            "smallest_detectable": {
                "best": sizes.min() if seen.any() else None,
                "median": np.median(coverage.smallest) if seen.any() else None,
                "worst": coverage.smallest.max() if seen.any() else None,
                "worst_finite": sizes.max() if seen.any() else None,
            },
        }
    )


def _finding(finding: Finding) -> dict[str, Any]:
    defect = finding.defect
    return {
        "kind": finding.kind,
        "outline": defect.outline,
        "material": defect.material,
        "known": finding.known,
        "probability": finding.probability,
        "significance": finding.significance,
        "normal": defect.normal,
        "depth": defect.depth,
        **_estimate("center", defect.center, finding.center_error, -np.inf),
        **_estimate("size", defect.extent, finding.size_error, 0),
        **_estimate("volume", finding.volume, finding.volume_error, 0),
    }


def _estimate(name: str, value: Array | float, error: Any, least: float) -> dict[str, Any]:
    interval = None
    if error is not None:
        interval = np.maximum(np.asarray(value)[..., None] + np.multiply.outer(error, [-Z95, Z95]), least)
    return {name: value, f"{name}_error": error, f"{name}_interval": interval}


def _change(change: Change) -> dict[str, Any]:
    return {
        "label": change.label,
        "status": change.status,
        "finding": change.finding,
        "earlier": change.earlier and _finding(change.earlier),
        "earlier_at": change.earlier_at,
    }


def _registration(survey: Survey) -> dict[str, Any]:
    return {"method": survey.registration, **plain(survey.pose)}


def _survey(survey: Survey) -> dict[str, Any]:
    measurement = survey.measurement
    return {
        "sensor": survey.sensor,
        "load": survey.load,
        "points": len(measurement.valid),
        "valid_points": measurement.valid.sum(),
        "quality": measurement.quality,
        "registration": _registration(survey),
    }
