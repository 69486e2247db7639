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
_WIDER = 48  # neighbours, among which a cluster of wild points is a minority
_SUSPECT = 3.0  # times the usual misfit, from which a point is looked at more widely
_REWEIGHTINGS = 8
_ONE_SIDED = 0.17  # how far off the middle of its neighbours a point of the rim lies, over their radius
_RAGGED = 2.5  # times the misfit that nine inner points in ten stay below
_EXTRAPOLATION = 0.1  # of the step between points: what a quadratic misses of a smooth field at its rim
_MOST_RINGS = 3


@dataclass(frozen=True)
class _Misfit:
    """Of each point from the quadratic through its neighbours. The last column is the height of the shape."""

    points: Array  # (n,) indices
    own: Array  # (n, c + 1), discounted where the quadratic had to be extrapolated
    around: Array  # (n, c + 1): the neighbours' robust scatter about it
    step: Array  # (n,): how much the field changes from one point to the next
    offside: Array  # (n,): how far it lies from its neighbours' middle, over their radius


def unreliable(positions: Array, values: Array, spacing: float, resolution: float) -> Array:
    """Spikes, small clusters of wild points, and the rings along the area's rim for as long as those are ragged."""
    dropped, misfit = _spikes(positions, values, spacing, resolution)
    for _ in range(_MOST_RINGS):
        usual = np.maximum(noise_level(misfit.own[:, :-1]).clip(resolution), _EXTRAPOLATION * misfit.step[:, None])
        sizes = (abs(misfit.own[:, :-1]) / usual).max(axis=1)
        rim = misfit.offside > _ONE_SIDED
        if rim.mean() > 0.4 or np.quantile(sizes[rim], 0.9) < _RAGGED * max(np.quantile(sizes[~rim], 0.9), 1):
            break
        # A subset that reaches over an edge correlates with the background too.
        dropped[misfit.points[rim]] = True
        misfit = _misfit_among(positions, values, np.flatnonzero(~dropped))
    return dropped | _wild_clusters(positions, values, ~dropped, misfit, resolution)


def _wild_clusters(positions: Array, values: Array, kept: Array, misfit: _Misfit, resolution: float) -> Array:
    """Points that stand out from a robust fit to many neighbours. Each side of a crack is a majority for its own."""
    wild, rest = np.zeros(len(kept), bool), np.flatnonzero(kept)
    usual = noise_level(misfit.own[:, :-1]).clip(resolution)
    suspects = misfit.points[(abs(misfit.own[:, :-1]) > _SUSPECT * usual).any(axis=1) & kept[misfit.points]]
    if len(suspects) and len(rest) > 2 * _WIDER:
        points = np.append(suspects, rest[:: len(rest) // 300 + 1])
        near = rest[KDTree(positions[rest]).query(positions[points], k=_WIDER + 1)[1][:, 1:]]
        wider = _misfit(positions, values, points, near, _REWEIGHTINGS)
        noise = noise_level(wider.own[len(suspects) :, :-1]).clip(resolution)
        wild[points[_stand_out(wider, noise)]] = True
    return wild


def _stand_out(misfit: _Misfit, noise: Array) -> Array:
    limit = np.maximum(SPIKE_LIMIT * np.maximum(noise, misfit.around[:, :-1]), misfit.step[:, None])
    return (abs(misfit.own[:, :-1]) - limit).max(axis=1) > 0


def _misfit_among(positions: Array, values: Array, points: Array) -> _Misfit:
    near = KDTree(positions[points]).query(positions[points], k=_NEIGHBOURS + 1)[1]
    return _misfit(positions, values, points, points[near[:, 1:]])


def _spikes(positions: Array, values: Array, spacing: float, resolution: float) -> tuple[Array, _Misfit]:
    """Points that stand alone, or stand out from the noise, from their neighbours' misfit and from the local slope.

    The last two spare the steep fields beside holes and in ligaments, which the neighbours share.
    """
    distances, near = KDTree(positions).query(positions, k=_NEIGHBOURS + 1)
    spikes = distances[:, 3] > _STRAY * spacing
    misfit = first = _misfit(positions, values, np.arange(len(positions)), near[:, 1:])
    noise = noise_level(misfit.own[:, :-1]).clip(resolution)
    for _ in range(_PASSES):
        found = misfit.points[_stand_out(misfit, noise)]
        spikes[found] = True
        # A spike can hide a lesser one beside it, so those near it are judged again without it.
        points = np.flatnonzero(~spikes & np.isin(near, found).any(axis=1))
        rest = np.flatnonzero(~spikes)
        if not len(points) or len(rest) <= _NEIGHBOURS:
            break
        nearest = KDTree(positions[rest]).query(positions[points], k=_NEIGHBOURS + 1)[1]
        misfit = _misfit(positions, values, points, rest[nearest[:, 1:]])
    return spikes, first


def shape_scatter(positions: Array, footprint: float) -> float:
    """The standard deviation of the shape along its normal, judged from points far enough apart to err separately."""
    _, apart = np.unique(np.floor(positions[:, :2] / (0.75 * footprint)), axis=0, return_index=True)
    points = positions[apart] if len(apart) > 2 * _NEIGHBOURS else positions
    near = KDTree(points).query(points, k=_NEIGHBOURS + 1)[1][:, 1:]
    return float(noise_level(_misfit(points, points[:, :0], np.arange(len(points)), near).own)[0])


def _misfit(positions: Array, values: Array, points: Array, near: Array, reweightings: int = 0) -> _Misfit:
    chunks = [slice(start, start + _CHUNK) for start in range(0, len(points), _CHUNK)]
    fits = [_fit(positions, values, points[chunk], near[chunk], reweightings) for chunk in chunks]
    return _Misfit(points, *map(np.concatenate, zip(*fits)))


def _fit(positions: Array, values: Array, points: Array, near: Array, reweightings: int) -> tuple[Array, ...]:
    offsets = positions[near] - positions[points, None]
    centred = offsets - offsets.mean(axis=1, keepdims=True)
    height, s, t = np.moveaxis(offsets @ np.linalg.eigh(centred.mT @ centred)[1], 2, 0)
    radius = np.hypot(s, t).max(axis=1, keepdims=True) + 1e-12
    s, t = s / radius, t / radius
    basis = np.stack([np.ones_like(s), s, t, s * s, s * t, t * t], axis=2)
    readings = np.concatenate([values[near] - values[points, None], height[..., None]], axis=2)
    # A robust fit starts from the neighbours' median, which a minority cannot move.
    left = readings - np.median(readings, axis=1, keepdims=True)
    weights = np.ones(near.shape)
    for _ in range(reweightings + 1):
        if reweightings:
            scale = MAD_TO_STD * np.median(abs(left[..., :-1]), axis=1, keepdims=True) + 1e-12
            weights = 1 / (1 + ((left[..., :-1] / scale) ** 2).mean(axis=2) / 4) ** 2  # Geman and McClure's
        weighted = basis.mT * weights[:, None]
        inverse = np.linalg.inv(weighted @ basis + 1e-8 * np.eye(6))
        coefficients = inverse @ (weighted @ readings)
        left = readings - basis @ coefficients
    around = MAD_TO_STD * np.median(abs(left), axis=1)
    step = np.linalg.norm(coefficients[:, 1:3, :-1], axis=(1, 2)) * np.hypot(s[:, 0], t[:, 0])
    offside = np.hypot(s.mean(axis=1), t.mean(axis=1))
    return -coefficients[:, 0] / np.sqrt(1 + inverse[:, :1, 0]), around, step, offside
