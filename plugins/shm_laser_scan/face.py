"""Find the part's top face in a scan, and the targets on it. Nothing here depends on the scan's unit."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import ConvexHull, KDTree

from shm_core.alignment import Outline, level, thinned, trace
from shm_core.errors import InputError
from shm_core.records import Array
from shm_core.records.arrays import transform
from shm_laser_scan.files import read_targets, read_triangles

FLAT = np.cos(np.radians(35))  # of the angle between a facet and the face that it belongs to
WALLED_SHARE = 0.7  # of the rim: with this much of it on walls, the rest is where the scan merely stops


@dataclass(frozen=True)
class Face:
    """The top face in the plane z = 0, with the part beneath."""

    outline: Outline
    walled: bool  # whether the rim is that of the side walls, which rounded edges do not shrink
    markers: Array  # (n, 3): the targets on the face
    numbers: Array  # (n,): their places in the list of targets, from 1
    other_targets: int
    height: float | None  # above the table, if the scan shows one

    @property
    def size(self) -> Array:
        """Width and length."""
        angle = self.outline.direction
        axes = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
        return np.sort(np.ptp(self.outline.points[:, :2] @ axes, axis=0))

    def scaled(self, factor: float) -> "Face":
        outline = Outline(factor * self.outline.points, factor * self.outline.rim, factor * self.outline.spacing)
        height = self.height and factor * self.height
        return Face(outline, self.walled, factor * self.markers, self.numbers, self.other_targets, height)


@dataclass(frozen=True)
class _Samples:
    """Points spread evenly over a mesh, so that its triangles may be of any size."""

    points: Array
    normals: Array
    pitch: float


def read_face(scan: Path, target_list: Path) -> Face:
    targets, corners = read_targets(target_list), read_triangles(scan)
    samples = sample(corners, 100_000)
    if samples is None:
        raise InputError(scan, "has no triangle with any area")
    normal = _facing(samples, targets)
    flat = abs(samples.normals @ normal) > FLAT
    found = _marked_patch(samples.points[flat], targets, normal, samples.pitch)
    if found is None:
        cause = f"fewer than two of its targets lie on one flat face of {scan.name}"
        raise InputError(target_list, f"{cause}; the two files must come from one scan, in the same unit")
    patch, carried = found
    top = samples.points[flat][patch]
    matrix = level(top, up=samples.normals[flat][patch].mean(axis=0))
    noise = 2 * np.quantile(abs(transform(matrix, top)[:, 2]), 0.99) + samples.pitch / 10
    heights, target_heights = (transform(matrix, points)[:, 2] for points in (samples.points, targets))
    # Files wind their triangles either way, but walls, table and the table's targets lie beneath the face.
    votes = np.r_[np.sign(heights[abs(heights) > noise]) / len(top), np.sign(target_heights[~carried]) * 0.02]
    if votes.sum() > 0.01:
        matrix = np.diag([-1, 1, -1, 1]) @ matrix
        heights = -heights
        target_heights = -target_heights
    beneath = heights[flat & (heights < -noise)]
    beneath = beneath if len(beneath) > len(top) / 2 else target_heights[target_heights < -noise]
    # A pocket, a bore or a spacer may show between the face and the table.
    height, clearance = (-np.quantile(beneath, [0.2, 0.5])).tolist() if len(beneath) else (None, np.inf)
    # A target stands on the face or on a post, but one in a dogbone's waist lies below it.
    carried &= target_heights > -noise
    outline, walled = _outline(corners, matrix, transform(matrix, top), clearance, samples.pitch)
    markers = transform(matrix, targets[carried])
    return Face(outline, walled, markers, np.flatnonzero(carried) + 1, int((~carried).sum()), height)


def sample(corners: Array, count: int) -> _Samples | None:
    vectors = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = np.sqrt(np.einsum("ti,ti->t", vectors, vectors, dtype=float)) / 2
    if not 0 < (total := areas.sum()) < np.inf:
        return None
    chosen = np.searchsorted(areas.cumsum(), total * (np.arange(count) + 0.5) / count)
    weights = np.random.default_rng(0).dirichlet(np.ones(3), count)
    points = np.einsum("nk,nki->ni", weights, corners[chosen])
    return _Samples(points, vectors[chosen] / (2 * areas[chosen, None]), float(np.sqrt(total / count)))


def _facing(samples: _Samples, targets: Array) -> Array:
    """The normal, up to its sign, that the table and the top face share: the targets lie on both."""
    gaps, near = KDTree(samples.points, balanced_tree=False, compact_nodes=False).query(targets, 30)
    normals = samples.normals[near]
    normal = np.linalg.eigh(np.einsum("t,tki,tkj->ij", gaps[:, -1] ** -4, normals, normals))[1][:, -1]
    for limit in (FLAT, FLAT, 0.97, 0.97):
        cosines = samples.normals @ normal
        total = normal + (np.sign(cosines) * (abs(cosines) > limit)) @ samples.normals
        normal = total / np.linalg.norm(total)
    return normal


def _clusters(points: Array, cell: Array | float) -> Array:
    """A label for each point, shared by those that a chain of touching cells joins."""
    cells = np.floor((points - points.min(axis=0)) / cell).clip(max=2**20).astype(int)
    _, first, owner = np.unique(cells @ 2 ** (21 * np.arange(points.shape[1])), return_index=True, return_inverse=True)
    pairs = KDTree(cells[first]).query_pairs(1.8, output_type="ndarray")
    touching = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(first),) * 2)
    return connected_components(touching, directed=False)[1][owner]


def _marked_patch(points: Array, targets: Array, normal: Array, pitch: float) -> tuple[Array, Array] | None:
    """Of the level patches among `points`, the part's: which points it has, and which targets lie over it."""
    if len(points) < 100:
        return None
    axes = np.linalg.svd(normal[None])[2][::-1]
    points, targets = points @ axes.T, targets @ axes.T
    labels = _clusters(points, pitch * np.array([3, 3, 0.2]))
    sizes = np.bincount(labels)
    largest = [label for label in np.argsort(-sizes)[:30] if sizes[label] >= 30]
    if not largest:
        return None
    patches = [points[labels == label] for label in largest]
    hulls = [ConvexHull(thinned(patch, 5000)[:, :2], qhull_options="QJ") for patch in patches]

    def covers(hull: ConvexHull, places: Array) -> Array:
        return (places[..., :2] @ hull.equations[:, :2].T + hull.equations[:, 2] < pitch).all(axis=-1)

    over = np.array([covers(hull, targets) for hull in hulls])
    gaps = abs(np.array([np.median(patch[:, 2]) for patch in patches])[:, None] - targets[:, 2])
    over &= gaps < 0.1 * np.sqrt([[hull.volume] for hull in hulls]) + pitch
    owner = np.where(over | ~over.any(axis=0), gaps, np.inf).argmin(axis=0) == np.arange(len(patches))[:, None]
    carried, beside = (owner & over).sum(axis=1), (owner & ~over).sum(axis=1)
    marked = np.flatnonzero(carried >= 2).tolist()

    def is_table(k: int) -> bool:
        smaller = (j for j in marked if hulls[j].volume < 0.9 * hulls[k].volume)
        return any(covers(hulls[k], patches[j].mean(axis=0)) for j in smaller)

    parts = [k for k in marked if not is_table(k)]
    if not parts:
        return None
    # The underside of a closed mesh is level with the table's targets, but most of those lie beside it.
    best = max(parts, key=lambda k: carried[k] - beside[k])
    return labels == largest[best], owner[best] & over[best]


def _outline(corners: Array, matrix: Array, top: Array, clearance: float, pitch: float) -> tuple[Outline, bool]:
    """The part's upper half seen from above, sampled afresh and densely, without the patches that float near it."""
    slab = min(clearance / 2, 0.8 * np.sqrt(np.linalg.eigvalsh(np.cov(top[:, :2].T))[0]))
    reach = np.array([slab + 3 * pitch, slab + 3 * pitch, slab])
    low = top.min(axis=0) * [1, 1, 0] - reach
    high = top.max(axis=0) * [1, 1, 0] + reach
    for axis in (2, 0, 1):
        a, b, c = (corners.reshape(-1, 3) @ matrix[axis, :3].astype(corners.dtype) + matrix[axis, 3]).reshape(-1, 3).T
        overlaps = (np.maximum(np.maximum(a, b), c) > low[axis]) & (np.minimum(np.minimum(a, b), c) < high[axis])
        corners = corners[overlaps]
    samples = sample(corners, 50_000)
    assert samples is not None  # the face's own triangles are among them
    points = transform(matrix, samples.points)
    inside = abs(points[:, 2]) < slab
    points, steep = points[inside], abs(samples.normals[inside] @ matrix[2, :3]) < FLAT
    labels = _clusters(points, 2.5 * samples.pitch)
    joined = labels == np.bincount(labels).argmax()
    outline = trace(points[joined], spacing=1.5 * samples.pitch)
    walls = points[joined & steep & (points[:, 2] < -0.3 * slab), :2]
    on_wall = KDTree(walls).query(outline.rim[:, :2], distance_upper_bound=outline.spacing)[0] < np.inf
    if on_wall.mean() < WALLED_SHARE:
        return outline, False
    return Outline(outline.points, outline.rim[on_wall], outline.spacing), True
