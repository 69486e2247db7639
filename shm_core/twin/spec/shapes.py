"""What the [geometry] tables of all shapes share."""

from itertools import combinations
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from shm_core.records import Array
from shm_core.settings import Length, Size, Table
from shm_core.twin.load import Load


def lower_case_shape(table: Any) -> Any:
    if isinstance(table, dict) and isinstance(table.get("shape"), str):
        return table | {"shape": table["shape"].strip().lower()}
    return table


class Cutout(Table):
    shape: Literal["circle", "rectangle"]
    center: tuple[Length, Length]
    size: tuple[Size, Size]

    _any_case = model_validator(mode="before")(lower_case_shape)

    def holds(self, places: Array) -> Array:
        """Which places (n, 2) lie within it."""
        scaled = 2 * (places - self.center) / self.size
        return np.linalg.norm(scaled, 2 if self.shape == "circle" else np.inf, axis=1) <= 1

    def rim(self, directions: Array) -> Array:
        """The outline's points for points (n, 2) on the border of the square from -1 to 1."""
        if self.shape == "circle":
            directions = directions / np.linalg.norm(directions, axis=1, keepdims=True)
        return np.array(self.center) + directions * np.array(self.size) / 2


class Notch(Cutout):
    """What lies in the part of a cut-out that crosses an edge. It is centred on that edge, and twice its depth wide."""

    drawn: Cutout

    @classmethod
    def of(cls, drawn: Cutout, axis: int, half_width: float) -> Self:
        center, size = list(drawn.center), list(drawn.size)
        beyond = 2 * (abs(center[axis]) - half_width) / size[axis]  # of its middle, in half its size
        center[axis], size[axis] = np.copysign(half_width, center[axis]), size[axis] * (1 - beyond)
        if drawn.shape == "circle":
            size[1 - axis] *= np.sqrt(1 - beyond**2)
        return cls.model_validate({"shape": drawn.shape, "center": center, "size": size, "drawn": drawn})

    def rim(self, directions: Array) -> Array:
        if self.shape == "rectangle":
            return super().rim(directions)
        # Each ray from its own middle meets the drawn ellipse where |start + t·ray| = 1, in halves of that one's size.
        half = np.array(self.drawn.size) / 2
        start = np.subtract(self.center, self.drawn.center) / half
        rays = directions * self.size / half
        a, b, c = (rays**2).sum(axis=1), rays @ start, start @ start - 1
        return self.center + ((np.sqrt(b**2 - a * c) - b) / a)[:, None] * rays * half


class Shape(Table):
    """A [geometry] table."""

    made_of: ClassVar[tuple[str, ...]] = ("material",)  # the tables that may describe its wall
    takes: ClassVar[tuple[str, ...]] = ("force", "displacement", "preload")  # the keys of [load]
    holds_voids: ClassVar[bool] = True
    has_outline: ClassVar[bool] = True  # if not, there is nothing to register to, and its frame is the sensor's

    @property
    def free_length(self) -> float:
        """Along y, between its grips if it has any."""
        return np.inf

    def check_load(self, load: Load) -> None:
        if unknown := [key for key, value in load if value is not None and key not in self.takes]:
            only = "a beam" if unknown[0] == "span" else "other shapes"
            raise ValueError(f"{unknown[0]} applies only to {only}")
        if not load.amount:
            raise ValueError("give the force, or else the displacement")

    def check_wall(self, thickness: float | None) -> None:
        """`thickness` is that of the layers, if there are any."""


class Outlined(Shape):
    length: Size
    holes: tuple[Cutout, ...] = Field(default=(), max_length=50)

    def holds(self, points: Array) -> Array:
        """Whether a hole may reach each of these points (n, 2)."""
        raise NotImplementedError

    def edges_beside(self, hole: Cutout) -> tuple[int, float] | None:
        """If the part may be notched there: the axis across its two straight edges, and half their distance."""
        return None

    @property
    def openings(self) -> list[Cutout]:
        """The holes, with each that crosses an edge as a notch."""
        return [Notch.of(hole, *edges) if (edges := self._crossed(hole)) else hole for hole in self.holes]

    def _crossed(self, hole: Cutout) -> tuple[int, float] | None:
        if edges := self.edges_beside(hole):
            axis, half_width = edges
            gap = abs(hole.center[axis]) - half_width  # a rectangle that ends just on the edge opens it too
            if -hole.size[axis] / 2 - 1e-9 < gap < hole.size[axis] / 2:
                return edges
        return None

    def _check_holes(self) -> None:
        steps = np.linspace(-1, 1, 17)
        border = np.array([(a, b) for a in steps for b in steps if max(abs(a), abs(b)) == 1])
        for number, hole in enumerate(self.holes, 1):
            points = hole.rim(border)
            if edges := self._crossed(hole):
                axis, half_width = edges
                if hole.shape == "circle" and abs(hole.center[axis]) < half_width - 1e-9:
                    raise ValueError(f"hole {number} is round and crosses an edge, so its center must be on or past it")
                points = points[points[:, axis] * np.sign(hole.center[axis]) < half_width - 1e-9]
            if not self.holds(points).all():
                raise ValueError(f"hole {number} does not lie wholly inside the free length, or on one straight edge")
        for (first, a), (second, b) in combinations(enumerate(self.holes, 1), 2):
            if (abs(np.subtract(a.center, b.center)) <= np.add(a.size, b.size) / 2).all():
                raise ValueError(f"holes {first} and {second} overlap, or their bounding boxes do")


class Strip(Outlined):
    width: Size
    grip_length: Annotated[Length, Field(ge=0)]

    @property
    def free_length(self) -> float:
        return self.length - 2 * self.grip_length

    def half_width(self, y: Array) -> Array:
        return np.full_like(y, self.width / 2)

    def holds(self, points: Array) -> Array:
        x, y = points.T
        return (abs(x) < self.half_width(y)) & (abs(y) < self.free_length / 2)

    def _check_grips(self) -> None:
        if self.free_length <= 0:
            raise ValueError("the two grips (grip_length) cover the whole length")
