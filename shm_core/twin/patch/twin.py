"""The twin of a patch. Its load is whatever, along its rim, best reproduces the measurement."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from shm_core.errors import ShmError
from shm_core.geometry.cells import cell_means
from shm_core.records import Array, Defect, Measurement, Observation, Sites
from shm_core.records.arrays import tangent_axes
from shm_core.twin.base import Twin
from shm_core.twin.fem.grid import number_equations
from shm_core.twin.fem.hexahedra import Hexahedra
from shm_core.twin.fem.response import Mechanics, Response
from shm_core.twin.fem.solver import Unstable
from shm_core.twin.fem.structure import Structure, Variation
from shm_core.twin.fem.turning import LEAST_TURN, TurningResponse
from shm_core.twin.laminate.disturbed import Disturbed
from shm_core.twin.laminate.layup import Layup
from shm_core.twin.laminate.splits import Splits
from shm_core.twin.laminate.unevenness import unevenness
from shm_core.twin.load import Load
from shm_core.twin.materials import Material, Orthotropic
from shm_core.twin.patch.elements import SkinHexahedra, shell_of
from shm_core.twin.patch.mesh import Form, Slab, polynomials, usual_size
from shm_core.twin.patch.rim import Rim
from shm_core.twin.patch.strip import Strip
from shm_core.twin.seat import seat
from shm_core.twin.spec import TwinSpec
from shm_core.twin.spec.patch import Patch
from shm_core.twin.surface import Surface

USUAL_STRAIN = 1e-3  # of a patch that is only planned, and has no load given
FIRST_WAVES = 6  # along each rim: enough to find the stress that the finer fit then starts from
MOST_PASSES = 6
SETTLED = 0.1  # of the nominal strain: a correction so small is left to the linear fit
WORST_FORM = 0.05  # of the wall: a face that departs more from a smooth one has steps or folds
STEEPEST = np.cos(np.radians(50))


class PatchTwin(Twin, shapes=("patch",)):
    """Until it has seen a measurement, it is a flat rectangle under the load that is typed."""

    drawn_flat = False
    knows_its_load = False

    def __init__(self, spec: TwinSpec, load: Load | None = None) -> None:
        super().__init__(spec, load)
        assert isinstance(spec.geometry, Patch)
        self.layup = Layup.of(spec) if spec.layers else None
        self._wall = self.layup.thickness if self.layup else float(spec.geometry.thickness or 0)
        half = np.array(spec.geometry.size) / 2
        plan = np.stack(np.meshgrid(*(np.linspace(-side, side, 60) for side in half)), axis=-1).reshape(-1, 2)
        self._mesh(Form(np.zeros(3), np.eye(3), half, 0, np.zeros(1)), np.pad(plan, ((0, 0), (0, 1))), 0.0)
        self._seen: tuple[Array, Array, Array] | None = None
        self._stress = abs(self.load.stress or USUAL_STRAIN * self.material.youngs_modulus)

    def _mesh(self, form: Form, points: Array, subset: float, strip: Strip | None = None) -> None:
        size = self._cell_size(form)
        layers = int(np.clip(np.ceil(1.1 * self._wall / size), 3, 5))
        levels = self.layup.levels if self.layup else np.linspace(-self._wall, 0, layers + 1)
        self._slab = Slab.under(form, points, subset, size, levels)
        part = self._slab.part(self.layup.ply_depths if self.layup else None)
        self._rim = Rim(self._slab, part, self.material, self.layup, strip)
        none, contact = np.zeros(part.nodes.shape), np.zeros(len(part.nodes), bool)
        self.structure = Structure(part, number_equations(none > 0), none, none, contact, (), springs=self._rim.springs)
        self.surface = Surface(part, contact)

    def _cell_size(self, form: Form) -> float:
        return self.spec.analysis.element_size or usual_size(form, self._skin)

    @property
    def _skin(self) -> float:
        return float(np.diff(self.layup.levels)[-1]) if self.layup else self._wall

    def seen_at(self, measurements: Sequence[Measurement]) -> Self:
        measured = next((own for own in measurements if own.directions is not None and len(own.channels) > 1), None)
        if measured is None or measured.directions is None:
            raise ShmError("a patch takes its load from measured displacements, so it needs DIC; or describe the part")
        points, directions = measured.positions[measured.valid], measured.directions[measured.valid]
        twin = object.__new__(type(self))
        vars(twin).update(spec=self.spec, load=self.load, layup=self.layup, _wall=self._wall)
        form = Form.through(points, measured.position_error or 0.0)
        material = points if measured.lost is None else np.vstack([points, measured.positions[measured.lost]])
        mean = cell_means(form.plan(points), 1.3 * twin._cell_size(form))[0]
        places, moved = mean @ points, mean @ (measured.values[measured.valid][:, None] @ directions)[:, 0]
        twin._seen = places, moved, np.eye(3) if directions.shape[1] == 3 else directions[0]
        strains = _rough_strains(form, places, moved)
        nominal = float(np.sqrt((abs(np.linalg.eigvalsh(strains)).max(axis=1) ** 2).mean())) + 1e-7
        twin._stress = self.material.youngs_modulus * nominal
        strip = Strip.of(form.plan(places), strains, self.material.poissons_ratio)
        twin._mesh(
            form, material[(abs(form.plan(material)) <= form.half + 1e-6).all(axis=1)], measured.footprint, strip
        )
        return twin

    @property
    def sees_bending(self) -> bool:
        return self._seen is None or len(self._seen[2]) == 3

    @cached_property
    def _intact(self) -> Response:
        """An open crack passes for stresses that would buckle the patch. It is then taken as linear."""
        unloaded = self.structure
        if self.spec.analysis.stress_stiffening and self.sees_bending:
            with suppress(Unstable):
                return self._loaded(stiffening=True)
        self.structure = unloaded
        return self._loaded(stiffening=False)

    def _loaded(self, stiffening: bool) -> Response:
        part, frames = self.part, self._slab.frames()
        elements = (
            SkinHexahedra(part, self.layup, frames) if self.layup else Hexahedra(part, self.material.elasticity, frames)
        )
        mechanics = Mechanics(self.structure, elements, stiffening)
        patterns = self._rim.forces(self._stress, self.sees_bending, FIRST_WAVES)[""]
        points, wanted, axes = self._seen or self._planned()
        at_points = self.surface.interpolation(self.surface.locate(points))
        response = TurningResponse.from_guess(mechanics, np.zeros(part.nodes.shape))
        for count in range(MOST_PASSES):
            fields = response.solve(patterns)
            readings = (at_points @ fields.transpose(1, 0, 2).reshape(len(part.nodes), -1)).reshape(len(points), -1, 3)
            design = (readings @ axes.T).transpose(1, 0, 2).reshape(len(fields), -1)
            amounts = _robust_fit(design, ((wanted - at_points @ response.displacement) @ axes.T).ravel())
            change = np.tensordot(amounts, fields, 1)
            if count and self._is_slight(response, change):
                break
            self.structure = replace(self.structure, force=self.structure.force + np.tensordot(amounts, patterns, 1))
            mechanics.structure = self.structure
            response = TurningResponse.from_guess(mechanics, response.displacement + change)
        return response

    def _is_slight(self, response: Response, change: Array) -> bool:
        gradient = response.gradient_of(response.displacement + change) - response.gradient
        strain, spin = (
            np.sqrt((own**2).mean(axis=0).sum()) / 2 for own in (gradient + gradient.mT, gradient - gradient.mT)
        )
        return bool(strain < SETTLED * self._stress / self.material.youngs_modulus and spin < LEAST_TURN)

    def _planned(self) -> tuple[Array, Array, Array]:
        """A field to plan with: a stress along y, and a moment and a shear as on a strip of the patch's width."""
        points, material, load = self.surface.centres[::2], self.material, self.load
        x, y = points[:, :2].T
        ratio, half = material.poissons_ratio, self._slab.form.half
        strain = (load.stress or (0 if load.moment or load.shear else self._stress)) / material.youngs_modulus
        rigidity = material.youngs_modulus * self._wall**3 / 12 * 2 * half[0]
        curvature, change = ((load.moment or 0) + (load.shear or 0) * half[1]) / rigidity, -(load.shear or 0) / rigidity
        w = -(curvature * (y**2 - ratio * x**2) / 2 + change * y**3 / 6)
        slope_x, slope_y = ratio * curvature * x, -(curvature * y + change * y**2 / 2)
        foreshortening = -(curvature**2 * y**3 / 3 + curvature * change * y**4 / 4 + change**2 * y**5 / 20) / 2
        u, v = -ratio * strain * x - slope_x * self._wall / 2, strain * y + foreshortening - slope_y * self._wall / 2
        return points, np.column_stack([u, v, w]), np.eye(3)

    @cached_property
    def variations(self) -> tuple[Variation, ...]:
        """With no load of its own it has no compliance, so the first does nothing."""
        nothing = Variation("", "", 1.0, "displacement", np.zeros(self.part.nodes.shape))
        bands = self._rim.forces(self._stress, self.sees_bending).items()
        forces = (Variation("", "", 1.0, "force", own, band) for band, patterns in bands for own in patterns)
        return nothing, self._narrowing(), *forces, *(unevenness(self.splits.shell) if self.splits else ())

    @cached_property
    def elastic_triangles(self) -> Array:
        """Its stress is only known once any cracks are: an open one passes for a huge strain."""
        return self.surface.free

    def faults(self) -> list[str]:
        found, strength = [], self.material.yield_strength
        form = self._slab.form
        if form.misfit > WORST_FORM * self._skin or (self.surface.normals @ form.axes[2]).min() < STEEPEST:
            found.append(
                "The measured face is too folded or too sharply curved for one patch. Inspect a smoother piece of it, "
                "or give the part's own mesh."
            )
        if strength and self._seen and self._measured_strain() * self.material.youngs_modulus > strength:
            found.append("At this load most of the patch has yielded, and the twin is elastic. Test at a lower load.")
        return found

    def _measured_strain(self) -> float:
        """The median over the face of the greatest stretch between neighbouring places."""
        assert self._seen
        points, moved, _ = self._seen
        near = KDTree(points).query(points, 5)[1][:, 1:]
        before, after = (np.linalg.norm(own[near] - own[:, None], axis=2) for own in (points, points + moved))
        return float(np.median(abs(after / before - 1).max(axis=1)))

    @cached_property
    def face_materials(self) -> list[tuple[Material | Orthotropic, slice, Array]]:
        axes = tangent_axes(self.surface.normals, self._slab.form.axes[1])
        if not self.layup:
            return [(self.material, slice(None), axes[:, :2])]
        return [(self.layup.laminae[-1].material, slice(None), self.layup.laminae[-1].axes[:2] @ axes)]

    def sites(self, observations: Sequence[Observation]) -> Sites:
        sites = super().sites(observations)
        plies = self.layup.binned_plies[:1].repeat(len(sites.areas), axis=0) if self.layup else None
        return replace(sites, thickness=np.full(len(sites.areas), self._skin), plies=plies)

    def seat(self, defect: Defect) -> Defect:
        return seat(self.surface, defect, self._slab.form.axes[[1, 0]])

    @cached_property
    def splits(self) -> Splits | None:
        return Splits(shell_of(self._slab, self.part, self.layup, self.respond)) if self.layup else None

    def _carries(self, defect: Defect) -> bool:
        return self.splits.carries(defect) if self.splits else super()._carries(defect)

    def _takes(self) -> str:
        return self.splits.takes if self.splits else super()._takes()

    def _with_volumes(self, volumes: Sequence[Defect], near: Response | None) -> Response:
        if volumes and self.splits:
            return Disturbed(self._intact, self.splits.together(volumes))
        return Response(self._intact.mechanics, volumes, near or self._intact) if volumes else self._intact


def _rough_strains(form: Form, points: Array, moved: Array) -> Array:
    """(n, 2, 2): Green's strain of the face in plan, from a cubic through the displacements."""
    plan, step = form.plan(points), 0.01 * form.half.min()
    terms = np.linalg.lstsq(polynomials(plan / form.half, 3), moved @ form.axes.T)[0]
    offsets = step * np.array([[0, 0], [1, 0], [0, 1]])
    middle, *beside = (polynomials((plan + offset) / form.half, 3) @ terms for offset in offsets)
    gradient = np.stack(beside - middle, axis=1) / step
    return (gradient[..., :2] + gradient[..., :2].mT + gradient @ gradient.mT) / 2


def _robust_fit(design: Array, values: Array) -> Array:
    """The amounts (k,) of modes (k, n) with unit priors. Damage counts for little, by Cauchy's weights."""
    left = values
    for _ in range(6):
        scale = np.median(abs(left)) + 1e-3 * abs(values).mean() + 1e-12
        weighted = design / (scale**2 + left**2 / 9)
        amounts = np.linalg.solve(weighted @ design.T + np.eye(len(design)), weighted @ values)
        left = values - amounts @ design
    return amounts
