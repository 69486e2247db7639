"""Half an ellipse in the back face, or a quarter at an edge: a cut that the ligament over it holds nearly shut."""

import numpy as np
from numpy.polynomial import polynomial

from shm_core.records import Array
from shm_core.twin.cracks import ligament
from shm_core.twin.cracks.paths import Line
from shm_core.twin.cracks.plate import Plate
from shm_core.twin.cracks.through import FrontPoint

STATIONS, LEVELS = 32, 4  # along it and through the wall, at which its forces are worked out
BESIDE = np.array([-1.5, -0.5, 0.5, 1.5])  # nodes' spacings across it, at which they are applied
BLUR, BLURRED_SLOPE = np.array([1, 5, 5, 1]) / 12, np.array([-1, -1, 1, 1]) / 4  # their weights, of the same width
FREE_EDGE = 1.12  # by which a free edge raises the K of a short crack
NEAR_SURFACE = np.radians(6)  # where K at an end is read: at the surface itself it has no square-root field


class BackFace:
    def __init__(self, plate: Plate, line: Line) -> None:
        self._plate, self._line, crack, cut = plate, line, line.crack, line.cut
        self._mirrored, self._depth = any(crack.mouths), float(crack.extent[2])
        self._half_length = crack.length if self._mirrored else crack.length / 2
        self._first, self._last = (1, 0) if crack.mouths[1] else (0, 1) if crack.mouths[0] else (-1, 1)  # ξ at its ends
        section = plate.section
        self._ligament = ligament.Ligament(
            self._half_length, self._depth, section.wall, section.material, self._mirrored
        )
        # The cut only tells how the part's edges ease it, and for that it opens by each mode's mean through the wall.
        t = np.cos(np.pi * (np.arange(32) + 0.5) / 32)
        openings = ligament.rows(self._along((t - line.ends[0]) / np.ptp(line.ends)))[1]
        means = self._depth * openings.sum(axis=1) / plate.section.wall
        self.mixing = means.T @ (cut.jumps(t) @ cut.across) * 2 / len(t)
        self.dipoles: Array | None = self._dipoles()  # the face does not part, so a sensor sees the response to these

    def _along(self, shares: Array) -> Array:
        """ξ at shares of the way from its first end to its last."""
        along = self._first + (self._last - self._first) * shares
        return abs(along) if self._mirrored else along

    def stiffening(self, endless: Array) -> Array:
        """The plate's account of an endless wall gives way to the exact one, and leaves the echo of the edges."""
        exact = self._ligament.stiffness()
        return (exact - self.mixing @ endless @ self.mixing.T) / (FREE_EDGE**2 if self._mirrored else 1)

    def slices(self) -> Array:
        return np.zeros((0, len(self.mixing)))

    def _dipoles(self) -> Array:
        """(modes, 3·the plate's nodes): its opening as dipoles of force (Burridge and Knopoff, 1964).

        They are blurred across it, so that the elements can follow them.
        """
        plate, crack, cut = self._plate, self._line.crack, self._line.cut
        wall, elasticity, step = plate.section.wall, plate.section.material.elasticity, plate.node_spacing
        points, weights = np.polynomial.legendre.leggauss(STATIONS)
        up, openings = ligament.rows(self._along((points + 1) / 2))
        openings = openings * (self._depth * crack.length / 2 * weights)[:, None, None]
        levels = np.linspace(0, 1, LEVELS)
        lagrange = np.linalg.inv(polynomial.polyvander(levels, LEVELS - 1))
        shares = (
            polynomial.polyval(self._depth * up / wall, own) for own in (lagrange, polynomial.polyder(lagrange) / wall)
        )
        at_levels, rising = (np.einsum("ltq,tqm->tlm", own, openings) for own in shares)

        # Each station shares its forces among evenly spaced ones, which reach a step beyond any tip.
        distances = crack.length * (points + 1) / 2
        first, last = np.array([-step, crack.length + step]) - np.multiply(crack.mouths, [-step, step])
        stops, gap = np.linspace(first, last, int(np.clip((last - first) / step, 2, 30)) + 2, retstep=True)

        def hats(at: Array) -> Array:
            return (1 - abs(at - stops[:, None]) / gap).clip(0)

        spread = hats(distances)
        ahead, behind = ((distances + side * gap / 2).clip(first, last) for side in (1, -1))
        slope = (hats(ahead) - hats(behind)) / (ahead - behind)
        lengthwise = elasticity[0, 0, 1, 1] * np.tensordot(slope, at_levels, 1)[..., None] * [*cut.along, 0]
        upward = elasticity[2, 2, 1, 1] * np.tensordot(spread, rising, 1)[..., None] * [0, 0, 1]
        crosswise = elasticity[1, 1, 1, 1] * np.tensordot(spread, at_levels, 1)[..., None] * [*cut.across, 0] / step
        forces = np.multiply.outer(BLUR, lengthwise + upward) + np.multiply.outer(BLURRED_SLOPE, crosswise)

        tangent = np.diff(crack.path, axis=0)[0] / crack.length
        places = crack.path[0] + np.outer(stops, tangent) + step * BESIDE[:, None, None] * tangent[::-1] * [-1, 1]
        shapes = plate.spreading(crack.to_space(places.reshape(-1, 2)), wall * (levels - 0.5))
        nodal = shapes.T @ forces.reshape(shapes.shape[0], -1)
        return nodal.reshape(len(nodal), -1, 3).swapaxes(0, 1).reshape(len(self.mixing), -1)

    def crease(self, places: Array, mixtures: Array, strain: bool) -> Array:
        """(p, j, 3): what that blur takes from the face's displacement or strain, along the plate's axes."""
        cut, plate = self._line.cut, self._plate
        way = np.sign(self._last - self._first)
        axes = np.array([way * cut.along, cut.across])
        middle = cut.at(self._line.ends[0] + np.ptp(self._line.ends) * self._first / (self._first - self._last))
        local = (places - middle) @ axes.T
        blur = np.sqrt(BLUR @ BESIDE**2 * plate.node_spacing**2 + plate.blur)
        beyond = np.hypot((abs(local[:, 0]) - self._half_length).clip(0), local[:, 1]) / (plate.section.wall + 2 * blur)
        near, found = beyond < 2, np.zeros((len(places), len(mixtures), 3))
        own = self._ligament.crease(local[near], mixtures, blur, strain) * (2 - beyond[near]).clip(0, 1)[:, None, None]
        (a, b), (c, d) = axes
        if strain:
            turn = [[a * a, b * b, 2 * a * b], [c * c, d * d, 2 * c * d], [a * c, b * d, a * d + b * c]]
        else:
            turn = [[a, b, 0], [c, d, 0], [0, 0, 1]]
        found[near] = own @ turn
        return found

    def gaping(self) -> tuple[Array, Array]:
        """Its mean opening (1, modes), and which modes cannot act once that is shut."""
        openings = ligament.rows(self._along(np.linspace(0, 1, 12)))[1]
        return openings.sum(axis=(0, 1))[None], np.ones(len(self.mixing), bool)

    def front(self) -> list[FrontPoint]:
        crack = self._line.crack
        ends = [end for end in (0, 1) if not crack.mouths[end]]
        angles = [np.pi - NEAR_SURFACE if (self._first, self._last)[end] < 0 else NEAR_SURFACE for end in ends]
        angles.append(np.pi / 2 - NEAR_SURFACE if self._mirrored else np.pi / 2)
        opening = self._ligament.intensities(np.array(angles))
        intensities = np.stack([opening, 0 * opening, 0 * opening], axis=1)
        deepest = crack.at(np.array(crack.length * self._first / (self._first - self._last)))
        points = [FrontPoint("deepest point", crack.to_space(deepest, crack.depth[0]), intensities[-1])]
        for end, own in zip(ends, intensities):
            points.append(FrontPoint("end", crack.to_space(np.array(crack.path[-end]), crack.depth[1]), own, end))
        return points
