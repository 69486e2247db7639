"""Place a measurement on a face that is not flat, by its shape and by how it deforms.

A plane can slide and turn on itself, and a cylinder too. Along such a motion the area is kept on the part, the field
decides if it can, and otherwise the area is centred, or turned least.
"""

from dataclasses import dataclass

import numpy as np

from shm_core import criteria
from shm_core.alignment.clouds import measured_points, measured_vectors, thinned
from shm_core.alignment.poses import off_face_doubts
from shm_core.alignment.shapes import Target, motions, placed
from shm_core.records import Array, Measurement, Pose
from shm_core.records.arrays import tangent_axes, transform
from shm_core.twin import Twin

POINTS, FINALISTS = 400, 4
SOFT = 2e-3  # how little a motion may lift the points off the face, as a share of its square, to count as sliding
ALIKE = (1.5, 0.003)  # a misfit within this factor and margin of the least is as good
DECIDED = 0.12  # of the area's size: the most play in which it still counts as placed
LEAST_SHIFT, TURN_RANGE = 0.1, (2e-3, 0.02)  # mm and radians, for the errors that are stated


def needs_shape(twin: Twin) -> bool:
    """Whether the face is other than a flat one in the plane z = 0, which has an outline."""
    return bool(not twin.drawn_flat or twin.front.normals[:, 2].min() < 0.999)


@dataclass(frozen=True)
class _Slide:
    """A motion that keeps the face on itself: so much of `turn` about `pivot`, and of `shift`, for each mm."""

    turn: Array
    pivot: Array
    shift: Array

    def by(self, amounts: Array) -> Array:
        return motions(np.outer(amounts, self.turn), self.pivot, np.outer(amounts, self.shift))


class ShapeRegistration:
    """A `scan` is points (n, 3) in the measurement's frame from all over the part; some may be strays."""

    def __init__(self, measurement: Measurement, twin: Twin, scan: Array | None = None) -> None:
        self._twin = twin
        self._target = Target(twin.front)
        self._all = measured_points(measurement)
        rows = thinned(np.arange(len(self._all)), POINTS)
        self._points, vectors = self._all[rows], measured_vectors(measurement)[rows]
        self._scan = None if scan is None else thinned(scan, 2 * POINTS)
        self._shape = self._points if self._scan is None else np.vstack([self._points, self._scan])
        self._arms = self._points - self._points.mean(axis=0)
        self._size = float(np.linalg.norm(np.ptp(self._points, axis=0)))
        self._reach = self._target.pitch + criteria.FORM_ERROR
        # One camera reads only two components.
        self._read = np.linalg.pinv(vectors, rtol=1e-6) @ vectors
        rigid = np.array([*np.cross(np.eye(3)[:, None], self._arms), *np.eye(3)[:, None] + 0 * self._arms])
        self._rigid = (rigid @ self._read).reshape(6, -1)
        self._field = self._direction(vectors[None])[0]

    def pose(self) -> Pose:
        poses = np.concatenate([np.eye(4)[None], self._target.search(self._all, self._scan)])
        strays = self._strays(poses, thinned(self._shape, 100))
        poses = poses[strays <= strays.min() + 0.1]
        misfits = self._misfits(poses)
        fair = np.flatnonzero(misfits <= 2 * misfits.min() + 0.05)
        chosen = {*misfits.argsort()[:FINALISTS], *fair[np.argsort(-self._preference(poses[fair]))[:FINALISTS]]}
        settled = [self._settle(poses[index]) for index in sorted(chosen)]
        poses = np.array([pose.matrix for pose in settled])
        good = self._as_good(poses, criteria.STRAY_OF_SHAPE / 2)
        best = settled[np.where(good, self._preference(poses), -np.inf).argmax()]
        points = transform(best.matrix, self._all)
        doubts = off_face_doubts(
            points, self._twin.front, criteria.FORM_ERROR + self._target.pitch / 2, criteria.STRAY_OF_SHAPE
        )
        # Where the part and its load are symmetric, a void could as well lie at the other pose's place.
        apart = abs(placed(poses[good], self._points).mean(axis=1) - points.mean(axis=0)).max(axis=0)
        relative = tuple(a for a, gap in zip("xyz", apart) if a in best.relative_axes or gap > DECIDED * self._size)
        doubts = tuple(f"the measured shape does not fit the twin: {doubt}" for doubt in doubts)
        return Pose(best.matrix, best.residual, best.shift_error, best.turn_error, relative, doubts, best.details)

    def scanned_share(self, pose: Pose) -> float:
        """How much of the scan lies on the twin."""
        return 1 - float(self._strays(pose.matrix[None], self._shape[len(self._points) :])[0])

    def _direction(self, vectors: Array) -> Array:
        """Fields (k, n, 3) as unit rows, less any rigid motion."""
        rows = (vectors @ self._read).reshape(len(vectors), -1)
        rows = rows - rows @ np.linalg.pinv(self._rigid) @ self._rigid
        return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-30)

    def _misfits(self, poses: Array) -> Array:
        """The share of the deformation that the twin's does not explain, whatever its size: from 0 to 1."""
        if not self._field.any():
            return np.zeros(len(poses))
        moved, face = placed(poses, self._points), self._twin.front
        near = self._target.triangles[self._target.nearest(moved)[1]]
        weights = 1 / 3 + (face.gradients[near] @ (moved - face.centres[near])[..., None]).mT
        loaded = moved + (weights @ self._twin.respond().displacement[face.triangles[near]])[:, :, 0]
        loaded -= loaded.mean(axis=1, keepdims=True)
        left, _, right = np.linalg.svd(loaded.mT @ self._arms)  # Kabsch's rotation, back to the sensor's frame
        left[..., 2] *= np.linalg.det(left @ right)[:, None]
        cosines = self._direction(loaded @ (left @ right) - self._arms) @ self._field
        return np.sqrt(1 - cosines.clip(0, 1) ** 2)

    def _strays(self, poses: Array, points: Array) -> Array:
        return np.isinf(self._target.nearest(placed(poses, points), self._reach)[0]).mean(axis=1)

    def _as_good(self, poses: Array, tolerance: float) -> Array:
        """Which poses neither the shape nor the field rules out."""
        strays = self._strays(poses, self._shape)
        misfits = np.full(len(poses), np.inf)
        fitting = strays <= strays.min() + tolerance
        misfits[fitting] = self._misfits(poses[fitting])
        return misfits <= ALIKE[0] * misfits.min() + ALIKE[1]

    def _preference(self, poses: Array) -> Array:
        """Highest if the sensor's axes are hardly turned; else if its z points out of the face; then by the turn."""
        normals = self._target.normals(self._target.nearest(placed(poses, self._points[::10]))[1]).mean(axis=1)
        traces = np.trace(poses[:, :3, :3], axis1=1, axis2=2)
        return traces + 4 * ((normals * poses[:, :3, 2]).sum(axis=1) > 0) + 8 * (traces > 2.99)

    def _slides(self, matrix: Array) -> list[_Slide]:
        points = transform(matrix, self._points)
        normals = self._target.normals(self._target.nearest(points)[1])
        centre = points.mean(axis=0)
        usual = abs(normals @ np.linalg.eigh(normals.T @ normals)[1][:, -1]) > 0.3  # not the side beyond an edge
        normals = normals[usual]
        arms = (points - centre)[usual]
        radius = self._size / 2
        firmness, ways = np.linalg.eigh(normals.T @ normals / len(normals))
        shifts = tangent_axes(ways[:, 2])[:2] if firmness[1] < SOFT else ways.T[firmness < SOFT]
        # Each turn, with the shift that best keeps the points on the face.
        lifts = np.cross(arms, normals) / radius
        mends = -np.linalg.pinv(normals, rtol=np.sqrt(SOFT)) @ lifts
        unmended = lifts + normals @ mends
        firmness, ways = np.linalg.eigh(unmended.T @ unmended / len(unmended))
        slides = []
        for way in ways.T[firmness < SOFT / 4]:
            turn, shift = way / radius, mends @ way
            slides.append(_Slide(turn, centre + np.cross(turn, shift) * radius**2, np.zeros(3)))
        return slides + [_Slide(np.zeros(3), centre, way) for way in shifts]

    def _slid(self, matrix: Array, slide: _Slide) -> tuple[Array, float]:
        """The best pose along a slide, and the play that is left in it, in mm."""
        span = np.pi * self._size / 2 if slide.turn.any() else float(np.ptp(self._target.points @ slide.shift))
        amounts = np.linspace(-span, span, 41)
        for _ in range(3):
            poses = slide.by(amounts) @ matrix
            good = self._as_good(poses, 1.5 / POINTS)
            if good.mean() > 0.9 and slide.turn.any():
                return poses[np.where(good, np.trace(poses, axis1=1, axis2=2), -np.inf).argmax()], 2 * span
            runs, step = np.cumsum(~good), amounts[1] - amounts[0]
            low, high = amounts[good & (runs == runs[np.where(good, abs(amounts), np.inf).argmin()])][[0, -1]]
            amounts = np.linspace(low - step, high + step, 21)
            if high - low > 15 * step:
                break
        return slide.by(np.array([low + high]) / 2)[0] @ matrix, high - low + step

    def _settle(self, matrix: Array) -> Pose:
        target = self._target
        variances = np.zeros(3)
        turn = 0.0
        relative = np.zeros(3, bool)
        for last in (False, True):
            matrix = target.refine(matrix[None], self._points, np.full(3, 4 * self._reach))[0]
            for slide in self._slides(matrix):
                matrix, play = self._slid(matrix, slide)
                way = slide.shift + np.cross(slide.turn, transform(matrix, self._points).mean(axis=0) - slide.pivot)
                if last:
                    variances += (way * play) ** 2 / 12
                    turn = max(turn, play * float(np.linalg.norm(slide.turn)) / np.sqrt(12))
                    relative |= abs(way) * play > DECIDED * self._size
        matrix = target.refine(matrix[None], self._shape, self._reach * np.array([2, 1, 1]))[0]
        heights = target.surface.locate(transform(matrix, self._points)).height
        x, y, z = np.hypot(np.sqrt(variances), LEAST_SHIFT).tolist()
        return Pose(
            matrix,
            residual=float(np.sqrt(np.mean(heights**2))),
            shift_error=(x, y, z),
            turn_error=float(np.clip(turn, *TURN_RANGE)),
            relative_axes=tuple(name for name, free in zip("xyz", relative) if free),
            details={"field_misfit": round(float(self._misfits(matrix[None])[0]), 3)},
        )
