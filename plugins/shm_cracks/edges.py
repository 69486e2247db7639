"""Cracks start at edges, and leave them squarely: the likelier forms of one that was sighted near an edge."""

from collections.abc import Iterator

import numpy as np

from shm_core.errors import ShmError
from shm_core.records import Crack
from shm_core.twin import Twin

NEARLY_SQUARE, ASKEW = np.cos(np.radians([25, 50]))  # a fit can turn by the first; the second is another edge


def within(twin: Twin, crack: Crack) -> Crack | None:
    """The crack cut back to the material; None if it has left the part, or if the twin cannot carry it."""
    try:
        laid = twin.laid(crack)
    except ShmError:
        return None
    return laid if twin.carries(laid) else None


def to_edges(twin: Twin, crack: Crack, reach: float) -> Iterator[Crack]:
    """The crack carried on to an edge, for each tip that points at one within this reach."""
    plate = twin.plate_of(crack)
    for end in (end for end in (0, 1) if not crack.mouths[end]):
        path = np.array(crack.path)[:: 2 * end - 1]
        way = (path[-1] - path[-2]) / np.linalg.norm(path[-1] - path[-2])
        gaps = plate.crossings(plate.plan(crack.to_space(path[-1] + np.outer([0, reach], way))))[0]
        if len(gaps):
            path[-1] += (gaps[0] + 0.01) * way
            if longer := within(twin, crack.following(path[:: 2 * end - 1])):
                yield longer


def squared(twin: Twin, crack: Crack) -> list[Crack]:
    """A straight crack from an edge, redrawn from the edge's nearest point; then itself, if it is far from that."""
    if sum(crack.mouths) != 1 or len(crack.path) > 2:
        return [crack]
    plate, order = twin.plate_of(crack), 1 if crack.mouths[0] else -1
    mouth, tip = plate.plan(crack.to_space(np.array(crack.path)))[::order]
    first, sides = plate.border[:, 0], np.diff(plate.border, axis=1)[:, 0]
    feet = first + sides * (((tip - first) * sides).sum(axis=1) / (sides**2).sum(axis=1)).clip(0, 1)[:, None]
    feet = feet[np.linalg.norm(feet - mouth, axis=1) < crack.length]
    foot = feet[np.linalg.norm(feet - tip, axis=1).argmin()]
    cosine = (tip - foot) @ (tip - mouth) / (np.linalg.norm(tip - foot) * crack.length + 1e-12)
    if cosine < ASKEW:
        return [crack]
    path = crack.local(plate.frame.to_space(np.array([foot, tip])[::order]))[:, :2]
    if not (square := within(twin, crack.following(path))):
        return [crack]
    return [square] if cosine > NEARLY_SQUARE else [square, crack]
