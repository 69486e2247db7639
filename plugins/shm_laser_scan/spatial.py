"""For a face that is not flat: the markers carry the scan into the sensor's frame, and both are laid on the twin."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from shm_core.alignment import ShapeRegistration, level, measured_points, thinned
from shm_core.errors import InputError
from shm_core.records import Array, Measurement, Pose
from shm_core.records.arrays import transform
from shm_core.twin import Twin
from shm_laser_scan.face import sample
from shm_laser_scan.files import MILLIMETRES, Unit, read_targets, read_triangles
from shm_laser_scan.matching import MAX_MARKERS, TURNED_OVER, Match, tolerance_of

LEAST_ON_TWIN = 0.5  # of the scan near the part
TRIANGLES = 20  # of the seen markers, the largest, that are sought among the scanned ones


def register_in_space(
    scan: Path, target_list: Path, unit: Unit | None, error: float, measurement: Measurement, twin: Twin
) -> Pose:
    targets = read_targets(target_list)
    seen = np.unique(measurement.landmarks, axis=0)
    if len(targets) > 2 * MAX_MARKERS:
        raise InputError(target_list, f"has {len(targets)} targets, and the limit is {2 * MAX_MARKERS}")
    samples = sample(read_triangles(scan), 100_000)
    if samples is None:
        raise InputError(scan, "has no triangle with any area")
    ways = [(u, m) for u in ([unit] if unit else MILLIMETRES) for m in _matches(seen, MILLIMETRES[u] * targets, error)]
    most = max((len(match.pairs) for _, match in ways), default=0)
    if most < max(3, min(len(seen), len(targets)) // 2 + 1):
        raise InputError(
            target_list,
            f"at best {most} of its targets agree with the {len(seen)} markers that the sensor saw, and a face that is "
            "not flat needs three or more. Is this another part's scan? For rough markers, raise marker_error",
        )
    points = measured_points(measurement)
    tree = KDTree(samples.points, balanced_tree=False)

    def gap(way: tuple[Unit, Match]) -> float:
        """Markers in a symmetric pattern match in several ways, but the measured shape lies on the scan in one."""
        scale = MILLIMETRES[way[0]]
        return scale * float(tree.query(transform(way[1].matrix, thinned(points, 200)) / scale)[0].mean())

    unit, match = min((way for way in ways if len(way[1].pairs) == most), key=gap)
    scanned = transform(
        np.linalg.inv(match.matrix), MILLIMETRES[unit] * _off_the_table(samples.points, samples.normals, samples.pitch)
    )
    near = np.linalg.norm(scanned - points.mean(axis=0), axis=1) < np.linalg.norm(np.ptp(twin.part.nodes, axis=0))
    registration = ShapeRegistration(measurement, twin, scanned[near])
    pose = registration.pose()
    share = registration.scanned_share(pose)
    if not share >= LEAST_ON_TWIN:  # or nan, where none of the scan is near
        raise InputError(
            scan, f"is not a scan of this part: taking its unit as {unit}, {share:.0%} of it fits the twin"
        )
    normals = twin.front.normals[twin.front.locate(transform(pose.matrix, thinned(points, 200))).triangles]
    if np.mean(normals @ pose.matrix[:3, 2]) < -0.5:  # the sensor would have looked through the part
        pose = replace(pose, doubts=(*pose.doubts, TURNED_OVER))
    counts = {"markers_matched": most, "markers_seen": len(seen), "markers_scanned": len(targets)}
    return replace(pose, details={**pose.details, "unit": unit, **counts, "scan_on_twin": round(share, 2)})


def _off_the_table(points: Array, normals: Array, pitch: float) -> Array:
    """The points less the plane that holds most of them. With no table that is a face, and the rest will do."""
    planes = thinned(np.arange(len(points)), 200)
    heights = np.einsum("npi,pi->np", thinned(points, 2000)[:, None] - points[planes], normals[planes])
    best = planes[(abs(heights) < pitch).sum(axis=0).argmax()]
    table = points[abs((points - points[best]) @ normals[best]) < 2 * pitch]
    off = abs(transform(level(table), points)[:, 2]) > pitch
    return points[off] if off.mean() > 0.02 else points


def _matches(seen: Array, scanned: Array, error: float) -> list[Match]:
    """Each way in which three or more of the seen markers lie on scanned ones."""
    tolerance = tolerance_of(seen, error)
    apart = cdist(scanned, scanned)
    found = {}
    triples = np.array(list(combinations(range(len(seen)), 3)), int).reshape(-1, 3)
    areas = np.linalg.norm(np.cross(*(seen[triples[:, 1:]] - seen[triples[:, :1]]).swapaxes(0, 1)), axis=1)
    for triple in triples[np.argsort(-areas)[:TRIANGLES]]:
        ab, ac, bc = (abs(apart - np.linalg.norm(p - q)) < tolerance for p, q in combinations(seen[triple], 2))
        for partners in np.argwhere(ab[:, :, None] & ac[:, None] & bc):
            gaps = cdist(transform(_rigid(seen[triple], scanned[partners]), seen), scanned)
            pairs = np.column_stack([np.arange(len(seen)), gaps.argmin(axis=1)])[gaps.min(axis=1) < 1.5 * tolerance]
            if len(set(pairs[:, 1])) > 2:
                own, goal = seen[pairs[:, 0]], scanned[pairs[:, 1]]
                matrix = _rigid(own, goal)
                residual = float(np.sqrt(((transform(matrix, own) - goal) ** 2).sum(axis=1).mean()))
                found[pairs.tobytes()] = Match(matrix, pairs, residual)
    return list(found.values())


def _rigid(points: Array, goal: Array) -> Array:
    """The least-squares motion: always a rotation, however nearly the points lie in a plane."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.align_vectors(goal - goal.mean(axis=0), points - points.mean(axis=0))[0].as_matrix()
    matrix[:3, 3] = goal.mean(axis=0) - matrix[:3, :3] @ points.mean(axis=0)
    return matrix
