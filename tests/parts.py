"""Small parts for the tests."""

import numpy as np

from shm_core.records import Defect
from shm_core.twin import Load, Twin, TwinSpec

ALUMINIUM = {"youngs_modulus": 70_000.0, "poissons_ratio": 0.33}
STRIP = {"shape": "plate", "length": 90.0, "width": 14.0, "thickness": 3.0, "grip_length": 15.0}
POCKET = Defect("rectangle", (1.0, 6.0, 0.0), (5.0, 9.0), (1.4, 3.0))


def twin_of(geometry=STRIP, load=None, material=ALUMINIUM, voids=(), **analysis):
    spec = TwinSpec(geometry=geometry, material=material, voids=voids, analysis=analysis)
    return Twin(spec, Load(**(load or {"force": 3500.0})))


def on_face(twin, displacement, points):
    points = np.column_stack([points, np.zeros(len(points))])
    return twin.surface.interpolation(twin.surface.locate(points)) @ displacement


def overlap(found, true, half=(7.0, 30.0), thickness=3.0):
    """The Dice score of two lists of defects."""
    axes = [np.arange(-half[0], half[0], 0.2), np.arange(-half[1], half[1], 0.2), -np.arange(0.05, thickness, 0.1)]
    points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3) + [0.1, 0.1, 0]
    a, b = (sum((d.occupancy(points) for d in defects), np.zeros(len(points))) > 0.5 for defects in (found, true))
    return 2 * (a & b).sum() / (a.sum() + b.sum())
