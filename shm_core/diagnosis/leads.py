"""From the scan's scores to first guesses that are worth a fit."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from shm_core.damage import Hypothesis, Scan
from shm_core.damage.scan import Scores
from shm_core.records import Array, Defect, Sites

CONTENDING = 0.55  # of the best kind's score at a place: what another kind needs there to be fitted too
NEIGHBOURHOOD = 6  # site spacings, within which the twin's error in one defect could pass for another


def leads_near(scan: Scan, scores: Scores, near: Array, widening: bool = False) -> Iterable[list[Hypothesis]]:
    """Those of each kind that scores well enough at the sites `near`, the best kind first.

    With `widening`, each also looks under the earlier ones: one kind may peak at the edge of another's defect.
    """
    peaks = {family: (own * near[:, None]).max() for family, own in scores.items()}
    floor = CONTENDING * max(peaks.values())
    for family in sorted(peaks, key=lambda family: -peaks[family]):
        own = scores[family] * near[:, None]
        if own.max() >= max(floor, scan.of(family).worth_a_fit - 1) and (leads := leads_at_peak(scan, family, own)):
            yield leads
            if widening:
                near = near | sites_over(scan.sites, leads[0].defects[0], scan.sites.spacing)


def leads_at_peak(scan: Scan, family: str, scores: Array) -> list[Hypothesis]:
    """One kind's, for the highest of its `scores` (sites, probes)."""
    site, probe = divmod(int(scores.argmax()), scores.shape[1])
    return of_family(family, scan.kinds[family].leads(scan.of(family), site, probe))


def sites_over(sites: Sites, defect: Defect, margin: float) -> Array:
    """Which lie over a defect's prism, or within a margin of it."""
    within = (abs(defect.local(sites.positions)[:, :2]) < np.divide(defect.size, 2) + margin).all(axis=1)
    return within & (sites.normals @ defect.normal > 0)


def of_family(family: str, hypotheses: Iterable[Hypothesis]) -> list[Hypothesis]:
    return [replace(own, family=family) for own in hypotheses]
