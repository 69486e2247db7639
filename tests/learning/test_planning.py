import json

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from parts import twin_of
from shm_core import registry
from shm_core.errors import ShmError
from shm_core.learning.planning import detection_curve, plan

SIZES = np.geomspace(1, 10, 100)


def trials(seed):
    return np.random.default_rng(seed).random(len(SIZES)) < expit(logit(0.9) + 4 * np.log(SIZES / 5))


def test_the_curve_is_scikit_learns_logistic_regression():
    theirs = LogisticRegression(C=np.inf, tol=1e-8).fit(np.log(SIZES)[:, None], trials(0))
    ours = detection_curve(SIZES, trials(0))
    assert (ours.intercept, ours.slope) == pytest.approx((theirs.intercept_[0], theirs.coef_[0, 0]), rel=1e-3)


def test_a90_95_lies_above_the_true_a90_about_nineteen_times_in_twenty():
    assert 0.88 <= np.mean([detection_curve(SIZES, trials(seed)).a90_95 > 5 for seed in range(150)]) < 1


def test_less_noise_finds_smaller_voids():
    twin = twin_of(element_size=2)
    (quiet, sharp), (noisy, blunt) = (plan(twin, "dic", noise, trials=40) for noise in ("0.1 um", "0.5 um"))
    assert np.median(quiet.smallest) < 0.7 * np.median(noisy.smallest) and sharp.a90 < blunt.a90
    with pytest.raises(ShmError, match="raise the load"):
        plan(twin, "dic", "1 mm")


def test_the_command_writes_a_plan(shm, tmp_path):
    twin = registry.load("sensor", "dic").example.with_name("twin.toml")
    done = shm("plan", twin, "--force", "3.5 kN", "--noise", "0.2 um", "--trials", 20, cwd=tmp_path)
    assert done.returncode == 0 and "a90/95" in done.stdout, done.stderr
    assert json.loads((tmp_path / "shm-out/plan.json").read_text()) and (tmp_path / "shm-out/plan.html").exists()
    assert "zero" in shm("plan", twin, "--force", 0, "--noise", "0.2 um").stderr
