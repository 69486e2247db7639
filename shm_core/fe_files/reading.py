"""Choosing the reader for a file."""

from pathlib import Path

from shm_core.errors import InputError
from shm_core.fe_files.abaqus import read_inp
from shm_core.fe_files.ansys import read_cdb
from shm_core.fe_files.gmsh_files import mesh_step, read_msh
from shm_core.fe_files.mesh import FeMesh, assemble
from shm_core.fe_files.sources import checked_size
from shm_core.fe_files.vtk_files import read_vtk

_READERS = {".inp": read_inp, ".cdb": read_cdb, ".dat": read_cdb, ".msh": read_msh, ".vtk": read_vtk, ".vtu": read_vtk}
_CAD = (".step", ".stp")


def read_mesh(path: Path, element_size: float | None = None) -> FeMesh:
    """The solid mesh in a file. A STEP file is meshed, with elements of `element_size` mm."""
    checked_size(path)
    suffix = path.suffix.lower()
    if suffix in _CAD:
        return assemble(path, mesh_step(path, element_size))[0]
    if suffix not in _READERS:
        raise InputError(path, f"is not a mesh: its name must end in one of {', '.join([*_READERS, *_CAD])}")
    return assemble(path, _READERS[suffix](path))[0]
