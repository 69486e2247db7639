"""Decide between damaged, intact and inconclusive, and say why."""

from collections.abc import Iterator, Sequence

import numpy as np

from shm_core.diagnosis.candidates import BACK, BURIED, FRONT, THROUGH
from shm_core.diagnosis.coverage import coverage_of
from shm_core.diagnosis.verify import MODEL_ERROR, Verification, allowed_compliance
from shm_core.diagnosis.views import trusted_triangles
from shm_core.records import Adjustment, Array, Coverage, Diagnosis, Finding, Verdict
from shm_core.twin import Response, Twin

STRANGE = 4.5  # standard deviations, for an adjustment
UNEXPLAINED_SCORE, UNEXPLAINED_MISFIT = 5.6, 1.15
MOSTLY = 0.8  # of the signal: what findings must explain to stand when some is left
LEAST_INSPECTED, LEAST_SENSITIVE, MOST_YIELDED = 0.35, 0.5, 0.1  # shares of the face


def diagnose(
    verification: Verification, findings: Sequence[Finding], verified: bool, doubts: Sequence[str]
) -> Diagnosis:
    """`doubts` are reasons not to call the part intact, which do not stand against a finding."""
    comparison, match = verification.scan.comparison, verification.fit.match
    twin, coverage = comparison.twin, coverage_of(verification.scan)
    adjustments = comparison.adjustments(match)
    misfit = float(np.sqrt(np.mean(match.white**2)))
    undermining = [doubt for view in comparison.views for doubt in view.pose.doubts] + list(_yielding(twin))
    left = list(_left_over(verification, misfit))
    if verified or not findings:
        undermining += _wrong_twin(verification, adjustments, findings)
    undermining += [
        f"Something is wrong near {_place(defect.place)}, but none of the kinds that were looked for explains it."
        for defect in verification.misfits[:1]
    ]
    if findings:
        excess = max((misfit**2 - 1) * len(match.white), abs(verification.scores).max() ** 2)
        if verified and left and excess > (1 - MOSTLY) * verification.signal:
            undermining += left
        verdict: Verdict = "inconclusive" if undermining else "damaged"
        reasons = undermining or _remarks_on_damage(verification, bool(left), verified)
    else:
        reasons = [*undermining, *left, *_faint(verification), *_too_little(coverage, _noun(verification)), *doubts]
        verdict = "inconclusive" if reasons else "intact"
        reasons = reasons or [_even_loss(twin, adjustments[0])]
    drawn, damaged = twin.respond(), match.prediction.response
    return Diagnosis(
        verdict=verdict,
        reasons=tuple(reasons),
        findings=tuple(findings),
        verified=verified,
        looked_for=_looked_for(twin),
        coverage=coverage,
        adjustments=adjustments,
        evidence=comparison.evidence(match),
        misfit=misfit,
        peak_stress=_peak_stress(twin, damaged),
        intact_peak_stress=_peak_stress(twin, drawn),
        stiffness_loss=1 - damaged.stiffness / drawn.stiffness,
    )


def _looked_for(twin: Twin) -> tuple[str, ...]:
    if twin.laminate:
        return tuple(f"inserts of '{name}' in any ply" for name in twin.spec.insert_materials)
    return tuple(f"{kind}s" for kind in (BACK, BURIED, FRONT))


def _even_loss(twin: Twin, compliance: Adjustment) -> str:
    if twin.laminate:
        return (
            "A ply that is missing or turned over the whole measured area cannot be told from an error of calibration."
        )
    return (
        f"An even loss of up to {allowed_compliance(compliance):.0%} of the wall over the whole measured "
        "length cannot be told from a lower modulus; a thickness gauge settles that."
    )


def _noun(verification: Verification) -> str:
    return "insert" if verification.scan.comparison.twin.laminate else "void"


def _place(point: Sequence[float] | Array) -> str:
    return f"x = {point[0]:.1f} mm, y = {point[1]:.1f} mm" + f", z = {point[2]:.1f} mm" * bool(abs(point[2]) > 0.05)


def _peak_stress(twin: Twin, response: Response) -> float:
    return float(response.von_mises[~twin.structure.contact[twin.part.elements].any(axis=1)].max(initial=0))


def _yielding(twin: Twin) -> Iterator[str]:
    surface = twin.surface
    share = 1 - surface.areas[trusted_triangles(twin)].sum() / surface.areas[surface.free].sum()
    if share > MOST_YIELDED:
        yield f"At this load {share:.0%} of the face has yielded, and the twin is elastic. Test at a lower load."


def _wrong_twin(
    verification: Verification, adjustments: Sequence[Adjustment], findings: Sequence[Finding]
) -> Iterator[str]:
    comparison, match = verification.scan.comparison, verification.fit.match
    compliance = adjustments[0]
    # A large void's size trades against the compliance, so it leaves that less sure.
    lost = 1 - match.prediction.response.stiffness / comparison.twin.respond().stiffness
    if compliance.value < -0.9:
        yield "The part shows no deformation, or the opposite of what this load gives. Check the frames and the load."
    elif abs(compliance.value) > allowed_compliance(compliance) + 0.3 * lost:
        cause = "; or the part has yielded, or lost wall along its whole length" if compliance.value > 0 else ""
        yield (
            f"The part deforms {abs(compliance.value):.0%} {'more' if compliance.value > 0 else 'less'} than the twin. "
            f"The thickness, modulus or load in the files is wrong{cause}."
        )
    for adjustment in adjustments[1:]:
        if abs(adjustment.value) > (STRANGE + 10 * lost) * adjustment.allowed:
            amount = f"{adjustment.value:.2g} {adjustment.unit}".strip()
            yield f"The data need a {adjustment.name} of {amount}, far more than a fair test has. Check the set-up."
    for finding in findings:
        if finding.kind == THROUGH and not finding.known:
            yield f"The part seems to have a hole at {_place(finding.defect.place)} that is not in the twin."


def _left_over(verification: Verification, misfit: float) -> Iterator[str]:
    scores, noun = abs(verification.scores).max(axis=1), _noun(verification)
    if scores.max() > np.hypot(UNEXPLAINED_SCORE, MODEL_ERROR * np.sqrt(verification.signal)):
        place = _place(verification.scan.sites.positions[scores.argmax()])
        yield f"Near {place} the measurement departs from the twin by {scores.max():.0f} σ, and no {noun} explains it."
    elif misfit > UNEXPLAINED_MISFIT:
        yield f"The measurement departs from the twin by {misfit:.1f} times its noise, and no {noun} explains it."


def _faint(verification: Verification) -> Iterator[str]:
    for defect in verification.faint[:1]:
        sign = "an insert" if defect.ply else "a void"
        yield f"There is a faint sign of {sign} at {_place(defect.place)}. More load or more frames would settle it."


def _too_little(coverage: Coverage, noun: str) -> Iterator[str]:
    if coverage.share < LEAST_INSPECTED:
        yield f"Only {coverage.share:.0%} of the face between the supports was measured."
    if np.average(np.isfinite(coverage.smallest), weights=coverage.sites.areas) < LEAST_SENSITIVE:
        yield f"The load is too small for this noise: over most of the face, even a large {noun} would not show."


def _remarks_on_damage(verification: Verification, left_over: bool, verified: bool) -> list[str]:
    if not verified:
        return []
    twin, remarks = verification.scan.comparison.twin, []
    if left_over:
        remarks.append("The findings explain most of the measurement but not all, so their shapes are approximate.")
    if _peak_stress(twin, verification.fit.match.prediction.response) > (twin.material.yield_strength or np.inf):
        remarks.append("The material beside the damage has probably yielded, which makes it look larger than it is.")
    return remarks
