"""Eight-node hexahedra with incompatible modes, which bend without locking, whole or partly cut away.

Every element is integrated on 3×3×3 Gauss points. A void changes only the weights: they are fitted to the
moments of what is left, so a face that cuts through an element is integrated where it really lies.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.polynomial import Polynomial
from scipy import sparse
from scipy.spatial import KDTree

from shm_core.errors import ShmError
from shm_core.records import Array, Defect, Part
from shm_core.twin.materials import rotated

CORNERS = np.array([[x, y, z] for z in (-1, 1) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))])
SUBCELLS = 5  # along each edge, to find how much of an element a void takes
CANDIDATES = 16  # nearest elements, among which the one that holds a point is looked for
VOID_STIFFNESS = 2e-5  # keeps the nodes inside a void determined


def _lattice(line: Array) -> Array:
    return np.stack(np.meshgrid(line, line, line, indexing="ij"), axis=-1).reshape(-1, 3)


def _shapes(points: Array) -> Array:
    return ((1 + points[:, None] * CORNERS) / 2).prod(axis=2)


def _natural_gradients(points: Array) -> Array:
    """(points, 11, 3): of the eight corner functions, then of the three bubbles 1 - ξ²."""
    factors = (1 + points[:, None] * CORNERS) / 2
    corner = CORNERS / 2 * np.roll(factors, 1, axis=2) * np.roll(factors, 2, axis=2)
    return np.concatenate([corner, -2 * points[:, None] * np.eye(3)], axis=1)


def _subcell_moments(gauss: Array, edges: Array) -> Array:
    """(subcells, 27): the integral over each subcell of each Gauss point's Lagrange polynomial."""
    lagrange = [Polynomial.fit(gauss, unit, 2) for unit in np.eye(3)]
    return reduce(np.kron, [np.stack([np.diff(basis.integ()(edges)) for basis in lagrange], axis=1)] * 3)


_GAUSS = np.polynomial.legendre.leggauss(3)[0]
_EDGES = np.linspace(-1, 1, SUBCELLS + 1)
_GRADIENTS = _natural_gradients(_lattice(_GAUSS))
_MOMENTS = _subcell_moments(_GAUSS, _EDGES)
_SUBCELL_SHAPES = _shapes(_lattice((_EDGES[1:] + _EDGES[:-1]) / 2))
WHOLE = _MOMENTS.sum(axis=0)


@dataclass(frozen=True)
class Integrals:
    """Over the solid part of e elements, of eight nodes or more. Elements that are alike share a row of the tables."""

    row: Array  # (e,)
    stiffness: Array  # (rows, 8, 8, 3, 3)
    gradients: Array  # (rows, 8, 3): the mean gradient of each corner function
    volumes: Array  # (rows,)

    def replaced(self, elements: Array, new: "Integrals") -> "Integrals":
        row = self.row.copy()
        row[elements] = new.row + len(self.volumes)
        tables = zip((self.stiffness, self.gradients, self.volumes), (new.stiffness, new.gradients, new.volumes))
        return Integrals(row, *(np.concatenate(pair) for pair in tables))

    def turned(self, turns: Array) -> "Integrals":
        """With each element turned by its own rotation (e, 3, 3)."""
        pairs = np.einsum("eia,ejb->eabij", turns, turns).reshape(-1, 9, 9)
        stiffness = (self.stiffness[self.row].reshape(len(turns), -1, 9) @ pairs).reshape(-1, *self.stiffness.shape[1:])
        return Integrals(np.arange(len(turns)), stiffness, self.gradients[self.row] @ turns.mT, self.volumes[self.row])

    def forces(self, displacements: Array) -> Array:
        """Nodal forces (e, 8, 3) from nodal displacements (e, 8, 3)."""
        size = displacements[0].size
        matrices = self.stiffness.transpose(0, 1, 3, 2, 4).reshape(-1, size, size)
        columns = displacements.reshape(-1, size, 1)
        # Gathered a few hundred at a time, the matrices stay in the processor's cache.
        chunks = [slice(start, start + 200) for start in range(0, len(columns), 200)]
        forces = np.concatenate([matrices[self.row[chunk]] @ columns[chunk] for chunk in chunks])
        return forces.reshape(displacements.shape)


def distinct(rows: Array) -> tuple[Array, Array]:
    """One index for each distinct row, and which of those every row equals."""
    mixed = rows.round(7) @ np.sqrt(np.arange(2, rows.shape[1] + 2) + np.pi)
    return np.unique(mixed.round(9), return_index=True, return_inverse=True)[1:]


def inverted(jacobians: Array) -> tuple[Array, Array]:
    """The transposed inverses of matrices (…, 3, 3), and their determinants."""
    cofactors = np.cross(np.roll(jacobians, -1, axis=-2), np.roll(jacobians, 1, axis=-2))
    determinants = (jacobians[..., 0, :] * cofactors[..., 0, :]).sum(axis=-1)
    return cofactors / np.where(determinants, determinants, 1)[..., None, None], determinants


def stiffness_blocks(gradients: Array, measure: Array, elasticity: Array) -> Array:
    """(e, k, k, 3, 3), from the gradients (e, q, 3·k) of k functions at points of volume `measure` (e, q)."""
    count = gradients.shape[2] // 3
    products = (gradients.transpose(0, 2, 1) * measure[:, None]) @ gradients
    products = products.reshape(-1, count, 3, count, 3).transpose(0, 1, 3, 2, 4).reshape(-1, 9)
    return (products @ elasticity.transpose(1, 3, 0, 2).reshape(9, 9)).reshape(-1, count, count, 3, 3)


class Hexahedra:
    """`elasticity` is one tensor, or one for each element. With `frames` (e, 3, 3), elements are integrated along
    those rows, so that all which differ only in how they lie share the work."""

    NEWTON_STEPS, LOWEST = 3, -1.0  # for finding a point's natural coordinates

    turns: Array | None = None  # (e, 3, 3): how far each has turned with the part
    slack: Array | None = None  # (e, 8, 3): what then takes its nodes back to where they were drawn

    def __init__(self, part: Part, elasticity: Array, frames: Array | None = None) -> None:
        self.elements, self.elasticity, self._frames = part.elements, elasticity, frames
        self.corners = part.nodes[part.elements]
        self.centres = self.corners.mean(axis=1)
        self._edges = CORNERS.T @ self.corners / 4
        relative = self.corners - self.centres[:, None]
        self._radii = np.linalg.norm(relative, axis=2).max(axis=1)
        relative = relative if frames is None else relative @ frames.mT
        first, self._form = distinct(np.column_stack([relative.reshape(-1, 24), self._materials()]))
        jacobian = _GRADIENTS[:, :8].transpose(0, 2, 1).reshape(-1, 8) @ relative[first]
        inverses, self._determinants = inverted(jacobian.reshape(-1, 27, 3, 3))
        if self._determinants.min() <= 0:
            raise ShmError("the twin cannot be meshed: a hole is too near an edge or another hole")
        self._gradients = _GRADIENTS @ inverses
        self.whole = self.integrate(np.arange(len(self.corners)), np.broadcast_to(WHOLE, (len(self.corners), 27)))

    def _materials(self) -> Array:
        """(e,): a number that is the same for elements of the same material."""
        return np.zeros(len(self.elements))

    def _blocks(self, elements: Array, gradients: Array, measure: Array) -> Array:
        return stiffness_blocks(gradients, measure, self.elasticity)

    def turn(self, further: Array) -> None:
        """Turn each element about its centre, so that the displacements within it stay small."""
        self.turns = further if self.turns is None else further @ self.turns
        arms = self.corners - self.centres[:, None]
        self.slack = arms - arms @ self.turns.mT
        self.whole = self.whole.turned(further)
        if self.elasticity.ndim > 4:
            self.elasticity = rotated(self.elasticity, further.mT)

    def integrate(self, elements: Array, weights: Array) -> Integrals:
        """Integrate some elements with the given Gauss weights (e, 27), and condense their bubbles."""
        first, row = distinct(np.column_stack([self._form[elements], 1e3 * weights]))
        _, mean, volumes, full = self._uncondensed(elements[first], weights[first])
        condensed = full[:, :24, :24] - full[:, :24, 24:] @ np.linalg.solve(full[:, 24:, 24:], full[:, 24:, :24])
        stiffness = np.ascontiguousarray(condensed.reshape(-1, 8, 3, 8, 3).transpose(0, 1, 3, 2, 4))
        integrals = Integrals(row, stiffness, mean, volumes)
        lying = self._lying(elements)
        return integrals if lying is None else integrals.turned(lying)

    def _uncondensed(self, elements: Array, weights: Array) -> tuple[Array, Array, Array, Array]:
        """The gradients (e, 27, 11, 3), the corners' mean ones (e, 8, 3), the volumes and the stiffness (e, 33, 33)."""
        form = self._form[elements]
        measure = weights * self._determinants[form]
        gradients = self._gradients[form].reshape(-1, 27, 33)
        volumes = measure.sum(axis=1)
        mean = (measure[:, None] @ gradients) / volumes[:, None, None]
        gradients[:, :, 24:] -= mean[:, :, 24:]  # so that a uniform stress does no work on the bubbles
        full = self._blocks(elements, gradients, measure).transpose(0, 1, 3, 2, 4).reshape(-1, 33, 33)
        return gradients.reshape(-1, 27, 11, 3), mean[:, 0, :24].reshape(-1, 8, 3), volumes, full

    def _lying(self, elements: Array) -> Array | None:
        """(e, 3, 3): the rotation from the axes along which each is integrated, to how it lies now."""
        turns = [] if self.turns is None else [self.turns[elements]]
        if self._frames is not None:
            turns.append(self._frames.mT[elements])
        return reduce(np.matmul, turns) if turns else None

    def point_forces(self, elements: Array, voids: Sequence[Defect], moved: Array) -> Array:
        """(e, q, k, 3): what a unit of each Gauss weight adds to the forces of elements that have `moved` (e, k, 3)."""
        gradients, mean, _, full = self._uncondensed(elements, self.solid_weights(elements, voids))
        lying, elasticity = self._lying(elements), self.elasticity.reshape(9, 9)
        moved = moved if lying is None else moved @ lying
        following = -np.linalg.solve(full[:, 24:, 24:], full[:, 24:, :24])  # the bubbles, from the corners
        bubbles = (following @ moved.reshape(-1, 24, 1)).reshape(-1, 1, 3, 3)

        def stress_of(gradient: Array) -> Array:
            return (gradient.reshape(-1, 9) @ elasticity).reshape(gradient.shape)

        of_bubbles = stress_of(gradients[:, :, 8:].mT @ bubbles)
        stress = stress_of(gradients[:, :, :8].mT @ moved[:, None]) + of_bubbles
        # The last term of each comes from the shift in the bubbles' mean.
        on_bubbles = gradients[:, :, 8:] @ (stress - stress_of(mean.mT @ moved)[:, None])
        forces = gradients[:, :, :8] @ stress - mean[:, None] @ of_bubbles
        forces += (on_bubbles.reshape(-1, 27, 9) @ following).reshape(forces.shape)
        forces *= self._determinants[self._form[elements], :, None, None]
        return forces if lying is None else forces @ lying.mT[:, None]

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.centres)

    def shapes(self, elements: Array, natural: Array) -> tuple[Array, Array]:
        """At a point (n, 3) of each element, from −1 to 1: its shape functions (n, k) and their slopes (n, 3, k)."""
        return _shapes(natural), _natural_gradients(natural)[:, :8].mT

    def interpolation(self, points: Array, among: Array) -> sparse.csr_array:
        """(n, nodes): the shape functions at points (n, 3), in whichever of some elements is nearest to each."""
        near = among[KDTree(self.centres[among]).query(points, range(1, min(len(among), CANDIDATES) + 1))[1]]
        low, high = self.corners.min(axis=1), self.corners.max(axis=1)
        beyond = np.maximum(low[near] - points[:, None], points[:, None] - high[near]).max(axis=2).clip(0)
        rows, column = np.nonzero(beyond <= beyond.min(axis=1, keepdims=True) + 1e-9)
        elements, natural = near[rows, column], np.zeros((len(rows), 3))
        corners = self.corners[elements] - points[rows, None]
        for _ in range(self.NEWTON_STEPS):
            values, slopes = self.shapes(elements, natural)
            step = (inverted(slopes @ corners)[0] @ (values[:, None] @ corners).mT)[..., 0]
            natural = (natural - step).clip(self.LOWEST, 1)
        values = self.shapes(elements, natural)[0]
        order = np.lexsort((np.linalg.norm(values[:, None] @ corners, axis=(1, 2)), rows))
        best = order[np.diff(rows[order], prepend=-1) > 0]
        entries = (
            values[best].ravel(),
            self.elements[elements[best]].ravel(),
            values.shape[1] * np.arange(len(best) + 1),
        )
        return sparse.csr_array(entries, shape=(len(points), self.elements.max() + 1))

    def quadrature(self, elements: Array, weights: Array | None = None) -> Iterator[tuple[Array, Array, Array, Array]]:
        """For some `elements` at a time: their rows, and at q points the k nodal functions (q, k), their gradients
        (e, q, k, 3) as drawn, and the solid volumes (e, q). `weights` are from `solid_weights`."""
        form = self._form[elements]
        gradients = self._gradients[form, :, :8]
        measure = (WHOLE if weights is None else weights) * self._determinants[form]
        if self._frames is not None:
            gradients = gradients @ self._frames[elements, None]
        yield np.arange(len(elements)), _shapes(_lattice(_GAUSS)), gradients, measure

    def _sides(self, defect: Defect, elements: Array) -> Array:
        """(e, 3): each element's extent along a defect's axes."""
        along = abs(self._edges[elements] @ defect.axes.T)
        return along[:, 0] + along[:, 1] + along[:, 2]

    def nearby(self, defect: Defect) -> Array:
        """The elements that the defect, or one much like it, could touch."""
        reach = 0.6 * defect.extent + self._radii[:, None]
        return np.flatnonzero((abs(defect.local(self.centres)) < reach).all(axis=1))

    def rough_shares(self, defect: Defect, elements: Array) -> Array:
        """(e,): 0 where the defect misses an element, 1 where it takes all, and between where it may cut it."""
        return defect.rough_share(self.centres[elements], self._sides(defect, elements))

    def solid_weights(self, elements: Array, voids: Sequence[Defect]) -> Array:
        """Gauss weights (e, 27) of what the voids leave of some elements."""
        lost = np.zeros((len(elements), len(_MOMENTS)))
        for void in voids:
            share = self.rough_shares(void, elements)
            lost[share == 1] += 1 - void.stiffness
            cut = (share > 0) & (share < 1)
            points = _SUBCELL_SHAPES @ self.corners[elements[cut]]
            subcells = self._sides(void, elements[cut])[:, None] / SUBCELLS
            lost[cut] += (1 - void.stiffness) * void.occupancy(points, subcells)
        return (1 - (1 - VOID_STIFFNESS) * np.minimum(lost, 1)) @ _MOMENTS

    def between(self, old: Defect, new: Defect) -> Array:
        """The elements that two much alike voids may cut differently."""
        near = self.nearby(new)
        before = self.rough_shares(old, near)
        after = self.rough_shares(new, near)
        return near[(before != after) | (after == 0.5)]

    def touched(self, voids: Sequence[Defect]) -> Array:
        each = [near[self.rough_shares(void, near) > 0] for void, near in zip(voids, map(self.nearby, voids))]
        return reduce(np.union1d, each, np.zeros(0, int))

    def with_voids(self, voids: Sequence[Defect]) -> Integrals:
        touched = self.touched(voids)
        if not len(touched):
            return self.whole
        return self.whole.replaced(touched, self.integrate(touched, self.solid_weights(touched, voids)))
