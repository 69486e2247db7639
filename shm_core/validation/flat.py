"""Mapping and differentiating on faces of any shape, by laying each one flat."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from shm_core.alignment import local_slopes
from shm_core.mapping import Method, NodeMapping, Status, map_to_nodes
from shm_core.records import Array
from shm_core.report.faces import Face
from shm_core.twin import Surface

STRAIN_WINDOW = 21  # readings: a disc about five across
_STEP = 1e-4  # mm


def map_to_faces(points: Array, surface: Surface, faces: Sequence[Face], method: Method) -> NodeMapping:
    """A node on the edge between two faces takes its value from the one that covers it better."""
    nodes = np.unique(surface.triangles)
    status = np.full(len(nodes), Status.NOT_INSPECTED)
    surrounded = np.zeros(len(nodes), bool)
    weights = sparse.csr_array((len(nodes), len(points)))
    for face in faces:
        own = np.flatnonzero(face.holds(points))
        found = map_to_nodes(face.flat(points[own]), _laid_flat(surface, face), method)
        rows = np.searchsorted(nodes, found.nodes)
        better = np.flatnonzero(found.status < status[rows])
        status[rows[better]] = found.status[better]
        surrounded[rows] |= found.surrounded
        kept = ~np.isin(np.arange(len(nodes)), rows[better])
        new = found.weights[better].tocoo()
        entries = new.data, (rows[better][new.row], own[new.col])
        weights = sparse.diags_array(1.0 * kept) @ weights + sparse.csr_array(entries, shape=weights.shape)
    return NodeMapping(nodes, status, surrounded, weights)


def _laid_flat(surface: Surface, face: Face) -> Surface:
    nodes = face.flat(surface.points)
    triangles = surface.triangles[face.holds(surface.centres)]
    triangles = triangles[np.ptp(nodes[triangles, 0], axis=1) < (face.girth or np.inf) / 2]  # not astride a seam
    a, b, c = nodes[triangles].transpose(1, 0, 2)
    if np.cross(b - a, c - a)[:, 2].sum() < 0:  # a panel's inner face is seen from behind
        triangles = triangles[:, ::-1]
    return _Flat(replace(surface.part, nodes=nodes, faces=triangles), surface.contact)


class _Flat(Surface):
    @property
    def triangles(self) -> Array:
        return self.part.faces


def surface_strains(positions: Array, vectors: Array, faces: Sequence[Face]) -> dict[str, Array]:
    """Normal strains (k, m) of displacements (k, m, 3) along each face's two directions; nan on no face."""
    strains = np.full((2, *vectors.shape[:2]), np.nan)
    for face in faces:
        if (own := face.holds(positions)).any():
            flat = face.flat(positions[own])
            values = np.hstack(list(vectors[:, own]))
            slopes = local_slopes(flat, values, flat, STRAIN_WINDOW).reshape(len(flat), 2, -1, 3)
            # A flat coordinate's gradient is its direction over the length that one unit of it has on the face.
            gradients = np.stack([face.flat(positions[own] + step) - flat for step in _STEP * np.eye(3)], axis=2)
            strains[:, :, own] = np.einsum("maki,mai->akm", slopes, gradients[:, :2] / _STEP)
    names = {face.axis_names[:2] for face in faces}
    labels = names.pop() if len(names) == 1 else ("across", "along")
    return {f"strain {2 * label if len(label) == 1 else label}": strain for label, strain in zip(labels, strains)}
