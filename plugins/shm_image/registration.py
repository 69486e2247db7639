"""Place each face's image on the twin, through a camera fitted to marks or to the outline."""

from collections.abc import Sequence

import numpy as np

from shm_core import criteria
from shm_core.alignment.camera import rolled
from shm_core.errors import ShmError
from shm_core.records import Array, Measurement, Pose
from shm_core.twin import Twin
from shm_image.camera_fit import GRIP_ERROR, Fit, Matches, Problem
from shm_image.face import Face
from shm_image.outline import corner_pairings
from shm_image.picture import Picture
from shm_image.placing import Placing
from shm_image.settings import ImageSettings

MIN_PIXELS = 100
_DIRECTIONS = {"up": (0, 1), "down": (0, -1), "left": (-1, 0), "right": (1, 0)}


class ImageRegistration:
    Settings = ImageSettings
    frames = ("pixels",)

    def register(self, settings: ImageSettings, measurement: Measurement, twin: Twin) -> Pose:
        positions, placings = np.full((len(measurement.positions), 3), np.nan), []
        doubts: list[str] = []
        details: dict[str, float | int | str] = {}
        tolerance = max(criteria.IMAGE_TOLERANCE, twin.surface.element_size / 3)
        flip = [-1 if settings.mirrored else 1, 1]
        for back, marks in ((False, settings.marks), (True, settings.inner_marks)):
            key = "inner_marks" if back else "marks"
            own = measurement.positions[:, 2] == back
            if not own.any():
                if marks:
                    raise ShmError(f"'{key}' are given, but there is no image of that face")
                continue
            picture = Picture(measurement.positions[own, :2] * flip, measurement.values[own, 0])
            problem = Problem(picture, Face(twin, back), settings.focal_length)
            if marks:
                points = _marked_points(marks, twin, back, key)
                pixels = np.array([mark[:2] for mark in marks]) * flip
                placing, faults = _by_marks(problem, points, pixels, settings.mark_error, tolerance, key)
            else:
                placing, faults = _by_outline(problem, settings, tolerance)
            if len(placing.samples):
                positions[own] = placing.positions()
            if (np.isfinite(positions[own, 0]) & measurement.valid[own]).sum() < MIN_PIXELS:
                remedy = f"check the '{key}'" if marks else f"is it this part? If so, give '{key}'"
                raise ShmError(f"almost none of the image falls squarely on the twin's face; {remedy}")
            if (error := np.quantile(np.linalg.norm(placing.errors, axis=1), 0.95)) > tolerance:
                faults.append(f"places are uncertain by {error:.2g} mm; give more marks, or the focal_length")
            where, prefix = ("on the inner face, ", "inner_") if back else ("", "")
            doubts += [where + fault for fault in faults]
            details |= {prefix + name: value for name, value in _details(placing.fit, marks).items()}
            placings.append(placing)
        return _pose(placings, positions, doubts, details)


def _marked_points(marks: Sequence[Sequence[float]], twin: Twin, back: bool, key: str) -> Array:
    points = np.array([mark[2:] if len(mark) == 5 else rolled(twin, np.array([mark[2:]]), back)[0] for mark in marks])
    where = twin.surface.locate(points)
    is_off = (abs(where.height) > twin.surface.wall / 2) | ((where.triangles >= len(twin.front.triangles)) != back)
    # A hole's centre makes a good mark, so only the outer bounds count.
    low = twin.part.nodes.min(axis=0) - 1
    high = twin.part.nodes.max(axis=0) + 1
    if (is_off := (is_off & (where.outside == 0)) | ((points < low) | (points > high)).any(axis=1)).any():
        raise ShmError(f"number {is_off.argmax() + 1} of '{key}' is not on that face; each is [column, row, x, y]")
    spreads = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    if len(np.unique(points, axis=0)) < 4 or spreads[1] < 0.02 * spreads[0]:
        raise ShmError(f"'{key}' needs four different points that do not lie on one line")
    return points


def _by_marks(
    problem: Problem, points: Array, pixels: Array, error: float, tolerance: float, key: str
) -> tuple[Placing, list[str]]:
    marks = Matches.of_marks(points, pixels, error)
    if not (starts := problem.from_marks(points, pixels, error)):
        raise ShmError(
            f"the '{key}' show the face from behind. Rows count downward, and x runs to the left on an inner face; "
            "if the image is a mirror image, set mirrored = true"
        )
    best, *others = sorted((problem.with_edges(fit, marks) for fit in starts), key=_badness)
    placing = Placing(problem, best)
    faults = list(placing.clashes())
    misses = np.linalg.norm(marks.misses(best.camera).reshape(-1, 2), axis=1)
    if misses.max() > criteria.MARK_MISS * error or starts[0].cost > criteria.ABSURD_CAMERA + 3 * len(points):
        faults.append(f"no camera fits the marks: number {misses.argmax() + 1} is {misses.max():.1f} pixels off")
    elif any(
        _badness(other) < _badness(best) + criteria.RIVAL_CAMERA and placing.gap(other) > 3 * tolerance
        for other in others
    ):
        faults.append("the marks fit two different views; give more, spread over the face")
    return placing, faults


def _badness(fit: Fit) -> float:
    """Edges that were not found add nothing to the cost, so those that were are credited."""
    return fit.cost - (0 if fit.edges is None else len(fit.edges.points)) / 10


def _by_outline(problem: Problem, settings: ImageSettings, tolerance: float) -> tuple[Placing, list[str]]:
    corners, pairings = corner_pairings(problem.picture, problem.face)
    wanted = np.multiply(_DIRECTIONS[settings.y_axis or "up"], [-1 if settings.mirrored else 1, 1])
    in_pixels, in_mm = (np.linalg.norm(np.diff(own, axis=0), axis=1).sum() for own in (pairings[0], corners))
    scale = in_pixels / in_mm
    error = float(np.hypot(2 * problem.picture.pitch, GRIP_ERROR * scale))
    starts = [
        (fit, Matches.of_marks(corners, pixels, error))
        for pixels in pairings
        for fit in problem.from_marks(corners, pixels, error)
        if not settings.y_axis or fit.camera.axes[:2, 1] @ wanted > 0.4
    ]
    if not starts:
        raise ShmError("the part's outline in the image does not suit the twin and its y_axis; give four or more marks")
    least = min(fit.cost for fit, _ in starts)
    placings = [
        Placing(problem, problem.with_edges(*start))
        for start in starts
        if start[0].cost <= least + 2 * criteria.RIVAL_CAMERA
    ]
    judged = [(placing, [*placing.clashes(), *placing.outline_clashes()]) for placing in placings]
    fewest = min(len(faults) for _, faults in judged)
    judged = sorted((pair for pair in judged if len(pair[1]) == fewest), key=lambda pair: _badness(pair[0].fit))
    rivals = [pair for pair in judged if _badness(pair[0].fit) < _badness(judged[0][0].fit) + criteria.RIVAL_CAMERA]
    if problem.face.is_half_turn_symmetric():  # both ways round are the same part, so y is taken to point up, or right
        rivals = [pair for pair in rivals if pair[0].fit.camera.axes[:2, 1] @ (wanted + [0.4, 0]) > 0] or rivals
    placing, faults = rivals[0]
    if placing.fit.cost > criteria.ABSURD_CAMERA + 2 * criteria.RIVAL_CAMERA:
        faults.append("no camera makes the twin's outline look like the image's; if it is this part, give marks")
    if not faults and any(placing.gap(other.fit) > 3 * tolerance for other, _ in rivals):
        faults.append("the outline fits the twin in more than one way; give y_axis, or marks")
    return placing, faults


def _details(fit: Fit, marks: Sequence[object] | None) -> dict[str, float | int | str]:
    return {
        "placed_by": f"{len(marks)} marks" if marks else "the outline",
        "edge_points": 0 if fit.edges is None else len(fit.edges.points),
        "pixel_size": 1 / fit.camera.scale,
        "y_axis_degrees_clockwise_from_up": float(np.degrees(np.arctan2(*fit.camera.axes[:2, 1]))),
    }


def _pose(
    placings: Sequence[Placing], positions: Array, doubts: list[str], details: dict[str, float | int | str]
) -> Pose:
    """The matrix is that of the first face's camera."""
    camera, matrix = placings[0].fit.camera, np.eye(4)
    matrix[:3] = np.column_stack([camera.axes.T, camera.position])
    across, along = np.max([np.sqrt((placing.errors**2).mean(axis=0)) for placing in placings], axis=0).tolist()
    return Pose(
        matrix,
        residual=max(placing.fit.residual / placing.fit.camera.scale for placing in placings),
        shift_error=(across, along, 0.0),
        turn_error=min(across, along) / float(np.linalg.norm(placings[0].samples.std(axis=0))),
        doubts=tuple(doubts),
        details=details,
        positions=positions.astype(np.float32).astype(float),  # spare digits would fill the archive
    )
