"""The noise of unloaded frames: over the face, over time, and what averaging does to it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from markupsafe import Markup

from shm_core.errors import InputError
from shm_core.records import Array
from shm_core.report import pages, plots
from shm_core.report.wording import number
from shm_dic.averaging import average, deformation
from shm_dic.exports import STRAINS
from shm_dic.frames import Series, read_series, screen
from shm_dic.neighbours import unreliable
from shm_dic.settings import ExportSettings

_HEADER = ("", "unit", "mean", "spatial", "temporal", "repeating")
_QUANTITIES = (
    "u, v and w are the displacements along x, y and z, the last out of the face. "
    "exx, eyy and exy are the strains, where the files hold them."
)
_MEANINGS = {
    "mean": "over all points and frames, with rigid motion left in.",
    "spatial": "the standard deviation over the face in one frame.",
    "temporal": "the standard deviation of a point from frame to frame. Averaging frames reduces it.",
    "repeating": "what every frame shares. Only subtracting unloaded frames removes it.",
}


@dataclass(frozen=True)
class Floor:
    """One quantity's noise, in `unit`. One frame cannot tell temporal from repeating noise, so those are then nan."""

    unit: str
    mean: float
    spatial: float
    temporal: float
    repeating: float
    convergence: Array  # (frames,): the standard deviation over the face of the mean of the first k frames


@dataclass(frozen=True)
class NoiseFloor:
    frames: int
    positions: Array  # (n, 3)
    floors: Mapping[str, Floor]
    maps: Mapping[str, Array]  # (n,) each: the temporal standard deviation, or the only frame

    def figures(self) -> dict[str, object]:
        return {"frames": self.frames, "valid_points": len(self.positions), "noise": self.floors}

    def summary(self) -> str:
        lines = ["".join(f"{cell:>11}" for cell in row) for row in (_HEADER, *self._rows())]
        meanings = [f"{name}: {text}" for name, text in _MEANINGS.items()]
        return "\n".join([self._subject(), "", *lines, "", *meanings])

    def page(self) -> str:
        drawn = plots.FieldMaps(self.positions)
        maps = [drawn.draw(values, name, self.floors[name].unit) for name, values in self.maps.items()]
        sections: dict[str, Sequence[str]] = {
            "Noise floor": [pages.table(_HEADER, self._rows()), _QUANTITIES, pages.table((), _MEANINGS.items())],
            "Temporal noise over the face" if self.frames > 1 else "The frame": [pages.gallery(maps)],
        }
        if self.frames > 1:
            sections["Convergence"] = [
                "The noise of the running mean falls towards the repeating part. Once level, more frames add little.",
                pages.gallery(_convergence_plot(name, floor) for name, floor in self.floors.items()),
            ]
        return pages.render_page("DIC noise floor", sections, self._subject())

    def _subject(self) -> str:
        return f"Unloaded frames: {self.frames}. Points: {len(self.positions):,}."

    def _rows(self) -> list[list[str]]:
        return [
            [name, floor.unit, *map(number, (floor.mean, floor.spatial, floor.temporal, floor.repeating))]
            for name, floor in self.floors.items()
        ]


def measure_noise_floor(paths: Sequence[Path], settings: ExportSettings) -> NoiseFloor:
    """Failed points and spikes are dropped and rigid motion is removed, as for a measurement."""
    series = read_series(paths, settings)
    held, sizes = screen(series, np.ones(len(paths)))
    used = np.flatnonzero(sizes >= series.resolution)
    if not len(used):
        raise InputError(paths[0], "shows no noise, so it is the reference image itself; give further unloaded frames")
    mean = average(series.points, series.displacements[used], held[used], np.ones(len(used)), series.resolution)
    valid = mean.kept.mean(axis=0) >= 0.5
    valid[valid] = ~unreliable(series.positions[valid], mean.field[valid], series.spacing, series.resolution)
    floors, maps = {}, {}
    for name, unit, bias, frames in _quantities(series, used, mean.kept & valid):
        floors[name], maps[name] = _floor(unit, bias, np.ma.masked_invalid(frames[:, valid]))
    return NoiseFloor(len(used), series.positions[valid], floors, maps)


def _quantities(series: Series, used: Array, kept: Array) -> Iterator[tuple[str, str, float, Array]]:
    """The name, unit, overall mean and frames (f, n) of each displacement and of each strain that the files hold."""
    raw = series.displacements[used]
    still = np.array([deformation(series.points, frame, points) for frame, points in zip(raw, kept)])
    for k, name in enumerate("uvw"[: raw.shape[2]]):
        yield name, "µm", 1e3 * raw[kept, k].mean(), np.where(kept, 1e3 * still[..., k], np.nan)
    strains = [series.exports[k].strains() for k in used]
    for name in STRAINS:
        if all(name in frame for frame in strains):
            frames = np.full((len(used), kept.shape[1] + 1), np.nan)  # the last column takes rows with no place
            for row, k in enumerate(used):
                frames[row, series.places[k]] = strains[row][name]
            sign = np.sign(series.axes[1]) if name == "exy" else 1
            frames = np.where(kept & (abs(frames[:, :-1]) < 1), 1e6 * sign * frames[:, :-1], np.nan)
            if np.isfinite(frames).any(axis=1).all():
                yield name, "µε", float(np.nanmean(frames)), frames


def _floor(unit: str, bias: float, frames: np.ma.MaskedArray) -> tuple[Floor, Array]:
    counts = np.cumsum(~np.ma.getmaskarray(frames), axis=0)
    running = np.ma.masked_where(counts == 0, frames.filled(0).cumsum(axis=0) / counts.clip(1))
    spatial = float(np.sqrt(frames.var(axis=1).mean()))
    temporal = repeating = np.nan
    over_face = frames[0]
    if (counts[-1] > 1).any():
        variances = np.ma.masked_where(counts[-1] < 2, frames.var(axis=0) * counts[-1] / (counts[-1] - 1).clip(1))
        temporal = float(np.sqrt(variances.mean()))
        over_face = np.ma.sqrt(variances)
        repeating = float(np.sqrt(max(running[-1].var() - (variances / counts[-1].clip(1)).mean(), 0)))
    return Floor(unit, bias, spatial, temporal, repeating, running.std(axis=1).filled(np.nan)), over_face.filled(np.nan)


def _convergence_plot(name: str, floor: Floor) -> Markup:
    counts = np.arange(1, len(floor.convergence) + 1)
    ideal = np.sqrt(floor.repeating**2 + floor.temporal**2 / counts)
    curves = [
        plots.Series("measured", counts, floor.convergence, style="both"),
        plots.Series("independent frames", counts, ideal),
    ]
    return plots.line_plot(curves, name, "frames averaged", f"spatial noise ({floor.unit})", width=plots.THIRD)
