"""Give a linear mesh back its curves. Left as a polygon, a hole is too small, and the difference looks like a void."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from shm_core.records import Array
from shm_core.records.quads import area_vectors
from shm_core.twin.fem.hexahedra import inverted
from shm_core.twin.mesh.cells import Cells
from shm_core.twin.mesh.elements import CUT_RULE, apply
from shm_core.twin.surface import OUTER

CREASE = np.cos(np.radians(55))  # Gmsh gives a small circle seven sides, which fold by 51°
LEAST_JACOBIAN = 0.15  # of the straight element's


def rounded(cells: Cells, first_new: int) -> Cells:
    """Move the midside nodes from `first_new` on out to the smooth surface that passes through the corners."""
    rings = cells.rings(np.flatnonzero(cells.facing == OUTER))
    corners = cells.nodes[rings[:, ::2]]
    normals = _unit(area_vectors(corners))
    side, slot = np.nonzero(rings[:, ::2] != np.roll(rings[:, ::2], -1, axis=1))
    ends = np.array([rings[side, 2 * slot], rings[side, (2 * slot + 2) % 8]])
    middles = rings[side, 2 * slot + 1]
    chords = cells.nodes[ends[1]] - cells.nodes[ends[0]]
    start, end = (_unit(_around(at, ends[0], normals[side], _corner_angles(side, chords))) for at in ends)
    leans = np.array([-(start * chords).sum(axis=1), (end * chords).sum(axis=1)])
    # An edge is curved only if the surface bends the same way at both its ends, so a flat beside a fillet stays flat.
    sags = np.sign(leans).mean(axis=0).astype(int) * np.minimum(abs(leans).mean(axis=0), 2 * abs(leans).min(axis=0)) / 4
    shifts, order = np.zeros(cells.nodes.shape), abs(sags).argsort()
    # At a crease, the more curved side comes last and has its way.
    shifts[middles[order]] = (sags[:, None] * _unit(start + end))[order]
    shifts[:first_new] = 0
    while (folded := _folded(cells, shifts)).any():
        shifts[cells.elements[folded]] /= 2
    return replace(cells, nodes=cells.nodes + shifts)


def _unit(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-300)


def _corner_angles(side: Array, chords: Array) -> Array:
    """At the start of each edge, which are listed side after side."""
    first = np.diff(side, prepend=-1) > 0
    before = np.where(first, np.searchsorted(side, side, "right"), np.arange(len(side))) - 1
    return np.arccos((-_unit(chords) * _unit(chords)[before]).sum(axis=1).clip(-1, 1))


def _around(nodes: Array, starts: Array, normals: Array, angles: Array) -> Array:
    """For each edge: the normals of the sides at one of its `nodes`, summed where no crease parts them from its own."""
    shape = (len(nodes), max(nodes.max(), starts.max()) + 1)
    rows = np.arange(len(nodes))
    own, others = (sparse.csr_array((np.ones(len(rows)), (rows, at)), shape) for at in (nodes, starts))
    pairs = (own @ others.T).tocoo()
    pairs.data = angles[pairs.col] * ((normals[pairs.row] * normals[pairs.col]).sum(axis=1) > CREASE)
    return pairs @ normals


def _folded(cells: Cells, shifts: Array) -> Array:
    """(e,): which elements the shifts would turn inside out, or nearly."""
    folded = abs(shifts[cells.elements]).max(axis=(1, 2)) > 1e-9
    for kind, shape in enumerate(cells.shapes):
        rows = np.flatnonzero(folded & (cells.kinds == kind))
        nodes, slopes = cells.elements[rows, : shape.slots], CUT_RULE(shape).slopes
        for some in np.array_split(np.arange(len(rows)), len(rows) // 500 + 1):
            before, after = (
                inverted(apply(slopes, cells.nodes[nodes[some]] + k * shifts[nodes[some]]))[1] for k in (0, 1)
            )
            folded[rows[some]] = ((after < LEAST_JACOBIAN * before) & (before > 0)).any(axis=1)
    return folded
