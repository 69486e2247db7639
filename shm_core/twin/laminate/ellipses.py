"""Smooth shapes on an ellipse, which are known in closed form both in the plane and as waves.

On the unit disc, rᵐ (1 − r²)ᵅ Pₙ(1 − 2r²) cos mθ, with Jacobi's polynomial of orders (m, α), has the Fourier transform
2π (−i)ᵐ 2ᵅ Γ(n + α + 1)/n! · J(ρ)/ρᵅ⁺¹ · cos mφ, with Bessel's function of order m + 2n + α + 1 (Sonine's integral).
"""

from functools import cached_property

import numpy as np
from scipy import special

from shm_core.records import Array

RADII = np.arange(0.25, 300, 0.5)  # ρ of the waves over which an energy is summed; finer ones hold under 1% of it
_TABULATED = np.linspace(1e-6, RADII[-1], 6000)


def _disc() -> tuple[Array, Array]:
    """Points (q, 2) and their areas. They crowd towards the rim, where a slope may be as steep as 1/√(1 − r²)."""
    roots, weights = np.polynomial.legendre.leggauss(14)
    arcs = np.pi / 4 * (roots + 1)
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    points = np.sin(arcs)[:, None, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    areas = np.pi / 4 * weights * np.sin(arcs) * np.cos(arcs) * angles[1]
    return points.reshape(-1, 2), areas.repeat(len(angles))


POINTS, AREAS = _disc()


class Shapes:
    """Those with the power `alpha` at the rim, up to a polynomial `degree` and with up to so many `lobes` (m)."""

    def __init__(self, alpha: float, degree: int, lobes: int) -> None:
        pairs = [(m, n) for m in range(lobes + 1) for n in range((degree - m) // 2 + 1)]
        self.alpha = alpha
        self._m, self._n, self._is_sine = np.array([(m, n, sine) for m, n in pairs for sine in range(1 + (m > 0))]).T
        self._orders, self._order = np.unique(self._m + 2 * self._n, return_inverse=True)

    def __len__(self) -> int:
        return len(self._m)

    def _around(self, angles: Array) -> Array:
        waves = np.arange(self._m.max() + 1)[:, None] * angles
        return np.array([np.cos(waves), np.sin(waves)])[self._is_sine, self._m]

    def at(self, points: Array) -> Array:
        """(shapes, q), at points (q, 2) inside the unit disc."""
        (x, y), m, n = points.T, self._m[:, None], self._n[:, None]
        squares = x**2 + y**2
        radial = (
            squares ** (m / 2) * (1 - squares) ** self.alpha * special.eval_jacobi(n, m, self.alpha, 1 - 2 * squares)
        )
        return radial * self._around(np.arctan2(y, x))

    @cached_property
    def sampled(self) -> Array:
        """(3, shapes, q): at `POINTS`, the value and the two slopes."""
        slopes = [(self.at(POINTS + step) - self.at(POINTS - step)) / 2e-8 for step in 1e-8 * np.eye(2)]
        return np.array([self.at(POINTS), *slopes])

    @cached_property
    def _bessel(self) -> Array:
        return special.jv(self._orders[:, None] + self.alpha + 1, _TABULATED) / _TABULATED ** (self.alpha + 1)

    def radial(self, radii: Array) -> Array:
        """(shapes, waves): the factor of each one's transform that depends on ρ."""
        return np.array([np.interp(radii, _TABULATED, row) for row in self._bessel])[self._order]

    def angular(self, angles: Array) -> Array:
        """(shapes, waves): the rest of it, which depends on φ."""
        sizes = 2 * np.pi * 2**self.alpha * special.gamma(self._n + self.alpha + 1) / special.factorial(self._n)
        return (sizes * (-1j) ** self._m)[:, None] * self._around(angles)

    def waves(self, vectors: Array) -> Array:
        """(shapes, waves): the transforms, at wave vectors (waves, 2) of the unit disc."""
        return self.radial(np.hypot(*vectors.T)) * self.angular(np.arctan2(vectors[:, 1], vectors[:, 0]))


SLIDING = Shapes(0.5, 6, 2)  # a crack's faces part as the root of the distance from its front
STRAINING = Shapes(0.0, 2, 1)  # nearly even, as in Eshelby's inclusion
