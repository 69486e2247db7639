"""From the files that [sensor.ir] names to one Measurement."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from shm_core.errors import InputError
from shm_core.records import Measurement
from shm_ir.calibration import calibrated, gauge_factor
from shm_ir.channels import STRESS, TEMPERATURE
from shm_ir.demodulate import read_film
from shm_ir.images import Image, check_same_view
from shm_ir.maps import read_recording
from shm_ir.settings import Box, IrSettings, Recording

_OVERALL = ("ambient", "force", "load_is", "sign_known")  # figures that are not listed for each face


def read_measurement(settings: IrSettings) -> Measurement:
    pieces = [(recording, piece) for recording in settings.recordings for piece in _read(recording, settings)]
    images = {(recording.is_baseline, recording.face): piece for recording, piece in pieces if isinstance(piece, Image)}
    for (is_baseline, face), image in images.items():
        if is_baseline and (False, face) in images:
            check_same_view(images[False, face], image)
    now, before = (
        [(recording, piece) for recording, piece in pieces if recording.is_baseline == wanted]
        for wanted in (False, True)
    )
    measurement = _calibrated(_joined(now, settings), settings, now[0][0].files[0])
    if not before:
        return measurement
    path = before[0][0].files[0]
    return replace(measurement, baseline=_at(measurement, _calibrated(_joined(before, settings), settings, path), path))


def _read(recording: Recording, settings: IrSettings) -> list[Measurement | Image]:
    if settings.film:
        return [read_film(recording, settings)]
    channel = STRESS if settings.stress else TEMPERATURE
    maps = [read_recording(path, channel, recording, settings) for path in recording.files]
    if len(maps) > 1 and any(isinstance(piece, Image) or piece.frame == "pixels" for piece in maps):
        raise InputError(recording.files[1], "is a second image of one face; name the other face's as 'inner_face'")
    return maps


def _joined(pieces: Sequence[tuple[Recording, Measurement | Image]], settings: IrSettings) -> Measurement:
    channel = STRESS if settings.stress else TEMPERATURE
    parts = [
        piece.measurement(channel, recording.face) if isinstance(piece, Image) else piece for recording, piece in pieces
    ]
    parts = [
        _without(part, settings.inner_hidden if recording.face else settings.hidden)
        for (recording, _), part in zip(pieces, parts)
    ]
    first, last = parts[0], parts[-1]
    if any(part.frame != first.frame for part in parts):
        raise InputError(pieces[-1][0].files[-1], "gives its points' places in another way than the first map")
    quality = {"sign_known": 1, **first.quality}
    if settings.frequency and not settings.film:
        quality["load_frequency"] = settings.frequency
    if settings.temperature and settings.ambient:
        quality["ambient"] = settings.ambient
    if len(parts) > 1:
        quality |= {f"inner_{name}": value for name, value in last.quality.items() if name not in _OVERALL}
        quality["sign_known"] = min(int(part.quality.get("sign_known", 1)) for part in parts)
    if settings.film and len(settings.load_signal) < len(settings.recordings):
        quality["sign_known"] = 0  # films that share a log need not have started together
    # With nothing to fix their signs, the faces are at least made to agree.
    signs = [1.0 if quality["sign_known"] else np.copysign(1, part.values[part.valid, 0].sum()) for part in parts]
    draws = [part.repeats for part in parts if part.repeats is not None]
    return replace(
        first,
        positions=np.vstack([part.positions for part in parts]),
        values=np.vstack([sign * part.values for sign, part in zip(signs, parts)]),
        valid=np.concatenate([part.valid for part in parts]),
        repeats=np.concatenate(draws, axis=1) if draws else None,
        footprint=max(part.footprint for part in parts),
        quality=quality,
    )


def _without(measurement: Measurement, boxes: Sequence[Box]) -> Measurement:
    corners = np.sort(np.reshape(boxes, (-1, 2, 1, 2)), axis=1)
    places = measurement.positions[:, :2]
    inside = ((places >= corners[:, 0]) & (places <= corners[:, 1])).all(axis=2).any(axis=0)
    return replace(measurement, valid=measurement.valid & ~inside)


def _calibrated(measurement: Measurement, settings: IrSettings, path: Path) -> Measurement:
    if settings.gauge:
        return calibrated(measurement, gauge_factor(measurement, settings.gauge, path), path)
    if constant := settings.thermoelastic_constant:
        return replace(measurement, quality={**measurement.quality, "thermoelastic_constant": constant})
    return measurement


def _at(now: Measurement, baseline: Measurement, path: Path) -> Measurement:
    """The baseline at the points of `now`, unless both are points in space, which need no more than a rigid motion."""
    if (baseline.frame, baseline.channels) != (now.frame, now.channels):
        raise InputError(path, "is not of the same kind as the measurement that it is the baseline of")
    if now.frame == "space":
        return baseline
    apart = [1, 1, 10 * baseline.footprint]  # keeps the faces from each other
    gaps, nearest = KDTree(baseline.positions * apart).query(now.positions * apart)
    return replace(
        baseline,
        positions=now.positions,
        values=baseline.values[nearest],
        valid=baseline.valid[nearest] & (gaps < 0.75 * baseline.footprint),
        repeats=None if baseline.repeats is None else baseline.repeats[:, nearest],
    )
