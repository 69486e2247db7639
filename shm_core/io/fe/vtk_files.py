"""VTK's unstructured grids, in the legacy and XML formats."""

from pathlib import Path
from typing import Any

import numpy as np

from shm_core.errors import InputError, read_as
from shm_core.io.fe.mesh import RawMesh
from shm_core.io.fe.shapes import BRICK, PYRAMID, TETRA, WEDGE

# By VTK's cell type. Nodes on faces and inside come after those that we use.
_SOLIDS = {10: TETRA, 24: TETRA, 14: PYRAMID, 27: PYRAMID, 13: WEDGE, 26: WEDGE, 32: WEDGE}
_SOLIDS |= {11: BRICK, 12: BRICK, 25: BRICK, 29: BRICK, 33: BRICK}
_VOXEL = 11


def read_grid(path: Path) -> Any:
    """VTK logs a fault and goes on with part of the data, on which any further step can crash."""
    import pyvista
    from vtkmodules.vtkCommonCore import vtkOutputWindow, vtkStringOutputWindow

    log, usual = vtkStringOutputWindow(), vtkOutputWindow.GetInstance()
    with read_as(path, "a VTK file"), pyvista.vtk_verbosity("off"):
        vtkOutputWindow.SetInstance(log)
        try:
            reader = pyvista.get_reader(path).reader
            if path.suffix.lower() == ".vtk":  # text that is cut within a number is filled up with stray memory
                reader.SetBinaryInputString(text := path.read_bytes() + b"\n", len(text))
                reader.ReadFromInputStringOn()
            reader.Update()
        finally:
            vtkOutputWindow.SetInstance(usual)
        if faults := [line for line in log.GetOutput().splitlines() if line and ", line " not in line]:
            raise ValueError(faults[0].rpartition("): ")[2])
        data = pyvista.wrap(reader.GetOutputDataObject(0))
        return data if isinstance(data, pyvista.UnstructuredGrid) else data.cast_to_unstructured_grid()


def raw_grid(path: Path, grid: Any) -> RawMesh:
    """Arrays of zeros and ones, on points or cells, are the sets."""
    import pyvista

    types = grid.celltypes
    starts = grid.cell_offsets
    nodes = grid.cell_connectivity.astype(int)
    sizes, solids = np.diff(starts), []
    if len(types) != len(sizes) or (sizes < 0).any() or starts.max(initial=0) > len(nodes):
        raise InputError(path, "has cells that are damaged or cut short")
    for kind, size in np.unique(np.column_stack([types, sizes]), axis=0).tolist():
        if kind in _SOLIDS:
            rows = nodes[starts[:-1][(types == kind) & (sizes == size), None] + np.arange(size)]
            solids.append((_SOLIDS[kind], rows[:, [0, 1, 3, 2, 4, 5, 7, 6]] if kind == _VOXEL else rows))
        elif pyvista.CellType(kind).dimension == 3:
            raise InputError(path, f"has cells of VTK's type {pyvista.CellType(kind).name}, which cannot be used")
    sets = {name: nodes[np.repeat(flags == 1, sizes)] for name, flags in grid.cell_data.items() if _is_mask(flags)}
    sets |= {name: np.flatnonzero(flags) for name, flags in grid.point_data.items() if _is_mask(flags)}
    return RawMesh(np.arange(grid.n_points), np.asarray(grid.points, dtype=float), solids, sets)


def _is_mask(values: Any) -> bool:
    return values.ndim == 1 and values.dtype.kind in "biuf" and bool(values.any() and np.isin(values, (0, 1)).all())
