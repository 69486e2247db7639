"""The box of any length and width that best matches the residual: the scan's own probes are squares."""

import numpy as np
from scipy import sparse

from shm_core.damage import KindScan
from shm_core.records import Array, Defect
from shm_core.records.arrays import tangent_axes

MOST_BINS = 300  # the boxes number about a quarter of their square
HEIGHTS = (0.1, 0.6)  # of the wall
WIDEST = 0.7  # of the area: a fit cannot draw back a side that starts at an edge
USUAL_STRENGTH = 2.0  # by which a void outdoes the slight softening that a probe is


def best_box(scan: KindScan, depths: Array, side: float) -> Defect:
    """From the first probes, one at each of the `depths` and `side` spacings wide. They sum to any larger one."""
    sites, whole = scan.sites, scan.whole
    normal = sites.normals[np.linalg.norm(sites.positions - sites.positions.mean(axis=0), axis=1).argmin()]
    plan = sites.positions @ tangent_axes(normal)[:2].T
    size = max(sites.spacing, float(np.sqrt(np.ptp(plan, axis=0).prod() / MOST_BINS)))
    bins = ((plan - plan.min(axis=0)) / size + 0.5).astype(int)
    counts = bins.max(axis=0) + 1
    gather = sparse.csr_array(
        (np.ones(len(bins)), (np.ravel_multi_index(tuple(bins.T), counts), np.arange(len(bins)))),
        shape=(counts.prod(), len(bins)),
    )
    draws = whole.scores(whole.cleaned(whole.sound), [scan.family])[scan.family]
    works = np.concatenate([whole.left[scan.family][None], draws]) * scan.sensitivity / side**2
    binned = (gather @ works[..., : len(depths)].transpose(1, 2, 0).reshape(len(bins), -1)).astype(np.float32)
    sums, spans = binned.reshape(*counts, len(depths), -1), []
    for axis, count in enumerate(counts):
        spans.append(np.triu_indices(count + 1, 1))
        running = np.insert(sums.cumsum(axis), 0, 0, axis)
        sums = running.take(spans[axis][1], axis) - running.take(spans[axis][0], axis)
    variances = np.einsum("...k,...k->...", sums[..., 1:], sums[..., 1:]) / len(draws) + 1e-30
    best = np.unravel_index((sums[..., 0] / np.sqrt(variances)).argmax(), variances.shape)
    low, high = (np.array([spans[axis][end][best[axis]] for axis in (0, 1)]) for end in (0, 1))
    inside = ((bins >= low) & (bins < high)).all(axis=1)
    wall, (top, bottom) = float(np.median(sites.thickness[inside])), depths[best[2]]
    height = np.clip((bottom - top) * sums[best][0] / variances[best] / USUAL_STRENGTH, *HEIGHTS)
    start = top / (1 - bottom + top) * (1 - height)  # so that one that was open to a face still is
    place, extent = sites.positions[inside].mean(axis=0), size * (high - low)
    extent[counts.argmin()] = min(extent[counts.argmin()], WIDEST * size * counts.min())
    return Defect("rectangle", tuple(place), tuple(extent), (start * wall, (start + height) * wall), tuple(normal))
