"""The smallest defect that this very test would have found at each place."""

import numpy as np

from shm_core.diagnosis.plies import scan as ply_scan
from shm_core.diagnosis.plies import verify as ply_verify
from shm_core.diagnosis.plies.fit import SMALLEST_SIDE
from shm_core.diagnosis.scan import DEPTHS, SIDES, Scan
from shm_core.diagnosis.verify import DETECTION
from shm_core.records import Coverage

REFERENCE = "a square void half as high as the wall, at whichever depth shows least"
PLY_REFERENCE = "a square insert in one ply, of whichever material and in whichever ply shows least"
NINE_IN_TEN = 1.28  # standard deviations
VOID_STRENGTH = 1.3  # the least by which a void outdoes the slight softening that the scan is matched to; usually 2
FARTHEST = 1.6  # how far beyond the largest probe a size is extrapolated


def coverage_of(scan: Scan | ply_scan.PlyScan) -> Coverage:
    sites, surface = scan.sites, scan.comparison.twin.surface
    if isinstance(scan, Scan):
        weakest = VOID_STRENGTH * scan.sensitivity.reshape(-1, len(SIDES), len(DEPTHS)).min(axis=2)
        probes, needed, reference, area = SIDES, DETECTION, REFERENCE, surface.areas[surface.free].sum()
    else:
        weakest, lattice = scan.per_site(scan.sensitivity).min(axis=2) / scan.spread, scan.laminate.lattice
        probes, needed, reference = ply_scan.SIDES, ply_verify.DETECTION, PLY_REFERENCE
        area = len(scan.laminate.layup.skins) * lattice.sides[~scan.clamped].prod(axis=1).sum()
    signal = np.log(np.maximum.accumulate(weakest, axis=1) / (np.sqrt(needed) + NINE_IN_TEN))
    sides = np.log(probes * sites.spacing)
    # Below the smallest probe the signal goes with the area; beyond the largest, with the side.
    signal = np.column_stack([signal[:, 0] - 20, signal, signal[:, -1] + np.log(FARTHEST)])
    sides = np.array([sides[0] - 10, *sides, sides[-1] + np.log(FARTHEST)])
    smallest = np.exp([np.interp(0, row, sides, right=np.inf) for row in signal])
    if sites.plies is not None:
        smallest = np.maximum(smallest, SMALLEST_SIDE * sites.spacing)
    return Coverage(sites, smallest, reference, min(1.0, float(sites.areas.sum() / area)))
