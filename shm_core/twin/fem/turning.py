"""The equilibrium of a part that may bend far (the corotational method)."""

from scipy.spatial.transform import Rotation

from shm_core.records import Array
from shm_core.twin.fem.response import Mechanics, Response

MAX_TURNS = 6
LEAST_TURN = 2e-3  # radians: Newton's method manages less than this without turning the elements


class TurningResponse(Response):
    """Each element turns with the part, and its displacements are taken from there, so that they stay small.

    The elements are left turned, for the responses with defects that follow.
    """

    tolerance = 1e-4
    _linear: Array | None = None

    @classmethod
    def from_guess(cls, mechanics: Mechanics, displacement: Array) -> "TurningResponse":
        """Starting from displacements that are right but for how far the elements turn."""
        response = cls.__new__(cls)
        response.mechanics, response.voids = mechanics, ()
        response._assemble(mechanics.hexahedra.whole)
        response._refactorise(displacement)
        if mechanics.structure.force.any():
            displacement = response._equilibrium(displacement, 1.0)
        response.displacement = displacement
        return response

    @property
    def linear(self) -> Array:
        """The displacement if rotations were small and stress did not stiffen."""
        return self.displacement if self._linear is None else self._linear

    def at(self, share: float) -> Array:
        return share * self.linear + share**2 * (self.displacement - self.linear)

    def _spins(self, displacement: Array) -> Array:
        gradient = self.gradient_of(displacement)
        return (gradient - gradient.mT)[:, [2, 0, 1], [1, 2, 0]] / 2

    def _equilibrium(self, displacement: Array, share: float) -> Array:
        """First by turning alone: the terms of second order lead Newton's method astray until they are small."""
        for _ in range(0 if self.mechanics.hexahedra.slack is None else MAX_TURNS):
            displacement = displacement + self._correction(displacement, share, linear=True)
            if abs(self._spins(displacement)).max() < LEAST_TURN:
                break
            self._refactorise(displacement)
        return super()._equilibrium(displacement, share)

    def _refactorise(self, displacement: Array) -> None:
        spins = self._spins(displacement)
        stress_volumes = self._stress_volumes(displacement)
        if self.mechanics.stress_stiffening and abs(spins).max() > LEAST_TURN:
            turns = Rotation.from_rotvec(spins).as_matrix()
            self.mechanics.hexahedra.turn(turns)
            self._assemble(self.mechanics.hexahedra.whole)
            stress_volumes = turns @ stress_volumes @ turns.mT
        self._linear = displacement if self._linear is None else self._linear
        self._factorise(stress_volumes)
