"""From a laminate's scan and a model's map to findings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from shm_core.diagnosis.plies.outlines import Guess, ranked, regions
from shm_core.diagnosis.plies.scan import PlyScan
from shm_core.diagnosis.plies.verify import DETECTION, FAINT, NEEDED, Insert, Lead, Search
from shm_core.diagnosis.verify import Verification
from shm_core.records import DamageMap, Defect, Finding

LIKELY = 0.5
EDGE_ERROR = 0.15  # of a cell: the twin's own error in an edge's place


def find_inserts(
    scan: PlyScan, damage: DamageMap, verified: bool, known: Sequence[Defect]
) -> tuple[Verification, list[Finding]]:
    laminate, search, proposed = scan.laminate, Search(scan), regions(scan, damage, LIKELY)
    if not verified:
        defects = [region.guess.defect(laminate) for region in proposed]
        return search.outcome(), [
            Finding(defect, "insert", _volume(defect), region.probability, plies=region.plies)
            for defect, region in zip(defects, proposed)
        ]
    # The twin's plies and materials may have changed since, so an earlier insert gives only a place to look.
    earlier = [replace(Guess.of(own, laminate), material=None) for own in known if own.ply in laminate.layup.plies]
    leads = [Lead(guess.middle, guess, "history") for guess in earlier]
    leads += [Lead(own.guess.middle, own.guess, "model") for own in proposed]
    search.run(leads)
    verification = search.outcome()
    placing = scan.comparison.views[0].pose.shift_error
    findings = [_finding(insert, search.scan, placing) for insert in search.inserts]
    return verification, sorted(findings, key=lambda finding: -finding.volume)


def _volume(defect: Defect) -> float:
    return float(defect.extent.prod() * (1 if defect.outline == "rectangle" else np.pi / 4))


def _finding(insert: Insert, scan: PlyScan, placing: Sequence[float]) -> Finding:
    laminate, layup, doubt = scan.laminate, scan.laminate.layup, scan.spread**2
    defect, gain = insert.fitted.guess.defect(laminate), insert.gain / doubt
    plies = ranked({ply: float(np.exp(-gap / doubt / 2)) for ply, gap in insert.gaps.items()})
    covariance = (doubt * insert.fitted.covariance + EDGE_ERROR**2 * np.eye(4)) * laminate.lattice.size**2
    middles, sides = (np.kron(np.eye(2), pair) for pair in ([0.5, 0.5], [-1, 1]))
    relative = (sides / np.array(defect.size)[:, None]).sum(axis=0, keepdims=True)
    middle, side, area = (np.sqrt((rows @ covariance * rows).sum(axis=1)) for rows in (middles, sides, relative))
    heights = np.array([np.mean(layup.laminae[layup.plies[ply]].z) for ply, _ in plies])
    depth = np.sqrt((heights - heights[0]) ** 2 @ [probability for _, probability in plies])
    softer = laminate.spec.insert_materials[defect.material or ""].plane_stiffness.trace()
    skin = laminate.elasticities[layup.section_of(insert.fitted.guess.ply)]
    return Finding(
        defect=defect,
        kind="soft insert" if softer < skin[0, 0, 0, 0] + skin[1, 1, 1, 1] else "stiff insert",
        volume=_volume(defect),
        probability=float(expit((gain - NEEDED[insert.source] + DETECTION - FAINT) / 2)),
        significance=float(np.sqrt(gain)),
        center_error=tuple(np.hypot([*middle, depth], [*placing[:2], 0]).tolist()),
        size_error=(float(side[0]), float(side[1]), 0.0),
        volume_error=_volume(defect) * float(area[0]),
        known=insert.source == "history",
        plies=plies,
    )
