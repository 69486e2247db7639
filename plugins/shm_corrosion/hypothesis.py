"""Suspected wall loss, as a sum of a few smooth dishes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from shm_core.damage import Estimate, Hypothesis, KindScan, Source, gap_between
from shm_core.records import Array, Defect, Finding, Thinning
from shm_core.twin import Twin
from shm_corrosion.sizing import sized

VALUES, MOST_DISHES = 6, 5  # of one dish; and in one patch of corrosion
GRID = 25  # points along each side of the map
NARROWEST = 0.8  # walls, for a dish's radius: the face cannot tell a narrower one from a pocket
DEEPEST = 0.9  # of the wall
MOST_STRETCH = 0.6  # of the logarithm of each radius; a longer trough is a groove or a crack
VOLUME = np.pi / 3  # of a dish, over its depth and its two radii
# Corrosion is usually round and wide for its depth. Where it is, it is likelier than a pocket by this much deviance.
ODDS_FOR = 4.5
SHOWS_ITS_WIDTH = (1.0, 2.0)  # radii in walls, between which that begins to count: a narrower dish shows no shape
USUAL_SLOPE, SLOPE_SPREAD, STRETCH_SPREAD = 0.12, 0.4, 0.3  # a dish's depth over its radius; then of logarithms


def dish(plan: Array, values: Array) -> Array:
    """Its share (…) of the wall at places (…, 2): (1 − r²)², with r = 1 on its rim."""
    stretch = np.hypot(*values[3:5]) + 1e-12
    shear = np.array([[values[3], values[4]], [values[4], -values[3]]]) * np.sinh(stretch) / stretch
    scaled = (plan - values[:2]) @ (np.cosh(stretch) * np.eye(2) - shear) / np.exp(values[2])
    return expit(values[5]) * (1 - (scaled**2).sum(axis=-1)).clip(0) ** 2


def _reach(values: Array) -> Array:
    """(2,): half a dish's extent along each axis."""
    stretch = np.hypot(*values[3:5]) + 1e-12
    return np.exp(values[2]) * np.sqrt(
        np.cosh(2 * stretch) + np.array([1, -1]) * values[3] * np.sinh(2 * stretch) / stretch
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class Dishes(Hypothesis):
    """For each: its place (2) in `origin`'s plan, the log of its radius, its stretch (2) and its depth's logit."""

    origin: Defect
    wall: float

    straight_for = 5.0

    @classmethod
    def of(cls, twin: Twin, place: Defect, radii: Array, depth: float, source: Source = "scan") -> "Dishes":
        """One dish, with `radii` along the axes of `place`. `depth` is a share of the wall."""
        origin = twin.seat(Defect("rectangle", place.place, place.size, (0.0, 0.0), place.normal, along=place.along))
        turned = abs(origin.axes[0] @ place.axes[0]) < np.sqrt(0.5)
        logs = np.log(radii[::-1] if turned else radii)
        values = np.array([0, 0, logs.mean(), (logs[0] - logs[1]) / 2, 0, logit(np.clip(depth, 0.03, 0.7))])
        return cls(values=values, start=values, source=source, origin=origin, wall=twin.surface.wall_under(origin))

    @property
    def _dishes(self) -> Array:
        return self.values.reshape(-1, VALUES)

    @cached_property
    def thinning(self) -> Thinning:
        low = np.min([own[:2] - _reach(own) for own in self._dishes], axis=0)
        high = np.max([own[:2] + _reach(own) for own in self._dishes], axis=0)
        plan = np.stack(np.meshgrid(*np.linspace(low, high, GRID).T, indexing="ij"), axis=-1)
        loss = self.wall * np.sum([dish(plan, own) for own in self._dishes], axis=0).clip(max=DEEPEST)
        frame = replace(
            self.origin.shifted((low + high) / 2), size=tuple(high - low), depth=(self.wall - loss.max(), self.wall)
        )
        return Thinning(**vars(frame), loss=tuple(map(tuple, loss.tolist())))

    @property
    def defects(self) -> tuple[Defect, ...]:
        return (self.thinning,)

    @property
    def spreads(self) -> Array:
        radii = np.exp(self.start.reshape(-1, VALUES)[:, 2])
        return np.ravel([[radius / 2, radius / 2, 0.5, 0.3, 0.3, 1.0] for radius in radii])

    @property
    def nudges(self) -> Array:
        return np.tile([0.04 * self.wall, 0.04 * self.wall, 0.02, 0.03, 0.03, 0.04], len(self._dishes))

    def confined(self, twin: Twin) -> "Dishes":
        """With the middle of each dish on the part: beyond its edge the data could not hold the depth."""
        dishes, surface = self._dishes.copy(), twin.surface
        where = surface.locate(self.origin.to_space(dishes[:, :2]))
        beyond = where.outside > 0
        dishes[beyond, :2] = self.origin.local(surface.centres[where.triangles[beyond]])[:, :2]
        dishes[:, 3:5] /= np.maximum(np.hypot(*dishes[:, 3:5].T) / MOST_STRETCH, 1)[:, None]
        dishes[:, 2] = np.maximum(dishes[:, 2], np.log(NARROWEST * self.wall) + np.hypot(*dishes[:, 3:5].T))
        dishes[:, 5] = dishes[:, 5].clip(max=logit(DEEPEST))
        return self.at(dishes.ravel())

    @property
    def odds(self) -> float:
        dishes = self._dishes
        stretches = np.hypot(*dishes[:, 3:5].T)
        steepness = np.log(self.wall * expit(dishes[:, 5]) / USUAL_SLOPE) - dishes[:, 2]
        each = (steepness.clip(0) / SLOPE_SPREAD) ** 2 + (stretches / STRETCH_SPREAD) ** 2
        volumes = expit(dishes[:, 5]) * np.exp(2 * dishes[:, 2])
        radius = np.sqrt(np.prod(self.thinning.size)) / 2
        return float(np.average(each, weights=volumes) - np.interp(radius / self.wall, SHOWS_ITS_WIDTH, (0, ODDS_FOR)))

    def amended(self, scan: KindScan) -> list["Dishes"]:
        """With one more dish, where the scan of what it leaves is highest in or beside it."""
        sites, thinning = scan.sites, self.thinning
        beside = (abs(thinning.local(sites.positions)[:, :2]) < np.divide(thinning.size, 2) + self.wall).all(axis=1)
        scores = scan.scores.max(axis=1) * beside
        if scores.max() < max(scan.worth_a_fit, 0.8 * scan.scores.max()) or len(self._dishes) == MOST_DISHES:
            return []
        place = self.origin.local(sites.positions[scores.argmax()])[:2]
        return [self._with([*place, np.log(1.5 * self.wall), 0, 0, logit(0.1)])]

    def merged(self, other: "Dishes") -> "Dishes | None":
        """One patch of corrosion with the dishes of both."""
        if (
            gap_between(self.thinning, other.thinning) > self.wall
            or len(self._dishes) + len(other._dishes) > MOST_DISHES
        ):
            return None
        dishes = other._dishes.copy()
        dishes[:, :2] = self.origin.local(other.origin.to_space(dishes[:, :2]))[:, :2]
        return self._with(dishes.ravel())

    def _with(self, more: Array | list[float]) -> "Dishes":
        values = np.append(self.values, more)
        return replace(self, values=values, start=values)

    def finding(self, estimate: Estimate) -> Finding:
        def figures(own: Dishes) -> Array:
            thinning = own.thinning
            return np.array([*thinning.center, *thinning.extent, np.log(thinning.moments()[2])])

        return sized(self.thinning, estimate.errors(figures), estimate)
