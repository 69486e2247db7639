"""A suspected defect: a few numbers that a fit can move, and the other forms that it may take."""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy.spatial.distance import cdist

from shm_core.comparison import Comparison, Match
from shm_core.damage.scan import KindScan
from shm_core.records import Array, Defect, Finding
from shm_core.twin import Twin

Source = Literal["scan", "model", "history"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Hypothesis:
    """A subclass gives `defects`, `spreads`, `nudges` and `finding`. The rest is optional."""

    values: Array = field(default_factory=lambda: np.zeros(0))  # unconstrained, so sizes are logarithms
    start: Array = field(default_factory=lambda: np.zeros(0))  # what the fit is held to, by `spreads`
    source: Source = "scan"  # what proposed it
    family: str = ""  # the search fills this in
    signal: Array | None = None  # (n,): its readings, if it works them out itself; the twin is then not asked

    straight_for: ClassVar[float] = 1.5  # nudges, by which a value may move before a fit takes its slopes again

    @property
    def defects(self) -> tuple[Defect, ...]:
        """What it puts into the twin. The first gives its place and footprint."""
        raise NotImplementedError

    @property
    def spreads(self) -> Array:
        """The standard deviation of each value about its `start`."""
        return np.zeros(0)

    @property
    def nudges(self) -> Array:
        """For each value, a change that is small, but well above the twin's rounding."""
        return np.zeros(0)

    def finding(self, estimate: "Estimate") -> Finding:
        """Its kind, sizes and errors. The search adds its probability and significance."""
        raise NotImplementedError

    def at(self, values: Array) -> Self:
        return replace(self, values=values)

    def confined(self, twin: Twin) -> Self:
        """Drawn back into the part, and into what the twin can carry."""
        return self

    def settled(
        self, comparison: Comparison, held: Match, others: Sequence["Hypothesis"], wanted: float
    ) -> Self | None:
        """For a kind with an optimiser of its own: fitted to what `held`, the others' match, leaves.

        It may give up, with None, once it is plain that it cannot save the `wanted` deviance.
        """
        return self

    def errors(self, comparison: Comparison, match: Match) -> Array:
        """(j, n): ways in which the readings cannot be trusted around it, at one standard deviation each."""
        return np.zeros((0, len(comparison.values)))

    @property
    def odds(self) -> float:
        """The deviance by which this form is less plausible than its kind's commonest."""
        return 0.0

    @property
    def forms(self) -> Collection[Hashable]:
        """Names for the form that it has, such as its outline. A rival is tried only if one of its own is new."""
        return ()

    def rivals(self, crowded: bool) -> Iterable[Self]:
        """Other forms of the same defect. If `crowded`, it took its present one with other defects in the way."""
        return ()

    def amended(self, scan: KindScan) -> Sequence[Self]:
        """What should take its place, in the light of the scan of what it leaves; nothing if it needs no change."""
        return ()

    def merged(self, other: Self) -> Self | None:
        """One defect in place of this and another of its kind, if they are close enough for that."""
        return None

    def is_by_design(self, comparison: Comparison) -> bool:
        """Whether it is a feature of the part that this twin has no way to be told of, and so is no finding."""
        return False

    def twin_fault(self, comparison: Comparison) -> str | None:
        """If it is more likely a feature that the twin lacks than damage: that, and what to do, in words."""
        return None


@dataclass(frozen=True)
class Estimate:
    """How well the fit fixes one hypothesis."""

    hypothesis: Hypothesis
    covariance: Array  # of its values
    comparison: Comparison
    match: Match
    spread: float  # by how much the scan scatters more than the noise's model allows

    def errors(self, figures: Callable[[Any], Array]) -> Array:
        """The standard deviations of some `figures` of the hypothesis, to first order."""
        own, step = self.hypothesis, 1e-5
        slopes = np.array(
            [figures(own.at(own.values + step * unit)) - figures(own) for unit in np.eye(len(own.values))]
        )
        return np.sqrt((slopes * (self.covariance @ slopes)).sum(axis=0)) / step

    @property
    def placing(self) -> Array:
        """(3,): the registration's error along each axis on which it fixes the place."""
        pose = self.comparison.views[0].pose
        return np.array([0 if axis in pose.relative_axes else error for axis, error in zip("xyz", pose.shift_error)])


def gap_between(first: Defect, second: Defect) -> float:
    """Roughly how far apart two defects are in plan: zero if one's middle lies in the other's prism."""
    for one, other in ((first, second), (second, first)):
        offset = abs(one.local(other.center))
        if (offset[:2] <= np.divide(one.size, 2)).all() and offset[2] < 10 * max(*one.size, one.depth[1]):
            return 0.0
    shares = np.linspace(0, 1, 8, endpoint=False)[:, None, None]
    loops = [own + shares * (np.roll(own, -1, axis=0) - own) for own in (first.footprint(), second.footprint())]
    return float(cdist(*(first.local(loop.reshape(-1, 3))[:, :2] for loop in loops)).min())
