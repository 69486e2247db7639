"""How a real laminate varies from place to place, as the leading modes of smooth random fields."""

from collections.abc import Sequence

import numpy as np

from shm_core.records import Array
from shm_core.twin.fem.structure import Variation
from shm_core.twin.laminate.shell import Shell

STIFFNESS = 0.02  # standard deviation: 1.5% from the fibre volume, and three times the thickness's 0.5% in bending
OFFSET = 0.0025  # of the wall: by half of its change in thickness, its middle leaves the line of the load
LENGTHS = (8.0, 22.0)  # mm: of two Gaussian correlations, which share the variance
COARSEST = 6.0  # mm: larger cells cannot hold the short waves, and the long ones alone would mimic a defect
KEPT = 0.98  # of the variance
MOST_VALUES = 600_000  # modes times nodes. A large twin keeps only the longest waves, and the rest counts as noise


def smooth_fields(shell: Shell, most: int, lengths: Sequence[float] = LENGTHS) -> Array:
    """(k, columns): Karhunen and Loève's modes of a field of unit variance, each at one standard deviation."""
    variances, shapes = [], []
    for count in shell.counts + 1:
        places = shell.size * np.arange(count)
        correlation = np.mean([np.exp(-(((places[:, None] - places) / length) ** 2) / 2) for length in lengths], axis=0)
        values, vectors = np.linalg.eigh(correlation)
        variances.append(values.clip(0))
        shapes.append(vectors.T)
    products = np.outer(*variances)
    order = np.argsort(-products, axis=None)
    needed = np.searchsorted(products.flat[order].cumsum(), KEPT * products.sum()) + 1
    across, along = np.unravel_index(order[: min(needed, most)], products.shape)
    i, j = shell.nodes.T
    return np.sqrt(products[across, along])[:, None] * shapes[0][across][:, i] * shapes[1][along][:, j]


def unevenness(shell: Shell) -> list[Variation]:
    """Each skin and the core have a stiffness of their own, and the whole wall is a little wavy."""
    if shell.size > COARSEST:
        return []
    sections = np.eye(len(shell.layup.sections))
    fields = smooth_fields(shell, MOST_VALUES // len(shell.part.nodes) // (len(sections) + 1))
    found = [
        Variation("", "", STIFFNESS, "softening", np.outer(section, field[shell.columns].mean(axis=1)).ravel())
        for section in sections
        for field in fields
    ]
    normals = shell.frames[:, 2].repeat(shell.levels, axis=0)
    waves = (field.repeat(shell.levels)[:, None] * normals for field in fields)
    return found + [Variation("", "mm", OFFSET * shell.layup.thickness, "shape", wave) for wave in waves]
