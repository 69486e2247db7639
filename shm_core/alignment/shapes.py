"""Lay a cloud of points on a surface of any shape, with no first guess. Poses come in batches (k, 4, 4)."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from shm_core.alignment.clouds import expanded, thinned
from shm_core.records import Array
from shm_core.records.arrays import tangent_axes
from shm_core.twin import Surface

SAMPLES, VOXELS = 40_000, 300_000
ANCHORS, SPINS, FOLLOWED = 500, 24, 300  # places and turns at which the cloud is tried, and how many are refined


def placed(poses: Array, points: Array) -> Array:
    """(k, n, 3)."""
    return points @ poses[:, :3, :3].mT + poses[:, None, :3, 3]


def motions(turns: Array, pivots: Array, shifts: Array) -> Array:
    """Turn by rotation vectors (k, 3) about the pivots, then shift."""
    poses = np.tile(np.eye(4), (len(turns), 1, 1))
    poses[:, :3, :3] = Rotation.from_rotvec(turns).as_matrix()
    poses[:, :3, 3] = shifts + pivots - (poses[:, :3, :3] @ pivots[..., None])[..., 0]
    return poses


class Target:
    """A surface as samples that are about `pitch` apart, and reach its very edges."""

    def __init__(self, surface: Surface) -> None:
        self.surface, self.pitch = surface, float(np.sqrt(surface.areas.sum() / SAMPLES))
        solid = np.flatnonzero(surface.areas > 1e-6 * self.pitch**2)
        corners = surface.points[surface.triangles[solid]]
        sides = np.linalg.norm(np.roll(corners, 1, axis=1) - np.roll(corners, -1, axis=1), axis=2)
        # Rays from the corner that faces the shortest side suit the slivers of a CAD tessellation too.
        order = (sides.argmin(axis=1)[:, None] + np.arange(3)) % 3
        along, across = np.ceil(np.array([sides.max(axis=1), sides.min(axis=1)]) / self.pitch).astype(int)
        owner, number = expanded(along * (across + 1))
        row, column = np.divmod(number, across[owner] + 1)
        apex, first, second = np.take_along_axis(corners, order[..., None], axis=1)[owner].swapaxes(0, 1)
        base = first + (column / across[owner])[:, None] * (second - first)
        points = apex + ((row + 1) / along[owner])[:, None] * (base - apex)
        cells = np.rint((points - points.min(axis=0)) / (0.4 * self.pitch)).astype(int)
        kept = np.unique(np.ravel_multi_index(cells.T, cells.max(axis=0) + 1), return_index=True)[1]
        self.points, self.triangles = points[kept], solid[owner[kept]]
        self._tree = KDTree(self.points, balanced_tree=False)

    def nearest(self, points: Array, within: float = np.inf) -> tuple[Array, Array]:
        """For points (…, 3): the distance to the nearest sample, inf if it is not `within` this, and its index."""
        gaps, index = self._tree.query(points, distance_upper_bound=within)
        return gaps, index % len(self.points)

    def normals(self, index: Array) -> Array:
        return self.surface.normals[self.triangles[index]]

    def search(self, points: Array, others: Array | None = None) -> Array:
        """Poses from all over the surface that lay points (n, 3) near it, with most of any `others`."""
        gaps = np.linalg.norm(points - points.mean(axis=0), axis=1)
        # The flattest small patch near the cloud's middle is laid on each anchor, either way up and at each spin.
        central = points[gaps.argsort()[: len(points) // 10 + 1]]
        patches = points[KDTree(points).query(central, min(40, len(points)))[1]]
        offsets = patches - patches.mean(axis=1, keepdims=True)
        spreads, axes = np.linalg.eigh(offsets.mT @ offsets)
        flattest = (spreads[:, 0] / spreads[:, 1].clip(1e-30)).argmin()
        own = tangent_axes(np.outer([1, -1], axes[flattest, :, 0]))
        spins = Rotation.from_rotvec(np.outer(2 * np.pi * np.arange(SPINS) / SPINS, [0, 0, 1])).as_matrix()
        anchors = np.random.default_rng(0).choice(len(self.points), ANCHORS)
        poses = np.tile(np.eye(4), (ANCHORS, 2 * SPINS, 1, 1))
        poses[..., :3, :3] = tangent_axes(self.normals(anchors)).mT[:, None] @ (spins[:, None] @ own).reshape(-1, 3, 3)
        poses[..., :3, 3] = self.points[anchors, None] - poses[..., :3, :3] @ patches[flattest, 0]
        poses = poses.reshape(-1, 4, 4)
        some = thinned(points, 60) if others is None else np.vstack([thinned(points, 20), thinned(others, 80)])
        reach = 0.12 * np.linalg.norm(np.ptp(some, axis=0)) + 4 * self.pitch
        best = self._rough_gaps(placed(poses, thinned(some, 40))).clip(max=reach).mean(axis=1).argsort()[:FOLLOWED]
        return self.refine(poses[best], some, np.geomspace(reach, 4 * self.pitch, 8))

    def _rough_gaps(self, points: Array) -> Array:
        low, extent = self.points.min(axis=0), np.ptp(self.points, axis=0)
        side = (np.prod(extent + 0.1 * extent.max()) / VOXELS) ** (1 / 3)
        empty = np.ones(np.rint(extent / side).astype(int) + 1, bool)
        empty[tuple(np.rint((self.points - low) / side).astype(int).T)] = False
        cells = np.rint((points - low) / side).astype(int)
        within = cells.clip(0, np.array(empty.shape) - 1)
        steps = ndimage.distance_transform_edt(empty)[tuple(np.moveaxis(within, -1, 0))]
        return side * (steps + abs(cells - within).sum(axis=-1))

    def refine(self, poses: Array, points: Array, reaches: Array) -> Array:
        """Iterative closest points: one step for each of the `reaches`, beyond which a point has no say."""
        for reach in reaches:
            moved = placed(poses, points)
            gaps, index = self.nearest(moved, reach)
            normals, offsets = self.normals(index), moved - self.points[index]
            heights = (offsets * normals).sum(axis=2)
            # A point beyond an edge is drawn back along the face; any other is free to slide.
            aside = offsets - heights[..., None] * normals
            beyond = np.linalg.norm(aside, axis=2) + 1e-30
            pivots = moved.mean(axis=1)
            ways = np.hstack([normals, aside / beyond[..., None]])
            arms = np.tile(moved - pivots[:, None], (1, 2, 1))
            errors = np.hstack([heights, beyond - self.pitch / 2])
            size = np.sqrt((arms**2).sum(axis=2).mean())
            weights = np.hstack([np.isfinite(gaps), np.isfinite(gaps) & (beyond > self.pitch)])
            slopes = np.dstack([np.cross(arms, ways) / size, ways]) * weights[..., None]
            damping = 1e-3 * len(points) * np.eye(6)
            steps = -np.linalg.solve(slopes.mT @ slopes + damping, slopes.mT @ errors[..., None])[..., 0]
            poses = motions(steps[:, :3] / size, pivots, steps[:, 3:]) @ poses
        return poses
