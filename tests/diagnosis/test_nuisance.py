"""The nuisance's algebra, against SciPy's Gaussian densities."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from shm_core.comparison.match import STRENGTHS, Nuisance

BAND = np.arange(3, 12)


def deviance(modes, priors, residual):
    covariance = np.eye(len(residual)) + modes.T * priors**2 @ modes
    return -2 * multivariate_normal(cov=covariance).logpdf(residual)


def drawn(seed, strength):
    rng = np.random.default_rng(seed)
    modes, priors = rng.normal(size=(12, 30)), rng.uniform(1, 20, 12)
    amounts = rng.normal(size=12) * at_strength(priors, strength)
    return modes, priors, amounts @ modes + rng.normal(size=30)


def at_strength(priors, strength):
    return priors * np.where(np.isin(np.arange(len(priors)), BAND), strength, 1)


@given(st.integers(0, 1000), st.floats(0.003, 1))
def test_the_fitted_strength_of_a_band_is_the_likeliest(seed, strength):
    modes, priors, residual = drawn(seed, strength)
    nuisance = Nuisance(modes, priors, modes)
    found = nuisance.likeliest_strength(BAND, nuisance.amounts(residual))
    least = min(deviance(modes, at_strength(priors, own), residual) for own in STRENGTHS)
    assert deviance(modes, at_strength(priors, found), residual) == pytest.approx(least, abs=1e-3)


@given(st.integers(0, 1000), st.floats(0.003, 1))
def test_a_band_is_charged_for_its_freedom(seed, strength):
    modes, priors, residual = drawn(seed, strength)

    def charged(own):
        nuisance = Nuisance(modes, own, modes)
        return residual @ nuisance.clean(residual) + nuisance.occam(BAND)

    weaker = at_strength(priors, strength)
    expected = deviance(modes, priors, residual) - deviance(modes, weaker, residual)
    assert charged(priors) - charged(weaker) == pytest.approx(expected, abs=1e-3)
