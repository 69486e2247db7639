"""The twin that is the user's own mesh, in mm, with the face that a sensor may see."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from shm_core.errors import ShmError
from shm_core.io.fe import read_mesh
from shm_core.records import Defect, Measurement
from shm_core.settings import in_unit
from shm_core.twin.base import Twin
from shm_core.twin.fem.response import Mechanics, Response
from shm_core.twin.fem.solver import Unstable
from shm_core.twin.fem.structure import Variation
from shm_core.twin.load import Load
from shm_core.twin.mesh.cells import Cells
from shm_core.twin.mesh.curved_edges import rounded
from shm_core.twin.mesh.departures import departures
from shm_core.twin.mesh.elements import QuadraticElements
from shm_core.twin.mesh.exterior import Exterior
from shm_core.twin.mesh.fixture import Fixture, nodes_of
from shm_core.twin.mesh.response import MeshResponse, VoidedResponse
from shm_core.twin.seat import seat
from shm_core.twin.spec import TwinSpec
from shm_core.twin.spec.mesh import Mesh
from shm_core.twin.yielding import yielding

MAX_NODES = 150_000  # with the midside ones


class MeshTwin(Twin, shapes=("mesh",)):
    drawn_flat = False

    surface: Exterior

    def __init__(self, spec: TwinSpec, load: Load) -> None:
        super().__init__(spec, load)
        assert isinstance(spec.geometry, Mesh)
        self.shape = shape = spec.geometry
        mesh = read_mesh(shape.file, spec.analysis.element_size)
        _check_size(len(mesh.nodes))
        self.remarks = (f"In {shape.file.name}: {mesh.omission}.",) if mesh.omission else ()
        self.unit = shape.unit or mesh.unit or "mm"
        self.size_advice = f"; the mesh was taken to be in {self.unit}, and [geometry] takes a unit"
        scale = 1 if self.unit == "mm" else in_unit("mm", f"1 {self.unit}")
        self.cells, ends = Cells.quadratic(replace(mesh, nodes=scale * mesh.nodes))
        _check_size(len(self.cells.nodes))
        listed = {name: np.isin(np.arange(len(mesh.nodes)), members) for name, members in mesh.sets.items()}
        sets = {name: np.append(members, members[ends].all(axis=1)) for name, members in listed.items()}
        select = partial(nodes_of, nodes=self.cells.nodes, sets=sets)  # before rounding moves any out of a box
        if len(ends):
            self.cells = rounded(self.cells, len(mesh.nodes))
        self.exterior = Exterior.of(self.cells)
        self._elements = QuadraticElements(self.cells, spec.solid.elasticity, self.exterior.wall_under)
        self.fixture = Fixture(shape, load, self.cells, self.exterior, select)
        self.surface = replace(self.exterior, contact=self.fixture.structure.contact)
        if shape.face:
            sides = self.exterior.inside(select(shape.face, "face"))
            if not sides.any():
                raise ShmError("face: it holds no whole outer side of an element")
            self.surface = self.surface.only(sides)
        self.structure = replace(self.fixture.structure, part=self.surface.part)
        self._inspectable = self.surface

    def under(self, load: Load) -> "MeshTwin":
        other = MeshTwin(self.spec, load)
        other.surface, other._inspectable = self.surface, self._inspectable
        return other

    def seen_at(self, measurements: Sequence[Measurement]) -> Self:
        """Where no face is named, it is what lies under and beside the measured points."""
        if self.shape.face:
            return self
        twin = copy(self)
        twin.surface = self.surface.around(np.vstack([own.positions[own.valid] for own in measurements]))
        twin._inspectable = self.surface.continuing(twin.surface)
        for name in ("face_materials", "elastic_triangles", "variations"):
            vars(twin).pop(name, None)
        return twin

    @property
    def inspectable(self) -> Exterior:
        return self._inspectable

    def seat(self, defect: Defect) -> Defect:
        longest_first = np.argsort(-np.ptp(self.part.nodes, axis=0).round(3), kind="stable")
        return seat(self.surface, defect, np.eye(3)[longest_first])

    @cached_property
    def _intact(self) -> MeshResponse:
        if not self.surface.free.any():
            raise ShmError("all of the face lies near the supports or the load; name another, or lower `contact`")
        try:
            return MeshResponse(
                Mechanics(self.structure, self._elements, self.spec.analysis.stress_stiffening), self._elements
            )
        except Unstable as error:
            size = " × ".join(f"{side:.3g}" for side in np.ptp(self.cells.nodes, axis=0))
            advice = "if that is wrong, give its unit in [geometry]"
            raise Unstable(f"{error}. Taking the mesh to be in {self.unit}, it measures {size} mm; {advice}") from error

    def _with_volumes(self, volumes: Sequence[Defect], near: Response | None) -> Response:
        if volumes and len(self._elements.touched(volumes)):
            return VoidedResponse(self._intact, volumes, near or self._intact)
        missed = copy(self._intact) if volumes else self._intact
        missed.voids = tuple(volumes)
        return missed

    def _departures(self) -> Sequence[Variation]:
        intact = self._intact
        found = [*departures(self.fixture, intact, self.surface), *yielding(intact, self.material)]
        if self._elements.slack is not None:
            # Data from a linear solver seem stretched where the part swings, which must not pass for damage.
            found.append(
                Variation("share of linear response", "", 0.5, "displacement", intact.linear - intact.displacement)
            )
        return found


def _check_size(nodes: int) -> None:
    if nodes > MAX_NODES:
        raise ShmError(f"the mesh needs {nodes:,} nodes or more as quadratic elements, and the limit is {MAX_NODES:,}")
