"""What an insert in one ply does to the panel, with every ply resolved around it.

The insert is a change of stiffness on a few hundred unknowns, solved against the endless panel's Green's function.
Its net effect on the skin then loads the real twin, holes and grips included; what one element through the skin
cannot show is local, and is added from the endless panel.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg

from shm_core.records import Array
from shm_core.twin.fem.solver import Unstable
from shm_core.twin.laminate import green
from shm_core.twin.laminate.elements import lamina_stiffness, stacks
from shm_core.twin.laminate.green import Green
from shm_core.twin.laminate.lattice import CORNERS, Lattice
from shm_core.twin.laminate.layup import Layup
from shm_core.twin.materials import Material, Orthotropic

MAX_SIDE, MAX_CELLS = green.PERIOD // 2, 450  # of one insert; the cost grows with the cube of its cells
KEPT_SYSTEMS = 20
MARGIN = 10  # cells, within which the local part of the response dies out


@dataclass(frozen=True)
class TakenCells:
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
    endless: Array  # the endless panel's response to those, over one period: the twin's differs by its edges' echo


@dataclass(frozen=True)
class _Solution:
    corner: Array  # of the taken cells, on the lattice
    nodes: Array  # (n, 2) from that corner
    unknowns: Array  # (cells, 24)
    before: Array  # (cells, 24): the ply's displacements without the insert
    forces: Array  # (6n,) on the ply, which stand for the insert

    def gridded(self, values: Array) -> Array:
        """(6n,) to (6, i, j)."""
        grid = np.zeros((6, *self.nodes.max(axis=0) + 1))
        grid[:, *self.nodes.T] = values.reshape(-1, 6).T
        return grid


class Inserts:
    def __init__(self, lattice: Lattice, layup: Layup, materials: dict[str, Material | Orthotropic]) -> None:
        self.lattice, self.layup, self.materials = lattice, layup, materials
        self._square = lattice.size * (CORNERS[None] - 0.5)
        self._stacks = stacks(layup, self._square, lattice.curvature)
        self._changes: dict[tuple[int, str], tuple[Array, Array]] = {}
        self._systems: dict[tuple[int, str, bytes], tuple[Array, Array, tuple[Array, Array]]] = {}

    @cached_property
    def _fine(self) -> Green:
        levels = [*(section[0] for section in self.layup.sections), len(self.layup.laminae)]
        return Green(np.concatenate([stack.laminae[:, 0] for stack in self._stacks]), levels)

    @cached_property
    def _coarse(self) -> Green:
        return Green(np.array([stack.stiffness[0] for stack in self._stacks]), range(len(self.layup.levels)))

    def change(self, ply: int, material: str) -> tuple[Array, Array]:
        """What the insert adds to a ply element's stiffness, and that element's displacements from the skin's."""
        if (ply, material) not in self._changes:
            index, section = self.layup.plies[ply], self.layup.section_of(ply)
            stack, within = self._stacks[section], index - self.layup.sections[section][0]
            insert = replace(self.layup.laminae[index], material=self.materials[material], angle=0.0)
            added = lamina_stiffness(insert, self._square, self.lattice.curvature)[0] - stack.laminae[within, 0]
            self._changes[ply, material] = added, stack.shapes[within, 0]
        return self._changes[ply, material]

    def _factorise(self, ply: int, material: str, pattern: bytes) -> tuple[Array, Array, tuple[Array, Array]]:
        """For cells at (i, j) from a corner with their shares: the nodes, each cell's unknowns, and I + ΔK·G."""
        table = np.frombuffer(pattern).reshape(-1, 3)
        corners = (table[:, None, :2].astype(int) + CORNERS) @ [MAX_SIDE + 1, 1]
        keys, corners = np.unique(corners, return_inverse=True)
        nodes = np.column_stack(np.divmod(keys, MAX_SIDE + 1))
        size = 6 * len(keys)
        unknowns = (6 * corners[:, None, :, None] + np.arange(6).reshape(2, 1, 3)).reshape(-1, 24)
        entries = table[:, 2, None, None] * self.change(ply, material)[0]
        places = size * unknowns[:, :, None] + unknowns[:, None]
        system = np.bincount(places.ravel(), entries.ravel(), size**2).reshape(size, size)
        flexibility = self._fine.flexibility(self.layup.plies[ply], nodes)
        band = int(np.ptp(unknowns, axis=1).max())
        for start in range(0, size, 48):  # ΔK is banded, and dense products are far quicker than sparse ones
            rows = slice(start, start + 48)
            columns = slice(max(start - band, 0), start + 48 + band)
            system[rows] = system[rows, columns] @ flexibility[columns]
        system.flat[:: size + 1] += 1
        return nodes, unknowns, linalg.lu_factor(system.T, overwrite_a=True, check_finite=False)

    def _solve(self, taken: TakenCells, background: Array) -> _Solution:
        lattice = self.lattice
        corner = lattice.cells[taken.cells].min(axis=0)
        cells = lattice.cells[taken.cells] - corner
        if cells.max() >= MAX_SIDE or len(cells) > MAX_CELLS:
            raise Unstable("the insert is too large for the twin's cells; raise [analysis] element_size")
        added, shapes = self.change(taken.ply, taken.material)
        # An insert's equations do not depend on its place, and a fit tries the same ones many times.
        key = (taken.ply, taken.material, np.column_stack([cells, taken.shares.round(6)]).tobytes())
        self._systems[key] = self._systems.pop(key) if key in self._systems else self._factorise(*key)
        nodes, unknowns, factor = self._systems[key]
        if len(self._systems) > KEPT_SYSTEMS:
            del self._systems[next(iter(self._systems))]
        own = self._as_if_square(background, taken.cells, self.layup.section_of(taken.ply)) @ shapes.T
        intact = np.bincount(unknowns.ravel(), (-taken.shares[:, None] * own @ added).ravel())
        return _Solution(corner, nodes, unknowns, own, linalg.lu_solve(factor, intact, trans=1, check_finite=False))

    def endless(self, taken: TakenCells, background: Array, middle: Array) -> Array:
        """The endless panel's response (columns, levels, 3), over one period about the node `middle`."""
        solved, low = self._solve(taken, background), middle - green.PERIOD // 2
        waves = self._fine.spread(self.layup.plies[taken.ply], solved.gridded(solved.forces))
        return self._placed(green.to_nodes(waves, low - solved.corner, low - solved.corner + green.PERIOD), low)

    def effect(self, taken: TakenCells, background: Array) -> Effect:
        """Where the panel would otherwise have the `background` displacements (columns, levels, 3)."""
        solved = self._solve(taken, background)
        added, shapes = self.change(taken.ply, taken.material)
        moved = self._fine.flexibility(self.layup.plies[taken.ply], solved.nodes) @ solved.forces
        on_skin = -taken.shares[:, None] * (solved.before + moved[solved.unknowns]) @ added @ shapes
        on_ply = solved.gridded(solved.forces)
        on_twin = solved.gridded(np.bincount(solved.unknowns.ravel(), on_skin.ravel()))
        corner = solved.corner
        section = self.layup.section_of(taken.ply)
        extent = np.array(on_ply.shape[1:])
        endless = self._coarse.spread(section, on_twin)
        detail = self._fine.spread(self.layup.plies[taken.ply], on_ply) - endless
        low = (extent - green.PERIOD) // 2
        padded = np.pad(on_twin, ((3 * section, len(endless) - 3 * section - 6), (0, 0), (0, 0)))
        return Effect(
            self._placed(padded, corner),
            self._placed(green.to_nodes(detail, [-MARGIN] * 2, extent + MARGIN), corner - MARGIN),
            self._placed(green.to_nodes(endless, low, low + green.PERIOD), corner + low),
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
        """Values (3·levels, i, j) on a block of the lattice, on the twin's columns."""
        lattice, column = self.lattice, self.lattice.column
        i, j = (start + np.arange(count) for start, count in zip(corner, fields.shape[1:]))
        inside_i = (i >= 0) & (i < len(lattice.arcs))
        inside_j = (j >= 0) & (j < len(lattice.ys))
        placed = np.zeros((len(lattice.places) + 1, len(fields)))  # the last row takes what falls in a hole
        placed[column[np.ix_(i[inside_i], j[inside_j])]] = np.moveaxis(fields[:, inside_i][:, :, inside_j], 0, -1)
        return placed[:-1].reshape(len(lattice.places), -1, 3)
