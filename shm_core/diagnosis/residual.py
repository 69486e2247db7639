"""What the first sensor's residual looks like to a graph builder."""

import numpy as np

from shm_core.comparison import split
from shm_core.damage import KindScan, Scan
from shm_core.records import Array, Layout, Residual
from shm_core.records.arrays import tangent_axes

LAYOUT_DRAWS = 8


def layout_of(scan: Scan, scored: bool = True) -> Layout:
    """Unless `scored`, its residuals have no scan."""
    comparison, sites = scan.comparison, scan.sites
    twin, view = comparison.twin, comparison.views[0]
    at_sites = twin.surface.interpolation(twin.surface.locate(sites.positions))
    axes = tangent_axes(sites.normals)
    gradient = axes @ (at_sites @ twin.respond().nodal_gradient.reshape(-1, 9)).reshape(-1, 3, 3) @ axes.swapaxes(1, 2)
    strain = np.stack([gradient[:, 0, 0], gradient[:, 1, 1], (gradient[:, 0, 1] + gradient[:, 1, 0]) / 2], axis=1)
    return Layout(
        sites=sites,
        positions=view.observation.positions,
        channels=view.observation.channels,
        predicted=split(comparison.as_drawn.readings, comparison.shapes)[0],
        nominal=view.nominal,
        noise=_remove_nuisance(scan, scan.sound[:LAYOUT_DRAWS])[1],
        strain=strain / view.nominal_strain,
        nominal_strain=view.nominal_strain,
        thickness=twin.surface.wall,
        youngs_modulus=twin.material.youngs_modulus,
        poissons_ratio=twin.material.poissons_ratio,
        construction=twin.construction,
        plies=twin.layup.described if twin.layup else None,
        scored=tuple(family for family in scan.kinds if scored for _ in scan.sensitivity[family].T),
        probes=np.hstack([_described(scan.of(family)) for family in scan.kinds]) if scored and twin.layup else None,
    )


def _described(scan: KindScan) -> Array:
    sides = scan.probes.sides.repeat(scan.sensitivity.shape[1] // len(scan.probes.sides))
    return np.dstack(np.broadcast_arrays(scan.sensitivity, sides, scan.probes.middles)).astype(np.float32)


def residuals_of(scan: Scan, layout: Layout, differences: Array) -> list[Residual]:
    """One Residual for each row of `differences` (k, n) from the twin as drawn."""
    raw, cleaned, white = _remove_nuisance(scan, differences)
    by_family = scan.scores(white, list(dict.fromkeys(layout.scored)))
    scores = np.dstack([np.zeros((len(white), len(scan.sites.areas), 0)), *by_family.values()])
    return [Residual(layout, *parts) for parts in zip(raw, cleaned, scores)]


def measured_residual(scan: Scan, scored: bool = True) -> Residual:
    difference = scan.comparison.residual(scan.comparison.as_drawn)
    return residuals_of(scan, layout_of(scan, scored), difference[None])[0]


def _remove_nuisance(scan: Scan, differences: Array) -> tuple[Array, Array, Array]:
    """The first sensor's raw and cleaned residuals (k, m, c), and all sensors' cleaned and whitened (k, n)."""
    nuisance, shapes = scan.match.nuisance, scan.comparison.shapes
    white = scan.match.noise.whiten(differences)
    # A laminate's unevenness is left in: fitted with no defect, it would take a part of one, and ring around it.
    amounts = nuisance.amounts(white)
    amounts[:, np.flatnonzero(scan.comparison.unevenness)] = 0
    cleaned = differences - amounts @ nuisance.modes
    # A patch's load is all nuisance, so only what that leaves means anything.
    raw = nuisance.without_free_modes(differences) if scan.comparison.twin.knows_its_load else cleaned
    return split(raw, shapes)[0], split(cleaned, shapes)[0], nuisance.clean(white)
