"""Matched filters for a round split or soft zone at every site, in several sizes and at several depths.

By reciprocity, a small slide correlates with a residual as the shear on its interface does when that residual loads the
twin. Likewise a soft band, and the stress in its plies.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from shm_core.comparison import View
from shm_core.damage import Probes, Wall
from shm_core.records import Array
from shm_core.twin.laminate.nests import Member, Nest
from shm_core.twin.laminate.splits import WIDEST
from shm_delaminations.barriers import everywhere

SIZES, FEWEST_CELLS, MOST_OF_VIEW = 4, 4, 0.6  # of the probes: the narrowest, and the widest
SPREAD = 0.22  # of its diameter: a probe is a Gaussian that spreads as far as the slide within a split does
NO_SHEAR = 0.003  # of the plies' stress, over the widest probe: a shear below this is the twin's own error

Pattern = tuple[Member, ...]  # what one probe holds


class NestProbes(Probes):
    """Each skin that has sites has equally many `patterns`. Probe `size * len(own) + pattern` is that pair."""

    def __init__(self, wall: Wall, patterns: Sequence[Sequence[Pattern]]) -> None:
        assert wall.twin.splits
        self.wall, self.patterns, self.splits = wall, patterns, wall.twin.splits
        shell = self.splits.shell
        self.places = shell.plan(np.split(wall.sites.positions, len(patterns))[0])
        self.narrower_side = float(np.ptp(self.places, axis=0).min() + wall.sites.spacing)
        widest = np.clip(MOST_OF_VIEW * self.narrower_side / shell.size, 2 * FEWEST_CELLS, WIDEST)
        self.diameters = shell.size * np.geomspace(FEWEST_CELLS, widest, SIZES)
        self.sides = self.diameters / wall.sites.spacing
        self._nodes = np.floor((self.places - shell.origin) / shell.size + 0.75).astype(int).clip(0, shell.counts)
        flat = [pattern for own in patterns for pattern in own]
        self._every = list(dict.fromkeys(member for pattern in flat for member in pattern))
        self._mixing = np.array([[member in pattern for pattern in flat] for member in self._every], np.float32)
        self.loads = self.loads_under(shell.intact[None])[0]

    def center(self, site: int) -> Array:
        shell = self.splits.shell
        return shell.origin + shell.size * self._nodes[site % len(self.places)]

    def nest(self, site: int, probe: int) -> Nest:
        """What a probe stands for."""
        own = self.patterns[site // len(self.places)]
        size, pattern = divmod(probe, len(own))
        return Nest(self.center(site), self.diameters[size] / 2 * np.eye(2), own[pattern])

    @property
    def middles(self) -> Array:
        layup = self.splits.shell.layup
        heights = np.array(
            [[np.mean(layup.planes[[own.span for own in pattern]]) for pattern in skin] for skin in self.patterns]
        )
        depths = abs(heights + layup.thickness * np.arange(len(heights))[:, None])
        return np.tile(depths, SIZES).repeat(len(self.places), axis=0) / self.wall.sites.thickness[:, None]

    def _averaged(self, pulls: Array, member: Member) -> Array:
        """Forces (k, columns, c) to their means per area (k, places, sizes, c) under each probe."""
        shell = self.splits.shell
        grid = np.zeros((len(pulls), pulls.shape[2], *shell.counts + 1), np.float32)
        grid[..., *shell.nodes.T] = pulls.mT
        means = []
        for deviation in SPREAD * member.scale * self.diameters:
            across, along = (_gaussians(count + 1, deviation / shell.size) for count in shell.counts)
            means.append((across @ grid @ along)[..., *self._nodes.T] / shell.size**2)
        return np.transpose(means, (1, 3, 0, 2))

    def loads_under(self, states: Array) -> Array:
        """(k, places, sizes, members, c): the mean stress on each probe, for some strains (k, cells, levels · 3)."""
        return np.stack([self._averaged(self.splits.pulls(own.span, states), own) for own in self._every], axis=3)

    @cached_property
    def _amounts(self) -> Array:
        """(places, sizes, members, c): how far each probe slides or strains, summed over its area."""
        stiffness, shell = self.splits.stiffness, self.splits.shell
        volumes = [
            [stiffness.compliance(Nest(np.zeros(2), diameter / 2 * np.eye(2), (own,))) for own in self._every]
            for diameter in self.diameters
        ]
        loads = self.loads
        if self._every[0].is_split:
            usual = np.sqrt((shell.intact**2).mean()) * np.trace(shell.layup.stretching(0, len(shell.layup.laminae)))
            loads = loads * (np.linalg.norm(loads, axis=-1, keepdims=True) * self.diameters[-1] > NO_SHEAR * usual)
        return np.einsum("smij,psmj->psmi", volumes, loads).astype(np.float32)

    def by_site(self, values: Array) -> Array:
        """(…, places, sizes, members) to their sums (…, sites, probes)."""
        each = np.concatenate(np.split(values @ self._mixing, len(self.patterns), axis=-1), axis=-3)
        return each.reshape(*each.shape[:-2], -1)

    def correlate(self, adjoints: Array) -> Array:
        works = np.zeros((len(adjoints), *self._amounts.shape[:-1]), np.float32)
        for index in np.flatnonzero(self._amounts.any(axis=(0, 1, 3))):
            member = self._every[index]
            means = self._averaged(self.splits.works(member.span, adjoints), member)
            works[..., index] = np.einsum("kpsc,psc->kps", means, self._amounts[:, :, index])
        return self.by_site(works)

    def direct(self, view: View, weights: Array) -> Array | float:
        if not view.observation.passage:
            return 0.0
        shell, displacement = self.splits.shell, self.wall.twin.respond().displacement
        columns = shell.columns[shell.cell_at(shell.plan(view.observation.positions))]
        sharing = sparse.csr_array(
            (np.full(columns.size, 0.25), columns.ravel(), 4 * np.arange(len(columns) + 1)),
            (len(columns), len(shell.places)),
        )
        works = np.zeros((len(weights), *self._amounts.shape[:-1]), np.float32)
        for index, member in enumerate(self._every):
            step = view.through((), everywhere(shell, replace(member, scale=1.0)), displacement)
            if step.any():
                means = self._averaged(((weights * step).sum(axis=2) @ sharing)[..., None], member)[..., 0]
                works[..., index] = means * np.pi / 4 * (member.scale * self.diameters) ** 2
        return self.by_site(works)


def _gaussians(count: int, deviation: float) -> Array:
    """(count, count): the weights of a Gaussian mean about each node of a row."""
    gaps = (np.arange(count)[:, None] - np.arange(count)) / deviation
    # The limit keeps denormal numbers, which are very slow, out of the products.
    return ((abs(gaps) < 5) * np.exp(-(gaps**2) / 2) / np.sqrt(2 * np.pi) / deviation).astype(np.float32)
