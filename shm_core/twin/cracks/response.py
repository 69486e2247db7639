"""A twin's equilibrium with cracks in it: that of the uncracked part, and what the cracks' opening adds."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import linalg

from shm_core.records import Array, Crack, Defect, Sampling
from shm_core.twin.cracks.modes import Modes
from shm_core.twin.cracks.plate import Plate
from shm_core.twin.cracks.through import FrontPoint
from shm_core.twin.fem.response import Pieces, Response
from shm_core.twin.fem.solver import Unstable
from shm_core.twin.fem.structure import Variation


class Reader(Protocol):
    """A sensor's view of the twin."""

    @property
    def sampling(self) -> Sampling | None: ...

    def read(self, displacements: Array) -> Array: ...


class _System:
    """The modes of cracks in any number of plates, end to end."""

    def __init__(self, cracks: Sequence[Crack], plates: Sequence[Plate]) -> None:
        self.groups = [
            Modes(plate, [crack for crack, own in zip(cracks, plates) if own is plate])
            for plate in dict.fromkeys(plates)
        ]
        self.stiffness = linalg.block_diag(*(group.stiffness for group in self.groups))
        self.forces = np.concatenate([group.forces for group in self.groups])
        self.turning_work = np.concatenate([group.turning_work for group in self.groups])
        exact = all(group.sources is group.forces for group in self.groups)
        self.sources = self.forces if exact else np.concatenate([group.sources for group in self.groups])

    def work(self, displacements: Array) -> Array:
        """(…, k): of the modes' forces on displacements (…, nodes, 3)."""
        return np.tensordot(displacements, self.sources, ([-2, -1], [1, 2]))

    def easing(self, echoes: Array) -> Array:
        """(…, k): by how much the twin's response (…, nodes, 3) to the modes eases each of them."""
        return np.tensordot(echoes, self.forces, ([-2, -1], [1, 2]))

    def read(self, reader: Reader, amplitudes: Array, displacements: Array) -> Array:
        """The readings (j, m, c) of mixtures (j, k) of the modes, which move the nodes by `displacements`."""
        if reader.sampling is None:
            return reader.read(displacements)
        parts = list(zip(self.groups, np.split(amplitudes, np.cumsum([len(g.forces) for g in self.groups])[:-1], 1)))
        smooth = reader.read(displacements - sum(np.tensordot(own, group.nodal, 1) for group, own in parts))
        return smooth + np.sum([group.sampled(reader.sampling, own) for group, own in parts], 0).reshape(smooth.shape)


class CrackedResponse(Response):
    """Stresses are those of its nodal displacements, so they mean nothing in the elements that a crack parts."""

    def __init__(self, uncracked: Response, cracks: Sequence[Crack], plate_of: Callable[[Crack], Plate]) -> None:
        self._uncracked, self.mechanics = uncracked, uncracked.mechanics
        self.voids, self.volumes = uncracked.voids, uncracked.volumes
        self.cracks = tuple(cracks)
        self._plates = [plate_of(crack) for crack in cracks]
        self._system = system = _System(cracks, self._plates)
        self._echoes = uncracked.solve(system.forces)
        self._fields = self._echoes if system.sources is system.forces else uncracked.solve(system.sources)
        self._readings: dict[int, tuple[Reader, Array]] = {}

        stiffness = system.stiffness - system.easing(self._echoes)
        self._firming = self._firmed_hinges(stiffness)
        stiffness += self._firming
        self._compliance = _inverse(stiffness, np.ones(len(stiffness), bool))
        shut = []
        for crack, (shape, rows) in self._shapes.items():
            opening, pressed = shape.gaping()
            # Where the load is fitted, a crack that leaves the view falsifies the stress that would shut it.
            can_tell = plate_of(crack).knows_its_load or not any(crack.mouths)
            shut.append(pressed & (can_tell and (opening @ self.amplitudes(uncracked.displacement)[rows]).max() < 0))
        if (held := np.concatenate(shut)).any():
            self._compliance = _inverse(stiffness, ~held)
        self._opening = np.tensordot(self.amplitudes(uncracked.displacement), self._fields, 1)
        self.displacement = uncracked.displacement + self._opening

    @property
    def uncracked(self) -> Response:
        return self._uncracked

    @cached_property
    def _shapes(self) -> dict:
        """For each crack: how it opens, and its rows among the modes."""
        each = [(line.crack, shape) for group in self._system.groups for line, shape in zip(group.lines, group.shapes)]
        stops = np.cumsum([0, *(len(shape.mixing) for _, shape in each)])
        return {crack: (shape, slice(start, stop)) for (crack, shape), start, stop in zip(each, stops, stops[1:])}

    def _firmed_hinges(self, stiffness: Array) -> Array:
        """What keeps the hinges as stiff as in a wall of loose slices.

        At a mouth, thin-plate theory would make them softer, for it leaves out the energy of shear.
        """
        each = [(shape.slices(), rows) for shape, rows in self._shapes.values()]
        hinges = np.concatenate([np.arange(rows.stop - len(own), rows.stop) for own, rows in each])
        slices = linalg.block_diag(*(own for own, _ in each))
        added = np.zeros_like(stiffness)
        if len(hinges):
            least, among = slices @ stiffness @ slices.T, np.ix_(hinges, hinges)
            with _parting():
                ratios, shapes = linalg.eigh(stiffness[among], least)
            added[among] = least @ shapes * (1 - ratios).clip(0) @ shapes.T @ least
        return added

    def amplitudes(self, state: Array) -> Array:
        """(k,): of the modes, where the uncracked part would have these displacements (nodes, 3)."""
        return (self._system.work(state) + self._system.turning_work) @ self._compliance

    def gains(self, changes: Array) -> Array:
        """(j, k): what small changes of those displacements add to them."""
        return self._system.work(changes) @ self._compliance

    def readings(self, reader: Reader) -> Array:
        """(k, m, c): of each mode."""
        if id(reader) not in self._readings:
            self._readings[id(reader)] = reader, self._system.read(reader, np.eye(len(self._fields)), self._fields)
        return self._readings[id(reader)][1]

    def front(self, crack: Crack) -> tuple[list[FrontPoint], slice]:
        """The points of a crack's front, and its rows among the amplitudes."""
        shape, rows = self._shapes[crack]
        return shape.front(), rows

    def regrown(self, changes: Sequence[dict[Defect, Defect]], state: Array, readers: Sequence[Reader]) -> list[Array]:
        """For each reader, what (j, m, c) each of some small changes of the cracks adds to the readings.

        The amplitudes are held, and then corrected by what that leaves out of balance. So each takes one solve.
        """
        amplitudes = self.amplitudes(state)
        systems = [_System([own.get(crack, crack) for crack in self.cracks], self._plates) for own in changes]  # type: ignore[misc]
        systems = [own if len(own.forces) == len(amplitudes) else self._system for own in systems]
        echoes = fields = self._uncracked.solve(np.array([np.tensordot(amplitudes, own.forces, 1) for own in systems]))
        if self._fields is not self._echoes:
            fields = self._uncracked.solve(np.array([np.tensordot(amplitudes, own.sources, 1) for own in systems]))
        left = [
            own.work(state) + own.turning_work + own.easing(echo) - (own.stiffness + self._firming) @ amplitudes
            for own, echo in zip(systems, echoes)
        ]
        corrections = np.array(left) @ self._compliance - amplitudes
        return [
            np.concatenate([own.read(reader, amplitudes[None], field[None]) for own, field in zip(systems, fields)])
            + np.tensordot(corrections, self.readings(reader), 1)
            for reader in readers
        ]

    def at(self, share: float) -> Array:
        return self._uncracked.at(share) + share * self._opening

    def _opened(self, changes: Array) -> Array:
        return changes + np.tensordot(self.gains(changes), self._fields, 1)

    def solve(self, forces: Array) -> Array:
        return self._opened(self._uncracked.solve(forces))

    def changes(self, variations: Sequence[Variation]) -> Array:
        return self._opened(self._uncracked.changes(variations))

    @cached_property
    def _nodal(self) -> Response:
        return self._uncracked.displaced(self.displacement)

    @cached_property
    def gradient(self) -> Array:
        return self._nodal.gradient

    @cached_property
    def nodal_gradient(self) -> Array:
        return self._nodal.nodal_gradient

    @cached_property
    def von_mises(self) -> Array:
        return self._nodal.von_mises

    def pieces(self, elements: Array) -> Pieces:
        return self._nodal.pieces(elements)

    @cached_property
    def stiffness(self) -> float:
        uncracked, amplitudes = self._uncracked, self.amplitudes(self._uncracked.displacement)
        released = amplitudes @ (self._system.work(uncracked.displacement) + self._system.turning_work)
        if self.mechanics.structure.imposed.any():
            return uncracked.stiffness - released
        return 1 / (1 / uncracked.stiffness + released)


def _inverse(stiffness: Array, free: Array) -> Array:
    """Among the free modes; zero for the rest."""
    inverse, among = np.zeros_like(stiffness), np.ix_(free, free)
    with _parting():
        inverse[among] = linalg.cho_solve(linalg.cho_factor(stiffness[among]), np.eye(free.sum()))
    return inverse


@contextmanager
def _parting() -> Iterator[None]:
    try:
        yield
    except linalg.LinAlgError as error:
        raise Unstable("the cracks would part the twin") from error
