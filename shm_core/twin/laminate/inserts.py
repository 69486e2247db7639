"""What an insert in one ply does to the panel, with every ply resolved around it.

The insert is a change of stiffness on a few hundred unknowns, solved against the endless panel's Green's function.
Its net effect on the skin then loads the real twin, holes and grips included; what one element through the skin
cannot show is local, and is added from the endless panel.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy import linalg, sparse

from shm_core.records import Array
from shm_core.twin.laminate import green
from shm_core.twin.laminate.elements import lamina_stiffness, stacks
from shm_core.twin.laminate.green import Green
from shm_core.twin.laminate.lattice import CORNERS, Lattice
from shm_core.twin.laminate.layup import Layup
from shm_core.twin.materials import Material, Orthotropic
from shm_core.twin.solver import Unstable

MAX_SIDE, MAX_CELLS = green.PERIOD // 2, 640  # of one insert; the cost grows with the cube of its cells
MARGIN = 10  # cells, within which the local part of the response dies out


@dataclass(frozen=True)
class Patch:
    """The cells that an insert takes all or part of."""

    ply: int
    material: str
    cells: Array  # (n,) indices
    shares: Array  # (n,)


@dataclass(frozen=True)
class Effect:
    """Each array is (columns, levels, 3), along the hoop, the axis and the normal."""

    forces: Array  # on the twin
    detail: Array  # displacements to add to the twin's response to those
    endless: Array  # the endless panel's response to those, near the insert: the twin's differs by its edges' echo


class Inserts:
    def __init__(self, lattice: Lattice, layup: Layup, materials: dict[str, Material | Orthotropic]) -> None:
        self.lattice, self.layup, self.materials = lattice, layup, materials
        self._square = lattice.size * (CORNERS[None] - 0.5)
        self._stacks = stacks(layup, self._square, lattice.curvature)
        self.change = lru_cache(None)(self._change)
        self._system = lru_cache(12)(self._factorise)

    @cached_property
    def _fine(self) -> Green:
        levels = [*(section[0] for section in self.layup.sections), len(self.layup.laminae)]
        return Green(np.concatenate([stack.laminae[:, 0] for stack in self._stacks]), levels)

    @cached_property
    def _coarse(self) -> Green:
        return Green(np.array([stack.stiffness[0] for stack in self._stacks]), range(len(self.layup.levels)))

    def _change(self, ply: int, material: str) -> tuple[Array, Array]:
        """What the insert adds to a ply element's stiffness, and that element's displacements from the skin's."""
        index, section = self.layup.plies[ply], self.layup.section_of(ply)
        stack, within = self._stacks[section], index - self.layup.sections[section][0]
        insert = replace(self.layup.laminae[index], material=self.materials[material], angle=0.0)
        added = lamina_stiffness(insert, self._square, self.lattice.curvature)[0] - stack.laminae[within, 0]
        return added, stack.shapes[within, 0]

    def _factorise(self, ply: int, material: str, pattern: bytes) -> tuple[Array, Array, Array, tuple[Array, Array]]:
        """For cells at (i, j) from a corner with their shares: the nodes, each cell's unknowns, G and I + ΔK·G."""
        table = np.frombuffer(pattern).reshape(-1, 3)
        corners = (table[:, None, :2].astype(int) + CORNERS) @ [MAX_SIDE + 1, 1]
        keys, corners = np.unique(corners, return_inverse=True)
        nodes = np.column_stack(np.divmod(keys, MAX_SIDE + 1))
        unknowns = (6 * corners[:, None, :, None] + np.arange(6).reshape(2, 1, 3)).reshape(-1, 24)
        rows, columns = np.broadcast_arrays(unknowns[:, :, None], unknowns[:, None])
        entries = table[:, 2, None, None] * self.change(ply, material)[0]
        added = sparse.coo_array((entries.ravel(), (rows.ravel(), columns.ravel()))).tobsr((6, 6))
        flexibility = self._fine.flexibility(self.layup.plies[ply], nodes)
        system = added @ flexibility
        system.flat[:: len(system) + 1] += 1
        return nodes, unknowns, flexibility, linalg.lu_factor(system.T, overwrite_a=True, check_finite=False)

    def effect(self, patch: Patch, background: Array) -> Effect:
        """Where the panel would otherwise have the `background` displacements (columns, levels, 3)."""
        lattice, section = self.lattice, self.layup.section_of(patch.ply)
        corner = lattice.cells[patch.cells].min(axis=0)
        cells = lattice.cells[patch.cells] - corner
        if cells.max() >= MAX_SIDE or len(cells) > MAX_CELLS:
            raise Unstable("the insert is too large for the twin's cells; raise [analysis] element_size")
        added, shapes = self.change(patch.ply, patch.material)
        pattern = np.column_stack([cells, patch.shares.round(6)]).tobytes()
        nodes, unknowns, flexibility, factor = self._system(patch.ply, patch.material, pattern)
        own = self._as_if_square(background, patch.cells, section) @ shapes.T
        intact = np.bincount(unknowns.ravel(), (-patch.shares[:, None] * own @ added).ravel())
        forces = linalg.lu_solve(factor, intact, trans=1, check_finite=False)
        on_skin = -patch.shares[:, None] * (own + (flexibility @ forces)[unknowns]) @ added @ shapes
        extent = cells.max(axis=0) + 2
        on_ply, on_twin = np.zeros((2, 6, *extent))
        on_ply[:, *nodes.T] = forces.reshape(-1, 6).T
        on_twin[:, *nodes.T] = np.bincount(unknowns.ravel(), on_skin.ravel()).reshape(-1, 6).T
        endless = self._coarse.spread(section, on_twin)
        detail = self._fine.spread(self.layup.plies[patch.ply], on_ply) - endless
        padded = np.pad(on_twin, ((3 * section, len(endless) - 3 * section - 6), (0, 0), (0, 0)))
        return Effect(
            self._placed(padded, corner),
            self._placed(green.to_nodes(detail, [-MARGIN] * 2, extent + MARGIN), corner - MARGIN),
            self._placed(green.to_nodes(endless, [0, 0], extent), corner),
        )

    def _as_if_square(self, displacements: Array, cells: Array, section: int) -> Array:
        """(cells, 24). Beside a hole or an edge cells are out of shape; a square one gets the same gradient."""
        lattice = self.lattice
        own = displacements[lattice.cell_columns[cells], section : section + 2].reshape(-1, 4, 6)
        relative = lattice.footprints[cells] - lattice.centres[cells, None]
        across = (CORNERS - 0.5).T
        gradient = np.linalg.solve(across @ relative, across @ own)
        return (own + (self._square - relative) @ gradient).reshape(-1, 4, 2, 3).swapaxes(1, 2).reshape(-1, 24)

    def _placed(self, fields: Array, corner: Array) -> Array:
        """Values (3·levels, i, j) on a patch of the lattice, on the twin's columns."""
        lattice, column = self.lattice, self.lattice.column
        i, j = (start + np.arange(count) for start, count in zip(corner, fields.shape[1:]))
        inside_i, inside_j = (i >= 0) & (i < len(column)), (j >= 0) & (j < column.shape[1])
        placed = np.zeros((len(lattice.places) + 1, len(fields)))  # the last row takes what falls in a hole
        placed[column[np.ix_(i[inside_i], j[inside_j])]] = np.moveaxis(fields[:, inside_i][:, :, inside_j], 0, -1)
        return placed[:-1].reshape(len(lattice.places), -1, 3)
