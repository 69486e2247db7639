"""The content of result.json."""

from typing import Any

import numpy as np

from shm_core.io.atomic import plain
from shm_core.records import Z95, Array, Change, Coverage, Finding, Result, Survey, Tip
from shm_core.report import estimates
from shm_core.report.stack import Stack

FORMAT_VERSION = 1
UNITS = {"length": "mm", "force": "N", "stress": "MPa", "angle": "rad", "stress_intensity": "MPa√m"}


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
            "units": UNITS,
            "findings": [_finding(finding, result) for finding in diagnosis.findings],
            "looked_for": diagnosis.looked_for,
            "not_looked_for": diagnosis.not_looked_for,
            "rule_out": diagnosis.rule_out,
            "coverage": _coverage(diagnosis.coverage, result),
            "coverages": {estimates.family_of(one): _coverage(one, result) for one in diagnosis.coverages},
            "criteria": diagnosis.criteria,
            "changes": [_change(change, result) for change in result.changes],
            "misfit": diagnosis.misfit,
            "peak_stress": diagnosis.peak_stress,
            "intact_peak_stress": diagnosis.intact_peak_stress,
            "stiffness_loss": diagnosis.stiffness_loss,
            "registration": _registration(result.surveys[0]),
            "surveys": [_survey(survey) for survey in result.surveys],
            "noise": [
                {"sensor": evidence.sensor, "survey": index, "channel": one.name, "unit": one.unit, "deviation": noise}
                for evidence, index in estimates.survey_numbers(result)
                for one, noise in zip(evidence.channels, evidence.noise)
            ],
            "adjustments": diagnosis.adjustments,
            "occasion": result.occasion,
            "model": result.model,
            "twin": result.twin,
            "provenance": result.provenance,
        }
    )


def _coverage(coverage: Coverage, result: Result) -> dict[str, Any]:
    figures = estimates.coverage_figures(coverage)
    stack = Stack.of(result.part)
    if not stack:
        return figures
    skins = {}
    for skin, own in stack.coverages(coverage).items():
        found = estimates.coverage_figures(own)
        skins[skin] = {key: found[key] for key in ("area", "blind_share", "smallest_detectable")}
        skins[skin]["plies"] = list(stack.skins[skin])
    return figures | {
        "measured_faces": stack.measured_faces(result.diagnosis.evidence),
        "skins": skins,
        "inner_skin_factor": estimates.inner_skin_factor(coverage, stack),
    }


def _finding(finding: Finding, result: Result) -> dict[str, Any]:
    defect, stack = finding.defect, Stack.of(result.part)
    keys = {
        "kind": finding.kind,
        "family": finding.family or None,
        "rivals": [{"kind": kind, "probability": probability} for kind, probability in finding.rivals],
        "outline": defect.outline,
        "material": defect.material,
        **(_in_laminate(finding, stack) if stack else {}),
        "known": finding.known,
        "probability": finding.probability,
        "significance": finding.significance,
        "normal": defect.normal,
        **_estimate("center", defect.center, finding.center_error, least=-np.inf),
        **_estimate("size", defect.extent, finding.size_error),
        **_estimate("depth", defect.depth, estimates.depth_errors(finding, result)),
        **_estimate("volume", finding.volume, finding.volume_error),
    }
    if defect.has_depth:
        further = _measures(finding) | {"tips": list(map(_tip, finding.tips))} | defect.particulars()
    else:
        unknown = ("depth", "volume", "probability", "skin")
        keys |= {key: None for key in keys if key in unknown or key.endswith(("_error", "_interval"))}
        keys["size"], further = [*defect.size, None], {}
    for key, value in (*further.items(), *finding.details.items()):
        keys.setdefault(key, value)
    return keys


def _measures(finding: Finding) -> dict[str, Any]:
    """Each under its own name, and all in `measures`, which also keeps one whose name is taken, as `depth` is."""
    keys: dict[str, Any] = {"measures": []}
    for measure in finding.measures:
        estimate = _estimate(measure.name, measure.value, measure.error)
        value, error, interval = estimate.values()
        listed = {"value": value, "unit": measure.unit, "error": error, "interval": interval, "bound": measure.bound}
        keys["measures"].append({"name": measure.name, **listed})
        keys |= estimate
        if measure.bound is not None:
            keys[f"{measure.name}_bound"] = measure.bound
    return keys


def _tip(tip: Tip) -> dict[str, Any]:
    return {
        "name": tip.name,
        **_estimate("place", tip.place, tip.place_error, least=-np.inf),
        **_estimate("k", tip.k, estimates.k_error(tip)),
        **_estimate("k_i", tip.k_i, tip.k_i_error, least=-np.inf),
        **_estimate("k_ii", tip.k_ii, tip.k_ii_error, least=-np.inf),
    }


def _in_laminate(finding: Finding, stack: Stack) -> dict[str, Any]:
    place = stack.flat(np.array(finding.defect.place))
    return {
        "ply": finding.defect.ply,
        "plies": [{"ply": ply, "probability": share} for ply, share in finding.plies],
        "interfaces": [{"interface": ply, "probability": share} for ply, share in finding.interfaces],
        "skin": stack.skin_of(finding.defect),
        "unrolled_center": None if stack.curvature is None else place[:2],
    }


def _estimate(name: str, value: Array | tuple[float, ...] | float, error: Any, least: float = 0) -> dict[str, Any]:
    interval = None
    if error is not None:
        interval = np.maximum(np.asarray(value)[..., None] + np.multiply.outer(error, [-Z95, Z95]), least)
    return {name: value, f"{name}_error": error, f"{name}_interval": interval}


def _change(change: Change, result: Result) -> dict[str, Any]:
    return {
        "label": change.label,
        "status": change.status,
        "finding": change.finding,
        "earlier": change.earlier and _finding(change.earlier, result),
        "earlier_at": change.earlier_at,
        "others": change.others,
        "doubt": change.doubt or None,
    }


def _registration(survey: Survey) -> dict[str, Any]:
    pose = {name: value for name, value in vars(survey.pose).items() if name != "positions"}  # a field, not a figure
    return {"method": survey.registration, **pose}


def _survey(survey: Survey) -> dict[str, Any]:
    measurement = survey.measurement
    return {
        "sensor": survey.sensor,
        "load": survey.load,
        "load_case": survey.case + 1,
        "points": len(measurement.valid),
        "valid_points": measurement.valid.sum(),
        "quality": measurement.quality,
        "registration": _registration(survey),
    }
