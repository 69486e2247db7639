"""Meshes and results from other finite element programs."""

from shm_core.fe_files.mesh import FeMesh
from shm_core.fe_files.reading import read_mesh

__all__ = ["FeMesh", "read_mesh"]
