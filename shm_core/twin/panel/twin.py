"""The twin of a laminated panel."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from shm_core.records import Array, Defect, Observation, Sites
from shm_core.records.arrays import tangent_axes
from shm_core.records.cylinder import bend, frames
from shm_core.twin.base import Twin
from shm_core.twin.fem.response import Response
from shm_core.twin.fem.structure import Variation
from shm_core.twin.laminate.disturbed import Disturbed
from shm_core.twin.laminate.layup import Layup
from shm_core.twin.laminate.panel import Laminate
from shm_core.twin.laminate.splits import Splits
from shm_core.twin.laminate.unevenness import unevenness
from shm_core.twin.load import Load
from shm_core.twin.materials import Material, Orthotropic
from shm_core.twin.seat import seat
from shm_core.twin.sites import reached
from shm_core.twin.spec import TwinSpec
from shm_core.twin.spec.panel import Panel
from shm_core.twin.surface import Surface


class PanelTwin(Twin, shapes=("panel", "curved-panel")):
    field_error = 0.001  # a thin wall strains evenly, which its elements get right
    signal_error = 0.1

    layup: Layup
    laminate: Laminate

    def __init__(self, spec: TwinSpec, load: Load) -> None:
        super().__init__(spec, load)
        assert isinstance(spec.geometry, Panel)
        self.laminate = Laminate(spec.geometry, spec, load)
        self.layup, self.structure = self.laminate.layup, self.laminate.structure
        self.skins, self.remarks = len(self.layup.skins), self.laminate.zones.remarks
        self.surface = Surface(self.structure.part, self.structure.contact)

    @cached_property
    def splits(self) -> Splits:
        return Splits(self.laminate.shell)

    @cached_property
    def front(self) -> Surface:
        return replace(self.surface, part=replace(self.part, faces=self.part.front_faces, back=0))

    @cached_property
    def face_materials(self) -> list[tuple[Material | Orthotropic, slice, Array]]:
        axes = tangent_axes(self.surface.normals)
        count = len(self.front.triangles)
        inner, outer = self.layup.laminae[0], self.layup.laminae[-1]
        return [
            (outer.material, slice(count), outer.axes[:2] @ axes[:count]),
            (inner.material, slice(count, None), inner.axes[:2] * [-1, 1, -1] @ axes[count:]),
        ]

    def sites(self, observations: Sequence[Observation]) -> Sites:
        """The inspected cells of the outer skin, and then the same cells of the inner."""
        lattice, layup, skins = self.laminate.lattice, self.layup, self.layup.skins
        faces = bend(lattice.centres, np.array([[0], [-layup.thickness]]), lattice.curvature)
        clamped = self.structure.contact[lattice.elements(0)].all(axis=1)
        seen = (reached(faces, observations).min(axis=0) <= 1) & ~clamped
        outward = frames(lattice.centres[seen, 0], lattice.curvature)[:, 2]
        return Sites(
            positions=faces[: len(skins), seen].reshape(-1, 3),
            normals=np.vstack([outward, -outward][: len(skins)]),
            thickness=np.diff(layup.levels)[skins].repeat(seen.sum()),
            areas=np.tile(lattice.sides[seen].prod(axis=1), len(skins)),
            spacing=lattice.size,
            plies=layup.binned_plies.repeat(seen.sum(), axis=0),
        )

    def face_cells(self, faces: Array) -> tuple[Array, Array]:
        lattice = self.laminate.lattice
        return lattice.cells[faces % len(lattice.cells)], lattice.rings[faces % len(lattice.cells)]

    def rolled(self, places: Array, back: bool = False) -> Array:
        return bend(places, -self.layup.thickness if back else 0.0, self.laminate.lattice.curvature)

    def seat(self, defect: Defect) -> Defect:
        return seat(self.surface, defect, np.eye(3)[1:])

    def _narrowing(self) -> Variation:
        return self.laminate.coupling

    def _departures(self) -> Sequence[Variation]:
        return [*super()._departures(), *unevenness(self.laminate.shell)]

    def _carries(self, defect: Defect) -> bool:
        is_insert = defect.ply in self.layup.plies and defect.material in self.spec.insert_materials
        return is_insert or self.splits.carries(defect)

    def _takes(self) -> str:
        materials = ", ".join(self.spec.insert_materials)
        return f"{self.splits.takes}; and inserts in one of its plies, of one of the materials {materials}"

    def _with_volumes(self, volumes: Sequence[Defect], near: Response | None) -> Response:
        inserts = [own for own in volumes if own.ply]
        rest = [own for own in volumes if not own.ply]
        signals = [solver.together(own) for solver, own in ((self.laminate, inserts), (self.splits, rest)) if own]
        return Disturbed(self.laminate.intact, np.sum(signals, axis=0)) if signals else self.laminate.intact
