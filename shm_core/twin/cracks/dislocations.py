"""The exact fields of a cut in an endless anisotropic plate, by Lekhnitskii's complex potentials.

The cut is a polynomial curve in t from −1 to 1. In mode n the jump across it goes as sin(n·arccos t), which has the
square-root form of a crack's opening at both ends. Cauchy's integral of that is (i/2)·Σ ωⁿ over the roots t of
z(t) = z, with ω = t − √(t² − 1). Tensors are listed as xx, yy, xy; a strain's xy is the engineer's.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial import polynomial

from shm_core.records import Array

SPLIT = 1e-5  # of the shear stiffness: parts the double root of an isotropic plate


@dataclass(frozen=True)
class Action:
    """A plate's stretching, or its bending. Its motion is then the displacement, or the rotation −∇w."""

    stiffness: Array  # (3, 3): from the motion's strain to the forces or moments per length
    roots: Array  # (2,): each μ gives fields that are functions of x + μy
    motions: Array  # (roots, 2)

    @classmethod
    def stretching(cls, stiffness: Array) -> Self:
        stiffness = stiffness * (1 + SPLIT * np.diag([0, 0, 1]))
        a = np.linalg.inv(stiffness)
        roots = _upper_roots([a[0, 0], -2 * a[0, 2], 2 * a[0, 1] + a[2, 2], -2 * a[1, 2], a[1, 1]])
        strains = np.column_stack([roots**2, np.ones(2), -roots]) @ a
        return cls(stiffness, roots, np.column_stack([strains[:, 0], strains[:, 1] / roots]))

    @classmethod
    def bending(cls, stiffness: Array) -> Self:
        d = stiffness * (1 + SPLIT * np.diag([0, 0, 1]))
        roots = _upper_roots([d[1, 1], 4 * d[1, 2], 2 * d[0, 1] + 4 * d[2, 2], 4 * d[0, 2], d[0, 0]])
        return cls(d, roots, -np.column_stack([np.ones(2), roots]))

    @property
    def strains(self) -> Array:
        """(roots, 3): for a unit slope of each root's function."""
        along_x, along_y = self.motions.T
        return np.column_stack([along_x, self.roots * along_y, self.roots * along_x + along_y])

    def amounts(self, jump: Array) -> Array:
        """(roots,): of each root's function, for this jump (2,) in the motion and no load on the cut."""
        resultants = self.strains @ self.stiffness
        loads = np.column_stack([-resultants[:, 0] / self.roots, resultants[:, 1]])
        system = np.hstack([self.motions, loads / abs(self.stiffness).max()]).T
        parts = np.linalg.solve(np.hstack([system.real, -system.imag]), [*jump, 0, 0])
        return parts[:2] + 1j * parts[2:]


def _upper_roots(coefficients: list[float]) -> Array:
    roots = np.roots(coefficients)
    return roots[roots.imag > 0]


@dataclass(frozen=True)
class Fields:
    """Of k modes at p places."""

    motion: Array  # (p, k, 5): u, v, w and the rotations that move a point at height z by z times them along x and y
    strain: Array  # (p, k, 6): of the middle surface, and then per unit of height
    shear: Array  # (p, k, 2): the transverse force per length, on cuts across x and across y

    @classmethod
    def joined(cls, some: list["Fields"]) -> "Fields":
        return cls(*(np.concatenate(arrays, axis=1) for arrays in zip(*(vars(own).values() for own in some))))


@dataclass(frozen=True)
class Cut:
    """Its modes open it, then slide it, then hinge it. A hinge is straight, along the `chord`."""

    stretching: Action
    bending: Action
    curve: Array  # (2 or 4, 2): the coefficients of x(t) and y(t), rising
    chord: Array  # (2, 2): likewise
    counts: tuple[int, int, int]

    @property
    def along(self) -> Array:
        return self.chord[1] / np.linalg.norm(self.chord[1])

    @property
    def across(self) -> Array:
        """To the left. A jump is the left side's motion less the right side's."""
        return self.along[::-1] * [-1, 1]

    @property
    def blocks(self) -> list[slice]:
        ends = np.cumsum([0, *self.counts])
        return [slice(start, stop) for start, stop in zip(ends, ends[1:])]

    def at(self, t: Array, order: int = 0) -> Array:
        """Places (…, 2) on the curve, or their derivatives."""
        return np.moveaxis(polynomial.polyval(t, polynomial.polyder(self.curve, order)), 0, -1)

    def jumps(self, t: Array) -> Array:
        """(p, k, 2): of the displacement, or for a hinge of the rotation."""
        angles = np.arccos(t)[:, None, None]
        shapes = (np.sin(angles * np.arange(1, count + 1)[:, None]) for count in self.counts)
        return np.hstack([shape * way for shape, way in zip(shapes, (self.across, self.along, self.across))])

    def fields(self, places: Array) -> Fields:
        fields = Fields(*(np.zeros((len(places), sum(self.counts), size)) for size in (5, 6, 2)))
        self._stretch(places, fields)
        if self.counts[2]:
            self._bend(places, fields)
        return fields

    def _stretch(self, places: Array, fields: Fields) -> None:
        action, orders = self.stretching, np.arange(1, max(self.counts[:2]) + 1)
        values, slopes = np.zeros((2, len(places), len(orders), 2), complex)
        for index, root in enumerate(action.roots):
            for omega, radical, speed in _preimages(self.curve @ [1, root], places @ [1, root]):
                powers = _powers(omega, len(orders))
                values[..., index] += powers
                slopes[..., index] -= powers * orders / (radical * speed)[:, None]
        for block, count, way in zip(self.blocks, self.counts, (self.across, self.along)):
            amounts = 0.5j * action.amounts(way)[:, None]
            fields.motion[:, block, :2] = _real_sum(values[:, :count], amounts * action.motions)
            fields.strain[:, block, :3] = _real_sum(slopes[:, :count], amounts * action.strains)

    def _bend(self, places: Array, fields: Fields) -> None:
        action = self.bending
        block = self.blocks[2]
        orders = np.arange(1, self.counts[2] + 1)
        integrals, values, slopes, curls = np.zeros((4, len(places), len(orders), 2), complex)
        for index, root in enumerate(action.roots):
            [(omega, radical, speed)] = _preimages(self.chord @ [1, root], places @ [1, root])
            powers, radical = _powers(omega, len(orders) + 1), radical[:, None]
            antiderivatives = np.column_stack([np.log(omega), powers / np.arange(1, len(orders) + 2)])
            integrals[..., index] = speed / 2 * (antiderivatives[:, 2:] - antiderivatives[:, :-2])
            values[..., index] = powers[:, :-1]
            slopes[..., index] = slope = -powers[:, :-1] * orders / (radical * speed)
            curls[..., index] = -slope * (orders + (radical + omega[:, None]) / radical) / (radical * speed)
        amounts = 0.5j * action.amounts(self.across)[:, None]
        moments = action.strains @ action.stiffness
        shears = moments[:, [0, 2]] + action.roots[:, None] * moments[:, [2, 1]]  # Q = ∇·M
        fields.motion[:, block, 2:3] = _real_sum(integrals, amounts)
        fields.motion[:, block, 3:] = _real_sum(values, amounts * action.motions)
        fields.strain[:, block, 3:] = _real_sum(slopes, amounts * action.strains)
        fields.shear[:, block] = _real_sum(curls, amounts * shears)


def _real_sum(functions: Array, factors: Array) -> Array:
    """The real part of (p, n, roots) times (roots, c)."""
    pairs = np.stack([factors.real, -factors.imag], axis=1).reshape(4, -1)
    parts = np.ascontiguousarray(functions).view(float).reshape(-1, 4)
    return (parts @ pairs).reshape(*functions.shape[:2], pairs.shape[1])


def _powers(omega: Array, count: int) -> Array:
    return np.cumprod(np.broadcast_to(omega[:, None], (len(omega), count)), axis=1)


def _preimages(curve: Array, places: Array) -> list[tuple[Array, Array, Array]]:
    """For each root t of z(t) = z: ω, √(t² − 1) and z′(t)."""
    offsets, found = places - curve[0], []
    for scaled in [curve[1]] if len(curve) == 2 else _cubic_roots(curve, offsets):
        inverse = scaled / offsets  # 1/t, in which the square root's own cut is the curve
        root = np.sqrt(1 - inverse**2)
        speed = polynomial.polyval(1 / inverse, polynomial.polyder(curve)) if len(curve) > 2 else curve[1]
        found.append((inverse / (1 + root), root / inverse, speed))
    return found


def _cubic_roots(curve: Array, offsets: Array) -> list[Array]:
    """Of r³ − z₁r² − z₂Δr − z₃Δ² = 0, where r = Δ/t: the largest by Cardano, and the small ones from that by Vieta."""
    a, b, c = -curve[1], -curve[2] * offsets, -curve[3] * offsets**2
    p, q = b / 3 - a**2 / 9, a**3 / 27 - a * b / 6 + c / 2
    cube = -q * (1 + np.sqrt(1 + p**3 / q**2))
    turned = cube[:, None] ** (1 / 3) * np.exp(2j * np.pi / 3 * np.arange(3))
    roots = turned - p[:, None] / turned - a / 3
    largest = roots[np.arange(len(roots)), abs(roots).argmax(axis=1)]
    product = -c / largest
    total = (b - product) / largest
    second = total / 2 * (1 + np.sqrt(1 - 4 * product / total**2))
    return [largest, second, product / second]
