"""Exports as one series: the same reference points in every frame, in mm, with y up and z towards the camera."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from shm_core.errors import InputError
from shm_core.records import Array
from shm_core.tables.units import conversion
from shm_dic.averaging import anchor_frame, without_wild_points
from shm_dic.exports import Export, read_export
from shm_dic.orientation import Orientation, orientation
from shm_dic.settings import ExportSettings
from shm_dic.validity import MOST_ZNSSD

MIN_POINTS = 30
MAX_READINGS = 20_000_000  # rows in all frames together
SIGMA_LIMIT = 3.0  # times the frame's median
_SAME_POINT = 0.1  # of the spacing


@dataclass(frozen=True)
class Series:
    """f frames of n points."""

    exports: tuple[Export, ...]
    positions: Array  # (n, 3)
    displacements: Array  # (f, n, 2 or 3); zero where a point is not held
    held: Array  # (f, n) bool
    places: tuple[Array, ...]  # for each frame, which point each of its valid rows is; -1 for none
    spacing: float
    poorly_matched: int  # readings dropped for their sigma
    axes: Array  # (3,): from the files' coordinates to `positions`
    orientation: Orientation

    @property
    def points(self) -> Array:
        """`positions`, without z in 2D."""
        return self.positions[:, : self.displacements.shape[2]]

    @property
    def resolution(self) -> float:
        """A displacement well below the noise of any real test: about a ten-thousandth of a pixel."""
        return 2e-5 * self.spacing


def read_series(paths: Sequence[Path], settings: ExportSettings) -> Series:
    """Where the files hold coordinates only, the first is the reference."""
    first = read_export(paths[0], settings.columns)
    if (readings := len(first.valid) * len(paths)) > MAX_READINGS:
        raise InputError(
            paths[0], f"{len(paths)} frames of this size are {readings:,} rows, and the limit is {MAX_READINGS:,}"
        )
    exports = (first, *(read_export(path, settings.columns) for path in paths[1:]))
    _check_alike(exports)
    facing = orientation(first, settings)
    frames = [_in_millimetres(export, first, settings, facing) for export in exports]
    spacing = _spacing(first.path, frames[0][0])
    positions, places = _match([positions for positions, _ in frames], _SAME_POINT * spacing)

    displacements = np.zeros((len(frames), len(positions), frames[0][1].shape[1]))
    held, poorly_matched = np.zeros(displacements.shape[:2], dtype=bool), 0
    for k, (export, (_, moved), place) in enumerate(zip(exports, frames, places)):
        poor = _poorly_matched(export)
        kept = ~poor & (place >= 0)
        displacements[k, place[kept]], held[k, place[kept]] = moved[kept], True
        poorly_matched += int(poor.sum())
    factors = _sizes(first, settings) * facing.signs
    return Series(exports, positions, displacements, held, places, spacing, poorly_matched, factors, facing)


def screen(series: Series, loads: Array) -> tuple[Array, Array]:
    """Each frame's points less the wild ones, and the size of its deformation."""
    fullest = anchor_frame(series.held, loads)
    for export, points in zip(series.exports, series.held):
        if (points & series.held[fullest]).sum() < max(MIN_POINTS / 2, 0.1 * points.sum()):
            raise InputError(
                export.path,
                f"shares too few points with {series.exports[fullest].path.name}; "
                "all frames must come from one analysis, with one reference image",
            )
    held, sizes = zip(*(without_wild_points(series.points, *frame) for frame in zip(series.displacements, series.held)))
    return np.array(held), np.array(sizes)


def _sizes(export: Export, settings: ExportSettings, roles: str = "xyz") -> Array:
    """The factors that bring those columns to mm."""
    units = [export.unit(role if role in export.columns else roles[0], settings) for role in roles]
    if "pixel" in units and settings.scale is None:
        seems = "is in pixels" if export.units[roles[0]] else 'seems to be in pixels (if not, say unit = "mm")'
        raise InputError(export.path, f"{seems}; give their size as scale, in mm per pixel")
    sizes = [settings.scale if unit == "pixel" else conversion(unit, "mm", export.path) for unit in units]
    return np.array(sizes, dtype=float)


def _check_alike(exports: Sequence[Export]) -> None:
    first, longest = exports[0], max(exports, key=lambda export: len(export.valid))
    for export in exports:
        if any((role in export.columns) != (role in first.columns) for role in "zu"):
            raise InputError(export.path, f"is {export.format.name}, but {first.path.name} is {first.format.name}")
        if export.valid.sum() < MIN_POINTS:
            raise InputError(export.path, f"has {export.valid.sum()} valid points; a field needs {MIN_POINTS} or more")
        # A maker that keeps its failed rows writes the same rows for every frame.
        rows = len(export.valid)
        if rows < len(longest.valid) and not export.valid.all():
            both = export.valid & longest.valid[:rows]
            if all(np.array_equal(export.columns[role][both], longest.columns[role][:rows][both]) for role in "xy"):
                raise InputError(
                    export.path,
                    f"is cut short: it has {rows:,} of the {len(longest.valid):,} rows in {longest.path.name}",
                )


def _in_millimetres(
    export: Export, reference: Export, settings: ExportSettings, facing: Orientation
) -> tuple[Array, Array]:
    """Reference positions (nan where unknown) and displacements of the valid rows."""
    coordinates = export.stacked("xyz")
    count = coordinates.shape[1]
    coordinates = coordinates * _sizes(export, settings)[:count]
    if "u" in export.columns:
        moved = export.stacked("uvw") * _sizes(export, settings, "uvw")[:count]
    else:
        ids = export.stacked(["id"])[:, 0]
        known = reference.stacked(["id"])[:, 0]
        _, rows, reference_rows = np.intersect1d(ids, known, return_indices=True)
        moved = np.full_like(coordinates, np.nan)
        moved[rows] = coordinates[rows] - reference.stacked("xyz")[reference_rows] * _sizes(reference, settings)[:count]
    positions = coordinates - moved if export.format.deformed else coordinates
    return np.pad(positions, ((0, 0), (0, 3 - count))) * facing.signs, moved * facing.signs[:count]


def _spacing(path: Path, positions: Array) -> float:
    points = np.unique(positions[np.isfinite(positions[:, 0])], axis=0)
    if len(points) >= MIN_POINTS:
        spacing = float(np.median(KDTree(points).query(points[:: len(points) // 1000 + 1], k=2)[0][:, 1]))
        centred = points - points.mean(axis=0)
        widths = np.ptp(centred @ np.linalg.eigh(centred.T @ centred)[1], axis=0)
        if widths[1] > max(spacing / 2, 0.004 * widths[2]):
            return spacing
    raise InputError(path, "its points lie along one line or at one place, and a whole field is needed")


def _match(frames: Sequence[Array], tolerance: float) -> tuple[Array, tuple[Array, ...]]:
    """Every reference point that any frame has, and where each frame's rows are among them."""
    points, places = np.empty((0, 3)), []
    tree = KDTree(points)
    for positions in frames:
        known = np.flatnonzero(np.isfinite(positions[:, 0]))
        found = tree.query(positions[known], distance_upper_bound=tolerance)[1]
        if (new := found == len(points)).any():
            _, first, copies = np.unique(positions[known[new]], axis=0, return_index=True, return_inverse=True)
            found[new] = len(points) + np.argsort(np.argsort(first))[copies]
            points = np.concatenate([points, positions[known[new]][np.sort(first)]])
            tree = KDTree(points)
        places.append(np.full(len(positions), -1))
        places[-1][known] = found
    return points, tuple(places)


def _poorly_matched(export: Export) -> Array:
    sigma = export.stacked(["sigma"])
    typical = np.median(sigma) if sigma.size else 0
    poor = export.stacked(["gamma"]).max(axis=1, initial=0) > MOST_ZNSSD  # DICe keeps such subsets
    return poor | (sigma[:, 0] > SIGMA_LIMIT * typical) if typical > 0 else poor
