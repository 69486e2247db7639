"""Every kind's matched filters on what a match leaves, as standard scores.

The same done to draws of pure noise gives each filter's standard deviation, which is also its sensitivity; and how
high the best score gets by chance, from which the threshold of detection follows.
"""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import log_ndtr, ndtri

from shm_core import criteria
from shm_core.comparison import Comparison, Match, split
from shm_core.damage.probes import Probes, Wall
from shm_core.records import Array, Coverage, Sites

MOST_DRAWS, FEWEST_DRAWS, DRAWN_NODES = 40, 20, 500_000  # a large twin's filters are steadied by their neighbours
FURTHER_ROUNDS = 3  # of as many draws, where a verdict hangs on one score
MEDIAN_SIZE = 0.6745  # of a standard normal number
USUAL_SPREAD = 1.05  # even on the largest panel, chance alone gives this much
FARTHEST = 1.6  # how far beyond the largest probe a size is extrapolated

Scores = dict[str, Array]  # by family


class Scan:
    """Filters for the residuals of `match`, under its noise and nuisance. `kinds` are by the name of their family."""

    def __init__(self, comparison: Comparison, kinds: Mapping[str, Any], rng: np.random.Generator) -> None:
        self.comparison, self.kinds, self.match = comparison, kinds, comparison.intact
        self.sites = comparison.twin.sites([view.observation for view in comparison.views])
        self.walls = [Wall(twin, self.sites, comparison.positions) for twin in comparison.twins]
        self.probes = {family: [kind.probes(wall) for wall in self.walls] for family, kind in kinds.items()}
        self.sound = self.match.sound_draws(rng, MOST_DRAWS)
        self._first = self

    def under(self, match: Match) -> "Scan":
        """The same sites, filters and threshold, for another match."""
        if match is self.match:
            return self
        other = copy(self)
        other.match, other.sound = match, match.sound_draws(np.random.default_rng(0), MOST_DRAWS)
        for name in ("_noise", "left", "spread", "second_look"):
            vars(other).pop(name, None)
        return other

    def _correlations(self, cleaned: Array, families: Iterable[str]) -> Scores:
        comparison, weights, found = self.comparison, self.match.noise.weigh(cleaned), {}
        adjoints = comparison.adjoints(weights)
        for family in families:
            probes = dict(zip(comparison.twins, self.probes[family]))
            found[family] = np.sum([own.correlate(adjoint) for own, adjoint in zip(probes.values(), adjoints)], axis=0)
            for view, part in zip(comparison.views, split(weights, comparison.shapes)):
                found[family] += probes[view.twin].direct(view, view.span * part)
        return found

    def cleaned(self, readings: Array) -> Array:
        """Readings (k, n), whitened and without what the nuisance can take."""
        return self.match.nuisance.clean(self.match.noise.whiten(readings))

    @property
    def _draws(self) -> int:
        return int(np.clip(DRAWN_NODES // len(self.comparison.twin.part.nodes), FEWEST_DRAWS, MOST_DRAWS))

    @cached_property
    def second_look(self) -> Scores:
        """(sites, probes): what each score shrinks by under more draws. A few can halve a sensitivity."""
        rng, squares = np.random.default_rng(1), dict.fromkeys(self.kinds, 0.0)
        for _ in range(FURTHER_ROUNDS):
            for family, own in self.scores(self.cleaned(self.match.sound_draws(rng, self._draws))).items():
                squares[family] += (own**2).mean(axis=0) / FURTHER_ROUNDS
        return {family: 1 / np.sqrt(np.maximum(own, 1)) for family, own in squares.items()}

    @cached_property
    def _noise(self) -> tuple[Scores, Array, Array]:
        """The sensitivities; and of each draw of noise, its highest score and how widely its scores scatter."""
        count = self._draws
        draws = self._correlations(self.cleaned(self.sound[:count]), self.kinds)
        sensitivity = {}
        for family, own in draws.items():
            variance = (own**2).mean(axis=0)
            # Smoothing must not flatten a true peak, as at an edge: no more than two standard errors are taken off.
            least = variance / (1 + 2 * np.sqrt(2 / count))
            sensitivity[family] = np.sqrt(np.maximum(self.probes[family][0].smoothed(variance), least)) + 1e-30
        scores = {family: own / sensitivity[family] for family, own in draws.items()}
        highest = np.max([own.max(axis=(1, 2)) for own in scores.values()], axis=0)
        return sensitivity, highest, _scatter(scores, sensitivity)

    @property
    def sensitivity(self) -> Scores:
        """(sites, probes): the standard score that each probe itself would give."""
        return self._noise[0]

    def scores(self, cleaned: Array, families: Sequence[str] | None = None) -> Scores:
        """Cleaned, whitened residuals (k, n) to standard scores (k, sites, probes), by default for every family."""
        wanted = self.kinds if families is None else families
        correlations = self._correlations(cleaned, wanted) if wanted else {}
        return {family: own / self.sensitivity[family] for family, own in correlations.items()}

    @cached_property
    def left(self) -> Scores:
        """(sites, probes): the scores of what the match leaves."""
        return {family: own[0] for family, own in self.scores(self.match.white[None]).items()}

    @cached_property
    def spread(self) -> float:
        """How much more widely those scatter than noise makes them. Damage is local, so the median passes over it."""
        by_chance = self._noise[2]
        found = _scatter({family: own[None] for family, own in self.left.items()}, self.sensitivity)[0]
        return float(np.clip(found / max(by_chance.mean() + by_chance.std(), USUAL_SPREAD), 1, criteria.MOST_SPREAD))

    @cached_property
    def detection(self) -> float:
        """The deviance that a defect must save.

        Among N independent scores, the chance q of one above the highest has E[ln q] = −ln N − γ. That gives N.
        """
        if self._first is not self:
            return self._first.detection
        independent = np.exp(-log_ndtr(-self._noise[1]).mean() - np.euler_gamma)
        return float(ndtri(criteria.FALSE_ALARM_RATE / independent) ** 2 + criteria.SHAPE_ALLOWANCE)

    def of(self, family: str, scores: Array | None = None) -> "KindScan":
        return KindScan(self, family, scores)


def _scatter(scores: Scores, sensitivity: Scores) -> Array:
    """The robust standard deviation of each row of scores (k, sites, probes), over the probes that see anything."""
    some = [own[:, sensitivity[family] > 1e-20][:, ::7] for family, own in scores.items()]
    return np.median(abs(np.hstack(some)), axis=1) / MEDIAN_SIZE


@dataclass(frozen=True)
class KindScan:
    """One kind's share of a scan."""

    whole: Scan
    family: str
    _scores: Array | None = None

    @property
    def comparison(self) -> Comparison:
        return self.whole.comparison

    @property
    def sites(self) -> Sites:
        return self.whole.sites

    @property
    def probes(self) -> Probes:
        """Of the first load case."""
        return self.whole.probes[self.family][0]

    @property
    def scores(self) -> Array:
        """(sites, probes), of what is still unexplained; zero where the search has been already."""
        return self.whole.left[self.family] if self._scores is None else self._scores

    @property
    def sensitivity(self) -> Array:
        """(sites, probes): the standard score that each probe itself would give."""
        return self.whole.sensitivity[self.family]

    @property
    def worth_a_fit(self) -> float:
        return self.whole.spread * (float(np.sqrt(self.whole.detection)) - criteria.LEAD_MARGIN)

    @property
    def detectable(self) -> float:
        """The score of a defect that would be found nine times in ten."""
        return self.whole.spread * (float(np.sqrt(self.whole.detection)) + criteria.NINE_IN_TEN)

    def narrowing(self, sizes: Array) -> Array:
        """By how much a loss of half the wall, this wide, shows more than in a wide plate: less is left beside it."""
        twin = self.comparison.twin
        face = twin.inspectable
        width = face.areas[face.free].sum() / np.ptp(face.centres[face.free], axis=0).max()
        # Such a loss strains 1.5 times as much as the softening of a probe in a wide plate, and twice in a bar.
        return 1 / (1 - twin.knows_its_load * np.minimum(sizes / width, 1) / 4)

    def smallest(self, strengths: Array, sizes: Array) -> Array:
        """(sites,): the size that is detectable, from the scores (sites, s) that defects of rising `sizes` (s,) give.

        Below the smallest, the signal goes with the area; beyond the largest, with the side.
        """
        signal = np.log(np.maximum.accumulate(strengths, axis=1) / self.detectable + 1e-300)
        signal = np.column_stack([signal[:, 0] - 20, signal, signal[:, -1] + np.log(FARTHEST)])
        logs = np.log(sizes)
        logs = np.array([logs[0] - 10, *logs, logs[-1] + np.log(FARTHEST)])
        step = (signal < 0).sum(axis=1).clip(1, len(logs) - 1)
        low, high = (np.take_along_axis(signal, at[:, None], axis=1)[:, 0] for at in (step - 1, step))
        found = np.exp(logs[step - 1] + (logs[step] - logs[step - 1]) * (-low / (high - low + 1e-12)).clip(0, 1))
        return np.where(signal[:, -1] < 0, np.inf, found)

    def coverage(self, smallest: Array, reference: str, **rest: Any) -> Coverage:
        """The search fills in the share of the face that was inspected."""
        return Coverage(self.sites, smallest, reference, np.nan, self.family, **rest)
