"""Score a model on simulated cases."""

from collections.abc import Sequence

import numpy as np

from shm_core.learning.dataset import PartCases
from shm_core.learning.locator import Locator


def mean_f1(locator: Locator, parts: Sequence[PartCases], seed: int) -> float:
    """The damaged class's F1, averaged over the damaged cases with fresh noise."""
    rng, scores = np.random.default_rng(seed), []
    for part in parts:
        build = locator.builder.prepare(part.layout)
        for case in range(len(part.defects)):
            flagged = locator.predict(build(part.residual(case, rng))).ravel() > 0.5
            truth = part.truth(case).probability.ravel()
            scores.append(2 * truth[flagged].sum() / (truth.sum() + flagged.sum() + 1e-9))
    return float(np.mean(scores))
