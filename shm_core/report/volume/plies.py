"""A laminate's skin, split into its plies under each finding that names one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shm_core.records import Array, Finding, cylinder
from shm_core.report.draping import Draped
from shm_core.report.stack import Stack
from shm_core.report.volume.cutting import ENDS, STARTS, carve, halved, holds, may_touch, sliced

SAG = 0.015  # mm by which a cell's straight edge may leave a panel's arc


def through(body: Draped, depths: Array | Sequence[float]) -> Draped:
    """The same outline, between the least and the greatest of these depths."""
    return replace(body, defect=replace(body.defect, depth=(float(np.min(depths)), float(np.max(depths)))))


def _whole_wall(body: Draped, stack: Stack) -> Draped:
    """The same outline, right through the laminate."""
    return through(body, [-1, stack.thickness + 1])


def follow_arc(cells: Array, bodies: Sequence[Draped], stack: Stack) -> Array:
    """Halve a curved panel's cells under the findings, so that a thin ply keeps to its arc.

    The whole thickness is cut alike, or the core's chords would cross the skins'.
    """
    if not stack.curvature:
        return cells
    for body in bodies:
        near = may_touch(cells, _whole_wall(body, stack))
        finished, flat = [], stack.flat(cells[near])
        while len(flat):
            arcs = abs(flat[:, ENDS, 0] - flat[:, STARTS, 0]).max(axis=2)
            sags = stack.curvature * arcs.max(axis=1) ** 2 / 8 > SAG
            finished.append(cylinder.bend(flat[~sags, :, :2], flat[~sags, :, 2], stack.curvature))
            flat = halved(flat[sags], arcs[sags].argmax(axis=1))
        cells = np.concatenate([cells[~near], *finished])
    return cells


def carve_plies(cells: Array, body: Draped, stack: Stack) -> Array:
    depths = np.array(list(_ply_depths(body, stack).values()))
    skin = through(body, [depths.min() - 3 * SAG, depths.max() + 3 * SAG])
    for_slicing = may_touch(cells, skin)
    pieces = carve(cells[for_slicing], _whole_wall(body, stack))
    inside = holds(_whole_wall(body, stack), pieces.mean(axis=1))
    layers = pieces[inside]
    for depth in np.unique(depths.round(9)):
        layers = sliced(layers, _depth(body, layers) - depth, tolerance=2 * SAG)
    return np.concatenate([cells[~for_slicing], pieces[~inside], layers])


def ply_odds(finding: Finding, body: Draped, centres: Array, stack: Stack) -> tuple[Array, Array]:
    """For each cell: its ply, or 0 if it is not in the finding's skin and outline; and that ply's probability."""
    under = holds(_whole_wall(body, stack), centres)
    depth = _depth(body, centres)
    plies = np.zeros(len(centres), "i4")
    shares = np.zeros(len(centres), "f4")
    for ply, (top, bottom) in _ply_depths(body, stack).items():
        own = under & (depth > top) & (depth <= bottom)
        plies[own], shares[own] = ply, dict(finding.plies or [(body.defect.ply, 1.0)]).get(ply, 0)
    return plies, shares


def _ply_depths(body: Draped, stack: Stack) -> dict[int, Array]:
    """Of each ply of its skin, below its own face."""
    depths = np.sort(stack.from_outer_face(body.defect, stack.depths), axis=1)
    return {ply: depths[ply - 1] for ply in stack.skins[stack.skin_of(body.defect)]}


def _depth(body: Draped, points: Array) -> Array:
    return np.mean(body.defect.depth) - body.local(points)[..., 2]
