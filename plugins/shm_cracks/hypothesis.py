"""A suspected crack as a few unconstrained numbers, and the other forms that it may take."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from shm_core.comparison import Comparison, Match
from shm_core.damage import Estimate, Hypothesis, Source, gap_between
from shm_core.records import Array, Crack, Finding
from shm_core.twin import Twin, bends
from shm_cracks.edges import squared, to_edges, within
from shm_cracks.flanks import distrust
from shm_cracks.sizing import sized

POINTS = 17  # of a curved path
DEPTHS = (0.08, 0.95)  # of the wall: the range of a crack in the back face
SHORTEST = 0.05  # of the wall
ODDS_AGAINST_CURVE = 8.0  # in deviance
ODDS_FOR = 3.0  # metal cracks more often than it has a slot or a pocket, and a crack's shape has less to choose
ODDS_FOR_MOUTH, ODDS_AGAINST_LIGAMENT = 4.0, 2.0  # cracks start at edges, and rarely stop just short of one
# Fatigue rounds a crack off, so few are longer than so many depths; and the spread of the logarithm beyond that.
USUAL_SURFACE, USUAL_CORNER, SLENDER_SPREAD = 8.0, 3.0, 0.35
NEAR_EDGE = 1.5  # walls
WORTH_BENDING = 1.5  # walls: the shortest crack whose curve could show


@dataclass(frozen=True, eq=False, kw_only=True)
class Flaw(Hypothesis):
    """`values` are a shift across, a turn, the log of the length; unless it has a mouth, a shift along; and then a
    curved crack's sag and twist, or the logit of a back-face crack's depth. It turns about its mouth, or its middle.
    """

    twin: Twin
    origin: Crack

    straight_for = 6.0
    square: bool = False  # to its edge, where the readings cannot show its direction

    @classmethod
    def of(cls, twin: Twin, crack: Crack, source: Source = "scan") -> "Flaw":
        path = np.array(crack.path)
        chord = path[-1] - path[0]
        values = [0, 0, np.log(np.linalg.norm(chord)), 0][: 3 if any(crack.mouths) else 4]
        if not crack.is_through:
            values.append(logit(np.clip(crack.extent[2] / crack.depth[1], *DEPTHS)))
        elif len(path) > 2:
            shares, offsets = ((path - path[0]) @ np.array([chord, _left(chord)]).T / (chord @ chord)).T
            values.extend(np.linalg.lstsq(bends(shares), offsets)[0])
        return cls(values=np.array(values), start=np.array(values), source=source, twin=twin, origin=crack)

    @property
    def _curved(self) -> bool:
        return len(self.origin.path) > 2

    @property
    def _placing(self) -> int:
        """How many of the values place its chord."""
        return 3 if any(self.origin.mouths) else 4

    @cached_property
    def crack(self) -> Crack:
        origin, (across, turn, log_length), rest = self.origin, self.values[:3], self.values[self._placing :]
        first, last = np.array(origin.path)[[0, -1]]
        way = (last - first) / np.linalg.norm(last - first)
        share = {(True, False): 0.0, (False, True): 1.0}.get(origin.mouths, 0.5)
        pivot = first + share * (last - first) + across * _left(way) + self.values[3 : self._placing].sum() * way
        chord = np.exp(log_length) * (np.cos(turn) * way + np.sin(turn) * _left(way))
        shares = np.linspace(0, 1, POINTS if self._curved else 2)
        path = pivot + np.outer(shares - share, chord)
        if self._curved:
            path += np.outer(bends(shares) @ rest, _left(chord))
        elif len(rest):
            origin = replace(origin, depth=(origin.depth[1] * float(expit(-rest[0])), origin.depth[1]))
        laid = within(self.twin, origin.following(path)) or self.origin
        return squared(self.twin, laid)[0] if self.square else laid

    @property
    def defects(self) -> tuple[Crack, ...]:
        return (self.crack,)

    def stretched(self, factor: float) -> "Flaw":
        """Starting afresh, at that many times its length."""
        values = self.values + np.log(factor) * (np.arange(len(self.values)) == 2)
        return replace(self, values=values, start=values)

    def _each(self, shift: float, turn: float, stretch: float, bend: float, depth: float) -> Array:
        rest = [bend, bend] if self._curved else [] if self.origin.is_through else [depth]
        return np.array([*[shift, turn, stretch, shift][: self._placing], *rest])

    @property
    def spreads(self) -> Array:
        return self._each(max(self.origin.length / 3, self.origin.depth[1]), 0.35, 0.6, 0.05, 1.0)

    @property
    def nudges(self) -> Array:
        """Each moves a tip by about a fiftieth of the wall."""
        step = 0.02 * self.origin.depth[1]
        share = min(step / self.crack.length, 0.025)
        return self._each(step, share, share, share, 0.03)

    def confined(self, twin: Twin) -> "Flaw":
        values = self.values.copy()
        values[2] = max(values[2], np.log(SHORTEST * self.origin.depth[1]))
        if not self.origin.is_through:
            values[-1] = np.clip(values[-1], *logit(DEPTHS))
        held = self.at(values)
        if held.crack.mouths == self.origin.mouths and (abs(values - self.start) < 1.5 * self.spreads).all():
            return held
        return replace(Flaw.of(self.twin, held.crack, self.source), family=self.family, square=self.square)

    def errors(self, comparison: Comparison, match: Match) -> Array:
        return distrust(self.crack, comparison, match)

    @property
    def odds(self) -> float:
        crack = self.crack
        odds = ODDS_AGAINST_CURVE * self._curved + ODDS_AGAINST_LIGAMENT * any(self._broken_through()) - ODDS_FOR
        odds -= ODDS_FOR_MOUTH * (any(crack.mouths) and self.twin.knows_its_load)
        if not crack.is_through:
            slenderness = crack.length / crack.extent[2] / (USUAL_CORNER if any(crack.mouths) else USUAL_SURFACE)
            odds += (max(np.log(slenderness), 0) / SLENDER_SPREAD) ** 2
        return float(odds)

    @property
    def forms(self) -> tuple[object, ...]:
        return self.crack.mouths, "curved" if self._curved else "straight"

    def rivals(self, crowded: bool) -> Iterator["Flaw"]:
        crack = self.crack
        yield from (Flaw.of(self.twin, own, self.source) for own in self._broken_through())
        if crack.is_through and not self._curved and crack.length > WORTH_BENDING * crack.depth[1]:
            path = crack.at(np.linspace(0, crack.length, POINTS))
            yield Flaw.of(self.twin, crack.following(path), self.source)

    def _broken_through(self) -> Iterator[Crack]:
        if not any(self.crack.mouths):
            yield from to_edges(self.twin, self.crack, NEAR_EDGE * self.crack.depth[1])

    def merged(self, other: "Flaw") -> "Flaw | None":
        """Two that lie end to end, unless each comes from an edge of its own."""
        own, others = self.crack, other.crack
        if gap_between(own, others) > own.depth[1] + (own.length + others.length) / 4 or (
            any(own.mouths) and any(others.mouths)
        ):
            return None
        ends = np.vstack(
            [np.array(own.path)[[0, -1]], own.local(others.to_space(np.array(others.path)[[0, -1]]))[:, :2]]
        )
        apart = np.linalg.norm(ends[:, None] - ends, axis=2)
        pair = list(np.unravel_index(apart.argmax(), apart.shape))
        mouths = [*own.mouths, *others.mouths]
        joined = within(self.twin, replace(own.following(ends[pair]), mouths=(mouths[pair[0]], mouths[pair[1]])))
        return Flaw.of(self.twin, joined, self.source) if joined else None

    def finding(self, estimate: Estimate) -> Finding:
        def figures(own: Flaw) -> Array:
            crack = own.crack
            ends = crack.to_space(np.array(crack.path)[[0, -1]])
            return np.array([crack.length, crack.extent[2], *crack.center, *ends.ravel()])

        return sized(self.crack, estimate.errors(figures), estimate)


def _left(vector: Array) -> Array:
    return vector[::-1] * [-1, 1]
