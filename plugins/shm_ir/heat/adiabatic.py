"""A map with no phase, of heat that stays where it is made. Whatever blurred it, a lens or a filter, is fitted."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from shm_core.records import Array, Channel, Sampling
from shm_ir.heat.face import Face
from shm_ir.heat.law import Quality, face_tensors, in_space, strain_rows
from shm_ir.heat.model import Model, Unknown

USUAL_BLUR, MOST_BLUR = 0.7, 1.0  # mm of standard deviation, unless the cells are smaller
PASSES = 3
NEGLIGIBLE = 0.15  # of a cell


@dataclass(frozen=True, eq=False)
class Adiabatic(Model):
    tensors: Array
    rows: sparse.csr_array  # (3·t, 3·nodes): to the signal at the face's points

    @classmethod
    def of(cls, face: Face, channel: Channel, quality: Quality) -> "Adiabatic":
        tensors = face_tensors(face.twin, channel, quality).sum(axis=0)
        cell = face.twin.surface.element_size
        blur = Unknown("variance of the blur", "mm²", min(USUAL_BLUR, 0.6 * cell) ** 2, min(MOST_BLUR, cell) ** 2)
        rows = strain_rows(face.twin, tensors)[np.arange(len(tensors)).repeat(3)]
        return cls(face, (blur,) if NEGLIGIBLE * cell < MOST_BLUR else (), (), tensors, rows)

    @property
    def _area(self) -> float:
        return sum(own.value for own in self.unknowns) / 2

    def operator(self, mixing: sparse.csr_array) -> Any:
        return self.face.spread(mixing, self.rows, self._area, PASSES)

    def sampling(self, mixing: sparse.csr_array) -> Sampling:
        return self.face.sampling(mixing, in_space(self.face.twin, self.tensors), self._area, PASSES)

    def spreading(self, signal: Array, laplacian: sparse.csr_array) -> Array:
        return np.tile(laplacian @ signal / 2, (len(self.unknowns), 1))

    @property
    def per_strain(self) -> float:
        return float(np.linalg.norm(self.tensors, axis=(1, 2)).mean())
