"""The arrays of a MAT file of version 4 to 7, after MathWorks's "MAT-File Format".

SciPy reads them too, but only whole, and it brings the process down on some damaged files.
"""

import io
import math
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from shm_core.io.arrays.variable import MAX_TEXT, Opener, Variable, raw_slabs, skip

HEADER, MATRIX, COMPRESSED, COMPLEX = 128, 14, 15, 0x800
STRUCT_CLASS, CHAR_CLASS, NUMERIC_CLASSES = 2, 4, range(6, 16)
MAX_DEPTH = 8  # of structs within structs
MAX_FIELDS = 200_000
MAX_NAMES = 2**20  # bytes
_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_LEVEL_4_TYPES = ("f8", "f4", "i4", "i2", "u2", "u1")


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
    """A struct's fields are named as "s/field", and those of an array of structs as "s(2)/field"."""
    with path.open("rb") as file:
        order = "<" if file.read(HEADER).endswith(b"IM") else ">"
        start = HEADER
        while len(tag := file.read(8)) == 8:
            kind, size = struct.unpack(f"{order}2I", tag)
            if kind not in (MATRIX, COMPRESSED):
                raise ValueError(f"there is no variable at byte {start}")
            opened = partial(_element, path, start, kind == COMPRESSED)
            with opened() as stream:
                yield from _Walk(stream, opened, order).matrix("")
            start += 8 + size
            file.seek(start)
    if start > path.stat().st_size:
        raise EOFError("the data end early")


class _Walk:
    """Goes once through a variable, and notes where the numbers of each array in it start."""

    def __init__(self, stream: IO[bytes], opened: Opener, order: str) -> None:
        self._stream, self._opened, self._order = stream, opened, order
        self._place = 0
        self._fields = 0

    def matrix(self, name: str) -> Iterator[Variable]:
        """That which starts here. Only a field, which comes with a `name`, is read to its end."""
        _, size = self._words(2)
        end, is_field = self._place + size, bool(name)
        if size:
            [flags] = struct.unpack_from(f"{self._order}I", self._data())
            if flags & 0xFF in (STRUCT_CLASS, CHAR_CLASS, *NUMERIC_CLASSES) and not flags & COMPLEX:
                shape = tuple(np.frombuffer(self._data(), f"{self._order}u4").tolist())[::-1]
                name += self._data().decode("latin-1")
                yield from self._contents(name, flags & 0xFF, shape)
        if is_field:
            skip(self._stream, end - self._place)
            self._place = end

    def _contents(self, name: str, kind: int, shape: tuple[int, ...]) -> Iterator[Variable]:
        count = math.prod(shape[:32])
        if kind == STRUCT_CLASS and name.count("/") < MAX_DEPTH:
            [width] = struct.unpack(f"{self._order}I", self._data())
            names = self._data().decode("latin-1")
            fields = [names[k : k + width].partition("\0")[0] for k in range(0, len(names), width or 1)]
            self._fields += count * len(fields)
            if self._fields > MAX_FIELDS:
                raise ValueError(f"a struct has more than {MAX_FIELDS:,} fields")
            for index in range(count if fields else 0):
                for field in fields:
                    yield from self.matrix(f"{name}({index + 1})/{field}" if count > 1 else f"{name}/{field}")
        elif kind == CHAR_CLASS and 0 < count <= MAX_TEXT:
            data = self._data()
            wide = "utf-16-le" if self._order == "<" else "utf-16-be"
            yield Variable.of(name, data.decode(wide if b"\0" in data else "utf-8", "replace"))
        elif kind in NUMERIC_CLASSES and count:
            storage, size, _ = self._tag()
            dtype = np.dtype(self._order + _TYPES[storage])
            if size != count * dtype.itemsize:
                raise ValueError(f"the size of {name!r} disagrees with its shape")
            slabs = partial(raw_slabs, self._opened, self._place, dtype=dtype)
            yield Variable(name, shape, dtype, slabs, reversed=True)

    def _tag(self) -> tuple[int, int, int]:
        """A data element's type, size and padding. One of up to four bytes shares its tag's room."""
        [kind] = self._words(1)
        if small := kind >> 16:
            return kind & 0xFFFF, small, -small % 4
        [size] = self._words(1)
        return kind, size, -size % 8

    def _data(self) -> bytes:
        _, size, padding = self._tag()
        if size > MAX_NAMES:
            raise ValueError("a variable's header is too long")
        return self._read(size + padding)[:size]

    def _words(self, count: int) -> tuple[int, ...]:
        return struct.unpack(f"{self._order}{count}I", self._read(4 * count))

    def _read(self, size: int) -> bytes:
        if len(data := self._stream.read(size)) < size:
            raise EOFError("the data end early")
        self._place += size
        return data


def level_4_variables(path: Path) -> Iterator[Variable]:
    length = path.stat().st_size
    with path.open("rb") as file:
        while header := file.read(20):
            # The type's four decimal digits give the byte order, zero, the precision, and 0 for a plain matrix.
            order = "<" if int.from_bytes(header[:4], "little") < 1000 else ">"
            kind, rows, columns, imaginary, name_size = struct.unpack(f"{order}5I", header)
            name = file.read(min(name_size, MAX_NAMES)).rstrip(b"\0").decode("latin-1")
            dtype = np.dtype(order + _LEVEL_4_TYPES[kind // 10 % 10])
            start = file.tell()
            if (end := start + rows * columns * dtype.itemsize * (2 if imaginary else 1)) > length:
                raise EOFError("the data end early")
            if kind % 10 == 0 and not imaginary and end > start:
                slabs = partial(raw_slabs, partial(_element, path, start, False), 0, dtype=dtype)
                yield Variable(name, (columns, rows), dtype, slabs, reversed=True)
            file.seek(end)
