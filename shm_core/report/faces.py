"""A part's visible faces, each laid flat so that it can be drawn to scale."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from shm_core.records import Array, Defect, Part
from shm_core.report.geometry import face_outline, footprint
from shm_core.report.stack import INNER, OUTER, Stack
from shm_core.report.views import View


@dataclass(frozen=True)
class Face:
    name: str  # "outer" or "inner" on a panel; empty where there is only one
    outline: list[Array]  # closed loops (n, 3), laid flat
    flat: Callable[[Array], Array]  # lays points (n, 3) flat
    holds: Callable[[Array], Array]  # which points (n, 3) are on this face, and not on another
    axis_names: tuple[str, ...] = ("x", "y", "z")

    def placed(self, points: Array) -> Array:
        """Points (n, 3) laid flat; nan for those that are on another face or have no place."""
        own, placed = np.isfinite(points).all(axis=1), np.full(points.shape, np.nan)
        own[own] = self.holds(points[own])
        placed[own] = self.flat(points[own])
        return placed

    def shows(self, defect: Defect) -> bool:
        return bool(self.holds(np.array([defect.place]))[0])

    def around(self, defect: Defect) -> Array:
        """Its outline (n, 3), laid flat."""
        return self.flat(footprint(defect))

    def view(self, width: int, tallest: int, back: bool = False) -> View:
        """Of the whole face."""
        return View.facing(np.vstack(self.outline), width, tallest, back, self.axis_names)

    def titled(self, title: str, noun: str = "face") -> str:
        return f"{title}, {self.name} {noun}" if self.name else title


def faces_of(part: Part) -> list[Face]:
    """The front face first. A panel's inner face is drawn as if seen through the outer one, so that places line up."""
    front = replace(part, faces=part.faces[: -part.back or None])
    if stack := Stack.of(part):
        outline = face_outline(replace(front, nodes=stack.flat(part.nodes)))
        return [
            Face(side, outline, stack.flat, partial(stack.on_face, side), stack.axis_names) for side in (OUTER, INNER)
        ]
    return [Face("", face_outline(front), np.asarray, _everywhere)]


def site_faces(part: Part) -> list[Face]:
    """Those that sites lie on: one for each of a sandwich's skins, and otherwise the front alone."""
    stack, faces = Stack.of(part), faces_of(part)
    return faces if stack and len(stack.skins) > 1 else [replace(faces[0], name="")]


def _everywhere(points: Array) -> Array:
    return np.ones(len(points), bool)
