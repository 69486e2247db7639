"""An array on disk, which is read in slabs however large it is."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from shm_core.errors import InputError
from shm_core.records.arrays import Array

MAX_TEXT = 200  # characters of a text that is kept, such as a unit
_PIECE = 2**24  # bytes

Slabs = Callable[[int], Iterator[Array]]  # a stored array in pieces of about so many steps along its first axis
Opener = Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass(frozen=True)
class Variable:
    name: str  # with those of its groups or structs before it, parted by /
    stored: tuple[int, ...]  # its shape, with the slowest axis first
    dtype: np.dtype[Any]
    slabs: Callable[[tuple[int, ...]], Slabs]  # given that shape, with axes of length one taken away or added
    reversed: bool = False  # its owner sees the axes in the opposite order
    text: str | None = None  # of one that holds a short text

    @classmethod
    def of(cls, name: str, value: Any) -> "Variable":
        """For an array or a text that is already in memory."""
        array = np.asarray(value)
        text = value if isinstance(value, str) else None
        return cls(name, array.shape, array.dtype, lambda shape: lambda _: iter([array.reshape(shape)]), text=text)

    @property
    def axes(self) -> tuple[int, ...]:
        return tuple(size for size in self.stored if size != 1)

    @property
    def size(self) -> int:
        return math.prod(self.stored)

    def numbers(self) -> Array:
        """All of it, with its `axes` as its owner sees them."""
        shape = self.axes or (1,)
        with np.errstate(invalid="ignore"):  # a signalling NaN
            array = np.concatenate(list(self.slabs(shape)(shape[0]))).astype(float)
        return array.T if self.reversed else array


def skip(stream: IO[bytes], count: int) -> None:
    """Go forward in a stream that may be compressed."""
    while count > 0:
        if not (piece := stream.read(min(count, _PIECE))):
            raise EOFError("the data end early")
        count -= len(piece)


def raw_slabs(opened: Opener, offset: int, shape: tuple[int, ...], dtype: Any, gap: int = 0) -> Slabs:
    """For an array that starts `offset` bytes into a stream, with `gap` bytes before each step of its first axis."""

    def slabs(size: int) -> Iterator[Array]:
        step = gap + math.prod(shape[1:]) * np.dtype(dtype).itemsize
        with opened() as stream:
            skip(stream, offset)
            for start in range(0, shape[0], size):
                count = min(size, shape[0] - start)
                if len(data := stream.read(count * step)) < count * step:
                    raise EOFError("the data end early")
                yield np.frombuffer(data, np.uint8).reshape(count, step)[:, gap:].view(dtype).reshape(count, *shape[1:])

    return slabs


def check_length(path: Path, offset: int, frames: int, step: int) -> None:
    """That the file holds as many frames of `step` bytes as its header says."""
    if step > 0 and (held := max(path.stat().st_size - offset, 0) // step) < frames:
        raise InputError(path, f"is cut short: its header promises {frames:,} frames, and it holds {held:,}")
