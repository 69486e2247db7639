"""The stretch of even wall that a crack lies in, laid flat: its plan, its edges, and its stiffness."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from shm_core.records import Array, Defect, Part
from shm_core.records.arrays import tangent_axes
from shm_core.twin.cracks.dislocations import Action
from shm_core.twin.fem.hexahedra import distinct
from shm_core.twin.fem.response import Response
from shm_core.twin.laminate.layup import Layup
from shm_core.twin.materials import Material, plane_stress
from shm_core.twin.surface import SMOOTH, Surface

EVEN = 0.15  # by which the wall may vary within one plate
SUBLAYERS = 6  # of a wall of one material, for spreading a load on its edge
GAUSS = (1 + np.array([-1, 1]) / np.sqrt(3)) / 2  # two points on an interval from 0 to 1


class Section:
    """The wall through its thickness. Heights count from its middle towards the face."""

    def __init__(self, wall: float, material: Material, layup: Layup | None) -> None:
        if layup:
            sides = np.array([lamina.z for lamina in layup.laminae]) + layup.thickness / 2
            tensors = np.array([lamina.elasticity for lamina in layup.laminae])
        else:
            sides = wall * ((np.arange(SUBLAYERS)[:, None] + [0, 1]) / SUBLAYERS - 0.5)
            tensors = np.tile(material.elasticity, (SUBLAYERS, 1, 1, 1, 1))
        self.wall, self.material = float(np.ptp(sides)), material
        self.heights = (sides[:, :1] + np.diff(sides) * GAUSS).ravel()
        self.weights = np.diff(sides).repeat(2) / 2
        self.stiffnesses = np.array([plane_stress(tensor) for tensor in tensors]).repeat(2, axis=0)
        self.stretching = Action.stretching(np.tensordot(self.weights, self.stiffnesses, 1))
        self.bending = Action.bending(np.tensordot(self.weights * self.heights**2, self.stiffnesses, 1))
        squeezes = tensors[:, 2, 2, [0, 1, 0], [0, 1, 1]] / tensors[:, 2, 2, 2, 2, None]
        self.thinning = -self.weights @ squeezes.repeat(2, axis=0) / self.wall  # ε_zz for each strain in the plane


class Plate:
    """All that joins `frame`'s place on a `face` smoothly and is as thick. Its plan is that frame's."""

    def __init__(
        self,
        face: Surface,
        frame: Defect,
        intact: Response,
        material: Material,
        layup: Layup | None,
        knows_its_load: bool,
        sees_bending: bool,
    ) -> None:
        self.frame, self._intact = frame, intact
        self.knows_its_load, self.sees_bending = knows_its_load, sees_bending
        start = face.locate(np.array([frame.place])).triangles[0]
        walls = np.full(len(face.areas), layup.thickness) if layup else face.thickness
        alike = (face.normals @ frame.normal > SMOOTH) & (abs(walls / walls[start] - 1) < EVEN)
        self._face, self.triangles = face, _joined(face.triangles, alike, start)
        self.section = Section(float(np.median(walls[self.triangles])), material, layup)
        corners = face.triangles[self.triangles]
        self._own = Surface(Part(face.points, face.part.elements, corners[:, [0, 1, 2, 2]]), face.contact)
        self._edges = self._own.border
        self.border = self.plan(face.points[self._edges])  # (edges, 2, 2), with the material on their left
        self.element_size, self.drawn = face.element_size, face.points
        self.node_spacing = float(np.sqrt(2 * np.median(face.areas[self.triangles])))
        self.blur = float(np.median(face.blur[self.triangles]))  # the variance by which the nodes spread a force
        self.loaded = self.drawn + (0 if intact.mechanics.hexahedra.turns is None else intact.displacement)
        self._located: dict[int, tuple[Array, ...]] = {}

    def plan(self, points: Array) -> Array:
        return self.frame.local(points)[..., :2]

    def has(self, point: Array) -> bool:
        """Whether a point of the face lies on it, and looks much the same way as its frame."""
        triangle = self._face.tree.query(point)[1]
        return bool(self.triangles[triangle] and self._face.normals[triangle] @ self.frame.normal > np.sqrt(SMOOTH))

    def crossings(self, path: Array) -> tuple[Array, Array, Array]:
        """Where a line (n, 2) crosses the border, in order: how far along it, on which edge, and how far along that."""
        line, edges = path @ [1, 1j], self.border @ [1, 1j]
        steps = np.diff(line)[:, None, None]
        first, last = np.moveaxis((edges - line[:-1, None, None]) / steps, 2, 0)
        step, edge = np.nonzero((first.imag > 0) != (last.imag > 0))
        first, last = first[step, edge], last[step, edge]
        shares = first.imag / (first.imag - last.imag)
        onward = (first + shares * (last - first)).real
        lengths = abs(steps).ravel()
        distances = lengths.cumsum()[step] + (onward - 1) * lengths[step]
        order = [row for row in distances.argsort() if 0 <= onward[row] < 1]
        return distances[order], edge[order], shares[order]

    def holds(self, place: Array) -> bool:
        """Whether a place in plan is in the material: a ray from it, along no edge, then crosses an odd number."""
        return bool(len(self.crossings(np.array([place, place + [1e6, 123456.7]]))[0]) % 2)

    def locate(self, points: Array) -> tuple[Array, Array, Array, Array]:
        """Which points (n,) lie in it, with their plan (n, 2), their heights (n,) and their axes (n, 3, 3) as rows."""
        face, wall = self._own, self.section.wall
        where = face.locate(points)
        normals = face.interpolation(replace(where, weights=where.weights.clip(0, 1))) @ face.node_normals
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        inside = (where.outside < self.element_size) & (abs(where.height + wall / 2) < (0.5 + EVEN) * wall)
        plan = self.plan(points - where.height[:, None] * normals)
        return inside, plan, where.height + wall / 2, tangent_axes(normals, self.frame.axes[1])

    def turns_at(self, points: Array) -> Array:
        """(n, 3, 3): how far the part has turned there under its load."""
        hexahedra = self._intact.mechanics.hexahedra
        if hexahedra.turns is None:
            return np.broadcast_to(np.eye(3), (len(points), 3, 3))
        return hexahedra.turns[hexahedra.tree.query(points)[1]]

    def located(self, points: Array) -> tuple[Array, ...]:
        """As `locate`, with the axes as they are under load; for points that are asked about again and again."""
        if id(points) not in self._located:
            inside, plan, heights, axes = self.locate(points)
            self._located[id(points)] = points, inside, plan, heights, axes @ self.turns_at(points).mT
        return self._located[id(points)][1:]

    @cached_property
    def elements(self) -> Array:
        centres = self._intact.mechanics.hexahedra.centres
        reach = 2 * self.section.wall + 4 * self.element_size
        near = np.flatnonzero(np.isfinite(self._own.tree.query(centres, distance_upper_bound=reach)[0]))
        on_face = self._own.locate(centres[near]).outside < 0.05 * self.element_size
        return near[self.locate(centres[near])[0] & on_face]

    @cached_property
    def nodes(self) -> Array:
        return np.unique(self._intact.mechanics.elements[self.elements])

    @cached_property
    def columns(self) -> tuple[Array, Array, Array, Array]:
        """The distinct places (c, 2) of its nodes; and for each node, its place, its height and its axes under load."""
        points = self._face.points[self.nodes]
        _, plan, heights, axes = self.locate(points)
        first, column = distinct(plan.round(5))
        return plan[first], column, heights, axes @ self.turns_at(points).mT

    @cached_property
    def stiffness(self) -> sparse.bsr_array:
        """Among its nodes, along their own axes, as if it were flat."""
        centres = self._intact.mechanics.hexahedra.centres[self.elements]
        return self._intact.laid_flat(self.elements, self.locate(centres)[3] @ self.turns_at(centres).mT)

    def spreading(self, places: Array, heights: Array) -> sparse.csr_array:
        """(n·h, its nodes): the shape functions at these heights (h,) under some points of the face (n, 3)."""
        normals = self.locate(places)[3][:, 2]
        points = places[:, None] + (heights - self.section.wall / 2)[:, None] * normals[:, None]
        return self._intact.mechanics.hexahedra.interpolation(points.reshape(-1, 3), self.elements)[:, self.nodes]

    @cached_property
    def edge_loads(self) -> sparse.csr_array:
        """(3·nodes, edges·2·7): to nodal forces, from six strains and the shear force at each edge's Gauss points."""
        section, ends = self.section, self._face.points[self._edges]
        places = ends[:, :1] + GAUSS[:, None] * np.diff(ends, axis=1)
        shapes = self.spreading(places.reshape(-1, 3), section.heights)
        pulls = np.einsum("eij,sjk->esik", normal_tensors(self.outward), section.stiffnesses).repeat(2, axis=0)
        tractions = np.zeros((len(pulls), len(section.heights), 3, 7))
        tractions[..., :2, :3], tractions[..., :2, 3:6] = pulls, pulls * section.heights[:, None, None]
        tractions[..., 2, 6] = 1 / section.wall
        blocks = (tractions * section.weights[:, None, None]).reshape(len(pulls), -1, 7)
        rows = np.arange(len(blocks) + 1)
        return sparse.kron(shapes.T, np.eye(3), format="csr") @ sparse.bsr_array((blocks, rows[:-1], rows)).tocsr()

    @cached_property
    def outward(self) -> Array:
        """(edges, 2): each edge's normal, as long as the edge."""
        return np.diff(self.border, axis=1)[:, 0, ::-1] * [1, -1]


def normal_tensors(normals: Array) -> Array:
    """(…, 2, 3): from a tensor's xx, yy and xy to its product with each normal (…, 2)."""
    x = normals[..., 0]
    y = normals[..., 1]
    zero = np.zeros(normals.shape[:-1])
    return np.stack([x, zero, y, zero, y, x], axis=-1).reshape(*zero.shape, 2, 3)


def _joined(triangles: Array, among: Array, start: int) -> Array:
    """Which triangles can be reached from one, through some of them."""
    corners, count = triangles[among], triangles.max() + 1
    links = sparse.coo_array(
        (np.ones(2 * len(corners)), (corners[:, 0].repeat(2), corners[:, 1:].ravel())), (count,) * 2
    )
    labels = connected_components(links, directed=False)[1][triangles[:, 0]]
    return among & (labels == labels[start])
