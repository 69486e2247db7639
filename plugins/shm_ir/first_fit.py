"""Fit what the signal depends on too strongly for a linear mode: the film's phase, the conductivity, the coat."""

from dataclasses import replace

import numpy as np

from shm_core.records import Array
from shm_ir.cells import Cells
from shm_ir.channels import common_phase
from shm_ir.heat.model import Model

GAIN, SHADING, HOLDING = 0.08, 0.02, 0.03  # standard deviations, as shares of the signal
PHASE, PHASE_SLOPE = 1.0, 0.1  # radians; the second over half the face, once a rolling shutter has been taken out
MOST_STEPS, SETTLED = 10, 0.1  # the last is of each unknown's error
LONGEST_WAVES = 20  # of a laminate's unevenness
INDEPENDENT = 300  # about how many ways the twin's own error has, which limits what more cells can tell


def camera_factors(cells: Cells, has_phase: bool) -> tuple[Array, Array]:
    """What may multiply the signal (k, m), and the priors. On each face: calibration, shading, and the phase."""
    x, y = cells.plan
    shapes = [(GAIN, np.ones_like(x)), *((SHADING, shade) for shade in (x, y, x**2, y**2))]
    if has_phase:
        shapes += [(PHASE, 1j * np.ones_like(x)), (PHASE_SLOPE, 1j * x), (PHASE_SLOPE, 1j * y)]
    priors, factors = zip(*((prior, own * shape) for own in cells.sides for prior, shape in shapes))
    return np.array(factors), np.array(priors)


def first_fit(model: Model, cells: Cells, measured: Array, errors: Array, sign_known: bool) -> tuple[Model, Array]:
    """The model that suits the readings (m,), and those readings turned into step with the load.

    `errors` (m,) are the twin's, where it is known to be poor. With no phase, they lie along the signal's common one.
    """
    has_phase = np.iscomplexobj(measured)
    displacement = model.face.twin.respond().displacement
    start, count = model.unknowns, len(model.unknowns)
    factors, priors = camera_factors(cells, has_phase)
    if count:  # how the part is held shades its signal too
        x, y = cells.plan
        smooth = [own * x**i * y**j for own in cells.sides for i in range(3) for j in range(1 - min(i, 1), 5 - i)]
        factors = np.vstack([factors, smooth])
        priors = np.append(priors, [HOLDING] * len(smooth))
    priors = np.append([own.error for own in start], priors)
    amounts = np.zeros(len(factors))
    for _ in range(MOST_STEPS):
        signal = model.signal(displacement)
        along = 1 if has_phase else np.exp(-1j * common_phase(signal))
        measured = _in_step(measured, along * signal, cells, sign_known)
        if not (count or has_phase):
            break
        scale = along * np.exp(amounts @ factors.real)
        uneven = model.unevenness(displacement, LONGEST_WAVES)
        left = measured - scale * signal
        design = scale * np.vstack([model.slopes(displacement), factors * signal, uneven])
        if not has_phase:
            design, left = design.real, left.real
        drift = np.append([now.beyond(then) for now, then in zip(model.unknowns, start)], amounts)
        spreads = np.append(priors, np.ones(len(uneven)))
        drift = np.append(drift, np.zeros(len(uneven)))
        steps = _robust_steps(design, left, spreads, drift, errors, cells.unevenness)[: len(priors)]
        steps[:count] /= max(1, abs(steps[:count] / priors[:count]).max(initial=0) / 1.5)
        amounts += steps[count:].clip(-1, 1) * factors.real.any(axis=1)
        if has_phase:
            measured = measured * np.exp(-1j * steps[count:].clip(-1, 1) @ factors.imag)
        moved = tuple(own.moved(step) for own, step in zip(model.unknowns, steps))
        if all(abs(new.beyond(old)) < SETTLED * old.error for new, old in zip(moved, model.unknowns)):
            break
        model = replace(model, unknowns=moved)
    return model, measured


def _in_step(measured: Array, signal: Array, cells: Cells, sign_known: bool) -> Array:
    """Each face's film may have started at any moment. A known sign leaves a quarter of a cycle either way."""
    measured = measured.copy()
    for own in cells.sides:
        agreement = np.vdot(measured[own], signal[own])
        sign = -1 if agreement.real < 0 else 1
        turn = sign * np.exp(1j * np.angle(agreement)) if np.iscomplexobj(measured) else 1
        measured[own] *= turn * (1 if sign_known else sign)
    return measured


def _robust_steps(design: Array, left: Array, priors: Array, drift: Array, errors: Array, unevenness: Array) -> Array:
    """For unknowns with slopes (k, m) that lie a `drift` from their priors' means. Damage gets Cauchy's weights."""
    steps = np.zeros(len(design))
    for _ in range(5):
        squares = abs(left - steps @ design) ** 2
        variances = np.median(squares / unevenness**2) * unevenness**2 + errors**2 + 1e-12 * squares.mean() + 1e-300
        weighted = design.conj() * min(1, INDEPENDENT / len(left)) / (variances + squares / 9)
        steps = np.linalg.solve(
            (weighted @ design.T).real + np.diag(priors**-2), (weighted @ left).real - drift / priors**2
        )
    return steps
