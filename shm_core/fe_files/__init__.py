"""Meshes and results from other finite element programs."""

from shm_core.fe_files.mesh import FeMesh
from shm_core.fe_files.reading import Solution, read_mesh, read_solution

__all__ = ["FeMesh", "Solution", "read_mesh", "read_solution"]
