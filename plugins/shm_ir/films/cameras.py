"""FLIR's SFMOV and Cedip's PTW."""

import math
import re
import struct
from pathlib import Path

import numpy as np

from shm_core.errors import InputError
from shm_core.io.arrays.variable import check_length, raw_slabs
from shm_core.records import Array
from shm_core.tables.loads import DAY
from shm_ir.films.film import MAX_FRAMES, Film
from shm_ir.units import stated_unit

MAX_HEADER = 2**20
_SAF_TYPES = {"int8": "u1", "int16": "u2", "uint16": "u2", "int32": "i4", "flt32": "f4", "flt64": "f8"}
_SAF_ORDERS = {"lh": "<", "hl": ">"}


def saf_tags(path: Path) -> tuple[dict[str, str], int]:
    """The tags of a Standard Archive Format header, in lower case, and where its data start."""
    with path.open("rb") as file:
        text = file.read(MAX_HEADER).decode("latin-1").lower()
    size = re.match(r"hdsize[ \t]+(\d+)", text)
    end = re.search(r"^data[ \t]*(\r?\n|\Z)", text, re.MULTILINE)
    if not (start := int(size[1]) if size else end and end.end()):
        raise InputError(path, "has no DATA line to end its header")
    return dict(re.findall(r"^(\w+)[ \t]+([^\r\n]*?)[ \t\r]*$", text[:start], re.MULTILINE)), start


def open_sfmov(path: Path) -> Film:
    tags, start = saf_tags(path)
    if missing := [tag for tag in ("xPixls", "yPixls", "NumDPs", "DaType") if tag.lower() not in tags]:
        raise InputError(path, f"has no {missing[0]} in its header")
    order = tags.get("bytord", "lh")
    if tags["datype"] not in _SAF_TYPES or order not in _SAF_ORDERS or tags.get("multi", "noheaders") != "noheaders":
        raise InputError(path, "is a kind of SFMOV that cannot be read; export it as Flt32, with no frame headers")
    dtype = np.dtype(_SAF_ORDERS[order] + _SAF_TYPES[tags["datype"]])
    shape = tuple(int(tags[tag]) for tag in ("numdps", "ypixls", "xpixls"))
    check_length(path, start, shape[0], math.prod(shape[1:]) * dtype.itemsize)
    if (side := path.with_suffix(".inc")).is_file():
        tags = saf_tags(side)[0] | tags
    slabs = raw_slabs(lambda: path.open("rb"), start, shape, dtype)
    unit = stated_unit(path, (f"{tag} = {value}" for tag, value in tags.items()))
    return Film(path, "SFMOV", shape, dtype, slabs, rate=float(tags.get("frate_0", 0)) or None, unit=unit)


def open_ptw(path: Path) -> Film:
    with path.open("rb") as file:
        header = file.read(411)
    start, gap, _, words, frames = struct.unpack_from("<5I", header, 11)
    width, height = struct.unpack_from("<2H", header, 377)
    [period] = struct.unpack_from("<f", header, 403)
    if words != width * height or not 163 <= gap <= MAX_HEADER or not len(header) <= start <= MAX_HEADER:
        raise InputError(
            path, "has a PTW header whose sizes disagree; it is damaged, or the camera's own lock-in result"
        )
    step, shape = gap + 2 * words, (frames, height, width)
    check_length(path, start, frames, step)
    slabs = raw_slabs(lambda: path.open("rb"), start, shape, "<u2", gap)
    times = _ptw_times(path, range(start, start + min(frames, MAX_FRAMES) * step, step))
    return Film(path, "PTW", shape, np.dtype("<u2"), slabs, times=times, rate=1 / period if period > 0 else None)


def _ptw_times(path: Path, offsets: range) -> Array | None:
    stamps = []
    with path.open("rb", buffering=0) as file:
        for offset in offsets:
            file.seek(offset + 80)
            minute, hour, hundredths, second, thousandths, millionths = struct.unpack("<4B76xBH", file.read(83))
            fraction = hundredths / 100 + thousandths / 1e3 + millionths / 1e6
            stamps.append(3600 * hour + 60 * minute + second + fraction)
    return np.unwrap(stamps, period=DAY) if len(set(stamps)) > 1 else None
