"""What splits and soft zones do to a laminated twin.

How far they slide and strain is solved in the endless laminate, with every ply resolved. The stresses that stand for
that then load the real twin, with its edges, its curvature and its tension. What its elements cannot show is local, and
is added as the difference between the endless laminate and an endless lattice of those same elements.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shm_core.records import Array, Defect
from shm_core.twin.laminate import bodies, green
from shm_core.twin.laminate.ellipses import AREAS, POINTS
from shm_core.twin.laminate.endless import Channels, Endless, Span
from shm_core.twin.laminate.layup import Layup
from shm_core.twin.laminate.nests import Nest, Stiffness
from shm_core.twin.laminate.shell import Shell
from shm_core.twin.materials import IN_PLANE

WIDEST = 44  # cells across one outline, so that its local field fits within the lattice's period
REACH, FADE = green.PERIOD // 2 - 1, 6  # cells from its centre at which that field has faded out, and over how many
BLUR = 0.9  # cells over which the stresses on the twin are spread, which keeps them from ringing


def level_stresses(layup: Layup, channels: Channels) -> Array:
    """(3, levels · 3, c): the stresses per length that each channel and its slopes put on the twin's levels."""
    stresses = layup.plane_stiffnesses[:, None] @ channels.strains[:, :, IN_PLANE]
    return np.einsum("nl,nasc->alsc", layup.level_shares, stresses).reshape(3, -1, stresses.shape[-1])


@dataclass(frozen=True)
class _Transfer:
    """For one unit of each channel in each wave. The last three are (waves, levels · 3, c)."""

    loads: Array  # as `level_stresses` gives them
    stresses: Array  # on the twin's cells
    detail: Array  # displacements to add at its nodes
    strains: Array  # of the endless lattice under those stresses


class Splits:
    """A `state` is the strains (cells, levels · 3) that the twin would have without the nest in question."""

    def __init__(self, shell: Shell) -> None:
        self.shell, self._waves = shell, green.WAVES / shell.size
        self._transfers: dict[tuple[Span, ...], _Transfer] = {}
        self._adjoints: tuple[Array, Array, Array] | None = None  # the last, which every kind's probes ask about

    @cached_property
    def stiffness(self) -> Stiffness:
        return Stiffness(self.shell.layup)

    @cached_property
    def _endless(self) -> Endless:
        return Endless(self.shell.layup, self._waves)

    @cached_property
    def _lattice(self) -> tuple[Array, Array]:
        """For each wave: the cells' strains from the nodes' displacements, and those from the cells' stresses."""
        shell, half = self.shell, green.WAVES / 2
        x, y = (2j / shell.size * np.sin(half) * np.cos(half[:, ::-1])).T
        of_level: Array = np.array([[x, 0 * x, 0 * x], [0 * x, y, 0 * x], [y, x, 0 * x]]).transpose(2, 0, 1)
        straining = np.kron(np.eye(shell.levels), of_level)
        return straining, -(shell.size**2) * np.linalg.solve(green.stacked(shell.cell_stiffness), straining.conj().mT)

    def _transfer(self, spans: tuple[Span, ...]) -> _Transfer:
        if spans not in self._transfers:
            layup, (straining, flexibility) = self.shell.layup, self._lattice
            channels = Channels.of(layup, spans)
            loads = level_stresses(layup, channels)
            blurred = np.exp(-(BLUR**2) * (green.WAVES**2).sum(axis=1) / 2)[:, None, None]
            stresses = blurred * (loads[0] + np.tensordot(1j * self._waves, loads[1:], 1))
            coarse = flexibility @ stresses
            fine = self._endless.respond(channels)[0][:, layup.level_planes]
            resolved = np.exp(-3 * ((green.WAVES / np.pi) ** 8).sum(axis=1))[:, None, None]
            to_centres = np.exp(0.5j * green.WAVES.sum(axis=1))[:, None, None]
            detail = resolved * fine.reshape(coarse.shape) - coarse
            self._transfers[spans] = _Transfer(loads, to_centres * stresses, detail, to_centres * (straining @ coarse))
        return self._transfers[spans]

    def pulls(self, span: Span, strains: Array) -> Array:
        """(k, columns, c): the force on a span's channels at each node, under strains (k, cells, levels · 3)."""
        loads = level_stresses(self.shell.layup, Channels.of(self.shell.layup, [span]))
        stresses = np.einsum("kes,asc->aekc", strains, loads, optimize=True)
        pulls = -self.shell.gathering @ stresses.reshape(-1, len(strains) * loads.shape[2])
        return pulls.reshape(len(pulls), len(strains), -1).swapaxes(0, 1)

    def works(self, span: Span, adjoints: Array) -> Array:
        """(k, columns, c): the work of a span's channels against the forces that cause displacements (k, nodes, 3)."""
        shell = self.shell
        if self._adjoints is None or self._adjoints[0] is not adjoints:
            forces = shell.solved().forces_for(adjoints).reshape(len(adjoints), -1, shell.levels, 3)
            local = (forces @ shell.frames.mT * shell.inner[:, None, None]).reshape(*forces.shape[:2], -1)
            self._adjoints = adjoints, shell.strains(adjoints), local
        jumps = Channels.of(shell.layup, [span]).jumps[shell.layup.level_planes]
        return self.pulls(span, self._adjoints[1]) + self._adjoints[2] @ jumps.reshape(3 * shell.levels, -1)

    def amounts(self, nest: Nest, state: Array) -> Array:
        """Its unknowns, at which the energy is least."""
        loads, works = self._transfer(nest.spans).loads, []
        for member, channels, _ in nest.layout:
            outline, sampled = member.scale * nest.outline, member.shapes.sampled
            stresses = self.shell.interpolated(state, nest.center + POINTS @ outline) @ loads[..., channels]
            values = np.concatenate([sampled[:1], np.tensordot(np.linalg.inv(outline), sampled[1:], 1)])
            works.append(np.linalg.det(outline) * (values * AREAS @ stresses).sum(axis=0).T.ravel())
        return -np.linalg.solve(self.stiffness.of(nest), np.concatenate(works))

    def _spectra(self, nest: Nest, state: Array) -> Array:
        """(waves, c, 1): its channels, about its centre."""
        amounts, spectra, shaped = self.amounts(nest, state), [], {}
        for member, _, unknowns in nest.layout:
            outline, key = member.scale * nest.outline, (member.shapes, member.scale)
            if key not in shaped:
                shaped[key] = member.shapes.waves(self._waves @ outline) * np.linalg.det(outline) / self.shell.size**2
            spectra.append(amounts[unknowns].reshape(member.channels, -1) @ shaped[key])
        return np.vstack(spectra).T[..., None]

    def _placed(self, waves: Array, center: Array, places: Array) -> Array:
        """Waves (n, c, 1) about a centre in plan, as values (p, c) at places (p, 2) of the lattice."""
        middle = (center - self.shell.origin) / self.shell.size
        fades = ((REACH - abs(places - middle)) / FADE).clip(0, 1).prod(axis=1)
        near = fades > 0
        node = middle.round().astype(int)
        values = np.zeros((len(places), waves.shape[1]))
        if near.any():
            offsets = places[near] - node
            low, high = offsets.min(axis=0), offsets.max(axis=0) + 1
            fields = green.to_nodes(waves[..., 0].T * np.exp(-1j * green.WAVES @ (middle - node)), low, high)
            values[near] = (fields[:, *(offsets - low).T] * fades[near]).T
        return values

    def _solved(self, nests: Sequence[Nest], spectra: Sequence[Array]) -> Array:
        shell, pairs = self.shell, zip(nests, spectra)
        stresses = [self._placed(self._transfer(own.spans).stresses @ a, own.center, shell.cells) for own, a in pairs]
        return shell.solved().solve(shell.forces(np.array(stresses)))

    def signals(self, nests: Sequence[Nest], state: Array) -> Array:
        """The displacements (k, nodes, 3) that each nest alone adds."""
        shell, spectra = self.shell, [self._spectra(nest, state) for nest in nests]
        signals = self._solved(nests, spectra)
        for signal, nest, own in zip(signals, nests, spectra):
            detail = self._placed(self._transfer(nest.spans).detail @ own, nest.center, shell.nodes)
            signal += (detail.reshape(-1, shell.levels, 3) @ shell.frames).reshape(-1, 3)
        return signals

    def disturbance(self, nest: Nest, state: Array) -> tuple[Array, Array]:
        """The strains that it adds to the state of others; and to its own, as an echo from the twin's edges."""
        spectra = self._spectra(nest, state)
        strains = self.shell.strains(self._solved([nest], [spectra]))[0]
        endless = self._placed(self._transfer(nest.spans).strains @ spectra, nest.center, self.shell.cells)
        return strains, strains - endless

    @property
    def takes(self) -> str:
        return f"splits between its layers and soft zones in its plies, up to {WIDEST * self.shell.size:.3g} mm across"

    def carries(self, defect: Defect) -> bool:
        return bodies.carries(self.shell, defect) and max(defect.size) <= WIDEST * self.shell.size * 1.001

    def together(self, defects: Sequence[Defect]) -> Array:
        """The displacements (nodes, 3) that they add, each loaded by the others and by its own echo."""
        nests, state = bodies.nests_of(self.shell, defects), self.shell.intact
        strains, echoes = np.swapaxes([self.disturbance(nest, state) for nest in nests], 0, 1)
        states = state + strains.sum(axis=0) - strains + echoes
        return np.sum([self.signals([nest], own)[0] for nest, own in zip(nests, states)], axis=0)
