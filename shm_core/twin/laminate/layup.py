"""The laminate through its thickness, from the inner face outward."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise

import numpy as np

from shm_core.records import Array
from shm_core.twin.materials import Material, Orthotropic, plane_stress, rotated
from shm_core.twin.spec import TwinSpec
from shm_core.twin.spec.shapes import Cutout


@dataclass(frozen=True)
class Lamina:
    """One ply, or one layer of the core."""

    material: Material | Orthotropic
    angle: float  # degrees from +y, anticlockwise seen from outside
    z: tuple[float, float]  # of its lower and upper side; the outer face is at 0
    ply: int | None  # None in the core
    area: Cutout | None = None  # that it covers, if not the whole part
    repair: bool = False

    @property
    def axes(self) -> Array:
        """The material's axes as rows, along the panel's hoop, length and normal."""
        sine = np.sin(np.radians(self.angle))
        cosine = np.cos(np.radians(self.angle))
        return np.array([[-sine, cosine, 0], [-cosine, -sine, 0], [0, 0, 1]])

    @property
    def elasticity(self) -> Array:
        return rotated(self.material.elasticity, self.axes)


@dataclass(frozen=True)
class Layup:
    laminae: tuple[Lamina, ...]

    @classmethod
    def of(cls, spec: TwinSpec) -> "Layup":
        each = [(layer, angle) for layer in spec.layers for angle in layer.angles or [None]]
        z = np.cumsum([0, *(layer.thickness for layer, _ in each)])
        numbers = np.cumsum([angle is not None for _, angle in each]).tolist()
        laminae = [
            Lamina(
                spec.materials[layer.material],
                angle or 0.0,
                (low, high),
                None if angle is None else number,
                layer.area,
                layer.repair,
            )
            for (layer, angle), number, low, high in zip(each, numbers, (z - z[-1]).tolist(), (z - z[-1])[1:].tolist())
        ]
        return cls(tuple(laminae))

    @cached_property
    def sections(self) -> list[range]:
        """The laminae of each skin and of the core. The twin has one element through each section."""
        runs = [list(run) for _, run in groupby(range(len(self.laminae)), lambda n: self.laminae[n].ply is None)]
        return [range(run[0], run[-1] + 1) for run in runs]

    @cached_property
    def levels(self) -> Array:
        """z of the sections' sides."""
        return np.array([*(self.laminae[section[0]].z[0] for section in self.sections), 0.0])

    @cached_property
    def planes(self) -> Array:
        """z of the laminae's sides. Plane n lies under lamina n."""
        return np.array([*(lamina.z[0] for lamina in self.laminae), self.laminae[-1].z[1]])

    @cached_property
    def level_planes(self) -> list[int]:
        return [*(section[0] for section in self.sections), len(self.laminae)]

    @cached_property
    def level_shares(self) -> Array:
        """(laminae, levels): each one's height, shared among the levels whose strains it follows."""
        middles = (self.planes[1:] + self.planes[:-1]) / 2
        hats = np.column_stack([np.interp(middles, self.levels, unit) for unit in np.eye(len(self.levels))])
        return hats * np.diff(self.planes)[:, None]

    @cached_property
    def plane_stiffnesses(self) -> Array:
        """(laminae, 3, 3), in plane stress."""
        return np.array([plane_stress(lamina.elasticity) for lamina in self.laminae])

    @cached_property
    def level_stiffness(self) -> Array:
        """(levels · 3, levels · 3): from the strains of the levels to their forces per length."""
        heights = np.diff(self.planes)
        hats = np.array([np.interp(self.planes, self.levels, unit) for unit in np.eye(len(self.levels))]).T
        shapes = np.stack([self.level_shares / heights[:, None], np.diff(hats, axis=0) / np.sqrt(12)])
        blocks = np.einsum("n,kna,knb,nij->aibj", heights, shapes, shapes, self.plane_stiffnesses)
        return blocks.reshape(3 * len(self.levels), -1)

    def stretching(self, low: int, high: int) -> Array:
        """(3, 3): from the strain of the laminae between two planes to their force per length."""
        return np.tensordot(np.diff(self.planes)[low:high], self.plane_stiffnesses[low:high], 1)

    @cached_property
    def plies(self) -> dict[int, int]:
        """For each ply's number, its index among the laminae."""
        return {lamina.ply: index for index, lamina in enumerate(self.laminae) if lamina.ply}

    @property
    def skins(self) -> list[int]:
        """The sections that are made of plies, the outer one first."""
        return [2, 0] if len(self.sections) > 1 else [0]

    @property
    def thickness(self) -> float:
        return -float(self.levels[0])

    @cached_property
    def material(self) -> Material:
        """The isotropic material that a wall of the same thickness would need, to stretch and narrow alike."""
        compliance = np.linalg.inv(self.stretching(0, len(self.laminae)) / self.thickness)
        ratio = float(np.clip(-compliance[0, 1] / compliance[1, 1], -0.9, 0.49))
        return Material(youngs_modulus=float(1 / compliance[1, 1]), poissons_ratio=ratio)

    @property
    def ply_depths(self) -> Array:
        """(plies, 2): how far below the outer face the top and the bottom of each lie."""
        return -np.array([self.laminae[index].z[::-1] for index in self.plies.values()])

    @property
    def bonds(self) -> list[int]:
        """The planes where a skin meets the core, or a repair its part."""
        pairs = enumerate(pairwise(self.laminae), 1)
        return sorted({*self.level_planes[1:-1], *(plane for plane, (low, high) in pairs if low.repair != high.repair)})

    @property
    def under_unit_moment(self) -> Array:
        """(levels · 3,): the strains of a wall that is free to curl, where a moment per length stretches +z along y."""
        middles = (self.planes[1:] + self.planes[:-1]) / 2
        heights = np.diff(self.planes)
        powers = np.array([[heights, heights * middles], [heights * middles, heights * middles**2 + heights**3 / 12]])
        stiffness = np.einsum("abn,nij->aibj", powers, self.plane_stiffnesses).reshape(6, 6)
        strain, curvature = np.linalg.solve(stiffness, np.eye(6)[4]).reshape(2, 3)
        return (strain + self.levels[:, None] * curvature).ravel()

    def ply_under(self, plane: int) -> int:
        """The number of the nearest ply on a plane's inner side."""
        return max(lamina.ply or 0 for lamina in self.laminae[:plane])

    def section_of(self, ply: int) -> int:
        return next(number for number, section in enumerate(self.sections) if self.plies[ply] in section)

    def skin_of(self, ply: int) -> int:
        return self.skins.index(self.section_of(ply))

    def plies_of(self, section: int) -> list[int]:
        return [ply for ply, index in self.plies.items() if index in self.sections[section]]

    @property
    def binned_plies(self) -> Array:
        """(skins, bins): the ply in each of equal depth bins, from each skin's own face inward."""
        plies = [self.plies_of(section)[:: 1 if skin else -1] for skin, section in enumerate(self.skins)]
        bins = max(map(len, plies))
        return np.array([np.take(own, ((np.arange(bins) + 0.5) / bins * len(own)).astype(int)) for own in plies])

    @property
    def described(self) -> Array:
        """(plies, 3), as a `Layout` has them."""
        rows = []
        for section in self.skins[::-1]:
            laminae = [self.laminae[n] for n in self.sections[section]]
            heights = np.array([np.ptp(lamina.z) for lamina in laminae])
            rises = (heights.cumsum() - heights / 2) / heights.sum()
            stiffness = heights * [plane_stress(lamina.material.elasticity)[0, 0] for lamina in laminae]
            depths = 1 - rises if section == self.skins[0] else rises
            rows.append(np.column_stack([depths, [lamina.angle for lamina in laminae], stiffness / stiffness.mean()]))
        return np.vstack(rows)

    @property
    def name(self) -> str:
        """Such as "[0/90/0] core [0/90/0]"."""
        skins = ["/".join(f"{self.laminae[n].angle:g}" for n in self.sections[skin]) for skin in self.skins[::-1]]
        return " core ".join(f"[{skin}]" for skin in skins)
