"""Split an unrolled panel's elements along each insert's outline, and its skin there into plies."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shm_core.records import Array, Finding
from shm_core.report.cutting import ENDS, STARTS, TOLERANCE, carve, split
from shm_core.report.stack import Stack


def follow_inserts(cells: Array, findings: Sequence[Finding], stack: Stack) -> tuple[Array, dict[str, Array]]:
    """The new cells (c, 8, 3), and their `damage_probability`, `finding` and `ply`."""
    cells, over = _columns(cells, findings, stack)
    depth, skins = -cells[..., 2].mean(axis=1), [stack.skin_of(finding.defect) for finding in findings]
    whole, pieces = np.ones(len(cells), bool), []
    for skin, plies in stack.skins.items():
        within = (depth > stack.depths[plies[-1] - 1, 0]) & (depth < stack.depths[plies[0] - 1, 1])
        chosen = within & over[:, np.array([own == skin for own in skins], bool)].any(axis=1)
        whole &= ~chosen
        pieces += [(_layer(cells[chosen], stack.depths[ply - 1]), over[chosen], ply) for ply in plies]
    pieces.append((cells[whole], over[whole], 0))
    layers, covered, numbers = zip(*pieces)
    over, ply = np.concatenate(covered), np.repeat(numbers, list(map(len, layers))).astype("i4")
    probability, holder = np.zeros(len(ply), "f4"), np.zeros(len(ply), "i4")
    for index, finding in sorted(enumerate(findings), key=lambda pair: pair[1].probability):
        for own, share in finding.plies:
            held = over[:, index] & (ply == own)
            probability[held] = np.maximum(probability[held], finding.probability * share)
        holder[over[:, index] & (ply == finding.defect.ply)] = index + 1
    return np.concatenate(layers), {"damage_probability": probability, "finding": holder, "ply": ply}


def _columns(cells: Array, findings: Sequence[Finding], stack: Stack) -> tuple[Array, Array]:
    """Cells that follow the outlines, and which outlines (c, findings) hold each.

    The whole thickness is cut alike, or the core's chords would cross the skins' once the panel is bent.
    """
    over = np.zeros((len(cells), len(findings)), bool)
    for index, finding in enumerate(findings):
        prism = replace(stack.flat_defect(finding.defect), depth=(-1.0, stack.thickness + 1))
        cells, inside, origin = carve(cells, prism)
        over = over[origin]
        over[:, index] = inside
    while True:
        held = np.flatnonzero(over.any(axis=1))
        arcs = abs(cells[held][:, ENDS, 0] - cells[held][:, STARTS, 0]).max(axis=2)
        sags = stack.curvature * arcs.max(axis=1) ** 2 / 8 > TOLERANCE
        if not sags.any():
            return cells, over
        halves = split(cells[held[sags]], arcs[sags].argmax(axis=1))
        cells = np.concatenate([np.delete(cells, held[sags], axis=0), halves])
        over = np.concatenate([np.delete(over, held[sags], axis=0), over[held[sags]], over[held[sags]]])


def _layer(cells: Array, depths: Array) -> Array:
    """The same cells in plan, between two depths."""
    layer = cells.copy()
    layer[:, :4, 2], layer[:, 4:, 2] = -depths[1], -depths[0]
    return layer
