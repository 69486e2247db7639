"""The sensor's markers give its place on the scan, and the scan's outline gives that on the twin."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from shm_core import criteria
from shm_core.alignment import (
    Edges,
    Fit,
    OutlineSearch,
    ResponseCheck,
    is_area,
    level,
    measured_points,
    needs_shape,
    off_face_doubts,
    planar,
    thinned,
    trace,
)
from shm_core.errors import InputError, ShmError
from shm_core.records import Array, Measurement, Pose
from shm_core.records.arrays import transform
from shm_core.settings import InputFile, Size, Table
from shm_core.twin import Twin
from shm_laser_scan.face import Face, read_face
from shm_laser_scan.files import MILLIMETRES, Unit
from shm_laser_scan.matching import MAX_MARKERS, TURNED_OVER, Match, best_matches
from shm_laser_scan.spatial import register_in_space

if TYPE_CHECKING:
    from shm_core.describing import Description

SCAN_ERROR = 0.03  # mm: what a scanner's calibration and the part's machining leave, however many points there are
ROUNDING = 2.0  # mm by which a face with no walls in the scan may stop short of its edges
SIMILAR = 3.0  # mm: markers that are this near but do not match were stuck on another part, by the same habit


class LaserScanSettings(Table):
    scan: InputFile = Field(description="The mesh: STL, PLY or OBJ.", examples=["scan.stl"])
    targets: InputFile = Field(description="The scanner's list of targets.", examples=["targets.txt"])
    unit: Unit | None = Field(default=None, description="Of both files. Default: the one that gives the twin's size.")
    marker_error: Size = Field(
        default=0.04, description="Standard deviation of a marker's place, in both instruments together."
    )


class LaserScan:
    Settings = LaserScanSettings

    def describe(self, paths: Sequence[Path], settings: None) -> "Description | None":
        from shm_laser_scan.description import describe

        return describe(paths)

    def register(self, settings: LaserScanSettings, measurement: Measurement, twin: Twin) -> Pose:
        if not 2 <= len(measurement.landmarks) <= MAX_MARKERS:
            raise ShmError(
                f"[registration.laser-scan] needs from 2 to {MAX_MARKERS} markers as the sensor saw them, and has "
                f"{len(measurement.landmarks)}; name their file in the sensor's table, or use [registration.outline]"
            )
        if needs_shape(twin):
            return register_in_space(
                settings.scan, settings.targets, settings.unit, settings.marker_error, measurement, twin
            )
        edges, points = Edges(twin.front), measured_points(measurement)
        face = read_face(settings.scan, settings.targets)
        unit = settings.unit or _unit(face, edges)
        face = face.scaled(MILLIMETRES[unit])
        search = OutlineSearch(face.outline, edges, 0 if face.walled else ROUNDING, whole_part=True)
        fits = _fit_scan(face, search, twin, settings, unit)
        # A measured area gives the plane, so the markers need give only the place in it: two will do.
        levelled = level(points if is_area(points) else np.vstack([thinned(points, 4), measurement.landmarks]))
        seen = transform(levelled, np.unique(measurement.landmarks, axis=0))
        matches = _match(seen, face.markers, settings)
        check = ResponseCheck(measurement, levelled, twin)

        ways = list(product(fits, matches))
        placed = [_place(fit, match, seen, search.band, check, settings) for fit, match in ways]
        matrices = [pose.matrix for pose in placed]
        scores, tolerance = _area_scores(check.positions, measurement.footprint, edges, matrices, len(matches) > 1)
        best, *rivals = check.likeliest(matrices, scores, tolerance)
        (fit, match), pose = ways[best], placed[best]
        matrix = pose.matrix @ levelled
        slack = criteria.EDGE_TOLERANCE + 2 * min(pose.shift_error[:2])
        doubts = [
            f"placed by its markers, the measurement does not fit the twin: {doubt}"
            for doubt in off_face_doubts(transform(matrix, points), twin.front, slack, criteria.STRAY_OF_OUTLINE)
        ]
        if match.flipped:
            doubts.append(TURNED_OVER)
        back = np.linalg.inv(pose.matrix)
        others = [k for k in rivals if not edges.is_symmetry(matrices[k] @ back, 1.5 * search.band)]
        if others:
            what = "the scan fits the twin" if all(ways[k][1] is match for k in others) else "the markers match"
            doubts.append(f"{what} in more than one way; scan the whole face, with markers in no symmetric pattern")
        details: dict[str, float | int | str] = {
            "unit": unit,
            "markers_matched": len(match.pairs),
            "markers_seen": len(seen),
            "markers_scanned": len(face.markers),
            "other_targets": face.other_targets,
            "outline_residual": round(fit.residual, 4),
            "outline_margin": round(fit.margin, 4),
        }
        if face.height:
            details["height_above_table"] = round(face.height, 3)
        return Pose(
            matrix, match.residual, pose.shift_error, pose.turn_error, pose.relative_axes, tuple(doubts), details
        )


def _unit(face: Face, edges: Edges) -> Unit:
    """The largest unit in which the face is not far larger than the twin's: a scan may lack an end."""
    room = 1.3 * np.sort(edges.high - edges.low) / face.size
    return next((unit for unit in reversed(MILLIMETRES) if MILLIMETRES[unit] <= room.min()), "mm")


def _fit_scan(face: Face, search: OutlineSearch, twin: Twin, settings: LaserScanSettings, unit: Unit) -> list[Fit]:
    """The ways in which the scanned face lies on the twin's: more than one where that is symmetric."""
    fits = [search.fit(start) for start in search.quarter_turns(flips=(False,))]
    scores = [search.score(fit.matrix) for fit in fits]
    best, rim = fits[int(np.argmax(scores))], face.outline.rim
    depth = search.edges.depth(transform(best.matrix, rim))[0]
    margin = np.clip(best.margin, 0, 0 if face.walled else ROUNDING)
    share = np.mean(abs(depth - margin) < criteria.EDGE_TOLERANCE + (0 if face.walled else face.outline.spacing / 2))
    if share < (0.75 if face.walled else 0.55):
        sizes = [" × ".join(f"{s:.1f}" for s in np.sort(size)) for size in (face.size, np.ptp(search.edges.middles, 0))]
        raise InputError(
            settings.scan,
            f"is not a scan of this part: only {share:.0%} of its face's outline follows the twin's. Taking its unit "
            f"as {unit}, the face measures {sizes[0]} mm, and the twin's {sizes[1]} mm",
        )
    thickness = -twin.part.nodes[:, 2].min()
    if face.height and face.height < 0.9 * thickness - criteria.EDGE_TOLERANCE:
        cause = f"its face lies {face.height:.1f} mm above the table, and the twin is {thickness:.1f} mm thick"
        raise InputError(settings.scan, f"is not a scan of this part: {cause}")
    return [fit for fit, score in zip(fits, scores) if score >= max(scores) - search.tolerance(max(scores))]


def _match(seen: Array, scanned: Array, settings: LaserScanSettings) -> list[Match]:
    if len(scanned) > MAX_MARKERS:
        raise InputError(settings.targets, f"has {len(scanned)} targets on the part, and the limit is {MAX_MARKERS}")
    matches = best_matches(seen, scanned, settings.marker_error) if len(scanned) > 1 else []
    count = len(matches[0].pairs) if matches else 0
    fewer = min(len(seen), len(scanned))
    if count < max(2, min(3, fewer), fewer // 2 + 1) or (
        count == 3 and all(_is_chance(m, seen, scanned) for m in matches)
    ):
        raise InputError(
            settings.targets,
            f"its {len(scanned)} targets on the part are not the {len(seen)} markers that the sensor saw: at best "
            f"{count} agree. Is this another part's scan? For rough markers, raise marker_error",
        )
    return matches


def _is_chance(match: Match, seen: Array, scanned: Array) -> bool:
    """Whether a marker that is left over lies near a target that is left over."""
    markers = transform(match.matrix, np.delete(seen, match.pairs[:, 0], axis=0))
    targets = np.delete(scanned, match.pairs[:, 1], axis=0)
    return bool((np.linalg.norm(markers[:, None, :2] - targets[:, :2], axis=2) < SIMILAR).any())


def _place(fit: Fit, match: Match, seen: Array, band: float, check: ResponseCheck, settings: LaserScanSettings) -> Pose:
    """The levelled measurement on the twin, with the errors of both steps."""
    matrix, count = fit.matrix @ match.matrix, len(match.pairs)
    markers = seen[match.pairs[:, 0], :2]
    scatter = max(settings.marker_error, match.residual * np.sqrt(count / (2 * count - 3))) / np.sqrt(count)
    turn = np.hypot(scatter / np.sqrt(markers.var(axis=0).sum()), np.hypot(fit.errors[2], SCAN_ERROR) / fit.arm)
    lever = np.linalg.norm(markers.mean(axis=0))  # the levelled area's centre is the origin
    errors = np.sqrt(fit.errors[:2] ** 2 + SCAN_ERROR**2 + scatter**2 + (turn * lever) ** 2)
    relative = []
    for axis, play in enumerate(fit.play):
        if not fit.fixed[axis]:
            matrix, errors[axis], by_field = check.settle(matrix, axis, play)
            relative += [] if by_field else ["xy"[axis]]
        elif np.ptp(play) > 3 * band and fit.errors[axis] < band / 2:  # cut a little longer or shorter than drawn
            matrix, errors[axis] = planar(0, play.mean() * np.eye(2)[axis]) @ matrix, np.ptp(play) / np.sqrt(12)
    shift_error = (float(errors[0]), float(errors[1]), check.unevenness)
    return Pose(matrix, match.residual, shift_error, float(turn), tuple(relative))


def _area_scores(
    points: Array, footprint: float, edges: Edges, matrices: list[Array], needed: bool
) -> tuple[list[float], float]:
    """How well the measured area's own outline agrees with each pose, and the difference that means nothing."""
    if not needed or not is_area(points):
        return [0.0] * len(matrices), 0.0
    outline = trace(points)
    search = OutlineSearch(outline, edges, outline.usual_margin(footprint), whole_part=False)
    scores = [search.score(matrix) for matrix in matrices]
    return scores, search.tolerance(max(scores))
