"""From the files that [sensor.ir] names to one Measurement."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from shm_core.records import Measurement
from shm_core.tables import read_table
from shm_ir.channels import STRESS, TEMPERATURE
from shm_ir.settings import IrSettings


def read_measurement(settings: IrSettings) -> Measurement:
    now = _read(settings.stress or settings.temperature, settings)
    return replace(now, baseline=_read(settings.baseline, settings)) if settings.baseline else now


def _read(paths: Sequence[Path], settings: IrSettings) -> Measurement:
    rows = np.vstack([read_table(path).values for path in paths])
    valid = np.isfinite(rows).all(axis=1)
    step = float(np.median(KDTree(rows[valid, :3]).query(rows[valid, :3][::7], 2)[0][:, 1]))
    quality: dict[str, float | int | str] = {"sign_known": 1}
    if settings.ambient:
        quality["ambient"] = settings.ambient
    channel = STRESS if settings.stress else TEMPERATURE
    return Measurement(rows[:, :3], (channel,), rows[:, 3:], valid, footprint=step, quality=quality)
