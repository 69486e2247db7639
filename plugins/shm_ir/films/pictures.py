"""TIFF pages, and an image saved as a grid of numbers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from shm_core.errors import InputError
from shm_core.records import Array
from shm_core.tables import NumberTable
from shm_ir.films.film import Film

MIN_SIDE = 12  # of a grid; a table of points has fewer columns
_MODES = {"I;16": "u2", "I;16L": "u2", "I;16B": "u2", "I": "i4", "F": "f4"}


def open_tiff(path: Path) -> Film:
    with Image.open(path, formats=["TIFF"]) as tiff:
        if tiff.mode not in _MODES:
            raise InputError(
                path, "is a colour or 8-bit picture; export the camera's 16-bit counts or its temperatures"
            )
        shape, dtype = (getattr(tiff, "n_frames", 1), tiff.height, tiff.width), np.dtype(_MODES[tiff.mode])

    def slabs(size: int) -> Iterator[Array]:
        with Image.open(path, formats=["TIFF"]) as tiff:
            for start in range(0, shape[0], size):
                slab = np.empty((min(size, shape[0] - start), *shape[1:]), dtype)
                for page in range(len(slab)):
                    tiff.seek(start + page)
                    if (tiff.height, tiff.width) != shape[1:] or _MODES.get(tiff.mode) != dtype:
                        raise InputError(path, f"page {start + page + 1} differs in size or type from the first")
                    slab[page] = np.asarray(tiff)
                yield slab

    return Film(path, "TIFF", shape, dtype, slabs)


def is_grid(table: NumberTable) -> bool:
    return min(table.values.shape) >= MIN_SIDE


def grid_of(table: NumberTable) -> Array:
    """The image, without the numbers that a data frame or a spreadsheet gives its rows and columns."""
    if not is_grid(table):
        raise InputError(table.path, f"is no image: that needs at least {MIN_SIDE} rows and columns of numbers")
    width = table.values.shape[1] + len(table.blank_columns)
    values = np.full((len(table.values), width), np.nan)
    values[:, np.delete(np.arange(width), list(table.blank_columns))] = table.values
    if table.blank_columns == (width - 1,):  # each row ends in a separator
        values = values[:, :-1]
    if (np.diff(values[0, 1:]) == 1).all():
        values = values[1:]
    return values[:, 1:] if (np.diff(values[:, 0]) == 1).all() else values
