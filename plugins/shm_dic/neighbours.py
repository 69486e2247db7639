"""What a point's neighbours say that it should read: spikes within one field, and the roughness of the shape."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from shm_core.records import Array
from shm_dic.averaging import MAD_TO_STD, SPIKE_LIMIT, noise_level

_NEIGHBOURS = 20
_STRAY = 10.0  # spacings to the third neighbour
_CHUNK = 20_000
_PASSES = 4


@dataclass(frozen=True)
class _Misfit:
    """Of each point from the quadratic through its neighbours. The last column is the height of the shape."""

    own: Array  # (n, c + 1), discounted where the quadratic had to be extrapolated
    around: Array  # (n, c + 1): the neighbours' robust scatter about it
    step: Array  # (n,): how much the field changes from one point to the next


def spatial_spikes(positions: Array, values: Array, spacing: float, resolution: float) -> Array:
    """Points that stand alone, or stand out from the noise, from their neighbours' misfit and from the local slope.

    The last two spare the steep fields beside holes and in ligaments, which the neighbours share.
    """
    distances, near = KDTree(positions).query(positions, k=_NEIGHBOURS + 1)
    spikes = distances[:, 3] > _STRAY * spacing
    misfit = _misfit(positions, values, np.arange(len(positions)), near[:, 1:])
    noise = noise_level(misfit.own[:, :-1]).clip(resolution)
    points = np.arange(len(positions))
    for _ in range(_PASSES):
        limit = np.maximum(SPIKE_LIMIT * np.maximum(noise, misfit.around[:, :-1]), misfit.step[:, None])
        found = points[(abs(misfit.own[:, :-1]) > limit).any(axis=1)]
        spikes[found] = True
        # A spike can hide a lesser one beside it, so those near it are judged again without it.
        points, rest = np.flatnonzero(~spikes & np.isin(near, found).any(axis=1)), np.flatnonzero(~spikes)
        if not len(points) or len(rest) <= _NEIGHBOURS:
            break
        nearest = KDTree(positions[rest]).query(positions[points], k=_NEIGHBOURS + 1)[1]
        misfit = _misfit(positions, values, points, rest[nearest[:, 1:]])
    return spikes


def shape_scatter(positions: Array, footprint: float) -> float:
    """The standard deviation of the shape along its normal, judged from points far enough apart to err separately."""
    _, apart = np.unique(np.floor(positions[:, :2] / (0.75 * footprint)), axis=0, return_index=True)
    points = positions[apart] if len(apart) > 2 * _NEIGHBOURS else positions
    near = KDTree(points).query(points, k=_NEIGHBOURS + 1)[1][:, 1:]
    return float(noise_level(_misfit(points, points[:, :0], np.arange(len(points)), near).own)[0])


def _misfit(positions: Array, values: Array, points: Array, near: Array) -> _Misfit:
    chunks = [slice(start, start + _CHUNK) for start in range(0, len(points), _CHUNK)]
    fits = [_fit(positions, values, points[chunk], near[chunk]) for chunk in chunks]
    return _Misfit(*map(np.concatenate, zip(*fits)))


def _fit(positions: Array, values: Array, points: Array, near: Array) -> tuple[Array, Array, Array]:
    offsets = positions[near] - positions[points, None]
    centred = offsets - offsets.mean(axis=1, keepdims=True)
    height, s, t = np.moveaxis(offsets @ np.linalg.eigh(centred.mT @ centred)[1], 2, 0)
    radius = np.hypot(s, t).max(axis=1, keepdims=True) + 1e-12
    s, t = s / radius, t / radius
    basis = np.stack([np.ones_like(s), s, t, s * s, s * t, t * t], axis=2)
    inverse = np.linalg.inv(basis.mT @ basis + 1e-8 * np.eye(6))
    readings = np.concatenate([values[near] - values[points, None], height[..., None]], axis=2)
    coefficients = inverse @ (basis.mT @ readings)
    around = MAD_TO_STD * np.median(abs(readings - basis @ coefficients), axis=1)
    step = np.linalg.norm(coefficients[:, 1:3, :-1], axis=(1, 2)) * np.hypot(s[:, 0], t[:, 0])
    return -coefficients[:, 0] / np.sqrt(1 + inverse[:, :1, 0]), around, step
