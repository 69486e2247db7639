"""A matched filter for an insert at every cell of each skin, for the price of one extra solve.

Loading the twin with the weighted residual gives a strain whose product with the stress that an insert would release
is that insert's correlation with the residual. One element through the skin is exact enough to find it, not to name it.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from shm_core.damage import Probes, Wall
from shm_core.records import Array
from shm_core.records.cylinder import unroll
from shm_core.twin import Laminate, Twin
from shm_core.twin.materials import plane_stress

SIDES = np.array([3, 5, 9, 15])  # of the probes, in cells


@dataclass(frozen=True)
class PlyGroup:
    """Plies of one skin in which an insert of one material looks much the same."""

    skin: int  # 0 is the outer one
    material: str
    plies: tuple[int, ...]

    @property
    def middle(self) -> int:
        return self.plies[len(self.plies) // 2]


def on_back(twin: Twin, points: Array) -> Array:
    return twin.surface.locate(points).triangles >= len(twin.front.triangles)


def hidden_skin(wall: Wall) -> int | None:
    """That of a sandwich which shows only through the core, if one does."""
    seen = np.unique(on_back(wall.twin, wall.measured))
    return 1 - int(seen[0]) if wall.twin.skins == 2 and len(seen) == 1 else None


def groups_of(laminate: Laminate, by_depth: Collection[int | None] = ()) -> list[PlyGroup]:
    """Plies of one angle and material; in the skins `by_depth`, also of one quarter of the skin."""
    layup, groups = laminate.layup, dict[tuple[object, ...], list[int]]()
    for skin, section in enumerate(layup.skins):
        for ply in layup.plies_of(section):
            lamina = layup.laminae[layup.plies[ply]]
            # A skin bends by how far the ply lies from its middle. With no core to hold it straight that is much of
            # the signal, and through a core it is most of what is left.
            bands = 4 if skin in by_depth else 2 if len(layup.skins) == 1 else 1
            low, high = layup.levels[section : section + 2]
            band = int(np.ceil(bands * (np.mean(lamina.z) - low) / (high - low)))
            groups.setdefault((skin, lamina.material, lamina.angle % 180, band), []).append(ply)
    materials = laminate.spec.insert_materials
    return [PlyGroup(layup.skin_of(p[0]), m, tuple(p)) for p in groups.values() for m in materials]


class InsertProbes(Probes):
    """For each site, the groups of its own skin in each size. Sums over squares are quick on the panel's lattice."""

    def __init__(self, wall: Wall, by_depth: bool = False) -> None:
        assert wall.twin.laminate
        self.wall, self.sides, self.laminate = wall, SIDES, wall.twin.laminate
        lattice, skins = self.laminate.lattice, len(self.laminate.layup.skins)
        self.hidden_skin = hidden_skin(wall)
        self.groups = groups_of(self.laminate, range(skins) if by_depth else [self.hidden_skin])
        outer = unroll(np.split(wall.sites.positions, skins)[0], lattice.curvature)
        self.cells = lattice.cells[KDTree(lattice.centres).query(outer)[1]]  # (i, j) of each skin's sites
        self.seen = np.zeros(lattice.solid.shape, bool)
        self.seen[*self.cells.T] = True
        own = [[n for n, group in enumerate(self.groups) if group.skin == skin] for skin in range(skins)]
        self.of_skin = np.array([np.resize(some, max(map(len, own))) for some in own])  # some twice, if it has fewer
        self.norms: dict[int, Array] = {}  # by group, as `outlines.rectangle_norms` gives them
        self._sections, self._forces = self._released()

    @cached_property
    def by_depth(self) -> "InsertProbes":
        """With finer groups, which the scan does not need but an outline does."""
        return InsertProbes(self.wall, by_depth=True)

    @property
    def middles(self) -> Array:
        plies = self.laminate.layup.described
        depths = np.array([plies[np.subtract(group.plies, 1), 0].mean() for group in self.groups])
        return np.tile(depths[self.of_skin], len(SIDES)).repeat(len(self.cells), axis=0)

    def _released(self) -> tuple[list[int], Array]:
        """Each group's skin, and the forces (groups, cells, 6) that it would release, against the skin's strains."""
        laminate, layup = self.laminate, self.laminate.layup
        intact, forces = laminate.strains(laminate.background), []
        sections = [layup.skins[group.skin] for group in self.groups]
        for group, section in zip(self.groups, sections):
            laminae = [layup.laminae[layup.plies[ply]] for ply in group.plies]
            low, high = layup.levels[section : section + 2]
            height, thickness = (np.mean([own.z for own in laminae]) - low) / (high - low), np.ptp(laminae[0].z)
            change = plane_stress(laminate.spec.insert_materials[group.material].elasticity)
            change = thickness * (change - plane_stress(laminae[0].elasticity))
            skin = (high - low) * plane_stress(laminate.elasticities[section])
            change = change @ np.linalg.inv(np.eye(3) + np.linalg.solve(skin, change) / 2)  # the skin gives way
            mix = np.kron([1 - height, height], np.eye(3))
            strains = intact[:, section : section + 2].reshape(-1, 6)
            forces.append(-(laminate.lattice.size**2) * strains @ mix.T @ change @ mix)
        return sections, np.array(forces, np.float32)

    def at_cells(self, adjoints: Array) -> Array:
        """The work (k, groups, i, j) of an insert in each cell on some displacements (k, nodes, 3)."""
        strains = self.laminate.strains(adjoints).astype(np.float32)
        products = np.zeros((len(adjoints), len(self.groups), *self.seen.shape), np.float32)
        for index, (section, forces) in enumerate(zip(self._sections, self._forces)):
            own = strains[:, :, section : section + 2].reshape(len(adjoints), -1, 6)
            products[:, index, self.laminate.lattice.solid] = np.einsum("kcs,cs->kc", own, forces)
        return products * self.seen

    def correlate(self, adjoints: Array) -> Array:
        products = self.at_cells(adjoints)
        windowed = np.stack([_window(products, side)[..., *self.cells.T] for side in SIDES], axis=1)
        by_skin = windowed[:, :, self.of_skin].transpose(0, 2, 4, 1, 3)
        return by_skin.reshape(len(adjoints), len(self.wall.sites.areas), -1)

    def smoothed(self, variances: Array) -> Array:
        by_skin = variances.reshape(len(self.of_skin), len(self.cells), len(SIDES), -1).transpose(2, 0, 3, 1)
        grids = np.zeros((*by_skin.shape[:-1], *self.seen.shape), np.float32)
        grids[..., *self.cells.T] = by_skin
        means = [_window(own, side + 2) / _window(self.seen * 1.0, side + 2).clip(1) for own, side in zip(grids, SIDES)]
        return np.array(means)[..., *self.cells.T].transpose(1, 3, 0, 2).reshape(variances.shape)

    def place_of(self, site: int, probe: int) -> tuple[int, tuple[int, int]]:
        """The number of a probe's group, and its cell."""
        skin, cell = divmod(site, len(self.cells))
        i, j = self.cells[cell].tolist()
        return int(self.of_skin[skin, probe % self.of_skin.shape[1]]), (i, j)


def _window(fields: Array, side: int) -> Array:
    """Sums over squares of cells."""
    return ndimage.uniform_filter(fields, side, mode="constant", axes=(-2, -1)) * side**2
