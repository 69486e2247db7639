"""Fit one form's values to a residual. Its signal needs no new factor of the twin, so each trial is quick."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np

from shm_core.comparison import Comparison, Match
from shm_core.records import Array
from shm_core.twin.laminate.nests import Nest
from shm_core.twin.laminate.splits import WIDEST, Splits
from shm_delaminations.barriers import barred, in_the_way
from shm_delaminations.forms import CENTER, LOG_DIAMETER, MOST_OVALITY, OVALITY, STRENGTH, Form

MAX_STEPS, SETTLED = 12, 0.3  # the fit ends when a step promises less χ² than this
NUDGE = 0.004  # of a value's spread, for its slope
LONGEST_STEP = 0.5  # in spreads; the form's own further values may move four times as far
NARROWEST = 2.0  # cells
# Of the shear that drives it and of the plies' moduli; and that, where the shear must be guessed from one skin of two.
STRENGTH_ERROR, FROM_ONE_SKIN = 0.08, 0.25
GROWTH = 3.0  # about the power of its diameter with which a signal grows
SCALES = 1.13 ** np.arange(-6, 2)  # of a first diameter: a disturbed area is mostly wider than its cause


@dataclass(frozen=True)
class Fitted:
    form: Form
    values: Array
    signal: Array  # (n,), with the loose values as is usual
    slopes: Array  # (values, n): what one spread of each adds to that
    amounts: Array  # of the loose ones, in spreads
    covariance: Array
    deviance: float  # against no defect, and so negative

    @property
    def nest(self) -> Nest:
        return self.form.nest(self.values)

    @property
    def errors(self) -> Array:
        return self.slopes[STRENGTH:]

    @property
    def readings(self) -> Array:
        return self.signal + self.amounts @ self.errors


def splits_of(comparison: Comparison) -> list[Splits]:
    """Of each load case."""
    return [twin.splits for twin in comparison.twins if twin.splits]


def readings_of(comparison: Comparison, nests: Sequence[Nest], states: Sequence[Array]) -> Array:
    """(k, n): what each nest adds to the readings, where each load case has one of the `states`."""
    changes = [splits.signals(nests, state) for splits, state in zip(splits_of(comparison), states)]
    readings = np.sum([comparison.read(own, case) for case, own in enumerate(changes)], axis=0)
    if in_the_way(comparison):
        shell = splits_of(comparison)[0].shell
        readings += [barred(comparison, shell, nest, own) for nest, *own in zip(nests, *changes)]
    return readings


def states_of(comparison: Comparison, amounts: Array) -> list[Array]:
    """For each load case, the strains (k, cells, levels · 3) with these amounts (k, j) of the nuisance."""
    shells = [splits.shell for splits in splits_of(comparison)]
    return [own.intact + own.strains(comparison.departures(amounts, case)) for case, own in enumerate(shells)]


class Fitter:
    """For what a `held` match leaves, near a `center` and a `diameter` that hold the fit only loosely."""

    def __init__(self, comparison: Comparison, held: Match, center: Array, diameter: float) -> None:
        self.comparison, self.match, self._center, self._diameter = comparison, held, center, diameter
        self._splits, self._residual = splits_of(comparison), comparison.residual(held.prediction)
        self._states = [own[0] for own in states_of(comparison, held.amounts[None])]
        is_guessed = not comparison.twin.knows_its_load and len(self._splits[0].shell.layup.skins) > 1
        self._error = FROM_ONE_SKIN if is_guessed else STRENGTH_ERROR

    def adapt(self, fitted: Fitted, noise: bool) -> None:
        """A defect bends the fit of the load that drives it, and swells the noise. Estimate them again beside it."""
        comparison, match, left = self.comparison, self.match, self._residual - fitted.readings
        amounts = match.nuisance.amounts(match.noise.whiten(left[None]))
        if noise:
            prediction = replace(match.prediction, readings=match.prediction.readings + fitted.readings)
            beside = comparison.rematch(comparison.match(prediction, match.noise))
            self.match = comparison.match(match.prediction, beside.noise)
        states = zip(self._splits, states_of(comparison, amounts))
        self._states = [state[0] + splits.disturbance(fitted.nest, state[0])[1] for splits, state in states]

    def saving(self, fitted: Fitted, held: Match) -> float:
        """The deviance that it saves under the adapted noise, as the search would count it."""
        prediction = replace(held.prediction, readings=held.prediction.readings + fitted.readings)
        return held.deviance - self.comparison.match(prediction, self.match.noise).deviance

    def _cleaned(self, readings: Array) -> Array:
        """Rows (k, n) as vectors whose squared length is their χ², once the nuisance has taken what it can."""
        nuisance, white = self.match.nuisance, self.match.noise.whiten(readings)
        amounts = nuisance.amounts(white)
        return np.hstack([white - amounts @ nuisance.white, amounts / nuisance.priors])

    def confined(self, values: Array) -> Array:
        """With its centre on the part, and neither too small nor too large for the twin's cells."""
        shell, values = self._splits[0].shell, values.copy()
        values[CENTER] = values[CENTER].clip(shell.places.min(axis=0), shell.places.max(axis=0))
        values[OVALITY] /= max(np.hypot(*values[OVALITY]) / MOST_OVALITY, 1)
        low, high = np.log(shell.size * np.array([NARROWEST, WIDEST]))
        values[LOG_DIAMETER] = np.clip(values[LOG_DIAMETER], low, high - np.hypot(*values[OVALITY]))
        return values

    def _signals(self, forms: Sequence[Form], each: Array) -> Array:
        nests = [form.nest(values) for form, values in zip(cycle(forms), each)]
        return (1 + each[:, STRENGTH, None]) * readings_of(self.comparison, nests, self._states)

    def resized(self, forms: Sequence[Form], each: Array) -> tuple[Array, Array]:
        """Each form's values, at the size that the residual asks for; and the χ² that its shape could save."""
        each = np.array([self.confined(values) for values in each])
        cleaned = self._cleaned(np.vstack([self._residual, self._signals(forms, each)]))
        along = (cleaned[1:] @ cleaned[0]).clip(0)
        strengths = along / ((cleaned[1:] ** 2).sum(axis=1) + 1e-30)
        each[:, LOG_DIAMETER] += (np.log(strengths + 1e-9) / GROWTH).clip(-LONGEST_STEP, LONGEST_STEP)
        return np.array([self.confined(values) for values in each]), along * strengths

    def best_scaled(self, form: Form, values: Array) -> Array:
        """The values at whichever size has the best shape. A sharp outline cannot be fitted from far off."""
        each = np.tile(values, (len(SCALES), 1))
        each[:, LOG_DIAMETER] += np.log(SCALES)
        return each[self.resized([form], each)[1].argmax()]

    def foresee(self, leader: Fitted, forms: Sequence[Form]) -> dict[Form, tuple[float, Array]]:
        """The deviance that each form would reach if it moved as the leader does, and the values to start from."""
        each = np.tile(leader.values, (len(forms), 1))
        each[:, STRENGTH:] = 0
        each[:, STRENGTH + 1 :] = [mean for mean, _ in leader.form.further]
        each = self.resized(forms, each)[0]
        usual, spreads = (
            leader.form.start(self._center, self._diameter),
            leader.form.spreads(self._diameter, self._error),
        )
        target, slopes, drifts = (
            self._cleaned(self._residual[None]),
            self._cleaned(leader.slopes),
            (each - usual) / spreads,
        )
        left, curvature = target - self._cleaned(self._signals(forms, each)), slopes @ slopes.T + np.eye(len(usual))
        gradients = left @ slopes.T - drifts
        promises = (gradients * np.linalg.solve(curvature, gradients.T).T).sum(axis=1)
        costs = (left**2).sum(axis=1) + (drifts**2).sum(axis=1) - promises + _occam(curvature) - (target**2).sum()
        return dict(zip(forms, zip(costs.tolist(), each)))

    def fit(self, form: Form, values: Array, goal: float = np.inf, steps: int = MAX_STEPS) -> Fitted:
        """By Gauss and Newton's method, in units of the spreads. It stops early if it cannot get below `goal`."""
        usual, spreads = form.start(self._center, self._diameter), form.spreads(self._diameter, self._error)
        values, loose = self.confined(values), np.arange(len(values)) >= STRENGTH
        signal, target = self._signals([form], values[None])[0], self._cleaned(self._residual[None])[0]

        def cost(at: Array, readings: Array) -> float:
            return float(((target - self._cleaned(readings[None])) ** 2).sum() + (((at - usual) / spreads) ** 2).sum())

        now = cost(values, signal)
        for count in range(steps + 1):
            slopes = (self._signals([form], values + NUDGE * np.diag(spreads)) - signal) / NUDGE
            cleaned, drift = self._cleaned(np.vstack([signal, slopes])), (values - usual) / spreads
            curvature = cleaned[1:] @ cleaned[1:].T + np.eye(len(values))
            gradient = cleaned[1:] @ (target - cleaned[0]) - drift
            step = np.linalg.solve(curvature, gradient)
            promise = step @ gradient
            if promise < SETTLED or count == steps or now - 1.5 * promise - target @ target > goal:
                break
            limits, damping = LONGEST_STEP * np.where(loose, 4, 1), 0.1
            for _ in range(4):
                while (abs(step) > limits).any():
                    step, damping = np.linalg.solve(curvature + damping * np.eye(len(step)), gradient), 3 * damping
                moved = self.confined(values + step * spreads)
                trial = self._signals([form], moved[None])[0]
                if (then := cost(moved, trial)) < now:
                    break
                limits = limits * abs(step / limits).max() / 3
            if then > now - SETTLED / 3:
                break
            values, signal, now = moved, trial, then
        covariance = np.linalg.inv(curvature) * np.outer(spreads, spreads)
        plain = signal - drift[loose] @ slopes[loose]
        return Fitted(form, values, plain, slopes, drift[loose], covariance, now + _occam(curvature) - target @ target)


def _occam(curvature: Array) -> float:
    """The deviance that the freedom of the loose values costs."""
    return float(np.linalg.slogdet(curvature[STRENGTH:, STRENGTH:])[1])
