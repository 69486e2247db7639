"""A laminate as a Result describes it: its plies, its skins, and how deep a point lies in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shm_core.records import Array, Coverage, Defect, Evidence, Part, cylinder
from shm_core.records.quads import area_vectors

OUTER, INNER = "outer", "inner"


@dataclass(frozen=True)
class Stack:
    depths: Array  # (p, 2): of the top and the bottom of ply 1, 2, … below the outer face
    outer_face: Array  # (f, 4, 3): the corners of its quadrilaterals
    curvature: float | None  # of a panel, which touches z = 0 at the origin; None for a laminate that lies elsewhere

    @classmethod
    def of(cls, part: Part) -> "Stack | None":
        """None for a part that is no laminate."""
        if part.plies is None:
            return None
        corners = part.nodes[part.front_faces]
        curvature = curvature_of(corners[:, 0])
        is_panel = abs(cylinder.height(corners[:, 0], curvature)).max() < 1e-4
        return cls(part.plies, corners, curvature if is_panel else None)

    @property
    def thickness(self) -> float:
        return float(self.depths[0, 1])

    @property
    def skins(self) -> dict[str, range]:
        """The plies of each skin, the outer one first. With no core, all are the outer one's."""
        count = len(self.depths)
        below_core = np.flatnonzero(self.depths[:-1, 0] - self.depths[1:, 1] > 1e-6) + 1
        if not len(below_core):
            return {OUTER: range(1, count + 1)}
        return {OUTER: range(below_core[0] + 1, count + 1), INNER: range(1, below_core[0] + 1)}

    @property
    def has_core(self) -> bool:
        return INNER in self.skins

    def skin_of(self, defect: Defect) -> str:
        """The one that holds it, or that it lies nearest to."""
        if not self.has_core:
            return OUTER
        top_of_inner = self.skins[INNER][-1] - 1
        middle_of_core = (self.depths[top_of_inner, 0] + self.depths[top_of_inner + 1, 1]) / 2
        return OUTER if np.mean(self.from_outer_face(defect, defect.depth)) < middle_of_core else INNER

    def face_of(self, defect: Defect) -> str:
        """The one that its depth is measured from."""
        return INNER if self.on_face(INNER, np.array(defect.place)) else OUTER

    def from_outer_face(self, defect: Defect, depths: Array | Sequence[float]) -> Array:
        """Depths below a defect's own face as depths below the outer one, or the other way about."""
        return np.array(depths) if self.face_of(defect) == OUTER else self.thickness - np.array(depths)

    def coverages(self, coverage: Coverage) -> dict[str, Coverage]:
        """That of each skin alone. A patch has sites on its outer one only."""
        sites, parts = coverage.sites, {}
        for skin in self.skins:
            own = self.on_face(skin, sites.positions)
            arrays: dict[str, Any] = {name: a[own] for name, a in vars(sites).items() if isinstance(a, np.ndarray)}
            excited = None if coverage.excited is None else coverage.excited[own]
            if own.any() or skin == OUTER:
                within = replace(sites, **arrays)
                parts[skin] = replace(coverage, sites=within, smallest=coverage.smallest[own], excited=excited)
        return parts

    def measured_faces(self, evidence: Sequence[Evidence]) -> list[str]:
        return [face for face in (OUTER, INNER) if any(self.on_face(face, one.positions).any() for one in evidence)]

    def on_face(self, face: str, points: Array) -> Array:
        """Which points (…, 3) are nearer to this face than to the other."""
        return (self.height(points) < -self.thickness / 2) == (face == INNER)

    def height(self, points: Array) -> Array:
        """Of points (…, 3) above the outer face."""
        if self.curvature is not None:
            return cylinder.height(points, self.curvature)
        from scipy.spatial import KDTree  # which a listing of the history should not wait for

        centres = self.outer_face.mean(axis=1)
        nearest = KDTree(centres).query(points)[1]
        normals = area_vectors(self.outer_face[nearest])
        return ((points - centres[nearest]) * normals).sum(axis=-1) / np.linalg.norm(normals, axis=-1)

    def flat(self, points: Array) -> Array:
        """Points (…, 3) of a curved panel as the outer face's arc, y, and the height above it. Others stay put."""
        if not self.curvature:
            return points
        return np.concatenate([cylinder.unroll(points, self.curvature), self.height(points)[..., None]], axis=-1)

    @property
    def axis_names(self) -> tuple[str, str, str]:
        return axis_names(self.curvature or 0)


def curvature_of(points: Array) -> float:
    """From points (n, 3) on a panel's outer face, which is an arc that touches z = 0 at the origin."""
    x, _, z = points[points[:, 2].argmin()].tolist()
    return -2 * z / (x**2 + z**2) if z < -1e-6 else 0.0


def axis_names(curvature: float) -> tuple[str, str, str]:
    return ("arc", "y", "height") if curvature else ("x", "y", "z")
