"""The twin's equilibrium with some voids in it, and how that equilibrium shifts when something changes."""

import weakref
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from shm_core.records import Array, Crack, Defect
from shm_core.twin.fem.assembly import Assembler
from shm_core.twin.fem.hexahedra import Hexahedra, Integrals
from shm_core.twin.fem.solver import Solver, Unstable
from shm_core.twin.fem.structure import Structure, Variation
from shm_core.twin.fem.unknowns import Unknowns

MAX_ITERATIONS = 25

Move = tuple[Sequence[Defect], Sequence[Defect]]  # all the voids, before and after one of them changes a little


def equivalent_stress(stress: Array) -> Array:
    """Von Mises's, of tensors (n, 3, 3)."""
    deviator = stress - np.trace(stress, axis1=1, axis2=2)[:, None, None] * np.eye(3) / 3
    return np.sqrt(1.5 * (deviator**2).sum(axis=(1, 2)))


@dataclass(frozen=True)
class Pieces:
    """Some material as p small hexahedra, each inside one element of k nodes."""

    corners: Array  # (p, 8, 3)
    nodes: Array  # (p, k)
    forces: Array  # (p, k, 3): what it holds those nodes back with, and so would release if it were lost
    slopes: Array  # (p, k, 3): the gradient of each node's shape function, integrated over it
    stress: Array  # (p, 3, 3)
    elasticity: Array  # (p or 1, 9, 9)


class Mechanics:
    """All that the responses of one structure share."""

    def __init__(
        self, structure: Structure, hexahedra: Hexahedra, stress_stiffening: bool, unknowns: Unknowns | None = None
    ) -> None:
        self.structure, self.stress_stiffening = structure, stress_stiffening
        self.elements, self.hexahedra = hexahedra.elements, hexahedra
        unknowns = unknowns or Unknowns(self.elements, structure.equations)
        self.assembler, self.system, self.is_large = unknowns.assembler, unknowns.system, unknowns.are_many
        self._last_trial: Callable[[], Response | None] = lambda: None
        equations = structure.equations.ravel()
        free = np.flatnonzero(equations >= 0)
        shape = (len(equations), self.system.size)
        self.spread = sparse.csr_array((np.ones(len(free)), (free, equations[free])), shape=shape)
        if structure.frames is not None:
            nodes = np.arange(len(structure.frames) + 1)
            self.spread = sparse.bsr_array((structure.frames, nodes[:-1], nodes)).T.tocsr() @ self.spread

    def make_room_for(self, trial: "Response") -> None:
        """Of large factors with voids only the latest is kept. A response that lost its own makes it again."""
        if self.is_large and (last := self._last_trial()) not in (None, trial):
            vars(last).pop("_factor", None)
        self._last_trial = weakref.ref(trial)

    def factor(self, blocks: Array, rough: bool = False) -> Solver:
        if (frames := self.structure.frames) is not None:
            blocks = frames[self.assembler.rows] @ blocks @ frames.swapaxes(1, 2)[self.assembler.columns]
        return self.system.factor(blocks, rough)

    def elasticity_of(self, elements: Array) -> Array:
        """(e, 9, 9), or (1, 9, 9) where all are alike."""
        tensors = self.hexahedra.elasticity.reshape(-1, 9, 9)
        return tensors if len(tensors) == 1 else tensors[elements]

    def stress(self, gradient: Array, elasticity: Array | None = None) -> Array:
        tensors = (self.hexahedra.elasticity if elasticity is None else elasticity).reshape(-1, 9, 9)
        return (gradient.reshape(len(tensors), -1, 9) @ tensors).reshape(gradient.shape)

    def large_rotation_forces(self, gradients: Array, volumes: Array, corners: Array) -> Array:
        """What finite strain adds to the elements' linear nodal forces (e, 8, 3), taken at their centres."""
        if not self.stress_stiffening:
            return np.zeros_like(corners)
        # With H = ∇u, Green's strain gives S = C:(H + HᵀH/2), and the force comes from (I + H)·S less its linear part.
        transposed = gradients.transpose(0, 2, 1) @ corners
        second_order = self.stress(transposed @ transposed.transpose(0, 2, 1) / 2)
        extra = second_order + (self.stress(transposed) + second_order) @ transposed
        return gradients @ (extra * volumes[:, None, None])

    def element_forces(self, integrals: Integrals, corners: Array) -> Array:
        gradients, volumes = integrals.gradients[integrals.row], integrals.volumes[integrals.row]
        return integrals.forces(corners) + self.large_rotation_forces(gradients, volumes, corners)


class Response:
    """`displacement` (nodes, 3) under the full load. A `near` response, if given, is the first guess."""

    tolerance = 1e-3  # of the largest displacement, on the last correction; the error left is far smaller
    cracks: tuple[Crack, ...] = ()

    def __init__(self, mechanics: Mechanics, voids: Sequence[Defect], near: "Response | None" = None) -> None:
        self.mechanics, self.voids = mechanics, tuple(voids)
        if near is not None:
            mechanics.make_room_for(self)
        self._assemble(mechanics.hexahedra.with_voids(voids))
        if near is None:
            self._factorise(np.zeros((len(self.volumes), 3, 3)))
            start = mechanics.structure.imposed + self._correction(mechanics.structure.imposed, 1.0, linear=True)
            if mechanics.stress_stiffening:
                self._refactorise(start)
        else:
            start = near.displacement
            self._factorise(near.stress * np.minimum(self.volumes, near.volumes)[:, None, None])
        self.displacement: Array = self._equilibrium(start, 1.0)

    def at(self, share: float) -> Array:
        """The displacement under a share of the load."""
        return self.displacement if share == 1 else self._equilibrium(share * self.displacement, share)

    @property
    def uncracked(self) -> "Response":
        return self

    def displaced(self, displacement: Array) -> "Response":
        """The same part with other displacements, and the stresses of those."""
        other = copy(self)
        for name in vars(self):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(other, name)
        other.displacement = displacement
        return other

    def laid_flat(self, elements: Array, axes: Array) -> sparse.bsr_array:
        """The tangent stiffness of some whole elements among their own nodes, each seen along its `axes` (e, 3, 3).

        Stress stiffens it only in the plane of the first two.
        """
        nodes, corners = np.unique(self.mechanics.elements[elements], return_inverse=True)
        assembler, whole = Assembler(corners, len(nodes)), self.mechanics.hexahedra.whole
        blocks = assembler.stiffness(replace(whole, row=whole.row[elements]).turned(axes)).data
        if self.mechanics.stress_stiffening:
            geometric = assembler.geometric(self._gradients[elements], self._prestress[elements])
            blocks += geometric.data[:, None, None] * np.diag([1, 1, 0])
        return assembler.matrix(blocks)

    def _assemble(self, integrals: Integrals) -> None:
        self._integrals, self._stiffness = integrals, self.mechanics.assembler.stiffness(integrals)
        self._gradients, self.volumes = integrals.gradients[integrals.row], integrals.volumes[integrals.row]
        assembler = self.mechanics.assembler
        slack = self.mechanics.hexahedra.slack
        springs = self.mechanics.structure.springs
        self._slack_forces: Array | float = 0.0 if slack is None else assembler.to_nodes(integrals.forces(slack))
        if springs is not None:
            self._stiffness.data[assembler.rows == assembler.columns] += springs

    @cached_property
    def _loadable(self) -> Array | float:
        """(nodes, 1): the share of a force that acts. Where a void reaches a patch's rim, nothing pulls on it."""
        if not self.voids or self.mechanics.structure.springs is None:
            return 1.0
        whole = self.mechanics.hexahedra.whole
        volumes = np.column_stack([self.volumes, whole.volumes[whole.row]])
        left, full = self.mechanics.assembler.to_nodes(volumes[:, None].repeat(8, axis=1)).T
        return (left / full)[:, None]

    def _gather(self, displacement: Array, elements: Array | slice = slice(None)) -> Array:
        """(e, 8, 3): the displacements within some elements, from where those have turned to."""
        moved, slack = displacement[self.mechanics.elements[elements]], self.mechanics.hexahedra.slack
        return moved if slack is None else moved + slack[elements]

    def _elastic_forces(self, displacement: Array) -> Array:
        return (self._stiffness @ displacement.ravel()).reshape(-1, 3) + self._slack_forces

    def _rotation_forces(self, displacement: Array) -> Array:
        return self.mechanics.large_rotation_forces(self._gradients, self.volumes, self._gather(displacement))

    def _refactorise(self, displacement: Array) -> None:
        self._factorise(self._stress_volumes(displacement))

    def _stress_volumes(self, displacement: Array) -> Array:
        return self.mechanics.stress(self.gradient_of(displacement)) * self.volumes[:, None, None]

    def _tangent(self, stress_volumes: Array) -> Array:
        if not self.mechanics.stress_stiffening:
            return self._stiffness.data
        geometric = self.mechanics.assembler.geometric(self._gradients, stress_volumes)
        tangent = self._stiffness.data.copy()
        tangent.reshape(-1, 9)[:, ::4] += geometric.data[:, None]
        return tangent

    def _factorise(self, stress_volumes: Array) -> None:
        vars(self).pop("_factor", None)  # so that two are never in memory
        self._prestress = stress_volumes
        # Newton's method corrects a rough factor's error, and a fit needs a void's slopes only roughly.
        rough = bool(self.voids) and self.mechanics.stress_stiffening
        self._factor = self.mechanics.factor(self._tangent(stress_volumes), rough)

    def _correction(self, displacement: Array, share: float, linear: bool = False) -> Array:
        mechanics = self.mechanics
        unbalanced = share * self._loadable * mechanics.structure.force - self._elastic_forces(displacement)
        if not linear:
            unbalanced -= mechanics.assembler.to_nodes(self._rotation_forces(displacement))
        return self.solve(unbalanced[None])[0]

    def _equilibrium(self, displacement: Array, share: float) -> Array:
        """Newton's method, keeping the factor for as long as it converges quickly."""
        last = np.inf
        for _ in range(MAX_ITERATIONS):
            step = self._correction(displacement, share)
            size = abs(step).max()
            if size < last:
                displacement = displacement + step
            settled = np.isfinite(last) and size <= self.tolerance * abs(displacement).max()
            if settled or not self.mechanics.stress_stiffening:
                return displacement
            if size >= last or (share == 1 and size > 0.4 * last):
                self._refactorise(displacement)
                size = np.inf
            last = size
        raise Unstable

    def solve(self, forces: Array) -> Array:
        """The further displacements (k, nodes, 3) that small further forces cause."""
        spread = self.mechanics.spread
        if "_factor" not in vars(self):
            self.mechanics.make_room_for(self)
            self._factorise(self._prestress)
        return (self._factor.solve(forces.reshape(len(forces), -1) @ spread) @ spread.T).reshape(forces.shape)

    def forces_for(self, changes: Array) -> Array:
        """The opposite of `solve`, but for stress stiffening."""
        return (self._stiffness @ changes.reshape(len(changes), -1).T).T.reshape(changes.shape)

    def gradient_of(self, displacement: Array) -> Array:
        """(e, 3, 3): the mean of du_i/dx_j over each element."""
        return self._gather(displacement).transpose(0, 2, 1) @ self._gradients

    @cached_property
    def gradient(self) -> Array:
        return self.gradient_of(self.displacement)

    @cached_property
    def stress(self) -> Array:
        """(e, 3, 3): each element's mean."""
        return self.mechanics.stress(self.gradient)

    @cached_property
    def nodal_gradient(self) -> Array:
        """(nodes, 3, 3), averaged over the elements at each node."""
        return self._node_means(self.gradient[:, None].repeat(8, axis=1))

    def _node_means(self, tensors: Array) -> Array:
        """From (e, 8, 3, 3) at each element's nodes."""
        flat = np.dstack([tensors.reshape(*tensors.shape[:2], 9), np.ones(tensors.shape[:2])])
        summed = self.mechanics.assembler.to_nodes(flat * self.volumes[:, None, None])
        return (summed[:, :9] / summed[:, 9:]).reshape(-1, 3, 3)

    @cached_property
    def von_mises(self) -> Array:
        """(e,): each element's, or zero where little of it is left."""
        return equivalent_stress(self.stress) * self._mostly_solid

    @property
    def _mostly_solid(self) -> Array:
        whole = self.mechanics.hexahedra.whole
        return self.volumes > 0.2 * whole.volumes[whole.row]

    @cached_property
    def stiffness(self) -> float:
        """The load over the displacement along it, up to a constant."""
        work = float(self.displacement.ravel() @ self._elastic_forces(self.displacement).ravel())
        return work if self.mechanics.structure.imposed.any() else 1 / work

    @cached_property
    def element_forces(self) -> Array:
        """(e, 8, 3): what each element holds its nodes back with, and so would release if it were lost."""
        return self.mechanics.element_forces(self._integrals, self._gather(self.displacement))

    def stress_near(self, defect: Defect) -> Array:
        """(e, 3, 3): of the elements in and around a defect."""
        return self.stress[self.mechanics.hexahedra.nearby(defect)]

    def volume_of(self, defect: Defect) -> float:
        """Of the material that a void would take."""
        left = self.mechanics.hexahedra.with_voids([*self.voids, defect])
        return float(self.volumes.sum() - left.volumes[left.row].sum())

    def pieces(self, elements: Array) -> Pieces:
        """The material of some elements."""
        return Pieces(
            self.mechanics.hexahedra.corners[elements],
            self.mechanics.elements[elements],
            self.element_forces[elements],
            self._gradients[elements] * self.volumes[elements, None, None],
            self.stress[elements],
            self.mechanics.elasticity_of(elements),
        )

    @cached_property
    def _geometric(self) -> sparse.csr_array:
        return self.mechanics.assembler.geometric(self._gradients, self.stress * self.volumes[:, None, None])

    def _force_of(self, variation: Variation) -> Array:
        pattern, to_nodes = variation.pattern, self.mechanics.assembler.to_nodes
        match variation.kind:
            case "force":
                return self._loadable * pattern
            case "displacement":
                return np.zeros_like(pattern)
            case "softening":
                return to_nodes(self.element_forces * pattern[:, None, None])
            case "elasticity":
                stress = self.mechanics.stress(self.gradient, pattern) * self.volumes[:, None, None]
                return -to_nodes(self._gradients @ stress)
            case "shape":
                return -(self._geometric @ pattern)
        elastic = (self._stiffness @ pattern.ravel()).reshape(-1, 3)
        return -elastic - self.mechanics.stress_stiffening * (self._geometric @ pattern)

    def _forces_between(self, moves: Sequence[Move]) -> Array:
        """(k, nodes, 3): what the material that each move takes away had held."""
        hexahedra = self.mechanics.hexahedra
        pairs = [next((pair for pair in zip(*move) if pair[0] != pair[1]), ()) for move in moves]
        each = [hexahedra.between(*pair) if pair else np.zeros(0, int) for pair in pairs]
        near = np.unique(np.concatenate(each))
        forces = np.zeros((len(moves), *self.displacement.shape))
        if not len(near):
            return forces
        held = hexahedra.point_forces(near, self.voids, self._gather(self.displacement, near))
        for force, own, (before, after) in zip(forces, each, moves):
            lost = hexahedra.solid_weights(own, before) - hexahedra.solid_weights(own, after)
            freed = np.einsum("eq,eqki->eki", lost, held[near.searchsorted(own)])
            np.add.at(force, self.mechanics.elements[own], freed)
        return forces

    def changes(self, variations: Sequence[Variation]) -> Array:
        """To first order, the displacements (k, nodes, 3) from each variation."""
        changes = self.solve(np.array([self._force_of(variation) for variation in variations]))
        for change, variation in zip(changes, variations):
            if variation.kind in ("offset", "displacement"):
                change += variation.pattern
        return changes

    def moved(self, moves: Sequence[Sequence[tuple[Defect, Defect, Defect]]]) -> Array:
        """To first order, the displacements (k, nodes, 3) as each move's voids go from less to more."""

        def with_one(old: Defect, new: Defect) -> list[Defect]:
            return [new if void == old else void for void in self.voids]

        pairs = [(with_one(now, less), with_one(now, more)) for move in moves for now, less, more in move]
        forces = np.zeros((len(moves), *self.displacement.shape))
        np.add.at(forces, [row for row, move in enumerate(moves) for _ in move], self._forces_between(pairs))
        return self.solve(forces)
