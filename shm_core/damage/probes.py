"""Matched filters: how strongly a small defect at each site would correlate with a residual.

A small defect acts on the intact part as a few forces in balance. Their work on the adjoint displacements, which one
solve gives for any residual, is that correlation. So one solve tries every place, size and kind.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from shm_core.comparison import View
from shm_core.records import Array, Sites
from shm_core.twin import Twin
from shm_core.twin.fem.response import Pieces

SMOOTHING = 1.4  # site spacings over which the scatter of a few draws of noise is averaged


class Wall:
    """The material beneath the sites under one load case, from which a kind of damage builds its probes."""

    def __init__(self, twin: Twin, sites: Sites, measured: Array) -> None:
        """`measured` (n, 3) are the places of all the readings."""
        self.twin, self.sites, self.measured = twin, sites, measured
        self._tree = KDTree(sites.positions)
        self._windows: dict[float, sparse.csr_array] = {}

    @cached_property
    def pieces(self) -> Pieces:
        sites, part = self.sites, self.twin.part
        corners = part.nodes[part.elements]
        gaps, nearest = self._tree.query(corners.mean(axis=1))
        reach = sites.thickness[nearest] + sites.spacing + np.linalg.norm(np.ptp(corners, axis=1), axis=1) / 2
        return self.twin.respond().pieces(np.flatnonzero(gaps < reach))

    @cached_property
    def nearest(self) -> Array:
        """The site above each piece."""
        return self._tree.query(self.pieces.corners.mean(axis=1))[1]

    @cached_property
    def _centres(self) -> KDTree:
        return KDTree(self.pieces.corners.mean(axis=1))

    def under(self, points: Array) -> Array:
        """The piece nearest to each point (n, 3)."""
        return self._centres.query(points)[1]

    @cached_property
    def _placing(self) -> tuple[Array, Array, Array]:
        """For each piece: a few sites (p, 4), its share for each, and its top and bottom (p, 2) below the face."""
        sites, corners = self.sites, self.pieces.corners
        normals = sites.normals[self.nearest]
        depths = np.einsum("pai,pi->pa", sites.positions[self.nearest, None] - corners, normals)
        feet = corners.mean(axis=1) + depths.mean(axis=1)[:, None] * normals
        gaps, near = self._tree.query(feet, [1, 2, 3, 4][: len(sites.areas)])
        shares = np.exp(-2 * (np.minimum(gaps / sites.spacing, 3) ** 2))
        shares *= (gaps[:, :1] < 0.8 * sites.spacing) / shares.sum(axis=1, keepdims=True)
        return near, shares, np.column_stack([depths.min(axis=1), depths.max(axis=1)])

    def gather(self, depths: Sequence[float] | Array) -> sparse.csr_array:
        """(sites, pieces): the share of each piece that lies under each site, between two shares of the wall."""
        near, shares, (top, bottom) = *self._placing[:2], self._placing[2].T[..., None]
        thickness = self.sites.thickness[near]
        within = (np.minimum(bottom, depths[1] * thickness) - np.maximum(top, depths[0] * thickness)).clip(0)
        pieces = np.broadcast_to(np.arange(len(near))[:, None], near.shape)
        entries = ((shares * within / (bottom - top)).ravel(), (near.ravel(), pieces.ravel()))
        matrix = sparse.csr_array(entries, shape=(len(self.sites.areas), len(near)))
        matrix.eliminate_zeros()
        return matrix

    def pattern(self, forces: Array, depths: Sequence[float] | Array) -> sparse.csr_array:
        """(sites, 3·nodes): the pieces' `forces` (p, k, 3), summed under each site between two shares of the wall."""
        columns = (3 * self.pieces.nodes[..., None] + np.arange(3)).ravel()
        entries = (forces.ravel(), columns, forces[0].size * np.arange(len(forces) + 1))
        return self.gather(depths) @ sparse.csr_array(entries, shape=(len(forces), self.twin.part.nodes.size))

    def softening(self, depths: Sequence[float] | Array) -> sparse.csr_array:
        """The pattern of lost stiffness: the forces that the material held."""
        return self.pattern(self.pieces.forces, depths)

    def window(self, side: float) -> sparse.csr_array:
        """(sites, sites): the share of each site that lies in a probe around each other; `side` is in spacings."""
        if side not in self._windows:
            sites, radius = self.sites, side / np.sqrt(np.pi)
            pairs = self._tree.sparse_distance_matrix(self._tree, (radius + 0.5) * sites.spacing, output_type="ndarray")
            same_face = (sites.normals[pairs["i"]] * sites.normals[pairs["j"]]).sum(axis=1) > 0
            weights = np.clip(radius + 0.5 - pairs["v"] / sites.spacing, 0, 1) * same_face
            self._windows[side] = sparse.csr_array((weights, (pairs["i"], pairs["j"])))
            self._windows[side].eliminate_zeros()
        return self._windows[side]


class Probes:
    """Each pattern of forces (sites, 3·nodes), summed over windows of each of the `sides`, in site spacings.

    Probe number `side * len(patterns) + pattern` is that pair.
    """

    def __init__(self, wall: Wall, patterns: Sequence[sparse.csr_array], sides: Sequence[float]) -> None:
        self.wall, self.sides = wall, np.array(sides)
        self._forces = sparse.vstack(patterns, format="csr")

    def correlate(self, adjoints: Array) -> Array:
        """The work (k, sites, probes) of every probe on some displacements (k, nodes, 3)."""
        works = self._forces @ adjoints.reshape(len(adjoints), -1).T
        return self.windowed(works.reshape(-1, len(self.wall.sites.areas), len(adjoints)))

    def direct(self, view: View, weights: Array) -> Array | float:
        """The like, for what a probe does to a view's readings besides moving the part; `weights` (k, m, c) are theirs.

        A sensor of stress does not see a crack's opening as a strain, and a split lies in the way of heat.
        """
        return 0.0

    def windowed(self, works: Array) -> Array:
        """Each pattern's (patterns, sites, k) to each probe's (k, sites, probes)."""
        windowed = [self.wall.window(side) @ work for side in self.sides.tolist() for work in works]
        return np.transpose(windowed, (2, 1, 0))

    @cached_property
    def shares(self) -> Array:
        """(sites, sides): how much of each probe lies on the part. A size is of what does."""
        return np.column_stack([self.wall.window(side).sum(axis=1) / side**2 for side in self.sides]).clip(0.4, 1)

    @property
    def middles(self) -> Array:
        """How deep each probe (sites, probes) lies, as a share of the skin. Only a laminate's network is told."""
        return np.array(0.5)

    def smoothed(self, variances: Array) -> Array:
        """Variances (sites, probes) that a few draws gave, made steadier."""
        nearby = self.wall.window(SMOOTHING)
        return nearby @ variances / nearby.sum(axis=1)[:, None]
