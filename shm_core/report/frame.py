"""A plot's frame in SVG: two axes with round ticks, and the pixels that their values map to."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

import numpy as np
from markupsafe import Markup

from shm_core.records import Array
from shm_core.report.wording import number

THIRD, HALF, FULL = 324, 492, 1000  # widths in pixels, to share a page's
LEFT, RIGHT, TOP, BOTTOM = 50, 14, 6, 36  # margins around the plotted area
DAY = 86_400


def tag(name: str, *content: str, **attributes: Any) -> Markup:
    """An element, with its text and attributes escaped. In their names, `_` stands for `-`."""
    pairs = Markup().join(
        Markup(' {}="{}"').format(key.strip("_").replace("_", "-"), f"{v:.1f}" if isinstance(v, float) else v)
        for key, v in attributes.items()
    )
    return Markup("<{0}{1}>{2}</{0}>").format(name, pairs, Markup().join(content))


def trace(lines: Iterable[Array], closed: bool) -> str:
    """A path's data, from lines of pixels (n, 2)."""
    return "".join("M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in line.tolist()) + "Z" * closed for line in lines)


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
        """At most about `most` round values, and their labels."""
        if self.marks is not None:
            return dict(self.marks)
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
    """The plotted area: `width` by `height` pixels, with its origin at the top left."""

    across: Axis
    up: Axis
    width: float
    height: float

    def pixels(self, x: Any, y: Any) -> Array:
        return np.stack([self.across.share(x) * self.width, (1 - self.up.share(y)) * self.height], axis=-1)

    def figure(self, title: str, content: Iterable[Markup], width: int, key: Sequence[Markup] = ()) -> Markup:
        """The finished plot, `width` pixels wide: `content` clipped to the frame, the axes, and a `key` below."""
        area = {"width": float(self.width), "height": float(self.height)}
        marks = [tag("svg", *content, **area), tag("rect", class_="axes", **area)]
        for value, text in self.across.ticks(self.width / 50).items():
            x = float(self.across.share(value) * self.width)
            marks.append(tag("path", d=f"M{x:.1f},{self.height:.1f}v4", class_="axes"))
            marks.append(tag("text", text, x=x, y=self.height + 16.0))
        for value, text in self.up.ticks(self.height / 28).items():
            y = float((1 - self.up.share(value)) * self.height)
            marks += [tag("path", d=f"M0,{y:.1f}h-4", class_="axes"), tag("text", text, x=-6, y=y + 4, class_="end")]
        marks.append(tag("text", self.across.label, x=self.width / 2, y=self.height + 31.0))
        marks.append(tag("text", self.up.label, x=-self.height / 2, y=11 - LEFT, transform="rotate(-90)"))
        left, height = LEFT + (width - LEFT - RIGHT - self.width) / 2, round(TOP + self.height + BOTTOM)
        drawing = tag("svg", *marks, viewBox=f"{-left:.1f} {-TOP} {width} {height}", role="img", aria_label=title)
        return tag("figure", tag("figcaption", title), drawing, *key, style=f"width:{width}px")


def swatch(**paint: str) -> Markup:
    """A legend's sample of a filled area."""
    return tag("rect", x=1, y=1, width=20, height=10, **paint)


def legend(entries: Iterable[tuple[Markup, str]]) -> Markup:
    """Each entry is a sample, drawn in a box of 22 by 12 pixels, and what it means."""
    items = (tag("span", tag("svg", sample, width=22, height=12), text) for sample, text in entries)
    return tag("div", *items, class_="legend")
