"""The two-face graph: a node for each cell of each skin, which reads the residual on its own face and on the other."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from shm_core.records import Array, Graph, Layout, Residual
from shm_core.records.arrays import tangent_axes

STEPS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
FAR = 3  # cells: the long edges, which carry what an insert's sides show to its middle
FAINT = 0.01  # of the nominal signal: about what the faintest insert gives


class TwoFaceGraph:
    def prepare(self, layout: Layout) -> Callable[[Residual], Graph]:
        sites, count = layout.sites, len(layout.sites.areas)
        beside, opposite, inner = _neighbours(layout)
        here = np.arange(count)
        beyond = np.where(beside < 0, here, beside)  # at an edge, a cell stands in for its missing neighbour
        across, along = (_mean_of(beyond[pair[0]], here, here, beyond[pair[1]]) for pair in ((0, 1), (2, 3)))
        blur = across @ along
        stencil = np.array(
            [here, *beyond, *beyond[np.arange(4)[:, None], beyond], *beyond[2:, beyond[0]], *beyond[2:, beyond[1]]]
        )
        far = beside
        for _ in range(FAR - 1):
            far = np.where(far < 0, -1, beside[np.arange(4)[:, None], far])
        senders = np.array([*beside, *far, opposite])
        kinds, receivers = np.nonzero(senders >= 0)
        edge_index, edges = (
            np.stack([senders[kinds, receivers], receivers]),
            np.eye(len(senders), dtype=np.float32)[kinds],
        )
        faces = [_readings(layout, depth) for depth in (0.0, layout.thickness)]
        predicted = layout.predicted / layout.nominal
        sign = np.sign(np.median(layout.strain[:, 1])) or 1.0
        strain = sign * layout.strain
        local = np.hypot(np.linalg.norm(strain, axis=1, keepdims=True), 0.2)
        skin = np.median(sites.thickness)
        constants = [np.log(layout.youngs_modulus * layout.thickness / skin / 1e5), np.log(skin / sites.spacing) + 1.4]
        constants += [np.log(layout.thickness / skin) - 2, np.log(sites.spacing / 12.5), 3 * layout.poissons_ratio - 1]
        inward = (blur @ blur @ (beside < 0).T.astype(float)) * 4
        fixed = np.column_stack(
            [
                *(face.sum(axis=1) for face in faces),
                2.0 * inner - 1,
                strain / local,
                np.log(local),
                sign * (faces[0] + faces[1]) @ predicted / local / 2,
                np.broadcast_to(np.median(sign * predicted, axis=0), (count, predicted.shape[1])),
                inward,
                np.broadcast_to(5 * np.array(constants), (count, len(constants))),
            ]
        )

        def build(residual: Residual) -> Graph:
            own, other = (sign * (face @ residual.cleaned) / layout.nominal / local for face in faces)
            rough = abs(own + other - along @ (own + other) - across @ (own + other) + blur @ (own + other))
            noise = np.broadcast_to(np.log(np.quantile(rough, 0.4, axis=0) / FAINT + 0.03), own.shape)
            smooth = [blur @ own, blur @ other]
            smoother = [blur @ (blur @ (blur @ field)) for field in smooth]
            fields = [own[stencil] - smooth[0], smooth[0][stencil[:9]], other[stencil[:5]], smooth[1:], smoother]
            values = np.concatenate(fields).transpose(1, 0, 2).reshape(count, -1) / FAINT
            nodes = np.hstack(
                [np.arcsinh(values) / 2, smooth[0] * 10, smooth[1] * 20, noise / 2, fixed], dtype=np.float32
            )
            return Graph(nodes, edge_index, edges, count)

        return build


def _mean_of(*indices: Array) -> sparse.csr_array:
    columns = np.column_stack(indices)
    entries = (np.full(columns.size, 1 / len(indices)), columns.ravel(), len(indices) * np.arange(len(columns) + 1))
    return sparse.csr_array(entries, (len(columns),) * 2)


def _neighbours(layout: Layout) -> tuple[Array, Array, Array]:
    """The site one step away in each direction (4, n) and the one through the wall, or -1; and which are inner."""
    sites = layout.sites
    inner = np.zeros(len(sites.areas), bool) if sites.plies is None else sites.plies[:, 0] < sites.plies.max()
    axes = tangent_axes(np.where(inner[:, None], -sites.normals, sites.normals))[:, :2]
    apart = 2 * sites.spacing * inner[:, None]  # keeps the two faces of a thin wall apart
    tree = KDTree(np.hstack([sites.positions, apart]))

    def nearest(points: Array, side: Array) -> Array:
        gaps, found = tree.query(np.hstack([points, side]))
        return np.where((gaps < 0.6 * sites.spacing) & (found != np.arange(len(found))), found, -1)

    beside = np.array([nearest(sites.positions + sites.spacing * step @ axes, apart) for step in STEPS])
    return beside, nearest(sites.positions - layout.thickness * sites.normals, 2 * sites.spacing - apart), inner


def _readings(layout: Layout, depth: float) -> sparse.csr_array:
    """(sites, readings): the nearest reading on the face at this depth beneath each site, if there is one."""
    sites = layout.sites
    places = sites.positions - depth * sites.normals
    gaps, nearest = KDTree(layout.positions).query(places)
    height = abs(((layout.positions[nearest] - places) * sites.normals).sum(axis=1))
    found = np.flatnonzero((gaps < 1.5 * sites.spacing) & (height < layout.thickness / 2))
    return sparse.csr_array((np.ones(len(found)), (found, nearest[found])), (len(places), len(layout.positions)))
