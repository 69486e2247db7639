"""What the search holds, as findings; and what it could not explain, as anomalies."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from shm_core import criteria
from shm_core.comparison import Match, split
from shm_core.damage import Estimate, Scan, gap_between
from shm_core.diagnosis import glitch
from shm_core.diagnosis.fit import matched
from shm_core.diagnosis.search import SAME, Search
from shm_core.geometry.cells import clusters
from shm_core.records import ANOMALY, Array, Coverage, Defect, Finding

EDGE_OF_SIGNAL = 0.15  # of its peak: where a finding's signal ends
STILL_NOISE = 9.0  # times the median square: two standard deviations
EDGE_OF_ANOMALY = 0.6  # of the highest score


def findings_of(search: Search, coverages: Sequence[Coverage]) -> list[Finding]:
    """The most significant first."""
    best, scan, found = search.best, search.scan, []
    smallest = {coverage.family: coverage.smallest for coverage in coverages}
    for index in search.damage:
        own, gain = best.hypotheses[index], max(search.gains[index], 0) / scan.spread**2
        finding = own.finding(Estimate(own, best.covariance_of(index), search.comparison, best.match, scan.spread))
        site = np.linalg.norm(scan.sites.positions - finding.defect.place, axis=1).argmin()
        # A small defect's signal goes with its area.
        alike = smallest[own.family][site] * np.sqrt(np.sqrt(gain) / scan.of(own.family).detectable)
        shares = {name: share for name, share in kinds_at(search, index).items() if share >= criteria.RIVAL}
        shares.pop(glitch.FAMILY, None)
        completed = replace(
            finding,
            probability=float(expit((gain - search.threshold(own) + criteria.FAINT_MARGIN) / 2)),
            significance=float(np.sqrt(gain)),
            known=own.source == "history",
            family=own.family,
            rivals=tuple(sorted(shares.items(), key=lambda pair: -pair[1])) if len(shares) > 1 else (),
            details={**finding.details, "equivalent_size": float(min(alike, max(finding.defect.size)))},
        )
        found.append(completed)
    return sorted(found, key=lambda finding: -(finding.significance or 0))


def kinds_at(search: Search, index: int) -> dict[str, float]:
    """The probability of each family that was fitted to a hypothesis's place."""
    own = search.best.hypotheses[index]
    held = (contest for contest in reversed(search.contests) if gap_between(contest.place, own.defects[0]) < SAME)
    return next((contest.probabilities for contest in held), {own.family: 1.0})


def without(search: Search, index: int) -> Match:
    """The other hypotheses as they stand."""
    others = [own for place, own in enumerate(search.best.hypotheses) if place != index]
    return matched(search.comparison, others, search.best.match) if others else search.comparison.intact


def fits_badly(search: Search, rest: Match) -> bool:
    """Whether a defect leaves much of its own signal. The noise swells to hold that, so this is in plain units."""
    comparison, match = search.comparison, search.best.match
    signal = (comparison.match(rest.prediction, match.noise).left - match.left) / comparison.nominal
    left = match.left / comparison.nominal
    near = abs(signal) > EDGE_OF_SIGNAL * abs(signal).max()
    usual = comparison.per_reading([np.median(own**2, axis=0) for own in split(left, comparison.shapes)])
    excess = (left**2 - STILL_NOISE * usual)[near].mean()
    allowed = max(criteria.MOST_LEFT * np.sqrt((signal[near] ** 2).mean()), criteria.LEAST_LEFT)
    return bool(excess > allowed**2)


def around_peak(scan: Scan, scores: Array) -> Defect:
    """The extent of the highest of some scores (sites,)."""
    sites, peak = scan.sites, scores.argmax()
    high = np.flatnonzero(scores > EDGE_OF_ANOMALY * scores[peak])
    members = next(high[own] for own in clusters(sites.positions[high], 1.5 * sites.spacing) if peak in high[own])
    return Defect.around(sites.positions[members], sites.normals[peak], sites.spacing)


def anomalies(places: Iterable[Defect], scan: Scan) -> list[Finding]:
    """One for each group of places that touch, cut back to what was measured."""
    sites, groups = scan.sites, list[Defect]()
    for place in places:
        touching = [other for other in groups if gap_between(place, other) < sites.spacing]
        corners = np.vstack([own.footprint() for own in (place, *touching)])
        corners = corners.clip(sites.positions.min(axis=0) - sites.spacing, sites.positions.max(axis=0) + sites.spacing)
        extent = Defect.around(corners, np.array(place.normal), 0.0)
        extent = replace(extent, size=(max(extent.size[0], sites.spacing), max(extent.size[1], sites.spacing)))
        groups = [*(other for other in groups if other not in touching), extent]
    return [Finding(place, ANOMALY, np.nan, np.nan) for place in groups]
