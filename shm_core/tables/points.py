"""Lists of markers and targets."""

import re
from pathlib import Path

import numpy as np

from shm_core.errors import InputError
from shm_core.records.arrays import Array
from shm_core.tables import read_table
from shm_core.tables.units import split_unit


def read_points(path: Path, noun: str, dimensions: int = 3) -> tuple[Array, str | None]:
    """A list of markers or the like (n, dimensions), and the unit if its header names one.

    They are the columns named for the axes, or else the first ones after any running number. Normals may follow.
    """
    table, axes = read_table(path), "xyz"[:dimensions]
    values, width = table.values, table.values.shape[1]
    names = [split_unit(name.lower())[0] for name in table.names]
    letters = [_axis_of(name) for name in names]
    if all(axis in letters for axis in axes):
        # In VIC's tables, X is a length and x is a pixel.
        exact = [[name for name in table.names if split_unit(name)[0] == axis.upper()] for axis in axes]
        columns = [table.names.index(e[0]) if e else letters.index(axis) for e, axis in zip(exact, axes)]
    else:
        is_counted = (values[:, 0] % 1 == 0).all() and len(set(values[:, 0])) == len(values)
        first = int(is_counted and width not in (dimensions, 2 * dimensions))
        columns = list(range(first, first + dimensions))
    if columns[-1] >= width:
        raise InputError(path, f"needs {dimensions} columns: {', '.join(axes[:-1])} and {axes[-1]} of each {noun}")
    points = values[:, columns]
    if np.isnan(points).any():
        raise InputError(path, f"{noun} {np.isnan(points).any(axis=1).argmax() + 1} lacks a coordinate")
    return points, split_unit(table.names[columns[0]])[1] if table.names else None


def _axis_of(name: str) -> str | None:
    """The axis that a column's name gives, unless the column is of a normal or a direction."""
    letter = re.search(r"(?<![a-z])[xyz](?![a-z])", name)
    return letter[0] if letter and not re.search(r"norm|dir|^n\b|^n_", name) else None
