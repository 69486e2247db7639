"""What is known of one crack's growth law: the stated one as a prior, updated by the crack's own growth.

Over an interval of ΔN cycles, ∫ d(length) / Σ ΔK^m = c·ΔN·(1 + s·ε), where ε is standard normal and s is the scatter of
the growth from one stretch to the next. The posterior of (m, ln c, s) is taken on a grid. At each point of it, a Kalman
filter carries the error of the last length, which two neighbouring intervals share.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shm_core.history.sizing import DEVIATIONS
from shm_core.life.growth import Interval, Sizing, cumulative
from shm_core.records import Array

# A stated c is for another batch, and often other air: within a factor of 3 in 95 of 100, with Student's long tails.
STATED_RATE_SPREAD, STATED_RATE_FREEDOM = 0.4, 4
STATED_M_SPREAD = 0.3
USUAL_M, USUAL_M_SPREAD = 3.0, 0.5  # most metals lie between 2 and 4
USUAL_SCATTER, SCATTER_SPREAD = 0.05, 0.6  # the median of s, and the standard deviation of its logarithm
DRAWS = 4000

_M_STEPS = np.linspace(-3.5, 3.5, 57)  # in standard deviations of the prior, as are the next
_SCATTER_STEPS = np.linspace(-1.5, 4.5, 7)
_RATE_STEPS = np.linspace(-5.5, 5.5, 61)  # under sinh: fine near the likeliest rate, and a factor of 150 each way


class _Normal(NamedTuple):
    mean: Array
    variance: Array


@dataclass(frozen=True)
class Law:
    """Draws from the posterior, or its means alone; each (n,)."""

    m: Array
    log_c: Array  # for the K that was measured, so an error in all of them cancels
    length_offset: Array  # the true present length less the measured one
    scatter: Array  # of the life to come, as a logarithm
    k_offset: Array  # ln of the true K over the measured one


def infer(
    intervals: Sequence[Interval], present: Sizing, pivot: float, c: float | None, m: float | None
) -> tuple[Law, Law]:
    """The means, and draws. A stated law is most trusted at the ΔK `pivot`. With no `c`, there must be growth."""
    ms = (m + STATED_M_SPREAD * _M_STEPS) if m else (USUAL_M + USUAL_M_SPREAD * _M_STEPS)
    ms = ms.clip(0.2)
    stated = np.log(c) + (m - ms) * np.log(pivot) if c and m else None
    drives = [np.exp(interval.log_drive(ms)) for interval in intervals]
    exposures = [cumulative(1 / drive, interval.lengths)[:, -1] for drive, interval in zip(drives, intervals)]
    centre = _rough_log_c(intervals, exposures, stated)
    log_c = (centre[:, None] + 0.04 * np.sinh(_RATE_STEPS))[..., None]  # the grid's axes are m, c and s
    scatter = USUAL_SCATTER * np.exp(SCATTER_SPREAD * _SCATTER_STEPS)

    log_weight = np.log(np.cosh(_RATE_STEPS))[:, None] - _M_STEPS[:, None, None] ** 2 / 2 - _SCATTER_STEPS**2 / 2
    if stated is not None:
        off = (log_c - stated[:, None, None]) / STATED_RATE_SPREAD
        log_weight = log_weight - (STATED_RATE_FREEDOM + 1) / 2 * np.log1p(off**2 / STATED_RATE_FREEDOM)
    errors: dict[Sizing, _Normal] = {}  # of the last length that an interval has ended with
    for interval, drive, exposure in zip(intervals, drives, exposures):
        start = errors.get(interval.start, _Normal(np.zeros(()), np.square(interval.start.length_error)))
        spread = np.hypot(scatter, ms[:, None, None] * interval.k_error)
        log_likelihood, end = _filter(interval, start, drive, exposure, np.exp(log_c), spread)
        log_weight, errors = log_weight + log_likelihood, {interval.end: end}
    error = errors.get(present, _Normal(np.zeros(()), np.square(present.length_error)))

    weight = np.exp(log_weight - log_weight.max()).ravel()
    weight /= weight.sum()
    grid = np.reshape(np.broadcast_arrays(ms[:, None, None], log_c, *error, scatter), (5, -1))
    means = Law(*np.append(grid[:3] @ weight, [0, 0])[:, None])
    drawn = weight.cumsum().searchsorted((np.arange(DRAWS) + 0.5) / DRAWS)
    drawn_m, drawn_log_c, offset, variance, spread = grid[:, drawn]
    spread = np.hypot(spread, drawn_m * (intervals[-1].k_error if present in errors else present.k_error))
    normal = np.random.default_rng(0).normal(size=(3, DRAWS))
    offset = offset + np.sqrt(variance) * normal[0]
    return means, Law(drawn_m, drawn_log_c, offset, spread * normal[1], present.k_error * normal[2])


def _rough_log_c(intervals: Sequence[Interval], exposures: Sequence[Array], stated: Array | None) -> Array:
    """For each m: from all the growth over all the cycles, or else as stated."""
    cycles = sum(interval.cycles for interval in intervals)
    growth = np.sum(exposures, axis=0)
    if stated is not None and not (cycles and has_grown(intervals) and np.all(growth > 0)):
        return stated
    return np.log(np.abs(growth) / cycles)


def has_grown(intervals: Sequence[Interval]) -> bool:
    """By enough, all in all, to fit a law to."""
    growth = sum(interval.growth for interval in intervals if interval.cycles)
    return growth > DEVIATIONS * max((interval.error for interval in intervals), default=np.inf)


def _filter(
    interval: Interval, start: _Normal, drive: Array, exposure: Array, c: Array, spread: Array
) -> tuple[Array, _Normal]:
    """At each grid point: the log-likelihood of the length at the end, and what is then known of its error."""
    first, last, exposure = (values[:, None, None] for values in (drive[:, 0], drive[:, -1], exposure))
    expected = c * interval.cycles
    # The end's length as the law foresees it from the start's, less as it was measured.
    surprise = last * (expected - exposure + start.mean / first)
    foreseen = last**2 * (start.variance / first**2 + (expected * spread) ** 2)
    variance = foreseen + interval.end.length_error**2
    gain = interval.end.length_error**2 / variance
    return -(surprise**2 / variance + np.log(variance)) / 2, _Normal(gain * surprise, gain * foreseen)
