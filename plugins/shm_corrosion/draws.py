"""Random wall loss to learn from."""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from shm_core.records import Defect, Sites, Thinning
from shm_core.simulation import log_uniform
from shm_core.twin import Twin
from shm_corrosion.hypothesis import Dishes


def draw_loss(twin: Twin, sites: Sites, rng: np.random.Generator) -> Thinning:
    """One smooth dish, or an irregular patch of a few that overlap."""
    site = rng.choice(len(sites.areas), p=sites.areas / sites.areas.sum())
    wall, width = float(sites.thickness[site]), sites.areas.sum() / np.ptp(sites.positions, axis=0).max()
    radius = log_uniform(rng, 1.3 * wall, min(7 * wall, 0.6 * width))
    count, depth = rng.choice([1, 2, 3, 4], p=[0.55, 0.15, 0.15, 0.15]), log_uniform(rng, 0.12, 0.6)
    place = replace(Defect.around(sites.positions[[site]], sites.normals[site]), size=(2 * radius, 2 * radius))
    dishes = [
        [*rng.normal(0, 0.4 * radius, 2), np.log(radius * size), *rng.normal(0, 0.17, 2), logit(depth * size)]
        for size in (rng.uniform(0.5, 0.9, count) if count > 1 else [1.0])
    ]
    return Dishes.of(twin, place, np.full(2, radius), depth).at(np.ravel(dishes)).confined(twin).thinning
