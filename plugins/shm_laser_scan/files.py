"""A scanner's two files: the mesh and the list of targets."""

import re
from pathlib import Path
from typing import Literal

import numpy as np

from shm_core.errors import InputError
from shm_core.records import Array
from shm_core.tables import read_table

Unit = Literal["mm", "cm", "in", "m"]
MILLIMETRES: dict[Unit, float] = {"mm": 1.0, "cm": 10.0, "in": 25.4, "m": 1000.0}
MAX_BYTES = 2**30
MAX_TARGETS = 2000


def read_triangles(path: Path) -> Array:
    """The corners (t, 3, 3) of a mesh's triangles."""
    if path.suffix.lower() not in (".stl", ".ply", ".obj"):
        raise InputError(path, "is not a mesh that can be read; export the scan as STL, PLY or OBJ")
    _check_size(path)
    import pyvista as pv

    reader = pv.get_reader(path)
    if isinstance(reader, pv.STLReader):
        reader.reader.MergingOff()  # it takes most of the time, and nothing here needs neighbours
    with pv.vtk_verbosity("off"), pv.VtkErrorCatcher(send_to_logging=False) as caught:
        try:
            mesh = reader.read()
        except RuntimeError as error:
            raise InputError(path, "is damaged, or is not the kind of mesh that its name says") from error
    if caught.events:
        raise InputError(path, "is damaged, cut short, or not the kind of mesh that its name says")
    if not mesh.n_faces:
        raise InputError(path, "holds no triangles; export the scan as a mesh, not as a point cloud")
    indices = pv.convert_array(mesh.GetPolys().GetConnectivityArray())
    if indices.min() < 0 or indices.max() >= mesh.n_points:
        raise InputError(path, "is damaged: its faces use points that it does not hold")
    mesh = mesh if mesh.is_all_triangles else mesh.triangulate()
    corners = np.asarray(mesh.points)[mesh.regular_faces]
    return corners if np.isfinite(mesh.points).all() else corners[np.isfinite(corners).all(axis=(1, 2))]


def _check_size(path: Path) -> None:
    try:
        size = path.stat().st_size
        with path.open("rb") as file:
            start = file.read(134)
    except OSError as error:
        raise InputError(path, error.strerror or "cannot be read") from error
    if size > MAX_BYTES:
        raise InputError(path, f"holds {size / 2**20:,.0f} MiB, and the limit for a scan is {MAX_BYTES // 2**20} MiB")
    if path.suffix.lower() == ".stl" and b"\0" in start[80:]:
        promised, held = int.from_bytes(start[80:84], "little"), (size - 84) // 50
        if held < promised:
            raise InputError(path, f"is cut short: its header promises {promised:,} triangles, and it holds {held:,}")


def read_targets(path: Path) -> Array:
    """The targets' centres (n, 3): the columns named x, y and z, or else the first three after any running number."""
    table = read_table(path)
    values = table.values
    letters = [re.findall(r"(?<![a-z])[xyz](?![a-z])", name.lower())[:1] for name in table.names]
    if all([axis] in letters for axis in "xyz"):
        values = values[:, [letters.index([axis]) for axis in "xyz"]]
    elif values.shape[1] not in (3, 6) and (values[:, 0] % 1 == 0).all() and len(set(values[:, 0])) == len(values):
        values = values[:, 1:]
    if values.shape[1] < 3:
        raise InputError(path, "needs three columns: x, y and z of each target")
    centres = values[np.isfinite(values[:, :3]).all(axis=1), :3]
    centres = centres[np.sort(np.unique(centres, axis=0, return_index=True)[1])]
    if not 2 <= len(centres) <= MAX_TARGETS:
        raise InputError(path, f"lists {len(centres):,} targets; it takes from 2 to {MAX_TARGETS:,}")
    return centres
