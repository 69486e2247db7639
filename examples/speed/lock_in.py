"""From a film's file to its map of amplitudes: shm's whole reading, and an FFT along time."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from inputs import FILM, films
from scipy import fft
from timing import timed

from shm_core.records import Array, Measurement
from shm_core.settings import validate
from shm_ir import tones
from shm_ir.films import open_film
from shm_ir.lock_in import lock_in
from shm_ir.reading import read_measurement
from shm_ir.settings import IrSettings


def _own(path: Path) -> Measurement:
    """It also finds the frequency, removes drift, screens the pixels and estimates the noise."""
    settings = {"film": path.name, "frame_rate": FILM.frame_rate, "kelvin_per_count": 0.01, "ambient": 296}
    return read_measurement(validate(IrSettings, settings, path))


def _peer(path: Path) -> Array:
    """In single precision, and told the frequency."""
    frames = np.load(path).astype(np.float32)
    return fft.rfft(frames, axis=0)[round(FILM.frequency * len(frames) / FILM.frame_rate)] * 2 / len(frames)


def measure(folder: Path) -> dict[str, Any]:
    long, short = films(folder)
    figures: dict[str, Any] = {
        name: timed(partial(_own, path), 2)[1] for name, path in (("short", short), ("own", long))
    }
    expected, figures["peer"] = timed(partial(_peer, long))
    times = np.arange(FILM.frames) / FILM.frame_rate
    found = lock_in(open_film([long]), times, tones.tone(times, FILM.frequency), FILM.frequency).amplitude
    difference = np.quantile(abs(found - expected), 0.99) / np.quantile(abs(expected), 0.99)
    assert difference < 0.05, f"the two maps differ by {difference:.1%}"
    return figures
