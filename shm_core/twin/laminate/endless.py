"""An endless flat laminate with every ply resolved, wave by wave.

Damage acts on it through *channels*: fields a(x, y) that each add a strain (S₀ + S₁ ∂x + S₂ ∂y) a to some plies.
If the plies above an interface slide by δ, they gain the strain of δ. A softened ply gains a strain of its own.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre
from scipy import linalg

from shm_core.records import Array
from shm_core.twin.laminate.layup import Layup
from shm_core.twin.materials import IN_PLANE, VOIGT, in_voigt

Span = tuple[int, int]  # from one plane between laminae to another; if they are the same, a split there

USUAL_UNKNOWNS, HIGHEST_DEGREE = 48, 3  # through the wall, for each component; and of an element
# (3, 6, 3): Voigt's strains from the displacement's slope along z, along x and along y.
SLOPES = np.array([np.eye(6)[VOIGT[axis]].T for axis in (2, 0, 1)])


@dataclass(frozen=True)
class Channels:
    strains: Array  # (laminae, 3, 6, c): S₀, S₁ and S₂ in each lamina
    jumps: Array  # (planes, 3, c): the displacement that each adds outright; at a debond, that of the skin

    @classmethod
    def of(cls, layup: Layup, spans: Sequence[Span]) -> "Channels":
        """For each span in turn: a split's sliding along x and y, or a band's strains xx, yy and xy."""
        count, strains, jumps = len(layup.laminae), [], []
        for low, high in spans:
            width = 2 if low == high else 3
            strains.append(np.zeros((count, 3, 6, width)))
            jumps.append(np.zeros((count + 1, 3, width)))
            if low == high:
                strains[-1][low:, 1:] = SLOPES[1:, :, :2]
                jumps[-1][low if layup.laminae[low].ply else low + 1 :, :2] = np.eye(2)
            for index in range(low, high):
                voigt = in_voigt(layup.laminae[index].elasticity)
                strains[-1][index, 0, IN_PLANE] = np.eye(3)
                strains[-1][index, 0, 2] = -voigt[2, IN_PLANE] / voigt[2, 2]  # it thins freely
        return cls(np.concatenate(strains, axis=-1), np.concatenate(jumps, axis=-1))


def _elements(layup: Layup) -> list[tuple[int, float]]:
    """The lamina and the height of each. A thick lamina, such as a core, has several, thinnest at its sides."""
    thinnest, elements = np.diff(layup.planes).min(), []
    for index, height in enumerate(np.diff(layup.planes)):
        halves = 3.0 ** np.arange(round(np.log(height / thinnest) / np.log(3)))
        shares = np.concatenate([halves, halves[::-1]]) if len(halves) else np.ones(1)
        elements += [(index, height * share / shares.sum()) for share in shares]
    return elements


def _basis(degree: int) -> tuple[Array, Array, Array]:
    """Lagrange's polynomials on (0, 1): their values and slopes (q, degree + 1) at Gauss points, and the weights."""
    points, weights = legendre.leggauss(degree + 1)
    terms = np.linalg.inv(legendre.legvander(np.linspace(-1, 1, degree + 1), degree))
    return legendre.legval(points, terms).T, 2 * legendre.legval(points, legendre.legder(terms)).T, weights / 2


class Endless:
    """For `waves` (n, 2) of the form exp(i k·x), by finite elements through the wall."""

    def __init__(self, layup: Layup, waves: Array) -> None:
        elements = _elements(layup)
        degree = min(math.ceil(USUAL_UNKNOWNS / len(elements)), HIGHEST_DEGREE)
        values, slopes, weights = _basis(degree)
        size, width = 3 * (degree * len(elements) + 1), 3 * (degree + 1)
        self._heights = np.diff(layup.planes)
        self._voigt = np.array([in_voigt(lamina.elasticity) for lamina in layup.laminae])
        self._plane_nodes = degree * np.searchsorted([own for own, _ in elements], range(len(layup.laminae) + 1))
        self._works = np.zeros((3, size, len(layup.laminae), 6))  # of a lamina's stress, on each unknown
        band = np.zeros((3, 3, width, size))
        rows, columns = np.tril_indices(width)
        for number, (index, height) in enumerate(elements):
            strains = np.einsum("aqn,asi->aqsni", [slopes / height, values, values], SLOPES).reshape(3, -1, 6, width)
            weighted = strains * (height * weights)[:, None, None]
            start = 3 * degree * number
            blocks = np.einsum("aqsi,bqsj->abij", weighted, self._voigt[index] @ strains)
            band[:, :, rows - columns, start + columns] += blocks[:, :, rows, columns]
            self._works[:, start : start + width, index] += weighted.sum(axis=1).mT
        factors = np.column_stack([np.ones(len(waves)), 1j * waves])
        self._pairs = factors.conj()[:, :, None] * factors[:, None]
        # Laid end to end, the waves make one banded system.
        stiffness = np.tensordot(self._pairs, band, 2).transpose(1, 0, 2).reshape(width, -1)
        stiffness[0] *= 1 + 1e-14  # a very long wave bends more easily than rounding can show
        self._factor = linalg.cholesky_banded(stiffness, lower=True, check_finite=False)

    def respond(self, channels: Channels) -> tuple[Array, Array]:
        """For one unit of each: the displacements (n, planes, 3, c); and their stiffness (n, c, c) per area."""
        stresses = self._voigt[:, None] @ channels.strains
        forces = np.tensordot(self._pairs, np.einsum("ails,lbsc->abic", self._works, stresses, optimize=True), 2)
        held = np.einsum("l,lasc,lbsd->abcd", self._heights, channels.strains, stresses, optimize=True)
        count = forces.shape[-1]
        moved = -linalg.cho_solve_banded((self._factor, True), forces.reshape(-1, count), check_finite=False)
        moved = moved.reshape(forces.shape)
        on_planes = moved.reshape(len(moved), -1, 3, count)[:, self._plane_nodes] + channels.jumps
        return on_planes, np.tensordot(self._pairs, held, 2) + forces.conj().mT @ moved
