"""Random voids to learn from."""

from typing import Literal

import numpy as np

from shm_core.records import Array, Defect, Sites
from shm_core.records.defects import as_triple
from shm_core.simulation import log_uniform


def draw_voids(sites: Sites, rng: np.random.Generator) -> list[Defect]:
    """One to three voids that do not touch, under the measured area."""
    count, defects = rng.choice([1, 2, 3], p=[0.76, 0.2, 0.04]), list[Defect]()
    for _ in range(20):
        new = _draw_defect(sites, rng, 1 / count)
        gaps = [(abs(old.local(new.center)[:2]) - np.add(old.size, new.size) / 2).max() for old in defects]
        if min(gaps, default=np.inf) > 1.5 * sites.spacing:
            defects.append(new)
        if len(defects) == count:
            break
    return defects


def _draw_defect(sites: Sites, rng: np.random.Generator, share: float) -> Defect:
    middle = (sites.positions.min(axis=0) + sites.positions.max(axis=0))[:2] / 2
    extent = np.ptp(sites.positions[:, :2], axis=0) + sites.spacing
    along = int(extent.argmax())
    extent[1 - along] = min(extent[1 - along], 1.08 * sites.areas.sum() / extent[along])
    across, least = extent[1 - along], max(0.1 * extent[1 - along], sites.spacing)
    round_outline = rng.random() < 0.25
    size = np.full(2, rng.uniform(least, max(least, 0.8 * across)))
    if not round_outline:
        longest = 0.96 * share * extent[along]
        size[along] = log_uniform(rng, 1.3 * least, longest) if rng.random() < 0.65 else rng.uniform(0.3, 1) * longest
    room = np.maximum(extent - size, 0) / 2
    offset = rng.uniform(-room, room)
    if rng.random() < 0.1:
        offset[1 - along] = rng.choice([-1, 1]) * (room[1 - along] + 0.1 * size[1 - along])
    site = np.linalg.norm(sites.positions[:, :2] - middle - offset, axis=1).argmin()
    wall = min(sites.thickness[site], np.median(sites.thickness))
    shift, normal = np.append(middle + offset - sites.positions[site, :2], 0), sites.normals[site]
    place = as_triple(sites.positions[site] + shift - (shift @ normal) * normal)
    top, bottom = map(float, wall * _draw_depths(rng))
    outline: Literal["circle", "rectangle"] = "circle" if round_outline else "rectangle"
    return Defect(outline, place, (float(size[0]), float(size[1])), (top, bottom), as_triple(normal))


def _draw_depths(rng: np.random.Generator) -> Array:
    """Top and bottom, as shares of the wall: mostly pockets in the back face, since those are what hides."""
    kind, height = rng.random(), rng.uniform(0.15, 0.88)
    if kind < 0.72:
        return np.array([1 - height, 1])
    if kind < 0.8:
        return np.array([0, 0.8 * height])
    height = rng.uniform(0.2, 0.7)
    return np.array([0, height]) + (1 - height) * rng.uniform(0.2, 0.8)
