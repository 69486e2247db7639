"""What was understood of a thermal film or a map: in kelvin if its header states a unit, and else as it is."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from shm_core.describing import Description, box_figures, box_text
from shm_core.errors import InputError, Unrecognised
from shm_core.io.text import is_binary
from shm_core.records import Array, Channel, Measurement
from shm_core.report import pages, plots
from shm_core.report.views import View
from shm_core.report.wording import number
from shm_core.tables import NumberTable, read_table
from shm_ir import tones
from shm_ir.channels import STRESS, TEMPERATURE
from shm_ir.films import Film, NoFilm, is_text, open_film
from shm_ir.images import Image
from shm_ir.lock_in import lock_in
from shm_ir.maps import channel_of, read_map, read_recording
from shm_ir.reference import Reference, find_reference
from shm_ir.settings import IrSettings
from shm_ir.thermometry import LARGEST_CHANGE, film_unit
from shm_ir.timing import dropped_frames, stored_times
from shm_ir.units import COUNTS, SCALES, Scale


def describe(paths: Sequence[Path], settings: IrSettings | None) -> Description | None:
    if settings and not settings.film:
        path = settings.recordings[0].files[0]
        channel = STRESS if settings.stress else TEMPERATURE
        return _of_map(path, channel, read_recording(path, channel, settings.recordings[0], settings))
    if settings:
        return _Summary(open_film(settings.film, settings.variable, settings.time_axis), settings).description()
    if is_text(path := paths[-1]):
        if is_binary(path) and path.suffix.lower() != ".xlsx":
            return None
        if table := _named_table(path):
            named = channel_of(table)
            return _of_map(path, named, read_map(path, named, 0, None)) if named else None
    try:
        return _Summary(open_film(paths), None).description()
    except NoFilm:
        return None


def _named_table(path: Path) -> NumberTable | None:
    """The file as a table with a header, unless it is a grid or a film of grids."""
    try:
        table = read_table(path)
    except Unrecognised:
        return None
    return table if table.names else None


def _of_map(path: Path, channel: Channel, found: Measurement | Image) -> Description:
    found = found.measurement(channel, 0) if isinstance(found, Image) else found
    points, values = found.positions[found.valid], found.values[found.valid, 0]
    figures = {"frames": 1, "rows": len(found.valid), "valid_points": len(points), "unit": channel.unit}
    facts = {
        "points": f"{len(points):,} valid of {len(found.valid):,}, {number(found.footprint)} apart",
        "places": f"{'pixels' if found.frame == 'pixels' else 'mm'}: {box_text(points)}",
        "signal": f"{channel.name}, {number(values.min(), 5)} to {number(values.max(), 5)} {channel.unit}",
    }
    return Description(
        path,
        f"map of the {channel.name}",
        figures | box_figures(points) | {"mean": values.mean(), "min": values.min(), "max": values.max()},
        facts,
        lambda: [_picture(points, values, channel.name, channel.unit, found.frame == "pixels")],
    )


def _picture(points: Array, values: Array, title: str, unit: str, in_pixels: bool) -> str:
    points = points * [1, 1, 0]
    view = View.around(points, (0, 1), (1, -1 if in_pixels else 1), 2 * plots.THIRD, 480)
    if in_pixels:
        across = replace(view.frame.across, label="column")
        up = replace(view.frame.up, label="row")
        view = replace(view, frame=replace(view.frame, across=across, up=up))
    return pages.gallery([plots.FieldMaps(points, width=2 * plots.THIRD, view=view).draw(values, title, unit)])


class _Summary:
    def __init__(self, film: Film, settings: IrSettings | None) -> None:
        self._film, self._times = film, np.empty(0)
        self._reference: Reference | None = None
        total, self._low, self._high = np.zeros(film.plane), np.inf, -np.inf
        with np.errstate(invalid="ignore", over="ignore"):
            for _, rows, values in film.blocks():
                total[rows] += values.sum(axis=0, dtype=float)
                self._low = float(np.fmin(self._low, np.fmin.reduce(values, axis=None)))
                self._high = float(np.fmax(self._high, np.fmax.reduce(values, axis=None)))
            self._mean = film.upright(total) / film.stored_frames
            if not (finite := self._mean[np.isfinite(self._mean)]).size:
                raise InputError(film.path, "has no pixel with a number in every frame")
            self._level = float(finite.mean())
            self._load = self._find_load(settings) if film.stored_frames > 1 else "none: it is one image"
        self._is_calibrated = bool(settings and (settings.kelvin_per_count or settings.gauge))
        self._unit, self._step = film_unit(film, self._level, settings), 1.0
        if film.unit in SCALES:
            self._to_kelvin(SCALES[film.unit])

    def _to_kelvin(self, scale: Scale) -> None:
        if abs(scale.step * self._level) < LARGEST_CHANGE:
            scale = Scale(scale.step)
        self._level, self._low, self._high = map(scale.kelvin, (self._level, self._low, self._high))
        self._mean = scale.zero + scale.step * self._mean
        self._unit, self._step = "K", scale.step

    def _find_load(self, settings: IrSettings | None) -> str:
        try:
            table, rate = (settings.recordings[0].times, settings.frame_rate) if settings else (None, None)
            self._times = stored_times(self._film, table, rate)[0]
            self._reference = find_reference(self._film, self._times, settings.frequency if settings else None, None)
        except InputError as error:
            return error.cause
        return f"{number(self._reference.frequency, 4)} Hz"

    def description(self) -> Description:
        film, rate = self._film, 1 / tones.period(self._times) if len(self._times) else None
        figures: dict[str, Any] = {
            "frames": film.stored_frames,
            "height": film.shape[0],
            "width": film.shape[1],
            "valid_points": int(np.isfinite(self._mean).sum()),
            "dtype": film.dtype.name,
            "unit": self._unit,
            "header_unit": film.unit,
            "mean": self._level,
            "min": self._low,
            "max": self._high,
            "header_frame_rate_hz": film.rate,
            "frame_rate_hz_from_timestamps": None if film.times is None else rate,
            "dropped_frames": rate and dropped_frames(self._times),
            "load_frequency_hz": self._reference and self._reference.frequency,
        }
        span = f"{number(self._low, 6)} to {number(self._high, 6)}, mean {number(self._level, 6)}"
        facts = {"frames": film.extent, "values": f"{span} ({self._unit or 'unit unknown'})"}
        if film.unit and film.unit != self._unit:
            facts["values"] += f", from the header's {film.unit}"
        if rate:
            facts["frame rate"] = f"{number(rate, 4)} a second, with {figures['dropped_frames']} frames dropped"
            if film.rate and abs(film.rate / rate - 1) > 0.01:
                facts["frame rate"] += f"; the header's {number(film.rate, 4)} is not used"
        facts["load"] = self._load
        if self._unit == COUNTS and not self._is_calibrated:
            facts["needs"] = "kelvin_per_count and ambient in [sensor.ir], or a gauge"
        return Description(film.path, film.format, figures, facts, self._draw)

    def _draw(self) -> list[str]:
        images = {"Mean": self._mean}
        if reference := self._reference:
            with np.errstate(invalid="ignore", over="ignore"):
                lock = lock_in(self._film, self._times, reference.wave, reference.frequency)
            images["Amplitude at the load's frequency"] = self._step * abs(lock.amplitude)
        shown = np.isfinite(self._mean)
        points = np.pad(np.argwhere(shown)[:, ::-1], ((0, 0), (0, 1))).astype(float)
        note = "Columns and rows count from 0 at the top left, as the marks of [registration.image] do."
        return [note, *(_picture(points, image[shown], name, self._unit or "", True) for name, image in images.items())]
