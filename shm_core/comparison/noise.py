"""Several sensors' readings and noise, laid end to end."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shm_core.records import Array, Noise


@dataclass(frozen=True)
class JointNoise:
    """Several sensors' noise, on their readings laid end to end in rows (k, n)."""

    noises: Sequence[Noise]
    shapes: Sequence[tuple[int, ...]]
    strengths: tuple[float, ...] = ()  # of each band of the nuisance, as a share of its priors; by default in full

    @property
    def log_determinant(self) -> float:
        return sum(noise.log_determinant for noise in self.noises)

    def whiten(self, rows: Array) -> Array:
        return np.hstack([noise.whiten(part) for noise, part in zip(self.noises, split(rows, self.shapes))])

    def weigh(self, white: Array) -> Array:
        parts = zip(self.noises, split(white, self.shapes))
        return join([noise.weigh(part.reshape(len(white), -1)) for noise, part in parts])

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        return join([noise.sample(rng, count) for noise in self.noises])


@dataclass(frozen=True)
class IndependentNoise:
    """Errors that are unrelated from one reading to the next."""

    deviations: Array  # (m, c)

    @property
    def log_determinant(self) -> float:
        return 2 * float(np.log(self.deviations).sum())

    def whiten(self, fields: Array) -> Array:
        return (fields / self.deviations).reshape(len(fields), -1)

    def weigh(self, white: Array) -> Array:
        return white.reshape(-1, *self.deviations.shape) / self.deviations

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        return rng.normal(size=(count, *self.deviations.shape)) * self.deviations


def split(rows: Array, shapes: Sequence[tuple[int, ...]]) -> list[Array]:
    """(…, n) to each sensor's (…, m, c)."""
    ends = np.cumsum([np.prod(shape) for shape in shapes])[:-1]
    return [part.reshape(*rows.shape[:-1], *shape) for part, shape in zip(np.split(rows, ends, axis=-1), shapes)]


def join(fields: Sequence[Array]) -> Array:
    """Each sensor's (…, m, c) to (…, n)."""
    return np.concatenate([field.reshape(*field.shape[:-2], np.prod(field.shape[-2:])) for field in fields], axis=-1)
