"""First guesses at an insert: its outline on the lattice, from the scan or from a model's map."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import ndimage

from shm_core.comparison import Comparison
from shm_core.damage import Indication
from shm_core.records import Array, Defect
from shm_core.twin import Laminate
from shm_inserts.probes import InsertProbes

Edges = tuple[float, float, float, float]  # the low and high line of the lattice across, then along
REACH = 17  # cells from a peak, within which an outline is looked for
_SIDES = np.arange(2 * REACH + 1)
AREAS = np.outer(_SIDES, _SIDES)


@dataclass(frozen=True)
class Guess:
    material: str | None
    ply: int
    edges: Edges
    outline: Literal["rectangle", "circle"] = "rectangle"

    @classmethod
    def of(cls, defect: Defect, laminate: Laminate) -> "Guess":
        (center, size), lattice = laminate.unrolled(defect), laminate.lattice
        (left, right), (low, high) = (
            np.interp([middle - side / 2, middle + side / 2], lines, np.arange(len(lines))).tolist()
            for middle, side, lines in zip(center, size, (lattice.arcs, lattice.ys))
        )
        return cls(defect.material, defect.ply or 1, (left, right, low, high), defect.outline)

    def defect(self, laminate: Laminate) -> Defect:
        lines = (laminate.lattice.arcs, laminate.lattice.ys)
        bounds = np.array(
            [np.interp(self.edges[2 * n : 2 * n + 2], np.arange(len(own)), own) for n, own in enumerate(lines)]
        )
        return laminate.insert(self.material, self.ply, bounds.mean(axis=1), np.ptp(bounds, axis=1), self.outline)

    @property
    def middle(self) -> tuple[int, int]:
        return int(sum(self.edges[:2]) / 2), int(sum(self.edges[2:]) / 2)

    def around(self, margin: int) -> tuple[slice, slice]:
        left, right, low, high = np.round(self.edges).astype(int)
        return slice(max(left - margin, 0), right + margin), slice(max(low - margin, 0), high + margin)


def best_rectangle(field: Array, peak: tuple[int, int], norms: Array = AREAS, slack: int = 0) -> Edges:
    """Of the rectangles within `slack` cells of a cell, the best by its sum of `field` (i, j) over √`norms` (w, h)."""
    table = np.pad(field.astype(float).cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
    lines = [
        np.arange(max(low, 0), min(high, count) + 1)
        for at, count in zip(peak, field.shape)
        for low, high in ((at - REACH, at + slack), (at + 1 - slack, at + REACH))
    ]
    left, right, low, high = np.ix_(*lines)
    sums = table[right, high] - table[left, high] - table[right, low] + table[left, low]
    scores = np.where((right > left) & (high > low), sums / np.sqrt(norms[right - left, high - low]), -np.inf)
    best = np.unravel_index(scores.argmax(), scores.shape)
    a, b, c, d = (float(own[index]) for own, index in zip(lines, best))
    return a, b, c, d


def correlations(probes: InsertProbes, comparison: Comparison, weights: Array) -> Array:
    """(k, groups, i, j): the product of weights on the readings (k, n) with an insert's signal in the first case."""
    return probes.at_cells(comparison.adjoints(weights)[0])


def rectangle_norms(probes: InsertProbes, comparison: Comparison, groups: Sequence[int]) -> Array:
    """(groups, w, h): the squared signal of a rectangle, from how one cell's signal correlates with its neighbours'."""
    laminate, chosen = probes.laminate, [probes.groups[index] for index in groups]
    room = ndimage.distance_transform_edt(np.pad(probes.seen, 1))[1:-1, 1:-1]
    i, j = map(int, ndimage.maximum_position(room))
    cells = [Guess(group.material, group.middle, (i, i + 1, j, j + 1)).defect(laminate) for group in chosen]
    signals = comparison.intact.nuisance.without_free_modes(comparison.read(laminate.signals(cells)[0]))
    kernels = correlations(probes, comparison, signals)[range(len(groups)), groups]
    counts: tuple[int, ...] = probes.seen.shape
    across, along = ((_SIDES[:, None] - abs(np.arange(count) - at)).clip(0) for at, count in zip((i, j), counts))
    norms = across @ kernels @ along.T
    return np.maximum(norms, 0.05 * AREAS * abs(kernels[:, i, j, None, None]) + 1e-300)


def guess_in(indication: Indication, probes: InsertProbes) -> Guess:
    """The rectangle that covers the surest part of it, in its likeliest ply."""
    total = np.zeros(probes.seen.shape)
    total[*probes.cells[indication.members % len(probes.cells)].T] = indication.damage.at_any_depth[indication.members]
    i, j = map(int, ndimage.maximum_position(ndimage.uniform_filter(total, 3)))
    return Guess(None, ranked(indication.plies)[0][0], best_rectangle(total >= total.max() / 2, (i, j)))


def ranked(weights: dict[int, float]) -> tuple[tuple[int, float], ...]:
    """Plies with their probabilities, the likeliest first, down to one in a hundred."""
    total = sum(weights.values())
    order = sorted(weights, key=lambda ply: -weights[ply])
    return tuple((ply, weights[ply] / total) for ply in order if ply == order[0] or weights[ply] > 0.01 * total)
