"""What the three ways from strain to signal have in common."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from shm_core.records import Array, Defect, Figure, Sampling
from shm_ir.channels import as_signal
from shm_ir.heat.face import Face


@dataclass(frozen=True)
class Unknown:
    """A figure of the part or the camera that is fitted."""

    name: str
    unit: str
    value: float
    error: float  # standard deviation; of its logarithm, if it is `relative`
    relative: bool = False

    def moved(self, step: float) -> Self:
        return replace(self, value=self.value * float(np.exp(step)) if self.relative else max(self.value + step, 0.0))

    @property
    def figure(self) -> Figure:
        return Figure(self.name, self.unit, self.value, self.value if self.relative else 1.0)

    def beyond(self, other: Self) -> float:
        return float(np.log(self.value / other.value)) if self.relative else self.value - other.value


def mixing_of(phasors: Sequence[complex] | Array, count: int) -> sparse.csr_array:
    """(m·c, m): each channel is the part of a complex reading that lies along its phasor."""
    return sparse.kron(sparse.eye_array(count), np.conj(phasors)[:, None], format="csr")


@dataclass(frozen=True, eq=False)
class Model:
    """The complex signal at a face's readings, in a part with these defects."""

    face: Face
    unknowns: tuple[Unknown, ...]
    defects: tuple[Defect, ...]

    def holding(self, defects: Sequence[Defect]) -> Self:
        """The same, if no defect is in the heat's way."""
        return self

    def operator(self, mixing: sparse.csr_array) -> Any:
        """(m·c, 3·nodes): from displacements to channels."""
        raise NotImplementedError

    def sampling(self, mixing: sparse.csr_array) -> Sampling:
        raise NotImplementedError

    @property
    def per_strain(self) -> float:
        raise NotImplementedError

    def signal(self, displacement: Array) -> Array:
        """(m,)."""
        operator = self.operator(mixing_of([1, 1j], self.face.of_nodes.shape[0]))
        return as_signal((operator @ displacement.ravel()).reshape(-1, 2))

    def slopes(self, displacement: Array) -> Array:
        """(unknowns, m): how the signal changes with each."""
        signal, slopes = self.signal(displacement), []
        for index, own in enumerate(self.unknowns):
            step = 0.02 * own.error
            unknowns = (*self.unknowns[:index], own.moved(step), *self.unknowns[index + 1 :])
            slopes.append((replace(self, unknowns=unknowns).signal(displacement) - signal) / step)
        return np.reshape(slopes, (-1, len(signal)))

    def spreading(self, signal: Array, laplacian: sparse.csr_array) -> Array:
        """(unknowns, m): roughly the same for a further signal, from its shape alone. `laplacian` is (m, m)."""
        return np.zeros((len(self.unknowns), len(signal)))

    def unevenness(self, displacement: Array, waves: int) -> Array:
        """(k, m): smooth ways in which a sound part's signal varies, at one deviation each; so many for each cause."""
        return np.zeros((0, self.face.of_nodes.shape[0]), complex)

    def change(self, before: Sequence[Defect], after: Sequence[Defect], displacement: Array) -> Array:
        """(m,): what it does to the signal of given displacements, if the defects go from one set to the other."""
        return np.zeros(self.face.of_nodes.shape[0], complex)

    def narrowing(self, displacement: Array) -> Array:
        """(m,): and what a unit more of Poisson's ratio does, where that matters."""
        return np.zeros(self.face.of_nodes.shape[0], complex)
