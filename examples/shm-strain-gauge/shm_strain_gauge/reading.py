"""A logger's files to a Measurement."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from shm_core.errors import InputError
from shm_core.records import Array, Channel, Measurement
from shm_core.tables import NumberTable, read_table
from shm_strain_gauge.placing import Places, along_route, gauges_at
from shm_strain_gauge.settings import StrainGaugeSettings

CHANNELS = (Channel("strain", "µε"),)
MAX_READINGS = 5000
REPEATS = 16
PLAUSIBLE = (2.0, 50_000.0)  # µε: outside this, a typical reading is in another unit or carries no load
_UNIT = re.compile(r"[\[(](.*)[\])]$")
_MICROSTRAIN = {"microstrain": 1.0, "strain": 1e6, "percent": 1e4}


def read(settings: StrainGaugeSettings) -> Measurement:
    places, read_scans = _gauges(settings.gauges) if settings.gauges else _fibre(settings)
    if len(places.positions) > MAX_READINGS:
        raise InputError(settings.loaded, f"has {len(places.positions):,} readings; the limit is {MAX_READINGS:,}")
    logs = [read_scans(path) * _MICROSTRAIN[settings.unit] for path in (settings.loaded, settings.unloaded) if path]
    measurement = averaged(places, settings.gauge_length, *logs)
    if not measurement.valid.any():
        raise InputError(settings.loaded, "has no point with readings in at least half of its scans")
    typical = np.quantile(abs(measurement.values[measurement.valid]), 0.75)
    if not PLAUSIBLE[0] <= typical <= PLAUSIBLE[1]:
        cause = f'reads about {typical:.3g} µε with unit = "{settings.unit}"'
        raise InputError(settings.loaded, f"{cause}: the unit is another, or these scans were not under load")
    return measurement


def averaged(places: Places, gauge_length: float, loaded: Array, unloaded: Array | None = None) -> Measurement:
    """The mean change in scans (k, n) of microstrain, which hold nan where a reading dropped out."""
    values, valid = np.zeros(len(places.positions)), np.isfinite(places.positions[:, 0])
    repeats = np.zeros((REPEATS, len(values)))
    for sign, scans in [(1, loaded)] if unloaded is None else [(1, loaded), (-1, unloaded)]:
        kept = np.ma.masked_invalid(scans)
        count, mean = kept.count(axis=0), kept.mean(axis=0)
        values += sign * mean.filled(np.nan)
        valid &= 2 * count >= len(scans)
        # Scaled so that each has the variance of the mean of all the scans.
        chosen = kept[np.linspace(0, len(scans), REPEATS, endpoint=False).astype(int)]
        repeats += sign * (chosen - mean).filled(0) / np.sqrt(np.maximum(count - 1, 1))
    return Measurement(
        places.positions,
        CHANNELS,
        values[:, None],
        valid,
        directions=places.directions[:, None],
        repeats=repeats[..., None],
        footprint=gauge_length,
        quality={"points": len(valid), "valid_points": int(valid.sum()), "loaded_scans": len(loaded)},
    )


def _bare(name: str) -> str:
    """A column's name without its case, or a unit in brackets after it."""
    return _UNIT.sub("", name).strip().casefold()


def _check_unit(path: Path, heading: str, unit: str) -> None:
    if (stated := _UNIT.search(heading)) and stated[1].strip().casefold() != unit:
        raise InputError(path, f"its column '{heading}' must be in {unit}, which the inspection takes it to be")


def _columns(table: NumberTable, wanted: Sequence[str]) -> Array:
    names = [_bare(name) for name in table.names]
    for name in wanted:
        if (count := names.count(_bare(name))) != 1:
            found = ", ".join(table.names) or "none"
            raise InputError(table.path, f"needs one column of numbers named '{name}', and has {count} among: {found}")
    return table.values[:, [names.index(_bare(name)) for name in wanted]]


def _gauges(path: Path) -> tuple[Places, Callable[[Path], Array]]:
    """Their log has a row for each scan and a column for each gauge."""
    table = read_table(path)
    layout = _columns(table, ("x", "y", "angle"))
    for heading in (heading for heading in table.names if _bare(heading) in ("x", "y")):
        _check_unit(path, heading, "mm")
    names = {_bare(column): cells for column, cells in table.texts.items()}.get("name")
    if names is None:
        raise InputError(path, "needs a column 'name', with each gauge's heading in the log, such as G1")
    if repeated := [name for name, count in Counter(map(_bare, names)).items() if count > 1]:
        raise InputError(path, f"names the gauge '{repeated[0]}' twice")
    if len(unplaced := np.flatnonzero(np.isnan(layout).any(axis=1))):
        raise InputError(path, f"lacks the x, y or angle of '{names[unplaced[0]]}'")
    return gauges_at(layout[:, :2], layout[:, 2]), lambda log: _columns(read_table(log), names)


def _fibre(settings: StrainGaugeSettings) -> tuple[Places, Callable[[Path], Array]]:
    """Its log has a row for each distance along the fibre, and after that first column, one for each scan."""
    table = read_table(settings.loaded)
    logged = table.values[:, 0]
    if table.names:
        _check_unit(table.path, table.names[0], settings.distance_unit)
    if not (np.diff(logged) > 0).all():
        raise InputError(settings.loaded, "its first column must be the distance along the fibre: rising, with no gaps")
    distances = logged * {"mm": 1, "m": 1000}[settings.distance_unit] - settings.start
    places = along_route(np.array(settings.route), distances, settings.gauge_length)
    if not np.isfinite(places.positions[:, 0]).any():
        span = f"{logged[0]:g} to {logged[-1]:g} {settings.distance_unit}"
        raise InputError(settings.loaded, f"covers {span}, none of it on the route; check 'start' and 'distance_unit'")

    def read_scans(log: Path) -> Array:
        values = read_table(log).values
        if values.shape[1] < 2:
            raise InputError(log, "has distances but no scans")
        if len(values) != len(logged) or not np.allclose(values[:, 0], logged):
            raise InputError(log, f"does not have the same distances as {settings.loaded.name}")
        return values[:, 1:].T

    return places, read_scans
