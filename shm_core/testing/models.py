"""What a model must do."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.stats import mannwhitneyu

from shm_core import registry
from shm_core.learning.locator import Locator, find_weights
from shm_core.learning.task import Examples, TrainingTask
from shm_core.learning.weights import Manifest, Weights
from shm_core.testing import specimens
from shm_core.testing.trials import Trial, Untried, expect, expect_pure

EPOCHS = 8
LEAST_RANKING = 0.7  # the chance that a damaged cell outranks a sound one; 0.5 is guessing


@cache
def _examples(trial: Trial) -> Examples:
    return Examples(specimens.cases()[:1], registry.load("graph-builder", trial.plugin.graph_builder))


@cache
def _weights(trial: Trial) -> Weights:
    """Briefly trained, and read back from a file."""
    arrays = trial.plugin.fit(TrainingTask(_examples(trial), _examples(trial), epochs=EPOCHS))
    manifest = Manifest("probe", trial.offer.plugin.name, trial.plugin.graph_builder, list("uvw"), {})
    manifest = replace(manifest, scored=list(specimens.cases()[0].layout.scored))
    Weights(manifest, arrays).save(trial.folder / "weights.safetensors")
    return Weights.load(trial.folder / "weights.safetensors")


def learns(trial: Trial) -> None:
    """from its weights file alone, it ranks the damage that it was trained on above sound material"""
    locator = Locator(_weights(trial))
    cases = specimens.cases()[0]
    rng = np.random.default_rng(1)
    numbers = range(len(cases.defects))
    predicted = np.array([locator(cases.residual(case, rng)).probability for case in numbers])
    damaged = np.array([cases.truth(case).probability > 0.5 for case in numbers])
    expect(predicted.shape == damaged.shape, f"it gives {predicted.shape[2]} depth bins, not {damaged.shape[2]}")
    ranking = mannwhitneyu(predicted[damaged], predicted[~damaged]).statistic / (damaged.sum() * (~damaged).sum())
    expect(ranking > LEAST_RANKING, f"a damaged cell outranks a sound one only {ranking:.0%} of the time")


def predicts_on_another_part(trial: Trial) -> None:
    """it predicts on a part of another size, the same twice, and changes no input"""
    expect_pure(Locator(_weights(trial)), specimens.cases()[1].residual(0, np.random.default_rng(0)))


def training_is_seeded(trial: Trial) -> None:
    """the same seed gives the same weights"""
    first, second = (trial.plugin.fit(TrainingTask(_examples(trial), _examples(trial), epochs=1)) for _ in range(2))
    for name, array in first.items():
        same = array.shape == second[name].shape and np.allclose(array, second[name], 1e-2, 1e-3, equal_nan=True)
        expect(same, f"'{name}' differs between two runs")


def shipped_weights_load(trial: Trial) -> None:
    """the weights that it ships load, and are for the sensors that it says"""
    if not trial.plugin.shipped:
        raise Untried("it ships none")
    for name, path in trial.plugin.shipped.items():
        Locator(find_weights(name.partition(".")[0], trial.offer.plugin.name, None, path)[1])


CHECKS = (learns, predicts_on_another_part, training_is_seeded, shipped_weights_load)
