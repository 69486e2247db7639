"""The wave to lock in to: a sine found in the film itself, or the load as it was recorded."""

import math
from dataclasses import dataclass

import numpy as np

from shm_core.errors import InputError
from shm_core.records import Array
from shm_ir import tones
from shm_ir.films import Film
from shm_ir.timing import LoadSignal

MIN_FRAMES, MIN_CYCLES = 24, 5
TILES = 12  # along each side of the image
PROMINENT = 40  # a load's power over that of the noise beside it
FREQUENCY_TOLERANCE = 0.02
UNSTEADY = 0.2  # scatter of the response along the film; it costs 2 to 4% of the signal
SINE_SHARE = 0.993  # of a load's variance; a triangular wave has 0.986


@dataclass(frozen=True)
class Reference:
    wave: Array  # (frames,) complex: its real part is the load, from -1 to 1
    frequency: float
    extremes: tuple[float, float] | None = None  # of a recorded load


def find_reference(film: Film, times: Array, frequency: float | None, log: LoadSignal | None) -> Reference:
    if len(times) < MIN_FRAMES:
        raise InputError(film.path, f"has too few frames for a lock-in: {len(times)}, not {MIN_FRAMES}")
    if log:
        reference = _recorded(log, times)
        _check_frequency(film, times, reference.frequency)
    elif frequency:
        _check_frequency(film, times, frequency)
    tiles = _tile_means(film)
    if log:
        _check_follows(film, tiles, times, reference)
    else:
        frequency = _detected(film, tiles, times, frequency)
        frequency = tones.refined(_combined(tiles, times, tones.tone(times, frequency), frequency), times, frequency)
        _check_frequency(film, times, frequency)
        reference = Reference(tones.tone(times, frequency), frequency)
    _check_steady(film, _combined(tiles, times, reference.wave, reference.frequency), times, reference)
    return reference


def _tile_means(film: Film) -> Array:
    """(frames, tiles): the change since the first frame, in which a weak signal stands out."""
    height, width = (math.ceil(side / TILES) for side in film.plane)
    columns, first = np.arange(0, film.plane[1], width), np.zeros(film.plane)
    means = np.zeros((len(film.frames), TILES, len(columns)), np.float32)
    for frames, rows, values in film.blocks():
        if frames.start == 0:
            first[rows] = np.nan_to_num(values[0], posinf=0, neginf=0)
        for band in range(rows.start // height, (rows.stop - 1) // height + 1):
            part = slice(max(band * height - rows.start, 0), (band + 1) * height - rows.start)
            sums = values[:, part].sum(axis=1, dtype=np.result_type(values, np.float32))
            if not np.isfinite(sums).all():
                sums = np.where(np.isfinite(values[:, part]), values[:, part], first[rows][part]).sum(axis=1)
            means[frames, band] += np.add.reduceat(sums - first[rows][part].sum(axis=0), columns, axis=1)
    return np.nan_to_num(means.reshape(len(means), -1) / (height * width), copy=False, posinf=0, neginf=0)


def _combined(tiles: Array, times: Array, wave: Array, frequency: float) -> Array:
    """One series, in which each tile counts by its share of the signal."""
    amplitudes = tones.fit_wave(tiles, wave, tones.drift_terms(times, frequency * tones.duration(times)))[0]
    weights = (amplitudes * np.exp(-0.5j * np.angle((amplitudes.astype(complex) ** 2).sum()))).real
    return (tiles @ (weights / (abs(weights).sum() or 1)).astype(tiles.dtype)).astype(float)


def _detected(film: Film, tiles: Array, times: Array, given: float | None) -> float:
    """Even a given frequency is looked for, since the camera's clock and the machine's differ."""
    lines, power = tones.spectrum(tiles, times)
    # Some cameras' frames alternate slightly, which makes a tone at the Nyquist frequency.
    usable = (lines > 2.5 * lines[1]) & (lines < lines[-1] - 1.5 * lines[1])
    peaks = np.flatnonzero((tones.prominence(power) > PROMINENT) & usable)
    if not len(peaks):
        frame = film.first_frame()
        if np.mean(frame == frame.max()) > 0.05 and np.median(frame) == frame.max():
            raise InputError(film.path, "no load cycle found: most of the image is at one value, as if saturated")
        needed = f"it needs at least {MIN_CYCLES} cycles, below {lines[-1]:.3g} Hz"
        raise InputError(film.path, f"no load cycle found in its {film.extent}; {needed}")
    peaks = peaks[np.argsort(-power[peaks])]
    near = peaks[abs(lines[peaks] - given) <= FREQUENCY_TOLERANCE * given + lines[1]] if given else peaks
    if not len(near) or power[near[0]] < 1e-3 * power[peaks[0]]:
        raise InputError(
            film.path,
            f"no load cycle found at {given:g} Hz, but one at {lines[peaks[0]]:.3g} Hz; "
            f"check 'frequency', and the frame rate of {2 * lines[-1]:.3g} a second",
        )
    return float(lines[near[0]])


def _check_frequency(film: Film, times: Array, frequency: float) -> None:
    duration, rate = tones.duration(times), 1 / tones.period(times)
    if frequency > rate / 2 - 1 / duration:
        raise InputError(
            film.path,
            f"a load of {frequency:.4g} Hz is not safely below the Nyquist frequency, "
            f"half of {rate:.4g} frames a second; film faster or load more slowly",
        )
    if (cycles := frequency * duration) < MIN_CYCLES - 0.1:
        raise InputError(film.path, f"has too few load cycles: {cycles:.1f} at {frequency:.4g} Hz, not {MIN_CYCLES}")


def _recorded(log: LoadSignal, times: Array) -> Reference:
    from scipy.interpolate import CubicSpline

    if len(log.times) < MIN_FRAMES or log.times[-1] < times[-1] - 2 * tones.period(times):
        raise InputError(
            log.path, f"has {len(log.times)} rows over {log.times[-1]:.4g} s, for {times[-1]:.4g} s of film"
        )
    during = (log.times >= times[0]) & (log.times <= times[-1])
    own, load = log.times[during], log.load[during]
    if len(load) < MIN_FRAMES or not np.ptp(load):
        raise InputError(log.path, "no load cycle found: the load does not change while the film runs")
    even = np.linspace(times[0], times[-1], 4 * max(len(own), len(times)))
    at = CubicSpline(log.times, log.load)
    lines, power = tones.spectrum(at(even)[:, None], even)
    frequency = tones.refined(load, own, lines[1 + power[1:].argmax()])
    amplitude, left = tones.fit_wave(load, tones.tone(own, frequency), np.ones((len(own), 1)))
    if left.var() < (1 - SINE_SHARE) * load.var():
        middle = np.mean(load - (amplitude * tones.tone(own, frequency)).real)
        half = abs(amplitude)
        quadrature = (amplitude * tones.tone(times, frequency)).imag
    else:
        middle, half = (load.max() + load.min()) / 2, np.ptp(load) / 2
        hilbert = np.fft.irfft(-1j * np.fft.rfft(at(even) - load.mean()), len(even))
        quadrature = np.interp(times, even, hilbert)
    return Reference((at(times) - middle + 1j * quadrature) / half, frequency, (middle - half, middle + half))


def _check_follows(film: Film, tiles: Array, times: Array, reference: Reference) -> None:
    drift = tones.drift_terms(times, reference.frequency * tones.duration(times))
    own, *beside = (
        (abs(tones.fit_wave(tiles, wave, drift)[0]) ** 2).sum() for wave in tones.with_side_lines(reference.wave, times)
    )
    if own <= PROMINENT / 2 * np.median(beside):
        raise InputError(film.path, "no load cycle found that follows the 'load_signal'")


def _check_steady(film: Film, series: Array, times: Array, reference: Reference) -> None:
    """That the film follows the wave in the same way from start to end."""
    wave, cycles = reference.wave, reference.frequency * tones.duration(times)
    whole, left = tones.fit_wave(series, wave, tones.drift_terms(times, cycles))
    swing = (whole * wave).real
    pieces = np.array_split(np.arange(len(times)), int(np.clip(cycles // 2, 2, 12)))
    excess = 0.0
    for piece in pieces:
        departure, noise = tones.fit_wave(left[piece], wave[piece], tones.drift_terms(times[piece], 0))
        excess += ((departure * wave[piece]).real ** 2).sum() - 6 * noise.var()
    if excess > UNSTEADY**2 * (swing**2).sum():
        remedy = "Do both keep the same time?" if reference.extremes else "Give the 'times' or the 'load_signal'"
        raise InputError(
            film.path,
            "its load cycle is not steady: frames were dropped without time stamps, or the load starts, stops or "
            f"wanders. Choose a steady run of 'frames'. {remedy}",
        )
