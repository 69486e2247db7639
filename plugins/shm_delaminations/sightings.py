"""Splits that block the heat, found by their outlines.

Such a split adds the same step to every reading over it. A laminate's unevenness can mimic all of that but its edge,
so the scan's few smooth probes miss most of it. Here sharp ellipses of closely spaced sizes are tried everywhere.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft, linalg, ndimage, sparse

from shm_core import criteria
from shm_core.damage import KindScan
from shm_core.records import Array
from shm_core.twin.laminate.nests import Member
from shm_core.twin.laminate.shell import Shell
from shm_core.twin.laminate.splits import WIDEST
from shm_delaminations.barriers import everywhere

NARROWEST, NEXT_SIZE = 4.0, 1.13  # cells; and the ratio of one diameter to the last
OVALITIES = 0.2 * np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])
PLAINEST = 3  # of the planes, since heat from deeper ones hardly reaches the face
DRAWS = 16  # of noise


@dataclass(frozen=True)
class Sighting:
    score: float
    plane: int
    center: Array
    diameter: float
    ovality: Array


def sightings(scan: KindScan, shell: Shell, planes: Sequence[int]) -> Iterator[Sighting]:
    """Those that are worth a fit and lie apart, the plainest first."""
    counts = np.array(shell.counts)
    widest = min(WIDEST, counts.min())
    period = [fft.next_fast_len(int(count + widest), real=True) for count in counts]
    works = {plane: fft.rfft2(own, period) for plane, own in _works(scan, shell, planes)}
    found = []
    for diameter in NARROWEST * NEXT_SIZE ** np.arange(np.log(widest / NARROWEST) / np.log(NEXT_SIZE)):
        ellipses = fft.rfft2([_ellipse(period, diameter, ovality) for ovality in OVALITIES])
        for plane, own in works.items():
            sums = fft.irfft2(np.vstack([own[0] * ellipses, own[1:] * ellipses[0]]), period)
            left, draws = np.split(sums[:, : counts[0], : counts[1]], [len(OVALITIES)])
            variance = ndimage.uniform_filter((draws**2).mean(axis=0), int(diameter))
            scores = left / np.sqrt(np.maximum(variance, 0.1 * variance.mean()) + 1e-30)
            form, *cell = np.unravel_index(scores.argmax(), scores.shape)
            center = shell.origin + shell.size * np.add(cell, 0.5)
            found.append(Sighting(scores.max(), plane, center, diameter * shell.size, OVALITIES[form]))
    least, taken = np.sqrt(scan.whole.detection) - criteria.FAINT_LEAD, list[Sighting]()
    for own in sorted((own for own in found if own.score > scan.whole.spread * least), key=lambda own: -own.score):
        if all(np.linalg.norm(own.center - old.center) > (own.diameter + old.diameter) / 2 for old in taken):
            taken.append(own)
            yield own


def _works(scan: KindScan, shell: Shell, planes: Sequence[int]) -> Iterator[tuple[int, Array]]:
    """By plane (1 + draws, i, j): what a split in each cell adds to the correlation with the residual, and noise."""
    whole, comparison = scan.whole, scan.comparison
    states = [own.displacement for own in comparison.as_drawn.responses]
    steps = {plane: comparison.through((), everywhere(shell, Member((plane, plane))), states) for plane in planes}
    weights = whole.match.noise.weigh(np.vstack([whole.match.white, whole.cleaned(whole.sound[:DRAWS])]))
    cells = np.ravel_multi_index(shell.cells[shell.cell_at(shell.plan(comparison.positions))].T, shell.counts)
    gather = sparse.eye_array(np.prod(shell.counts), format="csr")[cells]
    for plane in sorted(steps, key=lambda plane: -np.linalg.norm(steps[plane]))[:PLAINEST]:
        yield plane, ((weights * steps[plane]) @ gather).reshape(-1, *shell.counts)


def _ellipse(period: Sequence[int], diameter: float, ovality: Array) -> Array:
    """The share of each cell that it covers, about the first cell of a periodic grid."""
    offsets = np.stack(np.meshgrid(*(fft.fftfreq(count, 1 / count) for count in period), indexing="ij"), axis=-1)
    along, askew = ovality
    radii = np.linalg.norm(offsets @ linalg.expm(-np.array([[along, askew], [askew, -along]])), axis=-1)
    return (diameter / 2 + 0.5 - radii).clip(0, 1)
