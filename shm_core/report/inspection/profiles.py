"""Readings along the two lines through a finding, against the intact twin's."""

from collections.abc import Mapping

import numpy as np
from markupsafe import Markup
from scipy.spatial import KDTree

from shm_core.records import Array, Defect
from shm_core.report.faces import Face
from shm_core.report.plots import Series, line_plot

REACH = 2.5  # times the finding's size, on either side of its centre


def profiles(
    face: Face, positions: Array, fields: Mapping[str, Array], defect: Defect, title: str, label: str
) -> list[Markup]:
    """The first of `fields`, each (m,), is the measured one. A profile averages a strip along the finding's middle."""
    flat, outline = face.placed(positions)[:, :2], face.around(defect)[:, :2]
    own, sizes = np.isfinite(flat[:, 0]), np.ptp(outline, axis=0)
    flat, centre = flat[own], outline.min(axis=0) + sizes / 2
    spacing = float(np.median(KDTree(flat).query(flat[:: len(flat) // 200 + 1], [2])[0]))
    plots, offsets = [], abs(flat - centre)
    for along, aside in ((0, 1), (1, 0)):
        strip = offsets[:, aside] <= max(0.55 * spacing, sizes[aside] / 8)
        strip &= offsets[:, along] <= max(REACH * sizes[along], 8 * spacing)
        if not strip.any():
            continue
        places = flat[strip, along]
        step = np.unique(((places - places.min()) / spacing).round(), return_inverse=True)[1]
        x, *curves = (
            np.bincount(step, v) / np.bincount(step) for v in (places, *(f[own][strip] for f in fields.values()))
        )
        series = [
            Series(name, x, y, style="line" if n else "points", gap=2.5 * spacing)
            for n, (name, y) in enumerate(zip(fields, curves))
        ]
        names = face.axis_names
        span = (centre[along] - sizes[along] / 2, centre[along] + sizes[along] / 2)
        heading = face.titled(f"{title}: at {names[aside]} = {centre[aside]:z.1f} mm")
        plots.append(line_plot(series, heading, f"{names[along]} (mm)", label, shaded=("the finding", *span)))
    return plots
