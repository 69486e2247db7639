"""Many frames to one field: each frame is an offset, plus its load times that field, plus rigid motion and noise."""

from dataclasses import dataclass

import numpy as np

from shm_core.records import Array

SPIKE_LIMIT = 6.0  # standard deviations of the frame's noise
MAD_TO_STD = 1.4826
_WILD = 10.0  # times the deformation that nine points in ten stay below
_UNKNOWN = 20.0  # times the variance of one frame
_ROUNDS = 3


@dataclass(frozen=True)
class Average:
    """Of f frames of n points with c components."""

    offset: Array  # (n, c) at no load; zero unless the frames' loads differ enough to show it
    field: Array  # (n, c) per unit of load
    variance: Array  # (n,) of `field`, in units of one frame's; inf where the frames do not fix it
    loads: Array  # (f,) as each frame's deformation shows them
    deviations: Array  # (f, n, c): each a draw of one frame's noise; zero where there is none
    kept: Array  # (f, n) bool: held, and no spike
    noise: Array  # (f,): the robust size of each frame's deviations


def deformation(positions: Array, displacements: Array, fitted: Array) -> Array:
    """`displacements` (n, c), less the finite rigid motion that best fits the points in the mask `fitted` (Kabsch)."""
    weights = fitted / fitted.sum()
    before = positions - weights @ positions
    after = before + (displacements - weights @ displacements)
    left, _, right = np.linalg.svd(after.T @ (before * weights[:, None]))
    left[:, -1] *= np.sign(np.linalg.det(left @ right))
    return after @ (left @ right) - before


def without_wild_points(positions: Array, displacements: Array, held: Array) -> tuple[Array, float]:
    """One frame's points less those far enough out to spoil any fit, and its typical deformation."""
    while True:
        moved = deformation(positions, displacements, held)
        sizes = np.sqrt(np.einsum("nc,nc->n", moved, moved))
        typical = float(np.quantile(sizes[held], 0.9))
        wild = held & (sizes > _WILD * typical + 1e-9)
        if not wild.any():
            return held, typical
        held = held & ~wild


def anchor_frame(held: Array, loads: Array) -> int:
    """The fullest of the frames at full load: the others are first aligned to it."""
    return int(np.argmax(held.sum(axis=1) * (loads > 0.9)))


def average(positions: Array, displacements: Array, held: Array, loads: Array, resolution: float) -> Average:
    """Regress the frames on their nominal `loads`, the largest of which is one.

    A frame is compared with the common field on its own points alone, so the points that it lacks leave no step.
    Noise below `resolution` counts as that much.
    """
    design = np.column_stack([loads, np.ones_like(loads)] if np.ptp(loads) >= 0.5 else [loads])
    start = anchor_frame(held, loads)
    fields = np.zeros((design.shape[1], *positions.shape))
    fields[0] = deformation(positions, displacements[start], held[start]) * held[start, :, None] / loads[start]
    kept, known = held, held[start]
    residuals, seen = np.empty_like(displacements), np.empty(len(loads))
    for round_ in range(_ROUNDS):
        for k, frame in enumerate(displacements):
            residuals[k], seen[k] = _compare(positions, frame, fields, kept[k] & known)
        # On the whole the frames are at their nominal loads, which fixes the field's size.
        gain, *shift = np.linalg.lstsq(design, seen)[0]
        fields[1:] += np.multiply.outer(shift, fields[0])
        fields[0] *= gain
        seen = (seen - sum(shift)) / (gain or 1)
        # Points that the anchor lacks start from nothing, so at first a frame's true load matters.
        regressors = design if round_ else np.column_stack([seen, design[:, 1:]])
        kept, (correction, variance, deviations) = _regress_robustly(regressors, residuals, held, resolution)
        fields += correction
        known = np.isfinite(variance) | held[start]
    offset = fields[1] if shift else np.zeros_like(fields[0])
    noise = np.linalg.norm([noise_level(frame) for frame in deviations], axis=1)
    return Average(offset, fields[0], variance, seen, deviations, kept, noise)


def _compare(positions: Array, frame: Array, fields: Array, fitted: Array) -> tuple[Array, float]:
    """What the common fields leave of one frame, and the load at which they leave least."""
    left = deformation(positions, frame, fitted)
    field = deformation(positions, fields[0], fitted)
    for offset in fields[1:]:
        left -= deformation(positions, offset, fitted)
    weighted = field * fitted[:, None]
    load = float(np.vdot(weighted, left) / (np.vdot(weighted, field) or 1))
    return left - load * field, load


def _regress(design: Array, frames: Array, kept: Array) -> tuple[Array, Array, Array]:
    """At each point: the coefficients, the variance of the first, and the residuals scaled to one frame's noise."""
    count, terms = design.shape
    products = (design[:, :, None] * design[:, None, :]).reshape(count, -1)
    normal = (kept.T @ products).reshape(-1, terms, terms)
    fixed = np.linalg.det(normal) > 1e-9
    inverse = np.linalg.inv(np.where(fixed[:, None, None], normal, np.eye(terms)))
    fixed &= inverse[:, 0, 0] < _UNKNOWN
    inverse *= fixed[:, None, None]
    coefficients = np.einsum("nij,jnc->inc", inverse, np.tensordot(design.T, frames * kept[..., None], 1))
    freedom = 1 - products @ inverse.reshape(-1, terms**2).T  # one less each frame's leverage
    gain = (kept & fixed & (freedom > 1e-6)) / np.sqrt(freedom.clip(1e-6))
    deviations = frames - np.tensordot(design, coefficients, 1)
    deviations *= gain[..., None]
    return coefficients, np.where(fixed, inverse[:, 0, 0], np.inf), deviations


def _regress_robustly(
    design: Array, frames: Array, held: Array, resolution: float
) -> tuple[Array, tuple[Array, Array, Array]]:
    """Drop each point's worst frame for as long as that is a spike."""
    kept = held.copy()
    coefficients, variance, deviations = _regress(design, frames, kept)
    limits = SPIKE_LIMIT * np.array([noise_level(frame) for frame in deviations]).clip(resolution)[:, None]
    points = np.flatnonzero((abs(deviations) > limits).any(axis=0).any(axis=1))
    while len(points):
        worst = (abs(deviations[:, points]) / limits.mean(axis=0)).max(axis=2).argmax(axis=0)
        kept[worst, points] = False
        coefficients[:, points], variance[points], deviations[:, points] = _regress(
            design, frames[:, points], kept[:, points]
        )
        points = points[(abs(deviations[:, points]) > limits).any(axis=(0, 2))]
    return kept, (coefficients, variance, deviations)


def noise_level(deviations: Array) -> Array:
    """A robust standard deviation for each column of (n, c), in which zero stands for no reading."""
    sample = deviations[:: len(deviations) // 2000 + 1]
    sample = sample[sample[:, 0] != 0]
    return MAD_TO_STD * np.median(abs(sample), axis=0) if len(sample) else np.zeros(deviations.shape[1])
