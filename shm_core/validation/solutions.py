"""What the sensors would read on a part that deforms as the user's own solver says."""

import numpy as np
from scipy.spatial import KDTree

from shm_core.comparison import Comparison
from shm_core.describing import box_text
from shm_core.errors import InputError
from shm_core.io.fe import Solution
from shm_core.io.fe.exterior import values_on_exterior
from shm_core.records import Array
from shm_core.settings import in_unit

USUAL_UNITS = (1.0, 10.0, 25.4, 1000.0)  # in mm
OFF_FACE = 0.25  # of the wall: how far the model's outside may lie from the twin's face


def readings_of(solution: Solution, comparison: Comparison) -> Array:
    """The readings (n,) of a solution that is in the twin's frame and under its load."""
    twin, mesh = comparison.twin, solution.mesh
    weights = [np.random.default_rng(0).random((1, *shape)) for shape in comparison.shapes]
    needed = np.unique(np.flatnonzero(sum(abs(view.loads(own)) for view, own in zip(comparison.views, weights))) // 3)
    # Conducted heat comes from inside too. There the solution departs from the twin's as it does on the face nearby.
    on_face = np.unique(twin.surface.triangles)
    inside = np.setdiff1d(needed, on_face) if any(view.observation.passage for view in comparison.views) else needed[:0]
    over = on_face[KDTree(twin.part.nodes[on_face]).query(twin.part.nodes[inside])[1]]
    needed = np.union1d(np.setdiff1d(needed, inside), over)
    points, size = twin.part.nodes[needed], _millimetres(solution, twin.part.nodes)
    found, gaps = values_on_exterior(mesh, solution.displacements, points / size)
    # A model that lies on the other side of the face touches it too, with its back.
    inward = twin.surface.normals[twin.surface.locate(points).triangles] * -OFF_FACE * twin.surface.wall
    low, high = size * mesh.nodes.min(axis=0), size * mesh.nodes.max(axis=0)
    beyond = np.maximum(low - points - inward, points + inward - high).max(axis=1)
    if size * gaps.max() > OFF_FACE * twin.surface.wall or np.median(beyond) > 0:
        raise InputError(
            solution.path,
            f"does not hold the measured face. It spans {box_text(size * mesh.nodes)} mm, and the twin "
            f'{box_text(twin.part.nodes)}. Solve it in that frame, or make its mesh the twin with shape = "mesh"',
        )
    displacements = np.zeros_like(twin.part.nodes)
    displacements[needed] = size * found
    drawn = twin.respond().displacement
    displacements[inside] = drawn[inside] + displacements[over] - drawn[over]
    return comparison.read(displacements[None])[0]


def _millimetres(solution: Solution, twin_nodes: Array) -> float:
    """In the solution's unit: the one that it states, or else the one that makes it as thick as the twin."""
    if solution.mesh.unit:
        return in_unit("mm", f"1 {solution.mesh.unit}")
    wanted = np.ptp(twin_nodes, axis=0).min() / max(np.ptp(solution.mesh.nodes, axis=0).min(), 1e-30)
    return min(USUAL_UNITS, key=lambda size: abs(np.log(size / wanted)))
