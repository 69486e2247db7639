"""Quadratic elements, whole or partly cut away.

The elements that a void cuts are integrated on many Gauss points, each weighted by how much of its own small cell is
left, so the response is smooth in the void's size and place.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial, reduce

import numpy as np

from shm_core.errors import ShmError
from shm_core.io.fe.shapes import Shape
from shm_core.records import Array, Defect, Thinning
from shm_core.twin.fem.hexahedra import VOID_STIFFNESS, Hexahedra, Integrals, inverted, stiffness_blocks
from shm_core.twin.mesh.cells import Cells, Rule, gauss_rule, shape_functions

CUT_ORDER = 5  # Gauss points along each edge of the cube
WHOLE_RULE, CUT_RULE = partial(gauss_rule, order=3), partial(gauss_rule, order=CUT_ORDER)
Rules = Callable[[Shape], Rule]
CHUNK = 8000  # points at a time, which stay in the processor's cache
FLUSH, OVERSHOOT = 0.06, 4  # within this share of the wall from a face, a void goes on by that many times as far


class QuadraticElements(Hexahedra):
    NEWTON_STEPS, LOWEST = 5, -0.998  # at −1 the cube may collapse

    def __init__(self, cells: Cells, elasticity: Array, wall_under: Callable[[Defect], float]) -> None:
        self.cells, self.elasticity, self._wall_under = cells, elasticity, wall_under
        self._taken = lru_cache(100)(self._taken_by)  # a fit asks again and again for the voids that it does not move
        self.elements, self.corners = cells.elements, cells.nodes[cells.elements]
        self.centres = self.corners.mean(axis=1)
        self._radii = np.linalg.norm(self.corners - self.centres[:, None], axis=2).max(axis=1)
        self.whole = self.integrate(np.arange(len(self.corners)))

    def shapes(self, elements: Array, natural: Array) -> tuple[Array, Array]:
        values = np.zeros(self.elements[elements].shape)
        slopes = np.zeros((len(elements), 3, self.elements.shape[1]))
        for kind, shape in enumerate(self.cells.shapes):
            own = self.cells.kinds[elements] == kind
            values[own, : shape.slots], slopes[own, :, : shape.slots] = shape_functions(shape, (natural[own] + 1) / 2)
        return values, slopes / 2

    def batches(self, elements: Array, rule_of: Rules, positions: Array) -> Iterator[tuple[Array, Rule, Array]]:
        """Some at a time, of one shape: their rows in `elements`, their rule, and their nodes' `positions`."""
        for kind, shape in enumerate(self.cells.shapes):
            rows = np.flatnonzero(self.cells.kinds[elements] == kind)
            rule = rule_of(shape)
            size = CHUNK // len(rule.weights)
            for start in range(0, len(rows), size):
                some = rows[start : start + size]
                yield some, rule, positions[elements[some], : shape.slots]

    def sampled(self, elements: Array, rule_of: Rules) -> Iterator[tuple[Array, Array, Array]]:
        """For each batch: its rows, the shape functions' gradients (e, q, k, 3), and the points' volumes (e, q)."""
        for rows, rule, nodes in self.batches(elements, rule_of, self.corners):
            inverses, determinants = inverted(apply(rule.slopes, nodes))
            folded = np.flatnonzero((determinants * rule.weights < 0).any(axis=1) | ~determinants.all(axis=1))
            if len(folded):
                place = ", ".join(f"{value:z.4g}" for value in nodes[folded[0]].mean(axis=0))
                raise ShmError(f"the element at ({place}) mm is flat or inverted; mesh the part more finely there")
            if self.turns is not None:
                inverses = inverses @ self.turns[elements[rows], None].mT
            yield rows, rule.slopes.swapaxes(1, 2) @ inverses, determinants * rule.weights

    def quadrature(self, elements: Array, weights: Array | None = None) -> Iterator[tuple[Array, Array, Array, Array]]:
        for rows, rule, nodes in self.batches(elements, WHOLE_RULE if weights is None else CUT_RULE, self.corners):
            inverses, determinants = inverted(apply(rule.slopes, nodes))
            solid = rule.weights if weights is None else rule.weights * weights[rows]
            yield rows, rule.values, rule.slopes.swapaxes(1, 2) @ inverses, determinants * solid

    def integrate(self, elements: Array, weights: Array | None = None) -> Integrals:
        """`weights` (e, q) are the solid share of each Gauss point's cell, unless the elements are whole."""
        count, most = len(elements), self.corners.shape[1]
        stiffness = np.zeros((count, most, 3, most, 3)).swapaxes(2, 3)  # laid out as `forces` reads it
        means, volumes = np.zeros((count, most, 3)), np.zeros(count)
        for rows, gradients, whole in self.sampled(elements, WHOLE_RULE if weights is None else CUT_RULE):
            measure = whole if weights is None else whole * weights[rows]
            flat, slots = gradients.reshape(*measure.shape, -1), gradients.shape[2]
            volumes[rows] = measure.sum(axis=1)
            means[rows, :slots] = (measure[:, None] @ flat).reshape(-1, slots, 3) / volumes[rows, None, None]
            stiffness[rows, :slots, :slots] = stiffness_blocks(flat, measure, self.elasticity)
        return Integrals(np.arange(count), stiffness, means, volumes)

    def _flattened(self, void: Defect) -> Defect:
        """The void in its own coordinates. Faces are never exactly where it ends, so open ends go well beyond them."""
        wall, (top, bottom) = self._wall_under(void), void.depth
        middle = (top + bottom) / 2
        if isinstance(void, Thinning):
            return replace(void, place=(0, 0, middle), normal=(0, 0, 1), along=None, curvature=0.0)
        top -= OVERSHOOT * max(FLUSH * wall - top, 0)
        bottom += OVERSHOOT * max(bottom - (1 - FLUSH) * wall, 0)
        return Defect(void.outline, (0, 0, middle), void.size, (top, bottom))

    def rough_shares(self, defect: Defect, elements: Array) -> Array:
        local = defect.local(self.corners[elements])
        low, high = local.min(axis=1), local.max(axis=1)
        box = replace(self._flattened(defect), outline="rectangle")
        return box.rough_share((low + high) / 2, 1.1 * (high - low))

    def _taken_by(self, void: Defect) -> tuple[Array, Array]:
        """The elements that a void touches, and the share (e, q) that it takes of each Gauss point's cell."""
        near, flat = self.nearby(void), self._flattened(void)
        rough = self.rough_shares(void, near)
        lost = rough[:, None].repeat(CUT_ORDER**3, axis=1)
        partly = np.flatnonzero((rough > 0) & (rough < 1))
        for rows, rule, nodes in self.batches(near[partly], CUT_RULE, self.corners):
            cells = apply(rule.cells, void.local(nodes))
            sides = np.sqrt(cells[:, :, 1] ** 2 + cells[:, :, 2] ** 2 + cells[:, :, 3] ** 2)
            lost[partly[rows]] = flat.occupancy(cells[:, :, 0], sides)
        return near[lost.any(axis=1)], (1 - void.stiffness) * lost[lost.any(axis=1)]

    def touched(self, voids: Sequence[Defect]) -> Array:
        return reduce(np.union1d, (self._taken(void)[0] for void in voids), np.zeros(0, int))

    def solid_weights(self, elements: Array, voids: Sequence[Defect]) -> Array:
        lost = np.zeros((len(elements), CUT_ORDER**3))
        for touched, shares in map(self._taken, voids):
            _, rows, own = np.intersect1d(elements, touched, assume_unique=True, return_indices=True)
            lost[rows] += shares[own]
        return 1 - (1 - VOID_STIFFNESS) * np.minimum(lost, 1)


def apply(table: Array, nodes: Array) -> Array:
    """A table (q, r, k) on values (e, k, 3) at the nodes: (e, q, r, 3)."""
    return (table.reshape(-1, table.shape[2]) @ nodes).reshape(len(nodes), *table.shape[:2], 3)
