"""Field maps and line plots as inline SVG, in colours that colour-blind readers can follow."""

import base64
import io
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import numpy as np
from markupsafe import Markup
from PIL import Image
from scipy.spatial import KDTree

from shm_core.records import Array, Defect, Part
from shm_core.report.faces import Face, faces_of
from shm_core.report.frame import DAY, FULL, HALF, LEFT, RIGHT, ROW, THIRD, Axis, Frame, legend, swatch, tag, trace
from shm_core.report.views import View

__all__ = ["FULL", "HALF", "THIRD", "FieldMaps", "Series", "line_plot", "rgb", "shades", "spread"]

SEQUENTIAL = ("#440154", "#46327e", "#365c8d", "#277f8e", "#1fa187", "#4ac16d", "#a0da39", "#fde725")  # viridis
DIVERGING = ("#0b3c73", "#2f79b5", "#9cc7e0", "#fbfaf7", "#f6bd7c", "#cf6a17", "#7a3205")
DISTINCT = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")  # Okabe and Ito's
DASHES = ("none", "7 3", "2 3")
LEVELS = 65  # odd, so that zero has a colour of its own


def spread(*fields: Array) -> tuple[float, float]:
    """Colour limits that hold all but the outliers of every field: even about zero if both signs matter."""
    values = np.concatenate([np.ravel(field) for field in fields])
    values = values[np.isfinite(values)]
    low, high = np.quantile(values, [0.002, 0.998]).tolist() if len(values) else (0.0, 1.0)
    if min(-low, high) > (high - low) / 6 or low == high:
        reach = max(-low, high) or 1.0
        return -reach, reach
    return low, high


class FieldMaps:
    """Maps of values known at scattered `positions` (n, 3), seen from the front. Hatching marks where there is none."""

    def __init__(
        self,
        positions: Array,
        part: Part | Face | None = None,
        defects: Sequence[Defect] = (),
        width: int = THIRD,
        view: View | None = None,
    ) -> None:
        """A `part` stands for its front face. Positions on any other face are left out."""
        face = faces_of(part)[0] if isinstance(part, Part) else part
        positions, outline = (face.placed(positions), face.outline) if face else (positions, [])
        placed = np.flatnonzero(np.isfinite(positions).all(axis=1))
        shown = positions[placed] if len(placed) > 1 or not outline else np.vstack(outline)
        names = face.axis_names if face else "xyz"
        self.width = width
        self.view = view or View.facing(shown, width, min(width - 80, 360), names=names)
        self._nearest = np.append(placed, len(positions))[self._raster(self.view.pixels(positions[placed]))]
        self._area = {"width": float(self.view.frame.width), "height": float(self.view.frame.height)}
        self._ground, self._overlay = tag("rect", class_="unmeasured", **self._area), []
        self._face = face
        if face:
            self._ground = self.view.shape(outline, "unmeasured")
            self._overlay = [self.view.surround(outline), *self._outlines(defects)]

    def marking(self, defects: Iterable[Defect]) -> "FieldMaps":
        """The same maps, with the outlines of these defects too."""
        marked = copy(self)
        marked._overlay = [*self._overlay, *self._outlines(defects)]
        return marked

    def _outlines(self, defects: Iterable[Defect]) -> list[Markup]:
        loops = [self._face.around(defect) for defect in defects] if self._face else []
        return [self.view.shape([loop], style) for loop in loops for style in ("halo", "marked")]

    def _raster(self, pixels: Array) -> Array:
        """The point that each pixel shows, or their count where none is near."""
        frame, tree = self.view.frame, KDTree(pixels)
        spacing = 8.0
        if len(pixels) > 4:
            spacing = max(np.median(tree.query(pixels[:: len(pixels) // 500 + 1], [4])[0]), 1.0)
        size = np.clip(spacing / 5, 1, 3)
        columns, rows = (np.linspace(0, side, 2 * int(side / size) + 1)[1::2] for side in (frame.width, frame.height))
        reach = 0.8 * spacing
        nearest = np.full((len(rows), len(columns)), len(pixels))
        low, high = tree.mins - reach, tree.maxes + reach
        across, down = (slice(*line.searchsorted([low[k], high[k]])) for k, line in enumerate((columns, rows)))
        places = np.stack(np.meshgrid(columns[across], rows[down]), axis=-1)
        nearest[down, across] = tree.query(places, distance_upper_bound=reach)[1]
        return nearest

    def draw(
        self,
        values: Array,
        title: str,
        unit: str,
        limits: tuple[float, float] | None = None,
        labels: Iterable[Markup] = (),
    ) -> Markup:
        """A map of `values` (n,). Limits that are even about zero get the diverging colours."""
        low, high = limits or spread(values)
        anchors = DIVERGING if low == -high else SEQUENTIAL
        levels = np.clip((values - low) / (high - low) * (LEVELS - 1), 0, LEVELS - 1).round()
        layers = self.layers(np.where(np.isnan(values), LEVELS, levels), shades(anchors, LEVELS))
        return self.view.frame.figure(title, layers, self.width, [_colour_bar(anchors, Axis(unit, low, high))], labels)

    def layers(self, levels: Array, colours: Array) -> list[Markup]:
        """The drawing without its axes. `levels` (n,) index into `colours` (k, 3); a level of k has no value."""
        image = Image.fromarray(np.pad(levels.astype("u1"), (0, 1), constant_values=len(colours))[self._nearest])
        image.putpalette(colours.round().astype("u1").tobytes() + bytes(3))
        source = data_url(image, transparency=len(colours))
        return [self._ground, tag("image", href=source, preserveAspectRatio="none", **self._area), *self._overlay]


def data_url(image: Image.Image, **options: Any) -> str:
    """A picture as the text that embeds it in a page."""
    png = io.BytesIO()
    image.save(png, "PNG", compress_level=3, **options)
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"


def rgb(colours: Iterable[str]) -> Array:
    """Colours written as #rrggbb, as rows of three bytes."""
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours])


def shades(anchors: Sequence[str], count: int) -> Array:
    """Evenly spaced colours (count, 3) of a colour map."""
    steps, known = np.linspace(0, 1, count), np.linspace(0, 1, len(anchors))
    return np.stack([np.interp(steps, known, channel) for channel in rgb(anchors).T], axis=1)


def _colour_bar(anchors: Sequence[str], axis: Axis) -> Markup:
    ticks = [tag("span", text, style=f"left:{axis.share(at):.1%}") for at, text in axis.ticks(5).items()]
    bar = tag("div", *ticks, style=f"background:linear-gradient(90deg,{','.join(anchors)})")
    return tag("div", bar, axis.label, class_="colour-bar")


@dataclass(frozen=True)
class Series:
    """One curve. `x` holds numbers or times; `errors` are the half-lengths of bars around `y`."""

    label: str
    x: Sequence[Any] | Array
    y: Sequence[float] | Array
    errors: Sequence[float] | Array | None = None
    style: Literal["line", "points", "both"] = "line"
    gap: float = np.inf  # points that are further apart along x are not joined


def line_plot(
    series: Sequence[Series],
    title: str,
    x_label: str,
    y_label: str,
    *,
    log_x: bool = False,
    y_limits: tuple[float, float] | None = None,
    width: int = HALF,
    shaded: tuple[str, float, float] | None = None,
    x_marks: Mapping[Any, str] | None = None,
) -> Markup:
    """Curves on shared axes. Points that are not finite are left out. `shaded` names a range of x."""
    curves = [_finite_points(one, log_x) for one in series]
    x, y, errors = np.hstack([np.empty((3, 0)), *curves])
    timed = any(isinstance(at, datetime) for one in series for at in one.x[:1])
    across = Axis(x_label, *_padded(x, DAY if timed else None), "time" if timed else "linear", x_marks)
    if log_x:
        start, end = np.exp(_padded(np.log(x)))
        across = Axis(x_label, start, end, "log")
    up = Axis(y_label, *_padded(np.array(y_limits) if y_limits else np.concatenate([y - errors, y + errors])))
    frame = Frame(across, up, width - LEFT - RIGHT, min(0.5 * width, 280))
    levels = [frame.pixels([across.start, across.end], [at, at]) for at in up.ticks(frame.height / ROW)]
    marks, samples = [tag("path", d=trace(levels, closed=False), class_="grid")], []
    for index, (one, (x, y, errors)) in enumerate(zip(series, curves)):
        bars = np.stack([frame.pixels(x, y - errors), frame.pixels(x, y + errors)], axis=1)[errors > 0]
        pieces = np.split(frame.pixels(x, y), np.flatnonzero(np.diff(x) > one.gap) + 1)
        marks.append(_curve(pieces, bars, one.style, index))
        sample = [[11, 6]] if one.style == "points" else [[-9, 6], [11, 6], [31, 6]]
        samples.append((_curve([np.array(sample)], bars[:0], one.style, index), one.label))
    if shaded:
        left, right = across.share(np.array(shaded[1:])) * frame.width
        marks.insert(0, tag("rect", x=left, width=right - left, height=float(frame.height), class_="shaded"))
        samples.append((swatch(class_="shaded"), shaded[0]))
    return frame.figure(title, marks, width, [legend(entry for entry in samples if entry[1])])


def _finite_points(series: Series, positive: bool) -> Array:
    x = [at.timestamp() if isinstance(at, datetime) else at for at in series.x]
    points = np.array([x, series.y, np.zeros(len(x)) if series.errors is None else series.errors], float)
    points[2, ~np.isfinite(points[2])] = 0
    return points[:, np.isfinite(points).all(axis=0) & ((points[0] > 0) | (not positive))]


def _padded(values: Array, around_one: float | None = None) -> tuple[float, float]:
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    margin = 0.04 * (high - low) or around_one or 0.1 * abs(low) or 1
    return low - margin, high + margin


def _curve(pieces: list[Array], bars: Array, style: str, index: int) -> Markup:
    pixels = np.vstack(pieces)
    marks = [tag("path", d=trace(bars, closed=False), stroke_width=1)]
    if style != "points" and len(pixels):
        marks.append(tag("path", d=trace(pieces, closed=False), stroke_dasharray=DASHES[index % len(DASHES)]))
    if style != "line":
        dots = trace(pixels[:, None], closed=True)
        marks.append(tag("path", d=dots, stroke_width=7 if len(pixels) < 100 else 3, stroke_linecap="round"))
    return tag("g", *marks, stroke=DISTINCT[index % len(DISTINCT)], class_="curve")
