"""What every twin is: a part under a load, which responds to the defects that it can carry."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from shm_core import criteria
from shm_core.errors import ShmError
from shm_core.records import Array, Crack, Defect, Measurement, Observation, Part, Sites
from shm_core.records.arrays import tangent_axes
from shm_core.records.defects import as_triple
from shm_core.records.learning import SOLID
from shm_core.twin.cracks.paths import trimmed
from shm_core.twin.cracks.plate import Plate
from shm_core.twin.cracks.response import CrackedResponse
from shm_core.twin.fem.response import Response
from shm_core.twin.fem.structure import POISSON, Structure, Variation
from shm_core.twin.laminate.layup import Layup
from shm_core.twin.laminate.panel import Laminate
from shm_core.twin.laminate.splits import Splits
from shm_core.twin.load import Load
from shm_core.twin.materials import Material, Orthotropic, isotropic
from shm_core.twin.sites import spread_sites
from shm_core.twin.spec import TwinSpec
from shm_core.twin.surface import Surface

COMPLIANCE = "compliance"  # the name of the variation that a wrong modulus, thickness or load shows in
COMPLIANCE_ERROR, POISSON_ERROR = 0.03, 0.015  # standard deviations, in a fair test


class Twin:
    """`Twin(spec, load)` is of the subclass for the spec's shape. It is solved when it is first asked to respond.

    `surface` is all that a sensor may see: on a panel, both faces. `front` is the face that holds the origin.
    """

    _classes: ClassVar[dict[str, type["Twin"]]] = {}

    # What its elements get wrong, which no fit can see. The first is the floor under any estimate of the noise.
    field_error: ClassVar[float] = 0.008  # of the nominal strain over one wall thickness
    signal_error: ClassVar[float] = 0.06  # of a defect's signal
    drawn_flat: ClassVar[bool] = True  # its front face is the plane z = 0, or that plane bent about y
    knows_its_load: ClassVar[bool] = True

    structure: Structure
    skins = 1  # how many walls behind each other its sites cover
    surface: Surface
    layup: Layup | None = None  # of a laminate
    laminate: Laminate | None = None  # a model with every ply resolved, where it has one
    remarks: tuple[str, ...] = ()  # what qualifies any result of it
    size_advice = ""  # what else to check if the readings are of quite another size than the part

    def __init_subclass__(cls, shapes: Sequence[str] = ()) -> None:
        Twin._classes.update(dict.fromkeys(shapes, cls))

    def __new__(cls, spec: TwinSpec | None = None, load: Load | None = None) -> "Twin":
        return super().__new__(cls if spec is None else cls._classes[spec.geometry.shape])

    def __init__(self, spec: TwinSpec, load: Load | None = None) -> None:
        self.spec, self.load = spec, load or Load()

    def under(self, load: Load) -> "Twin":
        """The same part under another load."""
        return Twin(self.spec, load)

    @property
    def rough(self) -> "Twin | None":
        """A much coarser twin to search with, where the cost of trying a defect grows with this one's size."""
        return None

    def seen_at(self, measurements: Sequence[Measurement]) -> Self:
        """The twin that suits these measurements, which are in its frame. Most suit any."""
        return self

    @property
    def part(self) -> Part:
        return self.surface.part

    @property
    def front(self) -> Surface:
        return self.surface

    @property
    def splits(self) -> Splits | None:
        """What solves a laminate's splits and soft zones."""
        return None

    @property
    def material(self) -> Material:
        """For a laminate, the isotropic material that would stretch and narrow like its whole wall."""
        return self.layup.material if self.layup else self.spec.solid

    @property
    def construction(self) -> str:
        return construction_of(self.spec)

    @property
    def inspectable(self) -> Surface:
        """The face that a whole inspection would cover, outside its contact zones."""
        return self.front

    @cached_property
    def elastic_triangles(self) -> Array:
        """Which triangles of the surface lie outside the contact zones and, as far as is known, do not yield."""
        strength, surface = self.material.yield_strength, self.surface
        if strength is None:
            return surface.free
        yielded = np.zeros(len(self.part.nodes), bool)
        yielded[self.part.elements[self.respond().von_mises > strength]] = True
        return surface.free & ~yielded[surface.triangles].any(axis=1)

    def sites(self, observations: Sequence[Observation]) -> Sites:
        """The places at which these observations let the part be judged."""
        return spread_sites(self.surface, self.elastic_triangles, observations)

    @cached_property
    def face_materials(self) -> list[tuple[Material | Orthotropic, slice, Array]]:
        """What each face is made of, its triangles, and the material's first two axes (t, 2, 3) on each."""
        return [(self.material, slice(None), tangent_axes(self.surface.normals)[:, :2])]

    def face_cells(self, faces: Array) -> tuple[Array, Array] | None:
        """Where the faces are cells of a lattice: the place (n, 2) of each, and its ring counted from a cut edge."""
        return None

    def rolled(self, places: Array, back: bool = False) -> Array:
        """Points (n, 3) of a face, from their places (n, 2): x and y, or on a panel the outer face's arc and y."""
        return np.pad(places, ((0, 0), (0, 1)))

    def faults(self) -> list[str]:
        """Why it cannot describe this test at all, each with what to do."""
        surface = self.surface
        yielded = 1 - surface.areas[self.elastic_triangles].sum() / surface.areas[surface.free].sum()
        if yielded > criteria.MOST_YIELDED:
            return [
                f"At this load {yielded:.0%} of the face has yielded, and the twin is elastic. Test at a lower load."
            ]
        return []

    def travel(self) -> float:
        """How far the force moves what it acts on."""
        return float(np.vdot(self.structure.force, self.respond().displacement) / abs(self.load.force or np.nan))

    def seat(self, defect: Defect) -> Defect:
        """The defect laid on the face near its place, following that face."""
        return defect

    @cached_property
    def variations(self) -> tuple[Variation, ...]:
        """The ways in which a fair test of a sound part may differ from the twin. The first is the compliance."""
        if self.structure.imposed.any():
            compliance = Variation(COMPLIANCE, "", COMPLIANCE_ERROR, "offset", self.structure.imposed)
        else:
            compliance = Variation(COMPLIANCE, "", COMPLIANCE_ERROR, "softening", np.ones(len(self.part.elements)))
        return compliance, self._narrowing(), *self._departures()

    @cached_property
    def intact_changes(self) -> Array:
        """(variations, nodes, 3): what one unit of each adds to the displacements, with no defects but its own."""
        return self.respond().uncracked.changes(self.variations)

    def _narrowing(self) -> Variation:
        modulus, ratio = self.material.youngs_modulus, self.material.poissons_ratio
        slope = (isotropic(modulus, ratio) - isotropic(modulus, ratio - 1e-4)) / 1e-4
        return Variation(POISSON, "", POISSON_ERROR, "elasticity", slope)

    def _departures(self) -> Sequence[Variation]:
        return self.structure.variations

    @property
    def sees_bending(self) -> bool:
        """False where neither a known load nor a measured w can tell bending from stretching."""
        return True

    def carries(self, defect: Defect) -> bool:
        """Whether `respond` can model this defect."""
        if isinstance(defect, Crack):
            return defect.length > 1e-6 and (defect.is_through or not (self.layup or all(defect.mouths)))
        return self._carries(defect)

    def _carries(self, defect: Defect) -> bool:
        own_material = defect.material is None and defect.ply is None
        return defect.body == "volume" and own_material and bool((defect.extent > 0).all())

    def respond(self, defects: Sequence[Defect] = (), near: Response | None = None) -> Response:
        """The equilibrium with these defects, besides the twin's own. A `near` response speeds it up."""
        for defect in defects:
            if not self.carries(defect):
                raise ShmError(f"this twin cannot carry {_spelt(defect)}; it takes cracks, and {self._takes()}")
        if not defects and self.spec.cracks:
            return self._with_known_cracks
        cracks = [defect for defect in defects if isinstance(defect, Crack)]
        cracks += [own for own in self.known_cracks if not any(other.covers(own) for other in cracks)]
        others = tuple(defect for defect in defects if not isinstance(defect, Crack))
        if near and others and near.voids == (*self._with_volumes((), None).voids, *others):
            uncracked = near.uncracked
        else:
            uncracked = self._with_volumes(others, near and near.uncracked)
        return CrackedResponse(uncracked, cracks, self.plate_of) if cracks else uncracked

    @cached_property
    def known_cracks(self) -> list[Crack]:
        """Those of the twin file."""
        return [self.crack(own.points, own.depth) for own in self.spec.cracks]

    def beside_known_cracks(self, points: Array, reach: float) -> Array:
        """Which points (n, 3) of the face lie within a reach of a known crack that goes through."""
        beside = np.zeros(len(points), bool)
        for crack in (own for own in self.known_cracks if own.is_through):
            local = crack.local(points)
            beside |= (abs(crack.nearest(local[:, :2])[1]) < reach) & (abs(local[:, 2]) < crack.depth[1] + reach)
        return beside

    @cached_property
    def _with_known_cracks(self) -> Response:
        return CrackedResponse(self._with_volumes((), None), self.known_cracks, self.plate_of)

    @cached_property
    def _plates(self) -> list[Plate]:
        """Those that `plate_of` has made so far."""
        return []

    def plate_of(self, defect: Defect) -> Plate:
        """The stretch of even wall under a place on the face."""
        place = np.array(defect.place)
        if not (found := next((plate for plate in self._plates if plate.has(place)), None)):
            extent = float(np.ptp(self.part.nodes, axis=0).max() / 4)
            frame = self.seat(Defect("rectangle", defect.place, (extent, extent), (0.0, 0.0), defect.normal))
            intact = self._with_volumes((), None)
            found = Plate(
                self.inspectable, frame, intact, self.material, self.layup, self.knows_its_load, self.sees_bending
            )
            self._plates.append(found)
        return found

    def crack(self, points: Array, depth: float | None = None) -> Crack:
        """One along points (n, 3) on or over the face: through the wall, or this deep from the back face."""
        points = np.asarray(points, float)
        where = self.front.locate(points)
        normals = self.front.normals[where.triangles]
        points = points - where.height[:, None] * normals
        spot = Defect("rectangle", as_triple(points.mean(axis=0)), (0, 0), (0, 0), as_triple(normals[len(points) // 2]))
        plate = self.plate_of(spot)
        wall, frame = plate.section.wall, plate.frame
        if depth and not (depth < wall and len(points) == 2):
            raise ShmError(f"a crack in the back face is straight, and less deep than the wall of {wall:.3g} mm")
        shape = replace(Crack(**vars(frame)), outline="circle" if depth else "rectangle")
        shape = replace(shape, depth=(wall - (depth or wall), wall))
        return self.laid(shape.following(plate.plan(points)))

    def laid(self, crack: Crack) -> Crack:
        """Cut back to the material, with a mouth wherever it meets an edge."""
        return trimmed(self.plate_of(crack), crack)

    def _takes(self) -> str:
        return "voids and soft zones with three sides above zero, and no material or ply"

    def _with_volumes(self, volumes: Sequence[Defect], near: Response | None) -> Response:
        raise NotImplementedError


def construction_of(spec: TwinSpec) -> str:
    """What the part is made of, as weights record it."""
    return Layup.of(spec).name if spec.layers else SOLID


def _spelt(defect: Defect) -> str:
    size = " × ".join(f"{side:.3g}" for side in defect.extent)
    made_of = f" of '{defect.material}'" if defect.material else ""
    where = f" in ply {defect.ply}" if defect.ply else ""
    return f"a {defect.body}{made_of}{where} of {size} mm"
