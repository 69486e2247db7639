"""Which ply, which material and what outline explain a residual best, with every ply resolved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.special import logsumexp

from shm_core.comparison import Comparison, Match
from shm_core.records import Array, Defect
from shm_core.records.cylinder import unroll
from shm_core.twin import Laminate
from shm_inserts.outlines import Edges, Guess

STRENGTH_ERROR = 0.03  # of an insert's whole signal: its modulus and the ply's thickness are not exact
MAX_MOVES = 8
LEAPS = np.array([2, -2, 3, -3, 4, -4, 6, -6])  # cells
FADE = 10  # cells, over which a sketch gives way to the anchor
STEPS = np.linspace(-1, 1, 13)  # of each edge, in cells
SMALLEST_SIDE = 1  # cell


@dataclass(frozen=True)
class Fitted:
    guess: Guess
    deviance: float  # against no insert, and so negative
    evidence: float  # the same, averaged over the outlines nearby and not at the best one
    covariance: Array  # (4, 4) of the edges, in cells


class Fitter:
    """Fits one insert to a residual (n,), under the noise and nuisance of `match`.

    `gains` (n,) scale a signal as the calibration scales the intact readings.
    """

    def __init__(self, comparison: Comparison, match: Match, gains: Array) -> None:
        self.comparison, self.gains, self.residual = comparison, gains, comparison.residual(match.prediction)
        self._laminates = [twin.laminate for twin in comparison.twins if twin.laminate]
        self.laminate = self._laminates[0]
        self._places = unroll(comparison.positions, self.laminate.lattice.curvature)
        self._anchor: Guess | None = None
        self.weigh_by(match)

    def weigh_by(self, match: Match, temper: float = 1.0) -> None:
        """`temper` divides every χ²."""
        self.match, self.temper = match, temper
        self._white = match.noise.whiten(self.residual[None])[0]

    def anchor(self, guess: Guess) -> None:
        """Solve one guess on the real panel. Others near it differ as they would on an endless one, which is quick."""
        if guess == self._anchor:
            return
        defect, laminate = guess.defect(self.laminate), self.laminate
        if self._anchor is None or not _alike(guess, self._anchor):
            self._echoes = [own.signals([defect])[1][0] for own in self._laminates]
        self._anchor = guess
        (center, size), cell = laminate.unrolled(defect), laminate.lattice.size
        offsets = abs(self._places - center) / cell
        self._fade = ((Laminate.PERIOD / 2 - 3 - offsets) / FADE).clip(0, 1).prod(axis=1)
        self._middle = np.array(guess.middle)
        wholes, echoes = zip(*(own.signals([defect], echo) for own, echo in zip(self._laminates, self._echoes)))
        self._echoes = [echo[0] for echo in echoes]
        self._sketch = self._sketches([guess])[0]
        self._rest = self._read(wholes, [defect])[0] - self._sketch
        self._far = self._sketch * (offsets > size / cell / 2 + 3).any(axis=1) + 1e-9 * self._sketch
        self._signals = {guess: self._sketch + self._rest}

    def _sketches(self, guesses: Sequence[Guess]) -> Array:
        defects = [guess.defect(self.laminate) for guess in guesses]
        sketches = [own.sketches(defects, echo, self._middle) for own, echo in zip(self._laminates, self._echoes)]
        return self._fade * self._read(sketches, defects)

    def _read(self, changes: Sequence[Array], defects: Sequence[Defect]) -> Array:
        """From the displacements that each insert adds in each load case."""
        comparison = self.comparison
        signals = np.sum([comparison.read(own, case) for case, own in enumerate(changes)], axis=0)
        if any(view.observation.passage for view in comparison.views):
            for signal, defect, *added in zip(signals, defects, *changes):
                states = [response.displacement + own for response, own in zip(comparison.as_drawn.responses, added)]
                signal += comparison.through((), [defect], states)
        return self.gains * signals

    def signals(self, guesses: Sequence[Guess]) -> Array:
        if new := [guess for guess in dict.fromkeys(guesses) if guess not in self._signals]:
            sketches = self._sketches(new)
            # What the sketches lack is far from the insert, and goes with its strength.
            strengths = sketches @ self._far / (self._sketch @ self._far + 1e-300)
            self._signals.update(zip(new, sketches + np.outer(strengths, self._rest)))
        return np.array([self._signals[guess] for guess in guesses])

    def _products(self, signals: Array) -> tuple[Array, Array]:
        """The signals' products with the residual and with each other, less what the nuisance can take."""
        white = self.match.noise.whiten(signals)
        cleaned = self.match.nuisance.clean(white) / self.temper
        return cleaned @ self._white, cleaned @ white.T

    def deviances(self, guesses: Sequence[Guess], strength_error: float = STRENGTH_ERROR) -> Array:
        """With p = sᵀr and q = sᵀs, a signal s, of strength 1 ± e, changes χ² by q − 2p − (p − q)²/(q + e⁻²)."""
        along, between = self._products(self.signals(guesses))
        own = between.diagonal()
        return own - 2 * along - (along - own) ** 2 / (own + strength_error**-2)

    def strength(self, guess: Guess) -> float:
        """The multiple of its signal that fits best."""
        along, between = self._products(self.signals([guess]))
        return float(along[0] / between[0, 0])

    def refine(self, guess: Guess) -> Fitted:
        """Move the edges. Between two lines of the lattice, the signal is nearly linear in each."""
        base, visited = self.allowed(np.round(guess.edges)), set()
        for _ in range(MAX_MOVES):
            visited.add(base)
            fitted = self._nearby(replace(guess, edges=base))
            shifts = np.subtract(fitted.guess.edges, base)
            base = self.allowed(base + np.sign(shifts) * (abs(shifts) > 0.7))
            if base in visited:
                break
        return fitted

    def leaps(self, guess: Guess) -> list[Guess]:
        """With each edge in turn several cells away. An edge has a signal of its own, so halfway there is no better."""
        moves = np.kron(np.eye(4), LEAPS[:, None])
        return [replace(guess, edges=self.allowed(np.round(guess.edges) + move)) for move in moves]

    def allowed(self, edges: Array) -> Edges:
        """Inside the panel, and neither too small nor too large for its cells."""
        counts = np.array(self.laminate.lattice.solid.shape)
        low, high = np.reshape(edges, (2, 2)).T.clip(0, counts)
        sides = np.clip(high - low, SMALLEST_SIDE, Laminate.MAX_SIDE - 3)
        sides = np.floor((sides + 2) * min(1, np.sqrt(Laminate.MAX_CELLS / (sides + 2).prod()))) - 2
        low = np.floor((low + high - sides) / 2).clip(0, counts - sides)
        a, b, c, d = np.column_stack([low, low + sides]).ravel().tolist()
        return a, b, c, d

    def _nearby(self, base: Guess) -> Fitted:
        """The best outline within a cell of one on the lattice's lines, where χ² is quadratic in the edges."""
        moves = np.kron(np.eye(4), [[-1], [1]])
        guesses = [base, *(replace(base, edges=tuple((base.edges + move).tolist())) for move in moves)]
        signals = self.signals(guesses)
        along, between = self._products(np.vstack([signals[:1], signals[1:] - signals[0]]))
        # What is left at the base outline, with the signal's own strength fitted within its error.
        left, hold = along - between[0], between[0, 0] + STRENGTH_ERROR**-2
        at_base = between[0, 0] - 2 * along[0] - left[0] ** 2 / hold
        pull = (left - between[0] * left[0] / hold)[1:].reshape(4, 2)
        curvature = (between - np.outer(between[0], between[0]) / hold)[1:, 1:].reshape(4, 2, 4, 2)
        steps = np.tile(STEPS, (4, 1))
        for _ in range(3):  # each pass looks more closely, until the steps resolve the best outline
            cost = at_base + _costs(steps, pull, curvature)
            places = np.ix_(*steps)
            for axis in (0, 2):
                side = base.edges[axis + 1] - base.edges[axis] + places[axis + 1] - places[axis]
                cost = np.where(side < SMALLEST_SIDE - 1e-6, np.inf, cost)
            best = steps[np.arange(4), np.unravel_index(cost.argmin(), cost.shape)]
            weights = np.exp((cost.min() - cost) / 2).ravel()
            grid = np.stack(np.broadcast_arrays(*places)).reshape(4, -1)
            covariance, step = np.cov(grid, aweights=weights, ddof=0), steps[0, 1] - steps[0, 0]
            evidence = -2 * (logsumexp(-cost / 2) + 4 * np.log(step))
            if covariance.diagonal().min() > (step / 2) ** 2 or covariance.diagonal().max() > step**2:
                break
            steps = best.clip(2 * step - 1, 1 - 2 * step)[:, None] + 2 * step * STEPS
        edges = tuple((base.edges + best).round(3).tolist())
        return Fitted(replace(base, edges=edges), float(cost.min()), float(evidence), covariance)


def _alike(first: Guess, second: Guess) -> bool:
    same = (first.material, first.ply) == (second.material, second.ply)
    return same and np.allclose(first.edges, second.edges, atol=0.6)


def _costs(steps: Array, pull: Array, curvature: Array) -> Array:
    """The change of χ² for every combination of the four edges' `steps` (4, n)."""
    amounts = np.stack([-steps, steps], axis=-1).clip(0)
    total = np.zeros((steps.shape[1],) * 4)
    for edge, own in enumerate(amounts):
        alone = (own @ curvature[edge, :, edge] * own).sum(axis=1) - 2 * own @ pull[edge]
        total += np.expand_dims(alone, [axis for axis in range(4) if axis != edge])
    for first, second in combinations(range(4), 2):
        together = 2 * amounts[first] @ curvature[first, :, second] @ amounts[second].T
        total += np.expand_dims(together, [axis for axis in range(4) if axis not in (first, second)])
    return total
