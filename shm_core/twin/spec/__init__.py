"""The twin file, checked for what cannot be built."""

from itertools import groupby
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from shm_core.records import Defect
from shm_core.settings import Length, Size, Table, read_toml, sparse_field, validate
from shm_core.twin.materials import AnyMaterial, Material, Orthotropic
from shm_core.twin.spec.coupon import Beam, Dogbone, Plate
from shm_core.twin.spec.cracks import KnownCrack
from shm_core.twin.spec.mesh import Mesh
from shm_core.twin.spec.panel import Panel
from shm_core.twin.spec.patch import Patch
from shm_core.twin.spec.shapes import Cutout, lower_case_shape
from shm_core.twin.spec.slips import check_twin_file

MAX_PLIES = 200
USUAL_INSERTS = {"soft": (500.0, 0.4), "stiff": (300_000.0, 0.39)}  # PTFE, and one stiffer than any ply


class Void(Cutout):
    """A cavity that is known to be there."""

    depth: tuple[Length, Length]

    @property
    def defect(self) -> Defect:
        return Defect(self.shape, (*self.center, 0.0), self.size, self.depth)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not 0 <= self.depth[0] < self.depth[1]:
            raise ValueError("depth is [top, bottom] below the visible face, with 0 ≤ top < bottom")
        return self


class Layer(Table):
    """Plies of one `thickness` each, with fibres at these `angles` in degrees; or with no angles, the core."""

    material: str
    thickness: Size
    angles: tuple[Annotated[float, Field(ge=-180, le=180)], ...] | None = Field(default=None, min_length=1)
    area: Cutout | None = sparse_field(None)  # of a panel, where they cover only that
    repair: bool = sparse_field(False)  # they are bonded on, so a split beside them is a debond


def _kind_names(names: object) -> object:
    if isinstance(names, str):
        names = [names]
    if not isinstance(names, list):
        return names
    return [" ".join(str(name).lower().replace("-", " ").split()) for name in names]


class Defects(Table):
    """What the test is asked about."""

    inserts: tuple[str, ...] = Field(default=(), max_length=6)  # the materials that may have taken a ply's place
    rule_out: Annotated[tuple[str, ...] | None, BeforeValidator(_kind_names), Field(min_length=1)] = sparse_field(None)
    down_to: Size | None = sparse_field(None)  # the size to which `intact` must rule them out

    @property
    def asked_for(self) -> tuple[str, ...] | None:
        """The kinds that `intact` must rule out; None for all that the part can have."""
        return self.rule_out or (("insert",) if self.inserts else None)


class Analysis(Table):
    stress_stiffening: bool = True
    element_size: Size | None = None


class TwinSpec(Table):
    geometry: Annotated[
        Plate | Dogbone | Beam | Panel | Mesh | Patch, Field(discriminator="shape"), BeforeValidator(lower_case_shape)
    ]
    material: Material | None = None
    voids: tuple[Void, ...] = ()
    cracks: tuple[KnownCrack, ...] = sparse_field(())
    analysis: Analysis = Analysis()
    layers: tuple[Layer, ...] = sparse_field(())  # from the inner face outward
    materials: dict[str, AnyMaterial] = sparse_field({})
    defects: Defects | None = sparse_field(None)

    @property
    def solid(self) -> Material:
        """The material of a part that is no laminate."""
        assert self.material
        return self.material

    @property
    def insert_materials(self) -> dict[str, Material | Orthotropic]:
        if self.defects and self.defects.inserts:
            return {name: self.materials[name] for name in self.defects.inserts}
        return {name: Material(youngs_modulus=e, poissons_ratio=nu) for name, (e, nu) in USUAL_INSERTS.items()}

    @model_validator(mode="after")
    def _made_of_something(self) -> Self:
        shape, inserts = self.geometry, self.defects.inserts if self.defects else ()
        if self.voids and not shape.holds_voids:
            raise ValueError(f"a {shape.shape} takes no [[voids]]; in your own mesh, cavities belong in the mesh")
        if "material" not in shape.made_of and (self.material or not self.layers):
            raise ValueError("a panel has [[layers]] and [materials.NAME], and no [material]")
        if (self.layers and "layers" not in shape.made_of) or (inserts and not self.layers):
            raise ValueError("[[layers]] and inserts need a laminate: the shape panel, curved-panel or patch")
        if not self.layers and not self.material:
            raise ValueError("'material' is missing")
        if self.layers:
            self._check_layers(inserts)
        else:
            shape.check_wall(None)
        return self

    def _check_layers(self, inserts: tuple[str, ...]) -> None:
        for name in [*(layer.material for layer in self.layers), *inserts]:
            if name not in self.materials:
                raise ValueError(f"there is no [materials.{name}]")
        runs = [kind for kind, _ in groupby("plies" if layer.angles else "core" for layer in self.layers)]
        if runs not in (["plies"], ["plies", "core", "plies"]):
            raise ValueError("the layers must be plies (with angles), or plies on both sides of one core (without)")
        if any((layer.area or layer.repair) and not layer.angles for layer in self.layers):
            raise ValueError("a core has no area, and is no repair")
        if any(layer.area for layer in self.layers) and not isinstance(self.geometry, Panel):
            raise ValueError("a patch has one lay-up, so no layer takes an area; keep the view within the plies")
        skins = (list(own) for is_core, own in groupby(self.layers, lambda layer: not layer.angles) if not is_core)
        if any(all(layer.area for layer in skin) for skin in skins):
            raise ValueError("each skin needs a layer with no area, which covers the whole panel")
        counts = [len(layer.angles or [0]) for layer in self.layers]
        if sum(counts) > MAX_PLIES:
            raise ValueError(f"a lay-up may have at most {MAX_PLIES} plies")
        self.geometry.check_wall(sum(layer.thickness * count for layer, count in zip(self.layers, counts)))


def read_twin(path: Path | str) -> TwinSpec:
    tables = read_toml(Path(path))
    spec = validate(TwinSpec, tables, Path(path))
    check_twin_file(Path(path), tables, spec)
    return spec
