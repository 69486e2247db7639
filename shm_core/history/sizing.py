"""Whether a defect has grown, judged by its own measures and with all its pieces together."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from shm_core.records import ANOMALY, Defect, Finding, Measure, Result

# Of the difference between two sizings, beyond which it is growth. Three are too few: a shallow pocket's width trades
# against its height, which gives its errors long tails.
DEVIATIONS = 4.0

Measures = Sequence[Measure]  # of one finding, or of several together; the first leads


def sightings(result: Result) -> tuple[Finding, ...]:
    """The findings, as far as they can be believed. Those of a rejected fit have only a place and an extent."""
    if result.diagnosis.verdict != "inconclusive":
        return result.diagnosis.findings
    return tuple(_as_anomaly(finding) for finding in result.diagnosis.findings)


def _as_anomaly(finding: Finding) -> Finding:
    if finding.kind == ANOMALY:
        return finding
    old = finding.defect
    extent = Defect(old.outline, old.place, old.size, (0.0, 0.0), old.normal, curvature=old.curvature, along=old.along)
    return Finding(extent, ANOMALY, math.nan, finding.probability, finding.significance)


def sized(findings: Iterable[Finding]) -> list[Finding]:
    """Those that are no anomalies, each once."""
    return list({finding.defect: finding for finding in findings if finding.kind != ANOMALY}.values())


def together(pieces: Sequence[Measures]) -> Measures:
    """The measures of the first piece and those like it. A leading size adds up; of any other, the worst counts."""
    alike = [piece for piece in pieces if piece[0].name == pieces[0][0].name]
    if len(alike) == 1:
        return alike[0]
    same_names = ([each for piece in alike for each in piece if each.name == first.name] for first in alike[0])
    leads, *rest = same_names
    return [_sum(leads) if leads[0].worsens > 0 else _worst(leads), *map(_worst, rest)]


def _sum(measures: Measures) -> Measure:
    errors = [measure.error for measure in measures if measure.error is not None]
    error = math.hypot(*errors) if len(errors) == len(measures) else None
    return replace(measures[0], value=sum(measure.value for measure in measures), error=error, bound=None)


def _worst(measures: Measures) -> Measure:
    way = measures[0].worsens
    bounds = [measure.bound for measure in measures if measure.bound is not None]
    worst = max(measures, key=lambda measure: way * measure.value)
    return replace(worst, bound=max(bounds, key=lambda bound: way * bound, default=None))


def measures_of(pieces: Sequence[Finding]) -> Measures:
    """Of one defect. An anomaly beside a sized piece adds nothing."""
    return together([piece.measures for piece in sized(pieces) or pieces])


def compare(earlier: Sequence[Finding], later: Sequence[Finding]) -> str:
    """The status "grown" or "stable", or "seen again" where the two sizings have no common measure."""
    earlier, later = sized(earlier), sized(later)
    if not earlier or not later:
        return "seen again"
    before, after = _by_lead(earlier), _by_lead(later)
    # A prism's sides trade against each other, so one counts only in the same outline and with no loss of the whole.
    prism = not any(piece.own_measures for piece in later)
    same_outline = len({piece.defect.outline for piece in (*earlier, *later)}) == 1
    for lead in before.keys() & after.keys():
        olds = {measure.name: measure for measure in before[lead]}
        sides_count = not prism or (same_outline and after[lead][0].value > before[lead][0].value)
        judged = after[lead] if sides_count else after[lead][:1]
        if any(_has_worsened(olds[new.name], new) for new in judged if new.name in olds):
            return "grown"
    alike = before.keys() == after.keys()
    refitted = not alike or len(earlier) != len(later)
    if _broke_through(earlier, later) or (
        refitted and _has_worsened(*(_span(p, earlier[0]) for p in (earlier, later)))
    ):
        return "grown"
    has_errors = all(piece.measures[0].error is not None for piece in (*earlier, *later))
    return "stable" if alike and has_errors else "seen again"


def _by_lead(pieces: Sequence[Finding]) -> dict[str, Measures]:
    groups = defaultdict(list)
    for piece in pieces:
        groups[piece.measures[0].name].append(piece.measures)
    return {lead: together(group) for lead, group in groups.items()}


def _has_worsened(old: Measure, new: Measure) -> bool:
    if old.error is None or new.error is None:
        return False
    return new.worsens * (new.value - old.value) > DEVIATIONS * math.hypot(old.error, new.error)


def _broke_through(earlier: Sequence[Finding], later: Sequence[Finding]) -> bool:
    """Whether what lay hidden now reaches from as deep as before to the visible face."""
    if len({piece.defect.body for piece in (*earlier, *later)}) > 1 or min(p.defect.depth[0] for p in earlier) <= 0:
        return False
    upright = [piece.defect.depth[1] for piece in earlier if piece.defect.extent[2] > 0]
    return bool(upright) and any(p.defect.depth[0] <= 0 and p.defect.depth[1] >= 0.99 * max(upright) for p in later)


def _span(pieces: Sequence[Finding], frame: Finding) -> Measure:
    """The longer side of a box around the footprints, which any two kinds have in common."""
    plan = frame.defect.local(np.vstack([piece.defect.footprint() for piece in pieces]))[:, :2]
    errors = [error for piece in pieces for error in (piece.size_error or ())[:2]]
    errors = errors or [m.error for piece in pieces for m in piece.measures[:1] if m.error and m.unit == "mm"]
    return Measure("span", float(np.ptp(plan, axis=0).max()), "mm", max(errors, default=None))
