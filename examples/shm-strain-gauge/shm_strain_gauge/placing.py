"""Where readings lie on the face, and along which direction."""

from dataclasses import dataclass

import numpy as np

from shm_core.records import Array


@dataclass(frozen=True)
class Places:
    positions: Array  # (n, 3)
    directions: Array  # (n, 3) unit vectors


def gauges_at(xy: Array, degrees: Array) -> Places:
    """Gauges on the face, turned anticlockwise from x."""
    angles, zeros = np.radians(degrees), np.zeros(len(xy))
    return Places(np.column_stack([xy, zeros]), np.column_stack([np.cos(angles), np.sin(angles), zeros]))


def along_route(route: Array, distances: Array, gauge_length: float) -> Places:
    """Readings at `distances` along straight legs through `route` (r, 2); nan for those not wholly on one leg."""
    legs = np.diff(route, axis=0)
    lengths = np.linalg.norm(legs, axis=1)
    starts = np.cumsum(lengths) - lengths
    leg = (np.searchsorted(starts, distances, side="right") - 1).clip(0)
    run = distances - starts[leg]
    bonded = (run >= gauge_length / 2) & (run <= lengths[leg] - gauge_length / 2)
    xy = route[leg] + legs[leg] * (run / lengths[leg])[:, None]
    return gauges_at(np.where(bonded[:, None], xy, np.nan), np.degrees(np.arctan2(legs[leg, 1], legs[leg, 0])))
