"""What was understood of DIC files, in their own units and axes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from shm_core.describing import Description
from shm_core.io.arrays import array_format
from shm_core.io.text import is_binary
from shm_core.records import Array
from shm_core.report import pages, plots
from shm_core.report.views import View
from shm_core.report.wording import number
from shm_dic.exports import Export, read_export
from shm_dic.files import NATIVE
from shm_dic.orientation import orientation
from shm_dic.settings import ExportSettings

_BINARY_EXPORTS = (".xlsx", ".xlsm", ".ods", ".csv", ".txt", *NATIVE)  # read, or refused with the cause


def describe(paths: Sequence[Path], settings: ExportSettings) -> Description | None:
    if is_binary(paths[-1]) and paths[-1].suffix.lower() not in _BINARY_EXPORTS and not array_format(paths[-1]):
        return None
    frames = _Frames(paths, settings)
    return Description(frames.export.path, frames.export.format.name, frames.figures(), frames.facts(), frames.draw)


class _Frames:
    """Of the last of some frames, and of how many valid points each has."""

    def __init__(self, paths: Sequence[Path], settings: ExportSettings) -> None:
        self._settings, self._counts = settings, []
        for path in paths:
            self.export: Export = read_export(path, settings.columns)
            self._counts.append(int(self.export.valid.sum()))
        self._facing = orientation(self.export, settings)

    def figures(self) -> dict[str, Any]:
        export, fields = self.export, self._fields()
        ranges = {f"{role}_range": [values.min(), values.max()] for role, values in fields.items()}
        return {
            "vendor": export.format.vendor,
            "frames": len(self._counts),
            "valid_points_per_frame": self._counts,
            "rows": len(export.valid),
            "valid_points": self._counts[-1],
            "length_unit": export.unit("x", self._settings),
            "displacement_unit": export.unit("u", self._settings) if "u" in fields else None,
            "unit_is_assumed": export.units["x"] is None,
            "coordinates": "deformed" if export.format.deformed else "reference",
            "y_axis": self._facing.y_axis,
            "y_axis_is_certain": self._facing.is_certain,
            "force": export.force,
            "columns": export.names,
            "mean_displacement": {role: fields[role].mean() for role in "uvw" if role in fields} or None,
            **ranges,
        }

    def draw(self) -> list[str]:
        export = self.export
        points = np.pad(export.stacked("xy"), ((0, 0), (0, 1)))
        view = View.around(points, (0, 1), self._facing.signs[:2], plots.THIRD, 300, unit=self._unit("x"))
        drawn = plots.FieldMaps(points, view=view)
        shown = [role for role in self._fields() if role not in ("x", "y")]
        strains = export.strains()
        maps = [
            drawn.draw(strains.get(role, export.stacked([role])[:, 0]), export.names[role], self._unit(role))
            for role in shown
        ]
        note = "The valid points, upright as in the image, with the file's own values and signs."
        return [note, pages.gallery(maps)]

    def _fields(self) -> dict[str, Array]:
        export = self.export
        lengths = {role: export.columns[role][export.valid] for role in "xyzuvw" if role in export.columns}
        strains = {role: values[np.isfinite(values)] for role, values in export.strains().items()}
        return lengths | {role: values for role, values in strains.items() if len(values)}

    def _unit(self, role: str) -> str:
        return self.export.unit(role, self._settings) if len(role) == 1 else "(ratio)"

    def facts(self) -> dict[str, str]:
        export, figures = self.export, self.figures()
        valid, rows, counts = figures["valid_points"], figures["rows"], self._counts
        facts = {
            "frames": f"{len(counts)}, with {min(counts):,} to {max(counts):,} valid points" if counts[1:] else "1",
            "points": f"{valid:,} valid, {rows - valid:,} failed",
            "coordinates": f"{figures['coordinates']}, y {figures['y_axis']}"
            + ("" if self._facing.is_certain else " (not certain)"),
            "unit": figures["length_unit"] + (" (assumed: the file names none)" if figures["unit_is_assumed"] else ""),
        }
        if export.force is not None:
            facts["force"] = f"{number(export.force, 5)} N"
        for role, values in self._fields().items():
            span = f"{number(values.min(), 5)} to {number(values.max(), 5)} {self._unit(role)}"
            facts[role] = f"{span}, from {export.names[role]!r}"
        if "pixel" in (figures["length_unit"], figures["displacement_unit"]) and not self._settings.scale:
            facts["needs"] = "scale (mm per pixel) in [sensor.dic]"
        elif "u" not in export.columns:
            facts["needs"] = "the reference stage as 'unloaded', since it holds coordinates only"
        elif not self._facing.is_certain:
            facts["needs"] = 'y_axis = "up" or "down" in [sensor.dic], unless the twin or a scan settles it'
        return facts
