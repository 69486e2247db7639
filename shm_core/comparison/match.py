"""A prediction of the readings, and how well it explains them once the nuisance is fitted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from shm_core.comparison.noise import JointNoise
from shm_core.comparison.views import View
from shm_core.records import Array, Defect
from shm_core.twin import Response

RIDGE = 1e-11  # of each mode's own weight: settles free modes that the readings cannot tell apart
STRENGTHS = np.geomspace(1, 1e-3, 46)  # that are tried for a band, as shares of its priors


@dataclass(frozen=True)
class Prediction:
    """The twin's readings, laid end to end, for one set of defects."""

    responses: tuple[Response, ...]  # one for each load case
    readings: Array  # (n,)
    modes: Array  # (k, n): for one unit of each nuisance; the first is the compliance
    errors: Array  # (j, n): further ways in which these very defects leave the readings unsure, at one deviation each
    variations: tuple[tuple[Array, Array], ...] = ()  # for each case, without cracks: their displacements and readings
    views: tuple[View, ...] = ()  # as they see a part with the `defects`
    defects: tuple[Defect, ...] = ()  # all but cracks

    @property
    def response(self) -> Response:
        return self.responses[0]


class Nuisance:
    """The best amounts of some modes for any whitened residual: least squares, with a Gaussian prior on each."""

    def __init__(self, modes: Array, priors: Array, white: Array) -> None:
        """`white` are the modes, whitened."""
        self.modes, self.priors, self.white = modes, priors, white
        normal = white @ white.T + np.diag(priors**-2.0)
        scale = np.sqrt(normal.diagonal()) + 1e-30
        lower = linalg.cholesky(normal / np.outer(scale, scale) + RIDGE * np.eye(len(scale)), lower=True)
        root = linalg.lapack.dtrtri(lower, lower=True)[0] / scale
        self.covariance = root.T @ root

    def _narrowed(self, some: Array) -> Array:
        """The covariance of some amounts, over their priors'."""
        return self.covariance[np.ix_(some, some)] / np.outer(self.priors[some], self.priors[some])

    def occam(self, some: Array) -> float:
        """The deviance that some of the modes cost, for the freedom that they give."""
        return -float(np.linalg.slogdet(self._narrowed(some))[1])

    def likeliest_strength(self, band: Array, amounts: Array) -> float:
        """The share s of a band's priors under which the residual that gave these `amounts` is likeliest.

        Along each eigenvector, with the data's precision λ and pull g, the deviance is ln(1 + s²λ) − s²g² / (1 + s²λ).
        """
        narrowed, axes = np.linalg.eigh(self._narrowed(band))
        narrowed = narrowed.clip(RIDGE, 1)
        pulls = (amounts[band] / self.priors[band]) @ axes / narrowed
        variances = STRENGTHS[:, None] ** 2
        widening = 1 + variances * (1 / narrowed - 1)
        return float(STRENGTHS[(np.log(widening) - variances * pulls**2 / widening).sum(axis=1).argmin()])

    def amounts(self, white: Array) -> Array:
        return white @ self.white.T @ self.covariance

    def without_free_modes(self, readings: Array) -> Array:
        free = self.modes[~np.isfinite(self.priors)]
        return readings - readings @ np.linalg.pinv(free) @ free

    def clean(self, white: Array) -> Array:
        return white - self.amounts(white) @ self.white


@dataclass(frozen=True)
class Match:
    """How well a prediction explains the measurements."""

    prediction: Prediction
    noise: JointNoise
    nuisance: Nuisance  # the prediction's modes, and then its errors
    amounts: Array  # of those, beyond each one's expected amount
    left: Array  # (n,): what remains unexplained
    white: Array  # the same, whitened
    charged: Array  # the modes whose freedom differs from one match to another: the bands, and the errors

    @property
    def chi_square(self) -> float:
        return float(self.white @ self.white + ((self.amounts / self.nuisance.priors) ** 2).sum())

    @cached_property
    def deviance(self) -> float:
        """Twice the negative log-likelihood. Unlike χ², it compares matches whose noise and errors differ."""
        return self.chi_square + self.noise.log_determinant + self.nuisance.occam(self.charged)

    @property
    def misfit(self) -> float:
        """The root mean square of what is left, over the noise."""
        return float(np.sqrt(np.mean(self.white**2)))

    def sound_draws(self, rng: np.random.Generator, count: int) -> Array:
        """(count, n): what a sound part would give in place of this residual, before any nuisance is removed."""
        priors = self.nuisance.priors
        amounts = rng.normal(size=(count, len(priors))) * np.where(np.isfinite(priors), priors, 0)
        return self.noise.sample(rng, count) + amounts @ self.nuisance.modes
