"""Cells as PyVista holds them, to be clipped and written as a .vtu file. A set of cells is (cells, corners, 3)."""

from pathlib import Path

import numpy as np
import pyvista as pv
from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridWriter

from shm_core.records import Array

NO_SHEETS = np.empty((0, 4, 3))
LEAST_VOLUME = 1e-9  # mm³
# By their number of corners: a tetrahedron, a pyramid, a wedge and a hexahedron, each as a hexahedron.
_AS_HEXAHEDRON = np.zeros((9, 8), int)
_AS_HEXAHEDRON[[4, 5, 6, 8]] = [[0, 1, 2, 2, 3, 3, 3, 3], [0, 1, 2, 3, 4, 4, 4, 4], [0, 1, 2, 2, 3, 4, 5, 5], range(8)]
_AROUND_DIAGONAL = np.array([[1, 2, 6], [2, 3, 6], [3, 7, 6], [7, 4, 6], [4, 5, 6], [5, 1, 6]])  # with corner 0


def merged(solids: Array, sheets: Array) -> pv.UnstructuredGrid:
    """Hexahedra, and then quadrilaterals, with one point wherever their corners meet."""
    points = np.vstack([solids.reshape(-1, 3), sheets.reshape(-1, 3)])
    order = np.lexsort(points.T)  # `np.unique` is several times slower on rows
    first = np.concatenate([[True], np.diff(points[order], axis=0).any(axis=1)])
    corners = np.empty(len(points), np.int64)
    corners[order] = first.cumsum() - 1
    hexahedra, quads = np.split(corners, [8 * len(solids)])
    cells = {pv.CellType.HEXAHEDRON: hexahedra.reshape(-1, 8), pv.CellType.QUAD: quads.reshape(-1, 4)}
    return pv.UnstructuredGrid(cells, points[order[first]])


def write_vtu(grid: pv.UnstructuredGrid, path: Path) -> None:
    """VTK only encodes it: left to write the file, as in PyVista's `save`, it aborts the process on a full disk."""
    writer = vtkXMLUnstructuredGridWriter()
    writer.SetInputData(grid)
    writer.SetDataModeToBinary()
    writer.SetCompressionLevel(1)
    writer.WriteToOutputStringOn()
    writer.Write()
    path.write_text(writer.GetOutputString(), encoding="utf-8")


def clipped(cells: Array, levels: Array) -> Array:
    """The pieces on both sides of where `levels` (cells, 8) pass through zero, as hexahedra whose corners may meet."""
    apart = pv.UnstructuredGrid({pv.CellType.HEXAHEDRON: np.arange(levels.size).reshape(-1, 8)}, cells.reshape(-1, 3))
    apart.point_data["level"] = levels.ravel()
    pieces = np.concatenate([_hexahedra(half) for half in apart.clip_scalar(scalars="level", invert=False, both=True)])
    volumes = _volumes(pieces)
    other_way = _volumes(pieces[:, [1, 2, 3, 0, 5, 6, 7, 4]])
    inside_out = volumes < 0
    pieces[inside_out] = np.roll(pieces[inside_out], 4, axis=1)
    # A warped sliver's volume has either sign, by the diagonal that a viewer splits it along.
    return pieces[(abs(volumes) > LEAST_VOLUME) & (volumes * other_way > 0)]


def _volumes(cells: Array) -> Array:
    return np.linalg.det(cells[:, _AROUND_DIAGONAL] - cells[:, :1, None]).sum(axis=1) / 6


def _hexahedra(grid: pv.UnstructuredGrid) -> Array:
    offsets = grid.cell_offsets
    slots = offsets[:-1, None] + _AS_HEXAHEDRON[np.diff(offsets)]
    return np.asarray(grid.points)[grid.cell_connectivity[slots]]
