"""Ready maps of the stress sum or the temperature change: tables of points, or images."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
from scipy.spatial import KDTree

from shm_core.errors import InputError
from shm_core.records import Array, Channel, Measurement
from shm_core.tables import NumberTable, read_table
from shm_core.tables.units import conversion, split_unit
from shm_ir.channels import STRESS, TEMPERATURE, as_channels, as_signal, common_phase, with_quadrature
from shm_ir.films import is_text, open_image
from shm_ir.films.grids import is_grid
from shm_ir.images import Image, pitch_for
from shm_ir.settings import IrSettings, Recording
from shm_ir.units import COUNTS, SCALES, spelled, stated_unit, unit_of

MIN_POINTS = 100
PLACES = {"x": "x", "y": "y", "z": "z", "arc": "arc|s", "column": "col|column", "row": "row"}
NAMES = {STRESS: r"(delta|d|δ)?(stress(sum)?|sumofprincipalstresses|sigmasum)", TEMPERATURE: r"(delta|d|δ)t|.*temp.*"}
ANGLES = {"deg": np.pi / 180, "°": np.pi / 180, "rad": 1.0}
KEYS = {STRESS: "stress", TEMPERATURE: "temperature"}
# The most that a median can be, and what a larger one suggests.
LARGEST = {STRESS: (10_000, "in Pa or psi"), TEMPERATURE: (10, "in mK, or temperatures and not their changes")}


def read_recording(path: Path, channel: Channel, recording: Recording, settings: IrSettings) -> Measurement | Image:
    """With the phase, if it has one. Its zero is the exporter's, so it is turned to the one that most points share."""
    found = read_map(path, channel, recording.face, settings.variable, settings.unit, bool(settings.phase_is))
    if not settings.phase_is:
        return found
    if not isinstance(found, Image):
        signal = as_signal(found.values)
    elif recording.phase and (degrees := open_image(recording.phase)[0]).shape == found.values.shape:
        signal = found.values * _turned(recording.phase, degrees, "deg")
    else:
        raise InputError(recording.phase or path, "an image of amplitudes needs a 'phase' image of the same size")
    signal, valid = (
        np.nan_to_num(signal if settings.phase_is == "lead" else signal.conj()),
        found.valid & np.isfinite(signal),
    )
    signal, quality = signal * np.exp(-1j * common_phase(signal[valid])), {"sign_known": 0}
    if isinstance(found, Image):
        return replace(found, values=signal, valid=valid, quality=quality).binned(pitch_for(signal.shape))
    return replace(found, channels=with_quadrature(channel), values=as_channels(signal), valid=valid, quality=quality)


def _turned(path: Path, angles: Array, unit: str) -> Array:
    if not (step := ANGLES.get(unit.lower()[:3])):
        raise InputError(path, f"gives its phase in {unit}, not in degrees or radians")
    return np.exp(1j * step * angles)


def read_map(
    path: Path, channel: Channel, face: int, variable: str | None, unit: str | None = None, phased: bool = False
) -> Measurement | Image:
    """`unit` is that of a file which states none. If `phased`, a table has two channels, and no image is binned."""
    table = read_table(path) if is_text(path) else None
    found: Measurement | Image
    if table and not (is_grid(table) and not _places(table)):
        found = _points(table, channel, face, unit, phased)
    else:
        grid, stated = open_image(path, variable)
        grid = grid * _factor(path, channel, unit_of(path, stated, unit))
        valid = np.isfinite(grid) & (grid != 0)  # exports fill what they mask with zeros
        found = Image(path, np.where(valid, grid, 0), valid).binned(1 if phased else pitch_for(grid.shape))
    values = found.values[found.valid]
    values = values if isinstance(found, Image) else np.nan_to_num(as_signal(values))
    if len(values) < MIN_POINTS or not values.any():
        raise InputError(path, f"has a signal at only {np.count_nonzero(values)} points, and a map needs {MIN_POINTS}")
    if (level := np.median(abs(values))) > LARGEST[channel][0]:
        raise InputError(path, f"has values of about {level:.4g} {channel.unit}; are they {LARGEST[channel][1]}?")
    return found


def _factor(path: Path, channel: Channel, unit: str | None) -> float:
    """From a change in `unit` to one in the channel's."""
    if unit == COUNTS:
        raise InputError(path, "is in counts by its header; export it in K, or as stress")
    if unit in SCALES and channel == STRESS:
        raise InputError(path, f"is in {unit} by its header; name it as 'temperature', not 'stress'")
    return SCALES[unit].step if unit in SCALES else conversion(unit or channel.unit, channel.unit, path)


def _plain_names(table: NumberTable) -> list[str]:
    return [re.sub(r"[\W_]", "", split_unit(name)[0].lower()) for name in table.names]


def _places(table: NumberTable) -> dict[str, int]:
    """Which column holds each coordinate."""
    found: dict[str, int] = {}
    for k, name in enumerate(_plain_names(table)):
        for role, pattern in PLACES.items():
            if re.fullmatch(pattern, name) and found.setdefault(role, k) != k:
                raise InputError(table.path, f"has more than one column for {role}")
    return found


def channel_of(table: NumberTable) -> Channel | None:
    """What a table's header says that it holds."""
    return next((channel for channel in NAMES if _signals(table, channel)), None)


def _signals(table: NumberTable, channel: Channel) -> list[int]:
    return [k for k, name in enumerate(_plain_names(table)) if re.fullmatch(NAMES[channel], name)]


def _signal_column(table: NumberTable, channel: Channel, places: Sequence[int]) -> int:
    if not (columns := _signals(table, channel)) and (held := channel_of(table)):
        raise InputError(table.path, f"holds the {held.name}; name it as '{KEYS[held]}', not '{KEYS[channel]}'")
    columns = columns or [k for k in range(table.values.shape[1]) if k not in places]
    if len(columns) != 1:
        name = "stress_sum" if channel == STRESS else "delta_t"
        raise InputError(table.path, f"needs one column named {name} beside its coordinates, not {len(columns)}")
    return columns[0]


def _points(table: NumberTable, channel: Channel, face: int, given: str | None, phased: bool) -> Measurement:
    path, width = table.path, table.values.shape[1]
    places = {"x": 0, "y": 1, "z": 2} if not table.names and width == 4 else _places(table)
    units = [split_unit(name)[1] for name in table.names] or [None] * width
    axes = next((axes for axes in ("x y z", "arc y", "x y", "column row") if set(axes.split()) <= places.keys()), None)
    if axes is None:
        raise InputError(
            path, "needs a header that names the columns x, y and z; x and y; arc and y; or column and row"
        )
    phases = [k for k, name in enumerate(_plain_names(table)) if name.startswith("phase")]
    if phased and len(phases) != 1:
        raise InputError(path, "needs one column named phase")
    if phases and not phased and "amplitude" in _plain_names(table):
        raise InputError(path, "holds amplitude and phase; give 'frequency' and 'phase_is' in [sensor.ir]")
    columns = [places[axis] for axis in axes.split()]
    signal = _signal_column(table, channel, [*places.values(), *phases])
    in_pixels = axes == "column row" or bool(re.fullmatch(r"(?i)px|pixels?", units[columns[0]] or ""))
    frame: Literal["space", "unrolled", "pixels"] = "pixels" if in_pixels else "unrolled" if "arc" in axes else "space"
    if face and frame == "space" and len(columns) == 2:
        raise InputError(path, "is of the inner face, so it needs a z column, or its x named arc")

    positions = np.full((len(table.values), 3), float(face))
    for axis, column in enumerate(columns[: 2 if in_pixels else 3]):
        unit = None if in_pixels else units[column]
        positions[:, axis] = table.values[:, column] * conversion(unit or "mm", "mm", path)
    stated = units[signal] and (spelled(units[signal] or "") or units[signal])
    factor = _factor(path, channel, unit_of(path, stated or stated_unit(path, table.preamble), given))
    placed = np.isfinite(positions).all(axis=1)
    positions, values = positions[placed], factor * table.values[placed, signal : signal + 1]
    valid = np.isfinite(values[:, 0]) & (values[:, 0] != 0)
    values = np.where(valid[:, None], values, 0)
    if phased:
        values = as_channels(values[:, 0] * _turned(path, table.values[placed, phases[0]], units[phases[0]] or "deg"))
    return Measurement(positions, (channel,), values, valid, footprint=_spacing(path, positions), frame=frame)


def _spacing(path: Path, positions: Array) -> float:
    if len(positions) < MIN_POINTS:
        raise InputError(path, f"has only {len(positions)} points, and a map needs {MIN_POINTS}")
    sample = positions[:: len(positions) // 2000 + 1]
    gaps = KDTree(positions).query(sample, 6)[0]
    if np.median(gaps[:, 1]) == 0:
        raise InputError(path, "lists most points more than once; give each face in a file of its own, or add z")
    if (spreads := np.linalg.svd(sample - sample.mean(axis=0), compute_uv=False))[1] < 1e-3 * spreads[0]:
        raise InputError(path, "holds a line of points, where a map of an area is needed")
    return float(np.median(gaps[:, 2]))
