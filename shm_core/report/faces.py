"""A part's visible faces, each laid flat so that it can be drawn to scale."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from shm_core.records import Array, Defect, Part
from shm_core.records.quads import area_vectors
from shm_core.report.flattening import Cylinder, along_an_axis, nearest_axis, sides
from shm_core.report.geometry import QuadMesh, face_outline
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
    skin: tuple[Stack, str] | None = None  # of a laminate, where it stands for all that lies in that skin

    def placed(self, points: Array) -> Array:
        """Points (n, 3) laid flat; nan for those that are on another face or have no place."""
        known = np.flatnonzero(np.isfinite(points).all(axis=1))
        placed = np.full(points.shape, np.nan)
        own = known[self.holds(points[known])]
        placed[own] = self.flat(points[own])
        return placed

    def shows(self, defect: Defect) -> bool:
        if self.skin:
            stack, name = self.skin
            return stack.skin_of(defect) == name
        return bool(self.holds(np.array([defect.place]))[0])

    def around(self, defect: Defect) -> Array:
        """Its outline (n, 3), laid flat."""
        outline = self.flat(defect.footprint())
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
    """The main one first. A laminate's inner face is drawn as if seen through the outer one, so that places line up."""
    stack = Stack.of(part)
    if not stack:
        return _sides(part)
    return [face for side in (OUTER, INNER) for face in _of_laminate(part, stack, side, f"{side} face")]


def site_faces(part: Part) -> list[Face]:
    """Those that sites lie on: on a laminate, one for each skin."""
    stack = Stack.of(part)
    if not stack:
        return _sides(part)
    return [
        replace(face, skin=(stack, skin))
        for skin in stack.skins
        for face in _of_laminate(part, stack, skin, f"{skin} skin" if stack.has_core else "")
    ]


def _outline(part: Part, nodes: Array, quads: Array) -> list[Array]:
    return face_outline(replace(part, nodes=nodes, faces=quads))


def _of_laminate(part: Part, stack: Stack, side: str, name: str) -> list[Face]:
    if stack.curvature is not None:
        loops = _outline(part, stack.flat(part.nodes), part.front_faces)
        return [Face(name, loops, stack.flat, partial(stack.on_face, side), stack.axis_names, bool(stack.curvature))]

    def holds(face: Face, points: Array) -> Array:
        return face.holds(points) & stack.on_face(side, points)

    return [
        replace(face, name=", ".join(filter(None, (name, face.name))), holds=partial(holds, face))
        for face in _sides(part)
    ]


def _sides(part: Part) -> list[Face]:
    """Of the front face."""
    front = QuadMesh(part.nodes, part.front_faces)
    corners = part.nodes[front.quads]
    centres = corners.mean(axis=1)
    areas = np.linalg.norm(area_vectors(corners), axis=1)
    if plane := along_an_axis(front.normals, areas):
        return [
            Face("", _outline(part, plane.flat(part.nodes), front.quads), plane.flat, _everywhere, plane.axis_names)
        ]
    if cylinder := Cylinder.through(centres, front.normals, areas):
        loops = _outline(part, *cylinder.opened(part.nodes, front.quads))
        return [Face("", loops, cylinder.flat, _everywhere, cylinder.axis_names, True, cylinder.girth)]
    planes, tree = sides(front.normals, areas), KDTree(centres)
    faces = [
        Face(
            f"{nearest_axis(plane.axes[2])} face",
            _outline(part, plane.flat(part.nodes), front.quads[own]),
            plane.flat,
            partial(_nearest_among, tree, own),
            plane.axis_names,
        )
        for plane, own in planes
    ]
    return faces if len(faces) > 1 else [replace(faces[0], name="", holds=_everywhere)]


def _nearest_among(facets: KDTree, own: Array, points: Array) -> Array:
    return own[facets.query(points)[1]]


def _everywhere(points: Array) -> Array:
    return np.ones(len(points), bool)
