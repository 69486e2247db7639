"""The response of an endless panel, with one element for each ply, to forces on the nodes of one ply.

On a regular lattice each wave is a problem of its own, and that is tridiagonal through the thickness.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from shm_core.records import Array
from shm_core.twin.laminate.lattice import CORNERS

PERIOD = 64  # cells
# Offset by half a step, the waves leave out rigid motion, and the periodic images of a load alternate in sign.
_ACROSS = 2 * np.pi * (np.arange(PERIOD) + 0.5) / PERIOD
_ALONG = _ACROSS[: PERIOD // 2]  # the other half are their conjugates
WAVES = np.stack(np.meshgrid(_ACROSS - 2 * np.pi * (np.pi < _ACROSS), _ALONG, indexing="ij"), axis=-1).reshape(-1, 2)
_FLIP = [3, 4, 5, 0, 1, 2]


@cache
def _phases(start: int, stop: int) -> Array:
    return np.exp(1j * np.outer(np.arange(start, stop), _ACROSS))


def to_waves(fields: Array) -> Array:
    """Values (c, i, j) on a block of nodes, counted from its corner, to (c, waves)."""
    across, along = (_phases(0, count).conj() for count in fields.shape[1:])
    return (across.T @ fields @ along[:, : len(_ALONG)]).reshape(len(fields), -1)


def to_nodes(waves: Array, low: Sequence[int] | Array, high: Sequence[int] | Array) -> Array:
    """(c, waves) to values (c, i, j) on the nodes from `low` up to `high`."""
    across, along = (_phases(int(start), int(stop)) for start, stop in zip(low, high))
    return (across @ (waves.reshape(len(waves), PERIOD, -1) @ along[:, : len(_ALONG)].T)).real * 2 / PERIOD**2


def _symbols(stiffnesses: Array) -> Array:
    """Element matrices (n, 24, 24) to the stiffness (n, waves, 6, 6) between the two sides of each layer."""
    phases = np.exp(1j * WAVES @ (CORNERS - CORNERS[:, None]).reshape(16, 2).T)
    by_corners = stiffnesses.reshape(-1, 2, 4, 3, 2, 4, 3).transpose(0, 2, 5, 1, 3, 4, 6).reshape(-1, 16, 36)
    return (phases @ by_corners).reshape(len(stiffnesses), -1, 6, 6)


def stacked(stiffnesses: Array) -> Array:
    """Element matrices (n, 24, 24) to the stiffness (waves, 3n + 3, 3n + 3) between all their levels."""
    whole = np.zeros((len(WAVES), *[3 * len(stiffnesses) + 3] * 2), complex)
    for layer, symbol in enumerate(_symbols(stiffnesses)):
        whole[:, 3 * layer : 3 * layer + 6, 3 * layer : 3 * layer + 6] += symbol
    return whole


def _sweep(symbols: Array) -> tuple[list[Array], list[Array]]:
    """At each level, the stiffness of all before it; and for each layer, how its first side follows its second."""
    before, follows = [np.zeros_like(symbols[0, :, :3, :3])], []
    for layer in symbols:
        follows.append(-np.linalg.solve(before[-1] + layer[:, :3, :3], layer[:, :3, 3:]))
        before.append(layer[:, 3:, 3:] + layer[:, 3:, :3] @ follows[-1])
    return before, follows


class Green:
    """For layers with element matrices (n, 24, 24), whose displacements are wanted at some of their n + 1 levels."""

    def __init__(self, stiffnesses: Array, levels: Sequence[int]) -> None:
        self._symbols = _symbols(stiffnesses)
        self._below, down = _sweep(self._symbols)
        above, up = _sweep(self._symbols[::-1][..., _FLIP, :][..., _FLIP])
        self._above, up = above[::-1], up[::-1]
        columns = []
        for level in levels:
            column = [np.linalg.inv(self._below[level] + self._above[level])]
            for step in down[:level][::-1]:
                column.insert(0, step @ column[0])
            for step in up[level:]:
                column.append(step @ column[-1])
            columns.append(column)
        # By reciprocity: (loaded level, force, wanted level and displacement, waves).
        self._transfer: Array = (
            np.array(columns).conj().transpose(1, 3, 0, 4, 2).reshape(len(down) + 1, 3, 3 * len(levels), -1)
        )
        self._within: dict[int, Array] = {}

    def spread(self, layer: int, forces: Array) -> Array:
        """Forces (6, i, j) on the two sides of a layer, to waves of displacement (3·levels, waves)."""
        transfer = self._transfer[layer : layer + 2].reshape(6, *self._transfer.shape[2:])
        return np.einsum("fdw,fw->dw", transfer, to_waves(forces))

    def flexibility(self, layer: int, nodes: Array) -> Array:
        """(6n, 6n): from forces to displacements on both sides of a layer, at nodes (n, 2) of the lattice."""
        if layer not in self._within:
            stiffness = self._symbols[layer].copy()
            stiffness[:, :3, :3] += self._below[layer]
            stiffness[:, 3:, 3:] += self._above[layer + 1]
            table = to_nodes(np.linalg.inv(stiffness).reshape(-1, 36).T, [-PERIOD // 2] * 2, [PERIOD // 2 + 1] * 2)
            self._within[layer] = np.ascontiguousarray(table.reshape(6, 6, -1).transpose(0, 2, 1))
        gaps = (nodes[:, None] - nodes + PERIOD // 2) @ [PERIOD + 1, 1]
        return np.take(self._within[layer], gaps, axis=1).swapaxes(0, 1).reshape(6 * len(nodes), -1)
