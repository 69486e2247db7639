"""A suspected void as a few unconstrained numbers, and the other forms that it may take."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shm_core.comparison import Comparison
from shm_core.damage import Estimate, Hypothesis, KindScan, Source, gap_between
from shm_core.records import Array, Defect, Finding
from shm_core.twin import Twin
from shm_voids.sizing import BACK, BURIED, FRONT, OPEN, THROUGH, is_a_hole, kind_of, sized

SKINS = {BACK: [0], BURIED: [0, 1], FRONT: [1]}  # which are left, of the wall over it and the wall behind it
SLIT = 2.0  # times as wide across the load as it is long
THINNEST = 0.015  # of the wall, for a skin or the void itself
ODDS_AGAINST = {BACK: 0.0, FRONT: 3.0, BURIED: 6.0}  # in deviance, for rarer forms
ODDS_AGAINST_ROUND = 1.5  # and more for a long ellipse
ODDS_AGAINST_PRETENCE = 12.0  # a fit that thins a skin to nothing is making up for the twin's error


@dataclass(frozen=True, eq=False, kw_only=True)
class Void(Hypothesis):
    """`values` are the shift from `origin` (2), log size (2), and the log of each skin over the void's height.

    In logarithms, the valley along which a void keeps its volume is straight, and the fit runs down it quickly.
    """

    origin: Defect
    wall: float
    kind: str
    seated: bool = False  # `origin` has been laid on the face

    @classmethod
    def of(cls, defect: Defect, wall: float, kind: str | None = None, source: Source = "scan") -> "Void":
        kind = kind or kind_of(defect, wall).replace(THROUGH, BACK)
        skins = np.maximum([defect.depth[0], wall - defect.depth[1]], OPEN * wall)[SKINS[kind]]
        values = np.array([0, 0, *np.log(defect.size), *np.log(skins / max(wall - skins.sum(), OPEN * wall))])
        return cls(values=values, start=values, source=source, origin=defect, wall=wall, kind=kind)

    @cached_property
    def defect(self) -> Defect:
        skins = np.zeros(2)
        skins[SKINS[self.kind]] = np.exp(self.values[4:])
        over, behind = map(float, self.wall * skins / (1 + skins.sum()))
        width, length = map(float, np.exp(self.values[2:4]))
        return replace(self.origin.shifted(self.values[:2]), size=(width, length), depth=(over, self.wall - behind))

    @property
    def defects(self) -> tuple[Defect, ...]:
        return (self.defect,)

    @property
    def spreads(self) -> Array:
        return np.array([*np.maximum(np.exp(self.start[2:4]) / 2, self.wall), 0.7, 0.7, *[1.2] * len(SKINS[self.kind])])

    @property
    def nudges(self) -> Array:
        """Each moves a face by a few percent of the wall."""
        step = 0.03 * self.wall
        sides = np.minimum(2 * step / np.exp(self.values[2:4]), 0.1)
        return np.array([step, step, *sides, *[0.08] * len(SKINS[self.kind])])

    def confined(self, twin: Twin) -> "Void":
        """With its sides drawn back to the part's edges: beyond them the data could not pull them in."""
        if not twin.drawn_flat and (not self.seated or np.hypot(*self.values[:2]) > self.wall):
            return self._seated_on(twin).confined(twin)
        values, defect, surface = self.values.copy(), self.defect, twin.surface
        values[4:] = values[4:].clip(np.log(THINNEST), -np.log(THINNEST))
        corners = defect.local(surface.points[surface.triangles].reshape(-1, 3))[:, :2]
        half = np.array(defect.size) / 2
        for axis in (0, 1):
            beside = corners[abs(corners[:, 1 - axis]) < half[1 - axis] + self.wall, axis]
            low, high = max(-half[axis], beside.min(initial=0)), min(half[axis], beside.max(initial=0))
            if defect.outline == "circle":  # an edge may cut off half of it, and no more
                low, high = min(low, -high), max(high, -low)
            values[axis] += (low + high) / 2
            values[2 + axis] = np.log(max(high - low, 0.05 * self.wall))
        return self.at(values)

    def _seated_on(self, twin: Twin) -> "Void":
        """Starting afresh from here, where the face's direction, its curvature and the wall may all be others."""
        defect = twin.seat(self.defect)
        wall = twin.surface.wall_under(defect)
        top, bottom = (depth * wall / self.wall for depth in defect.depth)
        fresh = Void.of(replace(defect, depth=(top, bottom)), wall, self.kind, self.source)
        return replace(fresh, seated=True, family=self.family)

    @property
    def odds(self) -> float:
        odds = ODDS_AGAINST[self.kind]
        if self.defect.outline == "circle":
            odds += ODDS_AGAINST_ROUND * (1 + 2 * abs(self.values[2] - self.values[3]))
        return odds + ODDS_AGAINST_PRETENCE if self._pretends else odds

    @property
    def _pretends(self) -> bool:
        return self.kind == BURIED and kind_of(self.defect, self.wall) != BURIED

    @property
    def forms(self) -> tuple[str, str]:
        return self.kind, self.defect.outline

    def rivals(self, crowded: bool) -> Iterator["Void"]:
        """At another depth, and then with the other outline."""
        defect, wall = self.defect, self.wall
        height = min(defect.extent[2], 0.75 * wall)
        tops = {BACK: wall - height, FRONT: 0.0, BURIED: (wall - height) * (0.25 if self.kind == FRONT else 0.7)}
        kinds = [BURIED] if self.kind != BURIED else [BACK, FRONT] if np.mean(defect.depth) < wall / 2 else [BACK]
        for kind in kinds:
            yield Void.of(replace(defect, depth=(tops[kind], tops[kind] + height)), wall, kind, self.source)
        is_round = defect.outline == "circle"
        factor = np.sqrt(np.pi / 4) if is_round else np.sqrt(4 / np.pi)  # keeps the area
        size = (factor * defect.size[0], factor * defect.size[1])
        other = replace(defect, outline="rectangle" if is_round else "circle", size=size)
        yield Void.of(other, wall, self.kind, self.source)

    def amended(self, scan: KindScan) -> list["Void"]:
        """Material that the fit lacks, inside a void, means that it is really two."""
        sites, half = scan.sites, np.array(self.defect.size) / 2
        plan = self.defect.local(sites.positions)[:, :2]
        lack = np.where((abs(plan) < half).all(axis=1), -scan.scores.min(axis=1), 0)
        along = np.arange(2) == half.argmax()
        cut, gap = plan[lack.argmax(), half.argmax()], sites.spacing
        if lack.max() < max(scan.worth_a_fit + 1, 0.8 * scan.scores.max()) or abs(cut) > half.max() - 2 * gap:
            return []
        return [self._box(-half, np.where(along, cut - gap, half)), self._box(np.where(along, cut + gap, -half), half)]

    def merged(self, other: "Void") -> "Void | None":
        if gap_between(self.defect, other.defect) > 1.5 * self.wall:
            return None
        large, small = sorted((self, other), key=lambda void: -void.defect.extent.prod())
        own, half = np.array(large.defect.size) / 2, np.array(small.defect.size) / 2
        offset = large.defect.local(small.defect.center)[:2]
        return large._box(np.minimum(-own, offset - half), np.maximum(own, offset + half))

    def _box(self, low: Array, high: Array) -> "Void":
        """A rectangle like this void, between two corners given along its own axes."""
        box = replace(self.defect.shifted((low + high) / 2), outline="rectangle", size=tuple(high - low))
        return Void.of(box, self.wall, self.kind, self.source)

    def is_by_design(self, comparison: Comparison) -> bool:
        """A patch is told of no holes, and may have meshed over one. But a slit across the load may be a crack."""
        twin, defect = comparison.twin, self.defect
        if twin.knows_its_load or not is_a_hole(defect, self.wall, comparison):
            return False
        stresses, directions = np.linalg.eigh(twin.respond().stress_near(defect).mean(axis=0))
        along = directions[:, abs(stresses).argmax()]
        corners = defect.footprint()
        return bool(np.ptp(corners @ np.cross(along, defect.normal)) < SLIT * np.ptp(corners @ along))

    def twin_fault(self, comparison: Comparison) -> str | None:
        if not is_a_hole(self.defect, self.wall, comparison):
            return None
        x, y, _ = self.defect.place
        return (
            f"The part seems to have a hole at x = {x:z.1f} mm, y = {y:z.1f} mm that is not in the twin. "
            "If it is meant to be there, add it to the twin's holes."
        )

    def finding(self, estimate: Estimate) -> Finding:
        errors = estimate.errors(
            lambda own: np.array([*own.defect.center, *own.defect.extent, np.log(own.defect.extent.prod())])
        )
        defect, kind = self.defect, self.kind
        if self._pretends:
            kind = kind_of(defect, self.wall).replace(THROUGH, BACK)
            defect = replace(defect, depth=(0.0, defect.depth[1]) if kind == FRONT else (defect.depth[0], self.wall))
        return sized(defect, kind, self.wall, errors, estimate)
