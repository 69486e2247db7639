"""Outlines of a part, for drawing."""

from collections import defaultdict

import numpy as np

from shm_core.records import Array, Defect
from shm_core.report.cutting import rim


def outlines(polygons: Array) -> list[Array]:
    """Closed loops of nodes around the area that like-turning `polygons` (n, corners) cover."""
    starts, ends = polygons.ravel().astype(np.int64), np.roll(polygons, -1, axis=1).ravel().astype(np.int64)
    count = starts.max() + 1
    outer = ~np.isin(starts * count + ends, ends * count + starts)
    onward = defaultdict(list)
    for start, end in zip(starts[outer].tolist(), ends[outer].tolist()):
        onward[start].append(end)
    loops = []
    for node in list(onward):
        loop = []
        while onward[node]:
            loop.append(node)
            node = onward[node].pop()
        if loop:
            loops.append(np.array(loop))
    return loops


def without_straights(loop: Array) -> Array:
    """The points (n, 3) of a closed loop at which it turns."""
    before, after = loop - np.roll(loop, 1, axis=0), np.roll(loop, -1, axis=0) - loop
    turn = np.linalg.norm(np.cross(before, after), axis=1)
    return loop[turn > 1e-6 * abs((before * after).sum(axis=1))]


def footprint(defect: Defect, depth: float = 0.0) -> Array:
    """Points (n, 3) around the defect's outline, at a depth below the face."""
    return np.array(defect.place) + rim(defect) @ defect.axes[:2] - depth * defect.axes[2]
