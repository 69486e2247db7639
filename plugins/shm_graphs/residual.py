"""The residual graph: a node at each site, in units that carry over from part to part and sensor to sensor."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from shm_core.records import Array, Graph, Layout, Residual, Sites
from shm_core.records.arrays import tangent_axes
from shm_graphs.local_fit import POWERS, derivatives, spacing_of

SCALES = ((0.95, 21), (2.0, 60))  # radius in spacings, and readings used
HOPS = (1, 3, 9)  # edge lengths in site spacings: the long ones carry a whole pocket's bending


class ResidualGraph:
    def prepare(self, layout: Layout) -> Callable[[Residual], Graph]:
        sites, wall = layout.sites, layout.thickness
        spacing = max(sites.spacing, spacing_of(layout.positions))
        upright = bool((sites.normals[:, 2] > 1 - 1e-6).all())
        axes, strain = (tangent_axes(sites.normals), layout.strain) if upright else _along_the_load(layout)
        is_vector = [channel.axis for channel in layout.channels] == [0, 1, 2]
        operator = sparse.vstack(
            [
                derivatives(
                    layout.positions,
                    sites.positions,
                    sites.normals,
                    r * spacing,
                    n,
                    wall,
                    None if upright else axes[:, 1],
                )
                for r, n in SCALES
            ]
        ).tocsr()

        def local(fields: Array) -> Array:
            """(k, m, c) to (k, sites, scales, derivatives, c), as shares of what the nominal strain gives."""
            columns = (fields / layout.nominal).astype(np.float32).transpose(1, 0, 2).reshape(fields.shape[1], -1)
            fitted = (operator @ columns).reshape(len(SCALES), len(sites.areas), len(POWERS), len(fields), -1)
            if is_vector and not upright:
                fitted = fitted @ axes[:, None].swapaxes(2, 3).astype(np.float32)
            return fitted.transpose(3, 1, 0, 2, 4)

        noise = np.sqrt(np.median((local(layout.noise) ** 2).mean(axis=0), axis=0)) + 1e-6
        edge_index, offsets = _edges(sites, axes[:, :2])
        hops = np.linalg.norm(offsets, axis=1, keepdims=True) / sites.spacing
        edges = np.hstack([np.arcsinh(offsets / wall), offsets / sites.spacing / hops, 1 / hops]).astype(np.float32)
        fixed, fixed_mirror = _surroundings(layout, strain, noise, edge_index, offsets * (hops < 1.6))
        component = np.array([[-1 if channel.axis == axis else 1 for channel in layout.channels] for axis in (0, 1)])
        local_mirror = np.tile(((-1) ** POWERS.T[:, :, None] * component[:, None]).reshape(2, -1), 2 * len(SCALES))
        edge_mirror = np.array([[-1, 1, -1, 1, 1], [1, -1, 1, -1, 1]], np.float32)

        def build(residual: Residual) -> Graph:
            raw, cleaned = local(np.array([residual.raw, residual.cleaned]))
            changing = [
                (2 * raw).reshape(len(raw), -1),
                (cleaned / (2 * noise)).reshape(len(raw), -1),
                residual.scan / 2,
            ]
            nodes = np.hstack([np.arcsinh(np.hstack(changing)), fixed], dtype=np.float32)
            signs = np.hstack([local_mirror, np.ones((2, residual.scan.shape[1])), fixed_mirror], dtype=np.float32)
            return Graph(nodes, edge_index, edges, len(nodes), signs, edge_mirror)

        return build


def _along_the_load(layout: Layout) -> tuple[Array, Array]:
    """Axes (sites, 3, 3) that make any face look like a coupon's, pulled along the second, and the strain in them."""
    normals = layout.sites.normals
    given = tangent_axes(normals)[:, :2]
    tensors = given.swapaxes(1, 2) @ layout.strain[:, [[0, 2], [2, 1]]] @ given
    ways = np.linalg.eigh((tensors @ tensors).sum(axis=0))[1].T[::-1]
    axes = tangent_axes(normals, ways[(abs(normals @ ways.T) < 0.9).argmax(axis=1)])
    return axes, (axes @ tensors @ axes.swapaxes(1, 2))[:, [0, 1, 0], [0, 1, 1]]


def _edges(sites: Sites, axes: Array) -> tuple[Array, Array]:
    """Senders and receivers (2, e), and each sender's offset (e, 2) in the face."""
    steps = np.array([sign * hop * axis for hop in HOPS for axis in np.eye(2) for sign in (1, -1)]) * sites.spacing
    gaps, senders = KDTree(sites.positions).query(sites.positions[:, None] + steps @ axes)
    receivers = np.broadcast_to(np.arange(len(axes))[:, None], senders.shape)
    found = (gaps < 0.72 * sites.spacing) & (senders != receivers)
    senders, receivers = senders[found], receivers[found]
    offsets = (axes[receivers] @ (sites.positions[senders] - sites.positions[receivers])[..., None])[..., 0]
    return np.stack([senders, receivers]).astype(np.int64), offsets


def _surroundings(
    layout: Layout, strain: Array, noise: Array, edge_index: Array, short_offsets: Array
) -> tuple[Array, Array]:
    """What does not depend on the readings (sites, f), and its signs (2, f) in a mirror."""
    sites = layout.sites
    inward = np.zeros((len(sites.areas), 2))
    np.add.at(inward, edge_index[1], short_offsets / sites.spacing)
    even = [
        *strain.T[:2],
        sites.areas / sites.spacing**2 - 1,
        np.log(sites.thickness / layout.thickness),
        np.minimum(KDTree(layout.positions).query(sites.positions)[0] / sites.spacing, 3),
        np.log(sites.spacing / layout.thickness) + 1,
        10 * (layout.poissons_ratio - 0.3),
        *(np.log(noise[0, 1]) / 2 + 1),
    ]
    features = np.column_stack(np.broadcast_arrays(*inward.T, strain[:, 2], *even))
    return features, np.hstack([[[-1, 1, -1], [1, -1, -1]], np.ones((2, len(even)))])
