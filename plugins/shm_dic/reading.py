"""From the files that [sensor.dic] names to one Measurement."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from shm_core.errors import InputError
from shm_core.records import Array, Channel, Measurement
from shm_dic.averaging import Average, average, deformation, noise_level
from shm_dic.frames import MIN_POINTS, Series, read_series, screen
from shm_dic.neighbours import shape_scatter, unreliable
from shm_dic.settings import DicSettings
from shm_dic.side_files import read_forces, read_markers

CHANNELS = (Channel("u", "mm", 0), Channel("v", "mm", 1), Channel("w", "mm", 2))
MAX_REPEATS = 32
STEPS_PER_SUBSET = 4.5  # where the subset is not given
LOAD_TOLERANCE = 0.05  # how far a frame may be from its load, as a share of the largest
LOW_LOAD = 0.3  # of the largest
NOISY_FRAME = 3.0  # times the median noise of its group, beyond which a frame is left out


def read_measurement(settings: DicSettings) -> Measurement:
    series = read_series([*settings.unloaded, *settings.loaded], settings)
    if "u" not in series.exports[0].columns and not settings.unloaded:
        raise InputError(settings.loaded[0], "holds coordinates only; name the reference stage as 'unloaded'")
    # One camera's readings may come in a stereo format.
    if series.displacements.shape[2] == 3 and not series.displacements[..., 2].any():
        series = replace(series, displacements=series.displacements[..., :2])
    footprint = _footprint(settings, series)
    loads, force = _loads(settings, series)
    used, mean = _average(series, loads)
    _check_loads(mean, loads[used], [series.exports[k].path for k in used], is_ramp=force is not None)

    positions, count = series.points, series.points.shape[1]
    enough = mean.variance < 2.001 * mean.variance.min()  # read in half of the frames, or more
    _check_count(enough, settings.loaded[0])
    valid = enough.copy()
    valid[enough] = ~unreliable(series.positions[enough], mean.field[enough], series.spacing, series.resolution)
    _check_count(valid, settings.loaded[0])

    values = deformation(positions + mean.offset, mean.field, valid) * valid[:, None]
    repeats = _repeats(mean, valid)
    if repeats is not None and np.mean(values**2) < 4 * np.mean(repeats**2):
        raise InputError(settings.loaded[0], "no deformation: the loaded frames show nothing beyond their noise")
    quality: dict[str, float | int | str] = {
        "format": series.exports[-1].format.name,
        "loaded_frames": int((used >= len(settings.unloaded)).sum()),
        "unloaded_frames": int((used < len(settings.unloaded)).sum()),
        "dropped_frames": len(loads) - len(used),
        "valid_points": int(valid.sum()),
        "failed_points": round(np.mean([(~export.valid).sum() for export in series.exports])),
        "dropped_for_sigma": series.poorly_matched,
        "dropped_spikes": int(series.held[used].sum() - mean.kept.sum() + enough.sum() - valid.sum()),
        "y_axis": series.orientation.y_axis if series.orientation.is_certain else "not certain",
        "point_spacing": series.spacing,
    }
    return Measurement(
        positions=series.positions,
        channels=CHANNELS[:count],
        values=values,
        valid=valid,
        directions=np.broadcast_to(np.eye(3)[:count], (len(valid), count, 3)),
        repeats=repeats,
        footprint=footprint,
        position_error=max(shape_scatter(positions[valid], footprint), series.resolution) if count == 3 else None,
        landmarks=read_markers(settings.markers, series.axes, count) if settings.markers else np.empty((0, 3)),
        lost=_lost_under_load(series, loads) & ~valid,
        quality=quality if force is None else quality | {"force": force},
    )


def _average(series: Series, loads: Array) -> tuple[Array, Average]:
    """The frames that count, and their average. The reference image against itself is no measurement."""
    held, sizes = screen(series, loads)
    still = sizes < series.resolution
    if (loads == 0).any() and np.median(sizes[loads == 0]) > 2 * np.median(sizes[loads > 0.9]) + series.resolution:
        raise InputError(
            series.exports[loads.argmax()].path,
            "is deformed less than the unloaded frames; are 'loaded' and 'unloaded' swapped?",
        )
    if (wrong := still & (abs(loads) > LOAD_TOLERANCE)).any():
        raise InputError(
            series.exports[wrong.argmax()].path,
            "no deformation: its displacements are zero, or rigid motion alone. Is it the reference frame?",
        )

    def of(used: Array) -> Average:
        return average(series.points, series.displacements[used], held[used], loads[used], series.resolution)

    used = np.flatnonzero(~still)
    mean = of(used)
    noisy = np.zeros(len(used), dtype=bool)
    for group in (loads[used] == 0, (loads[used] != 0) & (mean.noise > 0)):
        if group.sum() > 3:
            noisy |= group & (mean.noise > NOISY_FRAME * max(np.median(mean.noise[group]), series.resolution))
    if noisy.any() and (loads[used[~noisy]] > 0.9).any():
        return used[~noisy], of(used[~noisy])
    return used, mean


def _lost_under_load(series: Series, loads: Array) -> Array:
    """Points that most frames without load hold, and most at the highest loads do not."""
    low = series.held[loads < LOW_LOAD]
    high = series.held[loads > 1 - LOW_LOAD]
    return (2 * low.sum(axis=0) > len(low)) & (2 * high.sum(axis=0) < len(high))


def _footprint(settings: DicSettings, series: Series) -> float:
    if settings.subset is None:
        return STEPS_PER_SUBSET * series.spacing
    if not 0.2 <= settings.subset / series.spacing <= 80:
        raise InputError(
            settings.loaded[0],
            f"its points are {series.spacing:.3g} mm apart, which does not suit a subset of {settings.subset:g} mm. "
            'Give the subset in mm, not pixels, and unit = "in" or "m" if the file is not in mm',
        )
    return settings.subset


def _loads(settings: DicSettings, series: Series) -> tuple[Array, float | None]:
    """Each frame's share of the largest load, unloaded frames first, and that load if the frames are a ramp."""
    unloaded = np.zeros(len(settings.unloaded))
    recorded = np.array([export.force for export in series.exports[len(unloaded) :]], dtype=float)
    if settings.force_log:
        forces = read_forces(settings.force_log, settings.loaded, settings.force_column)
    elif settings.forces is not None:
        forces = np.array(settings.forces)
    elif np.ptp(recorded) > LOAD_TOLERANCE * abs(recorded).max():
        forces = recorded
    else:
        return np.concatenate([unloaded, np.ones(len(recorded))]), None
    largest = float(forces[abs(forces).argmax()])
    if largest == 0:
        raise InputError(settings.force_log or settings.loaded[0], "the force on every loaded frame is zero")
    return np.concatenate([unloaded, forces / largest]), largest


def _check_loads(mean: Average, loads: Array, paths: Sequence[Path], is_ramp: bool) -> None:
    signal = np.linalg.norm(noise_level(mean.field * np.isfinite(mean.variance)[:, None]))
    misfit = abs(mean.loads - loads)
    if misfit.max() * signal > LOAD_TOLERANCE * signal + np.median(mean.noise):
        worst = int(misfit.argmax())
        remedy = (
            "Check the order of the forces, and leave out frames with slack or yield"
            if is_ramp
            else "Leave out frames taken at another load, or give the 'forces' of a ramp"
        )
        seen = f"{mean.loads[worst]:.0%} of the full load, not {loads[worst]:.0%}"
        raise InputError(paths[worst], f"is deformed as if at {seen}. {remedy}")


def _check_count(valid: Array, path: Path) -> None:
    if valid.sum() < MIN_POINTS:
        raise InputError(path, f"only {valid.sum()} points are valid in enough frames; a field needs {MIN_POINTS}")


def _repeats(mean: Average, valid: Array) -> Array | None:
    drawn = np.flatnonzero((mean.deviations[:, valid, 0] != 0).mean(axis=1) > 0.5)
    if not len(drawn):
        return None
    drawn = drawn[np.linspace(0, len(drawn) - 1, min(len(drawn), MAX_REPEATS)).round().astype(int)]
    return (mean.deviations[drawn] * np.sqrt(np.where(valid, mean.variance, 0))[:, None]).astype(np.float32)
