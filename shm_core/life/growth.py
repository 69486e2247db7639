"""A crack's sizings, and Paris's law integrated along its outlook: d(length)/dN = c·Σ_tips ΔK^m."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shm_core.life.service import Loading
from shm_core.records import Array, Outlook, Result

STEPS = 200  # of the integration, evenly spread in ln(length)
SHAPE_ERROR = 0.01  # of ln K: how well an outlook foresees the K of the next sizing, if the crack keeps to its path
K_RANGE = (1e-3, 1e4)  # MPa√m: keeps the logarithm of a tip that has stopped, or has reached an edge, finite


@dataclass(frozen=True, eq=False)
class Sizing:
    """One crack at one inspection."""

    result: Result
    outlook: Outlook
    length_error: float  # standard deviation, in mm
    k_error: float  # standard deviation of ln K
    form: object = None  # Paris's law links two sizings only if this stayed the same: no joining, branching or such

    @property
    def length(self) -> float:
        return float(self.outlook.lengths[0])

    def scaled(self, factor: float) -> "Sizing":
        outlook = replace(self.outlook, k=factor * self.outlook.k, peak_k=factor * self.outlook.peak_k)
        return replace(self, outlook=outlook)

    @cached_property
    def lengths(self) -> Array:
        return np.geomspace(self.length, self.outlook.lengths[-1], STEPS + 1)

    def along(self, values: Array, lengths: Array | float) -> Array:
        """The outlook's `values` at other lengths. Between its steps they follow a power of the length, as K does."""
        logs = np.log(np.nan_to_num(values).clip(*K_RANGE))
        return np.exp(np.interp(np.log(lengths), np.log(self.outlook.lengths), logs))

    def k(self, lengths: Array) -> Array:
        """(tips, n), at the inspection's load."""
        return np.array([self.along(tip, lengths) for tip in self.outlook.k.T])

    def log_drive(self, lengths: Array, m: Array) -> Array:
        """(m, n): ln Σ_tips K^m."""
        return np.log((self.k(lengths) ** m[:, None, None]).sum(axis=1))

    def exposure(self, loading: Loading, m: Array) -> Array:
        """(m, lengths): c times the cycles that it takes to reach each of `lengths`."""
        return cumulative(np.exp(-self.log_drive(self.lengths, m) - loading.log_power(m)[:, None]), self.lengths)


@dataclass(frozen=True)
class Interval:
    """The growth between two sizings, with the cycles between them beside the load of each."""

    start: Sizing
    end: Sizing
    cycles: int
    loadings: tuple[Loading, Loading]
    k_error: float = SHAPE_ERROR  # of ln K in it, beside the K before and after it

    @property
    def growth(self) -> float:
        return self.end.length - self.start.length

    @property
    def error(self) -> float:
        return float(np.hypot(self.start.length_error, self.end.length_error))

    @cached_property
    def lengths(self) -> Array:
        return np.linspace(self.start.length, self.end.length, 33)

    def log_drive(self, m: Array) -> Array:
        """(m, lengths): ln Σ_tips ΔK^m. The first outlook gives the shape, and is bent to meet the K at the end."""
        shape = self.start.log_drive(self.lengths, m) + self.loadings[0].log_power(m)[:, None]
        return shape + np.outer(self.step(m), np.linspace(0, 1, len(self.lengths)))

    def step(self, m: Array) -> Array:
        """(m,): ln Σ_tips ΔK^m at the end as it was sized, less what the first outlook foresaw."""
        foreseen, sized = (
            sizing.log_drive(self.lengths[-1:], m)[:, 0] + loading.log_power(m)
            for sizing, loading in zip((self.start, self.end), self.loadings)
        )
        return sized - foreseen

    def delta_k(self, m: float) -> Array:
        """At each of `lengths`: the range from no load that would drive every tip as fast."""
        return np.exp((self.log_drive(np.array([m]))[0] - np.log(self.start.outlook.k.shape[1])) / m)


def is_open(outlook: Outlook) -> Array:
    """At each of its steps: whether K is known, and drives a tip."""
    return (outlook.k > 0).any(axis=1) & (outlook.peak_k > 0)


def usable(outlook: Outlook) -> Outlook:
    """Up to any step that has no K, which would otherwise pass for a crack that stops for good."""
    steps = max(int(is_open(outlook).cumprod().sum()), 1)
    if steps == len(outlook.lengths):
        return outlook
    arrays = {name: getattr(outlook, name)[:steps] for name in ("lengths", "k", "peak_k", "net_stress")}
    return Outlook(**arrays, ends_at="the last known K")


def reconciled(intervals: Sequence[Interval], present: Sizing) -> tuple[list[Interval], Sizing]:
    """With each sizing's K corrected by the others.

    Every outlook is the same curve K(length), times its test's error of scale. The step from one to the next is thus
    the difference of two such errors, which least squares shares out. A larger step means that the crack left its path.
    """
    sizings = list(dict.fromkeys([*(sizing for each in intervals for sizing in (each.start, each.end)), present]))
    place = {sizing: index for index, sizing in enumerate(sizings)}
    unit = np.eye(len(sizings))
    rows = [unit[k] / s.k_error for k, s in enumerate(sizings)]
    targets = [0.0] * len(sizings)
    k_errors = []
    for interval in intervals:
        step = interval.step(np.ones(1))[0]
        error = np.linalg.norm([interval.start.k_error, interval.end.k_error, SHAPE_ERROR])
        follows = abs(step) < 3 * error and interval.end.length <= interval.start.lengths[-1]
        k_errors.append(SHAPE_ERROR if follows else float(error))
        if follows:
            rows.append((unit[place[interval.end]] - unit[place[interval.start]]) / SHAPE_ERROR)
            targets.append(step / SHAPE_ERROR)
    errors = np.linalg.lstsq(np.array(rows), np.array(targets))[0]
    better = {sizing: sizing.scaled(np.exp(-error)) for sizing, error in zip(sizings, errors)}
    return [
        replace(interval, start=better[interval.start], end=better[interval.end], k_error=k_error)
        for interval, k_error in zip(intervals, k_errors)
    ], better[present]


def cumulative(values: Array, x: Array) -> Array:
    """The integral of `values` (…, n) from the first `x` to each, by the trapezoidal rule.

    SciPy has it too, but `shm history` would wait for the import.
    """
    steps = (values[..., 1:] + values[..., :-1]) / 2 * np.diff(x)
    return np.concatenate([np.zeros_like(values[..., :1]), steps.cumsum(axis=-1)], axis=-1)
