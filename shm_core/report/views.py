"""Scale drawings: a part seen along one axis, with equal millimetres both ways."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from shm_core.records import Array
from shm_core.report.frame import LEFT, RIGHT, Axis, Frame, tag, trace

LOWEST = 44  # pixels: the frame is never too low for its axis


@dataclass(frozen=True)
class View:
    """A frame whose axes are two of the twin's."""

    frame: Frame
    axes: tuple[int, int]

    @classmethod
    def around(
        cls,
        points: Array,
        axes: tuple[int, int],
        signs: Sequence[int],
        width: int,
        tallest: int,
        names: Sequence[str] = "xyz",
        unit: str = "mm",
    ) -> "View":
        """The view that shows `points` (n, 3) as large as fits. A sign of -1 reverses its axis."""
        low, high = points[:, axes].min(axis=0), points[:, axes].max(axis=0)
        span = high - low + (0.04 * (high - low).max() or 1)
        scale = min((width - LEFT - RIGHT) / span[0], tallest / span[1])
        span = np.maximum(span, LOWEST / scale)
        across, up = (
            Axis(f"{names[axis]} ({unit})", middle - sign * size / 2, middle + sign * size / 2)
            for axis, sign, middle, size in zip(axes, signs, (low + high) / 2, span)
        )
        return cls(Frame(across, up, scale * span[0], scale * span[1], to_scale=True), axes)

    @classmethod
    def facing(
        cls, points: Array, width: int, tallest: int, back: bool = False, names: Sequence[str] = "xyz"
    ) -> "View":
        """From the front, or from the `back`, and turned so that the longer side lies across the page."""
        flip = -1 if back else 1
        if np.ptp(points[:, 1]) > 1.2 * np.ptp(points[:, 0]):
            return cls.around(points, (1, 0), (1, -flip), width, tallest, names)
        return cls.around(points, (0, 1), (flip, 1), width, tallest, names)

    def pixels(self, points: Array) -> Array:
        return self.frame.pixels(points[..., self.axes[0]], points[..., self.axes[1]])

    def shape(self, loops: Iterable[Array], style: str) -> Markup:
        """The area inside closed loops of points (n, 3), in one of the style sheet's classes."""
        return tag("path", d=trace(map(self.pixels, loops), closed=True), class_=style)

    def surround(self, loops: Sequence[Array]) -> Markup:
        """Blank out all that lies outside the loops, and draw them."""
        everything = f"M0,0H{self.frame.width:.1f}V{self.frame.height:.1f}H0Z"
        blank = tag("path", d=everything + trace(map(self.pixels, loops), closed=True), class_="blank")
        return blank + self.shape(loops, "edge")
