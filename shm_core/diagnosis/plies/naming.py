"""Name an insert's ply and material, by a contest among all that it could be."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from shm_core.diagnosis.compare import Match
from shm_core.diagnosis.plies.fit import Fitted, Fitter
from shm_core.diagnosis.plies.outlines import Guess, ranked
from shm_core.diagnosis.plies.scan import Kind
from shm_core.records import Array

ROUGH, NEAR = 0.25, 0.08  # the error in a signal's strength, with an outline that is a first guess or another's
SHAPE_ERROR, ERROR_MODES = 0.02, 10  # the least error of a signal's shape, and about how many ways it can err
RIVALS, RIVAL_GAP = 3, 25.0  # how many other plies get an outline of their own, and from how far behind
ODDS_AGAINST_ROUND = 6.0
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
    fitter: Fitter, best: Guess, kinds: Sequence[Kind], matched: Callable[[Array], Match]
) -> tuple[Fitted, tuple[tuple[int, float], ...]]:
    """Improve the guess and the noise in turn; `matched` gives the noise that a signal leaves.

    Returns the winner, to which the fitter is left anchored, and the probability of each ply.
    """
    rivals = [(kind.material, ply) for kind in kinds for ply in kind.plies]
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
    odds = {own.guess.ply: float(np.exp((fits[0].evidence - own.evidence) / doubt / 2)) for own in reversed(fits)}
    return replace(fits[0], covariance=doubt * fits[0].covariance), ranked(odds)


def _unexplained(fitter: Fitter, guess: Guess) -> float:
    """The χ² that is left beyond noise where a guess has its signal."""
    signal = fitter.signals([guess])[0]
    white, left = fitter.match.noise.whiten(np.array([signal, fitter.residual - signal]))
    near = white**2 > 1
    left = fitter.match.nuisance.clean(left)[near]
    return float(left @ left - near.sum() - 2 * np.sqrt(2 * near.sum()))


def _contest(fitter: Fitter, best: Guess, rivals: Sequence[tuple[str, int]]) -> list[Fitted]:
    """Every rival at the best outline, and the closest with their own; the likeliest first."""
    on_lines = best.outline == "rectangle" and np.allclose(best.edges, np.round(best.edges), atol=0.25)
    edges = fitter.allowed(np.round(best.edges)) if on_lines else best.edges
    guesses = [Guess(material, ply, edges, best.outline) for material, ply in rivals]
    deviances = fitter.deviances(guesses, NEAR)
    closest = [guesses[n] for n in deviances.argsort()[: 1 + RIVALS] if deviances[n] < deviances.min() + RIVAL_GAP]
    fits = sorted(
        map(fitter.refine, dict.fromkeys([*closest, replace(best, edges=edges)])), key=lambda fitted: fitted.evidence
    )
    if best.outline == "rectangle":
        bounds = np.reshape(fits[0].guess.edges, (2, 2))
        bounds += (bounds - bounds.mean(axis=1, keepdims=True)) * (np.sqrt(4 / np.pi) - 1)
        rounded = replace(fits[0].guess, edges=fitter.allowed(bounds.round()), outline="circle")
        if fitter.deviances([rounded], NEAR)[0] + ODDS_AGAINST_ROUND < fits[0].deviance:
            return _contest(fitter, fitter.refine(rounded).guess, rivals)
    return fits
