"""The numeric arrays of a MAT file of version 5 to 7. SciPy reads them too, but only whole."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from shm_ir.films.film import raw_slabs
from shm_ir.films.variables import Variable

HEADER, MATRIX, COMPRESSED, COMPLEX = 128, 14, 15, 0x800
NUMERIC_CLASSES = range(6, 16)
_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}


class _Inflated(io.RawIOBase):
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._inflater = file, zlib.decompressobj()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._inflater.eof:
            packed = self._inflater.unconsumed_tail or self._file.read(2**16)
            if (data := self._inflater.decompress(packed, len(buffer))) or not packed:
                buffer[: len(data)] = data
                return len(data)
        return 0


@contextmanager
def _element(path: Path, start: int, compressed: bool) -> Iterator[IO[bytes]]:
    """A variable's bytes, from its tag on."""
    with path.open("rb") as file:
        file.seek(start + 8 * compressed)
        yield io.BufferedReader(_Inflated(file)) if compressed else file


def variables(path: Path) -> Iterator[Variable]:
    with path.open("rb") as file:
        order, start = "<" if file.read(HEADER).endswith(b"IM") else ">", HEADER
        while len(tag := file.read(8)) == 8:
            kind, size = struct.unpack(f"{order}2I", tag)
            if kind not in (MATRIX, COMPRESSED):
                raise ValueError(f"there is no variable at byte {start}")
            opened = partial(_element, path, start, kind == COMPRESSED)
            with opened() as stream:
                head = stream.read(1024)
            [flags] = struct.unpack_from(f"{order}I", head, 16)
            if flags & 0xFF in NUMERIC_CLASSES and not flags & COMPLEX:
                _, sizes, end = _part(head, 24, order)
                _, name, end = _part(head, end, order)
                storage, data, _ = _part(head, end, order)
                shape, dtype = tuple(np.frombuffer(head[sizes], f"{order}i4").tolist())[::-1], order + _TYPES[storage]
                slabs = partial(raw_slabs, opened, data.start, dtype=dtype)
                yield Variable(head[name].decode("latin-1"), shape, np.dtype(dtype), slabs, reversed=True)
            file.seek(start := start + 8 + size)


def _part(head: bytes, start: int, order: str) -> tuple[int, slice, int]:
    """A data element's type, its bytes, and where the next starts. One of up to four bytes shares its tag's room."""
    kind, size = struct.unpack_from(f"{order}2I", head, start)
    if small := kind >> 16:
        return kind & 0xFFFF, slice(start + 4, start + 4 + small), start + 8
    return kind, slice(start + 8, start + 8 + size), start + 8 + size + -size % 8
