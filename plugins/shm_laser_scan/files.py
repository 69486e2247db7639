"""A scanner's two files: the mesh and the list of targets."""

import warnings
from pathlib import Path
from typing import Literal

import numpy as np

from shm_core.errors import InputError, reading
from shm_core.records import Array
from shm_core.tables.points import read_points

Unit = Literal["mm", "cm", "in", "m"]
MILLIMETRES: dict[Unit, float] = {"mm": 1.0, "cm": 10.0, "in": 25.4, "m": 1000.0}  # from the smallest up
MESHES = (".stl", ".ply", ".obj")
CLOUDS = (".xyz", ".pts", ".ptx", ".pcd", ".e57", ".las", ".laz")
POINT_CLOUD = "is a point cloud, which holds no triangles; export the scan as a mesh in STL, PLY or OBJ"
MAX_BYTES = 2**30
MAX_TARGETS = 2000
DAMAGED = "is damaged, cut short, or not the kind of mesh that its name says"


def read_triangles(path: Path) -> Array:
    """The corners (t, 3, 3) of a mesh's triangles."""
    if path.suffix.lower() in CLOUDS:
        raise InputError(path, POINT_CLOUD)
    if path.suffix.lower() not in MESHES:
        raise InputError(path, "is not a mesh that can be read; export the scan as STL, PLY or OBJ")
    _check_size(path)
    points, faces = _read_ply(path) if path.suffix.lower() == ".ply" else _read_stl_or_obj(path)
    if not len(faces):
        raise InputError(path, POINT_CLOUD)
    if faces.min() < 0 or faces.max() >= len(points):
        raise InputError(path, "is damaged: its faces use points that it does not hold")
    corners = points[faces]
    return corners if np.isfinite(points).all() else corners[np.isfinite(corners).all(axis=(1, 2))]


def _read_stl_or_obj(path: Path) -> tuple[Array, Array]:
    import pyvista as pv

    reader = pv.get_reader(path)
    if isinstance(reader, pv.STLReader):
        reader.reader.MergingOff()  # it takes most of the time, and nothing here needs neighbours
    quiet = warnings.catch_warnings(action="ignore")  # of normals and textures, which are not used
    with quiet, pv.vtk_verbosity("off"), pv.VtkErrorCatcher(send_to_logging=False) as caught:
        try:
            mesh = reader.read()
        except RuntimeError as error:
            raise InputError(path, DAMAGED) from error
    if caught.error_events:
        raise InputError(path, DAMAGED)
    mesh.clear_data()
    return np.asarray(mesh.points), (mesh if mesh.is_all_triangles else mesh.triangulate()).regular_faces


def _read_ply(path: Path) -> tuple[Array, Array]:
    """VTK's reader brings the whole process down on a file that is cut short."""
    from trimesh.exchange.ply import load_ply
    from trimesh.geometry import triangulate_quads

    try:
        with path.open("rb") as file:
            mesh = load_ply(file, fix_texture=False, skip_materials=True)
        points = np.array(mesh["vertices"], float)
        faces = triangulate_quads(mesh.get("faces", []))
    except Exception as error:  # the parser raises many kinds
        raise InputError(path, DAMAGED) from error
    promised = mesh["metadata"]["_ply_raw"].get("face", {}).get("length", 0)
    _check_count(path, promised, len(faces))
    return points, faces


def _check_count(path: Path, promised: int, held: int) -> None:
    if held < promised:
        raise InputError(path, f"is cut short: its header promises {promised:,} faces, and it holds {held:,}")


def _check_size(path: Path) -> None:
    with reading(path):
        size = path.stat().st_size
        with path.open("rb") as file:
            start = file.read(134)
    if not size:
        raise InputError(path, "is empty")
    if size > MAX_BYTES:
        raise InputError(path, f"holds {size / 2**20:,.0f} MiB, and the limit for a scan is {MAX_BYTES // 2**20} MiB")
    if path.suffix.lower() == ".stl" and b"\0" in start[80:]:
        _check_count(path, int.from_bytes(start[80:84], "little"), (size - 84) // 50)


def read_targets(path: Path) -> Array:
    """The targets' centres (n, 3), in the mesh's unit."""
    centres, _ = read_points(path, "target")
    if not 2 <= len(centres) <= MAX_TARGETS:
        raise InputError(path, f"lists {len(centres):,} targets; it takes from 2 to {MAX_TARGETS:,}")
    return centres
