"""What a sensor read, where that lies on the twin, and how the twin predicts it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np

from shm_core.records.arrays import Array, transform

if TYPE_CHECKING:
    from shm_core.records.defects import Defect


@dataclass(frozen=True)
class Channel:
    """One quantity read at each point. `axis` is set for a vector's component, which a mirror image reverses."""

    name: str
    unit: str
    axis: int | None = None


@dataclass(frozen=True)
class Measurement:
    """The change from no load to load, as one sensor read it at n points."""

    positions: Array  # (n, 3) on the unloaded part; nan where a point has no known place
    channels: tuple[Channel, ...]
    values: Array  # (n, channels)
    valid: Array  # (n,) bool
    directions: Array | None = None  # (n, channels, 3): unit vectors along which each value is read
    repeats: Array | None = None  # (k, n, channels): draws of the random error in `values`, from frame scatter
    footprint: float = 0.0  # width of the area that one reading averages
    position_error: float | None = None  # standard deviation, where `positions` are a measured shape
    landmarks: Array = field(default_factory=lambda: np.empty((0, 3)))  # markers, in no order
    baseline: Measurement | None = None  # an earlier measurement of the same part, in the same frame
    quality: Mapping[str, float | int | str] = field(default_factory=dict)  # counts and figures for the report
    # Only "space" has three coordinates. "unrolled" holds (arc, y, face) and "pixels" (column, row, face), where
    # face is 0 for the front and 1 for the back. A baseline then has the same `positions`.
    frame: Literal["space", "unrolled", "pixels"] = "space"
    lost: Array | None = None  # (n,) bool: read without load and not under it, as beside a crack that opens

    def moved(self, matrix: Array) -> Measurement:
        """The same readings, described in the frame that `matrix` maps to."""
        return replace(
            self,
            positions=transform(matrix, self.positions),
            directions=None if self.directions is None else self.directions @ matrix[:3, :3].T,
            landmarks=transform(matrix, self.landmarks),
            baseline=self.baseline and self.baseline.moved(matrix),
        )

    def placed(self, pose: Pose) -> Measurement:
        """The readings in the twin's frame. Those to which the pose gives no place are left out."""
        if pose.positions is None:
            return self.moved(pose.matrix)
        kept = np.isfinite(pose.positions).all(axis=1)
        before, after = (np.linalg.norm(np.diff(p[kept], axis=0), axis=1) for p in (self.positions, pose.positions))
        return replace(
            self,
            positions=pose.positions[kept],
            values=self.values[kept],
            valid=self.valid[kept],
            directions=None if self.directions is None else self.directions[kept],
            repeats=None if self.repeats is None else self.repeats[:, kept],
            footprint=self.footprint * float(np.median(after[before > 0] / before[before > 0])),
            baseline=self.baseline and self.baseline.placed(pose),
            frame="space",
            lost=None if self.lost is None else self.lost[kept],
        )


@dataclass(frozen=True)
class Pose:
    """Where a measurement lies on the twin."""

    matrix: Array  # 4×4, sensor's frame to twin's
    residual: float  # root-mean-square misfit of what was matched
    shift_error: tuple[float, float, float]  # standard deviation along the twin's x, y and z
    turn_error: float  # standard deviation about the face's normal, in radians
    relative_axes: tuple[str, ...] = ()  # of "x", "y" and "z": those along which the data cannot fix the position
    doubts: tuple[str, ...] = ()  # any of these makes the verdict inconclusive
    details: Mapping[str, float | int | str] = field(default_factory=dict)
    # (n, 3): each point's place, where no rigid motion gives it; nan off the part. A Survey does not keep them.
    positions: Array | None = None


class Noise(Protocol):
    """A sensor's error on m readings of c channels. Its covariance is (WᵀW)⁻¹."""

    @property
    def log_determinant(self) -> float:
        """Of the covariance, up to a constant: lets two estimates be compared."""

    def whiten(self, fields: Array) -> Array:
        """W: (k, m, c) to (k, m·c), where pure noise is independent with variance one."""

    def weigh(self, white: Array) -> Array:
        """Wᵀ: (k, m·c) to (k, m, c)."""

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        """Draws (count, m, c)."""


@dataclass(frozen=True)
class Sampling:
    """The readings as weighted sums over s points of the part, for a field that is finer than the twin's elements."""

    points: Array  # (s, 3): on the face, or in the wall
    of: Literal["displacement", "strain"]  # three values at each point, or the nine of its tensor
    weights: Any  # (m·c, 3·s) or (m·c, 9·s): a sparse matrix, or any linear operator
    spacing: float = 0.0  # the width of the strip that each point stands for


@dataclass(frozen=True)
class Figure:
    """What one of a sensor's modes stands for, where a reader should know how it was fitted."""

    name: str
    unit: str
    value: float  # with none of the mode
    slope: float = 1.0  # for one unit of it


class Passage(Protocol):
    """For readings that come through the part, as heat does, so that a defect lies in their way."""

    def holding(self, observation: Observation, defects: Sequence[Defect], displacement: Array) -> Observation:
        """With the operator, the modes and the passage of a part that has these defects and displacements."""

    def change(self, before: Sequence[Defect], after: Sequence[Defect], displacement: Array) -> Array:
        """(m, c): what it adds to the readings of these very displacements, to swap all the defects for others."""

    def acting_on(self, readings: Array) -> Array:
        """(k, m, c): what each of the observation's first k modes gains, where a crack adds these readings (m, c)."""

    def narrowing(self, displacement: Array) -> Array:
        """(m, c): what a unit more of Poisson's ratio adds to those readings."""


@dataclass(frozen=True)
class Observation:
    """A registered measurement as m readings that the twin can predict."""

    positions: Array  # (m, 3)
    channels: tuple[Channel, ...]
    values: Array  # (m, c)
    operator: Any  # (m·c, 3·nodes), sparse or any linear operator: from the twin's displacements, both flattened
    per_strain: Array  # (c,): the typical reading that a unit strain gives over one wall thickness
    reach: float  # how far from a reading the surface counts as measured
    estimate_noise: Callable[[Array, Array], Noise]  # from what is left unexplained (m, c) and a floor (c,)
    modes: Array  # (k, m, c): the sensor's own nuisance, such as rigid motion
    mode_priors: Array  # (k,): standard deviations; inf where a mode is free
    sampling: Sampling | None = None  # without it, a crack's field is read at the twin's nodes alone
    passage: Passage | None = None
    figures: tuple[Figure, ...] = ()  # of the first modes
    scale_doubt: str = ""  # what else to check, where all its readings are too large or too small
    # The last modes, in groups of these sizes. Each group's strength is fitted to the test, up to its priors.
    bands: tuple[int, ...] = ()
