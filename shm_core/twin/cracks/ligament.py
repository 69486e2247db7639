"""A crack that reaches only part of the way through an endless wall of one material, solved in three dimensions.

It opens by √(1 − ξ² − η²) times a polynomial, with ξ along it and η up from the back face, both 1 on its front.
Mirrored in the two faces, that is a Fourier series in an endless solid (Mura, Micromechanics of Defects in Solids,
chapter 1). The normal stress that this leaves on the faces is then taken off by Lamb's solution for a layer.
"""

from functools import cache

import numpy as np

from shm_core.records import Array
from shm_core.twin.materials import Material

POWERS = np.array([(i, j) for i in range(4) for j in range(4) if i + j < 4])  # of ξ and η, in each mode
FINEST = 40.0  # radians of a wave across a half axis. The energy in finer ones equals that in the last octave
ROWS, WAVES, CROSS_WAVES = 40, 56, 24  # Gauss points
SHARPEST = 5.0  # radians of a wave across the blur's width: the finest in a crease


def polynomials(along: Array, up: Array) -> Array:
    """(…, modes)."""
    return along[..., None] ** POWERS[:, 0] * up[..., None] ** POWERS[:, 1]


def openings(along: Array, up: Array) -> Array:
    return np.sqrt((1 - along**2 - up**2).clip(0))[..., None] * polynomials(along, up)


def rows(along: Array, count: int = 12) -> tuple[Array, Array]:
    """Gauss points η (n, count) from the back face to the front at each ξ, and the modes' weighted openings there."""
    points, weights = np.polynomial.legendre.leggauss(count)
    angles = np.pi / 4 * (points + 1)
    top = np.sqrt((1 - along**2).clip(0))[:, None]
    up = top * np.sin(angles)
    return up, (np.pi / 4 * weights * top * np.cos(angles))[..., None] * openings(along[:, None], up)


@cache
def _transforms(mirrored: bool) -> tuple[Array, Array, Array, Array]:
    """Waves along ξ with their weights, values of η, and each mode's weighted transform (waves, η, modes) there."""
    points, weights = np.polynomial.legendre.leggauss(ROWS)
    angles = np.pi / 4 * (points + 1)
    up, half = np.sin(angles), np.cos(angles)
    along = half[:, None] * np.sin(angles)
    measure = np.outer(*[np.pi / 4 * weights * half] * 2) * half[:, None]
    weighted = measure[..., None] * openings(along, up[:, None])
    points, weights = np.polynomial.legendre.leggauss(WAVES)
    waves = FINEST * (points + 1) ** 2 / 4
    steps = FINEST * (points + 1) / 2 * weights
    even, odd = (2 * np.einsum("kuv,uvm->kum", f(waves[:, None, None] * along), weighted) for f in (np.cos, np.sin))
    return waves, steps, up, even if mirrored else np.where(POWERS[:, 0] % 2, odd, even)


class Ligament:
    """Over one crack. If `mirrored`, the crack is one half of an ellipse whose modes are the same on both sides."""

    def __init__(self, half_length: float, depth: float, wall: float, material: Material, mirrored: bool) -> None:
        self._half_length, self._depth, self._wall, self._mirrored = half_length, depth, wall, mirrored
        self._ratio = material.poissons_ratio
        self._modulus = material.youngs_modulus / (1 - material.poissons_ratio**2)
        waves, steps, up, transforms = _transforms(mirrored)
        orders = np.arange(max(int(FINEST * wall / (np.pi * depth)), 8))
        self._kx = waves / half_length
        self._steps = steps / half_length
        self._kz = np.pi * orders / wall
        self._per_order = np.where(orders, 2, 1) / wall
        cosines = self._per_order[:, None] * np.cos(np.outer(self._kz, depth * up))
        self._terms = half_length * depth * cosines @ transforms  # (kx, kz, modes)
        self._odd = (POWERS[:, 0] % 2 == 1) & (not mirrored)

    def _face_loads(self, ky: Array) -> tuple[Array, Array]:
        """The outward pull (kx, ky, modes) that frees the front face: as the wall is squeezed, and as it is bent."""
        kx, ky, kz, ratio = self._kx[:, None, None], ky[:, None], self._kz, self._ratio
        stress = (1 - ratio) * (ky * kz) ** 2 + ratio * (kx**2 + kz**2) * (kx**2 + ky**2)
        stress *= self._modulus / (kx**2 + ky**2 + kz**2) ** 2
        return stress[..., ::2] @ self._terms[:, ::2], -stress[..., 1::2] @ self._terms[:, 1::2]

    def _layer(self, ky: Array) -> list[tuple[Array, Array]]:
        """For each of those: the face's deflection (kx, ky) and its stress along the wave, under a unit pull."""
        q = np.hypot(self._kx[:, None], ky)
        qt = np.minimum(q * self._wall, 50)
        plus = np.sinh(qt) + qt
        minus = np.where(qt < 0.01, qt**3 / 6, np.sinh(qt) - qt)
        scale = 4 / (self._modulus * q)
        return [
            (scale * np.sinh(qt / 2) ** 2 / plus, minus / plus),
            (scale * np.cosh(qt / 2) ** 2 / minus, plus / minus),
        ]

    def stiffness(self) -> Array:
        """(modes, modes)."""
        fineness = np.hypot(self._kx[:, None] * self._half_length, self._kz * self._depth) / FINEST
        tail = np.interp(fineness, [0.4, 0.6, 0.85, 1.0], [1, 2.1, 2.1, 0])
        energies = self._modulus / 4 * np.hypot(self._kx[:, None], self._kz) / self._per_order * tail
        whole = _squared(self._terms, energies * self._steps[:, None])
        logs, step = np.linspace(np.log(1e-5), np.log(2 * FINEST * self._wall / self._depth), 36, retstep=True)
        ky = np.exp(logs) / self._wall
        for loads, (deflection, _) in zip(self._face_loads(ky), self._layer(ky)):
            whole -= _squared(loads, 2 / np.pi * deflection * np.outer(self._steps, ky * step))
        return whole * (self._odd[:, None] == self._odd) / np.pi / (2 if self._mirrored else 1)

    def intensities(self, angles: Array) -> Array:
        """(n, modes): K_I in MPa√mm on the front, where ξ = cos and η = sin. There the opening is 8K/E′·√(r/2π)."""
        along, up = np.cos(angles), np.sin(angles)
        steepness = np.hypot(along / self._half_length, up / self._depth)
        return self._modulus / 4 * np.sqrt(np.pi * steepness)[:, None] * polynomials(along, up)

    def crease(self, places: Array, mixtures: Array, blur: float, strain: bool) -> Array:
        """(p, j, 3): what the front face does beyond what it would if the crack were blurred across by this width.

        That is u, v and w along and across the crack, or the three strains, at places (p, 2) from its middle.
        """
        points, weights = np.polynomial.legendre.leggauss(CROSS_WAVES)
        ky = SHARPEST / blur * (points + 1) / 2
        steps = SHARPEST / blur * weights / 2
        kx, ratio = self._kx[:, None], self._ratio
        squared = kx[..., None] ** 2 + ky[:, None] ** 2 + self._kz**2
        # u = −∇Φ along each axis, and w itself.
        lengthwise = (-1) ** np.arange(len(self._kz)) * (ratio - ky[:, None] ** 2 / squared) / (1 - ratio) / squared
        crosswise = lengthwise + 2 * (-1) ** np.arange(len(self._kz)) / squared
        spectra = np.array([lengthwise @ self._terms, crosswise @ self._terms, 0 * lengthwise @ self._terms])
        for loads, (deflection, stress) in zip(self._face_loads(ky), self._layer(ky)):
            spectra[:2] += ((stress - ratio / (1 - ratio)) / self._modulus / (kx**2 + ky**2))[..., None] * loads
            spectra[2] += deflection[..., None] * loads
        window = (1 - np.exp(-((blur * ky) ** 2) / 2)) * np.exp(-2 * (np.hypot(kx, ky) * blur / SHARPEST) ** 6)
        spectra = spectra * (window * np.outer(self._steps, steps) / np.pi**2)[..., None]
        along, across, normal = spectra @ (mixtures * np.where(self._odd, -1j, 1)).T
        kx = kx[..., None]
        ky_ = ky[:, None]
        even = np.cos(places[:, 1:] * ky)
        odd = np.sin(places[:, 1:] * ky)
        if strain:
            parts = (kx**2 * along, even), (ky_**2 * across, even), (1j * kx * ky_ * (along + across), odd)
        else:
            parts = (-1j * kx * along, even), (ky_ * across, odd), (normal, even)
        waves = np.hstack([np.cos(places[:, :1] * self._kx), -np.sin(places[:, :1] * self._kx)])
        summed = ((waves @ np.vstack([own.real, own.imag]).reshape(waves.shape[1], -1), shape) for own, shape in parts)
        return np.dstack([(shape[:, None] @ own.reshape(len(places), len(ky), -1))[:, 0] for own, shape in summed])


def _squared(values: Array, weights: Array) -> Array:
    """(m, m): the weighted sum of the outer products of values (…, m)."""
    flat = values.reshape(-1, values.shape[-1])
    return flat.T * weights.ravel() @ flat
