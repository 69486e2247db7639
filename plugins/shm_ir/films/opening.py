"""Tell a file's format from its first bytes, and join files of one frame each."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from shm_core.errors import InputError
from shm_core.records import Array
from shm_core.tables import read_table
from shm_ir.films import arrays, cameras, matlab, pictures
from shm_ir.films.film import Film, parsing
from shm_ir.films.variables import Variable, film_of

_SIGNATURES = {
    "NumPy": (b"\x93NUMPY",),
    "MAT 7.3": (b"MATLAB 7.3",),
    "MAT": (b"MATLAB 5",),
    "HDF5": (b"\x89HDF",),
    "TIFF": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "PTW": (b"CED\0",),
    "SFMOV": (b"HDSIZE",),
}
_WHOLE = {"TIFF": pictures.open_tiff, "PTW": cameras.open_ptw, "SFMOV": cameras.open_sfmov}
_NAMED: dict[str, Callable[[Path], Iterator[Variable]]] = {
    "NumPy": arrays.npy_variables,
    "NPZ": arrays.npz_variables,
    "MAT": matlab.variables,
    "MAT 7.3": partial(arrays.hdf5_variables, reversed=True),
    "HDF5": arrays.hdf5_variables,
}


def _format(path: Path) -> str | None:
    with parsing(path, "a film"), path.open("rb") as file:
        head = file.read(16).upper()
    if head.startswith(b"PK") and path.suffix.lower() == ".npz":
        return "NPZ"
    return next((name for name, signatures in _SIGNATURES.items() if head.startswith(signatures)), None)


def is_text(path: Path) -> bool:
    """Whether a file can only be a table."""
    return _format(path) is None


def open_film(paths: Sequence[Path], variable: str | None = None, time_axis: str | None = None) -> Film:
    """One file of many frames, or many files of one frame each. Only headers are read."""
    if len(paths) == 1:
        return _open(paths[0], variable, time_axis)
    first = _open(paths[0], variable, time_axis)

    def frame(path: Path) -> Array:
        if (image := open_image(path, variable)).shape != first.shape:
            sizes = ("{1} × {0}".format(*shape) for shape in (image.shape, first.shape))
            raise InputError(path, "has {} pixels, and the film's first frame {}".format(*sizes))
        return image

    def slabs(size: int) -> Iterator[Array]:
        for start in range(0, len(paths), size):
            yield np.array([frame(path) for path in paths[start : start + size]])

    return Film(paths[0], f"{first.format} frames", (len(paths), *first.shape), first.dtype, slabs)


def open_image(path: Path, variable: str | None = None) -> Array:
    film = _open(path, variable, None)
    if film.stored_frames > 1:
        raise InputError(path, f"holds {film.extent}, where one image is needed")
    return film.first_frame()


def _open(path: Path, variable: str | None, time_axis: str | None) -> Film:
    if (kind := _format(path)) is None:
        grid = pictures.grid_of(read_table(path))[None]
        return Film(path, "CSV", grid.shape, grid.dtype, lambda size: iter([grid]))
    with parsing(path, kind):
        if kind in _WHOLE:
            return _WHOLE[kind](path)
        name = None if kind == "NumPy" else variable
        return film_of(path, kind, list(_NAMED[kind](path)), name, time_axis, "last" if "MAT" in kind else "first")
