"""A plot's frame in SVG: two axes with round ticks, and the pixels that their values map to."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Literal

import numpy as np
from markupsafe import Markup, escape

from shm_core.records import Array
from shm_core.report.wording import number

THIRD, HALF, FULL = 324, 492, 1000  # widths in pixels, to share a page's
LEFT, RIGHT = 50, 14  # margins beside the plotted area, as the style sheet has them
PHONE = 280  # the width that is left of a phone's for the plotted area
ROW = 26  # pixels between the ticks of the upright axis, at least
TEXT = 12  # pixels: the height of a label
DAY = 86_400


def tag(name: str, *content: str, **attributes: Any) -> Markup:
    """An element, with its text and attributes escaped. In their names, `_` stands for `-`."""
    pairs = "".join(_attribute(key, value) for key, value in attributes.items())
    return Markup(f"<{name}{pairs}>{''.join(map(escape, content))}</{name}>")


def _attribute(key: str, value: Any) -> str:
    text = f"{value:.1f}" if isinstance(value, float) else escape(value)
    return f' {key.strip("_").replace("_", "-")}="{text}"'


def trace(lines: Iterable[Array], closed: bool) -> str:
    """A path's data, from lines of pixels (n, 2)."""
    end = "Z" if closed else ""
    return "".join("M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in line.tolist()) + end for line in lines)


@dataclass(frozen=True)
class Axis:
    """`start` lies at the left or the bottom, and may be the larger. Times are POSIX seconds."""

    label: str
    start: float
    end: float
    scale: Literal["linear", "log", "time"] = "linear"
    marks: Mapping[float, str] | None = None  # in place of round ticks

    def share(self, values: Any) -> Array:
        warp = np.log if self.scale == "log" else np.asarray
        return (warp(values) - warp(self.start)) / (warp(self.end) - warp(self.start))

    def ticks(self, most: float) -> dict[float, str]:
        """At most about `most` round values, and their labels. Marks may lie twice as close."""
        if self.marks is not None:
            return dict(list(self.marks.items())[:: math.ceil(len(self.marks) / max(most, 1) / 2) or 1])
        low, high = sorted((self.start, self.end))
        if self.scale == "time":
            least = 2 * (high - low) / most
            step = next((s for s in (1, 10, 60, 600, 3600, 21_600) if s >= least), DAY * math.ceil(least / DAY))
            pattern = "%Y-%m-%d" if step >= DAY else "%m-%d %H:%M" if step >= 60 else "%H:%M:%S"
            return {at: datetime.fromtimestamp(at, UTC).strftime(pattern) for at in _multiples(step, low, high)}
        if self.scale == "log" and high > 5 * low:
            powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
            values = [m * 10.0**p for p in powers for m in ((1, 2, 5) if high < 1000 * low else (1,))]
            return {at: number(at) for at in values if low <= at <= high}
        power = 10.0 ** math.floor(math.log10((high - low) / 20))
        choices = [_multiples(factor * power, low, high) for factor in (100, 50, 20, 10, 5, 2, 1)]
        enough = [values for values in choices if len(values) > 1]
        values = max((values for values in enough if len(values) <= most + 0.5), key=len, default=enough[0])
        return {at: number(at, 8) for at in values}


def _multiples(step: float, low: float, high: float) -> list[float]:
    return [step * count for count in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]


@dataclass(frozen=True)
class Frame:
    """The plotted area: `width` by `height` pixels, with its origin at the top left.

    It shrinks on a narrow screen, and text does not: so text is put on it with `at`, and not into its content.
    """

    across: Axis
    up: Axis
    width: float
    height: float
    to_scale: bool = False  # otherwise it keeps its height as it shrinks

    def pixels(self, x: Any, y: Any) -> Array:
        return np.stack([self.across.share(x) * self.width, (1 - self.up.share(y)) * self.height], axis=-1)

    def at(self, x: Array | float, y: Array | float, *marks: Markup) -> Markup:
        """Marks that keep their size, drawn about a pixel of the plotted area."""
        return tag("svg", *marks, x=f"{x / self.width:.2%}", y=f"{y / self.height:.2%}", class_="at")

    def figure(
        self,
        title: str,
        content: Iterable[Markup],
        width: int,
        key: Sequence[Markup] = (),
        labels: Iterable[Markup] = (),
    ) -> Markup:
        """The finished plot, `width` pixels wide: `content` clipped to the frame, `labels`, the axes and a `key`."""
        box = f"0 0 {self.width:.1f} {self.height:.1f}"
        plot = tag("svg", *content, viewBox=box, preserveAspectRatio="none", class_="plot")
        shape = f"aspect-ratio:{self.width / self.height:.4f}" if self.to_scale else f"height:{self.height:.0f}px"
        size = f"width:{self.width:.1f}px;{shape}"
        drawing = tag("svg", plot, self._axes, *labels, style=size, role="img", aria_label=title)
        return tag("figure", tag("figcaption", title), drawing, *key, style=f"width:{width}px")

    @cached_property
    def _axes(self) -> Markup:
        shrunk = min(PHONE / self.width, 1)
        wide = self._ticks(self.width, self.height)
        narrow = self._ticks(shrunk * self.width, shrunk * self.height if self.to_scale else self.height)
        ticks = wide if narrow == wide else tag("g", wide, class_="wide") + tag("g", narrow, class_="narrow")
        across = self.at(self.width / 2, self.height, tag("text", self.across.label, y=31))
        up = self.at(0, self.height / 2, tag("text", self.up.label, y=11 - LEFT, transform="rotate(-90)"))
        return tag("rect", width="100%", height="100%", class_="axes") + ticks + across + up

    def _ticks(self, width: float, height: float) -> Markup:
        """As many as suit a frame that is shown at this size."""
        marks = []
        for value, text in self.across.ticks(width / 50).items():
            mark = tag("path", d="M0,0v4", class_="axes") + tag("text", text, y=16)
            marks.append(self.at(self.across.share(value) * self.width, self.height, mark))
        levels = list(self.up.ticks(height / ROW).items())
        gap = height * np.diff(sorted(self.up.share(value) for value, _ in levels)).min(initial=1)
        for value, text in levels[:: -math.ceil(TEXT / gap)]:  # a low frame may have room for only one
            mark = tag("path", d="M0,0h-4", class_="axes") + tag("text", text, x=-6, y=4, class_="end")
            marks.append(self.at(0, (1 - self.up.share(value)) * self.height, mark))
        return Markup("".join(marks))


def swatch(**paint: str) -> Markup:
    """A legend's sample of a filled area."""
    return tag("rect", x=1, y=1, width=20, height=10, **paint)


def legend(entries: Iterable[tuple[Markup, str]]) -> Markup:
    """Each entry is a sample, drawn in a box of 22 by 12 pixels, and what it means."""
    items = (tag("span", tag("svg", sample, width=22, height=12), text) for sample, text in entries)
    return tag("div", *items, class_="legend")
