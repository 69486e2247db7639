"""A film on disk, read a few megabytes at a time however long it is."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from shm_core.errors import InputError, read_as
from shm_core.io.arrays.variable import Slabs
from shm_core.records import Array

MAX_FRAMES = 100_000
MAX_PIXELS = 2048 * 2048
BLOCK_VALUES = 16_000_000


@dataclass(frozen=True)
class Film:
    """`stored` is the shape in the file's own order: time, and an image or its transpose, with time first or last."""

    path: Path
    format: str
    stored: tuple[int, ...]
    dtype: np.dtype[Any]
    slabs: Slabs
    time_last: bool = False
    transposed: bool = False
    times: Array | None = None  # seconds, stamped on every stored frame
    rate: float | None = None  # frames per second, as a header states it
    unit: str | None = None  # that a header states, as `shm_ir.units` spells it
    kept: slice | None = None  # the frames that are wanted

    def __post_init__(self) -> None:
        if self.dtype.kind not in "iuf":
            raise InputError(self.path, f"holds values of type {self.dtype}, not real numbers")
        if min(self.stored) < 1:
            raise InputError(self.path, "holds no frames, or frames with no pixels")
        if self.stored_frames > MAX_FRAMES or math.prod(self.plane) > MAX_PIXELS:
            limits = f"{MAX_FRAMES:,} frames of {MAX_PIXELS:,} pixels"
            raise InputError(self.path, f"holds {self.extent}, and the limit is {limits}")

    @property
    def stored_frames(self) -> int:
        return self.stored[-1 if self.time_last else 0]

    @property
    def frames(self) -> range:
        return range(self.stored_frames)[self.kept or slice(None)]

    @property
    def plane(self) -> tuple[int, ...]:
        """The shape of a frame, as it is stored."""
        return self.stored[:2] if self.time_last else self.stored[1:]

    @property
    def shape(self) -> tuple[int, ...]:
        """Height and width."""
        return self.plane[::-1] if self.transposed else self.plane

    @property
    def extent(self) -> str:
        frames = "1 frame" if self.stored_frames == 1 else f"{self.stored_frames:,} frames"
        return f"{frames} of {self.shape[1]} × {self.shape[0]} pixels"

    def upright(self, planes: Array) -> Array:
        """(…, height, width), from arrays in the shape of `plane`."""
        return planes.swapaxes(-1, -2) if self.transposed else planes

    def blocks(self) -> Iterator[tuple[slice, slice, Array]]:
        """Which of `frames`, which rows of `plane`, and their values (frames, rows, columns), earliest first."""
        start, wanted = 0, self.frames
        with read_as(self.path, f"a {self.format} film"):
            for slab in self.slabs(max(1, BLOCK_VALUES // math.prod(self.stored[1:]))):
                stop = start + len(slab)
                if self.time_last:
                    yield slice(0, len(wanted)), slice(start, stop), np.moveaxis(slab, 2, 0)[wanted.start : wanted.stop]
                elif (low := max(start, wanted.start)) < (high := min(stop, wanted.stop)):
                    frames = slice(low - wanted.start, high - wanted.start)
                    yield frames, slice(0, self.plane[0]), slab[low - start : high - start]
                start = stop

    def whole(self) -> Array:
        """(frames, height, width), for a film that fits in memory."""
        array = np.empty((len(self.frames), *self.plane), self.dtype)
        for frames, rows, values in self.blocks():
            array[frames, rows] = values
        return self.upright(array)

    def first_frame(self) -> Array:
        frame = np.empty(self.plane)
        for _, rows, values in self.blocks():
            frame[rows] = values[0]
            if rows.stop == len(frame):
                break
        return self.upright(frame)
