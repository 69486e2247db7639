"""DIC noise, estimated from each test: uneven over the face, mixed between components, and rich in long waves.

The covariance between cells is a sum of white noise and four Gaussian kernels. In the eigenvectors of a typical
such sum each term is nearly diagonal, as it would be in a Fourier basis on a face with no edges or gaps, so the
five variances are quick to fit by maximum likelihood.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from shm_core.records import Array

LENGTHS = (0.35, 0.9, 2.0, 5.0)  # of the kernels, in subsets
TYPICAL = np.array([0.1, 1.0, 0.15, 0.4, 0.3])  # variances: white, then each kernel
FLOOR_SHARES = np.array([0.1, 0.1, 1.0, 1.0, 1.0])
LOAD_BIAS = 0.2  # of one frame's noise: the least error that comes with the load and never averages out
# How many readings' worth of trust the expected spectrum gets, and how far the long waves may exceed it.
TRUST_WITH_REPEATS, TRUST_WITHOUT = 25.0, 2.0
CAP_WITH_REPEATS, CAP_WITHOUT = 3.0, 8.0


@dataclass(frozen=True)
class SpectralNoise:
    basis: Array  # (m, m)
    gain: Array  # (m,)
    unmixing: Array  # (c, c)
    deviations: Array  # (m, c)
    log_determinant: float

    def whiten(self, fields: Array) -> Array:
        waves = _along_cells(self.basis.T, fields @ self.unmixing / self.gain[:, None])
        return (waves / self.deviations).reshape(len(fields), -1)

    def weigh(self, white: Array) -> Array:
        waves = white.reshape(-1, *self.deviations.shape) / self.deviations
        return _along_cells(self.basis, waves) / self.gain[:, None] @ self.unmixing.T

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        waves = rng.normal(size=(count, *self.deviations.shape)) * self.deviations
        return _along_cells(self.basis, waves) * self.gain[:, None] @ np.linalg.inv(self.unmixing)


def _along_cells(matrix: Array, fields: Array) -> Array:
    """In single precision, as the basis is."""
    rows = np.ascontiguousarray(fields.mT, np.float32).reshape(-1, fields.shape[1])
    return (rows @ matrix.T).reshape(len(fields), fields.shape[2], len(matrix)).mT


class NoiseEstimator:
    """For cells at `centres`, each the mean of `counts` points that scatter about it with variance `spreads`."""

    def __init__(
        self, centres: Array, spreads: Array, counts: Array, subset: float, repeats: Array | None, averaging: float
    ) -> None:
        squares = cdist(centres, centres, "sqeuclidean").astype(np.float32)
        spread = (spreads[:, None] + spreads).astype(np.float32)
        kernels = [np.diag(1 / counts).astype(np.float32)]
        for length in LENGTHS:
            width = spread + np.float32((length * subset) ** 2)
            # The limit keeps denormal numbers, which are very slow, out of the products.
            kernels.append(np.float32((length * subset) ** 2) / width * np.exp(-np.minimum(squares / (2 * width), 25)))
        basis = linalg.eigh(np.tensordot(TYPICAL.astype(np.float32), kernels, 1), driver="evd", check_finite=False)[1]
        self.spectra = np.stack([(basis * (kernel @ basis)).sum(axis=0) for kernel in kernels], axis=1).clip(0)
        self.basis = basis
        self.short = slice(0, max(1, int(0.7 * len(centres))))
        self._smoothing = kernels[3] / kernels[3].sum(axis=1, keepdims=True)
        self._expected_roughness = self.basis[:, self.short] ** 2 @ (self.spectra @ TYPICAL)[self.short] + 1e-12
        self._least_scale = 1 + LOAD_BIAS**2 / averaging
        self._from_repeats = None
        if repeats is not None and repeats.any():
            gain, unmixing = self._unevenness(repeats)
            energy = self._energy(repeats, gain, unmixing)
            self._from_repeats = gain, unmixing, self._fit(energy, self._expected(energy), 0.1, np.inf)

    def __call__(self, unexplained: Array, floor: Array) -> SpectralNoise:
        if self._from_repeats:
            gain, unmixing, shape = self._from_repeats
            energy = self._energy(unexplained[None], gain, unmixing)
            scale = np.maximum((energy / (self.spectra @ shape))[self.short].mean(axis=0), self._least_scale)
            # Short waves are nearly free of damage, so they alone set the level.
            expected = scale * np.maximum(shape, 0.02 * shape.max(axis=0) * FLOOR_SHARES[:, None])
            trust, cap = TRUST_WITH_REPEATS, CAP_WITH_REPEATS
        else:
            gain, unmixing = self._unevenness(unexplained[None] + 1e-3 * self._jitter(floor))
            energy = self._energy(unexplained[None], gain, unmixing)
            expected, trust, cap = self._expected(energy), TRUST_WITHOUT, CAP_WITHOUT
        least = FLOOR_SHARES[:, None] * (floor**2 @ unmixing**2)
        expected = np.maximum(expected, least)
        fitted = np.maximum(self._fit(energy, expected, trust, cap), least)
        variances = self.spectra @ fitted
        surprise = trust * (np.log(fitted / expected) + expected / fitted - 1).sum()
        scaling = len(floor) * np.log(gain).sum() - len(gain) * np.linalg.slogdet(unmixing)[1]
        log_determinant = np.log(variances).sum() + 2 * scaling + surprise
        return SpectralNoise(self.basis, gain, unmixing, np.sqrt(variances), float(log_determinant))

    def _jitter(self, floor: Array) -> Array:
        """Keeps the estimate defined on data with no noise at all."""
        return np.random.default_rng(0).normal(size=(len(self.basis), len(floor))) * floor

    def _unevenness(self, draws: Array) -> tuple[Array, Array]:
        """The gain of each cell and the matrix that unmixes the components, both from the short waves."""
        short = self.basis[:, self.short]
        rough = _along_cells(short, _along_cells(short.T, draws)) / np.sqrt(self._expected_roughness)[:, None]
        flat = rough.reshape(-1, draws.shape[2])
        deviations = flat.std(axis=0) + 1e-6 * flat.std()
        correlation = 0.99 * (flat / deviations).T @ (flat / deviations) / len(flat) + 0.01 * np.eye(len(deviations))
        values, vectors = np.linalg.eigh(correlation)
        unmixing = (vectors / np.sqrt(values)) @ vectors.T / deviations[:, None]
        return np.sqrt(self._smoothing @ ((rough @ unmixing) ** 2).mean(axis=(0, 2))).clip(0.5, 4), unmixing

    def _energy(self, draws: Array, gain: Array, unmixing: Array) -> Array:
        return (_along_cells(self.basis.T, draws @ unmixing / gain[:, None]) ** 2).mean(axis=0)

    def _expected(self, energy: Array) -> Array:
        """The typical variances (5, c), at the level of the middle waves."""
        middle = slice(len(energy) // 3, self.short.stop + 1)
        return TYPICAL[:, None] * ((energy / (self.spectra @ TYPICAL)[:, None])[middle].mean(axis=0) + 1e-12)

    def _fit(self, energy: Array, expected: Array, trust: float, cap: float) -> Array:
        """The likeliest variances (5, c), under an inverse-gamma prior about the `expected` ones."""
        variances = expected.copy()
        for _ in range(40):  # to where the posterior's slope in each variance is zero
            inverse = 1 / (self.spectra @ variances)
            explained = variances**2 * (self.spectra.T @ (energy * inverse**2))
            variances = (explained + trust * expected) / (variances * (self.spectra.T @ inverse) + trust)
            variances[2:] = np.minimum(variances[2:], cap * expected[2:])
        return variances
