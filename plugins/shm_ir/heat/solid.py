"""Conduction through a part of one material, on the twin's own elements.

At the angular frequency ω, with the diffusivity a and l² = a/iω, the temperature obeys T − l²∇²T = s. The source s is
the change that the stress sum would bring with no conduction, and no heat leaves the part within a cycle.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.spatial import KDTree

from shm_core.records import Array, Channel, Defect, Sampling
from shm_core.twin import Assembler, SparseFactor, Twin
from shm_ir.heat.face import Face, Solved, factored
from shm_ir.heat.law import Quality, face_tensors
from shm_ir.heat.model import Model
from shm_ir.heat.properties import capacity_of, conductivity_of, squared_length
from shm_ir.heat.through_wall import matched_length

DEEP = 8.0  # times |l|: what lies farther from every reading adds under a hundredth


@dataclass(frozen=True)
class Tables:
    """Integrals over the solid part of e elements, for each pair of their k shape functions."""

    mass: Array  # (e, k, k)
    along: Array  # of their gradients' product along the nearest face
    through: Array  # and along its normal
    source: Array  # (e, k, k, 3): of the first times the source that the second's displacement makes

    def conduction(self, along: complex, through: Array) -> Array:
        return self.mass + along * self.along + through[:, None, None] * self.through


def _bulk(twin: Twin) -> float:
    """The stress sum per change of volume, over that per change of area in plane stress."""
    ratio = twin.material.poissons_ratio
    return (1 - ratio) / (1 - 2 * ratio)


class Body:
    """The elements that heat can reach the readings from."""

    def __init__(self, face: Face, per_strain: float, depth: float) -> None:
        twin, surface = face.twin, face.twin.surface
        self._twin = twin
        self._per_strain = per_strain
        self._hexahedra = twin.respond().mechanics.hexahedra
        corners, centres = self._hexahedra.corners, self._hexahedra.centres
        gaps = KDTree(twin.part.nodes[np.unique(face.of_nodes.indices)]).query(centres)[0]
        self.elements = np.flatnonzero(gaps < depth + np.linalg.norm(corners - centres[:, None], axis=2).max(axis=1))
        self.nodes, numbers = np.unique(self._hexahedra.elements[self.elements], return_inverse=True)
        self.assembler = Assembler(numbers, len(self.nodes))
        self.reading = face.of_nodes[:, self.nodes]
        nearest = surface.tree.query(centres[self.elements])[1]
        self._normals, self._walls = surface.normals[nearest], surface.thickness[nearest]
        self._heights = np.ptp(corners[self.elements] @ self._normals[..., None], axis=1)[:, 0]
        self._linear = numbers.shape[1] == 8
        self._whole = self.tables(np.arange(len(self.elements)))
        self.like: SparseFactor | None = None  # lends its ordering

    def through(self, squared: complex) -> Array:
        """(e,): l² along the face's normal."""
        return matched_length(squared, self._heights, self._walls, 1 if self._linear else 2)

    def cut_by(self, voids: Sequence[Defect]) -> Array:
        return np.flatnonzero(np.isin(self.elements, self._hexahedra.touched(voids)))

    def with_voids(self, voids: Sequence[Defect]) -> Tables:
        if not len(cut := self.cut_by(voids)):
            return self._whole
        tables = Tables(*(own.copy() for own in vars(self._whole).values()))
        for whole, left in zip(vars(tables).values(), vars(self.tables(cut, voids)).values()):
            whole[cut] = left
        return tables

    def tables(self, some: Array, voids: Sequence[Defect] = ()) -> Tables:
        hexahedra, elements, count = self._hexahedra, self.elements[some], self._hexahedra.elements.shape[1]
        mass, along, through = np.zeros((3, len(some), count, count))
        tables = Tables(mass, along, through, np.zeros((len(some), count, count, 3)))
        weights = hexahedra.solid_weights(elements, voids) if voids else None
        for rows, values, gradients, measure in hexahedra.quadrature(elements, weights):
            own = np.ix_(rows, *[np.arange(values.shape[1])] * 2)
            weighted = (values * measure[..., None]).mT
            tables.mass[own] = weighted @ values
            outward = (gradients @ self._normals[some[rows], None, :, None])[..., 0]
            tables.through[own] = (outward * measure[..., None]).mT @ outward
            flat = gradients.swapaxes(1, 2).reshape(len(rows), values.shape[1], -1)
            tables.along[own] = (flat * measure.repeat(3, axis=1)[:, None]) @ flat.mT - tables.through[own]
            source = self._sources(elements[rows], gradients, measure)
            tables.source[own] = (weighted @ source.reshape(*measure.shape, -1)).reshape(*flat.shape[:2], -1, 3)
        return tables

    def _sources(self, elements: Array, gradients: Array, measure: Array) -> Array:
        """(e, q, k, 3): s at each point, for a unit of each nodal displacement."""
        twin, bulk = self._twin, _bulk(self._twin)
        mean = np.einsum("eq,eqki->eki", measure / measure.sum(axis=1, keepdims=True), gradients)[:, None]
        # An eight-node element's bubbles relieve the stress along any direction in which it varies.
        dilation = bulk * mean + (1 if self._linear else bulk) * (gradients - mean)
        if twin.spec.analysis.stress_stiffening:  # Green's strain, as on the face
            moved = twin.respond().displacement[self._hexahedra.elements[elements, : gradients.shape[2]]]
            dilation += dilation @ (mean.mT @ moved[:, None]) / 2
        return self._per_strain * dilation

    def matrix(self, blocks: Array) -> sparse.csr_array:
        assembler = self.assembler
        summed = assembler.blocks(blocks, np.arange(len(blocks)))
        return sparse.csr_array((summed, assembler.columns, assembler.row_starts))

    def source(self, blocks: Array) -> sparse.csr_array:
        """(its nodes, 3·nodes)."""
        assembler = self.assembler
        summed = assembler.blocks(blocks, np.arange(len(blocks))).ravel()
        columns = (3 * self.nodes[assembler.columns, None] + np.arange(3)).ravel()
        return sparse.csr_array(
            (summed, columns, 3 * assembler.row_starts), (len(self.nodes), self._twin.part.nodes.size)
        )


@dataclass(frozen=True, eq=False)
class Solid(Model):
    """Its one unknown is the conductivity. A crack is taken to conduct: one that only opens has no heat to stop."""

    body: Body
    tensors: Array
    frequency: float

    @classmethod
    def of(cls, face: Face, channel: Channel, quality: Quality, frequency: float) -> "Solid":
        material = face.twin.material
        tensors = face_tensors(face.twin, channel, quality).sum(axis=0)
        conductivity = conductivity_of(material)
        farthest = squared_length(conductivity.moved(conductivity.error).value, capacity_of(material), frequency)
        body = Body(face, float(tensors[0, 0, 0]), DEEP * abs(farthest) ** 0.5)
        return cls(face, (conductivity,), (), body, tensors, frequency)

    @property
    def _twin(self) -> Twin:
        return self.face.twin

    @property
    def _squared(self) -> complex:
        return squared_length(self.unknowns[0].value, capacity_of(self._twin.material), self.frequency)

    @cached_property
    def _through(self) -> Array:
        return self.body.through(self._squared)

    @cached_property
    def _voids(self) -> tuple[Defect, ...]:
        return (*self._twin.respond().voids, *self.defects)

    @cached_property
    def _tables(self) -> Tables:
        return self.body.with_voids(self._voids)

    @cached_property
    def _source(self) -> sparse.csr_array:
        return self.body.source(self._tables.source)

    @cached_property
    def _factor(self) -> SparseFactor:
        body = self.body
        body.like = factored(body.matrix(self._tables.conduction(self._squared, self._through)), body.like)
        return body.like

    def _temperatures(self, displacement: Array) -> Array:
        return self._factor.solve((self._source @ displacement.ravel()).astype(complex)[None])[0]

    def _read(self, heat: Array) -> Array:
        return self.body.reading @ self._factor.solve(heat[None])[0]

    def holding(self, defects: Sequence[Defect]) -> "Solid":
        volumes = tuple(own for own in defects if own.body == "volume")
        return self if volumes == self.defects else replace(self, defects=volumes)

    def operator(self, mixing: sparse.csr_array) -> Any:
        return Solved(mixing @ self.body.reading, self._factor.solve, self._source)

    def sampling(self, mixing: sparse.csr_array) -> Sampling:
        dilation = self.tensors[:, :1, :1] * _bulk(self._twin) * np.eye(3)
        return self.face.sampling(mixing, dilation, self._squared)

    @property
    def per_strain(self) -> float:
        return float(np.linalg.norm(self.tensors[0]))

    def slopes(self, displacement: Array) -> Array:
        step, tables = 0.01, self._tables
        more = replace(self, unknowns=(self.unknowns[0].moved(step),))
        blocks = tables.conduction(self._squared, self._through) - tables.conduction(more._squared, more._through)
        return self._read(self.body.matrix(blocks) @ self._temperatures(displacement))[None] / step

    def spreading(self, signal: Array, laplacian: sparse.csr_array) -> Array:
        return (spsolve(sparse.eye_array(len(signal)) - self._squared * laplacian, signal) - signal)[None]

    def change(self, before: Sequence[Defect], after: Sequence[Defect], displacement: Array) -> Array:
        """To first order."""
        body, own_voids = self.body, self._twin.respond().voids
        swapped = [[*own_voids, *(own for own in some if own.body == "volume")] for some in (before, after)]
        if not len(cut := body.cut_by(list(set(swapped[0]) ^ set(swapped[1])))):
            return super().change(before, after, displacement)
        corners, heat = body.assembler.elements[cut], np.zeros(len(body.nodes), complex)
        moved = displacement[body.nodes[corners]]
        temperatures = self._temperatures(displacement)[corners]
        for sign, voids in zip((-1, 1), swapped):
            tables = body.tables(cut, voids)
            made = np.einsum("eabi,ebi->ea", tables.source, moved)
            taken = np.einsum("eab,eb->ea", tables.conduction(self._squared, self._through[cut]), temperatures)
            np.add.at(heat, corners, sign * (made - taken))
        return self._read(heat)

    def narrowing(self, displacement: Array) -> Array:
        """The stress sum is E/(1 − 2ν) times the change of volume."""
        return 2 / (1 - 2 * self._twin.material.poissons_ratio) * self.signal(displacement)
