"""What was understood of a scanner's mesh or of its targets, in their own unit."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from shm_core.describing import Description, box_figures, box_text
from shm_core.errors import InputError, Unrecognised
from shm_core.io.text import is_binary
from shm_core.records import Array
from shm_core.report import pages, plots
from shm_core.report.solids import solid_views
from shm_core.report.wording import number
from shm_core.tables import read_table
from shm_laser_scan.files import CLOUDS, MAX_TARGETS, MESHES, POINT_CLOUD, read_targets, read_triangles

_UNIT = "the file's unit"
_UNIT_FACT = "not stated; the registration takes the one that gives the twin's size"
_TARGET_BYTES = 500 * MAX_TARGETS


def describe(paths: Sequence[Path]) -> Description | None:
    if len(paths) != 1:
        return None
    [path] = paths
    if path.suffix.lower() in MESHES:
        return _mesh(path)
    if _lists_targets(path):
        return _targets(path)
    if path.suffix.lower() in CLOUDS:
        raise InputError(path, POINT_CLOUD)
    return None


def _mesh(path: Path) -> Description:
    triangles = read_triangles(path).astype(float)
    areas = np.linalg.norm(np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]), axis=1) / 2
    corners = triangles.reshape(-1, 3).round(8)
    flat = int((areas < 1e-12).sum())
    corners = corners[np.lexsort(corners.T)]  # several times quicker than np.unique on rows
    vertices = corners[np.diff(corners, axis=0, prepend=np.nan).any(axis=1)]
    figures = {
        "triangles": len(triangles),
        "zero_area_triangles": flat,
        "vertices_after_merging": len(vertices),
        "nodes": len(vertices),
        "area": areas.sum(),
        **box_figures(vertices),
    }
    facts = {
        "triangles": f"{len(triangles):,} on {len(vertices):,} vertices; {flat:,} have no area",
        "unit": _UNIT_FACT,
        "extent": box_text(vertices),
        "area": number(areas.sum(), 5),
    }
    return Description(path, f"{path.suffix[1:].upper()} mesh", figures, facts, lambda: [solid_views(triangles, _UNIT)])


def _lists_targets(path: Path) -> bool:
    """A short table of positions. With displacements, or unnamed columns and no numbering, it is a field."""
    if is_binary(path) or path.stat().st_size > _TARGET_BYTES:
        return False
    try:
        table = read_table(path)
    except Unrecognised:
        return False
    if len(table.values) > MAX_TARGETS:
        return False
    if not table.names:
        rows, width = table.values.shape
        first = table.values[:, 0]
        is_numbered = (first % 1 == 0).all() and len(set(first)) == rows
        has_normals = width == 6 and np.allclose(np.linalg.norm(table.values[:, 3:], axis=1), 1, atol=0.01)
        return width == 3 or (width > 3 and rows <= 100 and (is_numbered or has_normals))
    names = " ".join(table.names).lower()
    has_axes = all(re.search(rf"(?<![a-z]){axis}(?![a-z])", names) for axis in "xyz")
    return has_axes and not re.search(r"\b[uvw]\b|disp|sigma|stress|temp", names)


def _targets(path: Path) -> Description:
    centres = read_targets(path)
    figures = {"points": len(centres), **box_figures(centres), "centroid": centres.mean(axis=0)}
    facts = {"targets": str(len(centres)), "unit": _UNIT_FACT, "extent": box_text(centres)}
    return Description(path, "list of targets", figures, facts, lambda: [_plot(centres)])


def _plot(centres: Array) -> str:
    drawn = []
    for across, up in ((0, 1), (1, 2), (2, 0)):
        series = plots.Series("", centres[:, across], centres[:, up], style="points")
        labels = (f"{'xyz'[axis]} ({_UNIT})" for axis in (across, up))
        drawn.append(plots.line_plot([series], f"From +{'xyz'[3 - across - up]}", *labels, width=plots.THIRD))
    return pages.gallery(drawn)
