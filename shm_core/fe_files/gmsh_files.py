"""Gmsh meshes, read by meshio, and STEP files, meshed by Gmsh itself."""

import re
from pathlib import Path
from types import ModuleType

import numpy as np

from shm_core.errors import InputError
from shm_core.fe_files.mesh import RawMesh, check_node_count
from shm_core.fe_files.shapes import SHAPES, TETRA
from shm_core.fe_files.sources import optional_library, read_as
from shm_core.records.arrays import Array

# Gmsh's own second-order elements add nodes on faces and inside, after those that we use.
_SOLIDS = SHAPES | {"hexahedron27": SHAPES["hexahedron"]}
_TETRA_VOLUME = 0.2  # of Gmsh's tetrahedra, in cubes of the size asked for
_NODES_PER_TETRA = 1.5
_DEFAULT_TETRAS = 20_000


def read_msh(path: Path) -> RawMesh:
    import meshio

    with read_as(path, "a Gmsh mesh"):
        mesh = meshio.gmsh.read(path)
        sets: dict[str, list[Array]] = {}
        names = {(dimension, tag): name for name, (tag, dimension) in mesh.field_data.items()}
        for block, tags in zip(mesh.cells, mesh.cell_data.get("gmsh:physical", [])):
            for tag in np.unique(tags[tags > 0]):
                name = names.get((block.dim, tag), f"{('point', 'curve', 'surface', 'volume')[block.dim]}{tag}")
                sets.setdefault(name, []).append(block.data[tags == tag].ravel())
        for name in mesh.cell_sets.keys() & mesh.field_data.keys():  # in version 4, an entity may be in several
            sets[name] = [block.data[rows].ravel() for block, rows in zip(mesh.cells, mesh.cell_sets[name])]
    solids = [(_SOLIDS[block.type], block.data.astype(int)) for block in mesh.cells if block.dim == 3]
    members = {name: np.concatenate(parts) for name, parts in sets.items()}
    return RawMesh(np.arange(len(mesh.points)), mesh.points, solids, members)


def mesh_step(path: Path, element_size: float | None) -> RawMesh:
    """Quadratic tetrahedra, in mm whatever the file's unit. Each CAD face becomes a set: face1, face2 and so on."""
    gmsh = optional_library(path, "gmsh", "step")
    if not re.search(rb"END-ISO-10303-21\s*;", path.read_bytes()):
        raise InputError(path, "lacks the last line of a STEP file; it is cut short, or of another kind")
    gmsh.initialize(readConfigFiles=False, interruptible=False)
    try:
        with read_as(path, "a STEP file"):
            gmsh.option.setNumber("General.Terminal", 0)
            gmsh.option.setString("Geometry.OCCTargetUnit", "MM")
            gmsh.model.occ.importShapes(str(path), format="step")
            if len(bodies := gmsh.model.occ.getEntities(3)) > 1:
                gmsh.model.occ.fragment(bodies, [])  # bodies that touch share their nodes
            gmsh.model.occ.synchronize()
            return _tetrahedra(path, gmsh, element_size)
    finally:
        gmsh.finalize()


def _tetrahedra(path: Path, gmsh: ModuleType, size: float | None) -> RawMesh:
    area, volume = (sum(gmsh.model.occ.getMass(*entity) for entity in gmsh.model.getEntities(d)) for d in (2, 3))
    if volume <= 0:
        raise InputError(path, "holds no solid body, only surfaces or curves")
    wall = 2 * volume / area
    size = size or max(wall / 2, (volume / _TETRA_VOLUME / _DEFAULT_TETRAS) ** (1 / 3))
    check_node_count(path, max(_NODES_PER_TETRA * volume / _TETRA_VOLUME / size**3, 4 * area / size**2))
    options = {"MeshSizeMax": size, "MeshSizeMin": size / 4, "MeshSizeFromCurvature": 8, "ElementOrder": 2}
    for option, value in (options | {"HighOrderOptimize": 1}).items():
        gmsh.option.setNumber(f"Mesh.{option}", value)
    gmsh.model.mesh.generate(3)
    ids, nodes, _ = gmsh.model.mesh.getNodes()
    _, rows = gmsh.model.mesh.getElementsByType(gmsh.model.mesh.getElementType("Tetrahedron", 2))
    faces = {
        f"face{tag}": gmsh.model.mesh.getNodes(2, tag, includeBoundary=True)[0].astype(int)
        for _, tag in gmsh.model.getEntities(2)
    }
    tetrahedra = rows.astype(int).reshape(-1, 10)[:, [0, 1, 2, 3, 4, 5, 6, 7, 9, 8]]
    return RawMesh(ids.astype(int), nodes.reshape(-1, 3), [(TETRA, tetrahedra)], faces, "mm")
