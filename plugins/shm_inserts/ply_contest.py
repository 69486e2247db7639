"""Name an insert's ply and material, by a contest among all that it could be."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from shm_core.comparison import Match
from shm_core.records import Array
from shm_inserts.fit import Fitted, Fitter
from shm_inserts.outlines import Guess

ROUGH, NEAR = 0.25, 0.08  # the error in a signal's strength, with an outline that is a first guess or another's
SHAPE_ERROR, ERROR_MODES = 0.02, 10  # the least error of a signal's shape, and about how many ways it can err
RIVALS, RIVAL_GAP = 3, 25.0  # how many other plies get an outline of their own, and from how far behind
RIVAL_SHARE = 0.03  # of the leader's gain, which widens that gap: a rival may win so much back by moving its edges
ODDS_AGAINST_ROUND = 6.0
CLOSE = 0.88  # of the leader's gain: what the other form must reach at once, to be fitted too
OTHER_FORM: dict[str, Literal["rectangle", "circle"]] = {"rectangle": "circle", "circle": "rectangle"}
SHORTLIST, MAX_ROUNDS = 2, 4


def first_guess(fitter: Fitter, guesses: Sequence[Guess]) -> Guess:
    """The one that fits best. The fitter is left anchored to it."""
    guesses = list({replace(guess, edges=fitter.allowed(np.round(guess.edges))): 0 for guess in guesses})
    fitter.anchor(guesses[0])
    exact = {}
    for index in np.argsort(deviances := fitter.deviances(guesses, ROUGH))[:SHORTLIST]:
        if deviances[index] <= deviances.min() + 0.3 * abs(deviances.min()):
            fitter.anchor(guesses[index])
            exact[guesses[index]] = fitter.deviances([guesses[index]], ROUGH)[0]
    fitter.anchor(best := min(exact, key=exact.__getitem__))
    return best


def settle(
    fitter: Fitter, best: Guess, rivals: Sequence[tuple[str, int]], matched: Callable[[Array], Match]
) -> tuple[Fitted, dict[int, float]]:
    """Improve the guess and the noise in turn; `matched` gives the noise that a signal leaves.

    Returns the winner, to which the fitter is left anchored, and how far each ply lies behind it, in deviance.
    """
    best = fitter.refine(best).guess
    for _ in range(MAX_ROUNDS):
        signal = fitter.signals([best])[0]
        match = matched(signal)
        white = match.noise.whiten(signal[None])[0]
        fitter.weigh_by(match, 1 + SHAPE_ERROR**2 * float(white @ white) / ERROR_MODES)
        fits, last = _contest(fitter, best, rivals), best
        best = fits[0].guess
        fitter.anchor(best)
        if (best.ply, best.outline) == (last.ply, last.outline) and np.allclose(best.edges, last.edges, atol=0.4):
            break
        rivals = [rival for rival in rivals if rival[0] == best.material]
    # What the winner leaves unexplained is the twin's error, and any rival may have suffered as much from that.
    doubt = max(1, _unexplained(fitter, best) / ERROR_MODES / fitter.temper)
    gaps = {own.guess.ply: (own.evidence - fits[0].evidence) / doubt for own in reversed(fits)}
    return replace(fits[0], covariance=doubt * fits[0].covariance), gaps


def _unexplained(fitter: Fitter, guess: Guess) -> float:
    """The χ² that is left beyond noise where a guess has its signal."""
    signal = fitter.signals([guess])[0]
    white, left = fitter.match.noise.whiten(np.array([signal, fitter.residual - signal]))
    near = white**2 > 1
    left = fitter.match.nuisance.clean(left)[near]
    return float(left @ left - near.sum() - 2 * np.sqrt(2 * near.sum()))


def _contest(fitter: Fitter, best: Guess, rivals: Sequence[tuple[str, int]]) -> list[Fitted]:
    """The rivals with outlines of the best one's form, and of the other form if that is close; the likeliest first."""
    on_lines = best.outline == "rectangle" and np.allclose(best.edges, np.round(best.edges), atol=0.25)
    fits = _fits(fitter, replace(best, edges=fitter.allowed(np.round(best.edges))) if on_lines else best, rivals)
    leader = min(fits, key=lambda fitted: fitted.evidence)
    bounds, scale = (
        np.reshape(leader.guess.edges, (2, 2)),
        np.sqrt(4 / np.pi) ** (1 if best.outline == "rectangle" else -1),
    )
    bounds += (bounds - bounds.mean(axis=1, keepdims=True)) * (scale - 1)
    other = replace(leader.guess, edges=fitter.allowed(bounds.round()), outline=OTHER_FORM[best.outline])
    if fitter.deviances([other], NEAR)[0] < CLOSE * leader.deviance + RIVAL_GAP:
        fits += _fits(fitter, other, [rival for rival in rivals if rival[0] == other.material])
    return sorted(fits, key=lambda fitted: fitted.evidence)


def _fits(fitter: Fitter, shape: Guess, rivals: Sequence[tuple[str, int]]) -> list[Fitted]:
    """Try every rival with one outline, and fit the closest with their own."""
    guesses = [replace(shape, material=material, ply=ply) for material, ply in rivals]
    deviances = fitter.deviances(guesses, NEAR)
    furthest = deviances.min() + RIVAL_GAP + RIVAL_SHARE * abs(deviances.min())
    closest = [guesses[n] for n in deviances.argsort()[: 1 + RIVALS] if deviances[n] < furthest]
    odds = ODDS_AGAINST_ROUND * (shape.outline == "circle")
    return [replace(own, evidence=own.evidence + odds) for own in map(fitter.refine, dict.fromkeys([*closest, shape]))]
