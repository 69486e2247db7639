"""A crack through the whole wall, whose modes are those of its cut."""

from dataclasses import dataclass

import numpy as np

from shm_core.records import Array
from shm_core.twin.cracks.paths import Line
from shm_core.twin.cracks.plate import Plate, normal_tensors

AHEAD = 1e-6  # of half the cut: where the stress is read that gives K
THICK_PLATE = 0.63  # √((1 + ν)/(3 + ν)): from a thin plate's K in bending to the true one (Hui and Zehnder, 1993)
STEADYING = 1e-3  # of a mode's stiffness in an endless plate: settles the images that change nothing


@dataclass(frozen=True)
class FrontPoint:
    name: str
    place: Array  # (3,)
    intensities: Array  # (3, modes) in MPa√mm: K_I, K_II, and what bending adds to K_I at a face
    end: int | None = None  # which of the path's two ends it makes longer


class Through:
    def __init__(self, plate: Plate, line: Line) -> None:
        self._plate, self._line = plate, line
        self.mixing = np.eye(sum(line.cut.counts))  # (its modes, the cut's)
        self.dipoles: Array | None = None  # none: its cut's field is what a sensor sees

    def stiffening(self, endless: Array) -> Array:
        """What it adds to the stiffness of its cut, whose own share in an endless plate is given."""
        section, cut = self._plate.section, self._line.cut
        scales = section.stretching.stiffness[1, 1], section.stretching.stiffness[1, 1], section.bending.stiffness[1, 1]
        return STEADYING * np.diag(np.concatenate([own * np.arange(1, n + 1) for own, n in zip(scales, cut.counts)]))

    def slices(self) -> Array:
        """(hinges, modes): the opening that takes as much work as each hinge would, in a wall of loose slices."""
        section = self._plate.section
        ratio = section.bending.stiffness[1, 1] / section.stretching.stiffness[1, 1]
        return np.sqrt(ratio) * self.mixing[: self._line.cut.counts[2]]

    def gaping(self) -> tuple[Array, Array]:
        """Its mean opening (2, modes) at each face, and which modes cannot act once both are shut."""
        (t, weights), cut = self._line.quadrature(), self._line.cut
        hinging = np.arange(len(self.mixing)) >= cut.blocks[2].start
        opening = weights @ (cut.jumps(t) @ cut.across)
        at_faces = opening * np.where(hinging, np.array([[-0.5], [0.5]]) * self._plate.section.wall, 1)
        return at_faces, hinging | (np.arange(len(self.mixing)) < cut.counts[0])

    def front(self) -> list[FrontPoint]:
        line, section, points = self._line, self._plate.section, []
        for end in (end for end in (0, 1) if not line.crack.mouths[end]):
            t = np.array(line.ends[end])
            onward = line.cut.at(t, 1) * (2 * end - 1)
            straight = line.cut.chord[1] * (2 * end - 1)
            places = np.array([line.cut.at(t) + AHEAD * onward, line.cut.chord[0] + straight * (1 + AHEAD)])
            strain = line.cut.fields(places).strain
            scale = np.sqrt(2 * np.pi * AHEAD * np.linalg.norm(onward))
            along = onward / np.linalg.norm(onward)
            across = along[::-1] * [-1, 1]
            tractions = strain[0, :, :3] @ section.stretching.stiffness @ normal_tensors(across).T / section.wall
            moments = strain[1, :, 3:] @ section.bending.stiffness @ normal_tensors(line.cut.across).T @ line.cut.across
            stresses = np.array([tractions @ across, tractions @ along, THICK_PLATE * 6 * moments / section.wall**2])
            place = line.crack.to_space(np.array(line.crack.path[-end]))
            points.append(FrontPoint("tip", place, scale * stresses, end))
        return points
