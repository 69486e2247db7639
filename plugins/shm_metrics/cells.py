"""A damage map's cells: one for each site and depth bin."""

import numpy as np

from shm_core.errors import ShmError
from shm_core.records import Array, DamageMap


def check_alike(truth: DamageMap, predicted: DamageMap) -> None:
    shape = truth.probability.shape
    if predicted.probability.shape != shape:
        raise ShmError(
            f"the truth has {shape} sites and depth bins, but the prediction has {predicted.probability.shape}"
        )


def classified(truth: DamageMap, predicted: DamageMap) -> tuple[Array, Array, Array]:
    """Which cells (sites, bins) are damaged, which are flagged, and their volumes."""
    check_alike(truth, predicted)
    shape = truth.probability.shape
    volumes = np.broadcast_to((truth.sites.areas * truth.sites.thickness / shape[1])[:, None], shape)
    return truth.probability > 0.5, predicted.probability > 0.5, volumes
