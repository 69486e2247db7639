"""The smallest defect that this very test would have found at each place."""

import numpy as np

from shm_core.diagnosis.scan import DEPTHS, SIDES, Scan
from shm_core.diagnosis.verify import DETECTION
from shm_core.records import Coverage

REFERENCE = "a square void half as high as the wall, at whichever depth shows least"
NINE_IN_TEN = 1.28  # standard deviations
VOID_STRENGTH = 1.3  # the least by which a void outdoes the slight softening that the scan is matched to; usually 2
FARTHEST = 1.6  # how far beyond the largest probe a size is extrapolated


def coverage_of(scan: Scan) -> Coverage:
    sites, surface = scan.sites, scan.comparison.twin.surface
    weakest = scan.sensitivity.reshape(-1, len(SIDES), len(DEPTHS)).min(axis=2)
    signal = np.log(VOID_STRENGTH * np.maximum.accumulate(weakest, axis=1) / (np.sqrt(DETECTION) + NINE_IN_TEN))
    sides = np.log(SIDES * sites.spacing)
    # Below the smallest probe the signal goes with the area; beyond the largest, with the side.
    signal = np.column_stack([signal[:, 0] - 20, signal, signal[:, -1] + np.log(FARTHEST)])
    sides = np.array([sides[0] - 10, *sides, sides[-1] + np.log(FARTHEST)])
    smallest = np.exp([np.interp(0, row, sides, right=np.inf) for row in signal])
    return Coverage(sites, smallest, REFERENCE, min(1.0, float(sites.areas.sum() / surface.areas[surface.free].sum())))
