"""The thermoelastic law, and the strains of the face that it acts on."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from shm_core.errors import ShmError
from shm_core.records import Array, Channel
from shm_core.twin import Twin
from shm_core.twin.materials import Material, Orthotropic
from shm_ir.channels import STRESS

Quality = Mapping[str, float | int | str]
PASCALS = 1e6  # in one MPa


def stress_weights(material: Material | Orthotropic, channel: Channel, quality: Quality) -> Array:
    """(2,): the reading for one MPa along each of the material's axes, where heat stays in place.

    Kelvin's law: ΔT = −T/(ρ·c_p)·(α₁·Δσ₁ + α₂·Δσ₂).
    """
    if quality.get("calibrated_by") == "a gauge" and not isinstance(material, Material):
        raise ShmError(
            "a gauge calibrates only a metal: a ply's signal does not follow the stress sum. Leave the gauge out, give "
            "alpha1 and alpha2 in the twin, and for a film of counts, 'kelvin_per_count' and 'ambient'"
        )
    if channel == STRESS:
        return np.ones(2)
    if "thermoelastic_constant" in quality:
        if not isinstance(material, Material):
            raise ShmError("one thermoelastic constant does not describe a ply; give alpha1 and alpha2 in the twin")
        constants = np.full(2, float(quality["thermoelastic_constant"]))
    elif None in material.expansions or not material.density or not material.specific_heat:
        needs = "alpha1, alpha2, density and specific_heat"
        if isinstance(material, Material):
            needs = "alpha, density and specific_heat, or give the thermoelastic constant in [sensor.ir]"
        raise ShmError(f"for temperatures, the twin's surface material needs {needs}")
    else:
        constants = np.array(material.expansions) / (material.density * material.specific_heat)
    return -float(quality["ambient"]) * PASCALS * constants


def face_tensors(twin: Twin, channel: Channel, quality: Quality) -> Array:
    """(2, t, 2, 2): on each triangle, the reading per strain along its material's axes, through each stress."""
    tensors = np.zeros((2, len(twin.surface.triangles), 2, 2))
    for material, own, _ in twin.face_materials:
        per_strain = stress_weights(material, channel, quality)[:, None] * material.plane_stiffness
        tensors[:, own] = per_strain[:, None, :, None] * np.eye(2)
    return tensors


def face_axes(twin: Twin) -> Array:
    """(t, 2, 3): the first two axes of each triangle's material."""
    return np.concatenate([axes for *_, axes in twin.face_materials])


def in_space(twin: Twin, tensors: Array) -> Array:
    """(t, 2, 2) along each triangle's material's axes, to (t, 3, 3)."""
    axes = face_axes(twin)
    return axes.mT @ tensors @ axes


def strain_rows(twin: Twin, tensors: Array, corners: Array | None = None) -> sparse.csr_array:
    """(t, 3·nodes): to each triangle's strain, times its tensor (t, 2, 2); or to that of other `corners` below it."""
    surface, axes = twin.surface, face_axes(twin)
    corners = surface.triangles if corners is None else corners
    slopes = surface.gradients @ axes.mT
    if twin.spec.analysis.stress_stiffening:
        # Along axes that have turned halfway, it is Green's strain, in which a slope's foreshortening cancels.
        axes = axes + slopes.mT @ twin.respond().displacement[corners] / 2
    columns = 3 * corners[..., None] + np.arange(3)
    entries = ((slopes @ tensors @ axes).ravel(), columns.ravel(), 9 * np.arange(len(corners) + 1))
    return sparse.csr_array(entries, (len(corners), twin.part.nodes.size))
