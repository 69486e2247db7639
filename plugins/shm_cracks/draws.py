"""Random cracks to learn from."""

import numpy as np
from scipy.spatial import KDTree

from shm_core.errors import ShmError
from shm_core.records import Array, Crack, Defect, Sites
from shm_core.simulation import log_uniform
from shm_core.twin import Plate, Twin
from shm_cracks.probes import greatest_tension

FROM_AN_EDGE = {True: 0.5, False: 0.15}  # of the cracks that go through, and of those in the back face


def draw_crack(twin: Twin, sites: Sites, rng: np.random.Generator, through: bool) -> list[Crack]:
    """Likelier where the tension is high, and roughly across it. There is none if it would all but part the piece."""
    in_front = (twin.front.normals[twin.front.locate(sites.positions).triangles] * sites.normals).sum(axis=1) > 0
    # A twin keeps the frame of the first place that it is asked about, which must not depend on earlier draws.
    _plate_at(twin, sites, np.flatnonzero(in_front)[in_front.sum() // 2])
    tension, across = _tension_at(twin, sites)
    odds = in_front * (tension**2 + 1e-30)
    site = rng.choice(len(odds), p=odds / odds.sum())
    wall, width = float(sites.thickness[site]), sites.areas.sum() / twin.skins / np.ptp(sites.positions, axis=0).max()
    depth = None if through else wall * rng.uniform(0.3, 0.88)
    length = depth * log_uniform(rng, 2, 9) if depth else log_uniform(rng, 0.5 * sites.spacing, 0.5 * width)
    start, shares = sites.positions[site], [-0.5, 0.5]
    way = np.cross(across[site], sites.normals[site])
    if rng.random() < FROM_AN_EDGE[through] and (mouth := _mouth(twin, sites, site, across, odds, rng)):
        (start, way), shares = mouth, [-0.05, 0.5 if depth else 0.8]
    turn = rng.normal(0, 0.6 if rng.random() < 0.25 else 0.15)
    way = np.cos(turn) * way + np.sin(turn) * np.cross(sites.normals[site], way)
    try:
        crack = twin.crack(start + np.outer(shares, length * way), depth)
    except ShmError:
        return []
    return [crack] if twin.carries(crack) and not all(crack.mouths) and crack.length < 0.65 * width else []


def _plate_at(twin: Twin, sites: Sites, site: int) -> Plate:
    return twin.plate_of(Defect.around(sites.positions[[site]], sites.normals[site]))


def _tension_at(twin: Twin, sites: Sites) -> tuple[Array, Array]:
    """The greatest stretch (sites,) of the intact face, and its direction (sites, 3)."""
    at_sites = twin.surface.interpolation(twin.surface.locate(sites.positions))
    gradient = (at_sites @ twin.respond().uncracked.nodal_gradient.reshape(-1, 9)).reshape(-1, 3, 3)
    return greatest_tension((gradient + gradient.mT) / 2, sites.normals)


def _mouth(
    twin: Twin, sites: Sites, site: int, across: Array, odds: Array, rng: np.random.Generator
) -> tuple[Array, Array] | None:
    """A place on a measured edge that is pulled along its length, and the way into the material from there."""
    plate = _plate_at(twin, sites, site)
    first, last = plate.frame.to_space(plate.border).swapaxes(0, 1)
    along = (last - first) / np.linalg.norm(last - first, axis=1, keepdims=True)
    gaps, near = KDTree(sites.positions).query((first + last) / 2)
    odds = odds[near] ** 2 * (along * across[near]).sum(axis=1) ** 8 * (gaps < 2 * sites.spacing)
    if not odds.any():
        return None
    edge = rng.choice(len(odds), p=odds / odds.sum())
    return first[edge] + rng.random() * (last[edge] - first[edge]), np.cross(sites.normals[near[edge]], along[edge])
