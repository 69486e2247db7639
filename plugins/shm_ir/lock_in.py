"""A least-squares lock-in of every pixel, in one pass over the film."""

from dataclasses import dataclass

import numpy as np

from shm_core.records import Array
from shm_ir import tones
from shm_ir.films import Film

CACHED_VALUES = 2**17
PHASES = 32  # a travel of ten pixels then blurs each by at most one


@dataclass(frozen=True)
class LockIn:
    """Images (height, width), in the film's unit. A pixel that is ever not finite is nan."""

    amplitude: Array  # complex, zero to peak: the pixel follows Re(amplitude·wave)
    error: Array  # standard deviation of either part of it
    draws: Array  # (k, height, width), complex, of that error, with all that neighbours share
    scatter: Array  # standard deviation of one frame about the fit
    mean: Array
    lowest: Array
    highest: Array


def lock_in(film: Film, times: Array, wave: Array, frequency: float) -> LockIn:
    """Fit a drift and the complex `wave` (frames,), whose main frequency is given, to each pixel."""
    drift = tones.drift_terms(times, frequency * tones.duration(times))
    waves = tones.with_side_lines(wave, times)
    basis, factor = np.linalg.qr(np.column_stack([drift, *(part for w in waves for part in (w.real, -w.imag))]))
    first, sums, squares, lowest, highest = _accumulate(film, basis.T.astype(np.float32))

    # With the design as Q·R, the sums are Qᵀ·film. The wave's two columns come after the drift's, so the last 2×2 block
    # of R gives its amplitude. The side lines follow, and hold noise alone.
    fitted = drift.shape[1] + 2
    solving = np.linalg.inv(factor[fitted - 2 : fitted, fitted - 2 : fitted])
    gain = np.linalg.norm(solving) / np.sqrt(2)
    real, imaginary = solving @ sums[fitted - 2 : fitted]
    scatter = np.sqrt((squares - (sums[:fitted].astype(float) ** 2).sum(axis=0)).clip(0) / (len(times) - fitted))
    mean = first + basis[0, 0] * sums[0]
    draws = float(gain) * (sums[fitted::2] + 1j * sums[fitted + 1 :: 2])
    images = (real + 1j * imaginary, gain * scatter, draws, scatter, mean, lowest, highest)
    return LockIn(*(film.upright(image.reshape(*image.shape[:-1], *film.plane)) for image in images))


def folded(film: Film, times: Array, wave: Array) -> tuple[Array, Array, Array]:
    """The mean frame (b, height, width) at each of a few phases, less an even drift; the wave then; and how many."""
    phases = min(PHASES, len(times) // 3)
    bins = np.unique((np.angle(wave) * phases / (2 * np.pi)).round() % phases, return_inverse=True)[1]
    counts = np.bincount(bins)
    means = (bins == np.arange(len(counts))[:, None]) / counts[:, None]
    ramp = times - times.mean()
    slope = np.linalg.pinv(np.column_stack([ramp, np.ones_like(ramp), wave.real, wave.imag]))[0]
    first, sums = _accumulate(film, (means - np.outer(means @ ramp, slope)).astype(np.float32))[:2]
    return film.upright((first + sums).reshape(-1, *film.plane)), means @ wave, counts


def _accumulate(film: Film, weights: Array) -> tuple[Array, Array, Array, Array, Array]:
    """For each pixel: its first value; the weighted sums and the squares of its changes from that; and its extremes."""
    count = film.plane[0] * film.plane[1]
    first = np.zeros(count, np.result_type(film.dtype, np.float32))
    sums = np.zeros((len(weights), count), np.float32)
    squares = np.zeros(count)
    lowest, highest = np.full(count, np.inf), np.full(count, -np.inf)
    for frames, rows, block in film.blocks():
        values = block.reshape(len(block), -1)
        offset = rows.start * film.plane[1]
        own = np.ascontiguousarray(weights[:, frames])
        step = max(CACHED_VALUES // len(values), 16)
        for start in range(0, values.shape[1], step):  # a piece that stays in the processor's cache
            piece = values[:, start : start + step]
            pixels = slice(offset + start, offset + start + piece.shape[1])
            if frames.start == 0:
                first[pixels] = piece[0]
            change = piece.astype(first.dtype, order="C")
            change -= first[pixels]
            change = change.astype(np.float32, copy=False)
            sums[:, pixels] += own @ change
            squares[pixels] += np.einsum("ij,ij->j", change, change)
            np.minimum(lowest[pixels], piece.min(axis=0), out=lowest[pixels])
            np.maximum(highest[pixels], piece.max(axis=0), out=highest[pixels])
    sums[:, ~np.isfinite(squares)] = np.nan
    return first, sums, squares, lowest, highest
