"""A sine on top of a slow drift, in series that may be unevenly sampled."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shm_core.records import Array

NEIGHBOURS = 12  # spectral lines on each side, from which the noise at one is judged


def period(times: Array) -> float:
    """The time from one frame to the next. On a coarse clock that is the mean step, leaving out dropped frames."""
    steps = np.diff(times)
    return float(steps[steps <= 1.75 * np.median(steps)].mean())


def duration(times: Array) -> float:
    return float(np.ptp(times) + period(times))


def drift_terms(times: Array, cycles: float) -> Array:
    """(n, k): polynomials too slow to imitate a wave of so many cycles."""
    return np.polynomial.legendre.legvander(2 * (times - times[0]) / np.ptp(times) - 1, int(np.clip(cycles // 2, 1, 6)))


def tone(times: Array, frequency: float) -> Array:
    return np.exp(2j * np.pi * frequency * times)


def with_side_lines(wave: Array, times: Array) -> list[Array]:
    """The wave, and copies a few spectral lines away, at which there is only noise."""
    return [wave * tone(times, line / duration(times)) for line in (0, -3, -2, 2, 3)]


def fit_wave(series: Array, wave: Array, drift: Array) -> tuple[Array, Array]:
    """The complex c for which Re(c·wave) and a drift come closest to each series (n, …), and what they leave."""
    design = np.column_stack([drift, wave.real, -wave.imag])
    terms = np.linalg.pinv(design).astype(series.dtype) @ series
    return terms[-2] + 1j * terms[-1], series - design.astype(series.dtype) @ terms


def spectrum(series: Array, times: Array) -> tuple[Array, Array]:
    """Frequencies, and the power of all the series (n, k) at each. A dropped frame counts as no signal."""
    step = period(times)
    slots = np.r_[0, np.round(np.diff(times) / step).clip(1).cumsum()].astype(int)
    count = slots[-1] + 1
    drift = np.linalg.qr(drift_terms(times, 8))[0]
    window = np.sin(np.pi * (slots + 0.5) / count) ** 2
    even, power = np.zeros(count), np.zeros(count // 2 + 1)
    for column in series.T:
        even[slots] = (column - drift @ (column @ drift)) * window
        power += abs(np.fft.rfft(even)) ** 2
    return np.fft.rfftfreq(count, np.ptp(times) / slots[-1]), power


def prominence(power: Array) -> Array:
    """Each peak over the noise on its louder side, since a drift raises only one; zero at other lines."""
    padded = np.pad(power, NEIGHBOURS + 2, mode="reflect")
    medians = np.median(sliding_window_view(padded, NEIGHBOURS), axis=1)
    noise = np.maximum(medians[: len(power)], medians[-len(power) :])
    is_peak = power >= sliding_window_view(np.pad(power, 1, mode="edge"), 3).max(axis=1)
    return is_peak * power / (noise + 1e-12 * power.max() + 1e-300)


def refined(series: Array, times: Array, frequency: float) -> float:
    """The frequency, within a spectral line of this one, whose sine fits the series (n,) best."""
    step = 0.25 / duration(times)
    drift = drift_terms(times, frequency * duration(times))
    for _ in range(5):
        trials = frequency + step * np.arange(-4, 5)
        frequency = min(trials, key=lambda trial: (fit_wave(series, tone(times, trial), drift)[1] ** 2).sum())
        step /= 4
    return float(frequency)
