"""Whitening the nuisance's modes costs most of a match, and much of it is the same from one match to the next."""

from dataclasses import dataclass

import numpy as np

from shm_core.comparison.noise import JointNoise
from shm_core.records import Array

REMEMBERED = 3  # the twin as drawn, the best fit, and a trial


@dataclass(frozen=True)
class _Whitened:
    modes: Array
    white: Array
    samples: Array  # two fixed random rows, whitened alike


class Whitener:
    """Two estimates of one test's noise often differ only by a factor on each whitened value."""

    def __init__(self, readings: int) -> None:
        self._samples = np.random.default_rng(0).normal(size=(2, readings))
        self._earlier: list[_Whitened] = []  # the latest first

    def __call__(self, modes: Array, noise: JointNoise) -> Array:
        samples = noise.whiten(self._samples)
        same = next((own for own in self._earlier if own.modes is modes), None)
        earlier = same or next((own for own in self._earlier if own.modes.shape == modes.shape), None)
        if earlier is None or (factors := _factors(samples, earlier.samples)) is None:
            white = noise.whiten(modes)
        else:
            white = earlier.white * factors
            if not same and len(new := np.flatnonzero((earlier.modes != modes).any(axis=1))):
                white[new] = noise.whiten(modes[new])
        others = [own for own in self._earlier if own is not same]
        self._earlier = [_Whitened(modes, white, samples), *others][:REMEMBERED]
        return white


def _factors(now: Array, then: Array) -> Array | None:
    """(n,): what turns rows that were whitened as `then` into those of `now`, if any factors do."""
    with np.errstate(all="ignore"):
        first, second = now / then
    return first if np.allclose(first, second, rtol=1e-9, atol=0) else None
