"""What is known at the sites, carried to the cells beneath them."""

import numpy as np
from scipy.spatial import KDTree

from shm_core.records import Array, DamageMap, Diagnosis, Sites
from shm_core.report.volume.cutting import MOST_CELLS, edges, halved

FAINT = 0.2  # where the model's probability stays below this, the twin's own elements carry it well enough


class _Beneath:
    """Where points (n, 3) in the material lie beneath their nearest sites."""

    def __init__(self, sites: Sites, points: Array, count: int) -> None:
        self.sites = KDTree(sites.positions).query(points, range(1, min(count, len(sites.positions)) + 1))[1]
        offset = sites.positions[self.sites] - points[:, None]
        depth = np.einsum("nkj,nkj->nk", offset, sites.normals[self.sites])
        aside = np.sqrt(np.maximum(np.einsum("nkj,nkj->nk", offset, offset) - depth**2, 0)) / sites.spacing
        self.depth = depth / sites.thickness[self.sites]
        # Weights that fall to nothing at one spacing are linear interpolation along a row of sites.
        self.weights = np.maximum(1 - aside, 0) * (abs(self.depth - 0.5) < 0.55)


def _site_over(sites: Sites, points: Array) -> Array:
    """The nearest to each point in the material; -1 where there is none within 0.8 spacings."""
    if not len(sites.areas):
        return np.full(len(points), -1)
    where = _Beneath(sites, points, 1)
    return np.where(where.weights > 0.2, where.sites, -1)[:, 0]


def model_probability(damage: DamageMap, points: Array) -> Array:
    """The map, interpolated between sites and depth bins at points (n, 3); 0 where no site is near."""
    if not damage.probability.any():
        return np.zeros(len(points), "f4")
    where, bins = _Beneath(damage.sites, points, 4), damage.probability.shape[1]
    level = np.clip(where.depth * bins - 0.5, 0, bins - 1)
    upper = level.astype(int)
    above, below = (damage.probability[where.sites, at] for at in (upper, np.minimum(upper + 1, bins - 1)))
    values = above + (level - upper) * (below - above)
    return ((where.weights * values).sum(axis=1) / np.maximum(where.weights.sum(axis=1), 1e-12)).astype("f4")


def ply_probability(damage: DamageMap, points: Array, plies: Array) -> Array:
    """The map of a laminate, in each point's ply; where that is 0, summed through the skin."""
    assert damage.sites.plies is not None
    site = _site_over(damage.sites, points)
    proposed = np.zeros(len(points), "f4")
    near = site >= 0
    within = (damage.sites.plies[site[near]] == plies[near, None]) | (plies[near, None] == 0)
    proposed[near] = (damage.probability[site[near]] * within).sum(axis=1).clip(0, 1)
    return proposed


def coverage_data(diagnosis: Diagnosis, points: Array) -> dict[str, Array]:
    first = diagnosis.coverage
    over_first = _site_over(first.sites, points)
    arrays = {"inspected": (over_first >= 0).astype("u1")}
    for coverage in diagnosis.coverages:
        over = over_first if coverage.sites is first.sites else _site_over(coverage.sites, points)
        smallest = np.append(coverage.smallest.astype(float), np.nan)[over]
        smallest[np.isinf(smallest)] = np.nan
        arrays.setdefault("smallest_detectable", smallest.astype("f4"))
        if coverage.family:
            arrays["_".join(["smallest_detectable", *coverage.family.split()])] = smallest.astype("f4")
    return arrays


def follow_map(cells: Array, damage: DamageMap) -> Array:
    """Halve the cells near likely damage until they are finer than the sites and the depth bins."""
    sites, bins = damage.sites, damage.probability.shape[1]
    site, level = np.nonzero(damage.probability > FAINT)
    if not len(site):
        return cells
    likely = KDTree(sites.beneath(bins)[site, level])
    finished: list[Array] = []
    while len(cells) and len(cells) + sum(map(len, finished)) < MOST_CELLS:
        centres, sides = cells.mean(axis=1), edges(cells)
        gap, nearest = likely.query(centres)
        height = sites.thickness[site[nearest], None] / bins
        down = np.einsum("ndj,nj->nd", sides, sites.normals[site[nearest]])
        aside = np.sqrt(np.maximum((sides**2).sum(axis=2) - down**2, 0))
        coarseness = np.maximum(aside / sites.spacing, abs(down) / height)
        reach = np.linalg.norm(cells[:, 0] - centres, axis=1) + np.maximum(sites.spacing, height[:, 0]) / 2
        halve = (gap < reach) & (coarseness.max(axis=1) > 0.6)
        finished.append(cells[~halve])
        cells = halved(cells[halve], coarseness[halve].argmax(axis=1))
    return np.concatenate([*finished, cells])
