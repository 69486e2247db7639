"""The equilibrium of the user's mesh, which may bend far. It is factored once; voids are a local change to that."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

from shm_core.records import Array, Defect
from shm_core.twin.fem.assembly import Assembler
from shm_core.twin.fem.hexahedra import CORNERS, Integrals
from shm_core.twin.fem.response import Mechanics, Move, Pieces, Response, equivalent_stress
from shm_core.twin.fem.turning import TurningResponse
from shm_core.twin.mesh.cells import node_rule
from shm_core.twin.mesh.elements import CUT_RULE, WHOLE_RULE, QuadraticElements, apply
from shm_core.twin.mesh.patched_factor import PatchedFactor

HALO = 1  # layers of elements around the cut ones that are solved with them


class MeshResponse(TurningResponse):
    def __init__(self, mechanics: Mechanics, elements: QuadraticElements) -> None:
        self._elements, self._cut = elements, np.zeros(0, int)
        super().__init__(mechanics, ())

    def _factorise(self, stress_volumes: Array) -> None:
        self._prestress, self._blocks = stress_volumes, self._tangent(stress_volumes)
        vars(self).pop("_factor", None)  # so that two are never in memory
        self._factor = self.mechanics.factor(self._blocks)

    def _point_stresses(self, gradients: Array, moved: Array) -> Array:
        """(e, q, 3, 3), from the displacements (e, k, 3) in its element."""
        count = gradients.shape[2]
        transposed = (gradients.swapaxes(2, 3).reshape(len(moved), -1, count) @ moved[:, :count]).reshape(-1, 3, 3)
        return self.mechanics.stress(transposed).reshape(*gradients.shape[:2], 3, 3)

    def _forces_between(self, moves: Sequence[Move]) -> Array:
        elements, forces = self._elements, np.zeros((len(moves), *self.displacement.shape))
        near = elements.touched(list({void for move in moves for voids in move for void in voids}))
        lost = np.array([elements.solid_weights(near, old) - elements.solid_weights(near, new) for old, new in moves])
        changed = abs(lost).max(axis=(0, 2)) > 1e-6
        near, lost = near[changed], lost[:, changed]
        moved = self._gather(self.displacement)[near]
        for rows, gradients, measure in elements.sampled(near, CUT_RULE):
            each = (gradients @ self._point_stresses(gradients, moved[rows])).reshape(*measure.shape, -1)
            freed = ((lost[:, rows] * measure).swapaxes(0, 1) @ each).reshape(len(rows), len(moves), -1, 3)
            np.add.at(forces.swapaxes(0, 1), elements.elements[near[rows], : freed.shape[2]], freed.swapaxes(1, 2))
        return forces

    def pieces(self, elements: Array) -> Pieces:
        """An element may be as thick as the wall, so the pieces are the cells of its Gauss points."""
        own, moved = self._elements, self._gather(self.displacement)[elements]
        count = len(WHOLE_RULE(own.cells.shapes[0]).weights)
        corners = np.zeros((len(moved), count, 8, 3))
        slopes = np.zeros((len(moved), count, *moved.shape[1:]))
        stress = np.zeros((len(moved), count, 3, 3))
        for rows, rule, nodes in own.batches(elements, WHOLE_RULE, own.corners):
            corners[rows] = apply(np.column_stack([np.ones(8), CORNERS / 2]) @ rule.cells, nodes)
        for rows, gradients, measure in own.sampled(elements, WHOLE_RULE):
            slopes[rows, :, : gradients.shape[2]] = gradients * measure[..., None, None]
            stress[rows] = self._point_stresses(gradients, moved[rows])
        slopes, stress = np.concatenate(slopes), np.concatenate(stress)
        nodes = own.elements[elements].repeat(count, axis=0)
        elasticity = self.mechanics.elasticity_of(elements)
        return Pieces(corners.reshape(-1, 8, 3), nodes, slopes @ stress, slopes, stress, elasticity)

    @cached_property
    def _stretch(self) -> Array:
        """(e, 3, 3): the stress from the strain of second order."""
        return self.mechanics.stress(self.gradient.mT @ self.gradient / 2)

    @cached_property
    def nodal_gradient(self) -> Array:
        """With the term of second order, so that its symmetric part is the strain however far the part turns."""
        own, moved = self._elements, self._gather(self.displacement)
        found = np.zeros((*own.elements.shape, 3, 3))
        for rows, gradients, _ in own.sampled(np.arange(len(found)), node_rule):
            slots = np.arange(found.shape[1]).clip(max=gradients.shape[1] - 1)
            found[rows] = (moved[rows, None, : gradients.shape[2]].mT @ gradients)[:, slots]
        found[self._cut] = self.gradient[self._cut, None]  # some of their nodes lie in the void
        if own.turns is not None:
            found = (found + np.eye(3)) @ own.turns[:, None] - np.eye(3)
        return self._node_means(found + self.mechanics.stress_stiffening * found.mT @ found / 2)

    @cached_property
    def von_mises(self) -> Array:
        """(e,): the greatest at each element's nodes, or zero where little of it is left."""
        at_nodes = equivalent_stress(self.mechanics.stress(self.nodal_gradient))
        return at_nodes[self._elements.elements].max(axis=1) * self._mostly_solid


class VoidedResponse(MeshResponse):
    """To first order in the further rotation from the `drawn` one, with the new stress stiffening it near the voids."""

    def __init__(self, drawn: MeshResponse, voids: Sequence[Defect], near: Response) -> None:
        self.mechanics = drawn.mechanics
        self.voids = tuple(voids)
        self._drawn = drawn
        self._elements = drawn._elements
        elements, self._integrals = self._elements, drawn._integrals
        self._cut = self._patch = cut = elements.touched(voids)
        self._inside = np.zeros(len(drawn.displacement), bool)
        for _ in range(HALO):
            self._inside[elements.elements[self._patch]] = True
            self._patch = np.flatnonzero(self._inside[elements.elements].any(axis=1))
        self._inside[elements.elements[self._patch]] = True
        self._assembler = Assembler(elements.elements[self._patch], len(self._inside))

        left = elements.integrate(cut, elements.solid_weights(cut, voids))
        self._gradients = drawn._gradients.copy()
        self.volumes = drawn.volumes.copy()
        self._gradients[cut], self.volumes[cut] = left.gradients, left.volumes
        lost = np.zeros((len(self._patch), *left.stiffness.shape[1:]))
        lost[np.searchsorted(self._patch, cut)] = left.stiffness - drawn._integrals.stiffness[cut]
        self._change = Integrals(np.arange(len(lost)), lost, self._gradients[self._patch], self.volumes[self._patch])
        self._softening = self._assembler.stiffness(self._change)
        self._stiffness = aslinearoperator(drawn._stiffness) + aslinearoperator(self._softening)
        self._slack_forces = drawn._slack_forces
        if elements.slack is not None:
            freed = self._assembler.to_nodes(self._change.forces(elements.slack[self._patch]))
            self._slack_forces = drawn._slack_forces + freed

        self._factorise(near.stress * np.minimum(self.volumes, near.volumes)[:, None, None])
        self.displacement = Response._equilibrium(self, near.displacement, 1.0)

    def at(self, share: float) -> Array:
        return self._drawn.at(share) + share * (self.displacement - self._drawn.displacement)

    def _refactorise(self, displacement: Array) -> None:
        self._factorise(self._stress_volumes(displacement))

    def _factorise(self, stress_volumes: Array) -> None:
        drawn, patch, whole, spread = self._drawn, self._patch, self.mechanics.assembler, self.mechanics.spread
        change = self._softening
        if self.mechanics.stress_stiffening:
            now = self._assembler.geometric(self._gradients[patch], stress_volumes[patch])
            before = self._assembler.geometric(drawn._gradients[patch], drawn._prestress[patch])
            change = self._assembler.matrix(change.data + (now.data - before.data)[:, None, None] * np.eye(3))
        own = np.flatnonzero(self._inside[whole.rows])
        starts = np.searchsorted(whole.rows[own], np.arange(whole.count + 1))
        old = sparse.bsr_array((drawn._blocks[own], whole.columns[own], starts), shape=change.shape)
        old, change = (spread.T.tocsr() @ some.tocsr() @ spread for some in (old, change))
        unknowns = np.flatnonzero(~self._inside.repeat(3) @ abs(spread) == 0)
        self._factor = PatchedFactor(drawn._factor, change, unknowns, (old + change)[unknowns])

    def _rotation_forces(self, displacement: Array) -> Array:
        if not self.mechanics.stress_stiffening:
            return np.zeros(self._elements.corners.shape)
        drawn = self._drawn
        patch = self._patch
        gradient = self.gradient_of(displacement)
        stress = drawn.stress.copy()
        stress[patch] = self.mechanics.stress(gradient[patch])
        extra = drawn._stretch + (stress + drawn._stretch) @ gradient.mT  # as in `Mechanics.large_rotation_forces`
        return self._gradients @ (extra * self.volumes[:, None, None])

    @cached_property
    def element_forces(self) -> Array:
        moved = self._gather(self.displacement)
        forces = self._integrals.forces(moved) + self._rotation_forces(self.displacement)
        forces[self._patch] += self._change.forces(moved[self._patch])
        return forces

    @cached_property
    def _geometric(self) -> sparse.csr_array:
        return self._drawn._geometric
