"""Outlines, flat facets and sections of a part or a defect, for drawing."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shm_core.records import Array, Part
from shm_core.records.quads import area_vectors
from shm_core.twin.surface import HEX_FACES, OUTER, facing_sides

CREASE = 0.6  # radians: a fold that is drawn as an edge
MOST_FACETS = 8000  # about a megabyte of the page


def face_outline(part: Part) -> list[Array]:
    """Closed loops (n, 3) around the visible face and its holes."""
    return [_without_straights(part.nodes[loop]) for loop in _outlines(part.faces)]


@dataclass(frozen=True)
class QuadMesh:
    """A sheet, or the closed surface of a body, as quadrilaterals that turn anticlockwise seen from outside."""

    nodes: Array
    quads: Array

    @classmethod
    def of_mesh(cls, nodes: Array, elements: Array) -> "QuadMesh":
        return cls(nodes, elements[:, HEX_FACES].reshape(-1, 4)[facing_sides(elements) == OUTER])

    @classmethod
    def of_facets(cls, facets: Array) -> "QuadMesh":
        """Of quadrilaterals (n, 4, 3), whose corners become one node where they meet."""
        nodes, corners = np.unique(facets.reshape(-1, 3).round(9) + 0.0, axis=0, return_inverse=True)
        return cls(nodes, corners.reshape(-1, 4))

    @cached_property
    def normals(self) -> Array:
        normals = area_vectors(self.nodes[self.quads])
        return normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300)

    def creases(self) -> tuple[Array, Array]:
        """The edges (e, 2, 3) at which it ends or folds sharply, once for either side; and that side's normal."""
        edges, normals = self._edges(), self.normals.repeat(4, axis=0)
        keys = edges @ [len(self.nodes), 1]
        reverse = edges @ [1, len(self.nodes)]
        order = keys.argsort()
        partner = order[np.searchsorted(keys, reverse, sorter=order).clip(max=len(keys) - 1)]
        folded = (normals * normals[partner]).sum(axis=1) < np.cos(CREASE)
        sharp = (folded | (keys[partner] != reverse)) & (keys != reverse)
        return self.nodes[edges[sharp]], normals[sharp]

    def _edges(self) -> Array:
        return np.stack([self.quads, np.roll(self.quads, -1, axis=1)], axis=-1).reshape(-1, 2)

    def facets(self) -> list[tuple[Array, list[Array]]]:
        """The quadrilaterals of each plane, merged: its outward normal, and the loops (n, 3) around them."""
        normals = self.normals
        planes = np.column_stack([normals, (normals * self.nodes[self.quads[:, 0]]).sum(axis=1)]).round(3) + 0.0
        _, first, plane = np.unique(planes, axis=0, return_index=True, return_inverse=True)
        if len(first) > MOST_FACETS:
            return self._coarser(1.2 * np.sqrt(len(first) / MOST_FACETS)).facets()
        plane, count, loops = plane.ravel(), len(self.nodes), defaultdict(list)
        alone = np.bincount(plane)[plane] == 1
        for loop in _outlines(self.quads[~alone] + count * plane[~alone, None]):
            loops[loop[0] // count].append(_without_straights(self.nodes[loop % count]))
        merged = [(normals[first[index]], found) for index, found in loops.items()]
        return merged + [(normal, [quad]) for normal, quad in zip(normals[alone], self.nodes[self.quads[alone]])]

    def _coarser(self, factor: float) -> "QuadMesh":
        """Nodes are merged in cubes that are `factor` times as wide as an edge is long."""
        used, corners = np.unique(self.quads, return_inverse=True)
        points = self.nodes[used]
        edge = np.linalg.norm(np.subtract(*self.nodes[self.quads[:, ::2].T]), axis=1).mean()
        cube = np.unique(points // (factor * edge), axis=0, return_inverse=True)[1].ravel()
        nodes = np.column_stack([np.bincount(cube, along) / np.bincount(cube) for along in points.T])
        quads = cube[corners].reshape(-1, 4)
        return QuadMesh(nodes, quads[(quads[:, :2] != quads[:, 2:]).all(axis=1)])

    def section(self, axis: int, at: float) -> list[Array]:
        """Closed loops (n, 3) around the material in the plane where the coordinate `axis` equals `at`."""
        height, edges = self.nodes[:, axis] - at, self._edges()
        starts_above, ends_above = (height[edges] > 0).T
        rising = edges[ends_above & ~starts_above]
        falling = edges[starts_above & ~ends_above][:, ::-1]
        count, loops = len(self.nodes), []
        for loop in _chain(rising @ [count, 1], falling @ [count, 1]):
            below, above = np.divmod(loop, count)
            share = (height[below] / (height[below] - height[above]))[:, None]
            loops.append(self.nodes[below] + share * (self.nodes[above] - self.nodes[below]))
        return loops


def _outlines(polygons: Array) -> list[Array]:
    """Closed loops of nodes around the area that like-turning `polygons` (n, corners) cover."""
    nodes, numbered = np.unique(polygons, return_inverse=True)
    numbered = numbered.reshape(polygons.shape)
    starts, ends = numbered.ravel(), np.roll(numbered, -1, axis=1).ravel()
    outer = ~np.isin(starts * len(nodes) + ends, ends * len(nodes) + starts, assume_unique=True)
    return [nodes[loop] for loop in _chain(starts[outer], ends[outer])]


def _chain(starts: Array, ends: Array) -> list[Array]:
    """Join steps, each from a start to an end, into closed loops."""
    onward = defaultdict(list)
    for start, end in zip(starts.tolist(), ends.tolist()):
        onward[start].append(end)
    loops = []
    for node in list(onward):
        loop = []
        while onward[node]:
            loop.append(node)
            node = onward[node].pop()
        if loop:
            loops.append(np.array(loop))
    return loops


def _without_straights(loop: Array) -> Array:
    """The points (n, 3) of a closed loop at which it turns."""
    before = loop - np.roll(loop, 1, axis=0)
    after = np.roll(loop, -1, axis=0) - loop
    turn = np.linalg.norm(np.cross(before, after), axis=1)
    return loop[turn > 1e-6 * abs((before * after).sum(axis=1))]
