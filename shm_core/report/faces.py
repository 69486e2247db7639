"""A part's visible faces, each laid flat so that it can be drawn to scale."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from shm_core.records import Array, Defect, Part
from shm_core.report.flattening import Cylinder, nearest_axis, sides
from shm_core.report.geometry import Skin, face_outline, footprint
from shm_core.report.stack import INNER, OUTER, Stack
from shm_core.report.views import View


@dataclass(frozen=True)
class Face:
    name: str  # such as "inner face", "outer skin" or "+x face"; empty where there is only one
    outline: list[Array]  # closed loops (n, 3), laid flat
    flat: Callable[[Array], Array]  # lays points (n, 3) flat
    holds: Callable[[Array], Array]  # which points (n, 3) are on this face, and not on another
    axis_names: tuple[str, ...]
    unrolled: bool = False
    girth: float | None = None  # of a cylinder, after which its arc repeats

    def placed(self, points: Array) -> Array:
        """Points (n, 3) laid flat; nan for those that are on another face or have no place."""
        known, placed = np.flatnonzero(np.isfinite(points).all(axis=1)), np.full(points.shape, np.nan)
        own = known[self.holds(points[known])]
        placed[own] = self.flat(points[own])
        return placed

    def shows(self, defect: Defect) -> bool:
        return bool(self.holds(np.array([defect.place]))[0])

    def around(self, defect: Defect) -> Array:
        """Its outline (n, 3), laid flat."""
        outline = self.flat(footprint(defect))
        if self.girth:
            middle = self.flat(np.array([defect.place]))[0, 0]
            outline[:, 0] -= self.girth * ((outline[:, 0] - middle) / self.girth).round()
        return outline

    def view(self, width: int, tallest: int, back: bool = False) -> View:
        """Of the whole face."""
        return View.facing(np.vstack(self.outline), width, tallest, back, self.axis_names)

    def titled(self, title: str) -> str:
        return f"{title}, {self.name}" if self.name else title


def faces_of(part: Part) -> list[Face]:
    """The main one first. A panel's inner face is drawn as if seen through the outer one, so that places line up."""

    def outline(nodes: Array, quads: Array) -> list[Array]:
        return face_outline(replace(part, nodes=nodes, faces=quads))

    front = Skin(part.nodes, part.faces[: -part.back or None])
    if stack := Stack.of(part):
        loops, names, unrolled = outline(stack.flat(part.nodes), front.quads), stack.axis_names, bool(stack.curvature)
        return [
            Face(f"{s} face", loops, stack.flat, partial(stack.on_face, s), names, unrolled) for s in (OUTER, INNER)
        ]
    a, b, c, d = part.nodes[front.quads].transpose(1, 0, 2)
    centres, areas = (a + b + c + d) / 4, np.linalg.norm(np.cross(c - a, d - b), axis=1) / 2
    if round_ := Cylinder.through(centres, front.normals, areas):
        loops = outline(*round_.opened(part.nodes, front.quads))
        return [Face("", loops, round_.flat, _everywhere, round_.axis_names, True, round_.girth)]
    planes, tree = sides(front.normals, areas), KDTree(centres)
    faces = [
        Face(
            f"{nearest_axis(plane.axes[2])} face",
            outline(plane.flat(part.nodes), front.quads[own]),
            plane.flat,
            partial(_nearest_among, tree, own),
            plane.axis_names,
        )
        for plane, own in planes
    ]
    return faces if len(faces) > 1 else [replace(faces[0], name="", holds=_everywhere)]


def site_faces(part: Part) -> list[Face]:
    """Those that sites lie on: on a panel, one for each skin."""
    stack, faces = Stack.of(part), faces_of(part)
    if not stack:
        return faces
    return [replace(face, name=f"{skin} skin" * (len(stack.skins) > 1)) for face, skin in zip(faces, stack.skins)]


def _nearest_among(facets: KDTree, own: Array, points: Array) -> Array:
    return own[facets.query(points)[1]]


def _everywhere(points: Array) -> Array:
    return np.ones(len(points), bool)
