"""Fit an outline to the twin's edges with no first guess: try every shift, then refine the best."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

from shm_core.alignment.clouds import Outline, planar, thinned
from shm_core.alignment.edges import Edges
from shm_core.records import Array
from shm_core.records.arrays import transform

_STRETCH = 20  # points over which a rim strays to the same side of its edge


@dataclass(frozen=True)
class Fit:
    matrix: Array  # the outline's frame to the twin's
    margin: float  # by which the rim stops short of the edges
    residual: float  # root-mean-square scatter of the matched rim about that margin
    errors: Array  # (3,): the standard deviations that this scatter gives x, y and the turn times `arm`
    matched: Array  # (k, 3): the rim's points that follow an edge, in the twin's frame
    play: Array  # (2, 2): for x and y, the least and greatest further shift that fits as well
    fixed: Array  # (3,) bool: whether the outline decides x, y and the turn

    @property
    def arm(self) -> float:
        """How far the matched rim typically lies from its middle."""
        return float(np.sqrt(self.matched.var(axis=0).sum()))


class OutlineSearch:
    """An outline whose rim runs inside some of the edges, by one unknown margin of up to `reach`.

    Unless it is of the `whole_part`, much of the rim is merely where measuring stopped. Then the held ends do not
    count, and nor does an edge with no other to oppose it: any straight side of the area could be laid along that.
    """

    def __init__(self, outline: Outline, edges: Edges, reach: float, whole_part: bool) -> None:
        self.outline, self.edges = outline, edges
        self._usable: Array = ~edges.held | whole_part
        self._votes = self._usable * np.vstack([np.ones(len(edges.inward)), *([] if whole_part else edges.inward.T)])
        self._cell = max(outline.spacing / 2, np.sqrt((edges.high - edges.low).prod() / 25_000), edges.extent / 600)
        self.band = max(outline.spacing, 1.2 * self._cell)  # how closely a rim can be said to follow an edge
        self._margins = np.arange(0, reach + self.band / 2, self.band)
        self._sample = thinned(outline.points, 4000)
        # A point off the face counts against a place as much as a point of the rim on an edge counts for it,
        # but a whole part may be cut longer than drawn.
        self._weight = 0 if whole_part else min(len(outline.points), 20_000) / len(self._sample)

    def quarter_turns(self, flips: Sequence[bool]) -> list[Array]:
        """The ways of laying the outline's axes along the twin's, less those that are far too large for the face."""
        square = planar(-self.outline.direction)
        starts = [planar(k * np.pi / 2, flipped=flip) @ square for flip in flips for k in range(4)]
        sizes = np.array([np.ptp(transform(start, self._sample)[:, :2], axis=0) for start in starts])
        excess = (sizes / (self.edges.high - self.edges.low)).max(axis=1)
        return [start for start, ratio in zip(starts, excess) if ratio <= 1.2 * max(1, excess.min())]

    def fit(self, start: Array) -> Fit:
        """The best place for the outline, turned about as `start` turns it."""
        scores, shifts = self._scores(start)
        margin, *place = np.unravel_index(scores.argmax(), scores.shape)
        good = np.nonzero(scores.max(axis=0) >= scores.max() - self.tolerance(scores.max()))
        shift = np.array([along[at] for along, at in zip(shifts, place)])
        matrix, margin = planar(0, shift) @ start, self._margins[margin]
        middle = transform(matrix, self._sample).mean(axis=0)[:2]
        # Gauss-Newton steps in x, y, the turn and the margin, with Tukey's weights and a narrowing cutoff.
        for cutoff in self.band * np.array([5, 5, 4, 4, 3, 3, 3, 3]):
            rim = transform(matrix, self.outline.rim)
            depth, piece = self.edges.depth(rim)
            weights = (1 - ((depth - margin) / cutoff) ** 2).clip(0) ** 2 * self._usable[piece] + 1e-9
            pivot, inward = weights @ rim[:, :2] / weights.sum(), self.edges.inward[piece]
            arms = rim[:, :2] - pivot
            arm = np.sqrt(weights @ (arms**2).sum(axis=1) / weights.sum()) + self.band
            twist = (arms[:, 0] * inward[:, 1] - arms[:, 1] * inward[:, 0]) / arm
            slopes = np.column_stack([inward, twist, -np.ones(len(rim))])
            inverse = np.linalg.inv(slopes.T @ (weights[:, None] * slopes) + 0.3 * np.eye(4))
            step = -inverse @ slopes.T @ (weights * (depth - margin))
            matrix = planar(step[2] / arm, pivot + step[:2]) @ planar(0, -pivot) @ matrix
            margin += step[3]
        moved = transform(matrix, self._sample).mean(axis=0)[:2] - middle
        play = np.array([along[[at.min(), at.max()]] for along, at in zip(shifts, good)]) - (shift + moved)[:, None]
        holding = 1 / inverse.diagonal()[:3]  # the points on a squarely facing edge that would hold it as well
        fixed = (holding > 3) & np.r_[np.ptp(play, axis=1) < 8 * self.band, True]
        fixed[2] &= fixed[:2].any()
        residual = np.sqrt(weights @ (depth - margin) ** 2 / weights.sum())
        matched = transform(matrix, self.outline.rim[weights >= 0.5 * weights.max()])
        errors = residual * np.sqrt(_STRETCH / holding)
        return Fit(matrix, float(margin), float(residual), errors, matched, play, fixed)

    def score(self, matrix: Array) -> float:
        """About the number of the rim's points that follow an edge, less the points that lie off the face."""
        depth, piece = self.edges.depth(transform(matrix, self.outline.rim))
        margins = np.linspace(0, self._margins[-1], 3 * len(self._margins))
        off = self.edges.depth(transform(matrix, self._sample))[0] < -self.band
        following = _opposed(self._votes[:, piece] @ self._closeness(depth, margins).T)
        return float(following.max() - self._weight * off.sum())

    @staticmethod
    def tolerance(score: float) -> float:
        """The difference of scores that does not tell two places apart."""
        return max(5.0, 0.02 * score)

    def _closeness(self, depth: Array, margins: Array) -> Array:
        return np.exp(-0.5 * ((depth - margins[:, None]) / self.band) ** 2)

    @cached_property
    def _chart(self) -> tuple[Array, tuple[int, ...], tuple[int, ...]]:
        """The spectra of the face and of its edges at each margin, with the grid's size and its padded size."""
        edges, cell = self.edges, self._cell
        counts = tuple(np.ceil((edges.high - edges.low) / cell).astype(int) + 9)
        depth, piece = edges.depth(edges.low + cell * (np.indices(counts).reshape(2, -1).T - 4))
        images = np.vstack([depth > -self.band, *(self._votes[:, None, piece] * self._closeness(depth, self._margins))])
        padded = tuple(fft.next_fast_len(int(1.6 * count), real=True) for count in counts)
        return fft.rfft2(images.astype(np.float32).reshape(-1, *counts), padded), counts, padded

    def _scores(self, start: Array) -> tuple[Array, list[Array]]:
        """The score for each margin and each shift along x and y, and those shifts."""
        spectra, counts, padded = self._chart
        area, rim = (transform(start, points)[:, :2] for points in (self._sample, self.outline.rim))
        middle = (area.min(axis=0) + area.max(axis=0)) / 2

        def sums(images: Array, points: Array) -> Array:
            cells = np.rint((points - middle) / self._cell).astype(int)
            stamp = np.zeros(padded, np.float32)
            np.add.at(stamp, tuple(cells[(2 * abs(cells) < padded).all(axis=1)].T), 1)
            return fft.irfft2(images * fft.rfft2(stamp).conj(), padded)[:, : counts[0], : counts[1]]

        following = _opposed(sums(spectra[1:], rim).reshape(len(self._votes), -1, *counts))
        scores = following - self._weight * (len(area) - sums(spectra[:1], area))
        origin = self.edges.low - middle
        return scores, [low + self._cell * (np.arange(count) - 4) for low, count in zip(origin, counts)]


def _opposed(votes: Array) -> Array:
    """The count in `votes[0]`, less the net normal in any further rows."""
    return votes[0] - np.sqrt((votes[1:] ** 2).sum(axis=0))
