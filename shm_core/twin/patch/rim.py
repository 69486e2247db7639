"""What the rest of the structure may do to a patch: any smooth pull, bend and push along its rim and around each gap.

The rim rests on springs, which only keep the patch from flying off or buckling. Forces there can undo them, so they
take nothing from its freedom.

A strip that is pulled or bent along its length may be a whole bar, with free sides. Forces on those could stand in for
any damage, so it rests on its ends alone, and each test says how strong the forces on its sides are.
"""

from collections.abc import Iterator

import numpy as np

from shm_core.records import Array, Part
from shm_core.twin.laminate.layup import Layup
from shm_core.twin.materials import Material
from shm_core.twin.patch.mesh import Slab
from shm_core.twin.patch.strip import Strip

SHORTEST_WAVE = 5.0  # cells; a shorter one dies out within a cell of the rim
FEWEST_WAVES = 3  # around a gap
STRETCHING, BENDING = "stretching of the sides", "bending of the sides"  # the bands of a strip
EVEN_STRESS = 3.0  # times the nominal stress: the prior of a stress that is the same all round
ONE_CAMERA_BENDING = 0.3  # of the usual prior: bending that no w shows is taken to be the lesser part of a strain
IN_PLANE_SPRING = 0.02  # of the patch's own stiffness
NORMAL_SPRING, STIFFEST_SPRING = 500.0, 0.02  # times D/L³, nearly a simple support; and at most this of the modulus
REDUNDANT = 1e-3  # of the strongest pattern of a wave: along a straight side, a third of the stress does not act
_TENSORS = np.array([[[1.0, 0], [0, 0]], [[0, 0], [0, 1]], [[0, 1], [1, 0]]])


class Rim:
    def __init__(self, slab: Slab, part: Part, material: Material, layup: Layup | None, strip: Strip | None) -> None:
        self._slab, self._part, self._modulus = slab, part, material.youngs_modulus
        self._wall, self._span = float(-slab.levels[0]), float(strip.length if strip else 2 * slab.form.half.min())
        self._loops, self._frames = _loops(slab.cells), slab.form.frames(slab.places)
        outer = [loop for loop in self._loops if _outward(slab.places[loop]).ravel() @ slab.places[loop].ravel() > 0]
        self._strip, self._outer = strip if len(outer) == 1 else None, outer[0]
        self._profiles = _profiles(slab.levels, layup)
        self._rigidity = self._modulus * self._wall**3 / 12
        self._normal_spring = min(NORMAL_SPRING * self._rigidity / self._span**3, STIFFEST_SPRING * self._modulus)

    @property
    def springs(self) -> Array:
        """(nodes, 3, 3)."""
        columns, levels = np.concatenate(self._loops), len(self._slab.levels)
        if self._strip:
            columns = np.setdiff1d(columns, self._outer[~self._ends().any(axis=0)])
        in_plane = IN_PLANE_SPRING * self._modulus * self._wall / self._span
        per_node = self._slab.size / levels * np.array([in_plane, in_plane, self._normal_spring])
        springs = np.zeros((len(self._slab.places), levels, 3, 3))
        springs[columns] = (self._frames[columns].mT * per_node @ self._frames[columns])[:, None]
        return springs.reshape(-1, 3, 3)

    def forces(self, stress: float, sees_bending: bool, most_waves: float = np.inf) -> dict[str, Array]:
        """By band (k, nodes, 3): each pattern at one standard deviation, where the nominal stress is `stress`."""
        bending = 1.0 if sees_bending else ONE_CAMERA_BENDING
        stretches, bends = [], []
        for loop in self._loops:
            if not (self._strip and loop is self._outer):
                shapes, q = self._waves(loop, most_waves)
                stretches.append(self._stresses(loop, shapes, bent=False))
                bends += [self._stresses(loop, shapes, bent=True), self._pushes(loop, shapes, q, self._normal_spring)]
        if not self._strip:
            return {"": stress * np.concatenate([*stretches, bending * np.concatenate([*bends, self._pressure()])])}
        loop, (on_ends, q) = self._outer, self._on_ends()
        shapes = np.vstack([np.full(len(loop), EVEN_STRESS), on_ends])
        stretches.append(self._stresses(loop, shapes, bent=False))
        bends += [self._stresses(loop, shapes, bent=True), self._pushes(loop, on_ends, q, self._normal_spring)]
        shapes, q = self._waves(loop, most_waves)
        sides = [self._stresses(loop, shapes, bent=True), self._pushes(loop, shapes, q, 0.0), self._pressure()]
        return {
            "": stress * np.concatenate([*stretches, bending * np.concatenate(bends)]),
            STRETCHING: stress * self._stresses(loop, shapes, bent=False),
            BENDING: stress * bending * np.concatenate(sides),
        }

    def _waves(self, loop: Array, most: float) -> tuple[Array, Array]:
        """Shapes (k, loop) of stress around a loop, from the even one on, and their wave numbers."""
        count = int(min(max(len(loop) // SHORTEST_WAVE, FEWEST_WAVES), most))
        waves = np.array([1, *np.arange(1, count + 1).repeat(2)])
        angles = waves[:, None] * 2 * np.pi * np.arange(len(loop)) / len(loop)
        shapes = np.cos(angles - np.pi / 2 * (np.arange(len(waves)) % 2)[:, None]) / (1 + waves[:, None])
        shapes[0] = EVEN_STRESS
        return shapes, 2 * np.pi * waves / (len(loop) * self._slab.size)

    def _ends(self) -> Array:
        """(2, loop): which columns of a strip's outline lie on each of its ends."""
        assert self._strip
        places = self._slab.places[self._outer]
        return self._strip.ends(places, _outward(places, reach=2))

    def _on_ends(self) -> tuple[Array, Array]:
        """Likewise on each of its ends: even and sloping, as a beam's forces and moments are."""
        assert self._strip
        across, width = self._slab.places[self._outer] @ self._strip.across, self._strip.width
        shapes = [own for end in self._ends() for own in (1.0 * end, end * 2 * (across - across[end].mean()) / width)]
        return np.array(shapes), np.full(len(shapes), np.pi / width)

    def _stresses(self, loop: Array, shapes: Array, bent: bool) -> Array:
        """(k, nodes, 3): from stresses of these shapes that stretch the wall, or else that bend it."""
        pulls = self._pulls(loop, shapes)
        return np.concatenate([self._placed(loop, pulls, own) for own, bends in self._profiles if bends == bent])

    def _pushes(self, loop: Array, shapes: Array, q: Array, spring: float) -> Array:
        """A wave w of number q bends the face by a strain of q²·w·t/2, and takes a push of (k + 2·D·q³)·w."""
        push = (spring + 2 * self._rigidity * q**3) * 2 / (self._modulus * self._wall * q**2)
        pushes = (self._slab.size * push[:, None] * shapes)[..., None] * self._frames[loop, 2]
        return self._placed(loop, pushes, np.full(len(self._slab.levels), 1 / len(self._slab.levels)))

    def _pulls(self, loop: Array, shapes: Array) -> Array:
        """(k, loop, 3) per unit of height. They come from a stress tensor, which is smooth where the rim is ragged."""
        outward = _outward(self._slab.places[loop])
        pulls = np.einsum("kl,tab,lb->ktla", shapes, _TENSORS, outward).reshape(-1, 2 * len(loop))
        weights = np.linalg.norm(shapes, axis=1).repeat(len(_TENSORS))
        # Keep only the mixtures that act, judged with every wave at the same strength; then restore their priors.
        acting = np.linalg.svd(pulls / weights[:, None], full_matrices=False)
        basis = acting.Vh[REDUNDANT * acting.S[0] ** 2 < acting.S**2][: 2 * len(shapes) + 2 * FEWEST_WAVES + 6]
        _, sizes, mixtures = np.linalg.svd(pulls @ basis.T, full_matrices=False)
        patterns = (sizes[:, None] * mixtures @ basis).reshape(-1, len(loop), 1, 2)
        return (patterns @ self._frames[loop, :2])[:, :, 0]

    def _placed(self, loop: Array, patterns: Array, profile: Array) -> Array:
        forces = np.zeros((len(patterns), len(self._slab.places), len(profile), 3))
        forces[:, loop] = patterns[:, :, None] * profile[:, None]
        return forces.reshape(len(patterns), -1, 3)

    def _pressure(self) -> Array:
        """An even one, such as would give a unit of stress by bending the patch or by stretching a curved one."""
        part = self._part
        diagonals = part.nodes[part.faces[:, 2:]] - part.nodes[part.faces[:, :2]]
        curvature = np.ptp(self._frames[:, 2], axis=0).max() / self._span
        pressure = self._wall * (self._wall / self._span**2 + curvature)
        forces = np.zeros(part.nodes.shape)
        np.add.at(forces, part.faces, pressure * np.cross(diagonals[:, 0], diagonals[:, 1])[:, None] / 8)
        return forces[None]


def _profiles(levels: Array, layup: Layup | None) -> list[tuple[Array, bool]]:
    """The nodal shares of a stress that is even, or bends, through the wall; in a sandwich, through each skin."""

    def shares(first: int, last: int, bends: bool) -> Array:
        z = levels[first : last + 1]
        stress = 2 * (z - z.mean()) / np.ptp(z) if bends else np.ones(len(z))
        own, heights = np.zeros(len(levels)), np.diff(z)
        own[first:last] += heights * (2 * stress[:-1] + stress[1:]) / 6
        own[first + 1 : last + 1] += heights * (stress[:-1] + 2 * stress[1:]) / 6
        return own

    if not layup or len(layup.sections) == 1:
        return [(shares(0, len(levels) - 1, bends), bends) for bends in (False, True)]
    inner, outer = shares(0, 1, False), shares(2, 3, False)
    gain = layup.thickness / (inner + outer).sum()  # the nominal stress is that of the whole wall
    return [(gain * (outer + inner), False), (gain * (outer - inner), True), (gain * shares(2, 3, True), True)]


def _outward(places: Array, reach: int = 1) -> Array:
    """(loop, 2): the normal at each place of a loop, times the length that it stands for."""
    return (np.roll(places, -reach, axis=0) - np.roll(places, reach, axis=0)) @ [[0, -1], [1, 0]] / (2 * reach)


def _loops(cells: Array) -> list[Array]:
    """The columns around the rim and around each gap, in order, with the material on their left."""
    edges = np.stack([cells, np.roll(cells, -1, axis=1)], axis=-1).reshape(-1, 2)
    count = cells.max() + 1
    onward = dict(edges[~np.isin(edges @ [count, 1], edges @ [1, count])].tolist())

    def follow(column: int) -> Iterator[int]:
        while column in onward:
            yield column
            column = onward.pop(column)

    return [np.array(loop) for start in list(onward) if (loop := list(follow(start)))]
