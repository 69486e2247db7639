"""Move hypotheses until the damaged twin reproduces the measurements (Levenberg-Marquardt).

SciPy's solver would not do: the noise is estimated afresh at every step, and a hopeless fit is given up early.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shm_core import criteria
from shm_core.comparison import Comparison, Match, Prediction
from shm_core.damage import Hypothesis
from shm_core.records import Array
from shm_core.twin import Unstable

MAX_STEPS = 14
SETTLED = 1.0  # the fit ends when a step promises less χ² than this,
LEAST_STEP = 0.15  # or moves no value by this much of its nudge
PATIENCE = 2  # steps that may fail to lower the deviance
FIRST_DAMPING, DAMPING_FACTOR, LEAST_RETRY_DAMPING = 1e-3, 5, 0.01
RETREAT = 0.4  # of a step that failed, for the next
BLIND_STEPS = 3  # that a new volume takes whatever they promise, while a strip's side forces hide its gain
SHRUNK = 100.0  # deviance: a new estimate of the noise that costs more than this is not taken
HOPE = 3.0  # deviance that a first step may gain beyond twice its promise; later ones are foreseen better


@dataclass(frozen=True)
class _Slopes:
    """Of the readings, by each value of one hypothesis. They cost more than a trial, so they serve for a while."""

    taken_at: Hypothesis
    rows: Array

    def serve(self, hypothesis: Hypothesis) -> bool:
        then = self.taken_at
        return then.start is hypothesis.start and all(
            abs(hypothesis.values - then.values) < then.straight_for * then.nudges
        )


@dataclass(frozen=True)
class Fit:
    hypotheses: tuple[Hypothesis, ...]
    match: Match
    deviance: float
    covariance: Array  # of all the hypotheses' values, in order
    slopes: tuple[_Slopes, ...] = ()

    @classmethod
    def of(
        cls, comparison: Comparison, match: Match, hypotheses: Sequence[Hypothesis] = (), curvature: Array | None = None
    ) -> "Fit":
        deviance = match.deviance
        if comparison.twin.knows_its_load:
            loose = comparison.match(match.prediction, match.noise, loose=True)
            deviance = min(deviance, loose.deviance + criteria.WRONG_SCALE)
        covariance = np.zeros((0, 0)) if curvature is None else np.linalg.inv(curvature)
        return cls(tuple(hypotheses), match, float(deviance), covariance)

    @property
    def score(self) -> float:
        """The deviance, with the odds against the forms that it needs."""
        return self.deviance + sum(own.odds for own in self.hypotheses)

    def covariance_of(self, index: int) -> Array:
        start = sum(len(own.values) for own in self.hypotheses[:index])
        own = slice(start, start + len(self.hypotheses[index].values))
        return self.covariance[own, own]


def matched(comparison: Comparison, hypotheses: Sequence[Hypothesis], near: Match) -> Match:
    """The hypotheses as they stand, with the noise estimated afresh. If the twin cannot hold them, the intact one."""
    try:
        first = comparison.match(_predict(comparison, hypotheses, near.prediction), near.noise)
    except Unstable:
        return comparison.intact
    fresh = _refreshed(comparison, hypotheses, first)
    # Rid of one defect, the noise may shrink until another counts for more than both did. The fit is none the worse.
    held = comparison.match(fresh.prediction, near.noise) if fresh.deviance > first.deviance + SHRUNK else fresh
    return held if held.deviance < fresh.deviance - SHRUNK else fresh


def fit(comparison: Comparison, hypotheses: Sequence[Hypothesis], near: Fit, goal: float = np.inf) -> Fit | None:
    """The best fit from these hypotheses; None as soon as it is plain that its deviance cannot get below `goal`."""
    try:
        hypotheses = _settled(comparison, hypotheses, near, goal)
        if not hypotheses:
            return Fit.of(comparison, comparison.intact)
        if not any(len(own.values) for own in hypotheses):
            return Fit.of(comparison, matched(comparison, hypotheses, near.match), hypotheses)
        hypotheses = [own.confined(comparison.twin) for own in hypotheses]
        match = comparison.match(_predict(comparison, hypotheses, near.match.prediction), near.match.noise)
    except Unstable:  # so much is lost that the part would fold, which it did not
        return None
    return _descend(comparison, hypotheses, match, goal, near)


def _settled(comparison: Comparison, hypotheses: Sequence[Hypothesis], near: Fit, goal: float) -> list[Hypothesis]:
    """With each new one that has an optimiser of its own fitted by that, in turn."""
    done: list[Hypothesis | None] = list(hypotheses)
    waiting = [own for own in hypotheses if own.signal is None and type(own).settled is not Hypothesis.settled]
    for own in list(waiting):
        others = [other for other in done if other and other not in waiting]
        held = near.match if others == list(near.hypotheses) else matched(comparison, others, near.match)
        # Only the last to be fitted knows how much is left for it to save.
        is_last = len(waiting) == 1 and not any(len(other.values) for other in others if other not in near.hypotheses)
        wanted = Fit.of(comparison, held).deviance - goal if is_last else -np.inf
        done[done.index(own)] = own.settled(comparison, held, others, wanted)
        waiting.remove(own)
    return [own for own in done if own]


def _descend(
    comparison: Comparison, hypotheses: Sequence[Hypothesis], match: Match, goal: float, near: Fit
) -> Fit | None:
    damping, radius, slopes = FIRST_DAMPING, 1.0, near.slopes
    known = {own.defects for own in near.hypotheses}
    is_wide = any(own.defects[0].body == "volume" and len(own.values) for own in hypotheses if own.defects not in known)
    unjudged = BLIND_STEPS if is_wide and comparison.needs_side_forces(near.match) else 0
    reached: list[Fit] = []
    for count in range(MAX_STEPS + 1):
        match = _refreshed(comparison, hypotheses, match)
        spreads, nudges = _spreads(hypotheses), np.concatenate([own.nudges for own in hypotheses])
        slopes = _slopes(comparison, hypotheses, match, slopes)
        # With whitened slopes J and residual r, and P removing nuisance: (J P Jᵀ + Λ⁻¹) step = J r − Λ⁻¹ drift.
        white = match.noise.whiten(np.vstack([own.rows for own in slopes]))
        curvature = match.nuisance.clean(white) @ white.T + np.diag(spreads**-2)
        gradient = white @ match.white - _drift(hypotheses) / spreads
        now = replace(Fit.of(comparison, match, hypotheses, curvature), slopes=slopes)
        if not reached or reached[-1].hypotheses != now.hypotheses:
            reached.append(now)
        if _has_stalled(reached):
            return min(reached, key=lambda own: own.deviance)
        promise = gradient @ np.linalg.solve(curvature, gradient)
        if count >= unjudged and now.deviance - promise - (promise + HOPE) / (1 + count) > goal:
            return None
        step = np.linalg.solve(curvature + damping * np.diag(curvature.diagonal()), gradient)
        step /= max(1, abs(step / spreads).max() / radius)
        gain = 2 * gradient @ step - step @ curvature @ step
        if gain < SETTLED or abs(step / nudges).max() < LEAST_STEP or count == MAX_STEPS:
            break
        parts = _apart(step, hypotheses)
        moved = [own.at(own.values + part).confined(comparison.twin) for own, part in zip(hypotheses, parts)]
        trial = _trial(comparison, moved, match)
        if trial and _cost(trial, moved) < _cost(match, hypotheses):
            match, hypotheses = trial, moved
            damping, radius = damping / DAMPING_FACTOR, min(1.0, 2 * radius)
        else:
            damping, radius = max(DAMPING_FACTOR * damping, LEAST_RETRY_DAMPING), RETREAT * abs(step / spreads).max()
    return now


def _has_stalled(reached: Sequence[Fit]) -> bool:
    """Real readings never fit exactly, and the steps then only chase each new estimate of the noise."""
    earlier, latest = ([own.deviance for own in some] for some in (reached[:-PATIENCE], reached[-PATIENCE:]))
    return len(earlier) > 1 and min(latest) > min(earlier) - SETTLED


def _trial(comparison: Comparison, hypotheses: Sequence[Hypothesis], held: Match) -> Match | None:
    """Under the noise and the errors of the match that it is to be held against."""
    try:
        prediction = _predict(comparison, hypotheses, held.prediction, step=True)
    except Unstable:
        return None
    return comparison.match(replace(prediction, errors=held.prediction.errors), held.noise)


def _predict(
    comparison: Comparison, hypotheses: Sequence[Hypothesis], near: Prediction, step: bool = False
) -> Prediction:
    defects = [defect for own in hypotheses if own.signal is None for defect in own.defects]
    prediction = comparison.predict(defects, near, step)
    signals = [own.signal for own in hypotheses if own.signal is not None]
    return replace(prediction, readings=np.sum([prediction.readings, *signals], axis=0))


def _refreshed(comparison: Comparison, hypotheses: Sequence[Hypothesis], match: Match) -> Match:
    """With the hypotheses' own errors as they are now, and the noise that is then left."""
    errors = np.vstack([match.prediction.errors[:0], *(own.errors(comparison, match) for own in hypotheses)])
    if not np.array_equal(errors, match.prediction.errors):
        match = comparison.match(replace(match.prediction, errors=errors), match.noise)
    return comparison.rematch(match)


def _slopes(
    comparison: Comparison, hypotheses: Sequence[Hypothesis], match: Match, earlier: Sequence[_Slopes]
) -> tuple[_Slopes, ...]:
    found = {own: old for own in hypotheses for old in earlier if old.serve(own)}
    if stale := [own for own in hypotheses if own not in found]:
        rows = comparison.slopes(match, _moves(stale)) / (2 * np.concatenate([own.nudges for own in stale])[:, None])
        found |= {own: _Slopes(own, part) for own, part in zip(stale, _apart(rows, stale))}
    return tuple(found[own] for own in hypotheses)


def _apart(rows: Array, hypotheses: Sequence[Hypothesis]) -> list[Array]:
    return np.split(rows, np.cumsum([len(own.values) for own in hypotheses])[:-1])


def _moves(hypotheses: Sequence[Hypothesis]) -> list[list[tuple]]:
    """For each value: the defects that it changes, as they are and nudged either way."""
    moves = []
    for own in hypotheses:
        for nudge in np.diag(own.nudges):
            each = zip(own.defects, own.at(own.values - nudge).defects, own.at(own.values + nudge).defects)
            moves.append([(now, less, more) for now, less, more in each if less != more])
    return moves


def _spreads(hypotheses: Sequence[Hypothesis]) -> Array:
    return np.concatenate([own.spreads for own in hypotheses])


def _drift(hypotheses: Sequence[Hypothesis]) -> Array:
    return np.concatenate([(own.values - own.start) / own.spreads for own in hypotheses])


def _cost(match: Match, hypotheses: Sequence[Hypothesis]) -> float:
    return match.chi_square + float((_drift(hypotheses) ** 2).sum())
