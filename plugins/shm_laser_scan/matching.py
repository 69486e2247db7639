"""Pair two unordered sets of markers in a plane, either of which may lack some of the other's."""

from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np

from shm_core.alignment import planar
from shm_core.records import Array
from shm_core.records.arrays import transform

MAX_MARKERS = 40
SCALE_ERROR = 5e-4  # of a distance, between two calibrated instruments
TURNED_OVER = (
    "the markers match the scan's only with the part turned over, so one of the two is a mirror image; "
    "check that the scan was not mirrored, and the sensor's y_axis"
)


@dataclass(frozen=True)
class Match:
    matrix: Array  # takes the seen markers to the scanned ones; always a rotation, never a mirror image
    pairs: Array  # (k, 2): indices of a seen marker and of its scanned one
    residual: float  # root-mean-square distance between them

    @property
    def flipped(self) -> bool:
        return bool(self.matrix[2, 2] < 0)


def tolerance_of(seen: Array, error: float) -> float:
    """By how much a distance between two markers may differ from one instrument to the other."""
    return 4 * error + SCALE_ERROR * float(np.linalg.norm(np.ptp(seen, axis=0)))


def best_matches(seen: Array, scanned: Array, error: float) -> list[Match]:
    """Every way of pairing as many markers as can be paired, to within a few times `error`.

    Both sets (n, 3) are levelled with z out of the face, so turning z over counts only if no other way does as well.
    """
    tolerance = tolerance_of(seen, error)
    goal = scanned @ [1, 1j, 0]
    ends = np.array(list(permutations(range(len(goal)), 2)))
    spans = goal[ends[:, 1]] - goal[ends[:, 0]]
    pairings: set[tuple[bool, tuple[int, ...]]] = set()
    for flipped in (False, True):
        source = seen @ [-1 if flipped else 1, 1j, 0]
        # Long pairs give the turn best, and any large match holds one of the longest.
        longest = sorted(combinations(source, 2), key=lambda pair: -abs(pair[1] - pair[0]))[:120]
        for first, second in longest:
            alike = abs(abs(spans) - abs(second - first)) < tolerance
            turns = np.exp(1j * (np.angle(spans[alike]) - np.angle(second - first)))
            placed = goal[ends[alike]].mean(axis=1)[:, None] + np.outer(turns, source - (first + second) / 2)
            gaps = abs(placed[..., None] - goal)
            partners = np.where(gaps.min(axis=2) < 1.5 * tolerance, gaps.argmin(axis=2), -1)
            pairings |= {(flipped, tuple(row)) for row in partners.tolist()}
    fits = (_fit(seen, scanned, np.array(partners), flipped) for flipped, partners in sorted(pairings))
    matches = [match for match in fits if match and match.residual < tolerance / 2]
    best = max(((len(match.pairs), not match.flipped) for match in matches), default=None)
    return [match for match in matches if (len(match.pairs), not match.flipped) == best]


def _fit(seen: Array, scanned: Array, partners: Array, flipped: bool) -> Match | None:
    """The least-squares motion, for the scanned marker (or -1) that each seen one is paired with."""
    pairs = np.column_stack([np.arange(len(seen)), partners])[partners >= 0]
    if not 2 <= len(pairs) == len(set(pairs[:, 1])):
        return None
    source = seen[pairs[:, 0]] @ [-1 if flipped else 1, 1j, 0]
    goal = scanned[pairs[:, 1]] @ [1, 1j, 0]
    turn = float(np.angle(np.vdot(source - source.mean(), goal - goal.mean())))
    shift = goal.mean() - np.exp(1j * turn) * source.mean()
    matrix = planar(turn, (shift.real, shift.imag), flipped)
    gaps = (transform(matrix, seen[pairs[:, 0]]) - scanned[pairs[:, 1]])[:, :2]
    return Match(matrix, pairs, float(np.sqrt((gaps**2).sum(axis=1).mean())))
