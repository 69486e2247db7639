"""When each frame was taken, and the load that the test machine recorded meanwhile."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shm_core.errors import InputError
from shm_core.records import Array
from shm_core.tables import NumberTable, conversion, read_table, split_unit
from shm_ir.films import Film

MAX_SPARSENESS = 20  # a film's duration, over that of its frames with no gaps


@dataclass(frozen=True)
class LoadLog:
    path: Path
    times: Array  # seconds from the film's first stored frame
    load: Array
    in_newtons: bool


def stored_times(film: Film, table: Path | None, rate: float | None) -> tuple[Array, str]:
    """Seconds from the first stored frame, and where they came from. Time stamps win over any stated rate."""
    stamps = _column(read_table(table), "time", "s")[0] if table else film.times
    if stamps is None:
        if not 0 < (rate := rate or film.rate or 0) < np.inf:
            raise InputError(film.path, "holds no frame rate or time stamps; give 'frame_rate' or 'times'")
        return np.arange(film.stored_frames) / rate, "the frame rate"
    path, steps = table or film.path, np.diff(stamps)
    if len(stamps) != film.stored_frames:
        raise InputError(path, f"has {len(stamps):,} time stamps for {film.extent}")
    if not (rising := steps >= 0).all() or not 0 < stamps[-1] - stamps[0] < np.inf:
        raise InputError(path, f"its time stamps do not rise at frame {rising.argmin() + 2}")
    if not steps.all():  # the clock is coarser than the frames
        return np.linspace(0, stamps[-1] - stamps[0], len(stamps)), "time stamps, evened out"
    if steps.sum() > MAX_SPARSENESS * len(stamps) * np.median(steps):
        raise InputError(path, f"its time stamps jump by {steps.max():.3g} s at frame {steps.argmax() + 2}")
    return stamps - stamps[0], "time stamps"


def dropped_frames(times: Array) -> int:
    steps = np.diff(times)
    return int((np.round(steps / np.median(steps)) - 1).clip(0).sum())


def read_load(path: Path, times: Array) -> LoadLog:
    """A table with a time column that starts with the film, or with one row for each of its frames' `times`."""
    table = read_table(path)
    load, unit = _column(table, "load|force")
    in_newtons = bool(unit and re.fullmatch(r"(?i)[km]?n|lbf|kip", unit))
    if unit and in_newtons:
        load = load * conversion(unit, "N", path)
    if _named(table, "time|t$"):
        if table.values.shape[1] == 1:
            raise InputError(path, "holds times, but no load")
        own = _column(table, "time|t$", "s")[0]
        if not (rising := np.diff(own) > 0).all():
            raise InputError(path, f"its times do not rise at row {rising.argmin() + 2}")
        return LoadLog(path, own - own[0], load, in_newtons)
    if len(load) != len(times):
        raise InputError(path, f"has {len(load):,} rows for {len(times):,} frames, and no column named time")
    return LoadLog(path, times, load, in_newtons)


def _named(table: NumberTable, pattern: str) -> list[int]:
    return [k for k, name in enumerate(table.names) if re.search(rf"(?i)\b({pattern})", split_unit(name)[0])]


def _column(table: NumberTable, pattern: str, target: str | None = None) -> tuple[Array, str | None]:
    """The one column with such a name, or the only one, in the `target` unit; and the unit in its name."""
    columns = [0] if table.values.shape[1] == 1 else _named(table, pattern)
    if len(columns) != 1:
        raise InputError(table.path, f"needs one column with '{pattern.split('|')[0]}' in its name, not {len(columns)}")
    values, unit = table.values[:, columns[0]], split_unit(table.names[columns[0]])[1] if table.names else None
    if (empty := np.isnan(values)).any():
        raise InputError(table.path, f"has no {pattern.split('|')[0]} in row {empty.argmax() + 1} of its numbers")
    return values * (conversion(unit, target, table.path) if unit and target else 1), unit
