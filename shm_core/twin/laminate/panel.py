"""A laminated panel under load: its structure, and its response to inserts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse

from shm_core.errors import ShmError
from shm_core.records import Array, Defect
from shm_core.records.cylinder import bend, frames, unroll
from shm_core.twin.fem.response import Mechanics, Response
from shm_core.twin.fem.structure import POISSON, Variation
from shm_core.twin.fem.turning import TurningResponse
from shm_core.twin.fem.unknowns import PER_PAIR_OF_PANEL, Unknowns
from shm_core.twin.laminate import green, supports
from shm_core.twin.laminate.elements import LayeredHexahedra, mean_elasticities, stacks
from shm_core.twin.laminate.inserts import MAX_CELLS, MAX_SIDE, Inserts, TakenCells
from shm_core.twin.laminate.lattice import CORNERS, Lattice, usual_size
from shm_core.twin.laminate.layup import Layup
from shm_core.twin.laminate.shell import Shell
from shm_core.twin.laminate.zones import Zones
from shm_core.twin.load import Load
from shm_core.twin.spec import TwinSpec
from shm_core.twin.spec.panel import Panel

LEAST_SHARE = 1e-3  # of a cell, for an insert to count in it


class Laminate:
    """A panel's plies on its lattice of cells."""

    PERIOD = green.PERIOD  # cells, over which `sketches` repeat
    MAX_SIDE, MAX_CELLS = MAX_SIDE, MAX_CELLS  # of one insert

    def __init__(self, shape: Panel, spec: TwinSpec, load: Load) -> None:
        self.spec, self.layup = spec, Layup.of(spec)
        self.lattice = Lattice(shape, self.layup, spec.analysis.element_size or usual_size(shape, self.layup))
        self._bent = bool(load.pressure or load.moment or load.shear)
        self.elasticities = mean_elasticities(self.layup)
        self.zones = zones = Zones(self.layup, self.lattice)
        held = supports.build(shape, self.lattice, self.layup, load, self.layup.material.youngs_modulus)
        self.structure = replace(
            held, contact=held.contact | zones.untrusted, variations=(*held.variations, *zones.variations)
        )

    @cached_property
    def coupling(self) -> Variation:
        """A change in the skins' Poisson's ratio."""
        swap = np.zeros((3, 3, 3, 3))
        swap[0, 0, 1, 1] = swap[1, 1, 0, 0] = 1
        slopes = [swap * tensor[0, 0, 0, 0] for tensor in self.elasticities]
        return Variation(POISSON, "", 0.02, "elasticity", LayeredHexahedra.turned(slopes, self.lattice))

    @cached_property
    def intact(self) -> Response:
        unknowns = Unknowns(self.structure.part.elements, self.structure.equations, per_pair=PER_PAIR_OF_PANEL)
        hexahedra = LayeredHexahedra(self.structure.part, self.lattice, self.zones.layups, self.zones.of_cells)
        mechanics = Mechanics(self.structure, hexahedra, self.spec.analysis.stress_stiffening, unknowns)
        return TurningResponse(mechanics, ()) if self._bent else Response(mechanics, ())

    @property
    def background(self) -> Array:
        """The displacements that load an insert. Its equations are linear, and would take foreshortening for strain."""
        return self.intact.linear if isinstance(self.intact, TurningResponse) else self.intact.displacement

    @cached_property
    def inserts(self) -> Inserts:
        return Inserts(self.lattice, self.layup, self.spec.insert_materials)

    @cached_property
    def shell(self) -> Shell:
        lattice = self.lattice
        return Shell(
            layup=self.layup,
            part=self.structure.part,
            size=lattice.size,
            places=lattice.places,
            columns=lattice.cell_columns,
            cells=lattice.cells,
            cell_stiffness=np.array(
                [own.stiffness[0] for own in stacks(self.layup, lattice.size * CORNERS[None], 0.0)]
            ),
            solved=lambda: self.intact,
            curvature=lattice.curvature,
        )

    def face_of(self, ply: int) -> tuple[float, int]:
        """z of the face that a ply's skin shows, and the sign of that face's normal."""
        return (0.0, 1) if self.layup.skin_of(ply) == 0 else (-self.layup.thickness, -1)

    def insert(
        self,
        material: str | None,
        ply: int,
        center: Sequence[float] | Array,
        size: Sequence[float] | Array,
        outline: Literal["rectangle", "circle"] = "rectangle",
    ) -> Defect:
        """An insert in place of a ply, with its `center` (arc, y) and `size` on the unrolled outer face."""
        if ply not in self.layup.plies:
            raise ShmError(f"there is no ply {ply}; the lay-up has 1 to {len(self.layup.plies)}")
        (z, sign), curvature = self.face_of(ply), self.lattice.curvature
        x, y, height = bend(np.asarray(center, float), z, curvature).tolist()
        across, along, outward = (sign * frames(np.asarray(center[0], float), curvature)[2]).tolist()
        top, bottom = sorted(abs(side - z) for side in self.layup.laminae[self.layup.plies[ply]].z)
        shrunk = 1 + curvature * z
        own_size, normal = (float(size[0] * shrunk), float(size[1])), (across, along, outward)
        return Defect(
            outline, (x, y, height), own_size, (top, bottom), normal, material, sign * curvature / shrunk, ply
        )

    def unrolled(self, defect: Defect) -> tuple[Array, Array]:
        """An insert's centre and size on the unrolled outer face."""
        shrunk = 1 + self.lattice.curvature * self.face_of(defect.ply or 0)[0]
        return unroll(np.array(defect.place), self.lattice.curvature), np.divide(defect.size, [shrunk, 1])

    def taken_by(self, defect: Defect) -> TakenCells:
        assert defect.ply and defect.material
        (center, size), lattice = self.unrolled(defect), self.lattice
        near = np.flatnonzero((abs(lattice.centres - center) < size / 2 + lattice.sides).all(axis=1) & size.all())
        flat = Defect(defect.outline, (center[0], center[1], 0), (size[0], size[1]), (-1, 1))
        points, sides = (np.pad(some[near], ((0, 0), (0, 1))) for some in (lattice.centres, lattice.sides))
        shares = flat.occupancy(points, sides + [0, 0, 1])
        return TakenCells(defect.ply, defect.material, near[shares > LEAST_SHARE], shares[shares > LEAST_SHARE])

    def local(self, displacements: Array) -> Array:
        """(…, nodes, 3) to (…, columns, levels, 3), along the hoop, the axis and the normal."""
        columns = displacements.reshape(*displacements.shape[:-2], len(self.lattice.places), -1, 3)
        return columns @ self.lattice.frames.swapaxes(1, 2)

    def strains(self, displacements: Array) -> Array:
        """(…, nodes, 3) to each cell's hoop, axial and engineering shear strain (…, cells, levels, 3)."""
        local = np.moveaxis(self.local(displacements), -3, 0)
        hoop, along, mean = (
            (rows @ local.reshape(len(local), -1)).reshape(-1, *local.shape[1:]) for rows in self._slopes
        )
        stretch = hoop[..., 0] + self.lattice.curvature * mean[..., 2]
        return np.moveaxis(np.stack([stretch, along[..., 1], hoop[..., 1] + along[..., 0]], axis=-1), 0, -3)

    @cached_property
    def _slopes(self) -> list[sparse.csr_array]:
        """(cells, columns): to each cell's slope along the arc, its slope along y, and its mean."""
        lattice, across = self.lattice, (CORNERS - 0.5).T
        slopes = np.linalg.solve(across @ lattice.footprints, np.broadcast_to(across, (len(lattice.cells), 2, 4)))
        columns = lattice.cell_columns.ravel()
        starts = 4 * np.arange(len(slopes) + 1)
        weights = (slopes[:, 0].ravel(), slopes[:, 1].ravel(), np.full(len(columns), 0.25))
        return [sparse.csr_array((own, columns, starts)) for own in weights]

    def signals(self, each: Sequence[Defect], backgrounds: Array | None = None) -> tuple[Array, Array]:
        """The displacements (k, nodes, 3) that each insert alone adds, and the echo of that from the panel's edges.

        `backgrounds` are what else moves the panel where each insert lies, such as an earlier echo.
        """
        intact = self.background
        states = np.broadcast_to(intact if backgrounds is None else intact + backgrounds, (len(each), *intact.shape))
        each_taken = [self.taken_by(defect) for defect in each]
        pieces = np.zeros((3, len(each), *intact.shape))
        for index, (taken, state) in enumerate(zip(each_taken, states)):
            if len(taken.cells):
                effect = self.inserts.effect(taken, self.local(state))
                local = np.array([effect.forces, effect.detail, effect.endless])
                pieces[:, index] = (local @ self.lattice.frames).reshape(3, -1, 3)
        forces, detail, endless = pieces
        coarse = self.intact.solve(forces)
        return coarse + detail, coarse - endless

    def sketches(self, each: Sequence[Defect], background: Array, middle: Array) -> Array:
        """Like `signals`, for inserts near the lattice's node `middle`, on an endless panel and so with no solve."""
        state = self.local(self.background + background)
        sketches = np.zeros((len(each), *state.shape))
        for sketch, taken in zip(sketches, map(self.taken_by, each)):
            if len(taken.cells):
                np.matmul(self.inserts.endless(taken, state, middle), self.lattice.frames, out=sketch)
        return sketches.reshape(len(each), -1, 3)

    def together(self, defects: Sequence[Defect]) -> Array:
        """The displacements (nodes, 3) that some inserts add, each loaded by the others and by its own echo."""
        signals, echoes = self.signals(defects)
        return self.signals(defects, echoes + signals.sum(axis=0) - signals)[0].sum(axis=0)
