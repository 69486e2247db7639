"""Geometry that registrations share."""

import numpy as np

from shm_core.records import Array, Measurement
from shm_core.twin import Surface

OFF_FACE_SHARE = 0.03  # of the points, which may lie off the face: stray subsets, or a fixture caught in the area


def measured_points(measurement: Measurement) -> Array:
    return measurement.positions[measurement.valid]


def thinned(points: Array, count: int) -> Array:
    """At most `count` of the rows, drawn at random but the same each time."""
    if len(points) <= count:
        return points
    return points[np.sort(np.random.default_rng(0).choice(len(points), count, replace=False))]


def off_face_doubts(points: Array, surface: Surface, slack: float) -> tuple[str, ...]:
    """Why points in the twin's frame cannot be on its face, if they may be `slack` from their place."""
    where = surface.locate(thinned(points, 1500))
    # A part is seldom straighter than a few thousandths of its length.
    height = slack + 0.005 * float(np.ptp(surface.centres, axis=0).max())
    for gaps, limit, place in ((abs(where.height), height, "above or below"), (where.outside, slack, "beside")):
        if (share := np.mean(gaps > limit)) > OFF_FACE_SHARE:
            return (f"{share:.0%} of the measured points lie more than {limit:.1f} mm {place} the twin's face",)
    return ()
