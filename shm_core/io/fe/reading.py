"""Choosing the reader for a file."""

import re
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from shm_core.errors import InputError
from shm_core.io.fe.abaqus import read_inp
from shm_core.io.fe.ansys import read_cdb
from shm_core.io.fe.mesh import FeMesh, assemble
from shm_core.io.fe.msh import read_msh
from shm_core.io.fe.nastran import read_bdf
from shm_core.io.fe.results import RawResult, read_frd, read_rst, read_vtk
from shm_core.io.fe.sources import MAX_BYTES, MAX_RESULT_BYTES, checked_size
from shm_core.io.fe.step import mesh_step
from shm_core.io.includes import NASTRAN_SUFFIXES
from shm_core.records.arrays import Array

FORMATS = {
    ".inp": "Abaqus or CalculiX input",
    ".cdb": "ANSYS archive",
    ".dat": "ANSYS solver input",
    **dict.fromkeys(NASTRAN_SUFFIXES, "Nastran bulk data"),
    ".msh": "Gmsh mesh",
    ".vtk": "VTK grid",
    ".vtu": "VTK grid",
    ".frd": "CalculiX result",
    ".rst": "ANSYS result",
    ".step": "STEP, meshed by Gmsh",
    ".stp": "STEP, meshed by Gmsh",
}
_AS_MESH, _AS_RESULT, _AS_SHAPE = "the mesh as Abaqus .inp or Nastran .bdf", "the result as VTK .vtu", "STEP"
UNREAD = {
    **dict.fromkeys((".k", ".key", ".dyn"), ("an LS-DYNA keyword file", _AS_MESH)),
    ".unv": ("an I-DEAS universal file", _AS_MESH),
    **dict.fromkeys((".med", ".rmed"), ("a Salome MED file", _AS_MESH)),
    **dict.fromkeys((".e", ".exo"), ("an Exodus file", _AS_RESULT)),
    **dict.fromkeys((".mph", ".mphtxt", ".mphbin"), ("a COMSOL file", _AS_MESH)),
    ".mesh": ("a Medit mesh", _AS_MESH),
    ".vol": ("a Netgen mesh", _AS_MESH),
    ".hm": ("a HyperMesh model", _AS_MESH),
    ".cae": ("an Abaqus/CAE model", "the job's .inp"),
    **dict.fromkeys((".wbpj", ".mechdb"), ("an ANSYS Workbench project", "the solver input as .dat")),
    ".odb": ("an Abaqus output database", _AS_RESULT),
    **dict.fromkeys((".op2", ".f06", ".pch"), ("a Nastran result", _AS_RESULT)),
    **dict.fromkeys((".xdmf", ".cgns"), ("an XDMF or CGNS file", _AS_RESULT)),
    **dict.fromkeys((".igs", ".iges"), ("an IGES file", _AS_SHAPE)),
    **dict.fromkeys((".x_t", ".x_b", ".sat", ".sldprt", ".catpart", ".prt", ".ipt"), ("a CAD model", _AS_SHAPE)),
}
_MESHES = {".inp": read_inp, ".cdb": read_cdb, ".dat": read_cdb, ".msh": read_msh, ".bdf": read_bdf}
_RESULTS = {".vtk": read_vtk, ".vtu": read_vtk, ".frd": read_frd, ".rst": read_rst}


@dataclass(frozen=True)
class Solution:
    """One step of a solver's result, in the file's own unit."""

    path: Path
    mesh: FeMesh
    displacements: Array  # (n, 3)


def read_mesh(path: Path, element_size: float | None = None) -> FeMesh:
    """The solid mesh in a model or a result. A STEP file is meshed, with elements of `element_size` mm."""
    mesh = assemble(path, read_raw(path, element_size).mesh)[0]
    if mesh.omission:
        _warn(f"{path}: {mesh.omission}")
    return mesh


@cache
def _warn(text: str) -> None:
    """Tell the user, once."""
    print(f"warning: {text}", file=sys.stderr)


def kind_of(path: Path) -> str | None:
    """The key of `FORMATS` for a file. One in a known format that is not read is refused by name."""
    suffix = path.suffix.lower()
    if suffix in UNREAD:
        raise InputError(path, "is {}, which is not read; export {}".format(*UNREAD[suffix]))
    if suffix == ".dat":  # ANSYS, Nastran, DIC programs and test machines all write these
        checked_size(path)
        found = re.search(rb"(?im)^ {0,9}(?:(?P<ansys>nblock) *,|begin +bulk|grid\*?[ ,\t]+\d)", path.read_bytes())
        if not found:
            return None
        return suffix if found["ansys"] else ".bdf"
    if suffix in NASTRAN_SUFFIXES:
        return ".bdf"
    return suffix if suffix in FORMATS else None


def read_solution(path: Path, step: int | None = None) -> Solution:
    """The displacements at the end of a `step`, as the solver counts them; by default the last that is not of modes."""
    if kind_of(path) not in _RESULTS:
        raise InputError(path, f"is not a result: its name must end in one of {', '.join(_RESULTS)}")
    raw = read_raw(path, step=step)
    if raw.displacements is None:
        hint = "CalculiX writes them for *NODE FILE with U, and in VTK they are a point array named U or displacement"
        raise InputError(path, f"holds no displacements. {hint}")
    if raw.chosen and raw.chosen.is_mode:
        raise InputError(path, "holds mode shapes, and the displacements under a load are needed")
    mesh, parents = assemble(path, raw.mesh)
    displacements = raw.displacements[parents].mean(axis=1)
    if not np.isfinite(displacements).all():
        raise InputError(path, "lacks the displacement of some nodes; write it for the whole model")
    return Solution(path, mesh, displacements)


def read_raw(path: Path, element_size: float | None = None, step: int | None = None) -> RawResult:
    suffix = kind_of(path) or path.suffix.lower()
    if suffix not in FORMATS:
        raise InputError(path, f"is not a mesh: its name must end in one of {', '.join(FORMATS)}")
    checked_size(path, limit=MAX_RESULT_BYTES if suffix in _RESULTS else MAX_BYTES)
    if suffix in _RESULTS:
        return _RESULTS[suffix](path, step)
    return RawResult(_MESHES[suffix](path) if suffix in _MESHES else mesh_step(path, element_size))
