"""A crack's path in its plate: cut back to the material, and as the smooth curve that its modes lie on."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import Polynomial

from shm_core.errors import ShmError
from shm_core.records import Array, Crack
from shm_core.twin.cracks.dislocations import Cut
from shm_core.twin.cracks.plate import Plate

LIGAMENT = 0.3  # elements: a tip that is nearer to an edge has broken through
INTO_GAP, BEYOND_CURVE = 0.8, 0.4  # how far a cut goes on: of a hole's width, and of a curved crack's length
STRAIGHT = 1e-4  # of its length, by which a path may leave its chord
ASIDE = 1e-7 * np.array([1.0, np.sqrt(2)])  # mm: keeps nodes off the cut, where they would have no side
MODES, MOUTH_MODES = (6, 3, 3), (3, 2, 1)  # that open, slide and hinge; and more for each mouth


def trimmed(plate: Plate, crack: Crack) -> Crack:
    """Its longest stretch in the material. An end that reaches an edge is a mouth; a mouth is carried on to one."""
    path = plate.plan(crack.to_space(np.array(crack.path)))
    reach = np.where(crack.mouths, 3 * plate.element_size + crack.length / 2, LIGAMENT * plate.element_size)
    line = _lengthened(path, reach)
    own = _lengthened(np.array(crack.path), reach)
    distances = np.append(0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum())
    own_ends = np.array([reach[0], distances[-1] - reach[1]])
    stops = np.concatenate([[0], plate.crossings(line)[0], distances[-1:]])
    overlaps = np.diff(stops.clip(*own_ends))
    overlaps[int(plate.holds(line[0])) :: 2] = 0  # every other stretch is outside
    if not overlaps.max() > 0:
        raise ShmError("the crack does not lie in the part")
    stretch = int(overlaps.argmax())
    mouths = stretch > 0, stretch < len(overlaps) - 1
    ends = np.where(mouths, stops[stretch : stretch + 2], own_ends)
    kept = np.linspace(ends[0], ends[1], len(path))
    cut_back = np.column_stack([np.interp(kept, distances, coordinate) for coordinate in own.T])
    return replace(crack.following(cut_back), mouths=mouths) if any(mouths) else replace(crack, mouths=mouths)


def _lengthened(path: Array, reach: Array) -> Array:
    """With its ends moved outward, not added to: a corner that lay on an edge could be counted twice."""
    return np.vstack([path[0] + reach[0] * _outward(path[::-1]), path[1:-1], path[-1] + reach[1] * _outward(path)])


def _outward(path: Array) -> Array:
    """The direction in which a path leaves its last point."""
    return (path[-1] - path[-2]) / np.linalg.norm(path[-1] - path[-2])


@dataclass(frozen=True)
class Line:
    """Beyond a mouth the cut goes on through the air. The modes there are the images that free the edge."""

    crack: Crack
    cut: Cut
    ends: Array  # (2,): the t of the crack's own

    @classmethod
    def of(cls, plate: Plate, crack: Crack) -> "Line":
        path = plate.plan(crack.to_space(np.array(crack.path))) + ASIDE
        chord = path[-1] - path[0]
        across = chord[::-1] * [-1, 1]
        shares, offsets = ((path - path[0]) @ np.array([chord, across]).T / (chord @ chord)).T
        curved = abs(offsets).max() > STRAIGHT
        beyond = [
            min(BEYOND_CURVE if curved else 1.0, INTO_GAP * _gap(plate, own) / crack.length) if mouth else 0.0
            for mouth, own in zip(crack.mouths, (path[::-1], path))
        ]
        share = Polynomial([(1 + beyond[1] - beyond[0]) / 2, (1 + sum(beyond)) / 2])  # from t
        straight = curve = np.outer(share.coef.astype(float), chord) + [path[0], [0, 0]]
        if curved:
            sag, twist = np.linalg.lstsq(bends(shares), offsets)[0] + 1e-9
            offset = 4 * share * (1 - share) * (sag + twist * (2 * share - 1))
            curve = np.pad(straight, ((0, 2), (0, 0))) + np.outer(offset.coef, across)
        opening, sliding, hinging = np.add(MODES, np.multiply(MOUTH_MODES, sum(crack.mouths))).tolist()
        if not plate.sees_bending:  # a hinge could then take any share of the opening at the face
            hinging = 0
        counts = (opening, opening if curved else sliding, hinging) if crack.is_through else (opening, 0, 0)
        cut = Cut(plate.section.stretching, plate.section.bending, curve, straight, counts)
        return cls(crack, cut, ((np.array([0, 1]) - share.coef[0]) / share.coef[1]).clip(-1, 1))

    def quadrature(self, count: int = 24) -> tuple[Array, Array]:
        """Values of t along the crack itself, and their weights."""
        points, weights = np.polynomial.legendre.leggauss(count)
        first, last = np.arccos(self.ends)
        angles = (first + last + (last - first) * points) / 2
        return np.cos(angles), weights * np.sin(angles) * (first - last) / 2

    def offsets(self, places: Array) -> Array:
        """How far places (p, 2) lie to the left of the cut; inf beyond its ends."""
        middle, half = self.cut.chord
        t = (places - middle) @ half / (half @ half)
        return np.where(abs(t) < 1, (places - self.cut.at(t)) @ self.cut.across, np.inf)


def bends(shares: Array) -> Array:
    """(n, 2): how a sag and a twist take a path from its chord, at these shares of its length."""
    return 4 * (shares * (1 - shares))[:, None] * np.column_stack([np.ones(len(shares)), 2 * shares - 1])


def _gap(plate: Plate, path: Array) -> float:
    """From the mouth at a path's last point to the material on the far side."""
    distances = plate.crossings(path[-1] + np.outer([1e-3, 1e6], _outward(path)))[0]
    return float(distances[0]) if len(distances) else np.inf
