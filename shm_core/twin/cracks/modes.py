"""The modes of all the cracks in one plate, as further unknowns of the twin.

Each is e = ψ − Iψ: a cut's exact field, less what the elements can take of it. Since ψ is in equilibrium, its work on
the elements is that of its tractions T along the plate's edges. So with K the elements' stiffness, and ψ at the nodes,
a mode pushes them with g = Kψ − T, and its own stiffness is a(ψ, ψ) − 2Tψ + ψKψ.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import linalg

from shm_core.records import Array, Crack, Sampling
from shm_core.twin.cracks.back_face import BackFace
from shm_core.twin.cracks.dislocations import Fields
from shm_core.twin.cracks.paths import Line
from shm_core.twin.cracks.plate import GAUSS, Plate, normal_tensors
from shm_core.twin.cracks.through import Through
from shm_core.twin.fem.grid import rigid_motions

BLUNT = 0.15  # of the wall: nearer than this to a tip, the wall no longer thins as in plane stress
NEAR = 2.0  # lengths of an edge, from a cut's end, within which it is integrated in pieces
_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(3)


class Modes:
    def __init__(self, plate: Plate, cracks: Sequence[Crack]) -> None:
        self.plate, self.lines = plate, [Line.of(plate, crack) for crack in cracks]
        self.shapes = [(Through if line.crack.is_through else BackFace)(plate, line) for line in self.lines]
        self._mixing = linalg.block_diag(*(shape.mixing for shape in self.shapes))  # from their modes to the cuts'
        self._exact = np.concatenate([np.full(len(own.mixing), own.dipoles is None) for own in self.shapes])

        places, column, heights, self._axes = plate.columns
        fields = self._fields(places)
        nodal = self._displacements(fields, places, heights, column).swapaxes(1, 2).reshape(3 * len(column), -1)
        tractions, edge_work = self._along_edges()
        forces = plate.stiffness @ nodal - tractions
        cut_work = self._along_cracks()
        stiffness = self._mixing @ (cut_work + edge_work + nodal.T @ forces - tractions.T @ nodal) @ self._mixing.T
        blocks = np.cumsum([0, *(sum(line.cut.counts) for line in self.lines)])
        owns = [cut_work[start:stop, start:stop] for start, stop in zip(blocks, blocks[1:])]
        stiffness += linalg.block_diag(*(shape.stiffening(own) for shape, own in zip(self.shapes, owns)))
        self.stiffness = (stiffness + stiffness.T) / 2

        self.forces = self._balanced(self._mixing @ forces.T)
        self.nodal = self._in_space((self._exact[:, None] * self._mixing) @ nodal.T)
        sources = [shape.dipoles for shape in self.shapes if shape.dipoles is not None]
        self.sources = self.forces.copy() if sources else self.forces  # these drive it, and give what is seen
        if sources:
            self.sources[~self._exact] = self._balanced(np.vstack(sources))

    def _fields(self, places: Array) -> Fields:
        return Fields.joined([line.cut.fields(places) for line in self.lines])

    def _displacements(self, fields: Fields, places: Array, heights: Array, rows: Array | slice = slice(None)) -> Array:
        """(p, k, 3), at `heights` (p,) over some `rows` of the places."""
        section = self.plate.section
        thinning = fields.strain[..., :3] @ section.thinning * self._blunted(places, BLUNT * section.wall)
        per_height = np.dstack([fields.motion[..., 3:], thinning])
        return fields.motion[rows, :, :3] + heights[:, None, None] * per_height[rows]

    def _blunted(self, places: Array, radius: float) -> Array:
        """(p, 1): a factor that keeps a strain finite within this radius of a tip."""
        tips = np.vstack([line.cut.at(np.array([-1.0, 1.0])) for line in self.lines])
        gaps = np.linalg.norm(places[:, None] - tips, axis=2).min(axis=1, keepdims=True)
        return np.sqrt(gaps / np.hypot(gaps, radius))

    def _loads(self, fields: Fields, normals: Array) -> Array:
        """(p, k, 5): what works on the motion, on a cut with these normals (p, 2)."""
        section, tensors = self.plate.section, normal_tensors(normals).mT
        forces = fields.strain[..., :3] @ (section.stretching.stiffness @ tensors)
        moments = fields.strain[..., 3:] @ (section.bending.stiffness @ tensors)
        return np.dstack([forces, fields.shear @ normals[..., None], moments])

    def _along_edges(self) -> tuple[Array, Array]:
        """The nodal forces (3·nodes, k) of the tractions on the plate's edges, and their work on the exact fields."""
        plate = self.plate
        edges, shares, weights = self._edge_quadrature()
        first, last = plate.border[edges].swapaxes(0, 1)
        fields = self._fields(first + shares[:, None] * (last - first))
        loads = self._loads(fields, plate.outward[edges]) * weights[:, None, None]
        values = np.dstack([fields.strain * weights[:, None, None], loads[..., 2:3]]).swapaxes(1, 2)
        linear = (shares[:, None] - GAUSS[::-1]) / (GAUSS - GAUSS[::-1])
        at_gauss = np.add.reduceat(
            linear[..., None, None] * values[:, None], np.flatnonzero(np.diff(edges, prepend=-1))
        )
        work = np.tensordot(loads, fields.motion, ([0, 2], [0, 2]))
        return plate.edge_loads @ at_gauss.reshape(-1, loads.shape[1]), work

    def _edge_quadrature(self) -> tuple[Array, Array, Array]:
        """Each point's edge, its share of the way along that, and its weight. No interval spans a mouth."""
        plate = self.plate
        ends = np.vstack([line.cut.at(np.array([-1, *line.ends, 1])) for line in self.lines])
        gaps = np.linalg.norm(plate.border.mean(axis=1)[:, None] - ends, axis=2).min(axis=1)
        near = np.flatnonzero(gaps < NEAR * np.linalg.norm(plate.outward, axis=1))
        pieces = int(np.clip(6 * plate.element_size / min(line.crack.length for line in self.lines), 5, 40))
        breaks = [np.arange(len(gaps) + 1), (near[:, None] + np.arange(1, pieces) / pieces).ravel()]
        for line in self.lines:
            for end in line.ends[list(line.crack.mouths)]:
                _, edges, shares = plate.crossings(line.cut.at(end + np.array([-0.02, 0.02])))
                breaks.append(edges + shares)
        stops = np.unique(np.concatenate(breaks))
        steps = np.diff(stops)[:, None]
        edges = stops[:-1].astype(int)
        shares = (stops[:-1] - edges)[:, None] + steps * (_POINTS + 1) / 2
        return edges.repeat(len(_POINTS)), shares.ravel(), (steps * _WEIGHTS / 2).ravel()

    def _along_cracks(self) -> Array:
        """(k, k): the work of each mode's tractions on each other's jump."""
        columns = []
        for line in self.lines:
            (t, weights), cut = line.quadrature(), line.cut
            normals, hinges = cut.at(t, 1)[:, ::-1] * [-1, 1], cut.blocks[2]
            forces = self._loads(self._fields(cut.at(t) + 1e-9 * normals), normals)[..., :2]
            normals = np.tile(cut.chord[1, ::-1] * [-1, 1], (len(t), 1))
            moments = self._loads(self._fields(cut.chord[0] + np.outer(t, cut.chord[1]) + 1e-9 * normals), normals)
            jumps = cut.jumps(t) * weights[:, None, None]
            columns.append(-np.tensordot(forces, jumps[:, : hinges.start], ([0, 2], [0, 2])))
            columns.append(-np.tensordot(moments[..., 3:], jumps[:, hinges], ([0, 2], [0, 2])))
        return np.hstack(columns)

    def _in_space(self, local: Array) -> Array:
        """(k, 3·its nodes) along their own axes, to (k, all nodes, 3)."""
        spread = np.zeros((len(local), *self.plate.loaded.shape))
        spread[:, self.plate.nodes] = (local.reshape(len(local), -1, 3).swapaxes(0, 1) @ self._axes).swapaxes(0, 1)
        return spread

    def _balanced(self, local: Array) -> Array:
        """In space. Bent round a curved wall they are out of balance, which is made good where they are greatest."""
        forces = self._in_space(local)
        sizes = (forces**2).sum(axis=2)
        sizes = (sizes / sizes.sum(axis=1, keepdims=True)).sum(axis=0)
        motions = rigid_motions(self.plate.loaded, sizes @ self.plate.loaded / sizes.sum()).reshape(6, -1)
        weighted = motions * sizes.repeat(3)
        excess = np.linalg.solve(weighted @ motions.T, motions @ forces.reshape(len(forces), -1).T)
        return forces - (excess.T @ weighted).reshape(forces.shape)

    @cached_property
    def turning_work(self) -> Array:
        """(k,): takes out of the forces' work what a finite rotation at each crack would put into it."""
        drawn, works = self.plate.drawn, []
        for line, forces in zip(self.lines, self.split(self.sources)):
            turn = self.plate.turns_at(np.array([line.crack.place]))[0]
            works.append(np.tensordot(forces, drawn - drawn @ turn.T))
        return np.concatenate(works)

    def split(self, values: Array) -> list[Array]:
        """(k, …) into each crack's own."""
        return np.split(values, np.cumsum([len(shape.mixing) for shape in self.shapes])[:-1])

    def sampled(self, sampling: Sampling, amplitudes: Array) -> Array:
        """The readings (j, m·c) of what is finer than the elements, for some mixtures (j, k) of the modes."""
        inside, places, heights, axes = self.plate.located(sampling.points)
        strain = sampling.of == "strain"
        values = np.zeros((len(places), len(amplitudes), 3))
        if self._exact.any():
            mixtures = amplitudes @ (self._exact[:, None] * self._mixing)
            values += self._over_strips(places, heights, mixtures, sampling.spacing, strain)
        for shape, own in zip(self.shapes, self.split(amplitudes.T)):
            if isinstance(shape, BackFace):
                values += shape.crease(places, own.T, strain)
        values *= inside[:, None, None]
        if strain:
            values = np.dstack([values, values @ self.plate.section.thinning])
            tensors = values[..., [[0, 2, 0], [2, 1, 0], [0, 0, 3]]] * [[1, 0.5, 0], [0.5, 1, 0], [0, 0, 1]]
            values = (axes.mT[:, None] @ tensors @ axes[:, None]).reshape(*values.shape[:2], 9)
        else:
            values = values @ axes
        return (sampling.weights @ values.swapaxes(1, 2).reshape(-1, len(amplitudes))).T

    def _over_strips(self, places: Array, heights: Array, mixtures: Array, spacing: float, strain: bool) -> Array:
        """(p, j, 3): the exact fields. A point beside a cut stands for a strip that is partly on the other side."""
        shares, places, others = np.ones(len(places)), places.copy(), places.copy()
        for line in self.lines if spacing else ():
            offsets = line.offsets(places)[:, None] / spacing
            near = abs(offsets[:, 0]) < 0.5
            shares[near], side = 0.5 + abs(offsets[near, 0]), np.sign(offsets[near]) * spacing * line.cut.across
            places[near] += (0.25 - abs(offsets[near]) / 2) * side
            others[near] = places[near] - side / 2
        split = shares < 1
        places = np.vstack([places, others[split]])
        heights = np.append(heights, heights[split])
        fields = Fields(*(mixtures @ own for own in vars(self._fields(places)).values()))
        if strain:
            values = fields.strain[..., :3] + heights[:, None, None] * fields.strain[..., 3:]
            values *= self._blunted(places, spacing / 2)[..., None]  # a point stands for the mean around it
        else:
            values = self._displacements(fields, places, heights)
        values, beyond = values[: len(shares)] * shares[:, None, None], values[len(shares) :]
        values[split] += beyond * (1 - shares[split, None, None])
        return values
