"""The outputs by which a network names and sizes damage. They follow its depth bins, and all lie between 0 and 1.

Each site has the length and the height of the defect under it, and then the probability of each family, given a defect.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.spatial.distance import pdist

from shm_core.records import Array, DamageMap, Defect, Sites
from shm_core.simulation.bench import damage_map_of

SIZES = 2
HALFWAY = 4.0  # site spacings: the length whose output is a half


def outputs_for(families: Sequence[str]) -> int:
    return SIZES + len(families) if families else 0


def labels(defects: Mapping[Defect, str], sites: Sites, families: Sequence[str]) -> Array:
    """(sites, outputs) for defects with their families. Those sum to the share of a site that is damaged."""
    found = np.zeros((len(sites.areas), outputs_for(families)))
    for defect in sorted(defects, key=lambda own: np.prod(own.size)) if families else ():  # an impact is its widest
        shares, length = damage_map_of([defect], sites).probability.max(axis=1), pdist(defect.footprint()).max()
        under = shares > 0
        found[under, 0] = length / (length + HALFWAY * sites.spacing)
        found[under, 1] = np.minimum(defect.extent[2] / sites.thickness[under], 1)
        column = SIZES + families.index(defects[defect])
        found[:, column] = np.minimum(found[:, column] + shares, 1)
    return found


def read(outputs: Array, sites: Sites, families: Sequence[str]) -> DamageMap:
    """The map that all of a model's outputs give."""
    outputs = outputs.reshape(len(sites.areas), -1)
    if not families:
        return DamageMap(sites, outputs)
    probability, sizes, kinds = np.split(outputs, [-outputs_for(families), -len(families)], axis=1)
    lengths = HALFWAY * sites.spacing * sizes[:, 0] / (1 - sizes[:, 0]).clip(0.01)
    sizes = np.column_stack([lengths, sizes[:, 1] * sites.thickness]).astype(np.float32)
    return DamageMap(sites, probability, dict(zip(families, kinds.T)), sizes)
