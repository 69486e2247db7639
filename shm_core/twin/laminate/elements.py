"""One element through a whole skin, condensed from a stack of hexahedra with one for each ply.

Inside the stack, each interface may slide as a whole and move along the normal. That frees every ply to shear and to
thin by its own amount, and leaves its strain in the plane to the element's eight nodes.
"""

from dataclasses import dataclass

import numpy as np

from shm_core.records import Array, Part
from shm_core.records.cylinder import bend, frames
from shm_core.twin.fem.hexahedra import Hexahedra, Integrals, distinct
from shm_core.twin.laminate.lattice import Lattice
from shm_core.twin.laminate.layup import Lamina, Layup
from shm_core.twin.materials import rotated

_INTERFACE_MODES = np.column_stack([np.tile(np.eye(3)[:, :2], (4, 1)), np.kron(np.eye(4), np.eye(3)[:, 2:])])


def lamina_stiffness(lamina: Lamina, footprints: Array, curvature: float) -> Array:
    """(f, 24, 24) for cells with corners (f, 4, 2) about their centres, along each node's hoop, axis and normal."""
    corners = np.hstack([bend(footprints, z, curvature) for z in lamina.z])
    elements = np.arange(8 * len(corners)).reshape(-1, 8)
    whole = Hexahedra(Part(corners.reshape(-1, 3), elements, elements[:, 4:]), lamina.elasticity).whole
    axes = np.tile(frames(footprints[..., 0], curvature), (1, 2, 1, 1))
    blocks = axes[:, :, None] @ whole.stiffness[whole.row] @ axes[:, None].swapaxes(-1, -2)
    return blocks.swapaxes(2, 3).reshape(-1, 24, 24)


@dataclass(frozen=True)
class Stack:
    """One section's laminae over f cells."""

    laminae: Array  # (n, f, 24, 24): the stiffness of each
    shapes: Array  # (n, f, 24, 24): from the section's nodal displacements to each lamina's

    @classmethod
    def of(cls, laminae: list[Lamina], footprints: Array, curvature: float) -> "Stack":
        each = np.array([lamina_stiffness(lamina, footprints, curvature) for lamina in laminae])
        z = np.array([*(lamina.z[0] for lamina in laminae), laminae[-1].z[1]])
        height = (z - z[0]) / np.ptp(z)
        linear = np.kron(np.column_stack([1 - height, height]), np.eye(12))
        basis = np.hstack([linear, np.kron(np.eye(len(z))[:, 1:-1], _INTERFACE_MODES)])
        own = [basis[12 * n : 12 * n + 24] for n in range(len(laminae))]
        full = np.sum([rows.T @ stiffness @ rows for rows, stiffness in zip(own, each)], axis=0)
        inner = -np.linalg.solve(full[:, 24:, 24:], full[:, 24:, :24])
        return cls(each, np.array([rows[:, :24] + rows[:, 24:] @ inner for rows in own]))

    @property
    def stiffness(self) -> Array:
        """(f, 24, 24)."""
        return (self.shapes.swapaxes(-1, -2) @ self.laminae @ self.shapes).sum(axis=0)


def stacks(layup: Layup, footprints: Array, curvature: float) -> list[Stack]:
    return [Stack.of([layup.laminae[n] for n in section], footprints, curvature) for section in layup.sections]


def mean_elasticities(layup: Layup) -> list[Array]:
    """Each section's tensor from mean strain to mean stress, along the hoop, the axis and the normal."""
    square, tensors = np.array([[[0.0, 0], [1, 0], [1, 1], [0, 1]]]), []
    for stack, z in zip(stacks(layup, square, 0.0), np.column_stack([layup.levels[:-1], layup.levels[1:]])):
        corners = np.vstack([bend(square[0], level, 0.0) for level in z])
        uniform = np.einsum("ik,al->aikl", np.eye(3), corners).reshape(24, 9)
        tensors.append((uniform.T @ stack.stiffness[0] @ uniform / np.ptp(z)).reshape(3, 3, 3, 3))
    return tensors


class LayeredHexahedra(Hexahedra):
    """A panel's elements, section after section. Each cell has one of some `layups`, by the number of its zone."""

    def __init__(self, part: Part, lattice: Lattice, layups: list[Layup], zones: Array) -> None:
        means = [mean_elasticities(layup) for layup in layups]
        super().__init__(part, means[0][0])
        relative = lattice.footprints - lattice.centres[:, None]
        first, form = distinct(np.column_stack([zones, relative.reshape(-1, 8)]))
        forms = np.zeros((len(means[0]), len(first), 24, 24))
        for zone, layup in enumerate(layups):
            own = np.flatnonzero(zones[first] == zone)
            for some in np.array_split(own, len(own) // 200 + 1):  # all their plies at once could take gigabytes
                forms[:, some] = [stack.stiffness for stack in stacks(layup, relative[first[some]], lattice.curvature)]
        # Cells of one form differ only by how far they are turned about the axis.
        turned, row = distinct(np.column_stack([form, lattice.centres[:, 0] * lattice.curvature]))
        axes = np.tile(lattice.frames[lattice.cell_columns[turned]], (1, 2, 1, 1))
        blocks = np.array([own[form[turned]] for own in forms]).reshape(len(forms), -1, 8, 3, 8, 3).swapaxes(3, 4)
        stiffness = axes[:, :, None].swapaxes(-1, -2) @ blocks @ axes[:, None]
        sections = np.arange(len(forms))[:, None]
        plain = self.whole.row[(sections * len(row) + turned).ravel()]
        self.whole = Integrals(
            (sections * len(turned) + row).ravel(),
            stiffness.reshape(-1, 8, 8, 3, 3),
            self.whole.gradients[plain],
            self.whole.volumes[plain],
        )
        by_zone = np.array([self.turned(own, lattice) for own in means])
        of_elements = np.tile(zones, len(forms))
        self.elasticity = by_zone[of_elements, np.arange(len(of_elements))]

    @staticmethod
    def turned(tensors: list[Array], lattice: Lattice) -> Array:
        """One tensor for each section, along the hoop, axis and normal, to one for each element."""
        arcs, cell = np.unique(lattice.centres[:, 0].round(6), return_inverse=True)
        return np.concatenate([rotated(tensor, frames(arcs, lattice.curvature))[cell] for tensor in tensors])
